/* Gathering frames into minutes. Lengths come from the monotonic clock, and only their place from
 * the wall clock, so a step of that moves totals but neither makes nor loses any. */
#include "core/overlap.h"
#include "core/predicates.h"
#include "core/text.h"
#include "report/report_parts.h"
#include "report/usage_parts.h"
#include "store/totals_parts.h"

#include <stdlib.h>

#define MINUTE_NS (ERG_MINUTE_S * ERG_NS_PER_S)

/* Two clocks are never read at one instant, and the wall clock is slewed by up to a twelfth. */
#define SMALLEST_STEP_NS ERG_NS_PER_S

const char *const erg__method_words[] = {"integrated", "whole_host", "with_cpu", "in_packages",
                                         "with_others"};

static const int rate_ids[ERG_RATE_KINDS] = {ERG_FRAME_PRICE, ERG_FRAME_CARBON};

/* What of a step lies in one minute. */
typedef struct {
    int64_t from_ns, to_ns;
    double share;
    const erg_value *rates;
} piece;

static void put_text(erg_buffer *key, erg_value value)
{
    if (erg__known(value)) {
        erg__put_char(key, '+');
        erg__put(key, value.text);
    }
    erg__put_bytes(key, "", 1);
}

/* Those of `words` whose bits are set, joined as a frame's lists are. */
static void put_words(erg_buffer *key, unsigned bits, const char *const *words)
{
    char before = '+';
    for (; bits; bits >>= 1, words++) {
        if (bits & 1) {
            erg__put_format(key, "%c%s", before, *words);
            before = ';';
        }
    }
    erg__put_bytes(key, "", 1);
}

static unsigned methods_of(const erg_use *use)
{
    const erg_value *row = use->device_row;
    if (use->kind != ERG_DEVICE_GPU)
        return erg__is_true(row[ERG_CPU_WHOLE_HOST]) ? ERG_METHOD_WHOLE_HOST : 0;
    unsigned sharing = use->is_in_packages      ? ERG_METHOD_IN_PACKAGES
                       : erg__includes_cpu(row) ? ERG_METHOD_WITH_CPU
                       : erg__shares_power(row) ? ERG_METHOD_WITH_OTHERS
                                                : 0;
    return sharing |
           (erg__is_word(row[ERG_GPU_ENERGY_METHOD], "integrated") ? ERG_METHOD_INTEGRATED : 0);
}

static erg_kept_account *account_of(erg_minutes *self, const erg_use *use)
{
    const erg_value none = erg__missing(ERG_NONE);
    erg_buffer *key = &self->key;
    unsigned hidden = 0;
    erg__buffer_clear(key);
    for (erg_by by = 0; by < ERG_BY_GPU; by++) {
        erg_value name = erg__use_key(use, by, &self->scratch);
        hidden |= (unsigned)erg__is_reason(name.status) << by;
        put_text(key, name);
    }
    put_words(key, hidden, erg__by_names);
    put_text(key, erg__text(erg__part_names[use->part]));
    erg__put_format(key, "+%s%d", erg__device_names[use->kind], use->device);
    put_text(key, none);
    bool is_gpu = use->kind == ERG_DEVICE_GPU && use->device_row, is_device = !use->process_row;
    put_text(key, is_gpu ? use->device_row[ERG_GPU_UUID] : none);
    put_text(key, is_gpu && is_device ? use->device_row[ERG_GPU_NAME] : none);
    put_words(key, is_device && use->device_row ? methods_of(use) : 0, erg__method_words);

    erg_kept_account *account =
        key->failed ? NULL : erg__keyed(&self->accounts, key->data, key->length, sizeof *account);
    if (account)
        account->kind = use->kind;
    return account;
}

static void book(erg_minutes *self, const erg_use *use, erg_kept_account *account, piece part)
{
    int64_t start_s = erg__floor_to(part.from_ns, MINUTE_NS) / ERG_NS_PER_S;
    const int64_t key[] = {(int64_t)(intptr_t)account, start_s};
    erg_cell *cell =
        account ? erg__keyed(&self->cells, (const char *)key, sizeof key, sizeof *cell) : NULL;
    if (!cell) {
        self->failed = true;
        return;
    }
    cell->account = account;
    cell->start_s = start_s;
    cell->has_news = true;

    /* The time before a late frame is a gap, and the record says so. */
    for (erg_amount amount = 0; amount < ERG_USE_AMOUNTS; amount++)
        if (!self->usage.is_late || amount != ERG_GPU_S)
            erg__add_amount(&cell->sums.amounts[amount], use->amounts[amount], part.share);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        if (erg__known(part.rates[kind]))
            erg__add_amount(&cell->sums.charges[kind], erg__energy_j(use->amounts),
                            part.share * part.rates[kind].real / ERG_J_PER_KWH);
}

static bool says_anything(const erg_use *use)
{
    for (erg_amount amount = 0; amount < ERG_USE_AMOUNTS; amount++)
        if (erg__known(use->amounts[amount]))
            return true;
    return false;
}

static bool is_alike(const erg_stretch *a, const erg_stretch *b)
{
    return a->devices == b->devices && a->simulated == b->simulated &&
           a->has_rate[ERG_PRICE] == b->has_rate[ERG_PRICE] &&
           a->has_rate[ERG_CARBON] == b->has_rate[ERG_CARBON] &&
           strcmp(a->currency, b->currency) == 0 && strcmp(a->host, b->host) == 0;
}

static void extend(erg_minutes *self, const erg_frame *frame, piece part, erg_break after)
{
    const erg_value *row = erg__row(frame, ERG_FRAME, 0);
    erg_value host = erg__row(frame, ERG_HOST, 0)[ERG_HOST_NAME], money = row[ERG_FRAME_CURRENCY];
    erg_stretch next = {
        .from_ms = erg__floor_div(part.from_ns, ERG_NS_PER_MS),
        .to_ms = erg__floor_div(part.to_ns, ERG_NS_PER_MS),
        .after = self->stretch_count == 0 ? ERG_BREAK_START : after,
        .devices = (int)(erg__rows(frame, ERG_GPUS) + erg__rows(frame, ERG_CPUS)),
        .simulated = erg__is_true(row[ERG_FRAME_SIMULATED]),
        .has_rate = {erg__known(part.rates[ERG_PRICE]), erg__known(part.rates[ERG_CARBON])},
    };
    erg__copy_text(next.host, sizeof next.host, erg__known(host) ? host.text : "");
    erg__copy_text(next.currency, sizeof next.currency, erg__known(money) ? money.text : "");
    size_t count = self->stretch_count;
    if (next.after == ERG_BREAK_NONE && is_alike(&self->stretches[count - 1].stretch, &next))
        self->stretches[count - 1].stretch.to_ms = next.to_ms;
    else if (ERG_RESERVE(self->stretches, self->stretch_capacity, count + 1))
        self->stretches[self->stretch_count++] = (struct erg_kept_stretch){.stretch = next};
    else
        self->failed = true;
}

static void book_piece(erg_minutes *self, const erg_frame *frame, piece part, erg_break after)
{
    extend(self, frame, part, after);
    for (const erg_use *use = self->usage.uses; use < self->usage.uses + self->usage.count; use++)
        if (says_anything(use))
            book(self, use, account_of(self, use), part);
}

/* Rates change on the minute, so the minute that a step ends in has those of its last frame, and
 * the one that it begins in those of its first. */
static void book_step(erg_minutes *self, const erg_frame *frame, int64_t to_ns,
                      const erg_value *rates)
{
    int64_t length_ns = self->usage.length_ns;
    bool stepped = llabs(to_ns - length_ns - self->wall_ns) > SMALLEST_STEP_NS + length_ns / 10 ||
                   to_ns < self->wall_ns;
    erg_break after = self->usage.is_late ? ERG_BREAK_LATE
                      : stepped           ? ERG_BREAK_CLOCK
                                          : ERG_BREAK_NONE;
    int64_t from_ns = self->usage.is_late ? to_ns : stepped ? to_ns - length_ns : self->wall_ns;
    int64_t at_ns = from_ns;
    do {
        int64_t minute_end_ns = erg__floor_to(at_ns, MINUTE_NS) + MINUTE_NS;
        piece part = {at_ns, erg__earlier(minute_end_ns, to_ns), 1, rates};
        if (to_ns > from_ns)
            part.share = (double)(part.to_ns - at_ns) / (double)(to_ns - from_ns);
        if (at_ns == self->wall_ns && minute_end_ns <= to_ns)
            part.rates = self->rates;
        book_piece(self, frame, part, at_ns == from_ns ? after : ERG_BREAK_NONE);
        at_ns = part.to_ns;
    } while (at_ns < to_ns);
}

bool erg__minutes_observe(erg_minutes *minutes, const erg_frame *frame)
{
    const erg_value *row = erg__row(frame, ERG_FRAME, 0);
    const erg_value rates[] = {row[rate_ids[ERG_PRICE]], row[rate_ids[ERG_CARBON]]};
    minutes->failed = !erg__usage_step(&minutes->usage, frame);
    if (minutes->usage.length_ns > 0)
        book_step(minutes, frame, row[ERG_FRAME_TIME].integer, rates);
    minutes->wall_ns = row[ERG_FRAME_TIME].integer;
    memcpy(minutes->rates, rates, sizeof rates);
    return !minutes->failed;
}

void erg__minutes_free(erg_minutes *minutes)
{
    erg__usage_free(&minutes->usage);
    erg__keys_free(&minutes->accounts);
    erg__keys_free(&minutes->cells);
    erg__buffer_free(&minutes->key);
    erg__buffer_free(&minutes->scratch);
    free(minutes->stretches);
    *minutes = (erg_minutes){0};
}
