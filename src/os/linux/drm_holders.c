/* The kernel has no list of a DRM node's users, so they are searched for among all processes.
 * Three facts keep that from costing more as there are more of them:
 *
 *   - new processes have the numbers given out since the last look;
 *   - inotify tells when a node is opened, and only then are old processes looked at;
 *   - one whose CPU clock stands still has opened nothing. */
#include "core/parse.h"
#include "os/linux/drm.h"
#include "os/linux/linux.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each GPU asks in turn, and one look serves them all. */
#define FRESH_NS (20 * ERG_NS_PER_MS)

/* Closing an inotify instance waits for the kernel, for longer than a one-shot takes. */
#define DOORBELL_AFTER_NS ERG_NS_PER_S

/* Whoever opened the node may pass it on, or be too briefly on the CPU for its clock to show. */
#define SECOND_LOOK_NS ERG_NS_PER_S

#define LONGEST_PAUSE_NS (3 * ERG_NS_PER_S)

/* For what no bell tells: a descriptor passed on long after it was opened, and who has ended. */
#define RELIST_NS (60 * ERG_NS_PER_S)

/* Between sweeps we rest so many times as long as one takes: after a ring, and without a bell. */
enum { REST_AFTER_RING = 20, REST_WITHOUT_BELL = 1000 };

/* Beyond this many new numbers, listing all processes is quicker than trying each. */
enum { MOST_PROBES = 1024 };

typedef struct {
    uint32_t pid;
    erg_status status; /* of the last look at its descriptors */
    int64_t cpu_ns;    /* just before that; negative if unknown */
    uint32_t first_holding, holding_count;
} known_process;

typedef struct {
    known_process *items; /* by PID */
    size_t count, capacity;
} process_list;

struct erg_holders {
    process_list known, listed;
    erg_holdings holdings;
    bool has_gaps;      /* some holdings are forgotten, and have the PID 0 */
    erg_status listing; /* whether /proc shows everybody */
    erg_file last_pid_file;
    uint64_t last_pid;

    erg_doorbell bell;
    bool has_tried_bell, is_rung;
    int64_t began_ns, looked_ns, swept_ns, sweep_took_ns, relisted_ns, second_look_ns;
    erg_status status;
};

/* Negative for a number that is no process's, as a thread's is not. */
static int64_t cpu_ns_of(uint32_t pid)
{
    clockid_t clock = (clockid_t)(~pid << 3 | 2); /* as clock_getcpuclockid, less its system call */
    return erg__linux_clock_ns(clock);
}

static void forget_holdings(erg_holders *self, const known_process *process)
{
    for (size_t i = 0; i < process->holding_count; i++)
        self->holdings.items[process->first_holding + i].pid = 0;
    self->has_gaps = self->has_gaps || process->holding_count > 0;
}

static void inspect(erg_holders *self, known_process *process, int64_t cpu_ns)
{
    process->cpu_ns = cpu_ns;
    forget_holdings(self, process);
    erg__doorbell_extend(&self->bell, process->pid);
    process->first_holding = (uint32_t)self->holdings.count;
    process->status = erg__linux_add_holdings(&self->holdings, process->pid);
    process->holding_count = (uint32_t)self->holdings.count - process->first_holding;
}

/* NULL if memory has run out. */
static known_process *find_or_add(process_list *list, uint32_t pid)
{
    size_t low = 0, high = list->count;
    if (high > 0 && list->items[high - 1].pid < pid)
        low = high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < list->count && list->items[low].pid == pid)
        return &list->items[low];
    if (!ERG_RESERVE(list->items, list->capacity, list->count + 1))
        return NULL;
    memmove(list->items + low + 1, list->items + low, (list->count++ - low) * sizeof *list->items);
    list->items[low] = (known_process){pid, .cpu_ns = -1};
    return &list->items[low];
}

/* Once for a whole sweep: to do it for each process would take the square of their number. */
static void close_gaps(erg_holders *self)
{
    erg_holding *items = self->holdings.items;
    size_t kept = 0;
    for (size_t i = 0; i < self->holdings.count; i++) {
        if (items[i].pid == 0)
            continue;
        bool is_first = kept == 0 || items[kept - 1].pid != items[i].pid;
        known_process *process = is_first ? find_or_add(&self->known, items[i].pid) : NULL;
        if (process)
            process->first_holding = (uint32_t)kept;
        items[kept++] = items[i];
    }
    self->holdings.count = kept;
    self->has_gaps = false;
}

static void list_one(const char *name, void *context)
{
    erg_holders *self = context;
    uint64_t pid;
    if (erg__parse_unsigned(name, &pid) && !find_or_add(&self->listed, (uint32_t)pid))
        self->listing = ERG_FAILED;
}

static bool is_proc_ours(void)
{
    char own[32] = "";
    uint64_t pid;
    return readlink(ERG_OWN_PROC "/self", own, sizeof own - 1) > 0 &&
           erg__parse_unsigned(own, &pid) && pid == (uint64_t)getpid();
}

static void relist(erg_holders *self)
{
    self->listed.count = 0;
    self->listing = ERG_OK;
    if (!is_proc_ours() || erg__os_list(ERG_OWN_PROC, list_one, self) != ERG_OK ||
        self->listed.count == 0 || self->listed.items[0].pid != 1)
        self->listing = ERG_HIDDEN;

    process_list earlier = self->known, now = self->listed;
    for (size_t old = 0, i = 0; old < earlier.count; old++) {
        while (i < now.count && now.items[i].pid < earlier.items[old].pid)
            i++;
        if (i < now.count && now.items[i].pid == earlier.items[old].pid)
            now.items[i] = earlier.items[old];
        else
            forget_holdings(self, &earlier.items[old]);
    }
    self->known = now;
    self->listed = earlier;
}

static void sweep(erg_holders *self, bool relists, int64_t now_ns)
{
    int64_t began_ns = erg__linux_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (relists) {
        relist(self);
        self->relisted_ns = now_ns;
    }
    for (size_t i = 0; i < self->known.count; i++) {
        known_process *process = &self->known.items[i];
        int64_t cpu_ns = cpu_ns_of(process->pid);
        if (cpu_ns != process->cpu_ns || (cpu_ns < 0 && process->status != ERG_GONE))
            inspect(self, process, cpu_ns);
    }
    self->swept_ns = now_ns;
    self->sweep_took_ns = erg__linux_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

/* False if the newcomers can only be found by listing everybody. */
static bool meet_newcomers(erg_holders *self)
{
    char text[24];
    const char *at = text;
    uint64_t earlier = self->last_pid;
    if (erg__os_file_read(&self->last_pid_file, text, sizeof text, NULL) != ERG_OK ||
        !erg__scan_unsigned(&at, &self->last_pid) || self->relisted_ns == 0 ||
        self->last_pid - earlier > MOST_PROBES)
        return false;
    /* The last of them may have had its number, but not yet have been there. */
    for (uint64_t pid = earlier; pid <= self->last_pid && self->known.count > 0; pid++) {
        int64_t cpu_ns = pid > 0 ? cpu_ns_of((uint32_t)pid) : -1;
        known_process *process = cpu_ns >= 0 ? find_or_add(&self->known, (uint32_t)pid) : NULL;
        if (process && (pid > earlier || process->status == ERG_UNREAD))
            inspect(self, process, cpu_ns);
    }
    return true;
}

static bool has_rested(const erg_holders *self, int times, int64_t now_ns)
{
    int64_t rested_ns = now_ns - self->swept_ns;
    return rested_ns >= LONGEST_PAUSE_NS || rested_ns >= self->sweep_took_ns * times;
}

static void start_bell(erg_holders *self)
{
    self->has_tried_bell = self->is_rung = true;
    erg__doorbell_start(&self->bell);
    for (size_t i = 0; i < self->known.count; i++)
        if (self->known.items[i].status == ERG_OK)
            erg__doorbell_extend(&self->bell, self->known.items[i].pid);
}

static void look(erg_holders *self, int64_t now_ns)
{
    if (!self->has_tried_bell && now_ns - self->began_ns >= DOORBELL_AFTER_NS)
        start_bell(self);
    self->is_rung = erg__doorbell_rang(&self->bell) || self->is_rung;
    bool numbered = self->last_pid_file.open;
    bool must_list = self->relisted_ns == 0 || now_ns - self->relisted_ns >= RELIST_NS;
    must_list = (numbered && !meet_newcomers(self)) || must_list;
    bool looks_again = self->second_look_ns && now_ns >= self->second_look_ns;

    if (must_list ||
        ((self->is_rung || looks_again) && has_rested(self, REST_AFTER_RING, now_ns))) {
        self->second_look_ns = self->is_rung ? now_ns + SECOND_LOOK_NS : 0;
        self->is_rung = false;
        sweep(self, true, now_ns);
    } else if (!(numbered && self->bell.complete) && has_rested(self, REST_WITHOUT_BELL, now_ns)) {
        sweep(self, !numbered, now_ns);
    }
}

/* It takes one process that is still closed to us to make the list incomplete. */
static erg_status judge(erg_holders *self)
{
    for (size_t i = 0; i < self->known.count && self->listing == ERG_OK; i++) {
        known_process *process = &self->known.items[i];
        if (process->status == ERG_OK || process->status == ERG_GONE)
            continue;
        inspect(self, process, cpu_ns_of(process->pid));
        if (process->status != ERG_OK && process->status != ERG_GONE)
            return process->status;
    }
    return self->listing;
}

erg_status erg__os_holders_find(erg_holders *holders, const erg_holding **found, size_t *count)
{
    int64_t now_ns = erg__os_monotonic_ns();
    if (holders->began_ns == 0) {
        holders->began_ns = now_ns;
        erg__os_file_open(&holders->last_pid_file, ERG_OWN_PROC "/sys/kernel/ns_last_pid");
    }
    if (holders->looked_ns == 0 || now_ns - holders->looked_ns >= FRESH_NS) {
        look(holders, now_ns);
        holders->status = judge(holders);
        holders->looked_ns = erg__os_monotonic_ns();
    }
    if (holders->has_gaps)
        close_gaps(holders);
    *found = holders->holdings.items;
    *count = holders->holdings.count;
    return holders->status;
}

void erg__os_holders_recheck(erg_holders *holders, uint32_t pid)
{
    known_process *process = find_or_add(&holders->known, pid);
    if (process)
        inspect(holders, process, cpu_ns_of(pid));
}

erg_holders *erg__os_holders_open(void)
{
    return calloc(1, sizeof(erg_holders));
}

void erg__os_holders_close(erg_holders *holders)
{
    if (!holders)
        return;
    erg__os_file_close(&holders->last_pid_file);
    erg__os_file_close(&holders->bell.events);
    free(holders->known.items);
    free(holders->listed.items);
    free(holders->holdings.items);
    free(holders);
}
