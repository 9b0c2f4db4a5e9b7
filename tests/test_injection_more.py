"""Every driver error in the calls that test_injection.py does not reach: the meter's, the setting
of power limits, and the names of processes under WSL. These run on the real clock."""

import random

import pytest
from harness import calls, cards
from harness.frames import why
from harness.program import wait_for
from harness.standin import Error
from test_hold import SETUP as HOLD_SETUP
from test_meter import client  # noqa: F401
from test_wsl import DEVICE, wsl  # noqa: F401

SEED = 11
MEAN_W, INSTANT_W = 200, 210

# Each sensor, and a card that has no better one.
COUNTER, INSTANT, MEAN = (
    f"nvmlDeviceGet{name}" for name in ("TotalEnergyConsumption", "FieldValues", "PowerUsage")
)
CARDS = {
    COUNTER: {},
    INSTANT: dict(energy_mj=None, instant_power_mw=INSTANT_W * 1000),
    MEAN: dict(energy_mj=None, instant_power_mw=Error.NOT_SUPPORTED),
}


def outcome(call, error):
    """The watts that a window has while the call fails with that error, or why it has none."""
    if error is None:
        return INSTANT_W if call == INSTANT else MEAN_W
    reason = calls.reason_for(error)
    if "GetHandle" in call and not calls.falls_back(call, error):
        return reason if reason == "denied" else "lost"
    return reason if call == MEAN or (call in CARDS and reason == "lost") else MEAN_W


def await_outcomes(client, outcomes):  # noqa: F811
    """Measures until each GPU has shown its outcome. No window on the way has a wrong figure."""
    awaited = dict(enumerate(outcomes))

    def have_all_come():
        result = client.ask("measure(0.05)")
        measured = [row for row in result["gpus"] if row["energy_j"] is not None]
        assert result["energy_j"] == pytest.approx(sum(row["energy_j"] for row in measured) or None)
        assert result["includes"] == [f"gpu{row['index']}" for row in measured]
        assert result["partial"] == (len(measured) < len(outcomes))
        for row in result["gpus"]:
            expected = awaited.get(row["index"])
            if row["energy_j"] is None:
                has_come = row["missing"]["energy_j"] == expected
            else:
                watts, doubt_w = row["mean_power_w"], row["uncertainty_j"] / result["elapsed_s"]
                assert 0.75 * MEAN_W - doubt_w < watts < 1.25 * MEAN_W + doubt_w, row
                has_come = isinstance(expected, int) and abs(watts - expected) <= doubt_w
            if has_come:
                del awaited[row["index"]]
        return not awaited

    wait_for(have_all_come, awaited)


@pytest.mark.parametrize("sensor", CARDS)
def test_each_error_in_a_sensor_of_the_meter(client, machine, sensor):  # noqa: F811
    """Half of the GPUs fail from the start, and half in mid-run."""
    gpus = [machine.add(cards.h100(power_mw=MEAN_W * 1000, **CARDS[sensor])) for _ in [*Error] * 2]
    random.Random(SEED).shuffle(gpus)
    for failing in gpus[::2], gpus[1::2], []:
        errors = dict(zip(failing, Error, strict=False))
        with machine.at_once():
            machine.heal()
            for gpu, error in errors.items():
                machine.fail(error, sensor, gpu)
        before = {gpu: machine.call_counts(gpu)[sensor] for gpu in failing}
        if client.ask("meter is None"):
            client.open(numbering="frame")
        for gpu, count in before.items():
            wait_for(lambda: machine.call_counts(gpu)[sensor] > count)  # noqa: B023
        await_outcomes(client, [outcome(sensor, errors.get(gpu)) for gpu in machine.gpus])


def test_errors_in_the_other_calls_that_open_a_meter(client, machine):  # noqa: F811
    """What each code means to these calls is test_injection.py's matter."""
    machine.add(cards.h100_mig(power_mw=MEAN_W * 1000))
    await_outcomes(client.open(numbering="frame"), [MEAN_W])
    made = sorted(machine.call_counts(0).keys() - CARDS.keys())
    client.run("meter.close()")
    chance = random.Random(SEED)
    faults = [(call, error) for call in made for error in calls.one_of_each_reason(chance)]
    with machine.at_once():
        gpus = [machine.add(cards.h100_mig(power_mw=MEAN_W * 1000)) for _ in faults]
        for gpu, (call, error) in zip(gpus, faults, strict=True):
            machine.fail(error, f"{call}$", gpu)
    client.open(numbering="frame")
    await_outcomes(client, [MEAN_W, *(outcome(*fault) for fault in faults)])
    for row, gpu, (call, error) in zip(client.estimate()["gpus"][1:], gpus, faults, strict=True):
        assert row["uuid"] in (gpu.uuid, None)
        if "MigMode" in call and error != Error.GPU_IS_LOST:
            assert row["whole_card"]
    machine.heal()
    await_outcomes(client, [MEAN_W] * len(machine.gpus))


def test_each_error_in_setting_a_power_limit(python, machine):
    gpu = machine.add(cards.h100(power_limit_mw=500_000))
    ask = python.session(HOLD_SETUP)
    for action in ("Hold", "lambda: hold.set(300)"):
        for error in Error:
            fault = machine.fail(error, "SetPowerManagementLimit")
            complaint = ask(f"failure({action})")
            assert complaint.startswith(f"{calls.reason_for(error)}: ") and "GPU 0" in complaint
            fault.remove()
        ask.run("hold = globals().get('hold') or Hold()")
    assert set(machine.limits_set(gpu)) == {500}
    ask.run("hold.set(300); hold.close()")
    assert machine.limits_set(gpu)[-2:] == [300, 500]


def test_each_error_in_naming_a_process_under_wsl(wsl, machine, ergtop):  # noqa: F811
    """The name is all that ties the driver's PID to a process here."""
    gpu = machine.add(cards.rtx_2080_super_wddm())
    wsl.distro.start(23, "bash", name="bash")
    wsl.distro.start(99, "python3", "train.py", name="python3", holding=[DEVICE])
    gpu.add_process(99, driver_name="/python3")
    listed = [gpu.add_process(23 + n, driver_name=error) for n, error in enumerate(Error)]
    stream = ergtop.follow()

    def set_names(names):
        with machine.at_once():
            for process, name in zip(listed, names, strict=True):
                process.driver_name = name

    def await_names(name):
        frame = stream.until(lambda f: {row["name"] for row in f["processes"][:-1]} == {name})
        *strangers, ours = frame["processes"]
        assert [row["pid"] for row in strangers] == [process.pid for process in listed]
        assert {(row["local"], why(row, "command")) for row in strangers} == {(False, "hidden")}
        assert (ours["command"], frame["gpus"][0]["state"]) == ("python3 train.py", "ok")

    await_names(None)
    set_names(["/Xwayland"] * len(listed))
    await_names("Xwayland")
    set_names(Error)
    await_names(None)
