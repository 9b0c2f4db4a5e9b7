/* Printing frames, one or a stream, in any format. */
#include "cli/command.h"
#include "cli/groups.h"
#include "export/csv.h"
#include "export/json.h"
#include "os/console.h"

#include <string.h>

typedef struct {
    const erg_output *output;
    erg_look look;
    erg_buffer text;
    erg_sheet sheet;
    const erg_frame *previous; /* NULL before the first */
} erg_printer;

/* A pipe gets whole lines, whatever COLUMNS says. */
static size_t page_width(void)
{
    int columns, rows;
    return erg__os_terminal_size(&columns, &rows) ? (size_t)columns : SIZE_MAX;
}

static void put_frame(erg_printer *printer, const erg_frame *frame)
{
    const erg_output *output = printer->output;
    erg__buffer_clear(&printer->text);
    if (output->format == ERG_FORMAT_JSON) {
        erg__put_json(&printer->text, frame, &output->page.fields);
    } else if (output->format == ERG_FORMAT_CSV) {
        if (!printer->previous)
            erg__put_csv_header(&printer->text, frame, output->table, &output->page.fields);
        erg__put_csv_rows(&printer->text, frame, output->table, &output->page.fields);
    } else {
        int64_t now_ns = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer;
        printer->look.utc_offset_s = erg__os_utc_offset_s(now_ns);
        printer->sheet.width = page_width();
        erg__put_repeat(&printer->text, '\n', printer->previous != NULL);
        erg__put_page(&printer->sheet, frame, &output->page);
    }
}

static bool has_notice(const erg_frame *frame, const char *message)
{
    for (size_t i = 0; frame && i < erg__rows(frame, ERG_NOTICES); i++)
        if (strcmp(erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_MESSAGE].text, message) == 0)
            return true;
    return false;
}

static bool differ_only_in_digits(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    for (;; a++, b++) {
        a += strspn(a, digits);
        b += strspn(b, digits);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static int64_t gpu_of(const erg_value *notice)
{
    return erg__known(notice[ERG_NOTICE_GPU]) ? notice[ERG_NOTICE_GPU].integer : -1;
}

static size_t count_alike(const erg_frame *frame, const erg_value *notice)
{
    size_t count = 0;
    for (size_t i = 0; frame && i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *other = erg__row(frame, ERG_NOTICES, i);
        count +=
            gpu_of(other) == gpu_of(notice) &&
            differ_only_in_digits(notice[ERG_NOTICE_MESSAGE].text, other[ERG_NOTICE_MESSAGE].text);
    }
    return count;
}

/* Not one in which only a figure has moved, or a log would get a line for every frame. */
static bool is_new(const erg_frame *previous, const erg_frame *frame, const erg_value *notice)
{
    return !has_notice(previous, notice[ERG_NOTICE_MESSAGE].text) &&
           count_alike(frame, notice) > count_alike(previous, notice);
}

/* CSV has no place for notices, and a failure's cause belongs on standard error in any format,
 * unless the page has just shown it on the same terminal. Each is said when it first appears. */
static void say_notices(const erg_printer *printer, const erg_frame *frame)
{
    erg_format format = printer->output->format;
    if (format != ERG_FORMAT_CSV &&
        (!frame->driver_broken || (format == ERG_FORMAT_PAGE && erg__os_is_terminal(ERG_STDOUT) &&
                                   erg__os_is_terminal(ERG_STDERR))))
        return;
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        if (is_new(printer->previous, frame, notice))
            erg__say("%s", notice[ERG_NOTICE_MESSAGE].text);
    }
}

static void say_skipped(const erg_frame *previous, const erg_frame *frame)
{
    unsigned long long skipped = previous ? frame->sequence - previous->sequence - 1 : 0;
    if (skipped > 0)
        erg__say("skipped %llu frame%s: the output could not be written in time", skipped,
                 skipped > 1 ? "s" : "");
}

/* Takes over the frame. */
static erg_status print_frame(erg_printer *printer, const erg_frame *frame)
{
    say_skipped(printer->previous, frame);
    put_frame(printer, frame);
    erg_status written = erg__write_output(&printer->text);
    if (written == ERG_OK)
        say_notices(printer, frame);
    erg_frame_release(printer->previous);
    printer->previous = frame;
    return written;
}

int erg__print_frames(erg_feed *feed, const erg_frame *first, const erg_output *output,
                      erg_look look)
{
    erg_printer printer = {.output = output, .look = look};
    printer.sheet.out = &printer.text;
    printer.sheet.look = &printer.look;
    erg__os_finish_writes();

    erg_status status = print_frame(&printer, first);
    for (uint64_t left = output->count - 1; left > 0 && status == ERG_OK; left--) {
        const erg_frame *frame;
        status = feed->next(feed, printer.previous->sequence, -1, &frame);
        if (status == ERG_OK)
            status = print_frame(&printer, frame);
        else if (status != ERG_GONE) /* the end of a recording */
            erg__say("no further frame could be taken: %s", erg_status_name(status));
    }
    bool failed = (status != ERG_OK && status != ERG_GONE) || printer.previous->driver_broken;

    erg_frame_release(printer.previous);
    erg__sheet_free(&printer.sheet);
    erg__buffer_free(&printer.text);
    return failed ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}
