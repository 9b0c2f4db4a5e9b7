/* Why something is missing, and Xid errors: a panel of the main screen, and a screen for when that
 * is too small. */
#include "core/text.h"
#include "tui/panels.h"

enum { INDENT = 2 };

static void put_value(erg_view *view, const erg_value *xid, const char *before, int id)
{
    erg__put(&view->text, before);
    erg__put_human(&view->text, erg__metric(ERG_XIDS, id), xid[id], &view->look);
}

static erg_tone put_xid(erg_view *view, const erg_value *xid)
{
    put_value(view, xid, "GPU ", ERG_XID_GPU);
    put_value(view, xid, ": Xid ", ERG_XID_CODE);
    if (erg__known(xid[ERG_XID_COUNT]) && xid[ERG_XID_COUNT].integer > 1) {
        put_value(view, xid, ", ", ERG_XID_COUNT);
        erg__put(&view->text, " times, last");
    }
    if (erg__known(xid[ERG_XID_LAST_TIME]))
        put_value(view, xid, " at ", ERG_XID_LAST_TIME);
    if (erg__known(xid[ERG_XID_MEANING]))
        put_value(view, xid, ": ", ERG_XID_MEANING);
    return ERG_TONE_BAD;
}

static erg_tone put_notice(erg_view *view, const erg_value *notice)
{
    erg_value message = notice[ERG_NOTICE_MESSAGE], status = notice[ERG_NOTICE_STATUS];
    if (erg__known(notice[ERG_NOTICE_GPU]) &&
        !(erg__known(message) && strncmp(message.text, "GPU ", 4) == 0))
        erg__put_format(&view->text, "GPU %d: ", (int)notice[ERG_NOTICE_GPU].integer);
    erg__put_human(&view->text, erg__metric(ERG_NOTICES, ERG_NOTICE_MESSAGE), message, &view->look);
    bool wrong = erg__is_word(status, "lost") || erg__is_word(status, "stalled") ||
                 erg__is_word(status, "failed");
    return wrong ? ERG_TONE_BAD : ERG_TONE_WARNING;
}

/* Returns the rows that they all take. */
static int draw_all(erg_view *view, erg_area area, int top)
{
    erg_area words = erg__part(area, INDENT, 0, area.width, area.height);
    int y = -top, notices = erg__count(view, ERG_NOTICES);
    for (int i = 0; i < notices + erg__count(view, ERG_XIDS); i++) {
        erg__buffer_clear(&view->text);
        erg_tone tone = i < notices ? put_notice(view, erg__at(view, ERG_NOTICES, i))
                                    : put_xid(view, erg__at(view, ERG_XIDS, i - notices));
        erg__draw_char(area, 0, y, view->theme.tones[tone] | ERG_BOLD, '!');
        y += erg__draw_wrapped(view, words, y, 0, erg__buffer_text(&view->text));
    }
    return y + top;
}

int erg__notice_rows(erg_view *view, int width)
{
    erg_area whole = erg__grid_area(&view->grid);
    return draw_all(view, erg__part(whole, 0, 0, erg__inside_width(view, width), 0), 0);
}

static void draw_title(erg_view *view, erg_box *box)
{
    const char *title = "Notices";
    if (erg__count(view, ERG_GPUS) == 0)
        title = view->frame->driver_broken ? "The GPU driver does not work" : "No GPU to show";
    erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING] | ERG_BOLD, 0, title);
    erg__draw_label(view, &box->top, ERG_LEFT);
}

void erg__draw_notices(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    draw_title(view, &box);
    if (draw_all(view, box.inside, 0) <= box.inside.height)
        return;
    erg__draw_char(box.inside, box.inside.width - 1, box.inside.height - 1, view->theme.faint,
                   view->theme.glyphs.cut);
    erg__span_text(&view->line, view->theme.key, 0, "n");
    erg__span_text(&view->line, view->theme.faint, 0, " shows the rest");
    erg__draw_label(view, &box.bottom, ERG_RIGHT);
}

static void draw(erg_view *view, erg_area body)
{
    erg_box box = erg__draw_box(view, body);
    draw_title(view, &box);
    if (erg__draw_page(view, &box, draw_all) == 0)
        erg__draw_text(box.inside, 0, view->theme.faint, "There is nothing to report.");
}

const erg_screen erg__notices_screen = {
    .place = ERG_ON_PAGE, .draw = draw, .add_hints = erg__add_page_hints, .needs_frame = true};
