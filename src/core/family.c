#include "core/family.h"

#include "core/words.h"

#include <string.h>

enum { MAX_DEPTH = 4, PROGRAM_WORDS = 4 };

/* Ranks start together. A queue or an editor starts one job now and another later. */
static const int64_t launch_window_ns = 60 * ERG_NS_PER_S;

const erg_process_sample *erg__local_process(const erg_process_sample *processes, size_t count,
                                             uint32_t pid)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (processes[middle].claim.pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && processes[low].claim.pid == pid; low++)
        if (processes[low].status == ERG_OK && processes[low].place == ERG_HERE &&
            processes[low].pid == pid && processes[low].counters.cpu_ns.status != ERG_GONE)
            return &processes[low];
    return NULL;
}

const erg_process_sample *erg__parent(const erg_process_sample *processes, size_t count,
                                      const erg_process_sample *child)
{
    if (child->status != ERG_OK || child->place != ERG_HERE ||
        child->description->ppid == child->pid)
        return NULL;
    const erg_process_sample *parent =
        erg__local_process(processes, count, child->description->ppid);
    return parent && erg__birth(parent) <= erg__birth(child) ? parent : NULL;
}

static bool is_host_of_jobs(const char *name)
{
    static const char hosts[] =
        "sh bash bash.exe dash zsh fish csh tcsh ksh mksh ash rbash nu xonsh elvish busybox "
        "cmd.exe powershell* pwsh* sudo su screen SCREEN tmux* zellij WindowsTerminal* "
        "sshd sshd-* dropbear mosh-server init systemd* tini dumb-init catatonit containerd* "
        "conmon* docker-* runsv s6-* supervisord* svchost* services.exe winlogon* cron crond atd "
        "slurmstepd* condor_* pbs_mom sge_shepherd raylet pueued tsp jupyter* node code Code.exe "
        "java pycharm* emacs* vim nvim gnome-* plasmashell* gdm* sddm* lightdm* explorer.exe";
    return erg__word_is(name, strlen(name), hosts);
}

/* A server or a kernel, whose name may be just "python". A folder says nothing: /home/jupyter. */
static bool is_notebook(const char *command)
{
    static const char notebooks[] = "jupyter* notebook nbclassic ipython* IPython marimo*";
    const char *at = command;
    for (int i = 0; i < PROGRAM_WORDS && *at; i++, at += *at == ' ') {
        const char *word = at;
        for (; *at && *at != ' '; at++)
            word = *at == '/' || *at == '\\' ? at + 1 : word;
        if (erg__word_is(word, (size_t)(at - word), notebooks))
            return true;
    }
    return strstr(command, "ipykernel");
}

static bool may_be_in_a_job(const erg_process_sample *process)
{
    erg_value command = erg__described(process->description, ERG_PROCESS_COMMAND);
    return (process->computes || !erg__is_on_a_gpu_here(process)) && erg__known(command) &&
           !is_notebook(command.text);
}

static bool may_launch(const erg_process_sample *parent)
{
    erg_value name = erg__described(parent->description, ERG_PROCESS_NAME);
    return parent->pid > 1 && erg__known(name) && !is_host_of_jobs(name.text) &&
           may_be_in_a_job(parent);
}

static bool have_one_user(const erg_process_sample *parent, const erg_process_sample *child)
{
    erg_value user = erg__described(parent->description, ERG_PROCESS_USER);
    erg_value childs_user = erg__described(child->description, ERG_PROCESS_USER);
    return erg__known(user) && erg__known(childs_user) && strcmp(user.text, childs_user.text) == 0;
}

static void count_launches(erg_process_sample *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        processes[i].launched_count = 0;
    for (erg_process_sample *child = processes; child < processes + count; child++) {
        const erg_process_sample *parent =
            erg__is_on_a_gpu_here(child) ? erg__parent(processes, count, child) : NULL;
        /* One that has launched a sibling need not be judged again. */
        bool launched = parent && (parent->launched_count > 0 || may_launch(parent)) &&
                        have_one_user(parent, child) && may_be_in_a_job(child);
        child->launcher = launched ? parent : NULL;
        if (!child->launcher)
            continue;
        erg_process_sample *launcher = &processes[parent - processes];
        if (launcher->launched_count++ == 0 || child->start_boot_ns < parent->first_launch_boot_ns)
            launcher->first_launch_boot_ns = child->start_boot_ns;
    }
    for (const erg_process_sample *child = processes; child < processes + count; child++)
        if (child->launcher && !erg__is_on_a_gpu_here(child->launcher) &&
            child->start_boot_ns - child->launcher->first_launch_boot_ns > launch_window_ns)
            processes[child->launcher - processes].launched_count = 0;
}

void erg__find_launchers(erg_process_sample *processes, size_t count)
{
    count_launches(processes, count);
    for (erg_process_sample *one = processes; one < processes + count; one++) {
        if (one->launcher && one->launcher->launched_count < 2 &&
            !erg__is_on_a_gpu_here(one->launcher))
            one->launcher = NULL;
        if (!one->launcher && one->launched_count > 0 && erg__is_on_a_gpu_here(one))
            one->launcher = one;
    }
    /* A rank's own workers belong to the rank's job. */
    for (erg_process_sample *one = processes; one < processes + count; one++)
        for (int depth = 0; one->launcher && one->launcher->launcher && depth < MAX_DEPTH; depth++)
            one->launcher = one->launcher->launcher;
}
