"""The server, the remote feed and the cluster's under ThreadSanitizer."""

import pytest
from harness.program import ROOT
from harness.scripted_server import ScriptedServer
from test_cluster import node, success

THREADED = ROOT / "build/tsan/ergtop"


@pytest.fixture
def ergtop(ergtop, monkeypatch):
    if not THREADED.exists():
        pytest.skip("`make tsan` builds this")
    usual = ergtop.env()["TSAN_OPTIONS"]
    # libmicrohttpd's one thread takes our lock and a reply's own in either order.
    options = {"TSAN_OPTIONS": f"{usual}:detect_deadlocks=0"}
    monkeypatch.setattr(
        ergtop, "env", lambda more=None, env=ergtop.env: env(options | (more or {}))
    )
    ergtop.path = THREADED
    return ergtop


def test_no_race_while_clients_come_and_go_and_the_server_restarts(ergtop, serve, tmux, tmp_path):
    """The fixture `ergtop` fails on any report."""
    flags = ["--demo", "--metrics", "both", "--record", tmp_path / "node.db"]
    server = serve(*flags)
    stream, screen = ergtop.follow("--connect", server.address), tmux("--connect", server.address)
    screen.shows("LIVE")
    screen.press("t")
    events = server.events("/gpu/stream_power")
    for key in ("tree", "pcie_tx_bytes_per_s", "all"):
        assert server.frame(query=f"?fields={key}") and server.metrics() and events.next()
    stream.next()
    assert server.stop() == 0
    screen.shows("STALE")
    serve(*flags, "--listen", server.address)
    screen.shows("LIVE")
    stream.until(lambda _: "is back" in stream.stderr)


def test_no_race_while_the_cluster_screen_is_fed(tmux):
    with ScriptedServer(lambda _: success(node(f"n{len(server.requests) > 3}", "free"))) as server:
        screen = tmux("--prometheus", server.address, "--interval", 0.1, command=["cluster"])
        screen.shows("nTrue")
        screen.press("r")
        screen.brings("q", "status 0")
