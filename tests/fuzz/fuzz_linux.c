/* procfs, the shell in WSL's system distro, and what a terminal sends. */
#include "core/soundness.h"
#include "fuzz.h"
#include "os/linux/host_text.h"
#include "os/linux/terminal_vt.h"
#include "os/linux/vitals_text.h"
#include "os/linux/wsl_talk.h"
#include "tui_scene.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICK_NS (10 * ERG_NS_PER_MS)
#define STAT \
    "4812 (py) (3) S 4800 4812 4812 0 -1 4194560 9 0 0 0 700 45 3 2 20 -5 12 0 98765 4096 3 1 1 " \
    "1 0 0 0 0 0 0 0 0 0 0 17 3 0 0 8 0 0\n"

enum { PAGE_BYTES = 4096 };

/* No counter of the kernel's gets this far, so one that seems to has wrapped in our hands. */
#define LARGEST_COUNT ((uint64_t)INT64_MAX)

static bool check_vitals(const char *text)
{
    bool any = false;
    for (erg_vital wanted = 0; wanted < ERG_VITAL_COUNT; wanted++) {
        erg_vitals vitals = {0};
        if (erg__vital_file(wanted))
            vitals.figure = erg__vital_in(text, wanted);
        else if (wanted != ERG_VITAL_HANDLES &&
                 erg__vitals_in_stat(text, wanted, INT64_MAX / 2, &vitals) == ERG_OK)
            CHECK(vitals.birth >= 0 && *vitals.state && IS_TERMINATED(vitals.name));
        CHECK(
            is_integer_within(vitals.figure, wanted == ERG_VITAL_NICE ? -INT64_MAX : 0, INT64_MAX));
        any |= erg__known(vitals.figure);
    }
    return any;
}

static bool run_process(char *text, size_t length)
{
    (void)length;
    erg_proc_stat stat;
    if (erg__proc_parse_stat(text, TICK_NS, &stat) == ERG_OK) {
        CHECK(stat.start_boot_ns >= 0 && stat.cpu_ns <= LARGEST_COUNT && IS_TERMINATED(stat.name));
        CHECK(stat.ppid <= INT32_MAX);
    }
    CHECK(is_integer_within(erg__proc_parse_rss(text, PAGE_BYTES), 0, INT64_MAX));
    uint32_t pids[ERG_MAX_PID_LEVELS];
    for (size_t count = erg__proc_parse_pids(text, pids); count > 0; count--)
        CHECK(pids[count - 1] <= INT32_MAX);
    return check_vitals(text);
}

/* Each figure is a number of the line times one of the units. */
static bool check_io_line(const char *line, void (*take)(erg_host_io *, char *), uint64_t unit)
{
    erg_host_io io = {0};
    char *copy = strdup(line);
    take(&io, copy);
    for (size_t i = 0; io.count > 0 && i < ERG_LENGTH(io.items->figures); i++) {
        erg_buffer number = {0};
        erg__put_format(&number, "%" PRIu64, io.items->figures[i] / unit);
        CHECK(io.items->figures[i] == 0 || strstr(line, number.data));
        erg__buffer_free(&number);
    }
    bool taken = io.count > 0;
    erg__host_io_free(&io);
    free(copy);
    return taken;
}

static bool run_host(char *text, size_t length)
{
    (void)length;
    uint64_t busy, idle;
    bool any = erg__proc_parse_cpu(text, &busy, &idle) == ERG_OK;
    CHECK(!any || (busy <= LARGEST_COUNT && idle <= LARGEST_COUNT));

    erg_value values[ERG_HOST_WIDTH] = {0};
    erg__proc_parse_meminfo(ERG_OK, text, values);
    erg__proc_parse_loadavg(ERG_OK, text, values);
    erg_value total = values[ERG_HOST_MEMORY_TOTAL];
    CHECK(is_integer_within(values[ERG_HOST_MEMORY_AVAILABLE], 0,
                            erg__known(total) ? total.integer : INT64_MAX));
    CHECK(is_integer_within(values[ERG_HOST_SWAP_USED], 0, values[ERG_HOST_SWAP_TOTAL].integer));
    for (int id = 0; id < ERG_HOST_WIDTH; id++) {
        CHECK(erg__is_possible(ERG_HOST, id, values[id]));
        any |= erg__known(values[id]);
    }
    for (const char *line; (line = next_piece(&text, '\n'));) {
        any |= check_io_line(line, erg__proc_take_memory, 1024);
        any |= check_io_line(line, erg__proc_take_interface, 1);
        any |= check_io_line(line, erg__proc_take_disk, 512);
    }
    return any;
}

static bool run_wsl(char *text, size_t length)
{
    (void)length;
    erg_wsl_process process = {.pid = 4812}, other = {.pid = 987654321};
    bool names_other = strstr(text, "987654321");
    int64_t now_ns = 0;
    for (const char *line; (line = next_piece(&text, '\n'));) {
        erg__wsl_hear(&process, line, now_ns += ERG_NS_PER_MS, TICK_NS, PAGE_BYTES);
        erg__wsl_hear(&other, line, now_ns, TICK_NS, PAGE_BYTES);
        CHECK(IS_TERMINATED(process.user) && IS_TERMINATED(process.executable));
        CHECK(is_integer_within(process.counters.rss_bytes, 0, INT64_MAX));
        CHECK(process.counters.cpu_ns.status == process.status);
        CHECK(process.status == ERG_OK || process.detailed_ns == 0);
    }
    CHECK(names_other || (other.status == ERG_UNREAD && !*other.user && !other.arguments.data));
    erg__buffer_free(&process.arguments);
    erg__buffer_free(&other.arguments);
    return process.status == ERG_OK;
}

/* A helper program's lines are the same however its bytes arrive. Each packet is one read. */
static bool run_lines(char *bytes, size_t length)
{
    enum { MOST_PACKETS = 32 };
    static atomic_bool cancelled;
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    size_t size = length / MOST_PACKETS + 1 + length % 5;
    for (size_t at = 0; at < length; at += size)
        CHECK(write(ends[1], bytes + at, size < length - at ? size : length - at) > 0);
    close(ends[1]);

    erg_child child = {.output = ends[0]};
    char *at = bytes, *line;
    for (char *end; (end = memchr(at, '\n', length - (size_t)(at - bytes))); at = end + 1) {
        end[end > at && end[-1] == '\r' ? -1 : 0] = '\0';
        CHECK(erg__child_read_line(&child, INT64_MAX, &cancelled, &line) == ERG_OK);
        CHECK(strcmp(line, at) == 0);
    }
    CHECK(erg__child_read_line(&child, INT64_MAX, &cancelled, &line) == ERG_GONE);
    erg__buffer_free(&child.received);
    close(ends[0]);
    return at > bytes;
}

/* ---- The terminal ---- */

static bool is_key(erg_key key)
{
    if (key & ERG_KEY_ALT)
        return (key ^ ERG_KEY_ALT) >= ' ' && (key ^ ERG_KEY_ALT) <= '~';
    return key > 0 && key <= ERG_KEY_F(12) && (key < 0xd800 || key > 0xdfff);
}

/* Nothing that is pasted may act as a key, whatever came before it. */
static void check_paste(erg_key_decoder *decoder, const char *bytes, size_t length)
{
    static const char end[] = "\x1b[201~";
    if (memmem(bytes, length, end, strlen(end)))
        return;
    const erg_slice parts[] = {SEED("\x1b[200~"), {bytes, length}, SEED(end)};
    for (const erg_slice *part = parts; part < parts + ERG_LENGTH(parts); part++)
        for (size_t i = 0; i < part->length; i++)
            CHECK(erg__decode_key(decoder, (unsigned char)part->text[i]) == 0);
    CHECK(erg__decode_key(decoder, 'q') == 'q');
}

static bool run_keys(char *bytes, size_t length)
{
    erg_key_decoder decoder = {0};
    for (size_t i = 0; i < length; i++) {
        erg_key key = erg__decode_key(&decoder, (unsigned char)bytes[i]);
        CHECK(key == 0 || is_key(key));
    }
    bool is_whole = erg__decode_patience_ms(&decoder) < 0;
    erg_key last = erg__decode_silence(&decoder);
    CHECK((last == 0 || last == ERG_KEY_ESCAPE) && erg__decode_patience_ms(&decoder) < 0);
    check_paste(&decoder, bytes, length);
    return is_whole;
}

/* What the screens make of those keys. All come at once, which must never send a signal. */
static bool run_typing(char *bytes, size_t length)
{
    erg_key_decoder decoder = {0};
    scene s;
    scene_open(&s, scene_options());
    scene_show_machine(&s, 2, 5);
    for (size_t i = 0; i < length && i < 256; i++) {
        erg_key key = erg__decode_key(&decoder, (unsigned char)bytes[i]);
        if (key)
            erg__view_key(&s.view, key, s.now_ns);
        if (i % 16 == 15 || i == length - 1)
            CHECK(is_printable(scene_draw(&s, 1 + (int)(i * 7 % 100), 1 + (int)(length % 30))));
    }
    CHECK(s.sent.length == 0);
    scene_close(&s);
    return erg__decode_patience_ms(&decoder) < 0;
}

#define KEYS \
    SEEDS(SEED("\x1b[B\x1b[1;5A\x1bOP\x1b[[B\x1b[15~\x1b[3$\x1bq\u4e2d\r\b"), \
          SEED("\x1b[<0;12;7M\x1b[<65;1;1m\x1b[M #$\x1b[200~Ky\x1b[201~"), \
          SEED("\x1b]11;rgb:0/0/0\a\x1bP>|x\x1b\\\x1b[?1;2c"), \
          SEED("\x1b[B t\x1b[B\rq\\pyth\x7f\r\x1b[Be\x1b[6~qh\x1b[Fqgzdqwqnq\x1b[BKy"))

const fuzz_target linux_targets[] = {
    {"proc_process", run_process,
     SEEDS(SEED(STAT), SEED("9000 2000 300 4 0 5000 0\n"),
           SEED("Name:\tpy\nUid:\t1000\t1000\t0\t0\nGid:\t5\t6\t7\t8\nNSpid:\t4812\t7\t1\n"
                "voluntary_ctxt_switches:\t9\n"),
           SEED("Pss:  80 kB\nPrivate_Clean:  4 kB\nPrivate_Dirty:  60 kB\nSwap: 0 kB\n"),
           SEED("rchar: 100\nwchar: 2\nsyscr: 3\nread_bytes: 4096\n")),
     .brief_runs = 3000},
    {"proc_host", run_host,
     SEEDS(SEED("cpu  100 2 30 4000 5 6 7 8 9 10\ncpu0 1 2 3 4\n"),
           SEED("0.52 1.25 12.00 2/9 77\n"),
           SEED("MemTotal:  6400 kB\nMemFree:  100 kB\nMemAvailable:  3200 kB\n"
                "SwapTotal:  800 kB\nSwapFree:  700 kB\n"),
           SEED("  eth0: 9000 80 0 0 0 0 0 0 7000 60 0 0 0 0 0 0\n"),
           SEED(" 259 0 nvme0n1 10 1 2048 3 20 2 4096 5 0 0 0\n")),
     .brief_runs = 5000},
    {"wsl_shell", run_wsl,
     SEEDS(SEED("exe 4812 2f7573722f58\narguments 4812 58003a3000\nuser 4812 1000 wslg\n"
                "levels 4812 NSpid:\t4812\t3\nstatm 4812 900 200 3\nstat 4812 " STAT "end\n"),
           SEED("user 4812 7 UNKNOWN\nstat 4812 \nstat 4812 " STAT "stat 4812 " STAT)),
     .brief_runs = 4000},
    {"wsl_lines", run_lines, SEEDS(SEED("statm 4812 9 2\r\n\n\r\r\nend\ncut sh")),
     .brief_runs = 500, .is_binary = true},
    {"keys", run_keys, KEYS, .brief_runs = 10000, .is_binary = true},
    {"typing", run_typing, KEYS, .brief_runs = 150, .is_binary = true},
    {0},
};
