/* Text of any kind, numbers, addresses, and JSON that is scanned in place. */
#include "core/address.h"
#include "core/cells.h"
#include "core/findings.h"
#include "core/identity.h"
#include "core/inspect.h"
#include "core/json_scan.h"
#include "core/parse.h"
#include "core/redact.h"
#include "core/text.h"
#include "core/words.h"
#include "export/csv.h"
#include "export/json.h"
#include "export/prometheus_text.h"
#include "fuzz.h"
#include "select/choice.h"
#include "spelled_frame.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static void check_visible(const char *text, bool ascii)
{
    erg_buffer visible = {0};
    erg__put_visible(&visible, text, ascii);
    const char *shown = erg__buffer_text(&visible);
    size_t width = erg__text_width(shown), half = erg__text_fit(shown, width / 2);
    CHECK(!strchr(shown, '\n') && (!ascii || width == visible.length));
    CHECK(erg__text_fit(shown, width) == visible.length);
    CHECK(erg__is_valid(shown + half) && erg__text_width(shown + half) >= width - width / 2);
    check_printable(&visible);
}

/* Writers take what a frame holds, which is valid. */
static void check_writers(const char *valid)
{
    erg_buffer out = {0};
    erg__put_json_text(&out, valid);
    json_t *back = json_loads(out.data, JSON_DECODE_ANY, NULL);
    CHECK(json_is_string(back) && strcmp(json_string_value(back), valid) == 0);
    json_decref(back);
    check_printable(&out);

    erg_cells cells = {0};
    erg__put_csv_text(&out, valid);
    erg__put(&out, ",end");
    CHECK(erg__cells_split(&cells, out.data, ',') && cells.row_count == 1);
    CHECK(strcmp(erg__cell(&cells, 0, 1), "end") == 0);
    erg__cells_free(&cells);
    erg__buffer_free(&out);

    erg__put_label_value(&out, valid);
    CHECK(erg__is_valid(erg__buffer_text(&out)));
    for (const char *at = erg__buffer_text(&out); *at; at++)
        CHECK(*at == '\\' ? *++at && strchr("\\\"n", *at) : *at != '"' && *at != '\n');
    erg__buffer_free(&out);
}

static bool run_text(char *text, size_t length)
{
    erg_buffer buffer = {0};
    erg__put_valid(&buffer, text);
    const char *valid = erg__buffer_text(&buffer), *half = text + length / 2;
    CHECK(erg__is_valid(valid) && erg__is_valid(text) == (strcmp(valid, text) == 0));
    check_visible(text, false);
    check_visible(text, true);
    check_writers(valid);
    char cut[16];
    erg__copy_text(cut, sizeof cut, valid);
    CHECK(erg__is_valid(cut) && strncmp(cut, valid, strlen(cut)) == 0);
    CHECK(strlen(cut) == buffer.length || strlen(cut) + 4 >= sizeof cut);
    erg__buffer_free(&buffer);

    char folded[64];
    erg__fold(folded, sizeof folded, text);
    CHECK(IS_TERMINATED(folded) && !strpbrk(folded, "ABCXYZ"));
    int order = erg__compare_names(text, half), reverse = erg__compare_names(half, text);
    CHECK((order > 0) == (reverse < 0) && (order == 0) == (strcmp(text, half) == 0));
    CHECK(!*text || erg__contains(text, text + strlen(text) / 2));
    return erg__is_valid(text);
}

/* ---- Command lines ---- */

/* As a shell would, but only with what erg__put_command writes. */
static void split_command(erg_buffer *arguments, const char *line)
{
    for (bool quoted = false; *line; line++) {
        if (*line == '\'')
            quoted = !quoted;
        else if (!quoted && *line == '\\')
            erg__put_char(arguments, *++line);
        else
            erg__put_bytes(arguments, !quoted && *line == ' ' ? "" : line, 1);
    }
}

static bool check_redacted(const char *command, const char *program)
{
    erg_frame *frame = SPELL_FRAME("processes|id=1-a");
    erg__edit_row(frame, ERG_PROCESSES, 0)[ERG_PROCESS_COMMAND] = erg__frame_text(frame, command);
    erg_frame_pool pool = {0};
    const erg_frame *served = erg__without_arguments(frame, &pool);
    erg_value left = erg__row(served, ERG_PROCESSES, 0)[ERG_PROCESS_COMMAND];
    if (erg__known(left)) {
        const char *at = strstr(program, left.text);
        CHECK(at && at + strlen(left.text) <= program + strcspn(program, " "));
    }
    erg_frame_release(served);
    erg__frame_pool_free(&pool);
    erg_frame_release(frame);
    return erg__known(left);
}

static bool run_command(char *arguments, size_t length)
{
    erg_buffer line = {0}, back = {0};
    erg__put_command(&line, arguments, length);
    while (length > 0 && !arguments[length - 1])
        length--;
    if (strlen(arguments) < length) {
        split_command(&back, line.data);
        CHECK(back.length == length && memcmp(erg__buffer_text(&back), arguments, length) == 0);
    }
    bool has_program = check_redacted(erg__buffer_text(&line), arguments);
    erg__buffer_free(&line);
    erg__buffer_free(&back);
    return has_program;
}

static bool run_secret(char *text, size_t length)
{
    (void)length;
    bool is_secret = erg__looks_secret(text);
    CHECK(is_secret || strncmp(text, "HF_TOKEN=hf", strlen("HF_TOKEN=hf")) != 0);
    return is_secret;
}

/* What `doctor` prints is pasted into public places. */
static bool run_public(char *text, size_t length)
{
    erg_buffer shown = {0};
    erg__put_public_text(&shown, text);
    CHECK(shown.length <= 3 * length);
    bool is_changed = strcmp(erg__buffer_text(&shown), text) != 0;
    erg__buffer_clear(&shown);

    erg_buffer path = {0};
    erg__put_format(&path, "/home/%s/libnvidia-ml.so", text);
    erg__put_public_path(&shown, path.data);
    CHECK(strcmp(shown.data, ".../libnvidia-ml.so") == 0);
    erg__buffer_free(&path);
    erg__buffer_free(&shown);
    return is_changed;
}

/* ---- Numbers ---- */

static bool check_id(const char *text)
{
    erg_identity identity, again;
    if (!erg__parse_id(text, 7, &identity))
        return false;
    erg_buffer id = {0};
    erg__put_id(&id, identity, 7);
    CHECK(erg__parse_id(id.data, 7, &again) && again.birth == identity.birth);
    CHECK(again.pid == identity.pid && again.local == identity.local && again.pid <= INT32_MAX);
    erg__buffer_free(&id);
    return true;
}

static bool run_number(char *text, size_t length)
{
    (void)length;
    uint64_t whole;
    double real;
    int64_t bytes;
    errno = 0;
    if (erg__parse_unsigned(text, &whole))
        CHECK(whole == strtoull(text, NULL, 10) && errno == 0);
    bool is_real = erg__parse_decimal(text, &real), is_size = erg__parse_size(text, &bytes);
    CHECK(!is_real || (isfinite(real) && fabs(real - strtod(text, NULL)) <= real * 1e-13));
    CHECK(!is_size || bytes >= 0);
    CHECK(!is_size || !is_real || bytes == (int64_t)real);
    return check_id(text) || is_real || is_size;
}

/* ---- Addresses ---- */

static bool run_address(char *text, size_t length)
{
    (void)length;
    erg_address address, again;
    if (!erg__parse_address(text, 5050, &address))
        return false;
    CHECK(*address.host && address.port > 0 && IS_TERMINATED(address.credentials));
    erg_buffer url = {0};
    erg__put_address(&url, &address);
    CHECK(!strpbrk(url.data, "@ \\?#") && erg__parse_address(url.data, 1, &again));
    CHECK(strcmp(again.host, address.host) == 0 && again.port == address.port);
    CHECK(again.secure == address.secure && !*again.credentials);
    check_printable(&url);
    return true;
}

/* ---- JSON, against jansson ---- */

enum { DEEPEST = 64 };

/* NOLINTNEXTLINE(misc-no-recursion) */
static void check_same(json_t *value, const char *at)
{
    const char *key, *item = erg__json_first(at);
    json_t *member;
    CHECK(at);
    CHECK(
        erg__slice_is(erg__json_plain(at), json_is_string(value) ? json_string_value(value) : ""));
    json_object_foreach(value, key, member) check_same(member, erg__json_member(at, key));
    for (size_t i = 0; i < json_array_size(value); i++, item = erg__json_next(item))
        check_same(json_array_get(value, i), item);
    CHECK(!item);
}

static bool run_json(char *text, size_t length)
{
    const char *whole = erg__json_whole(text);
    size_t brackets = 0;
    for (const char *at = text; *at; at++)
        brackets += *at == '[' || *at == '{';
    for (const char *item = erg__json_first(text); item; item = erg__json_next(item))
        CHECK(item > text && item <= text + length && erg__json_member(item, "id") != item);
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    CHECK(!root || whole || brackets > DEEPEST);
    if (root && whole && !strchr(text, '\\'))
        check_same(root, whole);
    json_decref(root);
    return whole;
}

/* ---- Files of cells ---- */

static bool run_cells(char *bytes, size_t length)
{
    erg_buffer decoded = {0};
    erg_cells cells = {0};
    bool is_text = erg__put_decoded(&decoded, bytes, length);
    const char *text = erg__buffer_text(&decoded);
    CHECK(!is_text || (erg__is_valid(text) && !strchr(text, '\r')));
    CHECK(!is_text || strlen(text) == decoded.length);
    for (const char *separator = ",;\t"; is_text && *separator; separator++) {
        CHECK(erg__cells_split(&cells, text, *separator));
        for (size_t row = 0; row < cells.row_count; row++) {
            CHECK(row == 0 || cells.rows[row].line > cells.rows[row - 1].line);
            CHECK(*erg__cell(&cells, row, cells.rows[row].count - 1));
            for (size_t column = 0; column <= cells.rows[row].count; column++)
                CHECK(erg__is_valid(erg__cell(&cells, row, column)));
        }
    }
    erg__cells_free(&cells);
    erg__buffer_free(&decoded);
    return is_text;
}

const fuzz_target text_targets[] = {
    {"text", run_text,
     SEEDS(SEED("=python \"train 10.py\", \\n\t\x1b[2J\r\n"),
           SEED("e\u0301\u0301\u0301 \u4e2d\u6587 \U0001f469\u200d\U0001f4bb \u2013 node09")),
     .brief_runs = 1500},
    {"command", run_command,
     SEEDS(SEED("/usr/bin/python3\0train.py\0--key\0it's $(x)\0\0last\0"),
           SEED("worker --token=abc\0\0\0"), SEED("./a.out")),
     .brief_runs = 3000},
    {"secret", run_secret,
     SEEDS(SEED("HF_TOKEN=hf_0123"), SEED("DB_URL=postgres://me:pw@db:5432/x"),
           SEED("apiKey2=sk-0123456789abcdefghijklmnop")),
     .brief_runs = 3000},
    {"private_paths", run_public,
     SEEDS(SEED("no start (my libs/a.so: bad ELF), /home/ana/b.so: gone"),
           SEED("see /usr/lib/a.so or 'C:\\Users\\ana\\a.dll")),
     .brief_runs = 2000},
    {"number", run_number,
     SEEDS(SEED("18446744073709551615"), SEED(" 0.125 "), SEED("5e-2"), SEED("20GiB"),
           SEED("+1.5 kb"), SEED("4812-x0123456789abcdef"), SEED("7-ffffffffffffffff")),
     .brief_runs = 10000},
    {"address", run_address,
     SEEDS(SEED("node7"), SEED("https://me:p%2Fw@host.example:8443/prometheus/"),
           SEED("http://[::1]:5050")),
     .brief_runs = 10000},
    {"json_scan", run_json,
     SEEDS(SEED("{\"a\": [1, -2.5e3, true, null, {\"id\": \"x\"}], \"b\": {}, \"c\": \"]\"}"),
           SEED("[{\"id\":\"a\\\"b\",\"names\":[\"web\"]},\n [[]], \"\"]")),
     .brief_runs = 5000},
    {"cells", run_cells,
     SEEDS(SEED("\xef\xbb\xbf"
                "a,\"b \"\"c\"\"\r\n\", d \r\n\r\n1;2\t3\r"),
           SEED("\xff\xfep\0;\0\xac\x20\n\0\x3d\xd8\0\xde"), SEED("\xfe\xff\0p\0,\0q"),
           SEED("Preis \x80;\xe4")),
     .brief_runs = 3000},
    {0},
};
