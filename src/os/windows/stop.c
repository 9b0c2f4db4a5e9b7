#include "os/stop.h"

#include "os/windows/port.h"

#include <stdatomic.h>

static atomic_bool asked;

static BOOL WINAPI note(DWORD event)
{
    bool again = atomic_exchange(&asked, true);
    /* When the console closes, we end as soon as this returns, and otherwise after 5 s. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return !again;
}

void erg__os_catch_stop(void)
{
    SetConsoleCtrlHandler(note, TRUE);
}

bool erg__os_stop_asked(void)
{
    return atomic_load(&asked);
}
