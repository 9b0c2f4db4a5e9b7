"""Drivers that are old, broken or wrong cost only what they must, and the output says why."""

import pytest
from harness import cards
from harness.frames import faults, rows_by_pid, said, why
from harness.program import strict_json
from harness.standin import ALL_ONES, DRIVERS, GIB, MIB, Error, Throttle
from test_docs import gpu_constants

# These move between two runs whatever the driver does.
MOVING = {"missing", "energy_counter_j", "activity_s"}

# Above any pid_max, so no process has them.
NOBODY = 5_000_000


def differences(before, after):
    return {key for key in before.keys() - MOVING if before[key] != after[key]}


@pytest.mark.parametrize("generation", DRIVERS)
def test_every_process_is_listed_whatever_the_record_size(machine, children, ergtop, generation):
    machine.use_driver(generation)
    gpu = machine.add(cards.distinct())
    expected = {}
    for number, kind in enumerate(["C", "G", "C+G", "C", "C"], start=1):
        child = children.sleeping()
        gpu.add_process(child, type=kind, memory_bytes=number * 100 * MIB)
        expected[child.pid] = (kind, number * 100 * MIB)
    rows = rows_by_pid(ergtop.frame())
    assert {pid: (row["type"], row["gpu_memory_bytes"]) for pid, row in rows.items()} == expected


@pytest.mark.parametrize("generation", ["16-byte", "32-byte"])
def test_a_list_that_grows_between_calls_is_read_whole(machine, ergtop, generation):
    machine.use_driver(generation)
    gpu = machine.add(cards.distinct())
    for pid in range(NOBODY, NOBODY + 900):
        gpu.add_process(pid, memory_bytes=MIB, sm_percent=1)
    machine.fault("RunningProcesses", grow=700)
    frame = ergtop.frame()
    assert list(rows_by_pid(frame)) == list(range(NOBODY, NOBODY + 900))
    assert frame["gpus"][0]["process_count"] == 900


def test_a_count_beyond_the_buffer_is_not_believed(machine, children, ergtop):
    machine.add(cards.distinct()).add_process(children.sleeping())
    machine.fault("ComputeRunningProcesses", overcount=100_000)
    frame = ergtop.frame()
    assert frame["processes"] == []
    assert why(frame["gpus"][0], "process_count") == "failed"
    assert "not shown" in said(frame, 0)


@pytest.mark.parametrize(
    ("absent", "lost"),
    [
        (["_v3", "Init_v2", "Count_v2", "ByIndex_v2", "Version_v2", "Wait_v2"], set()),
        (["_v3", "Processes_v2", "PciInfo_v2", "TemperatureV", "ClocksEventReasons"], set()),
        (["GetTemperature$", "ClocksThrottleReasons", "GetMemoryInfo$"], set()),
        (["GetFanSpeed"], {"fan_percent"}),
        (["EventSet"], {"xid_count"}),
        (["TotalEccErrors"], {"ecc_corrected_errors", "ecc_uncorrected_errors"}),
    ],
)
def test_an_absent_symbol_costs_at_most_its_field(machine, children, ergtop, absent, lost):
    machine.add(cards.distinct()).add_process(children.sleeping())
    whole = ergtop.frame()["gpus"][0]
    machine.hide_symbols(*absent)
    reduced = ergtop.frame()["gpus"][0]
    assert differences(whole, reduced) == lost
    assert {why(reduced, key) for key in lost} <= {"unsupported"}


def test_a_symbol_that_is_there_but_not_behind_it_falls_back_too(machine, children, ergtop):
    child = children.sleeping()
    machine.add(cards.distinct()).add_process(child, memory_bytes=GIB)
    machine.fail(Error.FUNCTION_NOT_FOUND, "_v3")
    frame = ergtop.frame()
    assert rows_by_pid(frame)[child.pid]["gpu_memory_bytes"] == GIB
    assert frame["gpus"][0]["pci_bus_id"] == "00000000:17:00.0"


def test_reserved_memory_is_not_used_memory(machine, ergtop):
    machine.add(cards.h100())
    gpu = ergtop.frame()["gpus"][0]
    assert (gpu["memory_used_bytes"], gpu["memory_reserved_bytes"]) == (0, 479 * MIB)
    assert gpu["activity"] == "free"


def test_a_driver_that_cannot_tell_the_reserve_apart_says_so(machine, ergtop):
    machine.add(cards.h100())
    machine.hide_symbols("GetMemoryInfo_v2")
    frame = ergtop.frame()
    assert frame["gpus"][0]["memory_used_bytes"] == 479 * MIB
    assert why(frame["gpus"][0], "memory_reserved_bytes") == "unsupported"
    assert frame["gpus"][0]["activity"] == "free"
    assert "includes it" in said(frame, 0)


def test_without_the_library_the_host_is_still_shown(machine, ergtop):
    machine.remove_library()
    frame = ergtop.frame()
    assert frame["gpus"] == []
    assert frame["host"]["memory_total_bytes"] > 0
    assert "libnvidia-ml.so.1" in said(frame)
    assert "--demo" in said(frame)


def test_a_library_that_does_not_load_is_a_failure(ergtop, tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_bytes(b"")
    frame = ergtop.frame(env={"LD_LIBRARY_PATH": tmp_path}, status=1)
    assert str(tmp_path) in said(frame)
    assert "Reinstall" in said(frame)


@pytest.mark.parametrize(
    ("error", "cause", "cure"),
    [
        (Error.LIB_RM_VERSION_MISMATCH, "version mismatch", "Reboot"),
        (Error.DRIVER_NOT_LOADED, "driver not loaded", "modprobe"),
        (Error.NO_PERMISSION, "no permission", "group"),
        (Error.UNKNOWN, "unknown error", "kernel log"),
    ],
)
def test_a_driver_that_will_not_start_names_cause_and_cure(machine, ergtop, error, cause, cure):
    machine.add(cards.h100())
    machine.fail(error, "nvmlInit")
    result = ergtop.run("--json", status=1)
    assert cause in result.stderr
    assert cure in said(strict_json(result.stdout))


def test_a_driver_that_is_mended_is_taken_up(machine, ergtop):
    machine.add(cards.h100())
    machine.fail(Error.DRIVER_NOT_LOADED, "nvmlInit")
    stream = ergtop.follow()
    assert stream.next()["gpus"] == []
    machine.heal()
    assert faults(stream.until(lambda frame: frame["gpus"])) == []


@pytest.mark.parametrize(
    ("setting", "error", "key", "reason"),
    [
        ("fan_percent", Error.NOT_SUPPORTED, "fan_percent", "unsupported"),
        ("serial", Error.NO_PERMISSION, "serial", "denied"),
        ("temperature_c", Error.UNKNOWN, "temperature_c", "failed"),
        ("temperature_c", 4000, "temperature_c", "failed"),
        ("sm_clock_mhz", ALL_ONES, "sm_clock_mhz", "unsupported"),
        ("memory_util_percent", 101, "memory_util_percent", "failed"),
        ("pstate", 32, "performance_state", "unsupported"),
        ("compute_mode", 9, "compute_mode", "failed"),
    ],
)
def test_one_bad_field_leaves_the_others(machine, ergtop, setting, error, key, reason):
    gpu = machine.add(cards.distinct())
    whole = ergtop.frame()["gpus"][0]
    setattr(gpu, setting, error)
    reduced = ergtop.frame()["gpus"][0]
    assert differences(whole, reduced) == {key}
    assert why(reduced, key) == reason


def test_a_failing_field_is_named_left_alone_and_tried_again(machine, ergtop):
    gpu = machine.add(cards.distinct(fan_percent=Error.UNKNOWN))
    stream = ergtop.follow()
    stream.until(lambda _: len(stream.frames) == 8)
    assert "nvmlDeviceGetFanSpeed failed (unknown error)" in said(stream.frames[-1], 0)
    assert machine.calls("GetFanSpeed") * 2 <= machine.calls("GetPowerUsage")
    gpu.fan_percent = 40
    assert faults(stream.until(lambda frame: frame["gpus"][0]["fan_percent"] == 40)) == []


def test_constants_are_read_once_and_slow_fields_not_at_all(machine, ergtop):
    machine.add(cards.distinct())
    ergtop.run("--json", "--count", 3, "--interval", 0.1)
    assert [machine.calls(name) for name in ("GetName", "GetUUID", "nvmlInit")] == [1, 1, 1]
    assert machine.calls("PcieThroughput") == 0


@pytest.mark.parametrize(
    ("error", "reason"), [(Error.NOT_SUPPORTED, "unsupported"), (Error.NO_PERMISSION, "denied")]
)
def test_a_list_that_is_refused_is_not_an_empty_list(machine, children, ergtop, error, reason):
    gpu = machine.add(cards.h100())
    desktop = children.sleeping()
    gpu.add_process(desktop, type="G")
    machine.fail(error, "GetComputeRunningProcesses")
    frame = ergtop.frame()
    assert why(frame["gpus"][0], "process_count") == reason
    assert why(frame["gpus"][0], "activity") == reason
    assert list(rows_by_pid(frame)) == [desktop.pid]
    assert "not shown" in said(frame, 0)


def test_all_ones_is_unknown_everywhere(machine, children, ergtop):
    machine.add(cards.distinct()).add_process(children.sleeping(), sm_percent=50)
    stream = ergtop.follow("--fields", "all")
    stream.next()
    machine.fault(all_ones=True)
    stream.until(lambda frame: frame["gpus"][0]["memory_total_bytes"] is None)
    frame = stream.next()
    constants = gpu_constants() | {"memory_unified", "process_count", "xid_count"}
    numbers = {key for key, value in frame["gpus"][0].items() if isinstance(value, int | float)}
    assert numbers - constants == set()
    for key in ("gpu_memory_bytes", "sm_percent"):
        assert why(frame["processes"][0], key) == "unsupported"


def test_text_without_an_end_is_dropped(machine, ergtop):
    machine.add(cards.distinct())
    machine.fault(unterminated=True)
    gpu = ergtop.frame()["gpus"][0]
    assert [why(gpu, key) for key in ("name", "uuid", "driver_version")] == ["failed"] * 3
    assert gpu["util_percent"] == 87


@pytest.mark.parametrize("total", [None, 0])
def test_memory_shared_with_the_host_is_the_hosts(machine, children, ergtop, total):
    gpu = cards.distinct(memory_total_bytes=total, memory_used_bytes=0, memory_reserved_bytes=0)
    machine.add(gpu).add_process(children.sleeping(), memory_bytes=GIB)
    frame = ergtop.frame()
    host, gpu = frame["host"], frame["gpus"][0]
    assert gpu["memory_unified"] is True
    assert gpu["memory_total_bytes"] == host["memory_total_bytes"]
    assert gpu["memory_used_bytes"] == host["memory_used_bytes"]
    assert why(gpu, "pcie_generation") == "unsupported"
    assert frame["processes"][0]["gpu_memory_bytes"] == GIB


def test_absurd_and_stale_samples_are_dropped(machine, ergtop):
    gpu = machine.add(cards.distinct())
    gpu.add_process(NOBODY, sm_percent=60, encoder_percent=7)
    gpu.add_process(NOBODY + 1, sm_percent=4_000_000, decoder_percent=9)
    gpu.add_process(NOBODY + 2, sm_percent=80, sample_age_us=30_000_000)
    gpu.add_process(NOBODY + 3, sm_percent=80, sample_age_us=-30_000_000)
    gpu.add_process(NOBODY + 4)
    gpu.add_process(NOBODY + 5, type="", sm_percent=20)
    sound, absurd, stale, future, idle = ergtop.frame()["processes"]
    assert (sound["sm_percent"], sound["encoder_percent"], sound["decoder_percent"]) == (60, 7, 0)
    assert (why(absurd, "sm_percent"), absurd["decoder_percent"]) == ("failed", 9)
    assert [row["sm_percent"] for row in (stale, future, idle)] == [0, 0, 0]


def test_no_sample_is_no_zero_where_the_driver_is_not_telling(machine, ergtop):
    machine.add(cards.distinct()).add_process(NOBODY, sm_percent=80, sample_age_us=30_000_000)
    shared = machine.add(cards.distinct())
    shared.add_process(NOBODY + 1, sm_percent=87)
    shared.add_process(NOBODY + 2, type="M")
    machine.add(cards.h100()).add_process(NOBODY + 3)
    silent, server, client, idle = ergtop.frame()["processes"]
    assert why(silent, "sm_percent") == "unsupported"
    assert (server["sm_percent"], why(client, "sm_percent")) == (87, "unsupported")
    assert client["type"] == "M+C"
    assert idle["sm_percent"] == 0


def test_throttle_reasons_are_words(machine, ergtop):
    machine.add(cards.h100(True, throttle_reasons=Throttle.HARDWARE_THERMAL | 0x8 | 1 << 40))
    machine.add(cards.h100())
    hot, idle = ergtop.frame()["gpus"]
    assert hot["throttle_reasons"] == ["hw_thermal", "hw_slowdown", "other"]
    assert (hot["activity"], idle["throttle_reasons"]) == ("slow", [])


def test_energy_counts_from_our_start(machine, ergtop):
    machine.add(cards.h100(power_mw=500_000))
    stream = ergtop.follow()
    first = stream.next()["gpus"][0]
    assert why(first, "energy_j") == "too_soon"
    last = stream.until(lambda frame: frame["gpus"][0]["energy_j"] is not None)["gpus"][0]
    assert last["energy_j"] == pytest.approx(last["energy_counter_j"] - first["energy_counter_j"])
    assert last["energy_j"] >= 450


def test_xids_are_counted_by_code(machine, ergtop):
    gpus = [machine.add(cards.h100()) for _ in range(2)]
    stream = ergtop.follow()
    stream.next()
    for code in (31, 13, 31):
        machine.raise_xid(gpus[1], code)
    quiet, faulty = stream.until(lambda frame: frame["gpus"][1]["xid_count"] == 3)["gpus"]
    assert [(xid["code"], xid["count"]) for xid in faulty["xids"]] == [(31, 2), (13, 1)]
    assert (quiet["xid_count"], quiet["xids"]) == (0, [])


def test_unknown_error_from_a_new_call_falls_back_to_the_old(machine, children, ergtop):
    machine.add(cards.h100()).add_process(children.sleeping())
    for function in ("GetMemoryInfo_v2", "TemperatureV", "_v3"):
        machine.fail(Error.UNKNOWN, function)
    gpu = ergtop.frame()["gpus"][0]
    assert (gpu["memory_total_bytes"], gpu["temperature_c"]) == (81559 * MIB, 41)
    assert gpu["process_count"] == 1


def test_the_verdict_reads_what_it_needs_unasked(machine, ergtop):
    machine.add(cards.h100(compute_mode=2))
    machine.add(cards.rtx_4080_super())
    prohibited, desktop = ergtop.frame("--fields", "activity")["gpus"]
    assert (why(prohibited, "activity"), desktop["activity"]) == ("denied", "free")
