"""Choosing GPUs, as `ergtop select` does."""

from __future__ import annotations

from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from . import _native
from ._errors import OptionError, TooFewGpusError
from ._native import NONE, OK, TOO_SOON, function
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

_WHY, _INT = (c_char_p, c_size_t), POINTER(c_int)
_open = function("erg_select_open", c_void_p, POINTER(c_char_p), *_WHY)
_wait = function("erg_select_wait", c_int, c_void_p, c_int, *_WHY)
_device = function("erg_select_device", c_int, c_void_p, c_size_t, _INT, _INT, POINTER(c_char_p))
_variable = function("erg_select_variable", c_int, c_void_p, POINTER(c_char_p), POINTER(c_char_p))
_close = function("erg_select_close", None, c_void_p)

_WHY_BYTES = 1 << 15  # a line for each device

# A reservation must outlast a Selection that the caller has read and dropped.
_reservations: set[_native.Handle] = set()


class SelectedDevice(Record):
    """A chosen GPU, by the frame's index; `instance` is that of a MIG device on it."""

    index: int
    instance: int | None
    uuid: str | None
    _headline = ("index", "instance", "uuid")


class Selection(list["int | str"]):
    """The best first: each GPU's index as in `snapshot()`, or a MIG device's UUID."""

    devices: list[SelectedDevice]
    variable: str
    _reservation: _native.Handle | None = None
    _numbering = "frame"  # for a Meter that is given this

    def __init__(
        self,
        devices: Iterable[SelectedDevice] = (),
        variable: str = "CUDA_VISIBLE_DEVICES",
        value: str | None = None,
    ) -> None:
        self.devices = list(devices)
        self.variable, self._value = variable, value
        super().__init__(
            device.index if device.instance is None else str(device.uuid) for device in self.devices
        )

    @property
    def visible_devices(self) -> str:
        """A value for the variable that `variable` names. For CUDA_VISIBLE_DEVICES it has UUIDs, as
        CUDA may count in another order."""
        own = ",".join(device.uuid or str(device.index) for device in self.devices)
        return self._value or own or "-1"

    def release(self) -> None:
        """Ends the reservation, if there is one."""
        if self._reservation:
            self._reservation.close()
            _reservations.discard(self._reservation)

    def __enter__(self) -> Selection:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __reduce__(self) -> tuple[type[Selection], tuple[list[SelectedDevice], str, str | None]]:
        return Selection, (self.devices, self.variable, self._value)


def _devices(pointer: int) -> list[SelectedDevice]:
    gpu, instance, uuid = c_int(), c_int(), c_char_p()
    found: list[SelectedDevice] = []
    while _device(pointer, len(found), gpu, instance, uuid) == OK:
        values = {
            "index": gpu.value,
            "instance": None if instance.value < 0 else instance.value,
            "uuid": uuid.value and uuid.value.decode(),
        }
        found.append(SelectedDevice._of({**values, "missing": {}}))
    return found


def _run(
    options: list[str], timeout_s: float | None
) -> tuple[_native.Handle, list[SelectedDevice], str]:
    """The open handle, those chosen, and why they are too few if they are."""
    why = _native.new_why(_WHY_BYTES)
    pointer = _open(_native.text_array(options), why, len(why))
    if not pointer:
        raise _native.open_failure(why)
    handle = _native.Handle(pointer, _close, "selection")
    try:
        with handle:
            for slice_ms in _native.slices_ms(timeout_s):
                if (status := _wait(pointer, slice_ms, why, len(why))) != TOO_SOON:
                    break
            # However short the wait, there is one look.
            while status == TOO_SOON and not why.value:
                status = _wait(pointer, _native.SLICE_MS, why, len(why))
            if status not in (OK, NONE, TOO_SOON):
                raise _native.failure(status, why)
            return handle, _devices(pointer), why.value.decode(errors="replace")
    except BaseException:
        handle.close()
        raise


def _spell_users(users: Iterable[str] | str | bool | None) -> list[str]:
    names: Iterable[str | bool | None]
    names = [users] if users is None or isinstance(users, (str, bool)) else users
    return [text for name in names for text in _native.spell_options({"account_as_free": name})]


def choose(
    account_as_free: Iterable[str] | bool = False, **options: object
) -> list[SelectedDevice]:
    """Takes the options of erg_select_open, and gives those that qualify even if too few."""
    handle, devices, _ = _run(_native.spell_options(options) + _spell_users(account_as_free), None)
    handle.close()
    return devices


def select(
    count: int | None = None,
    *,
    min_count: int | None = None,
    max_count: int | None = None,
    min_free_memory: int | str | None = None,
    min_total_memory: int | str | None = None,
    max_gpu_utilization: int | None = None,
    max_memory_utilization: int | None = None,
    tolerance: int = 0,
    account_as_free: Iterable[str] | bool = False,
    inherit: bool | str = False,
    vendor: str | None = None,
    sort: bool = True,
    wait: bool | float | None = False,
    interval: float | None = None,
    reserve: bool = False,
    sysfs: str | PathLike[str] | None = None,
    host_proc: str | PathLike[str] | None = None,
    demo: bool = False,
) -> Selection:
    """Chooses GPUs, the emptiest first, or raises TooFewGpusError. The arguments are the flags of
    `ergtop select`; a size is bytes, or text such as "8GiB".

    `wait` is True, or the most seconds to wait. With `reserve`, other selections pass the chosen
    over until `release()`, the end of a `with` block, or the end of this process.
    """
    if not isinstance(reserve, bool):
        raise OptionError("'reserve' is True or False: it lasts until release() or exit")
    wait = False if wait is None else wait
    options = {
        **dict(count=count, min_count=min_count, max_count=max_count, tolerance=tolerance),
        **dict(min_free_memory=min_free_memory, max_gpu_utilization=max_gpu_utilization),
        **dict(min_total_memory=min_total_memory, max_memory_utilization=max_memory_utilization),
        **dict(inherit=inherit, no_sort=not sort, wait=wait is not False, reserve=reserve),
        **dict(interval=interval, sysfs=sysfs, host_proc=host_proc, demo=demo, vendor=vendor),
    }
    spelled = _native.spell_options(options) + _spell_users(account_as_free)
    handle, devices, complaint = _run(spelled, None if isinstance(wait, bool) else wait)
    name, value = c_char_p(), c_char_p()
    with handle as pointer:
        _variable(pointer, name, value)
        selection = Selection(devices, (name.value or b"").decode(), (value.value or b"").decode())
    if reserve and not complaint:
        selection._reservation = handle
        _reservations.add(handle)
    else:
        handle.close()
    if complaint:
        raise TooFewGpusError(complaint, "none")
    return selection
