#include "sources/nvml/wddm_query.h"

#include "os/os.h"
#include "sources/nvml/library.h"
#include "sources/pci.h"
#include "sources/pdh.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RETRY_NS (8 * ERG_NS_PER_S)

enum { QUERY_ADAPTER_ADDRESS = 6 };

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
    erg_pdh pdh;
    uv_lib_t gdi; /* never unloaded */
    int32_t (*open_adapter)(adapter_opening *);
    int32_t (*ask_adapter)(const adapter_question *);
    int32_t (*close_adapter)(const uint32_t *handle);

    erg_status status;
    const char *call;
    uint32_t code;
    int64_t retry_ns;

    wddm_instance *instances;
    size_t instance_count, instance_capacity;
    bool lacks_memory;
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

void erg__wddm_query_free(wddm_query *self)
{
    if (!self)
        return;
    erg__pdh_close(&self->pdh);
    erg__wddm_history_free(&self->history);
    free(self->instances);
    free(self);
}

static bool bind_one(wddm_query *self, const char *symbol, void *pointer)
{
    char why[8];
    nv_any_function found = NULL;
    if (self->gdi.handle ||
        erg__os_library_open("gdi32.dll", &self->gdi, why, sizeof why) == ERG_OK)
        found = erg__nvml_find(&self->gdi, symbol);
    memcpy(pointer, &found, sizeof found);
    self->call = found ? self->call : symbol;
    return found;
}

static bool bind_adapters(wddm_query *self)
{
    return self->close_adapter ||
           (bind_one(self, "D3DKMTOpenAdapterFromLuid", &self->open_adapter) &&
            bind_one(self, "D3DKMTQueryAdapterInfo", &self->ask_adapter) &&
            bind_one(self, "D3DKMTCloseAdapter", &self->close_adapter));
}

static void take_instance(const char *name, int64_t count, void *context)
{
    wddm_query *self = context;
    if (!ERG_RESERVE(self->instances, self->instance_capacity, self->instance_count + 1))
        self->lacks_memory = true;
    else if (erg__wddm_parse(name, &self->instances[self->instance_count]))
        self->instances[self->instance_count++].count = count;
}

static erg_status read_counters(wddm_query *self, wddm_usages *into)
{
    int64_t at_ns;
    self->instance_count = 0;
    self->lacks_memory = false;
    erg_status status =
        erg__pdh_read(&self->pdh, paths, ERG_LENGTH(paths), &at_ns, take_instance, self);
    self->call = self->pdh.call;
    self->code = self->pdh.code;
    if (status != ERG_OK)
        return status;
    if (!bind_adapters(self))
        return ERG_UNSUPPORTED;
    bool fine = !self->lacks_memory && erg__wddm_digest(&self->history, self->instances,
                                                        self->instance_count, at_ns, into);
    return fine ? ERG_OK : ERG_FAILED;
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

void erg__wddm_query_run(wddm_query *self, wddm_answer *into)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool due = now_ns >= self->retry_ns;
    if (due)
        self->status = read_counters(self, &into->usages);
    bool fine = self->status == ERG_OK;
    if (due && !fine) {
        erg__pdh_close(&self->pdh);
        self->retry_ns = erg__os_monotonic_ns() + RETRY_NS;
    }
    into->status = self->status;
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
