/* ROCm's work bypasses the scheduler that fdinfo reports on, and has a list of its own. That list
 * has every user's processes, but under the host's PIDs. */
#include "sources/drm/clients.h"

#include <stdlib.h>

/* A descriptor also counts page tables and the like. */
#define SLACK_BYTES (64 * ERG_MIB)

static int by_claim(const void *left, const void *right)
{
    return erg__claim_order(&((const erg_client *)left)->claim,
                            &((const erg_client *)right)->claim);
}

/* The first of the process's clients, or if it has none, of a later one's. */
static size_t first_client_of(const struct erg_card_clients *clients, uint32_t pid)
{
    size_t low = 0, high = clients->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (clients->items[middle].holder.pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_client_of(const struct erg_card_clients *clients, size_t place, uint32_t pid)
{
    return place < clients->count && clients->items[place].holder.pid == pid;
}

static bool holds_kfd(const erg_card *card, uint32_t pid)
{
    for (size_t i = first_client_of(card->clients, pid); is_client_of(card->clients, i, pid); i++)
        if (card->clients->items[i].holder.holds_kfd)
            return true;
    return false;
}

static bool has_drawn(const erg_card *card, uint32_t pid)
{
    for (size_t i = first_client_of(card->clients, pid); is_client_of(card->clients, i, pid); i++)
        for (int engine = 0; engine < ERG_ENGINE_COUNT; engine++)
            if (engine != ERG_ENGINE_COMPUTE &&
                card->clients->items[i].info.engines[engine].busy > 0)
                return true;
    return false;
}

static bool is_substantial(const erg_client *process)
{
    return erg__known(process->memory_bytes) && process->memory_bytes.integer > SLACK_BYTES;
}

/* A ROCm process of ours with memory on the card is in the card's list. If each has only one, and
 * their memory agrees, they are the same. Returns its PID, or 0. */
static uint32_t by_elimination(const erg_card *card, const erg_gpu_sample *sample,
                               const erg_compute_user *user)
{
    const erg_compute_users *users = &card->clients->users;
    const erg_client *only = NULL;
    size_t ours = 0;
    for (size_t i = 0; users->count == 1 && i < sample->client_count; i++) {
        const erg_client *process = &sample->clients[i];
        if (process->claim.space == ERG_PIDS_OURS && is_substantial(process) &&
            holds_kfd(card, process->claim.pid)) {
            only = process;
            ours++;
        }
    }
    if (ours != 1 || !erg__known(user->bytes))
        return 0;
    int64_t apart = llabs(only->memory_bytes.integer - user->bytes.integer);
    return apart <= SLACK_BYTES + user->bytes.integer / 20 ? only->claim.pid : 0;
}

static erg_claim claim_of(const erg_drm *drm, const erg_card *card, const erg_gpu_sample *sample,
                          const erg_compute_user *user)
{
    erg_claim claim = {.pid = user->host_pid, .witness = ERG_BY_KERNEL};
    erg_machine *machine = drm->system->machine;
    if (!drm->system->in_pid_namespace)
        return claim;
    size_t holder = erg__index_find(&card->clients->holders, user->pasid);
    uint32_t pid = holder == ERG_NO_PLACE ? 0 : (uint32_t)holder;
    if (!pid && machine->own_pid) {
        erg_value own = machine->own_pid(machine, user->host_pid);
        pid = erg__known(own) && holds_kfd(card, (uint32_t)own.integer) ? (uint32_t)own.integer : 0;
    } else if (!pid) {
        pid = by_elimination(card, sample, user);
    }
    claim.pid = pid ? pid : claim.pid;
    claim.space = pid ? ERG_PIDS_OURS : ERG_PIDS_HOST;
    return claim;
}

/* Both count the same buffers, so the larger figure stands, not the sum. */
static void merge(const erg_card *card, erg_client *process, const erg_compute_user *user)
{
    erg_value *bytes = &process->memory_bytes, *use = &process->use_percent[ERG_USE_SM];
    process->kinds =
        ERG_KIND_COMPUTE | (has_drawn(card, process->claim.pid) ? ERG_KIND_GRAPHICS : 0);
    if (!erg__known(*bytes) || (erg__known(user->bytes) && user->bytes.integer > bytes->integer))
        *bytes = user->bytes;
    *use = erg__known(user->use_percent) ? erg__busier(user->use_percent, *use) : user->use_percent;
}

/* The first `listed` of the sample's clients are those with descriptors, which are in order. */
static bool add_user(const erg_drm *drm, const erg_card *card, const erg_compute_user *user,
                     size_t listed, erg_gpu_sample *into)
{
    erg_claim claim = claim_of(drm, card, into, user);
    erg_client *process = listed == 0 ? NULL
                                      : bsearch(&(erg_client){.claim = claim}, into->clients,
                                                listed, sizeof *process, by_claim);
    if (process) {
        merge(card, process, user);
        return true;
    }
    if (!ERG_RESERVE(into->clients, into->client_capacity, into->client_count + 1))
        return false;
    const erg_value none = erg__missing(ERG_UNSUPPORTED);
    into->clients[into->client_count++] = (erg_client){
        claim, ERG_KIND_COMPUTE, -1, user->bytes, {user->use_percent, none, none, none}};
    return true;
}

/* ROCm opens every GPU, and mostly uses few. Where it does use one and was not matched, its
 * descriptor's 0% says nothing. Returns whether the process belongs in the list. */
static bool settle_unmatched(const erg_card *card, erg_client *process, bool may_be_unmatched)
{
    if (process->claim.space != ERG_PIDS_OURS || (process->kinds & ERG_KIND_COMPUTE) ||
        !holds_kfd(card, process->claim.pid))
        return true;
    if (!is_substantial(process))
        return has_drawn(card, process->claim.pid) || !erg__known(process->memory_bytes);
    if (may_be_unmatched)
        merge(card, process,
              &(erg_compute_user){.bytes = process->memory_bytes,
                                  .use_percent = erg__missing(ERG_HIDDEN)});
    return true;
}

static bool find_holders(struct erg_card_clients *clients)
{
    erg__index_clear(&clients->holders);
    for (size_t i = 0; i < clients->count; i++) {
        const erg_drm_client *client = &clients->items[i];
        if (client->info.pasid &&
            !erg__index_put(&clients->holders, client->info.pasid, client->holder.pid))
            return false;
    }
    return true;
}

erg_status erg__card_add_compute(const erg_drm *drm, erg_card *card, erg_gpu_sample *into)
{
    erg_compute_users *users = &card->clients->users;
    users->count = 0;
    erg_status status = card->driver->list_compute(card, drm->system->sysfs, users);
    if (!find_holders(card->clients))
        return ERG_FAILED;
    for (size_t i = 0, listed = into->client_count; i < users->count; i++)
        if (!add_user(drm, card, &users->items[i], listed, into))
            status = ERG_FAILED;

    bool may_be_unmatched = status != ERG_OK;
    for (size_t i = 0; i < into->client_count; i++)
        may_be_unmatched = may_be_unmatched || into->clients[i].claim.space == ERG_PIDS_HOST;
    size_t kept = 0;
    for (size_t i = 0; i < into->client_count; i++)
        if (settle_unmatched(card, &into->clients[i], may_be_unmatched))
            into->clients[kept++] = into->clients[i];
    into->client_count = kept;
    if (kept > 1)
        qsort(into->clients, kept, sizeof *into->clients, by_claim);
    return status;
}
