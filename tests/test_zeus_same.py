"""ergtop.zeus beside the real Zeus: the same names, and the same answers to the same calls."""

import os
import re
import textwrap

import pytest
from harness import cards
from harness.powercap import Powercap
from harness.program import ROOT, wait_for
from harness.public_names import complaints
from harness.python import PACKAGES
from harness.standin import Error
from harness.zeus import zeus_path

BOTH = """
import dataclasses, importlib, os, sys, time, warnings

def load(package, name):
    module, _, name = name.rpartition(".")
    return getattr(importlib.import_module(f"{{package}}.{{module}}"), name)

def outcome(call, *arguments, **keywords):
    try:
        found = call(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__
    return dataclasses.asdict(found) if dataclasses.is_dataclass(found) else found

{code}

if __name__ == "__main__":
    import zeus.device.cpu.rapl as rapl
    rapl.RAPL_DIR = os.environ["ERGTOP_SYSFS"] + "/class/powercap/intel-rapl"
    rapl.CONTAINER_RAPL_DIR = rapl.RAPL_DIR
    warnings.simplefilter("ignore")
    packages = ("zeus", "ergtop.zeus")
    show(together(*packages) if "together" in globals() else [ask(each) for each in packages])
"""


@pytest.fixture
def env(tmp_path):
    (tmp_path / "sys").mkdir()
    no_daemon = dict.fromkeys(name for name in os.environ if name.startswith("ZEUSD_"))
    path = f"{PACKAGES}{os.pathsep}{zeus_path()}"
    return no_daemon | {"PYTHONPATH": path, "ERGTOP_SYSFS": tmp_path / "sys"}


@pytest.fixture
def both(python, env):
    """Runs `ask(package)` for Zeus and then for us, or `together(zeus, ours)`."""
    return lambda code, **more: python(BOTH.format(code=textwrap.dedent(code)), env=env | more)


def left_out():
    """The table in the manual is the list."""
    page = (ROOT / "docs/python-zeus.md").read_text()
    rows = re.findall(
        r"^\| (`.*`) \| (.*) \|$", page.split("## Left out")[1].split("\n## ")[0], re.M
    )
    return {name: reason for names, reason in rows for name in re.findall(r"`(.*?)`", names)}


def test_every_public_name_is_offered_or_left_out_with_a_reason(python, env):
    assert complaints("zeus", "ergtop.zeus", left_out(), python.env(env)) == []


def test_the_walk_notices_what_is_wrong(tmp_path):
    sources = {
        "theirs": "class A:\n def f(self, x, y=1): ...\n def g(self, x): ...\n def h(self): ...\n"
        "class E(ValueError): ...\ndef gone(): ...\ndef fine(a): ...\ndef excused(): ...",
        "ours": "class A:\n def f(self, x, y=2): ...\n def g(self, z): ...\n def h(self, n): ...\n"
        "class E(Exception): ...\ndef fine(a, b=0): ...",
    }
    for name, source in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(source)
    (tmp_path / "theirs/unsafe.py").write_text("raise SystemExit('this was imported')")
    reasons = dict.fromkeys(["excused", "fine", "unsafe"], "a reason")
    assert complaints("theirs", "ours", reasons, {"PYTHONPATH": str(tmp_path)}) == [
        "A.f has another default for y",
        "A.g has z in place of x",
        "A.h also needs n",
        "E is no ValueError",
        "gone is missing",
        "fine leaves out nothing",
    ]


def test_the_getters_of_gpus_and_their_errors(both, machine):
    machine.add(cards.h100())
    machine.add(cards.distinct())
    figures = ("temperature_c", "power_mw", "power_limit_mw", "persistence_mode", "energy_mj")
    for error in (Error.NO_PERMISSION, Error.GPU_IS_LOST, Error.UNKNOWN, None):
        machine.add(cards.h100(**dict.fromkeys(figures, error), architecture=9 if error else 4))
    theirs, ours = both(
        """
        GETTERS = '''get_name get_power_management_limit get_persistence_mode get_gpu_temperature
            get_instant_power_usage get_average_power_usage getName'''.split()

        def ask(package):
            gpus = load(package, "device.get_gpus")()
            asked = {name: [outcome(getattr(gpus, name), i) for i in range(7)] for name in GETTERS}
            return asked | dict(
                count=len(gpus),
                places=[gpu.gpu_index for gpu in gpus.gpus],
                memory=[outcome(gpus.get_average_memory_power_usage, i) for i in (0, 1)],
                limits=[outcome(gpus.get_power_management_limit_constraints, i) for i in (0, 1)],
                counts=[gpus.supports_get_total_energy_consumption(i) for i in (0, 5)],
                counter=[outcome(gpus.get_total_energy_consumption, i) for i in (2, 3, 4, 5)],
                once=gpus is load(package, "device.gpu.get_gpus")(),
                soc=outcome(load(package, "device.get_soc")),
            )
        """,
        CUDA_VISIBLE_DEVICES="1,0,2,3,4,5",
    )
    assert ours == theirs
    assert ours["get_gpu_temperature"] == [
        67,
        41,
        *(f"ZeusGPU{kind}Error" for kind in ("NoPermission", "Lost", "Unknown", "NotSupported")),
        "IndexError",
    ]
    assert (ours["memory"][0], ours["get_power_management_limit"][0]) == (31_750, 230_000)


def test_a_machine_with_no_sensor(both, machine):
    machine.remove_library()
    theirs, ours = both("""
        def window(package, **devices):
            monitor = load(package, "monitor.ZeusMonitor")(**devices)
            monitor.begin_window("w")
            found = monitor.end_window("w")
            return [monitor.gpu_indices, monitor.cpu_indices, len(monitor.gpus), len(monitor.cpus),
                    dataclasses.asdict(found) | {"time": found.time >= 0}, found.total_energy]

        def ask(package):
            makers = "device.get_gpus device.get_cpus monitor.PowerMonitor"
            makers += " monitor.TemperatureMonitor"
            return [
                [outcome(load(package, name)) for name in makers.split()],
                load(package, "device.cpu.rapl.rapl_is_available")(),
                outcome(window, package, gpu_indices=[0]),
                outcome(window, package, cpu_indices=[0]),
                window(package),
            ]
        """)
    assert ours == theirs
    assert ours[0][:2] == ["ZeusGPUInitError", "ZeusCPUInitError"] and ours[2] == "ValueError"


def test_the_rules_of_windows_and_the_log(both, machine, tmp_path):
    machine.add(cards.h100())
    machine.add(cards.rtx_4080_super())
    theirs, ours = both(f"""
        def ask(package):
            path = f"{tmp_path}/{{package}}/new/log.csv"
            make = load(package, "monitor.ZeusMonitor")
            monitor = make([1, 0], log_file=path)
            begin = lambda key, **more: outcome(monitor.begin_window, key, False, **more)
            end = lambda key, **more: outcome(monitor.end_window, key, False, **more)
            shape = lambda found: {{k: list(v) if type(v) is dict else v is None
                                    for k, v in found.items()}}
            return [
                begin("a"), begin("a"), begin("a", restart=True), begin("b"), begin("c"), end("d"),
                sorted(monitor.measurement_states), end("b", cancel=True), shape(end("a")),
                end("a"), monitor.reset_windows(), end("c"), begin("c"), shape(end("c")),
                [line.count(",") for line in open(path)],
                [line.split(",")[1] for line in open(path)], open(path).readline(),
                [monitor.sync_with, monitor.approx_instant_energy, monitor.soc_is_present],
                outcome(make, [2]), outcome(make(sync_execution_with="tf").begin_window, "a"),
                outcome(load(package, "device.gpu.get_gpus")().__class__, True),
            ]

        def together(*packages):
            answers = [ask(package) for package in packages]
            return [found + [replay(package, log) for log in packages]
                    for package, found in zip(packages, answers)]

        def replay(package, writer):
            make = load(package, "utils.testing.ReplayZeusMonitor")
            path = f"{tmp_path}/{{writer}}/new/log.csv"
            def play(keys, **options):
                monitor = make(log_file=path, ignore_sync_execution=True, **options)
                begun = [outcome(monitor.begin_window, key) for key in "aacx"]
                ended = [outcome(monitor.end_window, key) for key in keys]
                return [monitor.gpu_indices, begun, ended]
            return [play("aczx"), play("ca"), play("ca", match_window_name=False),
                    play("a", gpu_indices=[0]), play("a", gpu_indices=[5, 6]), outcome(make)]
        """)
    assert ours == theirs
    assert ours[15] == ["window_name", "a", "c"] and ours[1] == "ValueError"
    assert list(ours[-1][0][2][0]["gpu_energy"]) == ["1", "0"]


def test_energy_agrees_within_one_step_of_the_counter(both, machine, tmp_path):
    watts = {"gpu_energy": [100, 400], "cpu_energy": [120, 80], "dram_energy": [15]}
    for each in watts["gpu_energy"]:
        machine.add(cards.h100(power_mw=each * 1000))
    rapl = Powercap(tmp_path / "sys")
    rapl.zone("0", "package-0", watts=120)
    rapl.zone("0:0", "dram", watts=15)
    rapl.zone("1", "package-1", watts=80)
    code = """
        def counters(package):
            gpus, cpus = load(package, "device.get_gpus")(), load(package, "device.get_cpus")()
            return gpus.get_total_energy_consumption(1), cpus.get_total_energy_consumption(0)

        def together(*packages):
            monitors = [load(package, "monitor.ZeusMonitor")() for package in packages]
            while any(type(c := outcome(counters, p)) is str or not c[1].dram_mj for p in packages):
                time.sleep(0.01)
            began = time.monotonic()
            before = [counters(package) for package in packages]
            [monitor.begin_window("w", False) for monitor in monitors]
            time.sleep(1)
            found = [monitor.end_window("w", False) for monitor in monitors]
            after = [counters(package) for package in packages]
            return dict(
                slack_s=time.monotonic() - began - 1,
                windows=[dataclasses.asdict(each) for each in found],
                counters=[each[0] for each in after],
                gains=[dataclasses.asdict((b[1] - a[1]) / 1000) for a, b in zip(before, after)],
                dram=[[m.cpus.supports_get_dram_energy_consumption(i) for i in m.cpu_indices]
                      for m in monitors],
            )
        """

    def agrees():
        """Tried again if the machine was too busy to put the two windows' edges close together."""
        found = both(code)
        theirs, ours = found["windows"]
        assert found["dram"] == [[True, False]] * 2
        pairs = [(*(each / 1000 for each in found["counters"]), 400)]
        pairs += [(*(gain[key] for gain in found["gains"]), 120) for key in ("cpu_mj", "dram_mj")]
        for key, levels in watts.items():
            assert list(ours[key]) == list(theirs[key])
            pairs += zip(theirs[key].values(), ours[key].values(), levels, strict=True)
        allowed_s = 0.1 + min(found["slack_s"], 0.2)
        return all(abs(one - other) <= level * allowed_s for one, other, level in pairs)

    with rapl.running():
        wait_for(agrees, "the same energies")


def test_power_and_temperature_over_time(both, machine):
    machine.add(cards.distinct(memory_power_mw=None))
    machine.add(cards.distinct(memory_power_mw=None, temperature_c=50, instant_power_mw=99_125))
    theirs, ours = both("""
        def values(timelines):
            return {gpu: [value for _, value in samples] for gpu, samples in timelines.items()}

        def ask(package):
            make = load(package, "monitor.PowerMonitor")
            make_warm = load(package, "monitor.TemperatureMonitor")
            power = make([1, 0], 0.05, power_domains=["device_instant"])
            warm = make_warm([1], 0.05)
            while not (power.get_power() and warm.get_temperature()):
                time.sleep(0.01)
            power.stop(), warm.stop()
            now = time.time()
            return [
                power.get_power(), power.get_power(now - 50),
                power.update_period, power.gpu_indices,
                {name: values(one) for name, one in power.get_all_power_timelines().items()},
                values(power.get_power_timeline("device_instant", 1)),
                power.get_power_timeline("device_instant", 7),
                power.get_power_timeline("device_instant", start_time=now + 1),
                power.get_power_timeline("device_instant", end_time=now - 500),
                [outcome(power.get_power_timeline, name) for name in ("device_average", "fan")],
                [domain.value for domain in power.measurement_domains],
                outcome(make, []), outcome(make, power_domains=[]), outcome(make_warm, []),
                outcome(make, None, 0.1, power_domains=["memory_average"]),
                warm.get_temperature(), warm.get_temperature(now + 50),
                values(warm.get_temperature_timeline()), warm.get_temperature_timeline(0),
            ]
        """)
    assert ours == theirs
    assert ours[0] == {"1": 99.125, "0": 191.5} and ours[-2] == {"1": [50]}


def test_profiles_callbacks_and_costs(both, machine):
    """On a monitor that plays back fixed figures, so that the answers can be equal."""
    machine.add(cards.h100())
    theirs, ours = both("""
        def ask(package):
            profile, calls = importlib.import_module(f"{package}.profile"), []
            if package == "zeus":  # which has no torch here
                profile.sync_execution = lambda *_, **__: None
                profile.all_reduce = lambda figures, _: figures

            class Fixed:
                gpu_indices, sync_with, gpus = [0], "torch", load(package, "device.get_gpus")()
                def begin_window(self, key, **_):
                    calls.append("[")
                def end_window(self, key):
                    calls.append("]")
                    return load(package, "monitor.Measurement")(2.0, {0: float(len(calls))})

            work = lambda: calls.append(".")
            options = dict(num_trials=3, num_warmup_iterations=2, iteration_duration=0.25)
            reports = [
                outcome(profile.profile_measurement_duration, work, Fixed(), [0.1, 1], 0.001,
                        **options),
                outcome(profile.profile_cooldown_duration, work, Fixed(), [0, 0.002], 0.5,
                        trial_stddev_threshold=9, **options),
                [dataclasses.asdict(each) for each in profile.profile_parameters(
                    work, Fixed(), [1e-12], [0, 0.001], 2, 1, 0.5, 1, 3)],
                outcome(profile.measure, work, Fixed(), 0, 0, 2, 5),
            ]

            class Echo(load(package, "callback.Callback")):
                def on_evaluate(self, metric):
                    calls.append(str(metric))
                def on_instruction_end(self, name):
                    calls.append(name)

            hooks = load(package, "callback.CallbackSet")([Echo(), Echo()])
            hooks.on_step_begin(), hooks.on_evaluate(0.5), hooks.on_instruction_end("forward")
            cost = load(package, "utils.metric.zeus_cost")(900, 4, 0.25, 300)
            return [reports, "".join(calls), cost,
                    [load(package, f"utils.framework.{name}")() for name in
                     "get_rank get_world_size torch_is_available cupy_is_available".split()]]
        """)
    assert rounded(ours) == rounded(theirs)
    assert [entry["is_valid"] for report in ours[0][:2] for entry in report["entries"]] == [
        *(False, False, True, True)
    ]
    assert ours[1].endswith("[.]0.50.5forwardforward")


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 9) if isinstance(value, float) else value


def test_the_power_limit_optimizers_steps_choices_and_profiles(both, machine, tmp_path):
    machine.add(cards.h100())
    theirs, ours = both(
        """
        def ask(package):
            limits = importlib.import_module(f"{package}.optimizer.power_limit")
            measurement = load(package, "monitor.energy.Measurement")
            if package == "zeus":  # which needs torch for these
                limits.is_distributed, limits.all_reduce = bool, lambda values, operation: values

            class Scripted(load(package, "monitor.ZeusMonitor")):
                def begin_window(self, key): pass
                def end_window(self, key, cancel=False):
                    watts = int(key.split("_")[-1])
                    seconds = 1 + (300 / watts) ** 3
                    return measurement(seconds, {0: watts * seconds})

            def make(selector, reads):
                return limits.GlobalPowerLimitOptimizer(
                    Scripted([0], []), selector, 2, 2, 3, 100, f"{os.environ['FOLDER']}/{reads}")

            optimizer, states = make(None, package), []
            for step in range(60):
                optimizer.on_epoch_end() if step % 13 == 12 else optimizer.on_step_begin()
                state = optimizer.state
                states.append([type(state).__name__, state.dict(), optimizer.current_power_limit])
            selectors = (limits.Energy(), limits.Time(), limits.MaxSlowdownConstraint(1.2))
            return dict(
                states=states,
                chosen=[make(each, "zeus").state.dict() for each in selectors],
                rates=[load(package, f"utils.lr_scaler.{kind}Scaler")(32, 0.5).compute_lr(128)
                       for kind in ("Linear", "SquareRoot")],
            )

        def together(zeus, ours):
            found = [ask(zeus)]
            load(zeus, "device.get_gpus")().set_power_management_limit(0, 700_000)
            found.append(ask(ours))
            importlib.import_module(f"{ours}.optimizer.power_limit")._holders[0].close()
            reader = load(zeus, "optimizer.power_limit._PowerLimitMeasurementList")
            assert len(reader.parse_file(f"{os.environ['FOLDER']}/{ours}").measurements) == 6
            return found
        """,
        FOLDER=tmp_path,
    )
    assert ours == theirs and ours["states"][-1][0] == "Done"
