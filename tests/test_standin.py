"""The stand-in driver, tried with other people's clients. No test here runs ergtop."""

import itertools
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import cards
from harness.peer import PYNVML, STARTED
from harness.program import scrubbed_environment, wait_for
from harness.standin import DRIVERS, GIB, LIBRARY, MIB, Error

# For what pynvml's wrappers hide: the library itself, and the bytes that a call leaves behind.
RAW = f"""{STARTED}
from ctypes import *
library = CDLL("libnvidia-ml.so.1")
def listing(function, room):
    count, records = c_uint(room), create_string_buffer(b"\\xee" * 256, 256)
    status = getattr(library, function)(gpu(0), byref(count), records)
    return status, count.value, len(records.raw.rstrip(b"\\xee"))
"""
TEMPERATURE = "nvmlDeviceGetTemperature(gpu({}), 0)".format
ENERGY = "nvmlDeviceGetTotalEnergyConsumption(gpu(0))"


@pytest.fixture
def gpus(machine):
    return [machine.add(cards.distinct(temperature_c=60 + index)) for index in range(2)]


def run_python(machine, *args):
    return subprocess.run(
        [sys.executable, *args],
        env=scrubbed_environment() | machine.env() | {"COLUMNS": "160"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("driver", DRIVERS)
def test_nvitop_shows_every_card_on_every_driver(machine, children, peer, driver):
    machine.use_driver(driver)
    knows_mig = driver != "16-byte"
    models = [card for card in (*cards.REAL, cards.distinct) if knows_mig or card != cards.h100_mig]
    users = [children.sleeping("python", f"job{number}.py") for number in range(3)]
    for card in models:
        gpu = machine.add(card())
        for number, user in enumerate(users):
            (*gpu.instances, gpu)[0].add_process(user, memory_bytes=(number + 1) * GIB)

    # The command line's entry point, in the client that then serves the API: importing is slow.
    client = peer(
        "import contextlib, io, sys, nvitop, nvitop.cli\n"
        "sys.argv[1:] = ['-1']\n"
        "with contextlib.redirect_stdout(io.StringIO()) as table: status = nvitop.cli.main()"
    )
    table = client("table.getvalue()")
    assert client("status") == 0
    assert machine.driver_version in table
    for gpu in machine.gpus:
        assert gpu.bus_id in table
        device = f"nvitop.Device({gpu.index})"
        assert client(f"{device}.name()") == gpu.name
        # Before 510 there is no call that tells the reserve apart.
        reserve = gpu.memory_reserved_bytes if driver in ("16-byte", "24-byte") else 0
        assert client(f"{device}.memory_used()") == gpu.memory_used_bytes + reserve
        assert client(f"[(pid, p.gpu_memory()) for pid, p in {device}.processes().items()]") == [
            [row.pid, None if gpu.withholds_memory else row.memory_bytes] for row in gpu.processes
        ]
    for user in users:
        assert len(re.findall(rf" {user.pid} +C ", table)) == len(models)
    assert client("nvitop.MigDevice.count()") == (4 if knows_mig else 0)


@pytest.mark.parametrize(
    ("driver", "suffix", "record_bytes", "lacks"),
    [
        ("16-byte", "", 16, "nvmlDeviceGetComputeRunningProcesses_v2"),
        ("24-byte", "_v2", 24, "nvmlDeviceGetComputeRunningProcesses_v3"),
        ("32-byte", "_v3", 32, "nvmlDeviceGetRunningProcessDetailList"),
        ("current", "_v3", 24, "nvmlDeviceGetComputeRunningProcesses_v4"),
    ],
)
def test_each_driver_writes_its_own_records(
    machine, gpus, peer, driver, suffix, record_bytes, lacks
):
    machine.use_driver(driver)
    for pid in (11, 12, 13):
        gpus[0].add_process(pid)
    client = peer(RAW)
    function = f"nvmlDeviceGetComputeRunningProcesses{suffix}"
    assert client(f"listing({function!r}, 3)") == [0, 3, 3 * record_bytes]
    assert client(f"listing({function!r}, 2)") == [Error.INSUFFICIENT_SIZE.value, 3, 0]
    assert not client(f"hasattr(library, {lacks!r})")
    assert client("nvmlSystemGetDriverVersion()") == DRIVERS[driver][0]


def test_errors_reach_only_the_calls_and_gpus_named(machine, gpus, peer):
    client = peer()
    gpus[0].set(fan_percent=None, pstate=Error.UNKNOWN)
    assert client("nvmlDeviceGetFanSpeed(gpu(0))") == Error.NOT_SUPPORTED
    assert client("nvmlDeviceGetPerformanceState(gpu(0))") == Error.UNKNOWN

    fault = machine.fail(Error.NO_PERMISSION, "GetTemperature$", gpus[1])
    assert [client(TEMPERATURE(0)), client(TEMPERATURE(1))] == [60, Error.NO_PERMISSION]
    assert client("nvmlDeviceGetTemperatureV(gpu(1), 0)") == 61
    fault.remove()
    assert client(TEMPERATURE(1)) == 61

    client.run("kept = gpu(0)")
    machine.lose(gpus[0])
    assert client("gpu(0)") == client("nvmlDeviceGetName(kept)") == Error.GPU_IS_LOST
    assert [client("nvmlDeviceGetCount()"), client(TEMPERATURE(1))] == [2, 61]
    machine.heal()
    assert client(TEMPERATURE(0)) == 60


def test_starting_can_fail_and_is_counted(machine, gpus, peer):
    client = peer(PYNVML)
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "Init")
    assert client("nvmlInit()") == Error.LIB_RM_VERSION_MISMATCH
    assert client("nvmlDeviceGetCount()") == Error.UNINITIALIZED
    machine.heal()
    assert client("nvmlInit(), nvmlInit(), nvmlShutdown(), nvmlDeviceGetCount()")[-1] == 2
    assert client("nvmlShutdown(), nvmlDeviceGetCount()") == Error.UNINITIALIZED


def test_a_removed_library_is_missed_even_on_the_search_path(machine, standin):
    machine.remove_library()
    result = subprocess.run(
        [sys.executable, "-c", "import pynvml; pynvml.nvmlInit()"],
        env=scrubbed_environment() | machine.env() | {"LD_LIBRARY_PATH": str(standin)},
        capture_output=True,
        text=True,
    )
    assert "NVMLError_LibraryNotFound" in result.stderr
    path = str(standin / LIBRARY)
    result = run_python(machine, "-c", f"import ctypes; ctypes.CDLL({path!r})")
    assert f"{path}: cannot open shared object file: No such file" in result.stderr


@pytest.mark.parametrize("holds_lock", [False, True])
def test_a_hung_call_lasts_until_healed(machine, gpus, peer, holds_lock):
    client = peer()
    machine.hang("GetTemperature", gpus[0], holds_lock=holds_lock)
    client.run("import concurrent.futures; pool = concurrent.futures.ThreadPoolExecutor()")
    client.run(f"hung = pool.submit(lambda: {TEMPERATURE(0)})")
    wait_for(lambda: machine.calls("GetTemperature", gpus[0]), "the call to begin")

    client.ask(f"{TEMPERATURE(1)}, hung.done()")
    if holds_lock:
        wait_for(lambda: machine.calls("GetHandleByIndex", gpus[1]), "the next call to begin")
        assert not client.has_answered(within_s=0.05)
        machine.heal()
        assert client.answer()[0] == 61
    else:
        assert client.answer() == [61, False]
        machine.heal()
    assert client("hung.result()") == 60


def test_slow_calls(machine, gpus, peer):
    client = peer()
    machine.fault("GetTemperature", delay_us=30_000)
    for call, least_s in [(TEMPERATURE(0), 0.03), ("nvmlDeviceGetPcieThroughput(gpu(0), 0)", 0.02)]:
        started = time.monotonic()
        assert isinstance(client(call), int)
        assert time.monotonic() - started >= least_s


def test_answers_that_are_wrong(machine, gpus, peer):
    for pid in (11, 12, 13):
        gpus[0].add_process(pid)
    client = peer(RAW)
    listing = "listing('nvmlDeviceGetComputeRunningProcesses_v3', {})".format
    too_small = Error.INSUFFICIENT_SIZE.value

    fault = machine.fault(all_ones=True)
    assert client("nvmlDeviceGetPowerUsage(gpu(0))") == 2**32 - 1
    assert client("nvmlDeviceGetMemoryInfo(gpu(0)).used") == client(ENERGY) == 2**64 - 1

    fault.set(all_ones=None, unterminated=True)
    client.run("text = create_string_buffer(31); library.nvmlDeviceGetName(gpu(0), text, 30)")
    assert client("text.raw") == gpus[0].name.ljust(30, "x") + "\0"

    fault.set(unterminated=None, overcount=5)
    assert client(listing(4)) == [0, 9, 3 * 24]
    assert client("nvmlDeviceGetCount()") == 7

    fault.set(overcount=None, grow=2)
    assert client(listing(0)) == [too_small, 1, 0]
    assert client(listing(1)) == [too_small, 3, 0]
    assert client(listing(3)) == [0, 3, 3 * 24]


def test_processes_come_and_go_in_their_lists(machine, gpus, children, peer):
    client = peer()
    pids = "[p.pid for p in nvmlDeviceGet{}RunningProcesses(gpu(0))]".format
    child = children.sleeping("/opt/python", "train.py")
    first = gpus[0].add_process(child, type="C+G")
    gpus[0].add_process(12, type="M", memory_bytes=None, driver_name="/Xwayland")
    gpus[1].add_process(13)
    assert client(pids("Compute")) == client(pids("Graphics")) == [child.pid]
    assert client(pids("MPSCompute")) == [12]
    assert client("nvmlDeviceGetMPSComputeRunningProcesses(gpu(0))[0].usedGpuMemory") is None
    assert client(f"nvmlSystemGetProcessName({child.pid})") == "/opt/python"
    assert client("nvmlSystemGetProcessName(12)") == "/Xwayland"
    first.remove()
    assert client(pids("Compute")) == []


def test_utilization_samples(machine, gpus, peer):
    client = peer()
    samples = "nvmlDeviceGetProcessUtilization(gpu(0), {})".format
    process = gpus[0].add_process(11)
    assert client(samples(0)) == Error.NOT_FOUND

    process.set(sm_percent=1, memory_util_percent=2, encoder_percent=3, decoder_percent=4)
    earliest_us = time.time_ns() // 1000 - machine.sample_period_us
    [sample] = client(samples(0))
    assert earliest_us <= sample.pop("timeStamp") <= time.time_ns() // 1000
    assert sample == {"pid": 11, "smUtil": 1, "memUtil": 2, "encUtil": 3, "decUtil": 4}
    assert client(samples(2**62)) == Error.NOT_FOUND

    process.set(sample_pid=99, sample_age_us=3_600_000_000)
    [sample] = client(samples(earliest_us))
    assert sample["pid"] == 99
    assert sample["timeStamp"] < earliest_us - 3_000_000_000


def test_mig_devices_can_be_hidden_and_repartitioned(machine, peer):
    gpu = machine.add(cards.h100_mig())
    gpu.instances[1].add_process(11)
    client = peer(
        f"{STARTED}; mig = lambda slot: nvmlDeviceGetMigDeviceHandleByIndex(gpu(0), slot)"
    )
    listed = "[(p.pid, p.gpuInstanceId) for p in nvmlDeviceGetComputeRunningProcesses({})]".format
    assert client(listed("gpu(0)")) == client(listed("mig(1)")) == [[11, 3]]
    assert client(listed("mig(0)")) == []
    assert client("nvmlDeviceGetProcessUtilization(gpu(0), 0)") == Error.NOT_SUPPORTED

    machine.fail(Error.NO_PERMISSION, "GetMemoryInfo", parent_only=True)
    assert client("nvmlDeviceGetMemoryInfo(gpu(0))") == Error.NO_PERMISSION
    assert client("nvmlDeviceGetMemoryInfo(mig(1)).total") == 20096 * MIB

    client.run("kept = mig(1)")
    gpu.instances[1].remove()
    assert client("nvmlDeviceGetName(kept)") == Error.INVALID_ARGUMENT
    assert client("mig(1)") == Error.NOT_FOUND
    gpu.add_instance(cards.h100_instance(1, slot=1, gpu_instance=11))
    assert client("nvmlDeviceGetGpuInstanceId(mig(1))") == 11
    assert client("nvmlDeviceGetUUID(mig(1))").startswith("MIG-")
    gpu.mig_mode = 0
    assert client("mig(0)") == Error.NOT_FOUND


def test_each_xid_arrives_once(machine, gpus, peer):
    client = peer()
    machine.raise_xid(gpus[1], 13)
    machine.raise_xid(gpus[1], 31, queued=True)
    client.run("events = nvmlEventSetCreate()")
    client.run("nvmlDeviceRegisterEvents(gpu(1), nvmlEventTypeXidCriticalError, events)")
    wait = "nvmlEventSetWait(events, {}).eventData".format
    assert client(wait(0)) == 31
    client.ask(wait(30_000))
    machine.raise_xid(gpus[0], 48)
    machine.raise_xid(gpus[1], 79)
    assert client.answer() == 79
    assert client(wait(0)) == Error.TIMEOUT


def test_energy_grows_in_steps_at_the_power_drawn(machine, peer):
    gpu = machine.add(cards.distinct(power_mw=200_000, energy_step_us=10_000))
    client = peer()
    started = time.monotonic()
    first = client(ENERGY)
    gained_mj = wait_for(lambda: (gained := client(ENERGY) - first) > 10_000 and gained)
    assert min(gained_mj % 2000, -gained_mj % 2000) <= 1
    assert gained_mj <= 200_000 * (time.monotonic() - started) + 2001

    readings = []
    for power_mw in [700_000, 1_000] * 20:
        gpu.power_mw = power_mw
        readings.append(client(ENERGY))
    assert all(before <= after for before, after in itertools.pairwise([first, *readings]))
    gpu.set(energy_mj=5, power_mw=0)
    assert client(ENERGY) == 5


def test_changes_made_at_once_arrive_together(machine, gpus, peer):
    client = peer()
    with machine.at_once():
        gpus[0].temperature_c = 80
        machine.add(cards.h100())
        assert client(f"{TEMPERATURE(0)}, nvmlDeviceGetCount()") == [60, 2]
    assert client(f"{TEMPERATURE(0)}, nvmlDeviceGetCount()") == [80, 3]
    assert machine.calls("GetTemperature", gpus[0]) == machine.calls("GetCount") == 2
    assert machine.calls("GetTemperature", gpus[1]) == 0


def test_drift_moves_the_figures(machine, gpus, peer):
    machine.drift = True
    client = peer()
    readings = {client(f"nvmlDeviceGetPowerUsage(gpu({index}))") for index in (0, 1, 0)}
    assert len(readings) > 1
    assert all(0.75 <= reading / gpus[0].power_mw <= 1 for reading in readings)


def test_mistakes_in_a_scenario_are_refused(machine, gpus):
    with pytest.raises(AttributeError, match="temperature"):
        gpus[0].temperature = 50
    with pytest.raises(ValueError, match="GetTemprature"):
        machine.hang("GetTemprature")
    Path(machine.env()["NVML_STANDIN_SCENARIO"]).write_text("gpu colour=red\n")
    result = run_python(machine, "-c", STARTED)
    assert (result.returncode, result.stderr) == (99, "NVML stand-in: unknown key: colour\n")
