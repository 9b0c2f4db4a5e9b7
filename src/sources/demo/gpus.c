/* The demo's GPUs: eight cards that respond to the load of its jobs. */
#include "os/os.h"
#include "sources/demo/jobs.h"
#include "sources/source.h"

#include <stdio.h>
#include <stdlib.h>

#define STEP_NS (100 * ERG_NS_PER_MS)

enum { LINKS = 18, TOP_MHZ = 1980, IDLE_W = 70, AWAKE_W = 115, LIMIT_W = 700 };
enum { TOTAL_MIB = 81559, RESERVED_MIB = 479, BAR1_MIB = 131072, CONTEXT_MIB = 10 };

typedef struct {
    char uuid[48], bus_id[24], serial[16];
    int64_t read_ns;
    double power_w, energy_j, link_bytes, temperature_c;
} card;

static void *open_demo(const erg_system *system, int64_t *patience_ns)
{
    (void)system;
    *patience_ns = 10 * ERG_NS_PER_S;
    card *cards = calloc(DEMO_GPUS, sizeof *cards);
    for (unsigned i = 0; cards && i < DEMO_GPUS; i++) {
        snprintf(cards[i].uuid, sizeof cards[i].uuid, "GPU-de30de3%u-0000-4000-8000-00000000000%u",
                 i, i);
        snprintf(cards[i].bus_id, sizeof cards[i].bus_id, "00000000:%02X:00.0", 0x18 + 0x19 * i);
        snprintf(cards[i].serial, sizeof cards[i].serial, "000000000000%u", i);
        cards[i].energy_j = 4.1e8 - 3.7e7 * i;
    }
    return cards;
}

static erg_status start_demo(void *state, erg_discovery *found)
{
    (void)state;
    found->gpu_count = DEMO_GPUS;
    return ERG_OK;
}

static erg_value rounded(double number)
{
    return erg__integer((int64_t)(number + 0.5));
}

static void put_constants(const card *self, size_t gpu, erg_value *values)
{
    static const erg_value model[ERG_GPUS_WIDTH] = {
        [ERG_GPU_NAME] = {ERG_OK, .text = "NVIDIA H100 80GB HBM3"},
        [ERG_GPU_DRIVER_VERSION] = {ERG_OK, .text = "580.65.06"},
        [ERG_GPU_CUDA_VERSION] = {ERG_OK, .text = "13.0"},
        [ERG_GPU_COMPUTE_CAPABILITY] = {ERG_OK, .text = "9.0"},
        [ERG_GPU_ENCODER] = {ERG_OK, .integer = 0},
        [ERG_GPU_DECODER] = {ERG_OK, .integer = 0},
        [ERG_GPU_MEMORY_RESERVED] = {ERG_OK, .integer = RESERVED_MIB * ERG_MIB},
        [ERG_GPU_MEMORY_TOTAL] = {ERG_OK, .integer = TOTAL_MIB * ERG_MIB},
        [ERG_GPU_MEMORY_UNIFIED] = {ERG_OK, .integer = 0},
        [ERG_GPU_BAR1_TOTAL] = {ERG_OK, .integer = BAR1_MIB * ERG_MIB},
        [ERG_GPU_PSTATE] = {ERG_OK, .text = "P0"},
        [ERG_GPU_MEMORY_CLOCK] = {ERG_OK, .integer = 2619},
        [ERG_GPU_MAX_SM_CLOCK] = {ERG_OK, .integer = TOP_MHZ},
        [ERG_GPU_MAX_GRAPHICS_CLOCK] = {ERG_OK, .integer = TOP_MHZ},
        [ERG_GPU_MAX_MEMORY_CLOCK] = {ERG_OK, .integer = 2619},
        [ERG_GPU_MAX_VIDEO_CLOCK] = {ERG_OK, .integer = 1545},
        [ERG_GPU_POWER_LIMIT] = {ERG_OK, .real = LIMIT_W},
        [ERG_GPU_POWER_LIMIT_SET] = {ERG_OK, .real = LIMIT_W},
        [ERG_GPU_POWER_LIMIT_MIN] = {ERG_OK, .real = LIMIT_W / 2.0},
        [ERG_GPU_POWER_LIMIT_MAX] = {ERG_OK, .real = LIMIT_W},
        [ERG_GPU_MIG_SLOTS] = {ERG_OK, .integer = 7},
        [ERG_GPU_PCIE_GENERATION] = {ERG_OK, .integer = 5},
        [ERG_GPU_PCIE_WIDTH] = {ERG_OK, .integer = 16},
        [ERG_GPU_NVLINK_COUNT] = {ERG_OK, .integer = LINKS},
        [ERG_GPU_ECC_CORRECTED] = {ERG_OK, .integer = 0},
        [ERG_GPU_ECC_UNCORRECTED] = {ERG_OK, .integer = 0},
        [ERG_GPU_XID_COUNT] = {ERG_OK, .integer = 0},
        [ERG_GPU_COMPUTE_MODE] = {ERG_OK, .text = "default"},
        [ERG_GPU_PERSISTENCE] = {ERG_OK, .integer = 1},
        [ERG_GPU_DISPLAY_ACTIVE] = {ERG_OK, .integer = 0},
        [ERG_GPU_DISPLAY_ATTACHED] = {ERG_OK, .integer = 0},
    };
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        values[id] = erg__known(model[id]) ? model[id] : erg__missing(ERG_UNSUPPORTED);
    values[ERG_GPU_UUID] = erg__text(self->uuid);
    values[ERG_GPU_BUS_ID] = erg__text(self->bus_id);
    values[ERG_GPU_SERIAL] = erg__text(self->serial);
    values[ERG_GPU_MIG_MODE] = erg__integer(gpu == DEMO_MIG_GPU);
}

/* Returns the GPU's load, from 0 to 1. */
static double put_clients(size_t gpu, int64_t now_ns, erg_gpu_sample *into)
{
    bool has_room = ERG_RESERVE(into->clients, into->client_capacity, erg__demo_job_count);
    into->clients_status = has_room ? ERG_OK : ERG_FAILED;
    into->client_count = 0;
    double load = 0;
    for (size_t i = 0; has_room && i < erg__demo_job_count; i++) {
        const demo_job *job = &erg__demo_jobs[i];
        demo_state state = erg__demo_state(job, now_ns);
        if (job->gpu != (int)gpu || !state.running)
            continue;
        erg_client *client = &into->clients[into->client_count++];
        *client = (erg_client){.claim.pid = state.pid,
                               .kinds = ERG_KIND_COMPUTE,
                               .instance = job->instance,
                               .memory_bytes = erg__integer(state.gpu_bytes),
                               .use_percent = {rounded(state.sm_percent),
                                               rounded(state.sm_percent * 0.45), erg__integer(0),
                                               erg__integer(0)}};
        for (int use = 0; gpu == DEMO_MIG_GPU && use < ERG_USE_COUNT; use++)
            client->use_percent[use] = erg__missing(ERG_UNSUPPORTED);
        load += state.sm_percent / 100;
    }
    return load < 1 ? load : 1;
}

/* On one MIG device, or with -1 on the whole GPU. */
static int64_t used_bytes(const erg_gpu_sample *gpu, int instance)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < gpu->client_count; i++)
        if (instance < 0 || gpu->clients[i].instance == instance)
            bytes += gpu->clients[i].memory_bytes.integer + CONTEXT_MIB * ERG_MIB;
    return bytes;
}

static void put_instances(erg_gpu_sample *into)
{
    static const struct {
        const char *profile;
        int gpu_instance, multiprocessors, memory_mib;
    } layout[] = {{"3g.40gb", 2, 60, 40448}, {"2g.20gb", 3, 32, 20096}, {"1g.10gb", 9, 16, 9984}};
    if (!ERG_RESERVE(into->instances, into->instance_capacity, ERG_LENGTH(layout)))
        return;
    into->instance_count = ERG_LENGTH(layout);
    for (int i = 0; i < (int)ERG_LENGTH(layout); i++) {
        erg_instance_sample *instance = &into->instances[i];
        int64_t used = used_bytes(into, i), total = layout[i].memory_mib * ERG_MIB;
        erg_value *values = instance->values;
        values[ERG_INSTANCE_GPU] = values[ERG_INSTANCE_MEMORY_PERCENT] = erg__missing(ERG_UNREAD);
        values[ERG_INSTANCE_UUID] = values[ERG_INSTANCE_NAME] = erg__missing(ERG_OK);
        values[ERG_INSTANCE_INDEX] = erg__integer(i);
        values[ERG_INSTANCE_CI] = erg__integer(0);
        values[ERG_INSTANCE_GI] = erg__integer(layout[i].gpu_instance);
        values[ERG_INSTANCE_SM_COUNT] = erg__integer(layout[i].multiprocessors);
        values[ERG_INSTANCE_MEMORY_USED] = values[ERG_INSTANCE_BAR1_USED] = erg__integer(used);
        values[ERG_INSTANCE_MEMORY_RESERVED] = erg__integer(0);
        values[ERG_INSTANCE_MEMORY_FREE] = values[ERG_INSTANCE_BAR1_FREE] =
            erg__integer(total - used);
        values[ERG_INSTANCE_MEMORY_TOTAL] = values[ERG_INSTANCE_BAR1_TOTAL] = erg__integer(total);
        snprintf(instance->uuid, sizeof instance->uuid,
                 "MIG-de30de3%d-0000-5000-8000-00000000000%d", i, i);
        snprintf(instance->name, sizeof instance->name, "NVIDIA H100 80GB HBM3 MIG %s",
                 layout[i].profile);
    }
}

static void put_use(size_t gpu, double load, erg_gpu_sample *into)
{
    erg_value *values = into->values;
    int64_t used = used_bytes(into, -1);
    values[ERG_GPU_MEMORY_USED] = erg__integer(used);
    values[ERG_GPU_MEMORY_FREE] = erg__integer((TOTAL_MIB - RESERVED_MIB) * ERG_MIB - used);
    values[ERG_GPU_BAR1_USED] = erg__integer(used + ERG_MIB);
    values[ERG_GPU_BAR1_FREE] = erg__integer((BAR1_MIB - 1) * ERG_MIB - used);
    values[ERG_GPU_PCIE_TX] = rounded(3.5e5 + load * 2.1e8);
    values[ERG_GPU_PCIE_RX] = rounded(3.3e5 + load * 1.4e9);
    values[ERG_GPU_UTIL] = rounded(load * 100);
    values[ERG_GPU_MEMORY_UTIL] = rounded(load * 45);
    if (gpu != DEMO_MIG_GPU)
        return;
    for (int id = ERG_GPU_UTIL; id <= ERG_GPU_DECODER; id++)
        values[id] = erg__missing(ERG_UNSUPPORTED);
    put_instances(into);
}

/* Power follows the load and the clock, and temperature trails the power. */
static void put_physics(card *self, size_t gpu, double load, int64_t now_ns, erg_gpu_sample *into)
{
    bool hot = gpu == DEMO_HOT_GPU, awake = into->client_count > 0;
    int clock_mhz = awake ? TOP_MHZ : 345;
    if (hot)
        clock_mhz = 15 * (int)(52 + 8 * erg__demo_wander(now_ns, 5, gpu));
    double watts = (awake ? AWAKE_W : IDLE_W) + load * 545 * clock_mhz / TOP_MHZ +
                   1.5 * erg__demo_wander(now_ns, 1.3, gpu);
    double settled_c = hot ? 88 + erg__demo_wander(now_ns, 9, gpu) : 35 + watts / 16;
    double passed_s = self->read_ns ? erg__seconds(now_ns - self->read_ns) : 0;
    self->temperature_c +=
        (settled_c - self->temperature_c) * (self->read_ns ? passed_s / (passed_s + 8) : 1);
    self->power_w = watts;
    self->energy_j += watts * passed_s;
    self->link_bytes += gpu < 2 ? load * 2.4e9 * passed_s : 0;
    self->read_ns = now_ns;

    erg_value *values = into->values;
    values[ERG_GPU_SM_CLOCK] = values[ERG_GPU_GRAPHICS_CLOCK] = erg__integer(clock_mhz);
    values[ERG_GPU_VIDEO_CLOCK] = erg__integer(awake && !hot ? 1545 : 765);
    values[ERG_GPU_TEMPERATURE] = rounded(self->temperature_c);
    values[ERG_GPU_POWER] = erg__real((double)rounded(watts * 1000).integer / 1000);
    values[ERG_GPU_ENERGY_COUNTER] = erg__real(self->energy_j);
    into->energy_uj = (erg_counter){ERG_OK, (uint64_t)(self->energy_j * 1e6), now_ns};
    into->throttle_bits = erg__integer(hot ? ERG_THROTTLE_SW_THERMAL : 0);
    into->links = (erg_link_counters){.status = ERG_OK, .at_ns = now_ns, .count = LINKS};
    for (size_t link = 0; link < LINKS; link++)
        into->links.counters[ERG_TX][link] = into->links.counters[ERG_RX][link] =
            (erg_link_counter){ERG_OK, (uint64_t)self->link_bytes};
}

static void read_demo(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into)
{
    (void)request;
    card *self = (card *)state + gpu;
    int64_t now_ns = erg__os_monotonic_ns();
    into->state = ERG_OK;
    put_constants(self, gpu, into->values);
    erg__gpu_sample_as_nvidia(into);
    double load = put_clients(gpu, now_ns, into);
    put_use(gpu, load, into);
    put_physics(self, gpu, load, now_ns, into);
}

/* Like a real card's, both sensors move only ten times a second. */
static void sense_demo(void *state, size_t gpu, unsigned wanted, erg_sensors *into)
{
    card *self = (card *)state + gpu;
    int64_t now_ns = erg__os_monotonic_ns();
    int64_t stepped_ns = now_ns - (now_ns + (int64_t)gpu * STEP_NS / DEMO_GPUS) % STEP_NS;
    if (stepped_ns > self->read_ns) {
        erg_gpu_sample sample = {0};
        put_physics(self, gpu, put_clients(gpu, stepped_ns, &sample), stepped_ns, &sample);
        erg__gpu_sample_free(&sample);
    }
    if (wanted & ERG_SENSE_COUNTER)
        *into = (erg_sensors){.counter = ERG_OK, .count_uj = (uint64_t)(self->energy_j * 1e6)};
    if (wanted & ERG_SENSE_POWER)
        into->power_w = erg__real(self->power_w);
}

const erg_source erg__demo_source = {"demo", open_demo,  start_demo, read_demo,
                                     free,   sense_demo, NULL};
