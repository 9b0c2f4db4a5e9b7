#include "monitor/describers.h"

#include <stdlib.h>

/* One description takes microseconds. After the first of these, another thread takes over the
 * queue; after the second, the sampler goes on without that description. */
#define SUSPECT_NS (100 * ERG_NS_PER_MS)
#define STUCK_NS (400 * ERG_NS_PER_MS)
#define LONGEST_WAIT_NS (2 * ERG_NS_PER_S)

/* A process that names itself does so early, and reading all again is most of a monitor's cost. */
#define FIRST_PAUSE_NS (5 * ERG_NS_PER_S)
#define LONGEST_PAUSE_NS (30 * ERG_NS_PER_S)

static int64_t bounded_pause_ns(int64_t pause_ns)
{
    return pause_ns < FIRST_PAUSE_NS     ? FIRST_PAUSE_NS
           : pause_ns > LONGEST_PAUSE_NS ? LONGEST_PAUSE_NS
                                         : pause_ns;
}

static void describe_as(erg_order *order, erg_status reason)
{
    erg__description_clear(&order->description, reason);
    erg__describe(&order->description, ERG_PROCESS_NAME, order->process.name);
    order->description.ppid = order->process.ppid;
}

erg_order *erg__order_new(const erg_process *process, int64_t age_ns)
{
    erg_order *order = calloc(1, sizeof *order);
    if (order) {
        order->process = *process;
        order->first_pause_ns = bounded_pause_ns(age_ns);
        describe_as(order, ERG_STALLED);
    }
    return order;
}

void erg__order_cancel(erg_order *order)
{
    if (!order)
        return;
    order->cancelled = true;
    if (order->pending)
        return;
    erg__buffer_free(&order->description.texts);
    free(order);
}

void erg__order_place(erg_describers *team, erg_order *order, int64_t now_ns)
{
    if (order->pending)
        return;
    order->pending = true;
    order->placed_ns = now_ns;
    order->next = NULL;
    *(team->first ? &team->last->next : &team->first) = order;
    team->last = order;
}

/* A process that has ended keeps its last description. */
static void deliver(erg_order *order, erg_status status, const erg_description *answer)
{
    bool same = status == ERG_OK && erg__description_equals(&order->description, answer);
    bool first = status == ERG_OK && !order->answered;
    order->pause_ns =
        first ? order->first_pause_ns : bounded_pause_ns(same ? order->pause_ns * 3 : 0);
    if (status == ERG_OK)
        erg__description_copy(&order->description, answer);
    else if (!order->answered)
        describe_as(order, status);
    order->answered = order->answered || status == ERG_OK;
}

static void describe_job(void *argument)
{
    erg_describer *self = argument;
    erg_describers *team = self->team;
    uv_mutex_lock(&team->crew->lock);
    while (team->first) {
        erg_order *order = team->first;
        team->first = order->next;
        if (!order->cancelled) {
            self->since_ns = erg__os_monotonic_ns();
            erg_process process = order->process;
            uv_mutex_unlock(&team->crew->lock);
            erg__description_clear(&self->scratch, ERG_NONE);
            erg_status status = team->machine->describe(team->machine, &process, &self->scratch);
            uv_mutex_lock(&team->crew->lock);
            deliver(order, status, &self->scratch);
        }
        order->pending = false;
        if (order->cancelled)
            erg__order_cancel(order);
    }
    self->busy = false;
    uv_mutex_unlock(&team->crew->lock);
}

/* Gives up on those that are stuck, and sees that somebody is at the queue. */
static void review(erg_describers *team, int64_t now_ns)
{
    erg_describer *spare = NULL;
    bool moving = false;
    for (size_t i = ERG_LENGTH(team->members); i-- > 0;) {
        erg_describer *member = &team->members[i];
        if (!member->busy)
            spare = erg__worker_busy(&member->own) ? spare : member;
        else if (now_ns - member->since_ns >= STUCK_NS)
            erg__worker_give_up(member->worker);
        else if (now_ns - member->since_ns < SUSPECT_NS)
            moving = true;
    }
    if (team->first && spare && !moving) {
        spare->team = team;
        spare->since_ns = now_ns;
        spare->worker = team->lent && !erg__worker_busy(team->lent) ? team->lent : &spare->own;
        spare->busy = erg__worker_give(spare->worker, team->crew, describe_job, spare);
    }
}

void erg__describers_run(erg_describers *team)
{
    int64_t now_ns = erg__os_monotonic_ns(), until_ns = now_ns + LONGEST_WAIT_NS;
    do {
        review(team, now_ns);
        if (erg__crew_wait(team->crew, now_ns + SUSPECT_NS / 2))
            break;
        now_ns = erg__os_monotonic_ns();
    } while (now_ns < until_ns && !team->crew->closing);
    for (size_t i = 0; i < ERG_LENGTH(team->members); i++)
        erg__worker_give_up(&team->members[i].own);
    if (team->lent)
        erg__worker_give_up(team->lent);
}

void erg__describers_stop(erg_describers *team)
{
    while (team->first) {
        erg_order *order = team->first;
        team->first = order->next;
        order->pending = false;
        erg__order_cancel(order);
    }
    for (size_t i = 0; i < ERG_LENGTH(team->members); i++)
        erg__worker_dismiss(&team->members[i].own);
}

void erg__describers_close(erg_describers *team)
{
    for (size_t i = 0; i < ERG_LENGTH(team->members); i++) {
        erg__worker_join(&team->members[i].own);
        erg__buffer_free(&team->members[i].scratch.texts);
    }
}
