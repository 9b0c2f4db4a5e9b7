/* A frugal monitor reads the memory of many processes in turns, on a machine that counts. */
#include "testing.h"

#include "monitor/monitor.h"
#include "os/os.h"

#include <stdatomic.h>

enum { PATIENCE_MS = 30000, FIRST_PID = 1000, MANY = 500, FEW = 128, TURNS = 4 };

static int listed;
static int64_t samples; /* the sampler's */
static atomic_bool closed;
static atomic_bool replaced; /* the first PID is another process's now */

static _Atomic int64_t away_ns; /* for which the program has been stopped */
static erg_instant (*real_now)(erg_machine *machine);

/* Only the tests let time pass, so that a slow machine does not end a round of turns early. */
static erg_instant now(erg_machine *machine)
{
    erg_instant instant = real_now(machine);
    instant.boot_ns = ERG_NS_PER_S + away_ns;
    return instant;
}

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    (void)system;
    *patience_ns = PATIENCE_MS * ERG_NS_PER_MS;
    return &listed;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    (void)state;
    found->gpu_count = 1;
    return ERG_OK;
}

static void read_gpu(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into)
{
    (void)state, (void)gpu, (void)request;
    into->state = into->clients_status = ERG_OK;
    into->client_count = ERG_RESERVE(into->clients, into->client_capacity, listed) ? listed : 0;
    for (size_t i = 0; i < into->client_count; i++)
        into->clients[i] = (erg_client){.claim.pid = FIRST_PID + (uint32_t)i, .instance = -1};
}

static void close_source(void *state)
{
    (void)state;
    closed = true;
}

static erg_status open_process(erg_machine *machine, const erg_claim *claim, erg_process *into,
                               const char **why)
{
    (void)machine, (void)why;
    *into = (erg_process){ERG_HERE, claim->pid, .start_boot_ns = 1 + replaced};
    return ERG_OK;
}

/* As on Linux, the clock goes by number, and only the memory's file tells that it has ended. Each
 * process's memory is the number of the sample in which it was read. */
static void read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                         erg_process_counters *into)
{
    bool is_new = process->pid == FIRST_PID && replaced;
    into->cpu_ns = (erg_counter){ERG_OK, is_new ? 0 : 1 + (uint64_t)samples,
                                 machine->now(machine).monotonic_ns};
    if (clocks_only)
        return;
    into->rss_bytes = erg__integer(samples);
    if (is_new && process->start_boot_ns == 1)
        into->cpu_ns.status = into->rss_bytes.status = ERG_GONE;
}

static void read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into)
{
    (void)machine, (void)clocks_only;
    into->values[ERG_HOST_CPU_COUNT] = erg__integer(samples++);
}

static void close_process(erg_machine *machine, erg_process *process)
{
    (void)machine, (void)process;
}

static erg_status describe(erg_machine *machine, const erg_process *process, erg_description *into)
{
    (void)machine, (void)process, (void)into;
    return ERG_OK;
}

static erg_feed *open_feed(int processes, bool frugal, int64_t interval_ms)
{
    static const erg_source source = {"test", open_source, start_source, read_gpu,
                                      .close = close_source};
    listed = processes;
    samples = 0;
    replaced = closed = false;
    erg_monitor_options options;
    erg__monitor_options_init(&options);
    options.fields = (erg_fields){0};
    options.sample_ns = 0;
    options.interval_ns = interval_ms * ERG_NS_PER_MS;
    options.on_demand = true;
    options.frugal = frugal;
    erg_machine *machine = erg__os_machine_open(NULL);
    real_now = machine->now;
    machine->now = now;
    machine->open_process = open_process;
    machine->read_process = read_process;
    machine->read_host = read_host;
    machine->close_process = close_process;
    machine->describe = describe;
    return erg__monitor_open_on(machine, (const erg_source *[]){&source, NULL}, &options, NULL);
}

static void close_feed(erg_feed *feed)
{
    feed->close(feed);
    for (int waited_ms = 0; !closed && waited_ms < PATIENCE_MS; waited_ms++)
        uv_sleep(1);
    assert_true(closed);
}

static const erg_frame *take(erg_feed *feed)
{
    const erg_frame *frame;
    uv_sleep(1); /* or on a coarse clock the last frame could pass for a new one */
    assert_int_equal(erg__monitor_sample(feed, 0, &(erg_fields){0}, PATIENCE_MS, &frame), ERG_OK);
    assert_int_equal(erg__rows(frame, ERG_PROCESSES), listed);
    return frame;
}

/* In samples, over a few rounds of turns. */
static int64_t oldest_memory(erg_feed *feed)
{
    int64_t oldest = 0;
    for (int i = 0; i < 3 * TURNS; i++) {
        const erg_frame *frame = take(feed);
        int64_t sample = erg__row(frame, ERG_HOST, 0)[ERG_HOST_CPU_COUNT].integer;
        for (int row = 0; row < listed; row++) {
            erg_value rss = erg__row(frame, ERG_PROCESSES, row)[ERG_PROCESS_RSS];
            assert_int_equal(rss.status, ERG_OK);
            oldest = sample - rss.integer > oldest ? sample - rss.integer : oldest;
        }
        erg_frame_release(frame);
    }
    close_feed(feed);
    return oldest;
}

static void only_a_screen_with_many_processes_takes_turns(void **unused __attribute__((unused)))
{
    assert_int_equal(oldest_memory(open_feed(MANY, true, 1000)), TURNS - 1);
    assert_int_equal(oldest_memory(open_feed(FEW, true, 1000)), 0);
    assert_int_equal(oldest_memory(open_feed(MANY, false, 1000)), 0);
}

static void a_round_of_turns_takes_at_most_five_seconds(void **unused __attribute__((unused)))
{
    assert_int_equal(oldest_memory(open_feed(MANY, true, 2000)), 1);
    assert_int_equal(oldest_memory(open_feed(MANY, true, 10000)), 0);
}

static void after_a_stop_nobody_waits_for_a_turn(void **unused __attribute__((unused)))
{
    erg_feed *feed = open_feed(MANY, true, 1000);
    erg_frame_release(take(feed));
    away_ns += 5 * ERG_NS_PER_S;
    const erg_frame *frame = take(feed);
    for (int row = 0; row < listed; row++)
        assert_int_equal(erg__row(frame, ERG_PROCESSES, row)[ERG_PROCESS_RSS].integer,
                         erg__row(frame, ERG_HOST, 0)[ERG_HOST_CPU_COUNT].integer);
    erg_frame_release(frame);
    assert_int_equal(oldest_memory(feed), TURNS - 1);
}

static void a_reused_pid_is_noticed_out_of_its_turn(void **unused __attribute__((unused)))
{
    for (int before = 1; before <= TURNS; before++) {
        erg_feed *feed = open_feed(MANY, true, 1000);
        const erg_frame *old = NULL;
        for (int i = 0; i < before; i++) {
            erg_frame_release(old);
            old = take(feed);
        }
        replaced = true;
        const erg_frame *frame = take(feed);
        assert_string_not_equal(erg__row(old, ERG_PROCESSES, 0)[ERG_PROCESS_ID].text,
                                erg__row(frame, ERG_PROCESSES, 0)[ERG_PROCESS_ID].text);
        erg_frame_release(old);
        erg_frame_release(frame);
        close_feed(feed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_screen_with_many_processes_takes_turns),
        cmocka_unit_test(a_round_of_turns_takes_at_most_five_seconds),
        cmocka_unit_test(after_a_stop_nobody_waits_for_a_turn),
        cmocka_unit_test(a_reused_pid_is_noticed_out_of_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
