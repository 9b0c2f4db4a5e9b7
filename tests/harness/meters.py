"""Windows's energy meters and Intel's pcm-sensor-server, as the tests stand in for them."""

import http.server
import struct
import threading

from harness.wine import windows_path

INTEL = {
    "RAPL_Package0_PKG": 45,
    "RAPL_Package0_DRAM": 3,
    "RAPL_Package0_PP0": 31,
    "RAPL_Package0_PP1": 2,
}


def _name(text):
    wide = f"{text}\0".encode("utf-16-le")
    return struct.pack("<H", len(wide)) + wide


def add_meters(machine, *devices, version=2, step_ms=0):
    """Each device maps its channels' names to their watts. In version 1 it has one channel."""
    maker = struct.pack("<32s32sH", "Maker".encode("utf-16-le"), "PPM".encode("utf-16-le"), 1)
    unit, paths = struct.pack("<I", 0), []
    for channels in devices:
        if version == 1:
            metadata = unit + maker + _name(*channels)
        else:
            metadata = maker + struct.pack("<H", len(channels))
            metadata += b"".join(unit + _name(name) for name in channels)
        milliwatts = [1000 * watts for watts in channels.values()] + [0] * (16 - len(channels))
        head = struct.pack("<4I16q", version, len(metadata), len(channels), step_ms, *milliwatts)
        paths.append(machine.folder / f"meter{len(paths)}")
        paths[-1].write_bytes(head + metadata)
    machine.simulate("meter", *map(windows_path, paths))


def add_counters(machine, channels):
    machine.simulate("energy", *((1000 * watts, name) for name, watts in channels.items()))


class _PcmHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        wanted = self.headers["Accept"].replace(" ", "") == "text/plain;version=0.0.4"
        body = server.page().encode() if wanted and self.path == "/persecond" else b"<html>"
        self.send_response(server.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class PcmServer(http.server.ThreadingHTTPServer):
    """`sockets` has a pair of watts for each: the package's, and its memory's."""

    INTERVAL_S = 1.25

    def __init__(self, *sockets):
        super().__init__(("127.0.0.1", 0), _PcmHandler)
        self.sockets, self.status, self.paths = sockets, 200, []
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def page(self):
        lines = [f"Measurement_Interval_in_us {round(self.INTERVAL_S * 1e6)}"]
        rows = {f'socket="{number}"': watts for number, watts in enumerate(self.sockets)}
        rows['aggregate="system"'] = [sum(each) for each in zip(*self.sockets, strict=True)]
        for label, (package_w, dram_w) in rows.items():
            lines.append(f"# Uncore Counters {label}")
            for name, watts in (("Package", package_w), ("PP0", package_w / 2), ("DRAM", dram_w)):
                joules = watts * self.INTERVAL_S
                lines.append(f'{name}_Joules_Consumed{{{label},source="uncore"}} {joules:g}')
        return "\n".join(lines) + "\n"
