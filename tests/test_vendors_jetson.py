"""Jetson boards: load, unified memory, temperature, and rails that feed more than the GPU."""

import contextlib

import pytest
from harness import cards
from harness.frames import said, why
from harness.program import ROOT, strict_json
from harness.sysfs_gpus import GIB, Sysfs, Watch, write, write_all

NANO = [("VDD_IN", 1600), ("VDD_CPU_GPU_CV", 500), ("VDD_SOC", 300)]


@pytest.fixture
def sysfs(ergtop):
    return Sysfs(ergtop.env()["ERGTOP_SYSFS"])


def test_its_figures_and_its_rails(machine, ergtop, sysfs):
    machine.remove_library()
    sysfs.jetson(*NANO)
    frame = ergtop.frame("--fields", "default,rails")
    (gpu,) = frame["gpus"]
    keys = [
        "name",
        "vendor",
        "util_percent",
        "temperature_c",
        "sm_clock_mhz",
        "max_sm_clock_mhz",
        "power_w",
    ]
    assert [gpu[key] for key in keys] == [
        "NVIDIA Jetson Test Kit",
        "nvidia",
        44,
        49,
        625,
        1020,
        2.5,
    ]
    assert (
        gpu["memory_unified"] and gpu["memory_total_bytes"] == frame["host"]["memory_total_bytes"]
    )
    assert [(r["name"], r["power_w"], r["feeds_gpu"], r["shared"]) for r in gpu["rails"]] == [
        ("VDD_CPU_GPU_CV", 2.5, True, True),
        ("VDD_IN", 8, False, True),
        ("VDD_SOC", 1.5, False, False),
    ]
    promised = (ROOT / "tests/surface/json.txt").read_text().split()
    assert {f"rails.{key}:" for key in gpu["rails"][0].keys() - {"missing"}} == {
        word for word in promised if word.startswith("rails.")
    }
    assert why(gpu, "process_count") == "unsupported" and "never called free" in said(frame)
    assert "power includes the CPU and the vision engines" in ergtop.run("-1").stdout


@pytest.mark.parametrize(
    ("rails", "watts", "includes"),
    [
        ([("VDD_GPU_SOC", 800), ("VDD_CPU_CV", 300), ("NC", 0)], 4, ["soc"]),
        ([("VDD_IN", 2000), ("VDD_GPU", 600)], 3, []),
        ([("VDD_IN", 2000)], 10, ["cpu", "soc", "module"]),
        ([], None, []),
    ],
)
def test_power_is_that_of_the_narrowest_rail(machine, ergtop, sysfs, rails, watts, includes):
    sysfs.jetson(*rails)
    (gpu,) = ergtop.frame()["gpus"]
    assert (gpu["power_w"], gpu["power_includes"]) == (watts, includes)


def test_jetpack_4(ergtop, sysfs):
    write(sysfs.root / "devices/gpu.0/load", 1000)
    write_all(
        sysfs.root / "bus/i2c/drivers/ina3221x/6-0040/iio:device0",
        {"rail_name_0": "POM_5V_IN", "in_power0_input": 4100}
        | {"rail_name_1": "POM_5V_GPU", "in_power1_input": 1250},
    )
    (gpu,) = ergtop.frame()["gpus"]
    assert (gpu["util_percent"], gpu["power_w"], gpu["power_includes"]) == (100, 1.25, [])


def test_another_makers_board_is_no_jetson(ergtop, sysfs):
    write_all(sysfs.root / "class/devfreq/fb000000.gpu", {"cur_freq": 1, "load": "0@300000000Hz"})
    assert ergtop.frame()["gpus"] == []


@pytest.mark.parametrize(
    ("name", "chip"), [("Orin (nvgpu)", "17000000.gpu"), ("NVIDIA Thor", "gpu-gpc-0")]
)
def test_a_gpu_that_nvml_lists_too_is_there_once(machine, ergtop, sysfs, name, chip):
    machine.add(cards.h100()).name = name
    machine.add(cards.h100())
    sysfs.jetson(("VDD_GPU", 600), chip=chip)
    onboard, card = ergtop.frame()["gpus"]
    assert (onboard["power_w"], "H100" in card["name"], card["power_w"] > 3) == (3, True, True)


def test_its_processes_come_from_nvmap(ergtop, sysfs):
    sysfs.jetson(*NANO)
    write(
        sysfs.root / "kernel/debug/nvmap/iovmm/clients",
        "CLIENT                        PROCESS      PID        SIZE\n"
        "user                       my job 2  4000001    1048576K\n"
        "user                       my job 2  4000001    1048576K\n"
        "total                                           2097152K",
    )
    (row,) = ergtop.frame()["processes"]
    assert (row["pid"], row["local"], row["gpu_memory_bytes"]) == (4000001, False, 2 * GIB)


def test_asleep_its_load_is_left_alone_and_its_rail_still_counts(ergtop, sysfs):
    device = sysfs.jetson(*NANO)
    write(device / "power/runtime_status", "suspended")
    paths = [device / "load", device.parent / "cur_freq", *sysfs.root.rglob("temp")]
    with contextlib.closing(Watch(paths)) as watch:
        (gpu,) = ergtop.frame()["gpus"]
        report = strict_json(ergtop.run("run", "--json", "--", "sleep", 0.3).stderr)
        assert not watch.touched()
    assert (gpu["state"], why(gpu, "util_percent"), gpu["power_w"]) == ("asleep", "asleep", 2.5)
    assert report["energy_j"] == pytest.approx(2.5 * report["elapsed_s"], rel=0.02)
    assert report["gpus"][0]["power_includes"] == ["cpu", "cv"]
    assert ergtop.run("select", "-n", 1, "-G", 5).stdout == "0\n"


def test_select_needs_no_uuid(ergtop, sysfs):
    sysfs.jetson(*NANO)
    assert ergtop.run("select", "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "0\n"
