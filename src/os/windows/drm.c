#include "os/drm.h"

erg_holders *erg__os_holders_open(void)
{
    return NULL;
}

void erg__os_holders_close(erg_holders *holders)
{
    (void)holders;
}

erg_status erg__os_holders_find(erg_holders *holders, const erg_holding **found, size_t *count)
{
    (void)holders;
    *found = NULL;
    *count = 0;
    return ERG_UNSUPPORTED;
}

void erg__os_holders_recheck(erg_holders *holders, uint32_t pid)
{
    (void)holders, (void)pid;
}

erg_status erg__os_holding_read(const erg_holding *holding, char *text, size_t size)
{
    (void)holding, (void)size;
    text[0] = '\0';
    return ERG_UNSUPPORTED;
}

bool erg__os_has_node(unsigned minor_number)
{
    (void)minor_number;
    return false;
}

void erg__os_read_ids(erg_id_list list, bool (*visit)(const char *line, void *context),
                      void *context)
{
    (void)list, (void)visit, (void)context;
}
