/* What DRM drivers write, and the lists that choose among GPUs. */
#include "core/runtime.h"
#include "fuzz.h"
#include "sources/amdgpu/metrics.h"
#include "sources/drm/fdinfo.h"
#include "spelled_frame.h"

static bool run_fdinfo(char *text, size_t length)
{
    erg_fdinfo info, cut;
    erg__fdinfo_parse(text, &info);
    CHECK(is_integer_within(info.device_bytes, 0, INT64_C(1) << 60));
    CHECK(is_integer_within(info.host_bytes, 0, INT64_C(1) << 60));
    for (const erg_engine_time *each = info.engines; each < info.engines + ERG_ENGINE_COUNT; each++)
        CHECK(each->capacity > 0 && !(each->is_listed && each->in_cycles && !each->total_cycles));
    erg_pci_address again;
    CHECK(!*info.address.text || (erg__pci_address(info.address.text, &again) &&
                                  strcmp(again.text, info.address.text) == 0));

    /* A line that was cut short says nothing. */
    while (length > 0 && text[length - 1] != '\n')
        text[--length] = '\0';
    erg__fdinfo_parse(text, &cut);
    CHECK(cut.id == info.id && cut.device_bytes.integer == info.device_bytes.integer);
    return info.has_id;
}

static bool run_metrics(char *bytes, size_t length)
{
    erg_amd_metrics whole, cut;
    erg__amd_metrics_parse(ERG_OK, (unsigned char *)bytes, length, &whole);
    erg__amd_metrics_parse(ERG_OK, (unsigned char *)bytes, length / 2, &cut);
    for (int figure = 0; figure < ERG_AMD_FIGURE_COUNT; figure++) {
        erg_value value = whole.of[figure];
        CHECK(value.status != ERG_UNREAD && (whole.is_known || !erg__known(value)));
        CHECK(is_integer_within(value, 0, figure < ERG_AMD_ENERGY ? UINT16_MAX - 1 : INT64_MAX));
        /* Only in the tagged layout can a later entry replace an earlier. */
        CHECK(!erg__known(cut.of[figure]) || whole.revision == 9 ||
              cut.of[figure].integer == value.integer);
    }
    for (int figure = ERG_AMD_GRAPHICS_PERCENT; figure <= ERG_AMD_VIDEO_PERCENT; figure++)
        CHECK(is_integer_within(whole.of[figure], 0, 100));
    CHECK(is_integer_within(erg__amd_throttle(&cut, &whole, true), 0, 2 * ERG_THROTTLE_OTHER - 1));
    return whole.is_known;
}

static bool check_visible(const erg_frame *frame, const char *list, erg_vendor vendor)
{
    erg_runtime_lists lists = {.vendor = vendor};
    erg_visible visible;
    erg__runtime_lists_replace(&lists, list);
    erg__runtime_visible(frame, list, NULL, &lists, &visible);
    for (const erg_cuda_device *one = visible.devices; one < visible.devices + visible.count;
         one++) {
        CHECK(one->gpu >= 0 && (size_t)one->gpu < erg__rows(frame, ERG_GPUS));
        CHECK(erg__vendor_of(erg__row(frame, ERG_GPUS, (size_t)one->gpu)) == vendor);
        CHECK(one->instance == -1 || (one->gpu == 2 && one->instance < 2));
        /* A card of AMD's comes once for each partition. */
        for (const erg_cuda_device *other = visible.devices; other < one && one->gpu != 3; other++)
            CHECK(other->gpu != one->gpu || other->instance != one->instance);
    }
    char sentence[256] = "";
    bool is_explained = erg__visible_explain(&visible, sentence, sizeof sentence);
    CHECK(is_explained ? *sentence : visible.end == ERG_LIST_WHOLE);
    return visible.count > 0 && visible.end == ERG_LIST_WHOLE;
}

static bool run_visible(char *text, size_t length)
{
    (void)length;
    static erg_frame *frame;
    if (!frame)
        frame = SPELL_FRAME(
            "gpus|index=0|vendor=nvidia|state=ok|name=H100|uuid=GPU-aa11-0|mig_mode=0",
            "gpus|index=1|vendor=nvidia|state=ok|name=H100|uuid=GPU-aa22-1|mig_mode=0",
            "gpus|index=2|vendor=nvidia|state=ok|name=H100|uuid=GPU-bb33-2|mig_mode=1",
            "instances|gpu=2|index=0|uuid=MIG-cc44|gpu_instance_id=1|compute_instance_id=0",
            "instances|gpu=2|index=1|uuid=MIG-cc55|gpu_instance_id=2|compute_instance_id=0",
            "gpus|index=3|vendor=amd|state=ok|name=MI300X|uuid=GPU-dd66|runtime_indices=0;1",
            "gpus|index=4|vendor=amd|state=ok|name=MI300X|uuid=GPU-ee77|runtime_indices=2",
            "gpus|index=5|vendor=intel|state=ok|name=Arc|runtime_indices=0");
    bool any = false;
    for (erg_vendor vendor = ERG_NVIDIA; vendor <= ERG_INTEL; vendor++)
        any |= check_visible(frame, text, vendor);
    return any;
}

#define FIGURES_16 "\x2a\0\x37\0\x40\0\x10\0\x50\0\xa0\0\x21\0\0\0"
#define FIGURES_64 FIGURES_16 FIGURES_16 FIGURES_16 FIGURES_16
#define METRICS(format_and_revision) \
    SEED("\x04\x01" format_and_revision FIGURES_64 FIGURES_64 FIGURES_64 FIGURES_64)

const fuzz_target gpu_targets[] = {
    {"fdinfo", run_fdinfo,
     SEEDS(SEED("pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t42\ndrm-pdev:\t0000:03:00.0\n"
                "pasid:\t32771\ndrm-memory-vram:\t2048 KiB\ndrm-memory-gtt: \t4 MiB\n"
                "drm-engine-gfx:\t123456 ns\ndrm-engine-enc:\t7 ns\n"),
           SEED("drm-client-id:\t7\ndrm-resident-vram0:\t1 MiB\ndrm-resident-vram1:\t4096\n"
                "drm-total-system:\t8 KiB\ndrm-cycles-ccs:\t900\ndrm-total-cycles-ccs:\t1000\n"
                "drm-engine-capacity-ccs:\t4\n")),
     .brief_runs = 4000},
    {"gpu_metrics", run_metrics,
     SEEDS(METRICS("\1\0"), METRICS("\1\3"), METRICS("\1\5"), METRICS("\1\x08"), METRICS("\2\2"),
           METRICS("\3\0"),
           SEED("\x36\0\1\x09\4\0\0\0"
                "\1\0\x20\2\0\0\0\0\x37\0"
                "\1\x0c\x20\3\0\0\0\0\xfa\0"
                "\2\x50\0\0\0\0\0\0\1\2"
                "\1\x1c\x60\0\0\0\0\0\1\2\3\4\0\0\0\0")),
     .brief_runs = 8000, .is_binary = true},
    {"visible_devices", run_visible,
     SEEDS(SEED("1,0"), SEED(" +0 , 1"), SEED("GPU-aa2,GPU-aa1"), SEED("MIG-cc5"),
           SEED("MIG-GPU-bb33-2/2/0"), SEED("GPU-ee77,1"), SEED("0.0")),
     .brief_runs = 5000},
    {0},
};
