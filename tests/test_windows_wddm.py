"""Cards in WDDM mode, whose processes' figures come from Windows's performance counters."""

import pytest
from harness import cards
from harness.frames import rows_by_pid, said, why
from harness.standin import GIB, MIB
from harness.wine import *  # noqa: F403

TCC = 1
NO_OBJECT, ACCESS_DENIED = 0xC0000BB8, 0xC0000BDB

# An integrated GPU, which NVML does not know, and two GeForces.
OTHER, FIRST, SECOND = 0xC001, 0xD3EC, 0xE7A0
ADAPTERS = (OTHER, 0, 2, 0), (FIRST, 0x41, 0, 0), (SECOND, 0xC1, 0, 0)


def memory(process, luid, size):
    return size, f"pid_{process.pid}_luid_0x00000000_0x{luid:08X}_phys_0"


def engine(process, luid, number, kind, percent):
    return percent * 10, f"{memory(process, luid, 0)[1]}_eng_{number}_engtype_{kind}"


@pytest.fixture
def geforce(machine):
    machine.simulate("adapter", *ADAPTERS)
    return machine.add(cards.rtx_2080_super_wddm(bus_id="00000000:41:00.0"))


def test_the_reported_machine(machine, children, ergtop):
    """96 logical CPUs, two cards in TCC mode and one in WDDM, and one process on all three."""
    trainer = children.spinning("python", "train.py")
    limitless = machine.add(cards.h100(True, driver_model=TCC, power_limit_mw=None))
    limited = machine.add(cards.h100(True, driver_model=TCC))
    desktop = machine.add(cards.rtx_2080_super_wddm(True, bus_id="00000000:41:00.0"))
    limitless.add_process(trainer, memory_bytes=11 * GIB, sm_percent=91)
    limited.add_process(trainer, memory_bytes=12 * GIB, sm_percent=82)
    desktop.add_process(trainer, sm_percent=1)
    machine.simulate("group", (48, 100), (48, 700))
    machine.simulate("load", (trainer.pid, 1000))
    machine.simulate("adapter", *ADAPTERS)
    machine.simulate("memory", memory(trainer, OTHER, 7 * MIB), memory(trainer, FIRST, 900 * MIB))
    machine.simulate(
        "engine",
        engine(trainer, OTHER, 0, "3D", 99),
        engine(trainer, FIRST, 0, "3D", 20),
        engine(trainer, FIRST, 1, "Compute_0", 63),
        engine(trainer, FIRST, 2, "Copy", 9),
        engine(trainer, FIRST, 3, "VideoEncode", 35),
        engine(trainer, FIRST, 4, "VideoDecode", 0),
    )
    stream = ergtop.follow()
    stream.until(lambda _: len(stream.frames) == 25)
    for number, frame in enumerate(stream.frames):
        # The stand-in's clock and ours are read apart, which on a loaded machine shows at first.
        slack = 8 if number >= 10 else 20
        gpus, rows = frame["gpus"], frame["processes"]
        assert frame["host"]["cpu_count"] == 96
        assert frame["host"]["cpu_percent"] == pytest.approx(40, abs=8)
        assert [gpu["driver_model"] for gpu in gpus] == ["tcc", "tcc", "wddm"]
        assert [gpu["power_limit_w"] for gpu in gpus] == [None, 700, 250]
        assert why(gpus[0], "power_limit_w") == "unsupported" and gpus[0]["power_w"] > 600
        assert [row["gpu_memory_bytes"] for row in rows] == [11 * GIB, 12 * GIB, 900 * MIB]
        assert [row["sm_percent"] for row in rows] == [91, 82, pytest.approx(63, abs=slack)]
        assert rows[2]["encoder_percent"] == pytest.approx(35, abs=slack)
        assert rows[2]["decoder_percent"] == 0
        [(pid, command, cpu_percent)] = {(r["pid"], r["command"], r["cpu_percent"]) for r in rows}
        assert (pid, command) == (trainer.pid, "python train.py")
        assert cpu_percent == pytest.approx(100, abs=slack)
    assert len({row["id"] for frame in stream.frames for row in frame["processes"]}) == 1
    assert ergtop.run("-1").stdout.count("python train.py") == 3


def test_two_cards_share_one_query(machine, children, ergtop, geforce):
    second = machine.add(cards.rtx_2080_super_wddm(bus_id="00000000:C1:00.0"))
    child = children.sleeping()
    geforce.add_process(child)
    second.add_process(child)
    machine.simulate("memory", memory(child, SECOND, 200 * MIB), memory(child, FIRST, 100 * MIB))
    frames = ergtop.run("--json", "--interval", 0.2, "--count", 8).stdout.splitlines()
    assert f'"gpu_memory_bytes":{200 * MIB}' in frames[-1].replace(" ", "")
    # A worker that a loaded machine holds back may need a query of its own.
    samples = len(machine.recorded("snapshot"))
    assert samples <= len(machine.recorded("collect")) < 1.5 * samples
    assert machine.recorded("open_adapter") == machine.recorded("close_adapter") == b"++"
    rows = ergtop.frame()["processes"]
    assert [row["gpu_memory_bytes"] for row in rows] == [100 * MIB, 200 * MIB]


def test_cards_in_tcc_mode_never_open_the_counters(machine, children, ergtop):
    machine.simulate()
    machine.add(cards.h100(driver_model=TCC)).add_process(children.sleeping(), memory_bytes=GIB)
    assert ergtop.frame()["processes"][0]["gpu_memory_bytes"] == GIB
    assert machine.recorded("collect") == b""


@pytest.mark.parametrize(
    ("code", "reason", "cure"),
    [
        (NO_OBJECT, "unsupported", "lodctr /R"),
        (ACCESS_DENIED, "denied", "Performance Monitor Users"),
    ],
)
def test_counters_that_are_off_cost_only_their_fields(
    machine, children, ergtop, geforce, code, reason, cure
):
    geforce.add_process(children.sleeping(), sm_percent=44)
    machine.simulate("counters_refuse", code)
    frame = ergtop.frame()
    [row] = frame["processes"]
    assert (why(row, "gpu_memory_bytes"), row["command"]) == (reason, "python train.py")
    assert (row["sm_percent"], frame["gpus"][0]["memory_used_bytes"]) == (44, 797 * MIB)
    assert frame["host"]["cpu_percent"] is not None and cure in said(frame, gpu=0)


def test_a_system_that_has_no_gpu_counters(machine, children, ergtop):
    """Wine's own pdh.dll, that is."""
    machine.add(cards.rtx_2080_super_wddm()).add_process(children.sleeping())
    frame = ergtop.frame()
    assert frame["processes"][0]["gpu_memory_bytes"] is None and "lodctr /R" in said(frame, gpu=0)


def test_counters_that_hang_stall_only_their_fields(machine, children, ergtop, geforce):
    child = children.sleeping()
    geforce.add_process(child)
    machine.simulate("memory", memory(child, FIRST, 100 * MIB))
    machine.simulate("counters_hang", 1)
    frame = ergtop.frame()
    assert frame["gpus"][0]["state"] == "ok"
    assert why(frame["processes"][0], "gpu_memory_bytes") == "stalled"

    stream = ergtop.follow()
    stream.next()
    machine.simulate("counters_hang")
    frame = stream.until(lambda frame: frame["processes"][0]["gpu_memory_bytes"] == 100 * MIB)
    assert said(frame, gpu=0) == ""


def test_the_counters_grow_while_we_run(machine, children, ergtop, geforce):
    child = children.sleeping()
    geforce.add_process(child)
    machine.simulate("memory", memory(child, FIRST, 100 * MIB))
    stream = ergtop.follow()
    stream.until(lambda frame: frame["processes"][0]["gpu_memory_bytes"] == 100 * MIB)
    many = [engine(child, FIRST, number, "Copy", 30 * (number == 499)) for number in range(500)]
    machine.simulate("engine", *many)
    stream.until(lambda frame: frame["processes"][0]["sm_percent"] == 30)
    assert {frame["processes"][0]["gpu_memory_bytes"] for frame in stream.frames[1:]} == {100 * MIB}


def test_two_adapters_at_one_address_are_not_guessed_between(machine, children, ergtop, geforce):
    """Windows leaves out the PCI domain, which is all that differs in some virtual machines."""
    child = children.sleeping()
    geforce.add_process(child)
    machine.simulate("adapter", (FIRST, 0x41, 0, 0), (SECOND, 0x41, 0, 0))
    machine.simulate("memory", memory(child, FIRST, 100 * MIB), memory(child, SECOND, 200 * MIB))
    frame = ergtop.frame()
    assert why(frame["processes"][0], "gpu_memory_bytes") == "unsupported"
    assert "at its PCI address" in said(frame, gpu=0)


@pytest.mark.parametrize(
    ("kind", "size", "activity"),
    [("C+G", 300 * MIB, "free"), ("C", 300 * MIB, "held"), ("C+G", 5 * GIB, "held")],
)
def test_a_desktop_holds_no_gpu(machine, children, ergtop, geforce, kind, size, activity):
    shell, other = children.sleeping(name="explorer.exe"), children.sleeping()
    geforce.memory_used_bytes = size + 600 * MIB
    geforce.add_process(shell, type="C+G")
    geforce.add_process(other, type=kind)
    machine.simulate("memory", memory(shell, FIRST, 500 * MIB), memory(other, FIRST, size))
    frame = ergtop.frame()
    assert (frame["gpus"][0]["activity"], rows_by_pid(frame)[other.pid]["type"]) == (activity, kind)
