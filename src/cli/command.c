#include "cli/command.h"

#include "cli/config.h"
#include "core/text.h"
#include "os/console.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void erg__say(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    erg_buffer line = {0};
    erg__put(&line, "ergtop: ");
    erg__put_visible(&line, message, !erg__os_console_is_utf8());
    erg__put_char(&line, '\n');
    const char *text = line.failed ? "ergtop: out of memory\n" : line.data;
    erg__os_write(ERG_STDERR, text, strlen(text));
    erg__buffer_free(&line);
}

int erg__wrong_usage(const erg_command *command, const erg_buffer *why)
{
    erg__say("%s", erg__buffer_text(why));
    erg__say("'ergtop %s%s--help' lists the flags", command->word ? command->word : "",
             command->word ? " " : "");
    return ERG_EXIT_USAGE;
}

erg_status erg__write_output(const erg_buffer *text)
{
    if (text->failed) {
        erg__say("out of memory");
        return ERG_FAILED;
    }
    erg_status status = erg__os_write(ERG_STDOUT, text->data, text->length);
    if (status == ERG_FAILED)
        erg__say("cannot write the output: %s", strerror(errno));
    return status;
}

int erg__print_and_free(erg_buffer *text)
{
    erg_status written = erg__write_output(text);
    erg__buffer_free(text);
    return written == ERG_FAILED ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}

enum { CONFIG, NO_CONFIG, HELP, VERSION, GENERAL_COUNT };
enum { MAX_GROUPS = 12 };

static const erg_flag general_flags[GENERAL_COUNT] = {
    [CONFIG] = {{"--config"},
                ERG_TAKES_ONE,
                "FILE",
                .help = "read settings from FILE, not from the usual one"},
    [NO_CONFIG] = {{"--no-config"}, .help = "read no such file; --no-KEY undoes one setting"},
    [HELP] = {{"--help", "-h"}, .help = "print this and exit", .by_prefix = true},
    [VERSION] = {{"--version", "-V"}, .help = "print the version and exit", .by_prefix = true},
};

/* Set while a command runs for erg__command_describe. */
static erg_describer *describer;
static erg_buffer *description;

void erg__command_describe(const erg_command *command, erg_describer *describe, erg_buffer *out)
{
    char help[] = "--help";
    describer = describe;
    description = out;
    command->run((char *[]){help, NULL});
    describer = NULL;
}

static void put_commands(erg_buffer *out)
{
    erg__put(out, "\nCommands, each with a --help of its own:\n");
    for (const erg_command *const *each = erg__commands + 1; *each; each++) {
        char call[64];
        const char *operands = (*each)->operands;
        snprintf(call, sizeof call, "%s %s", (*each)->word, operands ? operands : "");
        if (!(*each)->is_internal)
            erg__put_format(out, "  %-25s %s\n", call, (*each)->summary);
    }
}

static int print_about(const erg_command *command, const erg_flag_group *groups, size_t count,
                       bool help)
{
    erg_buffer text = {0};
    if (help) {
        erg__put(&text, command->usage);
        if (!command->word)
            put_commands(&text);
        erg__flags_help(&text, groups, count);
    } else {
        erg__put_format(&text, "ergtop %s\n", ERG_VERSION);
    }
    return erg__print_and_free(&text);
}

static bool configure(const erg_given *general, const erg_flag_group *groups, size_t count)
{
    erg_buffer why = {0};
    const char *named = general[CONFIG].name ? general[CONFIG].values[0] : NULL;
    bool fine = general[NO_CONFIG].name || erg__config_apply(named, groups, count, &why);
    if (!fine)
        erg__say("%s", erg__buffer_text(&why));
    erg__buffer_free(&why);
    return fine;
}

static bool parse(const erg_command *command, const erg_flag_group *groups, size_t count,
                  char **arguments, const char **operand, char ***rest, int *status)
{
    erg_given general[GENERAL_COUNT] = {0};
    erg_flag_group all[MAX_GROUPS];
    count = count < MAX_GROUPS ? count : MAX_GROUPS - 1;
    for (size_t i = 0; i < count; i++)
        all[i] = groups[i];
    all[count++] = (erg_flag_group){"General", general_flags, GENERAL_COUNT, general};
    if (describer) {
        describer(description, command, all, count);
        *status = ERG_EXIT_OK;
        return false;
    }

    erg_buffer why = {0};
    char **after = NULL;
    bool fine = erg__flags_parse(all, count, arguments, operand, &after, &why);
    if (fine && *after && !rest) {
        erg__put(&why, "nothing may follow '--', but there is ");
        erg__put_quoted(&why, *after);
        fine = false;
    }
    bool about = general[HELP].name || general[VERSION].name;
    bool goes_on = fine && !about && (command->ignores_config || configure(general, all, count));
    if (!fine)
        *status = erg__wrong_usage(command, &why);
    else if (about)
        *status = print_about(command, all, count, general[HELP].name != NULL);
    else if (!goes_on)
        *status = ERG_EXIT_USAGE;
    if (rest && (goes_on || !fine))
        *rest = after;
    erg__buffer_free(&why);
    return goes_on;
}

bool erg__command_parse(const erg_command *command, const erg_flag_group *groups, size_t count,
                        char **arguments, char ***rest, int *status)
{
    return parse(command, groups, count, arguments, NULL, rest, status);
}

bool erg__command_parse_file(const erg_command *command, const erg_flag_group *groups, size_t count,
                             char **arguments, const char **path, int *status)
{
    *path = NULL;
    return parse(command, groups, count, arguments, path, NULL, status);
}

const erg_frame *erg__first_frame(erg_feed *feed, int64_t sample_ns)
{
    enum { PATIENCE_MS = 2500 };
    const erg_frame *frame = NULL;
    erg_status status = feed->next(feed, 0, PATIENCE_MS + (int)(sample_ns / ERG_NS_PER_MS), &frame);
    if (status == ERG_TOO_SOON) {
        erg__say("the GPU driver is still starting; that can take seconds for each GPU");
        status = feed->next(feed, 0, -1, &frame);
    }
    if (status != ERG_OK)
        erg__say("no frame could be taken: %s", erg_status_name(status));
    return frame;
}

void erg__say_notices(const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++)
        erg__say("%s", erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_MESSAGE].text);
}

void erg__close_feed(erg_feed *feed, int status)
{
    /* Nothing of ours is buffered, so there is nothing to flush. */
    if (!feed->close(feed))
        _Exit(status);
}
