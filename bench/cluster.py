"""Measures `ergtop cluster` on the real Prometheus with 10 and 1,000 nodes; prints Markdown.

Each node is one scrape of `ergtop serve --demo` under another host name, cut down to the metrics
that `cluster` reads. Prometheus itself counts the queries. The peer is a client that only fetches
the GPU and process series among them, and parses nothing.
"""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measuring
from harness.program import scrubbed_environment
from harness.prometheus import Prometheus
from harness.scripted_server import ScriptedServer, whole
from harness.serving import Server
from measuring import BenchError
from run import ERGTOP, print_table

SCRAPE_S = 15
PATIENCE_S = 180
# So that two cores can scrape them all.
KEPT = (
    "ergtop_(frame_|host_info|simulated|driver_broken|interval|watched|process_(info|gpu_m|power)"
    "|gpu_(info|state|activity|utilization|memory_(used|total)|power_watts))"
)
ALL_SERIES = '{__name__=~"ergtop_(gpu|process)_.*"}'


def demo_page() -> str:
    with contextlib.closing(Server([ERGTOP, "serve"], scrubbed_environment(), "--demo")) as server:
        metrics = server.metrics(lambda page: page.all("ergtop_user_energy_joules_total"))
    return "".join(line for line in metrics.text.splitlines(True) if re.match(KEPT, line))


@contextlib.contextmanager
def cluster_of(count: int, page: str) -> Iterator[Any]:
    def answer(request: str) -> list[bytes]:
        name = request.split(" ")[1].strip("/")
        text = re.sub(r'\{host="[^"]*"', f'{{host="{name}"', page, count=1)
        text = re.sub(r"(?<=\nergtop_frame_timestamp_seconds ).*", str(time.time()), "\n" + text)
        return list(whole(text.encode(), content_type="text/plain"))

    with ScriptedServer(answer) as nodes, tempfile.TemporaryDirectory() as folder:
        nodes.socket.listen(256)
        names = (f"node{number}" for number in range(count))
        targets = [
            {
                "targets": [nodes.address],
                "labels": {"__metrics_path__": f"/{name}", "instance": name},
            }
            for name in names
        ]
        interval_s = SCRAPE_S if count > 100 else 2
        started = Prometheus(Path(folder), (), interval_s, {"static_configs": targets})
        with contextlib.closing(started) as prometheus:
            deadline = time.monotonic() + PATIENCE_S
            while not prometheus.query(f"sum(up) == {count}"):
                if time.monotonic() > deadline:
                    raise BenchError(f"Prometheus did not scrape all {count} nodes")
                time.sleep(1)
            yield prometheus


def fetch(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return bytes(reply.read())


def queries_so_far(url: str) -> int:
    pattern = r'^prometheus_http_requests_total\{.*handler="/api/.*\} (\d+)'
    return sum(map(int, re.findall(pattern, fetch(f"{url}/metrics").decode(), re.M)))


def draw(url: str, count: int) -> tuple[float, int, float, float]:
    """Seconds to the whole screen, its queries, and our CPU seconds and peak MiB."""
    before, started = queries_so_far(url), time.monotonic()
    command = [str(ERGTOP), "cluster", "--prometheus", url, "--interval", "3600"]
    command += ["--timeout", str(PATIENCE_S)]
    with contextlib.closing(measuring.Screen(command, scrubbed_environment())) as screen:
        while b"LIVE" not in b"".join(chunk.data for chunk in screen.chunks):
            if time.monotonic() - started > PATIENCE_S:
                raise BenchError("the screen stayed empty")
            screen.watch(0.005)
        elapsed_s, pid = time.monotonic() - started, screen.process.pid
        screen.watch(0.3)
        if not re.search(rf"{count} nodes(?s:.*)node1 ", measuring.replay(screen.chunks)[-1]):
            raise BenchError(f"the screen did not show {count} nodes")
        usage = measuring.own_cpu_s(pid), measuring.family_peak_mib(pid)
    return elapsed_s, queries_so_far(url) - before, *usage


def fetch_all(url: str) -> float:
    started = time.monotonic()
    fetch(f"{url}/api/v1/query?query={urllib.parse.quote(ALL_SERIES)}")
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of each size")
    parser.add_argument("--nodes", type=int, nargs="+", default=[10, 1000], help="the sizes")
    options = parser.parse_known_args()[0]
    page, counts = demo_page(), set()
    gpus = page.count("ergtop_gpu_info{")
    rows = []
    for count in options.nodes:
        with cluster_of(count, page) as prometheus:
            runs = [
                (*draw(prometheus.url, count), fetch_all(prometheus.url))
                for _ in range(1 if options.quick else 3)
            ]
        counts |= {run[1] for run in runs}
        time_s, queries, cpu_s, peak_mib, peer_s = map(statistics.median, zip(*runs, strict=True))
        figures = [f"{time_s:.2f}", f"{cpu_s:.2f}", f"{peak_mib:.0f}", f"{time_s / peer_s:.2f}"]
        rows.append([f"{count:,}", f"{queries:g}", *figures])
    print_table(
        f"`ergtop cluster` on simulated nodes of {gpus} GPUs, from start to the whole screen",
        ["Nodes", "Queries", "Time, s", "Our CPU, s", "Peak memory, MiB", "Of fetching all series"],
        rows,
    )
    if len(counts) != 1:
        raise BenchError(f"the number of queries varies: {sorted(counts)}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
