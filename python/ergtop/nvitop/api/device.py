"""NVIDIA's GPUs and MIG devices, as NVML numbers them and as CUDA does."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import math
import operator
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, TypeVar, Union

from ..._monitor import shared_monitor
from ..._rows import Frame, Instance
from . import _frames, _single, libnvml
from ._figures import (
    ClockInfos,
    ClockSpeedInfos,
    Figures,
    MemoryInfo,
    ThroughputInfo,
    UtilizationRates,
    figure,
)
from .process import GpuProcess
from .utils import NA, NaType, Snapshot

__all__ = [
    "ClockInfos", "ClockSpeedInfos", "CudaDevice", "CudaMigDevice", "Device", "MemoryInfo",
    "MigDevice", "PhysicalDevice", "ThroughputInfo", "UtilizationRates",
    "normalize_cuda_visible_devices", "parse_cuda_visible_devices",
]  # fmt: skip

Index = Union[int, tuple[int, int]]
Kind = TypeVar("Kind", bound="Device")

_FROM_ENVIRONMENT: Any = object()
_CONSTANT = re.compile(
    "name|uuid|pci_bus_id|serial|compute_capability|memory_total_bytes|nvlink_count|max_.*|.*_id"
)
_HEX = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def parse_cuda_visible_devices(cuda_visible_devices: str | None = _FROM_ENVIRONMENT) -> list[Any]:
    """The `index` of each device that CUDA would give a program, in CUDA's order. None means that
    the variable is unset. CUDA is not started."""
    if cuda_visible_devices is _FROM_ENVIRONMENT:
        cuda_visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    order = os.environ.get("CUDA_DEVICE_ORDER")
    gpus = _frames.roster().gpus
    can_change = not gpus or any(gpu.mig_mode or gpu.state != "ok" for gpu in gpus)
    age_s = _frames.RECENT_S if can_change else math.inf
    found = shared_monitor().cuda_devices(cuda_visible_devices, order, max_age=age_s)
    return [gpu if instance is None else (gpu, instance) for gpu, instance in found]


def normalize_cuda_visible_devices(cuda_visible_devices: str | None = _FROM_ENVIRONMENT) -> str:
    """The same devices, as a list of their UUIDs."""
    indices = parse_cuda_visible_devices(cuda_visible_devices)
    return ",".join(device.uuid() for device in Device.from_indices(indices))


def is_mig_device_uuid(uuid: str | None) -> bool:
    """Whether it is a whole UUID, and of a MIG device."""
    return (
        isinstance(uuid, str) and uuid.startswith("MIG") and bool(Device.UUID_PATTERN.match(uuid))
    )


def _bus_numbers(bus_id: str | None) -> list[int] | None:
    """The domain may be short, or left out."""
    if not re.fullmatch(r"(?i)([0-9a-f]+:){1,2}[0-9a-f]+\.[0-7]", bus_id or ""):
        return None
    return [0, *(int(part, 16) for part in re.split("[:.]", bus_id or ""))][-4:]


def _look_up(frame: Frame, uuid: str | None, bus_id: str | None) -> tuple[int, int | None]:
    address = _bus_numbers(bus_id)
    for gpu in _frames.nvidia_gpus(frame):
        if (uuid and uuid == gpu.uuid) or (address and address == _bus_numbers(gpu.pci_bus_id)):
            return gpu.index, None
        for part in gpu.instances if uuid else ():
            old_form = f"MIG-{gpu.uuid}/{part.gpu_instance_id}/{part.compute_instance_id}"
            if uuid in (part.uuid, old_form):
                return gpu.index, part.index
    raise libnvml.NVMLError_NotFound(f"no device here is {uuid or bus_id!r}")


def _row_at(gpu: int, instance: int | None) -> Any:
    frame = _frames.roster()
    gpus = _frames.nvidia_gpus(frame)
    if all(row.index != gpu for row in gpus):
        raise libnvml.NVMLError_InvalidArgument(f"there is no GPU {gpu} among {len(gpus)}")
    if instance is not None:
        frame = _frames.frame_with(_frames.ROSTER, gpu)
    if (row := _frames.row_of(frame, gpu, instance)) is None:
        divided = _frames.row_of(frame, gpu, None).mig_mode
        error = libnvml.NVMLError_NotSupported if divided is None else libnvml.NVMLError_NotFound
        raise error(f"GPU {gpu} has no MIG device {instance}")
    return row


def _of_driver(key: str) -> str | NaType:
    gpus = _frames.nvidia_gpus(_frames.frame_with(frozenset({f"gpus.{key}"}), recent=True))
    return next(filter(None, (getattr(gpu, key) for gpu in gpus)), NA)


def _runtime_libraries() -> Iterator[str]:
    homes = [*filter(None, map(os.environ.get, ("CUDA_PATH", "CUDA_HOME", "CUDA_ROOT")))]
    if os.name == "nt":
        folders = [
            *os.get_exec_path(),
            *(f"{home}/bin{sub}" for home in homes for sub in ("", "/x64")),
        ]
        patterns = [f"{glob.escape(folder)}/cudart64*.dll" for folder in folders if folder]
    else:
        yield from (f"libcudart.so{ending}" for ending in ("", ".13", ".12", ".11.0"))
        patterns = [
            f"{glob.escape(home)}/lib*/libcudart.so*" for home in (*homes, "/usr/local/cuda")
        ]
    for pattern in patterns:
        yield from sorted(glob.glob(pattern))


class Device(Figures):
    """A GPU or MIG device, by index, UUID or PCI address: `Device(0)`, `Device((0, 1))`,
    `Device(uuid=...)`. Each method reads when it is called, and gives `NA` for what is missing."""

    UUID_PATTERN: ClassVar[re.Pattern[str]] = re.compile(
        rf"^(?=GPU-|MIG-)(?:(?P<MigMode>MIG)-)?(?:(?P<GpuUuid>GPU)-)?(?P<UUID>{_HEX})"
        r"(?(MigMode)(?(GpuUuid)/(?P<GpuInstanceId>\d+)/(?P<ComputeInstanceId>\d+)))$"
    )
    GPU_PROCESS_CLASS: ClassVar[type[GpuProcess]] = GpuProcess
    SNAPSHOT_KEYS: ClassVar[list[str]] = (  # noqa: SIM905
        "name uuid bus_id memory_info memory_used memory_free memory_total memory_used_human "
        "memory_free_human memory_total_human memory_percent memory_usage utilization_rates "
        "gpu_utilization memory_utilization encoder_utilization decoder_utilization clock_infos "
        "max_clock_infos clock_speed_infos sm_clock memory_clock fan_speed temperature power_usage "
        "power_limit power_status pcie_throughput pcie_tx_throughput pcie_rx_throughput "
        "pcie_tx_throughput_human pcie_rx_throughput_human display_active display_mode "
        "current_driver_model persistence_mode performance_state "
        "total_volatile_uncorrected_ecc_errors compute_mode cuda_compute_capability mig_mode"
    ).split()
    cuda: ClassVar[type[CudaDevice]]

    _cuda_index: int | None = None

    def __new__(
        cls, index: Index | str | None = None, *, uuid: str | None = None, bus_id: str | None = None
    ) -> Any:
        if sum(given is not None for given in (index, uuid, bus_id)) != 1:
            raise TypeError("a device is named by exactly one of `index`, `uuid` and `bus_id`")
        is_mig = isinstance(index, tuple) or is_mig_device_uuid(uuid or str(index))
        return object.__new__(cls if cls is not Device else MigDevice if is_mig else PhysicalDevice)

    def __init__(
        self,
        index: Index | str | None = None,
        *,
        uuid: str | None = None,
        bus_id: str | None = None,
    ) -> None:
        if isinstance(index, str):
            if not self.UUID_PATTERN.match(index):
                raise TypeError(f"`index` is a number, a pair of them or a UUID; not {index!r}")
            index, uuid = None, index
        if isinstance(index, tuple) and len(index) != 2:
            raise TypeError(f"a MIG device's index is a pair of numbers, not {index!r}")
        if index is None:
            is_mig = is_mig_device_uuid(uuid)
            frame = _frames.frame_with(_frames.ROSTER) if is_mig else _frames.roster()
            self._gpu, self._instance = _look_up(frame, uuid, bus_id)
        elif isinstance(index, tuple):
            self._gpu, self._instance = map(operator.index, index)
        else:
            self._gpu, self._instance = operator.index(index), None
        row = _row_at(self._gpu, self._instance)
        self._uuid: str | None = row.uuid
        self._constants: dict[str, object] = {}
        self._keep_constants(row)

    def _keep_constants(self, row: object) -> None:
        for key, value in vars(row).items():
            if value is not None and _CONSTANT.fullmatch(key):
                self._constants[key] = value

    def _row_in(self, frame: Frame) -> Any:
        """None once the GPU was divided anew, as another MIG device may then have our index."""
        row = _frames.row_of(frame, self._gpu, self._instance)
        is_other = self._instance is not None and row is not None and row.uuid != self._uuid
        return None if is_other else row

    def _values(self, table: str, keys: list[str]) -> dict[str, Any]:
        fields = frozenset(f"{table}.{key}" for key in keys)
        is_alone = table == "gpus" and _frames.held(fields, self._gpu) is None
        if is_alone and (values := _single.figures(self._gpu, keys)) is not None:
            return values
        row = self._row_in(_frames.frame_with(fields, self._gpu))
        return vars(row) if row else {}

    def _read(self, *keys: str) -> list[Any]:
        table, has = ("gpus", None) if self._instance is None else ("instances", _INSTANCE_KEYS)
        asked = [key for key in keys if has is None or key in has]
        changing = [key for key in asked if key not in self._constants]
        values = self._values(table, changing) if changing else {}
        found = []
        for key in keys:
            value = values.get(key)
            if value is None:
                value = self._constants.get(key, NA)
            elif key not in self._constants and _CONSTANT.fullmatch(key):
                self._constants[key] = value
            found.append(value)
        return found

    def _identity(self) -> tuple[object, ...]:
        return self.index, self._uuid if self.is_mig_device() else None

    def __eq__(self, other: object) -> bool:
        return (
            self._identity() == other._identity() if isinstance(other, Device) else NotImplemented
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[type[Device], tuple[Index]]:
        return type(self), (self.index,)

    def __repr__(self) -> str:
        shown = f"index={self.index}, name={self.name()!r}"
        return f"{type(self).__name__}({shown}, total_memory={self.memory_total_human()})"

    # ---- The driver, and finding devices ----

    @staticmethod
    def driver_version() -> str | NaType:
        """As "590.48.01"."""
        return _of_driver("driver_version")

    @staticmethod
    def cuda_driver_version() -> str | NaType:
        """The newest CUDA version that the driver supports."""
        return _of_driver("cuda_version")

    max_cuda_version = cuda_driver_version

    @staticmethod
    def cuda_runtime_version() -> str | NaType:
        """Of the CUDA runtime library that the loader finds, or else of the installed toolkit."""
        for name in _runtime_libraries():
            with contextlib.suppress(OSError, AttributeError):
                number = ctypes.c_int()
                if ctypes.CDLL(name).cudaRuntimeGetVersion(ctypes.byref(number)) == 0:
                    return f"{number.value // 1000}.{number.value % 1000 // 10}"
        return NA

    cudart_version = cuda_runtime_version

    @classmethod
    def count(cls) -> int:
        """Raises `NVMLError` where the driver is absent or will not start."""
        return len(_frames.nvidia_gpus(_frames.roster()))

    @classmethod
    def is_available(cls) -> bool:
        """Whether there is a working driver, and a device of this kind."""
        with contextlib.suppress(libnvml.NVMLError):
            return cls.count() > 0
        return False

    @classmethod
    def all(cls: type[Kind]) -> list[Kind]:
        """Every device of this kind; none without a working driver."""
        return cls.from_indices()

    @classmethod
    def from_indices(cls: type[Kind], indices: int | Iterable[Any] | None = None) -> list[Kind]:
        """The devices with these indices, or all."""
        try:
            wanted = cls._indices() if indices is None else indices
        except libnvml.NVMLError:
            return []
        return [cls(index) for index in ([wanted] if isinstance(wanted, int) else wanted)]

    @classmethod
    def _indices(cls) -> list[Any]:
        return [gpu.index for gpu in _frames.nvidia_gpus(_frames.roster())]

    @staticmethod
    def from_cuda_indices(cuda_indices: int | Iterable[int] | None = None) -> list[CudaDevice]:
        """The devices that CUDA numbers so, or all that it sees."""
        return CudaDevice.from_indices(cuda_indices)

    @staticmethod
    def from_cuda_visible_devices() -> list[CudaDevice]:
        """All that CUDA sees, in its order."""
        return CudaDevice.all()

    parse_cuda_visible_devices = staticmethod(parse_cuda_visible_devices)
    normalize_cuda_visible_devices = staticmethod(normalize_cuda_visible_devices)

    # ---- One device ----

    @property
    def index(self) -> Any:
        """As in nvidia-smi; for a MIG device, its GPU's and its own."""
        return self._gpu if self._instance is None else (self._gpu, self._instance)

    nvml_index = index

    @property
    def physical_index(self) -> int:
        """The index of the GPU that it is, or is part of."""
        return self._gpu

    @property
    def cuda_index(self) -> int:
        """Raises `RuntimeError` for one that CUDA does not see."""
        if self._cuda_index is None:
            visible = parse_cuda_visible_devices()
            if self.index not in visible:
                raise RuntimeError(f"CUDA Error: device {self.index} is not among {visible}")
            self._cuda_index = visible.index(self.index)
        return self._cuda_index

    def name(self) -> str | NaType:
        """The product's name, or an error's where the GPU was lost before it told that."""
        name, state = self._constants.get("name"), "ok"
        if name is None:
            name, state = self._read("name", "state")
        return "ERROR: GPU is Lost" if name is NA and state == "lost" else name or NA  # type: ignore[return-value]

    def is_mig_device(self) -> bool:
        """Whether it is a part of a GPU."""
        return self._instance is not None

    def is_mig_mode_enabled(self) -> bool:
        """Whether it is divided into MIG devices."""
        return self.mig_mode() == "Enabled"

    def is_leaf_device(self) -> bool:
        """Whether a program can run on it as it is."""
        return not self.is_mig_mode_enabled()

    def max_mig_device_count(self) -> int:
        """How many MIG devices it could hold."""
        return int(self._read("mig_slot_count")[0])

    def mig_devices(self) -> list[MigDevice]:
        """Its parts; none unless it is a divided GPU."""
        if self.is_mig_device() or isinstance(self, CudaDevice):
            return []
        with _frames.holding(_frames.ROSTER, self._gpu) as frame:
            return [MigDevice((self._gpu, part.index)) for part in self._row_in(frame).instances]

    def to_leaf_devices(self) -> list[Device]:
        """Itself, or its MIG devices if it is divided."""
        whole = isinstance(self, CudaDevice) or self.is_leaf_device()
        return [self] if whole else [*self.mig_devices()]

    def processes(self) -> dict[int, GpuProcess]:
        """Those on it now, by PID, each with its GPU figures renewed."""
        with _frames.holding(_frames.PROCESSES | _frames.ROSTER, self._gpu) as frame:
            return self.GPU_PROCESS_CLASS._all_on(self, frame)

    @contextlib.contextmanager
    def oneshot(self) -> Iterator[None]:
        """Within it, this thread's calls on the device share one sample."""
        with _frames.holding(_frames.CHEAP, self._gpu):
            yield

    def as_snapshot(self) -> Snapshot:
        """The figures in `SNAPSHOT_KEYS`, of one sample."""
        with _frames.holding(_frames.FOR_SNAPSHOTS, self._gpu):
            figures = {key: getattr(self, key)() for key in self.SNAPSHOT_KEYS}
        return Snapshot(self, index=self.index, physical_index=self._gpu, **figures)


_INSTANCE_KEYS = frozenset(Instance.__annotations__)


class PhysicalDevice(Device):
    """A whole GPU."""

    def mig_device(self, mig_index: int) -> MigDevice:
        """Its part with that index."""
        return MigDevice((self._gpu, mig_index))


class MigDevice(Device):
    """A part of a GPU. It has memory and processes; sensors and clocks are its `parent`'s."""

    SNAPSHOT_KEYS: ClassVar[list[str]] = [
        *Device.SNAPSHOT_KEYS,
        "gpu_instance_id",
        "compute_instance_id",
    ]

    def __init__(self, index: Index | str | None = None, *, uuid: str | None = None) -> None:
        super().__init__(index, uuid=uuid)
        if self._instance is None:
            raise libnvml.NVMLError_InvalidArgument(f"GPU {self._gpu} is no MIG device")

    @classmethod
    def count(cls) -> int:
        """On all GPUs together."""
        return len(cls.all())

    @classmethod
    def _indices(cls) -> list[Any]:
        gpus = _frames.nvidia_gpus(_frames.frame_with(_frames.ROSTER))
        return [(gpu.index, part.index) for gpu in gpus for part in gpu.instances]

    @property
    def mig_index(self) -> int:
        """Its index on its GPU."""
        return self._instance or 0

    @property
    def parent(self) -> PhysicalDevice:
        """The GPU that it is part of."""
        return PhysicalDevice(self._gpu)

    gpu_instance_id = figure("gpu_instance_id", int)
    compute_instance_id = figure("compute_instance_id", int)

    def as_snapshot(self) -> Snapshot:
        """With `mig_index` too."""
        snapshot = super().as_snapshot()
        snapshot.mig_index = self.mig_index
        return snapshot


def _visible_at(cuda_index: object) -> Any:
    visible = parse_cuda_visible_devices()
    if not isinstance(cuda_index, int) or cuda_index not in range(len(visible)):
        raise RuntimeError(f"CUDA Error: there is no device {cuda_index!r} among {len(visible)}")
    return visible[cuda_index]


class CudaDevice(Device):
    """A device by CUDA's numbering, which follows CUDA_VISIBLE_DEVICES."""

    def __new__(
        cls,
        cuda_index: int | None = None,
        *,
        nvml_index: Index | None = None,
        uuid: str | None = None,
    ) -> Any:
        if cuda_index is not None and nvml_index is None and uuid is None:
            nvml_index = _visible_at(cuda_index)
        if (nvml_index is None) == (uuid is None):
            raise TypeError("a device is named by `cuda_index`, or one of `nvml_index` and `uuid`")
        is_mig = isinstance(nvml_index, tuple) or is_mig_device_uuid(uuid)
        return object.__new__(CudaMigDevice if cls is CudaDevice and is_mig else cls)

    def __init__(
        self,
        cuda_index: int | None = None,
        *,
        nvml_index: Index | None = None,
        uuid: str | None = None,
    ) -> None:
        by_cuda_index = nvml_index is None and uuid is None
        super().__init__(_visible_at(cuda_index) if by_cuda_index else nvml_index, uuid=uuid)
        self._cuda_index = self.cuda_index if cuda_index is None else cuda_index

    @classmethod
    def count(cls) -> int:
        """How many CUDA sees."""
        return len(parse_cuda_visible_devices())

    @classmethod
    def _indices(cls) -> list[Any]:
        return [*range(cls.count())]

    def _identity(self) -> tuple[object, ...]:
        return self._cuda_index, *super()._identity()

    def __reduce__(self) -> tuple[type[Device], tuple[Index]]:
        return type(self), (self.cuda_index,)

    def __repr__(self) -> str:
        shown = f'cuda_index={self.cuda_index}, nvml_index={self.index}, name="{self.name()}"'
        return f"{type(self).__name__}({shown}, total_memory={self.memory_total_human()})"

    def as_snapshot(self) -> Snapshot:
        """With `cuda_index` too."""
        snapshot = super().as_snapshot()
        snapshot.cuda_index = self.cuda_index
        return snapshot


class CudaMigDevice(CudaDevice, MigDevice):
    """A MIG device by CUDA's numbering."""


Device.cuda = CudaDevice
