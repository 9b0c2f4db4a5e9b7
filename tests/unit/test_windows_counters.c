/* From the names and counts of Windows's GPU counters to each process's figures. */
#include "testing.h"

#include "os/os.h"
#include "sources/nvml/wddm.h"
#include "sources/nvml/wddm_query.h"

#include <stdlib.h>

#define PREFIX "pid_1116_luid_0x00000000_0x0000D3EC_phys_0"

enum { CARD = 0xd3ec, SECOND = 10000000 };

TEST(instance_names_are_read)
{
    static const struct {
        const char *name;
        int engine, use;
    } cases[] = {
        {PREFIX, WDDM_MEMORY, 0},
        {PREFIX "_eng_0_engtype_3D", 0, ERG_USE_SM},
        {PREFIX "_eng_12_engtype_Compute_0", 12, ERG_USE_SM},
        {PREFIX "_eng_3_engtype_", 3, ERG_USE_SM},
        {PREFIX "_eng_4_engtype_Legacy Overlay", 4, ERG_USE_SM},
        {PREFIX "_eng_5_engtype_VideoEncode", 5, ERG_USE_ENCODER},
        {PREFIX "_eng_6_engtype_Video Decode 1", 6, ERG_USE_DECODER},
        {"pid_1116_luid_0x00000000_0x0000d3ec_phys_0_eng_7_engtype_videodecode", 7,
         ERG_USE_DECODER},
    };
    wddm_instance found;
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        assert_true(erg__wddm_parse(cases[i].name, &found));
        assert_true(found.pid == 1116 && found.adapter == CARD);
        assert_true(found.engine == cases[i].engine && found.use == cases[i].use);
    }
    assert_true(erg__wddm_parse("pid_4_luid_0x00000001_0xFFFFFFFE_phys_0", &found));
    assert_int_equal(found.adapter, UINT64_C(0x1fffffffe));
}

TEST(other_names_are_refused)
{
    static const char *const names[] = {
        "",
        "_Total",
        "luid_0x00000000_0x0000D3EC_phys_0",
        "pid_1116_luid_0x00000000_0x",
        "pid_1116_luid_0x00000000_0x0000D3EC_phys_1",
        "pid_4294967300_luid_0x0_0x1_phys_0",
        "pid_8_luid_0x0_0x10000D3EC_phys_0",
        "pid_8_luid_0x0_0x1_phys_0_eng_",
    };
    for (size_t i = 0; i < ERG_LENGTH(names); i++)
        assert_false(erg__wddm_parse(names[i], &(wddm_instance){0}));
}

/* Two readings a second apart, in which engines have run for their `count`. Then an 8 GiB GPU at
 * this utilization shares them out to PID 8, for which the driver itself said 11%. */
static erg_client share_out(const wddm_instance *instances, size_t count, int util_percent)
{
    wddm_history history = {0};
    wddm_usages usages = {0};
    for (int64_t second = 0; second < 2; second++) {
        wddm_instance reading[8];
        for (size_t i = 0; i < count; i++) {
            reading[i] = instances[i];
            if (reading[i].engine != WDDM_MEMORY)
                reading[i].count = 1000 + second * reading[i].count;
        }
        assert_true(erg__wddm_digest(&history, reading, count, second * ERG_NS_PER_S, &usages));
    }
    erg_client client = {.claim.pid = 8, .memory_bytes = erg__missing(ERG_UNSUPPORTED)};
    for (int use = 0; use < ERG_USE_COUNT; use++)
        client.use_percent[use] = erg__integer(11);
    erg_gpu_sample gpu = {.clients = &client, .client_count = 1};
    gpu.values[ERG_GPU_MEMORY_TOTAL] = erg__integer(8 * ERG_GIB);
    gpu.values[ERG_GPU_UTIL] = erg__integer(util_percent);
    erg__wddm_share_out(&usages, CARD, &gpu);
    erg__wddm_history_free(&history);
    free(usages.items);
    return client;
}

TEST(a_process_gets_its_busiest_engine_on_this_adapter)
{
    const wddm_instance instances[] = {
        {CARD, 8, 2, ERG_USE_SM, SECOND / 10},
        {CARD + 1, 8, 0, ERG_USE_SM, SECOND},
        {CARD, 8, 0, ERG_USE_SM, SECOND / 2},
        {CARD, 4, 0, ERG_USE_SM, SECOND},
        {CARD, 8, 5, ERG_USE_ENCODER, SECOND + SECOND / 2},
        {CARD, 8, WDDM_MEMORY, 0, ERG_GIB},
        {CARD, 8, WDDM_MEMORY, 0, 0},
    };
    erg_client client = share_out(instances, ERG_LENGTH(instances), 100);
    assert_true(erg__known(client.memory_bytes) && client.memory_bytes.integer == ERG_GIB);
    assert_int_equal(client.use_percent[ERG_USE_SM].integer, 50);
    assert_int_equal(client.use_percent[ERG_USE_ENCODER].integer, 100);
    assert_int_equal(client.use_percent[ERG_USE_MEMORY].integer, 11);
}

TEST(impossible_counts_are_dropped)
{
    const int64_t counts[] = {INT64_C(500) * SECOND, -1, -2000};
    for (size_t i = 0; i < ERG_LENGTH(counts); i++) {
        const wddm_instance instances[] = {{CARD, 8, 0, ERG_USE_SM, counts[i]},
                                           {CARD, 8, 1, ERG_USE_SM, SECOND / 5},
                                           {CARD, 8, WDDM_MEMORY, 0, i ? -1 : 9 * ERG_GIB}};
        erg_client client = share_out(instances, ERG_LENGTH(instances), 100);
        assert_int_equal(client.memory_bytes.status, ERG_FAILED);
        assert_int_equal(client.use_percent[ERG_USE_SM].integer, 11);
    }
}

TEST(engines_that_stand_still_on_a_busy_gpu_are_not_believed)
{
    const wddm_instance still = {CARD, 8, 0, ERG_USE_SM, 0};
    assert_int_equal(share_out(&still, 1, 3).use_percent[ERG_USE_SM].integer, 0);
    assert_int_equal(share_out(&still, 1, 90).use_percent[ERG_USE_SM].integer, 11);
}

/* Over one second, the desktop (PID 4) runs for 1% and an unlisted PID for `stranger_percent`. */
static int64_t job_beside_a_desktop(int64_t stranger_percent, int64_t *unlisted_percent)
{
    wddm_history history = {0};
    wddm_usages usages = {0};
    for (int64_t second = 0; second < 2; second++) {
        wddm_instance engines[] = {{CARD, 4, 0, ERG_USE_SM, second * 100000},
                                   {CARD, 8, 0, ERG_USE_SM, 0},
                                   {CARD, 20, 0, ERG_USE_SM, second * stranger_percent * 100000}};
        erg__wddm_digest(&history, engines, 3, (second + 1) * ERG_NS_PER_S, &usages);
    }
    erg_client clients[] = {{.claim.pid = 4}, {.claim.pid = 8, .use_percent = {erg__integer(95)}}};
    erg_gpu_sample gpu = {.clients = clients, .client_count = 2};
    gpu.values[ERG_GPU_UTIL] = erg__integer(99);
    erg__wddm_share_out(&usages, CARD, &gpu);
    erg__wddm_history_free(&history);
    free(usages.items);
    *unlisted_percent = gpu.unlisted_use_percent;
    return clients[1].use_percent[ERG_USE_SM].integer;
}

TEST(a_moving_desktop_does_not_vouch_for_a_job_that_stands_still)
{
    int64_t unlisted_percent;
    assert_int_equal(job_beside_a_desktop(0, &unlisted_percent), 95);
    assert_int_equal(job_beside_a_desktop(90, &unlisted_percent), 0);
    assert_int_equal(unlisted_percent, 90);
}

TEST(an_adapter_is_found_by_bus_device_and_function)
{
    wddm_answer answer = {.adapter_count = 4,
                          .adapters = {{1, {0xc1, 0, 0}},
                                       {2, {0xc1, 0x1f, 3}},
                                       {3, {UINT32_MAX, 0xffff, 0xffff}},
                                       {4, {0xc1, 0, 0}}}};
    uint64_t luid = 0;
    assert_true(erg__wddm_find_adapter(&answer, "00000000:C1:1F.3", &luid) && luid == 2);
    assert_false(erg__wddm_find_adapter(&answer, "00000000:C1:00.0", &luid));
    assert_false(erg__wddm_find_adapter(&answer, "00000000:FF:1F.7", &luid));
    assert_false(erg__wddm_find_adapter(&answer, "N/A", &luid));
}

typedef struct {
    wddm_counters *counters;
    uv_thread_t thread;
    int explained;
} worker;

enum { READINGS = 50 };

static void keep_reading(void *argument)
{
    worker *self = argument;
    uint64_t last_query = 0;
    for (int i = 0; i < READINGS; i++) {
        erg_client client = {.claim.pid = 8, .memory_bytes = erg__missing(ERG_UNSUPPORTED)};
        erg_gpu_sample gpu = {.clients = &client, .client_count = 1};
        gpu.values[ERG_GPU_DRIVER_MODEL] = erg__text("wddm");
        erg__wddm_read(self->counters, erg__os_monotonic_ns(), &last_query, &gpu);
        self->explained += erg__is_reason(gpu.notice.status) && !erg__known(client.memory_bytes);
    }
}

/* No system has counters for a GPU without an address. This is for ThreadSanitizer's sake too. */
TEST(workers_that_ask_together_each_get_an_answer)
{
    wddm_counters *counters = erg__wddm_open();
    worker workers[4];
    for (size_t i = 0; i < ERG_LENGTH(workers); i++) {
        workers[i] = (worker){.counters = counters};
        assert_int_equal(uv_thread_create(&workers[i].thread, keep_reading, &workers[i]), 0);
    }
    for (size_t i = 0; i < ERG_LENGTH(workers); i++) {
        uv_thread_join(&workers[i].thread);
        assert_int_equal(workers[i].explained, READINGS);
    }
    erg__wddm_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instance_names_are_read),
        cmocka_unit_test(other_names_are_refused),
        cmocka_unit_test(a_process_gets_its_busiest_engine_on_this_adapter),
        cmocka_unit_test(impossible_counts_are_dropped),
        cmocka_unit_test(engines_that_stand_still_on_a_busy_gpu_are_not_believed),
        cmocka_unit_test(a_moving_desktop_does_not_vouch_for_a_job_that_stands_still),
        cmocka_unit_test(an_adapter_is_found_by_bus_device_and_function),
        cmocka_unit_test(workers_that_ask_together_each_get_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
