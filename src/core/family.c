#include "core/family.h"

#include <string.h>

enum { MAX_DEPTH = 4 };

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
    static const char *const exact[] = {"sh",     "bash",   "dash", "zsh",  "fish", "csh",   "tcsh",
                                        "ksh",    "ash",    "nu",   "init", "tini", "cron",  "sudo",
                                        "screen", "SCREEN", "node", "code", "sshd", "raylet"};
    static const char *const beginnings[] = {
        "tmux",      "sshd-",   "systemd",      "jupyter",      "containerd", "conmon",
        "dumb-init", "docker-", "slurmstepd",   "supervisord",  "gnome-",     "plasmashell",
        "gdm",       "sddm",    "lightdm",      "explorer.exe", "cmd.exe",    "powershell",
        "pwsh",      "svchost", "services.exe", "winlogon",     "Code.exe",   "WindowsTerminal"};
    for (size_t i = 0; i < ERG_LENGTH(exact); i++)
        if (strcmp(name, exact[i]) == 0)
            return true;
    for (size_t i = 0; i < ERG_LENGTH(beginnings); i++)
        if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

static bool launches(const erg_process_sample *parent, const erg_process_sample *child)
{
    erg_value name = erg__described(parent->description, ERG_PROCESS_NAME);
    erg_value user = erg__described(parent->description, ERG_PROCESS_USER);
    erg_value childs_user = erg__described(child->description, ERG_PROCESS_USER);
    erg_value command = erg__described(child->description, ERG_PROCESS_COMMAND);
    return parent->pid > 1 && erg__known(name) && !is_host_of_jobs(name.text) && erg__known(user) &&
           erg__known(childs_user) && strcmp(user.text, childs_user.text) == 0 &&
           erg__known(command) && !strstr(command.text, "ipykernel");
}

void erg__find_launchers(erg_process_sample *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        processes[i].launched_count = 0;
    for (erg_process_sample *child = processes; child < processes + count; child++) {
        const erg_process_sample *parent =
            erg__is_on_a_gpu_here(child) ? erg__parent(processes, count, child) : NULL;
        child->launcher = parent && launches(parent, child) ? parent : NULL;
        if (child->launcher)
            processes[parent - processes].launched_count++;
    }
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
