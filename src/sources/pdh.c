#include "sources/pdh.h"

#include "core/buffer.h"

#include <stdlib.h>

#define PDH_NEW_DATA UINT32_C(1)
#define PDH_NO_INSTANCE UINT32_C(0x800007D1)
#define PDH_MORE_DATA UINT32_C(0x800007D2)
#define PDH_NO_DATA UINT32_C(0x800007D5)
#define PDH_NO_OBJECT UINT32_C(0xC0000BB8)
#define PDH_NO_COUNTER UINT32_C(0xC0000BB9)
#define PDH_ACCESS_DENIED UINT32_C(0xC0000BDB)

enum { MAX_ANSWER_BYTES = 1 << 26, MAX_TRIES = 4 };

static bool passed(erg_pdh *self, const char *call, uint32_t code)
{
    self->call = call;
    self->code = code;
    return code == 0;
}

static bool bind_one(erg_pdh *self, const char *symbol, void *pointer)
{
    char why[8];
    bool found = (self->library.handle ||
                  erg__os_library_open("pdh.dll", &self->library, why, sizeof why) == ERG_OK) &&
                 uv_dlsym(&self->library, symbol, pointer) == 0;
    return passed(self, symbol, found ? 0 : PDH_NO_OBJECT);
}

static bool open_query(erg_pdh *self, const uint16_t *const *paths, size_t path_count)
{
    void *query = NULL;
    if (!bind_one(self, "PdhOpenQueryW", &self->open) ||
        !bind_one(self, "PdhAddEnglishCounterW", &self->add) ||
        !bind_one(self, "PdhCollectQueryData", &self->collect) ||
        !bind_one(self, "PdhGetRawCounterArrayW", &self->get) ||
        !bind_one(self, "PdhCloseQuery", &self->close) ||
        !passed(self, "PdhOpenQueryW", self->open(NULL, 0, &query)))
        return false;
    self->query = query;
    for (size_t i = 0; i < path_count; i++)
        if (!passed(self, "PdhAddEnglishCounterW",
                    self->add(query, paths[i], 0, &self->counters[i])))
            return false;
    return true;
}

/* The size that comes back is to be trusted only after asking with none. */
static uint32_t get_items(erg_pdh *self, void *counter, uint32_t *count)
{
    uint32_t code = PDH_MORE_DATA;
    for (int try = 0; try < MAX_TRIES && code == PDH_MORE_DATA; try++) {
        uint32_t bytes = 0;
        if (try > 0 || !self->raw) {
            code = self->get(counter, &bytes, count, NULL);
            if (code != PDH_MORE_DATA || bytes > MAX_ANSWER_BYTES ||
                !ERG_RESERVE(self->raw, self->raw_capacity, (size_t)bytes + 1)) {
                *count = 0;
                break;
            }
        }
        bytes = (uint32_t)self->raw_capacity;
        code = self->get(counter, &bytes, count, (void *)self->raw);
    }
    return code == 0 && *count > self->raw_capacity / sizeof(erg_pdh_item) ? PDH_MORE_DATA : code;
}

static bool is_empty(uint32_t code)
{
    return code == PDH_NO_DATA || code == PDH_NO_INSTANCE;
}

static bool visit_items(erg_pdh *self, void *counter, erg_pdh_visit *visit, void *context)
{
    uint32_t count = 0;
    if (!passed(self, "PdhGetRawCounterArrayW", get_items(self, counter, &count)))
        return is_empty(self->code);
    for (size_t at = 0; at < count; at++) {
        const erg_pdh_item *item = (const erg_pdh_item *)(void *)self->raw + at;
        char name[128] = "";
        for (size_t i = 0; item->name && i + 1 < sizeof name && item->name[i]; i++)
            name[i] = (char)(item->name[i] < 0x80 ? item->name[i] : '?');
        if (item->status <= PDH_NEW_DATA)
            visit(name, item->first, context);
    }
    return true;
}

erg_status erg__pdh_read(erg_pdh *self, const uint16_t *const *paths, size_t path_count,
                         int64_t *at_ns, erg_pdh_visit *visit, void *context)
{
    bool fine = self->query || open_query(self, paths, path_count);
    int64_t began_ns = erg__os_monotonic_ns();
    bool any = fine && passed(self, "PdhCollectQueryData", self->collect(self->query));
    *at_ns = began_ns + (erg__os_monotonic_ns() - began_ns) / 2;
    fine = fine && (any || is_empty(self->code));
    for (size_t i = 0; any && fine && i < path_count; i++)
        fine = visit_items(self, self->counters[i], visit, context);
    if (fine)
        return ERG_OK;
    erg__pdh_close(self);
    if (self->code == PDH_ACCESS_DENIED)
        return ERG_DENIED;
    return self->code == PDH_NO_OBJECT || self->code == PDH_NO_COUNTER ? ERG_UNSUPPORTED
                                                                       : ERG_FAILED;
}

void erg__pdh_close(erg_pdh *self)
{
    if (self->query)
        self->close(self->query);
    free(self->raw);
    self->query = self->raw = NULL;
    self->raw_capacity = 0;
}
