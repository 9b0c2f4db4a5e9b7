/* CPU energy that comes from another program: ergtop on the Windows side of WSL, or Intel's PCM. */
#include "fuzz.h"
#include "sources/cpu/bridge.h"
#include "sources/cpu/pcm.h"
#include "sources/cpu/tally.h"

#include <stdlib.h>

typedef struct {
    erg_cpu_channels channels;
    erg_cpu_tally tally;
    erg_bridge_clock clock;
    erg_bridge_answer answer, again;
} listener;

static listener *listen_anew(void)
{
    listener *self = calloc(1, sizeof *self);
    CHECK(self);
    self->channels.source = "windows";
    return self;
}

static void check_tally(listener *self, int64_t now_ns)
{
    erg_cpu_sample sample;
    erg__cpu_tally_add(&self->tally, &self->channels, false);
    erg__cpu_tally_report(&self->tally, now_ns, &sample);
    CHECK(erg__cpu_wrap_period_ns(&self->channels) >= 0);
    for (size_t i = 0; i < self->tally.count; i++) {
        CHECK(self->tally.packages[i].package >= 0);
        CHECK(self->tally.packages[i].package <= ERG_LARGEST_PACKAGE);
    }
}

/* What was heard can be told again, and is then heard the same. */
static void check_retold(listener *self)
{
    const erg_cpu_channels *first = &self->answer.channels, *second = &self->again.channels;
    erg_buffer told = {0};
    erg_status status = ERG_TOO_SOON;
    erg__bridge_put_answer(&told, first, 0, self->answer.begin_ns, self->answer.end_ns);
    self->again.begun = false;
    for (char *rest = told.data; status == ERG_TOO_SOON && rest;)
        status = erg__bridge_hear(&self->again, next_piece(&rest, '\n'));
    CHECK(status == ERG_OK && second->count == first->count);
    for (const erg_cpu_channel *a = first->list, *b = second->list; a < first->list + first->count;
         a++, b++)
        CHECK(a->part == b->part && a->uj.status == b->uj.status && a->uj.count == b->uj.count);
    erg__buffer_free(&told);
}

static bool run_bridge(char *text, size_t length)
{
    (void)length;
    listener *self = listen_anew();
    int64_t now_ns = 0;
    for (const char *line; (line = next_piece(&text, '\n'));) {
        erg_status status = erg__bridge_hear(&self->answer, line);
        CHECK(status == ERG_OK || status == ERG_TOO_SOON || status == ERG_FAILED);
        if (status == ERG_OK) {
            now_ns += ERG_NS_PER_S;
            check_retold(self);
            erg__bridge_take(&self->clock, &self->answer, now_ns - ERG_NS_PER_MS, now_ns,
                             &self->channels);
            check_tally(self, now_ns);
        }
        self->answer.begun &= status == ERG_TOO_SOON;
    }
    free(self);
    return now_ns > 0;
}

static bool run_pcm(char *text, size_t length)
{
    (void)length;
    enum { MOST_WATTS = 10000 };
    listener *self = listen_anew();
    bool any = false;
    for (int64_t second = 10; second <= 11; second++) {
        any = erg__pcm_take(text, second * ERG_NS_PER_S, &self->channels);
        check_tally(self, second * ERG_NS_PER_S);
    }
    for (size_t i = 0; i < self->channels.count; i++)
        CHECK(self->channels.list[i].uj.count <= MOST_WATTS * UINT64_C(1000000));
    free(self);
    return any;
}

const fuzz_target cpu_targets[] = {
    {"cpu_bridge", run_bridge,
     SEEDS(SEED("ergtop-bridge 1\nbegin 5000000000\nsource emi 1500000000 0\n"
                "channel package 0 ok 1000000 0 5000000100 rapl_package0_pkg\n"
                "channel dram 0 ok 2000 65536 5000000100 rapl_package0_dram\n"
                "channel apart 0 denied 0 0 0 cores\nend 5000000200\n"
                "begin 6000000000\nsource emi 1500000000 0\n"
                "channel package 0 ok 46000000 0 6000000100 rapl_package0_pkg\n"
                "channel dram 0 ok 1000 65536 6000000100 rapl_package0_dram\n"
                "notice stalled The meter is slow.\nend 6000000200\n")),
     .brief_runs = 2000},
    {"pcm", run_pcm,
     SEEDS(SEED("# A comment\nMeasurement_Interval_in_us 1000250\n"
                "Package_Joules_Consumed{socket=\"0\",source=\"uncore\"} 85.25\n"
                "DRAM_Joules_Consumed{socket=\"0\",source=\"uncore\"} 9.5\n"
                "Package_Joules_Consumed{socket=\"1\",source=\"uncore\"} 1.2e+02\n"
                "Package_Joules_Consumed{aggregate=\"system\",source=\"uncore\"} 205\n")),
     .brief_runs = 2000},
    {0},
};
