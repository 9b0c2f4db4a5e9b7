/* A process for a GPU's list. It ignores its arguments, so they can be anything. It closes its
 * output once it runs, sleeps (or, with OCCUPANT_SPINS set, spins), and ends with its input. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    int timeout_ms = getenv("OCCUPANT_SPINS") ? 0 : -1;
    close(STDOUT_FILENO);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) <= 0) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    }
    return 0;
}
