"""Runs simulated nodes and a real Prometheus on loopback, until Ctrl-C.

Usage: demo_cluster.py PROGRAM [NODES]
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.prometheus import Prometheus
from harness.serving import Server

RULES = Path(__file__).resolve().parent / "prometheus/ergtop.rules.yml"

# Every simulated machine runs the same jobs, so these are what sets the nodes apart.
TARIFFS = (("0.31", "380"), ("0.24", "120"), ("0.12", "35"), ("0.19", "610"))


def start_node(program: str, number: int) -> Server:
    price, carbon = TARIFFS[number % len(TARIFFS)]
    flags = ["--demo", "--no-config", "--arguments", "--interval", "1"]
    flags += ["--price", f"{price} EUR/kWh", "--carbon", carbon]
    env = {name: value for name, value in os.environ.items() if name != "ERGTOP_TOKEN"}
    return Server([program, "serve"], env, *flags)


def run(program: str, count: int, started: contextlib.ExitStack) -> int:
    folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="ergtop-demo-")))
    nodes = [
        started.enter_context(contextlib.closing(start_node(program, i))) for i in range(count)
    ]
    # A port that is ours and takes no connection stands for a node that is down.
    dead = started.enter_context(socket.socket())
    dead.bind(("127.0.0.1", 0))
    addresses = [*(node.address for node in nodes), f"127.0.0.1:{dead.getsockname()[1]}"]
    targets = [
        {"targets": [address], "labels": {"instance": f"node{number}"}}
        for number, address in enumerate(addresses, 1)
    ]
    print("Starting Prometheus, and waiting for its first scrapes", flush=True)
    prometheus = Prometheus(
        folder,
        interval_s=2,
        scrape={"static_configs": targets},
        config={"rule_files": [str(RULES)]},
    )
    started.callback(prometheus.close)
    prometheus.until(f"count(up) == {count + 1}")

    cluster = [program, "cluster", "--prometheus", prometheus.url]
    for number, node in enumerate(nodes, 1):
        print(f"node{number:<8}{node.url}/")
    print(f"node{count + 1:<8}down, on purpose")
    print(f"Prometheus  {prometheus.url}/")
    print(f"All nodes   {' '.join(cluster)}")
    print(f"One node    {program} --connect {addresses[0]}")
    print("Ctrl-C stops everything and deletes the data.", flush=True)
    if sys.stdin.isatty() and sys.stdout.isatty():
        while True:
            input("Enter opens the cluster's screen, and q there comes back. ")
            subprocess.run(cluster)
    prometheus.process.wait()
    print("Prometheus has ended.", file=sys.stderr)
    return 1


def main() -> int:
    count = sys.argv[2] if len(sys.argv) == 3 else "4"
    if len(sys.argv) not in (2, 3) or not count.isdecimal() or int(count) < 1:
        print(__doc__, file=sys.stderr)
        return 2
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    with contextlib.ExitStack() as started:
        try:
            return run(sys.argv[1], int(count), started)
        except (KeyboardInterrupt, EOFError):
            return 0
        finally:
            for ending in endings:  # a second one must not cut the cleaning short
                signal.signal(ending, signal.SIG_IGN)


if __name__ == "__main__":
    sys.exit(main())
