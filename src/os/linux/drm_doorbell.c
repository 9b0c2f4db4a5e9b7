#include "os/linux/drm.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

static bool watch(const erg_doorbell *bell, const char *path)
{
    return inotify_add_watch((int)bell->events.handle, path, IN_OPEN) >= 0;
}

/* A node that is mounted into our folder reports to the folder that it came from. */
static void watch_node(const char *name, void *context)
{
    char path[sizeof ERG_DRI_FOLDER + 256];
    snprintf(path, sizeof path, ERG_DRI_FOLDER "/%s", name);
    watch(context, path);
}

void erg__doorbell_start(erg_doorbell *bell)
{
    int descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    bell->events = (erg_file){.handle = descriptor, .open = descriptor >= 0};
    if (!bell->events.open)
        return;
    erg__os_list(ERG_DRI_FOLDER, watch_node, bell);
    bell->complete = watch(bell, ERG_DRI_FOLDER);
}

void erg__doorbell_extend(erg_doorbell *bell, uint32_t pid)
{
    if (bell->events.open &&
        !watch(bell, erg__proc_path(ERG_OWN_PROC, pid, "root" ERG_DRI_FOLDER).text) &&
        (errno == ENOSPC || errno == ENOMEM))
        bell->complete = false;
}

bool erg__doorbell_rang(const erg_doorbell *bell)
{
    bool rang = false;
    char events[4096];
    for (ssize_t length; bell->events.open &&
                         (length = read((int)bell->events.handle, events, sizeof events)) > 0;) {
        struct inotify_event event;
        for (size_t at = 0; at + sizeof event <= (size_t)length; at += sizeof event + event.len) {
            memcpy(&event, events + at, sizeof event);
            rang = rang || ((event.mask & (IN_OPEN | IN_Q_OVERFLOW)) && !(event.mask & IN_ISDIR));
        }
    }
    return rang;
}
