/* The texts that say what a process is and whose: the metrics from its name to its job. */
#ifndef ERG_CORE_DESCRIPTION_H
#define ERG_CORE_DESCRIPTION_H

#include "core/buffer.h"
#include "core/metrics.h"

enum {
    ERG_DESCRIBED_FIRST = ERG_PROCESS_NAME,
    ERG_DESCRIBED_COUNT = ERG_PROCESS_GPU_MEMORY - ERG_DESCRIBED_FIRST,
};

/* Zeroed has read nothing. Free `texts` when done. */
typedef struct {
    uint32_t ppid;
    struct {
        erg_status status;
        uint32_t offset;
    } entries[ERG_DESCRIBED_COUNT];
    erg_buffer texts;
} erg_description;

/* Gives every metric this status. */
void erg__description_clear(erg_description *description, erg_status status);
void erg__description_copy(erg_description *into, const erg_description *from);
bool erg__description_equals(const erg_description *a, const erg_description *b);

/* `id` is a metric of the processes table. An empty text stands for "none". */
void erg__describe(erg_description *description, int id, const char *text);
void erg__describe_missing(erg_description *description, int id, erg_status reason);

/* Reading a little more shows whether there is more. */
enum { ERG_LONGEST_COMMAND = 16384, ERG_COMMAND_BYTES_TO_READ = ERG_LONGEST_COMMAND + 64 };

/* The command, from `length` bytes of arguments as erg__put_command takes them. One that is too
 * long is cut, and ends in "...". */
void erg__describe_command(erg_description *description, const char *arguments, size_t length);

/* Its text lasts until the description changes. */
erg_value erg__described(const erg_description *description, int id);

#endif
