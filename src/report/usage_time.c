/* Whose a GPU's time is. The frame that ends a step stands for all of it. */
#include "core/predicates.h"
#include "core/rows.h"
#include "report/usage_parts.h"

/* A whole GPU, or under MIG a GPU instance: compute instances within one share its memory. */
typedef struct {
    const erg_gpu_uses *uses;
    const erg_frame *frame;
    bool is_mig;
    erg_rows instances; /* of the whole GPU */
    int64_t gpu_instance;
} room;

static const erg_value *instance_row(const room *self, size_t row)
{
    return erg__row(self->frame, ERG_INSTANCES, row);
}

/* Where the driver withholds the GPU instance, each MIG device is taken for one. */
static int64_t gpu_instance_of(const erg_value *instance)
{
    return erg__known(instance[ERG_INSTANCE_GI]) ? instance[ERG_INSTANCE_GI].integer
                                                 : -1 - instance[ERG_INSTANCE_INDEX].integer;
}

static bool is_inside(const room *self, const erg_value *process)
{
    erg_value index = process[ERG_PROCESS_INSTANCE];
    for (size_t row = self->instances.first; row < self->instances.end; row++) {
        const erg_value *instance = instance_row(self, row);
        if (erg__known(index) && instance[ERG_INSTANCE_INDEX].integer == index.integer)
            return gpu_instance_of(instance) == self->gpu_instance;
    }
    return !self->is_mig;
}

/* A desktop is on the GPU beside whoever computes, and pays nothing for it. */
static bool is_tenant(const room *self, const erg_use *use, bool with_graphics)
{
    return (with_graphics || !erg__is_word(use->process_row[ERG_PROCESS_TYPE], "G")) &&
           is_inside(self, use->process_row);
}

/* False if it has no such tenant. */
static bool divide(const room *self, double seconds, bool with_graphics)
{
    const erg_gpu_uses *uses = self->uses;
    double bytes = 0, tenants = 0;
    bool by_memory = true;
    for (erg_use *use = uses->processes; use < uses->processes + uses->process_count; use++) {
        erg_value memory = use->process_row[ERG_PROCESS_GPU_MEMORY];
        if (!is_tenant(self, use, with_graphics))
            continue;
        tenants++;
        by_memory = by_memory && erg__known(memory);
        bytes += by_memory ? (double)memory.integer : 0;
    }
    for (erg_use *use = uses->processes; use < uses->processes + uses->process_count; use++) {
        double own_bytes = (double)use->process_row[ERG_PROCESS_GPU_MEMORY].integer;
        if (is_tenant(self, use, with_graphics))
            use->amounts[ERG_GPU_S] =
                erg__real(by_memory && bytes > 0 ? seconds * own_bytes / bytes : seconds / tenants);
        else if (is_inside(self, use->process_row))
            use->amounts[ERG_GPU_S] = erg__real(0);
    }
    return tenants > 0;
}

/* For time that no listed process has. */
static erg_use *heir(const erg_gpu_uses *uses)
{
    erg_value activity = uses->idle->device_row[ERG_GPU_ACTIVITY];
    if (erg__is_word(activity, "free") || activity.status == ERG_ASLEEP)
        return uses->idle;
    return erg__is_word(activity, "busy") || erg__is_word(activity, "held") ? uses->unattributed
                                                                            : uses->unseen;
}

static void share_whole(const erg_gpu_uses *uses, const erg_frame *frame, double seconds)
{
    const room whole = {.uses = uses, .frame = frame};
    erg_use *rest = heir(uses);
    if (!divide(&whole, seconds, false) &&
        !(rest == uses->unattributed && divide(&whole, seconds, true)))
        rest->amounts[ERG_GPU_S] = erg__real(seconds);
}

static bool is_first_of_its_room(const room *self, size_t row)
{
    for (size_t earlier = self->instances.first; earlier < row; earlier++)
        if (gpu_instance_of(instance_row(self, earlier)) == self->gpu_instance)
            return false;
    return true;
}

/* Returns the time that its listed processes do not have. */
static double share_instances(const erg_gpu_uses *uses, const erg_frame *frame, double seconds)
{
    erg_value whole = uses->idle->device_row[ERG_GPU_MEMORY_TOTAL];
    room part = {uses, frame, true, erg__instances_on(frame, uses->idle->device), 0};
    double left_s = seconds;
    for (size_t row = part.instances.first; row < part.instances.end; row++) {
        const erg_value *instance = instance_row(&part, row);
        if (!erg__known(instance[ERG_INSTANCE_MEMORY_TOTAL]) || !erg__known(whole) ||
            whole.integer <= 0)
            continue;
        part.gpu_instance = gpu_instance_of(instance);
        double own_s =
            seconds * (double)instance[ERG_INSTANCE_MEMORY_TOTAL].integer / (double)whole.integer;
        own_s = own_s < left_s ? own_s : left_s;
        if (is_first_of_its_room(&part, row) && divide(&part, own_s, true))
            left_s -= own_s;
    }
    return left_s;
}

static void share_divided(const erg_gpu_uses *uses, const erg_frame *frame, double seconds)
{
    double left_s = share_instances(uses, frame, seconds);
    bool all_placed = erg__known(uses->idle->device_row[ERG_GPU_PROCESS_COUNT]);
    for (size_t i = 0; i < uses->process_count; i++)
        all_placed = all_placed && erg__known(uses->processes[i].amounts[ERG_GPU_S]);
    (all_placed ? uses->idle : uses->unseen)->amounts[ERG_GPU_S] = erg__real(left_s);
}

static void mark_held(erg_use *use)
{
    erg_value activity = use->device_row[ERG_GPU_ACTIVITY];
    if (erg__known(activity))
        use->amounts[ERG_HELD_S] = use->amounts[ERG_GPU_S];
    if (erg__known(use->amounts[ERG_HELD_S]) && !erg__is_word(activity, "held"))
        use->amounts[ERG_HELD_S] = erg__real(0);
}

void erg__share_gpu_time(const erg_gpu_uses *uses, const erg_frame *frame, double seconds)
{
    const erg_value *gpu = uses->idle->device_row;
    if (!erg__is_word(gpu[ERG_GPU_STATE], "ok"))
        heir(uses)->amounts[ERG_GPU_S] = erg__real(seconds);
    else if (erg__is_true(gpu[ERG_GPU_MIG_MODE]))
        share_divided(uses, frame, seconds);
    else
        share_whole(uses, frame, seconds);
    for (size_t i = 0; i < uses->process_count; i++)
        mark_held(&uses->processes[i]);
    mark_held(uses->unattributed);
}
