/* Other people's text: making it valid, making it harmless, and measuring it. No locale is used. */
#ifndef ERG_CORE_TEXT_H
#define ERG_CORE_TEXT_H

#include "core/buffer.h"

/* Decodes the character at `text`, which is not at its end, and returns its length in bytes. A
 * byte that is not UTF-8 has length 1 and gives -1. */
size_t erg__decode(const char *text, int32_t *codepoint);

/* Whether a terminal might act on the character or hide it, rather than draw it: controls,
 * direction overrides, joiners, line separators and code points without a settled width. */
bool erg__is_invisible(int32_t codepoint);

/* Terminal cells taken by a character that is not invisible: 0 (it combines), 1 or 2. */
int erg__codepoint_width(int32_t codepoint);

/* Appends the text with each byte that is not UTF-8 spelled \xNN. */
void erg__put_valid(erg_buffer *buffer, const char *text);
bool erg__is_valid(const char *text);

/* Appends the text as it is safe to show: invisible characters become \n, \x1b or \u202e, and so
 * does all that is not ASCII if `ascii` is set. */
void erg__put_visible(erg_buffer *buffer, const char *text, bool ascii);

/* Both take text from erg__put_visible. `fit` gives the bytes that take at most `cells`. */
size_t erg__text_width(const char *visible);
size_t erg__text_fit(const char *visible, size_t cells);

/* Joins `length` bytes of arguments, each ended by a zero, into one line that a shell would split
 * the same way. A lone argument is a title that the process gave itself, and is not quoted. */
void erg__put_command(erg_buffer *buffer, const char *arguments, size_t length);

/* Copies what fits, always terminated. */
void erg__copy_text(char *into, size_t size, const char *text);

/* Mixes bytes into a hash that is the same in every run. It is no defence against forgery. */
uint64_t erg__hash(uint64_t hash, const void *bytes, size_t length);

#endif
