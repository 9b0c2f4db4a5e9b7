"""The Windows wheel and archive under Wine, and the ergtop.exe that the Linux ones carry."""

import contextlib
import importlib.util
import os
import sys
import zipfile
from pathlib import Path

import pytest
from harness import cards
from harness.cpus import as_wsl, draws
from harness.meters import PcmServer
from harness.program import ROOT, Program
from harness.releases import (
    WINDOW,
    check_window,
    fresh_environment,
    released,
    run,
    unpacked,
    version,
)
from harness.standin import Machine
from harness.wine import *  # noqa: F403
from harness.wine import WINE, environment, windows_path
from harness.wine_python import HOME

# The first reading can be off, while the two programs' clocks are still being matched.
WATTS = """
import ergtop
with ergtop.Monitor(interval=0.1) as monitor:
    for frame, _ in zip(monitor, range(600)):
        if frame.cpus and round(frame.cpus[0].power_w or 0) == 120:
            print(frame.cpus[0].whole_host)
            break
"""


def test_the_wheel(machine, tmp_path):
    gpu = machine.add(cards.h100(loaded=True))
    env = environment(machine.env() | {"WINEPATH": windows_path(HOME / "Library/bin")})

    def wine(*argv):
        return run("wine", *argv, env=env, cwd=tmp_path)

    wine(HOME / "python.exe", "-m", "venv", "--without-pip", "venv")
    python, wheel = tmp_path / "venv/Scripts/python.exe", released("-py3-none-win_amd64.whl")
    # Our own pip, started as `pip --python` does: installing one under Wine is slow.
    runner = windows_path(
        Path(importlib.util.find_spec("pip").origin).with_name("__pip-runner__.py")
    )
    wine(python, runner, "--isolated", "install", "--no-index", "--no-compile", windows_path(wheel))
    assert "H100" in wine(tmp_path / "venv/Scripts/ergtop.exe", "-1")
    (tmp_path / "window.py").write_text(WINDOW)
    package = check_window(wine(python, "window.py"), gpu.power_mw / 1000)
    assert package.startswith(windows_path(tmp_path / "venv"))
    assert (tmp_path / "venv/Lib/site-packages/ergtop/py.typed").exists()


def test_the_archive(machine, tmp_path):
    machine.add(cards.h100())
    env = environment(machine.env())
    with zipfile.ZipFile(released("-windows-x86_64.zip")) as archive:
        archive.extractall(tmp_path)
    home = tmp_path / f"ergtop-{version()}-windows-x86_64"
    assert "H100" in run("wine", home / "bin/ergtop.exe", "-1", env=env)
    assert (home / "share/doc/ergtop/licences/mingw-w64-COPYING").exists()

    who = home / "bin/who.exe"
    flags = [f"-I{home}/include", home / "lib/ergtop.lib"]
    run("x86_64-w64-mingw32-gcc", ROOT / "examples/who.c", "-o", who, *flags)
    assert "GPU 0, NVIDIA H100" in run("wine", who, env=env)


# ---- WSL ----


@pytest.fixture
def linux(wine, standin, tmp_path_factory):
    """A Linux program's surroundings in WSL, with no ergtop.exe on PATH."""
    machine = Machine(tmp_path_factory.mktemp("machine"), standin)
    with contextlib.closing(Program(machine, tmp_path_factory.mktemp("linux"))) as program:
        as_wsl(program, tmp_path_factory.mktemp("path"))
        yield program


def lend_interop(home):
    """WSL starts a Windows program by itself. Here a script in its place hands it to Wine."""
    programs = list(home.rglob("ergtop.exe"))
    assert programs and all(os.access(program, os.X_OK) for program in programs)
    for program in programs:
        program.rename(program.with_name("real.exe"))
        program.write_text(f'#!/bin/sh\nexec wine {program.with_name("real.exe")} "$@"\n')
        program.chmod(0o755)


def check_wsl(linux, program, python, env):
    with PcmServer((120, 14)) as server:
        env |= WINE | {"ERGTOP_PCM": server.address}
        linux.path = program
        stream = linux.follow(env=env)
        assert draws(stream, (120, 14))["cpus"][0]["whole_host"]
        stream.stop()
        assert run(*linux.prefix, python, "-c", WATTS, env=linux.env(env)) == "True\n"


def test_the_linux_wheel_finds_its_ergtop_exe(linux, tmp_path):
    scripts = fresh_environment(tmp_path / "venv", released("-*manylinux*_x86_64.whl"))
    lend_interop(tmp_path / "venv")
    (tmp_path / "link").symlink_to(scripts / "ergtop")  # as pipx and uv make
    check_wsl(linux, tmp_path / "link", scripts / "python", {})


def test_the_linux_archive_finds_its_ergtop_exe(linux, tmp_path):
    home = unpacked("linux-x86_64", tmp_path)
    lend_interop(home)
    library = {"PYTHONPATH": ROOT / "python", "ERGTOP_LIBRARY": home / "lib/libergtop.so.1"}
    check_wsl(linux, home / "bin/ergtop", sys.executable, library)
