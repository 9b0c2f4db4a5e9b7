"""Whatever ends a holder of power limits, the limits that it found come back."""

import os
import signal
from pathlib import Path

import pytest
from harness import cards
from harness.limits import guards, journals, kill_guard, wait_for_guards
from harness.namespaces import needs
from harness.program import wait_for
from harness.standin import Error
from harness.sysfs_gpus import Sysfs, write_all

SETUP = """
import os, time
from ergtop._hold import Hold

def failure(action):
    try:
        action()
    except Exception as error:
        return f"{error.reason}: {error}"
"""
SET = "SetPowerManagementLimit"


@pytest.fixture
def gpu(machine, ergtop):
    yield machine.add(cards.h100(loaded=True, power_limit_mw=500_000))
    machine.heal()
    for guard in guards(ergtop):
        kill_guard(guard)


def holder(python, code):
    """A process that has taken hold and goes on with `code`; then it sleeps."""
    return python.start(SETUP + f"hold = Hold()\n{code}\ntime.sleep(600)")


def killed_with_its_guard(python, ergtop, machine, gpu):
    process = holder(python, "hold.set(300)")
    wait_for(lambda: any("300000 300000" in path.read_text() for path in journals(ergtop)))
    (guard,) = guards(ergtop)
    kill_guard(guard)
    process.kill()
    process.wait()
    assert machine.limit_w(gpu) == 300
    return journals(ergtop)[0]


def test_the_limit_found_comes_back_and_not_the_maximum(python, ergtop, machine, gpu):
    gpu.persistence_mode = None  # as on AMD: nothing may depend on it
    rows = python(SETUP + "hold = Hold(); hold.set(700); hold.set(262.5); show(hold.rows)")
    assert rows == [[0, 500, 262.5, 200, 700]]
    assert machine.limits_set(gpu) == [500, 700, 262.5, 500]
    assert journals(ergtop) == []
    wait_for_guards(ergtop)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_holder_that_is_killed(python, ergtop, machine, gpu, ending):
    process = holder(python, "hold.set(300)")
    wait_for(lambda: machine.limit_w(gpu) == 300)
    os.kill(guards(ergtop)[0], signal.SIGTERM)  # as a scheduler does first
    process.send_signal(ending)
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 500 and journals(ergtop) == []


@pytest.mark.parametrize("stage", ["hold.set(400)", "hold.close()"])
def test_a_holder_that_is_killed_inside_the_driver(python, ergtop, machine, gpu, tmp_path, stage):
    go = tmp_path / "go"
    code = f"hold.set(300)\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)\n{stage}"
    process = holder(python, code)
    wait_for(lambda: machine.limit_w(gpu) == 300)
    machine.hang(SET)
    go.touch()
    wait_for(lambda: machine.calls(SET) == 3)
    process.kill()
    process.wait()
    machine.heal()
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 500


def test_a_holder_that_lives_on_restores_once_the_driver_answers(python, ergtop, machine, gpu):
    ask = python.session(SETUP + "hold = Hold(); hold.set(300)")
    ask("0")
    machine.hang("GetPowerManagementLimit")
    ask("hold.close()")
    assert machine.limit_w(gpu) == 300
    machine.heal()
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 500 and journals(ergtop) == []
    assert ask("failure(Hold)") is None


def test_workers_that_outlive_it_keep_nothing_waiting(python, ergtop, machine, gpu, tmp_path):
    end = tmp_path / "end"
    work = f"while not os.path.exists({str(end)!r}): time.sleep(0.05)"
    fork = f"if os.fork() == 0:\n  hold.close()\n  {work}\n  os._exit(0)"
    try:
        process = holder(python, f"hold.set(400)\n{fork}\nhold.set(300)")
        wait_for(lambda: machine.limit_w(gpu) == 300)
        process.kill()
        wait_for_guards(ergtop)
        assert machine.limits_set(gpu) == [500, 400, 300, 500]
    finally:
        end.touch()


def test_the_next_holder_restores_what_a_killed_guard_could_not(python, ergtop, machine, gpu):
    killed_with_its_guard(python, ergtop, machine, gpu)
    assert python(SETUP + "show(Hold().rows[0].found_w)") == 500 == machine.limit_w(gpu)


@pytest.mark.parametrize(
    "doubt", ["administrator", "reboot", "other GPU", "writable", "link", "second name", "owner"]
)
def test_a_journal_in_doubt_sets_nothing(python, ergtop, machine, gpu, tmp_path, doubt):
    journal = killed_with_its_guard(python, ergtop, machine, gpu)
    if doubt == "administrator":
        machine.set_limit(gpu, 350)
    elif doubt in ("reboot", "other GPU"):
        word = "boot " if doubt == "reboot" else "gpu "
        journal.write_text(journal.read_text().replace(word, word + "0"))
    elif doubt == "writable":
        journal.chmod(0o666)
    elif doubt == "link":
        journal.symlink_to(journal.rename(journal.with_name("elsewhere")))
    elif doubt == "second name":
        os.link(journal, journal.with_name("second"))
    else:
        try:
            os.chown(journal, 4242, -1)
        except OSError:
            needs(False, "root, to give a file away")
    before = machine.limit_w(gpu)
    assert python(SETUP + "show(Hold().rows[0].found_w)") == before == machine.limit_w(gpu)


def test_an_administrators_change_is_told_and_stays(python, machine, gpu):
    ask = python.session(SETUP + "hold = Hold(); hold.set(300)")
    ask("0")
    machine.set_limit(gpu, 450)
    assert "somebody else has set the power limit of GPU 0 to 450 W" in ask(
        "failure(lambda: hold.set(250))"
    )
    ask("hold.set(250), hold.close()")
    assert machine.limits_set(gpu) == [500, 300, 450, 250, 450]


def test_two_never_hold_one_gpu(python, machine, gpu):
    other = machine.add(cards.h100())
    ask = python.session(SETUP + "hold = Hold([0]); hold.set(300)")
    ask("0")
    refusal = python(SETUP + "Hold([1]).set(400); show(failure(Hold))")
    assert refusal.startswith("too_soon: GPU 0 is being tuned by another")
    assert (machine.limit_w(gpu), machine.limit_w(other)) == (300, 700)


def test_no_limit_is_set_on_a_guess_at_cudas_order(python, machine, gpu):
    other = machine.add(cards.rtx_4080_super())
    first, every = (SETUP + f"show(failure(lambda: Hold({gpus})))" for gpus in ([0], None))
    assert "CUDA_DEVICE_ORDER" in python(first)
    assert "CUDA_DEVICE_ORDER" in python(every, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert machine.limits_set(gpu) == machine.limits_set(other) == []
    assert python(first, env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}) is None
    assert python(every, env={"CUDA_VISIBLE_DEVICES": other.uuid}) is None
    assert python(every) is None


def test_refusals_change_nothing(python, ergtop, machine, gpu, tmp_path):
    ask = python.session(SETUP)
    for limit in ("199", "701", "float('nan')"):
        assert ask(f"failure(lambda: Hold().set({limit}))") == (
            "invalid: GPU 0 takes power limits from 200 W to 700 W"
        )
    assert ask("failure(lambda: Hold([3]))").startswith("invalid: there is no GPU 3")
    assert ask("failure(lambda: Hold(demo=True))").startswith("unsupported: the demo")
    for variable, words in ("ERGTOP_PROGRAM", "the guard"), ("ERGTOP_LOCK_DIR", "cannot use"):
        assert words in python(SETUP + "show(failure(Hold))", env={variable: tmp_path / "none"})
    machine.fail(Error.NO_PERMISSION, SET)
    assert "denied: cannot set the power limit of GPU 0: that needs root" in ask("failure(Hold)")
    assert set(machine.limits_set(gpu)) == {500}


def test_amds_cap(python, ergtop, machine):
    card = Sysfs(Path(ergtop.env()["ERGTOP_SYSFS"])).radeon()
    cap = card.hwmon / "power1_cap"
    found, highest = int(cap.read_text()), "350000000"
    write_all(card.hwmon, {"power1_cap_min": 0, "power1_cap_max": highest})
    process = holder(python, "hold.set(hold.rows[0].max_w)")
    wait_for(lambda: cap.read_text().strip() == highest)
    card.sleep()  # as a card does once its job is dead
    process.kill()
    wait_for_guards(ergtop)
    assert int(cap.read_text()) == found


def test_the_setters_of_zeuss_device_layer(python, machine, gpu):
    ask = python.session("from ergtop.zeus.device import get_gpus; gpus = get_gpus()")
    ask("gpus.set_power_management_limit(0, 300000)")
    assert ask("gpus.get_power_management_limit(0)") == 300000
    ask("gpus.reset_power_management_limit(0), gpus.set_power_management_limit(0, 250000)")
    assert machine.limits_set(gpu) == [500, 300, 500, 500, 250]
    code = "from ergtop.zeus.device import get_gpus; get_gpus().set_power_management_limit(1, 3e5)"
    machine.add(cards.h100())
    denied = python.run(code, env={"NVML_STANDIN_UNPRIVILEGED": 1}, status=1)
    assert "ZeusGPUNoPermissionError" in denied.stderr
