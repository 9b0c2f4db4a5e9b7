"""Frames in the Python package, and monitors on demand, on the stand-in driver."""

import sys

import psutil
import pytest
from harness import cards
from harness.program import PATIENCE_S, ROOT, wait_for
from harness.standin import GIB, Error
from test_surface import check

SETUP = """
import os, pickle, time, ergtop

def attempt(call):
    try:
        return call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""


@pytest.fixture
def gpu(machine):
    return machine.add(cards.h100(loaded=True))


@pytest.fixture
def ask(python, gpu):
    return python.session(SETUP)


def test_a_frame_is_the_commands_json(python, ergtop, machine, children):
    machine.add(cards.distinct()).add_process(children.sleeping("python", "naïve\x1b.py"))
    machine.add(cards.h100_mig())
    ours, printed = python("import ergtop; show(ergtop.snapshot())"), ergtop.frame()
    assert ours.keys() == printed.keys() and ours["host"].keys() == printed["host"].keys()
    for table in ("gpus", "processes"):
        for mine, theirs in zip(ours[table], printed[table], strict=True):
            for moving in ("energy_counter_j", "elapsed_s", "start_time", "cpu_percent"):
                assert (mine.pop(moving, None) is None) == (theirs.pop(moving, None) is None)
            assert mine.keys() == theirs.keys() and mine["missing"] == theirs["missing"]
            same = [key for key in mine if not key.startswith(("rss", "cpu_time"))]
            assert [mine[key] for key in same] == [theirs[key] for key in same]


def test_unknown_is_none_with_a_reason_and_frames_never_change(ask, gpu):
    gpu.temperature_c = Error.NO_PERMISSION
    ask.run("frame = ergtop.snapshot(); gpu = frame.gpus[0]")
    assert ask("gpu.temperature_c, gpu.missing['temperature_c']") == [None, "denied"]
    assert "never changes" in ask("attempt(lambda: setattr(gpu, 'index', 3))")
    assert "name it in `fields`" in ask("attempt(lambda: gpu.pcie_tx_bytes_per_s)")
    assert "has no attribute 'powr_w'" in ask("attempt(lambda: gpu.powr_w)")
    assert ask("pickle.loads(pickle.dumps(frame)) == frame != ergtop.snapshot('host')")
    assert ask("repr(gpu)").startswith("Gpu(index=0, name='NVIDIA H100")


def test_each_snapshot_is_fresh_and_nothing_is_read_between_them(ask, machine, gpu):
    for degrees in range(40, 50):
        gpu.temperature_c = degrees
        assert ask("ergtop.snapshot().gpus[0].temperature_c") == degrees
    gpu.temperature_c = 60
    calls = machine.calls()
    assert ask("ergtop.snapshot(max_age=3600).gpus[0].temperature_c") == 49
    ask.run("idle = ergtop.Monitor(0.1, on_demand=True, demo=True); time.sleep(0.3)")
    assert ask("idle.snapshot(max_age=3600).elapsed_s") == 0
    assert machine.calls() == calls


def test_slow_fields_are_read_only_for_the_call_that_names_them(ask, machine):
    ask("ergtop.snapshot()")
    fields = "pcie_tx_bytes_per_s,nvlink_tx_bytes_per_s"
    assert ask(f"ergtop.snapshot({fields!r}, max_age=3600)")["gpus"][0]["missing"] == {}
    calls = machine.calls("PcieThroughput"), machine.calls("GetTemperature")
    assert ask("ergtop.snapshot(['gpus.index', 'power_w']).gpus[0].power_w") > 0
    assert (machine.calls("PcieThroughput"), machine.calls("GetTemperature")) == calls


def test_threads_that_ask_at_once_all_get_real_rates(python, gpu, children):
    gpu.add_process(children.spinning())
    readings = python("""
        import ergtop
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            frames = list(pool.map(lambda _: ergtop.snapshot(), range(200)))
        percents = [frame.processes[0].cpu_percent for frame in frames]
        show([percents, max(frame.elapsed_s for frame in frames)])
    """)
    percents, elapsed_s = readings
    assert None not in percents and max(percents) < 150
    # A rate stands until a window long enough for another has passed, however many ask.
    assert len(set(percents)) <= 3 + elapsed_s / 0.02


def test_after_a_pause_rates_start_afresh_and_nobody_is_charged_for_it(ask, gpu, children):
    child = children.spinning()
    gpu.add_process(child, memory_bytes=GIB, sm_percent=90)
    ask.run("monitor = ergtop.Monitor(0.2, on_demand=True, idle_power=70); monitor.snapshot()")
    ask.run("time.sleep(1)")
    psutil.Process(child.pid).suspend()
    wait_for(lambda: psutil.Process(child.pid).status() == "stopped")
    frame = ask("monitor.snapshot()")
    (device,), (process,) = frame["gpus"], frame["processes"]
    assert process["cpu_percent"] == 0
    assert (process["energy_j"], process["energy_partial"]) == (0, True)
    assert device["energy_j"] > 0.8 * device["power_w"]
    assert device["unattributed_energy_j"] + device["idle_energy_j"] == pytest.approx(
        device["energy_j"], abs=0.01
    )


def test_without_a_counter_a_pause_is_not_filled_in(ask, gpu):
    gpu.energy_mj = None
    ask.run("monitor = ergtop.Monitor(0.2, on_demand=True); monitor.snapshot(); time.sleep(1)")
    ask.run("monitor.snapshot()")

    def has_energy():
        frame = ask("monitor.snapshot()")
        return frame["gpus"][0]["energy_j"] is not None and frame

    frame = wait_for(has_energy)
    assert frame["gpus"][0]["energy_j"] < frame["gpus"][0]["power_w"] * (frame["elapsed_s"] - 0.9)
    assert any("lacks a stretch" in notice["message"] for notice in frame["notices"])


def test_a_monitor_yields_new_frames_until_another_thread_closes_it(python, gpu):
    times = python("""
        import threading, ergtop
        times = []
        with ergtop.Monitor(interval=0.1, price=0.25) as monitor:
            for frame in monitor:
                assert frame.price_per_kwh == 0.25
                times.append(frame.elapsed_s)
                if len(times) == 3:
                    assert monitor.snapshot("tree").tree == []
                    threading.Thread(target=monitor.close).start()
        show(times)
    """)
    assert len(times) >= 3 and times == sorted(set(times))


def test_cuda_numbering(ask, machine):
    lost, card = machine.add(cards.h100()), machine.add(cards.h100_mig())
    ask.run("devices = ergtop.Monitor(on_demand=True).cuda_devices")
    assert ask("devices('1,0,7,2', None)") == [[1, None], [0, None]]
    assert ask(f"devices({card.instances[1].uuid!r}, 'PCI_BUS_ID')") == [[2, 1]]
    assert ask("devices('', None)") == []
    machine.lose(lost)
    ask.run("devices = ergtop.Monitor(on_demand=True).cuda_devices")
    assert "cannot be read" in ask(f"attempt(lambda: devices({lost.uuid!r}, None))")


def test_mistakes_are_explained(ask):
    for call, words in {
        "ergtop.snapshot('powr_w')": "OptionError: there is no field 'powr_w'; did you mean",
        "ergtop.snapshot([])": "OptionError: the list of fields is empty",
        "ergtop.snapshot('a\\0')": "OptionError: 'a\\x00' holds a zero character",
        "ergtop.snapshot(max_age=-1)": "OptionError: a frame's age is seconds from 0 up",
        "ergtop.snapshot(timeout=float('nan'))": "OptionError: a timeout is seconds from 0 up",
        "ergtop.Monitor(0.01)": "OptionError: 'interval' takes seconds from 0.1 to 86400",
        "ergtop.Monitor(price='/absent')": "OptionError: 'price' takes a price per kWh or a CSV",
        "iter(ergtop.Monitor(on_demand=True))": "OptionError: a monitor on demand has no frames",
        "[(m := ergtop.Monitor()).close(), m.snapshot()]": "UnavailableError: this monitor is clo",
        "ergtop.current_cpu_index()": "UnavailableError: the system does not say which package",
        "ergtop.snapshots": "AttributeError: module 'ergtop' has no attribute 'snapshots'",
    }.items():
        assert ask(f"attempt(lambda: {call})").startswith(words)


def test_a_missing_library_is_named(python):
    run = python.run("import ergtop; ergtop.snapshot()", env={"ERGTOP_LIBRARY": "/no.so"}, status=1)
    assert "UnavailableError: cannot load /no.so" in run.stderr


@pytest.mark.parametrize("call", ["snapshot()", "Meter()", "Monitor().__iter__().__next__()"])
def test_ctrl_c_ends_a_wait_for_a_hung_driver(python, machine, gpu, call):
    """The witness, which started earlier, gets a frame once the library gives up on the driver."""
    machine.hang("nvmlInit")
    assert (
        python(f"""
        import signal, time, ergtop
        ergtop.snapshot, ergtop.Meter  # an import could swallow the interrupt
        witness = ergtop.Monitor()
        time.sleep(0.1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.15)
            ergtop.{call}
        except KeyboardInterrupt:
            try:
                show(witness.snapshot(max_age=60, timeout=0))
            except TimeoutError:
                show("before that")
    """)
        == "before that"
    )


def test_a_timeout_and_the_exit_do_not_wait_for_a_hung_driver(python, machine, gpu):
    process = python.start("""
        import sys, threading, ergtop
        meter, monitor = ergtop.Meter(), ergtop.Monitor(0.1)
        threading.Thread(target=lambda: list(monitor), daemon=True).start()
        window = meter.window().begin()
        print(ergtop.snapshot().gpus[0].state, flush=True)
        input()
        try:
            ergtop.snapshot(timeout=0.01)
        except TimeoutError:
            sys.exit(7)
    """)
    assert process.stdout.readline() == "ok\n"
    machine.hang(holds_lock=True)
    assert process.communicate("\n", timeout=PATIENCE_S) == ("", "")
    assert process.returncode == 7


def test_an_exit_handler_may_still_measure(python, gpu):
    assert python("""
        import atexit
        atexit.register(lambda: show([ergtop.snapshot().gpus[0].state, window.end().final]))
        import ergtop
        ergtop.snapshot()
        window = ergtop.Meter().window().begin()
    """) == ["ok", True]


def test_the_first_window_imports_little_and_starts_no_process(python, gpu):
    python.argv = [sys.executable, "-S"]
    modules, children = python("""
        import os, sys
        before = set(sys.modules)
        import ergtop
        assert set(sys.modules) - before == {"ergtop"}
        with ergtop.Meter() as meter, meter.window() as window:
            pass
        assert window.energy_j > 0
        loaded = sorted(name for name in set(sys.modules) - before if name[0] != "_")
        ergtop.snapshot(), ergtop.select()
        try:
            show([loaded, os.waitpid(-1, os.WNOHANG)])
        except ChildProcessError:
            show([loaded, None])
    """)
    assert {name.split(".")[0] for name in modules} <= {
        *("ergtop", "ctypes", "atexit", "struct", "types", "sysconfig")
    }
    assert children is None


def test_the_public_names(python):
    check(
        "python.txt",
        python("""
            import inspect, ergtop

            def parameters(function):
                for one in inspect.signature(function).parameters.values():
                    default = "" if one.default is one.empty else f"={one.default!r}"
                    yield "*, " * (one.kind is one.KEYWORD_ONLY) + one.name + default

            made_by_users = (ergtop.Meter, ergtop.Monitor, ergtop.PowerLimitOptimizer)

            def members(kind):
                ours = [base for base in kind.__mro__ if base.__module__.startswith("ergtop")]
                for base in ours:
                    # tests/surface/json.txt has the keys of a frame.
                    keys = [] if base.__module__ == "ergtop._rows" else base.__annotations__
                    for name in [*vars(base), *keys]:
                        if name[0] != "_" or (name == "__init__" and kind in made_by_users):
                            yield name, getattr(kind, name, None)

            lines = []
            for name in ergtop.__all__:
                found = getattr(ergtop, name)
                inside = members(found) if isinstance(found, type) else []
                for path, item in [(name, found), *((f"{name}.{k}", v) for k, v in inside)]:
                    lines.append(path)
                    if inspect.isfunction(item):
                        lines += [f"{path}({p})" for p in parameters(item) if p != "self"]
            show(lines)
        """),
    )


def test_the_example(python, gpu):
    lines = python.run(ROOT / "examples/steps.py").stdout.splitlines()
    assert lines[0].startswith("GPU 0: NVIDIA H100")
    assert [line.split()[0] for line in lines[1:]] == ["step"] * 3 + ["epoch"]
    assert all(" J " in line for line in lines[1:])
