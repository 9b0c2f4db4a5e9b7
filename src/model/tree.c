/* The tree table: the GPUs' local processes, with their ancestors and descendants. */
#include "core/family.h"
#include "model/parts.h"

void erg__model_tree(erg_model *model, const erg_sample *sample, erg_frame *frame)
{
    static const struct {
        int ours, theirs;
    } shared[] = {
        {ERG_NODE_ID, ERG_PROCESS_ID},           {ERG_NODE_PID, ERG_PROCESS_PID},
        {ERG_NODE_PPID, ERG_PROCESS_PPID},       {ERG_NODE_NAME, ERG_PROCESS_NAME},
        {ERG_NODE_COMMAND, ERG_PROCESS_COMMAND}, {ERG_NODE_USER, ERG_PROCESS_USER},
        {ERG_NODE_ELAPSED, ERG_PROCESS_ELAPSED}, {ERG_NODE_CPU, ERG_PROCESS_CPU},
        {ERG_NODE_RSS, ERG_PROCESS_RSS},         {ERG_NODE_RSS_PERCENT, ERG_PROCESS_RSS_PERCENT},
    };
    for (size_t i = 0; sample->has_tree && i < sample->process_count; i++) {
        const erg_process_sample *process = &sample->processes[i];
        if (process->claim.space != ERG_PIDS_FOUND || process->status != ERG_OK ||
            process->counters.cpu_ns.status == ERG_GONE)
            continue;
        /* Where a GPU lists it too, that entry has been followed for longer. */
        const erg_process_sample *best =
            erg__local_process(sample->processes, sample->process_count, process->pid);
        erg_value all[ERG_PROCESSES_WIDTH] = {0};
        erg__put_process_row(model, sample, best ? best : process, all, frame);

        erg_value *row = erg__frame_add_row(frame, ERG_TREE);
        for (size_t j = 0; j < ERG_LENGTH(shared); j++)
            row[shared[j].ours] = all[shared[j].theirs];
        const erg_process_sample *parent =
            erg__parent(sample->processes, sample->process_count, process);
        row[ERG_NODE_PARENT_ID] =
            parent ? erg__process_id(model, sample, parent, frame) : erg__missing(ERG_NONE);
    }
}
