"""The joules that this CPU package uses for some work. It needs no GPU.

It is written for Zeus: only the two imports have `ergtop.` before them.
"""

from ergtop.zeus.device.cpu import get_current_cpu_index
from ergtop.zeus.monitor import ZeusMonitor

if __name__ == "__main__":
    package = get_current_cpu_index()
    monitor = ZeusMonitor(cpu_indices=[package])

    monitor.begin_window("squares")
    sum(number * number for number in range(5_000_000))
    measurement = monitor.end_window("squares")

    assert measurement.cpu_energy is not None
    print(f"CPU package {package}: {measurement.cpu_energy[package]:.3f} J", end=" ")
    print(f"in {measurement.time:.3f} s")
