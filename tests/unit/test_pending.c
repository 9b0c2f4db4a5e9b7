/* Windows that are kept together get what each would have had alone. */
#include "energy/pending.h"
#include "testing.h"

#include <math.h>
#include <stdlib.h>

enum { SENSORS = 3, WINDOWS = 300, STEPS = 3000 };

/* Each window has a twin, in a set so small that it is never grouped. */
static struct {
    erg_pending all, own[WINDOWS];
    erg_window *windows[WINDOWS], *twins[WINDOWS];
    int64_t now_ns, covered_ns[SENSORS];
    uint64_t seed;
} w;

static void assert_close(double found, double expected)
{
    if (!(fabs(found - expected) <= 1e-9 * (1 + fabs(expected))))
        fail_msg("%.12f is not %.12f", found, expected);
}

static void compare(size_t i)
{
    erg__pending_set_apart(&w.all, w.windows[i]);
    assert_close(w.windows[i]->peak_w, w.twins[i]->peak_w);
    for (size_t sensor = 0; sensor < SENSORS; sensor++) {
        const erg_tally *found = &w.windows[i]->tallies[sensor],
                        *alone = &w.twins[i]->tallies[sensor];
        assert_close(found->joules, alone->joules);
        assert_close(found->doubt_j, alone->doubt_j);
        assert_close(found->peak_w, alone->peak_w);
        assert_close(found->last_w, alone->last_w);
        assert_close(found->slept_s, alone->slept_s);
        assert_int_equal(found->method, alone->method);
        assert_int_equal(found->gap, alone->gap);
    }
}

static erg_window *begin(erg_pending *pending)
{
    erg_window *window = erg__window_new(SENSORS);
    window->time = (erg_bracket){w.now_ns, ERG_OPEN_END};
    erg__pending_add(pending, window);
    return window;
}

static void drop(size_t i)
{
    compare(i);
    erg__pending_remove(&w.all, w.windows[i]);
    erg__pending_remove(&w.own[i], w.twins[i]);
    free(w.windows[i]);
    free(w.twins[i]);
    w.windows[i] = NULL;
}

static void use_a_window(size_t i)
{
    if (!w.windows[i]) {
        w.windows[i] = begin(&w.all);
        w.twins[i] = begin(&w.own[i]);
    } else if (w.windows[i]->time.by_ns != ERG_OPEN_END) {
        drop(i);
    } else {
        compare(i);
        if (random_below(&w.seed, 3) == 0)
            w.windows[i]->time.by_ns = w.twins[i]->time.by_ns = w.now_ns;
    }
}

static void post(size_t sensor)
{
    uint32_t luck = random_below(&w.seed, 300);
    erg_span span = {w.covered_ns[sensor],
                     w.now_ns,
                     .status = luck == 0   ? ERG_LOST
                               : luck == 1 ? ERG_ASLEEP
                                           : ERG_OK,
                     .method = luck == 2 ? ERG_INTEGRATED : ERG_COUNTER,
                     .joules = 1 + random_below(&w.seed, 60),
                     .from_slack_ns = 1000,
                     .to_slack_ns = 2000,
                     .change_w = luck};
    w.covered_ns[sensor] = w.now_ns;
    erg__pending_credit(&w.all, sensor, sensor != 1, &span);
    for (size_t i = 0; i < WINDOWS; i++)
        erg__pending_credit(&w.own[i], sensor, sensor != 1, &span);
}

TEST(through_gaps_and_silences_grouping_changes_no_figure)
{
    size_t together = 0, pending = 0;
    w.seed = 7;
    w.all = (erg_pending){SENSORS, .common = erg__window_new(SENSORS)};
    for (size_t i = 0; i < WINDOWS; i++)
        w.own[i] = w.all;
    for (int step = 0; step < STEPS; step++) {
        w.now_ns += (1 + random_below(&w.seed, 60)) * ERG_NS_PER_MS;
        use_a_window(random_below(&w.seed, WINDOWS));
        /* The last is silent at times, and is then not waited for. */
        post(random_below(&w.seed, step % 500 < 400 ? SENSORS : SENSORS - 1));
        erg__pending_regroup(&w.all,
                             w.covered_ns[0] < w.covered_ns[1] ? w.covered_ns[0] : w.covered_ns[1]);
        for (const erg_window *window = w.all.together; window; window = window->next)
            together++;
        pending += w.all.count;
    }
    assert_true(together > pending / 4);
    for (size_t i = 0; i < WINDOWS; i++)
        if (w.windows[i])
            drop(i);
    assert_true(w.all.count == 0 && !w.all.apart && !w.all.together);
    free(w.all.common);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_gaps_and_silences_grouping_changes_no_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
