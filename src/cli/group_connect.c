#include "cli/group_connect.h"

#include "cli/command.h"
#include "cli/token.h"

#include <string.h>

enum { CONNECT, TOKEN_FILE, FLAG_COUNT };

static const erg_flag table[FLAG_COUNT] = {
    [CONNECT] = {{"--connect"},
                 ERG_TAKES_ONE,
                 "HOST:PORT",
                 .help = "watch another machine's `ergtop serve`"},
    [TOKEN_FILE] = ERG_TOKEN_FLAG,
};

erg_flag_group erg__connect_group(erg_connection *connection)
{
    return (erg_flag_group){"Another machine", table, FLAG_COUNT, connection->flags.given};
}

/* The server samples, and its GPUs are not those that our variables name. A setting from the config
 * file is about this machine, and is passed over. */
static const erg_given *about_this_machine(const erg_flag_group *groups, size_t count)
{
    static const char *const names[] = {"--sample", "--idle-power", "--price",
                                        "--carbon", "--demo",       "--sysfs",
                                        "--pcm",    "--host-proc",  "--only-visible"};
    for (size_t group = 0; group < count; group++) {
        for (size_t i = 0; i < groups[group].count; i++) {
            const erg_given *flag = &groups[group].given[i];
            for (size_t j = 0; flag->name && !flag->place && j < ERG_LENGTH(names); j++)
                if (strcmp(groups[group].flags[i].names[0], names[j]) == 0)
                    return flag;
        }
    }
    return NULL;
}

bool erg__connect_read(erg_connection *connection, const erg_flag_group *groups, size_t count,
                       erg_buffer *why)
{
    const erg_given *given = connection->flags.given, *connect = &given[CONNECT];
    connection->asked = connect->name != NULL;
    if (!connect->name && given[TOKEN_FILE].name)
        erg__put(why, "--token-file is for --connect");
    if (!connect->name)
        return !given[TOKEN_FILE].name;
    const erg_given *local = about_this_machine(groups, count);
    if (local)
        return erg__flags_conflict(connect, local, why);
    const char *text = connect->values[0];
    if (erg__parse_address(text, ERG_SERVE_PORT, &connection->options.address))
        return erg__read_token(&given[TOKEN_FILE], &connection->token, why);
    if (!strchr(text, '@'))
        return erg__flag_refuse(connect, "HOST, HOST:PORT or a URL", text, why);
    /* Not quoted, as nobody can tell which part is the password. */
    erg__put(why, "--connect must be like http[s]://USER:PASSWORD@HOST[:PORT][/PATH], with %2F for "
                  "a / in the password and %25 for a %");
    return false;
}

static void say(const char *message)
{
    erg__say("%s", message);
}

erg_feed *erg__connect_open(erg_connection *connection, erg_buffer *why)
{
    erg_remote_options *options = &connection->options;
    options->token = connection->token.length > 0 ? connection->token.data : NULL;
    options->tell = options->outage == ERG_OUTAGE_SHOWS ? NULL : say;
    return erg__remote_open(options, why);
}
