/* Each process's running sums, found by its id. */
#include "core/text.h"
#include "model/energy/attribution.h"

#include <stdlib.h>
#include <string.h>

/* A process that is missing from one list, or leaves a GPU and returns, keeps its account. Only
 * among so many others that are absent does the longest gone lose it. */
enum { MAX_ABSENT = 4096 };

erg_account *erg__account(erg_attribution *self, const erg_value *process, int64_t device,
                          int64_t now_ns, bool *first_this_frame)
{
    const char *id = erg__known(process[ERG_PROCESS_ID]) ? process[ERG_PROCESS_ID].text : "";
    uint64_t key = erg__hash((uint64_t)device << 32, id, strlen(id));
    size_t place = erg__index_find(&self->account_places, key);
    bool first = place == ERG_NO_PLACE || self->accounts[place].seen_ns != now_ns;
    if (place == ERG_NO_PLACE) {
        place = self->account_count++;
        self->accounts[place] = (erg_account){.key = key, .alone_ns = -1};
        erg__index_put(&self->account_places, key, place);
    }
    erg_account *account = &self->accounts[place];
    if (first_this_frame)
        *first_this_frame = first;
    account->seen_ns = now_ns;
    return account;
}

static int by_latest_first(const void *left, const void *right)
{
    const erg_account *a = left, *b = right;
    return (a->seen_ns < b->seen_ns) - (a->seen_ns > b->seen_ns);
}

void erg__accounts_tidy(erg_attribution *self, size_t process_rows)
{
    size_t present = 2 * process_rows;
    if (self->account_count <= present + MAX_ABSENT)
        return;
    qsort(self->accounts, self->account_count, sizeof *self->accounts, by_latest_first);
    self->account_count = present + MAX_ABSENT / 2;
    erg__index_clear(&self->account_places);
    for (size_t place = 0; place < self->account_count; place++)
        erg__index_put(&self->account_places, self->accounts[place].key, place);
}
