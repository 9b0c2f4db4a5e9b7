"""ergtop.zeus in Windows's Python under Wine, and in a WSL whose ergtop.exe runs there."""

import contextlib

from harness import cards
from harness.meters import INTEL, add_counters, add_meters
from harness.python import Python
from harness.wine import windows_path
from harness.wine_python import *  # noqa: F403
from harness.zeus import assert_example_reads
from test_windows_energy import in_wsl  # noqa: F401
from test_zeus import CROWD, INTERRUPTED, INTERRUPTED_ROWS, SETUP, WORKERS, assert_logged, rows


def test_the_example_on_the_energy_meters(python, machine):
    machine.remove_library()
    add_meters(machine, INTEL)
    assert_example_reads(python, 0, 45)


def test_the_example_on_the_performance_counters(python, machine):
    add_counters(machine, {"rapl_package0_pkg": 28})
    assert_example_reads(python, 0, 28)


def test_the_example_under_wsl(machine, in_wsl, tmp_path):  # noqa: F811
    add_meters(machine, INTEL)
    linux = in_wsl()
    # Wine does not start under the sanitizer that Python needs.
    script = tmp_path / "ergtop.exe"
    script.write_text(script.read_text().replace("\n", "\nunset LD_PRELOAD\n", 1))
    with contextlib.closing(Python(linux, tmp_path)) as python:
        python.argv = [*linux.prefix, *python.argv]
        assert_example_reads(python, 0, 45)


def test_the_device_layer(python, machine):
    machine.add(cards.rtx_2080_super_wddm())
    add_meters(machine, INTEL)
    code = """
from ergtop.zeus.device.cpu.emi import get_current_emi_cpu_index
show([get_current_emi_cpu_index(), get_current_cpu_index(4), get_gpus().get_gpu_temperature(0),
      get_cpus().get_total_energy_consumption(0).dram_mj > 0,
      TemperatureMonitor().get_temperature()])
"""
    assert python(SETUP + code) == [0, 0, 40, True, {"0": 40}]


def test_threads_and_spawned_processes_share_a_log(python, machine, tmp_path):
    machine.add(cards.h100(power_mw=200_000))
    assert python(SETUP + WORKERS, windows_path(tmp_path / "log.csv"), "spawn") == [0] * 5
    assert len(rows(tmp_path / "log.csv")) == 56


def test_rows_that_processes_add_at_once_are_all_there_and_final(python, machine, tmp_path):
    machine.add(cards.h100(power_mw=200_000))
    log = tmp_path / "log.csv"
    assert_logged(log, python(SETUP + CROWD, windows_path(log), "spawn"))


def test_a_signal_handler_may_log_and_wait_for_a_worker_that_does(python, machine, tmp_path):
    machine.add(cards.h100(power_mw=200_000))
    assert python(SETUP + INTERRUPTED, windows_path(tmp_path / "log.csv"))
    assert [row[1] for row in rows(tmp_path / "log.csv")] == INTERRUPTED_ROWS
