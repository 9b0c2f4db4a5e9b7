"""Debian's Prometheus, unpacked without its service and run on loopback.

with contextlib.closing(Prometheus(tmp_path, [server.address])) as prometheus:
    prometheus.until("ergtop_gpu_power_watts")

Run this file as a module to fetch it and print the folder of its programs.
"""

import fcntl
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.parse
from pathlib import Path

from harness.program import PATIENCE_S, ROOT, wait_for

DEPS = Path(os.environ.get("ERGTOP_DEPS", ROOT / ".deps"))
HOME = DEPS / "prometheus"


def _fetch():
    with tempfile.TemporaryDirectory(dir=DEPS) as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)

        def run(*command, check=True):
            return subprocess.run(command, cwd=folder, check=check, stdout=subprocess.DEVNULL)

        apt = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root"]
        # The system's lists may be absent or old. Lists of our own need no root.
        if run(*apt, "download", "prometheus", check=False).returncode != 0:
            apt += ["-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
            run(*apt, "update", check=False)
            run(*apt, "download", "prometheus")
        run("dpkg", "-x", *folder.glob("prometheus_*.deb"), "unpacked")
        (folder / "unpacked").rename(HOME)


def programs():
    """The folder with `prometheus` and `promtool`. Without apt, they must be on PATH."""
    if not shutil.which("apt-get") and (found := shutil.which("promtool")):
        return Path(found).parent
    DEPS.mkdir(parents=True, exist_ok=True)
    with open(DEPS / "prometheus.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not HOME.exists():
            _fetch()
    return HOME / "usr/bin"


def promtool(*args, text=None):
    """Its exit status, and all that it printed."""
    result = subprocess.run(
        [programs() / "promtool", *map(str, args)],
        input=(text or "").encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=4 * PATIENCE_S,
    )
    return result.returncode, result.stdout.decode()


class Prometheus:
    """Scrapes `targets`, each HOST:PORT, as the job "ergtop". The first sample takes about 6 s.

    `scrape` adds to that job's settings, and `config` to the file's.
    """

    def __init__(self, folder, targets=(), interval_s=1, scrape=None, config=None):
        interval = f"{round(interval_s * 1000)}ms"
        job = {"job_name": "ergtop", "static_configs": [{"targets": list(targets)}]}
        settings = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": [job | (scrape or {})],
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "prometheus.yml").write_text(json.dumps(settings | (config or {})))
        self._log = folder / "prometheus.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [
                    programs() / "prometheus",
                    f"--config.file={folder}/prometheus.yml",
                    f"--storage.tsdb.path={folder}/data",
                    "--web.listen-address=127.0.0.1:0",
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.address = wait_for(self._ready, "Prometheus to start")[1]
        except BaseException:
            self.close()
            raise
        self.url = f"http://{self.address}"

    def _ready(self):
        log = self._log.read_text()
        assert self.process.poll() is None, log
        return "ready to receive" in log and re.search(r'Listening on" address=(\S+)', log)

    def api(self, path, **parameters):
        """The `data` of a reply from /api/v1/."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        try:
            connection.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            reply = json.load(connection.getresponse())
        finally:
            connection.close()
        assert reply["status"] == "success", reply
        return reply["data"]

    def query(self, expression, **parameters):
        """An instant query's series, as (labels, value)."""
        result = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def until(self, expression):
        """Waits until the query has a result."""

        def attempt():
            time.sleep(0.1)
            return self.query(expression)

        return wait_for(attempt, expression)

    def close(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    print(programs())
