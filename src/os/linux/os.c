#include "os/os.h"

#include "core/text.h"
#include "os/linux/linux.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int64_t erg__linux_clock_ns(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * ERG_NS_PER_S + time.tv_nsec : -1;
}

int64_t erg__os_wall_ns(void)
{
    return erg__linux_clock_ns(CLOCK_REALTIME);
}

int64_t erg__os_sample_gap_ns(void)
{
    return 50 * ERG_NS_PER_MS;
}

typedef struct {
    void (*run)(void *);
    void *argument;
} thread_job;

/* In any other locale, NVML puts garbage before the names of processes. */
static void run_in_c_locale(void *argument)
{
    thread_job job = *(thread_job *)argument;
    free(argument);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    job.run(job.argument);
    uselocale(before);
    if (plain)
        freelocale(plain);
}

bool erg__os_thread_start(uv_thread_t *thread, void (*run)(void *), void *argument)
{
    /* A fault's own signal stays open, or the program's crash handler would be skipped. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP};
    thread_job *job = malloc(sizeof *job);
    if (!job)
        return false;
    *job = (thread_job){run, argument};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < ERG_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = uv_thread_create(thread, run_in_c_locale, job) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        free(job);
    return started;
}

void erg__os_thread_detach(uv_thread_t *thread)
{
    pthread_detach(*thread);
}

const char *const *erg__os_nvml_paths(void)
{
    static const char *const paths[] = {"libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1",
                                        NULL};
    return paths;
}

erg_status erg__os_library_open(const char *path, uv_lib_t *library, char *why, size_t why_size)
{
    if (uv_dlopen(path, library) == 0)
        return ERG_OK;
    erg__copy_text(why, why_size, uv_dlerror(library));
    uv_dlclose(library);
    /* The loader has only words. Where a dependency is missing, they name that file instead. */
    return strstr(why, path) && strstr(why, strerror(ENOENT)) ? ERG_UNSUPPORTED : ERG_FAILED;
}

erg_status erg__linux_status(int error)
{
    switch (error) {
    case ENOENT:
    case ENOTDIR:
    case ENODEV:
    case EOPNOTSUPP:
        return ERG_UNSUPPORTED;
    case EACCES:
    case EPERM:
        return ERG_DENIED;
    case ESRCH:
        return ERG_GONE;
    default:
        return ERG_FAILED;
    }
}

erg_status erg__os_file_open(erg_file *file, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    *file = (erg_file){.handle = descriptor, .open = descriptor >= 0};
    return file->open ? ERG_OK : erg__linux_status(errno);
}

void erg__os_file_close(erg_file *file)
{
    if (file->open)
        close((int)file->handle);
    file->open = false;
}

erg_status erg__os_file_read(const erg_file *file, char *text, size_t size, size_t *length)
{
    ssize_t got = pread((int)file->handle, text, size - 1, 0);
    text[got > 0 ? got : 0] = '\0';
    if (length)
        *length = got > 0 ? (size_t)got : 0;
    return got >= 0 ? ERG_OK : erg__linux_status(errno);
}

erg_status erg__os_list(const char *path, void (*visit)(const char *name, void *context),
                        void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return erg__linux_status(errno);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(entry->d_name, context);
    closedir(folder);
    return ERG_OK;
}
