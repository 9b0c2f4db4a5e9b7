/* Between the files that gather, write and read the totals. */
#ifndef ERG_STORE_TOTALS_PARTS_H
#define ERG_STORE_TOTALS_PARTS_H

#include "store/totals.h"

/* The tables of totals, the finest first. */
enum { ERG_LEVELS = 4 };
extern const struct erg_level {
    const char *table;
    int64_t length_s;
    int version; /* of the format that brought it */
} erg__levels[ERG_LEVELS];

/* Their columns after `start` and `account`, which hold whole numbers to save room. */
enum {
    ERG_COLUMN_GPU_MJ,
    ERG_COLUMN_CPU_MJ, /* of a package or of its memory, as the account's device says */
    ERG_COLUMN_GPU_MS,
    ERG_COLUMN_HELD_MS,
    ERG_COLUMN_UNREAD_MS,
    ERG_COLUMN_COST,
    ERG_COLUMN_CO2E,
    ERG_COLUMNS
};

/* The member of `sums` that a column holds, and how many of the column's units make one of it. */
erg_value *erg__column_of(erg_sums *sums, int column, erg_device_kind kind, double *scale);

/* The texts of `accounts`, in the order of its columns. The first are those of erg_by. */
enum {
    ERG_ACCOUNT_HIDDEN = ERG_BY_GPU,
    ERG_ACCOUNT_PART,
    ERG_ACCOUNT_DEVICE,
    ERG_ACCOUNT_UUID,
    ERG_ACCOUNT_NAME,
    ERG_ACCOUNT_METHOD,
    ERG_ACCOUNT_TEXTS
};
#define ERG_ACCOUNT_COLUMNS \
    "user, job, container, command, hidden, part, device, uuid, name, method"

/* One for each bit of the methods in report.h. */
enum { ERG_METHODS = 5 };
extern const char *const erg__method_words[ERG_METHODS];

/* Its key holds its texts, each ended by a zero, and unless it is NULL with a '+' before it. */
typedef struct {
    erg_device_kind kind;
    int64_t id;
    bool is_stored; /* an id from a transaction that was rolled back is void */
    bool has_cells;
} erg_kept_account;

typedef struct {
    erg_kept_account *account;
    int64_t start_s;
    erg_sums sums;
    int64_t stored[ERG_COLUMNS]; /* only the rest is added, so rounding does not pile up */
    bool has_news;
} erg_cell;

struct erg_kept_stretch {
    erg_stretch stretch;
    int64_t id;
    bool is_stored;
};

#endif
