"""`ergtop cluster` before a scripted Prometheus; tests/heavy has the real one."""

import base64
import copy
import json
import random
import re
import time
import urllib.parse

import pytest
from harness.program import ROOT, strict_json
from harness.scripted_server import STALL, ScriptedServer, head, whole
from test_docs import flags_in_help
from test_surface import check

GIB = 1 << 30
HOSTILE = '<b>"\x1b[2J\u202e\n日'


def node(name, *gpus, host=None, since="1.000", job="ergtop", figures=None, **labels):
    """The answer's series for a target that is up. A GPU is an activity or a state, and users."""
    target = {"instance": f"{name}:5050", "job": job} | labels
    own = {"up": 1, "scrape_age": 1, "frame_age": 0.5, "frame_step": 15}
    own |= {"ergtop_interval_seconds": 1} | (figures or {})
    rows = [(metric, {}, value) for metric, value in own.items()]
    rows += [("ergtop_host_info", {"host": host or name}, 1)]
    rows += [("ergtop_watched_seconds_total", {"since": since}, 9)]
    for index, text in enumerate(gpus):
        word, *users = text.split(" ")
        gpu = {"gpu": str(index), "uuid": f"GPU-{name}-{index}"}
        rows += [("ergtop_gpu_info", gpu | {"name": "NVIDIA H100"}, 1)]
        rows += [("ergtop_gpu_state", gpu | {"state": "lost" if word == "lost" else "ok"}, 1)]
        if word == "lost":
            continue
        rows += [
            ("ergtop_gpu_activity", gpu | {"activity": word}, 1),
            ("ergtop_gpu_utilization_ratio", gpu, 0.9 * (word == "busy")),
            ("ergtop_gpu_memory_used_bytes", gpu, 40 * GIB * bool(users)),
            ("ergtop_gpu_memory_total_bytes", gpu, 80 * GIB),
            ("ergtop_gpu_power_watts", gpu, 500 if word == "busy" else 70),
            *[("gpu_held", gpu, 7200)] * (word == "held"),
        ]
        for size, user in enumerate(users):
            values = {"tenant": 1, "tenant_memory": (1 + 2 * size) * GIB, "tenant_power": 100}
            rows += [(tag, gpu | {"user": user}, value) for tag, value in values.items()]
    return [series(metric, target | more, value) for metric, more, value in rows]


def series(name, labels, value):
    kind = "__name__" if name == "up" or name.startswith("ergtop_") else "ergtop_tag"
    return {"metric": dict(sorted((labels | {kind: name}).items())), "value": [1, str(value)]}


def target(name, up, job="ergtop", former=None):
    labels = {"instance": f"{name}:5050", "job": job}
    remembered = [series("former_host", labels | {"host": former}, 1)] if former else []
    return [series("up", labels, up), *remembered]


def success(*groups, **more):
    data = {"resultType": "vector", "result": [one for group in groups for one in group]}
    return whole(json.dumps({"status": "success", "data": data, **more}).encode())


def refusal(error, status="422 Unprocessable Entity"):
    return whole(json.dumps({"status": "error", "error": error}).encode(), status=status)


@pytest.fixture
def server():
    """Answers with `pieces`, which may be changed."""
    with ScriptedServer(lambda _: scripted.pieces) as scripted:
        yield scripted


def ask(ergtop, server, *groups, flags=(), **more):
    server.pieces = success(*groups, **more)
    return strict_json(
        ergtop.run("cluster", "--prometheus", server.address, "--json", *flags).stdout
    )


def by_name(rows):
    return {row["name"]: row for row in rows}


MIXED = [
    node("n1", "free", "busy ada bob", "held bob", "lost"),
    node("n2", "free", "free"),
    node("stuck", "free", figures={"frame_age": 15, "frame_step": 0}),
    node("skewed", "busy ada", figures={"frame_age": 3600}),
    node("unscraped", "free", figures={"scrape_age": 200}),
    node("driverless", figures={"ergtop_driver_broken": 1}),
    target("fell", 0, former="fallen"),
    target("never", 0),
    target("removed", 0, former="removed")[1:],
    target("disks", 1, job="node"),
    target("disks2", 0, job="node"),
]


def test_only_what_is_known_to_be_free_is_free(ergtop, server):
    cluster = ask(ergtop, server, *MIXED)
    nodes = by_name(cluster["nodes"])
    assert {name: row["state"] for name, row in nodes.items()} == {
        "n1": "up", "n2": "up", "skewed": "up", "stuck": "stale", "unscraped": "stale",
        "driverless": "driver_broken", "fallen": "down", "never:5050": "down",
    }  # fmt: skip
    for name in ("stuck", "unscraped", "fallen", "never:5050", "driverless"):
        assert [nodes[name][key] for key in ("free", "power_w", "gpu_count")] == [None] * 3
    totals = cluster["totals"]
    assert [totals[key] for key in ("gpu_count", "free", "busy", "held", "faulty")] == [
        7,
        3,
        2,
        1,
        1,
    ]
    assert (totals["power_w"], totals["power_partial"]) == (1280, True)
    assert totals["util_percent"] == 30 and cluster["models"][0]["most_free_on_a_node"] == 2
    shares = [(one["name"], one["gpu_share"], one["held_share"]) for one in cluster["users"]]
    assert shares == [("bob", 1.75, 1), ("ada", 1.25, 0)]

    text = ergtop.run("cluster", "--prometheus", server.address).stdout
    assert "Totals leave out 2 nodes down, 2 nodes stale, 1 node without a driver, 1 GPU" in text
    assert re.search(r"^fallen +DOWN( +-)+$", text, re.M) and " 0W" not in text


def test_without_a_scrape_there_is_no_age(ergtop, server):
    assert ask(ergtop, server, node("n", "free"))["age_s"] == 1
    assert ask(ergtop, server, target("n", 0))["age_s"] is None


def test_odd_figures_never_break_a_writer_or_the_screen(ergtop, server, tmux):
    odd = ["NaN", "+Inf", "-1", "0", "1e-300", "1e15", "1e300", ""]
    chance, screen = random.Random(1), None
    for turn in range(4):
        rows = copy.deepcopy([one for group in MIXED for one in group])
        for one in rows:
            if "gpu" in one["metric"] and chance.random() < 0.5:
                one["value"][1] = chance.choice(odd)
        rows = chance.choices(rows, k=2 * len(rows))  # some twice, and some not at all
        assert ask(ergtop, server, rows, node(f"turn{turn}", "free"))["totals"]["free"]
        ergtop.run("cluster", "--prometheus", server.address)
        flags = ["--prometheus", server.address, "--interval", 0.1]
        screen = screen or tmux(*flags, command=["cluster"])
        screen.press("1")
        screen.shows(f"turn{turn}")
        for key in "2345":
            screen.press(key)


def test_a_job_with_other_exporters_has_only_the_down_nodes_that_were_ours(ergtop, server):
    pods = [node("a", "free", job="pods"), target("b", 1, "pods"), target("c", 0, "pods")]
    cluster = ask(ergtop, server, *pods, target("d", 0, "pods", former="d"))
    assert by_name(cluster["nodes"]).keys() == {"a", "d"}


def test_twins_are_told_apart_and_repeats_count_once(ergtop, server):
    cluster = ask(
        ergtop, server,
        node("a", "free", host="twin"), node("b", "free", host="twin", since="2.000"),
        node("c", "free"), node("c", "free", job="again"),
        node("d", "free"), node("d", "free", since="3.000", port="other"),
        node("e", "free", figures={"ergtop_simulated": 1}),
    )  # fmt: skip
    nodes = by_name(cluster["nodes"])
    assert list(nodes) == ["c", "d", "e", "twin (a:5050)", "twin (b:5050)"]
    assert (cluster["totals"]["free"], cluster["totals"]["repeated_targets"]) == (5, 2)
    assert [name for name in nodes if nodes[name]["simulated"]] == ["e"]


def test_a_uuid_under_two_host_names_counts_twice_and_is_pointed_out(ergtop, server):
    def watcher(host, since, **more):
        return node("a", "free", "free", host=host, since=since, port=host + since, **more)

    first, made_up = watcher("a", "1"), watcher("demo", "4", figures={"ergtop_simulated": 1})
    for others, repeats in (([watcher("a", "2"), made_up], 0), ([watcher("pod", "3")], 2)):
        totals = ask(ergtop, server, first, *others)["totals"]
        assert (totals["gpu_count"], totals["repeated_uuids"]) == (4, repeats)
        text = ergtop.run("cluster", "--prometheus", server.address).stdout
        assert ("2 GPUs may count twice" in text) == bool(repeats)

    # A machine may be renamed.
    apart = [first, watcher("a", "2"), made_up, watcher("later", "305")]
    assert "twice" not in str(past(ergtop, *apart)["notices"])
    notices = str(past(ergtop, *apart, watcher("pod", "3"))["notices"])
    assert "such as a and pod. Unless a card was moved" in notices


def test_memory_that_gpus_share_with_their_host_counts_once_for_each_node(ergtop, server):
    def unified(name, *indices):
        labels = {"instance": f"{name}:5050", "job": "ergtop"}
        return [
            series("ergtop_gpu_memory_unified", labels | {"gpu": str(i)}, int(i in indices))
            for i in range(4)
        ]

    def memory_gib(row):
        return row["memory_used_bytes"] / GIB, row["memory_total_bytes"] / GIB

    gpus = ["lost", "busy ada", "busy ada", "busy ada"]
    cluster = ask(
        ergtop,
        server,
        node("a", *gpus),
        unified("a", 0, 1, 3),
        node("b", *gpus),
        unified("b", 1, 2, 3),
    )
    assert "memory_unified" in server.requests[0]
    assert [memory_gib(row) for row in cluster["nodes"]] == [(80, 160), (40, 80)]
    assert memory_gib(cluster["totals"]) == memory_gib(cluster["models"][0]) == (120, 240)
    assert memory_gib(cluster["nodes"][1]["gpus"][3]) == (40, 80)
    assert cluster["users"][0]["memory_used_bytes"] == 6 * GIB


def test_the_queries_are_the_same_for_10_nodes_and_1000(ergtop, server):
    for count in (10, 1000):
        nodes = (node(f"n{i}", "free") for i in range(count))
        assert ask(ergtop, server, *nodes)["totals"]["free"] == count
    assert len(server.requests) == 2 and len(set(server.requests)) == 1


def test_hostile_names_stay_text(ergtop, server, tmux):
    evil = node("n", f"held {HOSTILE}", host=HOSTILE)
    cluster = ask(ergtop, server, evil, warnings=[HOSTILE])
    assert {cluster["warning"], cluster["users"][0]["name"], cluster["nodes"][0]["name"]} == {
        HOSTILE
    }
    shown = r'<b>"\x1b[2J\u202e\n日'
    text = ergtop.run("cluster", "--prometheus", server.address).stdout
    assert text.count(shown) == 6 and not re.search("[\x1b\u202e]", text)
    screen = tmux("--prometheus", server.address, command=["cluster"])
    screen.shows(re.escape(f"Prometheus warns: {shown}"), re.escape(shown) + " +up")


def test_matchers_narrow_every_selector(ergtop, server):
    flags = ["--match", r"""{rack=a\1, job =~ "g.*,}", zone!='x'}"""]
    ask(ergtop, server, node("n", "free"), flags=flags)
    query = urllib.parse.parse_qs(server.requests[0].split("\r\n")[-1])["query"][0]
    assert query.count(r""",rack="a\\1",job=~"g.*,}",zone!='x'}""") == query.count("{") > 9


@pytest.mark.parametrize("text", ["", "rack", 'a="b', 'a="b"} or x{', "{a=b", "a=b,", "user=ada"])
def test_wrong_matchers_are_refused(ergtop, server, text):
    result = ergtop.run("cluster", "--prometheus", server.address, "--match", text, status=2)
    assert "--match " in result.stderr and not server.requests


def endless():
    yield head()
    while True:
        yield b" " * (1 << 20)


SHAPE = '{"status":"success","data":{"result":%s}}'
BAD = {
    "html": (whole(b"<html>"), "not that of a Prometheus query"),
    "empty": (whole(b""), "not that of a Prometheus query"),
    "deep": (whole(b"[" * 100_000), "not that of a Prometheus query"),
    "shape": (whole((SHAPE % '[{"metric":1}]').encode()), "not that of a Prometheus query"),
    "cut": ([head(length=99), b"{"], "before its answer was whole"),
    "stalled": ([head(), b"{", STALL], r"not (answered for|finished its answer in) 1 s"),
    "huge": (None, "larger than 128 MiB"),
    "refused": (refusal("bad \x1b[2J", "400 Bad Request"), r"refuses the query: bad \\x1b"),
    "password": (whole(b"", status="401 Unauthorized"), "refuses our password"),
    "elsewhere": (whole(b"", status="404 Not Found"), "is that Prometheus"),
}


@pytest.mark.parametrize(
    "command, case",
    [("cluster", case) for case in BAD] + [("report", "html"), ("report", "stalled")],
)
def test_a_bad_answer_is_explained_without_the_password(ergtop, server, command, case):
    server.pieces = BAD[case][0] or endless()
    flags = ["--prometheus", f"http://me:s3cret@{server.address}"]
    flags += ["--timeout", 1] * (case == "stalled")
    result = ergtop.run(command, *flags, status=1, env={"ERGTOP_TOKEN": "of-the-nodes"})
    assert re.search(f"cannot query http://{server.address}: .*{BAD[case][1]}", result.stderr)
    assert not result.stdout and "s3cret" not in result.stderr
    assert all(base64.b64encode(b"me:s3cret").decode() in one for one in server.requests)


@pytest.mark.parametrize("command", ["cluster", "report"])
def test_a_misplaced_password_is_not_repeated(ergtop, server, command):
    url = f"http://me:s3cret@{server.address}"
    for args in ([url], [f"--promethus={url}"], ["--prometheus", f"{url}x"],
                 ["--prometheus", f"{server.address}/s3cret@{server.address}"]):  # fmt: skip
        assert "s3cret" not in ergtop.run(command, *args, status=2).stderr


def test_no_node_is_an_error(ergtop, server):
    server.pieces = success(target("disks", 1, "node"))
    result = ergtop.run("cluster", "--prometheus", server.address, status=1)
    assert "has no node of `ergtop serve`" in result.stderr


def test_an_empty_period_says_nothing_of_other_times(ergtop, server):
    server.pieces = success()
    text = ergtop.run("report", "--prometheus", server.address, "--period", "yesterday").stdout
    assert "Nothing was recorded in this period." in text and "recorded yet" not in text


def past(ergtop, *nodes):
    """The report on nodes that ran for the last minutes. Each job has a target that was down."""
    now_s = int(time.time())
    rows = [copy.deepcopy(one) for group in nodes for one in group]
    for one in rows:
        if since := one["metric"].get("since"):
            one["metric"]["since"], one["value"][1] = str(now_s - 600 + float(since)), "290"

    def answer(request):
        form = urllib.parse.parse_qs(request.split("\r\n")[-1])
        query = form["query"][0]
        if "step" in form:
            points = [[now_s - ago_s, "1"] for ago_s in range(600, 0, -60)]
            return success([{"metric": {}, "values": points}])
        if "host_info" in query:
            facts = "ergtop_(watched_seconds_total|host_info|gpu_info|simulated)"
            return success(
                one for one in rows if re.match(facts, one["metric"].get("__name__", ""))
            )
        jobs = re.findall(r'up{job="(\w+)"', query)
        return success(*(target(f"down-in-{job}", 0, job) for job in jobs))

    with ScriptedServer(answer) as server:
        flags = ["--prometheus", server.address, "--since", "1h", "--json"]
        return strict_json(ergtop.run("report", *flags).stdout)


def test_a_report_misses_no_down_node_however_many_jobs_there_are(ergtop):
    report = past(ergtop, *(node(f"n{i}", "free", job=f"rack{i}") for i in range(70)))
    expected = {name for i in range(70) for name in (f"n{i}", f"down-in-rack{i}:5050")}
    assert by_name(report["nodes"]).keys() == expected


def test_a_report_asks_for_less_when_refused_and_passes_on_warnings(ergtop, server):
    flags = ["report", "--prometheus", server.address, "--since", "30d"]
    server.pieces = refusal("query processing would load too many samples")
    errors = ergtop.run(*flags, status=1).stderr
    assert "too many samples; try fewer nodes" in errors
    forms = [urllib.parse.parse_qs(one.split("\r\n")[-1]) for one in server.requests]
    points = [(int(one["end"][0]) - int(one["start"][0])) // int(one["step"][0]) for one in forms]
    assert len(points) > 2 and points == sorted(set(points), reverse=True) and points[0] < 11_000

    server.pieces = success(warnings=["partial response"])
    assert "may be too low: partial response" in ergtop.run(*flags).stdout


def test_the_screen_finds_sorts_and_scrolls(server, tmux):
    server.pieces = success(*(node(f"n{i}", "free" if i % 50 else "held ada") for i in range(200)))
    screen = tmux("--prometheus", server.address, "--interval", 600, command=["cluster"])
    screen.shows("200 nodes", "196 free", "LIVE", r"(?s)n9 +up.*n10 +up", "of 200")
    screen.brings("End", "n199 ")
    screen.brings("Enter", "GPUs of n199")
    screen.ends("q", "GPUs of")
    screen.press("f")
    screen.type("ADA n1")
    screen.shows("2 found")
    screen.press("Enter")
    screen.click("NODE ")
    screen.shows("NODE▲", r"(?s)n100 +up.*n150 +up")
    screen.brings("/", r"(?s)n150 +up.*n100 +up")
    screen.brings("2", "FREE ON NODE")
    screen.brings("4", "ada +4 +4 +4 +0%")
    screen.brings("h", "State of a node")
    for columns, rows in ((1, 1), (20, 5), (41, 16), (80, 24)):
        screen.run("resize-window", "-x", columns, "-y", rows)
        screen.press("x", "1")
    screen.shows("of 200")


def test_the_screen_is_stale_while_prometheus_fails_and_keys_do_not_wait(server, tmux):
    server.pieces = success(*MIXED)
    screen = tmux("--prometheus", server.address, "--interval", 0.1, command=["cluster"])
    screen.shows("LIVE", "fallen +DOWN", "stuck +STALE", "n1 +1 FAULTY")
    server.pieces = whole(b"", status="502 Bad Gateway")
    assert "LIVE" not in screen.shows("figures are old: .* 502. Trying again", "fallen +DOWN")
    server.pieces = success(node("back", "free"))
    screen.shows("LIVE", "back +up")

    server.pieces, asked = [STALL], len(server.requests)
    screen.until(lambda _: len(server.requests) > asked)
    screen.brings("2", "FREE MEMORY")
    screen.brings("q", "status 0")


def test_flags_and_keys_are_pinned_and_documented(ergtop, server):
    def keys(prefix, value):
        for row in value if isinstance(value, list) else [value]:
            for key, inner in row.items() if isinstance(row, dict) else ():
                yield from (prefix + key, *keys(f"{prefix}{key}.", inner))

    flags, found = flags_in_help(ergtop, "cluster"), set(keys("", ask(ergtop, server, *MIXED)))
    lines = [name + " X" * bool(values) for name, values in flags.items()]
    check("cluster.txt", lines + [f"json {key}" for key in found])
    names = {key.split(".")[-1] for key in found} | (flags.keys() - flags_in_help(ergtop).keys())
    page = (ROOT / "docs/cluster.md").read_text()
    assert sorted(name for name in names if not re.search(rf"`{name}[` ]", page)) == []


def test_every_label_that_is_queried_is_known_to_be_ours(serve):
    """One that is not would pass for a target's, and split each node in two."""
    source = (ROOT / "src/net/promql.c").read_text()
    ours = set(re.findall(r"\w+", re.search(r"ours\[\] =(.*?);", source, re.S)[1]))
    queried = "(host|cpu|gpu|process)_info|gpu_(state|activity|energy_method)|.*_watts|.*_total"
    metrics = serve("--demo").metrics(lambda page: page.all("ergtop_user_energy_joules_total"))
    pattern = f"ergtop_(?!xid)({queried})"
    labels = {
        name for one in metrics.series if re.fullmatch(pattern, one.name) for name in one.labels
    }
    assert {"since", "name", "pid"} < labels <= ours
