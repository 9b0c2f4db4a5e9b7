/* The model on samples made by hand, with a clock that we move. */
#include "testing.h"

#include "model/model.h"

#include <string.h>

/* One GPU with one process. Tests change it, and step. */
static struct {
    erg_model model;
    erg_frame_pool pool;
    erg_frame *frame;
    erg_instant at;
    erg_host_sample host;
    erg_gpu_sample gpu;
    erg_client client;
    erg_process_sample process;
} w;

static int set_up(void **unused __attribute__((unused)))
{
    memset(&w, 0, sizeof w);
    w.at = (erg_instant){50 * ERG_NS_PER_S, 1000 * ERG_NS_PER_S, 1700000000 * ERG_NS_PER_S};
    w.host.cpu_busy.status = w.host.cpu_idle.status = ERG_OK;
    w.host.cpu_window_ns = 20 * ERG_NS_PER_MS;
    w.client =
        (erg_client){{.pid = 7}, ERG_KIND_COMPUTE, -1, .memory_bytes = erg__integer(ERG_GIB)};
    w.gpu = (erg_gpu_sample){.source = "test", .state = ERG_OK, .clients_status = ERG_OK};
    w.gpu.clients = &w.client;
    w.gpu.client_count = 1;
    w.gpu.energy_uj.status = ERG_OK;
    w.gpu.throttle_bits = w.gpu.values[ERG_GPU_UTIL] = erg__integer(0);
    w.gpu.values[ERG_GPU_MEMORY_USED] = erg__integer(ERG_GIB);
    static const erg_description nothing;
    w.process = (erg_process_sample){w.client.claim,
                                     ERG_OK,
                                     .pid = 7,
                                     .start_boot_ns = 400 * ERG_NS_PER_S,
                                     .description = &nothing,
                                     .counters.cpu_ns.status = ERG_OK};
    return 0;
}

static int tear_down(void **unused __attribute__((unused)))
{
    erg_frame_release(w.frame);
    erg__frame_pool_free(&w.pool);
    erg__model_free(&w.model);
    return 0;
}

static void step(int64_t after_ms)
{
    w.at.monotonic_ns += after_ms * ERG_NS_PER_MS;
    w.at.boot_ns += after_ms * ERG_NS_PER_MS;
    w.at.wall_ns += after_ms * ERG_NS_PER_MS;
    w.process.counters.cpu_ns.at_ns = w.gpu.energy_uj.at_ns = w.gpu.links.at_ns = w.at.monotonic_ns;
    w.host.cpu_busy.at_ns = w.host.cpu_idle.at_ns = w.at.monotonic_ns;
    const erg_gpu_sample *gpus[] = {&w.gpu};
    erg_sample sample = {w.at,           .host = &w.host,         .gpus = gpus,
                         .gpu_count = 1, .processes = &w.process, .process_count = 1};
    erg_frame_release(w.frame);
    w.frame = erg__frame_take(&w.pool);
    assert_true(erg__model_step(&w.model, &sample, w.frame));
}

#define GPU(id) (erg__row(w.frame, ERG_GPUS, 0)[ERG_GPU_##id])
#define PROCESS(id) (erg__row(w.frame, ERG_PROCESSES, 0)[ERG_PROCESS_##id])
#define HOST(id) (erg__row(w.frame, ERG_HOST, 0)[ERG_HOST_##id])

#define assert_real(value, expected) \
    assert_true((value).status == ERG_OK && (value).real > (expected)-1e-6 && \
                (value).real < (expected) + 1e-6)

static const char *word(erg_value value)
{
    return erg__known(value) ? value.text : erg_status_name(value.status);
}

TEST(a_rate_needs_two_samples_and_a_window)
{
    step(0);
    assert_int_equal(PROCESS(CPU).status, ERG_TOO_SOON);
    assert_int_equal(HOST(CPU).status, ERG_TOO_SOON);
    step(10);
    assert_int_equal(PROCESS(CPU).status, ERG_TOO_SOON);

    /* The window runs from the first sample, not from the one that came too soon. */
    w.process.counters.cpu_ns.count = 150 * ERG_NS_PER_MS;
    w.host.cpu_busy.count = 30;
    w.host.cpu_idle.count = 10;
    step(90);
    assert_real(PROCESS(CPU), 150);
    assert_real(HOST(CPU), 75);

    /* Nor does a sample that comes too soon after that make them flicker. */
    step(10);
    assert_real(PROCESS(CPU), 150);
    assert_real(HOST(CPU), 75);
}

TEST(idle_time_that_slips_back_is_no_idle_time)
{
    w.host.cpu_idle.count = 1000;
    step(0);
    w.host.cpu_idle.count = 998;
    w.host.cpu_busy.count = 200;
    step(1000);
    assert_real(HOST(CPU), 100);
}

TEST(a_reused_pid_is_another_process)
{
    char id[32];
    w.process.counters.cpu_ns.count = 5;
    step(0);
    memcpy(id, PROCESS(ID).text, strlen(PROCESS(ID).text) + 1);
    step(1000);
    assert_string_equal(PROCESS(ID).text, id);

    w.process.start_boot_ns = w.at.boot_ns;
    w.process.counters.cpu_ns.count = 900 * ERG_NS_PER_MS;
    step(1000);
    assert_string_not_equal(PROCESS(ID).text, id);
    assert_int_equal(PROCESS(CPU).status, ERG_TOO_SOON);
}

TEST(a_step_of_the_wall_clock_changes_no_identity_or_duration)
{
    char id[32];
    step(0);
    memcpy(id, PROCESS(ID).text, strlen(PROCESS(ID).text) + 1);
    int64_t start_ns = PROCESS(START_TIME).integer;
    assert_int_equal(start_ns, (1700000000 - 600) * ERG_NS_PER_S);

    w.at.wall_ns += 3 * ERG_NS_PER_MS;
    step(1000);
    assert_int_equal(PROCESS(START_TIME).integer, start_ns);

    w.at.wall_ns -= 3600 * ERG_NS_PER_S + 3 * ERG_NS_PER_MS;
    w.process.counters.cpu_ns.count += ERG_NS_PER_S;
    w.gpu.energy_uj.count += 300000000;
    step(1000);
    assert_string_equal(PROCESS(ID).text, id);
    assert_real(PROCESS(ELAPSED), 602);
    assert_real(PROCESS(CPU), 100);
    assert_real(GPU(ENERGY), 300);
    assert_real(GPU(ACTIVITY_TIME), 2);
    assert_real(erg__row(w.frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED], 2);
    assert_int_equal(PROCESS(START_TIME).integer, start_ns - 3600 * ERG_NS_PER_S);
}

TEST(energy_spans_gaps_and_never_falls)
{
    w.gpu.energy_uj.count = 9000000000;
    step(0);
    w.gpu.energy_uj.count += 50000000;
    step(500);
    assert_int_equal(GPU(ENERGY).status, ERG_TOO_SOON);
    w.gpu.energy_uj.status = ERG_FAILED;
    step(1000);
    assert_int_equal(GPU(ENERGY).status, ERG_FAILED);
    w.gpu.energy_uj = (erg_counter){ERG_OK, 9250000000, 0};
    step(1000);
    assert_real(GPU(ENERGY), 250);
    assert_int_equal(erg__rows(w.frame, ERG_NOTICES), 0);

    w.gpu.energy_uj.count = 7000000;
    step(1000);
    w.gpu.energy_uj.count += 100000000;
    step(1000);
    assert_real(GPU(ENERGY), 350);
    assert_non_null(strstr(erg__row(w.frame, ERG_NOTICES, 0)[ERG_NOTICE_MESSAGE].text, "reset"));
}

TEST(links_add_up_without_those_that_are_down)
{
    w.gpu.links = (erg_link_counters){.status = ERG_OK, .count = 3};
    erg_link_counter *sent = w.gpu.links.counters[ERG_TX];
    sent[0].status = sent[2].status = ERG_OK;
    sent[1].status = ERG_UNSUPPORTED;
    step(0);
    assert_int_equal(GPU(NVLINK_TX).status, ERG_TOO_SOON);
    sent[0].bytes = 100;
    sent[2].bytes = 25;
    step(500);
    assert_int_equal(GPU(NVLINK_TX).integer, 250);
    assert_string_equal(word(GPU(NVLINK_LINKS_TX)), "200;;50");
    sent[2].status = ERG_FAILED;
    step(500);
    assert_int_equal(GPU(NVLINK_TX).status, ERG_FAILED);
}

TEST(held_takes_a_minute_unless_we_never_saw_work)
{
    step(0);
    step(5000);
    assert_string_equal(word(GPU(ACTIVITY)), "held");
    assert_real(GPU(ACTIVITY_TIME), 5);

    w.gpu.values[ERG_GPU_UTIL] = erg__integer(5);
    step(1000);
    w.gpu.values[ERG_GPU_UTIL] = erg__integer(4);
    step(1000);
    step(59000);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "held");
    assert_real(GPU(ACTIVITY_TIME), 60);
}

TEST(a_newcomer_is_not_held_while_it_loads)
{
    w.gpu.client_count = 0;
    w.gpu.values[ERG_GPU_MEMORY_USED] = erg__integer(ERG_MIB);
    step(0);
    step(3600000);
    assert_string_equal(word(GPU(ACTIVITY)), "free");
    w.gpu.client_count = 1;
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
}

TEST(a_successor_inherits_no_idle_time)
{
    step(0);
    step(3600000);
    assert_real(GPU(ACTIVITY_TIME), 3600);
    w.client.claim.pid = w.process.claim.pid = 8;
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
    step(60000);
    assert_string_equal(word(GPU(ACTIVITY)), "held");
    assert_real(GPU(ACTIVITY_TIME), 60);
}

TEST(a_process_that_just_worked_is_not_held)
{
    w.client.use_percent[ERG_USE_SM] = erg__integer(85);
    step(0);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
}

TEST(a_gpu_that_no_job_could_take_is_not_free)
{
    w.client.kinds = ERG_KIND_GRAPHICS;
    w.client.memory_bytes = w.gpu.values[ERG_GPU_MEMORY_USED] = erg__integer(70 * ERG_GIB);
    w.gpu.values[ERG_GPU_MEMORY_TOTAL] = erg__integer(80 * ERG_GIB);
    step(0);
    assert_string_equal(word(GPU(ACTIVITY)), "held");

    w.gpu.client_count = 0;
    w.gpu.values[ERG_GPU_MEMORY_USED] = erg__integer(0);
    w.gpu.values[ERG_GPU_UTIL] = erg__missing(ERG_FAILED);
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "failed");
    w.gpu.values[ERG_GPU_UTIL] = erg__missing(ERG_UNSUPPORTED);
    w.gpu.values[ERG_GPU_MIG_MODE] = erg__integer(true);
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "unsupported");
}

TEST(a_verdict_needs_its_evidence)
{
    w.gpu.client_count = 0;
    step(0);
    assert_string_equal(word(GPU(ACTIVITY)), "held"); /* by somebody whom we cannot see */
    assert_int_equal(GPU(MEMORY_UNLISTED).integer, ERG_GIB);

    w.gpu.values[ERG_GPU_MEMORY_USED] = erg__integer(0);
    w.gpu.clients_status = ERG_DENIED;
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "denied");
    assert_int_equal(GPU(PROCESS_COUNT).status, ERG_DENIED);

    w.gpu.clients_status = ERG_OK;
    w.gpu.client_count = 1;
    w.gpu.values[ERG_GPU_UTIL] = erg__missing(ERG_UNSUPPORTED);
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "unsupported");
}

TEST(a_desktop_leaves_a_gpu_free_and_an_encoder_does_not)
{
    w.client.kinds = ERG_KIND_GRAPHICS;
    step(0);
    assert_string_equal(word(GPU(ACTIVITY)), "free");
    w.gpu.values[ERG_GPU_ENCODER] = erg__integer(70);
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
}

TEST(the_power_cap_is_not_slow_but_heat_is)
{
    w.gpu.values[ERG_GPU_UTIL] = erg__integer(99);
    w.gpu.throttle_bits = erg__integer(ERG_THROTTLE_POWER_CAP);
    step(0);
    assert_string_equal(word(GPU(ACTIVITY)), "busy");
    w.gpu.throttle_bits.integer |= ERG_THROTTLE_SW_THERMAL;
    step(1000);
    assert_string_equal(word(GPU(ACTIVITY)), "slow");
    assert_string_equal(word(GPU(THROTTLE)), "sw_thermal;power_cap");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_rate_needs_two_samples_and_a_window),
        CASE(idle_time_that_slips_back_is_no_idle_time),
        CASE(a_reused_pid_is_another_process),
        CASE(a_step_of_the_wall_clock_changes_no_identity_or_duration),
        CASE(energy_spans_gaps_and_never_falls),
        CASE(links_add_up_without_those_that_are_down),
        CASE(held_takes_a_minute_unless_we_never_saw_work),
        CASE(a_newcomer_is_not_held_while_it_loads),
        CASE(a_successor_inherits_no_idle_time),
        CASE(a_process_that_just_worked_is_not_held),
        CASE(a_gpu_that_no_job_could_take_is_not_free),
        CASE(a_verdict_needs_its_evidence),
        CASE(a_desktop_leaves_a_gpu_free_and_an_encoder_does_not),
        CASE(the_power_cap_is_not_slow_but_heat_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
