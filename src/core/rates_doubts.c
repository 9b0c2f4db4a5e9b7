/* Files that can be read, but probably do not mean what they would be taken for. */
#include "core/rates_parts.h"
#include "core/text.h"
#include "core/words.h"

#include <math.h>
#include <string.h>

/* No kWh costs this many euros or crowns, though most MWh do. */
#define DEAREST_KWH 10

static bool refuse_heading(const erg_rate_file *file, const char *problem)
{
    size_t row = file->first_row - (file->first_row > 0);
    return erg__refuse_row(file, row, erg__cell(&file->cells, row, file->rate), "%s", problem);
}

/* As in a meter's export, where the money is what each row's energy cost. */
static bool is_bill(const erg_rate_file *file, const char *heading)
{
    if (!erg__find_word(heading, "cost costs *kosten amount betrag charge* spend") ||
        erg__find_word(heading, "unit per rate *price* *preis*"))
        return false;
    for (size_t column = 0; column < file->width; column++) {
        char other[ERG_HEADING_BYTES];
        erg__heading(file, column, other);
        if (erg__find_word(other, "consum* *verbrauch* usage used kwh"))
            return true;
    }
    return false;
}

/* As in "mills/kWh". */
static bool has_strange_unit(const char *heading)
{
    const char *slash = strrchr(heading, '/'), *word = NULL;
    if (!slash || !erg__find_word(slash, "kwh* mwh*"))
        return false;
    for (const char *at = heading; at < slash; at += erg__word_length(at) + !erg__word_length(at))
        word = erg__word_length(at) > 0 ? at : word;
    return word && !erg__word_is(word, erg__word_length(word),
                                 "*price* *preis* prix precio preço prezzo *prijs* *pris* cena "
                                 "hinta *tarif* cost* *kosten rate value vat tax *carbon* co e eq "
                                 "*intensit* *emission*");
}

bool erg__check_rate_heading(const erg_rate_file *file)
{
    char heading[ERG_HEADING_BYTES];
    erg_rate_unit unit = {0};
    erg__heading(file, file->rate, heading);
    erg__read_unit(heading, &unit);
    const char *slash = strrchr(heading, '/');
    if (slash && strncmp(slash + 1 + strspn(slash + 1, " "), "10", 2) == 0 && unit.kwh != 0)
        return refuse_heading(file, "is not per one kWh or MWh; convert the column");
    if (!unit.money && !unit.mass && has_strange_unit(heading))
        return refuse_heading(file, "has a unit that ergtop does not know; write one such as "
                                    "EUR/kWh, ct/kWh or g/kWh");
    if (file->kind == ERG_CARBON && !unit.mass &&
        (strchr(heading, '%') || erg__find_word(heading, "percent* prozent share")))
        return refuse_heading(file, "is a share, not a mass per kWh");
    if (file->kind == ERG_PRICE && unit.kwh == 0 && is_bill(file, heading))
        return refuse_heading(file, "could be what each row's energy cost; if it is per kWh, head "
                                    "it 'price'");
    return true;
}

bool erg__check_rate_size(const erg_rate_file *file, const erg_rate_row *row, const char *currency)
{
    char folded[16];
    erg__fold(folded, sizeof folded, currency);
    if (file->kind != ERG_PRICE || row->amount.unit.kwh != 0 ||
        fabs(row->span.rate) < DEAREST_KWH ||
        !erg__word_is(folded, strlen(folded), "eur € usd $ gbp £ chf cad aud nzd dkk sek nok pln"))
        return true;
    return erg__refuse_row(file, row->row, erg__cell(&file->cells, row->row, file->rate),
                           "is much for a kWh; say in the heading whether it is %s/MWh or %s/kWh",
                           currency, currency);
}

bool erg__check_every_day(const erg_rate_file *file, size_t row)
{
    static const char some_days[] =
        "mon monday* tue tues* wed wednesday* thu thur* fri friday* sat saturday* sun sunday* "
        "weekday* weekend* workday* holiday* summer winter montag dienstag mittwoch donnerstag "
        "freitag samstag sonntag werktag* wochenende sommer";
    for (size_t column = 0; column < file->cells.rows[row].count; column++) {
        char folded[ERG_HEADING_BYTES];
        const char *cell = erg__cell(&file->cells, row, column);
        erg__fold(folded, sizeof folded, cell);
        /* Elsewhere, "FR" and "SA" are places. */
        if (erg__find_word(folded, some_days) ||
            (column == file->from.main && erg__find_word(folded, "mo di mi do fr sa so")))
            return erg__refuse_row(file, row, cell,
                                   "names only some days, but times without dates hold on every "
                                   "day; give each row a date");
    }
    return true;
}
