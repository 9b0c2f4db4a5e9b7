/* How the dialog before a signal looks; signalling.c decides what it does. */
#include "tui/columns.h"
#include "tui/panels.h"

enum { WIDEST = 100, LEAST_COLUMNS = 30, LEAST_ROWS = 3 };
enum { PID, USER, MEMORY, COMMAND, COLUMN_COUNT };

static const char *text_at(const erg_signalling *dialog, size_t at)
{
    return erg__buffer_text(&dialog->texts) + at;
}

static void add_freed(erg_view *view)
{
    const erg_signalling *dialog = &view->signalling;
    double bytes = 0;
    bool partial = view->filtered;
    for (int i = 0; i < dialog->count; i++) {
        const erg_target *target = &dialog->targets[i];
        if (target->refused)
            continue;
        bytes += erg__known(target->memory_bytes) ? (double)target->memory_bytes.integer : 0;
        partial = partial || target->memory_partial || erg__lacks(target->memory_bytes);
    }
    erg_buffer *text = erg__span(&view->line, 0, 0);
    if (bytes > 0) {
        erg__put(text, partial ? " Frees at least " : " Frees ");
        erg__put_size(text, bytes);
        erg__span_text(&view->line, 0, 1, " of GPU memory.");
    } else {
        erg__put(text, partial ? " The GPU memory freed is unknown." : " Frees no GPU memory.");
    }
}

static void add_question(erg_view *view)
{
    const erg_signalling *dialog = &view->signalling;
    int count = dialog->count - dialog->refused;
    const char *plural = count == 1 ? "" : "es";
    const char *verb =
        dialog->choice == ERG_CHOICE_CANCEL ? "Signal" : erg__choice_names[dialog->choice];
    erg_buffer *text = erg__span(&view->line, view->theme.title, 0);
    if (dialog->stage == ERG_DIALOG_GATHERING) {
        erg__put(text, "Listing the job's processes, with the next reading");
    } else if (dialog->stage == ERG_DIALOG_ASKING) {
        erg__put_format(text, "%s %d process%s?", verb, count, plural);
        add_freed(view);
    } else if (count > 0) {
        erg__put_format(text, "%s was sent to %d process%s.", verb, count, plural);
    } else {
        erg__put(text, "Nothing was sent.");
    }
    if (dialog->refused > 0)
        erg__put_format(erg__span(&view->line, view->theme.tones[ERG_TONE_BAD], 2), " %d refused.",
                        dialog->refused);
}

static void draw_target(erg_view *view, erg_area row, const erg_column *columns,
                        const erg_target *target)
{
    erg_style style = target->refused ? view->theme.faint : 0;
    erg_line *line = &view->line;
    erg__put_human(erg__span(line, style, 0), erg__metric(ERG_PROCESSES, ERG_PROCESS_PID),
                   target->pid, &view->look);
    erg__put_repeat(&line->text, '*', !target->local);
    erg__line_draw(line, erg__column_of(row, &columns[PID]), ERG_RIGHT);
    erg__span_text(line, style, 0, text_at(&view->signalling, target->user));
    erg__line_draw(line, erg__column_of(row, &columns[USER]), ERG_LEFT);
    erg__span_text(line, style, 0,
                   target->memory_partial && erg__known(target->memory_bytes)
                       ? view->theme.glyphs.at_least
                       : "");
    erg__put_human(&line->text, erg__metric(ERG_PROCESSES, ERG_PROCESS_GPU_MEMORY),
                   target->memory_bytes, &view->look);
    erg__line_draw(line, erg__column_of(row, &columns[MEMORY]), ERG_RIGHT);
    erg__span_text(line, style, 0, text_at(&view->signalling, target->command));
    erg__line_draw(line, erg__column_of(row, &columns[COMMAND]), ERG_LEFT);
}

/* Returns the rows that they all take. A report begins with what was refused. */
static int draw_targets(erg_view *view, erg_area area, int top)
{
    const erg_signalling *dialog = &view->signalling;
    erg_column columns[COLUMN_COUNT] = {{.width = 8},
                                        {.width = 10, .rank = 2},
                                        {.width = 8, .rank = 1},
                                        {.width = 20, .growth = WIDEST}};
    erg__fit_columns(columns, COLUMN_COUNT, area.width, 2);
    erg_area reasons = erg__part(area, columns[USER].x, 0, area.width, area.height);
    int y = -top;
    for (int pass = 0; pass < 2; pass++) {
        for (const erg_target *at = dialog->targets; at < dialog->targets + dialog->count; at++) {
            if ((at->refused == (dialog->stage == ERG_DIALOG_REPORTING)) == pass)
                continue;
            if (y >= 0 && y < area.height)
                draw_target(view, erg__row_of(area, y), columns, at);
            erg__buffer_clear(&view->text);
            if (at->refused)
                erg__put_format(&view->text, "refused: %s", text_at(dialog, at->why));
            y += 1 + erg__draw_wrapped(view, reasons, y + 1, view->theme.tones[ERG_TONE_BAD],
                                       erg__buffer_text(&view->text));
        }
    }
    if (dialog->lacks_descendants)
        y += erg__draw_wrapped(view, area, y, view->theme.tones[ERG_TONE_WARNING],
                               "The job's launcher and other processes could not be listed.");
    if (view->filtered && dialog->stage == ERG_DIALOG_ASKING)
        y += erg__draw_wrapped(view, area, y, view->theme.tones[ERG_TONE_WARNING],
                               "These may also use GPUs in ways that the flags hide.");
    return y + top;
}

static void draw_buttons(erg_view *view, erg_area row)
{
    erg_signalling *dialog = &view->signalling;
    int gap = row.width >= 46 ? 2 : 0;
    erg__cut_left(&row, (row.width - 36 - 3 * gap) / 2);
    for (erg_choice choice = 0; choice < ERG_CHOICE_COUNT; choice++) {
        erg_style style = choice == ERG_CHOICE_CANCEL ? 0 : view->theme.tones[ERG_TONE_BAD];
        bool chosen = choice == dialog->choice;
        erg__put_format(erg__span(&view->line, chosen ? style | ERG_REVERSE | ERG_BOLD : style, 0),
                        chosen ? "[%s]" : " %s ", erg__choice_names[choice]);
        dialog->buttons[choice] = erg__cut_left(&row, erg__line_draw(&view->line, row, ERG_LEFT));
        erg__cut_left(&row, gap);
    }
}

void erg__draw_dialog(erg_view *view, erg_area body)
{
    erg_signalling *dialog = &view->signalling;
    bool asking = dialog->stage == ERG_DIALOG_ASKING;
    int width = erg__min(body.width - (body.width >= 70 ? 4 : 0), WIDEST), air = view->boxed;
    erg_area measure = erg__part(body, 0, 0, erg__inside_width(view, width), 0);
    int rows = dialog->count > 0 ? draw_targets(view, measure, 0) : 0;
    int height = erg__border_rows(view) + 1 + (rows > 0 ? air + rows : 0) + asking * (air + 1);
    height = erg__min(height, body.height);

    erg__restyle(body, 0, view->theme.track);
    erg_area area =
        erg__part(body, (body.width - width) / 2, (body.height - height) / 2, width, height);
    erg_area cleared = erg__part(body, area.x - body.x - 2, area.y - body.y, width + 4, height);
    erg__fill(view->boxed ? cleared : body, 0, ' ');
    erg_box box = erg__draw_box(view, area);
    add_question(view);
    erg__line_draw(&view->line, erg__cut_top(&box.inside, 1 + air), ERG_LEFT);
    if (asking)
        draw_buttons(view, erg__row_of(erg__cut_bottom(&box.inside, air + 1), air));
    int top = erg__scroll_fit(&dialog->scroll, rows, box.inside.height);
    if (rows > 0)
        draw_targets(view, box.inside, top);
    erg__add_position(view, top, box.inside.height, rows, view->theme.glyphs.up_down);
    erg__draw_label(view, &box.bottom, ERG_RIGHT);

    bool in_sight = asking && body.width >= LEAST_COLUMNS && body.height >= LEAST_ROWS;
    if (in_sight && !dialog->in_sight)
        dialog->quiet_since_ns = view->now_ns;
    dialog->in_sight = in_sight;
}

void erg__add_dialog_hints(erg_view *view)
{
    const erg_signalling *dialog = &view->signalling;
    if (dialog->stage != ERG_DIALOG_ASKING) {
        erg__add_hint(view, 0, "Esc", dialog->stage == ERG_DIALOG_GATHERING ? "cancel" : "close");
    } else if (dialog->too_hasty) {
        erg_style style = view->theme.tones[ERG_TONE_WARNING];
        erg__span_text(&view->line, style, 0, " Too quick to be sure; press it again.");
        erg__span_text(&view->line, style, 1, " Pasted and held keys do not count.");
    } else {
        erg__add_hint(view, 0, "Enter", "confirm");
        erg__add_hint(view, 1, view->theme.glyphs.left_right, "choose");
        erg__add_hint(view, 0, "Esc", "cancel");
    }
}
