/* A GPU's energy above idle, split among its processes by their use. */
#include "core/overlap.h"
#include "core/predicates.h"
#include "model/energy/attribution.h"
#include "model/parts.h"

#include <string.h>

_Static_assert(ERG_GPU_UNATTRIBUTED_ENERGY == ERG_GPU_ENERGY + 3, "as erg__ledger_put has them");

/* Energy is not given for less than about a second, so less than that is not missed. */
#define LATE_S 0.95

typedef struct {
    size_t first, end; /* the GPU's rows among the processes */
    const char *method;
    erg_status status; /* not ok: why no process has a share */
    int64_t weights;
    int64_t rest; /* the weight of the one process that has no figure of its own */
} division;

static erg_work work_of(const erg_value *row)
{
    if (erg__is_word(row[ERG_GPU_ACTIVITY], "free"))
        return ERG_VACANT;
    if (!erg__known(row[ERG_GPU_UTIL]))
        return ERG_UNKNOWN_WORK;
    for (int id = ERG_GPU_UTIL; id <= ERG_GPU_DECODER; id++)
        if (id != ERG_GPU_MEMORY_UTIL && erg__known(row[id]) && row[id].integer > 0)
            return ERG_WORKING;
    return ERG_PAUSED;
}

/* The largest of its uses. A card without an encoder does not spoil the others. */
static erg_value weight_of(const erg_value *process)
{
    erg_value weight = process[ERG_PROCESS_SM];
    for (int id = ERG_PROCESS_ENCODER; erg__known(weight) && id <= ERG_PROCESS_DECODER; id++)
        if (erg__known(process[id]) && process[id].integer > weight.integer)
            weight = process[id];
    return weight;
}

/* In a container the driver leaves outsiders out, under MIG other people's instances, and under
 * WSL all of Windows. */
static bool is_alone(const erg_sample *sample, const erg_gpu_sample *gpu, const erg_value *row)
{
    erg_value unlisted = row[ERG_GPU_MEMORY_UNLISTED];
    if (gpu->client_count != 1 || gpu->clients_status != ERG_OK)
        return false;
    if (sample->platform == ERG_WSL)
        return gpu->clients[0].kinds != ERG_KIND_GRAPHICS;
    return (!sample->in_pid_namespace && gpu->instance_count == 0) ||
           (erg__known(unlisted) && !erg__is_more_than_overhead(sample, gpu, unlisted.integer));
}

/* ROCm tells no use on most cards. If only one process lacks a figure, the work that the others do
 * not account for is its own. */
static void give_the_rest(division *shares, size_t lacking, const erg_gpu_sample *gpu,
                          const erg_value *row)
{
    erg_value util = row[ERG_GPU_UTIL];
    if (lacking != 1 || shares->status != ERG_UNSUPPORTED || !gpu->lists_all_work ||
        !erg__known(util))
        return;
    shares->rest = util.integer > shares->weights ? util.integer - shares->weights : 0;
    shares->weights += shares->rest;
    shares->status = ERG_OK;
}

/* A sensor that has the CPU in it too rises with work that is nobody's on the GPU. So a process
 * gets only as much of it as it keeps the GPU busy. */
static void leave_room_for_the_cpu(division *shares, const erg_value *row)
{
    if (strcmp(shares->method, "sole") == 0 && erg__known(row[ERG_GPU_UTIL]))
        shares->rest = row[ERG_GPU_UTIL].integer;
    else if (strcmp(shares->method, "sole") == 0)
        return;
    shares->weights = shares->weights > 100 ? shares->weights : 100;
}

static division divide(const erg_sample *sample, size_t index, const erg_frame *frame, size_t first)
{
    const erg_gpu_sample *gpu = sample->gpus[index];
    division result = {first, first, "use", ERG_OK, gpu->unlisted_use_percent, 0};
    const erg_value *row = erg__row(frame, ERG_GPUS, index);
    size_t lacking = 0;
    for (; result.end < erg__rows(frame, ERG_PROCESSES); result.end++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, result.end);
        if (process[ERG_PROCESS_GPU].integer != (int64_t)index)
            break;
        erg_value weight = weight_of(process);
        if (erg__known(weight))
            result.weights += weight.integer;
        else
            result.status = weight.status;
        lacking += !erg__known(weight);
    }
    bool has_rows = result.end > first && gpu->state == ERG_OK;
    if (has_rows && result.status != ERG_OK && is_alone(sample, gpu, row))
        result = (division){first, result.end, "sole", ERG_OK, 1, 1};
    else if (has_rows)
        give_the_rest(&result, lacking, gpu, row);
    if (!has_rows || result.status != ERG_OK)
        result.method = "none";
    else if (erg__includes_cpu(row))
        leave_room_for_the_cpu(&result, row);
    return result;
}

static void give_shares(erg_attribution *self, size_t index, division shares, uint64_t active_uj,
                        int64_t earlier_ns, erg_frame *frame)
{
    erg_ledger *ledger = &self->gpus[index];
    erg_value power_w = erg__row(frame, ERG_GPUS, index)[ERG_GPU_POWER];
    if (erg__known(power_w) && erg__known(ledger->idle_w))
        power_w.real = power_w.real > ledger->idle_w.real ? power_w.real - ledger->idle_w.real : 0;

    for (size_t i = shares.first; i < shares.end; i++) {
        erg_value *process = erg__edit_row(frame, ERG_PROCESSES, i);
        erg_value instance = process[ERG_PROCESS_INSTANCE];
        int64_t device = (int64_t)index << 8 | (erg__known(instance) ? instance.integer + 1 : 0);
        erg_account *account = erg__account(self, process, device, frame->at_ns, NULL);
        struct erg_booking *booking = &self->bookings[i];
        process[ERG_PROCESS_POWER] = erg__missing(shares.status);

        /* Only if it was alone in the last frame too was all the work between them its own. */
        bool is_sole = strcmp(shares.method, "sole") == 0;
        booking->lacks = shares.status != ERG_OK ? ledger->total_uj > 0 : ledger->withheld;
        if (is_sole && account->alone_ns != earlier_ns) {
            booking->lacks = booking->lacks || active_uj > 0;
            active_uj = 0;
        }
        account->alone_ns = is_sole ? frame->at_ns : -1;
        if (shares.status == ERG_OK) {
            erg_value own = weight_of(process);
            int64_t weight = erg__known(own) ? own.integer : shares.rest;
            int64_t weights = shares.weights > 0 ? shares.weights : 1;
            booking->gpu_uj = active_uj / weights * weight + active_uj % weights * weight / weights;
            process[ERG_PROCESS_POWER] =
                erg__known(power_w) ? erg__real(power_w.real * (double)weight / (double)weights)
                                    : power_w;
        }
        account->uj += booking->gpu_uj;
        ledger->process_uj += booking->gpu_uj;
        if (erg__includes_cpu(erg__row(frame, ERG_GPUS, index)))
            self->given_with_gpus_uj += booking->gpu_uj;
        account->has_share = account->has_share || shares.status == ERG_OK;
        account->is_partial = account->is_partial || booking->lacks;
        booking->gpu_status = shares.status == ERG_OK ? ledger->status : shares.status;

        erg_value energy_j =
            account->has_share ? erg__ledger_j(ledger, account->uj) : erg__missing(shares.status);
        process[ERG_PROCESS_ENERGY] = energy_j;
        process[ERG_PROCESS_ENERGY_PARTIAL] =
            erg__known(energy_j) ? erg__integer(account->is_partial) : energy_j;
    }
}

static void put_device(const erg_ledger *ledger, const erg_gpu_sample *gpu, int index,
                       erg_value *row, erg_frame *frame)
{
    erg__ledger_put(ledger, &row[ERG_GPU_ENERGY]);
    row[ERG_GPU_ENERGY_METHOD] =
        ledger->status == ERG_OK
            ? erg__text(ledger->method == ERG_COUNTED ? "counter" : "integrated")
            : erg__missing(ledger->status);
    erg_status unknown = erg__known(row[ERG_GPU_POWER]) ? ERG_TOO_SOON : row[ERG_GPU_POWER].status;
    row[ERG_GPU_IDLE_POWER] = erg__known(ledger->idle_w) ? ledger->idle_w : erg__missing(unknown);
    if (ledger->began_late && ledger->status == ERG_OK)
        erg__frame_add_notice(frame, gpu->source, ERG_FAILED, index,
                              "GPU %d: Its energy lacks a stretch of time, the first %.0f s, in "
                              "which it could not be read.",
                              index,
                              erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real -
                                  erg__seconds(frame->at_ns - ledger->started_ns));
    if (ledger->lacks_a_stretch)
        erg__frame_add_notice(frame, gpu->source, ERG_FAILED, index,
                              "GPU %d: Its energy lacks a stretch of time, in which %s.", index,
                              ledger->method == ERG_INTEGRATED ? "its power could not be read"
                                                               : "its counter was reset");
}

/* What the last frame hid, and this one shows. */
static void mind_gaps(erg_ledger *ledger, const erg_gpu_sample *gpu, const erg_frame *frame)
{
    bool is_late = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real >= LATE_S;
    if (!ledger->started)
        ledger->slept = gpu->state == ERG_ASLEEP;
    else if (ledger->started_ns == frame->at_ns && is_late && !ledger->slept)
        ledger->began_late = ledger->withheld = true;

    /* Who was missing from the list got no share meanwhile. */
    ledger->withheld |= ledger->had_short_list && gpu->clients_status == ERG_OK;
    ledger->had_short_list = gpu->state == ERG_OK && gpu->clients_status != ERG_OK;
}

void erg__attribute_gpus(erg_attribution *self, const erg_sample *sample, erg_frame *frame)
{
    size_t first = 0;
    self->given_with_gpus_uj = 0;
    for (size_t index = 0; index < erg__rows(frame, ERG_GPUS); index++) {
        const erg_gpu_sample *gpu = sample->gpus[index];
        if (gpu->state == ERG_UNREAD)
            continue;
        erg_ledger *ledger = &self->gpus[index];
        erg_value *row = erg__edit_row(frame, ERG_GPUS, index);
        if (erg__known(self->given_idle_w))
            ledger->idle_w = self->given_idle_w;
        else
            erg__ledger_watch_idle(ledger, work_of(row), row[ERG_GPU_POWER],
                                   row[ERG_GPU_POWER_LIMIT], frame->at_ns);
        int64_t earlier_ns = ledger->last_ns;
        uint64_t active_uj =
            erg__ledger_step(ledger, gpu->energy_uj, row[ERG_GPU_POWER], frame->at_ns);
        mind_gaps(ledger, gpu, frame);

        division shares = divide(sample, index, frame, first);
        give_shares(self, index, shares, active_uj, earlier_ns, frame);
        first = shares.end;
        row[ERG_GPU_ATTRIBUTION] =
            gpu->state == ERG_OK ? erg__text(shares.method) : erg__missing(gpu->state);
        put_device(ledger, gpu, (int)index, row, frame);
    }
}
