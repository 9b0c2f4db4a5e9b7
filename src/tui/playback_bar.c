/* The row that shows where in a recording we are. */
#include "os/console.h"
#include "tui/panels.h"
#include "tui/playback.h"

enum { LEAST_BAR_CELLS = 10 };

void erg__put_local_time(erg_buffer *out, int64_t wall_ns)
{
    const erg_look look = {.utc_offset_s = erg__os_utc_offset_s(wall_ns)};
    erg__put_date(out, wall_ns, &look);
    erg__put_char(out, ' ');
    erg__put_clock(out, wall_ns, &look);
}

void erg__add_playback_state(erg_view *view, int rank)
{
    const erg_player *player = view->player;
    erg__span_text(&view->line, view->theme.accent | ERG_REVERSE, rank,
                   player->paused ? " PAUSED " : " REPLAY ");
}

static const char *word_for(const erg_player *player)
{
    static const char *const words[] = {[ERG_BREAK_GAP] = " after a gap",
                                        [ERG_BREAK_RESTART] = " after a restart",
                                        [ERG_BREAK_CLOCK] = " the clock stepped"};
    return words[player->broken] ? words[player->broken] : player->at_end ? " the end" : "";
}

/* A cell is blank where nothing was recorded. */
static void draw_bar(erg_view *view, erg_area bar)
{
    erg_player *player = view->player;
    const erg_glyphs *glyphs = &view->theme.glyphs;
    int64_t cell_ns = (player->last_ns - player->first_ns) / bar.width;
    int64_t here = cell_ns != 0 ? (player->position_ns - player->first_ns) / cell_ns : bar.width;
    here = here < 0 ? 0 : here < bar.width ? here : bar.width - 1;
    for (int x = 0; x < bar.width; x++) {
        int64_t from_ns = player->first_ns + cell_ns * x;
        if (x == here)
            erg__draw_char(bar, x, 0, view->theme.title, glyphs->cursor);
        else if (player->covers(player, from_ns, from_ns + cell_ns))
            erg__draw_char(bar, x, 0, x < here ? view->theme.accent : view->theme.track,
                           x < here ? glyphs->bar : glyphs->track);
    }
}

void erg__draw_playback(erg_view *view, erg_area row)
{
    const erg_player *player = view->player;
    erg_line *line = &view->line;
    view->playback.bar = (erg_area){0};
    erg__put_char(erg__span(line, ERG_BOLD, 0), ' ');
    erg__put_local_time(&line->text, player->position_ns);
    erg_buffer *speed = erg__span(line, player->paused ? view->theme.faint : 0, 1);
    erg__put(speed, "  ");
    erg__put_decimal(speed, player->speed, player->speed != (double)(int64_t)player->speed);
    erg__put(speed, view->theme.glyphs.times);
    erg__span_text(line, view->theme.tones[ERG_TONE_WARNING], 2, word_for(player));

    /* The same room whatever the words, so that the bar keeps still. */
    int taken = erg__line_draw(line, row, ERG_LEFT);
    int usual = sizeof " 2026-03-01 14:02:11  3600x the clock stepped";
    erg__cut_left(&row, row.width >= 2 * usual - 12 ? usual : taken + 1);
    erg__put_char(erg__span(line, view->theme.faint, 1), ' ');
    erg__put_duration(&line->text, erg__seconds(player->position_ns - player->first_ns));
    erg__put(&line->text, " of ");
    erg__put_duration(&line->text, erg__seconds(player->last_ns - player->first_ns));
    erg__put_char(&line->text, ' ');
    erg__line_draw(line, erg__cut_right(&row, sizeof " 12h04m of 30d00h"), ERG_RIGHT);
    if (row.width < LEAST_BAR_CELLS)
        return;
    erg__fill(erg__cut_left(&row, 1), view->theme.border, view->theme.glyphs.down);
    erg__fill(erg__cut_right(&row, 1), view->theme.border, view->theme.glyphs.down);
    draw_bar(view, view->playback.bar = row);
}

bool erg__add_playback_hints(erg_view *view)
{
    if (view->playback.is_typing) {
        erg__span_text(&view->line, view->theme.title, 0, " Go to: ");
        erg__span_text(&view->line, 0, 0, view->playback.typed);
        erg__span_text(&view->line, ERG_REVERSE, 0, " ");
        erg__add_hint(view, 1, "Enter", "go");
        erg__add_hint(view, 1, "Esc", "cancel");
        erg__span_text(&view->line, view->theme.faint, 2,
                       "  such as 14:30, yesterday 9:00 or 2h ago");
    } else if (view->typing == ERG_TYPING_NOTHING && view->screen != &erg__help_screen) {
        erg__add_hint(view, 1, "p", view->player->paused ? "play" : "pause");
        erg__add_hint(view, 2, "j/l", "step");
        erg__add_hint(view, 3, "J/L", "5 min");
        erg__add_hint(view, 3, "s/S", "speed");
        erg__add_hint(view, 2, "@", "go to");
    }
    return view->playback.is_typing;
}
