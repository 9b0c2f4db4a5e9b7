"""`ergtop cluster` and `ergtop report --prometheus` on the real Prometheus."""

import contextlib
import csv
import io
import itertools
import time
from collections import defaultdict

import pytest
from harness import cards
from harness.program import strict_json, wait_for
from harness.prometheus import Prometheus, promtool
from harness.scripted_server import ScriptedServer, whole
from test_report import json_keys
from test_serve_metrics import HOSTILE, HOSTILE_SHOWN
from test_surface import check, pinned


def ask(ergtop, *args):
    return strict_json(ergtop.run(*args, "--json").stdout)


def energies(report):
    return {row["key"]: row["energy_j"] for row in report["rows"] if row["energy_j"]}


def test_nodes_come_and_go(ergtop, machine, children, serve, tmp_path):
    machine.add(cards.h100(True)).add_process(children.sleeping(), sm_percent=90)
    machine.add(cards.h100())
    real, demo = serve(), serve("--demo")
    with (
        ScriptedServer(lambda _: whole(b"disks 1\n", content_type="text/plain")) as other,
        ScriptedServer(lambda _: whole(b"", status="503 Unavailable")) as never,
    ):
        jobs = {"gpus": [real, demo, never], "again": [real], "disks": [other]}
        configs = [
            {
                "job_name": name,
                # A target's label of one of our names moves ours aside.
                "static_configs": [
                    {"targets": [one.address for one in servers], "labels": {"gpu": "h100"}}
                ],
            }
            for name, servers in jobs.items()
        ]
        with contextlib.closing(Prometheus(tmp_path, config={"scrape_configs": configs})) as prom:
            flags = ["cluster", "--prometheus", prom.url]

            def until(condition, *more):
                return wait_for(lambda: condition(now := ask(ergtop, *flags, *more)) and now)

            prom.until("count(up) == 5 and sum(up) == 4")
            cluster = until(
                lambda now: now["totals"]["repeated_targets"] == 1 and now["totals"]["up"] == 2
            )
            nodes = {node["instance"]: node for node in cluster["nodes"]}
            assert nodes.keys() == {real.address, demo.address, never.address}
            assert nodes[never.address]["state"] == "down" and nodes[demo.address]["simulated"]
            frame, ours = real.frame(), nodes[real.address]
            assert not ours["simulated"] and ours["host"] == frame["host"]["name"]
            for key in ("uuid", "activity", "power_w", "util_percent", "memory_used_bytes"):
                assert [gpu[key] for gpu in ours["gpus"]] == [gpu[key] for gpu in frame["gpus"]]
            assert ours["gpus"][0]["users"] == [frame["processes"][0]["user"]]
            held = [gpu for gpu in nodes[demo.address]["gpus"] if gpu["activity"] == "held"]
            assert held and all(gpu["held_s"] is not None and gpu["users"] for gpu in held)
            assert (
                until(lambda now: now["totals"]["up"], "--match", "job=again")["totals"][
                    "node_count"
                ]
                == 1
            )

            demo.stop()
            cluster = until(lambda now: now["totals"]["down"] == 2 and now["totals"]["up"] == 1)
            assert cluster["totals"]["gpu_count"] == 2
            assert nodes[demo.address]["host"] in {
                node["host"] for node in cluster["nodes"] if node["state"] == "down"
            }


def test_the_report_agrees_with_a_recording_across_a_restart(
    ergtop, machine, children, serve, tmp_path
):
    gpu = machine.add(cards.h100(True))
    child = children.sleeping("python", HOSTILE)
    recording, energy = tmp_path / "run.db", "ergtop_user_energy_joules_total"
    first = serve()
    first.stop()
    with contextlib.closing(Prometheus(tmp_path, [first.address], interval_s=1)) as prom:
        prom.until("up == 0")
        for _ in range(2):
            server = serve("--listen", first.address, "--arguments", "--record", recording)
            process = gpu.add_process(child, sm_percent=90)
            server.metrics(lambda metrics: metrics.sum("ergtop_user_gpu_seconds_total") > 3)
            process.remove()
            ended = server.metrics(lambda metrics: not metrics.all("ergtop_process_info"))
            since = ended.all("ergtop_watched_seconds_total")[0].labels["since"]
            watched_s = ended.value("ergtop_watched_seconds_total")
            assert ended.sum(energy) > 0
            prom.until(f'ergtop_watched_seconds_total{{since="{since}"}} >= {watched_s}')
            assert server.stop() == 0
            prom.until("up == 0")

        for by in ("user", "job", "container", "command", "gpu"):
            ours = ask(ergtop, "report", "--prometheus", prom.url, "--by", by)
            theirs = ask(ergtop, "report", recording, "--by", by)
            rows = {
                key.removeprefix(f"{theirs['hosts'][0]}:") if key else key: j
                for key, j in energies(ours).items()
            }
            if by == "command":
                [(key, joules)] = rows.items()
                assert HOSTILE_SHOWN in key
                rows = {next(iter(energies(theirs))): joules}
            # Its last figures were scraped, so the process's are the same.
            assert rows and rows == pytest.approx(energies(theirs), abs=0.5)
            assert ours["gpu_hours"] >= 6 / 3600

        # What is missing is the time from each server's last scrape to its end.
        last = prom.query("max_over_time(ergtop_watched_seconds_total[1h])")
        assert ours["recorded_s"] == pytest.approx(sum(s for _, s in last), abs=0.01)
        unscraped_s = theirs["recorded_s"] - ours["recorded_s"]
        assert unscraped_s > -0.3
        assert -210 <= theirs["energy_j"] - ours["energy_j"] <= 700 * (unscraped_s + 0.3)
        assert (
            ours["hosts"] == theirs["hosts"]
            and ours["gpus"][0]["uuid"] == theirs["gpus"][0]["uuid"]
        )
        assert ours["gaps"][0]["cause"] == theirs["gaps"][0]["cause"] == "not_recording"

        source = ["report", "--prometheus", prom.url, "--by", "command"]
        for form in ([], ["--csv"], ["--html"]):
            text = ergtop.run(*source, *form).stdout
            assert "forged" in text and "\x1b" not in text and "\u202e" not in text


START_S = (int(time.time()) // 7200 - 3) * 7200
OUTAGE = range(5400, 6000)
USER = '<i>"bob'


def life(lines, labels, host, user, watts, began, ended, expires=False):
    """A server with one GPU and one user, scraped every 30 s. Idle draw is 50 W."""
    since = f'since="{START_S + began}.000"'
    user = user.replace('"', '\\"')
    for at in (at for at in range(30, ended + 1, 30) if at > began and at not in OUTAGE):
        age, device = at - began, f'device="gpu0",{since},part='
        for name, more, value in [
            ("interval_seconds", "", 1),
            ("host_info", f'host="{host}"', 1),
            ("gpu_info", f'gpu="0",uuid="GPU-{user[-3:]}",name="H100"', 1),
            ("watched_seconds_total", since, age),
            ("device_energy_joules_total", device + '"process"', watts * age),
            ("device_energy_joules_total", device + '"idle"', 50 * age),
            ("device_energy_joules_total", device + '"unattributed"', 0),
            ("device_gpu_seconds_total", device + '"process"', age),
            *[("user_energy_joules_total", f'user="{user}",{since}', watts * age)] * (not expires),
            *[("user_gpu_seconds_total", f'user="{user}",{since}', age)] * (not expires),
        ]:
            lines[f"ergtop_{name}{{{labels},{more}".rstrip(",") + "}"].append((at, value))
        lines[f"up{{{labels}}}"].append((at, 1))


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """Two hours, with every kind of gap and twin."""
    folder, lines = tmp_path_factory.mktemp("past"), defaultdict(list)
    for job in ("gpus", "again"):
        life(lines, f'job="{job}",instance="a:1"', "a", "ada", 100, -9000, 3600)
    life(lines, 'job="gpus",instance="moved:1"', "a", "ada", 100, 3660, 7170)
    life(lines, 'job="gpus",instance="second:1"', "a", "ada", 100, 4000, 4500)
    life(lines, 'job="gpus",instance="b:1"', "b", USER, 200, 600, 3000)
    life(lines, 'job="gpus",instance="b:2"', "b", "eve", 10, 1200, 1800, expires=True)
    lines['up{job="gpus",instance="never:1"}'] = [(at, 0) for at in range(30, 7170, 30)]
    lines['up{job="disks",instance="d:1"}'] = [(at, 0) for at in range(30, 7170, 30)]
    text = "".join(
        f"{name} {value} {START_S + at}\n" for name in sorted(lines) for at, value in lines[name]
    )
    (folder / "past.txt").write_text(text + "# EOF\n")
    status, output = promtool(
        "tsdb", "create-blocks-from", "openmetrics", folder / "past.txt", folder / "data"
    )
    assert status == 0, output
    with contextlib.closing(Prometheus(folder)) as prometheus:
        yield ["report", "--prometheus", prometheus.url]


def between(from_s, to_s):
    return ["--since", START_S + from_s, "--until", START_S + to_s]


def test_the_past_counts_each_machine_once_and_states_what_it_lacks(ergtop, past):
    report = ask(ergtop, *past)
    ada_s = (3600 - 30) + (7170 - 3660)
    assert energies(report) == {"ada": 100 * ada_s, USER: 200 * 2400, None: 10 * 600}
    assert report["idle"]["energy_j"] == 50 * (ada_s + 2400 + 600)
    assert {node["name"]: node["recorded_s"] for node in report["nodes"]} == {
        "a": ada_s, "b (b:1)": 2400, "b (b:2)": 600, "never:1": 0,
    }  # fmt: skip
    gaps = [(gap["cause"], gap["length_s"]) for gap in report["gaps"]]
    assert gaps == [("not_recording", 60), ("not_scraped", pytest.approx(600, abs=120))]
    said = " ".join(notice["message"] for notice in report["notices"])
    for words in ("(second:1) is left out", "never:1 for all of it", "b (b:1) for 1h", "expired"):
        assert words in said


def test_the_report_has_a_recordings_keys_and_its_own_are_promised(ergtop, past):
    report = ask(ergtop, *past)
    keys = {f"json {key}" for key in json_keys(report)}
    usual = {line for line in pinned("report.txt") if line.startswith("json ")}
    assert usual <= keys
    check(
        "report-cluster.txt", [*keys - usual, *(f"cause {gap['cause']}" for gap in report["gaps"])]
    )


def test_periods_are_exact_and_add_up(ergtop, past):
    assert energies(ask(ergtop, *past, *between(1800, 2400))) == {"ada": 60_000, USER: 120_000}
    ends = [0, 900, 3600, 3720, 5340, 7200]
    parts = [ask(ergtop, *past, *between(a, b))["energy_j"] for a, b in itertools.pairwise(ends)]
    assert sum(parts) == ask(ergtop, *past)["energy_j"]

    # What was used before a period is not in it, even if no scrape marks its start.
    late = ask(ergtop, *past, *between(5700, 6600))
    assert energies(late) == {"ada": 100 * 600}
    assert "before its first scrape" in str(late["notices"])
    empty = ask(ergtop, *past, *between(-90_000, -80_000))
    assert empty["energy_j"] is None and "has no node" in empty["notices"][-1]["message"]


def test_every_format_and_flag(ergtop, past, tmp_path):
    flags = [*past, *between(1800, 2400), "--match", 'instance="a:1"']
    (tmp_path / "prices.csv").write_text(
        f"time,price\n{START_S},36\n{START_S + 2100},72\n{START_S + 9000},0\n"
    )
    report = ask(ergtop, *flags, "--by", "gpu", "--price", tmp_path / "prices.csv", "--carbon", 360)
    assert energies(report) == {"a:0": 60_000} and report["includes"] == ["a:gpu0"]
    assert (report["cost"], report["co2e_g"]) == pytest.approx((1.35, 9))
    assert [report["gpus"][0][key] for key in ("host", "name", "energy_j")] == ["a", "H100", 90_000]

    rows = list(csv.DictReader(io.StringIO(ergtop.run(*past, "--csv").stdout)))
    assert sum(float(row["energy_j"]) for row in rows) == ask(ergtop, *past)["energy_j"]
    page = ergtop.run(*past, "--html").stdout
    assert "bob" in page and USER not in page and "b (b:1) GPU 0" in page
