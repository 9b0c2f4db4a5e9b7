/* Keys always come as the console's records. Cells go out as escape sequences where those work,
 * and otherwise into a screen buffer of our own. */
#include "os/terminal.h"

#include "os/nt_console.h"
#include "os/painter.h"
#include "os/windows/port.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define VT_ENTER "\x1b[?1049h\x1b[?25l\x1b[?7l"
#define VT_LEAVE "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l"

enum { MAX_COLUMNS = 1024, MAX_ROWS = 512, GRACE_MS = 2000 };

/* As a shell elsewhere reports SIGHUP and SIGQUIT. */
enum { RUNNING = -1, BY_CTRL_C = 0, BY_CLOSING = 129, BY_CTRL_BREAK = 131 };

struct erg_terminal {
    HANDLE input, found_screen, screen;
    DWORD found_input_mode, found_output_mode;
    bool vt;
    atomic_bool taken, passes_ctrl_c, ctrl_c_typed;
    atomic_int exit_status;
    LPTOP_LEVEL_EXCEPTION_FILTER found_filter;
    void (*found_abort)(int);

    erg_painter painter;
    SMALL_RECT window; /* as the last event left it */
    bool resized;
    WORD plain;
    uint16_t half_key;
    erg_key held_key;
    WORD repeats;
    uint32_t buttons;
    COORD pointer;
};

/* Handlers can reach nothing else. They run on threads of their own, so the events stay open. */
static erg_terminal the_terminal;
static HANDLE wakeup, closed;

/* ---- Taking the console and giving it back; handlers may call these ---- */

static void restore_input(const erg_terminal *terminal)
{
    /* What was typed for us must not reach the shell. */
    FlushConsoleInputBuffer(terminal->input);
    SetConsoleMode(terminal->input, terminal->found_input_mode);
}

static void give_back(erg_terminal *terminal)
{
    if (!atomic_exchange(&terminal->taken, false))
        return;
    restore_input(terminal);
    if (terminal->vt) {
        erg__windows_console_write(terminal->screen, VT_LEAVE, strlen(VT_LEAVE));
        SetConsoleMode(terminal->screen, terminal->found_output_mode);
    } else {
        SetConsoleActiveScreenBuffer(terminal->found_screen);
    }
}

static SMALL_RECT window_of(const erg_terminal *terminal)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    return GetConsoleScreenBufferInfo(terminal->screen, &info) ? info.srWindow : terminal->window;
}

static void take(erg_terminal *terminal)
{
    const DWORD cooked = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_QUICK_EDIT_MODE |
                         ENABLE_VIRTUAL_TERMINAL_INPUT;
    terminal->taken = true;
    /* Quick Edit would keep the mouse for selecting text. It changes only if the mode found has
     * the extended flags, which is also when it can be put back. */
    SetConsoleMode(terminal->input, (terminal->found_input_mode & ~cooked) |
                                        ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT |
                                        ENABLE_MOUSE_INPUT);
    if (terminal->vt) {
        SetConsoleMode(terminal->screen, terminal->found_output_mode | ENABLE_PROCESSED_OUTPUT |
                                             ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        erg__windows_console_write(terminal->screen, VT_ENTER, strlen(VT_ENTER));
    } else {
        SetConsoleActiveScreenBuffer(terminal->screen);
        SetConsoleCursorInfo(terminal->screen, &(CONSOLE_CURSOR_INFO){25, FALSE});
    }
    terminal->window = window_of(terminal);
}

/* ---- Endings ---- */

static void end_by(erg_terminal *terminal, int exit_status)
{
    atomic_compare_exchange_strong(&terminal->exit_status, &(int){RUNNING}, exit_status);
    SetEvent(wakeup);
}

static BOOL WINAPI on_ending(DWORD kind)
{
    if (kind == CTRL_C_EVENT && the_terminal.passes_ctrl_c &&
        !atomic_exchange(&the_terminal.ctrl_c_typed, true))
        return SetEvent(wakeup);
    bool typed = kind == CTRL_C_EVENT || kind == CTRL_BREAK_EVENT;
    end_by(&the_terminal, !typed ? BY_CLOSING : kind == CTRL_C_EVENT ? BY_CTRL_C : BY_CTRL_BREAK);
    /* Output may be held up for good. And when the window closes, returning ends the process. */
    if (WaitForSingleObject(closed, GRACE_MS) != WAIT_OBJECT_0) {
        restore_input(&the_terminal);
        TerminateProcess(GetCurrentProcess(), (UINT)the_terminal.exit_status);
    }
    return TRUE;
}

static LONG WINAPI on_crash(EXCEPTION_POINTERS *exception)
{
    give_back(&the_terminal);
    return the_terminal.found_filter ? the_terminal.found_filter(exception)
                                     : EXCEPTION_CONTINUE_SEARCH;
}

static void on_abort(int number)
{
    (void)number;
    give_back(&the_terminal);
}

/* ---- Events ---- */

void erg__terminal_wake(erg_terminal *terminal)
{
    (void)terminal;
    SetEvent(wakeup);
}

static void take_mouse(erg_terminal *terminal, const MOUSE_EVENT_RECORD *mouse)
{
    terminal->held_key = erg__nt_mouse_key(
        (erg_nt_mouse){mouse->dwButtonState, mouse->dwControlKeyState, mouse->dwEventFlags},
        &terminal->buttons);
    terminal->repeats = terminal->held_key != 0;
    terminal->pointer = mouse->dwMousePosition;
}

/* Leaves a key in `held_key`, if one has been typed. */
static void read_records(erg_terminal *terminal)
{
    for (DWORD count; terminal->repeats == 0;) {
        INPUT_RECORD record;
        bool fine = GetNumberOfConsoleInputEvents(terminal->input, &count);
        if (fine && count == 0)
            return;
        if (!fine || !ReadConsoleInputW(terminal->input, &record, 1, &count)) {
            end_by(terminal, BY_CLOSING);
            return;
        }
        if (record.EventType == WINDOW_BUFFER_SIZE_EVENT)
            terminal->resized = true; /* the cells may have moved even if the size is back */
        if (record.EventType == MOUSE_EVENT)
            take_mouse(terminal, &record.Event.MouseEvent);
        if (record.EventType != KEY_EVENT)
            continue;
        const KEY_EVENT_RECORD *key = &record.Event.KeyEvent;
        terminal->held_key =
            erg__nt_key((erg_nt_key){key->bKeyDown, key->wVirtualKeyCode, key->uChar.UnicodeChar,
                                     key->dwControlKeyState},
                        &terminal->half_key);
        if (terminal->held_key)
            terminal->repeats = key->wRepeatCount > 0 ? key->wRepeatCount : 1;
    }
}

static bool pending_event(erg_terminal *terminal, erg_event *event)
{
    read_records(terminal);
    if (terminal->exit_status != RUNNING) {
        *event = (erg_event){.kind = ERG_EVENT_ENDED, .exit_status = terminal->exit_status};
        return true;
    }
    if (atomic_exchange(&terminal->ctrl_c_typed, false)) {
        *event = (erg_event){.kind = ERG_EVENT_KEY, .key = ERG_KEY_CTRL('C')};
        return true;
    }
    if (terminal->repeats > 0) {
        terminal->repeats--;
        *event = (erg_event){.kind = ERG_EVENT_KEY,
                             .key = terminal->held_key,
                             .x = terminal->pointer.X - terminal->window.Left,
                             .y = terminal->pointer.Y - terminal->window.Top};
        return true;
    }
    /* No record comes when only the window changes, and its buffer does not. */
    SMALL_RECT window = window_of(terminal);
    if (!terminal->resized && memcmp(&window, &terminal->window, sizeof window) == 0)
        return false;
    terminal->window = window;
    terminal->resized = false;
    erg__terminal_forget(terminal);
    event->kind = ERG_EVENT_RESIZED;
    return true;
}

erg_event erg__terminal_wait(erg_terminal *terminal, int timeout_ms)
{
    int64_t deadline_ns = erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS;
    erg_event event = {.kind = ERG_EVENT_TIMEOUT};
    while (!pending_event(terminal, &event)) {
        int64_t left_ms = (deadline_ns - erg__os_monotonic_ns() - 1) / ERG_NS_PER_MS + 1;
        DWORD wait_ms = timeout_ms > 0 && left_ms > 0 ? (DWORD)left_ms : 0;
        const HANDLE watched[] = {wakeup, terminal->input};
        DWORD result = WaitForMultipleObjects(ERG_LENGTH(watched), watched, FALSE,
                                              timeout_ms < 0 ? INFINITE : wait_ms);
        if (result == WAIT_FAILED)
            end_by(terminal, BY_CLOSING);
        else if (result != WAIT_OBJECT_0 + 1)
            return (erg_event){.kind =
                                   result == WAIT_TIMEOUT ? ERG_EVENT_TIMEOUT : ERG_EVENT_WOKEN};
    }
    return event;
}

/* ---- The rest of the interface ---- */

static HANDLE open_console(const wchar_t *name)
{
    return CreateFileW(name, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                       OPEN_EXISTING, 0, NULL);
}

static bool open_handles(erg_terminal *terminal)
{
    wakeup = wakeup ? wakeup : CreateEventW(NULL, FALSE, FALSE, NULL);
    closed = closed ? closed : CreateEventW(NULL, TRUE, FALSE, NULL);
    terminal->input = open_console(L"CONIN$");
    terminal->screen = terminal->found_screen = open_console(L"CONOUT$");
    if (!terminal->vt)
        terminal->screen = CreateConsoleScreenBuffer(GENERIC_READ | GENERIC_WRITE, 0, NULL,
                                                     CONSOLE_TEXTMODE_BUFFER, NULL);
    CONSOLE_SCREEN_BUFFER_INFO info;
    if (!wakeup || !closed || !GetConsoleMode(terminal->input, &terminal->found_input_mode) ||
        !GetConsoleMode(terminal->found_screen, &terminal->found_output_mode) ||
        !GetConsoleScreenBufferInfo(terminal->screen, &info))
        return false;
    terminal->plain = info.wAttributes;
    return ResetEvent(closed);
}

static void close_handles(const erg_terminal *terminal)
{
    if (!terminal->vt)
        CloseHandle(terminal->screen);
    CloseHandle(terminal->found_screen);
    CloseHandle(terminal->input);
}

erg_terminal *erg__terminal_open(erg_buffer *why)
{
    DWORD mode;
    if (!GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode)) {
        erg__put(why, "the full screen needs a console on standard output; -1 prints one table");
        return NULL;
    }
    erg_terminal *terminal = &the_terminal;
    *terminal = (erg_terminal){.vt = erg__windows_console_has_vt(), .exit_status = RUNNING};
    if (!open_handles(terminal)) {
        erg__put_format(why, "cannot take over the console: error %lu", GetLastError());
        close_handles(terminal);
        return NULL;
    }
    SetConsoleCtrlHandler(on_ending, TRUE);
    terminal->found_filter = SetUnhandledExceptionFilter(on_crash);
    terminal->found_abort = signal(SIGABRT, on_abort);
    take(terminal);
    return terminal;
}

void erg__terminal_close(erg_terminal *terminal)
{
    give_back(terminal);
    /* First, as a handler that is running keeps the list of handlers locked. */
    SetEvent(closed);
    SetConsoleCtrlHandler(on_ending, FALSE);
    SetUnhandledExceptionFilter(terminal->found_filter);
    signal(SIGABRT, terminal->found_abort);
    close_handles(terminal);
    erg__painter_free(&terminal->painter);
}

/* The console's own window uses one font, which lacks the dots of our graphs. Windows Terminal,
 * editors and ssh draw elsewhere, and leave it a window of another class. */
static bool has_own_window(void)
{
    wchar_t name[32];
    return GetClassNameW(GetConsoleWindow(), name, ERG_LENGTH(name)) &&
           wcscmp(name, L"ConsoleWindowClass") == 0;
}

erg_terminal_traits erg__terminal_traits(const erg_terminal *terminal)
{
    SMALL_RECT window = terminal->window;
    int columns = window.Right - window.Left + 1, rows = window.Bottom - window.Top + 1;
    return (erg_terminal_traits){
        .columns = max(1, min(columns, MAX_COLUMNS)),
        .rows = max(1, min(rows, MAX_ROWS)),
        .colors = terminal->vt ? 256 : 16,
        .small_font = !terminal->vt || has_own_window(),
    };
}

/* The painter's memory of what is shown serves this way too. */
static bool write_cells(erg_terminal *terminal, const erg_cell *cells, int columns, int rows)
{
    _Static_assert(sizeof(erg_nt_cell) == sizeof(CHAR_INFO), "the console reads them as such");
    erg_painter *painter = &terminal->painter;
    bool same_size = columns == painter->columns && rows == painter->rows;
    if (!ERG_RESERVE(painter->shown, painter->capacity, (size_t)columns * (size_t)rows))
        return false;
    painter->columns = columns;
    painter->rows = rows;
    uint64_t *shown = painter->shown;
    for (int y = 0; y < rows; y++, cells += columns, shown += columns) {
        bool differs = !same_size;
        for (int x = 0; x < columns; x++)
            differs |= erg__remember_cell(&shown[x], &cells[x]);
        if (!differs)
            continue;
        erg_nt_cell row[MAX_COLUMNS];
        SHORT width = (SHORT)min(columns, MAX_COLUMNS), left = terminal->window.Left;
        SHORT top = (SHORT)(terminal->window.Top + y);
        erg__nt_cells(cells, width, terminal->plain, row);
        WriteConsoleOutputW(terminal->screen, (const CHAR_INFO *)row, (COORD){width, 1},
                            (COORD){0, 0},
                            &(SMALL_RECT){left, top, (SHORT)(left + width - 1), top});
    }
    return true;
}

bool erg__terminal_show(erg_terminal *terminal, const erg_cell *cells, int columns, int rows)
{
    if (!terminal->taken || terminal->exit_status != RUNNING)
        return true;
    if (!terminal->vt)
        return write_cells(terminal, cells, columns, rows);
    if (!erg__paint(&terminal->painter, cells, columns, rows))
        return false;
    const erg_buffer *out = &terminal->painter.out;
    if (!erg__windows_console_write(terminal->screen, out->data, out->length))
        end_by(terminal, BY_CLOSING);
    return true;
}

void erg__terminal_forget(erg_terminal *terminal)
{
    terminal->painter.columns = 0;
}

void erg__terminal_pass_ctrl_c(erg_terminal *terminal, bool as_key)
{
    terminal->passes_ctrl_c = as_key;
}
