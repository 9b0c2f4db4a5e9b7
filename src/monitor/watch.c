/* Opening a watch, its numbers, and its signals. */
#include "monitor/watch.h"

#include "core/parse.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#define AS_KEY(id, key) key,
static const char *const vital_keys[] = {ERG_PROCESS_VITALS(AS_KEY) ERG_HOST_VITALS(AS_KEY)};

erg_status erg__watch_read_host(bool clocks_only, erg_host_sample *into)
{
    *into = (erg_host_sample){.boot_id = 0};
    erg_machine *machine = erg__os_machine_open(NULL);
    if (!machine)
        return ERG_FAILED;
    machine->read_host(machine, clocks_only, into);
    if (!clocks_only)
        erg__complete_host(into->values, machine->now(machine));
    into->values[ERG_HOST_NAME] = erg__missing(ERG_UNREAD);
    machine->close(machine);
    return ERG_OK;
}

erg_status erg__watch_vitals(const erg_watch *watch, erg_vital wanted, erg_vitals *into)
{
    erg_status status = erg__os_vitals(watch->identity.pid, wanted, into);
    return status == ERG_OK && into->birth != watch->identity.birth ? ERG_GONE : status;
}

static erg_status pin(erg_watch *watch, const char *subject)
{
    uint64_t pid;
    erg_identity *identity = &watch->identity;
    bool by_number = erg__parse_unsigned(subject, &pid);
    if (by_number && (pid == 0 || pid > INT32_MAX))
        return ERG_GONE;
    if (by_number)
        *identity = (erg_identity){(uint32_t)pid, true, 0};
    else if (!erg__parse_id(subject, watch->boot_id, identity))
        return ERG_INVALID;
    if (!identity->local)
        return ERG_HIDDEN;

    erg_vitals vitals;
    erg_status status = by_number ? erg__os_vitals(identity->pid, ERG_VITAL_PPID, &vitals)
                                  : erg__watch_vitals(watch, ERG_VITAL_PPID, &vitals);
    if (status == ERG_OK) {
        identity->birth = vitals.birth;
        watch->start_wall_ns = vitals.start_wall_ns;
    }
    return status;
}

erg_status erg__watch_open(const char *subject, erg_watch **watch)
{
    erg_host_sample host;
    erg_watch *self = calloc(1, sizeof *self);
    erg_status status = self ? erg__watch_read_host(true, &host) : ERG_FAILED;
    if (status == ERG_OK) {
        atomic_init(&self->holder, 0);
        self->boot_id = host.boot_id;
        self->of_host = strcmp(subject, "host") == 0;
        status = self->of_host ? ERG_OK : pin(self, subject);
    }
    if (status != ERG_OK) {
        free(self);
        return status;
    }
    erg__watch_mark_cpu(self);
    *watch = self;
    return ERG_OK;
}

static int vital_named(const char *key, int first, int end)
{
    for (int id = first; id < end; id++)
        if (strcmp(vital_keys[id], key) == 0)
            return id;
    return -1;
}

static erg_value as_number(erg_value figure, const char *key)
{
    bool in_seconds = strcmp(key + strlen(key) - 2, "_s") == 0;
    if (!erg__known(figure))
        return figure;
    return erg__real(in_seconds ? erg__seconds(figure.integer) : (double)figure.integer);
}

static erg_value host_number(const char *key)
{
    int id = vital_named(key, ERG_FIRST_HOST_VITAL, ERG_VITAL_COUNT);
    if (id >= 0)
        return as_number(erg__os_host_vital(id), key);
    id = erg__metric_named(ERG_HOST, key);
    if (id < 0 || erg__holds_text(erg__metric(ERG_HOST, id)))
        return erg__missing(ERG_INVALID);
    erg_host_sample host;
    erg_status status = erg__watch_read_host(false, &host);
    erg_value figure = status == ERG_OK ? host.values[id] : erg__missing(status);
    return erg__known(figure) ? erg__real(erg__as_real(erg__metric(ERG_HOST, id), figure)) : figure;
}

static erg_value process_figure(const erg_watch *watch, erg_vital wanted)
{
    erg_vitals vitals;
    erg_status status = erg__watch_vitals(watch, wanted, &vitals);
    return status == ERG_OK ? vitals.figure : erg__missing(status);
}

static erg_value rss_percent(const erg_watch *watch)
{
    erg_host_sample host;
    if (erg__watch_read_host(false, &host) != ERG_OK)
        return erg__missing(ERG_FAILED);
    return erg__percent(process_figure(watch, ERG_VITAL_RSS), host.values[ERG_HOST_MEMORY_TOTAL]);
}

erg_value erg__watch_number(erg_watch *watch, const char *key)
{
    if (strcmp(key, "cpu_percent") == 0)
        return erg__watch_cpu_percent(watch);
    if (watch->of_host)
        return host_number(key);
    if (strcmp(key, "pid") == 0)
        return erg__real(watch->identity.pid);
    if (strcmp(key, "start_time") == 0)
        return erg__real(erg__seconds(watch->start_wall_ns));
    if (strcmp(key, "rss_percent") == 0)
        return rss_percent(watch);
    int id = vital_named(key, 0, ERG_FIRST_HOST_VITAL);
    return id >= 0 ? as_number(process_figure(watch, id), key) : erg__missing(ERG_INVALID);
}

static erg_status send_named(erg_identity to, const char *signal)
{
    static const char *const names[] = {[ERG_SIGNAL_NOTHING] = "nothing",
                                        [ERG_SIGNAL_INTERRUPT] = "interrupt",
                                        [ERG_SIGNAL_TERMINATE] = "terminate",
                                        [ERG_SIGNAL_KILL] = "kill"};
    if (strcmp(signal, "suspend") == 0 || strcmp(signal, "resume") == 0)
        return erg__os_suspend(to.pid, to.birth, strcmp(signal, "suspend") == 0);
    for (size_t i = 0; i < ERG_LENGTH(names); i++) {
        if (strcmp(signal, names[i]) != 0)
            continue;
        erg_machine *machine = erg__os_machine_open(NULL);
        if (!machine)
            return ERG_FAILED;
        erg_status status = machine->signal(to.pid, to.birth, (erg_signal)i);
        machine->close(machine);
        return status;
    }
    return ERG_INVALID;
}

erg_status erg__watch_signal(const erg_watch *watch, const char *signal)
{
    if (watch->of_host)
        return ERG_INVALID;
    erg_identity to = watch->identity;
    uint64_t number;
    /* This also refuses where /proc has become another namespace's since the watch was opened. */
    erg_status status = process_figure(watch, ERG_VITAL_PPID).status;
    if (status == ERG_OK)
        status = erg__parse_unsigned(signal, &number) && number <= INT32_MAX
                     ? erg__os_signal_number(to.pid, to.birth, (int)number)
                     : send_named(to, signal);
    return status == ERG_LOST ? ERG_GONE : status;
}
