/* The command shares our process group, so that the terminal and the shell treat it as they would
 * without us. A signal to the whole group has then reached it already, while one to us alone must
 * be passed on. The kernel does not say which it was. So an idle `cat` stands in the group with all
 * signals blocked: what is pending there went to everybody. It is not a fork of ours, which
 * `killall ergtop` would hit too. */
#include "os/linux/command_parts.h"
#include "os/linux/procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slurm and systemd signal a job's processes one after another. */
enum { STRAGGLER_MS = 20 };

static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int others[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR, SIGTSTP, SIGCONT, SIGCHLD};

void erg__relay_begin(erg_relay *relay)
{
    relay->asked_to_suspend = relay->was_suspended = false;
    if (relay->active)
        return;
    relay->active = true;
    sigemptyset(&relay->taken);
    for (size_t i = 0; i < ERG_LENGTH(ending); i++)
        sigaddset(&relay->taken, ending[i]);
    for (size_t i = 0; i < ERG_LENGTH(others); i++)
        sigaddset(&relay->taken, others[i]);
    pthread_sigmask(SIG_BLOCK, &relay->taken, &relay->inherited_mask);

    /* While it is ignored, a child's status is thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->inherited_child_action);
}

void erg__relay_restore(const erg_relay *relay)
{
    sigaction(SIGCHLD, &relay->inherited_child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &relay->inherited_mask, NULL);
}

void erg__relay_end(erg_relay *relay)
{
    if (!relay->active)
        return;
    while (erg__relay_pass(relay, 0, 0))
        continue;
    pthread_sigmask(SIG_SETMASK, &relay->inherited_mask, NULL);
    relay->active = false;
}

void erg__relay_add_witness(erg_relay *relay)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&files, ends[0], stream);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    relay->witness_input = ends[1];
    if (posix_spawn(&relay->witness, "/bin/cat", &files, &attributes, (char *const[]){"cat", NULL},
                    (char *const[]){NULL}) != 0) {
        relay->witness = 0;
        close(ends[1]);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
}

void erg__relay_remove_witness(erg_relay *relay)
{
    if (relay->witness == 0)
        return;
    close(relay->witness_input);
    if (waitpid(relay->witness, NULL, WNOHANG) == 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    relay->witness = 0;
}

/* False if there is nobody to ask. */
static bool ask_witness(erg_relay *relay)
{
    char status[8192];
    if (relay->witness == 0 || erg__proc_read(ERG_OWN_PROC, (uint32_t)relay->witness, "status",
                                              status, sizeof status, NULL) != ERG_OK)
        return false;
    const char *line = strstr(status, "\nShdPnd:"), *parent = strstr(status, "\nPPid:");
    if (!line || !parent || strtol(parent + strlen("\nPPid:"), NULL, 10) != getpid())
        return false;
    uint64_t pending = strtoull(line + strlen("\nShdPnd:"), NULL, 16);
    relay->witnessed |= pending;
    if (pending != 0) { /* only a new one can tell of the same signal again */
        erg__relay_remove_witness(relay);
        erg__relay_add_witness(relay);
    }
    return true;
}

static bool went_to_group(erg_relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    uint64_t bit = UINT64_C(1) << (number - 1);
    if (ask_witness(relay) && !(relay->witnessed & bit) && info->si_code != SI_KERNEL) {
        poll(NULL, 0, STRAGGLER_MS);
        ask_witness(relay);
    }
    bool witnessed = relay->witnessed & bit;
    relay->witnessed &= ~bit;
    bool from_keyboard =
        info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP);
    return witnessed || from_keyboard;
}

/* What nohup has us ignore is passed on for the command to ignore, but stops nothing. */
static bool asks_us_to_end(int number)
{
    struct sigaction action;
    for (size_t i = 0; i < ERG_LENGTH(ending); i++)
        if (number == ending[i])
            return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return false;
}

static void suspend(int number)
{
    sigset_t one, before;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool erg__relay_pass(erg_relay *relay, pid_t command, int timeout_ms)
{
    siginfo_t info;
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * ERG_NS_PER_MS};
    int number = sigtimedwait(&relay->taken, &info, &timeout);
    if (number <= 0 || number == SIGCHLD)
        return number > 0;
    if (asks_us_to_end(number))
        relay->interruption = number;
    if (number == SIGTSTP || number == SIGCONT)
        relay->asked_to_suspend = number == SIGTSTP;
    if (command == 0 && number == SIGTSTP)
        suspend(number);
    if (command > 0 && (!went_to_group(relay, &info) || getpgid(command) != getpgrp()))
        kill(command, number);
    return true;
}

static bool is_in_foreground(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    bool foreground = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
    if (terminal >= 0)
        close(terminal);
    return foreground;
}

/* The shell watches only us. But whoever stops the command alone will also continue it alone. */
void erg__relay_follow_stop(erg_relay *relay, int number)
{
    relay->was_suspended = true;
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT))
        return;
    if (relay->asked_to_suspend || sigismember(&pending, SIGTSTP) ||
        (number != SIGSTOP && is_in_foreground()))
        suspend(SIGTSTP);
}

void erg__os_end_if_interrupted(int status)
{
    if (status != 128 + SIGINT)
        return;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(SIGINT);
}
