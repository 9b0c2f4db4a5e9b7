/* One process's figures and texts, and the host's memory in detail, from /proc. */
#include "os/vitals.h"

#include "os/linux/linux.h"
#include "os/linux/vitals_text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_ARGUMENT_BYTES = 8 << 20 };

static erg_status put_file(const char *path, erg_buffer *into)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : 1;
    char bytes[4096];
    while (got > 0 && into->length < MAX_ARGUMENT_BYTES &&
           (got = read(file, bytes, sizeof bytes)) > 0)
        erg__put_bytes(into, bytes, (size_t)got);
    erg_status status = got < 0 ? erg__linux_status(errno) : into->failed ? ERG_FAILED : ERG_OK;
    if (file >= 0)
        close(file);
    return status;
}

static erg_value read_figure(const char *path, erg_vital wanted)
{
    erg_buffer text = {0};
    erg_status status = put_file(path, &text);
    erg_value figure =
        status == ERG_OK ? erg__vital_in(erg__buffer_text(&text), wanted) : erg__missing(status);
    erg__buffer_free(&text);
    return figure;
}

erg_value erg__os_host_vital(erg_vital wanted)
{
    return read_figure(erg__vital_file(wanted), wanted);
}

static void count_name(const char *name, void *count)
{
    (void)name;
    ++*(int64_t *)count;
}

/* Unread for a figure that comes from `stat`. */
static erg_value read_by_number(uint32_t pid, erg_vital wanted)
{
    const char *file = erg__vital_file(wanted);
    erg_value found = erg__integer(0);
    clockid_t clock;
    if (file)
        return read_figure(erg__proc_path(ERG_OWN_PROC, pid, file).text, wanted);
    if (wanted == ERG_VITAL_HANDLES)
        found.status =
            erg__os_list(erg__proc_path(ERG_OWN_PROC, pid, "fd").text, count_name, &found.integer);
    else if (wanted != ERG_VITAL_CPU_TIME || clock_getcpuclockid((pid_t)pid, &clock) != 0 ||
             (found.integer = erg__linux_clock_ns(clock)) < 0)
        found.status = ERG_UNREAD;
    return found;
}

erg_status erg__os_vitals(uint32_t pid, erg_vital wanted, erg_vitals *into)
{
    if (erg__linux_proc_is_foreign())
        return ERG_HIDDEN;
    /* What goes by number comes first, and `stat` then vouches for it. */
    *into = (erg_vitals){.figure = read_by_number(pid, wanted)};
    char text[2048];
    erg_status status = erg__proc_read(ERG_OWN_PROC, pid, "stat", text, sizeof text, NULL);
    int64_t boot_ns = erg__linux_clock_ns(CLOCK_BOOTTIME);
    if (status == ERG_OK)
        status = erg__vitals_in_stat(text, wanted, boot_ns, into);
    if (status == ERG_OK)
        into->start_wall_ns = erg__os_wall_ns() - boot_ns + into->birth;
    return status;
}

static erg_status put_link(const char *path, erg_buffer *into)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length < 0)
        return errno == ENOENT ? ERG_NONE : erg__linux_status(errno);
    erg__put_bytes(into, target, (size_t)length);
    return ERG_OK;
}

typedef struct {
    uint32_t pid;
    erg_buffer *into;
} thread_listing;

/* One that has ended since the folder was listed is left out. */
static void put_thread(const char *name, void *context)
{
    const thread_listing *listing = context;
    char file[32], text[2048];
    snprintf(file, sizeof file, "task/%.10s/stat", name);
    erg__proc_read(ERG_OWN_PROC, listing->pid, file, text, sizeof text, NULL);
    erg_value user = erg__vital_in(text, ERG_VITAL_USER_TIME);
    erg_value system = erg__vital_in(text, ERG_VITAL_SYSTEM_TIME);
    if (erg__known(user) && erg__known(system))
        erg__put_thread(listing->into, strtoll(name, NULL, 10), user.integer, system.integer);
}

erg_status erg__os_process_text(uint32_t pid, erg_process_text wanted, erg_buffer *into)
{
    static const char *const files[] = {[ERG_ARGUMENTS] = "cmdline",
                                        [ERG_EXECUTABLE] = "exe",
                                        [ERG_DIRECTORY] = "cwd",
                                        [ERG_THREADS] = "task"};
    erg_proc_path path = erg__proc_path(ERG_OWN_PROC, pid, files[wanted]);
    if (wanted == ERG_THREADS)
        return erg__os_list(path.text, put_thread, &(thread_listing){pid, into});
    if (wanted != ERG_ARGUMENTS)
        return put_link(path.text, into);
    erg_status status = put_file(path.text, into);
    if (status == ERG_OK && into->length > 0 && into->data[into->length - 1])
        erg__put_char(into, '\0');
    return status == ERG_OK && into->length == 0 ? ERG_NONE : status;
}
