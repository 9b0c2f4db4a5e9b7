#include "select/reservation.h"

#include "core/slice.h"
#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>

enum { TURN_PATIENCE_MS = 2000 };

typedef struct {
    erg_buffer folder, cause;
    char name[128]; /* of the file that `cause` is about */
} erg_lock_place;

static erg_lock_result lock_device(erg_lock_place *place, erg_value uuid, int flags,
                                   erg_reservation *into)
{
    static const char plain[] =
        ERG_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._";
    if (!erg__known(uuid))
        return ERG_LOCK_ABSENT;
    snprintf(place->name, sizeof place->name, "ergtop-%.100s.lock", uuid.text);
    /* Old drivers spell a MIG device with slashes. */
    for (char *at = place->name; *(at += strspn(at, plain));)
        *at = '_';
    erg__buffer_clear(&place->cause);
    erg_lock_result result = erg__os_lock(&into->locks[into->count], place->folder.data,
                                          place->name, flags, &place->cause);
    into->count += result == ERG_LOCK_TAKEN;
    return result;
}

/* A MIG device shares its GPU's lock with its siblings, in case the GPU is divided anew. */
static erg_lock_result lock_candidate(erg_lock_place *place, const erg_candidate *candidate,
                                      int flags, erg_reservation *into)
{
    if (candidate->instance) {
        erg_lock_result parent =
            lock_device(place, candidate->gpu[ERG_GPU_UUID], flags | ERG_LOCK_SHARED, into);
        if (parent != ERG_LOCK_TAKEN && parent != ERG_LOCK_ABSENT)
            return parent;
    }
    /* A GPU with a fixed index may have no UUID, or one only while awake. A Jetson's has no address
     * either. */
    erg_value name = candidate->uuid, address = candidate->gpu[ERG_GPU_BUS_ID];
    if (erg__known(candidate->gpu[ERG_GPU_RUNTIME_INDICES]))
        name = erg__known(address) ? address : erg__text("onboard");
    return lock_device(place, name, flags, into);
}

static void note(const erg_lock_place *place, erg_lock_result result, bool reserving,
                 erg_candidate *candidate)
{
    if (result == ERG_LOCK_BUSY) {
        candidate->obstacle = ERG_RESERVED;
    } else if (result != ERG_LOCK_TAKEN && result != ERG_LOCK_ABSENT) {
        snprintf(candidate->fault, sizeof candidate->fault, "%.200s/%s: %.100s", place->folder.data,
                 place->name, erg__buffer_text(&place->cause));
        candidate->obstacle = reserving ? ERG_UNRESERVABLE : ERG_QUALIFIES;
    }
}

/* One who is to reserve makes every file now, so that a bad folder shows before any waiting. */
static bool look(erg_lock_place *place, bool reserving, erg_choice *choice)
{
    erg_reservation briefly = {0};
    for (size_t i = 0; i < choice->count; i++) {
        erg_candidate *candidate = &choice->candidates[i];
        erg_lock_result result =
            lock_candidate(place, candidate, reserving ? ERG_LOCK_CREATE : 0, &briefly);
        erg__reservation_end(&briefly);
        if (reserving && result == ERG_LOCK_BAD_FOLDER)
            return false;
        if (candidate->obstacle == ERG_QUALIFIES)
            note(place, result, reserving, candidate);
    }
    return true;
}

/* All or none, so that two who each want several never hold a part each. */
static erg_lock_result take_chosen(erg_lock_place *place, erg_choice *choice,
                                   erg_reservation *reservation)
{
    for (size_t i = 0; i < choice->count; i++) {
        erg_candidate *candidate = &choice->candidates[i];
        if (!candidate->chosen)
            continue;
        erg_lock_result result = lock_candidate(place, candidate, ERG_LOCK_CREATE, reservation);
        if (result != ERG_LOCK_TAKEN) {
            candidate->obstacle = ERG_NO_UUID; /* unless the lock gives a reason */
            note(place, result, true, candidate);
            erg__reservation_end(reservation);
            return result;
        }
    }
    return ERG_LOCK_TAKEN;
}

/* Looking at a lock takes it for a moment, which another would mistake for a reservation. So
 * selections take turns. One that was stopped in its turn only delays the others: their own locks
 * still keep them apart. */
static bool await_turn(const erg_lock_place *place, erg_lock *turn)
{
    int64_t until_ns = erg__os_monotonic_ns() + TURN_PATIENCE_MS * ERG_NS_PER_MS;
    erg_lock_result result;
    while ((result = erg__os_lock_folder(turn, place->folder.data)) == ERG_LOCK_BUSY &&
           erg__os_monotonic_ns() < until_ns)
        uv_sleep(1);
    return result == ERG_LOCK_TAKEN;
}

static bool settle(erg_lock_place *place, const erg_criteria *criteria, erg_choice *choice,
                   erg_reservation *reservation)
{
    if (!look(place, reservation != NULL, choice))
        return false;
    erg_lock_result result;
    do {
        erg__choose_again(criteria, choice);
        result = reservation && choice->chosen_count >= criteria->min_count
                     ? take_chosen(place, choice, reservation)
                     : ERG_LOCK_TAKEN;
    } while (result != ERG_LOCK_TAKEN && result != ERG_LOCK_BAD_FOLDER);
    return result == ERG_LOCK_TAKEN;
}

bool erg__heed_reservations(const erg_criteria *criteria, erg_choice *choice,
                            erg_reservation *reservation, erg_buffer *why)
{
    erg_lock_place place = {0};
    const char *named = getenv("ERGTOP_LOCK_DIR");
    if (named && *named)
        erg__put(&place.folder, named);
    else
        erg__os_put_lock_folder(&place.folder);

    erg_lock turn;
    bool has_turn = !place.folder.failed && await_turn(&place, &turn);
    bool fine = !place.folder.failed && settle(&place, criteria, choice, reservation);
    if (has_turn)
        erg__os_unlock(turn);
    if (place.folder.failed)
        erg__put(why, "out of memory");
    else if (!fine)
        erg__put_format(why,
                        "cannot keep reservations in %s: %s. Set ERGTOP_LOCK_DIR, for all users "
                        "alike, to a local folder that all may write to",
                        place.folder.data, erg__buffer_text(&place.cause));
    erg__buffer_free(&place.folder);
    erg__buffer_free(&place.cause);
    return fine;
}

void erg__reservation_end(erg_reservation *reservation)
{
    while (reservation->count > 0)
        erg__os_unlock(reservation->locks[--reservation->count]);
}
