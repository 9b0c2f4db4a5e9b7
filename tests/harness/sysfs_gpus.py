"""Small sysfs trees with AMD, Intel and Jetson GPUs, and real processes that use them.

Files are rewritten in place, as ergtop keeps them open. The figures are made up, and all differ.
"""

import contextlib
import ctypes
import os
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30


def write(path, content):
    """A reader never finds the file empty, as it would after a truncation."""
    data = content if isinstance(content, bytes) else f"{content}\n".encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    os.pwrite(descriptor, data, 0)
    os.ftruncate(descriptor, len(data))
    os.close(descriptor)


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)


def _struct(*fields):
    """From "name", "name*count" and ("name", type), with C's alignment."""

    def member(field):
        name, kind = field if isinstance(field, tuple) else (field, ctypes.c_uint16)
        name, _, count = name.partition("*")
        return name, kind * int(count) if count else kind

    return type("Metrics", (ctypes.Structure,), {"_fields_": [*map(member, ("header*2", *fields))]})


U32, U64 = ctypes.c_uint32, ctypes.c_uint64
_ENERGY = (("energy", U64), ("clock", U64))
_LINK = ("lanes", "speed")
_INSTINCT = ("hotspot", "memory_c", "vr_c", "power", "gfx", "umc")
_HELD = [(name, U32) for name in ("cycles", "prochot", "ppt", "socket", "vr", "hbm", "locks")]
_CARD = (
    *("edge", "hotspot", "memory_c", "vr_c*3", "gfx", "umc", "mm", "power", *_ENERGY),
    *("means*7", "clocks*3", "vclk", "more_clocks*3", ("chip_throttle", U32), "fan", *_LINK),
    *("padding", ("activity*2", U32), "hbm_c*4", ("firmware_clock", U64)),
)
_APU = (
    *("temperatures*12", "activity*2", ("clock", U64), "powers*12", "clocks*22"),
    *(("chip_throttle", U32), "fan", "padding*3"),
)
_OLD_INSTINCT = (*_ENERGY, ("chip_throttle", U32), ("locks", U32), *_LINK)

# The members of the kernel's structs in order, as far as ergtop reads them.
LAYOUTS = {
    (1, 0): _struct(
        *(("clock", U64), "edge", "hotspot", "memory_c", "vr_c*3", "gfx", "umc", "mm", "power"),
        *(("narrow_energy", U32), "clocks*14", ("chip_throttle", U32), "fan", "narrow_link"),
    ),
    (1, 2): _struct(*_CARD),
    (1, 3): _struct(*_CARD, "voltages*4", ("throttle", U64)),
    (1, 4): _struct(*_INSTINCT, "vcn*4", *_OLD_INSTINCT),
    (1, 5): _struct(*_INSTINCT, "vcn*4", "jpeg*32", *_OLD_INSTINCT),
    (1, 6): _struct(*_INSTINCT, *_ENERGY, *_HELD, *_LINK),
    (1, 7): _struct(*_INSTINCT, ("bandwidth", U64), *_ENERGY, *_HELD, *_LINK),
    (1, 8): _struct(*_INSTINCT, ("bandwidth", U64), *_ENERGY, *_HELD, *_LINK),
    (2, 0): _struct(("clock", U64), *_APU[:2], *_APU[3:]),
    (2, 1): _struct(*_APU),
    (2, 2): _struct(*_APU, ("throttle", U64)),
    (3, 0): _struct(
        *("temperatures*19", "activity*30", ("clock", U64), ("socket_mw", U32), "ipu_mw"),
        *(("powers*4", U32), "more_powers*19", "clocks*26"),
        *((name, U32) for name in ("prochot", "ppt", "fast", "slow", "core", "socket", "vr")),
    ),
}


def tagged_metrics(*attributes):
    """Revision 1.9. Each attribute is an id, a unit, a code of `struct`'s, and the values."""
    body = struct.pack("<i", len(attributes))
    for number, unit, code, *values in attributes:
        tag = unit << 24 | "BbHhIiQq".index(code) << 20 | number << 10 | len(values)
        body += struct.pack(f"<Q{len(values)}{code}", tag, *values)
    return struct.pack("<HBB", len(body) + 4, 1, 9) + body


def gpu_metrics(revision, **figures):
    """What is not given is all ones, which means absent."""
    layout = LAYOUTS[revision]
    metrics = layout.from_buffer_copy(b"\xff" * ctypes.sizeof(layout))
    for name, figure in figures.items():
        if hasattr(layout, name):
            setattr(metrics, name, figure)
    return struct.pack("<HBB", ctypes.sizeof(layout), *revision) + bytes(metrics)[4:]


class Card:
    def __init__(self, root, number, driver, pci_id, address):
        self.driver, self.address = driver, address
        self.folder = root / f"class/drm/card{number}"
        self.device = self.folder / "device"
        self.hwmon = self.device / f"hwmon/hwmon{number + 3}"
        self.minor = 400 + number  # far from those of a real card in this machine
        self.node = f"/dev/dri/renderD{self.minor}"
        self.kfd_id = None
        (self.device / f"drm/renderD{self.minor}").mkdir(parents=True)
        (root / f"class/drm/card{number}-DP-1").mkdir()
        write(self.device / "uevent", f"DRIVER={driver}\nPCI_ID={pci_id}\nPCI_SLOT_NAME={address}")
        self.sleep(False)

    def sleep(self, asleep=True):
        write(self.device / "power/runtime_status", "suspended" if asleep else "active   ")

    def fdinfo(self, client, **keys):
        """A key's underscores stand for dashes."""
        keys = {"driver": self.driver, "client_id": client, "pdev": self.address} | keys
        lines = (f"drm-{key.replace('_', '-')}:\t{value}" for key, value in keys.items())
        return "\n".join(["pos:\t0", "flags:\t02100002", *lines])


class Sysfs:
    """Pass `root` as --sysfs."""

    def __init__(self, root):
        self.root, self.cards = Path(root), []
        self.kfd = self.root / "class/kfd/kfd"
        self._kfd_nodes = 0

    def card(self, driver, pci_id, address):
        self.cards.append(Card(self.root, len(self.cards), driver, pci_id, address))
        return self.cards[-1]

    def radeon(self, address="0000:03:00.0", pci_id="1002:744C"):
        card = self.card("amdgpu", pci_id, address)
        write_all(
            card.device,
            {
                **{"product_name": "Radeon Test", "unique_id": f"a1b2c3d4e5f600{address[5:7]}"},
                **{"gpu_busy_percent": 37, "mem_busy_percent": 12, "vcn_busy_percent": 3},
                **{"mem_info_vram_used": 200 * MIB, "mem_info_vram_total": 24 * GIB},
                **{"mem_info_gtt_used": 70 * MIB, "mem_info_gtt_total": 32 * GIB},
                "pp_dpm_sclk": "S: 19Mhz\n0: 500Mhz\n1: 1820Mhz *\n2: 2526Mhz",
                "pp_dpm_mclk": "0: 96Mhz\n1: 772Mhz *\n2: 1249Mhz",
                "gpu_metrics": gpu_metrics((1, 3), energy=0, throttle=1, lanes=8, speed=160),
            },
        )
        write_all(
            card.hwmon,
            {
                **{"power1_average": 120_000_000, "power1_cap": 303_000_000},
                **{"freq1_input": 1_821_000_000, "freq2_input": 773_000_000},
                **{"fan1_input": 1400, "pwm1": 102, "temp1_input": 51_000, "temp1_label": "edge"},
                **{"temp2_input": 63_000, "temp2_label": "junction", "temp2_crit": 110_000},
                **{"temp3_input": 58_000, "temp3_label": "mem"},
            },
        )
        return card

    def apu(self, address="0000:c4:00.0"):
        card = self.card("amdgpu", "1002:1FFF", address)
        metrics = gpu_metrics((2, 2), throttle=0)
        write_all(card.device, {"gpu_busy_percent": 0, "gpu_metrics": metrics})
        write_all(card.device, {"mem_info_vram_used": 90 * MIB, "mem_info_vram_total": 2 * GIB})
        write_all(card.hwmon, {"power1_input": 20_000_000, "temp1_input": 41_000})
        return card

    def arc(self, driver="xe", address="0000:09:00.0"):
        card = self.card(driver, "8086:E2FF", address)
        write_all(card.hwmon, {"energy1_input": 10**12, "power1_max": 190_000_000})
        write(card.hwmon / "fan1_input", 1100)
        if driver == "i915":
            write(card.hwmon / "temp1_input", 47_000)
            write_all(card.folder, {"gt_act_freq_mhz": 1650, "gt_RP0_freq_mhz": 2850})
            throttle = card.folder / "gt/gt0"
            write_all(throttle, {"throttle_reason_status": 1, "throttle_reason_pl1": 1})
            return card
        write_all(card.hwmon, {"energy1_label": "card", "energy2_label": "pkg", "energy2_input": 7})
        write_all(card.hwmon, {"temp2_label": "pkg", "temp2_input": 47_000})
        write_all(card.hwmon, {"temp3_label": "vram", "temp3_input": 52_000})
        write_all(
            card.device / "tile0/gt0/freq0",
            {"act_freq": 1650, "rp0_freq": 2850, "throttle/status": 1, "throttle/reason_pl1": 1},
        )
        return card

    def intel_graphics(self):
        card = self.card("i915", "8086:A7FF", "0000:00:02.0")
        write(card.folder / "gt_act_freq_mhz", 300)
        return card

    def give_rocm(self, card, minor=None):
        """ROCm counts cards, and their partitions, in the order in which this is called."""
        write_all(self.kfd / "topology/nodes/0", {"gpu_id": 0, "properties": "simd_count 0"})
        (self.kfd / "proc").mkdir(exist_ok=True)
        self._kfd_nodes += 1
        card.kfd_id = 4000 + self._kfd_nodes
        properties = (
            f"simd_count 400\nsimd_per_cu 4\nlocation_id {int(card.address[5:7], 16) << 8}\n"
            f"domain 0\ndrm_render_minor {minor or card.minor}"
        )
        node = self.kfd / f"topology/nodes/{self._kfd_nodes}"
        write_all(node, {"gpu_id": card.kfd_id, "properties": properties})

    def compute(self, card, host_pid, size, busy_units=None, pasid=0):
        files = {"pasid": pasid, f"vram_{card.kfd_id}": size}
        if busy_units is not None:
            files[f"stats_{card.kfd_id}/cu_occupancy"] = busy_units
        write_all(self.kfd / f"proc/{host_pid}", files)

    def jetson(self, *rails, chip="17000000.gpu"):
        """Each rail is a name and its milliamps, at 5 V. Returns the GPU's folder."""
        devfreq = self.root / "class/devfreq" / chip
        write_all(devfreq, {"cur_freq": 624_750_000, "max_freq": 1_020_000_000})
        if chip != "gpu-gpc-0":
            write_all(devfreq / "device", {"load": 437, "power/runtime_status": "active   "})
        write(self.root / "firmware/devicetree/base/model", b"NVIDIA Jetson Test Kit\0")
        for number, (kind, degrees) in enumerate([("cpu", 61_000), ("gpu", 48_500)]):
            zone = self.root / f"class/thermal/thermal_zone{number}"
            write_all(zone, {"type": f"{kind}-thermal", "temp": degrees})
        monitor = self.root / "bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
        for n, (name, ma) in [*enumerate(rails, 1), (7, ("sum of shunt voltages", 9))]:
            write_all(monitor, {f"in{n}_label": name, f"in{n}_input": 5000, f"curr{n}_input": ma})
        return devfreq / "device"


@contextlib.contextmanager
def ticking(step):
    """Calls `step` with the seconds that have passed, every few milliseconds."""
    began, done = time.monotonic(), threading.Event()

    def run():
        while not done.wait(0.004):
            step(time.monotonic() - began)

    step(0)
    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


_USER = """
import os, sys
print(os.getpid(), flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
"""


class User:
    """A real process in a Namespace. It opens files that stand for nodes, and a folder of ours is
    mounted over its fdinfo, so that it says what a driver would."""

    def __init__(self, namespace, folder):
        self._namespace = namespace
        self.fdinfo = folder
        folder.mkdir(parents=True)
        self._process = subprocess.Popen(
            [*namespace.prefix, sys.executable, "-ISc", _USER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.pid = int(self._process.stdout.readline())
        self.lend(self.pid)

    def lend(self, pid):
        self._namespace.bind(self.fdinfo, f"/proc/{pid}/fdinfo")

    def ask(self, expression):
        print(expression, file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip()

    def open(self, path, fdinfo="", descriptor=50):
        self.say(fdinfo, descriptor)
        self.ask(f"[os.dup2(d := os.open({path!r}, os.O_RDONLY), {descriptor}), os.close(d)]")

    def say(self, fdinfo, descriptor=50):
        # Replaced whole: ergtop opens it afresh for each reading.
        write(self.fdinfo / "new", fdinfo)
        (self.fdinfo / "new").rename(self.fdinfo / str(descriptor))

    def close(self):
        self._process.communicate()


def make_nodes(namespace, *cards):
    subprocess.run([*namespace.prefix, "mkdir", "-p", "/dev/dri"], check=True)
    for path in ("/dev/kfd", *(card.node for card in cards)):
        namespace.create(path)


class Watch:
    """Tells which of some files anybody has opened or read, through inotify."""

    ACCESS, OPEN = 0x1, 0x20

    def __init__(self, paths):
        libc = ctypes.CDLL(None, use_errno=True)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        mask = self.ACCESS | self.OPEN
        self._paths = {libc.inotify_add_watch(self._events, bytes(p), mask): p for p in paths}
        assert self._paths and -1 not in self._paths, os.strerror(ctypes.get_errno())

    def touched(self):
        """Since the last call."""
        found = set()
        with contextlib.suppress(BlockingIOError):
            while True:
                events = struct.iter_unpack("iIII", os.read(self._events, 1 << 16))
                found |= {self._paths[watch] for watch, *_ in events}
        return found

    def close(self):
        os.close(self._events)
