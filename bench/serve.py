"""Measures `ergtop serve` beside nvitop-exporter on the stand-in driver; prints Markdown.

Both sample once a second and serve whole command lines. Scrapes are further apart than frames, so
each of ours renders a page afresh. None asks for gzip, which only the peer would spend time on.
"""

import argparse
import contextlib
import socket
import statistics
import sys
import time
from typing import Any

import measuring
from harness.serving import Metrics, Server, nvitop_exporter
from measuring import BenchError, Figures, Scene
from run import ERGTOP, GPUS, Medians, interleave, print_table, rounded, staged

PEER = "nvitop-exporter"
# Flags, and the series that stand for a GPU and a process.
NVITOP_NAMES = ("gpu_power_usage_W", "process_info_info")
PROGRAMS = {
    "`ergtop serve`": ([], ("ergtop_gpu_power_watts", "ergtop_process_info")),
    "`ergtop serve --metrics nvitop`": (["--metrics", "nvitop"], NVITOP_NAMES),
    PEER: ([], NVITOP_NAMES),
}
HEADINGS = {
    "scrape_ms": "Scrape, ms",
    "cpu_ms_per_s": "CPU, ms/s",
    "peak_mib": "Peak memory, MiB",
    "series": "Series",
    "refreshes_per_s": "Refreshes/s",
}
LIMITS = {"scrape_ms": 1 / 10, "cpu_ms_per_s": 1 / 10, "peak_mib": 1 / 3}


def start(scene: Scene, name: str) -> Any:  # noqa: ANN401
    if name == PEER:
        return nvitop_exporter(scene.env, 1)
    return Server([ERGTOP, "serve"], scene.env, "--interval", 1, "--arguments", *PROGRAMS[name][0])


def scrape(port: int, room: memoryview) -> tuple[float, str]:
    """From connecting to the last byte, on a bare socket so that the client adds little."""
    started, length = time.perf_counter(), 0
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))
        connection.sendall(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n")
        while received := connection.recv_into(room[length:]):
            length += received
        elapsed_s = time.perf_counter() - started
    return elapsed_s, str(room[:length], "utf-8").partition("\r\n\r\n")[2]


def is_complete(scene: Scene, name: str, metrics: Any) -> bool:  # noqa: ANN401
    gpus, processes = (metrics.all(series) for series in PROGRAMS[name][1])
    pids = {one.labels["pid"] for one in processes if "train.py" in one.labels.get("command", "")}
    return len(gpus) == GPUS and pids == scene.pids


def watch(scene: Scene, name: str, options: argparse.Namespace) -> Figures:
    room = memoryview(bytearray(b" " * (32 << 20)))
    with contextlib.closing(start(scene, name)) as server:
        pid = server.process.pid

        def totals() -> Figures:
            return {
                "cpu_ms_per_s": measuring.family_cpu_s(pid) * 1000,
                "refreshes_per_s": scene.machine.calls(measuring.REFRESH_CALL, gpu=0),
            }

        time.sleep(options.settle_s)
        server.metrics(lambda metrics: is_complete(scene, name, metrics))
        first, started = totals(), time.monotonic()
        scrapes = []
        for _ in range(options.scrapes):
            time.sleep(options.gap_s)
            scrapes.append(scrape(server.port, room))
        last, elapsed_s = totals(), time.monotonic() - started
        figures = {key: (last[key] - first[key]) / elapsed_s for key in first}
        figures["peak_mib"] = measuring.family_peak_mib(pid)
    pages = [Metrics(text) for _, text in scrapes]
    if not all(is_complete(scene, name, page) for page in pages) or not figures["refreshes_per_s"]:
        raise BenchError(f"{name} did not keep serving every GPU and process")
    scrape_ms = statistics.median(seconds for seconds, _ in scrapes) * 1000
    return figures | {"scrape_ms": scrape_ms, "series": len(pages[-1].series)}


def measure(processes: int, options: argparse.Namespace) -> Medians:
    print(f"Measuring with {processes} processes", file=sys.stderr)
    with staged(processes, 0) as scene:
        return interleave(list(PROGRAMS), options.repeats, lambda name: watch(scene, name, options))


def print_results(results: dict[int, Medians]) -> None:
    rows = []
    for name in (name for name in PROGRAMS if name != PEER):
        for key, limit in LIMITS.items():
            ratios = [one[name][key] / one[PEER][key] for one in results.values()]
            cells = [f"{ratio:.3f}" + ("" if ratio <= limit else " **missed**") for ratio in ratios]
            rows.append([f"{name} / {PEER}: {HEADINGS[key].split(',')[0]}", f"{limit:.2f}", *cells])
    print_table("Targets", ["Ratio", "At most", *(f"{count} processes" for count in results)], rows)
    rows = [
        [name, str(count), *(rounded(figures[key]) for key in HEADINGS)]
        for count, medians in results.items()
        for name, figures in medians.items()
    ]
    print_table("Serving", ["Program", "Processes", *HEADINGS.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer and shorter runs")
    add("--processes", type=int, nargs="+", default=[64, 640], help="how many use the GPUs")
    add("--repeats", type=int, default=3, help="runs of each program")
    add("--scrapes", type=int, default=7, help="in each run")
    add("--gap-s", type=float, default=2.13, help="time between them; more than a frame's")
    add("--settle-s", type=float, default=3, help="time left for a server to start")
    # `make bench` gives every benchmark the same ARGS.
    if parser.parse_known_args()[0].quick:
        parser.set_defaults(repeats=1, scrapes=3, settle_s=2)
    options = parser.parse_known_args()[0]
    if min(*options.processes, options.repeats, options.scrapes) < 1 or options.gap_s <= 1:
        parser.error("it takes a process, a repeat, a scrape, and a gap of more than 1 s")
    try:
        results = {count: measure(count, options) for count in options.processes}
    except BenchError as error:
        sys.exit(f"bench: {error}")
    print(
        f"{GPUS} stand-in GPUs, sampled once a second and scraped every {options.gap_s:g} s. "
        f"Medians of {options.repeats} runs of {options.scrapes} scrapes."
    )
    print_results(results)


if __name__ == "__main__":
    main()
