"""`ergtop serve` before the real promtool and the real Prometheus. Run by `make test-serve`."""

import contextlib
import json
import re
import time

import pytest
from harness import cards
from harness.program import ROOT
from harness.prometheus import Prometheus, promtool
from harness.serving import nvitop_exporter
from test_serve_metrics import HOSTILE, HOSTILE_SHOWN, troubled  # noqa: F401

PAGE = (ROOT / "docs/prometheus.md").read_text()
EXACT = re.search(r"```\n(sum by .*?)```", PAGE, re.S)[1]


def complaints(metrics):
    """What promtool dislikes. Its status is 3 for that, and 1 for what it cannot read."""
    status, output = promtool("check", "metrics", text=metrics.text)
    assert status == (3 if output else 0), output
    return set(output.splitlines())


@pytest.mark.usefixtures("troubled")
@pytest.mark.parametrize("flags", [[], ["--demo", "--price", "0.3", "--carbon", "400"]])
def test_promtool_has_nothing_against_our_metrics(serve, flags):
    server = serve("--arguments", "--fields", "all", *flags)
    metrics = server.metrics(lambda metrics: metrics.all("ergtop_user_energy_joules_total"))
    assert len(metrics.types) > 90 and complaints(metrics) == set()


def test_promtool_can_object():
    assert promtool("check", "metrics", text='a{b="\\x"} 1\n')[0] == 1


def test_promtool_dislikes_only_the_names_that_nvitop_exporter_chose(
    machine, children, ergtop, serve
):
    machine.add(cards.distinct()).add_process(children.sleeping(), sm_percent=5)
    server = serve("--metrics", "nvitop", "--arguments")
    ours = complaints(server.metrics(lambda metrics: metrics.all("gpu_nvlink_tx_throughput_MiBps")))
    with contextlib.closing(nvitop_exporter(ergtop.env(), 0.25)) as peer:
        theirs = complaints(peer.metrics(lambda metrics: metrics.all("process_info_info")))
    assert ours <= theirs
    assert all(re.search("snake_case|abbreviated units|base unit", line) for line in ours), ours


def test_prometheus_keeps_text_and_recovers_energy_across_a_restart(
    machine, children, serve, tmp_path
):
    gpu = machine.add(cards.h100(True))
    child = children.sleeping("python", HOSTILE)
    (tmp_path / "token").write_text("example-token\n")
    flags = ["--metrics", "both", "--arguments", "--token-file", tmp_path / "token"]
    server = serve(*flags)
    bearer = {"authorization": {"credentials_file": str(tmp_path / "token")}}
    energy, used_j = "ergtop_user_energy_joules_total", []

    with contextlib.closing(Prometheus(tmp_path, [server.address], scrape=bearer)) as prometheus:
        for life in (1, 2):
            server.token = "example-token"
            process = gpu.add_process(child)
            [(labels, _)] = prometheus.until('ergtop_process_info{command!=""}')
            assert HOSTILE_SHOWN in labels["command"] and labels["job"] == "ergtop"
            assert not any(name.startswith("exported_") for name in labels)
            process.sm_percent = 90
            server.metrics(lambda metrics: metrics.sum(energy) > 0)
            process.remove()
            ended = server.metrics(lambda metrics: not metrics.all("ergtop_process_info"))
            [series] = (one for one in ended.all(energy) if one.value)
            used_j.append(series.value)
            prometheus.until(f'{energy}{{since="{series.labels["since"]}"}} == {series.value}')
            assert server.stop() == 0
            prometheus.until("up == 0")
            if life == 1:
                restart_s = time.time()
                server = serve(*flags, "--listen", server.address)

        assert sum(j for _, j in prometheus.query(EXACT)) == pytest.approx(sum(used_j), abs=0.001)
        # The same period, ending a day after the restart, has only the second life.
        later = prometheus.query(EXACT, time=restart_s + 86400)
        assert sum(j for _, j in later) == pytest.approx(used_j[1], abs=0.001)
        for example in re.findall(r"^\| [A-Z][^|]*\| `(.*ergtop_.*)` \|$", PAGE, re.M):
            prometheus.query(example)
        assert prometheus.query(f"count(max_over_time({energy}[1h]) > 0)")[0][1] == 2
        assert "forged" not in prometheus.api("label/__name__/values")
        assert prometheus.query("max_over_time(gpu_power_usage_W[1h])")[0][1] == 631.95


def test_the_exact_sum_leaves_out_what_came_before_an_unscraped_start(tmp_path):
    """Hourly samples, of which the last 24 are the period's."""
    nodes = {  # the counter, the seconds watched, and the use
        "scraped": ("1000+10x30", "900000+3600x30", 240),
        "late": ("_x20 5000+10x10", "_x20 900000+3600x10", 100),
        "new": ("_x20 7+10x10", "_x20 15+3600x10", 107),
    }
    series, sums = [], []
    for name, (energy, watched, use_j) in nodes.items():
        labels = f'instance="{name}",since="1"'
        series += [
            {
                "series": f'ergtop_user_energy_joules_total{{{labels},user="{name}"}}',
                "values": energy,
            },
            {"series": f"ergtop_watched_seconds_total{{{labels}}}", "values": watched},
        ]
        sums.append({"labels": f'{{user="{name}"}}', "value": use_j})
    check = {"expr": EXACT, "eval_time": "30h", "exp_samples": sums}
    case = {"interval": "1h", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(json.dumps({"evaluation_interval": "1h", "tests": [case]}))
    status, output = promtool("test", "rules", tmp_path / "test.yml")
    assert status == 0, output
