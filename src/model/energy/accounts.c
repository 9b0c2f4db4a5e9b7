/* Each process's running sums, found by its id. */
#include "core/text.h"
#include "model/energy/attribution.h"

#include <stdlib.h>
#include <string.h>

/* A process that is missing from one list, or leaves a GPU and returns, keeps its account. Only
 * among so many others that are absent does the longest gone lose it. */
enum { MAX_ABSENT = 4096 };

static int by_key(const void *left, const void *right)
{
    const erg_account *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static void sort(erg_attribution *self)
{
    if (self->sorted_count < self->account_count)
        qsort(self->accounts, self->account_count, sizeof *self->accounts, by_key);
    self->sorted_count = self->account_count;
}

erg_account *erg__account(erg_attribution *self, const erg_value *process, int64_t device,
                          int64_t now_ns, bool *first_this_frame)
{
    /* New ones gather at the end, and are searched one by one until there are too many. */
    if (self->account_count - self->sorted_count > 32 + self->sorted_count / 8)
        sort(self);
    const char *id = erg__known(process[ERG_PROCESS_ID]) ? process[ERG_PROCESS_ID].text : "";
    erg_account wanted = {.key = erg__hash((uint64_t)device << 32, id, strlen(id)), .alone_ns = -1};
    erg_account *account =
        bsearch(&wanted, self->accounts, self->sorted_count, sizeof wanted, by_key);
    for (size_t i = self->sorted_count; !account && i < self->account_count; i++)
        if (self->accounts[i].key == wanted.key)
            account = &self->accounts[i];
    bool first = !account || account->seen_ns != now_ns;
    if (!account) {
        account = &self->accounts[self->account_count++];
        *account = wanted;
    }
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
    if (self->account_count > present + MAX_ABSENT) {
        qsort(self->accounts, self->account_count, sizeof *self->accounts, by_latest_first);
        self->account_count = present + MAX_ABSENT / 2;
        self->sorted_count = 0;
    }
    sort(self);
}
