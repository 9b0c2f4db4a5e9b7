#include "core/redact.h"

#include "core/slice.h"

#include <stdio.h>

enum { NO_NAME = -1 };

/* Every metric that holds a command line. */
static const struct {
    erg_table_id table;
    int command, name;
} commands[] = {
    {ERG_PROCESSES, ERG_PROCESS_COMMAND, ERG_PROCESS_NAME},
    {ERG_PROCESSES, ERG_PROCESS_LAUNCHER_COMMAND, NO_NAME},
    {ERG_TREE, ERG_NODE_COMMAND, ERG_NODE_NAME},
};

/* A process can give itself any title, so only a plain first word is taken for a program. */
static erg_value program_of(erg_frame *into, const char *command)
{
    erg_slice word = {command, strcspn(command, " ")};
    char name[64];
    if (!memchr(word.text, '\'', word.length) && !memchr(word.text, '"', word.length) &&
        !memchr(word.text, '=', word.length) &&
        erg__slice_copy(erg__slice_last(&word, '/'),
                        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._+-" ERG_DIGITS, name,
                        sizeof name))
        return erg__frame_text(into, name);
    return erg__missing(ERG_DENIED);
}

/* A short name can be the start of a title, as in "python --key=ab". On Windows it is a file's. */
static erg_value plain_name(erg_frame *into, erg_value name)
{
    erg_slice whole = erg__slice(name.text);
    if (!strchr(name.text, ' ') || erg__slice_trim(&whole, ".exe"))
        return name;
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(name.text, " "), name.text);
    return erg__frame_text(into, word);
}

static void redact(erg_frame *frame, erg_table_id table, int command, int name)
{
    for (size_t i = 0; i < erg__rows(frame, table); i++) {
        erg_value *row = erg__edit_row(frame, table, i);
        bool is_named = name != NO_NAME && erg__known(row[name]);
        if (is_named)
            row[name] = plain_name(frame, row[name]);
        if (erg__known(row[command]))
            row[command] = is_named ? row[name] : program_of(frame, row[command].text);
    }
}

const erg_frame *erg__without_arguments(const erg_frame *frame, erg_frame_pool *pool)
{
    erg_frame *copy = erg__frame_take(pool);
    if (!copy)
        return NULL;
    copy->sequence = frame->sequence;
    copy->at_ns = frame->at_ns;
    copy->interval_ns = frame->interval_ns;
    copy->driver_broken = frame->driver_broken;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        erg__frame_expect_rows(copy, table, erg__rows(frame, table));
        for (size_t i = 0; i < erg__rows(frame, table); i++)
            memcpy(erg__frame_add_row(copy, table), erg__row(frame, table, i),
                   erg__tables[table].width * sizeof(erg_value));
    }
    for (size_t i = 0; i < ERG_LENGTH(commands); i++)
        redact(copy, commands[i].table, commands[i].command, commands[i].name);
    if (erg__frame_whole(copy))
        return copy;
    erg_frame_release(copy);
    return NULL;
}
