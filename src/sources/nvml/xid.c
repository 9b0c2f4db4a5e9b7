/* Xid errors. The driver queues them, and each sample empties the queue into counts by code. */
#include "sources/nvml/device.h"

enum { MAX_EVENTS_A_SAMPLE = 256, UNKNOWN_CODE = 999 };

static const char *meaning_of(uint32_t code)
{
    static const struct {
        uint32_t code;
        const char *meaning;
    } common[] = {
        {13, "a kernel faulted; usually a bug in the program"},
        {31, "bad memory access; usually a bug in the program"},
        {32, "corrupt command stream; suspect the PCIe link"},
        {43, "a program was stopped after its own fault"},
        {45, "a program's work was cleared away, after a kill or another error"},
        {48, "uncorrectable memory error; reset the GPU"},
        {61, "the GPU's microcontroller gave a warning"},
        {62, "the GPU's microcontroller halted; reset the GPU"},
        {63, "faulty memory is set to be taken out of use at the next reset"},
        {64, "faulty memory could not be taken out of use"},
        {74, "NVLink error"},
        {79, "the GPU fell off the bus"},
        {92, "many corrected memory errors"},
        {94, "memory error, confined to one program; restart that program"},
        {95, "memory error, not confined; reset the GPU"},
        {109, "a context switch timed out"},
        {119, "the GPU's firmware did not answer"},
        {120, "the GPU's firmware failed"},
        {154, "the GPU needs recovery; the kernel log says which"},
    };
    for (size_t i = 0; i < ERG_LENGTH(common); i++)
        if (common[i].code == code)
            return common[i].meaning;
    return NULL;
}

/* A code beyond the table's room still counts in the total. */
static void count(erg_gpu_sample *into, uint32_t code)
{
    into->xid_total++;
    size_t place = 0;
    while (place < into->xid_count && into->xids[place].code != code)
        place++;
    if (place == ERG_MAX_XID_CODES)
        return;
    if (place == into->xid_count)
        into->xids[into->xid_count++] = (erg_xid){.code = code, .meaning = meaning_of(code)};
    into->xids[place].count++;
    into->xids[place].last_wall_ns = erg__os_wall_ns();
}

static erg_status subscribe(nv_device *device)
{
    if (!device->events) {
        void *events = NULL;
        erg_status status = erg__nvml_ask(device, &(nv_call){NV_CALL_EVENTS_CREATE, .p = &events});
        if (status != ERG_OK || !events)
            return status == ERG_OK ? ERG_FAILED : status;
        device->events = events;
    }
    nv_call call = {NV_CALL_EVENTS_REGISTER, .w = NV_EVENT_XID, .p = device->events};
    erg_status status = erg__nvml_ask(device, &call);
    device->events_registered = status == ERG_OK;
    return status;
}

/* Not through erg__nvml_ask: the queue of a lost GPU holds the error that says why. */
static erg_status drain(nv_device *device, erg_gpu_sample *into)
{
    for (int i = 0; i < MAX_EVENTS_A_SAMPLE; i++) {
        nv_event event = {0};
        nv_call call = {NV_CALL_EVENTS_WAIT, .h = device->events, .p = &event, .u = 0};
        device->last_code = erg__nvml_call(&device->driver->library, &call);
        device->last_function = call.function;
        if (device->last_code != NV_SUCCESS)
            return device->last_code == NV_TIMEOUT ? ERG_OK : erg__nvml_status(device->last_code);
        if (event.type & NV_EVENT_XID)
            count(into, event.data <= UINT16_MAX ? (uint32_t)event.data : UNKNOWN_CODE);
    }
    return ERG_OK;
}

void erg__nvml_read_xids(nv_device *device, erg_gpu_sample *into)
{
    nv_attempt *attempt = &device->attempts[NV_TRY_EVENTS];
    if (erg__nvml_due(device, attempt)) {
        erg_status status = device->events_registered ? ERG_OK : subscribe(device);
        erg__nvml_record(device, attempt, status == ERG_OK ? drain(device, into) : status);
    }
    into->values[ERG_GPU_XID_COUNT] =
        attempt->status == ERG_OK ? erg__integer(into->xid_total) : erg__missing(attempt->status);
}
