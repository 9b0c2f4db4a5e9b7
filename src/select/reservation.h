/* Keeping selections apart, by a lock on one file for each GPU and each MIG device. */
#ifndef ERG_SELECT_RESERVATION_H
#define ERG_SELECT_RESERVATION_H

#include "os/lock.h"
#include "select/choice.h"

/* Zeroed holds nothing. */
typedef struct {
    erg_lock locks[ERG_MAX_GPUS];
    size_t count;
} erg_reservation;

/* Passes over the candidates that are reserved, and chooses again. With a `reservation`, it then
 * reserves the chosen if they are enough, and otherwise none. Without, a candidate whose file is
 * unusable keeps its place, and only gets a `fault`.
 *
 * False means that nothing can be reserved here, and `why` has the cause and the cure. */
bool erg__heed_reservations(const erg_criteria *criteria, erg_choice *choice,
                            erg_reservation *reservation, erg_buffer *why);

void erg__reservation_end(erg_reservation *reservation);

#endif
