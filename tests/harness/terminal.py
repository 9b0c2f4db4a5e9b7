"""A real pseudo-terminal, with pyte standing in for the user's terminal program."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte

from harness.program import PATIENCE_S

UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
HOME, END, PAGE_UP, PAGE_DOWN = "\x1b[H", "\x1b[F", "\x1b[5~", "\x1b[6~"
ESCAPE, CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x1b", "\x03", "\x1a", "\x1c"

# What a present-day terminal tells the programs in it.
MODERN = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "COLORTERM": None}

_OTHER_SCREEN = 1049 << 5  # as pyte numbers private modes


class Terminal:
    """Output is taken in only while a method waits. `output` holds all of it so far."""

    def __init__(self, columns=100, rows=30):
        self._master, self._slave = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.process = None
        self.resize(columns, rows)
        self.found = self.settings()

    def start(self, argv, env, controlling=True, **streams):
        """Without `controlling`, the program gets no signal from the terminal."""
        self.process = subprocess.Popen(
            ["setsid", *(["--ctty"] if controlling else []), *map(str, argv)],
            env=env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._slave) | streams,
        )
        return self

    def settings(self):
        """All that a program has to leave as it found it."""
        cursor = self.screen.cursor
        return termios.tcgetattr(self._slave), set(self.screen.mode), cursor.hidden, cursor.attrs

    @property
    def taken(self):
        return _OTHER_SCREEN in self.screen.mode

    @property
    def restored(self):
        return self.settings() == self.found

    @property
    def unread_input(self):
        """The number of typed bytes that the next program would get."""
        return struct.unpack("i", fcntl.ioctl(self._slave, termios.FIONREAD, bytes(4)))[0]

    @property
    def lines(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in range(self.screen.columns)) for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    def line(self, words):
        """The first line with these words, or an empty one."""
        return next((line for line in self.lines if words in line), "")

    def press(self, keys):
        os.write(self._master, keys if isinstance(keys, bytes) else keys.encode())

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def stop_output(self):
        """As when a link stalls: from now on, writes to the terminal block."""
        termios.tcflow(self._slave, termios.TCOOFF)

    def resume_output(self):
        termios.tcflow(self._slave, termios.TCOON)

    def take_output(self, wait_s=0.005):
        while self._master is not None and select.select([self._master], [], [], wait_s)[0]:
            data = os.read(self._master, 1 << 16)
            self.output += data
            self._stream.feed(data)
            wait_s = 0

    def raw_output(self):
        """Yields it as it comes, and keeps none: for more of it than pyte could take in."""
        with contextlib.suppress(OSError), open(os.dup(self._master), "rb", 0) as master:
            yield from iter(lambda: master.read(1 << 16), b"")

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            self.take_output()
            if value := condition():
                return value
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"

    def shows(self, *words):
        self.until(lambda: all(word in self.text for word in words), words)

    def ends(self):
        """Returns the exit status, with all output taken in."""
        self.until(lambda: self.process.poll() is not None, "the program to end")
        self.take_output(0.02)
        return self.process.returncode

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def close(self):
        self.hang_up()
        os.close(self._slave)
        if self.process:
            try:
                self.process.wait(PATIENCE_S)
            finally:
                self.process.kill()
                self.process.wait()
