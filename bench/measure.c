/* measure REPORT COMMAND...: runs the command, and writes to REPORT its wall time in seconds, the
 * CPU time of it and all its descendants, and the peak resident KiB of the largest of them.
 *
 * Linux carries a process's peak memory across exec, so a command that Python starts would be
 * charged for Python. This parent is smaller than any program that it measures. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OWN_FAILURE = 125, CANNOT_RUN = 127, SIGNALLED = 128 };

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static int fail(const char *what)
{
    perror(what);
    return OWN_FAILURE;
}

static int report(const char *path, double wall_s)
{
    struct rusage used;
    FILE *file = fopen(path, "w");
    if (!file)
        return -1;
    getrusage(RUSAGE_CHILDREN, &used);
    fprintf(file, "%.6f %.6f %ld\n", wall_s, seconds(used.ru_utime) + seconds(used.ru_stime),
            used.ru_maxrss);
    return fclose(file);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: measure REPORT COMMAND...\n", stderr);
        return OWN_FAILURE;
    }
    /* Orphans of the command become ours, so that their time is counted too. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return fail("prctl");

    double started_s = now_s();
    pid_t child = fork();
    if (child == 0) {
        execv(argv[2], argv + 2);
        perror(argv[2]);
        _exit(CANNOT_RUN);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail(argv[2]);
    double wall_s = now_s() - started_s;
    while (wait(NULL) > 0)
        continue;
    if (report(argv[1], wall_s) != 0)
        return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}
