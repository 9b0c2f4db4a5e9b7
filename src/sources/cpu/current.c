/* Which package the calling thread runs on. */
#include "os/energy.h"
#include "sources/cpu.h"
#include "sources/cpu/meters.h"
#include "sources/cpu/sysfs.h"

#define PATIENCE_NS (10 * ERG_NS_PER_S)

static erg_value own_package(const erg_system *system)
{
    unsigned cpu;
    erg_status status = erg__os_current_cpu(&cpu);
    if (status != ERG_OK)
        return erg__missing(status);
    if (system->platform != ERG_WINDOWS)
        return erg__sysfs_package_of(system->sysfs, cpu);
    erg_buffer records = {0};
    status = erg__os_package_records(&records);
    erg_value package = status == ERG_OK
                            ? erg__windows_package_of(records.data, records.length, cpu)
                            : erg__missing(status);
    erg__buffer_free(&records);
    return package;
}

/* Windows moves a virtual CPU among its packages unseen, so only a sole one is certain. "None"
 * means that no figures are the host's, and then the virtual machine's own numbers hold. */
static erg_value host_package(const erg_system *system)
{
    erg_cpu_energy *energy = erg__cpu_energy_open(system);
    if (!energy)
        return erg__missing(ERG_FAILED);
    bool answered = erg__cpu_energy_wait(energy, PATIENCE_NS);
    erg_cpu_sample sample;
    erg__cpu_energy_read(energy, &sample);
    erg__cpu_energy_close(energy);
    if (!answered)
        return erg__missing(ERG_STALLED);
    if (!sample.whole_host || sample.count == 0)
        return erg__missing(ERG_NONE);
    return sample.count == 1 ? erg__integer(sample.packages[0].package) : erg__missing(ERG_HIDDEN);
}

/* Asking starts a Windows program, and the answer cannot change. */
static erg_value remembered_host_package(const erg_system *system)
{
    static atomic_int status = ERG_UNREAD, package;
    if (status == ERG_UNREAD) {
        erg_value found = host_package(system);
        if (found.status == ERG_STALLED || found.status == ERG_FAILED)
            return found;
        package = (int)found.integer;
        status = found.status;
    }
    return (erg_value){(erg_status)status, .integer = package};
}

erg_value erg__cpu_current_package(const erg_system *system, const char **why)
{
    erg_value package =
        system->platform == ERG_WSL ? remembered_host_package(system) : erg__missing(ERG_NONE);
    if (package.status == ERG_NONE)
        package = own_package(system);
    if (package.status == ERG_HIDDEN)
        *why = "the Windows host has several packages, and moves WSL's CPUs among them unseen";
    else if (package.status == ERG_STALLED)
        *why = "ergtop.exe, which tells WSL of the Windows host's packages, does not answer";
    else
        *why = erg__known(package) ? "" : "the system does not say which package holds this CPU";
    return package;
}
