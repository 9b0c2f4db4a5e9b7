"""Asking one GPU, without a word to the others: for one figure, or for a frame of its own."""

from __future__ import annotations

import functools
import sys

from ... import _native
from ..._errors import UnavailableError
from ..._monitor import LONGEST_PAUSE_S, Monitor
from ..._readings import Sensors

# What the driver gives in one call.
_GAUGES = frozenset(
    "memory_used_bytes memory_free_bytes memory_reserved_bytes util_percent memory_util_percent "  # noqa: SIM905
    "encoder_percent decoder_percent graphics_clock_mhz sm_clock_mhz memory_clock_mhz "
    "video_clock_mhz fan_percent temperature_c power_w power_limit_w power_limit_set_w "
    "energy_counter_j persistence_mode".split()
)
# For a GPU without memory of its own, a frame has the host's.
_OR_THE_HOSTS = ("memory_used_bytes", "memory_free_bytes")


class _OneGpu(Monitor):
    def __init__(self, gpu: int) -> None:
        self._further = {"only": gpu}
        # Of the rates that two samples give, only Windows's use of a GPU is read from these.
        gap_s = None if sys.platform == "win32" else 0.001
        super().__init__(LONGEST_PAUSE_S, fields="time", sample=gap_s, on_demand=True)


@functools.cache
def monitor(gpu: int) -> Monitor:
    return _OneGpu(gpu)


@functools.cache
def _sensors() -> Sensors | None:
    try:
        return Sensors(None, [], numbering="frame", polling="off")
    except UnavailableError:  # as when another vendor's driver will not start
        return None


def figures(gpu: int, keys: list[str]) -> dict[str, float] | None:
    """Those of these keys that are known, each read now. None where it takes a frame to tell."""
    sensors = _sensors() if _GAUGES.issuperset(keys) else None
    if sensors is None or gpu not in sensors.gpus:
        return None
    found = {}
    for key in keys:
        status, value = sensors.read(b"gpus", sensors.gpus.index(gpu), key.encode())
        if status == _native.OK:
            found[key] = value if key.endswith(("_w", "_j")) else int(value)
        elif status == _native.STALLED:
            break
        elif status == _native.UNSUPPORTED and key in _OR_THE_HOSTS:
            return None
    return found
