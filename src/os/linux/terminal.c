#include "os/terminal.h"

#include "os/console.h"
#include "os/linux/terminal_vt.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

enum {
    MAX_COLUMNS = 1024,
    MAX_ROWS = 512,
    GRACE_S = 2, /* for leaving, when the terminal takes no more output */
    /* A shell's `fg` sends no signal to a job that is running, so we have to look. */
    BACKGROUND_POLL_MS = 200,
};

static void on_notice(int number, siginfo_t *info, void *context);
static void on_ending(int number, siginfo_t *info, void *context);
static void on_crash(int number, siginfo_t *info, void *context);

static const struct {
    int number;
    void (*handler)(int, siginfo_t *, void *); /* NULL ignores it */
} signals[] = {
    {SIGWINCH, on_notice}, {SIGTSTP, on_notice}, {SIGCONT, on_notice}, {SIGINT, on_ending},
    {SIGTERM, on_ending},  {SIGHUP, on_ending},  {SIGQUIT, on_ending}, {SIGUSR1, on_ending},
    {SIGUSR2, on_ending},  {SIGXCPU, on_ending}, {SIGALRM, on_ending}, {SIGSEGV, on_crash},
    {SIGBUS, on_crash},    {SIGFPE, on_crash},   {SIGILL, on_crash},   {SIGABRT, on_crash},
    {SIGTTIN, NULL},       {SIGTTOU, NULL},
};

struct erg_terminal {
    int input, wakeup;
    struct termios found;
    struct sigaction actions[ERG_LENGTH(signals)];
    volatile sig_atomic_t on_screen, modes_changed;
    volatile sig_atomic_t resized, stopping, continued, crashed, ended_by;
    volatile sig_atomic_t passes_ctrl_c, ctrl_c_typed;

    erg_painter painter;
    erg_key_decoder decoder;
    unsigned char typed[1024];
    size_t typed_at, typed_length;
    int64_t typed_ns;
};

/* Signal handlers can reach nothing else. */
static erg_terminal the_terminal;

/* ---- Taking the terminal and giving it back; handlers may call these ---- */

static bool in_foreground(void)
{
    /* A terminal that is not our controlling one has no foreground to be out of. */
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group <= 0 || group == getpgrp();
}

static void send_bytes(erg_terminal *terminal, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(STDOUT_FILENO, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            if (!terminal->ended_by)
                terminal->ended_by = SIGHUP;
            return;
        }
    }
}

static void restore_modes(erg_terminal *terminal)
{
    if (!terminal->modes_changed || !in_foreground())
        return;
    /* What was typed for us must not reach the shell. */
    tcflush(terminal->input, TCIFLUSH);
    tcsetattr(terminal->input, TCSANOW, &terminal->found);
    terminal->modes_changed = false;
}

static void give_back(erg_terminal *terminal)
{
    restore_modes(terminal);
    if (terminal->on_screen) {
        terminal->on_screen = false;
        send_bytes(terminal, ERG_VT_LEAVE, sizeof ERG_VT_LEAVE - 1);
    }
}

static void take(erg_terminal *terminal)
{
    if (terminal->modes_changed || tcgetattr(terminal->input, &terminal->found) == 0) {
        /* Ctrl-S is off, as it would freeze old figures under the word LIVE. Ctrl-C stays a
         * signal, so that it works even while a write blocks. */
        struct termios raw = terminal->found;
        raw.c_iflag &= ~(tcflag_t)(IXON | ICRNL | INLCR | IGNCR | ISTRIP);
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ECHONL | IEXTEN);
        raw.c_lflag |= ISIG | NOFLSH;
        raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
        terminal->modes_changed = true;
        tcsetattr(terminal->input, TCSANOW, &raw);
    }
    terminal->on_screen = true;
    send_bytes(terminal, ERG_VT_ENTER, sizeof ERG_VT_ENTER - 1);
    erg__terminal_forget(terminal);
}

/* ---- Signals ---- */

void erg__terminal_wake(erg_terminal *terminal)
{
    int error = errno;
    eventfd_write(terminal->wakeup, 1);
    errno = error;
}

static void on_notice(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    if (number == SIGWINCH)
        the_terminal.resized = true;
    else if (number == SIGTSTP)
        the_terminal.stopping = true;
    else
        the_terminal.continued = true;
    erg__terminal_wake(&the_terminal);
}

static int exit_status(const erg_terminal *terminal)
{
    return terminal->ended_by == SIGINT ? 0 : 128 + terminal->ended_by;
}

static void on_ending(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool typed = number == SIGINT && info->si_code == SI_KERNEL;
    if (typed && the_terminal.passes_ctrl_c && !the_terminal.ctrl_c_typed) {
        the_terminal.ctrl_c_typed = true;
        erg__terminal_wake(&the_terminal);
    } else if (!the_terminal.ended_by) {
        the_terminal.ended_by = number;
        alarm(GRACE_S);
        erg__terminal_wake(&the_terminal);
    } else if (number == SIGALRM) {
        restore_modes(&the_terminal);
        _exit(exit_status(&the_terminal));
    }
}

static void release_signals(const erg_terminal *terminal)
{
    for (size_t i = 0; i < ERG_LENGTH(signals); i++)
        sigaction(signals[i].number, &terminal->actions[i], NULL);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    the_terminal.crashed = true; /* perhaps on another thread, while the screen's runs on */
    give_back(&the_terminal);
    release_signals(&the_terminal);
    /* A real fault comes again on return, and so leaves a true core dump. */
    if (info->si_code <= 0)
        raise(number);
}

static void catch_signals(erg_terminal *terminal)
{
    for (size_t i = 0; i < ERG_LENGTH(signals); i++) {
        struct sigaction action = {.sa_sigaction = signals[i].handler, .sa_flags = SA_SIGINFO};
        if (!signals[i].handler)
            action = (struct sigaction){.sa_handler = SIG_IGN};
        sigaction(signals[i].number, NULL, &terminal->actions[i]);
        /* Whoever started us with a signal ignored, as nohup does, meant it. */
        if (terminal->actions[i].sa_handler != SIG_IGN)
            sigaction(signals[i].number, &action, NULL);
    }
}

static void suspend(erg_terminal *terminal)
{
    give_back(terminal);
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

/* ---- Events ---- */

/* Each of these fills in the event and returns true, if there is one. */
static bool signal_event(erg_terminal *terminal, erg_event *event)
{
    if (terminal->stopping && !terminal->ended_by) {
        terminal->stopping = false;
        suspend(terminal);
    }
    if (terminal->ended_by) {
        *event = (erg_event){.kind = ERG_EVENT_ENDED, .exit_status = exit_status(terminal)};
        return true;
    }
    if (terminal->continued || !terminal->on_screen) {
        terminal->continued = false;
        if (in_foreground() && !terminal->crashed) {
            take(terminal);
            event->kind = ERG_EVENT_RESUMED;
            return true;
        }
        give_back(terminal);
    }
    if (!terminal->resized)
        return false;
    terminal->resized = false;
    erg__terminal_forget(terminal);
    event->kind = ERG_EVENT_RESIZED;
    return true;
}

static bool key_event(erg_event *event, erg_key key)
{
    if (key)
        *event = (erg_event){.kind = ERG_EVENT_KEY, .key = key};
    return key != 0;
}

static bool typed_event(erg_terminal *terminal, erg_event *event)
{
    erg_key key = 0;
    if (terminal->ctrl_c_typed) {
        terminal->ctrl_c_typed = false;
        key = ERG_KEY_CTRL('C');
    }
    while (!key && terminal->typed_at < terminal->typed_length)
        key = erg__decode_key(&terminal->decoder, terminal->typed[terminal->typed_at++]);
    if (!key_event(event, key))
        return false;
    event->x = terminal->decoder.mouse[1] - 1;
    event->y = terminal->decoder.mouse[2] - 1;
    return true;
}

static void read_typed(erg_terminal *terminal)
{
    ssize_t length = read(terminal->input, terminal->typed, sizeof terminal->typed);
    if (length > 0) {
        terminal->typed_at = 0;
        terminal->typed_length = (size_t)length;
        terminal->typed_ns = erg__os_monotonic_ns();
    } else if (!in_foreground()) {
        give_back(terminal);
    } else if (length < 0 ? errno != EINTR && errno != EAGAIN : !isatty(terminal->input)) {
        terminal->ended_by = SIGHUP;
    }
}

static int ms_until(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - erg__os_monotonic_ns();
    return left_ns > 0 ? (int)((left_ns + ERG_NS_PER_MS - 1) / ERG_NS_PER_MS) : 0;
}

static int sooner(int a_ms, int b_ms)
{
    return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}

static bool polled_event(erg_terminal *terminal, int timeout_ms, erg_event *event)
{
    int patience_ms = erg__decode_patience_ms(&terminal->decoder);
    if (patience_ms >= 0)
        patience_ms = ms_until(terminal->typed_ns + patience_ms * ERG_NS_PER_MS);
    if (!terminal->on_screen)
        timeout_ms = sooner(timeout_ms, BACKGROUND_POLL_MS);

    struct pollfd watched[] = {{.fd = terminal->input, .events = terminal->on_screen ? POLLIN : 0},
                               {.fd = terminal->wakeup, .events = POLLIN}};
    if (poll(watched, ERG_LENGTH(watched), sooner(timeout_ms, patience_ms)) < 0)
        return false;
    if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        terminal->ended_by = terminal->ended_by ? terminal->ended_by : SIGHUP;
    else if (watched[0].revents)
        read_typed(terminal);
    else if (patience_ms == 0 && key_event(event, erg__decode_silence(&terminal->decoder)))
        return true;

    eventfd_t count;
    if (!watched[1].revents || eventfd_read(terminal->wakeup, &count) != 0)
        return false;
    event->kind = ERG_EVENT_WOKEN;
    return true;
}

erg_event erg__terminal_wait(erg_terminal *terminal, int timeout_ms)
{
    int64_t deadline_ns = erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS;
    erg_event event = {.kind = ERG_EVENT_TIMEOUT};
    for (bool first = true;; first = false) {
        int left_ms = timeout_ms < 0 ? -1 : ms_until(deadline_ns);
        if (signal_event(terminal, &event) || typed_event(terminal, &event) ||
            (left_ms == 0 && !first) || polled_event(terminal, left_ms, &event))
            return event;
    }
}

/* ---- The rest of the interface ---- */

/* Keys come from the terminal that we draw on, even if standard input is something else. */
static int open_input(void)
{
    if (isatty(STDIN_FILENO) && (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY)
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open("/proc/self/fd/1", O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

erg_terminal *erg__terminal_open(erg_buffer *why)
{
    if (!isatty(STDOUT_FILENO)) {
        erg__put(why, "the full screen needs a terminal on standard output; -1 prints one table");
        return NULL;
    }
    int input = open_input();
    int wakeup = input < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wakeup < 0) {
        erg__put_format(why, "cannot wait for the terminal's keys: %s", strerror(errno));
        if (input >= 0)
            close(input);
        return NULL;
    }
    erg_terminal *terminal = &the_terminal;
    *terminal = (erg_terminal){.input = input, .wakeup = wakeup};
    catch_signals(terminal);
    if (in_foreground())
        take(terminal);
    return terminal;
}

void erg__terminal_close(erg_terminal *terminal)
{
    give_back(terminal);
    release_signals(terminal);
    alarm(0);
    close(terminal->input);
    close(terminal->wakeup);
    erg__painter_free(&terminal->painter);
}

static int count_colors(const char *name)
{
    static const char *const rich[] = {"256",       "direct", "kitty",  "ghostty",
                                       "alacritty", "foot",   "wezterm"};
    const char *hint = getenv("COLORTERM");
    if (hint && (strcmp(hint, "truecolor") == 0 || strcmp(hint, "24bit") == 0))
        return 256;
    for (size_t i = 0; i < ERG_LENGTH(rich); i++)
        if (strstr(name, rich[i]))
            return 256;
    return 16;
}

erg_terminal_traits erg__terminal_traits(const erg_terminal *terminal)
{
    (void)terminal;
    const char *name = getenv("TERM");
    name = name ? name : "";
    int columns = 80, rows = 24;
    erg__os_terminal_size(&columns, &rows);
    return (erg_terminal_traits){
        .columns = columns < MAX_COLUMNS ? columns : MAX_COLUMNS,
        .rows = rows < MAX_ROWS ? rows : MAX_ROWS,
        .colors = count_colors(name),
        .small_font = strcmp(name, "linux") == 0,
    };
}

bool erg__terminal_show(erg_terminal *terminal, const erg_cell *cells, int columns, int rows)
{
    /* After a stop, the terminal may be the shell's: the next wait finds out. */
    if (!terminal->on_screen || terminal->continued || terminal->ended_by)
        return true;
    if (!erg__paint(&terminal->painter, cells, columns, rows))
        return false;
    send_bytes(terminal, terminal->painter.out.data, terminal->painter.out.length);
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
