/* Every metric, described once. Columns, JSON, CSV, Prometheus, the C API and docs/metrics.md
 * derive from these rows. The keys are public and fixed; the ids and the order are not.
 *
 * ROW(id, key, heading, type, unit, how often it is read, what Prometheus gets, help)
 *
 * Prometheus's names begin with `ergtop_` and the table's prefix, and end in a base unit, to which
 * the value is converted: percent to ratio, MHz to hertz, a time to seconds.
 *
 *   GAUGE(name)    a series
 *   COUNTER(name)  a series that only grows, with `_total` added
 *   STATE(name)    a series of value 1 for each word in force, which is its label `name`
 *   LABEL(name)    a label on every series of the row
 *   INFO(name)     a label on the row's `_info` series
 *   ABSENT         nothing, as for what a query can work out from the rest */
#ifndef ERG_CORE_METRIC_TABLE_H
#define ERG_CORE_METRIC_TABLE_H

/* clang-format off */

#define ERG_FRAME_METRICS(ROW) \
    ROW(FRAME_TIME,      "time",      "TIME",      TIME, PLAIN,   ALWAYS, GAUGE(frame_timestamp_seconds), "When the sample was taken") \
    ROW(FRAME_SIMULATED, "simulated", "SIMULATED", BOOL, PLAIN,   ONCE,   GAUGE(simulated),               "Whether the figures come from `--demo`") \
    ROW(FRAME_ELAPSED,   "elapsed_s", "WATCHED",   REAL, SECONDS, ALWAYS, ABSENT,                         "Time since this monitor's first frame, on a clock that never steps") \
    ROW(FRAME_PRICE,         "price_per_kwh",    "PRICE",    REAL,  MONEY,         ALWAYS, GAUGE(price_per_kwh),           "The price in force; none without `--price`") \
    ROW(FRAME_COST,          "cost",             "COST",     REAL,  MONEY,         ALWAYS, GAUGE(cost),                    "What the energy of `cost_includes` has cost since this monitor started; missing once any of that time had no price") \
    ROW(FRAME_CURRENCY,      "currency",         "CURRENCY", TEXT,  PLAIN,         ONCE,   STATE(currency),                "As `--price` names it; none if it does not") \
    ROW(FRAME_CARBON,        "carbon_g_per_kwh", "CARBON",   REAL,  GRAMS_PER_KWH, ALWAYS, GAUGE(carbon_grams_per_kwh),    "The carbon intensity in force; none without `--carbon`") \
    ROW(FRAME_CO2E,          "co2e_g",           "CO2E",     REAL,  GRAMS,         ALWAYS, COUNTER(co2e_grams),            "What that energy has emitted, likewise") \
    ROW(FRAME_COST_INCLUDES, "cost_includes",    "INCLUDES", WORDS, PLAIN,         ALWAYS, ABSENT,                         "The devices in `cost` and `co2e_g`, such as `gpu0`, `cpu0` and `dram0`: those whose energy is known")

#define ERG_HOST_METRICS(ROW) \
    ROW(HOST_NAME,             "name",                   "HOST",     TEXT,    PLAIN,   ONCE,   INFO(host),                    "Host name") \
    ROW(HOST_PLATFORM,         "platform",               "PLATFORM", TEXT,    PLAIN,   ONCE,   INFO(platform),                "`linux`, `wsl` or `windows`") \
    ROW(HOST_CPU_COUNT,        "cpu_count",              "CPUS",     INTEGER, PLAIN,   ALWAYS, GAUGE(cpus),                   "Logical CPUs online") \
    ROW(HOST_CPU,              "cpu_percent",            "CPU",      REAL,    PERCENT, ALWAYS, GAUGE(cpu_utilization_ratio),  "Busy share of all CPUs together, 0 to 100") \
    ROW(HOST_MEMORY_USED,      "memory_used_bytes",      "RAM",      INTEGER, BYTES,   ALWAYS, GAUGE(memory_used_bytes),      "Total memory less what is available") \
    ROW(HOST_MEMORY_AVAILABLE, "memory_available_bytes", "AVAIL",    INTEGER, BYTES,   ALWAYS, GAUGE(memory_available_bytes), "Memory that can be had without swapping") \
    ROW(HOST_MEMORY_TOTAL,     "memory_total_bytes",     "TOTAL",    INTEGER, BYTES,   ALWAYS, GAUGE(memory_total_bytes),     "Usable physical memory") \
    ROW(HOST_MEMORY_PERCENT,   "memory_percent",         "RAM%",     REAL,    PERCENT, ALWAYS, ABSENT,                        "Used share of memory") \
    ROW(HOST_SWAP_USED,        "swap_used_bytes",        "SWAP",     INTEGER, BYTES,   ALWAYS, GAUGE(swap_used_bytes),        "Swap in use") \
    ROW(HOST_SWAP_TOTAL,       "swap_total_bytes",       "TOTAL",    INTEGER, BYTES,   ALWAYS, GAUGE(swap_total_bytes),       "Size of swap") \
    ROW(HOST_SWAP_PERCENT,     "swap_percent",           "SWAP%",    REAL,    PERCENT, ALWAYS, ABSENT,                        "Used share of swap; none without swap") \
    ROW(HOST_LOAD_1,           "load_1m",                "LOAD1",    REAL,    PLAIN,   ALWAYS, GAUGE(load1),                  "Load average over 1 minute") \
    ROW(HOST_LOAD_5,           "load_5m",                "LOAD5",    REAL,    PLAIN,   ALWAYS, GAUGE(load5),                  "Load average over 5 minutes") \
    ROW(HOST_LOAD_15,          "load_15m",               "LOAD15",   REAL,    PLAIN,   ALWAYS, GAUGE(load15),                 "Load average over 15 minutes") \
    ROW(HOST_UPTIME,           "uptime_s",               "UPTIME",   REAL,    SECONDS, ALWAYS, GAUGE(uptime_seconds),         "Time since boot")

#define ERG_CPU_METRICS(ROW) \
    ROW(CPU_PACKAGE,             "package",               "PACKAGE", INTEGER, PLAIN,  ALWAYS, LABEL(package),                      "Number of the CPU package, or socket") \
    ROW(CPU_SOURCE,              "source",                "SOURCE",  TEXT,    PLAIN,  ALWAYS, INFO(source),                        "Where its energy is read") \
    ROW(CPU_WHOLE_HOST,          "whole_host",            "HOST",    BOOL,    PLAIN,  ALWAYS, INFO(whole_host),                    "Whether the figures are those of the Windows host around WSL, whatever runs there") \
    ROW(CPU_POWER,               "power_w",               "POWER",   REAL,    WATTS,  ALWAYS, GAUGE(power_watts),                  "The package's mean draw since the last sample") \
    ROW(CPU_IDLE_POWER,          "idle_power_w",          "IDLE",    REAL,    WATTS,  ALWAYS, GAUGE(idle_power_watts),             "The lowest draw since the host was first seen at rest; until it is known, nothing counts as idle") \
    ROW(CPU_ENERGY,              "energy_j",              "ENERGY",  REAL,    JOULES, ALWAYS, COUNTER(energy_joules),              "Energy used since this monitor started, without the memory's; `too_soon` for the first second") \
    ROW(CPU_IDLE_ENERGY,         "idle_energy_j",         "E-IDLE",  REAL,    JOULES, ALWAYS, COUNTER(idle_energy_joules),         "The part of it that is idle draw; an estimate") \
    ROW(CPU_PROCESS_ENERGY,      "process_energy_j",      "E-PROCS", REAL,    JOULES, ALWAYS, COUNTER(process_energy_joules),      "The part given to processes that use a GPU; an estimate") \
    ROW(CPU_UNATTRIBUTED_ENERGY, "unattributed_energy_j", "E-REST",  REAL,    JOULES, ALWAYS, COUNTER(unattributed_energy_joules), "The rest, other programs' included") \
    ROW(CPU_DRAM_POWER,          "dram_power_w",          "DRAM",    REAL,    WATTS,  ALWAYS, GAUGE(dram_power_watts),             "Mean draw of the package's memory since the last sample") \
    ROW(CPU_DRAM_ENERGY,         "dram_energy_j",         "DRAM-E",  REAL,    JOULES, ALWAYS, COUNTER(dram_energy_joules),         "Energy of the package's memory since this monitor started")

#define ERG_GPU_METRICS(ROW) \
    ROW(GPU_INDEX,              "index",                       "GPU",       INTEGER, PLAIN,       ONCE,   LABEL(gpu),                          "Position on this machine: NVIDIA's GPUs as in `nvidia-smi`, then AMD's and Intel's by PCI address. It does not change when another GPU is lost") \
    ROW(GPU_UUID,               "uuid",                        "UUID",      TEXT,    PLAIN,       ONCE,   LABEL(uuid),                         "The GPU's lasting identifier") \
    ROW(GPU_NAME,               "name",                        "NAME",      TEXT,    PLAIN,       ONCE,   INFO(name),                          "Product name") \
    ROW(GPU_VENDOR,             "vendor",                      "VENDOR",    TEXT,    PLAIN,       ONCE,   INFO(vendor),                        "`nvidia`, `amd` or `intel`") \
    ROW(GPU_BUS_ID,             "pci_bus_id",                  "BUS-ID",    TEXT,    PLAIN,       ONCE,   INFO(pci_bus_id),                    "PCI address, spelled as in `nvidia-smi`") \
    ROW(GPU_RUNTIME_INDICES,    "runtime_indices",             "RUNTIME",   NUMBERS, PLAIN,       ONCE,   ABSENT,                              "Its number in `ROCR_VISIBLE_DEVICES` or `ZE_AFFINITY_MASK`: one for each partition, and none if the runtime cannot use it. CUDA's numbers depend on `CUDA_DEVICE_ORDER`, so only a Jetson has one here.") \
    ROW(GPU_SERIAL,             "serial",                      "SERIAL",    TEXT,    PLAIN,       ONCE,   INFO(serial),                        "The board's serial number") \
    ROW(GPU_DRIVER_VERSION,     "driver_version",              "DRIVER",    TEXT,    PLAIN,       ONCE,   INFO(driver_version),                "Version of the GPU's driver") \
    ROW(GPU_CUDA_VERSION,       "cuda_version",                "CUDA",      TEXT,    PLAIN,       ONCE,   INFO(cuda_version),                  "Newest CUDA version that the driver supports") \
    ROW(GPU_COMPUTE_CAPABILITY, "compute_capability",          "CC",        TEXT,    PLAIN,       ONCE,   INFO(compute_capability),            "CUDA compute capability, such as `9.0`") \
    ROW(GPU_DRIVER_MODEL,       "driver_model",                "MODEL",     TEXT,    PLAIN,       ONCE,   INFO(driver_model),                  "On Windows: `wddm`, `tcc` or `mcdm`") \
    ROW(GPU_STATE,              "state",                       "STATE",     TEXT,    PLAIN,       ALWAYS, STATE(state),                        "`ok`, `lost`, `stalled`, `asleep`, `denied`, or `failed` where the driver would not start when it woke") \
    ROW(GPU_ACTIVITY,           "activity",                    "ACTIVITY",  TEXT,    PLAIN,       ALWAYS, STATE(activity),                     "`free`, `busy`, `held` (a compute process has memory, and use has been under 5% for 60 s or for as long as we have watched) or `slow` (a thermal or hardware slowdown)") \
    ROW(GPU_ACTIVITY_TIME,      "activity_s",                  "FOR",       REAL,    SECONDS,     ALWAYS, GAUGE(activity_seconds),             "How long we have seen that activity; for `held`, how long without work") \
    ROW(GPU_UTIL,               "util_percent",                "UTIL",      INTEGER, PERCENT,     ALWAYS, GAUGE(utilization_ratio),            "Share of the driver's last period in which a kernel ran") \
    ROW(GPU_MEMORY_UTIL,        "memory_util_percent",         "MBW",       INTEGER, PERCENT,     ALWAYS, GAUGE(memory_utilization_ratio),     "Share of that period in which memory was read or written") \
    ROW(GPU_ENCODER,            "encoder_percent",             "ENC",       INTEGER, PERCENT,     ALWAYS, GAUGE(encoder_utilization_ratio),    "Video encoder use") \
    ROW(GPU_DECODER,            "decoder_percent",             "DEC",       INTEGER, PERCENT,     ALWAYS, GAUGE(decoder_utilization_ratio),    "Video decoder use; on AMD and Intel GPUs, that of the engines that both decode and encode") \
    ROW(GPU_MEMORY_USED,        "memory_used_bytes",           "MEM",       INTEGER, BYTES,       ALWAYS, GAUGE(memory_used_bytes),            "Memory allocated, without the driver's reserve") \
    ROW(GPU_MEMORY_RESERVED,    "memory_reserved_bytes",       "RESERVED",  INTEGER, BYTES,       ALWAYS, GAUGE(memory_reserved_bytes),        "Memory that the driver and firmware keep for themselves") \
    ROW(GPU_MEMORY_FREE,        "memory_free_bytes",           "FREE",      INTEGER, BYTES,       ALWAYS, GAUGE(memory_free_bytes),            "Memory that can be allocated") \
    ROW(GPU_MEMORY_TOTAL,       "memory_total_bytes",          "TOTAL",     INTEGER, BYTES,       ALWAYS, GAUGE(memory_total_bytes),           "Used, reserved and free together") \
    ROW(GPU_MEMORY_PERCENT,     "memory_percent",              "MEM%",      REAL,    PERCENT,     ALWAYS, ABSENT,                              "Used share of the total") \
    ROW(GPU_MEMORY_UNLISTED,    "memory_unlisted_bytes",       "UNLISTED",  INTEGER, BYTES,       ALWAYS, GAUGE(memory_unlisted_bytes),        "Used memory that no listed process accounts for: the driver's overhead, and processes that cannot be seen from here") \
    ROW(GPU_MEMORY_UNIFIED,     "memory_unified",              "UNIFIED",   BOOL,    PLAIN,       ALWAYS, GAUGE(memory_unified),               "Whether the GPU shares the host's memory; the memory figures are then the host's") \
    ROW(GPU_BAR1_USED,          "bar1_used_bytes",             "BAR1",      INTEGER, BYTES,       WANTED, GAUGE(bar1_used_bytes),              "Used part of the window that maps GPU memory onto the bus") \
    ROW(GPU_BAR1_FREE,          "bar1_free_bytes",             "BAR1-FREE", INTEGER, BYTES,       WANTED, ABSENT,                              "Free part of that window") \
    ROW(GPU_BAR1_TOTAL,         "bar1_total_bytes",            "BAR1-SIZE", INTEGER, BYTES,       WANTED, GAUGE(bar1_total_bytes),             "Size of that window") \
    ROW(GPU_BAR1_PERCENT,       "bar1_percent",                "BAR1%",     REAL,    PERCENT,     WANTED, ABSENT,                              "Used share of that window") \
    ROW(GPU_GTT_USED,           "gtt_used_bytes",              "GTT",       INTEGER, BYTES,       WANTED, GAUGE(gtt_used_bytes),               "Host memory that an AMD GPU uses beside its own") \
    ROW(GPU_GTT_TOTAL,          "gtt_total_bytes",             "GTT-SIZE",  INTEGER, BYTES,       WANTED, GAUGE(gtt_total_bytes),              "The most that it may use") \
    ROW(GPU_TEMPERATURE,        "temperature_c",               "TEMP",      INTEGER, CELSIUS,     WANTED, GAUGE(temperature_celsius),          "Temperature of the die") \
    ROW(GPU_HOTSPOT_TEMPERATURE, "hotspot_temperature_c",       "HOTSPOT",   INTEGER, CELSIUS,     WANTED, GAUGE(hotspot_temperature_celsius),  "Temperature of the die's hottest point, on AMD GPUs") \
    ROW(GPU_MEMORY_TEMPERATURE, "memory_temperature_c",        "MEM-TEMP",  INTEGER, CELSIUS,     WANTED, GAUGE(memory_temperature_celsius),   "Temperature of the memory, on AMD and Intel GPUs") \
    ROW(GPU_FAN,                "fan_percent",                 "FAN",       INTEGER, PERCENT,     WANTED, GAUGE(fan_ratio),                    "Target fan speed; it can pass 100") \
    ROW(GPU_FAN_SPEED,          "fan_rpm",                     "RPM",       INTEGER, PLAIN,       WANTED, GAUGE(fan_rpm),                      "Measured speed of the first fan, on AMD and Intel GPUs") \
    ROW(GPU_PSTATE,             "performance_state",           "PERF",      TEXT,    PLAIN,       WANTED, STATE(performance_state),            "`P0` (fastest) to `P15`") \
    ROW(GPU_SM_CLOCK,           "sm_clock_mhz",                "SM-CLK",    INTEGER, MHZ,         WANTED, GAUGE(sm_clock_hertz),               "Clock of the multiprocessors") \
    ROW(GPU_GRAPHICS_CLOCK,     "graphics_clock_mhz",          "GFX-CLK",   INTEGER, MHZ,         WANTED, GAUGE(graphics_clock_hertz),         "Graphics clock") \
    ROW(GPU_MEMORY_CLOCK,       "memory_clock_mhz",            "MEM-CLK",   INTEGER, MHZ,         WANTED, GAUGE(memory_clock_hertz),           "Memory clock") \
    ROW(GPU_VIDEO_CLOCK,        "video_clock_mhz",             "VID-CLK",   INTEGER, MHZ,         WANTED, GAUGE(video_clock_hertz),            "Clock of the video encoder and decoder") \
    ROW(GPU_MAX_SM_CLOCK,       "max_sm_clock_mhz",            "SM-MAX",    INTEGER, MHZ,         ONCE,   GAUGE(max_sm_clock_hertz),           "Highest multiprocessor clock") \
    ROW(GPU_MAX_GRAPHICS_CLOCK, "max_graphics_clock_mhz",      "GFX-MAX",   INTEGER, MHZ,         ONCE,   GAUGE(max_graphics_clock_hertz),     "Highest graphics clock") \
    ROW(GPU_MAX_MEMORY_CLOCK,   "max_memory_clock_mhz",        "MEM-MAX",   INTEGER, MHZ,         ONCE,   GAUGE(max_memory_clock_hertz),       "Highest memory clock") \
    ROW(GPU_MAX_VIDEO_CLOCK,    "max_video_clock_mhz",         "VID-MAX",   INTEGER, MHZ,         ONCE,   GAUGE(max_video_clock_hertz),        "Highest video clock") \
    ROW(GPU_THROTTLE,           "throttle_reasons",            "THROTTLE",  WORDS,   PLAIN,       ALWAYS, STATE(throttle_reason),              "What holds the clocks down, idleness apart: `power_cap`, `sw_thermal`, `hw_thermal`, `hw_power_brake`, `hw_slowdown`, `application_clocks`, `display_clocks`, `sync_boost`, `board_limit`, `reliability`, `other`") \
    ROW(GPU_POWER,              "power_w",                     "POWER",     REAL,    WATTS,       ALWAYS, GAUGE(power_watts),                  "The board's draw as the driver reports it: a one-second mean on most cards since Ampere. On Intel cards, the counter's growth since the last sample.") \
    ROW(GPU_POWER_INCLUDES,     "power_includes",              "INCLUDES",  WORDS,   PLAIN,       ONCE,   INFO(power_includes),                "What else is in `power_w` and `energy_j`: `cpu` on an APU; `cpu`, `soc`, `cv` or the whole `module` on a Jetson's shared rail; `other_die` on an MI250. A total that has the CPU packages leaves out a GPU that includes the `cpu`.") \
    ROW(GPU_POWER_LIMIT,        "power_limit_w",               "LIMIT",     REAL,    WATTS,       ALWAYS, GAUGE(power_limit_watts),            "The power limit in force") \
    ROW(GPU_POWER_LIMIT_SET,    "power_limit_set_w",           "LIMIT-SET", REAL,    WATTS,       NAMED,  GAUGE(power_limit_set_watts),        "The limit that `nvidia-smi -pl` sets; the one in force is lower where the chassis has its own") \
    ROW(GPU_POWER_LIMIT_MIN,    "power_limit_min_w",           "LIMIT-MIN", REAL,    WATTS,       NAMED,  GAUGE(power_limit_min_watts),        "The lowest limit that can be set") \
    ROW(GPU_POWER_LIMIT_MAX,    "power_limit_max_w",           "LIMIT-MAX", REAL,    WATTS,       NAMED,  GAUGE(power_limit_max_watts),        "The highest limit that can be set") \
    ROW(GPU_IDLE_POWER,         "idle_power_w",                "IDLE",      REAL,    WATTS,       ALWAYS, GAUGE(idle_power_watts),             "The lowest draw since it was first seen at rest, or `--idle-power`; until it is known, nothing counts as idle") \
    ROW(GPU_ATTRIBUTION,        "attribution",                 "SHARED",    TEXT,    PLAIN,       ALWAYS, STATE(attribution),                  "How the energy above idle is shared now: by `use`, all to a `sole` process, or to `none`") \
    ROW(GPU_ENERGY,             "energy_j",                    "ENERGY",    REAL,    JOULES,      ALWAYS, COUNTER(energy_joules),              "Energy used since this monitor started; `too_soon` for the first second") \
    ROW(GPU_IDLE_ENERGY,        "idle_energy_j",               "E-IDLE",    REAL,    JOULES,      ALWAYS, COUNTER(idle_energy_joules),         "The part of it that is idle draw; an estimate") \
    ROW(GPU_PROCESS_ENERGY,     "process_energy_j",            "E-PROCS",   REAL,    JOULES,      ALWAYS, COUNTER(process_energy_joules),      "The part given to processes, ended ones included; an estimate") \
    ROW(GPU_UNATTRIBUTED_ENERGY, "unattributed_energy_j",       "E-REST",    REAL,    JOULES,      ALWAYS, COUNTER(unattributed_energy_joules), "The rest, so that the three parts add up") \
    ROW(GPU_ENERGY_METHOD,      "energy_method",               "METHOD",    TEXT,    PLAIN,       ALWAYS, STATE(energy_method),                "`counter`, or `integrated` from one power reading a frame where the GPU has no counter that moves") \
    ROW(GPU_ENERGY_COUNTER,     "energy_counter_j",            "COUNTER",   REAL,    JOULES,      ALWAYS, COUNTER(driver_energy_joules),       "The GPU's own counter: energy since the driver was loaded") \
    ROW(GPU_PCIE_GENERATION,    "pcie_generation",             "GEN",       INTEGER, PLAIN,       WANTED, GAUGE(pcie_generation),              "Present PCIe generation; idle cards step down") \
    ROW(GPU_PCIE_WIDTH,         "pcie_width",                  "LANES",     INTEGER, PLAIN,       WANTED, GAUGE(pcie_lanes),                   "Present number of PCIe lanes") \
    ROW(GPU_PCIE_TX,            "pcie_tx_bytes_per_s",         "PCIE-TX",   INTEGER, BYTES_PER_S, NAMED,  GAUGE(pcie_tx_bytes_per_second),     "Sent over PCIe, in a 20 ms sample") \
    ROW(GPU_PCIE_RX,            "pcie_rx_bytes_per_s",         "PCIE-RX",   INTEGER, BYTES_PER_S, NAMED,  GAUGE(pcie_rx_bytes_per_second),     "Received over PCIe, in a 20 ms sample") \
    ROW(GPU_NVLINK_COUNT,       "nvlink_count",                "LINKS",     INTEGER, PLAIN,       ONCE,   GAUGE(nvlinks),                      "NVLink links on the GPU") \
    ROW(GPU_NVLINK_TX,          "nvlink_tx_bytes_per_s",       "NVL-TX",    INTEGER, BYTES_PER_S, NAMED,  GAUGE(nvlink_tx_bytes_per_second),   "Payload sent over all links since the last sample") \
    ROW(GPU_NVLINK_RX,          "nvlink_rx_bytes_per_s",       "NVL-RX",    INTEGER, BYTES_PER_S, NAMED,  GAUGE(nvlink_rx_bytes_per_second),   "Payload received over all links since the last sample") \
    ROW(GPU_NVLINK_LINKS_TX,    "nvlink_links_tx_bytes_per_s", "LINKS-TX",  NUMBERS, BYTES_PER_S, NAMED,  ABSENT,                              "Payload sent, link by link; null for a link that is down") \
    ROW(GPU_NVLINK_LINKS_RX,    "nvlink_links_rx_bytes_per_s", "LINKS-RX",  NUMBERS, BYTES_PER_S, NAMED,  ABSENT,                              "Payload received, link by link; null for a link that is down") \
    ROW(GPU_ECC_CORRECTED,      "ecc_corrected_errors",        "ECC-FIXED", INTEGER, PLAIN,       WANTED, COUNTER(ecc_corrected_errors),       "Corrected memory errors since the driver was loaded") \
    ROW(GPU_ECC_UNCORRECTED,    "ecc_uncorrected_errors",      "ECC",       INTEGER, PLAIN,       WANTED, COUNTER(ecc_uncorrected_errors),     "Uncorrected memory errors since the driver was loaded") \
    ROW(GPU_XID_COUNT,          "xid_count",                   "XIDS",      INTEGER, PLAIN,       ALWAYS, COUNTER(xids),                       "Xid errors since this monitor started; `xids` has them by code") \
    ROW(GPU_COMPUTE_MODE,       "compute_mode",                "COMPUTE",   TEXT,    PLAIN,       WANTED, STATE(compute_mode),                 "`default`, `exclusive_process`, `exclusive_thread` or `prohibited`") \
    ROW(GPU_PERSISTENCE,        "persistence_mode",            "PERSIST",   BOOL,    PLAIN,       WANTED, GAUGE(persistence_mode),             "Whether the driver stays loaded without clients") \
    ROW(GPU_DISPLAY_ACTIVE,     "display_active",              "DISPLAY",   BOOL,    PLAIN,       WANTED, GAUGE(display_active),               "Whether a display is set up on the GPU") \
    ROW(GPU_DISPLAY_ATTACHED,   "display_attached",            "ATTACHED",  BOOL,    PLAIN,       WANTED, GAUGE(display_attached),             "Whether a monitor is plugged in") \
    ROW(GPU_MIG_MODE,           "mig_mode",                    "MIG",       BOOL,    PLAIN,       ALWAYS, GAUGE(mig_mode),                     "Whether the GPU is divided into the MIG devices in `instances`") \
    ROW(GPU_MIG_SLOTS,          "mig_slot_count",              "MIG-SLOTS", INTEGER, PLAIN,       NAMED,  GAUGE(mig_slots),                    "How many MIG devices it could hold") \
    ROW(GPU_PROCESS_COUNT,      "process_count",               "PROCS",     INTEGER, PLAIN,       ALWAYS, GAUGE(processes),                    "Processes that the driver lists, before any filter; missing when its list is missing or incomplete")

#define ERG_INSTANCE_METRICS(ROW) \
    ROW(INSTANCE_GPU,            "gpu",                 "GPU",       INTEGER, PLAIN,   ALWAYS, LABEL(gpu),                "Index of the GPU that it is part of") \
    ROW(INSTANCE_INDEX,          "index",               "MIG",       INTEGER, PLAIN,   ALWAYS, LABEL(mig),                "MIG device index on that GPU") \
    ROW(INSTANCE_UUID,           "uuid",                "UUID",      TEXT,    PLAIN,   ALWAYS, LABEL(uuid),               "Identifier, as `CUDA_VISIBLE_DEVICES` takes it") \
    ROW(INSTANCE_NAME,           "name",                "NAME",      TEXT,    PLAIN,   ALWAYS, INFO(name),                "Product name and profile") \
    ROW(INSTANCE_GI,             "gpu_instance_id",     "GI",        INTEGER, PLAIN,   ALWAYS, INFO(gpu_instance_id),     "GPU instance id") \
    ROW(INSTANCE_CI,             "compute_instance_id", "CI",        INTEGER, PLAIN,   ALWAYS, INFO(compute_instance_id), "Compute instance id") \
    ROW(INSTANCE_SM_COUNT,       "sm_count",            "SMS",       INTEGER, PLAIN,   ALWAYS, GAUGE(multiprocessors),    "Multiprocessors") \
    ROW(INSTANCE_MEMORY_USED,    "memory_used_bytes",   "MEM",       INTEGER, BYTES,   ALWAYS, GAUGE(memory_used_bytes),  "Memory allocated; compute instances of one GPU instance share it") \
    ROW(INSTANCE_MEMORY_RESERVED, "memory_reserved_bytes", "RESERVED", INTEGER, BYTES,  NAMED,  GAUGE(memory_reserved_bytes), "Memory that the driver keeps for itself") \
    ROW(INSTANCE_MEMORY_FREE,    "memory_free_bytes",   "FREE",      INTEGER, BYTES,   ALWAYS, GAUGE(memory_free_bytes),  "Memory that can be allocated") \
    ROW(INSTANCE_MEMORY_TOTAL,   "memory_total_bytes",  "TOTAL",     INTEGER, BYTES,   ALWAYS, GAUGE(memory_total_bytes), "Size of its memory") \
    ROW(INSTANCE_MEMORY_PERCENT, "memory_percent",      "MEM%",      REAL,    PERCENT, ALWAYS, ABSENT,                    "Used share of its memory") \
    ROW(INSTANCE_BAR1_USED,      "bar1_used_bytes",     "BAR1",      INTEGER, BYTES,   WANTED, GAUGE(bar1_used_bytes),    "Used part of its BAR1 window") \
    ROW(INSTANCE_BAR1_FREE,      "bar1_free_bytes",     "BAR1-FREE", INTEGER, BYTES,   NAMED,  ABSENT,                    "Free part of that window") \
    ROW(INSTANCE_BAR1_TOTAL,     "bar1_total_bytes",    "BAR1-SIZE", INTEGER, BYTES,   WANTED, GAUGE(bar1_total_bytes),   "Size of its BAR1 window")

#define ERG_XID_METRICS(ROW) \
    ROW(XID_GPU,       "gpu",       "GPU",     INTEGER, PLAIN, ALWAYS, LABEL(gpu),                    "Index of the GPU that reported it") \
    ROW(XID_CODE,      "code",      "XID",     INTEGER, PLAIN, ALWAYS, LABEL(code),                   "The driver's error code") \
    ROW(XID_COUNT,     "count",     "COUNT",   INTEGER, PLAIN, ALWAYS, COUNTER(errors),               "Times reported since this monitor started") \
    ROW(XID_LAST_TIME, "last_time", "LAST",    TIME,    PLAIN, ALWAYS, GAUGE(last_timestamp_seconds), "When we last saw it") \
    ROW(XID_MEANING,   "meaning",   "MEANING", TEXT,    PLAIN, ALWAYS, INFO(meaning),                 "What it means, for the common codes")

#define ERG_RAIL_METRICS(ROW) \
    ROW(RAIL_GPU,    "gpu",       "GPU",    INTEGER, PLAIN, NAMED, LABEL(gpu),         "Index of the GPU whose board it is on") \
    ROW(RAIL_NAME,   "name",      "RAIL",   TEXT,    PLAIN, NAMED, LABEL(rail),        "The board's name for it, such as `VDD_IN`") \
    ROW(RAIL_POWER,  "power_w",   "POWER",  REAL,    WATTS, NAMED, GAUGE(power_watts), "Its draw. Some rails feed others, so they do not add up.") \
    ROW(RAIL_FEEDS,  "feeds_gpu", "FEEDS",  BOOL,    PLAIN, NAMED, GAUGE(feeds_gpu),   "Whether it is the one behind the GPU's `power_w`") \
    ROW(RAIL_SHARED, "shared",    "SHARED", BOOL,    PLAIN, NAMED, GAUGE(shared),      "Whether it supplies other parts together with the GPU")

#define ERG_PROCESS_METRICS(ROW) \
    ROW(PROCESS_ID,                 "id",                  "ID",      TEXT,    PLAIN,   ALWAYS, LABEL(id),                        "Opaque, and never reused; a process on two GPUs has two rows with one id") \
    ROW(PROCESS_GPU,                "gpu",                 "GPU",     INTEGER, PLAIN,   ALWAYS, LABEL(gpu),                       "Index of the GPU") \
    ROW(PROCESS_INSTANCE,           "instance",            "MIG",     INTEGER, PLAIN,   ALWAYS, LABEL(mig),                       "Index of the MIG device; none on a whole GPU") \
    ROW(PROCESS_PID,                "pid",                 "PID",     INTEGER, PLAIN,   ALWAYS, LABEL(pid),                       "Process id; it names a process here only if `local` is true") \
    ROW(PROCESS_PPID,               "ppid",                "PPID",    INTEGER, PLAIN,   ALWAYS, ABSENT,                           "Process id of the parent") \
    ROW(PROCESS_START_TIME,         "start_time",          "STARTED", TIME,    PLAIN,   ALWAYS, GAUGE(start_time_seconds),        "When the process started") \
    ROW(PROCESS_ELAPSED,            "elapsed_s",           "TIME",    REAL,    SECONDS, ALWAYS, ABSENT,                           "Age of the process, on a clock that never steps") \
    ROW(PROCESS_LOCAL,              "local",               "LOCAL",   BOOL,    PLAIN,   ALWAYS, INFO(local),                      "Whether the driver's PID was verified as a process of our own PID namespace") \
    ROW(PROCESS_NAMESPACE,          "pid_namespace",       "LIVES",   TEXT,    PLAIN,   ALWAYS, ABSENT,                           "Where `pid` counts: `ours`, `host` (outside this container), `wsl_system` (WSL's system distro) or `other`") \
    ROW(PROCESS_TYPE,               "type",                "TYPE",    TEXT,    PLAIN,   ALWAYS, INFO(type),                       "`C` (compute), `G` (graphics), `C+G`, or with `M+` in front for an MPS client") \
    ROW(PROCESS_NAME,               "name",                "NAME",    TEXT,    PLAIN,   ALWAYS, INFO(name),                       "Short name") \
    ROW(PROCESS_COMMAND,            "command",             "COMMAND", TEXT,    PLAIN,   ALWAYS, INFO(command),                    "Command line, quoted as for a shell, and cut at 16 KiB. Like the name, user and job, it is read again every 30 s, and after 5 s in a process that has just started or changed.") \
    ROW(PROCESS_USER,               "user",                "USER",    TEXT,    PLAIN,   ALWAYS, LABEL(user),                      "Effective user, as in `ps`; the number where it has no name") \
    ROW(PROCESS_JOB,                "job",                 "JOB",     TEXT,    PLAIN,   ALWAYS, ABSENT,                           "What the process is part of, in one word: `slurm:4812`, else `pod:NAME.NAMESPACE`, else a runtime and a container, as in `docker:lab`") \
    ROW(PROCESS_CONTAINER,          "container",           "CONTAINER", TEXT,    PLAIN,   ALWAYS, INFO(container_name),             "Name of the innermost container; the first 12 digits of its id where the name cannot be read") \
    ROW(PROCESS_CONTAINER_ID,       "container_id",        "CTR-ID",  TEXT,    PLAIN,   ALWAYS, ABSENT,                           "That container's whole id") \
    ROW(PROCESS_CONTAINER_RUNTIME,  "container_runtime",   "RUNTIME", TEXT,    PLAIN,   ALWAYS, ABSENT,                           "`docker`, `containerd`, `cri-o` or `podman`") \
    ROW(PROCESS_POD,                "pod",                 "POD",     TEXT,    PLAIN,   ALWAYS, INFO(pod_name),                   "Name of the Kubernetes pod; its UID where the name cannot be read") \
    ROW(PROCESS_POD_NAMESPACE,      "pod_namespace",       "POD-NS",  TEXT,    PLAIN,   ALWAYS, INFO(pod_namespace),              "That pod's Kubernetes namespace") \
    ROW(PROCESS_POD_UID,            "pod_uid",             "POD-UID", TEXT,    PLAIN,   ALWAYS, ABSENT,                           "That pod's UID") \
    ROW(PROCESS_SLURM_JOB,          "slurm_job",           "SLURM",   TEXT,    PLAIN,   ALWAYS, INFO(slurm_job),                  "Slurm job id; its SLUID where the number cannot be read") \
    ROW(PROCESS_SLURM_STEP,         "slurm_step",          "STEP",    TEXT,    PLAIN,   ALWAYS, ABSENT,                           "Step of that job, such as `0`, `batch` or `extern`") \
    ROW(PROCESS_SLURM_SLUID,        "slurm_sluid",         "SLUID",   TEXT,    PLAIN,   ALWAYS, ABSENT,                           "The opaque id by which Slurm 26.05 and later name the job's cgroup") \
    ROW(PROCESS_GPU_MEMORY,         "gpu_memory_bytes",    "GPU-MEM", INTEGER, BYTES,   ALWAYS, GAUGE(gpu_memory_bytes),          "Memory on this GPU") \
    ROW(PROCESS_GPU_MEMORY_PERCENT, "gpu_memory_percent",  "GMEM%",   REAL,    PERCENT, ALWAYS, ABSENT,                           "That as a share of the GPU's or MIG device's memory") \
    ROW(PROCESS_SM,                 "sm_percent",          "SM",      INTEGER, PERCENT, ALWAYS, GAUGE(sm_utilization_ratio),      "Use of the multiprocessors, over the last interval or second, whichever is longer") \
    ROW(PROCESS_MEMORY_UTIL,        "memory_util_percent", "MBW",     INTEGER, PERCENT, ALWAYS, GAUGE(memory_utilization_ratio),  "Use of the memory interface, likewise") \
    ROW(PROCESS_ENCODER,            "encoder_percent",     "ENC",     INTEGER, PERCENT, ALWAYS, GAUGE(encoder_utilization_ratio), "Use of the video encoder, likewise") \
    ROW(PROCESS_DECODER,            "decoder_percent",     "DEC",     INTEGER, PERCENT, ALWAYS, GAUGE(decoder_utilization_ratio), "Use of the video decoder, likewise") \
    ROW(PROCESS_CPU,                "cpu_percent",         "CPU",     REAL,    PERCENT, ALWAYS, ABSENT,                           "CPU use since the last sample; 100 is one whole CPU") \
    ROW(PROCESS_CPU_TIME,           "cpu_time_s",          "CPUTIME", REAL,    SECONDS, ALWAYS, COUNTER(cpu_seconds),             "CPU time used since it started") \
    ROW(PROCESS_RSS,                "rss_bytes",           "RSS",     INTEGER, BYTES,   ALWAYS, GAUGE(resident_memory_bytes),     "Resident host memory") \
    ROW(PROCESS_RSS_PERCENT,        "rss_percent",         "RAM%",    REAL,    PERCENT, ALWAYS, ABSENT,                           "That as a share of the host's memory") \
    ROW(PROCESS_LAUNCHER_ID,        "launcher_id",         "LAUNCHER", TEXT,    PLAIN,   ALWAYS, ABSENT,                           "The `id` of the process that started this one and others as one job, such as torchrun; none under a mere shell or notebook server") \
    ROW(PROCESS_LAUNCHER_PID,       "launcher_pid",        "L-PID",   INTEGER, PLAIN,   ALWAYS, ABSENT,                           "That launcher's process id") \
    ROW(PROCESS_LAUNCHER_COMMAND,   "launcher_command",    "LAUNCHED", TEXT,    PLAIN,   ALWAYS, ABSENT,                           "That launcher's command line") \
    ROW(PROCESS_POWER,              "power_w",             "~POWER",  REAL,    WATTS,   ALWAYS, GAUGE(power_watts),               "Its share of this GPU's draw above idle; an estimate") \
    ROW(PROCESS_ENERGY,             "energy_j",            "~ENERGY", REAL,    JOULES,  ALWAYS, COUNTER(energy_joules),           "Its share of this GPU's energy above idle, since we first saw it; an estimate") \
    ROW(PROCESS_ENERGY_PARTIAL,     "energy_partial",      "PARTIAL", BOOL,    PLAIN,   ALWAYS, GAUGE(energy_partial),            "Whether that lacks time in which the GPU's energy could not be shared") \
    ROW(PROCESS_CPU_ENERGY,         "cpu_energy_j",        "~CPU-E",  REAL,    JOULES,  ALWAYS, COUNTER(cpu_energy_joules),       "Its share of the CPU packages' energy above idle, the same in each of its rows; an estimate")

#define ERG_NODE_METRICS(ROW) \
    ROW(NODE_ID,          "id",          "ID",      TEXT,    PLAIN,   NAMED, ABSENT, "As in `processes`, where a process on a GPU has the same") \
    ROW(NODE_PARENT_ID,   "parent_id",   "PARENT",  TEXT,    PLAIN,   NAMED, ABSENT, "The `id` of its parent's row; none at the top") \
    ROW(NODE_PID,         "pid",         "PID",     INTEGER, PLAIN,   NAMED, ABSENT, "Process id") \
    ROW(NODE_PPID,        "ppid",        "PPID",    INTEGER, PLAIN,   NAMED, ABSENT, "Process id of the parent") \
    ROW(NODE_NAME,        "name",        "NAME",    TEXT,    PLAIN,   NAMED, ABSENT, "Short name") \
    ROW(NODE_COMMAND,     "command",     "COMMAND", TEXT,    PLAIN,   NAMED, ABSENT, "Command line") \
    ROW(NODE_USER,        "user",        "USER",    TEXT,    PLAIN,   NAMED, ABSENT, "Effective user") \
    ROW(NODE_ELAPSED,     "elapsed_s",   "TIME",    REAL,    SECONDS, NAMED, ABSENT, "Age of the process") \
    ROW(NODE_CPU,         "cpu_percent", "CPU",     REAL,    PERCENT, NAMED, ABSENT, "CPU use since the last sample; 100 is one whole CPU") \
    ROW(NODE_RSS,         "rss_bytes",   "RSS",     INTEGER, BYTES,   NAMED, ABSENT, "Resident host memory") \
    ROW(NODE_RSS_PERCENT, "rss_percent", "RAM%",    REAL,    PERCENT, NAMED, ABSENT, "That as a share of the host's memory")

#define ERG_TOTAL_METRICS(ROW) \
    ROW(TOTAL_BY,         "by",                 "BY",      TEXT,    PLAIN,  ALWAYS, ABSENT, "`user`, `job` (Slurm's), `container` or `pod`") \
    ROW(TOTAL_KEY,        "key",                "KEY",     TEXT,    PLAIN,  ALWAYS, ABSENT, "Its name. Missing as `hidden` for processes whose user is not known, and as `gone` for the sum of those that left longest ago.") \
    ROW(TOTAL_ID,        "id",                 "ID",      TEXT,    PLAIN,  ALWAYS, ABSENT, "What tells it from others of that name: a container's id, a pod's UID, a job's SLUID; else the name") \
    ROW(TOTAL_PROCESSES,  "process_count",      "PROCS",   INTEGER, PLAIN,  ALWAYS, ABSENT, "Its processes on the GPUs now") \
    ROW(TOTAL_GPU_POWER,  "gpu_power_w",        "~POWER",  REAL,    WATTS,  ALWAYS, ABSENT, "Their GPU power now; an estimate") \
    ROW(TOTAL_GPU_ENERGY, "gpu_energy_j",       "~GPU-E",  REAL,    JOULES, ALWAYS, ABSENT, "GPU energy of its processes, ended ones included; an estimate") \
    ROW(TOTAL_PARTIAL,    "gpu_energy_partial", "PARTIAL", BOOL,    PLAIN,  ALWAYS, ABSENT, "Whether that lacks time in which a GPU's energy could not be shared") \
    ROW(TOTAL_CPU_ENERGY, "cpu_energy_j",       "~CPU-E",  REAL,    JOULES, ALWAYS, ABSENT, "CPU energy of the same processes; an estimate")

#define ERG_NOTICE_METRICS(ROW) \
    ROW(NOTICE_SOURCE,  "source",  "SOURCE",  TEXT,    PLAIN, ALWAYS, ABSENT, "The part that speaks, such as `nvml`") \
    ROW(NOTICE_STATUS,  "status",  "STATUS",  TEXT,    PLAIN, ALWAYS, ABSENT, "One of the reasons for a missing value") \
    ROW(NOTICE_GPU,     "gpu",     "GPU",     INTEGER, PLAIN, ALWAYS, ABSENT, "Index of the GPU concerned; none if it is not about one") \
    ROW(NOTICE_MESSAGE, "message", "MESSAGE", TEXT,    PLAIN, ALWAYS, ABSENT, "What is wrong, and the cure; the wording may change")

/* TABLE(id, name, its rows, where JSON puts it, its prefix in Prometheus, help). A nested table's
 * first key is `gpu`. */
#define ERG_TABLES(TABLE) \
    TABLE(FRAME,     "frame",     ERG_FRAME_METRICS,    TOP,    "",         "The frame itself. In JSON these keys stand at the top level.") \
    TABLE(HOST,      "host",      ERG_HOST_METRICS,     OBJECT, "host_",    "The machine.") \
    TABLE(CPUS,      "cpus",      ERG_CPU_METRICS,      LIST,   "cpu_",     "One row for each CPU package whose energy can be found.") \
    TABLE(GPUS,      "gpus",      ERG_GPU_METRICS,      LIST,   "gpu_",     "One row for each GPU.") \
    TABLE(INSTANCES, "instances", ERG_INSTANCE_METRICS, NESTED, "mig_",     "One row for each MIG device. In JSON, a list inside its GPU.") \
    TABLE(XIDS,      "xids",      ERG_XID_METRICS,      NESTED, "xid_",     "One row for each Xid code that a GPU has reported. In JSON, a list inside its GPU.") \
    TABLE(RAILS,     "rails",     ERG_RAIL_METRICS,     NESTED, "rail_",    "One row for each power rail of a Jetson. They are read over a slow bus, so they come only when named: `--fields rails`. In JSON, a list inside its GPU.") \
    TABLE(PROCESSES, "processes", ERG_PROCESS_METRICS,  LIST,   "process_", "One row for each process on each GPU, by GPU and then by the driver's PID.") \
    TABLE(TREE,      "tree",      ERG_NODE_METRICS,     LIST,   "",         "The local processes on the GPUs, their ancestors, and all that they or their launchers have started, by PID. It takes a look at every process, so it comes only when named: `--fields tree`. Filters do not apply.") \
    TABLE(TOTALS,    "totals",    ERG_TOTAL_METRICS,    LIST,   "",         "Energy by user, job, container and pod, since this monitor started. Filters do not apply.") \
    TABLE(NOTICES,   "notices",   ERG_NOTICE_METRICS,   LIST,   "",         "Why something is missing, in words.")

/* clang-format on */

#endif
