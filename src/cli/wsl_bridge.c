/* The Windows side of CPU energy under WSL. sources/cpu/bridge.h has the protocol. */
#include "cli/command.h"
#include "monitor/monitor.h"
#include "os/energy.h"
#include "sources/cpu/bridge.h"

#include <stdio.h>
#include <string.h>

/* Ends with the input, which is how it learns that its parent has gone. */
static int serve(const erg_system *system, erg_cpu_channels *channels)
{
    static const atomic_bool never;
    void *state;
    const erg_cpu_sensor *sensor = erg__cpu_sensor_open(system, channels, &state);
    erg_buffer out = {0};
    erg__put(&out, ERG_BRIDGE_GREETING ERG_BRIDGE_VERSION "\n");
    erg_status status = erg__write_output(&out);
    char request[256];
    for (size_t told = 0; status == ERG_OK && fgets(request, sizeof request, stdin);) {
        request[strcspn(request, " \r\n")] = '\0';
        if (strcmp(request, ERG_BRIDGE_REQUEST) != 0)
            continue;
        int64_t begin_ns = erg__os_monotonic_ns();
        channels->interrupted = false;
        if (sensor)
            sensor->read(state, channels, &never);
        erg__buffer_clear(&out);
        erg__bridge_put_answer(&out, channels, told, begin_ns, erg__os_monotonic_ns());
        told = channels->count;
        status = erg__write_output(&out);
    }
    if (sensor)
        sensor->close(state);
    erg__buffer_free(&out);
    return status == ERG_FAILED ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}

static int run(char **arguments)
{
    static const erg_flag flag = {
        {"--pcm"}, ERG_TAKES_ONE, "ADDRESS", .help = "read the pcm-sensor-server at HOST[:PORT]"};
    static erg_cpu_channels channels;
    erg_given given = {0};
    int status;
    if (!erg__command_parse(&erg__wsl_bridge_command, &(erg_flag_group){"Source", &flag, 1, &given},
                            1, arguments, NULL, &status))
        return status;

    erg_monitor_options options;
    erg__monitor_options_init(&options);
    erg_buffer why = {0};
    erg__put(&why, "--pcm ");
    if (given.name && !erg__monitor_option(&options, "pcm", given.values[0], &why)) {
        status = erg__wrong_usage(&erg__wsl_bridge_command, &why);
    } else {
        /* Never as WSL, where a bridge would start another. */
        erg_platform platform = erg__os_platform() == ERG_WINDOWS ? ERG_WINDOWS : ERG_LINUX;
        status =
            serve(&(erg_system){platform, .sysfs = options.sysfs, .pcm = options.pcm}, &channels);
    }
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__wsl_bridge_command = {
    .word = ERG_BRIDGE_COMMAND,
    .usage = "Usage: ergtop.exe " ERG_BRIDGE_COMMAND " [--pcm ADDRESS]\n\n"
             "Tells an ergtop under WSL the CPU energy of Windows. That one starts it by itself.\n",
    .run = run,
    .is_internal = true,
    .ignores_config = true,
};
