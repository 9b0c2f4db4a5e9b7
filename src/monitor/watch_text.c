/* A watch's texts and lists. */
#include "monitor/watch.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t pid, ppid;
    int64_t birth;
} member;

typedef struct {
    member *members;
    size_t count, capacity;
    bool failed;
} census;

static void enrol(void *context, uint32_t pid, uint32_t ppid, int64_t birth)
{
    census *all = context;
    if (ERG_RESERVE(all->members, all->capacity, all->count + 1))
        all->members[all->count++] = (member){pid, ppid, birth};
    else
        all->failed = true;
}

static void put_id(const erg_watch *watch, uint32_t pid, int64_t birth, erg_buffer *into)
{
    erg__put_id(into, (erg_identity){pid, true, birth}, watch->boot_id);
}

/* Moves the children of `parent` to follow the `found` members at the front. One that is older
 * than `parent` was started by an earlier process with that number. */
static size_t gather_children(census *all, size_t found, member parent)
{
    for (size_t i = found; i < all->count; i++) {
        member child = all->members[i];
        if (child.ppid == parent.pid && child.pid != parent.pid && child.birth >= parent.birth) {
            all->members[i] = all->members[found];
            all->members[found++] = child;
        }
    }
    return found;
}

/* `detail` says whether to go on to the children's children. */
static erg_status put_kin(const erg_watch *watch, erg_machine *machine, int detail,
                          erg_buffer *into)
{
    census all = {0};
    machine->list_processes(machine, enrol, &all);
    size_t found = all.count;
    if (!watch->of_host) {
        found = gather_children(&all, 0, (member){watch->identity.pid, 0, watch->identity.birth});
        for (size_t i = 0; detail && i < found; i++)
            found = gather_children(&all, found, all.members[i]);
    }
    for (size_t i = 0; i < found; i++) {
        const member *one = &all.members[i];
        put_id(watch, one->pid, one->birth, into);
        erg__put_format(into, " %u %u", one->pid, one->ppid);
        erg__put_char(into, '\0');
    }
    free(all.members);
    return all.failed ? ERG_FAILED : all.count > 0 ? ERG_OK : ERG_HIDDEN;
}

static erg_status put_parent(const erg_watch *watch, erg_machine *machine, int detail,
                             erg_buffer *into)
{
    (void)machine, (void)detail;
    erg_vitals child, parent;
    erg_status status = erg__watch_vitals(watch, ERG_VITAL_PPID, &child);
    status = status == ERG_OK ? child.figure.status : status;
    if (status != ERG_OK || child.figure.integer == 0)
        return status == ERG_OK ? ERG_NONE : status;
    status = erg__os_vitals((uint32_t)child.figure.integer, ERG_VITAL_PPID, &parent);
    if (status == ERG_GONE || (status == ERG_OK && parent.birth > child.birth))
        return ERG_NONE;
    if (status == ERG_OK)
        put_id(watch, (uint32_t)child.figure.integer, parent.birth, into);
    return status;
}

static erg_status put_environment(const erg_watch *watch, erg_machine *machine, int detail,
                                  erg_buffer *into)
{
    (void)detail;
    return machine->environment(watch->identity.pid, watch->identity.birth, into);
}

/* `detail` is a metric of the processes table. */
static erg_status put_described(const erg_watch *watch, erg_machine *machine, int detail,
                                erg_buffer *into)
{
    erg_process process = {0};
    const char *why = NULL;
    const erg_claim claim = {.pid = watch->identity.pid, .space = ERG_PIDS_FOUND};
    erg_status status = machine->open_process(machine, &claim, &process, &why);
    if (status != ERG_OK)
        return status;
    erg_description description = {0};
    erg__description_clear(&description, ERG_NONE);
    status = machine->describe(machine, &process, &description);
    erg_value text = status == ERG_OK ? erg__described(&description, detail) : erg__missing(status);
    if (erg__known(text))
        erg__put(into, text.text);
    erg__buffer_free(&description.texts);
    machine->close_process(machine, &process);
    return text.status;
}

typedef erg_status writer(const erg_watch *watch, erg_machine *machine, int detail,
                          erg_buffer *into);

static erg_status put_with(writer *put, const erg_watch *watch, int detail, erg_buffer *into)
{
    erg_machine *machine = erg__os_machine_open(NULL);
    if (!machine)
        return ERG_FAILED;
    erg_status status = put(watch, machine, detail, into);
    machine->close(machine);
    return status == ERG_LOST ? ERG_GONE : status;
}

/* All go by number, so the caller checks the birth afterwards. */
static erg_status put_by_number(const erg_watch *watch, const char *key, erg_buffer *into)
{
    static const struct {
        const char *key;
        writer *put; /* NULL: `detail` is an erg_process_text */
        int detail;
    } texts[] = {
        {"arguments", NULL, ERG_ARGUMENTS}, {"executable", NULL, ERG_EXECUTABLE},
        {"directory", NULL, ERG_DIRECTORY}, {"environment", put_environment, 0},
        {"parent_id", put_parent, 0},       {"children", put_kin, false},
        {"descendants", put_kin, true},     {"threads", NULL, ERG_THREADS},
    };
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        if (strcmp(key, texts[i].key) == 0)
            return texts[i].put ? put_with(texts[i].put, watch, texts[i].detail, into)
                                : erg__os_process_text(watch->identity.pid, texts[i].detail, into);
    int id = erg__metric_named(ERG_PROCESSES, key);
    bool described = id >= ERG_DESCRIBED_FIRST && id < ERG_DESCRIBED_FIRST + ERG_DESCRIBED_COUNT;
    return described ? put_with(put_described, watch, id, into) : ERG_INVALID;
}

erg_status erg__watch_text(const erg_watch *watch, const char *key, erg_buffer *into)
{
    if (watch->of_host)
        return strcmp(key, "processes") == 0 ? put_with(put_kin, watch, 0, into) : ERG_INVALID;
    if (strcmp(key, "id") == 0) {
        put_id(watch, watch->identity.pid, watch->identity.birth, into);
        return ERG_OK;
    }
    bool is_name = strcmp(key, "name") == 0, is_state = strcmp(key, "state") == 0;
    erg_status status = is_name || is_state ? ERG_OK : put_by_number(watch, key, into);
    if (status == ERG_INVALID)
        return status;
    erg_vitals vitals;
    erg_status lives = erg__watch_vitals(watch, ERG_VITAL_PPID, &vitals);
    if (lives == ERG_OK && (is_name || is_state))
        erg__put(into, is_name ? vitals.name : vitals.state);
    return lives == ERG_OK ? status : lives;
}
