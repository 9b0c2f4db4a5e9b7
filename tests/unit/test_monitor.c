/* The monitor's threads, on the real machine and a source that lists children of this test. */
#include "testing.h"

#include "child.h"
#include "monitor/monitor.h"
#include "os/os.h"

#include <stdatomic.h>
#include <string.h>

enum { PATIENCE_MS = 30000, READERS = 8, FRAMES = 8 };

static uint32_t children[2];
static atomic_bool gpu_hangs, gpu_is_stuck, describing_hangs, start_hangs;
static atomic_int closed_sources, open_processes, reads[2];
static erg_machine real_machine;

static void wait_while(atomic_bool *condition)
{
    while (*condition)
        uv_sleep(2);
}

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    (void)system;
    *patience_ns = (start_hangs ? 50 : PATIENCE_MS) * ERG_NS_PER_MS;
    return children;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    (void)state;
    wait_while(&start_hangs);
    found->gpu_count = 2;
    return ERG_OK;
}

static void read_gpu(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into)
{
    (void)request;
    into->values[ERG_GPU_UTIL] = erg__integer(++reads[gpu]);
    if (gpu == 1 && gpu_hangs) {
        gpu_is_stuck = true;
        wait_while(&gpu_hangs);
        gpu_is_stuck = false;
    }
    into->state = into->clients_status = ERG_OK;
    into->client_count = ERG_RESERVE(into->clients, into->client_capacity, 1);
    into->clients[0] = (erg_client){.claim.pid = ((uint32_t *)state)[gpu], .instance = -1};
}

static void close_source(void *state)
{
    (void)state;
    closed_sources++;
}

static erg_status describe(erg_machine *machine, const erg_process *process, erg_description *into)
{
    if (process->pid == children[0])
        wait_while(&describing_hangs);
    return real_machine.describe(machine, process, into);
}

static erg_status open_process(erg_machine *machine, const erg_claim *claim, erg_process *into,
                               const char **why)
{
    erg_status status = real_machine.open_process(machine, claim, into, why);
    open_processes += status == ERG_OK;
    return status;
}

static void close_process(erg_machine *machine, erg_process *process)
{
    real_machine.close_process(machine, process);
    open_processes--;
}

static erg_status fail_to_start(void *state, erg_discovery *found)
{
    (void)state;
    found->broken = true;
    erg__notice_set(&found->notice, ERG_FAILED, "no such device");
    return ERG_FAILED;
}

static void close_nothing(void *state)
{
    (void)state;
}

/* `other` is another vendor's source, or NULL. */
static erg_feed *open_feed_after(const erg_source *other)
{
    static const erg_source source = {"test", open_source, start_source, read_gpu,
                                      .close = close_source};
    erg_monitor_options options;
    erg__monitor_options_init(&options);
    options.fields = (erg_fields){0}; /* or there may be a notice about CPU energy */
    options.interval_ns = 150 * ERG_NS_PER_MS;
    if (options.sample_ns < options.interval_ns)
        options.sample_ns = options.interval_ns;
    erg_machine *machine = erg__os_machine_open(NULL);
    real_machine = *machine;
    machine->describe = describe;
    machine->open_process = open_process;
    machine->close_process = close_process;
    closed_sources = 0;
    const erg_source *sources[] = {other, &source, NULL};
    return erg__monitor_open_on(machine, sources + !other, &options, NULL);
}

static erg_feed *open_feed(void)
{
    return open_feed_after(NULL);
}

static void wait_until_closed(void)
{
    for (int waited_ms = 0; !closed_sources && waited_ms < PATIENCE_MS; waited_ms++)
        uv_sleep(1);
    assert_int_equal(closed_sources, 1);
}

static void close_feed(erg_feed *feed)
{
    feed->close(feed);
    wait_until_closed();
}

/* Replaces *frame with the next. */
static void advance(erg_feed *feed, const erg_frame **frame)
{
    uint64_t after = erg_frame_sequence(*frame);
    erg_frame_release(*frame);
    assert_int_equal(feed->next(feed, after, PATIENCE_MS, frame), ERG_OK);
}

static void advance_until(erg_feed *feed, const erg_frame **frame, erg_table_id table, size_t row,
                          int id, erg_status status)
{
    for (int tries = 0; tries < 100; tries++) {
        advance(feed, frame);
        if (erg__rows(*frame, table) > row && erg__row(*frame, table, row)[id].status == status)
            return;
    }
    fail_msg("%s never became %s", erg__metric(table, id)->key, erg_status_name(status));
}

static int set_up(void **unused __attribute__((unused)))
{
    children[0] = child_start(true);
    children[1] = child_start(false);
    return !children[0] || !children[1];
}

static int tear_down(void **unused __attribute__((unused)))
{
    for (size_t i = 0; i < ERG_LENGTH(children); i++)
        child_end(children[i]);
    return 0;
}

typedef struct {
    erg_feed *feed;
    uv_thread_t thread;
    double seen_percent[FRAMES + 1]; /* by sequence number; negative where it was missing */
    bool saw[FRAMES + 1];
} reader;

/* Reads far more often than frames come, as a second screen does. */
static void keep_reading(void *argument)
{
    reader *self = argument;
    for (uint64_t sequence = 0; sequence < FRAMES; uv_sleep(3)) {
        const erg_frame *frame;
        if (self->feed->next(self->feed, 0, PATIENCE_MS, &frame) != ERG_OK)
            return;
        sequence = erg_frame_sequence(frame);
        double percent = -1;
        erg_frame_number(frame, "processes", 0, "cpu_percent", &percent);
        if (sequence <= FRAMES) {
            bool changed = self->saw[sequence] && self->seen_percent[sequence] != percent;
            self->seen_percent[sequence] = changed ? -1 : percent;
            self->saw[sequence] = true;
        }
        erg_frame_release(frame);
    }
}

static double spinner_time_s(void)
{
    double time_s = child_cpu_time_s(children[0]);
    assert_true(time_s >= 0);
    return time_s;
}

TEST(every_reader_sees_a_spinner_spin_on_every_frame)
{
    static reader readers[READERS];
    double began_s = erg__seconds(erg__os_monotonic_ns()), used_before_s = spinner_time_s();
    erg_feed *feed = open_feed();
    for (size_t i = 0; i < READERS; i++) {
        readers[i].feed = feed;
        assert_int_equal(uv_thread_create(&readers[i].thread, keep_reading, &readers[i]), 0);
    }
    for (size_t i = 0; i < READERS; i++)
        uv_thread_join(&readers[i].thread);
    double passed_s = erg__seconds(erg__os_monotonic_ns()) - began_s;
    double denied_s = passed_s - (spinner_time_s() - used_before_s);
    close_feed(feed);

    /* On a busy machine it is denied some of its core, at worst all within one frame. */
    double least_percent = 100 * (1 - denied_s / 0.075) - 15, agreed[FRAMES + 1] = {0};
    size_t checked = 0;
    for (size_t i = 0; i < READERS; i++) {
        for (size_t sequence = 1; sequence <= FRAMES; sequence++) {
            double percent = readers[i].seen_percent[sequence];
            if (!readers[i].saw[sequence])
                continue;
            assert_true(percent > 0 && percent >= least_percent && percent <= 115);
            assert_true(agreed[sequence] == 0 || agreed[sequence] == percent);
            agreed[sequence] = percent;
            checked++;
        }
    }
    assert_true(checked >= READERS * FRAMES / 2);
    double sum = 0, count = 0;
    for (size_t sequence = 1; sequence <= FRAMES; sequence++) {
        sum += agreed[sequence];
        count += agreed[sequence] > 0;
    }
    assert_float_equal((float)(sum / count), (float)(100 * (1 - denied_s / passed_s)), 15);
}

TEST(a_late_answer_is_not_shown_as_current)
{
    erg_feed *feed = open_feed();
    const erg_frame *frame = NULL;
    advance(feed, &frame);
    gpu_hangs = true;
    advance_until(feed, &frame, ERG_GPUS, 1, ERG_GPU_UTIL, ERG_STALLED);
    int late_reading = reads[1];
    advance(feed, &frame);
    assert_int_equal(reads[1], late_reading);
    assert_int_equal(erg__row(frame, ERG_GPUS, 0)[ERG_GPU_UTIL].status, ERG_OK);
    assert_int_equal(erg__row(frame, ERG_PROCESSES, 1)[ERG_PROCESS_GPU_MEMORY].status, ERG_STALLED);
    assert_int_equal(erg__row(frame, ERG_PROCESSES, 1)[ERG_PROCESS_CPU].status, ERG_OK);

    gpu_hangs = false;
    advance_until(feed, &frame, ERG_GPUS, 1, ERG_GPU_UTIL, ERG_OK);
    assert_true(erg__row(frame, ERG_GPUS, 1)[ERG_GPU_UTIL].integer > late_reading);
    erg_frame_release(frame);
    close_feed(feed);
}

TEST(a_command_line_that_blocks_costs_only_itself)
{
    describing_hangs = true;
    erg_feed *feed = open_feed();
    const erg_frame *frame = NULL;
    advance(feed, &frame);
    const erg_value *stuck = erg__row(frame, ERG_PROCESSES, 0);
    assert_int_equal(stuck[ERG_PROCESS_COMMAND].status, ERG_STALLED);
    assert_memory_equal(stuck[ERG_PROCESS_NAME].text, "test_monitor", strlen("test_monitor"));
    assert_int_equal(stuck[ERG_PROCESS_RSS].status, ERG_OK);
    assert_int_equal(erg__row(frame, ERG_PROCESSES, 1)[ERG_PROCESS_COMMAND].status, ERG_OK);

    describing_hangs = false;
    advance_until(feed, &frame, ERG_PROCESSES, 0, ERG_PROCESS_COMMAND, ERG_OK);
    erg_frame_release(frame);
    close_feed(feed);
}

TEST(a_driver_that_starts_late_is_reported_and_then_used)
{
    start_hangs = true;
    erg_feed *feed = open_feed();
    const erg_frame *frame = NULL;
    advance(feed, &frame);
    assert_true(frame->driver_broken);
    assert_string_equal(erg__row(frame, ERG_NOTICES, 0)[ERG_NOTICE_STATUS].text, "stalled");
    assert_int_equal(erg__row(frame, ERG_HOST, 0)[ERG_HOST_MEMORY_TOTAL].status, ERG_OK);

    start_hangs = false;
    advance_until(feed, &frame, ERG_GPUS, 1, ERG_GPU_UTIL, ERG_OK);
    assert_false(frame->driver_broken);
    assert_int_equal(erg__rows(frame, ERG_NOTICES), 0);
    erg_frame_release(frame);
    close_feed(feed);
}

TEST(a_source_that_fails_does_so_alone)
{
    static const erg_source other = {"other", open_source, fail_to_start, .close = close_nothing};
    erg_feed *feed = open_feed_after(&other);
    const erg_frame *frame = NULL;
    advance(feed, &frame);
    assert_string_equal(erg__row(frame, ERG_NOTICES, 0)[ERG_NOTICE_SOURCE].text, "other");
    assert_int_equal(erg__rows(frame, ERG_GPUS), 2);
    assert_int_equal(erg__row(frame, ERG_GPUS, 0)[ERG_GPU_UTIL].status, ERG_OK);
    assert_int_equal(erg__rows(frame, ERG_PROCESSES), 2);
    erg_frame_release(frame);
    close_feed(feed);
}

/* All else is let go, as a program may open and close monitors for as long as it is stuck. */
TEST(closing_leaves_a_stuck_driver_alone_until_it_returns)
{
    erg_feed *feed = open_feed();
    const erg_frame *frame;
    assert_int_equal(feed->next(feed, 0, PATIENCE_MS, &frame), ERG_OK);
    erg_frame_release(frame);
    assert_true(open_processes > 0);
    gpu_hangs = true;
    while (!gpu_is_stuck)
        uv_sleep(1);
    assert_false(feed->close(feed));
    for (int waited_ms = 0; open_processes > 0 && waited_ms < PATIENCE_MS; waited_ms++)
        uv_sleep(1);
    int left_open = open_processes, closed = closed_sources;
    gpu_hangs = false;
    wait_until_closed();
    assert_int_equal(left_open, 0);
    assert_int_equal(closed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reader_sees_a_spinner_spin_on_every_frame),
        cmocka_unit_test(closing_leaves_a_stuck_driver_alone_until_it_returns),
        cmocka_unit_test(a_source_that_fails_does_so_alone),
        cmocka_unit_test(a_late_answer_is_not_shown_as_current),
        cmocka_unit_test(a_command_line_that_blocks_costs_only_itself),
        cmocka_unit_test(a_driver_that_starts_late_is_reported_and_then_used),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
