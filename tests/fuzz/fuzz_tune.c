/* What tuning and the meter read: profiles, the journal of limits, goals, options, and the replies
 * of the server that sets limits for us. */
#include "core/text.h"
#include "fuzz.h"
#include "os/guard.h"
#include "tune/journal.h"
#include "tune/profile.h"
#include "tune/proxy.h"

#include <math.h>

#define KEY "0000-17-00-0"

static bool is_close(double a, double b, double grain)
{
    return fabs(a - b) <= grain + 1e-12 * a;
}

static void check_saved(const erg_profile *profile)
{
    static erg_profile again;
    erg_buffer why = {0};
    remove_tree("profile");
    CHECK(erg__profile_write(profile, "profile", &why));
    /* Figures below a file's decimals are no measurements of ours, and may be refused. */
    bool is_read = erg__profile_read(&again, "profile", &why) == ERG_OK;
    for (size_t i = 0; is_read && i < profile->count; i++) {
        erg_measurement a = profile->measured[i], b = again.measured[i];
        CHECK(is_close(a.limit_w, b.limit_w, 1e-3) && is_close(a.energy_j, b.energy_j, 1e-6));
        CHECK(is_close(a.elapsed_s, b.elapsed_s, 1e-9));
    }
    check_outcome(is_read, &why);
}

static bool run_profile(char *bytes, size_t length)
{
    static erg_profile profile;
    erg_buffer why = {0};
    bool fine = erg__profile_parse(&profile, bytes, length, &why);
    CHECK(is_printable(erg__buffer_text(&why)));
    if (!check_outcome(fine, &why))
        return false;
    CHECK(profile.count > 0 && IS_TERMINATED(profile.goal));
    profile.gpus = profile.gpus ? profile.gpus : erg__profile_least_gpus(&profile);
    for (erg_goal goal = {ERG_GOAL_COST, 1}; goal.kind <= ERG_GOAL_SLOWDOWN; goal.kind++) {
        size_t best = erg__goal_choose(goal, profile.measured, profile.count, profile.gpus);
        CHECK(best < profile.count);
        double score = erg__goal_score(goal, profile.measured[best], 700);
        CHECK(isfinite(score) && score > 0);
    }
    check_saved(&profile);
    return true;
}

/* What it gives is written to a GPU. A '$' stands for this boot's id. */
static bool run_journal(char *text, size_t length)
{
    erg_buffer file = {0};
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '$')
            erg__os_put_boot_id(&file);
        else
            erg__put_char(&file, text[i]);
    }
    write_file("ergtop-tune-" KEY ".limit", erg__buffer_text(&file), file.length);
    erg__buffer_free(&file);
    erg_entry entry;
    if (!erg__journal_read(KEY, &entry))
        return false;
    CHECK(strstr(text, "gpu " KEY "\n") && text[strlen(text) - 1] == '\n');
    const int64_t limits_mw[] = {entry.found_mw, entry.before_mw, entry.after_mw};
    for (size_t i = 0; i < ERG_LENGTH(limits_mw); i++)
        CHECK(limits_mw[i] > 0 && limits_mw[i] <= INT32_MAX);
    return true;
}

static bool run_goal(char *text, size_t length)
{
    (void)length;
    erg_goal goal, again;
    erg_buffer why = {0}, typed = {0};
    if (!check_outcome(erg__goal_parse(&goal, text, &why), &why))
        return false;
    CHECK(goal.kind != ERG_GOAL_COST || (goal.number >= 0 && goal.number <= 1));
    CHECK(goal.kind != ERG_GOAL_SLOWDOWN || goal.number >= 1);
    erg__put_goal(&typed, goal);
    CHECK(erg__goal_parse(&again, typed.data, &why) && again.kind == goal.kind);
    CHECK(is_close(goal.number, again.number, 1e-3));
    erg__buffer_free(&typed);
    return true;
}

/* The number that it finds says whose limit is set. */
static bool run_proxy(char *text, size_t length)
{
    erg_dial dial = {0};
    erg_buffer why = {0};
    int id;
    erg__spell_key(dial.key, "00000000:17:00.0");
    answer_locally_with((erg_slice){text, length});
    check_outcome(erg__proxy_ask("socket", "set", 1, 250000, &why) == ERG_OK, &why);
    bool found = erg__proxy_find("socket", &dial, &id, &why) == ERG_OK;
    CHECK(is_printable(erg__buffer_text(&why)));
    if (!check_outcome(found, &why))
        return false;
    erg__put_format(&why, "%d", id);
    const char *key = strstr(text, "\"id\"");
    CHECK(strchr(text, '\\') || (key && strstr(key, why.data) && id < ERG_MAX_GPUS));
    erg__buffer_free(&why);
    return true;
}

static bool run_meter_options(char *text, size_t length)
{
    char *words[MOST_WORDS];
    split_words(text, length, words);
    erg_meter_options options;
    erg_buffer why = {0};
    bool fine = erg__meter_options(&options, (const char *const *)words, &why);
    CHECK(is_printable(erg__buffer_text(&why)));
    for (size_t i = 0; fine && !options.gpus.all && i < options.gpus.count; i++) {
        CHECK(options.gpus.numbers[i] >= 0 && options.gpus.numbers[i] < ERG_MAX_GPUS);
        CHECK(i == 0 || options.gpus.numbers[i] != options.gpus.numbers[0]);
    }
    CHECK(!fine || !options.recording.gauges || options.recording.interval_ns > 0);
    return check_outcome(fine, &why);
}

const fuzz_target tune_targets[] = {
    {"profile", run_profile,
     SEEDS(
         SEED("{\"measurements\": [\n{\"power_limit\": 300, \"energy\": 900.5, \"time\": 3.25},\n"
              "{\"power_limit\": \"250\", \"energy\": 800, \"time\": 3.5}]}"),
         SEED(
             "\xef\xbb\xbf{\"gpu_count\": 2, \"goal\": \"energy\", \"complete\": false,\r\n"
             "\"measurements\": [{\"power_limit_w\": 262.5, \"energy_j\": 1, \"elapsed_s\": 2}]}")),
     .brief_runs = 1000},
    {"journal", run_journal,
     SEEDS(SEED("ergtop power limit 1\ngpu " KEY "\nboot $\n"
                "found, before and after in mW: 700000 500000 450000\n")),
     .brief_runs = 1000},
    {"goal", run_goal, SEEDS(SEED("energy"), SEED("cost:0.5"), SEED("slowdown:1.05")),
     .brief_runs = 4000},
    {"control_reply", run_proxy,
     SEEDS(SEED("HTTP/1.1 200 OK\r\nA: b\r\n\r\n{\"errors\":{\"1\":\"too high\"},"
                "\"gpus\":[{\"id\":3,\"pci_address\":\"00000000:17:00.0\"}]}")),
     .brief_runs = 3000},
    {"meter_options", run_meter_options,
     SEEDS(SEED("gpus=2,0\ncpus=all\nnumbering=frame\nrecord=instant_power_w,temperature_c\n"
                "interval=0.05\nhistory=1000\npcm=node7\nsysfs=.\ndemo")),
     .brief_runs = 3000},
    {0},
};
