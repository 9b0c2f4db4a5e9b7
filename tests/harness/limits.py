"""Finding the guards and journals that belong to one test."""

import contextlib
import os
import signal
from pathlib import Path

from harness.program import wait_for


def journals(ergtop):
    return sorted(Path(ergtop.env()["ERGTOP_LOCK_DIR"]).glob("*.limit"))


def guards(ergtop):
    """A guard's arguments name this test's own sysfs folder."""
    wanted = b"limit-guard\0--\0" + os.fsencode(ergtop.env()["ERGTOP_SYSFS"]) + b"\0"
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [int(path.parent.name)] * (wanted in path.read_bytes())
    return found


def kill_guard(pid):
    def has_ended():
        with contextlib.suppress(OSError):
            return not Path(f"/proc/{pid}/cmdline").read_bytes()
        return True

    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    wait_for(has_ended, "the guard's end")


def wait_for_guards(ergtop):
    wait_for(lambda: not guards(ergtop), "the guards' end")
