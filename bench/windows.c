/* windows open|sequence COUNT: measures so many windows, open at once or one after another, and
 * reads the result of each. It prints the number of GPUs, and of the results that were final and
 * had an energy for each. In Python the interpreter's cost would hide the library's. */
#include <ergtop.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

/* Long enough for the counters to step three times. */
static void hold(void)
{
    thrd_sleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
}

/* Releases the window, and returns the number of GPUs that have a final energy in it. */
static size_t finish(erg_window *window)
{
    const erg_result *result;
    size_t gpus = 0;
    double final = 0, joules;
    if (erg_window_result(window, -1, &result) == ERG_OK)
        erg_result_number(result, "total", 0, "final", &final);
    for (size_t row = 0; final != 0 && row < erg_result_rows(result, "gpus"); row++)
        gpus += erg_result_number(result, "gpus", row, "energy_j", &joules) == ERG_OK;
    erg_result_release(result);
    erg_window_release(window);
    return gpus;
}

static void measure(erg_meter *meter, erg_window **windows, size_t count, bool at_once)
{
    erg_window *first;
    erg_window_begin(meter, &first);
    hold();
    erg_window_end(first);
    size_t gpus = finish(first), whole = 0;
    for (size_t i = 0; i < count; i++) {
        erg_window_begin(meter, &windows[i]);
        if (!at_once)
            erg_window_end(windows[i]);
    }
    if (at_once)
        hold();
    for (size_t i = 0; at_once && i < count; i++)
        erg_window_end(windows[i]);
    for (size_t i = 0; i < count; i++)
        whole += finish(windows[i]) == gpus;
    printf("%zu %zu\n", gpus, whole);
}

int main(int argc, char **argv)
{
    char why[512] = "usage: windows open|sequence COUNT";
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    erg_window **windows = count > 0 ? (erg_window **)calloc(count, sizeof(void *)) : NULL;
    erg_meter *meter = windows ? erg_meter_open(NULL, why, sizeof why) : NULL;
    if (meter)
        measure(meter, windows, count, strcmp(argv[1], "open") == 0);
    else
        fprintf(stderr, "%s\n", why);
    int status = meter ? EXIT_SUCCESS : EXIT_FAILURE;
    erg_meter_close(meter);
    free((void *)windows);
    return status;
}
