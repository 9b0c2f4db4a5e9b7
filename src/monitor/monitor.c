/* The live feed as its readers see it: the newest frame, and a way out. Readers have a lock of
 * their own, under which nothing slow ever happens. */
#include "monitor/inspection.h"
#include "monitor/sampler.h"

#include <stdlib.h>
#include <string.h>

/* For calls that are under way, and for the driver to stop. */
#define CLOSE_PATIENCE_NS (300 * ERG_NS_PER_MS)

/* One sample's work. */
typedef struct {
    int64_t began_ns; /* 0 for no sample */
    erg_fields fields;
} sampling;

typedef struct {
    erg_feed feed;
    uv_pid_t owner_pid;
    uv_thread_t thread;
    erg_buffer sysfs, pcm;
    erg_sampler sampler;

    uv_mutex_t lock; /* for all that follows; taken after the crew's */
    uv_cond_t news;
    erg_frame *newest;
    uint64_t sequence, boot_id;
    erg_fields fields, demanded_fields;
    sampling under_way, behind_newest;
    void (*wake)(void *context);
    void *wake_context;
    bool demanded, closing, finished, abandoned;
} monitor;

/* In a forked child there are no threads, and the locks may be held for good. */
static bool is_inherited(const monitor *self)
{
    return uv_os_getpid() != self->owner_pid;
}

static bool wait_for_news(monitor *self, int64_t until_ns)
{
    if (until_ns == INT64_MAX) {
        uv_cond_wait(&self->news, &self->lock);
        return true;
    }
    int64_t left_ns = until_ns - erg__os_monotonic_ns();
    if (left_ns > 0)
        uv_cond_timedwait(&self->news, &self->lock, (uint64_t)left_ns);
    return left_ns > 0;
}

static int64_t deadline_ns(int timeout_ms)
{
    return timeout_ms < 0 ? INT64_MAX : erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS;
}

static erg_status next(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame)
{
    monitor *self = (monitor *)feed;
    *frame = NULL;
    if (is_inherited(self))
        return ERG_FAILED;
    int64_t until_ns = deadline_ns(timeout_ms);
    uv_mutex_lock(&self->lock);
    while (self->sequence <= after && wait_for_news(self, until_ns))
        continue;
    if (self->sequence > after)
        *frame = erg__frame_retain(self->newest);
    uv_mutex_unlock(&self->lock);
    return *frame ? ERG_OK : ERG_TOO_SOON;
}

static bool serves(const sampling *taken, int64_t since_ns, const erg_fields *fields)
{
    return taken->began_ns != 0 && taken->began_ns >= since_ns &&
           erg__fields_cover(&taken->fields, fields);
}

erg_status erg__monitor_sample(erg_feed *feed, int64_t max_age_ns, const erg_fields *fields,
                               int timeout_ms, const erg_frame **frame)
{
    monitor *self = (monitor *)feed;
    *frame = NULL;
    if (is_inherited(self))
        return ERG_FAILED;
    int64_t since_ns = erg__os_monotonic_ns() - max_age_ns, until_ns = deadline_ns(timeout_ms);
    uv_mutex_lock(&self->lock);
    do {
        if (serves(&self->behind_newest, since_ns, fields)) {
            *frame = erg__frame_retain(self->newest);
        } else if (!serves(&self->under_way, since_ns, fields)) {
            erg__fields_join(&self->demanded_fields, fields);
            if (!self->demanded)
                uv_cond_broadcast(&self->news);
            self->demanded = true;
        }
    } while (!*frame && wait_for_news(self, until_ns));
    uv_mutex_unlock(&self->lock);
    return *frame ? ERG_OK : ERG_TOO_SOON;
}

static void want(erg_feed *feed, const erg_fields *fields)
{
    monitor *self = (monitor *)feed;
    if (is_inherited(self))
        return;
    uv_mutex_lock(&self->lock);
    self->fields = *fields;
    uv_mutex_unlock(&self->lock);
}

static void notify(erg_feed *feed, void (*wake)(void *), void *context)
{
    monitor *self = (monitor *)feed;
    if (is_inherited(self))
        return;
    uv_mutex_lock(&self->lock);
    self->wake = wake;
    self->wake_context = context;
    uv_mutex_unlock(&self->lock);
}

static erg_status find_boot_id(monitor *self, uint64_t *boot_id, erg_buffer *why)
{
    if (is_inherited(self)) {
        erg__put(why, "this monitor belongs to the process that we were forked from");
        return ERG_FAILED;
    }
    uv_mutex_lock(&self->lock);
    *boot_id = self->boot_id;
    uv_mutex_unlock(&self->lock);
    return ERG_OK;
}

static erg_status send_signal(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why)
{
    monitor *self = (monitor *)feed;
    uint64_t boot_id;
    erg_status status = find_boot_id(self, &boot_id, why);
    return status == ERG_OK ? erg__signal_process(self->sampler.machine, boot_id, id, signal, why)
                            : status;
}

static erg_status environment(erg_feed *feed, const char *id, int timeout_ms, erg_buffer *variables,
                              erg_buffer *why)
{
    monitor *self = (monitor *)feed;
    uint64_t boot_id;
    erg_status status = find_boot_id(self, &boot_id, why);
    return status == ERG_OK ? erg__read_environment(self->sampler.machine, boot_id, id, timeout_ms,
                                                    variables, why)
                            : status;
}

static bool await_demand(void *context)
{
    monitor *self = context;
    uv_mutex_lock(&self->lock);
    while (!self->demanded && !self->closing)
        uv_cond_wait(&self->news, &self->lock);
    bool closing = self->closing;
    uv_mutex_unlock(&self->lock);
    return !closing;
}

static void begin(void *context, erg_fields *fields)
{
    monitor *self = context;
    uv_mutex_lock(&self->lock);
    *fields = self->fields;
    erg__fields_join(fields, &self->demanded_fields);
    self->under_way = (sampling){erg__os_monotonic_ns(), *fields};
    uv_mutex_unlock(&self->lock);
}

static void publish(void *context, erg_frame *frame)
{
    monitor *self = context;
    uv_mutex_lock(&self->lock);
    erg_frame *earlier = self->newest;
    frame->sequence = ++self->sequence;
    self->newest = frame;
    self->behind_newest = self->under_way;
    self->under_way.began_ns = 0;
    /* Whoever still waits, and is not served by this frame, asks again. */
    self->demanded = false;
    self->demanded_fields = (erg_fields){0};
    self->boot_id = self->sampler.host.boot_id;
    if (self->wake)
        self->wake(self->wake_context);
    uv_mutex_unlock(&self->lock);
    uv_cond_broadcast(&self->news);
    erg_frame_release(earlier);
}

static void destroy(monitor *self)
{
    self->sampler.machine->close(self->sampler.machine);
    erg_frame_release(self->newest);
    erg__crew_destroy(&self->sampler.crew);
    uv_cond_destroy(&self->news);
    uv_mutex_destroy(&self->lock);
    erg__buffer_free(&self->sysfs);
    erg__monitor_options_free(&self->sampler.options);
    erg__buffer_free(&self->pcm);
    free(self);
}

/* Whichever of this thread and the closer is the last to need the monitor frees it. */
static void run(void *argument)
{
    monitor *self = argument;
    erg__sampler_run(&self->sampler);
    uv_mutex_lock(&self->lock);
    bool abandoned = self->abandoned;
    self->finished = true;
    uv_cond_broadcast(&self->news);
    uv_mutex_unlock(&self->lock);
    if (abandoned)
        destroy(self);
}

static bool close_feed(erg_feed *feed)
{
    monitor *self = (monitor *)feed;
    if (is_inherited(self))
        return true;
    erg_crew *crew = &self->sampler.crew;
    uv_mutex_lock(&crew->lock);
    crew->closing = true;
    int64_t until_ns = crew->overdue > 0 ? 0 : erg__os_monotonic_ns() + CLOSE_PATIENCE_NS;
    uv_cond_signal(&crew->changed);
    uv_mutex_unlock(&crew->lock);

    uv_thread_t thread = self->thread;
    uv_mutex_lock(&self->lock);
    self->wake = NULL;
    self->closing = true;
    uv_cond_broadcast(&self->news);
    while (!self->finished && wait_for_news(self, until_ns))
        continue;
    bool finished = self->finished;
    self->abandoned = !finished;
    uv_mutex_unlock(&self->lock);

    if (!finished) {
        erg__os_thread_detach(&thread);
        return false;
    }
    uv_thread_join(&thread);
    destroy(self);
    return true;
}

static monitor *create(void)
{
    monitor *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    if (uv_mutex_init(&self->lock) == 0) {
        if (uv_cond_init(&self->news) == 0) {
            if (erg__crew_init(&self->sampler.crew))
                return self;
            uv_cond_destroy(&self->news);
        }
        uv_mutex_destroy(&self->lock);
    }
    free(self);
    return NULL;
}

erg_feed *erg__monitor_open_on(erg_machine *machine, const erg_source *const *sources,
                               const erg_monitor_options *options, erg_buffer *why)
{
    monitor *self = machine ? create() : NULL;
    if (!self) {
        if (machine)
            machine->close(machine);
        erg__put(why, "out of memory");
        return NULL;
    }
    self->feed = (erg_feed){next, want, notify, close_feed, send_signal, environment};
    self->owner_pid = uv_os_getpid();
    self->fields = options->fields;
    erg__put(&self->sysfs, options->sysfs);
    erg__put(&self->pcm, options->pcm ? options->pcm : "");

    erg_sampler *sampler = &self->sampler;
    sampler->machine = machine;
    for (size_t i = 0; sources[i] && i < ERG_MAX_SOURCES; i++)
        sampler->sources[i] = sources[i];
    sampler->options = *options;
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        erg__rates_retain(options->rates[kind]);
    sampler->options.sysfs = erg__buffer_text(&self->sysfs);
    sampler->options.host_proc = NULL;
    sampler->options.pcm = options->pcm ? erg__buffer_text(&self->pcm) : NULL;
    sampler->system = (erg_system){machine->platform, machine->in_pid_namespace,
                                   sampler->options.sysfs, machine, sampler->options.pcm};
    sampler->await_demand = await_demand;
    sampler->begin = begin;
    sampler->publish = publish;
    sampler->context = self;
    if (!self->sysfs.failed && erg__os_thread_start(&self->thread, run, self))
        return &self->feed;
    erg__put(why, "cannot start a thread: out of memory, or at the limit on processes");
    destroy(self);
    return NULL;
}

erg_feed *erg__monitor_open(const erg_monitor_options *options, erg_buffer *why)
{
    if (options->demo)
        return erg__monitor_open_on(erg__demo_machine_open(), erg__sources(true), options, why);
    if (options->host_proc && strlen(options->host_proc) > ERG_LONGEST_HOST_PROC) {
        erg__put_format(why, "the path of the host's /proc has over %d bytes; mount it nearer",
                        ERG_LONGEST_HOST_PROC);
        return NULL;
    }
    return erg__monitor_open_on(erg__os_machine_open(options->host_proc), erg__sources(false),
                                options, why);
}
