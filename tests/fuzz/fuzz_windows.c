/* Windows's records and names, whose readers are plain C. */
#include "fuzz.h"
#include "os/nt.h"
#include "os/nt_console.h"
#include "sources/cpu/meters.h"
#include "sources/nvml/wddm_usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ZEROS_8 "\0\0\0\0\0\0\0\0"
#define ZEROS_32 ZEROS_8 ZEROS_8 ZEROS_8 ZEROS_8

static uint64_t last_number(const char *bytes, size_t length)
{
    uint64_t number = 0;
    if (length >= sizeof number)
        memcpy(&number, bytes + length - sizeof number, sizeof number);
    return number;
}

static bool run_meter_data(char *bytes, size_t length)
{
    bool any = false;
    for (unsigned version = 1; version <= 2; version++) {
        char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES];
        size_t count = erg__emi_names(version, bytes, length, names);
        CHECK(count <= ERG_EMI_MAX_CHANNELS);
        for (size_t i = 0; i < count; i++)
            CHECK(IS_TERMINATED(names[i]) && is_printable(names[i]));
        any |= count > 0;
    }
    erg_emi_clock clock = {0};
    for (size_t end = length % 8, step = 1; end <= length; end += 8, step++) {
        int64_t now_ns = (int64_t)step * ERG_NS_PER_S;
        int64_t at_ns = erg__emi_time_ns(&clock, last_number(bytes, end), now_ns);
        CHECK(at_ns <= now_ns && at_ns >= now_ns - ERG_METER_STEP_NS);
    }
    uint64_t energy_pwh = last_number(bytes, length);
    double error_uj = (double)erg__meter_counter(energy_pwh, 1).count - (double)energy_pwh * 0.0036;
    CHECK(error_uj > -64 && error_uj < 64);
    return any;
}

/* However its channels are named, no package's energy is added twice. */
static bool run_meter_names(char *text, size_t length)
{
    erg_cpu_channels *channels = calloc(1, sizeof *channels);
    CHECK(channels);
    bool any = false;
    for (const char *name; (name = next_piece(&text, '\n'));)
        erg__meter_claim(channels, name,
                         erg__meter_counter((length += length / 2) % 1000 << 40, 1));
    for (const erg_cpu_channel *a = channels->list; a < channels->list + channels->count; a++) {
        if (a->part == ERG_PART_APART)
            continue;
        any = true;
        CHECK(a->package >= 0 && a->package <= ERG_LARGEST_PACKAGE);
        for (const erg_cpu_channel *b = channels->list; b < a; b++)
            CHECK(a->part != b->part || a->package != b->package);
    }
    free(channels);
    return any;
}

static bool run_packages(char *bytes, size_t length)
{
    erg_value package = erg__windows_package_of(bytes, length, 65);
    CHECK(is_integer_within(package, 0, (int64_t)length / 32));
    return erg__known(package);
}

static bool run_counter_names(char *text, size_t length)
{
    wddm_instance instances[32], again;
    size_t count = 0;
    for (const char *name; count < ERG_LENGTH(instances) && (name = next_piece(&text, '\n'));) {
        wddm_instance *one = &instances[count];
        if (!erg__wddm_parse(name, one))
            continue;
        CHECK(one->engine >= WDDM_MEMORY && one->use >= 0 && one->use < ERG_USE_COUNT);
        char plain[96];
        snprintf(plain, sizeof plain, "pid_%u_luid_0x%08X_0x%08X_phys_0", one->pid,
                 (unsigned)(one->adapter >> 32), (unsigned)one->adapter);
        CHECK(erg__wddm_parse(plain, &again) && again.adapter == one->adapter);
        count++;
    }
    wddm_history history = {0};
    wddm_usages usages = {0};
    for (int64_t second = 1; second <= 2; second++) {
        for (size_t i = 0; i < count; i++)
            instances[i].count = second * (int64_t)(length << i);
        CHECK(erg__wddm_digest(&history, instances, count, second * ERG_NS_PER_S, &usages));
        for (size_t i = 0; i < usages.count * ERG_USE_COUNT; i++)
            CHECK(is_integer_within(usages.items[i / ERG_USE_COUNT].use_percent[i % ERG_USE_COUNT],
                                    0, 100));
    }
    erg__wddm_history_free(&history);
    free(usages.items);
    return count > 0;
}

static bool run_snapshot(char *bytes, size_t length)
{
    const erg_instant now = {1, 1000 * ERG_NS_PER_S, INT64_C(1772373731) * ERG_NS_PER_S};
    erg_nt_process process;
    size_t count = 0;
    for (size_t offset = 0; erg__nt_next_process(bytes, length, &offset, &process); count++) {
        erg_nt_birth birth = {0, (uint32_t)process.pid, 0, process.created, process.user_time};
        int64_t start_ns = erg__nt_start_boot_ns(&process, &birth, now);
        CHECK(start_ns >= 0 && start_ns <= now.boot_ns);
    }
    return count > 1;
}

/* As Microsoft says to quote an argument. */
static void put_quoted(erg_buffer *line, const char *argument)
{
    erg__put(line, " \"");
    for (size_t slashes = 0;; argument++) {
        if (!*argument || *argument == '"')
            erg__put_repeat(line, '\\', slashes + (*argument == '"'));
        if (!*argument)
            break;
        slashes = *argument == '\\' ? slashes + 1 : 0;
        erg__put_char(line, *argument);
    }
    erg__put_char(line, '"');
}

static bool run_command_line(char *text, size_t length)
{
    erg_buffer arguments = {0}, line = {0};
    erg__nt_put_arguments(&arguments, text);
    CHECK(arguments.length <= length + 1);
    bool has_several = strlen(erg__buffer_text(&arguments)) + 1 < arguments.length;
    erg__buffer_clear(&arguments);
    erg__put(&line, "a");
    put_quoted(&line, text);
    erg__nt_put_arguments(&arguments, line.data);
    CHECK(arguments.length == strlen(text) + 3 && strcmp(arguments.data + 2, text) == 0);
    erg__buffer_free(&arguments);
    erg__buffer_free(&line);
    return has_several;
}

static bool run_console(char *bytes, size_t length)
{
    uint16_t half = 0, words[4];
    uint32_t held = 0;
    bool any = false;
    for (size_t at = 0; at + sizeof words <= length; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        erg_key key = erg__nt_key((erg_nt_key){words[0] & 1, words[1], words[2], words[3]}, &half);
        erg_key bare = key & ~ERG_KEY_ALT;
        CHECK(key >= 0 && bare <= ERG_KEY_F(24) && (bare < 0xd800 || bare > 0xdfff));
        erg_nt_mouse mouse = {(uint32_t)words[2] << 16 | words[1], words[3], words[0]};
        erg_key click = erg__nt_mouse_key(mouse, &held);
        CHECK(click == 0 || (click >= ERG_KEY_CLICK && click < ERG_KEY_F1));
        any |= key != 0;
    }
    return any;
}

const fuzz_target windows_targets[] = {
    {"meter_data", run_meter_data,
     SEEDS(SEED(ZEROS_32 ZEROS_32 "\0\0\0\0\0\0\x08\0p\0k\0g\0\0\0"),
           SEED(ZEROS_32 ZEROS_32 "\1\0\2\0"
                                  "\0\0\0\0\x06\0p\0k\0g\0"
                                  "\1\0\0\0\x04\0x\0\xe4\0")),
     .brief_runs = 8000, .is_binary = true},
    {"meter_names", run_meter_names,
     SEEDS(SEED("RAPL_Package0_PKG\nRAPL_Package0_DRAM\nRAPL_Package0_PP0\n_Total\n"
                "rapl_package1_pkg\nrapl_package1_pkg")),
     .brief_runs = 2000},
    {"packages", run_packages,
     SEEDS(SEED("\3\0\0\0\x30\0\0\0" ZEROS_8 ZEROS_8 "\0\0\0\0\0\0\1\0\xff\0\0\0\0\0\0\0" ZEROS_8
                "\3\0\0\0\x30\0\0\0" ZEROS_8 ZEROS_8 "\0\0\0\0\0\0\1\0\x0f\0\0\0\0\0\0\0"
                "\1\0\0\0\0\0\0\0")),
     .brief_runs = 8000, .is_binary = true},
    {"counter_names", run_counter_names,
     SEEDS(SEED("pid_8_luid_0x00000000_0x0000D3EC_phys_0\n"
                "pid_8_luid_0x00000000_0x0000D3EC_phys_0_eng_5_engtype_Copy\n"
                "PID_4812_LUID_0x1_0xd3ec_PHYS_0_ENG_2_ENGTYPE_Video Decode")),
     .brief_runs = 4000},
    {"process_snapshot", run_snapshot,
     SEEDS(SEED("\x98\0\0\0\1\0\0\0" ZEROS_32 ZEROS_32 ZEROS_8
                "\4\0\0\0\0\0\0\0" ZEROS_32 ZEROS_32 ZEROS_32
                "\0\0\0\0\0\xa9\xdc\1" ZEROS_32 ZEROS_32 ZEROS_32 ZEROS_32)),
     .brief_runs = 8000, .is_binary = true},
    {"command_line", run_command_line,
     SEEDS(SEED("\"C:\\Program Files\\py.exe\" a\\\\\\\"b \"c \"\"d\\\\\" \"\"\te")),
     .brief_runs = 5000},
    {"console_records", run_console,
     SEEDS(SEED("\1\0Q\0q\0\0\0\1\0\x26\0\0\0\0\0\1\0\0\0\x3d\xd8\0\0\1\0\0\0\0\xde\2\0"
                "\4\0\0\0\x78\0\x08\0")),
     .brief_runs = 8000, .is_binary = true},
    {0},
};
