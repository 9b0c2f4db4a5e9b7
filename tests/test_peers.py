"""ergtop's figures beside pynvml's and nvitop's on one stand-in, and beside nvidia-smi's."""

import datetime
import re
import shlex
import signal

import pytest
from harness import cards
from harness.captures import Capture, outline
from harness.equivalents import GPUS, INSTANCES, SETUP, TABLES
from harness.program import wait_for
from harness.standin import GIB, MIB, Error, Throttle

JOB_KEYS = (
    *("job", "container", "container_id", "container_runtime"),
    *("pod", "pod_namespace", "pod_uid", "slurm_job", "slurm_step", "slurm_sluid"),
)
GPU_ESTIMATES = (
    *("idle_power_w", "attribution"),
    *("idle_energy_j", "process_energy_j", "unattributed_energy_j"),
)
PROCESS_ESTIMATES = ("power_w", "energy_j", "energy_partial", "cpu_energy_j")
OF_OTHER_VENDORS = (
    *("runtime_indices", "power_includes", "gtt_used_bytes", "gtt_total_bytes"),
    *("hotspot_temperature_c", "memory_temperature_c", "fan_rpm"),
)
NO_PEER_OFFERS = {
    "gpus": {
        "vendor": "both peers know only NVIDIA",
        **dict.fromkeys(OF_OTHER_VENDORS, "likewise"),
        "state": "our judgement",
        "activity": "our judgement",
        "activity_s": "our judgement",
        "memory_unified": "our judgement; the figures that follow from it are compared below",
        "memory_unlisted_bytes": "our own subtraction",
        "energy_j": "counted from the monitor's start; the counter behind it is compared",
        "energy_method": "how that was counted",
        **dict.fromkeys(GPU_ESTIMATES, "neither peer attributes energy"),
        "xid_count": "counted from the monitor's start",
    },
    "instances": {},
    "processes": {
        "id": "opaque",
        "local": "both peers trust every PID",
        "pid_namespace": "likewise",
        **dict.fromkeys(JOB_KEYS, "neither peer reads cgroups"),
        **dict.fromkeys(["launcher_id", "launcher_pid", "launcher_command"], "our judgement"),
        **dict.fromkeys(PROCESS_ESTIMATES, "neither peer attributes energy"),
    },
    "host": {"cpu_percent": "depends on the very moments of the two samples; compared below"},
}
USES = ["sm_percent", "memory_util_percent", "encoder_percent", "decoder_percent"]
NOT_FIGURES = {"missing", "instances", "xids", "rails"}

# How far a figure may lie outside the peer's readings before and after it. nvitop rounds
# percentages to a tenth; /proc counts CPU time in ticks, and gives the boot time in whole seconds.
SLACK = {
    **dict.fromkeys(["memory_percent", "bar1_percent", "gpu_memory_percent"], 0.1),
    **{"rss_percent": 0.1, "cpu_time_s": 0.03, "start_time": 1.1, "elapsed_s": 1.1},
    **{"power_w": 0.001, "energy_counter_j": 0.001},
}
# Other programs move these up and down meanwhile.
HOST_SLACK = {
    **dict.fromkeys(["memory_used_bytes", "memory_available_bytes", "swap_used_bytes"], 64 * MIB),
    **dict.fromkeys(["memory_percent", "swap_percent"], 0.5),
    **dict.fromkeys(["load_1m", "load_5m", "load_15m"], 0.02),
    "uptime_s": 1.1,
}
IN_PEERS_FORM = {
    "throttle_reasons": sorted,
    "command": shlex.split,
    "start_time": lambda text: datetime.datetime.fromisoformat(text).timestamp(),
}


def rows_of(frame):
    """Each row by its place: (table, GPU, MIG device, PID)."""
    rows = {("host", None, None, None): frame["host"]}
    for gpu in frame["gpus"]:
        rows["gpus", gpu["index"], None, None] = gpu
        for mig in gpu["instances"]:
            rows["instances", gpu["index"], mig["index"], None] = {"gpu": gpu["index"], **mig}
    for process in frame["processes"]:
        rows["processes", process["gpu"], process["instance"], process["pid"]] = process
    return rows


def places(client):
    found = client(
        "[(d.physical_index, d.mig_index if d.is_mig_device() else None,"
        "  list(d.processes()) if d.is_leaf_device() else [])"
        " for gpu in nvitop.Device.all() for d in [gpu, *gpu.mig_devices()]]"
    )
    yield "host", None, None, None
    for gpu, mig, pids in found:
        yield "gpus" if mig is None else "instances", gpu, mig, None
        yield from (("processes", gpu, mig, pid) for pid in pids)


def peers_rows(client):
    """The same places, holding {(key, peer): value}."""
    rows = {}
    for place in places(client):
        table, gpu, mig, pid = place
        if table != "host":
            client.run(f"h = mig_handle(nvmlDeviceGetHandleByIndex({gpu}), {mig})")
            client.run(f"d = nvitop.Device({gpu if mig is None else (gpu, mig)})")
            client.run(f"p = d.processes().get({pid})")
        rows[place] = {
            (key, name): client(expression)
            for key, expressions in TABLES[table].items()
            for name, expression in zip(["pynvml", "nvitop"], expressions, strict=True)
            if expression
        }
    return rows


def agrees(table, key, row, before, after):
    ours, reason = row[key], row["missing"].get(key)
    if isinstance(before, Error):
        return (before, ours, reason) == (Error.NOT_SUPPORTED, None, "unsupported")
    if ours is None or before is None:
        return ours is before is None
    ours = IN_PEERS_FORM.get(key, lambda same: same)(ours)
    if key.startswith("nvlink_") and key.endswith("_per_s"):
        return ours == pytest.approx(before, rel=0.02) or ours == pytest.approx(after, rel=0.02)
    if isinstance(ours, bool | str | list):
        return ours == before and isinstance(before, type(ours))
    slack = (HOST_SLACK if table == "host" else SLACK).get(key, 0)
    return min(before, after) - slack <= ours <= max(before, after) + slack


def differences(ergtop, client, attempts=5):
    """Returns {(place, key, peer): (ours, theirs)}, and the keys that had a value.

    The host's figures and rates can stray for a moment, so only what differs every time counts.
    """
    lasting = None
    after = peers_rows(client)
    for _ in range(attempts):
        before, ours, after = after, rows_of(ergtop.frame("--fields", "all")), peers_rows(client)
        assert ours.keys() == before.keys()
        found = {
            (place, key, name): (ours[place][key], theirs)
            for place, row in before.items()
            for (key, name), theirs in row.items()
            if not agrees(place[0], key, ours[place], theirs, after[place][key, name])
        }
        lasting = {item: found[item] for item in found if lasting is None or item in lasting}
        if not any(place[0] == "host" or key.startswith("nvlink") for place, key, _ in lasting):
            break
    return lasting, ours


def occupy(gpu, children):
    """Three processes with figures that all differ, on the GPU or on its first MIG devices."""
    owners = gpu.instances or [gpu] * 3
    owners[0].add_process(
        children.sleeping("python", "train.py", "--note", "two words"),
        memory_bytes=3 * GIB + 5 * MIB,
        sm_percent=61, memory_util_percent=32, encoder_percent=17, decoder_percent=8,
    )  # fmt: skip
    owners[1].add_process(
        children.sleeping("/usr/bin/blender", name="blender"), type="C+G", sm_percent=9
    )
    owners[1].add_process(children.sleeping("Xorg", ":0", name="Xorg"), type="G", memory_bytes=MIB)


def false_zeros(rows):
    """Under MIG the driver has no figures for a process's use. nvitop shows 0%; we show none."""
    on_mig = [place for place in rows if place[0] == "processes" and place[2] is not None]
    return {(place, key, "nvitop"): (None, 0) for place in on_mig for key in USES}


def test_every_key_on_the_distinct_card(machine, children, ergtop, peer):
    gpu = machine.add(cards.distinct())
    occupy(gpu, children)
    mig_gpu = machine.add(cards.h100_mig())
    mig_gpu.instances[1].set(compute_instance=4, bar1_used_bytes=7 * MIB)
    occupy(mig_gpu, children)
    found, rows = differences(ergtop, peer(SETUP))

    # nvitop gives the power limit that was asked for. We give the one in force.
    limit = {(("gpus", 0, None, None), "power_limit_w", "nvitop"): (225, 230)}
    assert found == limit | false_zeros(rows)
    for table, compared in TABLES.items():
        ours = [row for place, row in rows.items() if place[0] == table]
        assert ours[0].keys() - NOT_FIGURES == compared.keys() | NO_PEER_OFFERS[table].keys()
        # Agreeing that a figure is missing would show little.
        unseen = {key for key in compared if all(row[key] is None for row in ours)}
        assert unseen <= {"swap_percent"}


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "loaded"])
def test_the_real_cards(machine, children, ergtop, peer, loaded):
    for card in cards.REAL:
        gpu = machine.add(card(loaded))
        if loaded:
            occupy(gpu, children)
    found, rows = differences(ergtop, peer(SETUP))

    # A working list of samples omits idle processes, so their use is 0. nvitop says N/A under WDDM.
    idle = [("processes", 3, None, process.pid) for process in machine.gpus[3].processes[2:]]
    expected = {(place, key, "nvitop"): (0, None) for place in idle for key in USES}
    assert found == expected | false_zeros(rows)


def test_each_throttle_reason(machine, ergtop, peer):
    for reason in Throttle:
        machine.add(cards.distinct(throttle_reasons=reason))
    ours = [gpu["throttle_reasons"] for gpu in ergtop.frame()["gpus"]]
    handles = f"map(nvmlDeviceGetHandleByIndex, range({len(Throttle)}))"
    assert ours == peer(SETUP)(f"[throttles(h) for h in {handles}]")


def test_unified_memory(machine, ergtop, peer):
    machine.add(cards.distinct(memory_total_bytes=None))
    [gpu] = ergtop.frame()["gpus"]
    assert gpu["memory_unified"] is True
    assert gpu["memory_total_bytes"] == peer(SETUP)("nvitop.Device(0).memory_total()")


def test_cpu_use_of_a_busy_process(machine, children, ergtop, peer):
    """On a loaded machine the share that it gets varies, so both watch the same stretch of time."""
    child = children.spinning()
    machine.add(cards.distinct()).add_process(child)
    client = peer(SETUP)
    client.run(f"p = nvitop.HostProcess({child.pid})")

    def both_agree():
        client("p.cpu_percent(), host.cpu_percent()")
        frame = ergtop.frame("--sample", 0.4)
        theirs = client("p.cpu_percent(), host.cpu_percent()")
        ours = [frame["processes"][0]["cpu_percent"], frame["host"]["cpu_percent"]]
        return min(ours) > 0 and ours == pytest.approx(theirs, rel=0.15)

    wait_for(both_agree, "CPU rates like nvitop's")
    child.send_signal(signal.SIGSTOP)
    ours = ergtop.frame()["processes"][0]["cpu_time_s"]
    assert 0.03 < ours == pytest.approx(client("sum(p.cpu_times()[:2])"), abs=0.03)


# What nvitop's devices offer beside the figures in equivalents.py.
NVITOP_EXTRAS = {
    "finds devices": "all count CudaDevice from_.* .*_cuda_visible_devices is_available",
    "leads to other objects": "handle mig_devices? parent to_leaf_devices as_snapshot oneshot",
    "figures that we have, as text": ".*_human .*memory_usage power_status",
    "several figures that we have": "bar1_memory_info utilization_rates .*clock_.*infos",
    "both directions together": "pcie_throughput nvlink_(total_)?throughput",
    "follows from our tables": "nvml_index is_(mig|leaf)_device is_mig_mode_enabled",
    "nvlink_*_bytes_per_s divided by nvlink_count": "nvlink_mean_.*",
    "a fact of the caller's CUDA setup, not of the GPU": "cuda_runtime_version cuda_index",
}


def test_we_have_every_figure_of_nvitops_devices(machine, peer):
    client = peer(SETUP)
    # By the function's own name, which leaves out aliases.
    offered = client(
        "list({getattr(member, '__name__', name)"
        " for kind in (nvitop.PhysicalDevice, nvitop.MigDevice) for name in dir(kind)"
        " for member in [getattr(kind, name)] if name.islower() and name[0] != '_'})"
    )
    expressions = " ".join(pair[1] or "" for pair in [*GPUS.values(), *INSTANCES.values()])
    compared = set(re.findall(r"\bd\.(\w+)", expressions))
    patterns = " ".join(NVITOP_EXTRAS.values()).split()
    rest = set(offered) - compared
    assert len(compared) > 40
    assert {name for name in rest if not re.fullmatch("|".join(patterns), name)} == set()
    assert [p for p in patterns if not any(re.fullmatch(p, name) for name in rest)] == []


CAPTURED_NUMBERS = {
    "memory.used": ("memory_used_bytes", MIB),
    "memory.reserved": ("memory_reserved_bytes", MIB),
    "memory.total": ("memory_total_bytes", MIB),
    "utilization.gpu": ("util_percent", 1),
    "utilization.memory": ("memory_util_percent", 1),
    "utilization.encoder": ("encoder_percent", 1),
    "utilization.decoder": ("decoder_percent", 1),
    "fan.speed": ("fan_percent", 1),
    "temperature.gpu": ("temperature_c", 1),
    "power.draw": ("power_w", 1),
    "enforced.power.limit": ("power_limit_w", 1),
    "clocks.current.sm": ("sm_clock_mhz", 1),
    "clocks.current.memory": ("memory_clock_mhz", 1),
    "ecc.errors.corrected.volatile.total": ("ecc_corrected_errors", 1),
    "ecc.errors.uncorrected.volatile.total": ("ecc_uncorrected_errors", 1),
}
CAPTURED_WORDS = {
    "serial": "serial",
    "persistence_mode": "persistence_mode",
    "driver_model.current": "driver_model",
    "mig.mode.current": "mig_mode",
}


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "loaded"])
@pytest.mark.parametrize("card", cards.REAL)
def test_the_captures(machine, ergtop, outside_data, card, loaded):
    capture = Capture(outside_data("nvidia-smi"), card, loaded)
    capture.install(machine, card(loaded))
    frame = ergtop.frame()
    [gpu] = frame["gpus"]

    keys = CAPTURED_WORDS | {name: key for name, (key, _) in CAPTURED_NUMBERS.items()}
    refused = {name for name in keys if capture.fields[name] == "[N/A]"}
    assert refused
    for name, key in keys.items():
        assert gpu["missing"].get(key) == ("unsupported" if name in refused else None), key
        assert (gpu[key] is None) == (name in refused), key
    for name in CAPTURED_NUMBERS.keys() - refused:
        key, unit = CAPTURED_NUMBERS[name]
        assert gpu[key] == float(capture.fields[name].split()[0]) * unit, key

    def captured(path):
        return [value for found, value in outline(capture.report) if found == path]

    used = [f"{mig['memory_used_bytes'] // MIB} MiB" for mig in gpu["instances"]]
    assert used == captured("MIG Device/Shared FB Memory Usage/Used")
    pids = sorted(map(int, captured("Processes/Process ID")))
    assert [process["pid"] for process in frame["processes"]] == pids
