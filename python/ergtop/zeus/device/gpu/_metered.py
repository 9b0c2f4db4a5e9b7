"""GPUs of any vendor, read through the library."""

from __future__ import annotations

from collections.abc import Sequence

from .... import Error, GpuEnergy, _native
from ...._hold import Hold
from ..._sensors import Sensors
from . import _errors as errors
from .common import GPU, GPUs

_ERRORS = {
    _native.UNSUPPORTED: errors.ZeusGPUNotSupportedError,
    _native.DENIED: errors.ZeusGPUNoPermissionError,
    _native.STALLED: errors.ZeusGPUTimeoutError,
    _native.LOST: errors.ZeusGPULostError,
    _native.INVALID: errors.ZeusGPUInvalidArgError,
}


class MeteredGPU(GPU):
    def __init__(self, sensors: Sensors, row: int, about: GpuEnergy) -> None:
        super().__init__(about.index)
        self._sensors, self._row, self._about = sensors, row, about
        self._hold: Hold | None = None

    def _read(self, key: str) -> float:
        status, value = self._sensors.read(b"gpus", self._row, key.encode())
        if status != _native.OK:
            message = f"GPU {self.gpu_index} gives no {key}: {_native.status_name(status)}"
            raise _ERRORS.get(status, errors.ZeusGPUUnknownError)(message)
        return value

    def _thousandths(self, key: str) -> int:
        return round(self._read(key) * 1000)

    def get_name(self) -> str:
        if self._about.name is None:
            self._read("power_limit_w")  # raises the cause, if the whole GPU is in trouble
            raise errors.ZeusGPUUnknownError(f"GPU {self.gpu_index} gave no name")
        return self._about.name

    def get_power_management_limit(self) -> int:
        try:
            return self._thousandths("power_limit_set_w")
        except errors.ZeusGPUNotSupportedError:
            return self._thousandths("power_limit_w")

    def get_power_management_limit_constraints(self) -> tuple[int, int]:
        return self._thousandths("power_limit_min_w"), self._thousandths("power_limit_max_w")

    def set_power_management_limit(self, power_limit_mw: int, block: bool = True) -> None:
        try:
            if self._hold is None or not self._hold.is_open:
                self._hold = Hold([self.gpu_index], numbering="frame")
            self._hold.set(power_limit_mw / 1000)
        except Error as error:
            kinds = {_native.status_name(status): kind for status, kind in _ERRORS.items()}
            raise kinds.get(error.reason, errors.ZeusGPUUnknownError)(str(error)) from error

    def reset_power_management_limit(self, block: bool = True) -> None:
        if self._hold is not None:
            self._hold.close()

    def get_persistence_mode(self) -> bool:
        return bool(self._read("persistence_mode"))

    def get_instant_power_usage(self) -> int:
        return self._thousandths("instant_power_w")

    def get_average_power_usage(self) -> int:
        return self._thousandths("average_power_w")

    def get_average_memory_power_usage(self) -> int:
        return self._thousandths("memory_power_w")

    def supports_get_total_energy_consumption(self) -> bool:
        try:
            self.get_total_energy_consumption()
        except errors.ZeusGPUNotSupportedError:
            return False
        return True

    def get_total_energy_consumption(self) -> int:
        return self._thousandths("energy_counter_j")

    def get_gpu_temperature(self) -> int:
        return round(self._read("temperature_c"))


class MeteredGPUs(GPUs):
    """It calls the driver only when it is asked something."""

    def __init__(self, ensure_homogeneous: bool = False) -> None:
        try:
            sensors = Sensors(None, [], polling="off")
        except Error as error:
            raise errors.ZeusGPUInitError(str(error)) from error
        if not sensors.gpus:
            sensors.close()
            raise errors.ZeusGPUInitError(sensors.why_none("GPU"))
        rows = enumerate(sensors._about_gpus)
        self._gpus = [MeteredGPU(sensors, row, about) for row, about in rows]
        if ensure_homogeneous:
            self.refuse_mixed_models()

    @property
    def gpus(self) -> Sequence[GPU]:
        return self._gpus

    def refuse_mixed_models(self) -> None:
        if len(names := {gpu.get_name() for gpu in self._gpus}) > 1:
            raise errors.ZeusGPUHeterogeneousError(f"The GPUs differ: {', '.join(sorted(names))}")
