#include "monitor/monitor.h"
#include "os/energy.h"
#include "sources/cpu.h"

erg_value erg__current_cpu_package(const char **why)
{
    erg_monitor_options options;
    erg__monitor_options_init(&options);
    erg_system system = {erg__os_platform(), .sysfs = options.sysfs, .pcm = options.pcm};
    return erg__cpu_current_package(&system, why);
}
