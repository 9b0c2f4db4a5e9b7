#include "tune/restore.h"

#include <string.h>

void erg__put_limit(erg_buffer *out, int64_t limit_mw)
{
    erg__put_decimal(out, (double)limit_mw / 1000, limit_mw % 1000 ? limit_mw % 100 ? 3 : 1 : 0);
    erg__put(out, " W");
}

void erg__put_limit_cause(erg_buffer *why, erg_status status)
{
    static const char cure[] =
        "that needs root, and in a container CAP_SYS_ADMIN. Use sudo, or have an "
        "administrator run `ergtop serve --control-socket PATH --control-group "
        "GROUP` and set ERGTOP_CONTROL_SOCKET=PATH";
    static const char *const causes[] = {
        [ERG_UNSUPPORTED] = "this GPU or its driver has none that can be set",
        [ERG_DENIED] = cure,
        [ERG_STALLED] = "the driver does not answer; see the system log",
        [ERG_LOST] = "the GPU has fallen off the bus",
        [ERG_ASLEEP] = "the GPU is asleep; write 'on' to its power/control in /sys to wake it",
    };
    bool has_cause = (size_t)status < ERG_LENGTH(causes) && causes[status];
    erg__put(why, has_cause ? causes[status] : "the driver gave an error; see the system log");
}

erg_status erg__restore(erg_dials *dials, size_t row, erg_entry entry, erg_buffer *said)
{
    const erg_dial *dial = erg__dial(dials, row);
    erg_limits now;
    erg_status status = erg__dial_read(dials, row, &now);
    if (status == ERG_OK && !erg__same_limit(now.set_mw, entry.before_mw) &&
        !erg__same_limit(now.set_mw, entry.after_mw)) {
        erg__put_format(said, "left the power limit of GPU %d at ", dial->index);
        erg__put_limit(said, now.set_mw);
        erg__put(said, ", which it has been given since");
        erg__journal_remove(dial->key);
        return ERG_OK;
    }
    /* Also where it cannot be read, as while the GPU sleeps: it is most likely still ours. */
    if (status != ERG_STALLED)
        status = erg__dial_set(dials, row, entry.found_mw);
    erg__put_format(said, "%s the power limit of GPU %d back to ",
                    status == ERG_OK ? "put" : "cannot put", dial->index);
    erg__put_limit(said, entry.found_mw);
    if (status == ERG_OK) {
        erg__journal_remove(dial->key);
    } else {
        erg__put(said, ": ");
        erg__put_limit_cause(said, status);
    }
    return status;
}

static bool is_among(const char *key, char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

static erg_status restore_unless_held(erg_dials *dials, size_t row, erg_buffer *said)
{
    const char *key = erg__dial(dials, row)->key;
    erg_entry entry;
    erg_lock lock;
    if (!erg__journal_read(key, &entry))
        return ERG_OK;
    size_t length = said->length;
    erg_status status = erg__journal_lock(&lock, key, 0, said);
    if (status == ERG_OK) {
        if (erg__journal_read(key, &entry))
            status = erg__restore(dials, row, entry, said);
        erg__journal_unlock(lock);
    }
    erg__put(said, said->length > length ? "\n" : "");
    return status;
}

erg_status erg__restore_abandoned(const char *sysfs, char *const *keys, erg_buffer *said)
{
    erg_meter_options all = {.gpus.all = true, .by_frame = true, .sysfs = sysfs};
    erg_dials *dials;
    erg_status worst = erg__dials_open(&all, &dials, said);
    erg__put(said, dials ? "" : "\n");
    for (size_t row = 0; dials && row < erg__dials_count(dials); row++) {
        if (keys && !is_among(erg__dial(dials, row)->key, keys))
            continue;
        erg_status status = restore_unless_held(dials, row, said);
        if (status != ERG_OK && status != ERG_TOO_SOON)
            worst = status;
    }
    erg__dials_close(dials);
    return worst;
}
