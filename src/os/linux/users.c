/* User names. Looking one up can mean asking a directory server, so answers are kept. */
#include "core/text.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP_NS (300 * ERG_NS_PER_S)

static void look_up(uid_t uid, char *name, size_t size)
{
    int error = ERANGE;
    for (size_t room = 4096; error == ERANGE && room <= (size_t)ERG_MIB; room *= 16) {
        char *scratch = malloc(room);
        struct passwd entry, *found = NULL;
        error = scratch ? getpwuid_r(uid, &entry, scratch, room, &found) : ENOMEM;
        if (found && found->pw_name[0])
            erg__copy_text(name, size, found->pw_name);
        free(scratch);
    }
}

/* The user's place, or the one to give up for it. */
static size_t find_place(const erg_linux_users *users, uid_t uid)
{
    size_t oldest = 0;
    for (size_t i = 0; i < ERG_LENGTH(users->known); i++) {
        if (users->known[i].name[0] && users->known[i].uid == uid)
            return i;
        if (users->known[i].expires_ns < users->known[oldest].expires_ns)
            oldest = i;
    }
    return oldest;
}

bool erg__linux_user_name(erg_linux_users *users, uid_t uid, char *name, size_t size)
{
    int64_t now_ns = erg__os_monotonic_ns();
    uv_mutex_lock(&users->lock);
    size_t place = find_place(users, uid);
    bool known = users->known[place].name[0] && users->known[place].uid == uid;
    if (known)
        erg__copy_text(name, size, users->known[place].name);
    else
        snprintf(name, size, "%lu", (unsigned long)uid);

    bool answered = known || !users->looking_up;

    /* One lookup at a time, so that a server that does not answer holds only one thread. */
    if (!users->looking_up && (!known || now_ns >= users->known[place].expires_ns)) {
        users->looking_up = true;
        uv_mutex_unlock(&users->lock);
        look_up(uid, name, size);
        uv_mutex_lock(&users->lock);
        users->looking_up = false;
        users->known[place].uid = uid;
        users->known[place].expires_ns = now_ns + KEEP_NS;
        erg__copy_text(users->known[place].name, sizeof users->known[place].name, name);
    }
    uv_mutex_unlock(&users->lock);
    return answered;
}
