/* Measures five short steps, and the loop around them. Each argument is an option of the meter:
 *
 *     joules gpus=0 cpus=none
 *     joules demo */
#include <ergtop.h>

#include <stdio.h>
#include <time.h>

enum { STEPS = 5 };

/* Real work would go here, and would wait for the GPU's queue before it returns. */
static void work(void)
{
    clock_t until = clock() + CLOCKS_PER_SEC / 20;
    while (clock() < until)
        continue;
}

static void print_row(const erg_result *result, const char *table, size_t row, const char *label)
{
    double joules, doubt = 0, watts = 0, partial = 0, simulated = 0;
    const char *method = "";
    erg_status status = erg_result_number(result, table, row, "energy_j", &joules);
    if (status != ERG_OK) {
        printf("%-8s %s\n", label, erg_status_name(status));
        return;
    }
    erg_result_number(result, table, row, "uncertainty_j", &doubt);
    erg_result_number(result, table, row, "mean_power_w", &watts);
    erg_result_text(result, table, row, "method", &method);
    erg_result_number(result, table, row, "partial", &partial); /* only a total has these two */
    erg_result_number(result, table, row, "simulated", &simulated);
    printf("%-8s %9.3f J +- %.3f  %7.1f W  %s%s%s\n", label, joules, doubt, watts, method,
           partial > 0 ? "  PARTIAL" : "", simulated > 0 ? "  SIMULATED" : "");
}

static void print_devices(const erg_result *result, const char *table, const char *key)
{
    for (size_t row = 0; row < erg_result_rows(result, table); row++) {
        char label[32];
        double number = 0;
        erg_result_number(result, table, row, key, &number);
        snprintf(label, sizeof label, "%s %d", table, (int)number);
        print_row(result, table, row, label);
    }
}

static void report(erg_window *window, const char *label, int in_full)
{
    const erg_result *result;
    if (erg_window_result(window, -1, &result) != ERG_OK)
        return;
    print_row(result, "total", 0, label);
    if (in_full) {
        print_devices(result, "gpus", "index");
        print_devices(result, "cpus", "package");
        print_devices(result, "dram", "package");
        const char *message;
        for (size_t row = 0; erg_result_text(result, "notices", row, "message", &message) == ERG_OK;
             row++)
            fprintf(stderr, "%s\n", message);
    }
    erg_result_release(result);
    erg_window_release(window);
}

int main(int argc, char **argv)
{
    char why[512];
    erg_meter *meter =
        erg_meter_open(argc > 1 ? (const char *const *)argv + 1 : NULL, why, sizeof why);
    if (!meter) {
        fprintf(stderr, "%s\n", why);
        return 1;
    }
    erg_window *loop, *steps[STEPS];
    erg_window_begin(meter, &loop);
    for (int i = 0; i < STEPS; i++) {
        erg_window_begin(meter, &steps[i]);
        work();
        erg_window_end(steps[i]);
    }
    erg_window_end(loop);

    /* Reading may wait for the counter's next step, so it is done after the loop. */
    for (int i = 0; i < STEPS; i++)
        report(steps[i], "step", 0);
    report(loop, "loop", 1);
    erg_meter_close(meter);
    return 0;
}
