#include "export/cost.h"

#include "core/text.h"

#include <string.h>

void erg__put_currency(erg_buffer *out, const char *currency, const erg_look *look)
{
    erg__put_visible(out, look->ascii && strcmp(currency, "€") == 0 ? "EUR" : currency,
                     look->ascii);
}

void erg__put_money(erg_buffer *out, double amount, const char *currency, const erg_look *look)
{
    erg__put_significant(out, amount, 2);
    if (*currency)
        erg__put_char(out, ' ');
    erg__put_currency(out, currency, look);
}

void erg__put_cost(erg_buffer *out, const erg_value *frame_row, int id, const erg_look *look)
{
    erg_value value = frame_row[id], currency = frame_row[ERG_FRAME_CURRENCY];
    erg__put(out, id == ERG_FRAME_COST ? "cost " : "CO2e ");
    if (id == ERG_FRAME_COST && erg__known(value))
        erg__put_money(out, value.real, erg__known(currency) ? currency.text : "", look);
    else
        erg__put_human(out, erg__metric(ERG_FRAME, id), value, look);
}

void erg__put_devices(erg_buffer *out, const char *includes)
{
    static const char *const words[][2] = {{"gpu", "GPU"}, {"cpu", "CPU"}, {"dram", "DRAM"}};
    const char *between = "";
    for (size_t i = 0; i < ERG_LENGTH(words); i++) {
        const char *first = strstr(includes, words[i][0]);
        size_t count = 0;
        for (const char *at = first; at; at = strstr(at + 1, words[i][0]))
            count++;
        if (!first)
            continue;
        first += strlen(words[i][0]);
        if (i + 1 == ERG_LENGTH(words))
            erg__put_format(out, "%s%s", between, words[i][1]);
        else if (count == 1)
            erg__put_format(out, "%s%s %.*s", between, words[i][1], (int)strcspn(first, ";"),
                            first);
        else
            erg__put_format(out, "%s%zu %ss", between, count, words[i][1]);
        between = " + ";
    }
}
