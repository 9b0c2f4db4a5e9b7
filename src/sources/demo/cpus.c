/* The demo's two CPU packages. Their draw follows the load that machine.c gives the host. */
#include "os/os.h"
#include "sources/cpu/sensor.h"
#include "sources/demo/jobs.h"

typedef struct {
    const char *name;
    erg_cpu_part part;
    int package;
    double idle_w, load_w;
} simulated;

static const simulated counters[] = {
    {"package-0", ERG_PART_PACKAGE, 0, 98, 104},
    {"dram-0", ERG_PART_DRAM, 0, 13, 11.5},
    {"package-1", ERG_PART_PACKAGE, 1, 95, 76},
    {"dram-1", ERG_PART_DRAM, 1, 12.5, 8},
};

static void read_counters(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    (void)state;
    (void)cancelled;
    int64_t now_ns = erg__os_monotonic_ns();
    double worked_ns = (double)now_ns + 3e8 * (1 + erg__demo_wander(now_ns, 3, 0));
    for (size_t i = 0; i < ERG_LENGTH(counters); i++) {
        double nj = counters[i].idle_w * (double)now_ns + counters[i].load_w * worked_ns;
        channels->list[i].uj = (erg_counter){ERG_OK, (uint64_t)(nj / 1000), now_ns};
    }
}

static void *open_counters(const erg_system *system, erg_cpu_channels *channels)
{
    (void)system;
    channels->source = "demo";
    channels->step_ns = ERG_RAPL_STEP_NS;
    for (const simulated *it = counters; it < counters + ERG_LENGTH(counters); it++)
        erg__cpu_channel_add(channels, it->name, it->part, it->package);
    return channels; /* there is no state, and NULL would mean failure */
}

static void close_counters(void *state)
{
    (void)state;
}

const erg_cpu_sensor erg__demo_cpu_sensor = {0, open_counters, read_counters, close_counters};
