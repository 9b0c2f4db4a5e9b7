/* A target gives one input to a parser, and checks what must hold whatever the input is.
 * docs/architecture.md says how they are run. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "core/buffer.h"
#include "core/slice.h"

typedef struct {
    const char *name;

    /* Returns whether the parser made something of it. A zero follows the bytes, unless they are
     * binary, and they may be overwritten. */
    bool (*run)(char *bytes, size_t length);

    const erg_slice *seeds; /* each is accepted; the last has no text */
    int brief_runs;         /* as many as take a few tenths of a second */
    bool is_binary;
    void (*put_seed)(erg_buffer *out); /* NULL, or one more seed that is computed */
} fuzz_target;

/* clang-format off */
#define SEED(literal) {literal, sizeof(literal) - 1}
#define SEEDS(...) ((const erg_slice[]){__VA_ARGS__, {NULL, 0}})
/* clang-format on */

/* Each file's, ending in one without a name. */
extern const fuzz_target text_targets[], time_targets[], job_targets[], linux_targets[],
    windows_targets[], gpu_targets[], sysfs_targets[], cpu_targets[], frame_targets[],
    request_targets[], prometheus_targets[], setting_targets[], tune_targets[], recording_targets[];

/* ---- targets.c ---- */

/* NULL beyond the last, or for a name that none has. */
const fuzz_target *target_at(size_t index);
const fuzz_target *target_named(const char *name);

/* Replaces `out` by that seed. False beyond the last. */
bool target_seed(const fuzz_target *target, size_t index, erg_buffer *out);

/* Runs it on a copy that has no room to spare. */
bool target_run(const fuzz_target *target, const char *bytes, size_t length);

/* ---- mutate.c ---- */

enum { LONGEST_INPUT = 16384 };

/* Makes one change, perhaps with a piece of `other`. */
void mutate(erg_buffer *input, erg_slice other, uint64_t *seed);

/* ---- checks.c ---- */

#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))
_Noreturn void fail_check(const char *condition, const char *file, int line);

/* A value that is not known passes. */
bool is_integer_within(erg_value value, int64_t least, int64_t most);
bool is_real_within(erg_value value, double least, double most);

bool is_terminated(const char *text, size_t size);
#define IS_TERMINATED(array) is_terminated(array, sizeof(array))

/* Valid UTF-8, with nothing that a terminal would act on but the ends of lines. */
bool is_printable(const char *text);

/* Each frees the buffer. A refusal must have words; the first passes `accepted` on. */
bool check_outcome(bool accepted, erg_buffer *why);
void check_printable(erg_buffer *text);
void check_json(erg_buffer *text);

/* In each format. Seeds name something "<node", which a page must escape. */
struct erg_report;
void check_report(const struct erg_report *report);

/* Ends the next piece with a zero in place of its separator. NULL after the last. */
char *next_piece(char **rest, char separator);

/* ---- surroundings.c: targets reach no socket, and no file but their own ---- */

/* Empties the environment, and makes the working folder an empty one that is also the home. */
void enter_scratch(void);
void leave_scratch(void);

/* Makes the folders that lead to it. Nothing is written outside the working folder. */
void write_file(const char *path, const char *bytes, size_t length);
void remove_tree(const char *path);

/* For an input that may name a file: it takes out the slashes. */
void keep_paths_here(char *bytes, size_t length);

/* The same, and makes a word of each line. They end in NULL. */
enum { MOST_WORDS = 64 };
void split_words(char *text, size_t length, char *words[MOST_WORDS]);

/* As check_outcome, with what the product has written to its standard streams since. */
bool check_said(bool accepted);

/* Gives what a server answers to a request, with its status code. */
typedef erg_slice server_answer(const char *route, const char *form, int *code);
void answer_http_with(server_answer *answer);
void answer_locally_with(erg_slice reply);

#endif
