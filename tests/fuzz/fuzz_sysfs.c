/* The readers of sysfs, on a tree of files. In an input, each begins with a line "@PATH". */
#include "core/soundness.h"
#include "fuzz.h"
#include "os/energy.h"
#include "sources/cpu/tally.h"
#include "sources/drm/clients.h"
#include "sources/jetson/nvmap.h"
#include "sources/jetson/rails.h"

#include <stdlib.h>

static const erg_system machine = {.platform = ERG_LINUX, .sysfs = "sys"};

static void plant_tree(char *text)
{
    remove_tree(machine.sysfs);
    for (char *file; (file = next_piece(&text, '@'));) {
        erg_buffer path = {0};
        erg__put_format(&path, "%s/%s", machine.sysfs, next_piece(&file, '\n'));
        if (file)
            write_file(path.data, file, strlen(file));
        erg__buffer_free(&path);
    }
}

/* ---- What sysfs leads on to ---- */

__typeof__(erg__os_read_ids) __wrap_erg__os_read_ids;
void __wrap_erg__os_read_ids(erg_id_list list, bool (*visit)(const char *line, void *context),
                             void *context)
{
    (void)list;
    char text[1024], *rest = text;
    erg__os_read_path("sys/ids", text, sizeof text, NULL);
    for (const char *line; (line = next_piece(&rest, '\n')) && visit(line, context);)
        continue;
}

__typeof__(erg__os_perf_open) __wrap_erg__os_perf_open;
erg_status __wrap_erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu)
{
    (void)type, (void)config, (void)cpu;
    return erg__os_file_open(event, "sys/count");
}

__typeof__(erg__os_perf_read) __wrap_erg__os_perf_read;
erg_status __wrap_erg__os_perf_read(const erg_file *event, uint64_t *count)
{
    char text[32];
    erg_status status = erg__os_file_read(event, text, sizeof text, NULL);
    *count = strtoull(text, NULL, 10);
    return status;
}

/* ---- GPUs ---- */

static void check_sample(const erg_gpu_sample *sample)
{
    for (int id = ERG_GPU_INDEX + 1; id < ERG_GPUS_WIDTH; id++) {
        const erg_metric *metric = erg__metric(ERG_GPUS, id);
        erg_value value = sample->values[id];
        if (!erg__known(value) || erg__holds_text(metric))
            continue;
        double number = erg__as_real(metric, value);
        CHECK(number >= (metric->unit == ERG_UNIT_CELSIUS ? -273 : 0));
        CHECK(number <= (metric->unit == ERG_UNIT_PERCENT ? 100 : 1e18));
        /* Or a recording that holds it would not be replayed. */
        CHECK(erg__is_possible(ERG_GPUS, id, value));
    }
    for (size_t i = 0; i < sample->client_count; i++) {
        CHECK(is_integer_within(sample->clients[i].memory_bytes, 0, INT64_MAX));
        CHECK(i == 0 || sample->clients[i - 1].claim.pid < sample->clients[i].claim.pid);
    }
    for (size_t i = 0; i < sample->rail_count; i++)
        CHECK(is_real_within(sample->rails[i].power_w, 0, 1e5));
}

static void check_compute(erg_card *card)
{
    erg_compute_users users = {0};
    if (card->driver->list_compute)
        card->driver->list_compute(card, machine.sysfs, &users);
    for (size_t i = 0; i < users.count; i++) {
        CHECK(is_integer_within(users.items[i].bytes, 0, INT64_MAX));
        CHECK(is_integer_within(users.items[i].use_percent, 0, 100));
    }
    free(users.items);
}

static bool run_cards(char *text, size_t length)
{
    (void)length;
    plant_tree(text);
    erg_fields fields = {0};
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        erg__fields_add(&fields, ERG_GPUS, id);
    erg_drm *drm = erg__drm_source.open(&machine, &(int64_t){0});
    erg_discovery found = {0};
    bool has_power = false;
    CHECK(!drm || erg__drm_source.start(drm, &found) == ERG_OK);
    for (size_t i = 0; i < found.gpu_count; i++) {
        erg_gpu_sample sample = {0};
        erg_sensors sensors = {0};
        erg__drm_source.read(drm, i, &(erg_request){&fields, .alone = true}, &sample);
        erg__drm_source.sense(drm, i, ERG_SENSE_COUNTER | ERG_SENSE_POWER, &sensors);
        check_sample(&sample);
        check_compute(&drm->cards[i]);
        CHECK(is_real_within(sensors.power_w, 0, 1e4));
        has_power |= erg__known(sensors.power_w) || sensors.counter == ERG_OK;
        erg__gpu_sample_free(&sample);
    }
    if (drm)
        erg__drm_source.close(drm);
    return has_power;
}

static bool run_jetson(char *text, size_t length)
{
    (void)length;
    plant_tree(text);
    erg_rails rails = {0};
    erg_sysfile clients = {0};
    erg_gpu_sample sample = {0};
    erg__rails_find(machine.sysfs, &rails);
    erg__rails_read(&rails, true, &sample);
    erg__sysfile_name(&clients, "%s/clients", machine.sysfs);
    erg__nvmap_read(&clients, &machine, &sample);
    check_sample(&sample);
    CHECK(erg__is_possible(ERG_GPUS, ERG_GPU_POWER_INCLUDES, erg__text(rails.includes)));
    bool is_whole = sample.clients_status == ERG_OK && erg__known(sample.values[ERG_GPU_POWER]);
    erg__gpu_sample_free(&sample);
    erg__sysfiles_free(&clients, 1);
    erg__rails_free(&rails);
    return is_whole;
}

/* ---- CPUs ---- */

static bool check_sensor(const erg_cpu_sensor *sensor)
{
    erg_cpu_channels *channels = calloc(1, sizeof *channels);
    erg_cpu_tally *tally = calloc(1, sizeof *tally);
    CHECK(channels && tally);
    static atomic_bool cancelled;
    channels->source = "rapl";
    void *state = sensor->open(&machine, channels);
    for (int i = 0; state && i < 2; i++) {
        erg_cpu_sample sample;
        sensor->read(state, channels, &cancelled);
        erg__cpu_tally_add(tally, channels, false);
        erg__cpu_tally_report(tally, erg__os_monotonic_ns(), &sample);
        CHECK(erg__cpu_wrap_period_ns(channels) >= 0);
        /* The files stand still, so no energy was used. */
        for (size_t package = 0; package < tally->count; package++)
            CHECK(tally->packages[package].energy.uj == 0 && tally->packages[package].package >= 0);
    }
    if (state)
        sensor->close(state);
    free(channels);
    free(tally);
    return state;
}

static bool run_rapl(char *text, size_t length)
{
    (void)length;
    plant_tree(text);
    bool has_zones = check_sensor(&erg__powercap_sensor);
    return check_sensor(&erg__perf_sensor) || has_zones;
}

#define CARD "@class/drm/card0/"
#define DEVICE CARD "device/"
#define HWMON DEVICE "hwmon/hwmon1/"
#define NODE "@class/kfd/kfd/topology/nodes/1/"
#define INA "@bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon2/"
#define ZONE "@class/powercap/intel-rapl:"
#define PMU "@bus/event_source/devices/power/"

/* clang-format off */
const fuzz_target sysfs_targets[] = {
    {"cards", run_cards, SEEDS(
        SEED(DEVICE "uevent\nDRIVER=amdgpu\nPCI_ID=1002:744C\nPCI_SLOT_NAME=0000:03:00.0\n"
             DEVICE "revision\n0xc8\n"
             "@ids\n744C,\tC8,\tRadeon RX 7900\n"
             DEVICE "gpu_busy_percent\n97\n"
             DEVICE "mem_info_vram_used\n4096\n"
             DEVICE "mem_info_vram_total\n25753026560\n"
             DEVICE "pp_dpm_sclk\n0: 500Mhz\n1: 1100Mhz *\n2: 2400Mhz\n"
             DEVICE "pp_dpm_pcie\n0: 2.5GT/s, x1\n1: 8.0GT/s, x16 *\n"
             HWMON "power1_average\n212000000\n"
             HWMON "power1_cap\n300000000\n"
             HWMON "pwm1\n128\n"
             HWMON "temp1_input\n61000\n"),
        SEED(DEVICE "uevent\nDRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0\n"
             DEVICE "current_link_speed\n16.0 GT/s PCIe\n"
             DEVICE "current_link_width\n16\n"
             DEVICE "unique_id\n0123456789abcdef\n"
             HWMON "power1_input\n90000000\n"
             NODE "gpu_id\n77\n"
             NODE "properties\nsimd_count 440\nsimd_per_cu 4\nlocation_id 768\ndomain 0\n"
             "@class/kfd/kfd/proc/4812/vram_77\n1048576\n"
             "@class/kfd/kfd/proc/4812/stats_77/cu_occupancy\n55\n"),
        SEED(DEVICE "uevent\nDRIVER=i915\nPCI_ID=8086:56A5\nPCI_SLOT_NAME=0000:04:00.0\n"
             "@ids\n8086  Intel Corporation\n\t56a5  DG2 [Arc A380]\n"
             CARD "gt_act_freq_mhz\n2000\n"
             CARD "gt/gt0/rc6_residency_ms\n5000\n"
             CARD "gt/gt0/throttle_reason_status\n1\n"
             HWMON "energy1_input\n123456789\n"
             HWMON "power1_max\n55000000\n"
             HWMON "fan1_input\n900\n")),
     .brief_runs = 150},
    {"jetson", run_jetson, SEEDS(
        SEED(INA "in1_label\nVDD_CPU_GPU_CV\n"
             INA "in1_input\n5080\n"
             INA "curr1_input\n1200\n"
             INA "in2_label\nVDD_IN\n"
             "@clients\nCLIENT  PROCESS  PID  SIZE\nuser  python 3  4812  1048576K\n"
             "user  Xorg  900  512K\ntotal  1049088K\n"),
        SEED("@bus/i2c/drivers/ina3221x/6-0040/iio:device0/rail_name_0\nPOM_5V_GPU\n"
             "@bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power0_input\n2400\n"
             "@bus/i2c/drivers/ina238/2-0044/hwmon/hwmon3/power1_input\n30000000\n"
             "@clients\nCLIENT\ntotal  0K\n")),
     .brief_runs = 200},
    {"rapl", run_rapl, SEEDS(
        SEED(ZONE "0/name\npackage-0-die-1\n"
             ZONE "0/energy_uj\n123456789\n"
             ZONE "0/max_energy_range_uj\n262143328850\n"
             ZONE "0:2/name\ndram\n"
             ZONE "0:2/energy_uj\n4567\n"),
        SEED(PMU "cpumask\n0-1\n"
             PMU "type\n22\n"
             PMU "events/energy-pkg\nevent=0x02\n"
             PMU "events/energy-pkg.scale\n2.3283064365386962890625e-10\n"
             "@devices/system/cpu/cpu0/topology/physical_package_id\n0\n"
             "@devices/system/cpu/cpu1/topology/physical_package_id\n1\n"
             "@count\n98765432100\n")),
     .brief_runs = 200},
    {0},
};
/* clang-format on */
