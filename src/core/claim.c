#include "core/claim.h"

#include <string.h>

int erg__claim_order(const erg_claim *a, const erg_claim *b)
{
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    if (a->space != b->space)
        return a->space < b->space ? -1 : 1;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (a->twin > b->twin) - (a->twin < b->twin);
}
