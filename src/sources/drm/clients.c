#include "sources/drm/clients.h"

#include "core/arithmetic.h"
#include "sources/cpu/sysfs.h"

#include <stdlib.h>
#include <string.h>

/* Engines report their time as each piece of work ends, so shorter windows flicker. A little under
 * a second, or a one-second monitor would miss it half the time. */
#define WINDOW_NS (900 * ERG_NS_PER_MS)

/* A driver and a desktop leave up to this much without an owner. */
#define OVERHEAD_BYTES ERG_GIB

static const char not_ours[] =
    "Other users' processes cannot be inspected, so AMD and Intel GPUs may have some that are not "
    "shown (ROCm's always are). Run ergtop as root to see all.";
static const char not_visible[] =
    "/proc does not show every process, so AMD and Intel GPUs may have some that are not shown. "
    "Run ergtop as root, with the /proc of its own PID namespace.";

/* ---- Descriptors ---- */

static bool is_any_asleep(const erg_drm *drm)
{
    for (size_t i = 0; i < drm->count; i++) {
        char text[16];
        erg__sysfs_line(text, sizeof text, "%s/device/power/runtime_status",
                        erg__buffer_text(&drm->cards[i].folder));
        if (strncmp(text, "suspend", strlen("suspend")) == 0)
            return true;
    }
    return false;
}

static bool owns_node(const erg_card *card, unsigned minor)
{
    return card->number == minor || erg__card_has_render_minor(card, minor);
}

/* Where sysfs does not name the card's render node, only fdinfo tells whose a node is. */
static bool could_own_node(const erg_drm *drm, const erg_card *card, unsigned minor)
{
    bool could = card->render_count == 0 && minor >= ERG_FIRST_RENDER_MINOR;
    for (size_t i = 0; could && i < drm->count; i++)
        could = !owns_node(&drm->cards[i], minor);
    return could;
}

static erg_status copy_holdings(erg_drm *drm, erg_card *card, size_t *count)
{
    struct erg_card_clients *self = card->clients;
    const erg_holding *all = NULL;
    size_t total = 0;
    uv_mutex_lock(&drm->lock);
    erg_status status =
        drm->holders ? erg__os_holders_find(drm->holders, &all, &total) : ERG_UNSUPPORTED;
    for (size_t i = 0; i < total; i++) {
        if (!owns_node(card, all[i].minor) && !could_own_node(drm, card, all[i].minor))
            continue;
        if (ERG_RESERVE(self->holdings, self->holding_capacity, *count + 1))
            self->holdings[(*count)++] = all[i];
        else
            status = ERG_FAILED;
    }
    uv_mutex_unlock(&drm->lock);
    return status;
}

/* ---- Clients ---- */

static erg_value rate_of(const erg_drm_client *client, int engine, int64_t passed_ns)
{
    const erg_engine_time *from = &client->from[engine], *now = &client->info.engines[engine];
    if (now->busy <= from->busy)
        return erg__real(0);
    if (now->in_cycles && (!from->is_listed || now->total_cycles <= from->total_cycles))
        return erg__missing(ERG_TOO_SOON);
    double span =
        now->in_cycles ? (double)(now->total_cycles - from->total_cycles) : (double)passed_ns;
    return erg__real(100 * (double)(now->busy - from->busy) / span / (double)now->capacity);
}

static void follow_use(const erg_card *card, erg_drm_client *client, int64_t now_ns)
{
    bool is_new = client->from_ns == 0, lacks_rate = false;
    for (int engine = 0; engine < ERG_ENGINE_COUNT; engine++)
        lacks_rate = lacks_rate || client->percent[engine].status == ERG_TOO_SOON;
    if (!is_new && now_ns - client->from_ns < (lacks_rate ? ERG_SHORTEST_RATE_NS : WINDOW_NS))
        return;
    for (int engine = 0; engine < ERG_ENGINE_COUNT; engine++) {
        erg_engine_time now = client->info.engines[engine];
        if (!now.is_listed && !(card->driver->omits_idle_engines && client->info.has_id))
            client->percent[engine] = erg__missing(ERG_UNSUPPORTED);
        else if (is_new)
            client->percent[engine] = now.busy > 0 ? erg__missing(ERG_TOO_SOON) : erg__real(0);
        else
            client->percent[engine] = rate_of(client, engine, now_ns - client->from_ns);
        /* A count may fall back for a while, and then makes up for it. */
        now.busy = now.busy > client->from[engine].busy ? now.busy : client->from[engine].busy;
        client->from[engine] = now;
    }
    client->from_ns = now_ns;
}

/* Old kernels give no id, and no figures that could be counted twice. */
static uint64_t key_of(const erg_fdinfo *info, uint32_t pid)
{
    return info->has_id ? info->id : ~(uint64_t)pid;
}

static bool begin_round(struct erg_card_clients *self)
{
    erg__index_clear(&self->places);
    for (size_t i = 0; i < self->count; i++)
        if (!erg__index_put(&self->places, key_of(&self->items[i].info, self->items[i].holder.pid),
                            i))
            return false;
    return true;
}

static erg_drm_client *client_for(struct erg_card_clients *self, const erg_fdinfo *info,
                                  uint32_t pid)
{
    size_t place = erg__index_find(&self->places, key_of(info, pid));
    if (place != ERG_NO_PLACE)
        return &self->items[place];
    if (!ERG_RESERVE(self->items, self->capacity, self->count + 1) ||
        !erg__index_put(&self->places, key_of(info, pid), self->count))
        return NULL;
    self->items[self->count] = (erg_drm_client){0};
    return &self->items[self->count++];
}

static bool is_senior(const erg_holding *a, const erg_holding *b)
{
    return a->seniority != b->seniority ? a->seniority < b->seniority : a->pid < b->pid;
}

/* Not ok if the list is the poorer for it. */
static erg_status take_holding(erg_drm *drm, erg_card *card, const erg_holding *holding)
{
    bool is_own = owns_node(card, holding->minor);
    if (!is_own && is_any_asleep(drm))
        return ERG_HIDDEN;
    char text[4096] = "";
    erg_status status = erg__os_holding_read(holding, text, sizeof text);
    if (status == ERG_GONE) {
        uv_mutex_lock(&drm->lock);
        erg__os_holders_recheck(drm->holders, holding->pid);
        uv_mutex_unlock(&drm->lock);
        return ERG_OK;
    }
    erg_fdinfo info;
    erg__fdinfo_parse(text, &info);
    if (!is_own && (!info.address.text[0] || strcmp(info.address.text, card->address.text) != 0))
        return ERG_OK;
    erg_drm_client *client = client_for(card->clients, &info, holding->pid);
    if (!client)
        return ERG_FAILED;
    if (!client->is_seen || is_senior(holding, &client->holder))
        client->holder = *holding;
    if (!client->is_seen) {
        client->is_seen = true;
        client->status = status;
        client->info = info;
        follow_use(card, client, erg__os_monotonic_ns());
    }
    return ERG_OK;
}

static int by_pid(const void *left, const void *right)
{
    const erg_drm_client *a = left, *b = right;
    return (a->holder.pid > b->holder.pid) - (a->holder.pid < b->holder.pid);
}

static void end_round(struct erg_card_clients *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].is_seen) {
            self->items[kept] = self->items[i];
            self->items[kept++].is_seen = false;
        }
    }
    self->count = kept;
    if (kept > 1)
        qsort(self->items, kept, sizeof *self->items, by_pid);
}

/* ---- Processes ---- */

static erg_value engine_sum(const erg_drm_client *clients, size_t count, int engine)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!erg__known(clients[i].percent[engine]))
            return clients[i].status == ERG_OK ? clients[i].percent[engine]
                                               : erg__missing(clients[i].status);
        sum += clients[i].percent[engine].real;
    }
    return erg__integer(erg__rounded(erg__smaller(sum, 100)));
}

static erg_value memory_sum(const erg_card *card, const erg_drm_client *clients, size_t count)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const erg_fdinfo *info = &clients[i].info;
        erg_value bytes = card->has_host_memory ? info->host_bytes : info->device_bytes;
        if (!erg__known(bytes) || bytes.integer > INT64_MAX - sum)
            return erg__missing(clients[i].status != ERG_OK ? clients[i].status
                                : erg__known(bytes)         ? ERG_FAILED
                                                            : bytes.status);
        sum += bytes.integer;
    }
    return erg__integer(sum);
}

/* Games and compositors use the compute engines too, but draw. */
static unsigned kinds_of(const erg_drm_client *clients, size_t count)
{
    bool draws = false, computes = false;
    for (size_t i = 0; i < count; i++) {
        draws = draws || clients[i].info.engines[ERG_ENGINE_GRAPHICS].busy > 0;
        computes = computes || clients[i].info.engines[ERG_ENGINE_COMPUTE].busy > 0;
    }
    if (!computes)
        return ERG_KIND_GRAPHICS;
    return draws ? ERG_KIND_COMPUTE | ERG_KIND_GRAPHICS | ERG_KIND_DESKTOP : ERG_KIND_COMPUTE;
}

static erg_client process_of(const erg_card *card, const erg_drm_client *clients, size_t count)
{
    return (erg_client){
        .claim = {.pid = clients->holder.pid, .witness = ERG_BY_KERNEL},
        .kinds = kinds_of(clients, count),
        .instance = -1,
        .memory_bytes = memory_sum(card, clients, count),
        .use_percent = {
            [ERG_USE_SM] = erg__busier(engine_sum(clients, count, ERG_ENGINE_GRAPHICS),
                                       engine_sum(clients, count, ERG_ENGINE_COMPUTE)),
            [ERG_USE_MEMORY] = erg__missing(ERG_UNSUPPORTED),
            [ERG_USE_ENCODER] = engine_sum(clients, count, ERG_ENGINE_ENCODER),
            [ERG_USE_DECODER] = engine_sum(clients, count, ERG_ENGINE_DECODER),
        }};
}

static bool put_processes(erg_card *card, erg_gpu_sample *into)
{
    const struct erg_card_clients *self = card->clients;
    for (int engine = 0; engine < ERG_ENGINE_COUNT; engine++)
        card->engine_percent[engine] = engine_sum(self->items, self->count, engine);
    if (!ERG_RESERVE(into->clients, into->client_capacity, self->count))
        return false;
    for (size_t first = 0, end = 0; first < self->count; first = end) {
        while (end < self->count && self->items[end].holder.pid == self->items[first].holder.pid)
            end++;
        into->clients[into->client_count++] = process_of(card, self->items + first, end - first);
    }
    return true;
}

void erg__card_read_clients(erg_drm *drm, erg_card *card, erg_gpu_sample *into)
{
    into->client_count = 0;
    into->list_limit = NULL;
    into->clients_status = card->list_status = ERG_FAILED;
    if (!card->clients && !(card->clients = calloc(1, sizeof *card->clients)))
        return;
    if (card->has_slept)
        card->clients->count = 0;
    if (!begin_round(card->clients))
        return;
    size_t count = 0;
    erg_status status = copy_holdings(drm, card, &count);
    into->list_limit = status == ERG_DENIED ? not_ours : status == ERG_HIDDEN ? not_visible : NULL;
    for (size_t i = 0; i < count; i++) {
        erg_status taken = take_holding(drm, card, &card->clients->holdings[i]);
        status = status == ERG_OK ? taken : status;
    }
    end_round(card->clients);
    if (!put_processes(card, into))
        return;
    card->compute_status =
        card->driver->list_compute ? erg__card_add_compute(drm, card, into) : ERG_UNSUPPORTED;
    if (status == ERG_OK && card->compute_status != ERG_UNSUPPORTED)
        status = card->compute_status;
    into->clients_status = status;
    card->list_status = status == ERG_OK && drm->system->in_pid_namespace ? ERG_HIDDEN : status;
}

void erg__card_weigh_clients(const erg_card *card, erg_gpu_sample *into)
{
    erg_value unlisted = into->values[ERG_GPU_MEMORY_USED], rest = into->values[ERG_GPU_UTIL];
    /* An APU's jobs keep most of what they have in the host's memory. */
    erg_value gtt = into->values[ERG_GPU_GTT_USED];
    if (card->is_integrated && erg__known(unlisted))
        unlisted = erg__known(gtt) ? erg__integer(unlisted.integer + gtt.integer) : gtt;
    for (const erg_client *client = into->clients;
         client && client < into->clients + into->client_count; client++) {
        if (erg__known(client->memory_bytes) && unlisted.integer > 0)
            unlisted.integer -= client->memory_bytes.integer;
        if (erg__known(client->use_percent[ERG_USE_SM]))
            rest.integer -= client->use_percent[ERG_USE_SM].integer;
    }
    into->lists_all_work =
        card->list_status == ERG_OK || (card->compute_status == ERG_OK && erg__known(unlisted) &&
                                        unlisted.integer <= OVERHEAD_BYTES);
    /* With no figure for the card, all that the listed leave free may be somebody's. */
    if (!erg__known(into->values[ERG_GPU_UTIL]))
        rest.integer += 100;
    into->unlisted_use_percent = !into->lists_all_work && rest.integer > 0 ? rest.integer : 0;
}

void erg__card_free_clients(erg_card *card)
{
    if (!card->clients)
        return;
    free(card->clients->items);
    erg__index_free(&card->clients->places);
    erg__index_free(&card->clients->holders);
    free(card->clients->holdings);
    free(card->clients->users.items);
    free(card->clients);
}
