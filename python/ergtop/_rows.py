"""The typed attributes of a frame and its rows. docs/metrics.md says what each means.

Generated from src/core/metric_table.h by `make renew`.
"""

from __future__ import annotations

from ._record import Record


class Host(Record):
    """A row of the table `host`."""

    name: str | None
    platform: str | None
    cpu_count: int | None
    cpu_percent: float | None
    memory_used_bytes: int | None
    memory_available_bytes: int | None
    memory_total_bytes: int | None
    memory_percent: float | None
    swap_used_bytes: int | None
    swap_total_bytes: int | None
    swap_percent: float | None
    load_1m: float | None
    load_5m: float | None
    load_15m: float | None
    uptime_s: float | None
    _headline = ("name", "cpu_percent", "memory_percent")


class Cpu(Record):
    """A row of the table `cpus`."""

    package: int
    source: str | None
    whole_host: bool | None
    power_w: float | None
    idle_power_w: float | None
    energy_j: float | None
    idle_energy_j: float | None
    process_energy_j: float | None
    unattributed_energy_j: float | None
    dram_power_w: float | None
    dram_energy_j: float | None
    _headline = ("package", "power_w")


class Instance(Record):
    """A row of the table `instances`."""

    gpu: int
    index: int
    uuid: str | None
    name: str | None
    gpu_instance_id: int | None
    compute_instance_id: int | None
    sm_count: int | None
    memory_used_bytes: int | None
    memory_reserved_bytes: int | None
    memory_free_bytes: int | None
    memory_total_bytes: int | None
    memory_percent: float | None
    bar1_used_bytes: int | None
    bar1_free_bytes: int | None
    bar1_total_bytes: int | None
    _headline = ("gpu", "index", "name")


class Xid(Record):
    """A row of the table `xids`."""

    gpu: int
    code: int
    count: int
    last_time: str | None
    meaning: str | None
    _headline = ("gpu", "code", "count")


class Rail(Record):
    """A row of the table `rails`."""

    gpu: int
    name: str
    power_w: float | None
    feeds_gpu: bool | None
    shared: bool | None
    _headline = ("gpu", "name", "power_w")


class Gpu(Record):
    """A row of the table `gpus`."""

    index: int
    uuid: str | None
    name: str | None
    vendor: str | None
    pci_bus_id: str | None
    runtime_indices: list[int | None] | None
    serial: str | None
    driver_version: str | None
    cuda_version: str | None
    compute_capability: str | None
    driver_model: str | None
    state: str
    activity: str | None
    activity_s: float | None
    util_percent: int | None
    memory_util_percent: int | None
    encoder_percent: int | None
    decoder_percent: int | None
    memory_used_bytes: int | None
    memory_reserved_bytes: int | None
    memory_free_bytes: int | None
    memory_total_bytes: int | None
    memory_percent: float | None
    memory_unlisted_bytes: int | None
    memory_unified: bool | None
    bar1_used_bytes: int | None
    bar1_free_bytes: int | None
    bar1_total_bytes: int | None
    bar1_percent: float | None
    gtt_used_bytes: int | None
    gtt_total_bytes: int | None
    temperature_c: int | None
    hotspot_temperature_c: int | None
    memory_temperature_c: int | None
    fan_percent: int | None
    fan_rpm: int | None
    performance_state: str | None
    sm_clock_mhz: int | None
    graphics_clock_mhz: int | None
    memory_clock_mhz: int | None
    video_clock_mhz: int | None
    max_sm_clock_mhz: int | None
    max_graphics_clock_mhz: int | None
    max_memory_clock_mhz: int | None
    max_video_clock_mhz: int | None
    throttle_reasons: list[str] | None
    power_w: float | None
    power_includes: list[str] | None
    power_limit_w: float | None
    power_limit_set_w: float | None
    power_limit_min_w: float | None
    power_limit_max_w: float | None
    idle_power_w: float | None
    attribution: str | None
    energy_j: float | None
    idle_energy_j: float | None
    process_energy_j: float | None
    unattributed_energy_j: float | None
    energy_method: str | None
    energy_counter_j: float | None
    pcie_generation: int | None
    pcie_width: int | None
    pcie_tx_bytes_per_s: int | None
    pcie_rx_bytes_per_s: int | None
    nvlink_count: int | None
    nvlink_tx_bytes_per_s: int | None
    nvlink_rx_bytes_per_s: int | None
    nvlink_links_tx_bytes_per_s: list[int | None] | None
    nvlink_links_rx_bytes_per_s: list[int | None] | None
    ecc_corrected_errors: int | None
    ecc_uncorrected_errors: int | None
    xid_count: int | None
    compute_mode: str | None
    persistence_mode: bool | None
    display_active: bool | None
    display_attached: bool | None
    mig_mode: bool | None
    mig_slot_count: int | None
    process_count: int | None
    instances: list[Instance]
    xids: list[Xid]
    rails: list[Rail]
    _headline = ("index", "name", "util_percent", "memory_used_bytes", "power_w")


class Process(Record):
    """A row of the table `processes`."""

    id: str | None
    gpu: int
    instance: int | None
    pid: int | None
    ppid: int | None
    start_time: str | None
    elapsed_s: float | None
    local: bool | None
    pid_namespace: str | None
    type: str | None
    name: str | None
    command: str | None
    user: str | None
    job: str | None
    container: str | None
    container_id: str | None
    container_runtime: str | None
    pod: str | None
    pod_namespace: str | None
    pod_uid: str | None
    slurm_job: str | None
    slurm_step: str | None
    slurm_sluid: str | None
    gpu_memory_bytes: int | None
    gpu_memory_percent: float | None
    sm_percent: int | None
    memory_util_percent: int | None
    encoder_percent: int | None
    decoder_percent: int | None
    cpu_percent: float | None
    cpu_time_s: float | None
    rss_bytes: int | None
    rss_percent: float | None
    launcher_id: str | None
    launcher_pid: int | None
    launcher_command: str | None
    power_w: float | None
    energy_j: float | None
    energy_partial: bool | None
    cpu_energy_j: float | None
    _headline = ("gpu", "pid", "user", "name", "gpu_memory_bytes")


class Node(Record):
    """A row of the table `tree`."""

    id: str | None
    parent_id: str | None
    pid: int
    ppid: int | None
    name: str | None
    command: str | None
    user: str | None
    elapsed_s: float | None
    cpu_percent: float | None
    rss_bytes: int | None
    rss_percent: float | None
    _headline = ("pid", "ppid", "name")


class Total(Record):
    """A row of the table `totals`."""

    by: str
    key: str | None
    id: str | None
    process_count: int | None
    gpu_power_w: float | None
    gpu_energy_j: float | None
    gpu_energy_partial: bool | None
    cpu_energy_j: float | None
    _headline = ("by", "key", "gpu_energy_j")


class Notice(Record):
    """A row of the table `notices`."""

    source: str
    status: str
    gpu: int | None
    message: str
    _headline = ("source", "status", "message")


class Frame(Record):
    """A row of the table `frame`."""

    schema: int
    host: Host
    time: str
    simulated: bool
    elapsed_s: float
    price_per_kwh: float | None
    cost: float | None
    currency: str | None
    carbon_g_per_kwh: float | None
    co2e_g: float | None
    cost_includes: list[str] | None
    cpus: list[Cpu]
    gpus: list[Gpu]
    processes: list[Process]
    tree: list[Node]
    totals: list[Total]
    notices: list[Notice]
    _headline = ("time", "host", "gpus", "processes", "notices")


TABLES: dict[str, type[Record]] = {
    "cpus": Cpu,
    "gpus": Gpu,
    "processes": Process,
    "tree": Node,
    "totals": Total,
    "notices": Notice,
}

NESTED_TABLES: dict[str, type[Record]] = {
    "instances": Instance,
    "xids": Xid,
    "rails": Rail,
}
