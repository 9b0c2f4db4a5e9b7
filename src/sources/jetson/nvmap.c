#include "sources/jetson/nvmap.h"

#include "core/parse.h"
#include "core/slice.h"

#include <stdlib.h>

/* The list does not say who computes. A CUDA context takes more than this, and a window less. */
#define JOB_BYTES (256 * ERG_MIB)

static const char needs_root[] = "Only root can list the processes on this Jetson's GPU, so none "
                                 "is shown and it is never called free. Run `sudo ergtop`.";
static const char needs_debugfs[] =
    "A Jetson lists its GPU's processes in /sys/kernel/debug, which is not mounted here. So none "
    "is shown, and the GPU is never called free.";

static bool take_last_number(erg_slice *line, uint64_t *number)
{
    while (erg__slice_trim(line, " "))
        continue;
    erg_slice word = erg__slice_last(line, ' ');
    return erg__slice_is_of(word, ERG_DIGITS) && erg__scan_unsigned(&word.text, number);
}

/* "user   python3   4812   1048576K". A name can have spaces, so it is read from the end. */
static bool add_line(erg_slice line, erg_pid_space space, erg_gpu_sample *into)
{
    uint64_t kib, pid;
    if (!erg__slice_trim(&line, "K") || !take_last_number(&line, &kib) ||
        !take_last_number(&line, &pid) || pid == 0 || pid > INT32_MAX || kib > INT32_MAX)
        return true;
    size_t at = 0;
    while (at < into->client_count && into->clients[at].claim.pid != pid)
        at++;
    if (!ERG_RESERVE(into->clients, into->client_capacity, at + 1))
        return false;
    const erg_value none = erg__missing(ERG_UNSUPPORTED);
    erg_client *client = &into->clients[at];
    if (at == into->client_count) {
        into->client_count++;
        *client = (erg_client){{.pid = (uint32_t)pid, .space = space, .witness = ERG_BY_KERNEL},
                               .instance = -1,
                               .use_percent = {none, none, none, none}};
    }
    client->memory_bytes = erg__integer(client->memory_bytes.integer + (int64_t)kib * 1024);
    client->kinds = ERG_KIND_COMPUTE | ERG_KIND_GRAPHICS |
                    (client->memory_bytes.integer < JOB_BYTES ? ERG_KIND_DESKTOP : 0);
    return true;
}

static int by_pid(const void *left, const void *right)
{
    return erg__claim_order(&((const erg_client *)left)->claim,
                            &((const erg_client *)right)->claim);
}

void erg__nvmap_read(erg_sysfile *file, const erg_system *system, erg_gpu_sample *into)
{
    char text[16384];
    size_t length;
    erg_status status = erg__sysfile_read(file, text, sizeof text, &length);
    erg_pid_space space = system->in_pid_namespace ? ERG_PIDS_HOST : ERG_PIDS_OURS;
    into->client_count = 0;
    into->list_limit = status == ERG_DENIED        ? needs_root
                       : status == ERG_UNSUPPORTED ? needs_debugfs
                                                   : NULL;
    for (erg_slice rest = erg__slice(text); memchr(rest.text, '\n', rest.length);)
        if (!add_line(erg__slice_next(&rest, '\n'), space, into))
            status = ERG_FAILED;
    if (status == ERG_OK && !strstr(text, "\ntotal"))
        status = ERG_FAILED;
    if (into->client_count > 1)
        qsort(into->clients, into->client_count, sizeof *into->clients, by_pid);
    into->clients_status = status;
}
