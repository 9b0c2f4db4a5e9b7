#include "net/counters.h"

#include <stdio.h>

typedef struct {
    erg_value sums[ERG_USE_AMOUNTS];
    int64_t since_ns;
    double seen_s;
} erg_account;

/* Prometheus and Kubernetes put `job` and `container` on every series themselves. */
static const struct {
    char name[12], label[16];
} kinds[ERG_BY_COUNT] = {
    [ERG_BY_USER] = {"user", "user"},
    [ERG_BY_JOB] = {"job", "job_id"},
    [ERG_BY_CONTAINER] = {"container", "container_name"},
    [ERG_BY_COMMAND] = {"command", "command"},
    [ERG_BY_GPU] = {"device", "device"},
};

static const struct {
    char name[20], help[64];
} amounts[ERG_USE_AMOUNTS] = {
    [ERG_GPU_J] = {"energy_joules", "GPU energy; how it is shared is an estimate"},
    [ERG_CPU_J] = {"cpu_energy_joules", "CPU energy; how it is shared is an estimate"},
    [ERG_DRAM_J] = {"dram_energy_joules", "Energy of a CPU package's memory"},
    [ERG_GPU_S] = {"gpu_seconds", "GPU time; a shared GPU's is split by memory"},
    [ERG_HELD_S] = {"held_gpu_seconds", "The part of the GPU time in which the GPU was held idle"},
    [ERG_UNREAD_S] = {"unread_seconds", "Time for which the energy could not be told"},
};

const char *erg__account_kind(erg_by by)
{
    return kinds[by].name;
}

const char *erg__account_amount(erg_amount amount)
{
    return amounts[amount].name;
}

const char *erg__account_label(erg_by by)
{
    return kinds[by].label;
}

/* A key is one word, a blank and a name. The word is a device's part, or why there is no name. */
static void put_key(erg_counters *self, const erg_use *use, erg_by by)
{
    erg__buffer_clear(&self->key);
    if (by == ERG_BY_GPU) {
        erg__put(&self->key, erg__part_names[use->part]);
        erg__put_char(&self->key, ' ');
        erg__put(&self->key, erg__device_names[use->kind]);
        erg__put_integer(&self->key, use->device);
        return;
    }
    erg_value name = erg__use_key(use, by, &self->scratch);
    if (erg__known(name) && !*name.text)
        name = erg__missing(ERG_HIDDEN);
    erg__put(&self->key, erg__known(name) ? "" : erg_status_name(name.status));
    erg__put_char(&self->key, ' ');
    /* Names that their labels would not tell apart must share an account. */
    if (erg__known(name))
        erg__put_label_value(&self->key, name.text);
}

static erg_account *find(erg_counters *self, erg_by by)
{
    static const char others[] = "too_many ";
    erg_keys *accounts = &self->accounts[by];
    if (accounts->count < ERG_MAX_ACCOUNTS)
        return erg__keyed(accounts, self->key.data, self->key.length, sizeof(erg_account));
    erg_account *account = erg__keyed_already(accounts, self->key.data, self->key.length);
    return account ? account : erg__keyed(accounts, others, strlen(others), sizeof *account);
}

static bool book(erg_counters *self, const erg_use *use, erg_by by)
{
    put_key(self, use, by);
    erg_account *account = self->key.failed ? NULL : find(self, by);
    if (!account)
        return false;
    if (account->since_ns == 0)
        account->since_ns = self->last_ns;
    account->seen_s = self->watched_s;
    for (int amount = 0; amount < ERG_USE_AMOUNTS; amount++)
        erg__add_amount(&account->sums[amount], use->amounts[amount], 1);
    return true;
}

static bool is_recent(const void *account, const void *counters)
{
    const erg_counters *self = counters;
    return self->watched_s - ((const erg_account *)account)->seen_s <= self->expiry_s;
}

bool erg__counters_add(erg_counters *self, const erg_frame *frame)
{
    bool fine = erg__usage_step(&self->usage, frame);
    self->watched_s += erg__seconds(self->usage.length_ns);
    for (size_t i = 0; i < self->usage.count; i++) {
        const erg_use *use = &self->usage.uses[i];
        for (int by = 0; by < ERG_BY_COUNT; by++)
            if (by == ERG_BY_GPU || use->part == ERG_PART_PROCESS)
                fine = book(self, use, by) && fine;
    }
    for (int by = 0; by < ERG_BY_COUNT; by++)
        erg__keys_sift(&self->accounts[by], is_recent, self);
    self->last_ns = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer;
    self->first_ns = self->first_ns ? self->first_ns : self->last_ns;
    return fine;
}

/* With this label a counter that starts again is another series, and a query can tell that it
 * began at 0 even though no scrape saw it there. */
static void label_since(erg_exposition *page, int64_t wall_ns)
{
    char text[32];
    snprintf(text, sizeof text, "%lld.%03d", (long long)(wall_ns / ERG_NS_PER_S),
             (int)(wall_ns % ERG_NS_PER_S / ERG_NS_PER_MS));
    erg__label(page, "since", text);
}

static void label_account(erg_exposition *page, erg_by by, const erg_account *account)
{
    const char *key = erg__key_of(account), *name = strchr(key, ' ') + 1;
    char word[24];
    snprintf(word, sizeof word, "%.*s", (int)(name - 1 - key), key);
    erg__label_escaped(page, kinds[by].label, name);
    erg__label(page, by == ERG_BY_GPU ? "part" : "reason", word);
    label_since(page, account->since_ns);
}

static void put_accounts(erg_exposition *page, erg_by by, const erg_keys *accounts)
{
    erg__forget_rows(page);
    for (size_t row = 0; row < accounts->count; row++) {
        label_account(page, by, erg__keyed_at(accounts, row));
        erg__keep_row(page);
    }
    for (int amount = 0; amount < ERG_USE_AMOUNTS; amount++) {
        erg__family(page, "counter", amounts[amount].help, NULL,
                    ERG_PARTS("ergtop_", kinds[by].name, "_", amounts[amount].name, "_total"));
        for (size_t row = 0; row < accounts->count; row++) {
            const erg_account *account = erg__keyed_at(accounts, row);
            if (erg__known(account->sums[amount]))
                erg__series(page, row, account->sums[amount].real, 3);
        }
    }
}

void erg__put_counters(erg_exposition *page, const erg_counters *self)
{
    erg__family(page, "counter", "Time that the accounts cover", NULL,
                ERG_PARTS("ergtop_watched_seconds_total"));
    label_since(page, self->first_ns);
    erg__series(page, ERG_NO_ROW, self->watched_s, 3);
    for (int by = 0; by < ERG_BY_COUNT; by++)
        put_accounts(page, by, &self->accounts[by]);
}

void erg__counters_free(erg_counters *self)
{
    erg__usage_free(&self->usage);
    for (int by = 0; by < ERG_BY_COUNT; by++)
        erg__keys_free(&self->accounts[by]);
    erg__buffer_free(&self->scratch);
    erg__buffer_free(&self->key);
}
