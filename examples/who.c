/* Prints each GPU's power and who is using it. Arguments are monitor options: try `who demo`.
 *
 *     cc who.c -lergtop -o who */
#include <ergtop.h>
#include <inttypes.h>
#include <stdio.h>

/* Text from a frame was chosen by other people, and could hold terminal commands. */
static void print_text(const erg_frame *frame, const char *table, size_t row, const char *key)
{
    const char *text;
    erg_status status = erg_frame_text(frame, table, row, key, &text);
    if (status != ERG_OK)
        printf("(%s %s)", key, erg_status_name(status));
    for (; status == ERG_OK && *text; text++)
        putchar(*text >= ' ' && *text <= '~' ? *text : '?');
}

static void print_gpu(const erg_frame *frame, size_t row)
{
    double watts;
    erg_status status = erg_frame_number(frame, "gpus", row, "power_w", &watts);
    printf("GPU %zu, ", row);
    print_text(frame, "gpus", row, "name");
    if (status == ERG_OK)
        printf(": %.0f W\n", watts);
    else
        printf(": power %s\n", erg_status_name(status));

    for (size_t i = 0; i < erg_frame_rows(frame, "processes"); i++) {
        int64_t gpu, pid;
        if (erg_frame_integer(frame, "processes", i, "gpu", &gpu) != ERG_OK ||
            erg_frame_integer(frame, "processes", i, "pid", &pid) != ERG_OK || gpu != (int64_t)row)
            continue;
        printf("  %" PRId64 " ", pid);
        print_text(frame, "processes", i, "user");
        putchar(' ');
        print_text(frame, "processes", i, "command");
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    char why[256];
    erg_monitor *monitor =
        erg_monitor_open(argc > 1 ? (const char *const *)argv + 1 : NULL, why, sizeof why);
    if (!monitor) {
        fprintf(stderr, "%s\n", why);
        return 2;
    }
    const erg_frame *frame;
    erg_status status = erg_monitor_next(monitor, 0, -1, &frame);
    erg_monitor_close(monitor);
    if (status != ERG_OK)
        return 1;

    for (size_t row = 0; row < erg_frame_rows(frame, "gpus"); row++)
        print_gpu(frame, row);
    for (size_t row = 0; row < erg_frame_rows(frame, "notices"); row++) {
        print_text(frame, "notices", row, "message");
        putchar('\n');
    }
    erg_frame_release(frame);
    return 0;
}
