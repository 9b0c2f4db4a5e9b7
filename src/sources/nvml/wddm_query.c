#include "sources/nvml/wddm_query.h"

#include "os/os.h"
#include "sources/nvml/library.h"
#include "sources/pci.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RETRY_NS (8 * ERG_NS_PER_S)

#define PDH_NEW_DATA UINT32_C(1)
#define PDH_NO_INSTANCE UINT32_C(0x800007D1)
#define PDH_MORE_DATA UINT32_C(0x800007D2)
#define PDH_NO_DATA UINT32_C(0x800007D5)
#define PDH_NO_OBJECT UINT32_C(0xC0000BB8)
#define PDH_NO_COUNTER UINT32_C(0xC0000BB9)
#define PDH_ACCESS_DENIED UINT32_C(0xC0000BDB)

enum { QUERY_ADAPTER_ADDRESS = 6, MAX_ANSWER_BYTES = 1 << 26, MAX_TRIES = 4 };

static const uint16_t *const paths[] = {u"\\GPU Process Memory(*)\\Dedicated Usage",
                                        u"\\GPU Engine(*)\\Running Time"};

typedef struct {
    uint32_t luid_low, luid_high, handle;
} adapter_opening;

typedef struct {
    uint32_t handle, type;
    void *data;
    uint32_t size;
} adapter_question;

struct wddm_query {
    uv_lib_t pdh, gdi; /* never unloaded */
    uint32_t (*open)(const void *source, uintptr_t user, void **query);
    uint32_t (*add)(void *query, const uint16_t *path, uintptr_t user, void **counter);
    uint32_t (*collect)(void *query);
    uint32_t (*get)(void *counter, uint32_t *bytes, uint32_t *count, wddm_raw_item *items);
    uint32_t (*close)(void *query);
    int32_t (*open_adapter)(adapter_opening *);
    int32_t (*ask_adapter)(const adapter_question *);
    int32_t (*close_adapter)(const uint32_t *handle);

    void *handle, *counters[ERG_LENGTH(paths)];
    const char *call;
    uint32_t code;
    int64_t retry_ns;

    char *raw;
    wddm_instance *instances;
    size_t raw_capacity, instance_count, instance_capacity;
    wddm_history history;

    struct {
        uint64_t luid;
        wddm_address address;
        int64_t retry_ns; /* 0 once the address is known */
    } adapters[WDDM_MAX_ADAPTERS];
    size_t adapters_seen;
};

wddm_query *erg__wddm_query_new(void)
{
    return calloc(1, sizeof(wddm_query));
}

static void close_counters(wddm_query *self)
{
    if (self->handle)
        self->close(self->handle);
    self->handle = NULL;
}

void erg__wddm_query_free(wddm_query *self)
{
    if (!self)
        return;
    close_counters(self);
    erg__wddm_history_free(&self->history);
    free(self->raw);
    free(self->instances);
    free(self);
}

static bool passed(wddm_query *self, const char *call, uint32_t code)
{
    self->call = call;
    self->code = code;
    return code == 0;
}

static bool bind_one(wddm_query *self, uv_lib_t *library, const char *file, const char *symbol,
                     void *pointer)
{
    char why[8];
    nv_any_function found = NULL;
    if (library->handle || erg__os_library_open(file, library, why, sizeof why) == ERG_OK)
        found = erg__nvml_find(library, symbol);
    memcpy(pointer, &found, sizeof found);
    return passed(self, symbol, found ? 0 : PDH_NO_OBJECT);
}

static bool open_counters(wddm_query *self)
{
    void *handle = NULL;
    if (!bind_one(self, &self->pdh, "pdh.dll", "PdhOpenQueryW", &self->open) ||
        !bind_one(self, &self->pdh, "pdh.dll", "PdhAddEnglishCounterW", &self->add) ||
        !bind_one(self, &self->pdh, "pdh.dll", "PdhCollectQueryData", &self->collect) ||
        !bind_one(self, &self->pdh, "pdh.dll", "PdhGetRawCounterArrayW", &self->get) ||
        !bind_one(self, &self->pdh, "pdh.dll", "PdhCloseQuery", &self->close) ||
        !passed(self, "PdhOpenQueryW", self->open(NULL, 0, &handle)))
        return false;
    self->handle = handle;
    for (size_t i = 0; i < ERG_LENGTH(paths); i++)
        if (!passed(self, "PdhAddEnglishCounterW",
                    self->add(handle, paths[i], 0, &self->counters[i])))
            return false;
    return bind_one(self, &self->gdi, "gdi32.dll", "D3DKMTOpenAdapterFromLuid",
                    &self->open_adapter) &&
           bind_one(self, &self->gdi, "gdi32.dll", "D3DKMTQueryAdapterInfo", &self->ask_adapter) &&
           bind_one(self, &self->gdi, "gdi32.dll", "D3DKMTCloseAdapter", &self->close_adapter);
}

/* The size that comes back is to be trusted only after asking with none. */
static uint32_t get_items(wddm_query *self, void *counter, uint32_t *count)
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
    return code == 0 && *count > self->raw_capacity / sizeof(wddm_raw_item) ? PDH_MORE_DATA : code;
}

static void take_item(wddm_query *self, const wddm_raw_item *item)
{
    char name[128] = "";
    for (size_t i = 0; item->name && i + 1 < sizeof name && item->name[i]; i++)
        name[i] = (char)(item->name[i] < 0x80 ? item->name[i] : '?');
    wddm_instance *instance = &self->instances[self->instance_count];
    if (item->status > PDH_NEW_DATA || !erg__wddm_parse(name, instance))
        return;
    instance->count = item->first;
    self->instance_count++;
}

static bool is_empty(uint32_t code)
{
    return code == PDH_NO_DATA || code == PDH_NO_INSTANCE;
}

static bool read_counter(wddm_query *self, void *counter)
{
    uint32_t count = 0, code = get_items(self, counter, &count);
    if (!passed(self, "PdhGetRawCounterArrayW", code))
        return is_empty(code);
    if (!ERG_RESERVE(self->instances, self->instance_capacity, self->instance_count + count))
        return false;
    for (size_t i = 0; i < count; i++)
        take_item(self, (const wddm_raw_item *)(void *)self->raw + i);
    return true;
}

static bool read_counters(wddm_query *self, wddm_usages *into)
{
    if (!self->handle && !open_counters(self))
        return false;
    int64_t began_ns = erg__os_monotonic_ns();
    bool any = passed(self, "PdhCollectQueryData", self->collect(self->handle));
    int64_t at_ns = began_ns + (erg__os_monotonic_ns() - began_ns) / 2;
    if (!any && !is_empty(self->code))
        return false;
    self->instance_count = 0;
    for (size_t i = 0; any && i < ERG_LENGTH(paths); i++)
        if (!read_counter(self, self->counters[i]))
            return false;
    return erg__wddm_digest(&self->history, self->instances, self->instance_count, at_ns, into);
}

static bool ask_address(const wddm_query *self, uint64_t luid, wddm_address *address)
{
    adapter_opening opening = {(uint32_t)luid, (uint32_t)(luid >> 32), 0};
    if (self->open_adapter(&opening) != 0)
        return false;
    adapter_question question = {opening.handle, QUERY_ADAPTER_ADDRESS, address, sizeof *address};
    bool known = self->ask_adapter(&question) == 0;
    self->close_adapter(&opening.handle);
    return known;
}

/* An adapter gets a new LUID whenever its driver restarts, so the oldest are forgotten. */
static void add_adapter(wddm_query *self, uint64_t luid, int64_t now_ns, wddm_answer *into)
{
    size_t known =
        self->adapters_seen < WDDM_MAX_ADAPTERS ? self->adapters_seen : WDDM_MAX_ADAPTERS;
    size_t at = 0;
    while (at < known && self->adapters[at].luid != luid)
        at++;
    if (at == known) {
        at = self->adapters_seen++ % WDDM_MAX_ADAPTERS;
        self->adapters[at].luid = luid;
        self->adapters[at].retry_ns = now_ns;
    }
    if (self->adapters[at].retry_ns && self->adapters[at].retry_ns <= now_ns)
        self->adapters[at].retry_ns =
            ask_address(self, luid, &self->adapters[at].address) ? 0 : now_ns + RETRY_NS;
    if (self->adapters[at].retry_ns == 0 && into->adapter_count < WDDM_MAX_ADAPTERS) {
        into->adapters[into->adapter_count].luid = luid;
        into->adapters[into->adapter_count++].address = self->adapters[at].address;
    }
}

static erg_status status_of(uint32_t code)
{
    if (code == PDH_ACCESS_DENIED)
        return ERG_DENIED;
    return code == PDH_NO_OBJECT || code == PDH_NO_COUNTER ? ERG_UNSUPPORTED : ERG_FAILED;
}

void erg__wddm_query_run(wddm_query *self, wddm_answer *into)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool due = now_ns >= self->retry_ns, fine = due && read_counters(self, &into->usages);
    if (due && !fine) {
        close_counters(self);
        self->retry_ns = erg__os_monotonic_ns() + RETRY_NS;
    }
    into->status = fine ? ERG_OK : status_of(self->code);
    into->call = self->call;
    into->code = self->code;
    into->adapter_count = 0;
    const wddm_usage *usages = into->usages.items;
    for (size_t i = 0; fine && i < into->usages.count; i++)
        if (i == 0 || usages[i].adapter != usages[i - 1].adapter)
            add_adapter(self, usages[i].adapter, now_ns, into);
}

bool erg__wddm_find_adapter(const wddm_answer *answer, const char *bus_id, uint64_t *luid)
{
    erg_pci_address wanted;
    if (!erg__pci_address(bus_id, &wanted))
        return false;
    size_t matches = 0;
    for (size_t i = 0; i < answer->adapter_count; i++) {
        wddm_address at = answer->adapters[i].address;
        char text[32];
        snprintf(text, sizeof text, ":%02x:%02x.%x", at.bus, at.device, at.function);
        if (strcmp(text, strchr(wanted.text, ':')) == 0) {
            *luid = answer->adapters[i].luid;
            matches++;
        }
    }
    return matches == 1;
}
