#include "export/energy_text.h"

bool erg__put_cpu_power(erg_buffer *out, const erg_frame *frame)
{
    size_t count = erg__rows(frame, ERG_CPUS);
    double sum_w = 0;
    for (size_t row = 0; row < count; row++) {
        erg_value power_w = erg__row(frame, ERG_CPUS, row)[ERG_CPU_POWER];
        if (!erg__known(power_w))
            return false;
        sum_w += power_w.real;
    }
    if (count == 0)
        return false;
    erg__put_power(out, sum_w);
    erg_value whole_host = erg__row(frame, ERG_CPUS, 0)[ERG_CPU_WHOLE_HOST];
    if (erg__known(whole_host) && whole_host.integer)
        erg__put(out, " (all of Windows)");
    return true;
}

void erg__runs_end(erg_runs *runs, erg_buffer *out)
{
    if (runs->last == runs->first)
        return;
    erg__put_char(out, runs->last == runs->first + 1 ? ',' : '-');
    erg__put_integer(out, runs->last);
}

void erg__runs_add(erg_runs *runs, erg_buffer *out, int64_t number)
{
    if (runs->count > 0 && number == runs->last)
        return;
    if (runs->count == 0 || number != runs->last + 1) {
        erg__runs_end(runs, out);
        erg__put_repeat(out, ',', runs->count > 0);
        erg__put_integer(out, number);
        runs->first = number;
    }
    runs->last = number;
    runs->count++;
}

int erg__put_gpus_without_idle(erg_buffer *out, const erg_frame *frame)
{
    erg_runs runs = {0};
    size_t at = 0, processes = erg__rows(frame, ERG_PROCESSES);
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, row);
        int64_t index = gpu[ERG_GPU_INDEX].integer;
        /* Both tables are in the order of the GPUs. */
        for (; at < processes; at++) {
            const erg_value *process = erg__row(frame, ERG_PROCESSES, at);
            if (process[ERG_PROCESS_GPU].integer > index)
                break;
            if (erg__known(process[ERG_PROCESS_POWER]) && process[ERG_PROCESS_POWER].real > 0 &&
                !erg__known(gpu[ERG_GPU_IDLE_POWER]))
                erg__runs_add(&runs, out, index);
        }
    }
    erg__runs_end(&runs, out);
    return runs.count;
}
