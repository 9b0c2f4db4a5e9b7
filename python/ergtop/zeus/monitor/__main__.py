"""`python -m ergtop.zeus.monitor energy|power`, which measure until Ctrl-C."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import sys
import time

from ..exception import ZeusBaseError
from .energy import ZeusMonitor, _final
from .power import PowerDomain, PowerMonitor


def energy(gpu_indices: list[int] | None = None) -> None:
    monitor = ZeusMonitor(gpu_indices)
    if not (monitor.gpu_indices or monitor.cpu_indices):
        raise RuntimeError("There is no energy sensor to read; `ergtop doctor` says why.")
    monitor.begin_window("all")
    with contextlib.suppress(KeyboardInterrupt):
        print("Measuring until Ctrl-C.", file=sys.stderr, flush=True)
        while True:
            time.sleep(3600)
    print("Total energy (J):", _final(monitor.end_window("all")))


def _named(figures: dict[int, float]) -> dict[str, float]:
    return {f"GPU{index}": figure for index, figure in figures.items()}


def power(
    gpu_indices: list[int] | None = None,
    update_period: float = 1.0,
    power_domain: str = "device_instant",
) -> None:
    domain = PowerDomain(power_domain)
    monitor = PowerMonitor(gpu_indices, update_period, 1, [domain])
    start = time.time()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(update_period)
            watts = monitor.get_power(power_domain=domain)
            print(datetime.datetime.now(), _named(watts) if watts else "unknown", flush=True)
    end = time.time()
    monitor.stop()
    print("\nTotal time (s):", end - start)
    if domain != PowerDomain.MEMORY_AVERAGE and (joules := monitor.get_energy(start, end)):
        print("Total energy (J):", _named(joules))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m ergtop.zeus.monitor")
    commands = parser.add_subparsers(required=True, dest="command")
    of_energy = commands.add_parser("energy", help="print the time and energy until Ctrl-C")
    of_power = commands.add_parser("power", help="print watts until Ctrl-C, and then the energy")
    for each in (of_energy, of_power):
        each.add_argument(
            "--gpu-indices", nargs="+", type=int, metavar="I", help="CUDA's (default: all)"
        )
    of_power.add_argument(
        "--update-period", type=float, default=1.0, metavar="S", help="between lines (default: 1)"
    )
    of_power.add_argument(
        "--power-domain", choices=[one.value for one in PowerDomain], default="device_instant"
    )
    return parser


if __name__ == "__main__":
    options = vars(_parser().parse_args())
    try:
        (energy if options.pop("command") == "energy" else power)(**options)
    except (ZeusBaseError, ValueError, IndexError, RuntimeError) as error:
        sys.exit(f"ergtop: {error}")
