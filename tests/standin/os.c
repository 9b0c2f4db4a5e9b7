#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "os.h"

#ifdef _WIN32
#include <windows.h>

static SRWLOCK lock = SRWLOCK_INIT;

uint64_t os_monotonic_us(void)
{
    LARGE_INTEGER ticks, hz;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&hz);
    return (uint64_t)(ticks.QuadPart / hz.QuadPart * 1000000 +
                      ticks.QuadPart % hz.QuadPart * 1000000 / hz.QuadPart);
}

uint64_t os_unix_us(void)
{
    const uint64_t from_1601_to_1970_us = 11644473600000000;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10 - from_1601_to_1970_us;
}

void os_sleep_us(uint64_t duration_us)
{
    Sleep((DWORD)((duration_us + 999) / 1000));
}

void os_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void os_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

void *os_map(const char *path, size_t size)
{
    HANDLE file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    HANDLE mapping = CreateFileMappingA(file, NULL, PAGE_READWRITE, 0, 0, NULL);
    CloseHandle(file);
    if (!mapping)
        return NULL;
    void *memory = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
    CloseHandle(mapping);
    return memory;
}

#else
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t os_monotonic_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

uint64_t os_unix_us(void)
{
    return clock_us(CLOCK_REALTIME);
}

void os_sleep_us(uint64_t duration_us)
{
    struct timespec left = {(time_t)(duration_us / 1000000), (long)(duration_us % 1000000 * 1000)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void os_lock(void)
{
    pthread_mutex_lock(&lock);
}

void os_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void *os_map(const char *path, size_t size)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *memory = MAP_FAILED;
    if (lseek(fd, 0, SEEK_END) >= (off_t)size)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}
#endif
