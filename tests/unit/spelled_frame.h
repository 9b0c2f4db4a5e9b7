/* Frames written out as text, for tests of what reads them. */
#ifndef TESTS_SPELLED_FRAME_H
#define TESTS_SPELLED_FRAME_H

#include "core/fields.h"
#include "core/frame.h"

/* Each of `rows`, which end in NULL, is a table's name and its values:
 *
 *     "gpus|index=0|name=NVIDIA H100|power_w=70.5|fan_percent=!unsupported"
 *
 * A value that is left out is unsupported, but for `instance` and a notice's `gpu`, which are none.
 * The frame and host tables get a row if they are given none. Release the result. */
erg_frame *spell_frame(const char *const *rows);

#define SPELL_FRAME(...) spell_frame((const char *const[]){__VA_ARGS__, NULL})

/* As --fields would choose them. */
erg_fields spell_fields(const char *list);

#endif
