/* Finding words in what people typed, whatever its case and its kinds of blanks and dashes. */
#ifndef ERG_CORE_WORDS_H
#define ERG_CORE_WORDS_H

#include "core/value.h"

static inline bool erg__is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Copies the text in lower case, with plain blanks and dashes, and none of the former at its ends.
 * False if it had to be cut. The functions below take such text. */
bool erg__fold(char *into, size_t size, const char *text);

/* The length of the run of letters, of any script, that begins there. */
size_t erg__word_length(const char *text);

/* Whether the `length` bytes at `word` are in `list`, whose words are separated by blanks. One
 * that ends in '*' stands for all that begin so, and one between two for all that contain it. */
bool erg__word_is(const char *word, size_t length, const char *list);

/* The first word of the text that is in the list, or NULL. */
const char *erg__find_word(const char *text, const char *list);

/* These two take any text, and ignore the case of ASCII letters. The order has node9 before
 * node10, and is 0 only for the same text. */
bool erg__contains(const char *text, const char *wanted);
int erg__compare_names(const char *a, const char *b);

#endif
