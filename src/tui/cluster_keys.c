/* Which rows are listed, and what keys do to that. They are the main screen's where it has them. */
#include "core/slice.h"
#include "core/text.h"
#include "core/words.h"
#include "tui/cluster_view.h"
#include "tui/keys.h"

static bool has_word(erg_view *view, const erg_tally *row, const char *word)
{
    erg__buffer_clear(&view->text);
    erg__put_shown(&view->text, row, ERG_SHOW_STATE, &view->look);
    const char *texts[] = {row->name, row->model, row->user,
                           (row->node ? row->node : row)->instance,
                           row->node || row->instance ? erg__buffer_text(&view->text) : NULL};
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        if (texts[i] && erg__contains(texts[i], word))
            return true;
    for (erg_standing each = 0; each < ERG_STANDINGS; each++)
        if (row->standings[each] > 0 && strcmp(word, erg__standing_names[each]) == 0)
            return true;
    return false;
}

static bool passes(erg_cluster_view *self, const erg_tally *row)
{
    char word[sizeof self->place.filter];
    for (erg_slice rest = erg__slice(self->place.filter); rest.length > 0;) {
        erg_slice next = erg__slice_next(&rest, ' ');
        erg__copy_text(word, next.length + 1, next.text);
        if (*word && !has_word(&self->view, row, word))
            return false;
    }
    return true;
}

static bool is_under_cursor(const erg_cluster_place *place, const char *name)
{
    return strncmp(name, place->cursor_name, sizeof place->cursor_name - 1) == 0;
}

static bool is_in_scope(const erg_cluster_view *self, const erg_tally *gpu)
{
    if (!self->is_scoped)
        return true;
    if (self->before.id != ERG_LIST_USERS)
        return is_under_cursor(&self->before, gpu->name);
    for (const erg_tenant *each = gpu->tenants; each; each = each->next)
        if (is_under_cursor(&self->before, each->user))
            return true;
    return false;
}

static void point_at(erg_cluster_view *self, int row)
{
    erg_cluster_place *place = &self->place;
    place->cursor = self->rows.count > 0 ? erg__clamp(row, 0, (int)self->rows.count - 1) : -1;
    if (place->cursor < 0)
        return;
    const erg_tally *chosen = self->rows.rows[place->cursor];
    erg__copy_text(place->cursor_name, sizeof place->cursor_name, chosen->name);
    place->cursor_index = chosen->index;
}

void erg__cluster_relist(erg_cluster_view *self)
{
    erg_cluster_place *place = &self->place;
    if (!self->cluster)
        return;
    const erg_tallies *all = &self->cluster->lists[place->id];
    bool fine = true;
    self->rows.count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (is_in_scope(self, all->rows[i]) && passes(self, all->rows[i]))
            fine = erg__tallies_add(&self->rows, all->rows[i]) && fine;
    self->view.failed |= !erg__tallies_sort(&self->rows, place->order, place->inverted) || !fine;

    int cursor = place->cursor;
    for (size_t i = 0; i < self->rows.count && cursor >= 0; i++)
        if (self->rows.rows[i]->index == place->cursor_index &&
            is_under_cursor(place, self->rows.rows[i]->name))
            cursor = (int)i;
    if (cursor >= 0)
        point_at(self, cursor);
}

static void relist_from_top(erg_cluster_view *self)
{
    self->place.cursor = -1;
    self->place.scroll.top = 0;
    erg__cluster_relist(self);
}

void erg__cluster_open(erg_cluster_view *self, erg_list_id id)
{
    self->is_scoped = false;
    self->place = (erg_cluster_place){.id = id, .order = erg__lists[id].order};
    relist_from_top(self);
}

static void open_gpus(erg_cluster_view *self)
{
    if (self->is_scoped || self->rows.count == 0)
        return;
    point_at(self, erg__max(self->place.cursor, self->place.scroll.top));
    self->before = self->place;
    self->place = (erg_cluster_place){.id = ERG_LIST_GPUS, .order = ERG_SHOW_NAME};
    self->is_scoped = true;
    relist_from_top(self);
}

static void go_back(erg_cluster_view *self)
{
    self->place = self->before;
    self->is_scoped = false;
    erg__cluster_relist(self);
}

static void sort(erg_cluster_view *self, erg_shown order, bool inverted)
{
    self->place.order = order;
    self->place.inverted = inverted;
    relist_from_top(self);
}

/* By the next column that is on show. */
static void sort_beside(erg_cluster_view *self, int step)
{
    const erg_list_column *columns = erg__lists[self->place.id].columns;
    int at = 0;
    while (at + 1 < ERG_LIST_COLUMNS && columns[at].shown != self->place.order)
        at++;
    for (int tries = 0; tries < ERG_LIST_COLUMNS; tries++) {
        at = (at + step + ERG_LIST_COLUMNS) % ERG_LIST_COLUMNS;
        if (columns[at].heading && self->headings[at].width > 0) {
            sort(self, columns[at].shown, false);
            return;
        }
    }
}

static void click(erg_cluster_view *self, int x, int y)
{
    const erg_cluster_place *place = &self->place;
    const erg_list_column *columns = erg__lists[place->id].columns;
    for (size_t i = 0; columns[i].heading; i++)
        if (erg__holds(self->headings[i], x, y))
            sort(self, columns[i].shown, columns[i].shown == place->order && !place->inverted);
    for (int tab = 0; tab < ERG_CLUSTER_TABS; tab++)
        if (erg__holds(self->tabs[tab], x, y))
            erg__cluster_open(self, tab);
    if (erg__holds(self->row_area, x, y))
        point_at(self, place->scroll.top + y - self->row_area.y);
}

/* False leaves the key to the list, which can be moved in while typing. */
static bool type(erg_cluster_view *self, erg_key key)
{
    char *filter = self->place.filter;
    if (key == ERG_KEY_ENTER || key == ERG_KEY_ESCAPE)
        self->is_typing = false;
    if (key == ERG_KEY_ESCAPE)
        *filter = '\0';
    else if (key != ERG_KEY_ENTER && !erg__edit_text(filter, sizeof self->place.filter, key))
        return false;
    relist_from_top(self);
    return true;
}

static void clear(erg_cluster_view *self)
{
    if (*self->place.filter) {
        *self->place.filter = '\0';
        erg__cluster_relist(self);
    } else if (self->is_scoped) {
        go_back(self);
    } else {
        self->place.cursor = -1;
    }
}

static void act(erg_cluster_view *self, erg_action action)
{
    erg_cluster_place *place = &self->place;
    int step = erg__action_step(action, place->scroll.page);
    if (step != 0) {
        point_at(self, place->cursor >= 0 ? place->cursor + step
                                          : place->scroll.top + step - (step == 1));
    } else if (action == ERG_DO_LEFT || action == ERG_DO_RIGHT) {
        int by = action == ERG_DO_LEFT ? ERG_CLUSTER_TABS - 1 : 1;
        erg__cluster_open(self, ((int)place->id + by) % ERG_CLUSTER_TABS);
    } else if (action == ERG_DO_SORT_PREVIOUS || action == ERG_DO_SORT_NEXT) {
        sort_beside(self, action == ERG_DO_SORT_NEXT ? 1 : -1);
    } else if (action == ERG_DO_INVERT) {
        sort(self, place->order, !place->inverted);
    } else if (action == ERG_DO_GRAPHS) {
        open_gpus(self);
    } else if (action == ERG_DO_CLICK) {
        click(self, self->view.pointer_x, self->view.pointer_y);
    } else if (action == ERG_DO_CLEAR) {
        clear(self);
    } else if (action == ERG_DO_REFRESH) {
        self->view.repaint = true;
        self->feed->hurry(self->feed);
    } else if (action == ERG_DO_BACK && self->is_scoped) {
        go_back(self);
    } else {
        self->view.quit = action == ERG_DO_BACK;
        self->shows_help = action == ERG_DO_HELP;
        self->is_typing |= action == ERG_DO_FILTER;
    }
}

void erg__cluster_key(erg_cluster_view *self, erg_key key)
{
    erg_action action = key == 'f' ? ERG_DO_FILTER : erg__action_of(key, ERG_ON_MAIN);
    erg_scroll *page = &self->view.scroll;
    if (self->shows_help) {
        int step = page->last > 0 ? erg__action_step(action, page->page) : 0;
        erg__scroll_by(page, step);
        self->shows_help = step != 0;
    } else if (self->is_typing && type(self, key)) {
        return;
    } else if (key >= '1' && key < '1' + ERG_CLUSTER_TABS) {
        erg__cluster_open(self, key - '1');
    } else {
        act(self, action);
    }
}
