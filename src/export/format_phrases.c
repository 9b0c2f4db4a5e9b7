/* The phrases of format.h: a GPU's name and verdict, a notice, a process. */
#include "core/predicates.h"
#include "core/text.h"
#include "export/format.h"

#include <string.h>

const char *erg__short_gpu_name(const char *name)
{
    erg_slice rest = erg__slice(name);
    erg__slice_skip(&rest, "NVIDIA ");
    erg__slice_skip(&rest, "GeForce ");
    return rest.text;
}

void erg__put_notice(erg_buffer *out, const erg_value *notice, const erg_look *look)
{
    erg__put_human(out, erg__metric(ERG_NOTICES, ERG_NOTICE_MESSAGE), notice[ERG_NOTICE_MESSAGE],
                   look);
}

static const char *whereabouts(const erg_frame *frame, const erg_value *process)
{
    if (!erg__known(process[ERG_PROCESS_NAMESPACE]) ||
        erg__is_word(process[ERG_PROCESS_NAMESPACE], "ours"))
        return NULL;
    bool under_wsl = erg__is_word(erg__row(frame, ERG_HOST, 0)[ERG_HOST_PLATFORM], "wsl");
    return under_wsl ? "outside this distro" : "outside this container";
}

void erg__put_process(erg_buffer *out, erg_buffer *scratch, const erg_frame *frame,
                      const erg_value *process, size_t most_bytes, const erg_look *look)
{
    erg_value command = process[ERG_PROCESS_COMMAND], name = process[ERG_PROCESS_NAME];
    const char *remark = whereabouts(frame, process);
    bool has_command = erg__known(command) && *command.text;
    if (!remark && !has_command && (erg__is_reason(command.status) || !erg__known(name)))
        remark = erg__reason_word(erg__known(command) ? ERG_NONE : command.status);
    if (erg__known(name) && (remark || !has_command)) {
        erg__put_visible(out, name.text, look->ascii);
        erg__put(out, remark ? " " : "");
    }
    if (remark)
        erg__put_format(out, "(%s)%s", remark, has_command ? ": " : "");
    if (!has_command)
        return;
    size_t length = strlen(command.text);
    erg__buffer_clear(scratch);
    erg__put_bytes(scratch, command.text, length < most_bytes ? length : most_bytes);
    erg__put_visible(out, erg__buffer_text(scratch), look->ascii);
}

static void put_slow(erg_buffer *out, const erg_value *gpu)
{
    const char *reasons = erg__known(gpu[ERG_GPU_THROTTLE]) ? gpu[ERG_GPU_THROTTLE].text : "";
    erg__put(out, "SLOW: ");
    if (strstr(reasons, "thermal"))
        erg__put(out, "too hot");
    else
        erg__put(out, strstr(reasons, "power_brake") ? "power brake" : "hardware");
    if (!erg__known(gpu[ERG_GPU_SM_CLOCK]))
        return;
    erg__put(out, ", ");
    erg__put_integer(out, gpu[ERG_GPU_SM_CLOCK].integer);
    if (erg__known(gpu[ERG_GPU_MAX_SM_CLOCK])) {
        erg__put_char(out, '/');
        erg__put_integer(out, gpu[ERG_GPU_MAX_SM_CLOCK].integer);
    }
    erg__put(out, " MHz");
}

static void put_held(erg_buffer *out, const erg_frame *frame, erg_value idle_s,
                     const erg_look *look)
{
    erg__put(out, "HELD: idle");
    if (!erg__known(idle_s) || idle_s.real < 1) {
        /* One reading can fall into a pause. */
        erg__put(out, " now");
        return;
    }
    /* Idle since before we came, so for at least this long. */
    erg_value watched_s = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED];
    if (erg__known(watched_s) && idle_s.real >= watched_s.real)
        erg__put(out, look->ascii ? " >=" : " ≥");
    erg__put_char(out, ' ');
    erg__put_duration(out, idle_s.real);
}

erg_tone erg__put_verdict(erg_buffer *out, const erg_frame *frame, const erg_value *gpu,
                          const erg_look *look)
{
    static const struct {
        int metric;
        const char *value, *words;
        erg_tone tone;
    } plain[] = {
        {ERG_GPU_STATE, "lost", "LOST", ERG_TONE_BAD},
        {ERG_GPU_STATE, "stalled", "STALLED", ERG_TONE_BAD},
        {ERG_GPU_STATE, "failed", "FAILED", ERG_TONE_BAD},
        {ERG_GPU_STATE, "denied", "DENIED", ERG_TONE_WARNING},
        {ERG_GPU_STATE, "asleep", "asleep", ERG_TONE_PLAIN},
        {ERG_GPU_ACTIVITY, "free", "FREE", ERG_TONE_GOOD},
        {ERG_GPU_ACTIVITY, "busy", "busy", ERG_TONE_PLAIN},
    };
    for (size_t i = 0; i < ERG_LENGTH(plain); i++) {
        if (erg__is_word(gpu[plain[i].metric], plain[i].value)) {
            erg__put(out, plain[i].words);
            return plain[i].tone;
        }
    }
    if (erg__is_word(gpu[ERG_GPU_ACTIVITY], "slow")) {
        put_slow(out, gpu);
        return ERG_TONE_BAD;
    }
    if (erg__is_word(gpu[ERG_GPU_ACTIVITY], "held")) {
        put_held(out, frame, gpu[ERG_GPU_ACTIVITY_TIME], look);
        return ERG_TONE_WARNING;
    }
    bool occupied =
        erg__known(gpu[ERG_GPU_PROCESS_COUNT]) && gpu[ERG_GPU_PROCESS_COUNT].integer > 0;
    erg__put(out, occupied ? "in use" : "unknown");
    return ERG_TONE_PLAIN;
}
