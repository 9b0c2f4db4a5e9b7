#include "os/fork.h"

/* Nothing forks here. */
uint64_t erg__os_generation(void)
{
    return 0;
}

void erg__os_guard_forks(void)
{
}

void erg__os_driver_enter(void)
{
}

void erg__os_driver_leave(void)
{
}
