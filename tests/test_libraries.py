"""A command pays for the HTTP, TLS and database libraries only if it uses them."""

import contextlib
import re

import pytest
from harness import cards
from harness.recordings import Recorder

OCCASIONAL = "microhttpd|curl|gnutls|ssl|crypto|nettle|sqlite"


def traced(folder):
    """Has the dynamic loader write down every library, those opened later too."""
    return {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": folder / "loaded"}


def loaded(folder):
    log = "".join(path.read_text(errors="replace") for path in folder.glob("loaded.*"))
    names = " ".join(re.findall(r"calling init: \S*/(\S+)", log))
    assert "libc.so" in names
    return set(re.findall(OCCASIONAL, names))


@pytest.mark.parametrize(
    "command", ["-1", "--json", "--demo --csv", "doctor", "select", "run -- true", "serve --help"]
)
def test_other_commands_load_none(machine, ergtop, tmp_path, command):
    machine.add(cards.h100())
    ergtop.run(*command.split(), env=traced(tmp_path))
    assert loaded(tmp_path) == set()


def test_recordings_need_only_sqlite(ergtop, tmp_path, monkeypatch):
    for name, value in traced(tmp_path).items():
        monkeypatch.setenv(name, str(value))
    with contextlib.closing(Recorder(ergtop, tmp_path / "demo.db", "--demo")) as recorder:
        recorder.add(1).stop()
    for command in ("replay", "report"):
        ergtop.run(command, recorder.path, "--json")
    assert loaded(tmp_path) <= {"sqlite"}


def test_the_screen_loads_none(machine, tmux, tmp_path):
    machine.add(cards.h100())
    tmux(env=traced(tmp_path)).shows("H100")
    assert loaded(tmp_path) == set()


def test_serving_loads_sqlite_only_to_record(ergtop, serve, tmp_path):
    if b"libmicrohttpd.so" not in ergtop.path.read_bytes():
        pytest.skip("this build has the libraries linked in")
    serve("--demo", env=traced(tmp_path)).frame()
    assert loaded(tmp_path) & {"microhttpd", "curl", "sqlite"} == {"microhttpd"}
    serve("--demo", "--record", tmp_path / "demo.db", env=traced(tmp_path)).frame()
    assert "sqlite" in loaded(tmp_path)
