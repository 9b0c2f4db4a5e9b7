"""Devices, processes, the host, and collectors of their figures."""

from . import host, libnvml
from .caching import ttl_cache
from .collector import ResourceMetricCollector, collect_in_background, take_snapshots
from .device import (
    CudaDevice,
    CudaMigDevice,
    Device,
    MigDevice,
    PhysicalDevice,
    normalize_cuda_visible_devices,
    parse_cuda_visible_devices,
)
from .libnvml import NVMLError, nvmlCheckReturn
from .process import GpuProcess, HostProcess, command_join
from .utils import (
    NA,
    SIZE_UNITS,
    UINT_MAX,
    ULONGLONG_MAX,
    GiB,
    KiB,
    MiB,
    NaType,
    NotApplicable,
    NotApplicableType,
    PiB,
    Snapshot,
    TiB,
    boolify,
    bytes2human,
    colored,
    human2bytes,
    set_color,
    timedelta2human,
    utilization2string,
)

__all__ = [
    "NA", "SIZE_UNITS", "UINT_MAX", "ULONGLONG_MAX", "CudaDevice", "CudaMigDevice", "Device", "GiB",
    "GpuProcess", "HostProcess", "KiB", "MiB", "MigDevice", "NVMLError", "NaType", "NotApplicable",
    "NotApplicableType", "PhysicalDevice", "PiB", "ResourceMetricCollector", "Snapshot", "TiB",
    "boolify", "bytes2human", "collect_in_background", "colored",
    "command_join", "host", "human2bytes", "libnvml", "normalize_cuda_visible_devices",
    "nvmlCheckReturn", "parse_cuda_visible_devices", "set_color", "take_snapshots",
    "timedelta2human", "ttl_cache", "utilization2string",
]  # fmt: skip
