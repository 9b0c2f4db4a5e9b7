"""The figures of AMD and Intel cards: recorded ones, damaged ones and sleeping ones."""

import contextlib
import shutil

import pytest
from harness import cards
from harness.frames import said, why
from harness.standin import Error
from harness.sysfs_gpus import (
    GIB,
    LAYOUTS,
    MIB,
    Sysfs,
    Watch,
    gpu_metrics,
    tagged_metrics,
    ticking,
    write,
)


@pytest.fixture
def sysfs(ergtop):
    return Sysfs(ergtop.env()["ERGTOP_SYSFS"])


# What the model works out, or what depends on the processes of the machine that runs the tests.
DERIVED = {
    *("index", "name", "state", "vendor", "pci_bus_id", "runtime_indices", "power_includes"),
    *("activity", "activity_s", "attribution", "process_count", "memory_unified", "idle_power_w"),
    *("memory_free_bytes", "memory_percent", "memory_unlisted_bytes", "energy_method"),
    *("energy_j", "idle_energy_j", "process_energy_j", "unattributed_energy_j"),
    *("missing", "instances", "xids"),
}


def clocks(now_mhz, top_mhz):
    return {"sm_clock_mhz": now_mhz, "graphics_clock_mhz": now_mhz} | {
        "max_sm_clock_mhz": top_mhz,
        "max_graphics_clock_mhz": top_mhz,
    }


def figures(keys, *values):
    return dict(zip(keys.split(), values, strict=True))


USE = "util_percent memory_util_percent decoder_percent"
HEAT = "temperature_c hotspot_temperature_c memory_temperature_c fan_percent fan_rpm"
MEMORY = "memory_used_bytes memory_total_bytes gtt_used_bytes gtt_total_bytes"
REST = "power_w power_limit_w memory_clock_mhz max_memory_clock_mhz pcie_generation pcie_width"
RECORDED = {
    "amd/rx580": {
        **figures("util_percent memory_util_percent", 11, 2),
        **figures("temperature_c fan_percent fan_rpm", 44, 14, 595),
        **figures(MEMORY, 536870912, 4294967296, 92377088, 8342712320),
        **figures(REST, 41.045, 155, 1750, 1750, 3, 16),
        **clocks(798, 1366),
    },
    # It blames its hotspot, which is at 54 degrees.
    "amd/rx7600s": {
        **figures(USE, 0, 0, 0),
        **figures(HEAT, 53, 54, 60, 30, 0),
        **figures(REST, 1, 95, 96, 1000, 4, 8),
        **{"video_clock_mhz": 25, "throttle_reasons": []},
        **clocks(0, 1841),
    },
    # Its PCI files tell of the fifth generation, which is the link inside the card.
    "amd/rx9070": {
        **figures(USE, 25, 0, 0),
        **figures(HEAT, 48, 52, 72, 46, 1944),
        **figures(REST, 49, 200, 1124, 1258, 4, 16),
        **{"video_clock_mhz": 25, "throttle_reasons": []},
        **clocks(900, 2070),
    },
    "amd/phoenix": {
        **figures("util_percent decoder_percent temperature_c power_w", 0, 0, 25, 3.103),
        **figures(MEMORY, 1272893440, 4294967296, 211398656, 31433977856),
        **{"memory_clock_mhz": 400, "max_memory_clock_mhz": 800, "throttle_reasons": []},
        **clocks(800, 2700),
    },
    "intel/a380-i915": {
        **figures("energy_counter_j power_limit_w temperature_c fan_rpm", 25637.162, 55, 55, 0),
        **clocks(600, 2450),
    },
    "intel/b580": {
        **figures("energy_counter_j power_limit_w fan_rpm", 11031.746, 190, 1116),
        **figures("temperature_c memory_temperature_c", 54, 56),
        **clocks(0, 2850),
    },
    "intel/tigerlake": clocks(0, 1300),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_card_gives_its_figures_and_no_others(ergtop, sysfs, outside_data, name):
    for folder in (outside_data("gpu-sysfs") / name).iterdir():
        kind = "kfd" if folder.name == "kfd" else "drm"
        shutil.copytree(folder, sysfs.root / "class" / kind / folder.name)
    frame = ergtop.frame("--fields", "gpus,host")
    (gpu,) = frame["gpus"]
    expected = RECORDED[name]
    assert (gpu["vendor"], gpu["state"]) == (name.split("/")[0], "ok")
    assert {key: gpu[key] for key in expected} == expected
    assert gpu["power_includes"] == ["cpu"] * name.endswith(("phoenix", "tigerlake"))
    rest = gpu.keys() - expected.keys() - DERIVED
    if name.startswith("intel"):
        rest -= {"util_percent", "decoder_percent"}  # sums over its processes
    if "energy_counter_j" in expected:
        assert why(gpu, "power_w") == "too_soon"
        rest -= {"power_w"}
    if name == "intel/tigerlake":
        assert gpu["memory_unified"]
        assert gpu["memory_total_bytes"] == frame["host"]["memory_total_bytes"]
        rest -= {"memory_used_bytes", "memory_total_bytes"}
    assert {key: why(gpu, key) for key in rest} == dict.fromkeys(rest, "unsupported")


def test_the_range_of_amds_power_limit(ergtop, sysfs):
    card = sysfs.radeon()
    write(card.hwmon / "power1_cap_min", 261_000_000)
    write(card.hwmon / "power1_cap_max", 350_000_000)
    keys = ["power_limit_min_w", "power_limit_set_w", "power_limit_max_w"]
    (gpu,) = ergtop.frame("--fields", ",".join(keys))["gpus"]
    assert [gpu[key] for key in keys] == [261, 303, 350]


def test_all_vendors_side_by_side_and_nvidia_keeps_its_indices(machine, ergtop, sysfs):
    for _ in range(2):
        machine.add(cards.h100())
    alone = ergtop.frame()["gpus"]
    sysfs.card("ast", "1A03:2000", "0000:02:00.0")
    sysfs.card("nvidia", "10DE:2330", "0000:18:00.0")
    sysfs.arc("i915", "0000:0a:00.0"), sysfs.apu(), sysfs.arc(), sysfs.radeon()
    gpus = ergtop.frame()["gpus"]
    assert [gpu["uuid"] for gpu in gpus[:2]] == [gpu["uuid"] for gpu in alone]
    assert [(gpu["index"], gpu["vendor"], gpu["pci_bus_id"][9:]) for gpu in gpus[2:]] == [
        *((2, "amd", "03:00.0"), (3, "amd", "C4:00.0")),
        *((4, "intel", "09:00.0"), (5, "intel", "0A:00.0")),
    ]
    expected = {
        **figures("name uuid power_includes", "Radeon Test", "GPU-a1b2c3d4e5f60003", []),
        **figures(USE, 37, 12, 3),
        **figures(HEAT, 51, 63, 58, 40, 1400),
        **figures(MEMORY, 200 * MIB, 24 * GIB, 70 * MIB, 32 * GIB),
        **figures(REST, 120, 303, 773, 1249, 4, 8),
        **clocks(1821, 2526),
        "throttle_reasons": ["power_cap"],
    }
    assert {key: gpus[2][key] for key in expected} == expected
    assert gpus[3]["power_includes"] == ["cpu"]
    expected = figures("temperature_c power_limit_w fan_rpm", 47, 190, 1100) | clocks(1650, 2850)
    for gpu in gpus[4:]:
        assert {key: gpu[key] for key in expected} == expected
        assert gpu["throttle_reasons"] == ["power_cap"]


def test_nvidias_driver_fails_alone(machine, ergtop, sysfs):
    machine.add(cards.h100())
    machine.fail(Error.UNKNOWN, "nvmlInit")
    sysfs.radeon()
    frame = ergtop.frame(status=1)
    assert [(gpu["vendor"], gpu["util_percent"]) for gpu in frame["gpus"]] == [("amd", 37)]
    assert "NVIDIA driver will not start" in said(frame)


def test_a_machine_without_nvidia_hears_nothing_of_it(machine, ergtop, sysfs):
    machine.remove_library()
    sysfs.radeon()
    assert "NVIDIA" not in said(ergtop.frame())


def test_other_cards_cost_nothing_after_the_start(machine, ergtop, sysfs):
    machine.add(cards.h100())
    sysfs.card("ast", "1A03:2000", "0000:02:00.0")
    with contextlib.closing(Watch(p for p in sysfs.root.rglob("*") if p.is_file())) as watch:
        stream = ergtop.follow()
        assert len(stream.next()["gpus"]) == 1
        assert [path.name for path in watch.touched()] == ["uevent"]
        stream.until(lambda frame: frame["elapsed_s"] > 0.3)
        assert not watch.touched()


# ---- Damage ----


def truncate(path):
    """A number that is cut short is still a number, so those are left a bare sign."""
    content = path.read_bytes()
    path.write_bytes(b"-" if content.strip().isdigit() else content[:14])


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncated": truncate,
    "garbage": lambda path: path.write_bytes(b"12 monkeys\n"),
    "absurd": lambda path: path.write_bytes(b"18446744073709551615\n"),
    "unreadable": lambda path: (path.unlink(), path.mkdir()),
}
FIELDS_OF_FILES = {
    "gpu_busy_percent": "util_percent",
    "mem_info_vram_total": "memory_total_bytes",
    "pp_dpm_sclk": "max_sm_clock_mhz max_graphics_clock_mhz",
    "gpu_metrics": "throttle_reasons pcie_generation pcie_width",
    "power1_average": "power_w",
    "temp2_input": "hotspot_temperature_c",
    "pwm1": "fan_percent",
    "runtime_status": "",
    "energy1_input": "energy_counter_j",
    "act_freq": "sm_clock_mhz graphics_clock_mhz",
    "status": "throttle_reasons",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_costs_only_its_own_fields(ergtop, sysfs, damage):
    """A card for each file, and a sound one of each kind to compare with."""
    names = list(FIELDS_OF_FILES)
    plan = [(sysfs.radeon, name) for name in [None, *names[:8]]]
    plan += [(sysfs.arc, name) for name in [None, *names[8:]]]
    for bus, (make, name) in enumerate(plan, 1):
        card = make(address=f"0000:{bus:02x}:00.0")
        if name:
            DAMAGE[damage](next(card.folder.rglob(name)))
    for (_, name), gpu in zip(plan, ergtop.frame()["gpus"], strict=True):
        known = {k: v for k, v in gpu.items() if v is not None and k not in {"uuid", *DERIVED}}
        if not name:
            sound = known
        lost = FIELDS_OF_FILES.get(name, "").split()
        assert known == {key: value for key, value in sound.items() if key not in lost}, name
        assert gpu["state"] == "ok" and all(why(gpu, key) for key in lost)


def test_a_card_without_its_uevent_keeps_its_figures(ergtop, sysfs):
    (sysfs.radeon().device / "uevent").unlink()
    (gpu,) = ergtop.frame()["gpus"]
    assert (gpu["vendor"], gpu["power_w"], why(gpu, "pci_bus_id")) == ("amd", 120, "unsupported")


def test_an_unknown_revision_costs_only_its_own_fields(ergtop, sysfs):
    metrics = gpu_metrics((1, 3), energy=5, throttle=1)
    write(sysfs.radeon().device / "gpu_metrics", metrics[:3] + b"\x63" + metrics[4:])
    frame = ergtop.frame()
    (gpu,) = frame["gpus"]
    assert (gpu["util_percent"], gpu["power_w"], gpu["temperature_c"]) == (37, 120, 51)
    assert why(gpu, "throttle_reasons") == why(gpu, "energy_counter_j") == "unsupported"
    assert "revision 1.99" in said(frame, 0)


def test_every_revision_of_gpu_metrics(ergtop, sysfs):
    values = dict(edge=50, hotspot=61, memory_c=72, gfx=33, umc=14, power=255, lanes=16, speed=320)
    values |= dict(chip_throttle=4, throttle=1 << 47, energy=1 << 30)
    still = dict.fromkeys(["prochot", "ppt", "socket", "vr", "hbm", "fast", "slow"], 5)
    paths = {}
    for bus, revision in enumerate(LAYOUTS, 1):
        card = sysfs.card("amdgpu", "1002:7FFF", f"0000:{bus:02x}:00.0")
        paths[revision] = card.device / "gpu_metrics"
        write(paths[revision], gpu_metrics(revision, **values, **still))
    stream = ergtop.follow()
    for (revision, layout), gpu in zip(LAYOUTS.items(), stream.next()["gpus"], strict=True):
        reasons = ["other"] * hasattr(layout, "chip_throttle")
        assert gpu["throttle_reasons"] == (
            ["hw_thermal"] if hasattr(layout, "throttle") else reasons
        )
        assert gpu["power_includes"] == ["cpu"] * (revision[0] > 1)
        if revision[0] == 1:
            keys = "hotspot_temperature_c memory_temperature_c util_percent memory_util_percent"
            assert [gpu[key] for key in f"{keys} power_w".split()] == [61, 72, 33, 14, 255], (
                revision
            )
            assert gpu["temperature_c"] == (50 if hasattr(layout, "edge") else 61)
        if hasattr(layout, "energy"):
            assert (gpu["pcie_width"], gpu["pcie_generation"]) == (16, 5), revision
            assert why(gpu, "energy_counter_j") == "too_soon"

    counting = [revision for revision, layout in LAYOUTS.items() if hasattr(layout, "ppt")]

    def hold_down(seconds):
        growing = dict.fromkeys(["ppt", "socket"], 6 + int(seconds * 1000))
        for revision in counting:
            write(paths[revision], gpu_metrics(revision, **values, **(still | growing)))

    def all_are_held(frame):
        gpus = dict(zip(LAYOUTS, frame["gpus"], strict=True))
        return all(gpus[r]["throttle_reasons"] == ["sw_thermal", "power_cap"] for r in counting)

    with ticking(hold_down):
        stream.until(all_are_held)


def test_the_revision_whose_figures_are_tagged(ergtop, sysfs):
    path = sysfs.card("amdgpu", "1002:74A1", "0000:05:00.0").device / "gpu_metrics"
    celsius, watts, tenths, percent = 2, 3, 7, 10

    def count(seconds):
        metrics = tagged_metrics(
            *((0, celsius, "H", 61), (33, 1, "H", *[2100] * 8), (1, celsius, "H", 72)),
            *((3, watts, "H", 655), (4, percent, "H", 33), (5, watts, "H", 14)),
            *((7, 0, "Q", 1 << 40), (10, 0, "I", 5), (11, 0, "Q", (1 << 33) + int(seconds * 1000))),
            *((16, 0, "H", 16), (17, tenths, "H", 320)),
        )
        write(path, metrics)

    with ticking(count):
        stream = ergtop.follow()
        first = stream.next()["gpus"][0]
        frame = stream.until(lambda frame: frame["gpus"][0]["throttle_reasons"] == ["power_cap"])
    keys = "temperature_c memory_temperature_c power_w util_percent pcie_width pcie_generation"
    assert [first[key] for key in keys.split()] == [61, 72, 655, 33, 16, 5]
    assert why(first, "energy_counter_j") == "too_soon" and "revision" not in said(frame, 0)
    assert why(first, "memory_util_percent") == "unsupported"  # as its unit is wrong


def test_an_mi250s_first_die_has_the_power_of_both(ergtop, sysfs):
    _first, older, newer = (sysfs.radeon(f"0000:0{bus}:00.0", "1002:740C") for bus in (1, 2, 3))
    write(older.hwmon / "power1_average", 0)
    (newer.hwmon / "power1_average").unlink()
    write(newer.device / "gpu_metrics", gpu_metrics((1, 3), power=0, energy=0))
    frame = ergtop.frame()
    first, *seconds = frame["gpus"]
    assert (first["power_w"], first["power_includes"]) == (120, ["other_die"])
    for gpu in seconds:
        assert (why(gpu, "power_w"), gpu["power_includes"]) == ("unsupported", [])
        assert "other die" in said(frame, gpu["index"])


def test_the_hotspot_is_blamed_only_when_it_is_hot(ergtop, sysfs):
    for bus, degrees in enumerate([60, 100, 108], 1):
        metrics = gpu_metrics((1, 3), throttle=1 << 36, hotspot=degrees)
        write(sysfs.radeon(f"0000:0{bus}:00.0").device / "gpu_metrics", metrics)
    assert [gpu["throttle_reasons"] for gpu in ergtop.frame()["gpus"]] == [[], [], ["sw_thermal"]]


# ---- Energy. tests/unit/test_amdgpu.c has the counter's trial on a clock of its own. ----


def test_a_counter_that_stands_still_or_disagrees_is_not_used(ergtop, sysfs):
    _zero, still, wild = (sysfs.radeon(f"0000:0{bus}:00.0") for bus in (1, 2, 3))
    write(still.device / "gpu_metrics", gpu_metrics((1, 3), energy=1 << 30))

    def count_wildly(seconds):
        energy = 1 + int(seconds * 120 * 65536 * 1000)
        write(wild.device / "gpu_metrics", gpu_metrics((1, 3), energy=energy))

    with ticking(count_wildly):
        frame = ergtop.follow().until(lambda frame: frame["elapsed_s"] > 1.2)
    for gpu in frame["gpus"]:
        assert (gpu["energy_method"], why(gpu, "energy_counter_j")) == ("integrated", "unsupported")
        assert gpu["energy_j"] == pytest.approx(120 * frame["elapsed_s"], rel=0.01)


def test_intels_energy_is_the_cards_counter_and_its_power_the_growth(ergtop, sysfs):
    card = sysfs.arc()
    stream = ergtop.follow()
    assert why(stream.next()["gpus"][0], "power_w") == "too_soon"
    write(card.hwmon / "energy2_input", 900_000_000)
    write(card.hwmon / "energy1_input", 10**12 + 50_000_000)
    frame = stream.until(lambda frame: frame["gpus"][0]["energy_j"])
    assert (frame["gpus"][0]["energy_j"], frame["gpus"][0]["energy_method"]) == (50, "counter")
    first = next(frame for frame in stream.frames if frame["gpus"][0]["power_w"])
    # The window began with the sample before the first frame.
    assert 0 < first["gpus"][0]["power_w"] < 50 / 0.04


# ---- Sleep ----


def sensor_files(card):
    harmless = ("uevent", "runtime_status", "mem_info_vram_total")  # the last is a constant
    return [path for path in card.folder.rglob("*") if path.is_file() and path.name not in harmless]


@pytest.mark.parametrize("kind", ["radeon", "arc"])
def test_no_sensor_of_a_suspended_card_is_touched(ergtop, sysfs, kind):
    card = getattr(sysfs, kind)()
    card.sleep()

    def state_is(state):
        return lambda frame: frame["gpus"][0]["state"] == state

    with contextlib.closing(Watch(sensor_files(card))) as watch:
        stream = ergtop.follow("--fields", "all")
        (gpu,) = stream.next()["gpus"]
        assert (gpu["state"], why(gpu, "power_w"), bool(gpu["name"])) == ("asleep", "asleep", True)
        ergtop.run("run", "--", "true"), ergtop.run("doctor"), ergtop.run("select")
        assert not watch.touched()

        card.sleep(False)
        assert stream.until(state_is("ok"))["gpus"][0]["temperature_c"]
        card.sleep()
        stream.until(state_is("asleep"))
        assert watch.touched()  # so the watch works, and the files are now kept open
        later_s = stream.next()["elapsed_s"] + 0.3
        assert state_is("asleep")(stream.until(lambda frame: frame["elapsed_s"] > later_s))
        assert not watch.touched()


def test_a_card_that_leaves_is_lost_and_the_next_keeps_its_index(ergtop, sysfs):
    leaving, _ = sysfs.radeon(), sysfs.arc()
    (leaving.device / "power/runtime_status").unlink()  # unlike the kernel's, ours would stay open
    stream = ergtop.follow()
    stream.next()
    shutil.rmtree(leaving.folder)
    gpus = stream.until(lambda frame: frame["gpus"][0]["state"] == "lost")["gpus"]
    assert (why(gpus[0], "power_w"), gpus[1]["index"], gpus[1]["state"]) == ("lost", 1, "ok")
