/* The long run, under libFuzzer: fuzz_guided --target=NAME CORPUS [-FLAG=VALUE...]. Paths must be
 * whole, as targets work in a folder of their own. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const char *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(char *bytes, size_t length, size_t room);

static const fuzz_target *target;

static void plant_seeds(const char *corpus)
{
    erg_buffer seed = {0};
    for (size_t i = 0; target_seed(target, i, &seed); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/seed-%zu", corpus, i);
        FILE *file = fopen(path, "wb");
        CHECK(file && fwrite(seed.data, 1, seed.length, file) == seed.length);
        fclose(file);
    }
    erg__buffer_free(&seed);
}

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    erg_slice name = erg__slice(*count > 2 ? (*words)[1] : "");
    if (!erg__slice_skip(&name, "--target=") || !(target = target_named(name.text))) {
        fputs("There is no such target; `fuzz_brief --list` has their names.\n", stderr);
        exit(2);
    }
    plant_seeds((*words)[2]);
    enter_scratch();
    atexit(leave_scratch);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    target_run(target, bytes, length);
    return 0;
}

/* Every other change is one of ours. */
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t room, unsigned seed)
{
    if (seed % 2)
        return LLVMFuzzerMutate(bytes, length, room);
    erg_buffer input = {0};
    erg__put_bytes(&input, bytes, length);
    mutate(&input, (erg_slice){bytes, length}, &(uint64_t){seed});
    length = input.length < room ? input.length : room;
    memcpy(bytes, erg__buffer_text(&input), length);
    erg__buffer_free(&input);
    return length;
}
