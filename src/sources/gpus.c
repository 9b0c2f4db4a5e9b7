#include "sources/gpus.h"

#include <stdlib.h>

#define PATIENCE_NS (2 * ERG_NS_PER_S)
#define SLOWEST_DRIVER_NS (10 * ERG_NS_PER_S)
#define SLOW_START_NS (ERG_NS_PER_S / 2)
#define SLOWEST_START_NS (4 * ERG_NS_PER_S)
#define ALONE_NS (3 * ERG_NS_PER_MS)
#define FIRST_RETRY_NS ERG_NS_PER_S
#define LONGEST_RETRY_NS (60 * ERG_NS_PER_S)

typedef struct erg_gpu_slot {
    const erg_source_slot *owner;
    size_t number;     /* within its source */
    erg_worker worker; /* there is one for each GPU, but any may read any */
    enum { IDLE, QUEUED, READING, READ } stage;
    bool late, given_up; /* it was still being read when this round began; when one ended */
    int64_t took_ns;
    erg_gpu_sample shown; /* the sampler's */

    /* The worker's while it is reading. */
    erg_fields fields;
    bool priming;
    erg_gpu_sample read;
} gpu_slot;

const erg_source *const *erg__sources(bool demo)
{
    static const erg_source *const real[] = {&erg__jetson_source, &erg__nvml_source,
                                             &erg__drm_source, NULL};
    static const erg_source *const simulated[] = {&erg__demo_source, NULL};
    return demo ? simulated : real;
}

static void start_job(void *argument)
{
    erg_source_slot *slot = argument;
    slot->found = (erg_discovery){0};
    slot->status = slot->source->start(slot->state, &slot->found);
}

static void report_failure(erg_source_slot *slot, erg_status status, const char *message)
{
    slot->shown.broken = true;
    erg__notice_set(&slot->shown.notice, status, "%s", message);
}

static void begin_start(erg_gpus *gpus, erg_source_slot *slot)
{
    slot->starting = slot->state && erg__worker_give(&slot->worker, gpus->crew, start_job, slot);
    if (!slot->starting)
        report_failure(slot, ERG_FAILED,
                       "There is no memory or thread left to start the GPU driver with.");
}

static void add_gpus(erg_gpus *gpus, erg_source_slot *source)
{
    for (size_t number = 0; number < source->found.gpu_count; number++) {
        if (gpus->count == ERG_MAX_GPUS) {
            source->shown.broken = true;
            erg__notice_set(&source->shown.notice, ERG_FAILED,
                            "Some GPUs are left out, as ergtop takes at most %d.", ERG_MAX_GPUS);
            return;
        }
        gpu_slot *slot = calloc(1, sizeof *slot);
        if (!slot) {
            report_failure(source, ERG_FAILED, "There is no memory for all the GPUs.");
            return;
        }
        slot->owner = source;
        slot->number = number;
        slot->read.source = slot->shown.source = source->source->name;
        gpus->samples[gpus->count] = &slot->shown;
        gpus->slots[gpus->count++] = slot;
    }
}

static void finish_start(erg_gpus *gpus, erg_source_slot *slot)
{
    slot->starting = false;
    slot->shown = slot->found;
    slot->started = slot->status == ERG_OK;
    if (slot->started) {
        add_gpus(gpus, slot);
        return;
    }
    slot->pause_ns = slot->pause_ns ? slot->pause_ns * 2 : FIRST_RETRY_NS;
    if (slot->pause_ns > LONGEST_RETRY_NS)
        slot->pause_ns = LONGEST_RETRY_NS;
    slot->due_ns = erg__os_monotonic_ns() + slot->pause_ns;
}

void erg__gpus_tend(erg_gpus *gpus)
{
    for (size_t i = 0; i < gpus->source_count; i++) {
        erg_source_slot *slot = &gpus->sources[i];
        if (slot->starting && !erg__worker_busy(&slot->worker)) {
            finish_start(gpus, slot);
        } else if (!slot->starting && !slot->started && erg__os_monotonic_ns() >= slot->due_ns) {
            begin_start(gpus, slot);
            erg__worker_give_up(&slot->worker);
        }
        gpus->source_samples[i] =
            (erg_source_sample){slot->source->name, slot->shown.broken, &slot->shown.notice};
    }
}

/* On a Jetson, the board's source asks NVML itself. */
static bool is_covered(const erg_gpus *gpus, const erg_source *source)
{
    return source == &erg__nvml_source && gpus->sources[0].source == &erg__jetson_source;
}

void erg__gpus_start(erg_gpus *gpus, const erg_source *const *sources, const erg_system *system)
{
    int64_t patience_ns = 0;
    for (; *sources && gpus->source_count < ERG_MAX_SOURCES; sources++) {
        erg_source_slot *slot = &gpus->sources[gpus->source_count];
        int64_t wanted_ns = ERG_NOTHING_THERE;
        if (!is_covered(gpus, *sources)) {
            wanted_ns = 0;
            slot->state = (*sources)->open(system, &wanted_ns);
        }
        if (wanted_ns == ERG_NOTHING_THERE)
            continue;
        slot->source = *sources;
        gpus->source_count++;
        patience_ns = wanted_ns > patience_ns ? wanted_ns : patience_ns;
        begin_start(gpus, slot);
    }
    erg__crew_wait(gpus->crew, erg__os_monotonic_ns() + patience_ns);
    for (size_t i = 0; i < gpus->source_count; i++) {
        erg_source_slot *slot = &gpus->sources[i];
        erg__worker_give_up(&slot->worker);
        if (!erg__worker_busy(&slot->worker))
            continue;
        slot->shown.broken = true;
        erg__notice_set(
            &slot->shown.notice, ERG_STALLED,
            "The GPU driver did not start within %d s, and may be hung: see the system "
            "log. If it is only slow, persistence mode (`nvidia-smi -pm 1`) cures that.",
            (int)(patience_ns / ERG_NS_PER_S));
    }
    erg__gpus_tend(gpus);
}

/* Where even the quickest GPU is slow, waiting longer holds nobody up, and giving up would leave
 * no figures at all. */
int64_t erg__gpus_patience_ns(const erg_gpus *gpus)
{
    int64_t quickest_ns = INT64_MAX;
    for (size_t i = 0; i < gpus->count; i++) {
        int64_t took_ns = gpus->slots[i]->took_ns;
        if (took_ns > 0 && took_ns < quickest_ns)
            quickest_ns = took_ns;
    }
    bool slow = quickest_ns > PATIENCE_NS / 2 && quickest_ns < SLOWEST_DRIVER_NS;
    return slow ? 2 * quickest_ns : PATIENCE_NS;
}

static void read_job(void *argument)
{
    erg_gpus *gpus = argument;
    uv_mutex_lock(&gpus->crew->lock);
    for (size_t i = 0; i < gpus->count; i++) {
        gpu_slot *slot = gpus->slots[i];
        if (slot->stage != QUEUED)
            continue;
        slot->stage = READING;
        uv_mutex_unlock(&gpus->crew->lock);
        int64_t began_ns = erg__os_monotonic_ns();
        erg_request request = {&slot->fields, .priming = slot->priming, .frugal = gpus->frugal};
        slot->owner->source->read(slot->owner->state, slot->number, &request, &slot->read);
        int64_t took_ns = erg__os_monotonic_ns() - began_ns;
        uv_mutex_lock(&gpus->crew->lock);
        slot->stage = READ;
        slot->took_ns = took_ns;
        /* A worker that was given up on is waited for by nobody, and must take up nothing new. */
        if (slot->given_up)
            break;
    }
    uv_mutex_unlock(&gpus->crew->lock);
}

/* A thread that has started its driver has nothing else to do, and saves making another. */
erg_worker *erg__gpus_lend(erg_gpus *gpus)
{
    for (size_t i = 0; i < gpus->source_count; i++)
        if (gpus->sources[i].started && !erg__worker_busy(&gpus->sources[i].worker))
            return &gpus->sources[i].worker;
    return NULL;
}

static erg_worker *idle_worker(erg_gpus *gpus)
{
    erg_worker *starter = erg__gpus_lend(gpus);
    if (starter)
        return starter;
    for (size_t i = 0; i < gpus->count; i++)
        if (!erg__worker_busy(&gpus->slots[i]->worker))
            return &gpus->slots[i]->worker;
    return NULL;
}

/* At most one for each GPU that is waiting for its turn. */
static void send_workers(erg_gpus *gpus, size_t most)
{
    for (size_t i = 0; i < gpus->count && most > 0; i++) {
        erg_worker *worker = gpus->slots[i]->stage == QUEUED ? idle_worker(gpus) : NULL;
        most -= worker && erg__worker_give(worker, gpus->crew, read_job, gpus);
    }
}

static void take_reading(gpu_slot *slot, int64_t boot_ns)
{
    erg_gpu_sample *shown = &slot->shown;
    bool was_read = slot->stage == READ;
    slot->given_up = slot->stage == READING;
    slot->stage = slot->given_up ? READING : IDLE;
    if (slot->late || slot->given_up) {
        erg__gpu_sample_expire(shown, ERG_STALLED);
    } else if (!was_read || !erg__gpu_sample_update(shown, &slot->read)) {
        erg__gpu_sample_expire(shown, ERG_STALLED);
        erg__notice_set(&shown->notice, ERG_FAILED,
                        "There is no memory or thread left to read it.");
    } else if (shown->state == ERG_OK) {
        shown->listed_boot_ns = boot_ns;
    }
}

/* A driver may put off starting each GPU until its first use, and then start one after another.
 * So the first reading goes on for as long as slow GPUs keep answering. */
static bool wait_for_readings(erg_gpus *gpus, bool priming, int64_t until_ns)
{
    for (size_t earlier = 0; !erg__crew_wait(gpus->crew, until_ns);) {
        size_t slow = 0;
        for (size_t i = 0; priming && i < gpus->count; i++)
            slow += gpus->slots[i]->took_ns > SLOW_START_NS;
        if (slow == earlier || gpus->crew->closing)
            return false;
        earlier = slow;
        until_ns = erg__os_monotonic_ns() + SLOWEST_START_NS;
    }
    return true;
}

bool erg__gpus_read(erg_gpus *gpus, const erg_fields *fields, bool priming, int64_t until_ns)
{
    /* What a late worker has read since it was given up on is old by now, and is read again. */
    int64_t last_round_ns = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        gpu_slot *slot = gpus->slots[i];
        slot->late = slot->stage == READING;
        if (gpus->skip[i] || slot->late)
            continue;
        slot->stage = QUEUED;
        slot->given_up = false;
        slot->fields = *fields;
        slot->priming = priming;
        last_round_ns += slot->took_ns;
    }
    /* Where the driver is quick, waking a thread for each GPU costs more than reading them all. */
    int64_t alone_ns = gpus->leeway_ns > ALONE_NS ? gpus->leeway_ns : ALONE_NS;
    if (last_round_ns < alone_ns) {
        send_workers(gpus, 1);
        erg__crew_wait(gpus->crew, erg__os_monotonic_ns() + alone_ns);
    }
    send_workers(gpus, gpus->count);
    bool all_answered = wait_for_readings(gpus, priming, until_ns);
    int64_t boot_ns = gpus->machine->now(gpus->machine).boot_ns;
    for (size_t i = 0; i < gpus->source_count; i++)
        erg__worker_give_up(&gpus->sources[i].worker);
    for (size_t i = 0; i < gpus->count; i++) {
        erg__worker_give_up(&gpus->slots[i]->worker);
        if (!gpus->skip[i])
            take_reading(gpus->slots[i], boot_ns);
    }
    return all_answered;
}

bool erg__gpus_employ(erg_gpus *gpus, size_t index, void (*job)(void *), void *argument)
{
    erg_worker *worker = idle_worker(gpus);
    if (gpus->slots[index]->stage == READING || !worker ||
        !erg__worker_give(worker, gpus->crew, job, argument))
        return false;
    erg__worker_give_up(worker);
    return true;
}

void erg__gpus_sense(const erg_gpus *gpus, size_t index, unsigned wanted, erg_sensors *into)
{
    const gpu_slot *slot = gpus->slots[index];
    if (slot->owner->source->sense)
        slot->owner->source->sense(slot->owner->state, slot->number, wanted, into);
    else
        into->counter = into->power_w.status = ERG_UNSUPPORTED;
}

erg_value erg__gpus_read_one(erg_gpus *gpus, size_t index, int id)
{
    gpu_slot *slot = gpus->slots[index];
    erg_fields fields = {0};
    erg__fields_add(&fields, ERG_GPUS, id);
    erg_request request = {&fields, .alone = true};
    slot->owner->source->read(slot->owner->state, slot->number, &request, &slot->read);
    return slot->read.state == ERG_OK ? slot->read.values[id] : erg__missing(slot->read.state);
}

erg_status erg__gpus_set_limit(const erg_gpus *gpus, size_t index, int64_t limit_mw)
{
    const gpu_slot *slot = gpus->slots[index];
    const erg_source *source = slot->owner->source;
    return source->set_limit ? source->set_limit(slot->owner->state, slot->number, limit_mw)
                             : ERG_UNSUPPORTED;
}

void erg__gpus_close(erg_gpus *gpus)
{
    uv_mutex_lock(&gpus->crew->lock);
    for (size_t i = 0; i < gpus->count; i++)
        erg__worker_dismiss(&gpus->slots[i]->worker);
    for (size_t i = 0; i < gpus->source_count; i++)
        erg__worker_dismiss(&gpus->sources[i].worker);
    uv_mutex_unlock(&gpus->crew->lock);

    for (size_t i = 0; i < gpus->count; i++)
        erg__worker_join(&gpus->slots[i]->worker);
    for (size_t i = 0; i < gpus->source_count; i++)
        erg__worker_join(&gpus->sources[i].worker);
    for (size_t i = 0; i < gpus->count; i++) {
        erg__gpu_sample_free(&gpus->slots[i]->read);
        erg__gpu_sample_free(&gpus->slots[i]->shown);
        free(gpus->slots[i]);
    }
    for (size_t i = 0; i < gpus->source_count; i++)
        if (gpus->sources[i].state)
            gpus->sources[i].source->close(gpus->sources[i].state);
}
