/* The names under which a process's use is booked. */
#include "report/usage.h"

static erg_value from(const erg_buffer *scratch)
{
    return scratch->failed ? erg__missing(ERG_FAILED) : erg__text(erg__buffer_text(scratch));
}

/* Half the containers of a cluster are called "main". */
static erg_value container_key(const erg_value *process, erg_buffer *scratch)
{
    static const int path[] = {ERG_PROCESS_POD_NAMESPACE, ERG_PROCESS_POD, ERG_PROCESS_CONTAINER};
    if (!erg__known(process[ERG_PROCESS_CONTAINER]))
        return process[ERG_PROCESS_CONTAINER];
    for (size_t i = 0; i < ERG_LENGTH(path); i++) {
        if (!erg__known(process[path[i]]))
            continue;
        erg__put_repeat(scratch, '/', scratch->length > 0);
        erg__put(scratch, process[path[i]].text);
    }
    return from(scratch);
}

erg_value erg__use_key(const erg_use *use, erg_by by, erg_buffer *scratch)
{
    const erg_value *process = use->process_row;
    erg__buffer_clear(scratch);
    if (by == ERG_BY_GPU) {
        erg__put_integer(scratch, use->device);
        return from(scratch);
    }
    if (!process)
        return erg__missing(ERG_NONE);
    erg_value key = by == ERG_BY_USER        ? process[ERG_PROCESS_USER]
                    : by == ERG_BY_JOB       ? process[ERG_PROCESS_JOB]
                    : by == ERG_BY_CONTAINER ? container_key(process, scratch)
                                             : process[ERG_PROCESS_COMMAND];
    if (by == ERG_BY_COMMAND && !erg__known(key))
        key = process[ERG_PROCESS_NAME];
    if (erg__known(key))
        return key;

    /* A system that has no such thing, as Windows has no cgroups, has nothing to hide. */
    bool optional = by == ERG_BY_JOB || by == ERG_BY_CONTAINER;
    bool none = key.status == ERG_NONE || key.status == ERG_UNSUPPORTED;
    return erg__missing(optional && none ? ERG_NONE : ERG_HIDDEN);
}
