#include "tui/grouping.h"

#include "core/text.h"
#include "core/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const erg_order erg__orders[ERG_ORDER_COUNT] = {
    {'n', ERG_PROCESS_GPU, false, "GPU"},      {'p', ERG_PROCESS_PID, false, "PID"},
    {'u', ERG_PROCESS_USER, false, "user"},    {'g', ERG_PROCESS_GPU_MEMORY, true, "mem"},
    {'s', ERG_PROCESS_SM, true, "SM"},         {'b', ERG_PROCESS_MEMORY_UTIL, true, "MBW"},
    {'c', ERG_PROCESS_CPU, true, "CPU"},       {'m', ERG_PROCESS_RSS, true, "RSS"},
    {'t', ERG_PROCESS_ELAPSED, true, "time"},  {'w', ERG_PROCESS_POWER, true, "W"},
    {'e', ERG_PROCESS_ENERGY, true, "energy"},
};

static const erg_value *row_of(const erg_grouping *self, int row)
{
    return erg__row(self->frame, ERG_PROCESSES, (size_t)row);
}

/* ---- Filtering ---- */

static bool passes(const erg_value *process, const char *filter)
{
    static const int texts[] = {ERG_PROCESS_USER, ERG_PROCESS_NAME, ERG_PROCESS_JOB,
                                ERG_PROCESS_COMMAND, ERG_PROCESS_LAUNCHER_COMMAND};
    if (!*filter)
        return true;
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        if (erg__contains(erg__text_or_empty(process[texts[i]]), filter))
            return true;
    char pid[24];
    snprintf(pid, sizeof pid, "%" PRId64, process[ERG_PROCESS_PID].integer);
    return erg__known(process[ERG_PROCESS_PID]) && erg__contains(pid, filter);
}

/* ---- Grouping ---- */

/* "" for a process that stands alone. A container comes last, as one may hold several jobs. */
static const char *key_of(const erg_grouping *self, int row)
{
    const erg_value *process = row_of(self, row);
    if (self->by != ERG_BY_JOB)
        return self->by == ERG_BY_USER ? erg__text_or_empty(process[ERG_PROCESS_USER]) : "";
    if (!erg__known(process[ERG_PROCESS_SLURM_JOB])) {
        if (erg__ids_have(&self->launchers, erg__id_of(process)))
            return erg__id_of(process);
        if (erg__known(process[ERG_PROCESS_LAUNCHER_ID]))
            return process[ERG_PROCESS_LAUNCHER_ID].text;
    }
    return erg__text_or_empty(process[ERG_PROCESS_JOB]);
}

/* Siblings mostly share one copy of the text. */
static int compare_keys(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

/* Within a group, the rows of one process come together. */
static bool key_precedes(const void *context, int a, int b)
{
    const erg_grouping *self = context;
    int sign = compare_keys(self->keys[a], self->keys[b]);
    if (sign != 0 || !*self->keys[a])
        return sign < 0;
    const erg_value *one = row_of(self, a), *other = row_of(self, b);
    if (one[ERG_PROCESS_PID].integer != other[ERG_PROCESS_PID].integer)
        return one[ERG_PROCESS_PID].integer < other[ERG_PROCESS_PID].integer;
    return strcmp(erg__id_of(one), erg__id_of(other)) < 0;
}

/* A job with one launcher goes by that; any other group by its first process's command. */
static void name_group(const erg_grouping *self, erg_group *group)
{
    erg_value *values = group->summary.values;
    const erg_value *launched = NULL;
    bool several = self->by != ERG_BY_JOB;
    for (int i = 0; i < group->count && !several; i++) {
        const erg_value *member = erg__member(self, group, i);
        if (!erg__known(member[ERG_PROCESS_LAUNCHER_ID]))
            continue;
        several = launched && compare_keys(launched[ERG_PROCESS_LAUNCHER_ID].text,
                                           member[ERG_PROCESS_LAUNCHER_ID].text) != 0;
        launched = member;
    }
    values[ERG_PROCESS_PID] = erg__missing(ERG_NONE);
    values[ERG_PROCESS_COMMAND] = row_of(self, group->least_row)[ERG_PROCESS_COMMAND];
    if (!launched || several)
        return;
    values[ERG_PROCESS_PID] = launched[ERG_PROCESS_LAUNCHER_PID];
    if (erg__known(launched[ERG_PROCESS_LAUNCHER_COMMAND]))
        values[ERG_PROCESS_COMMAND] = launched[ERG_PROCESS_LAUNCHER_COMMAND];
}

static bool add_group(erg_grouping *self, int first, int count, const char *key)
{
    if (!ERG_RESERVE(self->groups, self->group_capacity, (size_t)self->group_count + 1))
        return false;
    erg_group *group = &self->groups[self->group_count];
    *group = (erg_group){.first = first, .count = count, .least_row = self->members.at[first]};
    for (int i = 0; i < count; i++) {
        const erg_value *member = erg__member(self, group, i);
        bool again =
            i > 0 && strcmp(erg__id_of(member), erg__id_of(erg__member(self, group, i - 1))) == 0;
        erg__summary_add(&group->summary, member, again);
        group->least_row = erg__min(group->least_row, self->members.at[first + i]);
    }
    erg__summary_end(&group->summary);
    name_group(self, group);
    snprintf(group->id, sizeof group->id, "#%" PRIx64, erg__hash(self->by, key, strlen(key)));
    self->tops.at[self->tops.count++] = ~self->group_count++;
    return true;
}

static bool find_groups(erg_grouping *self)
{
    erg_indices *members = &self->members;
    for (int at = 0; at < members->count; at++)
        self->keys[members->at[at]] = key_of(self, members->at[at]);
    erg__indices_sort(members, 0, members->count, key_precedes, self);
    for (int first = 0, end = 0; first < members->count; first = end) {
        const char *key = self->keys[members->at[first]];
        while (end < members->count && compare_keys(self->keys[members->at[end]], key) == 0)
            end++;
        bool several = strcmp(erg__id_of(row_of(self, members->at[first])),
                              erg__id_of(row_of(self, members->at[end - 1]))) != 0;
        bool grouped = *key && (several || self->by == ERG_BY_USER);
        if (grouped && !add_group(self, first, end - first, key))
            return false;
        for (int at = first; !grouped && at < end; at++)
            self->tops.at[self->tops.count++] = members->at[at];
    }
    /* Only now do the groups stay where they are. */
    for (int i = 0; i < self->group_count; i++)
        self->groups[i].summary.values[ERG_PROCESS_ID] = erg__text(self->groups[i].id);
    return true;
}

/* ---- Sorting and folding ---- */

static const erg_value *values_of(const erg_grouping *self, int item)
{
    return item < 0 ? self->groups[~item].summary.values : row_of(self, item);
}

static int least_row(const erg_grouping *self, int item)
{
    return item < 0 ? self->groups[~item].least_row : item;
}

/* What is unknown comes last in both directions, and equals keep the frame's order. */
static bool value_precedes(const void *context, int item, int other)
{
    const erg_grouping *self = context;
    int id = erg__orders[self->order].metric;
    erg_value a = values_of(self, item)[id], b = values_of(self, other)[id];
    if (erg__known(a) != erg__known(b))
        return erg__known(a);
    int sign = erg__known(a) ? erg__compare(erg__metric(ERG_PROCESSES, id), a, b) : 0;
    if (sign == 0)
        return least_row(self, item) < least_row(self, other);
    return erg__order_falls(self) == (sign > 0);
}

/* A group never folds over the cursor. */
static bool folds(erg_grouping *self, const erg_group *group, const erg_process_list *list)
{
    bool by_itself =
        self->folding == ERG_FOLD_ALL || (self->folding == ERG_FOLD_IF_CRAMPED && self->cramped);
    if (erg__ids_have(&self->opened, group->id) ||
        !(by_itself || erg__ids_have(&self->closed, group->id)))
        return false;
    for (int i = 0; list->selected && i < group->count; i++) {
        if (strcmp(erg__id_of(erg__member(self, group, i)), list->id) == 0) {
            erg__ids_set(&self->opened, group->id, true);
            return false;
        }
    }
    return true;
}

static void add_lines(erg_grouping *self, erg_group *group, erg_process_list *list)
{
    erg__list_keep_tag(list, group->id);
    erg__indices_sort(&self->members, group->first, group->count, value_precedes, self);
    group->folded = folds(self, group, list);
    list->lines[list->count++] = (erg_list_line){
        .values = group->summary.values, .summary = &group->summary, .group = group};
    for (int i = 0; !group->folded && i < group->count; i++)
        list->lines[list->count++] = (erg_list_line){.values = erg__member(self, group, i),
                                                     .group = group,
                                                     .depth = 1,
                                                     .rails = i + 1 < group->count};
}

static bool find_members(erg_grouping *self, erg_process_list *list)
{
    size_t rows = self->frame ? erg__rows(self->frame, ERG_PROCESSES) : 0;
    self->launchers.count = 0;
    self->group_count = 0;
    bool room = erg__list_reset(list, 2 * rows) && erg__indices_reset(&self->members, rows) &&
                erg__indices_reset(&self->tops, rows) &&
                erg__reserve(&self->keys, &self->key_capacity, rows, sizeof(char *));
    const char *launcher = NULL;
    for (int row = 0; room && row < (int)rows; row++) {
        const erg_value *process = row_of(self, row);
        erg__list_keep_tag(list, erg__id_of(process));
        if (passes(process, self->filter))
            self->members.at[self->members.count++] = row;
        erg_value id = process[ERG_PROCESS_LAUNCHER_ID];
        if (erg__known(id) && id.text != launcher)
            room = erg__ids_set(&self->launchers, launcher = id.text, true);
    }
    return room;
}

bool erg__grouping_apply(erg_grouping *self, const erg_frame *frame, erg_process_list *list)
{
    self->frame = frame;
    bool room = find_members(self, list) && find_groups(self);
    if (room)
        erg__indices_sort(&self->tops, 0, self->tops.count, value_precedes, self);
    for (int i = 0; room && i < self->tops.count; i++) {
        int item = self->tops.at[i];
        if (item < 0)
            add_lines(self, &self->groups[~item], list);
        else
            list->lines[list->count++] = (erg_list_line){.values = row_of(self, item)};
    }
    self->unfolded_lines = self->members.count + self->group_count;
    erg__list_drop_other_tags(list);
    erg__list_follow(list);
    return room;
}

void erg__grouping_free(erg_grouping *self)
{
    erg__ids_free(&self->opened);
    erg__ids_free(&self->closed);
    erg__ids_free(&self->launchers);
    erg__indices_free(&self->members);
    erg__indices_free(&self->tops);
    free(self->groups);
    free(self->keys);
    *self = (erg_grouping){0};
}
