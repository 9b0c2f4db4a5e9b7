"""A running `ergtop serve`, and strict readers of what it answers."""

import contextlib
import http.client
import re
import socket
import subprocess
import sys
import tempfile
from collections import namedtuple

from harness.program import PATIENCE_S, ROOT, Background, strict_json, wait_for

Reply = namedtuple("Reply", "status headers body")
Series = namedtuple("Series", "name labels value")

_LABEL = r'([a-zA-Z_]\w*)="((?:[^"\\\n]|\\[\\"n])*)"'
_SERIES = re.compile(rf"([a-zA-Z_]\w*)(?:\{{({_LABEL}(?:,{_LABEL})*)\}})? (\S+)")


class Metrics:
    """One scrape. It refuses a repeated series or label, and a family that is split or untyped."""

    def __init__(self, text):
        self.text, self.types, self.series = text, {}, []
        assert text.endswith("\n")
        family = None
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                _, _, family, kind = line.split(" ")
                assert family not in self.types, line
                self.types[family] = kind
            elif not line.startswith("# HELP "):
                self.series.append(self._parse(line))
                assert self.series[-1].name == family, line
        keys = [(series.name, *sorted(series.labels.items())) for series in self.series]
        assert len(set(keys)) == len(keys), "a series is repeated"

    @staticmethod
    def _parse(line):
        found = _SERIES.fullmatch(line)
        assert found, line
        pairs = re.findall(_LABEL, found[2] or "")
        labels = {
            name: re.sub(r"\\(.)", lambda pair: pair[1].replace("n", "\n"), value)
            for name, value in pairs
        }
        assert len(labels) == len(pairs), line
        return Series(found[1], labels, float(found.groups()[-1]))

    def all(self, metric, /, **labels):
        """The series of that name that have these labels."""
        wanted = {name: str(value) for name, value in labels.items()}.items()
        return [
            each for each in self.series if each.name == metric and wanted <= each.labels.items()
        ]

    def value(self, metric, /, **labels):
        """That of the one such series, or None if there is none."""
        found = self.all(metric, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def sum(self, metric, /, **labels):
        return sum(each.value for each in self.all(metric, **labels))


class Events:
    """An open stream of server-sent events."""

    def __init__(self, response):
        self.response = response

    def block(self):
        """The lines up to the next empty one; none once the stream has ended."""
        lines = []
        while (line := self.response.readline()) not in (b"", b"\n"):
            lines.append(line.decode().removesuffix("\n"))
        return lines

    def next(self):
        """The next event's data, as JSON."""
        while (lines := self.block()) == [":"]:
            pass
        (data,) = (line.removeprefix("data: ") for line in lines if line.startswith("data: "))
        return strict_json(data)

    def until(self, predicate):
        return wait_for(lambda: predicate(data := self.next()) and data, "such an event")


class Server(Background):
    """Starts `command`, which ends in "serve", on a free port unless `args` name an address."""

    def __init__(self, command, env, *args):
        args = [str(arg) for arg in args]
        for flag, value in (("--listen", "127.0.0.1:0"), ("--interval", "0.1")):
            args += [] if flag in args else [flag, value]
        self.token = None  # sent with each request
        self._cleanup = contextlib.ExitStack()
        errors = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [*command, *args],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            start_new_session=True,
        )
        super().__init__(process, errors)
        try:
            host, port = wait_for(self._announced, "the server's address").groups()
        except BaseException:
            self.close()
            raise
        host = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
        self.host, self.port = host.strip("[]"), int(port)
        self.address = f"{host}:{port}"
        self.url = f"http://{self.address}"

    def _announced(self):
        assert self.process.poll() is None, f"status {self.process.returncode}: {self.stderr}"
        return re.search(r"on http://(\S+):(\d+)/", self.stderr)

    def connect(self):
        """A bare socket."""
        return self._cleanup.enter_context(
            socket.create_connection((self.host, self.port), PATIENCE_S)
        )

    def _open(self, path, method="GET", headers=None, body=None):
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)
        self._cleanup.callback(connection.close)
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, path, body, bearer | (headers or {}))
        return connection, connection.getresponse()

    def get(self, path, **options):
        """The options are `method`, `headers` and `body`."""
        connection, response = self._open(path, **options)
        with contextlib.closing(connection), response:
            return Reply(response.status, response.headers, response.read())

    def json(self, path, status=200):
        reply = self.get(path)
        assert (reply.status, reply.headers["Content-Type"]) == (status, "application/json"), reply
        return strict_json(reply.body)

    def frame(self, until=lambda _: True, query=""):
        path = "/api/v1/frame" + query
        return wait_for(lambda: until(frame := self.json(path)) and frame, "such a frame")

    def metrics(self, until=lambda _: True):
        def attempt():
            reply = self.get("/metrics")
            assert reply.status == 200, reply
            metrics = Metrics(reply.body.decode())
            return until(metrics) and metrics

        return wait_for(attempt, "such a scrape")

    def events(self, path="/api/v1/stream"):
        connection, response = self._open(path)
        # Fixed, so that a test knows how much a reader that has stopped can be sent.
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 18)
        self._cleanup.callback(response.close)
        assert response.status == 200, response.read()
        assert response.headers["Content-Type"] == "text/event-stream"
        return Events(response)

    def close(self):
        with self._cleanup:
            self.stop()


def nvitop_exporter(env, interval_s):
    """The real one, which `make peers` installs. Its label `hostname` is 127.0.0.1."""
    command = [sys.executable, "-P", ROOT / "tests/harness/peer_exporter.py"]
    return Server(
        command, env | {"PYTHONPATH": str(ROOT / "build/peers")}, "--interval", interval_s
    )
