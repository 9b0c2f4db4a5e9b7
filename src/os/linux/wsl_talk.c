#include "os/linux/wsl_talk.h"

#include "core/parse.h"
#include "core/text.h"
#include "os/linux/linux.h"

#include <stdlib.h>
#include <string.h>

/* It goes over standard input, as arguments would be quoted for Windows and back. `counters` runs
 * every second and starts no program. What a process can choose comes as hex or as a single line,
 * so that it cannot pass for another answer. */
static const char script[] = "hex() { od -An -v -tx1 | tr -d ' \\n'; echo; }\n"
                             "details() {\n"
                             "  printf 'exe %s ' $1; readlink /proc/$1/exe | tr -d '\\n' | hex\n"
                             "  printf 'arguments %s ' $1; head -c 16448 /proc/$1/cmdline | hex\n"
                             "  printf '%s\\n' \"user $1 $(stat -c '%u %U' /proc/$1)\" \\\n"
                             "    \"levels $1 $(grep ^NSpid: /proc/$1/status)\"\n"
                             "}\n"
                             "counters() {\n"
                             "  m= s=; read -r m </proc/$1/statm; read -r s </proc/$1/stat\n"
                             "  printf '%s\\n' \"statm $1 $m\" \"stat $1 $s\"\n"
                             "}\n";

_Static_assert(ERG_COMMAND_BYTES_TO_READ == 16448, "the script reads as much");

erg_status erg__wsl_start_shell(erg_child *shell)
{
    /* Without WSL_UTF8, the messages of wsl.exe itself come as UTF-16. */
    const char *shared = getenv("WSLENV"), *distro = getenv("WSL_DISTRO_NAME");
    erg_buffer sharing = {0};
    erg__put_format(&sharing, "WSLENV=WSL_UTF8%s%s", shared && *shared ? ":" : "",
                    shared ? shared : "");
    const char *variables[] = {"WSL_UTF8=1", erg__buffer_text(&sharing), NULL};

    /* Under sudo or ssh, PATH lacks the folders of Windows, and the distro's name is lost. */
    static const char *const places[] = {"wsl.exe", "/mnt/c/Windows/System32/wsl.exe"};
    erg_status status = ERG_UNSUPPORTED;
    for (size_t i = 0; i < ERG_LENGTH(places) && status == ERG_UNSUPPORTED; i++) {
        const char *named[] = {places[i], "--system", "-d", distro, "--exec", "sh", NULL};
        const char *unnamed[] = {places[i], "--system", "--exec", "sh", NULL};
        status = erg__child_start(shell, distro && *distro ? named : unnamed, variables);
    }
    erg__buffer_free(&sharing);
    return status == ERG_OK && !erg__child_write(shell, script) ? ERG_GONE : status;
}

void erg__wsl_put_request(erg_buffer *request, uint32_t pid, bool with_details)
{
    /* The counters come last, as the start time in them says whose the details were. */
    if (with_details)
        erg__put_format(request, "details %u\n", pid);
    erg__put_format(request, "counters %u\n", pid);
}

void erg__wsl_put_end(erg_buffer *request)
{
    erg__put(request, "echo " ERG_WSL_END "\n");
}

static void decode_hex(const char *hex, erg_buffer *into)
{
    static const char digits[] = "0123456789abcdef";
    erg__buffer_clear(into);
    for (; hex[0] && hex[1] && strchr(digits, hex[0]) && strchr(digits, hex[1]); hex += 2)
        erg__put_char(into, (char)((strchr(digits, hex[0]) - digits) * 16 +
                                   (strchr(digits, hex[1]) - digits)));
}

/* The name is the system distro's own: its user 1000 is not ours. */
static void hear_user(erg_wsl_process *process, const char *text)
{
    size_t digits = strspn(text, "0123456789");
    bool named = digits > 0 && text[digits] == ' ' && strcmp(text + digits + 1, "UNKNOWN") != 0;
    if (named)
        erg__copy_text(process->user, sizeof process->user, text + digits + 1);
    else
        erg__copy_text(process->user, digits < 20 ? digits + 1 : 1, text);
}

static void hear_stat(erg_wsl_process *process, const char *text, int64_t now_ns, int64_t tick_ns)
{
    erg_proc_stat stat = {.ppid = 0};
    erg_status status = *text ? erg__proc_parse_stat(text, tick_ns, &stat) : ERG_GONE;
    bool same = process->status == ERG_OK && status == ERG_OK &&
                stat.start_boot_ns == process->stat.start_boot_ns;
    if (!same)
        process->detailed_ns = 0;
    if (process->details_arriving && status == ERG_OK)
        process->detailed_ns = now_ns;
    process->details_arriving = false;
    process->status = status;
    process->stat = stat;

    erg_process_counters *counters = &process->counters;
    erg_counter reading = {status, stat.cpu_ns, now_ns};
    counters->cpu_from_ns = same ? counters->cpu_ns : (erg_counter){.status = ERG_UNREAD};
    counters->cpu_ns = reading;
    counters->cpu_window_ns = ERG_TICKS_WINDOW_NS;
}

static bool is_kind(const char *line, const char *kind)
{
    return strncmp(line, kind, strlen(kind)) == 0 && line[strlen(kind)] == ' ';
}

void erg__wsl_hear(erg_wsl_process *process, const char *line, int64_t now_ns, int64_t tick_ns,
                   int64_t page_bytes)
{
    const char *text = strchr(line, ' ');
    uint64_t pid;
    if (!text || !erg__scan_unsigned(&text, &pid) || pid != process->pid || *text++ != ' ')
        return;
    uint32_t pids[ERG_MAX_PID_LEVELS];
    if (is_kind(line, "stat")) {
        hear_stat(process, text, now_ns, tick_ns);
    } else if (is_kind(line, "statm")) {
        process->counters.rss_bytes = erg__proc_parse_rss(text, page_bytes);
    } else if (is_kind(line, "exe")) {
        erg_buffer path = {0};
        decode_hex(text, &path);
        const char *name = strrchr(erg__buffer_text(&path), '/');
        erg__copy_text(process->executable, sizeof process->executable, name ? name : "");
        erg__buffer_free(&path);
    } else if (is_kind(line, "arguments")) {
        decode_hex(text, &process->arguments);
    } else if (is_kind(line, "user")) {
        hear_user(process, text);
    } else if (is_kind(line, "levels")) {
        process->nested = erg__proc_parse_pids(text, pids) > 1;
        process->details_arriving = true;
    }
}
