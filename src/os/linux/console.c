#include "os/console.h"

#include "os/linux/command_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static void (*inherited_on_pipe)(int), (*inherited_on_size)(int);

void erg__os_console_prepare(void)
{
    inherited_on_pipe = signal(SIGPIPE, SIG_IGN);
    inherited_on_size = signal(SIGXFSZ, SIG_IGN);
#ifdef M_ARENA_MAX
    /* Our threads hardly allocate, and a heap for each would be a tenth of a one-shot's cost. */
    mallopt(M_ARENA_MAX, 1);
#endif
    /* If a stream is closed, a driver's device could take its number and receive our output. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            break;
}

void erg__linux_console_restore(void)
{
    signal(SIGPIPE, inherited_on_pipe);
    signal(SIGXFSZ, inherited_on_size);
}

bool erg__os_is_terminal(erg_stream stream)
{
    return isatty((int)stream) == 1;
}

bool erg__os_terminal_size(int *columns, int *rows)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
        return false;
    *columns = size.ws_col;
    *rows = size.ws_row;
    return true;
}

bool erg__os_console_is_utf8(void)
{
    /* The name is enough. Over ssh the terminal's locale is often not installed on this side. */
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < ERG_LENGTH(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

/* A feed's thread may say something while another writes a frame. */
static atomic_int writing, put_off;

static void end_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void on_ending_signal(int number)
{
    if (writing && !put_off && number != SIGALRM) {
        put_off = number;
        alarm(1);
    } else {
        end_by(put_off ? put_off : number);
    }
}

void erg__os_finish_writes(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM};
    const struct sigaction action = {.sa_handler = on_ending_signal};
    for (size_t i = 0; i < ERG_LENGTH(numbers); i++) {
        struct sigaction before;
        /* What nohup has us ignore stays ignored. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static erg_status write_all(erg_stream stream, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write((int)stream, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = (int)stream, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno == EPIPE ? ERG_GONE : ERG_FAILED;
        }
    }
    return ERG_OK;
}

erg_status erg__os_write(erg_stream stream, const char *bytes, size_t length)
{
    writing++;
    erg_status status = write_all(stream, bytes, length);
    if (--writing == 0 && put_off)
        end_by(put_off);
    return status;
}

/* The variables come first, as in nvitop. Containers often set neither. */
void erg__os_put_user(erg_buffer *name)
{
    const char *login = getenv("LOGNAME"), *user = login && *login ? login : getenv("USER");
    char storage[16384];
    struct passwd entry, *found = NULL;
    if (user && *user)
        erg__put(name, user);
    else if (getpwuid_r(geteuid(), &entry, storage, sizeof storage, &found) == 0 && found)
        erg__put(name, found->pw_name);
    else
        erg__put_integer(name, geteuid());
}

int erg__os_utc_offset_s(int64_t wall_ns)
{
    time_t seconds = (time_t)(wall_ns / ERG_NS_PER_S);
    struct tm local;
    return localtime_r(&seconds, &local) ? (int)local.tm_gmtoff : 0;
}
