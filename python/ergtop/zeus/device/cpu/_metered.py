"""CPU packages, read through the library by the best way that the system has."""

from __future__ import annotations

import time
from collections.abc import Sequence

from .... import _native
from ..._sensors import Reading, Sensors
from .common import (
    CPU,
    CpuDramMeasurement,
    CPUs,
    ZeusCPUInitError,
    ZeusCPUNoPermissionError,
    ZeusCPUNotFoundError,
)

_FIRST_STEP_PATIENCE_S = 5


class MeteredCPU(CPU):
    def __init__(self, sensors: Sensors, row: int) -> None:
        super().__init__(sensors.cpus[row])
        self._sensors, self._row = sensors, row

    def _read(self, table: bytes) -> Reading:
        """Waits only for a counter's very first step."""
        until = time.monotonic() + _FIRST_STEP_PATIENCE_S
        while True:
            found = self._sensors.read(table, self._row, b"energy_counter_j")
            if found.status != _native.TOO_SOON or time.monotonic() > until:
                return found
            time.sleep(0.002)

    def _millijoules(self, found: Reading) -> float:
        if found.status == _native.OK:
            return found.value * 1000
        kind = ZeusCPUNoPermissionError if found.status == _native.DENIED else ZeusCPUNotFoundError
        raise kind(f"CPU {self.cpu_index} gives no energy: {_native.status_name(found.status)}")

    def get_total_energy_consumption(self) -> CpuDramMeasurement:
        dram = self._read(b"dram")
        dram_mj = None if dram.status == _native.UNSUPPORTED else self._millijoules(dram)
        return CpuDramMeasurement(self._millijoules(self._read(b"cpus")), dram_mj)

    def supports_get_dram_energy_consumption(self) -> bool:
        return self._read(b"dram").status != _native.UNSUPPORTED


class MeteredCPUs(CPUs):
    def __init__(self) -> None:
        sensors = Sensors([], None, polling="off")
        if not sensors.cpus:
            sensors.close()
            denied = any(notice.status == "denied" for notice in sensors.notices)
            kind = ZeusCPUNoPermissionError if denied else ZeusCPUInitError
            raise kind(sensors.why_none("sensor of CPU energy"))
        self._cpus = [MeteredCPU(sensors, row) for row in range(len(sensors.cpus))]

    @property
    def cpus(self) -> Sequence[CPU]:
        return self._cpus
