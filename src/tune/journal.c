#include "tune/journal.h"

#include "core/parse.h"
#include "core/slice.h"
#include "core/text.h"
#include "os/file.h"
#include "os/guard.h"

#include <stdio.h>
#include <stdlib.h>

#define PREFIX "ergtop-tune-"
#define ENDING ".limit"

enum { NAME_BYTES = ERG_KEY_BYTES + 32, MOST_MW = 20000000 };

static void put_folder(erg_buffer *out)
{
    const char *named = getenv("ERGTOP_LOCK_DIR");
    if (named && *named)
        erg__put(out, named);
    else
        erg__os_put_lock_folder(out);
}

static erg_buffer path_of(const char *key)
{
    erg_buffer path = {0};
    put_folder(&path);
    erg__put_format(&path, "/" PREFIX "%s" ENDING, key);
    return path;
}

static void explain(const erg_buffer *folder, const char *name, const erg_buffer *cause,
                    erg_buffer *why)
{
    erg__put_format(why,
                    "cannot use %s/%s: %s. Set ERGTOP_LOCK_DIR, for all users alike, to a local "
                    "folder that all may write to",
                    erg__buffer_text(folder), name, erg__buffer_text(cause));
}

erg_status erg__journal_lock(erg_lock *lock, const char *key, int patience_ms, erg_buffer *why)
{
    erg_buffer folder = {0}, cause = {0};
    char name[NAME_BYTES];
    put_folder(&folder);
    snprintf(name, sizeof name, PREFIX "%s.lock", key);
    int64_t until_ns = erg__os_monotonic_ns() + patience_ms * ERG_NS_PER_MS;
    erg_lock_result result;
    while ((result = erg__os_lock(lock, erg__buffer_text(&folder), name, ERG_LOCK_CREATE,
                                  &cause)) == ERG_LOCK_BUSY &&
           erg__os_monotonic_ns() < until_ns)
        uv_sleep(10);
    if (result == ERG_LOCK_TAKEN)
        erg__os_withhold(lock->handle); /* from workers that may outlive us */
    else if (result != ERG_LOCK_BUSY)
        explain(&folder, name, &cause, why);
    erg__buffer_free(&folder);
    erg__buffer_free(&cause);
    return result == ERG_LOCK_TAKEN ? ERG_OK : result == ERG_LOCK_BUSY ? ERG_TOO_SOON : ERG_FAILED;
}

void erg__journal_unlock(erg_lock lock)
{
    erg__os_unwithhold(lock.handle);
    erg__os_unlock(lock);
}

/* The key is in the text too, as others may be able to rename the file. */
static void put_heading(erg_buffer *out, const char *key)
{
    erg__put_format(out, "ergtop power limit 1\ngpu %s\nboot ", key);
    erg__os_put_boot_id(out);
    erg__put(out, "\nfound, before and after in mW:");
}

static bool scan_limit(const char **text, int64_t *limit_mw)
{
    uint64_t number = 0;
    bool sound = erg__scan_unsigned(text, &number) && number > 0 && number <= MOST_MW;
    *limit_mw = (int64_t)number;
    return sound;
}

bool erg__journal_read(const char *key, erg_entry *entry)
{
    erg_buffer path = path_of(key), heading = {0};
    char text[512];
    put_heading(&heading, key);
    const char *rest = text + heading.length;
    bool sound = !path.failed && !heading.failed &&
                 erg__os_note_read(path.data, text, sizeof text) == ERG_OK &&
                 strncmp(text, heading.data, heading.length) == 0 &&
                 scan_limit(&rest, &entry->found_mw) && scan_limit(&rest, &entry->before_mw) &&
                 scan_limit(&rest, &entry->after_mw) && strcmp(rest, "\n") == 0;
    erg__buffer_free(&path);
    erg__buffer_free(&heading);
    return sound;
}

bool erg__journal_write(const char *key, erg_entry entry, erg_buffer *why)
{
    erg_buffer folder = {0}, text = {0}, cause = {0};
    char name[NAME_BYTES];
    put_folder(&folder);
    snprintf(name, sizeof name, PREFIX "%s" ENDING, key);
    put_heading(&text, key);
    erg__put_format(&text, " %d %d %d\n", (int)entry.found_mw, (int)entry.before_mw,
                    (int)entry.after_mw);
    erg__put(&cause, folder.failed || text.failed ? "out of memory" : "");
    bool written =
        !folder.failed && !text.failed && erg__os_note_write(folder.data, name, text.data, &cause);
    if (!written)
        explain(&folder, name, &cause, why);
    erg__buffer_free(&folder);
    erg__buffer_free(&text);
    erg__buffer_free(&cause);
    return written;
}

void erg__journal_remove(const char *key)
{
    erg_buffer path = path_of(key);
    if (!path.failed)
        erg__os_file_remove(path.data);
    erg__buffer_free(&path);
}

typedef struct {
    erg_entry_visitor *visit;
    void *context;
    size_t count;
} listing;

static void consider(const char *name, void *context)
{
    listing *self = context;
    erg_slice rest = erg__slice(name);
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 || !erg__slice_trim(&rest, ENDING) ||
        rest.length <= strlen(PREFIX) || rest.length >= strlen(PREFIX) + ERG_KEY_BYTES)
        return;
    char key[ERG_KEY_BYTES];
    erg__copy_text(key, rest.length - strlen(PREFIX) + 1, name + strlen(PREFIX));
    erg_entry entry;
    erg_lock lock;
    erg_buffer why = {0};
    if (erg__journal_read(key, &entry) && erg__journal_lock(&lock, key, 0, &why) == ERG_OK) {
        bool remains = erg__journal_read(key, &entry);
        erg__journal_unlock(lock);
        self->count += remains;
        if (remains && self->visit)
            self->visit(key, entry, self->context);
    }
    erg__buffer_free(&why);
}

size_t erg__journal_abandoned(erg_entry_visitor *visit, void *context)
{
    erg_buffer folder = {0};
    listing found = {visit, context, 0};
    put_folder(&folder);
    erg__os_list(erg__buffer_text(&folder), consider, &found);
    erg__buffer_free(&folder);
    return found.count;
}
