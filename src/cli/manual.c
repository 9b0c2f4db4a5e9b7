/* `ergtop manual`: the manual page, made of what each command's --help is made of. */
#include "cli/command.h"

#include <string.h>

static const char opening[] = ".TH ERGTOP 1 \"\" \"ergtop " ERG_VERSION "\" \"User Commands\"\n"
                              ".nr HY 0\n.nh\n"
                              ".ad l\n"
                              ".SH NAME\n"
                              "ergtop \\- who is using the GPUs, and what that costs in energy\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    "A flag beats its variable, which beats the config file.\n"
    "The file usage.md lists every variable.\n"
    ".TP\n.B ERGTOP_CONFIG\nAs \\fB\\-\\-config\\fR; \\fBnone\\fR reads no file.\n"
    ".TP\n.BR ERGTOP_SYSFS \", \" ERGTOP_HOST_PROC \", \" ERGTOP_PCM\n"
    "As \\fB\\-\\-sysfs\\fR, \\fB\\-\\-host\\-proc\\fR and \\fB\\-\\-pcm\\fR.\n"
    ".TP\n.B ERGTOP_LOCK_DIR\nWhere \\fBergtop select\\fR keeps its reservations,\n"
    "and \\fBergtop tune\\fR the power limits to put back.\n"
    ".TP\n.B ERGTOP_CONTROL_SOCKET\nThe socket of an \\fBergtop serve\\fR that sets power limits.\n"
    ".TP\n.B ERGTOP_PROGRAM\nThis program, for the library to start as a power limit\\(aqs guard.\n"
    ".TP\n.B ERGTOP_TOKEN\nThe bearer token of \\fBergtop serve\\fR and \\fB\\-\\-connect\\fR.\n"
    ".TP\n.BR NO_COLOR \", \" FORCE_COLOR\nNo colour; colour even in a pipe.\n"
    ".TP\n.B NVITOP_*\nAs in nvitop.\n"
    ".SH FILES\n"
    ".TP\n.I \\(ti/.config/ergtop/config.ini\n"
    "Settings, one on each line: a flag without its dashes, \\(lq=\\(rq and a value.\n"
    "If \\fBXDG_CONFIG_HOME\\fR is set, it takes the place of \\fI\\(ti/.config\\fR.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nFine, even with no GPU or with a lost one.\n"
    ".TP\n.B 1\nA failure, such as a driver that is installed but will not start.\n"
    ".TP\n.B 2\nA wrong flag or value.\n"
    ".TP\n.B 4\nToo few GPUs for \\fBergtop select\\fR.\n"
    ".PP\nWhere ergtop runs a command, the status is that command\\(aqs: 128+N after signal N,\n"
    "and 126 or 127 if it cannot be run. 125 is a failure of ergtop\\(aqs own.\n"
    ".SH SEE ALSO\n"
    "On the screen, \\fB?\\fR lists the keys.\n"
    "The full manual is in \\fIshare/doc/ergtop\\fR under the prefix that ergtop was installed\n"
    "to, and in \\fIdocs\\fR in the source.\n";

/* Keeps what roff would obey, or turn into a typographer's sign, as it was typed. */
static void put_text(erg_buffer *out, const char *text, size_t length)
{
    static const char special[] = "\\-'`~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti", "\\(ha"};
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (text[i] == '.' && (i == 0 || text[i - 1] == '\n'))
            erg__put(out, "\\&");
        if (found)
            erg__put(out, escapes[found - special]);
        else
            erg__put_char(out, text[i]);
    }
}

static void put_styled(erg_buffer *out, char font, const char *text, size_t length)
{
    erg__put_format(out, "\\f%c", font);
    put_text(out, text, length);
    erg__put(out, "\\fR");
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static void put_synopsis(erg_buffer *out, const erg_command *command)
{
    const char *line = command->usage + strlen("Usage:");
    for (; *line && *line != '\n'; line = next_line(line)) {
        line += strspn(line, " ");
        size_t literal = strspn(line, "abcdefghijklmnopqrstuvwxyz ");
        erg__put_repeat(out, ' ', literal > 0 ? 0 : strlen("ergtop "));
        put_styled(out, 'B', line, literal);
        put_text(out, line + literal, strcspn(line + literal, "\n"));
        erg__put_char(out, '\n');
    }
}

static void put_paragraphs(erg_buffer *out, const erg_command *command)
{
    bool in_example = false;
    const char *line = strstr(command->usage, "\n\n");
    for (line = line ? line + 2 : ""; *line; line = next_line(line)) {
        if (in_example != (*line == ' '))
            erg__put(out, in_example ? ".EE\n.nh\n" : ".EX\n");
        in_example = *line == ' ';
        put_text(out, line, strcspn(line, "\n"));
        erg__put(out, *line == '\n' ? ".PP\n" : "\n");
    }
    erg__put(out, in_example ? ".EE\n.nh\n" : "");
}

static void put_flag(erg_buffer *out, const erg_flag *flag)
{
    erg__put(out, ".TP\n");
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++) {
        erg__put(out, i > 0 ? ", " : "");
        put_styled(out, 'B', flag->names[i], strlen(flag->names[i]));
    }
    erg_buffer values = {0};
    erg__flag_put_values(&values, flag);
    put_styled(out, 'I', erg__buffer_text(&values), values.length);
    out->failed = out->failed || values.failed;
    erg__buffer_free(&values);
    erg__put_char(out, '\n');
    put_text(out, flag->help, strlen(flag->help));
    erg__put_char(out, '\n');
}

/* The monitor's flags come first, and a command that shares some only names them. */
static const erg_flag *monitor_flags[128];
static size_t monitor_flag_count;

static bool is_shared(const erg_flag *flag)
{
    for (size_t i = 0; i < monitor_flag_count; i++)
        if (monitor_flags[i] == flag)
            return true;
    return false;
}

static void put_monitor(erg_buffer *out, const erg_command *command, const erg_flag_group *groups,
                        size_t count)
{
    erg__put(out, ".SH DESCRIPTION\n");
    put_paragraphs(out, command);
    erg__put(out, ".PP\nA figure that is not known is never shown as zero: it is missing, with the "
                  "reason.\nData goes to standard output, and messages to standard error.\n"
                  ".SH OPTIONS\n");
    for (const erg_flag_group *group = groups; group < groups + count; group++) {
        erg__put_format(out, ".SS %s\n", group->title);
        for (size_t i = 0; i < group->count; i++) {
            put_flag(out, &group->flags[i]);
            if (monitor_flag_count < ERG_LENGTH(monitor_flags))
                monitor_flags[monitor_flag_count++] = &group->flags[i];
        }
    }
}

static void put_command(erg_buffer *out, const erg_command *command, const erg_flag_group *groups,
                        size_t count)
{
    erg__put_format(out, ".SS ergtop %s\n", command->word);
    put_paragraphs(out, command);
    for (const erg_flag_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            if (!is_shared(&group->flags[i]))
                put_flag(out, &group->flags[i]);
    const char *before = ".PP\nAs under OPTIONS:\n";
    for (const erg_flag_group *group = groups; group < groups + count; group++) {
        for (const erg_flag *flag = group->flags; flag < group->flags + group->count; flag++) {
            if (is_shared(flag)) {
                erg__put(out, before);
                put_styled(out, 'B', flag->names[0], strlen(flag->names[0]));
                before = ",\n";
            }
        }
    }
    erg__put(out, ".\n");
}

static int run(char **arguments)
{
    int status;
    if (!erg__command_parse(&erg__manual_command, NULL, 0, arguments, NULL, &status))
        return status;

    erg_buffer page = {0};
    erg__put(&page, opening);
    erg__put(&page, ".SH SYNOPSIS\n.nf\n");
    for (const erg_command *const *each = erg__commands; *each; each++)
        if (!(*each)->is_internal)
            put_synopsis(&page, *each);
    erg__put(&page, ".fi\n");
    erg__command_describe(erg__commands[0], put_monitor, &page);
    erg__put(&page, ".SH COMMANDS\n");
    for (const erg_command *const *each = erg__commands + 1; *each; each++)
        if (!(*each)->is_internal)
            erg__command_describe(*each, put_command, &page);
    erg__put(&page, closing);
    return erg__print_and_free(&page);
}

const erg_command erg__manual_command = {
    .word = "manual",
    .summary = "print the manual page, for man to show",
    .usage = "Usage: ergtop manual\n"
             "\n"
             "Prints the source of the manual page. To read it where it is not installed:\n"
             "\n"
             "  ergtop manual | man -l -\n",
    .run = run,
    .ignores_config = true,
};
