/* What the files behind job.h share. */
#ifndef ERG_CORE_JOB_PARTS_H
#define ERG_CORE_JOB_PARTS_H

#include "core/job.h"
#include "core/slice.h"

/* All that Docker, Podman and Kubernetes allow in a name. */
#define ERG_NAME_CHARACTERS ERG_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.-"

/* Each sets it, if the text has the right shape. */
bool erg__container_set_id(erg_container *container, erg_slice id, erg_runtime runtime);
bool erg__container_set_pod_uid(erg_container *container, erg_slice uid);

#endif
