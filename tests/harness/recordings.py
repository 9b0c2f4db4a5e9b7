"""Making recordings, and looking into them."""

import contextlib
import signal
import sqlite3
import subprocess
import tempfile

from harness.program import BUILD, PATIENCE_S, Background, strict_json, wait_for

START_S = 1772323200  # 2026-03-01T00:00:00Z


def make_history(ergtop, path, start_s=START_S, frames=6, gpus=2, processes=4):
    """Adds a session of simulated frames, 10 s apart, at once."""
    argv = [BUILD / "bench/make_history", path, start_s, frames, gpus, processes]
    subprocess.run(list(map(str, argv)), env=ergtop.env(), check=True, timeout=4 * PATIENCE_S)
    return path


_copies = {}


def copy_history(ergtop, path, *sessions):
    """A new file with those sessions, each as (start_s, frames). Each kind is made only once."""
    if sessions not in _copies:
        for session in sessions:
            make_history(ergtop, path, *session)
        _copies[sessions] = path.read_bytes()
    path.write_bytes(_copies[sessions])
    return path


def query(path, sql, *arguments):
    with contextlib.closing(
        sqlite3.connect(f"{path.as_uri()}?mode=ro", PATIENCE_S, uri=True)
    ) as db:
        return db.execute(sql, arguments).fetchall()


def edit(path, script):
    with contextlib.closing(sqlite3.connect(path, PATIENCE_S)) as db:
        db.executescript(script)


def replayed(ergtop, path, *args, **options):
    lines = ergtop.run("replay", path, "--json", *args, **options).stdout.splitlines()
    return [strict_json(line) for line in lines]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Recorder(Background):
    """A running `ergtop record`. `name` is the path as the program takes it."""

    def __init__(self, ergtop, path, *args, name=None, **options):
        self.path = path
        errors = tempfile.TemporaryFile()  # noqa: SIM115
        argv = [*ergtop.prefix, ergtop.path, "record", name or path, "--interval", 0.1, *args]
        process = subprocess.Popen(
            list(map(str, argv)),
            env=ergtop.env(),
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            start_new_session=True,
            **options,
        )
        super().__init__(process, errors)

    def newest(self):
        """The number of the newest frame that others can read."""
        self.says("recording to")
        return query(self.path, "SELECT ifnull(max(frame), 0) FROM timeline")[0][0]

    def add(self, frames):
        wanted = self.newest() + frames
        wait_for(lambda: self.newest() >= wanted or self.process.poll() is not None, "frames")
        assert self.newest() >= wanted, (self.process.poll(), self.stderr)
        return self

    def close(self):
        self.stop(signal.SIGKILL)
        self._errors.close()
