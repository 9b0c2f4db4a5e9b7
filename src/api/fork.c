/* Only the library's users fork and then go on to call a driver. The program leaves this file out,
 * as nothing refers to it, and so starts its commands without waiting for one. */
#include "os/fork.h"

__attribute__((constructor)) static void on_load(void)
{
    erg__os_guard_forks();
}
