"""GPUs that are lost, hung, denied, asleep or divided."""

import pytest
from harness import cards
from harness.frames import faults, rows_by_pid, said, why
from harness.standin import GIB, MIB, Error

FIGURES = ("util_percent", "memory_used_bytes", "power_w", "energy_j", "activity", "process_count")


def states(frame):
    return [gpu["state"] for gpu in frame["gpus"]]


@pytest.fixture
def three(machine):
    return [machine.add(cards.h100(True, temperature_c=60 + index)) for index in range(3)]


@pytest.mark.parametrize(
    ("error", "state"),
    [(Error.GPU_IS_LOST, "lost"), (Error.UNKNOWN, "lost"), (Error.NO_PERMISSION, "denied")],
)
def test_a_gpu_that_cannot_be_opened_keeps_its_place(machine, ergtop, three, error, state):
    machine.fail(error, gpu=three[1])
    frame = ergtop.frame()
    assert states(frame) == ["ok", state, "ok"]
    assert [gpu["index"] for gpu in frame["gpus"]] == [0, 1, 2]
    assert [gpu["temperature_c"] for gpu in frame["gpus"]] == [60, None, 62]
    assert {why(frame["gpus"][1], key) for key in (*FIGURES, "name")} == {state}
    assert said(frame, 1).startswith("GPU 1: ")


@pytest.mark.parametrize("error", [Error.GPU_IS_LOST, Error.UNKNOWN])
def test_a_gpu_falls_off_the_bus_and_returns(machine, children, ergtop, three, error):
    job = children.sleeping()
    three[1].add_process(job, sm_percent=90)
    stream = ergtop.follow()
    stream.next()
    with machine.at_once():
        machine.fail(error, gpu=three[1])
        machine.raise_xid(three[1], 79)
    frame = stream.until(lambda f: states(f)[1] == "lost" and f["gpus"][1]["xids"])
    lost = frame["gpus"][1]
    assert states(frame) == ["ok", "lost", "ok"]
    assert {why(lost, key) for key in FIGURES} == {"lost"}
    assert (lost["uuid"], lost["xids"][0]["code"]) == (three[1].uuid, 79)
    assert "bus" in said(frame, 1)
    if error == Error.GPU_IS_LOST:
        assert why(rows_by_pid(frame)[job.pid], "gpu_memory_bytes") == "lost"

    machine.heal()
    frame = stream.until(lambda frame: states(frame)[1] == "ok")
    assert frame["gpus"][1]["temperature_c"] == 61
    assert faults(frame) == []


@pytest.mark.parametrize("function", [None, "GetTemperature"])
def test_a_one_shot_goes_on_without_a_hung_gpu(machine, children, ergtop, three, function):
    job = children.spinning()
    three[2].add_process(job)
    machine.hang(function, gpu=three[1])
    frame = ergtop.frame()
    assert states(frame) == ["ok", "stalled", "ok"]
    assert {why(frame["gpus"][1], key) for key in FIGURES} == {"stalled"}
    assert rows_by_pid(frame)[job.pid]["cpu_percent"] > 0
    assert "has not returned" in said(frame, 1)
    assert machine.calls(function or "", gpu=three[1]) == 1


def test_old_figures_go_when_readings_stop(machine, children, ergtop, three):
    staying, ending = children.sleeping(), children.sleeping()
    three[0].add_process(staying)
    three[0].add_process(ending)
    stream = ergtop.follow()
    stream.next()
    machine.hang("GetPowerUsage", gpu=three[0], holds_lock=True)
    frame = stream.until(lambda frame: states(frame) == ["stalled"] * 3)
    for gpu in frame["gpus"]:
        assert {why(gpu, key) for key in (*FIGURES, "temperature_c")} == {"stalled"}
        assert gpu["name"] == "NVIDIA H100 80GB HBM3"
    assert why(rows_by_pid(frame)[ending.pid], "gpu_memory_bytes") == "stalled"

    children.end(ending)
    stream.until(lambda frame: list(rows_by_pid(frame)) == [staying.pid])
    machine.heal()
    stream.until(lambda frame: states(frame) == ["ok"] * 3)


def test_a_one_shot_ends_though_the_driver_will_not_stop(machine, ergtop, three):
    machine.hang("Shutdown")
    assert states(ergtop.frame()) == ["ok"] * 3


def set_power(sysfs, gpu, status):
    address = gpu.bus_id[4:].lower()
    (sysfs / "bus/pci/drivers/nvidia" / address).mkdir(parents=True, exist_ok=True)
    power = sysfs / "bus/pci/devices" / address / "power"
    power.mkdir(parents=True, exist_ok=True)
    # In place, as the kernel's file stays the same file.
    (power / "runtime_status").touch()
    with open(power / "runtime_status", "r+") as file:
        file.write(f"{status}\n".ljust(12))


def test_a_sleeping_gpu_is_left_asleep(machine, ergtop, tmp_path):
    gpu = machine.add(cards.rtx_4080_super(bus_id="00000000:0A:00.0"))
    set_power(tmp_path, gpu, "suspended")
    stream = ergtop.follow("--sysfs", tmp_path)
    stream.next()
    frame = stream.next()
    assert states(frame) == ["asleep"]
    assert {why(frame["gpus"][0], key) for key in FIGURES} == {"asleep"}
    assert machine.calls() == 0

    set_power(tmp_path, gpu, "active")
    assert stream.until(lambda f: states(f) == ["ok"])["gpus"][0]["temperature_c"] == 43

    set_power(tmp_path, gpu, "suspended")
    stream.until(lambda frame: states(frame) == ["asleep"])
    calls = machine.calls()
    stream.next()
    assert stream.next()["gpus"][0]["name"] == gpu.name
    assert machine.calls() == calls


def test_a_sleeping_gpu_beside_a_waking_one(machine, ergtop, three, tmp_path):
    for gpu, status in zip(three, ["active", "suspended", "unsupported"], strict=True):
        set_power(tmp_path, gpu, status)
    assert states(ergtop.frame(env={"ERGTOP_SYSFS": tmp_path})) == ["ok", "asleep", "ok"]
    assert machine.calls(gpu=three[1]) == 0


def test_mig_unsupported_off_and_on(machine, children, ergtop):
    machine.add(cards.rtx_4080_super(True))
    machine.add(cards.h100(True))
    divided = machine.add(cards.h100_mig(True))
    job = children.sleeping()
    divided.instances[1].add_process(job, memory_bytes=10048 * MIB)
    machine.fail(Error.NO_PERMISSION, "RunningProcesses", parent_only=True)
    machine.fail(Error.NO_PERMISSION, "GetMemoryInfo", parent_only=True)
    frame = ergtop.frame()
    without, off, on = frame["gpus"]
    assert (why(without, "mig_mode"), without["util_percent"]) == ("unsupported", 7)
    assert (off["mig_mode"], off["instances"], off["util_percent"]) == (False, [], 100)
    assert (on["mig_mode"], why(on, "util_percent")) == (True, "unsupported")
    assert (why(on, "memory_used_bytes"), why(on, "activity")) == ("denied", "unsupported")
    assert [mig["sm_count"] for mig in on["instances"]] == [60, 32, 16, 16]
    row = rows_by_pid(frame)[job.pid]
    assert (row["gpu"], row["instance"], row["gpu_memory_percent"]) == (2, 1, 50)
    assert why(row, "sm_percent") == "unsupported"
    assert machine.calls("Utilization", divided) == 0, "some drivers would answer 0%"


def test_mig_is_repartitioned_while_we_run(machine, ergtop):
    gpu = machine.add(cards.h100_mig())
    stream = ergtop.follow()
    stream.next()
    with machine.at_once():
        for mig in gpu.instances[:2]:
            mig.remove()
        gpu.add_instance(cards.h100_instance(1, 1, 13, uuid="MIG-new", memory_used_bytes=GIB))
    stream.until(lambda frame: frame["gpus"][0]["instances"][0]["uuid"] == "MIG-new")
    instances = stream.next()["gpus"][0]["instances"]
    assert [(mig["index"], mig["gpu_instance_id"]) for mig in instances] == [
        (1, 13),
        (2, 9),
        (3, 10),
    ]
    assert (instances[0]["name"][-7:], instances[0]["memory_used_bytes"]) == ("1g.10gb", GIB)

    gpu.set(mig_mode=0, util_percent=33)
    stream.until(lambda frame: frame["gpus"][0]["mig_mode"] is False)
    assert stream.next()["gpus"][0]["instances"] == []
    assert {frame["gpus"][0]["util_percent"] for frame in stream.frames} == {None, 33}


def test_gpus_that_start_one_after_another_are_waited_for(machine, ergtop, three):
    for gpu, delay_s in zip(three, (0.7, 1.4, 2.6), strict=True):
        machine.fault("GetHandleByIndex", gpu, delay_us=int(delay_s * 1e6))
    assert states(ergtop.frame()) == ["ok"] * 3


def test_a_driver_that_fails_on_waking_is_not_a_lost_gpu(machine, ergtop, tmp_path):
    gpu = machine.add(cards.rtx_4080_super())
    set_power(tmp_path, gpu, "suspended")
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    stream = ergtop.follow("--sysfs", tmp_path)
    stream.next()
    set_power(tmp_path, gpu, "active")
    frame = stream.until(lambda frame: states(frame) != ["asleep"])
    assert (states(frame), "version mismatch" in said(frame, 0)) == (["failed"], True)
