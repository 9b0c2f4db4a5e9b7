#include "os/nt.h"

#include <string.h>

#define FROM_1601_TO_1970 (INT64_C(11644473600) * ERG_NT_UNITS_PER_S)

int64_t erg__nt_wall_ns(int64_t nt_time)
{
    const int64_t latest = FROM_1601_TO_1970 + INT64_MAX / ERG_NT_UNIT_NS;
    if (nt_time < FROM_1601_TO_1970)
        return 0;
    return ((nt_time < latest ? nt_time : latest) - FROM_1601_TO_1970) * ERG_NT_UNIT_NS;
}

int64_t erg__nt_time(int64_t wall_ns)
{
    return wall_ns / ERG_NT_UNIT_NS + FROM_1601_TO_1970;
}

bool erg__nt_next_process(const void *snapshot, size_t length, size_t *offset, erg_nt_process *into)
{
    if (*offset + sizeof *into > length)
        return false;
    memcpy(into, (const char *)snapshot + *offset, sizeof *into); /* Wine does not align them */
    *offset = into->next_offset ? *offset + into->next_offset : length;
    return true;
}

int64_t erg__nt_start_boot_ns(const erg_nt_process *process, const erg_nt_birth *birth,
                              erg_instant now)
{
    /* Our reading of the boot clock may be a tick behind the kernel's. */
    int64_t latest = (now.boot_ns + ERG_NS_PER_S) / ERG_NT_UNIT_NS;
    bool exact = birth->pid == process->pid && birth->created == process->created &&
                 birth->created_since_boot > 0 && birth->created_since_boot <= latest;
    int64_t age_ns = exact ? now.boot_ns - birth->created_since_boot * ERG_NT_UNIT_NS
                           : now.wall_ns - erg__nt_wall_ns(process->created);
    if (age_ns < 0)
        return now.boot_ns;
    return age_ns < now.boot_ns ? now.boot_ns - age_ns : 0;
}

/* Backslashes count only before a quote, and never in the program's own name. */
static const char *put_argument(erg_buffer *into, const char *at, bool is_program)
{
    for (bool quoted = false; *at && (quoted || (*at != ' ' && *at != '\t')); at++) {
        size_t slashes = is_program ? 0 : strspn(at, "\\");
        if (slashes > 0 && at[slashes] != '"') {
            erg__put_repeat(into, '\\', slashes);
            at += slashes - 1;
            continue;
        }
        erg__put_repeat(into, '\\', slashes / 2);
        at += slashes;
        if (*at != '"' || slashes % 2)
            erg__put_char(into, *at);
        else if (quoted && at[1] == '"' && !is_program)
            erg__put_char(into, *at++);
        else
            quoted = !quoted;
    }
    erg__put_char(into, '\0');
    return at;
}

void erg__nt_put_arguments(erg_buffer *into, const char *line)
{
    for (bool is_program = true; *(line += strspn(line, " \t")); is_program = false)
        line = put_argument(into, line, is_program);
}

bool erg__nt_sum_cpus(erg_nt_group_reader *read, uint16_t groups, uint64_t *busy, uint64_t *idle)
{
    uint64_t all = 0;
    *idle = 0;
    for (uint16_t group = 0; group < groups; group++) {
        erg_nt_cpu cpus[ERG_NT_GROUP_CPUS];
        size_t count = read(group, cpus);
        if (count == 0 || count > ERG_NT_GROUP_CPUS)
            return false;
        for (size_t i = 0; i < count; i++) {
            all += (uint64_t)cpus[i].kernel_time + (uint64_t)cpus[i].user_time;
            *idle += (uint64_t)cpus[i].idle_time;
        }
    }
    *busy = all > *idle ? all - *idle : 0;
    return groups > 0;
}
