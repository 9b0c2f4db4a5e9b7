/* nvitop-exporter's metrics, so that its dashboards keep working. Where it gives NaN, or 0 for
 * what it does not know, there is no series. */
#include "core/parse.h"
#include "core/rows.h"
#include "export/prometheus.h"

#include <stdio.h>

enum { NONE = -1 };

typedef struct {
    char name[48];
    int id;
    int mig_id; /* of a GPU's figure: the same of a MIG device */
} erg_alias;

/* clang-format off */
static const erg_alias host_aliases[] = {
    {"host_uptime_Second",                     .id = ERG_HOST_UPTIME},
    {"host_cpu_percent_Percentage",            .id = ERG_HOST_CPU},
    {"host_virtual_memory_total_MiB",          .id = ERG_HOST_MEMORY_TOTAL},
    {"host_virtual_memory_used_MiB",           .id = ERG_HOST_MEMORY_USED},
    {"host_virtual_memory_percent_Percentage", .id = ERG_HOST_MEMORY_PERCENT},
    {"host_swap_memory_total_MiB",             .id = ERG_HOST_SWAP_TOTAL},
    {"host_swap_memory_used_MiB",              .id = ERG_HOST_SWAP_USED},
    {"host_swap_memory_percent_Percentage",    .id = ERG_HOST_SWAP_PERCENT},
    {"host_load_average_1m_Percentage",        .id = ERG_HOST_LOAD_1},
    {"host_load_average_5m_Percentage",        .id = ERG_HOST_LOAD_5},
    {"host_load_average_15m_Percentage",       .id = ERG_HOST_LOAD_15},
};

static const erg_alias gpu_aliases[] = {
    {"gpu_utilization_Percentage",           ERG_GPU_UTIL,           NONE},
    {"gpu_memory_utilization_Percentage",    ERG_GPU_MEMORY_UTIL,    NONE},
    {"gpu_encoder_utilization_Percentage",   ERG_GPU_ENCODER,        NONE},
    {"gpu_decoder_utilization_Percentage",   ERG_GPU_DECODER,        NONE},
    {"gpu_memory_total_MiB",                 ERG_GPU_MEMORY_TOTAL,   ERG_INSTANCE_MEMORY_TOTAL},
    {"gpu_memory_used_MiB",                  ERG_GPU_MEMORY_USED,    ERG_INSTANCE_MEMORY_USED},
    {"gpu_memory_free_MiB",                  ERG_GPU_MEMORY_FREE,    ERG_INSTANCE_MEMORY_FREE},
    {"gpu_memory_percent_Percentage",        ERG_GPU_MEMORY_PERCENT, ERG_INSTANCE_MEMORY_PERCENT},
    {"gpu_clock_sm_MHz",                     ERG_GPU_SM_CLOCK,       NONE},
    {"gpu_clock_memory_MHz",                 ERG_GPU_MEMORY_CLOCK,   NONE},
    {"gpu_clock_graphics_MHz",               ERG_GPU_GRAPHICS_CLOCK, NONE},
    {"gpu_clock_video_MHz",                  ERG_GPU_VIDEO_CLOCK,    NONE},
    {"gpu_power_usage_W",                    ERG_GPU_POWER,          NONE},
    {"gpu_power_limit_W",                    ERG_GPU_POWER_LIMIT_SET, NONE},
    {"gpu_temperature_C",                    ERG_GPU_TEMPERATURE,    NONE},
    {"gpu_fan_speed_Percentage",             ERG_GPU_FAN,            NONE},
    {"gpu_pcie_tx_throughput_MiBps",         ERG_GPU_PCIE_TX,        NONE},
    {"gpu_pcie_rx_throughput_MiBps",         ERG_GPU_PCIE_RX,        NONE},
    {"gpu_nvlink_total_tx_throughput_MiBps", ERG_GPU_NVLINK_TX,      NONE},
    {"gpu_nvlink_total_rx_throughput_MiBps", ERG_GPU_NVLINK_RX,      NONE},
};

static const erg_alias process_aliases[] = {
    {"process_running_time_Second",                .id = ERG_PROCESS_ELAPSED},
    {"process_cpu_percent_Percentage",             .id = ERG_PROCESS_CPU},
    {"process_rss_memory_MiB",                     .id = ERG_PROCESS_RSS},
    {"process_memory_percent_Percentage",          .id = ERG_PROCESS_RSS_PERCENT},
    {"process_gpu_memory_MiB",                     .id = ERG_PROCESS_GPU_MEMORY},
    {"process_gpu_sm_utilization_Percentage",      .id = ERG_PROCESS_SM},
    {"process_gpu_memory_utilization_Percentage",  .id = ERG_PROCESS_MEMORY_UTIL},
    {"process_gpu_encoder_utilization_Percentage", .id = ERG_PROCESS_ENCODER},
    {"process_gpu_decoder_utilization_Percentage", .id = ERG_PROCESS_DECODER},
};

typedef enum { AS_MIB, AS_COUNT, AS_USED_SHARE } erg_io_form;

static const struct {
    char name[40];
    erg_io_kind kind;
    int figure;
    erg_io_form form;
    char help[48];
} io_aliases[] = {
    {"host_virtual_memory_free_MiB",       ERG_IO_MEMORY,    ERG_IO_UNUSED,           AS_MIB,        "Memory that holds nothing, not even a cache"},
    {"host_net_io_tx_data_MiB",            ERG_IO_INTERFACE, ERG_IO_SENT,             AS_MIB,        "Sent through the interface"},
    {"host_net_io_rx_data_MiB",            ERG_IO_INTERFACE, ERG_IO_RECEIVED,         AS_MIB,        "Received through the interface"},
    {"host_net_io_tx_packets_Packet",      ERG_IO_INTERFACE, ERG_IO_PACKETS_SENT,     AS_COUNT,      "Sent through the interface"},
    {"host_net_io_rx_packets_Packet",      ERG_IO_INTERFACE, ERG_IO_PACKETS_RECEIVED, AS_COUNT,      "Received through the interface"},
    {"host_disk_io_read_data_MiB",         ERG_IO_DISK,      ERG_IO_READ,             AS_MIB,        "Read from the disk or partition"},
    {"host_disk_io_write_data_MiB",        ERG_IO_DISK,      ERG_IO_WRITTEN,          AS_MIB,        "Written to the disk or partition"},
    {"host_disk_usage_total_MiB",          ERG_IO_MOUNT,     ERG_IO_SIZE,             AS_MIB,        "Size of the file system"},
    {"host_disk_usage_used_MiB",           ERG_IO_MOUNT,     ERG_IO_USED,             AS_MIB,        "Its used part"},
    {"host_disk_usage_free_MiB",           ERG_IO_MOUNT,     ERG_IO_AVAILABLE,        AS_MIB,        "What an ordinary user can still fill"},
    {"host_disk_usage_percent_Percentage", ERG_IO_MOUNT,     ERG_IO_USED,             AS_USED_SHARE, "Used share of what an ordinary user can fill"},
};
/* clang-format on */

typedef struct {
    erg_exposition *page;
    const erg_frame *frame;
    const char *hostname;
} erg_scrape;

static void add_aliased(erg_fields *fields, erg_table_id table, const erg_alias *aliases,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        erg__fields_add(fields, table, aliases[i].id);
}

void erg__prometheus_nvitop_fields(erg_fields *fields)
{
    add_aliased(fields, ERG_HOST, host_aliases, ERG_LENGTH(host_aliases));
    add_aliased(fields, ERG_GPUS, gpu_aliases, ERG_LENGTH(gpu_aliases));
    add_aliased(fields, ERG_PROCESSES, process_aliases, ERG_LENGTH(process_aliases));
    erg_buffer why = {0};
    erg__fields_parse(fields,
                      "host.name gpus.name gpus.uuid driver_version cuda_version instances "
                      "nvlink_links_tx_bytes_per_s nvlink_links_rx_bytes_per_s processes.pid "
                      "processes.user processes.command",
                      -1, &why);
    erg__buffer_free(&why);
}

static void begin(const erg_scrape *scrape, const char *name, const char *help)
{
    erg__family(scrape->page, "gauge", help, NULL, ERG_PARTS(name));
}

static void put_figure(erg_exposition *page, size_t row, const erg_metric *metric, erg_value value)
{
    if (!erg__known(value))
        return;
    if (metric->unit == ERG_UNIT_BYTES || metric->unit == ERG_UNIT_BYTES_PER_S)
        erg__series(page, row, erg__as_real(metric, value) / ERG_MIB, 6);
    else
        erg__series(page, row, erg__as_real(metric, value), metric->type == ERG_TYPE_REAL ? 3 : 0);
}

static void label_text(erg_exposition *page, const char *name, erg_value value)
{
    erg__label(page, name, erg__known(value) ? value.text : "N/A");
}

/* ---- The host, whose labels are row 0 ---- */

static void put_about(const erg_scrape *scrape)
{
    const erg_frame *frame = scrape->frame;
    erg_value driver = {0}, cuda = {0};
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS) && !erg__known(cuda); i++) {
        driver = erg__row(frame, ERG_GPUS, i)[ERG_GPU_DRIVER_VERSION];
        cuda = erg__row(frame, ERG_GPUS, i)[ERG_GPU_CUDA_VERSION];
    }
    begin(scrape, "nvitop_info", "Always 1; its labels describe the driver");
    erg__label_integer(scrape->page, "device_count", (int64_t)erg__rows(frame, ERG_GPUS));
    label_text(scrape->page, "driver_version", driver);
    label_text(scrape->page, "cuda_driver_version", cuda);
    erg__series(scrape->page, 0, 1, 0);
}

static void put_host(const erg_scrape *scrape)
{
    const erg_value *host = erg__row(scrape->frame, ERG_HOST, 0);
    for (size_t i = 0; i < ERG_LENGTH(host_aliases); i++) {
        const erg_metric *metric = erg__metric(ERG_HOST, host_aliases[i].id);
        erg_value value = host[host_aliases[i].id];
        begin(scrape, host_aliases[i].name, metric->help);
        /* Of no swap, nothing is used. */
        put_figure(scrape->page, 0, metric, value.status == ERG_NONE ? erg__real(0) : value);
    }
    begin(scrape, "host_swap_memory_free_MiB", "Swap not in use");
    put_figure(scrape->page, 0, erg__metric(ERG_HOST, ERG_HOST_SWAP_USED),
               erg__less(host[ERG_HOST_SWAP_TOTAL], host[ERG_HOST_SWAP_USED]));
}

static void put_io(const erg_scrape *scrape, const erg_host_io *io, size_t alias)
{
    static const char labels[][12] = {[ERG_IO_INTERFACE] = "interface",
                                      [ERG_IO_DISK] = "partition",
                                      [ERG_IO_MOUNT] = "mountpoint"};
    erg_io_form form = io_aliases[alias].form;
    begin(scrape, io_aliases[alias].name, io_aliases[alias].help);
    for (size_t i = 0; i < io->count; i++) {
        const erg_io_item *item = &io->items[i];
        double figure = (double)item->figures[io_aliases[alias].figure];
        double unit = form == AS_MIB     ? ERG_MIB
                      : form == AS_COUNT ? 1
                                         : (figure + (double)item->figures[ERG_IO_AVAILABLE]) / 100;
        if (item->kind != io_aliases[alias].kind || unit == 0)
            continue;
        erg__label(scrape->page, labels[item->kind], io->names.data + item->name_at);
        erg__series(scrape->page, 0, figure / unit, 6);
    }
}

/* ---- Devices: the GPUs' rows, and then the MIG devices' ---- */

static void label_gpu(const erg_scrape *scrape, const erg_value *gpu)
{
    erg__label(scrape->page, "hostname", scrape->hostname);
    erg__label_integer(scrape->page, "index", gpu[ERG_GPU_INDEX].integer);
    label_text(scrape->page, "devicename", gpu[ERG_GPU_NAME]);
    label_text(scrape->page, "uuid", gpu[ERG_GPU_UUID]);
}

static void label_instance(const erg_scrape *scrape, const erg_value *instance)
{
    char index[32];
    snprintf(index, sizeof index, "%d:%d", (int)instance[ERG_INSTANCE_GPU].integer,
             (int)instance[ERG_INSTANCE_INDEX].integer);
    erg__label(scrape->page, "hostname", scrape->hostname);
    erg__label(scrape->page, "index", index);
    label_text(scrape->page, "devicename", instance[ERG_INSTANCE_NAME]);
    label_text(scrape->page, "uuid", instance[ERG_INSTANCE_UUID]);
}

/* The mean is over the links that are up. */
static void put_links(const erg_scrape *scrape, int id, const char *direction, bool as_mean)
{
    erg__family(scrape->page, "gauge", as_mean ? "Mean payload of a link" : "Payload of the link",
                NULL,
                ERG_PARTS("gpu_nvlink_", as_mean ? "mean_" : "", direction, "_throughput_MiBps"));
    for (size_t row = 0; row < erg__rows(scrape->frame, ERG_GPUS); row++) {
        erg_value links = erg__row(scrape->frame, ERG_GPUS, row)[id];
        erg_slice rest = erg__slice(erg__known(links) ? links.text : "");
        double sum = 0, up = 0;
        for (int link = 0; rest.length > 0; link++) {
            const char *item = erg__slice_next(&rest, ';').text;
            uint64_t bytes_per_s;
            if (!erg__scan_unsigned(&item, &bytes_per_s))
                continue;
            sum += (double)bytes_per_s;
            up++;
            if (as_mean)
                continue;
            erg__label_integer(scrape->page, "link", link);
            erg__series(scrape->page, row, (double)bytes_per_s / ERG_MIB, 6);
        }
        if (as_mean && up > 0)
            erg__series(scrape->page, row, sum / up / ERG_MIB, 6);
    }
}

static void put_devices(const erg_scrape *scrape)
{
    const erg_frame *frame = scrape->frame;
    size_t gpus = erg__rows(frame, ERG_GPUS), instances = erg__rows(frame, ERG_INSTANCES);
    erg__forget_rows(scrape->page);
    for (size_t row = 0; row < gpus + instances; row++) {
        if (row < gpus)
            label_gpu(scrape, erg__row(frame, ERG_GPUS, row));
        else
            label_instance(scrape, erg__row(frame, ERG_INSTANCES, row - gpus));
        erg__keep_row(scrape->page);
    }
    for (const erg_alias *alias = gpu_aliases; alias < gpu_aliases + ERG_LENGTH(gpu_aliases);
         alias++) {
        const erg_metric *metric = erg__metric(ERG_GPUS, alias->id);
        begin(scrape, alias->name, metric->help);
        for (size_t row = 0; row < gpus; row++)
            put_figure(scrape->page, row, metric, erg__row(frame, ERG_GPUS, row)[alias->id]);
        for (size_t row = 0; row < instances && alias->mig_id != NONE; row++)
            put_figure(scrape->page, gpus + row, erg__metric(ERG_INSTANCES, alias->mig_id),
                       erg__row(frame, ERG_INSTANCES, row)[alias->mig_id]);
    }
    for (int as_mean = 0; as_mean <= 1; as_mean++) {
        put_links(scrape, ERG_GPU_NVLINK_LINKS_TX, "tx", as_mean);
        put_links(scrape, ERG_GPU_NVLINK_LINKS_RX, "rx", as_mean);
    }
}

/* ---- Processes: two rows each, as nvitop lists one under both its GPU and its MIG device ---- */

static const erg_value *find_device(const erg_frame *frame, const erg_value *process, bool mig)
{
    int64_t gpu = process[ERG_PROCESS_GPU].integer;
    if (!mig)
        return erg__gpu_row(frame, gpu);
    erg_value index = process[ERG_PROCESS_INSTANCE];
    erg_rows rows = erg__instances_on(frame, gpu);
    for (size_t i = rows.first; i < rows.end && erg__known(index); i++)
        if (erg__row(frame, ERG_INSTANCES, i)[ERG_INSTANCE_INDEX].integer == index.integer)
            return erg__row(frame, ERG_INSTANCES, i);
    return NULL;
}

/* These labels have no `id`, so strangers with one PID would clash. They stand side by side. */
static bool repeats(const erg_frame *frame, size_t row, bool mig)
{
    const erg_value *process = erg__row(frame, ERG_PROCESSES, row);
    while (row-- > 0) {
        const erg_value *other = erg__row(frame, ERG_PROCESSES, row);
        if (other[ERG_PROCESS_PID].integer != process[ERG_PROCESS_PID].integer)
            return false;
        if (find_device(frame, other, mig) == find_device(frame, process, mig))
            return true;
    }
    return false;
}

/* A row that is not to be listed gets no labels. */
static void label_process(const erg_scrape *scrape, size_t row, bool mig)
{
    const erg_value *process = erg__row(scrape->frame, ERG_PROCESSES, row);
    const erg_value *device = find_device(scrape->frame, process, mig);
    if (device && !repeats(scrape->frame, row, mig)) {
        (mig ? label_instance : label_gpu)(scrape, device);
        erg__label_integer(scrape->page, "pid", process[ERG_PROCESS_PID].integer);
        label_text(scrape->page, "username", process[ERG_PROCESS_USER]);
    }
    erg__keep_row(scrape->page);
}

static void put_processes(const erg_scrape *scrape)
{
    erg_exposition *page = scrape->page;
    size_t rows = 2 * erg__rows(scrape->frame, ERG_PROCESSES);
    erg__forget_rows(page);
    begin(scrape, "process_info_info", "Always 1; its labels describe the process");
    for (size_t row = 0; row < rows; row++) {
        label_process(scrape, row / 2, row % 2);
        if (erg__row_labels(page, row).length == 0)
            continue;
        label_text(page, "command",
                   erg__row(scrape->frame, ERG_PROCESSES, row / 2)[ERG_PROCESS_COMMAND]);
        erg__label(page, "status", "N/A");
        erg__series(page, row, 1, 0);
    }
    for (size_t i = 0; i < ERG_LENGTH(process_aliases); i++) {
        int id = process_aliases[i].id;
        const erg_metric *metric = erg__metric(ERG_PROCESSES, id);
        begin(scrape, process_aliases[i].name, metric->help);
        for (size_t row = 0; row < rows; row++)
            if (erg__row_labels(page, row).length > 0)
                put_figure(page, row, metric, erg__row(scrape->frame, ERG_PROCESSES, row / 2)[id]);
    }
}

void erg__put_prometheus_nvitop(erg_exposition *page, const erg_frame *frame, const erg_host_io *io,
                                const char *hostname)
{
    erg_value own_name = erg__row(frame, ERG_HOST, 0)[ERG_HOST_NAME];
    if (!hostname)
        hostname = erg__known(own_name) ? own_name.text : "N/A";
    const erg_scrape scrape = {page, frame, hostname};
    erg__forget_rows(page);
    erg__label(page, "hostname", hostname);
    erg__keep_row(page);
    put_about(&scrape);
    put_host(&scrape);
    for (size_t alias = 0; alias < ERG_LENGTH(io_aliases); alias++)
        put_io(&scrape, io, alias);
    put_devices(&scrape);
    put_processes(&scrape);
}
