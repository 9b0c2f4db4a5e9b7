#include "os/fork.h"

/* Nothing forks here. */
uint64_t erg__os_generation(void)
{
    return 0;
}
