/* The findings on CPU energy. A frame does not name the counters, so they are read here. */
#include "cli/doctor.h"
#include "os/energy.h"
#include "sources/cpu.h"

#define PATIENCE_NS (5 * ERG_NS_PER_S)
#define WINDOW_NS (50 * ERG_NS_PER_MS)

static bool lacks_window(erg_counter before, erg_counter after)
{
    return before.status == ERG_OK && after.status == ERG_OK &&
           after.at_ns - before.at_ns < WINDOW_NS;
}

static void read_twice(erg_cpu_energy *energy, erg_cpu_sample *before, erg_cpu_sample *after)
{
    erg__cpu_energy_wait(energy, PATIENCE_NS);
    erg__cpu_energy_read(energy, before);
    int64_t until_ns = erg__os_monotonic_ns() + PATIENCE_NS;
    for (bool more = true; more && erg__os_monotonic_ns() < until_ns;) {
        if (before->count > 0)
            uv_sleep(20);
        erg__cpu_energy_read(energy, after);
        more = false;
        for (size_t i = 0; before->count == after->count && i < after->count; i++)
            more =
                more || lacks_window(before->packages[i].energy_uj, after->packages[i].energy_uj);
    }
}

static bool put_power(erg_buffer *text, erg_counter before, erg_counter after)
{
    erg_status status = after.status;
    if (status == ERG_OK && (before.status != ERG_OK || after.count <= before.count))
        status = ERG_TOO_SOON;
    if (status != ERG_OK) {
        erg__put(text, erg_status_name(status));
        return false;
    }
    double nj = (double)(after.count - before.count) * 1e3;
    erg__put_decimal(text, nj / (double)(after.at_ns - before.at_ns), 1);
    erg__put(text, " W");
    return true;
}

static void check_packages(erg_findings *findings, const erg_cpu_sample *before,
                           const erg_cpu_sample *after)
{
    erg_buffer text = {0};
    for (size_t i = 0; i < after->count; i++) {
        const erg_package_sample *now = &after->packages[i];
        erg_package_sample then =
            before->count == after->count ? before->packages[i] : (erg_package_sample){0};
        erg__buffer_clear(&text);
        bool known = put_power(&text, then.energy_uj, now->energy_uj);
        erg__put(&text, "; DRAM ");
        put_power(&text, then.dram_uj, now->dram_uj);
        erg__find(findings, "package", known ? ERG_LEVEL_OK : ERG_LEVEL_NOTE, "%d: %s",
                  now->package, erg__buffer_text(&text));
    }
    erg__buffer_free(&text);
}

static void check_counters(erg_findings *findings, erg_cpu_energy *energy,
                           const erg_cpu_sample *sample)
{
    erg_buffer counted = {0}, apart = {0};
    erg__cpu_energy_put_names(energy, true, &counted);
    erg__cpu_energy_put_names(energy, false, &apart);
    if (counted.length > 0)
        erg__find(findings, "counters", ERG_LEVEL_OK, "From %s%s: %s", sample->source,
                  sample->whole_host ? ", for the whole Windows host" : "", counted.data);
    if (apart.length > 0)
        erg__find(findings, "apart", ERG_LEVEL_NOTE,
                  "Never added, as they overlap a package or may: %s", apart.data);
    erg__buffer_free(&counted);
    erg__buffer_free(&apart);
}

static void check_place(erg_findings *findings, const erg_system *system)
{
    const char *why;
    erg_value package = erg__cpu_current_package(system, &why);
    if (erg__known(package))
        erg__find(findings, "here", ERG_LEVEL_OK, "This ran on package %d", (int)package.integer);
    else
        erg__find(findings, "here", ERG_LEVEL_NOTE, "The current package is unknown: %s.", why);
}

void erg__doctor_cpu(erg_findings *findings, const erg_monitor_options *options)
{
    erg_system system = {erg__os_platform(), .sysfs = options->sysfs, .pcm = options->pcm,
                         .machine = options->demo ? &(erg_machine){.simulated = true} : NULL};
    erg_cpu_energy *energy = erg__cpu_energy_open(&system);
    if (!energy) {
        erg__find(findings, "notice", ERG_LEVEL_WARNING, "Out of memory");
        return;
    }
    erg_cpu_sample before, after = {0};
    read_twice(energy, &before, &after);
    check_counters(findings, energy, &after);
    erg__cpu_energy_close(energy);
    check_packages(findings, &before, &after);
    if (after.count > 0 && !options->demo)
        check_place(findings, &system);
    if (after.notice.status != ERG_UNREAD)
        erg__put_public_text(
            erg__find(findings, "notice", erg__doctor_level(after.notice.status), "%s", ""),
            after.notice.message);
}
