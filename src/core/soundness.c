#include "core/soundness.h"

#include "core/feed.h"
#include "core/slice.h"

/* Beyond any reading, and small enough that sums cannot overflow. */
#define LARGEST 1e15

static bool must_be_known(erg_table_id table, int id)
{
    static const int required[][2] = {
        {ERG_FRAME, ERG_FRAME_TIME},       {ERG_FRAME, ERG_FRAME_SIMULATED},
        {ERG_CPUS, ERG_CPU_PACKAGE},       {ERG_GPUS, ERG_GPU_INDEX},
        {ERG_INSTANCES, ERG_INSTANCE_GPU}, {ERG_XIDS, ERG_XID_GPU},
        {ERG_XIDS, ERG_XID_CODE},          {ERG_XIDS, ERG_XID_COUNT},
        {ERG_PROCESSES, ERG_PROCESS_ID},   {ERG_PROCESSES, ERG_PROCESS_GPU},
        {ERG_PROCESSES, ERG_PROCESS_PID},  {ERG_TREE, ERG_NODE_ID},
        {ERG_TREE, ERG_NODE_PID},          {ERG_TOTALS, ERG_TOTAL_BY},
        {ERG_NOTICES, ERG_NOTICE_SOURCE},  {ERG_NOTICES, ERG_NOTICE_STATUS},
        {ERG_NOTICES, ERG_NOTICE_MESSAGE},
    };
    for (size_t i = 0; i < ERG_LENGTH(required); i++)
        if (required[i][0] == (int)table && required[i][1] == id)
            return true;
    return false;
}

/* Lists are printed without escaping. */
static bool is_list(const char *text, bool of_numbers)
{
    const char *characters = of_numbers ? ERG_DIGITS : ERG_DIGITS "abcdefghijklmnopqrstuvwxyz_";
    for (erg_slice rest = erg__slice(text); rest.length > 0;) {
        erg_slice item = erg__slice_next(&rest, ';');
        if (item.length > 0 && !erg__slice_is_of(item, characters))
            return false;
        if (of_numbers && item.length > 1 && item.text[0] == '0')
            return false;
    }
    return true;
}

bool erg__is_possible(erg_table_id table, int id, erg_value value)
{
    const erg_metric *metric = erg__metric(table, id);
    if (!erg__known(value))
        return !must_be_known(table, id);
    if (metric->type == ERG_TYPE_TEXT || metric->type == ERG_TYPE_TIME)
        return true;
    if (erg__holds_text(metric))
        return is_list(value.text, metric->type == ERG_TYPE_NUMBERS);
    if (metric->type == ERG_TYPE_BOOL)
        return value.integer == 0 || value.integer == 1;
    if (strcmp(metric->key, table == ERG_GPUS ? "index" : "gpu") == 0)
        return value.integer >= 0 && value.integer < ERG_MAX_GPUS;
    double number = erg__as_real(metric, value);
    return number > -LARGEST && number < LARGEST;
}

/* Each GPU has an index of its own, and whatever lies on a GPU lies on one of those. */
static bool is_joined(erg_table_id table, erg_value gpu, bool *has_gpu)
{
    if (table != ERG_GPUS)
        return table == ERG_NOTICES || (erg__known(gpu) && has_gpu[gpu.integer]);
    bool is_new = !has_gpu[gpu.integer];
    has_gpu[gpu.integer] = true;
    return is_new;
}

static bool table_is_sound(const erg_frame *frame, erg_table_id table, bool *has_gpu,
                           erg_buffer *why)
{
    int gpu_id = table == ERG_GPUS ? ERG_GPU_INDEX : erg__metric_named(table, "gpu");
    const erg_table *about = &erg__tables[table];
    size_t rows = erg__rows(frame, table);
    if (about->shape <= ERG_SHAPE_OBJECT ? rows != 1 : table == ERG_GPUS && rows > ERG_MAX_GPUS) {
        erg__put_format(why, "%zu rows in the table %s", rows, about->name);
        return false;
    }
    for (size_t row = 0; row < rows; row++) {
        for (int id = 0; id < (int)about->width; id++) {
            erg_value value = erg__row(frame, table, row)[id];
            if (erg__is_possible(table, id, value) &&
                (id != gpu_id || is_joined(table, value, has_gpu)))
                continue;
            erg__put_format(why, "an impossible %s.%s", about->name, about->metrics[id].key);
            return false;
        }
    }
    return true;
}

bool erg__frame_is_sound(const erg_frame *frame, erg_buffer *why)
{
    bool has_gpu[ERG_MAX_GPUS] = {0};
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        if (!table_is_sound(frame, table, has_gpu, why))
            return false;
    return true;
}
