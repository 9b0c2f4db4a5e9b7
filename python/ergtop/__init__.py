"""Who is using this machine's GPUs, and what that costs in energy.

    frame = ergtop.snapshot()

    with ergtop.Meter(gpus=[0]) as meter:
        with meter.window("step") as step:
            train_one_step()
        print(step.energy_j)

Each name, and the C library behind it, is loaded when it is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._cpu import current_cpu_index
    from ._errors import Error, OptionError, TooFewGpusError, UnavailableError, WaitTimeoutError
    from ._meter import Meter, Window
    from ._monitor import Monitor, snapshot
    from ._optimizer import PowerLimitOptimizer
    from ._result import CpuEnergy, GpuEnergy, Result
    from ._rows import Cpu, Frame, Gpu, Host, Instance, Node, Notice, Process, Rail, Total, Xid
    from ._select import SelectedDevice, Selection, select

    __version__: str

__all__ = [
    "Cpu",
    "CpuEnergy",
    "Error",
    "Frame",
    "Gpu",
    "GpuEnergy",
    "Host",
    "Instance",
    "Meter",
    "Monitor",
    "Node",
    "Notice",
    "OptionError",
    "PowerLimitOptimizer",
    "Process",
    "Rail",
    "Result",
    "SelectedDevice",
    "Selection",
    "TooFewGpusError",
    "Total",
    "UnavailableError",
    "WaitTimeoutError",
    "Window",
    "Xid",
    "current_cpu_index",
    "select",
    "snapshot",
]

_HOMES = {
    "_cpu": "current_cpu_index",
    "_errors": "Error OptionError TooFewGpusError UnavailableError WaitTimeoutError",
    "_meter": "Meter Window",
    "_monitor": "Monitor snapshot",
    "_optimizer": "PowerLimitOptimizer",
    "_result": "CpuEnergy GpuEnergy Result",
    "_rows": "Cpu Frame Gpu Host Instance Node Notice Process Rail Total Xid",
    "_select": "SelectedDevice Selection select",
}


def _load(name: str) -> object:
    if name == "__version__":
        from ._native import version

        return version()
    for home, names in _HOMES.items():
        if name in names.split():
            found = globals()[name] = getattr(__import__(home, globals(), None, [name], 1), name)
            return found
    raise AttributeError(f"module 'ergtop' has no attribute {name!r}")


def __dir__() -> "list[str]":
    return [*__all__, "__version__"]


if not TYPE_CHECKING:
    __getattr__ = _load
