"""Windows in the Python package. test_meter.py has the figures themselves."""

import os

import pytest
from harness import cards
from harness.powercap import Powercap
from harness.program import wait_for
from test_python import SETUP

FRAMEWORKS = """
import sys, types
from types import SimpleNamespace as Names
waits, state = [], Names(started=False, capturing=False, contexts={1, 2})

def module(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)

def context():
    if not state.started:
        raise RuntimeError("CUDA_ERROR_NOT_INITIALIZED")
    return 1234

def waits_of_a_window(meter, **options):
    waits.clear()
    with meter.window(**options):
        waits.append("work")
    return waits

module("torch", _C=Names(_cuda_hasPrimaryContext=lambda device: device in state.contexts),
       cuda=Names(is_initialized=lambda: state.started, device_count=lambda: 2,
                  is_current_stream_capturing=lambda: state.capturing,
                  synchronize=lambda device: waits.append(f"torch {device}")))
"""
OTHERS = """
del sys.modules["torch"]
module("jax._src.xla_bridge", backends_are_initialized=lambda: state.started)
module("jax", default_backend=lambda: "gpu",
       live_arrays=lambda: [Names(block_until_ready=lambda: waits.append("jax"))])
module("cupy", cuda=Names(
    driver=Names(ctxGetCurrent=context),
    runtime=Names(getDevice=lambda: 1, deviceSynchronize=lambda: waits.append("cupy"))))
"""


@pytest.fixture
def gpus(machine):
    return [machine.add(cards.h100(power_mw=watts * 1000)) for watts in (100, 200, 400)]


@pytest.fixture
def ask(python, gpus):
    return python.session(SETUP)


def test_nested_and_overlapping_windows_under_cudas_indices(python, gpus):
    outer, inner, across = python(
        """
        import time, ergtop
        with ergtop.Meter(gpus=[1, 0]) as meter:
            assert (meter.gpus, meter.cpus) == ([1, 0], [])
            with meter.window("outer") as outer:
                with meter.window("inner") as inner:
                    across = meter.window().begin()
                    time.sleep(0.02)
                assert not outer.estimate().final
            across.end()
            assert inner.gpu_energy_j[0] == inner.gpus[1].energy_j
            show([window.result() for window in (outer, inner, across)])
        """,
        env={"CUDA_VISIBLE_DEVICES": "2,0"},
    )
    assert [each["name"] for each in (outer, inner, across)] == ["outer", "inner", None]
    assert outer["energy_j"] > inner["energy_j"] and inner["elapsed_s"] >= 0.02
    for result in (outer, inner, across):
        assert result["includes"] == ["gpu0", "gpu2"] and result["final"] is True
        for index, watts in (("0", 400), ("1", 100)):
            error_j = abs(result["gpu_energy_j"][index] - watts * result["elapsed_s"])
            assert error_j <= result["uncertainty_j"]


def test_the_current_packages_energy(python, tmp_path):
    rapl = Powercap(tmp_path)
    rapl.zone("0", "package-0", 10), rapl.zone("1", "package-1", 60)
    for cpu in os.sched_getaffinity(0):
        rapl.place(cpu, 1)
    with rapl.running():
        result = python(
            """
            import time, ergtop
            with ergtop.Meter([], [ergtop.current_cpu_index()]) as meter, meter.window() as window:
                time.sleep(0.3)
            show(window.result())
            """,
            env={"ERGTOP_SYSFS": tmp_path},
        )
    assert result["cpu_energy_j"] == {"1": result["energy_j"]} and result["energy_j"] > 0
    assert result["dram_energy_j"] == {"1": None}


def test_a_lost_gpu_is_none_and_estimates_call_no_driver(ask, machine, gpus):
    machine.lose(gpus[1])
    ask.run("meter = ergtop.Meter(); window = meter.window().begin().end()")
    assert ask("window.gpu_energy_j[1], window.gpus[1].missing['energy_j']") == [None, "lost"]
    assert ask("window.partial, window.excludes") == [True, ["gpu1"]]
    machine.hang()
    found = ask("[w := meter.window().begin().end(), w.elapsed_s, w.estimate().final][1:]")
    assert found[0] > 0 and found[1] is False


def test_decorators_measure_each_call_to_its_end(python, gpus):
    ended, last = python("""
        import asyncio, inspect, time, ergtop
        meter, ended = ergtop.Meter([0]), []
        window = meter.window(on_end=ended.append)

        @window
        def recurse(depth):
            "Its help."
            time.sleep(0.02)
            return recurse(depth - 1) if depth else 42

        @meter.window("coroutine", on_end=ended.append)
        async def nap():
            await asyncio.sleep(0.02)

        @meter.window("generator", on_end=ended.append)
        def batches():
            yield 1
            time.sleep(0.02)

        @meter.window("failure", on_end=ended.append)
        def fail():
            time.sleep(0.02)
            raise KeyError

        async def both():
            await asyncio.gather(nap(), nap())

        assert recurse(1) == 42 and recurse.__doc__ == "Its help."
        assert inspect.iscoroutinefunction(nap) and list(batches()) == [1]
        asyncio.run(both())
        try:
            fail()
        except KeyError:
            show([[[w.name, w.elapsed_s, w.energy_j] for w in ended], window.elapsed_s])
    """)
    names = ["recurse", "recurse", "generator", "coroutine", "coroutine", "failure"]
    assert [name for name, *_ in ended] == names
    assert all(seconds >= 0.019 and joules > 0 for _, seconds, joules in ended)
    assert last == ended[1][1] >= 0.04


def test_a_windows_edges_give_no_other_thread_a_turn(python, gpus):
    """A busy one would keep it for a whole switch interval, which would count as the window's."""
    code = """
import sys, threading
meter, woken, turns = ergtop.Meter(sync=False), threading.Event(), []
sys.setswitchinterval(1000)
threading.Thread(target=lambda: turns.append(woken.wait())).start()
woken.set()
for _ in range(20_000):
    meter.window().begin().end()
show(turns[:])
"""
    assert python(SETUP + code) == []


def test_mistakes_are_explained(ask):
    ask.run("meter = ergtop.Meter()")
    for call, words in {
        "ergtop.Meter(0)": "OptionError: 'gpus' takes a list of indices or None, not 0",
        "ergtop.Meter([0, 0])": "OptionError: 'gpus' takes all, none, or indices",
        "ergtop.Meter([5])": "UnavailableError: there is no GPU 5",
        "meter.window(print)": "OptionError: a decorator needs parentheses",
        "meter.window('a').energy_j": "OptionError: Window(name='a', not begun) has no figures",
        "meter.window('a').begin().begin()": "OptionError: Window(name='a', open) is open already",
        "meter.window().energy": "AttributeError: 'Window' object has no attribute 'energy'",
        "[meter.close(), meter.window().begin()]": "UnavailableError: this meter is closed",
    }.items():
        assert ask(f"attempt(lambda: {call})").startswith(words)


def test_closing_ends_the_windows_of_threads_that_are_using_it(python, gpus):
    counts = python("""
        import threading, ergtop
        from concurrent.futures import ThreadPoolExecutor
        meter, busy = ergtop.Meter(), threading.Barrier(5)

        def measure(_):
            count = 0
            try:
                while True:
                    with meter.window() as window:
                        count += window.estimate().elapsed_s > 0
                        if count == 20:
                            busy.wait()
            except ergtop.UnavailableError:
                return count

        with ThreadPoolExecutor(4) as pool:
            counts, left_open = pool.map(measure, range(4)), meter.window().begin()
            busy.wait()
            meter.close()
            show(list(counts))
        assert left_open.elapsed_s == left_open.elapsed_s and left_open.final
    """)
    assert min(counts) >= 20


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_use_their_parents_meter_and_send_back_what_they_find(python, gpus, method):
    found = python(
        """
        import multiprocessing, sys, ergtop

        def work(meter, monitor, inherited, answers):
            try:
                inherited.end().energy_j
            except (ergtop.UnavailableError, AttributeError) as error:
                refusal = str(error)
            with meter.window("worker") as window:
                frames = [ergtop.snapshot(), next(iter(monitor))]
            answers.put([window, frames, refusal])

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            answers = context.SimpleQueue()
            meter, monitor = ergtop.Meter([1]), ergtop.Monitor()
            ergtop.snapshot(), next(iter(monitor))
            with meter.window() as whole:
                worker = context.Process(target=work, args=[meter, monitor, whole, answers])
                worker.start()
                worker.join()
                assert worker.exitcode == 0
            result, frames, refusal = answers.get()
            assert whole.energy_j > result.energy_j > 0 and isinstance(result, ergtop.Result)
            show([result.includes, [len(frame.gpus) for frame in frames], refusal])
        """,
        method,
    )
    assert found[:2] == [["gpu1"], [3, 3]]
    assert method == "spawn" or "begun by the process that forked this one" in found[2]


def test_a_fork_leaves_the_child_no_lock_of_the_drivers(ask, machine, gpus):
    """The meter's thread is nearly always inside a call, which holds up all others."""
    ask.run("meter = ergtop.Meter([0])")
    machine.fault("TotalEnergyConsumption", gpus[0], delay_us=50_000, holds_lock=True)
    for _ in range(3):
        calls = machine.calls("TotalEnergyConsumption")
        wait_for(lambda calls=calls: machine.calls("TotalEnergyConsumption") > calls)
        ask.run("if (pid := os.fork()) == 0: os._exit(len(ergtop.snapshot('gpus.index').gpus))")
        assert ask("os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])") == 3


def test_torch_is_waited_for_only_where_it_already_has_a_context(ask):
    ask.run(FRAMEWORKS + "meter = ergtop.Meter()")
    assert ask("waits_of_a_window(meter)") == ["work"]
    ask.run("state.started = True")
    assert ask("waits_of_a_window(meter)") == ["torch 1", "work", "torch 1"]
    for unsynced in ("meter, sync=False", "ergtop.Meter(sync=False)", "ergtop.Meter([0, 2])"):
        assert ask(f"waits_of_a_window({unsynced})") == ["work"]
    ask.run("state.capturing = True")
    assert ask("waits_of_a_window(meter)") == ["work"]


def test_jax_and_cupy_are_waited_for_once_they_have_started(ask):
    ask.run(FRAMEWORKS + OTHERS + "meter = ergtop.Meter()")
    assert ask("waits_of_a_window(meter)") == ["work"]
    ask.run("state.started = True")
    assert ask("waits_of_a_window(meter)") == ["jax", "cupy", "work", "jax", "cupy"]
    assert ask("waits_of_a_window(ergtop.Meter([]))") == ["work"]
    assert not ask("'torch' in sys.modules")
