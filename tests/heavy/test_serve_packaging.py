"""The files of packaging/ before their validators, the real program and the real Prometheus.

Run by `make test-serve`, which installs the validators.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request

import psutil
import pytest
from harness import cards
from harness.program import PATIENCE_S, ROOT, wait_for
from harness.prometheus import Prometheus, promtool
from harness.scenario import Throttle

PACKAGING, TOOLS = ROOT / "packaging", ROOT / "build/packaging-tools"
UNIT = PACKAGING / "systemd/ergtop.service"
CONTAINERFILE = PACKAGING / "Containerfile"
MANIFEST = PACKAGING / "kubernetes/ergtop.yaml"
CONFIG = PACKAGING / "prometheus/prometheus.yml"
RULES = PACKAGING / "prometheus/ergtop.rules.yml"
DASHBOARD = json.loads((PACKAGING / "grafana/ergtop.json").read_text())
TOKEN = "0123456789abcdef"


def run(*command, text=None):
    """A validator's exit status, and all that it printed."""
    result = subprocess.run(
        list(map(str, command)),
        env=os.environ | {"PYTHONPATH": str(TOOLS)},
        input=text or "",
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=4 * PATIENCE_S,
    )
    return result.returncode, result.stdout


def documents(text):
    script = "import json, sys, yaml; json.dump(list(yaml.safe_load_all(sys.stdin)), sys.stdout)"
    status, output = run(sys.executable, "-P", "-c", script, text=text)
    assert status == 0, output
    return json.loads(output)


def changed(path, folder, old, new):
    text = path.read_text()
    assert old in text
    (folder / path.name).write_text(text.replace(old, new))
    return folder / path.name


# ---- Validators, each also shown a mistake ----


def test_systemd_accepts_the_unit(ergtop, tmp_path):
    def complaints(unit):
        # It also speaks of this machine's own units.
        output = run("systemd-analyze", "verify", "--man=no", unit)[1]
        return [line for line in output.splitlines() if "ergtop" in line]

    unit = changed(UNIT, tmp_path, "/usr/local/bin/ergtop", str(ergtop.path))
    assert complaints(unit) == []
    status, output = run("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)
    assert status == 0, output
    assert complaints(changed(unit, tmp_path, "ProtectHome=read-only", "ProtectHome=maybe"))


def test_hadolint_accepts_the_containerfile(tmp_path):
    assert run(TOOLS / "bin/hadolint", CONTAINERFILE) == (0, "")
    assert run(TOOLS / "bin/hadolint", changed(CONTAINERFILE, tmp_path, "COPY", "COPPY"))[0] == 1


def test_the_manifest_follows_kubernetes_schema(tmp_path):
    validate = (sys.executable, TOOLS / "bin/kubernetes-validate", "--strict")
    status, output = run(*validate, MANIFEST)
    assert status == 0 and "daemonset" in output.lower() and "WARN" not in output, output
    assert run(*validate, changed(MANIFEST, tmp_path, "hostPID:", "hostPid:"))[0] != 0


def test_promtool_accepts_the_configuration(tmp_path):
    shutil.copy(RULES, tmp_path)
    (tmp_path / "ergtop-token").write_text(TOKEN)
    status, output = promtool("check", "config", shutil.copy(CONFIG, tmp_path))
    assert status == 0, output
    assert promtool("check", "config", changed(CONFIG, tmp_path, "targets:", "target:"))[0] == 1


def test_every_alert_passes_a_test_of_its_own():
    tests = RULES.with_suffix(".test.yml")
    for arguments in (("check", "rules", RULES), ("test", "rules", tests)):
        status, output = promtool(*arguments)
        assert status == 0, output
    tested = set(re.findall(r"alertname: (\w+)", tests.read_text()))
    assert tested == set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert all(f"`{name}`" in (ROOT / "docs/deploy.md").read_text() for name in tested)


# ---- Their command lines ----


def pod():
    return documents(MANIFEST.read_text())[1]["spec"]["template"]["spec"]


COMMANDS = {
    "unit": lambda: shlex.split(re.search(r"(?m)^ExecStart=\S+ (.*)", UNIT.read_text())[1]),
    "image": lambda: json.loads(re.search(r"(?m)^CMD (.*)", CONTAINERFILE.read_text())[1]),
    "pod": lambda: pod()["containers"][0]["args"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_line_serves_behind_a_token(name, serve, tmp_path):
    """Only the address and the folders are changed, to those of the test."""
    (tmp_path / "token").write_text(TOKEN + "\n")
    word, *flags = (part for argument in COMMANDS[name]() for part in argument.split("=", 1))
    assert word == "serve" and "0.0.0.0:5050" in flags
    folders = r"^(\$\{CREDENTIALS_DIRECTORY\}|/run/secrets/ergtop|/host/sys)"
    flags = [re.sub(folders, str(tmp_path), flag) for flag in flags]
    server = serve(*(flag.replace("0.0.0.0:5050", "127.0.0.1:0") for flag in flags))
    wait_for(lambda: server.get("/healthz").status == 200, "the probe's answer")
    assert server.get("/metrics").status == 401
    server.token = TOKEN
    assert server.metrics().value("ergtop_build_info") == 1


def test_the_pods_parts_fit_together():
    spec = pod()
    (container,) = spec["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert spec["hostPID"] and spec["hostNetwork"]
    assert set(mounts) == {volume["name"] for volume in spec["volumes"]}
    assert {f"--token-file={mounts['token']}/token", f"--sysfs={mounts['sys']}"} < set(
        container["args"]
    )
    assert container["ports"] == [{"name": "http", "containerPort": 5050}]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["httpGet"] == {"path": "/healthz", "port": "http"}


# ---- With the real Prometheus ----


def filled(query):
    """As Grafana fills in its variables when all nodes are chosen."""
    values = {"job": "(ergtop)", "instance": ".+", "__rate_interval": "1m0s"}
    values |= {"__range": "21600s", "__range_s": "21600"}
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], query)


def test_every_query_and_alert_finds_data(machine, children, serve, tmp_path):
    """On a demo, a node in every kind of trouble, and one that is down."""
    machine.add(cards.h100(True, ecc_uncorrected=2, throttle_reasons=Throttle.HARDWARE_THERMAL))
    machine.gpus[0].add_process(children.sleeping(), sm_percent=50)
    lost = machine.add(cards.h100())
    env = {"ERGTOP_TOKEN": TOKEN}
    nodes = [serve("--demo", "--price", "0.3", env=env), serve(env=env)]
    nodes[1].token = TOKEN
    wait_for(lambda: nodes[1].get("/healthz").status == 200, "the first frame")
    machine.lose(lost)
    machine.raise_xid(0, 31)
    (job,) = documents(CONFIG.read_text())[0]["scrape_configs"]
    (tmp_path / "ergtop-token").write_text(TOKEN + "\n")

    with contextlib.ExitStack() as started:
        down = started.enter_context(socket.socket())
        down.bind(("127.0.0.1", 0))
        targets = [*(node.address for node in nodes), f"127.0.0.1:{down.getsockname()[1]}"]
        job["static_configs"] = [{"targets": targets}]
        # A scrape may take no longer than its interval, and the machine may be busy.
        prometheus = Prometheus(tmp_path, interval_s=2, scrape=job)
        started.callback(prometheus.close)

        queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
        assert len(queries) > 20
        for query in queries:
            prometheus.until(filled(query))
        for variable in DASHBOARD["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert prometheus.api(f"label/{label}/values", **{"match[]": filled(series)})

        panels = {panel["title"]: panel["targets"][0]["expr"] for panel in DASHBOARD["panels"]}
        counts = {"Nodes down": 1, "Simulated nodes": 1, "GPUs": 10, "Not answering": 1}
        for title, count in counts.items():
            prometheus.until(f"({filled(panels[title])}) == {count}")

        # Hours cannot pass here, and these drivers do start.
        eased = RULES.read_text().replace("2 * 3600", "0").replace("broken == 1", "broken == 0")
        for rule in documents(eased)[0]["groups"][0]["rules"]:
            prometheus.until(rule["expr"])


def test_the_dashboard_gives_a_period_only_its_own_energy(tmp_path):
    """Samples are 30 minutes apart, and the period is from the 4th to the 16th."""
    stories = {  # watched seconds; the user's joules, 1 Wh a sample; Wh in the period
        "throughout": ("1800+1800x16", "3600+3600x16", 12),
        "began_within": ("1800+1800x16", "_x10 3600+3600x6", 7),
        "new_server": ("_x10 1800+1800x6", "_x10 3600+3600x6", 7),
        "old_but_newly_scraped": ("_x10 2000000+1800x6", "_x10 36000000+3600x6", 6),
    }
    series, expected = [], []
    for name, (watched, joules, wh) in stories.items():
        node = f'job="ergtop",instance="{name}",since="1"'
        series += [
            {"series": f"ergtop_watched_seconds_total{{{node}}}", "values": watched},
            {
                "series": f'ergtop_user_energy_joules_total{{{node},user="{name}"}}',
                "values": joules,
            },
        ]
        expected.append({"labels": f'{{user="{name}"}}', "value": wh})
    (panel,) = (each for each in DASHBOARD["panels"] if each["title"] == "~GPU energy by user")
    check = {
        "expr": filled(panel["targets"][0]["expr"]),
        "eval_time": "8h",
        "exp_samples": expected,
    }
    test = {"interval": "30m", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    status, output = promtool("test", "rules", tmp_path / "test.yml")
    assert status == 0, output


def test_the_dashboards_panels_lie_apart():
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert len(set(cells)) == len(cells) and max(x for x, _ in cells) == 23


def test_the_demo_cluster_runs_and_leaves_nothing(ergtop, tmp_path):
    (tmp_path / "tmp").mkdir()
    env = ergtop.env({"PYTHONPATH": ROOT / "tests", "TMPDIR": tmp_path / "tmp"})
    env |= {name: os.environ[name] for name in ("PATH", "ERGTOP_DEPS") if name in os.environ}
    command = [sys.executable, PACKAGING / "demo_cluster.py", ergtop.path, "2"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = demo.stdout.readline()
                assert line, said
                said += line
            url = re.search(r"Prometheus +(http\S+)", said)[1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def up():
                with direct.open(f"{url}api/v1/query?query=up", timeout=PATIENCE_S) as reply:
                    series = json.load(reply)["data"]["result"]
                return {each["metric"]["instance"]: each["value"][1] for each in series}

            wait_for(lambda: up() == {"node1": "1", "node2": "1", "node3": "0"}, "two nodes up")
            started = psutil.Process(demo.pid).children()
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(4 * PATIENCE_S) == 0
    assert len(started) == 3 and not any(child.is_running() for child in started)
    assert list((tmp_path / "tmp").iterdir()) == []
