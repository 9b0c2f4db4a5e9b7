#include "os/stop.h"

#include "core/value.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool asked;

static void note(int number)
{
    (void)number;
    atomic_store(&asked, true);
}

void erg__os_catch_stop(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < ERG_LENGTH(numbers); i++) {
        struct sigaction before;
        /* What nohup has us ignore stays ignored. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool erg__os_stop_asked(void)
{
    return atomic_load(&asked);
}
