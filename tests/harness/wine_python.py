"""Windows's Python under Wine: harness.wine's fixtures, and `python` over again.

A test module takes them with `from harness.wine_python import *`.
"""

import contextlib
import os
from pathlib import Path

import pytest

from harness.program import ROOT
from harness.python import PACKAGES, Python
from harness.wine import BUILD, STANDIN, Image, children, ergtop, machine, windows_path, wine

__all__ = ["children", "ergtop", "machine", "python", "wine"]

HOME = Path(os.environ.get("WINDOWS_PYTHON", ROOT / "build/windows-python")).resolve()


class WindowsPython(Python):
    """Loads ergtop.dll as it was built or, on a simulated machine, a copy that imports ntsim."""

    def __init__(self, program, machine, folder):
        super().__init__(program, folder)
        self._machine = machine
        self.argv = ["wine", HOME / "python.exe"]
        (folder / "ntsim.dll").symlink_to(STANDIN / "ntsim.dll")

    def env(self, changes=None):
        library = self._folder / ("simulated.dll" if self._machine.simulated else "ergtop.dll")
        if not library.exists():
            image = Image(BUILD / "ergtop.dll")
            if self._machine.simulated:
                image.rename_import("ntdll.dll", "ntsim.dll")
            library.write_bytes(image.data)
        ours = {
            "ERGTOP_LIBRARY": windows_path(library),
            "PYTHONPATH": windows_path(PACKAGES),
            "WINEPATH": windows_path(HOME / "Library/bin"),
        }
        return self._program.env(ours | (changes or {}))


@pytest.fixture
def python(ergtop, machine, tmp_path_factory):
    if not (HOME / "python.exe").exists():
        pytest.fail(f"no Python for Windows in {HOME}: run `make windows-python`")
    folder = tmp_path_factory.mktemp("python")
    with contextlib.closing(WindowsPython(ergtop, machine, folder)) as interpreter:
        yield interpreter
