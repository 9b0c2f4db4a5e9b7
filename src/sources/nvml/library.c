#include "sources/nvml/library.h"

#include "os/fork.h"

typedef enum { NOTHING, H, P, PU, UP, UPV, HU, HP, HPU, HPQ, HUP, HWP, HUVP, HPQW } parameters;

#define AS_DESCRIPTION(id, symbol, takes, fallback) \
    [NV_CALL_##id] = {"nvml" symbol, takes, NV_CALL_##fallback},

static const struct {
    const char *symbol;
    parameters takes;
    nv_function fallback;
} descriptions[NV_CALL_LIMIT] = {[NV_CALL_NONE] = {.symbol = "NVML"}, NV_FUNCTIONS(AS_DESCRIPTION)};

nv_any_function erg__nvml_find(const uv_lib_t *handle, const char *symbol)
{
    uv_lib_t lookup = {.handle = handle->handle};
    union {
        void *object;
        nv_any_function function;
    } found = {NULL};
    if (uv_dlsym(&lookup, symbol, &found.object) != 0)
        found.object = NULL;
    /* Frees the error message, and with no handle does nothing else. */
    lookup.handle = NULL;
    uv_dlclose(&lookup);
    return found.function;
}

static void bind_functions(nv_library *library, const uv_lib_t *handle)
{
    for (int id = NV_CALL_NONE + 1; id < NV_CALL_LIMIT; id++)
        library->functions[id] = erg__nvml_find(handle, descriptions[id].symbol);

    /* Early 535 drivers wrote longer records under the same name. Their version numbers do not
     * tell them apart from those that were mended, but these two symbols do. */
    bool early_535 = erg__nvml_find(handle, "nvmlDeviceGetConfComputeMemSizeInfo") &&
                     !erg__nvml_find(handle, "nvmlDeviceGetRunningProcessDetailList");
    library->v3_process_bytes =
        early_535 ? sizeof(nv_process) : offsetof(nv_process, protected_bytes);
}

erg_status erg__nvml_load(nv_library *library, erg_notice *notice)
{
    erg_buffer tried = {0};
    erg_status status = ERG_UNSUPPORTED;
    char why[256] = "";
    uv_lib_t handle;
    for (const char *const *path = erg__os_nvml_paths(); *path && status == ERG_UNSUPPORTED;
         path++) {
        status = erg__os_library_open(*path, &handle, why, sizeof why);
        erg__put(&tried, tried.length > 0 ? " and " : "");
        erg__put(&tried, *path);
    }
    if (status == ERG_OK)
        bind_functions(library, &handle);
    else if (status == ERG_UNSUPPORTED)
        erg__notice_set(notice, status,
                        "NVIDIA's management library was not found; looked for %s. It comes with "
                        "the NVIDIA driver, and a container gets it with `--gpus all`.",
                        erg__buffer_text(&tried));
    else
        erg__notice_set(notice, status,
                        "NVIDIA's management library is installed but does not load (%s). "
                        "Reinstall the NVIDIA driver.",
                        why);
    erg__buffer_free(&tried);
    return status;
}

static int invoke(nv_any_function f, parameters takes, const nv_call *c)
{
    switch (takes) {
    case NOTHING:
        return ((int (*)(void))f)();
    case H:
        return ((int (*)(void *))f)(c->h);
    case P:
        return ((int (*)(void *))f)(c->p);
    case PU:
        return ((int (*)(void *, unsigned))f)(c->p, c->u);
    case UP:
        return ((int (*)(unsigned, void *))f)(c->u, c->p);
    case UPV:
        return ((int (*)(unsigned, void *, unsigned))f)(c->u, c->p, c->v);
    case HU:
        return ((int (*)(void *, unsigned))f)(c->h, c->u);
    case HP:
        return ((int (*)(void *, void *))f)(c->h, c->p);
    case HPU:
        return ((int (*)(void *, void *, unsigned))f)(c->h, c->p, c->u);
    case HPQ:
        return ((int (*)(void *, void *, void *))f)(c->h, c->p, c->q);
    case HUP:
        return ((int (*)(void *, unsigned, void *))f)(c->h, c->u, c->p);
    case HWP:
        return ((int (*)(void *, uint64_t, void *))f)(c->h, c->w, c->p);
    case HUVP:
        return ((int (*)(void *, unsigned, unsigned, void *))f)(c->h, c->u, c->v, c->p);
    case HPQW:
        return ((int (*)(void *, void *, void *, uint64_t))f)(c->h, c->p, c->q, c->w);
    }
    return NV_UNKNOWN;
}

int erg__nvml_call(const nv_library *library, nv_call *call)
{
    for (;; call->function = descriptions[call->function].fallback) {
        nv_any_function function = library->functions[call->function];
        erg__os_driver_enter();
        int code = function ? invoke(function, descriptions[call->function].takes, call)
                            : NV_FUNCTION_NOT_FOUND;
        erg__os_driver_leave();
        /* A library that forwards to another exports names that the other may lack, and
         * WSL's refuses with "unknown". */
        bool refused = code == NV_FUNCTION_NOT_FOUND || (code == NV_UNKNOWN && call->h);
        nv_function older = descriptions[call->function].fallback;
        if (!refused || !older || (code == NV_UNKNOWN && !library->functions[older]))
            return code;
    }
}

erg_status erg__nvml_status(int code)
{
    switch (code) {
    case NV_SUCCESS:
        return ERG_OK;
    case NV_NOT_SUPPORTED:
    case NV_FUNCTION_NOT_FOUND:
    case NV_ARGUMENT_VERSION_MISMATCH:
    case NV_DEPRECATED:
        return ERG_UNSUPPORTED;
    case NV_NO_PERMISSION:
    case NV_OPERATING_SYSTEM:
        return ERG_DENIED;
    case NV_GPU_IS_LOST:
        return ERG_LOST;
    default:
        return ERG_FAILED;
    }
}

const char *erg__nvml_symbol(nv_function function)
{
    return descriptions[function].symbol;
}

/* Not nvmlErrorString: explaining a failure should not need the library that failed. */
const char *erg__nvml_error(int code)
{
    static const char *const words[] = {
        [NV_SUCCESS] = "an impossible answer",
        [1] = "not initialized",
        [NV_INVALID_ARGUMENT] = "invalid argument",
        [NV_NOT_SUPPORTED] = "not supported",
        [NV_NO_PERMISSION] = "no permission",
        [NV_NOT_FOUND] = "not found",
        [NV_INSUFFICIENT_SIZE] = "an answer that is too long",
        [8] = "a power cable is not attached",
        [NV_DRIVER_NOT_LOADED] = "driver not loaded",
        [NV_TIMEOUT] = "timeout",
        [11] = "an interrupt problem",
        [NV_FUNCTION_NOT_FOUND] = "no such function",
        [14] = "corrupt infoROM",
        [NV_GPU_IS_LOST] = "GPU is lost",
        [16] = "the GPU needs a reset",
        [NV_OPERATING_SYSTEM] = "blocked by the operating system",
        [NV_LIBRARY_MISMATCH] = "driver/library version mismatch",
        [19] = "in use",
        [NV_MEMORY] = "out of memory",
        [21] = "no data",
    };
    return (size_t)code < ERG_LENGTH(words) && words[code] ? words[code] : "unknown error";
}
