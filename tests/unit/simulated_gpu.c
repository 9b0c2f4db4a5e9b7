#include "simulated_gpu.h"

#include "core/text.h"
#include "testing.h"

#include <math.h>

static double joules_until(const simulated_gpu *gpu, int64_t time_ns)
{
    int64_t cycle_ns = gpu->cycle_ns ? gpu->cycle_ns : 1;
    int64_t burst_ns = gpu->burst_ns ? gpu->burst_ns : cycle_ns / 2;
    int64_t bursts_ns = time_ns / cycle_ns * burst_ns + erg__earlier(time_ns % cycle_ns, burst_ns);
    return gpu->watts * erg__seconds(time_ns) + gpu->burst_w * erg__seconds(bursts_ns);
}

double true_joules(const simulated_gpu *gpu, erg_bracket time)
{
    return joules_until(gpu, time.by_ns) - joules_until(gpu, time.after_ns);
}

static int64_t last_step_ns(const simulated_gpu *gpu, int64_t time_ns)
{
    for (int64_t number = (time_ns - gpu->phase_ns) / gpu->period_ns;; number--) {
        uint64_t late_ns = erg__hash(7, &number, sizeof number) % (uint64_t)(gpu->jitter_ns + 1);
        int64_t step_ns = gpu->phase_ns + number * gpu->period_ns + (int64_t)late_ns;
        if (step_ns <= time_ns)
            return step_ns;
    }
}

static erg_sensors sense(simulated_gpu *gpu, int64_t time_ns, unsigned wanted)
{
    erg_sensors sensors = {.wrap_uj = gpu->wrap_uj};
    int64_t step_ns = last_step_ns(gpu, time_ns);
    if (!gpu->stands_still)
        gpu->count_uj = (uint64_t)llround(joules_until(gpu, step_ns) * 1e6) + gpu->offset_uj;
    if (wanted & ERG_SENSE_COUNTER) {
        sensors.counter = gpu->counter_fault ? gpu->counter_fault : ERG_OK;
        if (!gpu->counter_fault)
            sensors.count_uj = gpu->wrap_uj ? gpu->count_uj % gpu->wrap_uj : gpu->count_uj;
        gpu->calls++;
    }
    if (wanted & ERG_SENSE_POWER) {
        double joules = true_joules(gpu, (erg_bracket){step_ns - gpu->period_ns, step_ns});
        double milliwatts = round(joules / erg__seconds(gpu->period_ns) * 1000);
        sensors.power_w =
            gpu->power_fault ? erg__missing(gpu->power_fault) : erg__real(milliwatts / 1000);
        gpu->calls++;
    }
    return sensors;
}

static int64_t up_to(simulated_gpu *gpu, int64_t most_ns)
{
    return most_ns / 1000 * random_below(&gpu->seed, 1001);
}

static void call(simulated_gpu *gpu)
{
    int64_t at_ns = erg__later(gpu->now_ns, gpu->timeline.due_ns) + up_to(gpu, gpu->lateness_ns);
    if (gpu->tick_ns)
        at_ns += gpu->tick_ns - at_ns % gpu->tick_ns;
    erg_bracket read = {at_ns, at_ns + gpu->call_ns + 1000};
    unsigned wanted = gpu->timeline.wanted ? gpu->timeline.wanted : ~0U;
    erg_sensors sensors = sense(gpu, at_ns + up_to(gpu, gpu->call_ns), wanted);
    int64_t covered_ns = gpu->timeline.covered_ns;
    erg_spans spans = erg__timeline_take(&gpu->timeline, read, &sensors);
    gpu->now_ns = read.by_ns;

    for (size_t i = 0; i < spans.count; i++) {
        const erg_span *span = &spans.spans[i];
        assert_int_equal(span->from_ns, covered_ns);
        assert_true(span->to_ns > span->from_ns && span->to_ns <= gpu->now_ns);
        assert_true(span->joules >= 0 && span->joules < HUGE_VAL);
        covered_ns = span->to_ns;
        for (size_t window = 0; window < gpu->window_count; window++)
            erg__tally_add(&gpu->tallies[window], gpu->windows[window], span);
    }
    assert_int_equal(gpu->timeline.covered_ns, covered_ns);
    assert_true(gpu->timeline.due_ns > gpu->now_ns - gpu->call_ns - 1000);
}

void run_for(simulated_gpu *gpu, int64_t duration_ns)
{
    gpu->now_ns = erg__later(gpu->now_ns, SIMULATION_START_NS);
    int64_t until_ns = gpu->now_ns + duration_ns;
    do
        call(gpu);
    while (erg__later(gpu->now_ns, gpu->timeline.due_ns) < until_ns);
}

size_t add_window(simulated_gpu *gpu, int64_t from_now_ns, int64_t length_ns)
{
    assert_true(gpu->window_count < MAX_SIMULATED_WINDOWS);
    int64_t begin_ns = gpu->now_ns + from_now_ns;
    gpu->windows[gpu->window_count] = (erg_bracket){begin_ns, begin_ns + length_ns};
    return gpu->window_count++;
}

erg_tally result_of(const simulated_gpu *gpu, size_t window)
{
    erg_tally tally = gpu->tallies[window];
    erg__tally_finish(&tally, gpu->windows[window], &gpu->timeline,
                      erg__timeline_trouble(&gpu->timeline, gpu->now_ns));
    return tally;
}

double error_of(const simulated_gpu *gpu, size_t window)
{
    erg_tally tally = result_of(gpu, window);
    assert_int_equal(tally.gap, ERG_UNREAD);
    return fabs(tally.joules / true_joules(gpu, gpu->windows[window]) - 1);
}
