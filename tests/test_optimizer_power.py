"""The power-limit optimizers on the stand-in, with Zeus's defects."""

import csv
import json

import pytest
from harness import cards
from harness.program import wait_for
from harness.standin import Error
from test_hold import killed_with_its_guard

SETUP = """
import dataclasses, sys, time, warnings
import ergtop
from ergtop.zeus.monitor import Measurement, ZeusMonitor
from ergtop.zeus.optimizer.power_limit import *
from ergtop.zeus.utils.testing import ReplayZeusMonitor

said = []
warnings.simplefilter("always")
warnings.showwarning = lambda message, *_: said.append(str(message))

def attempt(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"

CURVE = {700: (7000, 10), 600: (6000, 10), 500: (5200, 10.4), 400: (4600, 11.5), 300: (4500, 15),
         200: (5000, 25)}

class Scripted(ZeusMonitor):
    def end_window(self, key, **keywords):
        super().end_window(key, **keywords)
        joules, seconds = CURVE[int(key.split("_")[-1])]
        return Measurement(seconds, dict.fromkeys(self.gpu_indices, joules))

def train(optimizer, steps=400):
    for _ in range(steps):
        optimizer.on_step_begin()
    return optimizer.current_power_limit // 1000

def tuned(selector=None, gpus=[0], **options):
    return GlobalPowerLimitOptimizer(Scripted(gpus, []), selector, pl_step=100, **options)
"""


@pytest.fixture
def gpu(machine):
    return machine.add(cards.h100(power_mw=700_000, power_limit_mw=600_000))


@pytest.fixture
def session(python, gpu):
    return python.session(SETUP)


def test_each_selector_and_a_users_own(session, machine, gpu):
    session.run(
        "class Third(Energy):\n def select(self, measured): return measured[2].power_limit - 1"
    )
    assert session("train(tuned())") == 500
    assert (
        machine.limits_set(gpu)[-5:] == [500, 400, 300, 200, 500]
        and max(machine.limits_set(gpu)) <= 600
    )
    chosen = {"Energy()": 300, "Time()": 600, "ZeusCost(0.8)": 400, "Third()": 399}
    for selector, limit_w in (chosen | {"MaxSlowdownConstraint(1.05)": 500}).items():
        assert session(f"train(last := tuned({selector}, exhaustive=False))") == limit_w
        assert machine.limit_w(gpu) == limit_w
    assert session("len(last.measurements)") < 5
    session("last.close()")
    assert machine.limit_w(gpu) == 600


def test_the_states_are_zeuss(session):
    session.run("optimizer = tuned(warmup_steps=2, profile_steps=2)")
    states = session("[(str(optimizer.state), optimizer.on_step_begin())[0] for _ in range(7)]")
    assert states == [
        *(f"Ready(next_power_limit=600000, steps={steps})" for steps in (2, 1)),
        *(f"Warmup(current_power_limit=600000, steps={steps})" for steps in (2, 1)),
        *(f"Profiling(current_power_limit=600000, steps={steps})" for steps in (2, 1)),
        "Warmup(current_power_limit=500000, steps=2)",
    ]
    session.run("train(optimizer, 2); optimizer.on_epoch_end()")
    assert session("[str(optimizer.state), optimizer.monitor.measurement_states]") == [
        "Ready(next_power_limit=500000, steps=1)",
        {},
    ]


@pytest.mark.parametrize("killed", [False, True])
def test_the_limit_that_was_found_is_put_back(session, machine, gpu, killed):
    assert session("train(tuned())") == 500 and machine.limit_w(gpu) == 500
    session.process.kill() if killed else session.process.stdin.close()
    wait_for(lambda: machine.limit_w(gpu) == 600, "the limit to be restored")


def test_no_warmup_steps_and_no_persistence_mode(python, machine, gpu):
    gpu.persistence_mode = None
    assert python(SETUP + "show(train(tuned(wait_steps=0, warmup_steps=0), 6 * 40 + 1))") == 500


def test_its_log_keeps_a_name_with_a_comma_and_can_be_replayed(session, tmp_path):
    log = tmp_path / "log.csv"
    session.run(
        f"monitor = ZeusMonitor([0], [], log_file='{log}'); monitor.begin_window('run 1, \"a\"')\n"
        "optimizer = GlobalPowerLimitOptimizer(monitor, None, 0, 0, 2, pl_step=200)\n"
        "while not isinstance(optimizer.state, Done): train(optimizer, 1); time.sleep(0.06)\n"
        "monitor.end_window('run 1, \"a\"')"
    )
    rows = list(csv.reader(log.read_text().splitlines()))[1:]
    assert {len(row) for row in rows} == {4}
    names = [f"__GlobalPowerLimitOptimizer_{watts}" for watts in (600, 400, 200)]
    assert list(dict.fromkeys(row[1] for row in rows)) == [*names, 'run 1, "a"']
    replay = f"GlobalPowerLimitOptimizer(ReplayZeusMonitor(log_file='{log}'), pl_step=200)"
    assert session(f"train({replay})") == session("optimizer.state.optimal_power_limit") // 1000


def test_the_gpu_is_the_one_that_cuda_means(python, machine):
    gpus = [machine.add(cards.h100()) for _ in range(2)]
    for visible, meant in (("1,0", 1), (gpus[0].uuid, 0)):
        env = {"CUDA_VISIBLE_DEVICES": visible}
        before = machine.limits_set(gpus[1 - meant])
        assert python(SETUP + "show(train(tuned()))", env=env) == 500
        assert 200 in machine.limits_set(gpus[meant])
        assert machine.limits_set(gpus[1 - meant]) == before


def test_a_profile_skips_the_search_and_a_malformed_one_names_the_place(
    session, machine, gpu, tmp_path
):
    path = tmp_path / "profile.json"
    assert session(f"train(tuned(profile_path='{path}'))") == 500
    assert session(f"tuned(Energy(), profile_path='{path}').state.optimal_power_limit") == 300_000
    assert machine.limit_w(gpu) == 300
    profile = json.loads(path.read_text())
    profile["measurements"][4]["time"] = "soon"
    path.write_text(json.dumps(profile))
    assert session(f"attempt(tuned, profile_path='{path}')") == (
        f"OptionError: cannot use the profile {path}: measurements[4].time has to be a number of "
        'seconds above 0, not "soon"'
    )
    assert machine.limit_w(gpu) == 600


def test_a_selectors_exception_reaches_the_program_with_the_limit_restored(session, machine, gpu):
    session.run("class Bad(OptimumSelector):\n def select(self, measured): return 1 / 0")
    assert session("attempt(train, tuned(Bad()))").startswith("ZeroDivisionError")
    assert machine.limit_w(gpu) == 600


def test_mistakes_and_a_lack_of_permission_change_nothing(python, session, machine, gpu):
    for call, words in {
        "tuned, warmup_steps=-1": "'warmup-steps' takes a whole number from 0 up",
        "tuned, profile_steps=0": "'profile-steps' takes a whole number from 1 up",
        "tuned, gpus=[]": "ValueError: The monitor has no GPU",
        "ergtop.PowerLimitOptimizer, goal='slowdown:0.1'": "'goal' takes slowdown:FACTOR",
        "ergtop.PowerLimitOptimizer, max_limit_w=701": "'max-limit' has to be from 200 to 700 W",
        "ergtop.PowerLimitOptimizer, min_limit_w=660": "'min-limit' has to be from 200 to 600 W",
        "ergtop.PowerLimitOptimizer, step_w=0.01": "over 1024 limits",
    }.items():
        assert words in session(f"attempt({call})")
    denied = "try: tuned()\nexcept RuntimeError as error: show(error.reason)"
    assert python(SETUP + denied, env={"NVML_STANDIN_UNPRIVILEGED": 1}) == "denied"
    assert set(machine.limits_set(gpu)) <= {600}


def test_the_librarys_own_meter_and_never_a_wait_for_it(session, machine, gpu):
    """The loop takes no longer at a lower limit, but only energy can be told on a busy machine."""
    session.run(
        "optimizer = ergtop.PowerLimitOptimizer(goal='slowdown:1000', step_w=200, warmup_steps=0,\n"
        "                                       profile_steps=2, min_seconds=0.4)\n"
        "states = set()\n"
        "while optimizer.state not in ('done', 'failed'):\n"
        "    optimizer.step(); states.add(optimizer.state); time.sleep(0.002)"
    )
    assert session("[optimizer.power_limit_w, 'settling' in states, said]") == [200, True, []]
    measured = session("optimizer.measurements")
    assert [each["power_limit_w"] for each in measured] == [600, 400, 200]
    watts = [each["energy_j"] / each["elapsed_s"] for each in measured]
    assert watts == sorted(watts, reverse=True) and machine.limit_w(gpu) == 200
    session("optimizer.close()")
    assert machine.limit_w(gpu) == 600


def test_what_a_killed_tuner_left_is_not_taken_for_the_highest(python, ergtop, machine, gpu):
    killed_with_its_guard(python, ergtop, machine, gpu)
    assert python(SETUP + "show([(one := tuned()).power_limits[0], train(one)])") == [600_000, 500]


def test_a_limit_that_closing_cannot_put_back_is_told(session, machine, gpu):
    assert session("train(last := tuned())") == 500
    machine.fail(Error.UNKNOWN, "SetPowerManagementLimit")
    session("last.close()")
    assert "cannot put the power limit of GPU 0 back to 600 W" in session("said")[-1]
    machine.heal()
    wait_for(lambda: machine.limit_w(gpu) == 600, "the guard")
