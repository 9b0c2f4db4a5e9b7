"""Every driver error in every call, at the start and in mid-run, costs a frame only what depends
on that call. Each GPU of a large machine gets a fault of its own, and is compared with itself in a
healthy run. The clock is the test's, so the two agree to the digit."""

import collections
import contextlib
import functools
import random
import re
from dataclasses import dataclass

import pytest
from harness import calls, cards
from harness.program import Program, wait_for
from harness.standin import GIB, MIB, Error
from harness.stepper import SettledMachine, Stepper
from test_docs import gpu_constants

SEED = 11
IDLE_W = 50

# The times of the frames. A fault lasts for the first or the second stretch, and each is longer
# than any pause before a call is made again.
START, MID_RUN, END = range(3)
STRETCHES_S = ((0, 1.2, 30, 65), (66, 95, 130), (131, 160, 195))


def busy(machine, jobs):
    gpu = machine.add(cards.distinct(driver_model=cards.WDDM, compute_mode=0))
    gpu.add_process(jobs[0], memory_bytes=5 * GIB, sm_percent=60, memory_util_percent=31)
    gpu.add_process(jobs[1], type="G", memory_bytes=2 * GIB, sm_percent=7, encoder_percent=21)
    gpu.add_process(jobs[2], type="M", memory_bytes=GIB, sm_percent=19, decoder_percent=13)


def divided(machine, jobs):
    gpu = machine.add(cards.h100_mig(True))
    gpu.instances[0].add_process(jobs[0], memory_bytes=9 * GIB)
    gpu.instances[2].add_process(jobs[1], memory_bytes=5 * MIB)


def held(machine, jobs):
    gpu = machine.add(cards.h100(memory_used_bytes=GIB, power_mw=IDLE_W * 1000))
    gpu.add_process(jobs[0], memory_bytes=GIB)


def free(machine, _):
    machine.add(cards.h100())


def prohibited(machine, _):
    machine.add(cards.h100(compute_mode=2))


# How many GPUs there are of each kind. A call gets every error on the first kind that makes it,
# and one error for each reason on the others.
KINDS = {busy: 39, divided: 13, held: 4, free: 4, prohibited: 4}

# These frames do not make them; test_injection_more.py does.
ELSEWHERE = {"nvmlSystemGetProcessName", "nvmlDeviceSetPowerManagementLimit"}

# ---- What a fault may cost. These are patterns of keys; a table's name alone is a whole row. ----

VERDICT = "activity(_s)?"
USE = r"processes.(sm|memory_util|encoder|decoder)_percent"
SHARES = r"processes.(power_w|energy_j|energy_partial)"
ENERGY = r"((idle|process|unattributed)_)?energy_j|energy_method"
LISTED = f"processes|memory_unlisted_bytes|{VERDICT}"

# By the end of a call's newest name: what goes, and what may go with it. Any other call costs one
# key of its GPU, and the same key of its MIG devices.
COSTS = {
    "UtilizationRates": ("(memory_)?util_percent", f"{VERDICT}|{USE}"),
    "GetMemoryInfo_v2": (
        r"(instances.)?memory_(\w+_bytes|percent)",
        f"memory_unified|processes.gpu_memory_percent|{VERDICT}",
    ),
    "BAR1MemoryInfo": (r"(instances.)?bar1_\w+", ""),
    "GetClockInfo": (r"(?!max)\w+_clock_mhz", ""),
    "MaxClockInfo": (r"max_\w+_clock_mhz", ""),
    "PowerUsage": ("(processes.)?power_w", ""),
    "LimitConstraints": ("power_limit_(min|max)_w", ""),
    "EnergyConsumption": ("energy_counter_j", f"{ENERGY}|processes.energy_(j|partial)"),
    "PcieThroughput": (r"pcie_\w+_per_s", ""),
    "FieldValues": (r"nvlink_\w+", ""),
    "EccErrors": (r"ecc_\w+", ""),
    "ComputeMode": ("compute_mode", VERDICT),
    "MaxMigDeviceCount": ("mig_slot_count", f"instances|process_count|{LISTED}"),
    "MigDeviceHandleByIndex": ("process_count", f"instances|{LISTED}"),
    "GpuInstanceId": ("instances.gpu_instance_id", ""),
    "ComputeInstanceId": ("instances.compute_instance_id", ""),
    "Attributes_v2": ("instances.sm_count", ""),
    "RunningProcesses_v3": ("process_count", LISTED),
    "ProcessUtilization": (USE, SHARES),
    "SystemGetDriverVersion": ("driver_version", ""),
    "RegisterEvents": ("xid_count", "xids"),
    "EventSetCreate": ("xid_count", "xids"),
    "EventSetWait_v2": ("xid_count", "xids"),
    "EventSetFree": ("", ""),
    "Shutdown": ("", ""),
}

# What was read once stays through a later fault.
CONSTANT = "|".join([*gpu_constants(), r"instances.(gpu|index|name|\w+_id|sm_count)"])
OUTLASTS_A_GPU = f"{CONSTANT}|state|xid_count|idle_power_w"

# These depend on what came before, so they have checks of their own.
HISTORY = f"activity_s|{ENERGY}|processes.energy_(j|partial)|xids.(count|last_time)"
NOT_THE_DRIVERS = r"processes.(cpu|rss|launcher)_\w+"


@functools.cache
def plain(key):
    """A key without its row: "processes.4242.pid" is "processes.pid", and "gpus..name" "name"."""
    table, *_, name = key.split(".")
    return name if table == "gpus" and name else f"{table}.{name}".rstrip(".")


@functools.cache
def among(pattern, key):
    return bool(re.fullmatch(pattern, plain(key)))


def is_known(value):
    return value is not None and not str(value).startswith("!")


def notices(values):
    return [text for key, text in values.items() if plain(key) == "notices.message"]


@dataclass(frozen=True)
class Case:
    call: str
    error: Error
    when: int
    kind: object = None

    def __str__(self):
        return f"{self.error.name} from {self.call} {('at the start', 'in mid-run')[self.when]}"

    def is_of(self, *ends):
        return calls.newest(self.call).endswith(ends)

    @functools.cached_property
    def reason(self):
        reason = calls.reason_for(self.error)
        return "lost" if self.is_of("GetHandleByIndex_v2") and reason != "denied" else reason

    @functools.cached_property
    def takes_the_gpu(self):
        is_lost = self.reason == "lost" and calls.is_about_a_gpu(self.call)
        return not self.falls_back and (
            self.is_of("GetHandleByIndex_v2") or (is_lost and not self.is_of("RegisterEvents"))
        )

    @functools.cached_property
    def falls_back(self):
        is_limit = self.is_of("EnforcedPowerLimit") and self.reason == "unsupported"
        return is_limit or calls.falls_back(self.call, self.error)

    @functools.cached_property
    def is_an_answer(self):
        """That is how a sound driver says that there is none, so it has to be believed."""
        if self.falls_back:
            return False
        if self.error == Error.NOT_FOUND:
            return self.is_of("MigDeviceHandleByIndex", "ProcessUtilization")
        if self.error == Error.TIMEOUT:
            return self.is_of("EventSetWait_v2")
        if self.call == "nvmlDeviceGetMemoryInfo" and self.kind is not divided:
            return self.error == Error.NOT_SUPPORTED and self.when == START
        return self.reason == "unsupported" and (
            "MPS" in self.call
            or ("Graphics" in self.call and self.kind is divided)
            or ("ComputeMode" in self.call and self.kind is prohibited)
        )

    @functools.cached_property
    def costs(self):
        if self.takes_the_gpu:
            return f"(?!({OUTLASTS_A_GPU})$)\\w+|{USE}|processes.gpu_memory_bytes", ".*"
        if self.falls_back:
            return "", ""
        return next((costs for end, costs in COSTS.items() if self.is_of(end)), None)


def substitutes(case, healthy):
    """The values that differ by right while the fault lasts, as they come from another call."""
    if case.takes_the_gpu:
        return {"gpus..state": case.reason}
    if case.falls_back and case.is_of("EnforcedPowerLimit"):
        return {"gpus..power_limit_w": healthy["gpus..power_limit_set_w"]}
    if not (case.falls_back and case.is_of("GetMemoryInfo_v2")):
        return {}
    found = {key: "!unsupported" for key in healthy if key.endswith("memory_reserved_bytes")}
    reserve = healthy["gpus..memory_reserved_bytes"]
    used, unlisted = (healthy[f"gpus..memory_{part}_bytes"] for part in ("used", "unlisted"))
    return found | {
        "gpus..memory_used_bytes": used + reserve,
        "gpus..memory_unlisted_bytes": unlisted + reserve,
        "gpus..memory_percent": pytest.approx(
            100 * (used + reserve) / healthy["gpus..memory_total_bytes"]
        ),
    }


def check_nothing_is_wrong(case, healthy, changes, latecomers):
    """Each value is the healthy one, or is missing for the fault's reason."""
    instead, excuses = substitutes(case, healthy), (f"!{case.reason}", "!too_soon", None)
    allowed = "|".join(case.costs or [r"(instances.)?\w+"])
    for key, value in changes.items():
        if key.startswith("notices.") or (key in instead and value == instead[key]):
            continue
        if key == "gpus..attribution" and value in ("none", "sole"):
            assert any(among(f"{USE}|processes", other) for other in changes), key
        elif key == "gpus..activity" and value == "busy":
            assert latecomers, "only a process that is new to us gets time to load"
        elif is_known(value):
            assert among(HISTORY, key), f"{key} is {value!r}, not {healthy.get(key)!r}"
        else:
            assert value in excuses and among(allowed, key), f"{key} is {value!r}"


def check_nothing_is_stale(case, healthy, changes):
    """What depends on the call is missing, and a failure is explained."""
    for key, value in substitutes(case, healthy).items():
        assert changes.get(key, healthy[key]) == value, f"{key} is not {value!r}"
    if case.costs is None:
        lost = {plain(key).removeprefix("instances.") for key in changes if "notices" not in key}
        assert len(lost) == 1 or (not lost and case.kind is not busy), f"it costs {lost}"
    for key in due_to_go(case.costs[0] if case.costs else "", case.when, tuple(healthy)):
        if is_known(healthy[key]) and key[: key.rindex(".") + 1] not in changes:
            assert changes.get(key) == f"!{case.reason}", f"{key} is {changes.get(key, 'stale')}"
    if case.reason in ("failed", "lost") and f"!{case.reason}" in (
        value for key, value in changes.items() if key.startswith("gpus.")
    ):
        assert notices(changes), "no notice explains it"


@functools.cache
def due_to_go(pattern, when, keys):
    found = [key for key in keys if among(pattern, key)]
    return [key for key in found if when == START or not among(CONSTANT, key)]


def check_energy(healthy, changes, latecomers):
    """It adds up, and is right or says that it lacks a part."""
    now = healthy | changes
    total, *parts = (
        now[f"gpus..{part}energy_j"] for part in ("", "idle_", "process_", "unattributed_")
    )
    if not is_known(total):
        return
    assert min(parts) >= 0 and abs(sum(parts) - total) < 1e-3, f"{parts} are not {total} J"
    step_j = 0.1 * healthy["gpus..power_w"]  # by which a counter and a sum of readings can differ
    lacks = any("lacks a stretch" in text for text in notices(changes))
    shortfall_j = healthy["gpus..energy_j"] - total
    assert shortfall_j > step_j if lacks else abs(shortfall_j) <= step_j, f"energy_j is {total}"
    for key in changes:
        row = key.removesuffix("energy_j")
        if plain(key) == "processes.energy_j" and is_known(now[key]):
            is_less = now[f"{row}energy_partial"] or row in latecomers
            shortfall_j = healthy[key] - now[key]
            assert -step_j <= shortfall_j and (is_less or shortfall_j <= step_j), f"{key} is off"


def check_recovery(changes):
    left = {
        key: value
        for key, value in changes.items()
        if not (key.startswith("notices.") or (among(HISTORY, key) and is_known(value)))
    }
    assert left == {}, f"{left} after the fault"
    assert all("lacks a stretch" in text for text in notices(changes)), notices(changes)
    assert changes.get("xids.31.count") is None, "an Xid was lost"


def check(case, healthy, changes):
    """Both hold one GPU's frames, stretch by stretch."""
    first = START if case is None else case.when
    assert not any(map(any, changes if case is None else changes[:first])), f"{changes} unasked"
    if case is None:
        return
    check_recovery(changes[END][-1])
    if case.is_an_answer:
        return
    check_nothing_is_stale(case, healthy[first][-1], changes[first][-1])
    latecomers = {key for key, value in changes[START][0].items() if value is None}
    for stretch in range(first, END + 1):
        for whole, changed in zip(healthy[stretch], changes[stretch], strict=True):
            if changed:
                check_nothing_is_wrong(case, whole, changed, latecomers)
                check_energy(whole, changed, latecomers)


# ---- Running ----


class Rig:
    """A machine with GPUs of these kinds, and what a healthy run on it gives and calls."""

    def __init__(self, machine, stepper, kinds):
        self.machine, self.stepper, self.kinds = machine, stepper, kinds
        self._counts = [[collections.Counter()] * (len(kinds) + 1)]
        self.healthy = self.run({}, after_stretch=self._count)
        self._count()

    def _count(self):
        gpus = [*range(len(self.kinds)), None]
        self._counts.append([self.machine.call_counts(gpu) for gpu in gpus])

    def times_of(self, call, gpu=-1):
        """When a fault of that call would be met. What is called on closing counts as mid-run."""
        before, started, *_, closed = (counts[gpu][calls.newest(call)] for counts in self._counts)
        return [START] * (started > before) + [MID_RUN] * (closed > started)

    def set_faults(self, cases, stretch):
        with self.machine.at_once():
            self.machine.heal()
            for gpu in range(len(self.kinds)):
                self.machine.raise_xid(gpu, 31, queued=True)
            for gpu, case in cases.items():
                if case.when == stretch:
                    calls.lack_newer_versions(self.machine, case.call, gpu)
                    self.machine.fail(case.error, f"{case.call}$", gpu)

    def run(self, cases, after_stretch=lambda: None):
        """`cases` go by GPU, or None for the whole driver. So does the result, with -1."""
        self.machine.forget_xids()
        stretches = []
        for stretch, times_s in enumerate(STRETCHES_S):
            self.set_faults(cases, stretch)
            stretches.append([self.stepper.frame(at_s) for at_s in times_s])
            after_stretch()
        if None in cases and cases[None].is_of("Shutdown", "EventSetFree"):
            self.set_faults(cases, MID_RUN)
        self.stepper.end_run()
        return {
            gpu: [[drivers_part(frame.get(gpu, {})) for frame in frames] for frames in stretches]
            for gpu in range(-1, len(self.kinds))
        }

    def problems(self, cases):
        changes = self.run(cases)
        for gpu, kind in enumerate(self.kinds):
            case = cases.get(gpu, cases.get(None))
            try:
                check(case, self.healthy[gpu], changes[gpu])
            except AssertionError as error:
                yield f"{case}, on a {kind.__name__} GPU: {str(error).splitlines()[0]}"
        last = {gpu: self.healthy[gpu][END][-1] | changes[gpu][END][-1] for gpu in changes}
        shared_j = sum(last[gpu]["gpus..process_energy_j"] for gpu in range(len(self.kinds)))
        if last[-1].get("totals.user.gpu_energy_j", 0) != pytest.approx(shared_j):
            yield f"the user's total is not the processes' {shared_j} J"


def drivers_part(values):
    return {key: value for key, value in values.items() if not among(NOT_THE_DRIVERS, key)}


@pytest.fixture
def rig(standin, children, tmp_path):
    machine = SettledMachine(tmp_path / "machine", standin)
    jobs = [children.sleeping() for _ in range(3)]
    with contextlib.ExitStack() as cleanup:
        program = cleanup.enter_context(contextlib.closing(Program(machine, tmp_path / "program")))

        def build(*kinds):
            for kind in kinds:
                kind(machine, jobs)
            stepper = Stepper(program.env(), "interval=100", f"idle-power={IDLE_W}")
            return Rig(machine, cleanup.enter_context(contextlib.closing(stepper)), kinds)

        yield build


def assert_none(problems):
    if problems:
        pytest.fail("\n".join([f"{len(problems)} problems:", *problems[:40]]), pytrace=False)


def test_each_error_in_each_call_on_a_gpu(rig):
    chance = random.Random(SEED)
    kinds = [kind for kind, count in KINDS.items() for _ in range(count)]
    chance.shuffle(kinds)
    rig = rig(*kinds)
    verdicts = {kind: rig.healthy[kinds.index(kind)][END][-1]["gpus..activity"] for kind in KINDS}
    assert list(verdicts.values()) == ["busy", "!unsupported", "held", "free", "!denied"]

    waiting = {kind: [] for kind in KINDS}
    for call in sorted(set(filter(calls.is_about_a_gpu, calls.CALLS)) - ELSEWHERE):
        met = [(kind, when) for kind in KINDS for when in rig.times_of(call, kinds.index(kind))]
        assert met, f"no GPU here makes ergtop call {call}"
        for place, (kind, when) in enumerate(met):
            is_first = all(when != earlier for _, earlier in met[:place])
            errors = Error if is_first else calls.one_of_each_reason(chance)
            waiting[kind] += [Case(call, error, when, kind) for error in errors]
    for cases in waiting.values():
        chance.shuffle(cases)

    problems = []
    while any(waiting.values()):
        spared = chance.randrange(len(kinds))
        turn = [(gpu, kind) for gpu, kind in enumerate(kinds) if gpu != spared]
        problems += rig.problems({gpu: waiting[kind].pop() for gpu, kind in turn if waiting[kind]})
    assert_none(problems)


STARTING = ("nvmlInit_v2", "nvmlDeviceGetCount_v2")
OF_THE_DRIVER = [
    call for call in calls.CALLS if not calls.is_about_a_gpu(call) and call not in ELSEWHERE
]


@pytest.mark.parametrize("call", [c for c in OF_THE_DRIVER if calls.newest(c) not in STARTING])
def test_each_error_in_a_call_on_the_driver(rig, call):
    # In a container the driver's version decides whose PIDs it gives, so without it none is ours.
    kind = free if call == "nvmlSystemGetDriverVersion" else busy
    rig = rig(kind)
    cases = [Case(call, error, when, kind) for when in rig.times_of(call) for error in Error]
    assert cases, "ergtop does not make that call here"
    assert_none([problem for case in cases for problem in rig.problems({None: case})])


def test_each_error_in_starting_is_explained_and_the_driver_taken_up_later(rig):
    rig = rig(busy)
    for call in (call for call in OF_THE_DRIVER if calls.newest(call) in STARTING):
        assert rig.times_of(call) == [START]
        for error in Error:
            case = Case(call, error, START)
            rig.machine.forget_xids()
            rig.set_faults({None: case}, START)
            changes = rig.stepper.frame(0)
            if case.falls_back:
                assert drivers_part(changes.get(0, {})) == {}, case
            else:
                assert changes[0]["gpus.."] is None, case
                [text] = notices(changes[-1])
                assert f"will not start ({call}: " in text, case
                rig.machine.heal()
                wait_for(lambda: "gpus.." not in rig.stepper.frame(1.2).get(0, {}))
                changes = drivers_part(rig.stepper.frame(30)[0])
                check_recovery(changes)
                check_energy(rig.healthy[0][START][2], changes, set())
            rig.stepper.end_run()


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_step_of_the_wall_clock_moves_only_the_times_of_day(rig, step_s):
    rig = rig(busy, held)
    rig.machine.forget_xids()
    rig.set_faults({}, START)
    first_s, *later_s = STRETCHES_S[START]
    rig.stepper.frame(first_s)
    rig.stepper.step_wall_clock(step_s)
    for at_s, healthy in zip(later_s, rig.healthy[0][START][1:], strict=True):
        changes = {gpu: drivers_part(values) for gpu, values in rig.stepper.frame(at_s).items()}
        assert {plain(key) for gpu in changes.values() for key in gpu} == {"processes.start_time"}
        assert {time - healthy[key] for key, time in changes[0].items()} == {step_s * 10**9}
