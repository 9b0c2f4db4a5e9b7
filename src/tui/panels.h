/* The parts of the screens. All but the header need a frame. */
#ifndef ERG_TUI_PANELS_H
#define ERG_TUI_PANELS_H

#include "tui/widgets.h"

/* layout.c */
void erg__draw_main(erg_view *view, erg_area body);

/* header.c */
void erg__draw_header(erg_view *view, erg_area row);

/* gpu_text.c: each adds to view->line. */
void erg__add_gpu_name(erg_view *view, erg_style style, int rank, const erg_value *gpu);
void erg__add_instance_name(erg_view *view, const erg_value *instance);
void erg__add_temperature(erg_view *view, int rank, const erg_value *gpu);
void erg__add_gpu_summary(erg_view *view);

/* The verdict and the latest Xid error have rank 0, and further detail `rank`. */
void erg__add_gpu_state(erg_view *view, int rank, const erg_value *gpu);

/* Who has processes there. `instance` may be NULL. */
void erg__add_users(erg_view *view, int rank, const erg_value *gpu, const erg_value *instance);

/* For its index, which stands out while the selected line is on it. */
erg_style erg__gpu_index_style(const erg_view *view, erg_style usual, const erg_value *gpu);
bool erg__gpus_are_alike(const erg_view *view);

/* The number of its MIG devices, which begin at row *first. */
int erg__instances_of(const erg_view *view, const erg_value *gpu, int *first);

/* gpu_table.c: a row for each GPU and MIG device; in blocks side by side if rows are short. */
int erg__gpu_table_height(const erg_view *view, int width, int most_rows);
void erg__draw_gpu_table(erg_view *view, erg_area area);

/* cards.c: a box with three gauges and their graphs. A GPU's needs a further row for each of its
 * MIG devices. */
enum { ERG_CARD_ROWS = 4, ERG_CARD_COLUMNS = 50 };
void erg__draw_gpu_card(erg_view *view, erg_area area, const erg_value *gpu);
void erg__draw_total_card(erg_view *view, erg_area area);
void erg__draw_host_card(erg_view *view, erg_area area);
void erg__draw_host_row(erg_view *view, erg_area row);

/* notices_screen.c: the frame's notices and Xid errors, wrapped. */
int erg__notice_rows(erg_view *view, int width);
void erg__draw_notices(erg_view *view, erg_area area);

/* events_screen.c: as many of the newest as fit. */
void erg__draw_events(erg_view *view, erg_area area);

/* graphs_screen.c: adds the selected line to its graphs. False if memory has run out. */
bool erg__record_subject(erg_view *view);

/* list_actions.c: false for an action that is not a list's. */
bool erg__list_act(erg_view *view, erg_process_list *list, erg_action action);
bool erg__is_tagged(const erg_process_list *list, const erg_list_line *line);
void erg__add_tag_count(erg_view *view, const erg_process_list *list);

/* process_panel.c */
enum { ERG_DETAIL_ROWS = 3 };
void erg__draw_processes(erg_view *view, erg_area area);
void erg__draw_no_processes(erg_view *view, erg_area area);
void erg__add_line_title(erg_view *view, const erg_list_line *line);

/* process_table.c: the headings and as many lines as fit, in a box drawn round `outside`. */
void erg__draw_process_table(erg_view *view, erg_process_list *list, erg_area outside,
                             erg_box *box);
void erg__add_gpus_of(erg_view *view, int rank, const erg_list_line *line);

/* The command, or what is known in its place, made visible as far as `cells`; in view->text. */
const char *erg__command_text(erg_view *view, const erg_value *process, int cells);

#endif
