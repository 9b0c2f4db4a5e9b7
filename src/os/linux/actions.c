/* Listing all processes, signalling one, and reading its environment. */
#include "core/parse.h"
#include "os/linux/linux.h"
#include "os/vitals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The same on every architecture that we build for; old headers lack it. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

/* Linux starts no program with over 6 MiB, but one can claim more afterwards. */
enum { MAX_ENVIRONMENT_BYTES = 8 << 20 };

typedef struct {
    int64_t tick_ns;
    erg_process_visitor *visit;
    void *context;
} listing;

static void visit_folder(const char *name, void *context)
{
    const listing *self = context;
    uint64_t pid;
    erg_proc_stat stat;
    if (erg__parse_unsigned(name, &pid) && pid <= INT32_MAX &&
        erg__proc_read_stat(ERG_OWN_PROC, (uint32_t)pid, self->tick_ns, &stat) == ERG_OK)
        self->visit(self->context, (uint32_t)pid, stat.ppid, stat.start_boot_ns);
}

void erg__linux_list_processes(erg_machine *machine, erg_process_visitor *visit, void *context)
{
    const erg_linux_machine *self = (erg_linux_machine *)machine;
    if (!self->foreign_proc)
        erg__os_list(ERG_OWN_PROC, visit_folder, &(listing){self->tick_ns, visit, context});
}

/* The folder stays with the process that had the number when it was opened. If the one that has
 * the number afterwards is ours, which was born before, then so is the folder. */
static erg_status open_folder(uint32_t pid, int64_t birth, int *folder)
{
    *folder = open(erg__proc_path(ERG_OWN_PROC, pid, "").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0)
        return erg__proc_explain(erg__linux_status(errno), ERG_OWN_PROC, pid);
    erg_proc_stat stat;
    erg_status status =
        erg__proc_read_stat(ERG_OWN_PROC, pid, ERG_NS_PER_S / sysconf(_SC_CLK_TCK), &stat);
    if (status == ERG_OK && stat.start_boot_ns != birth)
        status = ERG_LOST;
    if (status != ERG_OK)
        close(*folder);
    return status;
}

erg_status erg__os_signal_number(uint32_t pid, int64_t birth, int number)
{
    if (number >= NSIG)
        return ERG_INVALID;
    int folder;
    erg_status status = open_folder(pid, birth, &folder);
    if (status != ERG_OK)
        return status;
    /* Before Linux 5.1 there is no such call, and some sandboxes refuse it as not permitted. The
     * number was checked a moment ago, which is the best that can be done there. */
    long result = syscall(SYS_pidfd_send_signal, folder, number, NULL, 0);
    if (result != 0 && errno != ESRCH)
        result = kill((pid_t)pid, number);
    status = result == 0 ? ERG_OK : erg__linux_status(errno);
    close(folder);
    return status;
}

erg_status erg__linux_signal(uint32_t pid, int64_t birth, erg_signal signal)
{
    static const int numbers[] = {[ERG_SIGNAL_NOTHING] = 0,
                                  [ERG_SIGNAL_INTERRUPT] = SIGINT,
                                  [ERG_SIGNAL_TERMINATE] = SIGTERM,
                                  [ERG_SIGNAL_KILL] = SIGKILL};
    return erg__os_signal_number(pid, birth, numbers[signal]);
}

erg_status erg__os_suspend(uint32_t pid, int64_t birth, bool suspended)
{
    return erg__os_signal_number(pid, birth, suspended ? SIGSTOP : SIGCONT);
}

erg_status erg__linux_environment(uint32_t pid, int64_t birth, erg_buffer *into)
{
    int folder;
    erg_status status = open_folder(pid, birth, &folder);
    if (status != ERG_OK)
        return status;
    int file = openat(folder, "environ", O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : 1;
    char bytes[4096];
    while (got > 0 && into->length <= MAX_ENVIRONMENT_BYTES &&
           (got = read(file, bytes, sizeof bytes)) > 0)
        erg__put_bytes(into, bytes, (size_t)got);
    status = got == 0  ? ERG_OK
             : got > 0 ? ERG_FAILED
                       : erg__linux_status(errno == ENOENT ? ESRCH : errno);
    if (into->length > 0 && into->data[into->length - 1])
        erg__put_char(into, '\0');
    if (file >= 0)
        close(file);
    close(folder);
    return status;
}
