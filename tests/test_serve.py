"""`ergtop serve`: its routes, who may use them, and its limits."""

import contextlib
import json
import re
import signal
import socket
import subprocess

import pytest
from harness import cards
from harness.namespaces import needs
from harness.program import ROOT, strict_json, wait_for
from test_docs import flags_in_help, metric_tables
from test_surface import check
from test_tree import THREE, launch  # noqa: F401

TOKEN = "kF3-example-token"


def routes():
    sources = "".join(path.read_text() for path in ROOT.glob("src/net/*.c"))
    return re.findall(r'\{"([A-Z]+)", "(/[^"]*)",\s*([^,]*),', sources)


def is_described(frame):
    return all(row["command"] for table in ("processes", "tree") for row in frame.get(table, []))


def is_closed(connection):
    """Reads to the end, which must come."""
    with contextlib.suppress(ConnectionError):
        while connection.recv(1 << 16):
            pass
    return True


def ask(connection, path="/healthz"):
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


def health(connection):
    ask(connection)
    received = b""
    while not received.endswith(b"ok\n"):
        received += (more := connection.recv(4096))
        assert more and b" 503 " not in received, received
    return received


def test_flags_and_routes_are_pinned_and_documented(ergtop):
    flags = flags_in_help(ergtop, "serve")
    check(
        "serve.txt",
        [
            *(f"{name} {re.sub('[A-Z]+', 'X', values)}".strip() for name, values in flags.items()),
            *(f"{method} {path}" for method, path, _ in routes()),
        ],
    )
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("serve", "usage"))
    names = [*flags, *(path for _, path, _ in routes())]
    assert [name for name in names if not re.search(rf"`{name}[` ]", pages)] == []


# ---- Frames ----


def test_a_frame_is_that_of_json(machine, children, ergtop, serve):
    machine.add(cards.distinct()).add_process(children.sleeping(), sm_percent=5)
    served, printed = serve("--arguments").frame(is_described), ergtop.follow().until(is_described)
    assert served.keys() == printed.keys()
    for table, keys in (("gpus", ["name", "power_w"]), ("processes", ["id", "command"])):
        assert served[table][0].keys() == printed[table][0].keys()
        assert [served[table][0][key] for key in keys] == [printed[table][0][key] for key in keys]


def test_fields_choose_the_keys(machine, serve):
    machine.add(cards.distinct())
    server = serve()
    assert server.frame(query="?fields=gpus.power_w")["gpus"] == [
        {"power_w": 187.25, "missing": {}}
    ]
    assert "did you mean 'power_w'" in server.json("/api/v1/frame?fields=powr_w", 400)["error"]
    assert "empty" in server.json("/api/v1/stream?fields=", 400)["error"]


def test_a_slow_field_is_read_only_once_it_is_asked_for(machine, serve):
    machine.add(cards.distinct())
    server = serve()
    server.frame()
    assert machine.calls("PcieThroughput") == 0
    [gpu] = server.frame(query="?fields=+pcie_tx_bytes_per_s")["gpus"]
    assert (gpu["pcie_tx_bytes_per_s"], gpu["power_w"]) == (34_567 * 1024, 187.25)
    assert not server.metrics().all("ergtop_gpu_pcie_tx_bytes_per_second")


def test_a_stream_has_each_frame_and_what_a_screen_needs(machine, serve):
    gpu = machine.add(cards.h100(temperature_c=50))
    events = serve().events()
    first, (identity, data) = events.next(), events.block()
    about = strict_json(data.removeprefix("data: "))["server"]
    assert identity == f"id: {about['sequence']}"
    assert about.pop("sequence") > first["server"]["sequence"] and about.pop("age_s") >= 0
    assert about == {
        "version": first["server"]["version"],
        "start_time": first["server"]["start_time"],
        "interval_s": 0.1,
        "arguments": False,
        "driver_broken": False,
    }
    gpu.temperature_c = 77
    events.until(lambda frame: frame["gpus"][0]["temperature_c"] == 77)


def test_a_quiet_stream_outlasts_the_idle_time_and_shows_that_it_lives(serve):
    server = serve("--demo", "--interval", 3600, "--idle-timeout", 2)
    server.frame()
    events = server.events()
    assert events.next()["simulated"]
    assert events.block() == [":"]


def test_clients_share_one_sampler(machine, serve):
    machine.add(cards.h100())
    server = serve("--interval", 3600)
    frame = server.frame()
    calls = machine.calls("GetUtilizationRates")
    for _ in range(5):
        assert server.frame() == frame and server.events().next()["time"] == frame["time"]
        assert server.metrics().value("ergtop_gpu_utilization_ratio") == 0
    assert machine.calls("GetUtilizationRates") == calls


def test_health_waits_for_the_driver_and_so_do_requests(machine, serve):
    machine.add(cards.h100())
    machine.hang("nvmlInit")
    server = serve()
    early = server.connect()
    ask(early, "/api/v1/frame")
    reply = server.get("/healthz")
    # After 8 s, frames come without the driver.
    assert b"still starting" in reply.body if reply.status == 503 else server.frame()["notices"]
    machine.heal()
    assert early.recv(12) == b"HTTP/1.1 200"
    assert server.get("/healthz")[::2] == (200, b"ok\n")


def test_the_page_is_embedded_and_confined(serve):
    server = serve("--demo")
    files = [path for path in (ROOT / "web").rglob("*") if path.suffix in (".html", ".css", ".js")]
    for path in files:
        assert server.get(f"/{path.relative_to(ROOT / 'web')}").body == path.read_bytes()
    reply = server.get("/")
    assert reply.body == (ROOT / "web/index.html").read_bytes()
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    policy = dict(
        rule.split(" ", 1) for rule in reply.headers["Content-Security-Policy"].split("; ")
    )
    assert policy["default-src"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert server.get("/", method="HEAD")[::2] == (200, b"")
    assert server.get("/../README.md").status == server.get("/nothing").status == 404


# ---- What is kept from whom ----


def everything(server):
    server.metrics(lambda metrics: metrics.all("ergtop_command_gpu_seconds_total"))
    frame = json.dumps(server.frame(is_described, "?fields=all"))
    return [frame, server.metrics().text, server.events("/api/v1/stream?fields=all").block()[1]]


def test_arguments_need_the_flag_and_environments_never_come(machine, children, launch, serve):  # noqa: F811
    gpu = machine.add(cards.h100())
    _, *ranks = launch("torchrun", f": --key=in-launcher; {THREE}", 3, "/opt/bin/torchrun")
    child = children.sleeping("python", "--key=in-process", env={"KEY": "in-environment"})
    titled = children.sleeping("worker --key=in-title", name="python --key=a")
    for pid in (*ranks, child.pid, titled.pid):
        gpu.add_process(pid)

    frame, *others = everything(serve("--metrics", "both"))
    assert not any("--key" in text or "in-environment" in text for text in (frame, *others))
    rows = {row["pid"]: row for row in strict_json(frame)["processes"]}
    assert rows[child.pid]["command"] == rows[titled.pid]["command"] == "python"
    assert rows[ranks[0]]["launcher_command"] == "torchrun"
    assert "torchrun" in [row["command"] for row in strict_json(frame)["tree"]]

    frame, *others = everything(serve("--metrics", "both", "--arguments"))
    assert "in-launcher" in frame
    for text in (frame, *others):
        assert "in-process" in text and "in-title" in text and "in-environment" not in text


def test_every_command_line_in_the_table_is_redacted():
    keys = [f"{table.name}.{row.key}" for table in metric_tables() for row in table.metrics]
    commands = [key for key in keys if re.search("command|argument|cmd", key)]
    assert len(commands) == (ROOT / "src/core/redact.c").read_text().count("_COMMAND,") == 3


def test_it_only_reads(serve):
    server = serve("--demo")
    assert {method for method, _, _ in routes()} == {"GET"}
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        for path in ("/metrics", "/gpu/set_power_limit?gpu_ids=0&power_limit_mw=1"):
            reply = server.get(path, method=method)
            assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD")
            assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize("source", ["file", "variable"])
def test_a_token_guards_every_figure(serve, tmp_path, source):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    flags = ["--token-file", tmp_path / "token"] if source == "file" else []
    server = serve("--demo", *flags, env={"ERGTOP_TOKEN": "overruled" if flags else TOKEN})
    public = {path for _, path, traits in routes() if "PUBLIC" in traits}
    assert public == {"/healthz", "/discover", "/time"}
    server.get("/discover")  # waits for the first frame
    for _, path, _ in routes():
        assert server.get(path).status == (200 if path in public else 401), path
    assert server.get("/").status == 200

    wrong = [TOKEN[:-1], TOKEN + "x", TOKEN * 2, TOKEN.lower(), f"{TOKEN} x", "", "overruled"]
    for header in (*(f"Bearer {token}" for token in wrong), TOKEN, f"Basic {TOKEN}", "Bearer"):
        reply = server.get("/metrics", headers={"Authorization": header})
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), header
    assert server.get(f"/metrics?token={TOKEN}").status == 401
    for header in (f"Bearer {TOKEN}", f"bearer  {TOKEN}"):
        assert server.get("/metrics", headers={"Authorization": header}).status == 200
    assert TOKEN not in server.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), (b"\n", "is empty"), (b"two words", "one word"),
     (b"nul\0byte", "one word")],
    ids=["absent", "empty", "two", "nul"],
)  # fmt: skip
def test_a_bad_token_file_stops_it(ergtop, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "token").write_bytes(content)
    flags = ["--listen", "127.0.0.1:0", "--token-file", tmp_path / "token"]
    assert cause in ergtop.run("serve", *flags, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_file_as_notepad_and_powershell_save_it(serve, tmp_path, encoding):
    (tmp_path / "token").write_text(f"\r\n{TOKEN} \r\n\r\n", encoding)
    server = serve("--demo", "--token-file", tmp_path / "token")
    server.token = TOKEN
    assert server.frame()["simulated"]


def test_an_empty_variable_is_not_taken_for_no_token(ergtop):
    result = ergtop.run("serve", "--listen", "127.0.0.1:0", env={"ERGTOP_TOKEN": ""}, status=2)
    assert "ERGTOP_TOKEN is empty" in result.stderr


def test_a_foreign_host_name_is_refused_on_loopback(serve):
    server = serve("--demo", "--allow-host", "Node7.test")
    ours = ["localhost", "LOCALHOST:8080", "localhost.", "127.0.0.1:1", "[::1]:5050", "node7.test"]
    foreign = ["site.test", "localhost.site.test", "127.0.0.1.site.test:80", "localhost:x", "[", ""]
    for host in [*ours, *foreign, "x" * 3000]:
        for path in ("/", "/api/v1/frame"):
            status = server.get(path, headers={"Host": host}).status
            assert status == (200 if host in ours else 403), host
    assert "warning" not in server.stderr


def test_the_default_is_loopback_and_more_than_that_warns(ergtop):
    """In a network of its own, where the port is free and every interface is no interface."""
    needs(subprocess.run(["unshare", "-Urn", "true"]).returncode == 0, "network namespaces")
    own = ["unshare", "-Urn", ergtop.path, "serve", "--demo"]

    def opening(*flags, env=None):
        with subprocess.Popen([*own, *flags], env=ergtop.env(env), stderr=subprocess.PIPE) as run:
            line = run.stderr.readline().decode()
            run.terminate()
            run.communicate()
        return line

    assert "serving simulated data on http://127.0.0.1:5050/" in opening()
    assert "warning: anyone who can reach" in opening("--listen", "0.0.0.0")
    guarded = opening("--listen", "0.0.0.0:81", env={"ERGTOP_TOKEN": TOKEN})
    assert "http://0.0.0.0:81/" in guarded


# ---- Addresses, and the end ----


def test_ipv6(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    server = serve("--demo", "--listen", "[::1]:0")
    assert server.host == "::1" and server.frame()["simulated"]
    assert server.get("/", headers={"Host": "site.test"}).status == 403


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--listen {address}" for address in (":80", "::1:80", "[::1", "a:65536", "a:", "a/b:1")),
        "--metrics dcgm",
        "--hostname node7",
        "--max-connections 1",
        "--idle-timeout 0",
        "--expire soon",
        "--fields nothing",
        "--keep 3d",
    ],
)
def test_wrong_usage_names_the_flag(ergtop, flags):
    assert flags.split()[0] in ergtop.run("serve", *flags.split(), status=2).stderr


def test_a_port_in_use_is_an_error(ergtop, serve):
    first = serve("--demo", "--listen", "0")
    assert first.host == "127.0.0.1" and first.events().next()
    result = ergtop.run("serve", "--listen", first.address, status=1)
    assert f"cannot listen on {first.address}: another program has that port" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_whatever_clients_do(serve, number):
    server = serve("--demo", "--interval", 3600)
    server.events().next()
    waiting, halfway = server.connect(), server.connect()
    ask(waiting, "/api/v1/frame?fields=tree")
    halfway.sendall(b"GET /met")
    health(server.connect())
    assert server.stop(number) == 0
    assert is_closed(waiting) and is_closed(halfway)


def test_a_stuck_driver_keeps_neither_clients_nor_the_end_waiting(machine, serve):
    machine.add(cards.h100())
    machine.add(cards.h100())
    server = serve()
    server.frame()
    machine.hang("GetUtilizationRates", 1)
    metrics = server.metrics(
        lambda metrics: metrics.all("ergtop_gpu_state", gpu=1, state="stalled")
    )
    assert metrics.value("ergtop_gpu_power_watts", gpu=1) is None
    assert server.stop() == 0


def test_it_records_while_it_serves(machine, children, ergtop, serve, tmp_path):
    machine.add(cards.h100(True)).add_process(children.sleeping("python", "a.py"), sm_percent=90)
    server = serve("--record", tmp_path / "node.db", "--record-interval", 0.1)
    last = server.frame(lambda frame: frame["gpus"][0]["energy_j"] and is_described(frame))
    assert server.stop() == 0
    lines = ergtop.run("replay", tmp_path / "node.db", "--json").stdout.splitlines()
    frame = strict_json(lines[-1])
    assert len(lines) > 1 and frame["elapsed_s"] >= last["elapsed_s"] - 0.001
    assert frame["processes"][0]["command"] == "python a.py"
    flags = ["--listen", "127.0.0.1:0", "--record", tmp_path / "no/such.db"]
    assert "such.db" in ergtop.run("serve", *flags, status=1).stderr


def test_the_counters_agree_with_the_report_of_its_recording(
    machine, children, ergtop, serve, tmp_path
):
    process = machine.add(cards.h100(True)).add_process(children.sleeping(), sm_percent=90)
    server = serve("--record", tmp_path / "node.db", "--idle-power", 70)
    server.metrics(lambda metrics: metrics.sum("ergtop_user_energy_joules_total") > 0)
    process.remove()
    ended = server.metrics(lambda metrics: not metrics.all("ergtop_process_info"))
    assert server.stop() == 0
    report = strict_json(ergtop.run("report", tmp_path / "node.db", "--json").stdout)
    reported_j = sum(row["energy_j"] or 0 for row in report["rows"])
    assert ended.sum("ergtop_user_energy_joules_total") == pytest.approx(reported_j, abs=0.05)


# ---- Limits ----


def test_a_large_request_or_a_body_is_refused(serve):
    server = serve("--demo")
    assert server.get("/metrics", headers={"Cookie": "x" * 8192}).status == 200
    large = b"x" * 33_000
    for request, statuses in (
        (b"GET /metrics HTTP/1.1\r\nCookie: " + large, (b"413", b"431")),
        (b"GET /" + large, (b"414",)),
        (b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999", (b"413",)),
        (b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked", (b"413",)),
    ):
        connection = server.connect()
        connection.sendall(request + b"\r\n\r\n")
        # Closing with bytes unread resets the connection, which may overtake the reply.
        with contextlib.suppress(ConnectionResetError):
            assert connection.recv(12)[9:] in statuses
        assert is_closed(connection)
    assert server.frame()["simulated"]


def test_silent_and_trickling_clients_are_dropped(serve):
    server = serve("--demo", "--idle-timeout", 1)
    silent, trickling = server.connect(), server.connect()

    def is_refused():
        try:
            trickling.sendall(b"x")
        except ConnectionError:
            return True

    with contextlib.suppress(ConnectionError):
        trickling.sendall(b"GET /")
    # Far too few bytes in all to reach the limit on size.
    assert wait_for(is_refused) and is_closed(silent)


def test_idlers_and_streams_leave_room_for_a_scrape(serve):
    server = serve("--demo", "--max-connections", 4, "--idle-timeout", 3600)
    streams = [server.events(), server.events()]
    for path in ("/api/v1/stream", "/api/v1/frame?fields=tree"):
        assert "too many streams" in server.json(path, 503)["error"]
    idlers = []
    for _ in range(20):
        idlers.append(server.connect())
        health(idlers[-1])
    assert server.metrics().value("ergtop_simulated") == 1
    assert all(is_closed(idler) for idler in idlers[:-1])
    assert all(stream.next() and stream.next() for stream in streams)


def test_clients_leave_the_sampler_its_descriptors(machine, children, ergtop, serve):
    gpu = machine.add(cards.h100())
    ergtop.prefix = ["prlimit", "--nofile=100"]
    server = serve("--idle-timeout", 3600)
    events = server.events()
    for _ in range(110):
        health(server.connect())
    gpu.add_process(children.sleeping("python"))
    events.until(lambda frame: [row["command"] for row in frame["processes"]] == ["python"])
    assert "room for only 50 connections" in server.stderr


def test_a_stalled_reader_delays_nobody_and_skips_to_the_present(machine, children, serve):
    gpu = machine.add(cards.h100())
    for _ in range(8):
        gpu.add_process(children.sleeping("python", "\x01" * 16_000))
    server = serve("--arguments", "--idle-timeout", 3600)
    stalled, lively = server.events(), server.events("/api/v1/stream?fields=time")
    before = stalled.next()["server"]["sequence"]
    # Each frame is 0.8 MB, and the system buffers 6 at most.
    now = lively.until(lambda frame: frame["server"]["sequence"] > before + 14)["server"]
    assert server.metrics().all("ergtop_process_info")
    received = 1
    while stalled.next()["server"]["sequence"] < now["sequence"]:
        received += 1
    assert received < now["sequence"] - before
