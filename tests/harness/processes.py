"""Real child processes to stand as the users of a GPU."""

import os
import shutil
import subprocess


class Children:
    """Starts processes, which end on close() or when this process dies.

    `folder` is for copies of the program; `built` holds the compiled stand-in.
    """

    def __init__(self, folder, built):
        self._folder, self._built = folder, built
        self._started = []
        self._lifeline, self._held_end = os.pipe()

    def sleeping(self, *argv, name="python", env=None):
        """A process that uses no CPU. Its command line is exactly `argv`, text or bytes, and its
        executable is called `name`."""
        return self._start(argv or ["python", "train.py"], name, env or {})

    def spinning(self, *argv, name="python", env=None):
        """The same, but it keeps one core busy."""
        return self._start(
            argv or ["python", "spin.py"], name, {"OCCUPANT_SPINS": "1"} | (env or {})
        )

    @staticmethod
    def end(child):
        """Returns once its PID is gone from the system."""
        child.kill()
        child.wait()

    def close(self):
        for child in self._started:
            child.kill()
        for child in self._started:
            child.wait()
        os.close(self._lifeline)
        os.close(self._held_end)

    def _start(self, argv, name, env):
        program = self._folder / os.fsdecode(name)
        if not program.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._built / "occupant", program)
        child = subprocess.Popen(
            argv, executable=program, env=env, stdin=self._lifeline, stdout=subprocess.PIPE
        )
        self._started.append(child)
        # Its command line may still be empty when Popen returns, but not once its own code runs.
        with child.stdout:
            child.stdout.read()
        return child
