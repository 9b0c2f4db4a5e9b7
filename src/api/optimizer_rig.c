#include "api/optimizer_rig.h"

#include "core/arithmetic.h"
#include "core/feed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WHY_BYTES = 2048 };

static double held(const erg_gear *gear, size_t row, const char *key)
{
    double value = 0;
    erg_hold_number(gear->hold, row, key, &value);
    return value;
}

erg_status erg__gear_hold(erg_gear *gear, const char *gpus, erg_buffer *why)
{
    char words[WHY_BYTES];
    erg_buffer option = {0};
    erg__put_format(&option, "gpus=%s", gpus);
    const char *options[] = {erg__buffer_text(&option), NULL};
    erg_status status = erg_hold_open(options, &gear->hold, words, sizeof words);
    erg__buffer_free(&option);
    if (status != ERG_OK) {
        erg__put(why, words);
        return status;
    }
    gear->gpus = erg_hold_rows(gear->hold);
    gear->found_w = gear->highest_w;
    for (size_t row = 0; row < gear->gpus; row++) {
        gear->lowest_w = erg__larger(gear->lowest_w, held(gear, row, "min_w"));
        gear->highest_w = erg__smaller(gear->highest_w, held(gear, row, "max_w"));
        gear->found_w = erg__smaller(gear->found_w, held(gear, row, "found_w"));
    }
    if (gear->lowest_w > gear->highest_w)
        erg__put(why, "no power limit is within the range of every GPU");
    return gear->lowest_w <= gear->highest_w ? ERG_OK : ERG_UNSUPPORTED;
}

static bool set_held(erg_gear *gear, double limit_w, erg_buffer *why)
{
    char words[WHY_BYTES];
    bool fine = erg_hold_set(gear->hold, limit_w, words, sizeof words) == ERG_OK;
    if (!fine)
        erg__put(why, words);
    return fine;
}

static void release(erg_gear *gear, erg_buffer *why)
{
    char words[WHY_BYTES];
    if (gear->hold && erg_hold_close(gear->hold, words, sizeof words) != ERG_OK)
        erg__put_format(why, why->length ? "; %s" : "%s", words);
    gear->hold = NULL;
}

/* Whether there is a figure to wait for, as there is none on a GPU with no sensor. */
static bool check_sensors(erg_gear *gear, erg_buffer *why)
{
    const erg_result *result = NULL;
    if (erg_window_begin(gear->meter, &gear->window) == ERG_OK)
        erg_window_result(gear->window, 0, &result);
    size_t rows = result ? erg_result_rows(result, "gpus") : 0;
    bool fine = rows > 0;
    if (!fine)
        erg__put(why, "there is no GPU to measure");
    for (size_t row = 0; fine && row < rows; row++) {
        erg_status status = erg_result_number(result, "gpus", row, "energy_j", &(double){0});
        if (!(fine = status != ERG_UNSUPPORTED && status != ERG_DENIED))
            erg__put_format(why, "a GPU's energy cannot be measured (%s)", erg_status_name(status));
    }
    gear->gpus = rows;
    erg_result_release(result);
    return fine;
}

bool erg__gear_meter(erg_gear *gear, const char *gpus, erg_buffer *why)
{
    char words[WHY_BYTES];
    erg_buffer option = {0};
    erg__put_format(&option, "gpus=%s", gpus);
    const char *options[] = {erg__buffer_text(&option), "cpus=none", NULL};
    gear->meter = erg_meter_open(options, words, sizeof words);
    erg__buffer_free(&option);
    if (!gear->meter)
        erg__put(why, words);
    return gear->meter && check_sensors(gear, why);
}

static bool call(erg_gear *gear, const char *event, double *values, size_t count, erg_buffer *why)
{
    bool fine = !gear->hook || gear->hook(gear->context, event, values, count) == ERG_OK;
    if (!fine)
        erg__put_format(why, "the program's hook failed at '%s'", event);
    return fine;
}

static bool set_limit(void *context, double limit_w, erg_buffer *why)
{
    erg_gear *gear = context;
    return gear->hold ? set_held(gear, limit_w, why) : call(gear, "set", &limit_w, 1, why);
}

static bool synchronize(erg_gear *gear, erg_buffer *why)
{
    double devices[ERG_MAX_GPUS];
    size_t count = 0;
    const erg_result *result;
    if (!gear->hook || erg_window_result(gear->window, 0, &result) != ERG_OK)
        return true;
    for (size_t row = 0; row < gear->gpus && count < ERG_MAX_GPUS; row++)
        count += erg_result_number(result, "gpus", row, "cuda_index", &devices[count]) == ERG_OK;
    erg_result_release(result);
    return call(gear, "sync", devices, count, why);
}

static bool begin(void *context, double limit_w, erg_buffer *why)
{
    erg_gear *gear = context;
    if (!gear->meter)
        return call(gear, "begin", &limit_w, 1, why);
    if (!synchronize(gear, why))
        return false;
    erg_window_release(gear->window);
    if (erg_window_begin(gear->meter, &gear->window) != ERG_OK)
        erg__put(why, "out of memory");
    return gear->window != NULL;
}

static bool end(void *context, double limit_w, bool cancel, erg_buffer *why)
{
    erg_gear *gear = context;
    memcpy(gear->ended, (double[]){limit_w, NAN, NAN}, sizeof gear->ended);
    if (!gear->meter)
        return call(gear, cancel ? "cancel" : "end", gear->ended, cancel ? 1 : 3, why);
    bool fine = cancel || synchronize(gear, why);
    erg_window_end(gear->window);
    return fine;
}

static bool read_window(void *context, erg_measurement *measurement)
{
    erg_gear *gear = context;
    const erg_result *result = NULL;
    double is_final = 1, partial = 1;
    if (gear->meter && erg_window_result(gear->window, 0, &result) == ERG_OK) {
        erg_result_number(result, "total", 0, "final", &is_final);
        erg_result_number(result, "total", 0, "partial", &partial);
        erg_result_number(result, "total", 0, "elapsed_s", &gear->ended[2]);
        if (is_final > 0 && partial == 0)
            erg_result_number(result, "total", 0, "energy_j", &gear->ended[1]);
    }
    erg_result_release(result);
    if (is_final > 0) {
        measurement->energy_j = gear->ended[1];
        measurement->elapsed_s = gear->ended[2];
    }
    return is_final > 0;
}

static bool combine(void *context, const char *how, double *values, size_t count, erg_buffer *why)
{
    return call(context, how, values, count, why);
}

static bool choose(void *context, const erg_profile *profile, double *limit_w, erg_buffer *why)
{
    _Static_assert(sizeof(erg_measurement) == 3 * sizeof(double), "it is passed as three numbers");
    double *values = malloc(sizeof *values + profile->count * sizeof(erg_measurement));
    if (!values) {
        erg__put(why, "out of memory");
        return false;
    }
    values[0] = *limit_w;
    memcpy(values + 1, profile->measured, profile->count * sizeof(erg_measurement));
    bool fine = call(context, "choose", values, 1 + 3 * profile->count, why);
    *limit_w = values[0];
    free(values);
    return fine;
}

erg_rig erg__gear_rig(erg_gear *gear)
{
    return (erg_rig){gear, set_limit, begin, end, read_window, combine, choose};
}

void erg__gear_rest(erg_gear *gear)
{
    erg_window_release(gear->window);
    erg_meter_close(gear->meter);
    gear->window = NULL;
    gear->meter = NULL;
}

void erg__gear_close(erg_gear *gear, erg_buffer *why)
{
    release(gear, why);
    erg__gear_rest(gear);
}
