"""--connect to a real `ergtop serve`."""

from harness import cards
from harness.frames import rows_by_pid
from harness.standin import GIB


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
