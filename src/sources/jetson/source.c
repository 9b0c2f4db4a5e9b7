/* A Jetson's GPU. Up to Orin its driver is nvgpu, and NVML lists it but tells next to nothing. On
 * Thor NVML tells much, and the board the rest. So that no GPU is there twice, this source takes
 * NVML's place, and passes on to it what is NVML's. */
#include "core/feed.h"
#include "core/slice.h"
#include "sources/cpu/sysfs.h"
#include "sources/jetson/nvmap.h"
#include "sources/jetson/rails.h"
#include "sources/pci.h"

#include <stdlib.h>

enum { LOAD, SLEEP, CLOCK, TOP_CLOCK, HEAT, CLIENTS, FILE_COUNT };

typedef struct {
    const erg_system *system;
    erg_sysfile files[FILE_COUNT];
    bool has_nvgpu, is_surveyed;
    char name[96];
    erg_rails rails;

    void *nvml;
    size_t nvml_count;
    size_t own; /* the board's GPU among NVML's; or their number, if NVML does not list it */
} jetson;

/* ---- Finding ---- */

static void note_load(const char *path, const char *name, void *context)
{
    (void)path;
    *(bool *)context |= strcmp(name, "load") == 0;
}

/* Other makers' GPUs have such names too, but no `load` in their device's folder. */
static void take_nvgpu(jetson *self, const char *folder, const char *device)
{
    bool has_load = false;
    erg__sysfs_each(folder, device, "load", note_load, &has_load);
    if (!has_load || self->has_nvgpu)
        return;
    self->has_nvgpu = true;
    erg__sysfile_name(&self->files[LOAD], "%s/%s/load", folder, device);
    erg__sysfile_name(&self->files[SLEEP], "%s/%s/power/runtime_status", folder, device);
}

static void take_devfreq(const char *folder, const char *name, void *context)
{
    static const char *const chips[] = {"gpu", "gp10b", "gv11b", "ga10b"};
    jetson *self = context;
    erg_slice whole = erg__slice(name), chip = erg__slice_last(&whole, '.');
    bool is_gpu = strcmp(name, "gpu-gpc-0") == 0, is_thor = is_gpu;
    for (size_t i = 0; i < ERG_LENGTH(chips); i++)
        is_gpu = is_gpu || erg__slice_is(chip, chips[i]);
    if (is_gpu && !is_thor)
        take_nvgpu(self, folder, "device");
    char model[sizeof self->name] = "";
    if (is_gpu)
        erg__sysfs_line(model, sizeof model, "%s/firmware/devicetree/base/model",
                        self->system->sysfs);
    if (!is_gpu || !(is_thor || self->has_nvgpu || strstr(model, "Jetson")))
        return;
    self->has_nvgpu = !is_thor;
    erg__sysfile_name(&self->files[CLOCK], "%s/cur_freq", folder);
    erg__sysfile_name(&self->files[TOP_CLOCK], "%s/max_freq", folder);
}

static void take_zone(const char *folder, const char *name, void *context)
{
    char type[32];
    (void)name;
    erg__sysfs_line(type, sizeof type, "%s/type", folder);
    if (strcmp(type, "gpu-thermal") == 0 || strcmp(type, "GPU-therm") == 0)
        erg__sysfile_name(&((jetson *)context)->files[HEAT], "%s/temp", folder);
}

static void close_source(void *state)
{
    jetson *self = state;
    if (self->nvml)
        erg__nvml_source.close(self->nvml);
    erg__rails_free(&self->rails);
    erg__sysfiles_free(self->files, FILE_COUNT);
    free(self);
}

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    jetson *self = system->platform == ERG_WINDOWS ? NULL : calloc(1, sizeof *self);
    *patience_ns = ERG_NOTHING_THERE;
    if (!self)
        return NULL;
    self->system = system;
    erg__sysfs_each(system->sysfs, "class/devfreq", "", take_devfreq, self);
    if (!self->has_nvgpu)
        take_nvgpu(self, system->sysfs, "devices/platform/gpu.0");
    if (!self->has_nvgpu)
        take_nvgpu(self, system->sysfs, "devices/gpu.0");
    if (self->has_nvgpu || self->files[CLOCK].path.length > 0)
        self->nvml = erg__nvml_source.open(system, patience_ns);
    if (self->nvml)
        return self;
    close_source(self);
    return NULL;
}

static void survey(jetson *self)
{
    const char *sysfs = self->system->sysfs;
    self->is_surveyed = true;
    erg__rails_find(sysfs, &self->rails);
    erg__sysfs_each(sysfs, "class/thermal", "thermal_zone", take_zone, self);
    erg__sysfile_name(&self->files[CLIENTS], "%s/" ERG_NVMAP_CLIENTS, sysfs);
    erg__sysfs_line(self->name, sizeof self->name, "%s/firmware/devicetree/base/model", sysfs);
}

static bool is_the_boards(const jetson *self, size_t index)
{
    static const char *const names[] = {"nvgpu", "Tegra", "Orin", "Thor"};
    erg_gpu_sample sample = {0};
    erg_fields nothing = {0};
    erg_request request = {&nothing, .priming = true};
    erg__nvml_source.read(self->nvml, index, &request, &sample);
    erg_value name = sample.values[ERG_GPU_NAME];
    erg__gpu_sample_free(&sample);
    for (size_t i = 0; erg__known(name) && i < ERG_LENGTH(names); i++)
        if (strstr(name.text, names[i]))
            return true;
    return false;
}

static bool has_cards(const jetson *self)
{
    erg_pci_address *addresses;
    size_t count = erg__pci_devices(self->system->sysfs, "nvidia", &addresses);
    free(addresses);
    return count > 0;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    jetson *self = state;
    if (!self->is_surveyed)
        survey(self);
    erg_status status = erg__nvml_source.start(self->nvml, found);
    if (status != ERG_OK && (!self->has_nvgpu || (found->broken && has_cards(self))))
        return status;
    self->nvml_count = status == ERG_OK ? found->gpu_count : 0;
    while (self->own < self->nvml_count && !is_the_boards(self, self->own))
        self->own++;
    if (self->has_nvgpu)
        *found = (erg_discovery){.gpu_count = self->nvml_count + (self->own == self->nvml_count)};
    return ERG_OK;
}

/* ---- Reading ---- */

static bool is_asleep(jetson *self)
{
    char text[16];
    size_t length;
    erg__sysfile_read(&self->files[SLEEP], text, sizeof text, &length);
    return strncmp(text, "suspend", strlen("suspend")) == 0;
}

static void read_nvgpu(jetson *self, erg_gpu_sample *into)
{
    erg_value *values = into->values;
    into->state = is_asleep(self) ? ERG_ASLEEP : ERG_OK;
    erg__gpu_sample_clear(into);
    erg__gpu_sample_as_nvidia(into);
    values[ERG_GPU_NAME] = erg__text(self->name[0] ? self->name : "NVIDIA Jetson");
    values[ERG_GPU_MEMORY_UNIFIED] = erg__integer(true);
    if (self->nvml_count <= 1 && self->own == 0)
        values[ERG_GPU_RUNTIME_INDICES] = erg__text("0");
    if (into->state != ERG_OK)
        return;
    /* In thousandths. */
    values[ERG_GPU_UTIL] = erg__divided(erg__sysfile_number(&self->files[LOAD], 0, 1000), 10);
    erg__nvmap_read(&self->files[CLIENTS], self->system, into);
}

static void add_board(jetson *self, const erg_request *request, erg_gpu_sample *into)
{
    static const struct {
        int id, file;
        erg_value (*read)(erg_sysfile *);
    } figures[] = {
        {ERG_GPU_TEMPERATURE, HEAT, erg__sysfile_celsius},
        {ERG_GPU_SM_CLOCK, CLOCK, erg__sysfile_mhz},
        {ERG_GPU_GRAPHICS_CLOCK, CLOCK, erg__sysfile_mhz},
        {ERG_GPU_MAX_SM_CLOCK, TOP_CLOCK, erg__sysfile_mhz},
        {ERG_GPU_MAX_GRAPHICS_CLOCK, TOP_CLOCK, erg__sysfile_mhz},
    };
    erg_value *values = into->values;
    values[ERG_GPU_POWER_INCLUDES] = erg__text(self->rails.includes);
    into->powered_asleep = self->rails.of_gpu != NULL;
    if (request->priming)
        return;
    erg__rails_read(&self->rails, request->fields->count[ERG_RAILS] > 0, into);
    for (size_t i = 0; into->state == ERG_OK && i < ERG_LENGTH(figures); i++)
        if (request->fields->has[ERG_GPUS][figures[i].id] && !erg__known(values[figures[i].id]))
            values[figures[i].id] = figures[i].read(&self->files[figures[i].file]);
    /* A counter of NVML's would not be that of the rail. */
    if (self->rails.of_gpu) {
        into->energy_uj.status = ERG_UNSUPPORTED;
        values[ERG_GPU_ENERGY_COUNTER] = erg__missing(ERG_UNSUPPORTED);
    }
}

static void read_gpu(void *state, size_t index, const erg_request *request, erg_gpu_sample *into)
{
    jetson *self = state;
    if (index == self->own && self->has_nvgpu)
        read_nvgpu(self, into);
    else
        erg__nvml_source.read(self->nvml, index, request, into);
    if (index == self->own)
        add_board(self, request, into);
}

static void sense_gpu(void *state, size_t index, unsigned wanted, erg_sensors *into)
{
    jetson *self = state;
    if (index != self->own || (!self->has_nvgpu && !self->rails.of_gpu)) {
        erg__nvml_source.sense(self->nvml, index, wanted, into);
        return;
    }
    if (wanted & ERG_SENSE_COUNTER)
        into->counter = ERG_UNSUPPORTED;
    if (wanted & ERG_SENSE_POWER)
        into->power_w = erg__rails_gpu_watts(&self->rails);
}

const erg_source erg__jetson_source = {.name = "jetson",
                                       .open = open_source,
                                       .start = start_source,
                                       .read = read_gpu,
                                       .close = close_source,
                                       .sense = sense_gpu};
