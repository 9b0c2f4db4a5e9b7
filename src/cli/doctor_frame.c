/* The findings that come from a frame. Of its texts, only notices and a GPU's model are used. */
#include "cli/doctor.h"
#include "core/predicates.h"
#include "core/text.h"
#include "sources/nvml/driver.h"

#include <string.h>

static const char *text_or_reason(erg_value value)
{
    return erg__known(value) ? value.text : erg_status_name(value.status);
}

erg_level erg__doctor_level(erg_status status)
{
    bool harmless = status == ERG_UNSUPPORTED || status == ERG_ASLEEP || status == ERG_TOO_SOON ||
                    status == ERG_GONE;
    return harmless ? ERG_LEVEL_NOTE : ERG_LEVEL_WARNING;
}

void erg__doctor_notices(erg_findings *findings, const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        if (!erg__is_word(notice[ERG_NOTICE_SOURCE], findings->source))
            continue;
        erg_status status = ERG_FAILED;
        for (erg_status each = ERG_UNSUPPORTED; each < ERG_FAILED; each++)
            if (erg__is_word(notice[ERG_NOTICE_STATUS], erg_status_name(each)))
                status = each;
        erg_value gpu = notice[ERG_NOTICE_GPU];
        erg_level level = erg__doctor_level(status);
        if (frame->driver_broken && level == ERG_LEVEL_WARNING && status != ERG_HIDDEN &&
            !erg__known(gpu))
            level = ERG_LEVEL_FAILURE;
        findings->gpu = erg__known(gpu) ? (int)gpu.integer : -1;
        erg__put_public_text(erg__find(findings, "notice", level, "%s", ""),
                             notice[ERG_NOTICE_MESSAGE].text);
    }
    findings->gpu = -1;
}

/* ---- GPUs ---- */

static const erg_status reasons[] = {ERG_FAILED, ERG_DENIED, ERG_UNSUPPORTED};

static void list_missing(erg_findings *findings, const erg_value *gpu, erg_status reason)
{
    erg_buffer *text = NULL;
    for (int id = 0; id < ERG_GPUS_WIDTH; id++) {
        if (gpu[id].status != reason)
            continue;
        if (text)
            erg__put(text, ", ");
        else
            text =
                erg__find(findings, erg_status_name(reason), erg__doctor_level(reason), "%s", "");
        erg__put(text, erg__metric(ERG_GPUS, id)->key);
    }
    if (text && reason == ERG_DENIED)
        erg__put(text, ". Root (`sudo ergtop`) or an administrator may have them.");
}

static bool is_like(const erg_value *gpu, const erg_value *other)
{
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        for (size_t i = 0; i < ERG_LENGTH(reasons); i++)
            if ((gpu[id].status == reasons[i]) != (other[id].status == reasons[i]))
                return false;
    return true;
}

static void check_gpu(erg_findings *findings, const erg_value *gpu, const erg_value *previous)
{
    bool ok = erg__is_word(gpu[ERG_GPU_STATE], "ok");
    erg_level level =
        erg__is_word(gpu[ERG_GPU_STATE], "asleep") ? ERG_LEVEL_NOTE : ERG_LEVEL_WARNING;
    erg_buffer *text =
        erg__find(findings, "gpu", ok ? ERG_LEVEL_OK : level, "%s",
                  erg__known(gpu[ERG_GPU_NAME]) ? gpu[ERG_GPU_NAME].text : "Unnamed");
    if (!ok) {
        erg__put_format(text, ": %s", text_or_reason(gpu[ERG_GPU_STATE]));
        return;
    }
    if (erg__known(gpu[ERG_GPU_DRIVER_MODEL]))
        erg__put_format(text, ", %s", gpu[ERG_GPU_DRIVER_MODEL].text);
    if (erg__known(gpu[ERG_GPU_MIG_MODE]) && gpu[ERG_GPU_MIG_MODE].integer)
        erg__put(text, ", in MIG mode");
    if (previous && erg__is_word(previous[ERG_GPU_STATE], "ok") && is_like(gpu, previous))
        erg__put(text, "; figures as above");
    else
        for (size_t i = 0; i < ERG_LENGTH(reasons); i++)
            list_missing(findings, gpu, reasons[i]);
}

static const erg_value *first_with_driver(const erg_frame *frame, const char *vendor)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        if (erg__is_word(gpu[ERG_GPU_VENDOR], vendor) && erg__known(gpu[ERG_GPU_DRIVER_VERSION]))
            return gpu;
    }
    return NULL;
}

/* A GPU that stalled before it said anything has no vendor, and only its notice speaks of it. */
void erg__doctor_gpus(erg_findings *findings, const erg_frame *frame, const char *vendor)
{
    const erg_value *previous = NULL, *first = first_with_driver(frame, vendor);
    if (first) {
        erg_buffer *text = erg__find(findings, "driver", ERG_LEVEL_OK, "Started, version %s",
                                     first[ERG_GPU_DRIVER_VERSION].text);
        if (erg__known(first[ERG_GPU_CUDA_VERSION]))
            erg__put_format(text, ", CUDA %s", first[ERG_GPU_CUDA_VERSION].text);
    }
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        if (!erg__is_word(gpu[ERG_GPU_VENDOR], vendor))
            continue;
        findings->gpu = (int)gpu[ERG_GPU_INDEX].integer;
        check_gpu(findings, gpu, previous);
        previous = gpu;
    }
    findings->gpu = -1;
}

/* ---- Processes ---- */

static void check_matching(erg_findings *findings, const erg_frame *frame,
                           const erg_machine *machine)
{
    const erg_value *gpu = first_with_driver(frame, "nvidia");
    if (!gpu)
        return;
    nv_habits driver = erg__nvml_habits(
        gpu[ERG_GPU_DRIVER_VERSION].text,
        &(erg_system){machine->platform, .in_pid_namespace = machine->in_pid_namespace});
    if (driver.pid_space == ERG_PIDS_MIXED)
        erg__find(findings, "matching", ERG_LEVEL_OK,
                  "By number, name and an open /dev/dxg, as WSL mixes the PIDs of all distros. "
                  "Those of its system distro are asked of `wsl.exe --system`.");
    else if (!machine->in_pid_namespace)
        erg__find(findings, "matching", ERG_LEVEL_OK, "By number: the driver's PIDs are ours.");
    else if (driver.pid_space == ERG_PIDS_HOST && machine->own_pid)
        erg__find(findings, "matching", ERG_LEVEL_OK,
                  "This driver gives the host's PIDs, which are matched through `--host-proc`.");
    else if (driver.pid_space == ERG_PIDS_HOST)
        erg__find(
            findings, "matching", ERG_LEVEL_WARNING,
            "This driver gives the host's PIDs, which cannot be matched in a container. Run "
            "it with `--pid=host`, or mount the host's /proc and name it with `--host-proc`.");
    else
        erg__find(findings, "matching", ERG_LEVEL_NOTE,
                  "By number and an open GPU device. The driver leaves out processes outside this "
                  "container%s; `--pid=host` shows them.",
                  driver.foreign_samples && !machine->own_pid ? ", and the use of all" : "");
}

static int count_status(const erg_frame *frame, int id, erg_status status)
{
    int count = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++)
        count += erg__row(frame, ERG_PROCESSES, i)[id].status == status;
    return count;
}

/* As in "Known for 3 of 5; 2 denied". */
static void check_column(erg_findings *findings, const erg_frame *frame, const char *check, int id)
{
    erg_level level = ERG_LEVEL_OK;
    for (erg_status reason = ERG_UNSUPPORTED; reason <= ERG_FAILED; reason++)
        if (count_status(frame, id, reason) > 0 && erg__doctor_level(reason) > level)
            level = erg__doctor_level(reason);
    /* Where what is hidden can be brought into view, a notice has the warning and the cure. */
    if (count_status(frame, id, ERG_DENIED) + count_status(frame, id, ERG_FAILED) == 0 &&
        level == ERG_LEVEL_WARNING)
        level = ERG_LEVEL_NOTE;
    erg_buffer *text =
        erg__find(findings, check, level, "Known for %d of %d",
                  count_status(frame, id, ERG_OK) + count_status(frame, id, ERG_NONE),
                  (int)erg__rows(frame, ERG_PROCESSES));
    for (erg_status reason = ERG_UNSUPPORTED; reason <= ERG_FAILED; reason++)
        if (count_status(frame, id, reason) > 0)
            erg__put_format(text, "; %d %s", count_status(frame, id, reason),
                            erg_status_name(reason));
}

static void check_places(erg_findings *findings, const erg_frame *frame)
{
    static const char *const places[][2] = {{"ours", "here"},
                                            {"host", "on the host"},
                                            {"wsl_system", "in WSL's system distro"},
                                            {"other", "elsewhere"}};
    erg_buffer *text = erg__find(findings, "listed", ERG_LEVEL_OK, "%s", "");
    for (size_t place = 0; place < ERG_LENGTH(places); place++) {
        int count = 0;
        for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++)
            count += erg__is_word(erg__row(frame, ERG_PROCESSES, i)[ERG_PROCESS_NAMESPACE],
                                  places[place][0]);
        if (count > 0)
            erg__put_format(text, "%s%d %s", text->length > 0 ? ", " : "", count, places[place][1]);
    }
}

void erg__doctor_processes(erg_findings *findings, const erg_frame *frame,
                           const erg_machine *machine)
{
    if (machine)
        check_matching(findings, frame, machine);
    if (erg__rows(frame, ERG_PROCESSES) > 0) {
        check_places(findings, frame);
        check_column(findings, frame, "details", ERG_PROCESS_COMMAND);
        check_column(findings, frame, "memory", ERG_PROCESS_GPU_MEMORY);
        check_column(findings, frame, "use", ERG_PROCESS_SM);
    } else if (erg__rows(frame, ERG_GPUS) > 0) {
        erg__find(findings, "listed", ERG_LEVEL_NOTE,
                  "None, so figures per process are untried. Run this again beside a GPU job.");
    }
}

/* ---- Jobs ---- */

static void count_names(erg_findings *findings, const erg_frame *frame, const char *check,
                        int name_id, int exact_id)
{
    int count = 0, named = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++) {
        const erg_value *row = erg__row(frame, ERG_PROCESSES, i);
        erg_value name = row[name_id], exact = row[exact_id];
        count += erg__known(name);
        named += erg__known(name) && !(erg__known(exact) && strlen(name.text) >= 12 &&
                                       strstr(exact.text, name.text) == exact.text);
    }
    if (count == 0)
        return;
    erg_buffer *text = erg__find(findings, check, named < count ? ERG_LEVEL_NOTE : ERG_LEVEL_OK,
                                 "%d of the listed processes", count);
    if (named < count)
        erg__put_format(text, "; for %d only the id is known", count - named);
}

void erg__doctor_jobs(erg_findings *findings, const erg_frame *frame, const erg_machine *machine)
{
    (void)machine;
    count_names(findings, frame, "container", ERG_PROCESS_CONTAINER, ERG_PROCESS_CONTAINER_ID);
    count_names(findings, frame, "pod", ERG_PROCESS_POD, ERG_PROCESS_POD_UID);
    count_names(findings, frame, "slurm", ERG_PROCESS_SLURM_JOB, ERG_PROCESS_SLURM_SLUID);
}
