/* The brief run: the same changes to the same seeds every time, on the build that the other tests
 * use. Each target has a process of its own, so that one fault hides no other. */
#include "fuzz.h"
#include "testing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] = "Usage: fuzz_brief [TARGET [TIMES]]   TIMES as many inputs as usual\n"
                            "       fuzz_brief --replay TARGET FILE\n"
                            "       fuzz_brief --list\n";

/* Of CPU time, which a busy machine does not stretch. */
enum { PATIENCE_S = 10 };

size_t __sanitizer_get_current_allocated_bytes(void);

/* The input under way, which outlives its process. */
typedef struct {
    size_t length;
    char bytes[LONGEST_INPUT];
} witness;

static bool run_checked(const fuzz_target *target, const char *bytes, size_t length)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = PATIENCE_S}, NULL);
    /* What is made once and kept is no leak, so only growth that comes again counts. */
    for (int attempt = 0; attempt < 3; attempt++) {
        size_t before = __sanitizer_get_current_allocated_bytes();
        bool accepted = target_run(target, bytes, length);
        if (__sanitizer_get_current_allocated_bytes() <= before)
            return accepted;
    }
    fail_check("no memory is lost", __FILE__, __LINE__);
}

static bool run_witnessed(const fuzz_target *target, const erg_buffer *input, witness *seen)
{
    CHECK(input->length <= sizeof seen->bytes);
    seen->length = input->length;
    memcpy(seen->bytes, erg__buffer_text(input), input->length);
    return run_checked(target, seen->bytes, seen->length);
}

static void fuzz(const fuzz_target *target, long times, witness *seen)
{
    erg_buffer input = {0}, other = {0};
    uint32_t seeds = 0;
    for (; target_seed(target, seeds, &input); seeds++) {
        bool seed_is_accepted = run_witnessed(target, &input, seen);
        CHECK(seed_is_accepted);
    }
    uint64_t seed = 1;
    long runs = target->brief_runs * times, accepted = 0;
    for (long run = 0; run < runs; run++) {
        target_seed(target, random_below(&seed, seeds), &input);
        target_seed(target, random_below(&seed, seeds), &other);
        for (uint32_t changes = 1U << random_below(&seed, 3); changes > 0; changes--)
            mutate(&input, (erg_slice){other.data, other.length}, &seed);
        accepted += run_witnessed(target, &input, seen);
    }
    printf("%-18s %7ld inputs, %3ld%% accepted\n", target->name, runs, 100 * accepted / runs);
    /* Otherwise it does not get past its parser's door, or cannot tell whether it does. */
    CHECK(accepted > 0 && accepted < runs);
    erg__buffer_free(&input);
    erg__buffer_free(&other);
}

static bool fuzz_apart(const char *program, const fuzz_target *target, long times)
{
    witness *seen =
        mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(seen != MAP_FAILED);
    int status;
    pid_t child = fork();
    if (child == 0) {
        fuzz(target, times, seen);
        fflush(stdout);
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status != 0) {
        char path[4096];
        snprintf(path, sizeof path, "%s-%s.failed", program, target->name);
        FILE *file = fopen(path, "wb");
        CHECK(file && fwrite(seen->bytes, 1, seen->length, file) == seen->length);
        fclose(file);
        fprintf(stderr, "%s %s. Again: %s --replay %s %s\n\n", target->name,
                WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF ? "hangs" : "fails", program,
                target->name, path);
    }
    munmap(seen, sizeof *seen);
    return status == 0;
}

static int replay(const fuzz_target *target, const char *path)
{
    static witness saved;
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return 2;
    }
    saved.length = fread(saved.bytes, 1, sizeof saved.bytes, file);
    fclose(file);
    enter_scratch();
    printf("It is %s, and all holds.\n",
           run_checked(target, saved.bytes, saved.length) ? "accepted" : "refused");
    leave_scratch();
    return 0;
}

int main(int count, char **words)
{
    const fuzz_target *target = count > 1 ? target_named(words[count == 4 ? 2 : 1]) : NULL;
    long times = count == 3 ? strtol(words[2], NULL, 10) : 1;
    if (count == 2 && strcmp(words[1], "--list") == 0) {
        for (size_t i = 0; target_at(i); i++)
            puts(target_at(i)->name);
        return 0;
    }
    if (count == 4 && target && strcmp(words[1], "--replay") == 0)
        return replay(target, words[3]);
    if (count > 3 || (count > 1 && !target) || times < 1) {
        fputs(usage, stderr);
        return 2;
    }
    char program[2048] = "";
    CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    enter_scratch();
    bool fine = true;
    for (size_t i = 0; target_at(i); i++)
        if (!target || target == target_at(i))
            fine = fuzz_apart(program, target_at(i), times) && fine;
    leave_scratch();
    return !fine;
}
