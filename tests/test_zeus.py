"""ergtop.zeus where it is to be better than Zeus: its defects, waiting, failures and processes."""

import csv
import os
import re
import signal
from pathlib import Path

import psutil
import pytest
from harness import cards
from harness.cpus import as_wsl
from harness.powercap import RANGE_UJ, WITHOUT_PRIVILEGE, Powercap
from harness.program import BUILD, wait_for
from harness.standin import Error
from harness.traces import Trace
from harness.zeus import assert_example_reads

SETUP = """
import dataclasses, math, os, pickle, sys, time, warnings
from ergtop.zeus.device import get_cpus, get_gpus
from ergtop.zeus.device.cpu import get_current_cpu_index
from ergtop.zeus.monitor import Measurement, PowerMonitor, TemperatureMonitor, ZeusMonitor

said = []
warnings.simplefilter("always")
warnings.showwarning = lambda message, *_: said.append(str(message))

def attempt(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"

def measure(monitor, key="w", seconds=0.02):
    monitor.begin_window(key)
    time.sleep(seconds)
    return monitor.end_window(key)

def watts(found, field="gpu_energy"):
    return [None if math.isnan(j) else j / found.time for j in getattr(found, field).values()]
"""


def near(*watts):
    return [each and pytest.approx(each, rel=0.1) for each in watts]


@pytest.fixture
def rapl(tmp_path):
    tree = Powercap(tmp_path / "sys")
    for cpu in os.sched_getaffinity(0):
        tree.place(cpu, 1)
    return tree


@pytest.fixture
def start(python, rapl):
    """Returns an interpreter that has run SETUP and these statements."""
    return lambda code="", **env: python.session(SETUP + code, {"ERGTOP_SYSFS": rapl.root} | env)


def draws(session, *expected, field="gpu_energy"):
    wait_for(lambda: session(f"watts(measure(monitor, seconds=0.2), {field!r})") == near(*expected))


def rows(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))[1:]


# ---- The reported failure ----


def test_the_example_on_linux(python, rapl, machine):
    machine.remove_library()
    rapl.zone("0", "package-0", watts=40)
    rapl.zone("1", "package-1", watts=130)
    with rapl.running():
        assert_example_reads(python, 1, 130, env={"ERGTOP_SYSFS": rapl.root})


def test_the_example_under_wsl(python, ergtop, rapl, tmp_path):
    """Here a script stands for ergtop.exe; test_windows_zeus.py has the real one."""
    rapl.zone("0", "package-0", watts=65)
    (tmp_path / "ergtop.exe").write_text(
        f'#!/bin/sh\nERGTOP_SYSFS={rapl.root} exec {BUILD / "ergtop"} "$@"\n'
    )
    (tmp_path / "ergtop.exe").chmod(0o755)
    as_wsl(ergtop, tmp_path)
    python.argv = [*ergtop.prefix, *python.argv]
    with rapl.running():
        assert_example_reads(python, 0, 65)
        rapl.zone("1", "package-1", watts=65)
        assert "several packages" in python(SETUP + "show(attempt(get_current_cpu_index))")


def test_the_package_of_a_process_and_the_successors(start, children):
    session = start("from ergtop.zeus.device.cpu import emi, rapl")
    pid = children.sleeping("a) b c", name="a) b c").pid
    calls = f"get_current_cpu_index({pid}), rapl.get_current_rapl_zone_id()"
    assert session(f"{calls}, emi.get_current_emi_cpu_index()") == [1, 1, 1]
    assert session("attempt(get_current_cpu_index, 2**30)").startswith("FileNotFoundError")


# ---- Zeus's defects ----


def test_a_window_that_ends_just_after_a_rapl_wrap(start, rapl):
    zone = rapl.zone("0", "package-0", watts=1, start_uj=RANGE_UJ - 100_000_000)
    with rapl.running():
        session = start("monitor = ZeusMonitor(); read = get_cpus().get_total_energy_consumption")
        wait_for(lambda: session("type(before := attempt(read, 0)) is not str"), "a first step")
        draws(session, 1, field="cpu_energy")
    session.run("monitor.begin_window('w')")
    zone.add(110)
    session.run("found = monitor.end_window('w'); after = read(0)")
    assert zone.total_uj > RANGE_UJ
    assert 110 <= session("(after - before).cpu_mj / 1000") < 200
    assert 0 < session("found.cpu_energy[0]") < 200


def test_psys_is_no_package(start, rapl):
    rapl.zone("0", "package-0", watts=30)
    rapl.zone("0:0", "dram")  # it never moves
    rapl.zone("1", "psys", watts=55)
    with rapl.running():
        session = start("monitor = ZeusMonitor()")
        assert session("monitor.cpu_indices, len(get_cpus())") == [[0], 1]
        draws(session, 30, field="cpu_energy")
        assert session("measure(monitor).dram_energy") is None
        assert session("get_cpus().supports_get_dram_energy_consumption(0)") is False


@pytest.mark.parametrize("counter", [{}, {"energy_mj": None}])
def test_flat_power_has_energy(start, machine, counter):
    machine.add(cards.h100(power_mw=250_000, **counter))
    session = start("monitor, power = ZeusMonitor(), PowerMonitor(update_period=5)")
    draws(session, 250)
    mean_w = "(t := time.time(), time.sleep(0.3), power.get_energy(t, t + 0.25)[0] / 0.25)[-1]"
    wait_for(lambda: [session(mean_w)] == near(250))
    assert session("len(power.get_power_timeline('device_instant')[0])") == 1


def test_gpus_named_by_uuid(start, machine):
    gpus = [machine.add(cards.h100(power_mw=watts * 1000)) for watts in (100, 200, 400)]
    visible = f"{gpus[2].uuid},{gpus[0].uuid}"
    session = start("monitor = ZeusMonitor()", CUDA_VISIBLE_DEVICES=visible)
    draws(session, 400, 100)
    assert session("[gpu.gpu_index for gpu in monitor.gpus.gpus]") == [2, 0]
    assert session("PowerMonitor([1]).get_power()") == {"1": 100}


def test_two_mig_devices_of_one_card_count_once_and_are_warned_of(start, machine):
    card = machine.add(cards.h100_mig())
    visible = ",".join(part.uuid for part in card.instances[:2])
    session = start("monitor = ZeusMonitor()", CUDA_VISIBLE_DEVICES=visible)
    [warning] = session("said")
    assert warning == "A MIG device has no sensor: the energy of GPU 0, 1 is the whole card's."
    wait_for(lambda: session("(found := measure(monitor)).total_energy > 0"), "a figure")
    total, (first, second) = session("found.total_energy, [*found.gpu_energy.values()]")
    assert total == first == second


def test_it_needs_no_torch_but_waits_for_one_in_use(start, machine):
    machine.add(cards.h100(power_mw=100_000))
    session = start("""
from types import SimpleNamespace
from ergtop.zeus import profile
from ergtop.zeus.utils import framework
monitor, waits = ZeusMonitor(), []
cuda = SimpleNamespace(is_initialized=lambda: True, current_device=int, synchronize=waits.append)
""")
    draws(session, 100)
    trial = "dataclasses.asdict(profile.measure(lambda: time.sleep(0.01), monitor, 0.1, 0, 1, 2))"
    wait_for(lambda: [(t := session(trial))["total_energy"] / t["total_time"]] == near(100))
    assert session("framework.all_reduce([1.5], 'sum'), framework.is_distributed()") == [[1.5], 0]
    assert not session("{'torch', 'jax', 'cupy', 'multiprocessing'} & set(sys.modules) or None")
    assert psutil.Process(session.process.pid).children() == []
    session.run("sys.modules['torch'] = SimpleNamespace(cuda=cuda); measure(monitor)")
    session.run("monitor.begin_window('w', False); monitor.end_window('w', False)")
    assert session("waits") == [0, 0]


def test_any_window_name_survives_the_log(start, machine, tmp_path):
    machine.add(cards.h100())
    names, log = ["a,b", 'say "x"', "two\nlines", "naïve ✓", ""], str(tmp_path / "log.csv")
    session = start(f"""
from ergtop.zeus.utils.testing import ReplayZeusMonitor
monitor = ZeusMonitor(log_file={log!r})
found = [measure(monitor, name) for name in {names!r}]
""")
    assert [row[1] for row in rows(log)] == names
    replayed = f"[measure(again, name, 0) for again in [ReplayZeusMonitor(log_file={log!r})] "
    wait_for(lambda: session(f"{replayed} for name in {names!r}] == found"))


# ---- Never waiting, and never losing a row ----


def test_a_result_is_estimated_if_read_early_and_final_if_read_late(start, machine, tmp_path):
    """The counter steps twice a second here, by 100 W and by 300 W in turn."""
    trace = Trace(tmp_path / "trace", [100] * 500 + [300] * 500)
    machine.add(cards.h100(power_trace=trace.path, energy_step_us=500_000))
    log = tmp_path / "log.csv"
    session = start(f"""
monitor = ZeusMonitor(log_file={str(log)!r})
def pair():
    global early, late
    time.sleep((0.65 - time.monotonic()) % 1)
    early, late = measure(monitor, "early"), measure(monitor, "late")
    at_once = watts(early)
    time.sleep(0.95)
    return at_once + watts(early) + watts(late)
""")
    wait_for(lambda: session("pair()") == near(100, 100, 300))
    joules = session("early.total_energy, late.total_energy")
    wait_for(lambda: [float(row[3]) for row in rows(log)[-2:]] == joules, "the same in the log")


def test_windows_and_the_log_go_on_while_the_driver_hangs(start, machine, tmp_path):
    machine.add(cards.h100())
    log = tmp_path / "log.csv"
    session = start(f"monitor = ZeusMonitor(log_file={str(log)!r}); gpus = get_gpus()")
    machine.hang("", 0)
    session.run("found = [measure(monitor, str(number), 0) for number in range(500)]")
    assert [row[1] for row in rows(log)] == [str(number) for number in range(500)]
    assert session("attempt(gpus.get_gpu_temperature, 0)").startswith("ZeusGPUTimeoutError")
    draws(session, None)
    assert "(stalled)" in session("said[-1]")
    wait_for(lambda: rows(log)[-1][3] == "nan")
    machine.heal()
    wait_for(lambda: session("attempt(gpus.get_gpu_temperature, 0)") == 41)


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)", "atexit.register(measure, monitor)"])
def test_no_row_is_lost_at_the_end(python, machine, tmp_path, ending):
    machine.add(cards.h100())
    code = "import atexit; monitor = ZeusMonitor(log_file=sys.argv[1])\n"
    code += f"[measure(monitor, seconds=0.001) for _ in range(20)]\n{ending}"
    assert python.run(SETUP + code, tmp_path / "log.csv").stderr == ""
    found = rows(tmp_path / "log.csv")
    assert len(found) == 20 + ("atexit" in ending) and all(float(row[3]) > 0 for row in found)


def test_a_result_is_a_plain_measurement_however_it_is_first_used(start, machine):
    machine.add(cards.h100())
    session = start("import copy; monitor = ZeusMonitor()")
    assert session("repr(measure(monitor))").startswith("Measurement(time=0.")
    for use in ("pickle.loads(pickle.dumps(m))", "copy.deepcopy(m)", "dataclasses.replace(m)"):
        assert session(
            f"[(c := {use}) == m and type(c) is Measurement for m in [measure(monitor)]]"
        )[0]
    assert session("list(vars(measure(monitor)))") == session("list(vars(Measurement(0, {})))")
    assert (
        session("(m := measure(monitor), setattr(m, 'gpu_energy', {0: 7}), m.total_energy)[2]") == 7
    )


# ---- Unknown is never zero ----


def test_a_lost_gpu(start, machine):
    gpus = [machine.add(cards.h100(power_mw=200_000)) for _ in range(2)]
    session = start("monitor, power = ZeusMonitor(), PowerMonitor(); began = time.time()")
    session.run("warm = TemperatureMonitor(update_period=0.01); well = time.time()")
    machine.lose(gpus[1])
    draws(session, 200, None)
    assert session("said[-1]") == "The energy of GPU 1 is unknown (lost), and given as NaN."
    assert session("math.isnan(measure(monitor).total_energy)")
    wait_for(lambda: session("power.get_power(), warm.get_temperature()") == [None, None])
    assert session("power.get_power(well)") == {"0": 200, "1": 200}
    joules = session("power.get_energy(began, time.time())")
    assert joules["0"] > 0 and joules["1"] is None
    assert session("power.get_energy(began - 900, began - 800)") is None


def test_sensors_that_read_zero(start, machine, rapl):
    machine.add(cards.h100(power_mw=0, memory_power_mw=0))
    rapl.zone("0", "package-0")
    session = start("monitor = ZeusMonitor(); found = measure(monitor)")
    assert session("watts(found), found.cpu_energy") in ([[None], {"0": None}], [[None], None])
    assert "Unknown" in session("attempt(monitor.gpus.get_instant_power_usage, 0)")
    assert "NotSupported" in session("attempt(monitor.gpus.get_average_memory_power_usage, 0)")
    assert "ZeusCPU" in session("attempt(lambda: get_cpus().get_total_energy_consumption(0))")


def test_a_driver_that_will_not_start(start, machine):
    machine.add(cards.h100())
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    session = start("found = measure(ZeusMonitor())")
    assert session("found.gpu_energy, math.isnan(found.total_energy)") == [{}, True]
    assert "No GPU is measured" in session("said[0]")
    assert re.match("ValueError: .*version", session("attempt(ZeusMonitor, [0])"))


def test_rapl_without_permission(python, rapl):
    rapl.zone("0", "package-0").chmod(0)
    python.argv = [*WITHOUT_PRIVILEGE, *python.argv]
    code = "unasked = measure(ZeusMonitor()).cpu_energy\n"
    code += "show([attempt(ZeusMonitor, [], [0]), attempt(get_cpus), unasked])"
    named, direct, unasked = python(SETUP + code, env={"ERGTOP_SYSFS": rapl.root})
    assert named.startswith("RuntimeError") and "energy_uj" in named
    assert direct.startswith("ZeusCPUNoPermissionError") and unasked is None


# ---- Samples ----


def test_samples_are_bounded_and_hold_until_the_next(start, machine):
    gpu = machine.add(cards.distinct(instant_power_mw=100_000))
    session = start("power = PowerMonitor(update_period=0.005, max_samples_per_gpu=3)")
    for watts in (110, 120, 130, 140):
        gpu.instant_power_mw = watts * 1000
        wait_for(lambda w=watts: session("power.get_power()") == {"0": w})
    session.run("power.stop(); power.stop()")
    timelines = session("power.get_all_power_timelines()")
    assert {name: [watts for _, watts in one["0"]] for name, one in timelines.items()} == {
        "device_instant": [120, 130, 140],
        "device_average": [187.25],
        "memory_average": [31.75],
    }
    first, second, third = (time for time, _ in timelines["device_instant"]["0"])
    asked = [first - 1e-5, first, second, third - 1e-5, third + 900]
    held = session(f"[(power.get_power(time) or [None])[0] for time in {asked}]")
    assert held == [None, 120, 130, 130, 140]
    between = session(f"power.get_power_timeline('device_instant', 0, {second}, {second})")
    assert between == {"0": [[second, 130]]}
    assert session("power.get_energy(0, math.inf)[0]") > 0
    assert "'history' takes" in session("attempt(PowerMonitor, max_samples_per_gpu=0)")
    assert "'interval' takes" in session("attempt(TemperatureMonitor, update_period=-1)")


def test_the_device_layer_calls_the_driver_only_when_asked(start, machine):
    machine.add(cards.h100())
    session = start("gpus = get_gpus(); gpus.get_gpu_temperature(0)")
    before = machine.calls()
    assert session("[(time.sleep(0.05), gpus.get_gpu_temperature(0))[1] for _ in range(5)]")
    assert machine.calls() - before == 5


def test_the_period_of_a_counter(start, machine):
    machine.add(cards.h100(energy_step_us=40_000))
    session = start("from ergtop.zeus.monitor.power import infer_counter_update_period as infer")
    wait_for(lambda: [session("infer([0])")] == near(0.02))


# ---- Threads and processes ----

WORKERS = """
import multiprocessing, threading

monitor = ZeusMonitor(log_file=sys.argv[1])

def work(name, given, earlier):
    found = [measure(each, name, 0.005) for each in (monitor, given) for _ in range(5)]
    assert all(each.total_energy > 0 for each in [earlier, *found])
    assert given.gpus.get_gpu_temperature(0) == 41
    assert "power" not in globals() or power.get_power() == {0: 200}

if __name__ == "__main__":
    power = PowerMonitor()
    monitor.begin_window("all")
    monitor.gpus.get_name(0)
    kinds = [multiprocessing.get_context(sys.argv[2]).Process] * 2 + [threading.Thread] * 3
    workers = [
        kind(target=work, args=(f"worker{number}", monitor, measure(monitor, "earlier")))
        for number, kind in enumerate(kinds)
    ]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
    assert monitor.end_window("all").total_energy > 0
    show([getattr(worker, "exitcode", 0) for worker in workers])
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_and_child_processes_share_a_monitor_and_its_log(python, machine, tmp_path, method):
    machine.add(cards.h100(power_mw=200_000))
    done = python.run(SETUP + WORKERS, tmp_path / "log.csv", method)
    assert (done.stdout, done.stderr) == ("[0, 0, 0, 0, 0]\n", "")
    expected = ["all", *["earlier"] * 5, *(f"worker{n}" for n in range(5) for _ in range(10))]
    assert sorted(row[1] for row in rows(tmp_path / "log.csv")) == expected


CROWD = """
import multiprocessing

def work(name, monitor, all_ready, results):
    all_ready.wait()
    found = [measure(monitor, f"{name}-{number}", 0) for number in range(600)]
    time.sleep(0.3)
    results.put({f"{name}-{number}": each.total_energy for number, each in enumerate(found)})

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    shared = ZeusMonitor(log_file=sys.argv[1]), context.Barrier(4), context.Queue()
    workers = [context.Process(target=work, args=(name, *shared)) for name in "abcd"]
    [worker.start() for worker in workers]
    show({name: joules for _ in workers for name, joules in shared[2].get().items()})
"""


def assert_logged(log, joules_by_name):
    logged = [(row[1], float(row[3])) for row in rows(log)]
    assert len(logged) == len(joules_by_name) == 2400
    assert dict(logged) == pytest.approx(joules_by_name, abs=1e-15, nan_ok=True)


def test_rows_that_processes_add_at_once_are_all_there_and_final(python, machine, tmp_path):
    trace = Trace(tmp_path / "trace", range(100, 700))
    machine.add(cards.h100(power_trace=trace.path))
    assert_logged(tmp_path / "log.csv", python(SETUP + CROWD, tmp_path / "log.csv", "fork"))


INTERRUPTED = """
import multiprocessing, signal

def on_signal(*_):
    monitor.end_window("epoch")
    worker = multiprocessing.get_context("spawn").Process(target=measure, args=(monitor, "worker"))
    worker.start()
    worker.join()

def interrupt_the_write(frame, event, called):
    if event == "c_call" and called is os.write:
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)

if __name__ == "__main__":
    monitor = ZeusMonitor(log_file=sys.argv[1])
    signal.signal(signal.SIGINT, on_signal)
    monitor.begin_window("epoch")
    sys.setprofile(interrupt_the_write)
    measure(monitor, "step")
    show(measure(monitor, "later").time > 0)
"""
INTERRUPTED_ROWS = ["epoch", "worker", "step", "later"]


def test_a_signal_handler_may_log_and_wait_for_a_worker_that_does(python, machine, tmp_path):
    machine.add(cards.h100(power_mw=200_000))
    assert python(SETUP + INTERRUPTED, tmp_path / "log.csv")
    assert [row[1] for row in rows(tmp_path / "log.csv")] == INTERRUPTED_ROWS


# ---- The command line, and old logs ----


def command(python, *arguments):
    python.argv = [python.argv[0], "-m"]
    return python.start(Path("ergtop.zeus.monitor"), *arguments)


def test_the_command_line(python, machine):
    machine.add(cards.h100(power_mw=100_000))
    machine.add(cards.h100(power_mw=300_000))
    energy = command(python, "energy", "--gpu-indices", 1)
    power = command(python, "power", "--update-period", 0.05)
    wrong = command(python, "power", "--gpu-indices", 2)
    assert "Ctrl-C" in energy.stderr.readline()
    assert power.stdout.readline().endswith(" {'GPU0': 100.0, 'GPU1': 300.0}\n")
    for process in (energy, power):
        process.send_signal(signal.SIGINT)
    total = r"Total energy \(J\): "
    assert re.match(total + r"Measurement\(time=\S+, gpu_energy={1: \d", energy.communicate()[0])
    assert re.search(total + r"{'GPU0': \d\S+, 'GPU1': \d", power.communicate()[0])
    assert wrong.communicate()[1] == "ergtop: There is no GPU 2: CUDA sees 2.\n"
    assert [process.returncode for process in (energy, power, wrong)] == [0, 0, 1]


def test_sums_over_an_old_power_log(start, tmp_path):
    samples = [("00.0", 100), ("01.000", 100), ("02", 300), ("04.5", 100)]
    lines = [f"2022-04-04 12:00:{second},{watts * 1000}" for second, watts in samples]
    (tmp_path / "log").write_text("\n".join(["Time,Power", *lines, "2022-04-0"]))
    session = start(f"from ergtop.zeus.utils.metric import *; log = {str(tmp_path / 'log')!r}")
    assert session("energy(log), energy(log, 1), energy(log, -3, 9), energy(log, None, -1)") == [
        *(800, 700, 500, 300)
    ]
    assert session("avg_power(log, 0, 2)") == 150
    assert "fewer than two samples" in session("attempt(energy, log, 4)")
    for encoding in ("utf-8-sig", "utf-16"):
        saved = ["", "TIME, power", lines[0], ",", *lines[1:], "2022-04-0", ""]
        (tmp_path / "log").write_text("\r\n".join(saved), encoding)
        assert session("energy(log)") == 800
