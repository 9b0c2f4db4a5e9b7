/* We adopt the command's orphans, so every descendant of it has a line of parents up to us. */
#include "core/parse.h"
#include "os/linux/command_parts.h"
#include "os/linux/linux.h"
#include "os/linux/procfs.h"
#include "os/os.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_STEPS = 1024 };

static size_t find_stranger(const erg_tree *tree, pid_t pid)
{
    size_t at = 0;
    while (at < tree->stranger_count && tree->strangers[at] != pid)
        at++;
    return at;
}

/* The first `members` behind the strangers are known to be the command's. */
static erg_value trace(const erg_tree *tree, pid_t pid, size_t members)
{
    pid_t at = pid, self = getpid();
    erg_status status = ERG_FAILED;
    for (int step = 0, retries = 0; step < MOST_STEPS && retries < 3; step++) {
        erg_proc_stat stat;
        if (at == self || at == 0 || find_stranger(tree, at) < tree->stranger_count)
            return erg__integer(at == self && at != pid);
        for (size_t i = 0; i < members; i++)
            if (tree->strangers[tree->stranger_count + i] == at)
                return erg__integer(true);
        status = erg__proc_read_stat(ERG_OWN_PROC, (uint32_t)at, tree->tick_ns, &stat);
        if (status == ERG_OK && stat.start_boot_ns + tree->tick_ns <= tree->started_boot_ns)
            return erg__integer(false);
        /* A parent that has just ended has left its children to another. */
        retries += status != ERG_OK;
        at = status == ERG_OK ? (pid_t)stat.ppid : pid;
    }
    return erg__missing(status == ERG_OK ? ERG_FAILED : status);
}

erg_value erg__tree_has(const erg_tree *tree, pid_t pid)
{
    return trace(tree, pid, 0);
}

/* Those of the library's threads are not the main thread's. */
static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) == 0;
}

typedef struct {
    erg_tree *tree;
    erg_ending *ending;
    size_t found; /* they wait behind the strangers, or they would hide their own children */
} census;

static void count_member(const char *name, void *context)
{
    census *self = context;
    erg_tree *tree = self->tree;
    erg_proc_stat stat;
    uint64_t pid;
    if (!erg__parse_unsigned(name, &pid))
        return;
    erg_value has = trace(tree, (pid_t)pid, self->found);
    if (has.status == ERG_FAILED)
        self->ending->cpu_time_s = has;
    size_t at = tree->stranger_count + self->found;
    if (!erg__known(has) || !has.integer ||
        erg__proc_read_stat(ERG_OWN_PROC, (uint32_t)pid, tree->tick_ns, &stat) != ERG_OK ||
        !ERG_RESERVE(tree->strangers, tree->stranger_capacity, at + 1))
        return;
    tree->strangers[at] = (pid_t)pid;
    self->found++;
    self->ending->cpu_time_s.real += erg__seconds((int64_t)stat.cpu_ns);
}

void erg__tree_dismiss(erg_tree *tree, erg_ending *ending)
{
    census self = {tree, ending, 0};
    if (has_children())
        erg__os_list(ERG_OWN_PROC, count_member, &self);
    tree->stranger_count += self.found;
    ending->left_running = self.found;
}

void erg__tree_begin(erg_tree *tree)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    tree->tick_ns = ERG_NS_PER_S / sysconf(_SC_CLK_TCK);
    tree->stranger_count = 0;
    while (waitpid(-1, NULL, WNOHANG | __WNOTHREAD) > 0)
        continue;
    tree->started_boot_ns = 0;
    erg__tree_dismiss(tree, &(erg_ending){0});
    tree->started_boot_ns = erg__linux_clock_ns(CLOCK_BOOTTIME);
}

bool erg__tree_reaped(erg_tree *tree, pid_t pid)
{
    size_t at = find_stranger(tree, pid);
    if (at == tree->stranger_count)
        return true;
    tree->strangers[at] = tree->strangers[--tree->stranger_count];
    return false;
}
