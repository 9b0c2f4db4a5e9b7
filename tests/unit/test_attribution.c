/* Energy per process, on samples made by hand. */
#include "testing.h"

#include "model/model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GPUS = 2, SLOTS = 6 };

/* A slot holds a process, which is on a GPU where `use` is not negative. */
static struct {
    erg_model model;
    erg_frame_pool pool;
    erg_frame *frame;
    erg_sample sample;
    erg_host_sample host;
    erg_cpu_sample cpu;
    erg_gpu_sample gpus[GPUS];
    erg_client clients[GPUS][SLOTS];
    erg_process_sample processes[SLOTS];
    erg_description descriptions[SLOTS];

    int use[GPUS][SLOTS], cpu_percent[SLOTS], other_cpu_percent;
    double watts[GPUS], cpu_watts;
    bool gives_use[GPUS];
} w;

static void set_user(size_t slot, const char *user)
{
    erg__description_clear(&w.descriptions[slot], ERG_NONE);
    erg__describe(&w.descriptions[slot], ERG_PROCESS_USER, user);
}

static int set_up(void **unused __attribute__((unused)))
{
    memset(&w, 0, sizeof w);
    w.host.cpu_busy.status = w.host.cpu_idle.status = ERG_OK;
    w.host.values[ERG_HOST_CPU_COUNT] = erg__integer(8);
    w.cpu = (erg_cpu_sample){.source = "test", .count = 1};
    w.cpu.packages[0] = (erg_package_sample){0, {.status = ERG_OK}, {.status = ERG_UNSUPPORTED}};
    for (size_t gpu = 0; gpu < GPUS; gpu++) {
        w.gpus[gpu] = (erg_gpu_sample){"test", ERG_OK, .clients_status = ERG_OK};
        w.gpus[gpu].energy_uj.status = ERG_OK;
        w.gpus[gpu].values[ERG_GPU_MEMORY_USED] = erg__integer(0);
        w.gpus[gpu].values[ERG_GPU_POWER_LIMIT] = erg__real(700);
        w.gives_use[gpu] = true;
        w.watts[gpu] = 100;
        memset(w.use[gpu], -1, sizeof w.use[gpu]);
    }
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        w.processes[slot] = (erg_process_sample){{.pid = slot + 1}, ERG_OK, .pid = slot + 1};
        w.processes[slot].description = &w.descriptions[slot];
        w.processes[slot].counters.cpu_ns.status = ERG_OK;
        set_user(slot, slot % 2 ? "odd" : "even");
    }
    return 0;
}

static int tear_down(void **unused __attribute__((unused)))
{
    for (size_t slot = 0; slot < SLOTS; slot++)
        erg__buffer_free(&w.descriptions[slot].texts);
    erg_frame_release(w.frame);
    erg__frame_pool_free(&w.pool);
    erg__model_free(&w.model);
    return 0;
}

static void advance_gpu(size_t index, int64_t after_ms)
{
    erg_gpu_sample *gpu = &w.gpus[index];
    int64_t util = 0;
    gpu->clients = w.clients[index];
    gpu->client_count = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        int use = w.use[index][slot];
        if (use < 0)
            continue;
        util += use;
        erg_client *client = &gpu->clients[gpu->client_count++];
        *client = (erg_client){w.processes[slot].claim, ERG_KIND_COMPUTE, -1,
                               .memory_bytes = erg__integer(0)};
        client->use_percent[ERG_USE_SM] =
            w.gives_use[index] ? erg__integer(use) : erg__missing(ERG_UNSUPPORTED);
    }
    gpu->values[ERG_GPU_UTIL] = erg__integer(util);
    gpu->values[ERG_GPU_POWER] = erg__real(w.watts[index]);
    gpu->energy_uj.count += (uint64_t)(w.watts[index] * 1000) * after_ms;
}

static void step(int64_t after_ms)
{
    int64_t now_ns = w.sample.at.monotonic_ns + after_ms * ERG_NS_PER_MS,
            busy = w.other_cpu_percent;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        w.processes[slot].counters.cpu_ns.count += after_ms * w.cpu_percent[slot] * 10000;
        w.processes[slot].counters.cpu_ns.at_ns = now_ns;
        busy += w.cpu_percent[slot];
    }
    w.host.cpu_busy = (erg_counter){ERG_OK, w.host.cpu_busy.count + busy * after_ms, now_ns};
    w.host.cpu_idle.count += (800 - busy) * after_ms;
    w.cpu.packages[0].energy_uj.count += (uint64_t)(w.cpu_watts * 1000) * after_ms;
    w.cpu.packages[0].energy_uj.at_ns = now_ns;
    for (size_t gpu = 0; gpu < GPUS; gpu++)
        advance_gpu(gpu, after_ms);

    static const erg_gpu_sample *const gpus[] = {&w.gpus[0], &w.gpus[1]};
    w.sample.at.monotonic_ns = w.sample.at.boot_ns = now_ns;
    w.sample.host = &w.host;
    w.sample.cpu = &w.cpu;
    w.sample.gpus = gpus;
    w.sample.gpu_count = GPUS;
    w.sample.processes = w.processes;
    w.sample.process_count = SLOTS;
    erg_frame_release(w.frame);
    w.frame = erg__frame_take(&w.pool);
    assert_true(erg__model_step(&w.model, &w.sample, w.frame));
}

#define GPU(id) (erg__row(w.frame, ERG_GPUS, 0)[ERG_GPU_##id])
#define CPU(id) (erg__row(w.frame, ERG_CPUS, 0)[ERG_CPU_##id])
#define PROCESS(row, id) (erg__row(w.frame, ERG_PROCESSES, row)[ERG_PROCESS_##id])
#define TOTAL(row, id) (erg__row(w.frame, ERG_TOTALS, row)[ERG_TOTAL_##id])

#define assert_real(value, expected) \
    do { \
        assert_int_equal((value).status, ERG_OK); \
        assert_float_equal((float)(value).real, (float)(expected), 1e-3F); \
    } while (0)

TEST(what_is_above_idle_goes_by_use_and_stays_in_the_totals)
{
    step(0);
    step(1000);
    assert_real(GPU(IDLE_POWER), 100);
    w.use[0][0] = 60;
    w.use[0][1] = 20;
    w.use[0][2] = 0;
    w.watts[0] = 500;
    step(2000);
    assert_string_equal(GPU(ATTRIBUTION).text, "use");
    assert_real(PROCESS(0, POWER), 300);
    assert_real(PROCESS(0, ENERGY), 600);
    assert_real(PROCESS(1, ENERGY), 200);
    assert_real(PROCESS(2, ENERGY), 0);
    assert_real(GPU(IDLE_ENERGY), 300);

    w.use[0][1] = -1;
    step(1000);
    assert_real(GPU(PROCESS_ENERGY), 1200);
    assert_real(TOTAL(0, GPU_ENERGY), 1000);
    assert_string_equal(TOTAL(1, KEY).text, "odd");
    assert_real(TOTAL(1, GPU_ENERGY), 200);
    assert_int_equal(TOTAL(1, PROCESSES).integer, 0);
}

TEST(a_pause_in_the_work_is_not_taken_for_idle)
{
    w.use[0][0] = 0;
    w.watts[0] = 600;
    for (int round = 0; round < 6; round++) {
        w.use[0][0] = round % 2 * 90;
        step(1000);
        assert_int_equal(GPU(IDLE_POWER).status, ERG_TOO_SOON);
    }
    assert_real(GPU(IDLE_ENERGY), 0);
    w.use[0][0] = 0;
    w.watts[0] = 120;
    for (int round = 0; round < 3; round++)
        step(1000);
    assert_real(GPU(IDLE_POWER), 120);
}

TEST(nor_is_a_gap_between_jobs_or_pauses_seen_far_apart)
{
    w.watts[0] = 550;
    step(0);
    w.use[0][0] = 0;
    for (int round = 0; round < 3; round++)
        step(60000);
    assert_int_equal(GPU(IDLE_POWER).status, ERG_TOO_SOON);
}

TEST(a_newcomer_is_not_charged_for_its_predecessor)
{
    w.gives_use[0] = false;
    w.use[0][0] = 50;
    step(0);
    step(5000);
    w.use[0][0] = -1;
    w.use[0][1] = 50;
    step(5000);
    assert_real(GPU(UNATTRIBUTED_ENERGY), 500);
    step(1000);
    assert_real(PROCESS(0, ENERGY), 100);
    assert_true(PROCESS(0, ENERGY_PARTIAL).integer);
}

TEST(a_slice_is_not_given_the_board)
{
    erg_instance_sample slice = {0};
    w.gpus[0].instances = &slice;
    w.gpus[0].instance_count = 1;
    w.gpus[0].values[ERG_GPU_MEMORY_USED] = erg__missing(ERG_DENIED);
    w.gives_use[0] = false;
    w.use[0][0] = 50;
    step(0);
    assert_int_equal(PROCESS(0, POWER).status, ERG_UNSUPPORTED);
}

TEST(a_sum_says_when_it_lacks_a_gap_and_outlasts_an_absence)
{
    w.model.attribution.given_idle_w = erg__real(0);
    w.use[0][0] = 50;
    step(0);
    step(1000);
    w.use[0][0] = -1;
    step(600000);
    w.use[0][0] = 50;
    step(1000);
    assert_real(PROCESS(0, ENERGY), 200);
    assert_false(PROCESS(0, ENERGY_PARTIAL).integer);

    w.gpus[0].energy_uj.status = ERG_FAILED;
    step(1000);
    w.gpus[0].energy_uj.status = ERG_OK;
    step(1000);
    assert_real(PROCESS(0, ENERGY), 200);
    assert_true(PROCESS(0, ENERGY_PARTIAL).integer && TOTAL(0, PARTIAL).integer);
}

TEST(pods_of_one_name_stay_apart)
{
    for (size_t slot = 0; slot < 2; slot++) {
        w.use[0][slot] = 50;
        erg__describe(&w.descriptions[slot], ERG_PROCESS_POD, "trainer-0");
        erg__describe(&w.descriptions[slot], ERG_PROCESS_POD_UID, slot ? "b" : "a");
    }
    step(0);
    step(1000);
    assert_int_equal(erg__rows(w.frame, ERG_TOTALS), 4);
    assert_string_equal(TOTAL(3, KEY).text, "trainer-0");
    assert_string_equal(TOTAL(3, ID).text, "b");
    assert_real(TOTAL(3, GPU_ENERGY), 50);
}

TEST(a_stepping_counter_does_not_turn_idle_into_work)
{
    w.model.attribution.given_idle_w = erg__real(100);
    w.use[0][0] = 1;
    step(0);
    for (int round = 0; round < 40; round++) {
        /* 100 W in all, shown by every other reading. */
        w.watts[0] = round % 2 * 200;
        step(100);
    }
    assert_real(GPU(IDLE_ENERGY), 400);
    assert_real(GPU(PROCESS_ENERGY), 0);
}

TEST(without_use_only_a_sole_process_gets_a_share)
{
    w.gives_use[0] = false;
    w.use[0][0] = 50;
    step(0);
    step(1000);
    assert_string_equal(GPU(ATTRIBUTION).text, "sole");
    assert_real(PROCESS(0, ENERGY), 100);
    assert_false(PROCESS(0, ENERGY_PARTIAL).integer);

    w.use[0][1] = 50;
    step(1000);
    assert_string_equal(GPU(ATTRIBUTION).text, "none");
    assert_real(GPU(UNATTRIBUTED_ENERGY), 100);
    assert_true(PROCESS(0, ENERGY_PARTIAL).integer && TOTAL(0, PARTIAL).integer);
    assert_int_equal(PROCESS(0, POWER).status, ERG_UNSUPPORTED);
    assert_int_equal(PROCESS(1, ENERGY).status, ERG_UNSUPPORTED);
    assert_int_equal(TOTAL(1, GPU_ENERGY).status, ERG_UNSUPPORTED);
}

TEST(nobody_is_charged_for_an_outsider)
{
    w.sample.in_pid_namespace = true;
    w.use[0][0] = 10;
    w.gpus[0].unlisted_use_percent = 90;
    step(0);
    step(1000);
    assert_real(PROCESS(0, ENERGY), 10);

    w.gives_use[0] = false;
    w.gpus[0].values[ERG_GPU_MEMORY_USED] = erg__integer(10 * ERG_GIB);
    step(1000);
    assert_real(GPU(UNATTRIBUTED_ENERGY), 190);
}

TEST(a_counter_that_is_absent_or_stands_still_gives_way_to_power)
{
    w.gpus[0].energy_uj.status = ERG_UNSUPPORTED;
    for (int round = 0; round <= 8; round++) {
        w.gpus[1].energy_uj.count = 0; /* so it reads the same after every step */
        step(250);
        assert_int_equal(GPU(ENERGY).status, round < 4 ? ERG_TOO_SOON : ERG_OK);
    }
    for (size_t gpu = 0; gpu < GPUS; gpu++) {
        assert_real(erg__row(w.frame, ERG_GPUS, gpu)[ERG_GPU_ENERGY], 200);
        assert_string_equal(erg__row(w.frame, ERG_GPUS, gpu)[ERG_GPU_ENERGY_METHOD].text,
                            "integrated");
    }
}

TEST(a_package_goes_by_share_of_busy_time_and_counts_once)
{
    w.cpu_watts = 50;
    w.use[0][0] = w.use[1][0] = 0;
    for (int round = 0; round < 4; round++)
        step(1000);
    assert_real(CPU(IDLE_POWER), 50);
    double before_j = CPU(UNATTRIBUTED_ENERGY).real;

    w.cpu_watts = 150;
    w.cpu_percent[0] = 100;
    w.other_cpu_percent = 300;
    step(2000);
    assert_real(CPU(POWER), 150);
    assert_real(PROCESS(0, CPU_ENERGY), 50);
    assert_real(PROCESS(1, CPU_ENERGY), 50);
    assert_real(TOTAL(0, CPU_ENERGY), 50);
    assert_int_equal(TOTAL(0, PROCESSES).integer, 1);
    assert_real(CPU(UNATTRIBUTED_ENERGY), before_j + 150);
    assert_int_equal(CPU(DRAM_ENERGY).status, ERG_UNSUPPORTED);
}

TEST(what_an_apu_gave_a_process_is_not_given_again_by_the_package)
{
    w.gpus[0].values[ERG_GPU_POWER_INCLUDES] = erg__text("cpu");
    w.cpu_watts = w.watts[0] = 10;
    w.use[0][0] = 0;
    for (int round = 0; round < 4; round++)
        step(1000);

    w.cpu_watts = w.watts[0] = 50;
    w.use[0][0] = 75;
    w.cpu_percent[0] = 100;
    step(1000);
    assert_real(PROCESS(0, ENERGY), 30);
    assert_real(PROCESS(0, CPU_ENERGY), 10);
}

TEST(the_windows_hosts_energy_is_nobodys)
{
    w.cpu.whole_host = true;
    w.cpu_watts = 50;
    w.cpu_percent[0] = w.use[0][0] = 100;
    step(0);
    step(1000);
    assert_real(CPU(UNATTRIBUTED_ENERGY), 50);
    assert_int_equal(PROCESS(0, CPU_ENERGY).status, ERG_UNSUPPORTED);
}

static void change_at_random(uint64_t *seed)
{
    size_t gpu = random_below(seed, GPUS), slot = random_below(seed, SLOTS);
    char user[16];
    switch (random_below(seed, 8)) {
    case 0:
        /* Another process takes the number, for one of many users. */
        w.processes[slot].start_boot_ns = w.sample.at.boot_ns;
        snprintf(user, sizeof user, "user%u", random_below(seed, 2000));
        set_user(slot, random_below(seed, 10) ? user : "");
        break;
    case 1:
        w.gives_use[gpu] = random_below(seed, 4);
        break;
    case 2:
        w.gpus[gpu].energy_uj.status = random_below(seed, 4) ? ERG_OK : ERG_FAILED;
        break;
    case 3:
        w.watts[gpu] = 60 + random_below(seed, 600);
        w.cpu_watts = 20 + random_below(seed, 200);
        break;
    case 4:
        w.cpu_percent[slot] = (int)random_below(seed, 3) * 40;
        w.gpus[gpu].unlisted_use_percent = (int64_t)random_below(seed, 2) * 30;
        break;
    default:
        w.use[gpu][slot] = random_below(seed, 2) ? -1 : (int)random_below(seed, 3) * 33;
    }
}

/* Returns its processes' part, after checking that the parts add up and that none has fallen. */
static double check_device(const erg_value *parts, double expected_j, double *before_j)
{
    assert_true(fabs(parts[0].real - expected_j) < 1e-5);
    assert_true(fabs(parts[1].real + parts[2].real + parts[3].real - expected_j) < 1e-5);
    for (size_t i = 0; i < 4; i++) {
        assert_true(parts[i].real >= before_j[i]);
        before_j[i] = parts[i].real;
    }
    return parts[2].real;
}

TEST(it_all_adds_up_as_processes_come_and_go)
{
    uint64_t seed = 4;
    double before_j[GPUS + 1][4] = {{0}};
    size_t checked = 0;
    w.cpu_watts = 30;
    step(0);
    step(1000);
    for (int round = 0; round < 2000; round++) {
        for (int change = 0; change < 3; change++)
            change_at_random(&seed);
        step(100 + random_below(&seed, 2000));
        if (w.gpus[0].energy_uj.status != ERG_OK || w.gpus[1].energy_uj.status != ERG_OK)
            continue;
        double gpu_j = 0;
        for (size_t gpu = 0; gpu < GPUS; gpu++)
            gpu_j += check_device(&erg__row(w.frame, ERG_GPUS, gpu)[ERG_GPU_ENERGY],
                                  (double)w.gpus[gpu].energy_uj.count / 1e6, before_j[gpu]);
        double cpu_j = check_device(&CPU(ENERGY), (double)w.cpu.packages[0].energy_uj.count / 1e6,
                                    before_j[GPUS]);
        for (size_t row = 0; row < erg__rows(w.frame, ERG_TOTALS); row++) {
            gpu_j -= erg__known(TOTAL(row, GPU_ENERGY)) ? TOTAL(row, GPU_ENERGY).real : 0;
            cpu_j -= erg__known(TOTAL(row, CPU_ENERGY)) ? TOTAL(row, CPU_ENERGY).real : 0;
        }
        assert_true(fabs(gpu_j) < 1e-5 && fabs(cpu_j) < 1e-5);
        checked++;
    }
    assert_true(checked > 500 && before_j[0][1] > 0 && before_j[0][2] > 0 && before_j[0][3] > 0);
    assert_in_range(erg__rows(w.frame, ERG_TOTALS), 257, 258 + SLOTS);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_is_above_idle_goes_by_use_and_stays_in_the_totals),
        CASE(a_pause_in_the_work_is_not_taken_for_idle),
        CASE(nor_is_a_gap_between_jobs_or_pauses_seen_far_apart),
        CASE(a_newcomer_is_not_charged_for_its_predecessor),
        CASE(a_slice_is_not_given_the_board),
        CASE(a_sum_says_when_it_lacks_a_gap_and_outlasts_an_absence),
        CASE(pods_of_one_name_stay_apart),
        CASE(a_stepping_counter_does_not_turn_idle_into_work),
        CASE(without_use_only_a_sole_process_gets_a_share),
        CASE(nobody_is_charged_for_an_outsider),
        CASE(a_counter_that_is_absent_or_stands_still_gives_way_to_power),
        CASE(a_package_goes_by_share_of_busy_time_and_counts_once),
        CASE(what_an_apu_gave_a_process_is_not_given_again_by_the_package),
        CASE(the_windows_hosts_energy_is_nobodys),
        CASE(it_all_adds_up_as_processes_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
