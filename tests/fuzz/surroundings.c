/* The linker sends the product's calls of erg__os_X to __wrap_erg__os_X; CMakeLists.txt lists them.
 */
#include "fuzz.h"
#include "os/console.h"
#include "os/http.h"
#include "os/local_socket.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch[4096];

/* One level down, so that ".." is ours too. */
void enter_scratch(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/ergtop-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(mkdtemp(scratch) && chdir(scratch) == 0);
    CHECK(mkdir("home", 0700) == 0 && chdir("home") == 0);
    char home[sizeof scratch];
    CHECK(getcwd(home, sizeof home));
    clearenv();
    setenv("HOME", home, true);
    setenv("ERGTOP_LOCK_DIR", home, true);
    setenv("ERGTOP_CONFIG", "none", true);
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
}

void leave_scratch(void)
{
    remove_tree(scratch);
}

void write_file(const char *path, const char *bytes, size_t length)
{
    char folder[256];
    if (*path == '/' || strstr(path, "..") || strlen(path) >= sizeof folder)
        return;
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (const char *slash = path; file < 0 && (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    if (file < 0 && (file = open(path, O_WRONLY | O_CREAT, 0600)) < 0)
        return;
    CHECK(write(file, bytes, length) == (ssize_t)length);
    close(file);
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

void keep_paths_here(char *bytes, size_t length)
{
    for (char *slash; (slash = memchr(bytes, '/', length));)
        *slash = '_';
}

void split_words(char *text, size_t length, char *words[MOST_WORDS])
{
    keep_paths_here(text, length);
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = i + 1 < MOST_WORDS ? next_piece(&text, '\n') : NULL;
}

/* ---- The standard streams ---- */

static erg_buffer said;

__typeof__(erg__os_write) __wrap_erg__os_write;
erg_status __wrap_erg__os_write(erg_stream stream, const char *bytes, size_t length)
{
    (void)stream;
    erg__put_bytes(&said, bytes, length);
    return ERG_OK;
}

bool check_said(bool accepted)
{
    CHECK(accepted || said.length > 0);
    check_printable(&said);
    return accepted;
}

/* ---- Servers ---- */

static server_answer *http_answer;
static erg_slice local_reply;

void answer_http_with(server_answer *answer)
{
    http_answer = answer;
}

void answer_locally_with(erg_slice reply)
{
    local_reply = reply;
}

__typeof__(erg__os_http_ask) __wrap_erg__os_http_ask;
erg_status __wrap_erg__os_http_ask(erg_http **http, const erg_http_request *request, int *code,
                                   erg_buffer *why)
{
    (void)http, (void)why;
    CHECK(http_answer);
    erg_slice body = http_answer(request->route, request->form, code);
    return request->take(request->context, *code, body.text, body.length) ? ERG_OK : ERG_GONE;
}

__typeof__(erg__os_ask_locally) __wrap_erg__os_ask_locally;
bool __wrap_erg__os_ask_locally(const char *path, const char *request, int patience_s,
                                erg_buffer *reply, erg_buffer *why)
{
    (void)path, (void)request, (void)patience_s, (void)why;
    erg__put_bytes(reply, local_reply.text, local_reply.length);
    return true;
}
