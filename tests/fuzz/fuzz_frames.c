/* What --connect gets from another machine: a stream of events, and a frame in each. */
#include "core/redact.h"
#include "core/soundness.h"
#include "core/text.h"
#include "export/csv.h"
#include "export/json.h"
#include "export/prometheus.h"
#include "export/table.h"
#include "fuzz.h"
#include "model/filter.h"
#include "net/event_reader.h"
#include "net/frame_json.h"
#include "spelled_frame.h"
#include "tui_scene.h"

static bool take_event(void *heard, const char *name, const erg_buffer *data)
{
    erg__put_format(heard, "%s %zu ", name, data->length);
    erg__put_bytes(heard, erg__buffer_text(data), data->length);
    return true;
}

static erg_buffer hear_in_pieces(const char *bytes, size_t length, size_t piece)
{
    erg_buffer heard = {0};
    erg_event_reader reader = {.take = take_event, .context = &heard};
    for (size_t at = 0; at < length; at += piece)
        CHECK(erg__event_reader_give(&reader, bytes + at,
                                     piece < length - at ? piece : length - at) == ERG_OK);
    erg__event_reader_free(&reader);
    return heard;
}

static bool is_same_text(const erg_buffer *a, const erg_buffer *b)
{
    return a->length == b->length &&
           memcmp(erg__buffer_text(a), erg__buffer_text(b), a->length) == 0;
}

static bool run_events(char *bytes, size_t length)
{
    erg_buffer at_once = hear_in_pieces(bytes, length, length);
    for (size_t piece = 1; piece < length; piece = piece * 3 + 1) {
        erg_buffer heard = hear_in_pieces(bytes, length, piece);
        CHECK(is_same_text(&heard, &at_once));
        erg__buffer_free(&heard);
    }
    bool any = at_once.length > 0;
    erg__buffer_free(&at_once);
    return any;
}

/* ---- Frames. One that is let in must do for every view. ---- */

/* NULL if it is refused. */
static erg_frame *read_frame(const char *bytes, size_t length, const erg_fields *fields)
{
    erg_frame_pool pool = {0};
    erg_frame *frame = erg__frame_take(&pool);
    erg__frame_pool_free(&pool);
    erg_buffer why = {0};
    if (check_outcome(erg__frame_from_json(frame, bytes, length, ERG_NS_PER_S, fields, &why), &why))
        return frame;
    erg_frame_release(frame);
    return NULL;
}

static void check_json_again(const erg_frame *frame, const erg_fields *all)
{
    erg_buffer json = {0};
    erg__put_json(&json, frame, all);
    erg_frame *again = read_frame(json.data, json.length, all);
    CHECK(again);
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        CHECK(erg__rows(again, table) == erg__rows(frame, table));
    erg_frame_release(again);
    check_json(&json);
}

static void check_exports(const erg_frame *frame, const erg_fields *all)
{
    erg_buffer out = {0};
    erg_exposition metrics = {.out = &out};
    erg__put_prometheus(&metrics, frame, all);
    erg__put_prometheus_nvitop(&metrics, frame, &(erg_host_io){0}, NULL);
    erg__exposition_free(&metrics);
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        erg__put_csv_rows(&out, frame, table, all);
    CHECK(erg__is_valid(erg__buffer_text(&out)));
    erg__buffer_clear(&out);

    erg_page page = {.usual = {[ERG_HOST] = true, [ERG_GPUS] = true, [ERG_PROCESSES] = true}};
    erg_sheet sheet = {.out = &out, .look = &(erg_look){0}, .width = 100};
    erg__put_page(&sheet, frame, &page);
    erg__put_page(&sheet, frame, &(erg_page){.fields = *all});
    erg__sheet_free(&sheet);
    check_printable(&out);
}

typedef struct {
    erg_feed feed;
    const erg_frame *frame;
} still_feed;

static erg_status give_frame(erg_feed *feed, uint64_t after, int timeout_ms,
                             const erg_frame **frame)
{
    (void)after, (void)timeout_ms;
    *frame = erg__frame_retain(((still_feed *)feed)->frame);
    return ERG_OK;
}

static bool close_feed(erg_feed *feed)
{
    (void)feed;
    return true;
}

static void check_filtered(const erg_frame *frame)
{
    erg_frame_pool pool = {0};
    erg_buffer why = {0};
    erg_filter filter = {.only_visible = true, .cuda_devices = "0", .compute = true};
    still_feed whole = {{.next = give_frame, .close = close_feed}, frame};
    erg_feed *feed = erg__filter_open(&whole.feed, &filter);
    const erg_frame *filtered = NULL;
    CHECK(feed && feed->next(feed, 0, 0, &filtered) == ERG_OK);
    const erg_frame *served = erg__without_arguments(filtered, &pool);
    CHECK(erg__frame_is_sound(served, &why));
    erg_frame_release(served);
    erg_frame_release(filtered);
    feed->close(feed);
    erg__frame_pool_free(&pool);
}

static void check_screens(const erg_frame *frame, size_t variety)
{
    static const char *const ways[] = {"f", "cg", "t", "d", "w", "n", "E", "\t\r"};
    scene s;
    scene_open(&s, scene_options());
    CHECK(erg__view_accept(&s.view, erg__frame_retain(frame)));
    scene_press(&s, ways[variety % ERG_LENGTH(ways)]);
    CHECK(is_printable(scene_draw(&s, 130, 40)));
    scene_close(&s);
}

static bool run_frame(char *bytes, size_t length)
{
    erg_fields all = spell_fields("all");
    erg_buffer why = {0};
    erg__put_refusal(&why, &(erg_buffer){.data = bytes, .length = length});
    erg__buffer_free(&why);
    erg_frame *frame = read_frame(bytes, length, &all);
    if (!frame)
        return false;
    check_json_again(frame, &all);
    check_exports(frame, &all);
    check_filtered(frame);
    check_screens(frame, erg__hash(0, bytes, length));
    erg_frame_release(frame);
    return true;
}

static erg_value plain_value(const erg_metric *metric)
{
    if (erg__holds_text(metric))
        return erg__text(strcmp(metric->key, "state") == 0 ? "ok" : "1");
    if (metric->type == ERG_TYPE_REAL)
        return erg__real(2.5);
    return erg__integer(metric->type == ERG_TYPE_TIME ? INT64_C(1772373731) * ERG_NS_PER_S : 1);
}

static erg_value odd_value(const erg_metric *metric, unsigned char choice)
{
    static const double numbers[] = {0, 1e-300, 0.5, 2, 100, 101, 3e9, 9.9e14, -1, -3e9, -9.9e14};
    static const char *const texts[] = {"",
                                        "ok",
                                        "lost",
                                        "held",
                                        "free",
                                        "compute",
                                        "user",
                                        "cpu",
                                        "1-a",
                                        "0;;2",
                                        "99999999999999999999999",
                                        "\x1b\n"};
    if (choice % 4 == 0)
        return erg__missing(choice % 8 ? ERG_NONE : ERG_DENIED);
    if (erg__holds_text(metric))
        return erg__text(texts[choice / 4 % ERG_LENGTH(texts)]);
    double number = numbers[choice / 4 % ERG_LENGTH(numbers)];
    return metric->type == ERG_TYPE_REAL ? erg__real(number) : erg__integer((int64_t)number);
}

static void fill_row(erg_value *row, erg_table_id table, bool is_odd, uint64_t *seed)
{
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        erg_value odd = odd_value(metric, (unsigned char)random_below(seed, 256));
        bool is_link = strcmp(metric->key, table == ERG_GPUS ? "index" : "gpu") == 0;
        row[id] = is_odd && !is_link && random_below(seed, 2) && erg__is_possible(table, id, odd)
                      ? odd
                      : plain_value(metric);
    }
}

/* Every key of every table, so that a new metric is covered without a word here. The `choices`
 * say which of them get odd values. */
static void put_frame_of(erg_buffer *out, erg_slice choices)
{
    uint64_t seed = erg__hash(0, choices.text, choices.length);
    erg_frame_pool pool = {0};
    erg_frame *frame = erg__frame_take(&pool);
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        bool has_several = erg__tables[table].shape > ERG_SHAPE_OBJECT && table != ERG_GPUS;
        for (int rows = choices.length > 0 && has_several ? 2 : 1; rows > 0; rows--)
            fill_row(erg__frame_add_row(frame, table), table, choices.length > 0, &seed);
    }
    erg_fields all = spell_fields("all");
    erg__put_json(out, frame, &all);
    erg_frame_release(frame);
    erg__frame_pool_free(&pool);
}

static void put_full_frame(erg_buffer *out)
{
    put_frame_of(out, erg__slice(""));
}

/* Changes to text seldom leave a frame whole, and never make many of its values odd at once. */
static bool run_odd_frame(char *bytes, size_t length)
{
    erg_buffer json = {0};
    put_frame_of(&json, (erg_slice){bytes, length});
    bool accepted = run_frame(json.data, json.length);
    erg__buffer_free(&json);
    return accepted;
}

const fuzz_target frame_targets[] = {
    {"event_stream", run_events,
     SEEDS(SEED("id: 1\ndata: {}\n\n:\n\nevent: error\r\ndata:a\r\ndata\r\n\r\ndata: b\r\r")),
     .brief_runs = 3000, .is_binary = true},
    {"remote_frame", run_frame,
     SEEDS(SEED("{\"schema\":1,\"time\":\"2026-03-01T14:02:11.250Z\",\"simulated\":false,\n"
                "\"host\":{\"name\":\"node7\",\"memory_total_bytes\":6400,\"cpu_percent\":12.5},\n"
                "\"gpus\":[{\"index\":0,\"name\":\"H100\",\"state\":\"ok\",\"activity\":\"busy\",\n"
                "\"util_percent\":97,\"memory_used_bytes\":10,\"memory_total_bytes\":80,\n"
                "\"power_w\":640.5,\"power_limit_w\":700,\"throttle_reasons\":[\"power_cap\"],\n"
                "\"fan_percent\":null,\"missing\":{\"fan_percent\":\"unsupported\"}}],\n"
                "\"processes\":[\n"
                "{\"id\":\"7-a\",\"gpu\":0,\"pid\":7,\"local\":true,\"type\":\"compute\",\n"
                "\"user\":\"ana\",\"command\":\"python a.py\",\"gpu_memory_bytes\":8}],\n"
                "\"tree\":[{\"id\":\"7-a\",\"pid\":7,\"ppid\":1},{\"id\":\"1-b\",\"pid\":1}],\n"
                "\"server\":{\"age_s\":0.25,\"interval_s\":1.0}}")),
     .brief_runs = 250, .put_seed = put_full_frame},
    {"odd_frame", run_odd_frame, SEEDS(SEED("12345678")), .brief_runs = 100, .is_binary = true},
    {0},
};
