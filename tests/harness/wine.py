"""The Windows build under Wine: the fixtures `machine`, `children` and `ergtop` over again.

A test module takes them with `from harness.wine import *`. All tests share one Wine prefix, whose
server ends by itself a few seconds after the last of them.
"""

import contextlib
import fcntl
import os
import shlex
import shutil
import struct
import subprocess
from dataclasses import dataclass

import pytest

from harness.program import PATIENCE_S, ROOT, Program, scrubbed_environment
from harness.standin import Machine, exported, matches

__all__ = ["children", "ergtop", "machine", "wine"]

BUILD = ROOT / "build/windows"
STANDIN = BUILD / "standin"
PREFIX = BUILD / "wine"
NVSMI = "NVIDIA Corporation/NVSMI"

WINE = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    # No offer to download anything, no debugger after a crash, no entries in the user's menus.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
    "DISPLAY": "",
    "WAYLAND_DISPLAY": "",
    "LC_ALL": "C.UTF-8",
}
_QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def environment(changes=None):
    return scrubbed_environment() | WINE | (changes or {})


class Image:
    """The tables of imports and exports in a 64-bit Windows program or DLL."""

    def __init__(self, path):
        self.data = bytearray(path.read_bytes())
        header = self._number(0x3C)
        count, optional_bytes = struct.unpack_from("<H12xH", self.data, header + 6)
        sections = range(header + 24 + optional_bytes, len(self.data), 40)[:count]
        self._sections = [struct.unpack_from("<12xI4xI", self.data, at) for at in sections]
        self._exports, self._imports = self._number(header + 136), self._number(header + 144)

    def imports(self):
        """Each DLL's name, and where that stands."""
        found, at = {}, self._place(self._imports) + 12
        while address := self._number(at):
            found[self._text(address)] = self._place(address)
            at += 20
        return found

    def exports(self):
        """Each function's name, and where its address stands."""
        count, *tables = struct.unpack_from("<24x4I", self.data, self._place(self._exports))
        functions, names, ordinals = map(self._place, tables)
        return {
            self._text(self._number(names + 4 * i)): functions + 4 * ordinal
            for i, ordinal in enumerate(struct.unpack_from(f"<{count}H", self.data, ordinals))
        }

    def hide(self, names):
        places = self.exports()
        for name in names:
            struct.pack_into("<I", self.data, places[name], 0)

    def rename_import(self, old, new):
        struct.pack_into(f"{len(old)}s", self.data, self.imports()[old], new.encode())

    def _number(self, at):
        return struct.unpack_from("<I", self.data, at)[0]

    def _place(self, address):
        start, offset = max(section for section in self._sections if section[0] <= address)
        return address - start + offset

    def _text(self, address):
        at = self._place(address)
        return self.data[at : self.data.index(0, at)].decode()


def _create_prefix():
    def run(*argv):
        subprocess.run(argv, env=environment(), check=True, timeout=10 * PATIENCE_S, **_QUIET)

    shutil.rmtree(PREFIX, ignore_errors=True)
    run("wineboot", "--init")
    run("wine", "winecfg", "-v", "win10")
    # With this value there, Wine overrules our ProgramW6432.
    key = r"HKLM\Software\Microsoft\Windows\CurrentVersion"
    run("wine", "reg", "delete", key, "/v", "ProgramFilesDir", "/f")
    run("wineserver", "--wait")


@contextlib.contextmanager
def _running_prefix(folder):
    """Keeps a process in the prefix, as starting its services anew would take a second a test."""
    version = subprocess.check_output(["wine", "--version"], env=environment())
    ready = PREFIX / "ready"
    with contextlib.closing(WindowsChildren(folder)) as keepers:
        with open(BUILD / "wine.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ready.exists() or ready.read_bytes() != version:
                _create_prefix()
                ready.write_bytes(version)
            keepers.sleeping()
        yield


@dataclass
class Child:
    pid: int  # as Windows numbers it
    process: subprocess.Popen

    def kill(self):
        """Returns once Wine has seen it go."""
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)


class WindowsChildren:
    """As harness.processes.Children, with Windows processes."""

    def __init__(self, folder):
        self._folder, self._started = folder, []

    def sleeping(self, *argv, name="python.exe", env=None):
        program = self._folder / name
        if not program.exists():
            shutil.copy(STANDIN / "occupant.exe", program)
        # To Windows a command line is one text, so it may as well be quoted as on Linux.
        command = shlex.join(argv or ["python", "train.py"])
        process = subprocess.Popen(
            ["wine", program],
            env=environment({"OCCUPANT_COMMAND": command} | (env or {})),
            **_QUIET | {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
        )
        with process.stdout:
            self._started.append(Child(int(process.stdout.readline()), process))
        return self._started[-1]

    def spinning(self, *argv, name="python.exe"):
        return self.sleeping(*argv or ["python", "spin.py"], name=name, env={"OCCUPANT_SPINS": "1"})

    def protected(self, name):
        """One that refuses every attempt to open it."""
        return self.sleeping(name, name=name, env={"OCCUPANT_PROTECTED": "1"})

    @staticmethod
    def end(child):
        child.kill()

    def close(self):
        for child in self._started:
            child.process.stdin.close()
        for child in self._started:
            child.process.wait(PATIENCE_S)


class WindowsMachine(Machine):
    """Has nvml.dll in its NVSMI folder. simulate() adds what Wine lacks of Windows."""

    def __post_init__(self):
        super().__post_init__()
        self._settings = None

    @property
    def simulated(self):
        return self._settings is not None

    @property
    def system32(self):
        return self.folder / "system32"

    def simulate(self, kind=None, *lines):
        """Replaces the settings of one kind (see tests/standin/windows/README.md). Each line is a
        number, or a tuple of numbers and perhaps a text. The first call precedes any client."""
        if not self.simulated:
            self._settings = {"system_folder": [(windows_path(self.system32),)]}
            self.system32.mkdir()
            for name in ("pdh.dll", "gdi32.dll", "cfgmgr32.dll"):
                (self.system32 / name).symlink_to(STANDIN / name)
        if kind:
            self._settings[kind] = [line if isinstance(line, tuple) else (line,) for line in lines]
        draft = self.folder / "windows.new"
        draft.write_text("".join(self._setting_lines()))
        os.replace(draft, self.folder / "windows")

    def recorded(self, name):
        """What the simulation has left under this name: for a kind of call, a byte for each."""
        path = self.folder / f"windows.{name}"
        return path.read_bytes() if path.exists() else b""

    def env(self, watched=True):
        variables = dict(WINE)
        if self.simulated:
            variables["WINDOWS_STANDIN"] = windows_path(self.folder / "windows")
            variables["WINEDLLOVERRIDES"] += ";cfgmgr32,gdi32,pdh=n,b"
        if not self._has_library:
            return variables | {"ProgramW6432": windows_path(self.folder)}
        ours = super().env(watched)
        ours["ProgramW6432"] = ours.pop("LD_LIBRARY_PATH")
        return variables | {name: windows_path(path) for name, path in ours.items()}

    def _setting_lines(self):
        for kind, lines in self._settings.items():
            for line in lines:
                numbers = [str(item) for item in line if not isinstance(item, str)]
                text = "".join(item for item in line if isinstance(item, str))
                yield " ".join([kind, *numbers, *["0"] * (4 - len(numbers)), text]) + "\n"

    def _functions(self, pattern):
        found = {name for name in exported(STANDIN / "nvml.dll") if matches(name, pattern)}
        assert found, f"no function of the stand-in matches {pattern!r}"
        return found

    def _install_library(self):
        """Returns a Program Files folder."""
        programs = self.folder / f"programs-{hash(frozenset(self._hidden)):x}"
        if not programs.exists():
            image = Image(STANDIN / "nvml.dll")
            image.hide(self._hidden)
            (programs / NVSMI).mkdir(parents=True)
            (programs / NVSMI / "nvml.dll").write_bytes(image.data)
        return programs


class WindowsProgram(Program):
    """ergtop.exe as it was built or, on a simulated machine, a copy that imports ntsim.dll."""

    def __init__(self, machine, folder):
        super().__init__(machine, folder)
        self.path = folder / "ergtop"
        self.path.write_text('#!/bin/sh\nexec wine "$0.exe" "$@"\n')
        self.path.chmod(0o755)
        (folder / "ntsim.dll").symlink_to(STANDIN / "ntsim.dll")
        self._simulated = None

    def env(self, changes=None):
        if self._simulated != self._machine.simulated:
            self._simulated = self._machine.simulated
            image = Image(BUILD / "ergtop.exe")
            if self._simulated:
                image.rename_import("ntdll.dll", "ntsim.dll")
            (self._folder / "ergtop.exe").write_bytes(image.data)
        return super().env({"ERGTOP_SYSFS": None} | (changes or {}))


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    if not (STANDIN / "nvml.dll").exists():
        pytest.fail(f"no stand-in under {BUILD}: run `make test-windows`")
    with _running_prefix(tmp_path_factory.mktemp("keeper")):
        yield


@pytest.fixture
def machine(wine, tmp_path_factory):
    return WindowsMachine(tmp_path_factory.mktemp("machine"), STANDIN)


@pytest.fixture
def children(wine, tmp_path_factory):
    with contextlib.closing(WindowsChildren(tmp_path_factory.mktemp("children"))) as started:
        yield started


@pytest.fixture
def ergtop(machine, tmp_path_factory):
    with contextlib.closing(WindowsProgram(machine, tmp_path_factory.mktemp("ergtop"))) as program:
        yield program
