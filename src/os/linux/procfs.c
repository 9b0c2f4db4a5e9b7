#include "os/linux/procfs.h"

#include "core/parse.h"
#include "core/text.h"
#include "os/linux/linux.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SHORT_NAME_LENGTH = 15 };

erg_proc_path erg__proc_path(const char *root, uint32_t pid, const char *file)
{
    /* Not snprintf, which costs a tenth of what opening the file does. */
    char number[12], *first = number + sizeof number;
    *--first = '/';
    do {
        *--first = (char)('0' + pid % 10);
    } while ((pid /= 10) > 0);
    *--first = '/';

    erg_proc_path path;
    char *at = mempcpy(path.text, root, strnlen(root, ERG_PROC_ROOT_BYTES));
    at = mempcpy(at, first, (size_t)(number + sizeof number - first));
    erg__copy_text(at, (size_t)(path.text + sizeof path.text - at), file);
    return path;
}

/* Under hidepid the folder of a living process is absent too. */
erg_status erg__proc_explain(erg_status status, const char *root, uint32_t pid)
{
    if (status != ERG_UNSUPPORTED)
        return status;
    bool lives = strcmp(root, ERG_OWN_PROC) == 0 && (getpgid((pid_t)pid) >= 0 || errno != ESRCH);
    return lives ? ERG_HIDDEN : ERG_GONE;
}

erg_status erg__proc_read(const char *root, uint32_t pid, const char *file, char *text, size_t size,
                          size_t *length)
{
    erg_status status = erg__os_read_path(erg__proc_path(root, pid, file).text, text, size, length);
    return erg__proc_explain(status, root, pid);
}

erg_status erg__proc_parse_stat(const char *text, int64_t tick_ns, erg_proc_stat *into)
{
    /* Numbered as in proc(5). */
    enum { STATE = 3, PARENT = 4, USER = 14, SYSTEM = 15, THREADS = 20, START = 22 };

    /* The name may hold anything, brackets and spaces too. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < 3)
        return ERG_FAILED;
    uint64_t fields[START + 1] = {0};
    const char *at = name_end + 1;
    for (int field = STATE + 1; field <= START; field++) {
        if (!(at = strchr(at + 1, ' ')))
            return ERG_FAILED;
        const char *number = at;
        bool needed = field == PARENT || field == USER || field == SYSTEM || field >= THREADS;
        if (needed && (!erg__scan_unsigned(&number, &fields[field]) ||
                       fields[field] > (uint64_t)(INT64_MAX / 2 / tick_ns)))
            return ERG_FAILED;
    }
    if (fields[PARENT] > INT32_MAX)
        return ERG_FAILED;
    if (strchr("ZX", name_end[2]) && fields[THREADS] <= 1)
        return ERG_GONE;

    size_t name_size = (size_t)(name_end - name);
    erg__copy_text(into->name, name_size < sizeof into->name ? name_size : sizeof into->name,
                   name + 1);
    into->ppid = (uint32_t)fields[PARENT];
    into->start_boot_ns = (int64_t)fields[START] * tick_ns;
    into->cpu_ns = (fields[USER] + fields[SYSTEM]) * (uint64_t)tick_ns;
    return ERG_OK;
}

erg_status erg__proc_read_stat(const char *root, uint32_t pid, int64_t tick_ns, erg_proc_stat *into)
{
    char text[1024];
    erg_status status = erg__proc_read(root, pid, "stat", text, sizeof text, NULL);
    return status == ERG_OK ? erg__proc_parse_stat(text, tick_ns, into) : status;
}

erg_value erg__proc_parse_rss(const char *statm, int64_t page_bytes)
{
    uint64_t mapped_pages, resident_pages;
    if (!erg__scan_unsigned(&statm, &mapped_pages) ||
        !erg__scan_unsigned(&statm, &resident_pages) ||
        resident_pages > (uint64_t)(INT64_MAX / page_bytes))
        return erg__missing(ERG_FAILED);
    return mapped_pages ? erg__integer((int64_t)resident_pages * page_bytes)
                        : erg__missing(ERG_GONE);
}

size_t erg__proc_parse_pids(const char *status, uint32_t pids[ERG_MAX_PID_LEVELS])
{
    /* Only at the start of a line: a process can call itself "NSpid:", but not break its line. */
    const char *at = strncmp(status, "NSpid:", 6) == 0 ? status : strstr(status, "\nNSpid:");
    if (!at)
        return 0;
    at = strchr(at, ':') + 1;
    size_t count = 0;
    for (uint64_t pid; count < ERG_MAX_PID_LEVELS && erg__scan_unsigned(&at, &pid); count++) {
        if (pid > INT32_MAX)
            return 0;
        pids[count] = (uint32_t)pid;
    }
    return count;
}

size_t erg__proc_read_pids(const char *status_path, uint32_t pids[ERG_MAX_PID_LEVELS])
{
    /* The list of groups comes first, and can be long. */
    char text[16384];
    erg__os_read_path(status_path, text, sizeof text, NULL);
    char *last_line = strrchr(text, '\n');
    if (last_line)
        last_line[1] = '\0';
    return erg__proc_parse_pids(text, pids);
}

erg_value erg__proc_holds(const char *root, uint32_t pid, const char *prefix)
{
    DIR *folder = opendir(erg__proc_path(root, pid, "fd").text);
    if (!folder)
        return erg__missing(erg__linux_status(errno));
    erg_value holds = erg__integer(false);
    for (const struct dirent *entry;
         erg__known(holds) && !holds.integer && (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) >= 0)
            holds.integer = strncmp(target, prefix, strlen(prefix)) == 0;
        else if (erg__linux_status(errno) == ERG_DENIED)
            holds = erg__missing(ERG_DENIED);
    }
    closedir(folder);
    return holds;
}

bool erg__proc_is_named(const char *driver_name, size_t driver_name_size, const char *executable,
                        const char *short_name)
{
    static const char replaced[] = " (deleted)";
    size_t wanted = strlen(driver_name);
    if (!executable[0])
        return wanted > 0 && strncmp(driver_name, short_name, SHORT_NAME_LENGTH) == 0;

    const char *slash = strrchr(executable, '/'), *name = slash ? slash + 1 : executable;
    bool was_cut = wanted == driver_name_size - 1;
    return wanted > 0 && strncmp(name, driver_name, wanted) == 0 &&
           (was_cut || !name[wanted] || strcmp(name + wanted, replaced) == 0);
}
