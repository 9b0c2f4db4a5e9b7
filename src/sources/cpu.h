/* The energy of CPU packages and their memory, by the best way that this system has. */
#ifndef ERG_SOURCES_CPU_H
#define ERG_SOURCES_CPU_H

#include "sources/source.h"

typedef struct erg_cpu_energy erg_cpu_energy;

/* One thread at a time calls these, and none of them waits: what can block, or has to be read
 * between two calls so that no wrap is missed, has a thread of its own. */

/* NULL only if memory has run out. Where nothing can be read, the samples say why. */
erg_cpu_energy *erg__cpu_energy_open(const erg_system *system);

/* Each counter has the time at which it held, which for a remote one is somewhat past and may be
 * the same in two calls. Counts start from 0, and go on through a spell of any other status, so
 * two known ones can be subtracted unless `lost` came between: then some energy went uncounted. */
void erg__cpu_energy_read(erg_cpu_energy *self, erg_cpu_sample *into);

/* Whether a first reading is still on its way. It turns false within a second of opening. */
bool erg__cpu_energy_is_settling(erg_cpu_energy *self);

/* Waits for that reading after all, and returns whether it has come. */
bool erg__cpu_energy_wait(erg_cpu_energy *self, int64_t patience_ns);

/* Appends the system's names for the counters that were added up so far, or for the others. */
void erg__cpu_energy_put_names(erg_cpu_energy *self, bool counted, erg_buffer *out);

/* Accepts NULL. */
void erg__cpu_energy_close(erg_cpu_energy *self);

/* The package that the calling thread runs on, numbered as in the samples, or else a static
 * reason in *why. Safe on any thread. Under WSL, a process's first call waits for Windows. */
erg_value erg__cpu_current_package(const erg_system *system, const char **why);

#endif
