"""Watts and joules per process, through the whole program."""

import pytest
from harness import cards
from harness.frames import said, why
from harness.powercap import Powercap
from harness.standin import MIB

PARTS = ("idle_energy_j", "process_energy_j", "unattributed_energy_j")


def adds_up(device):
    return sum(device[part] for part in PARTS) == pytest.approx(device["energy_j"], abs=0.002)


def test_jobs_that_share_a_gpu_each_get_their_share(machine, children, ergtop):
    gpu = machine.add(cards.h100(util_percent=95, power_mw=500_000))
    gpu.add_process(children.sleeping(), sm_percent=60)
    encoding = gpu.add_process(children.sleeping(), sm_percent=5, encoder_percent=20)
    stream = ergtop.follow("--idle-power", 100)
    first = stream.next()
    assert [row["power_w"] for row in first["processes"]] == [300, 100]
    assert why(first["processes"][0], "energy_j") == "too_soon"

    frame = stream.until(lambda frame: frame["gpus"][0]["energy_j"])
    large, small = (row["energy_j"] for row in frame["processes"])
    assert large == pytest.approx(3 * small, abs=0.01)
    assert adds_up(frame["gpus"][0]) and frame["gpus"][0]["unattributed_energy_j"] == 0
    assert frame["gpus"][0]["idle_energy_j"] == pytest.approx(100 * frame["elapsed_s"], rel=0.3)

    encoding.remove()
    frame = stream.until(lambda frame: len(frame["processes"]) == 1)
    [user] = [total for total in frame["totals"] if total["by"] == "user"]
    assert user["gpu_energy_j"] == frame["gpus"][0]["process_energy_j"]
    assert user["gpu_energy_j"] >= frame["processes"][0]["energy_j"] + small - 0.002


def test_the_idle_power_is_learnt_or_said_to_be_unknown(machine, children, ergtop):
    machine.add(cards.h100())
    machine.add(cards.h100(True)).add_process(children.sleeping(), sm_percent=99)
    frame = ergtop.frame()
    free, busy = frame["gpus"]
    assert (free["idle_power_w"], why(busy, "idle_power_w")) == (69.85, "too_soon")
    assert frame["processes"][0]["power_w"] == busy["power_w"]


def test_mps_clients_and_their_server_are_not_given_the_devices_figure(machine, children, ergtop):
    gpu = machine.add(cards.h100(True))
    gpu.add_process(children.sleeping(name="nvidia-cuda-mps-server"), sm_percent=99)
    for _ in range(2):
        gpu.add_process(children.sleeping(), type="M", memory_bytes=900 * MIB)
    frame = ergtop.frame()
    assert frame["gpus"][0]["attribution"] == "none"
    assert [why(row, "power_w") for row in frame["processes"]] == ["unsupported"] * 3


def test_work_by_somebody_who_is_not_listed_is_not_ours(machine, children, ergtop):
    gpu = machine.add(cards.h100(True, power_mw=500_000))
    gpu.add_process(children.sleeping(), sm_percent=10)
    gpu.add_process(5_000_000, type="", sm_percent=90)
    assert ergtop.frame()["processes"][0]["power_w"] == 50


def test_a_gpu_without_a_counter_is_integrated(machine, ergtop):
    machine.add(cards.h100(power_mw=200_000, energy_mj=None))
    frame = ergtop.follow().until(lambda frame: frame["gpus"][0]["energy_j"])
    assert frame["gpus"][0]["energy_method"] == "integrated"
    assert frame["gpus"][0]["energy_j"] == pytest.approx(200 * frame["elapsed_s"], abs=0.5)


def test_cpu_packages_are_in_the_frame_and_add_up(machine, children, ergtop, tmp_path):
    rapl = Powercap(tmp_path)
    rapl.zone("0", "package-0", watts=120)
    rapl.zone("0:0", "dram", watts=15)
    machine.add(cards.h100()).add_process(children.spinning())

    # A reading can fall between the two files' steps, which time evens out.
    def is_in_proportion(frame):
        [package] = frame["cpus"]
        dram_j = package["dram_energy_j"]
        return dram_j and package["energy_j"] == pytest.approx(8 * dram_j, rel=0.2)

    with rapl.running():
        frame = ergtop.follow("--sysfs", tmp_path).until(is_in_proportion)
    [package], [process] = frame["cpus"], frame["processes"]
    assert adds_up(package) and package["whole_host"] is False
    assert 0 < process["cpu_energy_j"] == package["process_energy_j"]


def test_only_those_who_ask_for_cpu_energy_hear_that_there_is_none(machine, children, ergtop):
    machine.add(cards.h100()).add_process(children.sleeping())
    frame = ergtop.frame()
    assert (frame["cpus"], why(frame["processes"][0], "cpu_energy_j")) == ([], "unsupported")
    assert "no CPU energy" in said(frame)
    assert "CPU energy" not in ergtop.run("-1").stdout


def test_a_wrong_idle_power_is_refused(ergtop):
    assert "takes watts" in ergtop.run("--idle-power", "70W", status=2).stderr
