#include "energy/roster.h"

#include "core/overlap.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>

erg_roster *erg__roster_new(void)
{
    erg_roster *roster = calloc(1, sizeof *roster);
    if (roster)
        atomic_init(&roster->references, 1);
    return roster;
}

erg_roster *erg__roster_retain(erg_roster *roster)
{
    atomic_fetch_add(&roster->references, 1);
    return roster;
}

void erg__roster_release(erg_roster *roster)
{
    if (!roster || atomic_fetch_sub(&roster->references, 1) > 1)
        return;
    for (int kind = 0; kind < ERG_SENSOR_KINDS; kind++)
        free(roster->tables[kind].rows);
    free(roster->sensors);
    free(roster);
}

int erg__sensor_kind_named(const char *table)
{
    static const char *const tables[ERG_SENSOR_KINDS] = {"gpus", "cpus", "dram"};
    for (int kind = 0; kind < ERG_SENSOR_KINDS; kind++)
        if (strcmp(table, tables[kind]) == 0)
            return kind;
    return -1;
}

erg_counter erg__sensor_counter(const erg_sensor *sensor, const erg_cpu_sample *cpus)
{
    for (size_t i = 0; i < cpus->count; i++)
        if (cpus->packages[i].package == sensor->number)
            return sensor->kind == ERG_SENSOR_CPU ? cpus->packages[i].energy_uj
                                                  : cpus->packages[i].dram_uj;
    return (erg_counter){.status = ERG_LOST};
}

static erg_status copy_text(char *into, size_t size, erg_value text)
{
    erg_buffer valid = {0};
    if (erg__known(text))
        erg__put_valid(&valid, text.text);
    erg__copy_text(into, size, erg__buffer_text(&valid));
    bool whole = !valid.failed && valid.length < size;
    erg__buffer_free(&valid);
    return whole ? text.status : ERG_FAILED;
}

void erg__roster_note(erg_roster *roster, const erg_notice *notice)
{
    if (notice->status == ERG_UNREAD || roster->notice_count == ERG_LENGTH(roster->notices))
        return;
    erg_notice *kept = &roster->notices[roster->notice_count++];
    kept->status = notice->status;
    copy_text(kept->message, sizeof kept->message, erg__text(notice->message));
}

static bool out_of_memory(erg_buffer *why)
{
    erg__put(why, "out of memory");
    return false;
}

static bool add_row(erg_roster *self, const erg_sensor *sensor, int cuda_index, erg_buffer *why)
{
    size_t at = 0, row = self->tables[sensor->kind].count;
    while (at < self->sensor_count &&
           (self->sensors[at].kind != sensor->kind || self->sensors[at].number != sensor->number))
        at++;
    if (!ERG_RESERVE(self->sensors, self->sensor_capacity, at + 1) ||
        !ERG_RESERVE(self->tables[sensor->kind].rows, self->tables[sensor->kind].capacity, row + 1))
        return out_of_memory(why);
    if (at == self->sensor_count)
        self->sensors[self->sensor_count++] = *sensor;
    self->tables[sensor->kind].rows[row] = (erg_roster_row){at, cuda_index};
    self->tables[sensor->kind].count++;
    return true;
}

/* ---- GPUs ---- */

static erg_value constant(const erg_gpu_sample *gpu, int id)
{
    bool never_read = gpu->values[id].status == ERG_UNREAD && gpu->state != ERG_OK;
    return never_read ? erg__missing(gpu->state) : gpu->values[id];
}

/* Adds just what the runtimes' numbering depends on. */
static void describe(erg_frame *frame, const erg_gpu_sample *gpu, size_t index)
{
    static const int ids[] = {
        ERG_GPU_UUID,     ERG_GPU_VENDOR,          ERG_GPU_NAME,           ERG_GPU_DRIVER_VERSION,
        ERG_GPU_MIG_MODE, ERG_GPU_RUNTIME_INDICES, ERG_GPU_POWER_INCLUDES, ERG_GPU_MEMORY_UNIFIED};
    erg_value row[ERG_MAX_WIDTH] = {0};
    for (size_t i = 0; i < ERG_LENGTH(ids); i++)
        row[ids[i]] = constant(gpu, ids[i]);
    row[ERG_GPU_INDEX] = erg__integer((int64_t)index);
    row[ERG_GPU_PROCESS_COUNT] = erg__missing(gpu->clients_status);
    erg__frame_copy_row(frame, ERG_GPUS, row);
    for (size_t i = 0; i < gpu->instance_count; i++) {
        memcpy(row, gpu->instances[i].values, sizeof gpu->instances[i].values);
        row[ERG_INSTANCE_GPU] = erg__integer((int64_t)index);
        row[ERG_INSTANCE_UUID].text = gpu->instances[i].uuid;
        row[ERG_INSTANCE_NAME].text = gpu->instances[i].name;
        erg__frame_copy_row(frame, ERG_INSTANCES, row);
    }
}

static bool find_visible(const erg_meter_options *options, const erg_gpu_sample *const *gpus,
                         size_t count, erg_visible *visible)
{
    erg_frame_pool pool = {0};
    erg_frame *frame = erg__frame_take(&pool);
    for (size_t i = 0; frame && i < count; i++)
        describe(frame, gpus[i], i);
    bool whole = frame && erg__frame_whole(frame);
    if (whole)
        erg__runtime_visible(frame, options->cuda_devices, options->cuda_order, &options->lists,
                             visible);
    erg_frame_release(frame);
    erg__frame_pool_free(&pool);
    return whole;
}

static bool add_gpu(erg_roster *self, const erg_gpu_sample *gpu, int index, int cuda_index,
                    erg_buffer *why)
{
    erg_value mig = gpu->values[ERG_GPU_MIG_MODE];
    bool is_divided = erg__known(mig) ? mig.integer : gpu->instance_count > 0;
    erg_sensor sensor = {ERG_SENSOR_GPU, index, .shared = is_divided};
    sensor.uuid_status = copy_text(sensor.uuid, sizeof sensor.uuid, constant(gpu, ERG_GPU_UUID));
    sensor.name_status = copy_text(sensor.name, sizeof sensor.name, constant(gpu, ERG_GPU_NAME));
    copy_text(sensor.includes, sizeof sensor.includes, gpu->values[ERG_GPU_POWER_INCLUDES]);
    return add_row(self, &sensor, cuda_index, why);
}

/* Intel's graphics inside the CPU have no sensor, and no total lacks them: the package has them. */
static bool is_part_of_the_cpu(const erg_gpu_sample *gpu)
{
    return erg__vendor_of(gpu->values) == ERG_INTEL &&
           erg__names_cpu(gpu->values[ERG_GPU_POWER_INCLUDES]);
}

static int cuda_index_of(const erg_visible *visible, int index)
{
    for (size_t i = 0; i < visible->count && !visible->incomplete; i++)
        if (visible->devices[i].gpu == index)
            return (int)i;
    return -1;
}

static void note_numbering(erg_roster *self, const erg_visible *visible, size_t gpu_count)
{
    erg_notice notice = {0};
    if (gpu_count > 0 && erg__visible_explain(visible, notice.message, sizeof notice.message)) {
        notice.status = ERG_HIDDEN;
        erg__roster_note(self, &notice);
    }
    self->order_guessed = visible->order_guessed;
    if (visible->order_guessed) {
        erg__notice_set(&notice, ERG_UNSUPPORTED, "%s", erg__visible_order_warning);
        erg__roster_note(self, &notice);
    }
}

static bool refuse_gpu(const erg_roster *self, const erg_meter_options *options,
                       const erg_visible *visible, int number, size_t count, erg_buffer *why)
{
    erg__put_format(why, "there is no GPU %d: %s %s %zu", number,
                    options->by_frame  ? "this machine"
                    : visible->runtime ? visible->runtime
                                       : "CUDA",
                    options->by_frame ? "has" : "sees", count);
    if (!options->by_frame && visible->variable) {
        erg__put_format(why, ", as %s is set", visible->variable);
    } else if (!options->by_frame && !visible->runtime && options->cuda_devices) {
        erg__put(why, ", as CUDA_VISIBLE_DEVICES is '");
        erg__put_visible(why, options->cuda_devices, false);
        erg__put_char(why, '\'');
    }
    if (count == 0 && self->notice_count > 0)
        erg__put_format(why, ". %s", self->notices[0].message);
    return false;
}

/* Where a name in the list may be that of a GPU that does not answer, CUDA's indices are unknown.
 * All the candidates are then measured, so that the total is not wrongly called whole. */
static bool add_unidentified(erg_roster *self, const erg_meter_options *options,
                             const erg_gpu_sample *const *gpus, const erg_visible *visible,
                             erg_buffer *why)
{
    if (!options->gpus.all) {
        erg__put(why, "CUDA's indices are unknown, as CUDA_VISIBLE_DEVICES may name a GPU that "
                      "does not answer; choose GPUs by the frame's index");
        return false;
    }
    bool added = true;
    for (size_t i = 0; added && i < visible->count; i++)
        added = add_gpu(self, gpus[visible->devices[i].gpu], visible->devices[i].gpu, -1, why);
    for (int index = 0; added && index < ERG_MAX_GPUS; index++)
        added = !visible->unidentified[index] || add_gpu(self, gpus[index], index, -1, why);
    return added;
}

bool erg__roster_add_gpus(erg_roster *roster, const erg_meter_options *options,
                          const erg_gpu_sample *const *gpus, size_t count, erg_buffer *why)
{
    erg_visible visible;
    if (!find_visible(options, gpus, count, &visible))
        return out_of_memory(why);
    if (!options->by_frame) {
        note_numbering(roster, &visible, count);
        roster->variable = visible.runtime || !options->cuda_devices
                               ? visible.variable
                               : erg__vendor_variable(ERG_NVIDIA);
        if (visible.incomplete)
            return add_unidentified(roster, options, gpus, &visible, why);
        count = visible.count;
    }
    const erg_choice *choice = &options->gpus;
    for (size_t i = 0; i < (choice->all ? count : choice->count); i++) {
        int number = choice->all ? (int)i : choice->numbers[i];
        if ((size_t)number >= count)
            return refuse_gpu(roster, options, &visible, number, count, why);
        int index = options->by_frame ? number : visible.devices[number].gpu;
        int cuda_index = options->by_frame ? cuda_index_of(&visible, index) : number;
        if (choice->all && is_part_of_the_cpu(gpus[index]))
            continue;
        if (!add_gpu(roster, gpus[index], index, cuda_index, why))
            return false;
    }
    return true;
}

/* ---- CPU packages ---- */

static bool add_package(erg_roster *self, const erg_cpu_sample *cpus,
                        const erg_package_sample *package, erg_buffer *why)
{
    erg_sensor sensor = {ERG_SENSOR_CPU, package->package, .shared = cpus->whole_host,
                         .name_status = ERG_OK};
    erg__copy_text(sensor.name, sizeof sensor.name, cpus->source ? cpus->source : "");
    if (!add_row(self, &sensor, -1, why))
        return false;
    for (erg_sensor *gpu = self->sensors; gpu < self->sensors + self->sensor_count; gpu++)
        gpu->is_in_packages = erg__names_cpu(erg__text(gpu->includes));
    sensor.kind = ERG_SENSOR_DRAM;
    return add_row(self, &sensor, -1, why);
}

static const erg_package_sample *readable(const erg_cpu_sample *cpus, int number)
{
    for (size_t i = 0; i < cpus->count; i++)
        if (cpus->packages[i].package == number && cpus->packages[i].energy_uj.status == ERG_OK)
            return &cpus->packages[i];
    return NULL;
}

bool erg__roster_add_cpus(erg_roster *roster, const erg_choice *choice, const erg_cpu_sample *cpus,
                          erg_buffer *why)
{
    erg__roster_note(roster, &cpus->notice);
    /* That no package can be read is the common case, and makes no total partial. If some can,
     * the others are missing from it. */
    bool any = false;
    for (size_t i = 0; i < cpus->count; i++)
        any = any || cpus->packages[i].energy_uj.status == ERG_OK;
    for (size_t i = 0; choice->all && any && i < cpus->count; i++)
        if (!add_package(roster, cpus, &cpus->packages[i], why))
            return false;

    for (size_t i = 0; i < choice->count; i++) {
        const erg_package_sample *package = readable(cpus, choice->numbers[i]);
        if (!package)
            erg__put_format(why, "cannot read the energy of CPU package %d. %s", choice->numbers[i],
                            cpus->notice.status != ERG_UNREAD ? cpus->notice.message
                                                              : "There is no such package.");
        if (!package || !add_package(roster, cpus, package, why))
            return false;
    }
    return true;
}
