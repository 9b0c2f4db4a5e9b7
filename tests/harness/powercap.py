"""A sysfs tree with RAPL zones, laid out as the kernel does it. Pass `root` as --sysfs.

    rapl = Powercap(tmp_path / "sys")
    package = rapl.zone("0", "package-0", watts=120)
    rapl.zone("0:0", "dram", watts=15)
    with rapl.running():  # or by hand: package.add(joules=5)
        ...

A counter that has never moved is no reading.
"""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

RANGE_UJ = 262_143_328_850
VENDORS = {"intel": "0000", "amd": "0002"}
# A prefix under which file modes bind root too.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []


@functools.cache
def _in_memory():
    """A folder for counts that move: a busy disk can hold a write up for over a second."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None))
    atexit.register(shutil.rmtree, folder)
    return folder


class Zone:
    def __init__(self, folder, watts, start_uj, range_uj):
        self.folder, self.watts, self.range_uj = folder, watts, range_uj
        self.file = folder / "energy_uj"
        if watts:  # the link leads nowhere in a Namespace, which has no /dev/shm
            self.file = Path(tempfile.mkdtemp(dir=_in_memory()), "energy_uj")
            (folder / "energy_uj").symlink_to(self.file)
        self.mode = 0o444
        self.total_uj = start_uj
        self.add(0)

    def add(self, joules):
        self.total_uj += round(joules * 1e6)
        draft = self.file.with_name("draft")
        draft.write_text(f"{self.total_uj % self.range_uj}\n")
        draft.chmod(self.mode)
        draft.replace(self.file)

    def chmod(self, mode):
        """Root reads even mode 0: run the program under `WITHOUT_PRIVILEGE`."""
        self.mode = mode
        self.file.chmod(mode)


class Powercap:
    def __init__(self, root, vendor="intel"):
        self.root, self.zones = root, []
        self.links = root / "class/powercap"
        self.links.mkdir(parents=True, exist_ok=True)
        self.cpus = root / "devices/system/cpu"
        self.cpus.mkdir(parents=True, exist_ok=True)
        if vendor:
            alias = f"cpu:type:x86,ven{VENDORS[vendor]}fam0006mod008F:feature:,0000,0001\n"
            (self.cpus / "modalias").write_text(alias)

    def zone(self, number, name, watts=0, *, driver="intel-rapl", start_uj=None, range_uj=RANGE_UJ):
        """`number` is such as "0", or "0:1" for a zone within that."""
        folder = self.root / "devices/virtual/powercap" / driver
        steps = number.split(":")
        for depth in range(len(steps) + 1):
            if depth:
                folder /= ":".join([driver, *steps[:depth]])
            folder.mkdir(parents=True, exist_ok=True)
            if not (self.links / folder.name).exists():
                (self.links / folder.name).symlink_to("../.." / folder.relative_to(self.root))
        (folder / "name").write_text(f"{name}\n")
        (folder / "max_energy_range_uj").write_text(f"{range_uj}\n")
        if start_uj is None:
            start_uj = 7_000_000_123 * (len(self.zones) + 1)
        self.zones.append(Zone(folder, watts, start_uj, range_uj))
        return self.zones[-1]

    def place(self, cpu, package):
        folder = self.cpus / f"cpu{cpu}/topology"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "physical_package_id").write_text(f"{package}\n")

    @contextlib.contextmanager
    def running(self, step_s=0.005):
        """Each zone draws its `watts`. On a busy machine the counts can lag the clock."""
        stop = threading.Event()

        def run():
            before = time.monotonic()
            while not stop.wait(step_s):
                now = time.monotonic()
                for zone in self.zones:
                    if zone.watts:
                        zone.add(zone.watts * (now - before))
                before = now

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()
