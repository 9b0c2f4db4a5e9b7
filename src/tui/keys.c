#include "tui/keys.h"

#include "tui/grid.h"

#include <string.h>

enum {
    MAIN = ERG_ON_MAIN,
    LISTS = ERG_ON_MAIN | ERG_ON_TREE,
    PROCESS = LISTS | ERG_ON_GRAPHS,
    SCREENS = PROCESS | ERG_ON_ENVIRONMENT | ERG_ON_PAGE,
    DIALOG = ERG_ON_DIALOG,
    ALL = SCREENS | DIALOG,
};

/* Where two rows have a key, the later one has it. */
/* clang-format off */
const erg_binding erg__bindings[] = {
    {.meaning = "Moving"},
    {ERG_DO_UP,              ALL,     "Up Shift-Tab Alt-k Wheel-Up",   "move the cursor up, or scroll"},
    {ERG_DO_DOWN,            ALL,     "Down Tab Alt-j Wheel-Down",     "down"},
    {ERG_DO_FAST_UP,         ALL,     "Ctrl-Wheel-Up",                 "up by five"},
    {ERG_DO_FAST_DOWN,       ALL,     "Ctrl-Wheel-Down",               "down by five"},
    {ERG_DO_PAGE_UP,         ALL,     "PgUp [ Alt-K",                  "a page up"},
    {ERG_DO_PAGE_DOWN,       ALL,     "PgDn ] Alt-J",                  "a page down: first the GPUs, then the processes"},
    {ERG_DO_FIRST,           ALL,     "Home",                          "to the first"},
    {ERG_DO_LAST,            ALL,     "End",                           "to the last"},
    {ERG_DO_LEFT,            SCREENS, "Left Alt-h Shift-Wheel-Up",     "scroll long lines back"},
    {ERG_DO_RIGHT,           SCREENS, "Right Alt-l Shift-Wheel-Down",  "and on"},
    {ERG_DO_LEFTMOST,        SCREENS, "^ Ctrl-A",                      "to their start"},
    {ERG_DO_RIGHTMOST,       SCREENS, "$ Ctrl-E",                      "to their end"},
    {ERG_DO_CLICK,           ALL,     "Click",                         "select a row, sort by a heading, press a button"},
    {.meaning = "Processes"},
    {ERG_DO_TAG,             LISTS,   "Space",                         "tag or untag"},
    {ERG_DO_CLEAR,           SCREENS, "Esc",                           "clear tags and cursor; else the filter; else back"},
    {ERG_DO_TERMINATE,       PROCESS, "T",                             "terminate the tagged, or else the selected"},
    {ERG_DO_KILL,            PROCESS, "K k",                           "kill them"},
    {ERG_DO_INTERRUPT,       PROCESS, "I Ctrl-C",                      "interrupt them; with none, Ctrl-C quits"},
    {ERG_DO_SORT,            MAIN,    "o",                             "sort, by the letter pressed next"},
    {ERG_DO_SORT_PREVIOUS,   MAIN,    ", <",                           "sort by the previous column"},
    {ERG_DO_SORT_NEXT,       MAIN,    ". >",                           "by the next"},
    {ERG_DO_INVERT,          MAIN,    "/",                             "invert the order"},
    {ERG_DO_FILTER,          MAIN,    "F4 \\",                         "filter by command, user, job or PID"},
    {ERG_DO_GROUP,           MAIN,    "g",                             "group by job, by user, or not at all"},
    {ERG_DO_FOLD,            MAIN,    "z",                             "fold or unfold this group"},
    {ERG_DO_FOLD_ALL,        MAIN,    "-",                             "fold all"},
    {ERG_DO_UNFOLD_ALL,      MAIN,    "+ =",                           "unfold all"},
    {.meaning = "Screens"},
    {ERG_DO_GRAPHS,          MAIN | ERG_ON_GRAPHS,         "Enter",    "graphs of the selected process or job"},
    {ERG_DO_TREE,            LISTS,   "t",                             "the tree of processes"},
    {ERG_DO_ENVIRONMENT,     PROCESS | ERG_ON_ENVIRONMENT, "e",        "the selected process's environment"},
    {ERG_DO_REVEAL,          ERG_ON_ENVIRONMENT,           "v",        "there, show or mask what looks secret"},
    {ERG_DO_DETAILS,         MAIN | ERG_ON_PAGE,           "d",        "GPU details: every figure, and what it means"},
    {ERG_DO_ENERGY,          MAIN | ERG_ON_PAGE,           "w",        "energy by device, user and job"},
    {ERG_DO_EVENTS,          MAIN | ERG_ON_PAGE,           "E",        "all events"},
    {ERG_DO_NOTICES,         MAIN | ERG_ON_PAGE,           "n",        "notices and Xid errors"},
    {ERG_DO_AUTO,            MAIN,    "a",                             "automatic layout"},
    {ERG_DO_FULL,            MAIN,    "f",                             "full layout"},
    {ERG_DO_COMPACT,         MAIN,    "c",                             "compact layout"},
    {ERG_DO_HELP,            SCREENS, "h ? F1",                        "this help"},
    {ERG_DO_REFRESH,         SCREENS, "r R F5 Ctrl-R Ctrl-L",          "draw again, and read an environment again"},
    {ERG_DO_BACK,            SCREENS, "q Q",                           "back, or quit; Ctrl-Z suspends"},
    {.meaning = "Before a signal is sent"},
    {ERG_DO_CONFIRM,         DIALOG,  "Enter Space y Y",               "do what is chosen"},
    {ERG_DO_PREVIOUS_CHOICE, DIALOG,  "Left Shift-Tab , < [",          "choose the button to the left"},
    {ERG_DO_NEXT_CHOICE,     DIALOG,  "Right Tab . > ]",               "to the right"},
    {ERG_DO_SEND_TERMINATE,  DIALOG,  "t T",                           "terminate them"},
    {ERG_DO_SEND_KILL,       DIALOG,  "k K",                           "kill them"},
    {ERG_DO_SEND_INTERRUPT,  DIALOG,  "i I",                           "interrupt them"},
    {ERG_DO_CANCEL,          DIALOG,  "Esc n N c C q Q",               "send nothing"},
};
/* clang-format on */

const size_t erg__binding_count = ERG_LENGTH(erg__bindings);

static const struct {
    const char *name;
    erg_key key;
} named_keys[] = {
    {"Up", ERG_KEY_UP},
    {"Down", ERG_KEY_DOWN},
    {"Left", ERG_KEY_LEFT},
    {"Right", ERG_KEY_RIGHT},
    {"Home", ERG_KEY_HOME},
    {"End", ERG_KEY_END},
    {"PgUp", ERG_KEY_PAGE_UP},
    {"PgDn", ERG_KEY_PAGE_DOWN},
    {"Tab", '\t'},
    {"Shift-Tab", ERG_KEY_BACK_TAB},
    {"Enter", ERG_KEY_ENTER},
    {"Esc", ERG_KEY_ESCAPE},
    {"Space", ' '},
    {"Click", ERG_KEY_CLICK},
    {"Wheel-Up", ERG_KEY_WHEEL_UP},
    {"Wheel-Down", ERG_KEY_WHEEL_DOWN},
    {"Shift-Wheel-Up", ERG_KEY_WHEEL_LEFT},
    {"Shift-Wheel-Down", ERG_KEY_WHEEL_RIGHT},
    {"Ctrl-Wheel-Up", ERG_KEY_WHEEL_FAST_UP},
    {"Ctrl-Wheel-Down", ERG_KEY_WHEEL_FAST_DOWN},
};

static erg_key key_named(const char *name, size_t length)
{
    char last = name[length - 1];
    if (length == 1)
        return last;
    for (size_t i = 0; i < ERG_LENGTH(named_keys); i++)
        if (strncmp(named_keys[i].name, name, length) == 0 && !named_keys[i].name[length])
            return named_keys[i].key;
    if (name[0] == 'F')
        return ERG_KEY_F(last - '0');
    return name[0] == 'A' ? ERG_KEY_ALT | last : ERG_KEY_CTRL(last);
}

bool erg__binds(const erg_binding *binding, erg_key key)
{
    const char *keys = binding->keys ? binding->keys : "";
    for (size_t length; *keys; keys += length + (keys[length] == ' ')) {
        length = strcspn(keys, " ");
        if (key_named(keys, length) == key)
            return true;
    }
    return false;
}

erg_action erg__action_of(erg_key key, unsigned place)
{
    for (size_t i = erg__binding_count; i-- > 0;)
        if ((erg__bindings[i].places & place) && erg__binds(&erg__bindings[i], key))
            return erg__bindings[i].action;
    return ERG_DO_NOTHING;
}

enum { FAST = 5, SHIFT_CELLS = 8, FAR = 1 << 20 };

int erg__action_step(erg_action action, int page)
{
    switch (action) {
    case ERG_DO_UP:
        return -1;
    case ERG_DO_DOWN:
        return 1;
    case ERG_DO_FAST_UP:
        return -FAST;
    case ERG_DO_FAST_DOWN:
        return FAST;
    case ERG_DO_PAGE_UP:
        return -erg__max(page, 1);
    case ERG_DO_PAGE_DOWN:
        return erg__max(page, 1);
    case ERG_DO_FIRST:
        return -FAR;
    case ERG_DO_LAST:
        return FAR;
    default:
        return 0;
    }
}

int erg__action_shift(erg_action action, int shift)
{
    if (action == ERG_DO_LEFT || action == ERG_DO_RIGHT)
        return erg__clamp(shift + (action == ERG_DO_LEFT ? -SHIFT_CELLS : SHIFT_CELLS), 0, FAR);
    return action == ERG_DO_LEFTMOST ? 0 : action == ERG_DO_RIGHTMOST ? FAR : shift;
}

static void append(char *text, size_t size, int32_t code)
{
    size_t length = strlen(text);
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (length + (size_t)tail + 1 >= size)
        return;
    text[length++] = (char)(tail ? 0xff00 >> (tail + 1) | code >> 6 * tail : code);
    while (tail-- > 0)
        text[length++] = (char)(0x80 | (code >> 6 * tail & 0x3f));
    text[length] = '\0';
}

bool erg__edit_text(char *text, size_t size, erg_key key)
{
    size_t length = strlen(text);
    if (key < ' ' || key >= ERG_KEY_UP)
        return false;
    if (key != ERG_KEY_BACKSPACE) {
        append(text, size, key);
        return true;
    }
    while (length > 0 && (text[--length] & 0xc0) == 0x80)
        continue;
    text[length] = '\0';
    return true;
}
