"""The Python package in Windows's Python, under Wine."""

from harness import cards
from harness.meters import add_meters
from harness.wine_python import *  # noqa: F403


def test_frames_windows_and_selections_in_a_spawned_worker_too(python, machine, children):
    machine.add(cards.h100(power_mw=100_000)).add_process(children.spinning(), memory_bytes=2**30)
    machine.add(cards.h100(power_mw=200_000))
    frame, result, chosen = python("""
        import os, time, ergtop
        from concurrent.futures import ProcessPoolExecutor

        def measure(meter):
            with meter.window() as window:
                time.sleep(0.05)
            return window

        if __name__ == "__main__":
            os.environ["CUDA_VISIBLE_DEVICES"] = "1"
            with ergtop.Meter(cpus=[]) as meter, ProcessPoolExecutor(1) as pool:
                assert measure(meter).includes == ["gpu1"]
                result = pool.submit(measure, meter).result()
            with ergtop.select(1, reserve=True) as first:
                show([ergtop.snapshot(), result, first + ergtop.select()])
    """)
    assert frame["host"]["platform"] == "windows" and frame["processes"][0]["cpu_percent"] > 0
    assert abs(result["gpu_energy_j"]["0"] - 200 * result["elapsed_s"]) <= result["uncertainty_j"]
    assert chosen == [1, 0]


def test_the_current_packages_energy(python, machine):
    add_meters(machine, {"RAPL_Package0_PKG": 45})
    result = python("""
        import time, ergtop
        with ergtop.Meter([], [ergtop.current_cpu_index()]) as meter, meter.window() as window:
            time.sleep(0.3)
        show(window.result())
    """)
    assert result["cpu_energy_j"]["0"] > 0 and result["cpus"][0]["source"] == "emi"
