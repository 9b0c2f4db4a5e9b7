/* Adding up. The period is read piece by piece, each within one bin and under one given rate. */
#include "core/parse.h"
#include "core/slice.h"
#include "core/text.h"
#include "core/words.h"
#include "report/report_parts.h"

#include <stdlib.h>
#include <string.h>

const char *const erg__break_names[] = {NULL, "not_recording", "clock_step", "no_frames",
                                        "not_scraped"};

void erg__add_sums(erg_sums *sums, const erg_sums *more)
{
    for (erg_amount amount = 0; amount < ERG_USE_AMOUNTS; amount++)
        erg__add_amount(&sums->amounts[amount], more->amounts[amount], 1);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        erg__add_amount(&sums->charges[kind], more->charges[kind], 1);
}

erg_value erg__energy_j(const erg_value amounts[ERG_USE_AMOUNTS])
{
    erg_value sum_j = {0};
    for (erg_amount amount = ERG_GPU_J; amount <= ERG_DRAM_J; amount++)
        erg__add_amount(&sum_j, amounts[amount], 1);
    return sum_j;
}

void erg__report_add_stretch(erg_report *report, const erg_stretch *stretch)
{
    if (ERG_RESERVE(report->stretches, report->stretch_capacity, report->stretch_count + 1))
        report->stretches[report->stretch_count++] = *stretch;
    else
        report->failed = true;
}

erg_report_host *erg__report_add_host(erg_report *report, const char *name)
{
    return erg__keyed(&report->hosts, name, strlen(name), sizeof(erg_report_host));
}

static erg_report_row *row_of(erg_report *report, const erg_account_facts *facts)
{
    erg_buffer *key = &report->scratch;
    erg_status status = report->query.by == ERG_BY_GPU ? ERG_OK : facts->key.status;
    erg__buffer_clear(key);
    erg__put_char(key, (char)('a' + status));
    if (report->query.by == ERG_BY_GPU && facts->host)
        erg__put_format(key, "%s:%d", facts->host, facts->device);
    else if (report->query.by == ERG_BY_GPU)
        erg__put_integer(key, facts->device);
    else if (status == ERG_OK)
        erg__put_valid(key, facts->key.text);
    size_t size = sizeof(erg_report_row) + report->bin_count * sizeof(double);
    erg_report_row *row =
        key->failed ? NULL : erg__keyed(&report->row_keys, key->data, key->length, size);
    if (row) {
        row->key = (erg_value){status, .text = erg__key_of(row) + 1};
        row->bins_j = (double *)(row + 1);
    }
    return row;
}

bool erg__read_device_name(const char *name, erg_account_facts *facts)
{
    for (facts->kind = 0; facts->kind < ERG_DEVICE_KINDS; facts->kind++) {
        erg_slice rest = erg__slice(name);
        uint64_t number;
        if (erg__slice_skip(&rest, erg__device_names[facts->kind]) &&
            erg__parse_unsigned(rest.text, &number) && number <= UINT16_MAX) {
            facts->device = (int)number;
            return true;
        }
    }
    return false;
}

static erg_report_device *device_of(erg_report *report, const erg_account_facts *facts)
{
    const int64_t key[] = {facts->kind, facts->device, (intptr_t)facts->host};
    erg_report_device *device =
        erg__keyed(&report->device_keys, (const char *)key, sizeof key, sizeof *device);
    if (!device)
        return NULL;
    device->host = facts->host;
    device->kind = facts->kind;
    device->number = facts->device;
    device->methods |= facts->methods;
    if (facts->name)
        erg__copy_text(device->name, sizeof device->name, facts->name);
    if (facts->uuid) {
        device->was_replaced |=
            *device->uuid && strncmp(device->uuid, facts->uuid, sizeof device->uuid - 1) != 0;
        erg__copy_text(device->uuid, sizeof device->uuid, facts->uuid);
    }
    return device;
}

erg_report_account erg__report_account(erg_report *report, const erg_account_facts *facts)
{
    /* A GPU that nobody used has a row too. */
    bool is_process = facts->part == ERG_PART_PROCESS;
    bool has_row = report->query.by == ERG_BY_GPU ? facts->kind == ERG_DEVICE_GPU
                                                  : is_process && !facts->lacks_key;
    erg_report_row *row = has_row ? row_of(report, facts) : NULL;
    erg_report_device *device = facts->lacks_device ? NULL : device_of(report, facts);
    report->failed = report->failed || (!device && !facts->lacks_device) || (has_row && !row);
    if (device && report->query.by == ERG_BY_GPU)
        device->row = row;
    return (erg_report_account){facts->part, is_process ? row : NULL, device};
}

/* At the given rate for what is being read. */
static erg_value charge_for(erg_report *report, int kind, erg_value energy_j)
{
    erg_pricing *pricing = &report->pricing[kind];
    if (erg__known(report->rates[kind])) {
        energy_j.real *= report->rates[kind].real / ERG_J_PER_KWH;
    } else if (erg__known(energy_j) && pricing->status == ERG_OK) {
        pricing->status = ERG_UNSUPPORTED;
        pricing->lacking_ns = report->lacking_ns[kind];
    }
    return energy_j;
}

/* The sums that an account adds to. */
typedef struct {
    erg_sums *sums[4];
    size_t count;
} books;

static books books_of(erg_report *report, erg_report_account account)
{
    books found = {0};
    if (account.device) {
        found.sums[found.count++] = &report->parts[account.part];
        found.sums[found.count++] = &account.device->parts[account.part];
    }
    if (account.row)
        found.sums[found.count++] = &account.row->sums;
    if (account.device && report->bin < report->bin_count)
        found.sums[found.count++] = &report->bins[report->bin].parts[account.part];
    return found;
}

void erg__report_charge(erg_report *report, erg_report_account account, erg_value energy_j)
{
    books into = books_of(report, account);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        if (!report->pricing[kind].given)
            continue;
        erg_value charge = charge_for(report, kind, energy_j);
        for (size_t i = 0; i < into.count; i++)
            erg__add_amount(&into.sums[i]->charges[kind], charge, 1);
    }
}

void erg__report_book(erg_report *report, erg_report_account account, const erg_sums *sums)
{
    erg_value energy_j = erg__energy_j(sums->amounts);
    erg_sums kept = *sums;
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        if (report->pricing[kind].given)
            kept.charges[kind] = erg__missing(ERG_UNREAD);
    books into = books_of(report, account);
    for (size_t i = 0; i < into.count; i++)
        erg__add_sums(into.sums[i], &kept);
    if (!report->charges_later)
        erg__report_charge(report, account, energy_j);
    if (account.row && report->bin < report->bin_count && erg__known(energy_j))
        account.row->bins_j[report->bin] += energy_j.real;
}

static int64_t end_of_bin_s(erg_report *report, int grain_s, int64_t from_s, int64_t to_s)
{
    while (report->bin + 1 < report->bin_count && report->bins[report->bin].to_s <= from_s)
        report->bin++;
    if (report->bin + 1 < report->bin_count)
        to_s = erg__earlier(to_s, report->bins[report->bin].to_s);
    return erg__later(erg__floor_to(to_s, grain_s), from_s + grain_s);
}

/* A grain in which a rate changes is a piece of its own, at the mean rate. */
static int64_t end_of_piece_s(const erg_report *report, int grain_s, int64_t from_s, int64_t to_s)
{
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        if (report->pricing[kind].given)
            to_s = erg__rates_change_s(report->pricing[kind].given, from_s, to_s);
    return erg__later(erg__floor_to(to_s, grain_s), from_s + grain_s);
}

static bool read_bin(erg_report *report, erg_report_source *source, int64_t from_s, int64_t to_s,
                     erg_buffer *why)
{
    bool later = report->charges_later =
        source->read_energy && end_of_piece_s(report, source->grain_s, from_s, to_s) < to_s;
    if (later && !source->read(source, report, from_s, to_s, why))
        return false;
    for (int64_t end_s; from_s < to_s && !report->failed; from_s = end_s) {
        end_s = end_of_piece_s(report, source->grain_s, from_s, to_s);
        for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
            if (report->pricing[kind].given)
                report->rates[kind] =
                    erg__rates_mean(report->pricing[kind].given, from_s * ERG_NS_PER_S,
                                    end_s * ERG_NS_PER_S, &report->lacking_ns[kind]);
        if (!(later ? source->read_energy : source->read)(source, report, from_s, end_s, why))
            return false;
    }
    return true;
}

static bool read_all(erg_report *report, erg_report_source *source, int64_t from_s, int64_t to_s,
                     erg_buffer *why)
{
    for (int64_t end_s; from_s < to_s && !report->failed; from_s = end_s) {
        end_s = end_of_bin_s(report, source->grain_s, from_s, to_s);
        if (!read_bin(report, source, from_s, end_s, why))
            return false;
    }
    return true;
}

static int order(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_index(const void *left, const void *right)
{
    const erg_report_row *a = *(erg_report_row *const *)left, *b = *(erg_report_row *const *)right;
    return erg__compare_names(a->key.text, b->key.text);
}

static int by_energy(const void *left, const void *right)
{
    const erg_report_row *a = *(erg_report_row *const *)left, *b = *(erg_report_row *const *)right;
    int first = order(erg__energy_j(b->sums.amounts).real, erg__energy_j(a->sums.amounts).real);
    int second = order(b->sums.amounts[ERG_GPU_S].real, a->sums.amounts[ERG_GPU_S].real);
    return first ? first : second ? second : strcmp(erg__key_of(a), erg__key_of(b));
}

static int by_number(const void *left, const void *right)
{
    const erg_report_device *a = *(erg_report_device *const *)left;
    const erg_report_device *b = *(erg_report_device *const *)right;
    if (a->kind != b->kind)
        return order(a->kind, b->kind);
    return a->row && b->row     ? erg__compare_names(a->row->key.text, b->row->key.text)
           : a->host != b->host ? erg__compare_names(a->host, b->host)
                                : order(a->number, b->number);
}

static void *sorted(erg_report *report, const erg_keys *keys, size_t *count,
                    int (*compare)(const void *, const void *))
{
    void **items = (void **)calloc(keys->count + 1, sizeof *items);
    report->failed = report->failed || !items;
    if (!items)
        return NULL;
    for (*count = 0; *count < keys->count; ++*count)
        items[*count] = erg__keyed_at(keys, *count);
    qsort((void *)items, *count, sizeof *items, compare);
    return (void *)items;
}

/* Where a GPU was read and no process had any of something, they had none. */
static void settle_gpu_rows(erg_report *report)
{
    for (size_t i = 0; i < report->row_count && i < report->device_count; i++) {
        const erg_sums *parts = report->devices[i]->parts;
        erg_sums *sums = &report->rows[i]->sums;
        bool was_seen = erg__known(parts[ERG_PART_IDLE].amounts[ERG_GPU_S]) ||
                        erg__known(parts[ERG_PART_UNATTRIBUTED].amounts[ERG_GPU_S]);
        if (!was_seen || erg__known(sums->amounts[ERG_GPU_S]) ||
            erg__known(sums->amounts[ERG_UNREAD_S]))
            continue;
        for (erg_part part = ERG_PART_IDLE; part <= ERG_PART_UNATTRIBUTED; part++) {
            erg__add_amount(&sums->amounts[ERG_GPU_J], parts[part].amounts[ERG_GPU_J], 0);
            erg__add_amount(&sums->amounts[ERG_CPU_J], report->parts[part].amounts[ERG_CPU_J], 0);
            for (erg_amount amount = ERG_GPU_S; amount <= ERG_HELD_S; amount++)
                erg__add_amount(&sums->amounts[amount], parts[part].amounts[ERG_GPU_S], 0);
            for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
                erg__add_amount(&sums->charges[kind], parts[part].charges[kind], 0);
        }
    }
}

bool erg__report_make(erg_report *report, erg_report_source *source, erg_buffer *why)
{
    int64_t from_s, to_s;
    if (!source->list(source, report, why))
        return false;
    erg__report_survey(report, source->grain_s, &from_s, &to_s);
    if (report->query.wants_bins && from_s < to_s)
        erg__report_lay_bins(report, source->grain_s);
    if (!read_all(report, source, from_s, to_s, why))
        return false;

    bool by_gpu = report->query.by == ERG_BY_GPU;
    report->rows = (erg_report_row **)sorted(report, &report->row_keys, &report->row_count,
                                             by_gpu ? by_index : by_energy);
    report->devices = (erg_report_device **)sorted(report, &report->device_keys,
                                                   &report->device_count, by_number);
    if (by_gpu)
        settle_gpu_rows(report);
    erg__report_explain(report);
    if (report->failed)
        erg__put(why, "out of memory");
    return !report->failed;
}

void erg__report_free(erg_report *report)
{
    erg__keys_free(&report->hosts);
    erg__keys_free(&report->row_keys);
    erg__keys_free(&report->device_keys);
    erg__buffer_free(&report->scratch);
    free((void *)report->rows);
    free((void *)report->devices);
    free(report->bins);
    free(report->gaps);
    free(report->notices);
    free(report->stretches);
    *report = (erg_report){0};
}
