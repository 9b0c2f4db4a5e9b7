"""`NA`, units, formatting, and snapshots."""

from __future__ import annotations

import datetime
import math
import os
import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

from . import termcolor
from ._na import NA, NaType

__all__ = [
    "NA", "SIZE_UNITS", "UINT_MAX", "ULONGLONG_MAX", "GiB", "KiB", "MiB", "NaType", "NotApplicable",
    "NotApplicableType", "PiB", "Snapshot", "TiB", "boolify", "bytes2human", "colored",
    "human2bytes", "set_color", "timedelta2human", "utilization2string",
]  # fmt: skip

NotApplicable, NotApplicableType = NA, NaType
UINT_MAX, ULONGLONG_MAX = 2**32 - 1, 2**64 - 1
KiB, MiB, GiB, TiB, PiB = 1 << 10, 1 << 20, 1 << 30, 1 << 40, 1 << 50
SIZE_UNITS: dict[str | None, int] = {None: 1, "": 1, "B": 1}
SIZE_UNITS.update((f"{prefix}iB", 1024**power) for power, prefix in enumerate("KMGTP", 1))
SIZE_UNITS.update((f"{prefix}B", 1000**power) for power, prefix in enumerate("KMGTP", 1))

COLOR = termcolor.is_terminal()

# Below so many bytes, this unit and so many decimals.
_SIZE_STEPS = (
    (MiB, "KiB", 0),
    *((100 * MiB, "MiB", 2), (1000 * MiB, "MiB", 1), (20 * GiB, "MiB", 0)),
    *((100 * GiB, "GiB", 2), (1000 * GiB, "GiB", 1)),
    *((100 * TiB, "TiB", 2), (1000 * TiB, "TiB", 1)),
    *((100 * PiB, "PiB", 2), (math.inf, "PiB", 1)),
)
_SWITCHES = {
    **dict.fromkeys(("1", "true", "yes", "on", "enabled"), True),
    **dict.fromkeys(("0", "false", "no", "off", "disabled"), False),
}


def set_color(value: bool) -> None:
    """Turns colour on or off, for this process and, through the environment, its children."""
    global COLOR
    COLOR = bool(value)
    os.environ.pop("NO_COLOR" if COLOR else "FORCE_COLOR", None)
    os.environ["FORCE_COLOR" if COLOR else "NO_COLOR"] = "1"


def colored(
    text: object,
    /,
    color: str | None = None,
    on_color: str | None = None,
    attrs: Iterable[str] | None = None,
) -> str:
    """The text in colour, on a terminal or after `set_color(True)`."""
    return termcolor.colored(text, color, on_color, attrs, no_color=not COLOR)


def bytes2human(b: float | NaType, /, *, min_unit: int = 1) -> str:
    """As "1536MiB" or "79.65GiB", in no unit below `min_unit`."""
    try:
        count = b if isinstance(b, int) else round(float(b))
    except ValueError:
        return NA
    if count < KiB and min_unit < KiB:
        return f"{count}B"
    unit, decimals = next(
        (unit, decimals)
        for limit, unit, decimals in _SIZE_STEPS
        if count < limit and SIZE_UNITS[unit] >= min(min_unit, PiB)
    )
    size = count / SIZE_UNITS[unit]
    return f"{size:.{decimals}f}{unit}" if decimals else f"{round(size)}{unit}"


def human2bytes(s: int | str, /) -> int:
    """Reads "4GiB", "1.5 gb" or "500". Without the i, units are powers of 1000."""
    found = re.fullmatch(r"(?i)\s*\+?\s*(\d+(?:\.\d+)?)\s*([KMGTP]i?)?B?\s*", str(s))
    if not found:
        raise ValueError(f"{s!r} is not a size, such as '4GiB' or 1024")
    if isinstance(s, int):
        return s
    return int(float(found[1]) * SIZE_UNITS[f"{(found[2] or '').capitalize()}B"])


def timedelta2human(dt: float | datetime.timedelta | NaType, /, *, round: bool = False) -> str:
    """As "3:07" or "26:03:07", and from four days up, or with `round` from one, as "4.2 days"."""
    span = datetime.timedelta(seconds=dt) if isinstance(dt, (int, float)) else dt
    if not isinstance(span, datetime.timedelta):
        return NA
    if span.days >= (1 if round else 4):
        return f"{span.days + span.seconds / 86400:.1f} days"
    minutes, seconds = divmod(span // datetime.timedelta(seconds=1), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours > 0 else f"{minutes}:{seconds:02}"


def utilization2string(utilization: float | NaType, /) -> str:
    """As "87%", with one decimal for a float."""
    if isinstance(utilization, float):
        return f"{utilization:.1f}%"
    return f"{utilization}%" if isinstance(utilization, int) else NA


def boolify(string: str, /, default: object = None) -> bool:
    """Reads words such as "on" and "Disabled". Any other is `default`, or true unless empty."""
    return _SWITCHES.get(string.lower(), bool(string if default is None else default))


class Snapshot:
    """Figures of the object `real` at `timestamp`, as attributes and as items. One that was not
    taken then is fetched from `real` when it is first asked for, and kept."""

    real: Any
    timestamp: float
    _FIXED = ("real", "timestamp")

    def __init__(self, real: object, **items: Any) -> None:
        if "timestamp" in items:
            raise AttributeError("a snapshot's 'timestamp' cannot be set")
        vars(self).update(real=real, timestamp=time.time(), **items)

    def __getattr__(self, name: str) -> Any:
        # Pickling asks for these, and before there is a `real`.
        if name.startswith("__") or name in self._FIXED:
            raise AttributeError(name)
        found = getattr(self.real, name)
        return vars(self).setdefault(name, found() if callable(found) else found)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._FIXED:
            raise AttributeError(f"a snapshot's {name!r} cannot be set")
        super().__setattr__(name, value)

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except AttributeError:
            raise KeyError(name) from None

    __setitem__ = __setattr__

    def keys(self) -> Iterable[str]:
        """The names of the figures that it holds."""
        return {name: None for name in vars(self) if name not in self._FIXED}.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __hash__(self) -> int:
        return hash((self.real, self.timestamp))

    def __repr__(self) -> str:
        lines = (f"\n{name}={self[name]!r}," for name in ("real", *sorted(self)))
        body = "".join(lines).replace("\n", "\n    ")
        return f"{type(self.real).__name__}{type(self).__name__}({body}\n)"
