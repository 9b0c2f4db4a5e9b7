"""--connect to a real `ergtop serve`, and what only the Linux build is asked of other servers."""

import itertools
import re
import ssl
import subprocess

from harness import cards
from harness.frames import rows_by_pid
from harness.program import wait_for
from harness.scripted_server import ScriptedServer
from harness.standin import GIB
from test_connect_replies import EVENTS, event, with_odd_values


def test_the_frames_are_the_servers_own(serve, ergtop):
    server = serve("--demo", "--arguments")
    events = server.events()
    got = ergtop.frame("--connect", server.address)
    sent = events.until(lambda frame: frame["time"] == got["time"])
    del sent["server"]
    assert got == sent and got["simulated"] and got["processes"]


def test_filters_and_slow_keys_apply(serve, ergtop):
    server = serve("--demo")
    fields = "gpus.index,gpus.pcie_tx_bytes_per_s,processes.gpu"
    got = ergtop.frame("--connect", server.address, "-o", 1, "--fields", fields)
    assert [gpu["index"] for gpu in got["gpus"]] == [1]
    assert got["gpus"][0]["pcie_tx_bytes_per_s"] is not None
    assert {process["gpu"] for process in got["processes"]} == {1}
    assert "--only" in ergtop.run("--connect", server.address, "-o", 99, status=2).stderr


def test_a_longer_interval_passes_frames_over(serve, ergtop):
    stream = ergtop.follow("--connect", serve("--demo").address, interval=0.5)
    stream.next()
    before, after = stream.next(), stream.next()
    assert after["elapsed_s"] - before["elapsed_s"] > 0.25


def test_the_screen_says_when_it_is_stale_and_comes_back(serve, tmux):
    server = serve("--demo")
    screen = tmux("--connect", server.address)
    screen.shows("LIVE", "SIMULATED")
    server.stop()
    screen.shows("STALE", "connection to .* is lost")
    serve("--demo", "--listen", server.address)
    screen.shows("LIVE")
    screen.lacks("is lost")
    screen.press("q")
    screen.shows("status 0")


def test_a_lost_connection_is_stale_however_long_the_interval(serve, tmux):
    server = serve("--demo", "--interval", 3600)
    screen = tmux("--connect", server.address)
    screen.shows("LIVE")
    server.stop()
    screen.shows("STALE", "connection to .* is lost")


def test_a_stream_that_waits_for_slow_keys_shows_that_it_lives(serve):
    server = serve("--demo", "--interval", 3600)
    server.frame()
    assert server.events("/api/v1/stream?fields=tree").block() == [":"]


def test_odd_values_never_break_a_screen(ergtop, tmux):
    sound, seeds = ergtop.frame("--demo", "--fields", "all"), itertools.count()

    def answer(_):
        yield EVENTS
        while not server.closing.wait(0.02):
            sent = with_odd_values(sound, seed := next(seeds))
            sent["host"]["name"] = f"seed{seed}"
            yield event(sent)

    def seed_shown():
        return int(re.search(r"seed(\d+)", screen.shows(r"seed\d"))[1])

    def sees_more_frames():
        before = seed_shown()
        wait_for(lambda: seed_shown() > before + 4)

    with ScriptedServer(answer) as server:
        screen = tmux("--connect", server.address)
        for keys in [*"fcaggg.", "End Enter", "Enter t", "t d", *"wEn"]:
            sees_more_frames()
            screen.press(*keys.split())
        sees_more_frames()


def test_https_needs_a_trusted_certificate_for_that_name(ergtop, tmp_path):
    frame = ergtop.frame("--demo")
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    subprocess.run(
        [*making.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trusting = {"SSL_CERT_FILE": certificate, "ERGTOP_TOKEN": "secret"}
    with ScriptedServer(lambda _: [EVENTS, event(frame)], tls) as server:
        url = f"https://{server.address}"
        for address, env in [(url, {}), (url.replace("127.0.0.1", "localhost"), trusting)]:
            said = ergtop.run("--connect", address, env=env, status=1).stderr
            assert "certificate" in said and server.requests == []
        assert ergtop.frame("--connect", url, env=trusting) == frame


def test_a_remote_pid_is_never_signalled_here(machine, children, serve, tmux):
    child = children.sleeping("python", "train.py")
    machine.add(cards.h100(True)).add_process(child, memory_bytes=GIB)
    server = serve()
    server.frame(lambda frame: child.pid in rows_by_pid(frame))
    screen = tmux("--connect", server.address)
    screen.shows(str(child.pid))
    screen.brings("Home", "▸")
    screen.press("K")
    screen.shows("not a live process of this machine")
    assert child.poll() is None
