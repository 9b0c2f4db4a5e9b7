#include "os/linux/vitals_text.h"

#include "core/parse.h"
#include "core/text.h"

#include <string.h>
#include <unistd.h>

/* The columns of `stat`, numbered as in proc(5). */
enum { STATE = 3, USER = 14, SYSTEM = 15, START = 22 };

typedef enum { AS_IS, SIGNED, TICKS, PAGES, KIB } unit;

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
    [ERG_VITAL_NICE] = {NULL, 19, SIGNED, {NULL}},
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
    if (number > (uint64_t)(INT64_MAX / 2 / scale) || (negative && given != SIGNED))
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

const char *erg__vital_file(erg_vital wanted)
{
    return places[wanted].file;
}

/* They begin with the state. The name before them may hold anything, brackets and spaces too. */
static const char *columns_of(const char *stat)
{
    const char *name_end = strrchr(stat, ')');
    return name_end && name_end[1] ? name_end + 2 : "";
}

erg_value erg__vital_in(const char *text, erg_vital wanted)
{
    const place *where = &places[wanted];
    if (wanted == ERG_VITAL_CPU_TIME)
        return add(word_at(columns_of(text), USER - STATE, TICKS),
                   word_at(columns_of(text), SYSTEM - STATE, TICKS));
    if (!where->file)
        return word_at(columns_of(text), where->column - STATE, where->unit);
    erg_value sum = erg__integer(0);
    for (size_t i = 0; i < ERG_LENGTH(where->labels) && where->labels[i]; i++)
        sum = add(sum, after_label(text, where->labels[i], where));
    return sum;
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

erg_status erg__vitals_in_stat(const char *text, erg_vital wanted, int64_t boot_ns,
                               erg_vitals *into)
{
    const char *name = strchr(text, '('), *columns = columns_of(text);
    erg_value birth = word_at(columns, START - STATE, TICKS);
    if (!erg__known(birth) || !name || name >= columns - 2)
        return ERG_FAILED;
    size_t name_size = (size_t)(columns - 2 - name);
    erg__copy_text(into->name, name_size < sizeof into->name ? name_size : sizeof into->name,
                   name + 1);
    into->birth = birth.integer;
    into->state = state_named(*columns, erg__vital_in(text, ERG_VITAL_THREADS));
    if (into->figure.status != ERG_UNREAD)
        return ERG_OK;
    into->figure = wanted == ERG_VITAL_ELAPSED ? erg__less(erg__integer(boot_ns), birth)
                                               : erg__vital_in(text, wanted);
    if (wanted == ERG_VITAL_CPU_TIME)
        into->cpu_step_ns = in_unit(false, 1, TICKS).integer;
    return ERG_OK;
}
