#include "fuzz.h"

#include <stdlib.h>

static const fuzz_target *const files[] = {
    text_targets,       time_targets,    job_targets,  linux_targets,     windows_targets,
    gpu_targets,        sysfs_targets,   cpu_targets,  frame_targets,     request_targets,
    prometheus_targets, setting_targets, tune_targets, recording_targets,
};

const fuzz_target *target_at(size_t index)
{
    for (size_t i = 0; i < ERG_LENGTH(files); i++)
        for (const fuzz_target *target = files[i]; target->name; target++)
            if (index-- == 0)
                return target;
    return NULL;
}

const fuzz_target *target_named(const char *name)
{
    const fuzz_target *target;
    for (size_t i = 0; (target = target_at(i)) && strcmp(target->name, name) != 0;)
        i++;
    return target;
}

bool target_seed(const fuzz_target *target, size_t index, erg_buffer *out)
{
    size_t count = 0;
    while (target->seeds[count].text)
        count++;
    erg__buffer_clear(out);
    if (index < count)
        erg__put_bytes(out, target->seeds[index].text, target->seeds[index].length);
    else if (index == count && target->put_seed)
        target->put_seed(out);
    return out->length > 0;
}

bool target_run(const fuzz_target *target, const char *bytes, size_t length)
{
    char *copy = calloc(length + (!target->is_binary || length == 0), 1);
    CHECK(copy);
    memcpy(copy, bytes, length);
    bool accepted = target->run(copy, length);
    free(copy);
    return accepted;
}
