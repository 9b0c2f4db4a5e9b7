/* chain COUNT COMMAND...: that many processes, each the child of the one before, and the command
 * below the last. They share their memory, as a thousand forks or execs in a row take seconds. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 16 };

static long left;

static int descend(void *command)
{
    char **argv = command;
    if (left-- == 0)
        return execvp(argv[0], argv);
    static char *stacks;
    stacks = stacks ? stacks : malloc((size_t)(left + 1) * STACK_BYTES);
    if (!stacks)
        return 1;
    pid_t child = clone(descend, stacks + (left + 1) * STACK_BYTES, CLONE_VM | SIGCHLD, command);
    return child < 0 || waitpid(child, NULL, 0) < 0;
}

int main(int argc, char **argv)
{
    left = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    return left > 0 ? descend(argv + 2) : 2;
}
