"""Running ergtop, and other clients of a stand-in machine, apart from the developer's setup."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ERGTOP_BUILD", ROOT / "build/asan")).resolve()
SHARED = Path(os.environ.get("ERGTOP_SHARED", ROOT.parent / "shared"))

# Only a failing test waits this long.
PATIENCE_S = 30

_SCRUBBED = (
    "NVITOP_",
    "ERGTOP_",
    "CUDA_",
    "HIP_",
    "ROCR_",
    "ZE_AFFINITY_MASK",
    "NVML_STANDIN_",
    "ZEUSD_",
    "NO_COLOR",
    "FORCE_COLOR",
    "ANSI_COLORS_",
)


def scrubbed_environment():
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_SCRUBBED) and name not in ("COLUMNS", "LINES")
    } | {"ERGTOP_CONFIG": "none"}


def strict_json(text):
    """Unlike json.loads, refuses NaN, repeated keys, bad UTF-8 and lone surrogates."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    def without_repeats(pairs):
        if len(dict(pairs)) != len(pairs):
            raise ValueError(f"a key is repeated among {[key for key, _ in pairs]}")
        return dict(pairs)

    text = text.decode() if isinstance(text, bytes) else text
    value = json.loads(text, parse_constant=refuse, object_pairs_hook=without_repeats)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


def wait_for(condition, what="the condition"):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


class Background:
    """A running process, whose standard error goes to the file `errors`."""

    def __init__(self, process, errors):
        self.process, self._errors = process, errors

    @property
    def stderr(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode(errors="replace")

    def says(self, words):
        wait_for(lambda: words in self.stderr or self.process.poll() is not None, repr(words))
        assert words in self.stderr

    def stop(self, signal_number=signal.SIGTERM):
        """For one that leads a session. Returns the exit status."""
        # To the group, as a prefix such as nsenter passes no signal on.
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal_number)
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.process.wait()


class Stream(Background):
    """The frames of a running `ergtop --json --follow`. `frames` holds those looked at so far."""

    def __init__(self, process, errors):
        super().__init__(process, errors)
        self.frames = []
        self._lines = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self._lines.put(line)
        self._lines.put(None)

    def until(self, predicate):
        """Returns the next frame for which `predicate` holds."""
        deadline = time.monotonic() + PATIENCE_S
        while (left_s := deadline - time.monotonic()) > 0:
            with contextlib.suppress(queue.Empty):
                line = self._lines.get(timeout=left_s)
                assert line, f"the stream ended with status {self.process.wait()}: {self.stderr}"
                self.frames.append(strict_json(line))
                if predicate(self.frames[-1]):
                    return self.frames[-1]
        raise AssertionError(f"no such frame came; the last was {self.frames[-1:]}\n{self.stderr}")

    def next(self):
        return self.until(lambda _: True)

    def stop(self, signal_number=signal.SIGTERM):
        try:
            return super().stop(signal_number)
        finally:
            self._reader.join(PATIENCE_S)


class Program:
    """ergtop on a stand-in machine. In any `env` argument, None removes a variable."""

    def __init__(self, machine, folder):
        self.path = BUILD / "ergtop"
        self._machine, self._folder = machine, folder
        self.prefix = []  # a command that starts it, as in a namespace
        self._cleanup = contextlib.ExitStack()
        for name in ("sys", "config", "locks", "reports"):
            (folder / name).mkdir(parents=True)

    def env(self, changes=None):
        """The whole environment for a client, for those who start it themselves."""
        reports = f"log_path={self._folder}/reports/report"
        variables = {
            **scrubbed_environment(),
            **self._machine.env(),
            "ERGTOP_SYSFS": self._folder / "sys",
            "ERGTOP_LOCK_DIR": self._folder / "locks",
            "XDG_CONFIG_HOME": self._folder / "config",
            # Beside AddressSanitizer, gcc's UBSan ignores log_path: so it aborts, and the former
            # reports the abort.
            "ASAN_OPTIONS": f"{reports}:handle_abort=1",
            "UBSAN_OPTIONS": f"{reports}:halt_on_error=1:abort_on_error=1:print_stacktrace=1",
            "TSAN_OPTIONS": reports,
            **(changes or {}),
        }
        return {name: str(value) for name, value in variables.items() if value is not None}

    def run(self, *args, status=0, env=None, text=True, timeout=PATIENCE_S, **options):
        """Runs it to the end, and checks the exit status unless that is None."""
        options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
        result = subprocess.run(
            self._argv(args), env=self.env(env), stderr=subprocess.PIPE, timeout=timeout, **options
        )
        errors = result.stderr.decode(errors="replace")
        self.check_sanitizers(errors)
        assert status in (None, result.returncode), f"status {result.returncode}: {errors}"
        if text:
            # By hand, as text mode would turn a stray carriage return into a newline.
            result.stdout = None if result.stdout is None else result.stdout.decode()
            result.stderr = result.stderr.decode()
        return result

    def frame(self, *args, **options):
        """The one frame of `--json`."""
        return strict_json(self.run("--json", *args, **options).stdout)

    def follow(self, *args, interval=0.1, env=None):
        """Starts `--json --follow`, which runs until its stop() or the end of the test."""
        errors = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            self._argv(["--json", "--follow", "--interval", interval, *args]),
            env=self.env(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        stream = Stream(process, errors)
        self._cleanup.callback(stream.stop)
        return stream

    def check_sanitizers(self, context=""):
        """Fails if any client started with env() has left a report."""
        paths = sorted((self._folder / "reports").iterdir())
        reports = "\n".join(path.read_text(errors="replace") for path in paths)
        assert not reports, f"a sanitizer objected:\n{context}\n{reports}"

    def close(self):
        self._cleanup.close()
        self.check_sanitizers()

    def _argv(self, args):
        return [
            *self.prefix,
            self.path,
            *(arg if isinstance(arg, bytes) else str(arg) for arg in args),
        ]
