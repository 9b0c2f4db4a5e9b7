/* Runs a monitor on a clock that its caller moves, and tells how its frames differ from those of
 * an earlier run. The arguments are the monitor's options, and each line of input is one of:
 *
 *     frame MS    the frame at that time, of a monitor that is opened at time 0 if none is open
 *     step S      moves the wall clock by that many seconds
 *     close       ends the run
 *
 * Each is answered by a line of JSON, {GPU: {"TABLE.ROW.KEY": VALUE}}, with "-1" for rows about
 * no GPU. The first frame for any time is told whole; later ones are told as changes to it, with
 * null for a row that is absent. A missing value is "!" and its reason. */
#include "core/frame.h"
#include "still_clock.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TIMES = 64, NO_COLUMN = -1 };

/* The columns that tell a row's GPU, and the row from that GPU's others. */
typedef struct {
    erg_table_id id;
    int gpu, name;
} table;

static const table tables[] = {
    {ERG_GPUS, ERG_GPU_INDEX, NO_COLUMN},  {ERG_INSTANCES, ERG_INSTANCE_GPU, ERG_INSTANCE_INDEX},
    {ERG_XIDS, ERG_XID_GPU, ERG_XID_CODE}, {ERG_PROCESSES, ERG_PROCESS_GPU, ERG_PROCESS_PID},
    {ERG_TOTALS, NO_COLUMN, ERG_TOTAL_BY}, {ERG_NOTICES, ERG_NOTICE_GPU, ERG_NOTICE_MESSAGE},
};

static bool is_same(const table *of, int id, const erg_value *a, const erg_value *b)
{
    return id == NO_COLUMN ||
           (a[id].status == b[id].status &&
            (!erg__known(a[id]) || erg__compare(erg__metric(of->id, id), a[id], b[id]) == 0));
}

/* Rows keep their order, so the search goes on from the last that was found. */
static const erg_value *find(const erg_frame *frame, const table *of, const erg_value *wanted,
                             size_t *place)
{
    size_t count = frame ? erg__rows(frame, of->id) : 0;
    for (size_t tried = 0; tried < count; tried++) {
        const erg_value *row = erg__row(frame, of->id, (*place)++ % count);
        if (is_same(of, of->gpu, row, wanted) && is_same(of, of->name, row, wanted))
            return row;
    }
    return NULL;
}

static json_t *as_json(const erg_metric *metric, erg_value value)
{
    if (!erg__known(value))
        return json_sprintf("!%s", erg_status_name(value.status));
    if (erg__holds_text(metric))
        return json_string(value.text);
    return metric->type == ERG_TYPE_REAL ? json_real(value.real) : json_integer(value.integer);
}

static void tell(json_t *answer, const table *of, const erg_value *row, int id)
{
    char gpu[24] = "-1", name[24] = "", key[1024];
    const char *text = name;
    if (of->gpu != NO_COLUMN && erg__known(row[of->gpu]))
        snprintf(gpu, sizeof gpu, "%d", (int)row[of->gpu].integer);
    if (of->name != NO_COLUMN && erg__holds_text(erg__metric(of->id, of->name)))
        text = row[of->name].text;
    else if (of->name != NO_COLUMN)
        snprintf(name, sizeof name, "%d", (int)row[of->name].integer);
    const erg_metric *metric = id == NO_COLUMN ? NULL : erg__metric(of->id, id);
    snprintf(key, sizeof key, "%s.%s.%s", erg__tables[of->id].name, text,
             metric ? metric->key : "");

    if (!json_object_get(answer, gpu))
        json_object_set_new(answer, gpu, json_object());
    json_object_set_new(json_object_get(answer, gpu), key,
                        metric ? as_json(metric, row[id]) : json_null());
}

static void compare(json_t *answer, const table *of, const erg_frame *first, const erg_frame *now)
{
    for (size_t i = 0, place = 0; i < erg__rows(now, of->id); i++) {
        const erg_value *row = erg__row(now, of->id, i), *earlier = find(first, of, row, &place);
        for (int id = 0; id < (int)erg__tables[of->id].width; id++)
            if (!earlier || !is_same(of, id, row, earlier))
                tell(answer, of, row, id);
    }
    for (size_t i = 0, place = 0; first && i < erg__rows(first, of->id); i++)
        if (!find(now, of, erg__row(first, of->id, i), &place))
            tell(answer, of, erg__row(first, of->id, i), NO_COLUMN);
}

/* Every key of those tables, the slow ones too. */
static erg_buffer fields;

static void name_fields(void)
{
    for (const table *of = tables; of < tables + ERG_LENGTH(tables); of++)
        for (int id = 0; id < (int)erg__tables[of->id].width; id++)
            erg__put_format(&fields, "%s%s.%s", fields.length ? "," : "", erg__tables[of->id].name,
                            erg__metric(of->id, id)->key);
}

static struct {
    long at_ms;
    const erg_frame *frame;
} firsts[MAX_TIMES];

static void take_frame(json_t *answer, erg_monitor *monitor, long at_ms)
{
    /* A time that is asked for again gets a new frame too. */
    int64_t soonest_ns = still_clock_now_ns() + 1, at_ns = at_ms * ERG_NS_PER_MS;
    still_clock_set(at_ms > 0 && at_ns < soonest_ns ? soonest_ns : at_ns);
    const erg_frame *frame;
    if (erg_monitor_sample(monitor, 0, erg__buffer_text(&fields), -1, &frame, NULL, 0) != ERG_OK)
        abort();

    size_t place = 0;
    while (firsts[place].frame && firsts[place].at_ms != at_ms)
        if (++place == MAX_TIMES)
            abort();
    for (size_t i = 0; i < ERG_LENGTH(tables); i++)
        compare(answer, &tables[i], firsts[place].frame, frame);
    firsts[place].at_ms = at_ms;
    if (firsts[place].frame)
        erg_frame_release(frame);
    else
        firsts[place].frame = frame;
}

int main(int argc, char **argv)
{
    (void)argc;
    still_clock_stop();
    name_fields();
    erg_monitor *monitor = NULL;
    for (char line[64], why[256]; fgets(line, sizeof line, stdin);) {
        json_t *answer = json_object();
        if (strncmp(line, "step ", 5) == 0) {
            still_clock_step(strtol(line + 5, NULL, 10));
        } else if (strncmp(line, "frame ", 6) != 0) {
            erg_monitor_close(monitor);
            monitor = NULL;
            still_clock_set(0);
        } else if (monitor ||
                   (monitor = erg_monitor_open((const char *const *)argv + 1, why, sizeof why))) {
            take_frame(answer, monitor, strtol(line + 6, NULL, 10));
        } else {
            fprintf(stderr, "%s\n", why);
            abort();
        }
        json_dumpf(answer, stdout, JSON_COMPACT);
        json_decref(answer);
        putchar('\n');
        fflush(stdout);
    }
    erg_monitor_close(monitor);
    return 0;
}
