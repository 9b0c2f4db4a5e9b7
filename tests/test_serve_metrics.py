"""What /metrics holds."""

import contextlib
import math
import re
from datetime import datetime

import pytest
from harness import cards
from harness.program import ROOT, wait_for
from harness.serving import nvitop_exporter
from harness.standin import MIB, Error
from test_docs import families, metric_tables, of_kind
from test_jobs import A, gpu, node  # noqa: F401
from test_surface import check, of_the_metric_table

HOSTILE = b'a"} 1\nforged{b="\\n\\ \x1b[2J\r\xe2\x80\xae\xff\xe6\x97\xa5'
HOSTILE_SHOWN = 'a"} 1\nforged{b="\\n\\ \\x1b[2J\\r\\u202e\\xff日'

# The end of a name, and what a frame's value is multiplied by.
UNITS = {
    "PERCENT": ("ratio", 0.01),
    "MHZ": ("hertz", 1e6),
    "BYTES": ("bytes", 1),
    "BYTES_PER_S": ("bytes_per_second", 1),
    "CELSIUS": ("celsius", 1),
    "WATTS": ("watts", 1),
    "JOULES": ("joules", 1),
    "SECONDS": ("seconds", 1),
    "GRAMS": ("grams", 1),
    "GRAMS_PER_KWH": ("grams_per_kwh", 1),
}


@pytest.fixture
def troubled(machine, children):
    """A card that answers everything, a divided one, a lost one, and processes of each kind."""
    whole, divided = machine.add(cards.distinct()), machine.add(cards.h100_mig(True))
    both = children.sleeping("python", HOSTILE, name=b'py"\\\n\x1b')
    whole.add_process(both, sm_percent=61, memory_util_percent=17, encoder_percent=3)
    whole.add_process(children.sleeping("python", "x" * 5000), type="G")
    whole.add_process(4_000_000)
    divided.instances[0].add_process(both)
    divided.instances[1].add_process(both)
    machine.lose(machine.add(cards.h100()))
    machine.raise_xid(0, 31, queued=True)
    return both


def test_names_end_in_their_base_unit():
    for table in metric_tables():
        for metric, kind, name, _ in families(table):
            unit = "seconds" if metric.type == "TIME" else UNITS.get(metric.unit, ("",))[0]
            assert name.endswith(unit) and len(name) < 40, metric
            assert (kind == "STATE") == (metric.type in ("TEXT", "WORDS")), metric
            assert metric.type != "NUMBERS" and "\\" not in metric.help, metric


def test_names_types_and_labels_are_pinned_and_documented(serve):
    promised, from_table = of_the_metric_table()["prometheus.txt"], set()
    for table in metric_tables():
        from_table |= {f"ergtop_{table.prefix}info", *(row[-1] for row in families(table))}
    # Which of these there are depends on the moment; other tests have them.
    passing = "unread_seconds|ergtop_notices"
    metrics = serve("--demo").metrics(
        lambda metrics: (
            metrics.all("ergtop_job_cpu_energy_joules_total", job_id="slurm:4812")
            and all(row.labels.get("user") for row in metrics.all("ergtop_process_info"))
        )
    )
    for name in (
        name for name in metrics.types.keys() - from_table if not re.search(passing, name)
    ):
        labels = {label for series in metrics.all(name) for label in series.labels}
        labels = sorted(labels - {"reason"} if "since" in labels else labels)
        promised.add(f"{name}: {metrics.types[name]} {' '.join(labels)}".strip())
        stem = re.sub("^ergtop_(user|job|container|command|device)_", "ergtop_*_", name)
        assert f"`{stem}" in (ROOT / "docs/prometheus.md").read_text()
    check("prometheus.txt", promised)


def rows_of(frame, table):
    if table.shape == "NESTED":
        return [row for gpu in frame["gpus"] for row in gpu[table.name]]
    return {"TOP": [frame], "OBJECT": [frame.get(table.name)]}.get(table.shape) or frame[table.name]


def one_moment(server):
    """A scrape and the frame that it was made from."""

    def attempt():
        metrics, frame = server.metrics(), server.frame(query="?fields=all")
        time_s = datetime.fromisoformat(frame["time"]).timestamp()
        same = abs(metrics.value("ergtop_frame_timestamp_seconds") - time_s) < 0.002
        return same and frame["elapsed_s"] > 1 and (metrics, frame)

    return wait_for(attempt, "a scrape and a frame of one moment")


@pytest.mark.usefixtures("troubled")
@pytest.mark.parametrize("flags", [[], ["--demo", "--price", "0.3", "--carbon", "400"]])
def test_each_series_is_the_frames_value_and_a_missing_one_is_absent(serve, flags):
    metrics, frame = one_moment(serve("--fields", "all", "--interval", 0.5, *flags))
    compared = 0
    for table in (table for table in metric_tables() if families(table)):
        for row in rows_of(frame, table):
            labels = {name: row[metric.key] for metric, _, name in of_kind(table, "LABEL")}
            labels = {name: str(value) for name, value in labels.items() if value is not None}
            for metric, kind, name, family in families(table):
                value, found = row[metric.key], metrics.all(family, **labels)
                if value is None:
                    assert found == [], family
                elif kind == "STATE":
                    words = [value] if metric.type == "TEXT" else value
                    assert found == [(family, labels | {name: word}, 1) for word in words]
                else:
                    if metric.type == "TIME":
                        value = datetime.fromisoformat(value).timestamp()
                    scale = UNITS.get(metric.unit, ("", 1))[1]
                    close = pytest.approx(value * scale, abs=0.002 * scale)
                    assert found == [(family, labels, close)]
                    assert metrics.types[family] == kind.lower()
                compared += value is not None
    assert compared > 150
    assert metrics.value("ergtop_simulated") == bool(flags)


@pytest.mark.usefixtures("troubled")
def test_states_and_reasons_can_be_alerted_on(machine, serve):
    machine.fail(Error.NO_PERMISSION, "GetFanSpeed", 0)
    metrics = serve().metrics(lambda metrics: metrics.all("ergtop_xid_errors_total"))
    states = {one.labels["gpu"]: one.labels["state"] for one in metrics.all("ergtop_gpu_state")}
    assert states == {"0": "ok", "1": "ok", "2": "lost"}
    assert metrics.value("ergtop_xid_errors_total", gpu=0, code=31) == 1

    def reasons(**labels):
        found = metrics.all("ergtop_missing_values", **labels)
        return {(one.labels["gpu"], one.labels["reason"]): one.value for one in found}

    fans = {("0", "denied"): 1, ("1", "unsupported"): 1, ("2", "lost"): 1}
    assert reasons(table="gpus", key="fan_percent") == fans
    assert reasons(table="processes", key="sm_percent") == {("1", "unsupported"): 2}
    assert metrics.value("ergtop_notices", status="lost", gpu=2) == 1


def test_a_driver_that_will_not_start_is_said_and_served(machine, serve):
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    server = serve()
    metrics = server.metrics()
    assert metrics.value("ergtop_driver_broken") == 1 and not metrics.all("ergtop_gpu_info")
    assert server.frame()["notices"][0]["message"] in server.stderr


@pytest.mark.parametrize("names", ["ergtop", "nvitop"])
def test_hostile_command_lines_stay_text(serve, troubled, names):
    info = "ergtop_process_info" if names == "ergtop" else "process_info_info"
    server = serve("--metrics", names, "--arguments")
    metrics = server.metrics(lambda metrics: "xxx..." in metrics.text and "forged" in metrics.text)
    assert all(line.isprintable() for line in metrics.text.split("\n"))
    assert "forged" not in metrics.types
    commands = {series.labels["command"] for series in metrics.all(info, pid=troubled.pid)}
    assert commands == {f"python '{HOSTILE_SHOWN}'"}
    assert max(len(series.labels.get("command", "")) for series in metrics.series) == 1024 + 3


def test_hostile_user_names_stay_text(node, serve):  # noqa: F811
    name = 'a"} 1 x{b="\\\x1b[2J'
    node.write("etc/passwd", f"{name}:x:0:0::/:/bin/sh\n")
    node.run_in("/")
    shown = name.replace("\x1b", "\\x1b")
    server = serve("--metrics", "both")
    metrics = server.metrics(
        lambda metrics: metrics.all("ergtop_user_gpu_seconds_total", user=shown)
    )
    assert metrics.all("ergtop_process_info", user=shown)
    assert metrics.all("process_info_info", username=shown)


# ---- Accounts ----


def test_accounts_outlive_their_processes_and_add_up(machine, node, serve):  # noqa: F811
    node.gpu.set(util_percent=90, power_mw=500_000)
    job = node.run_in("/system.slice/slurmstepd.scope/job_42/step_0")
    node.run_in(f"/system.slice/docker-{A}.scope")
    server = serve("--idle-power", 100)
    server.frame(lambda frame: all(row["job"] for row in frame["processes"]))
    with machine.at_once():
        for process in node.gpu.processes:
            process.sm_percent = 60 if process.pid == job else 20

    def joules(metrics, by, **labels):
        return metrics.sum(f"ergtop_{by}_energy_joules_total", **labels)

    server.metrics(lambda metrics: joules(metrics, "job", job_id="slurm:42") > 100)
    with machine.at_once():
        for process in list(node.gpu.processes):
            process.remove()
    ended = server.metrics(lambda metrics: not metrics.all("ergtop_process_info"))
    assert not any(name.startswith("ergtop_process_") for name in ended.types)
    shared_j = ended.value("ergtop_gpu_process_energy_joules_total")
    for by in ("user", "job", "container", "command"):
        assert joules(ended, by) == pytest.approx(shared_j, abs=0.01)
    assert joules(ended, "job", job_id="slurm:42") == pytest.approx(0.75 * shared_j, rel=0.01)
    assert joules(ended, "container", container_name=A[:12]) == pytest.approx(
        shared_j / 4, rel=0.01
    )
    for part, name in (("idle", "idle_"), ("unattributed", "unattributed_"), (None, "")):
        whole_j = ended.value(f"ergtop_gpu_{name}energy_joules_total")
        labels = {"part": part} if part else {}
        assert joules(ended, "device", device="gpu0", **labels) == pytest.approx(whole_j, abs=0.01)
    watched_s = ended.value("ergtop_watched_seconds_total")
    assert ended.sum("ergtop_device_gpu_seconds_total") == pytest.approx(watched_s, abs=0.01)

    later = server.metrics(lambda m: m.value("ergtop_watched_seconds_total") > watched_s)
    assert later.all("ergtop_job_energy_joules_total") == ended.all(
        "ergtop_job_energy_joules_total"
    )


def test_an_account_expires_and_returns_as_another_series(machine, children, serve):
    card, child = machine.add(cards.h100(True)), children.sleeping()
    name = "ergtop_user_gpu_seconds_total"
    process = card.add_process(child, sm_percent=50)
    server = serve("--expire", 1)
    first = server.metrics(lambda metrics: metrics.all(name)).all(name)[0]
    seen_s = server.metrics().value("ergtop_watched_seconds_total")
    process.remove()
    gone = server.metrics(lambda metrics: not metrics.all(name))
    assert gone.value("ergtop_watched_seconds_total") > seen_s + 0.99
    card.add_process(child, sm_percent=50)
    again = server.metrics(lambda metrics: metrics.all(name))
    since = [float(series.labels["since"]) for series in again.all(name)]
    assert min(since) > float(first.labels["since"]) + 0.99
    assert again.sum(name) <= again.value("ergtop_watched_seconds_total") - seen_s - 0.99


# ---- nvitop-exporter's names ----

# Of the real host, and so another at each look.
MOVING = "host_(cpu|load|(virtual|swap)_memory_(used|free|percent))|process_cpu"
DRIFTING = "host_disk_usage|process_(rss|memory)|gpu_nvlink"
GROWING = "host_(uptime|net_io|disk_io)|process_running_time"
# What the Python client library says of its own process.
THEIR_OWN = "python_|process_(virtual_memory|resident_memory|start_time|cpu_seconds|.*_fds)"


def has_settled(metrics):
    """Whether the last GPU has been read, and the first one's 12 links have their true rates."""
    true_mib_s = {"tx": 1_200_000 / 1024, "rx": 3_600_000 / 1024}
    rates = [
        one.value * (1 if "total" in one.name else 12) / true_mib_s[one.name.split("_")[-3]]
        for one in metrics.series
        if "nvlink" in one.name and one.labels["index"] == "0"
    ]
    is_true = rates == pytest.approx([1] * (2 * 12 + 4), rel=0.1)
    return is_true and metrics.all("gpu_fan_speed_Percentage", index=2)


def test_nvitop_metrics_are_those_of_the_real_exporter(machine, children, ergtop, serve):
    whole, divided = machine.add(cards.distinct()), machine.add(cards.h100_mig(True))
    machine.add(cards.rtx_4080_super())
    child = children.sleeping("python", "train.py", "--epochs=3")
    use = dict(sm_percent=61, memory_util_percent=17, encoder_percent=3, decoder_percent=2)
    whole.add_process(child, memory_bytes=1234 * MIB, **use)
    divided.instances[1].add_process(children.sleeping(), memory_bytes=77 * MIB)

    def by_series(metrics):
        return {
            (one.name, *sorted((k, v) for k, v in one.labels.items() if k != "status")): one.value
            for one in metrics.series
            if not re.match(THEIR_OWN, one.name) and not math.isnan(one.value)
        }

    server = serve("--metrics", "nvitop", "--arguments", "--hostname", "127.0.0.1")
    before = by_series(server.metrics(has_settled))
    with contextlib.closing(nvitop_exporter(ergtop.env(), 0.25)) as peer:
        theirs = by_series(peer.metrics(has_settled))
    uptime_s = server.metrics().value("host_uptime_Second")
    metrics = server.metrics(
        lambda m: m.value("host_uptime_Second") > uptime_s + 0.2 and has_settled(m)
    )
    ours = by_series(metrics)

    # It gives 0 for the use of a process under MIG, which nothing measures.
    unmeasured = {
        key for key in theirs if "_utilization" in key[0] and dict(key[1:])["index"][0] == "1"
    }
    assert {theirs[key] for key in unmeasured} <= {0}
    assert ours.keys() == theirs.keys() - unmeasured
    assert len({key[0] for key in ours}) > 50 and set(metrics.types.values()) == {"gauge"}
    for key, value in ours.items():
        if re.match(GROWING, key[0]):
            assert before[key] - 2 <= theirs[key] <= value + 2, key
        elif re.match(DRIFTING, key[0]):
            assert value == pytest.approx(theirs[key], rel=0.5, abs=0.06), key
        elif not re.match(MOVING, key[0]):
            assert value == pytest.approx(theirs[key], rel=0.001, abs=0.06), key


def test_nvitop_metrics_mark_a_simulation_and_hold_nothing_of_the_real_host(serve):
    metrics = serve("--demo", "--metrics", "nvitop").metrics()
    assert [name for name in metrics.types if name.startswith("ergtop")] == ["ergtop_simulated"]
    assert {one.labels.get("hostname") for one in metrics.series} == {"demo", None}
    assert not any("_io_" in name or "disk" in name for name in metrics.types)
