/* One process's figures and texts, and the host's memory in detail, from /proc. */
#include "os/vitals.h"

#include "core/parse.h"
#include "core/text.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ARGUMENT_BYTES = 8 << 20 };

/* The columns of `stat`, numbered as in proc(5). */
enum { STATE = 3, USER = 14, SYSTEM = 15, START = 22 };

typedef enum { AS_IS, TICKS, PAGES, KIB } unit;

/* The sum of the numbers that stand `column` words after each label, or with no label after the
 * start of the file. With no file, it is that column of `stat`. */
typedef struct {
    const char *file;
    int column;
    unit unit;
    const char *labels[2];
} place;

static const place places[ERG_VITAL_COUNT] = {
    [ERG_VITAL_PPID] = {NULL, 4, AS_IS, {NULL}},
    [ERG_VITAL_THREADS] = {NULL, 20, AS_IS, {NULL}},
    [ERG_VITAL_NICE] = {NULL, 19, AS_IS, {NULL}},
    [ERG_VITAL_LAST_CPU] = {NULL, 39, AS_IS, {NULL}},
    [ERG_VITAL_USER_TIME] = {NULL, USER, TICKS, {NULL}},
    [ERG_VITAL_SYSTEM_TIME] = {NULL, SYSTEM, TICKS, {NULL}},
    [ERG_VITAL_CHILDREN_USER_TIME] = {NULL, 16, TICKS, {NULL}},
    [ERG_VITAL_CHILDREN_SYSTEM_TIME] = {NULL, 17, TICKS, {NULL}},
    [ERG_VITAL_IO_WAIT_TIME] = {NULL, 42, TICKS, {NULL}},
    [ERG_VITAL_VIRTUAL] = {"statm", 0, PAGES, {""}},
    [ERG_VITAL_RSS] = {"statm", 1, PAGES, {""}},
    [ERG_VITAL_SHARED] = {"statm", 2, PAGES, {""}},
    [ERG_VITAL_CODE] = {"statm", 3, PAGES, {""}},
    [ERG_VITAL_DATA] = {"statm", 5, PAGES, {""}},
    [ERG_VITAL_USS] = {"smaps_rollup", 0, KIB, {"Private_Clean:", "Private_Dirty:"}},
    [ERG_VITAL_PSS] = {"smaps_rollup", 0, KIB, {"Pss:"}},
    [ERG_VITAL_SWAPPED] = {"smaps_rollup", 0, KIB, {"Swap:"}},
    [ERG_VITAL_REAL_UID] = {"status", 0, AS_IS, {"Uid:"}},
    [ERG_VITAL_EFFECTIVE_UID] = {"status", 1, AS_IS, {"Uid:"}},
    [ERG_VITAL_SAVED_UID] = {"status", 2, AS_IS, {"Uid:"}},
    [ERG_VITAL_REAL_GID] = {"status", 0, AS_IS, {"Gid:"}},
    [ERG_VITAL_EFFECTIVE_GID] = {"status", 1, AS_IS, {"Gid:"}},
    [ERG_VITAL_SAVED_GID] = {"status", 2, AS_IS, {"Gid:"}},
    [ERG_VITAL_VOLUNTARY_SWITCHES] = {"status", 0, AS_IS, {"voluntary_ctxt_switches:"}},
    [ERG_VITAL_FORCED_SWITCHES] = {"status", 0, AS_IS, {"nonvoluntary_ctxt_switches:"}},
    [ERG_VITAL_READ_CALLS] = {"io", 0, AS_IS, {"syscr:"}},
    [ERG_VITAL_WRITE_CALLS] = {"io", 0, AS_IS, {"syscw:"}},
    [ERG_VITAL_READ] = {"io", 0, AS_IS, {"rchar:"}},
    [ERG_VITAL_WRITTEN] = {"io", 0, AS_IS, {"wchar:"}},
    [ERG_VITAL_DISK_READ] = {"io", 0, AS_IS, {"read_bytes:"}},
    [ERG_VITAL_DISK_WRITTEN] = {"io", 0, AS_IS, {"write_bytes:"}},
    [ERG_VITAL_MEMORY_FREE] = {"/proc/meminfo", 0, KIB, {"MemFree:"}},
    [ERG_VITAL_MEMORY_ACTIVE] = {"/proc/meminfo", 0, KIB, {"Active:"}},
    [ERG_VITAL_MEMORY_INACTIVE] = {"/proc/meminfo", 0, KIB, {"Inactive:"}},
    [ERG_VITAL_MEMORY_BUFFERS] = {"/proc/meminfo", 0, KIB, {"Buffers:"}},
    [ERG_VITAL_MEMORY_CACHED] = {"/proc/meminfo", 0, KIB, {"Cached:", "SReclaimable:"}},
    [ERG_VITAL_MEMORY_SHARED] = {"/proc/meminfo", 0, KIB, {"Shmem:"}},
    [ERG_VITAL_MEMORY_SLAB] = {"/proc/meminfo", 0, KIB, {"Slab:"}},
    [ERG_VITAL_SWAP_IN] = {"/proc/vmstat", 0, PAGES, {"pswpin "}},
    [ERG_VITAL_SWAP_OUT] = {"/proc/vmstat", 0, PAGES, {"pswpout "}},
};

static erg_value in_unit(bool negative, uint64_t number, unit given)
{
    int64_t scale = given == TICKS   ? ERG_NS_PER_S / sysconf(_SC_CLK_TCK)
                    : given == PAGES ? sysconf(_SC_PAGESIZE)
                    : given == KIB   ? 1024
                                     : 1;
    if (number > (uint64_t)(INT64_MAX / 2 / scale))
        return erg__missing(ERG_FAILED);
    return erg__integer((int64_t)number * (negative ? -scale : scale));
}

static erg_value word_at(const char *text, int column, unit given)
{
    static const char blanks[] = " \t";
    text += strspn(text, blanks);
    for (; column > 0; column--) {
        text += strcspn(text, " \t\n");
        text += strspn(text, blanks);
    }
    bool negative = *text == '-';
    text += negative;
    uint64_t number;
    return erg__scan_unsigned(&text, &number) ? in_unit(negative, number, given)
                                              : erg__missing(ERG_UNSUPPORTED);
}

static erg_value add(erg_value a, erg_value b)
{
    return !erg__known(a) ? a : erg__known(b) ? erg__integer(a.integer + b.integer) : b;
}

/* Only at the start of a line: a process can name itself after a label, but not break its line. */
static erg_value after_label(const char *text, const char *label, const place *where)
{
    for (const char *line = text; line; line = (line = strchr(line, '\n')) ? line + 1 : NULL)
        if (strncmp(line, label, strlen(label)) == 0)
            return word_at(line + strlen(label), where->column, where->unit);
    return erg__missing(ERG_UNSUPPORTED);
}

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

static erg_value read_place(const char *path, const place *where)
{
    erg_buffer text = {0};
    erg_value sum = {put_file(path, &text), .integer = 0};
    for (size_t i = 0; i < ERG_LENGTH(where->labels) && where->labels[i]; i++)
        sum = add(sum, after_label(erg__buffer_text(&text), where->labels[i], where));
    erg__buffer_free(&text);
    return sum;
}

erg_value erg__os_host_vital(erg_vital wanted)
{
    return read_place(places[wanted].file, &places[wanted]);
}

static void count_name(const char *name, void *count)
{
    (void)name;
    ++*(int64_t *)count;
}

/* Unread for a figure that comes from `stat`. */
static erg_value read_by_number(uint32_t pid, erg_vital wanted)
{
    const place *where = &places[wanted];
    erg_value found = erg__integer(0);
    clockid_t clock;
    if (where->file)
        return read_place(erg__proc_path(ERG_OWN_PROC, pid, where->file).text, where);
    if (wanted == ERG_VITAL_HANDLES)
        found.status =
            erg__os_list(erg__proc_path(ERG_OWN_PROC, pid, "fd").text, count_name, &found.integer);
    else if (wanted != ERG_VITAL_CPU_TIME || clock_getcpuclockid((pid_t)pid, &clock) != 0 ||
             (found.integer = erg__linux_clock_ns(clock)) < 0)
        found.status = ERG_UNREAD;
    return found;
}

static const char *state_named(char letter, erg_value threads)
{
    static const char letters[] = "RSDTtZXIP";
    static const char *const words[] = {"running", "sleeping",     "disk-sleep",
                                        "stopped", "tracing-stop", "zombie",
                                        "dead",    "idle",         "parked"};
    /* The first thread may end before the others. */
    if (letter == 'Z' && erg__known(threads) && threads.integer > 1)
        letter = 'S';
    const char *at = strchr(letters, letter);
    return at ? words[at - letters] : "unknown";
}

/* `columns` begins with the state. */
static erg_value from_stat(const char *columns, erg_vital wanted, erg_vitals *into)
{
    if (wanted == ERG_VITAL_ELAPSED)
        return erg__less(erg__integer(erg__linux_clock_ns(CLOCK_BOOTTIME)),
                         erg__integer(into->birth));
    if (wanted != ERG_VITAL_CPU_TIME)
        return word_at(columns, places[wanted].column - STATE, places[wanted].unit);
    into->cpu_step_ns = in_unit(false, 1, TICKS).integer;
    return add(word_at(columns, USER - STATE, TICKS), word_at(columns, SYSTEM - STATE, TICKS));
}

erg_status erg__os_vitals(uint32_t pid, erg_vital wanted, erg_vitals *into)
{
    if (erg__linux_proc_is_foreign())
        return ERG_HIDDEN;
    /* What goes by number comes first, and `stat` then vouches for it. */
    *into = (erg_vitals){.figure = read_by_number(pid, wanted)};
    char text[2048];
    erg_status status = erg__proc_read(ERG_OWN_PROC, pid, "stat", text, sizeof text, NULL);
    if (status != ERG_OK)
        return status;
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < 3)
        return ERG_FAILED;
    const char *columns = name_end + 2;
    erg_value birth = word_at(columns, START - STATE, TICKS);
    if (!erg__known(birth))
        return ERG_FAILED;

    *name_end = '\0';
    erg__copy_text(into->name, sizeof into->name, name + 1);
    into->birth = birth.integer;
    into->start_wall_ns = erg__os_wall_ns() - erg__linux_clock_ns(CLOCK_BOOTTIME) + birth.integer;
    into->state = state_named(*columns, from_stat(columns, ERG_VITAL_THREADS, into));
    if (into->figure.status == ERG_UNREAD)
        into->figure = from_stat(columns, wanted, into);
    return ERG_OK;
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
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return;
    erg_value user = word_at(name_end + 1, USER - STATE, TICKS);
    erg_value system = word_at(name_end + 1, SYSTEM - STATE, TICKS);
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
