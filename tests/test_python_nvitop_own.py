"""What ergtop.nvitop does that nvitop does not: true shared rates, and never the wrong process."""

import re

import pytest
from harness import cards
from harness.nvitop_programs import ANY_PROCESS, SHARED_CPU_PERCENT, check_shared_cpu_percent
from harness.program import ROOT, wait_for
from harness.standin import GIB, Error
from test_surface import check

SETUP = """
import os, pickle, signal, subprocess, sys, threading, time
from ergtop.nvitop import *

def failure(call):
    try:
        call()
    except Exception as error:
        return type(error).__name__
"""


def test_two_threads_share_one_host_process(python):
    check_shared_cpu_percent(python(SHARED_CPU_PERCENT), least_window_s=0.1, tick_s=0.01)


@pytest.mark.parametrize("wrong", [0, 50, 200])
def test_that_check_refuses_a_wrong_reading(wrong):
    diary = [[at / 100, at / 100] for at in range(400)]
    readings = [(at, 99.5, max(at, 0.1)) for at in (0.001, 0.6, 1.1, 1.6, 2.1, 2.6)] * 2
    result = {"opened": [0, 0.001], "diary": diary, "readings": readings}
    check_shared_cpu_percent(result, 0.1, 0.01)
    for place in (0, 7):
        flawed = [(a, wrong if i == place else b, c) for i, (a, b, c) in enumerate(readings)]
        with pytest.raises(AssertionError):
            check_shared_cpu_percent(result | {"readings": flawed}, 0.1, 0.01)


def test_any_process_is_read_and_ended(python):
    assert python(ANY_PROCESS) == ["NoSuchProcess"] * 5


def test_signals_and_a_zombie(python):
    ask = python.session(
        SETUP + "process = HostProcess(os.spawnlp(os.P_NOWAIT, 'sleep', 'x', '99'))"
    )
    for act, state in (
        ("suspend()", "stopped"),
        ("resume()", "sleeping"),
        ("send_signal(10)", "zombie"),
    ):
        ask(f"process.{act}")
        wait_for(lambda: ask("process.status()") == state, state)  # noqa: B023
    assert ask("process.is_running(), failure(process.cmdline), failure(process.kill)") == [
        True,
        "ZombieProcess",
        None,
    ]
    assert ask("failure(lambda: HostProcess().send_signal(999))") == "ValueError"
    assert ask("process.wait(), process.is_running()") == [-10, False]


def test_a_reused_pid_is_never_the_earlier_process(host, python):
    python.argv = [*host.prefix, *python.argv]
    host.start(700, "python", "first.py")
    script = python.start(
        SETUP
        + """
first = HostProcess(700)
kept = pickle.dumps(first)
show(first.command())
input()
calls = (first.name, first.cmdline, first.environ, first.cpu_percent, first.memory_info, first.kill,
         first.username, first.cwd, lambda: first.nice(5), pickle.loads(kept).terminate)
second = HostProcess(700)
show([{failure(call) for call in calls} == {"NoSuchProcess"}, first.is_running(), first == second,
      second.command(), second.status() != "zombie"])
"""
    )
    assert script.stdout.readline() == '"python first.py"\n'
    host.end(700)
    host.start(700, "python", "second.py")
    assert script.communicate("\n")[0] == '[true, false, false, "python second.py", true]\n'


FOREIGN = """
gpu = Device(0)
[process] = gpu.processes().values()
[shown] = take_snapshots().gpu_processes
acts = (process.kill, process.host.terminate, process.environ, process.cwd, process.parents,
        process.children, lambda: process.nice(5), pickle.loads(pickle.dumps(process)).kill,
        GpuProcess(700, gpu).kill, pickle.loads(pickle.dumps(process.host)).kill)
assert {failure(act) for act in acts} == {"HiddenProcess"}, [failure(act) for act in acts]
assert process.host != HostProcess(700) and HostProcess(700).command() == "python innocent.py"
with ResourceMetricCollector(root_pids=[700])("x") as collector:
    assert not [key for key in collector.collect() if "pid:" in key]
show([shown.pid, shown.is_running, shown.gpu_memory, shown.name, shown.command, shown.username])
"""


def test_a_hosts_pid_in_a_container_is_not_the_local_process(machine, host, python):
    machine.driver_version = "535.104.12"
    machine.add(cards.h100()).add_process(700, memory_bytes=GIB)
    container = host.nest()
    host.start(700, "python", "outside.py")
    container.start(700, "python", "innocent.py")
    python.argv = [*container.prefix, *python.argv]
    assert python(SETUP + FOREIGN) == [700, True, GIB, "N/A", "No Permissions", "N/A"]
    seen = python(SETUP + FOREIGN, env={"ERGTOP_HOST_PROC": container.outer_proc})
    assert seen == [700, True, GIB, "python", "python outside.py", "0"]


def test_under_wsl_another_distros_process_has_the_drivers_name(machine, host, python):
    machine.add(cards.rtx_2080_super_wddm()).add_process(700, type="G", driver_name="/Xwayland")
    host.create("/dev/dxg")
    host.start(700, "python", "innocent.py")
    python.argv = [*host.prefix, *python.argv]
    assert python(SETUP + FOREIGN) == [700, True, "N/A", "Xwayland", "Xwayland", "N/A"]


def test_a_mig_device_does_not_become_its_successor(machine, python):
    gpu = machine.add(cards.h100_mig())
    ask = python.session(SETUP + "part = Device((0, 2))")
    with machine.at_once():
        gpu.instances[2].remove()
        gpu.add_instance(cards.h100_instance(1, 2, 11, memory_used_bytes=GIB))
    assert ask("part.memory_used(), part == Device((0, 2)), Device((0, 2)).memory_used()") == [
        None,
        False,
        GIB,
    ]


def test_memory_is_read_afresh_unless_in_one_shot(machine, python):
    gpu, other = machine.add(cards.h100()), machine.add(cards.h100())
    ask = python.session(SETUP + "a, b = Device.all(); shot = a.oneshot()")
    for used in (GIB, 2 * GIB):
        gpu.memory_used_bytes = used
        assert ask("a.memory_used()") == used
    ask("shot.__enter__()")
    gpu.memory_used_bytes = other.memory_used_bytes = 3 * GIB
    assert ask("a.memory_used(), b.memory_used()") == [2 * GIB, 3 * GIB]
    assert ask("shot.__exit__(None, None, None) or a.memory_used()") == 3 * GIB
    assert machine.calls("PcieThroughput") == 0


def test_snapshots_and_one_shot_take_one_sample(machine, children, python):
    gpu = machine.add(cards.h100_mig())
    gpu.instances[0].add_process(children.sleeping())
    ask = python.session(SETUP + "gpu, part = Device(0), Device((0, 0)); take_snapshots()")
    ask.run("def in_one_shot():\n with part.oneshot(): return part.bar1_memory_info()[:3]")
    for call in ("take_snapshots()[1][0].pid", "min(in_one_shot()[:2])"):
        before = machine.calls("GetPowerUsage")
        assert ask(call) > 0
        assert machine.calls("GetPowerUsage") == before + 1, call


def test_a_question_to_one_gpu_asks_no_other(machine, children, python):
    asked, _, divided = (
        machine.add(card()) for card in (cards.distinct, cards.h100, cards.h100_mig)
    )
    asked.add_process(children.sleeping(), memory_bytes=GIB)
    ask = python.session(SETUP + "gpu, part = Device(0), Device((2, 0))")

    def costs(call):
        before = [machine.calls("", gpu) for gpu in range(3)]
        assert ask(call) > 0
        return [machine.calls("", gpu) - count for gpu, count in enumerate(before)]

    for call, index, most in (
        ("gpu.memory_used()", 0, 1),
        ("Device(0).memory_percent()", 0, 1),
        ("gpu.gpu_utilization()", 0, 2),
        ("gpu.power_usage()", 0, 1),
        ("gpu.fan_speed() + gpu.temperature() + gpu.sm_clock()", 0, 3),
        ("len(gpu.processes())", 0, 20),
        ("len(take_snapshots(gpu).gpu_processes)", 0, 50),
        ("part.memory_total() - part.memory_used()", 2, 20 + 10 * len(divided.instances)),
    ):
        # The first call costs more, and so does one after a long pause.
        made = min((costs(call) for _ in range(3)), key=sum)
        assert 0 < made.pop(index) <= most and made == [0, 0], call


def test_single_readings_follow_what_becomes_of_a_gpu(machine, python):
    gpu = machine.add(cards.distinct())
    machine.add(cards.h100(memory_total_bytes=Error.NOT_SUPPORTED))
    divided = machine.add(cards.h100_mig(util_percent=9))
    ask = python.session(SETUP + "gpu, unified, divided = Device.all()")
    assert ask("0 < unified.memory_used() < unified.memory_total() == host.virtual_memory().total")
    for percent in (3, 4):
        gpu.util_percent = percent
        assert ask("gpu.gpu_utilization()") == percent
    assert ask("divided.gpu_utilization()") is None
    divided.mig_mode = 0
    assert ask("divided.gpu_utilization()") == 9
    machine.lose(gpu)
    assert ask("gpu.memory_used(), gpu.power_usage(), gpu.temperature()") == [None] * 3


def test_psutils_and_pynvmls_errors_catch_ours(machine, python):
    machine.add(cards.h100())
    python.run(
        SETUP
        + """
def raised(call):
    try:
        call()
    except Exception as error:
        return error

calls = HostProcess(2**22 + 1).name, lambda: Device(7), lambda: HostProcess().wait(0)
before = [*map(raised, calls)]
import psutil, pynvml
theirs = psutil.NoSuchProcess, pynvml.NVMLError_InvalidArgument, psutil.TimeoutExpired
for call, plain, kind in zip(calls, before, theirs):
    for error in (raised(call), pickle.loads(pickle.dumps(raised(call)))):
        assert isinstance(error, kind) and isinstance(error, type(plain)), kind
        assert (str(error), repr(error), vars(error)) == (str(plain), repr(plain), vars(plain))
        assert not isinstance(error, (psutil.AccessDenied, pynvml.NVMLError_NotFound))
for kind in psutil.NoSuchProcess, psutil.AccessDenied:
    assert isinstance(host.HiddenProcess(1), kind)
assert isinstance(host.ZombieProcess(1), psutil.ZombieProcess)
assert isinstance(NVMLError(15), pynvml.NVMLError_GpuIsLost) and NVMLError(15).value == 15
"""
    )


def test_the_collector_neither_keeps_nor_fills_in_what_it_cannot_read(python):
    assert python("""
        from ergtop.nvitop.api._statistics import Period
        period, found = Period("x"), []
        period.began_s = period.last_s = -1000
        for at_s, value in ((0, 10), (1, 10), (2, "nan"), (900, 40), (901, 40), (902, "nan")):
            period.add({"w": float(value)}, at_s - 1000, 0)
            found.append(str(period.summary()["w/last"]))
        show([found, period.summary()["w/mean"]])
    """) == [["10.0", "10.0", "nan", "40.0", "40.0", "nan"], 25]


def test_the_collector_keeps_only_the_processes_that_left_last(python):
    found = python("""
        from ergtop.nvitop.api._statistics import Period
        period = Period("x")
        period.add({"gpu:0/lost": 7.0}, 0, 0)
        for pid in range(2, 1503):
            period.add({"pid:1/a": pid, f"pid:{pid}/host/a": 1.0, f"pid:{pid}/gpu:0/b": 2.0}, 0, 0)
        show({key: most for key, most in period.summary().items() if key.endswith("/max")})
    """)
    expected = {"gpu:0/lost/max": 7, "pid:1/a/max": 1502}
    for pid in range(502, 1503):
        expected |= {f"pid:{pid}/host/a/max": 1, f"pid:{pid}/gpu:0/b/max": 2}
    assert found == expected


def test_threads_forks_and_pickles(machine, children, python):
    machine.add(cards.distinct()).add_process(children.sleeping(), memory_bytes=GIB)
    found = python(
        SETUP
        + """
from concurrent.futures import ThreadPoolExecutor
import multiprocessing
gpu, me = Device(0), HostProcess()
[process] = gpu.processes().values()
collector = ResourceMetricCollector(root_pids=[process.pid], interval=0.05)

def look(_):
    me.cpu_percent(), host.cpu_percent()
    return [gpu.temperature(), process.update_gpu_status(), gpu.processes()[process.pid].command(),
            HostProcess().pid == os.getpid(), collector.collect()["x/gpu:0/temperature (C)/max"]]

def look_in_a_child(_):
    with collector("x"):
        return look(0)

def echo(snapshots):
    [device], [job] = snapshots
    return [device.temperature, device.real.temperature(), job.gpu_memory, job.real.gpu_memory(),
            job.gpu_instance_id is NA]

with collector("x"), ThreadPoolExecutor(4) as threads:
    seen = [*threads.map(look, range(40))]
taken_before = take_snapshots()
# Neither the stand-in's lock nor the sanitizer's survives a fork, so only ours are held across it.
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
for lock in (HostProcess.INSTANCE_LOCK, GpuProcess.INSTANCE_LOCK, collector._lock):
    taken = threading.Event()
    hold = lambda lock, taken: (lock.acquire(), taken.set(), time.sleep(999))
    threading.Thread(target=hold, args=(lock, taken), daemon=True).start()
    taken.wait()
with multiprocessing.get_context("fork").Pool(2) as pool:
    show([seen + pool.map(look_in_a_child, range(2)), pool.apply(echo, [taken_before])])
""",
    )
    assert found == [[[67, GIB, "python train.py", True, 67]] * 42, [67, 67, GIB, GIB, True]]


def test_the_collector_starts_again_and_its_thread_ends(machine, python):
    gpu = machine.add(cards.distinct(temperature_c=40))
    ask = python.session(SETUP + "collector = ResourceMetricCollector(interval=0.05)")
    ask.run("collector.start('first').stop().start('x')")
    # Not through collect(), which would take a sample itself.
    ask.run("peek = lambda n: collector._periods[0].summary().get(f'gpu:0/temperature (C)/{n}')")
    heat = "[*map(peek, ('min', 'mean', 'max'))]"
    wait_for(lambda: ask(heat)[2] == 40, "a first sample")
    gpu.temperature_c = 80
    wait_for(lambda: ask(heat)[2] == 80, "a sample that nobody asked for")
    least, mean, most = ask(heat)
    assert least == 40 < mean < 80 == most
    ask.run("del collector")
    wait_for(lambda: ask("threading.active_count()") == 1, "the thread's end")


def test_each_key_of_a_watch_is_documented_promised_and_answered(python):
    page = (ROOT / "docs/library.md").read_text().partition("| `erg_watch_number`")[2]
    numbers, _, texts = page.partition("\n## ")[0].partition("| `erg_watch_text`")
    keys = [f"number {key}" for key in re.findall(r"(?<!\[)`(\w+)`", numbers)]
    keys += [
        f"text {key}"
        for row in texts.splitlines()
        for key in re.findall(r"`(\w+)`", row.split(" | ")[0])
    ]
    check("watch.txt", keys)
    in_source = re.findall(r'ROW\(\w+, +"(\w+)"', (ROOT / "src/os/vitals.h").read_text())
    assert {f"number {key}" for key in in_source} <= set(keys)
    unanswered = python(f"""
        import os
        from ergtop._native import INVALID
        from ergtop.nvitop.api._watch import Watch
        watches = Watch("host"), Watch(str(os.getpid()))
        show([key for kind, key in map(str.split, {keys!r})
              if all(getattr(watch, kind)(key)[0] == INVALID for watch in watches)])
    """)
    assert unanswered == []
