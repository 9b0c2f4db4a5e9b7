#include "sources/drm/fdinfo.h"

#include "core/parse.h"
#include "core/slice.h"

#define LARGEST_BYTES (UINT64_C(1) << 50)

/* Kernels give some of these three, and the first is the truest. */
static const char *const memory_keys[] = {"resident-", "memory-", "total-"};

typedef struct {
    erg_fdinfo *info;
    erg_value bytes[ERG_LENGTH(memory_keys)][2]; /* of the device, and of the host */
} parser;

static erg_engine_time *engine_named(erg_fdinfo *info, erg_slice name)
{
    static const char *const names[ERG_ENGINE_COUNT][3] = {
        [ERG_ENGINE_GRAPHICS] = {"gfx", "render", "rcs"},
        [ERG_ENGINE_COMPUTE] = {"compute", "ccs"},
        [ERG_ENGINE_ENCODER] = {"enc"},
        [ERG_ENGINE_DECODER] = {"dec", "video", "vcs"},
    };
    for (int engine = 0; engine < ERG_ENGINE_COUNT; engine++)
        for (size_t i = 0; i < ERG_LENGTH(names[engine]) && names[engine][i]; i++)
            if (erg__slice_is(name, names[engine][i]))
                return &info->engines[engine];
    return NULL;
}

static bool take_engine(erg_fdinfo *info, erg_slice key, uint64_t number)
{
    enum { CAPACITY, NANOSECONDS, CYCLES, TOTAL_CYCLES, KINDS };
    static const char *const prefixes[KINDS] = {"engine-capacity-", "engine-", "cycles-",
                                                "total-cycles-"};
    int kind = 0;
    while (kind < KINDS && !erg__slice_skip(&key, prefixes[kind]))
        kind++;
    erg_engine_time *engine = kind < KINDS ? engine_named(info, key) : NULL;
    if (!engine)
        return kind < KINDS;
    if (kind == CAPACITY) {
        engine->capacity = number;
    } else if (kind == TOTAL_CYCLES) {
        engine->total_cycles = number;
    } else {
        engine->busy = number;
        engine->is_listed = true;
        engine->in_cycles = kind == CYCLES;
    }
    return true;
}

static void take_memory(parser *self, erg_slice key, uint64_t number, erg_slice unit)
{
    size_t kind = 0;
    while (kind < ERG_LENGTH(memory_keys) && !erg__slice_skip(&key, memory_keys[kind]))
        kind++;
    bool on_device = erg__slice_skip(&key, "vram") || erg__slice_skip(&key, "local");
    bool on_host = !on_device && (erg__slice_skip(&key, "gtt") || erg__slice_skip(&key, "system"));
    if (kind == ERG_LENGTH(memory_keys) || !(on_device || on_host) ||
        (key.length > 0 && !erg__slice_is_of(key, ERG_DIGITS)))
        return;
    int shift = erg__slice_is(unit, " KiB") ? 10 : erg__slice_is(unit, " MiB") ? 20 : 0;
    erg_value *sum = &self->bytes[kind][on_host];
    if ((shift == 0 && unit.length > 0) || number > LARGEST_BYTES >> shift)
        *sum = erg__missing(ERG_FAILED);
    else if (sum->status != ERG_FAILED)
        *sum = erg__integer(sum->integer + (int64_t)(number << shift));
}

static void take_line(parser *self, erg_slice line)
{
    const char *end = line.text + line.length;
    erg_slice key = erg__slice_next(&line, ':');
    while (erg__slice_skip(&line, " ") || erg__slice_skip(&line, "\t"))
        continue;
    char address[sizeof self->info->address.text];
    if (erg__slice_is(key, "drm-pdev") &&
        erg__slice_copy(line, ERG_HEX_DIGITS ":.", address, sizeof address))
        erg__pci_address(address, &self->info->address);
    uint64_t number;
    if (line.length == 0 || !strchr(ERG_DIGITS, line.text[0]) ||
        !erg__scan_unsigned(&line.text, &number))
        return;
    if (erg__slice_is(key, "pasid")) {
        self->info->pasid = number;
    } else if (erg__slice_is(key, "drm-client-id")) {
        self->info->has_id = true;
        self->info->id = number;
    } else if (erg__slice_skip(&key, "drm-") && !take_engine(self->info, key, number)) {
        take_memory(self, key, number, (erg_slice){line.text, (size_t)(end - line.text)});
    }
}

static erg_value truest(const parser *self, bool on_host)
{
    for (size_t kind = 0; kind < ERG_LENGTH(memory_keys); kind++)
        if (self->bytes[kind][on_host].status != ERG_UNREAD)
            return self->bytes[kind][on_host];
    return erg__missing(ERG_UNSUPPORTED);
}

void erg__fdinfo_parse(const char *text, erg_fdinfo *into)
{
    *into = (erg_fdinfo){0};
    parser self = {.info = into};
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        take_line(&self, (erg_slice){text, (size_t)(end - text)});
    into->device_bytes = truest(&self, false);
    into->host_bytes = truest(&self, true);
    for (erg_engine_time *engine = into->engines; engine < into->engines + ERG_ENGINE_COUNT;
         engine++) {
        engine->capacity = engine->capacity ? engine->capacity : 1;
        engine->is_listed = engine->is_listed && (!engine->in_cycles || engine->total_cycles > 0);
    }
}
