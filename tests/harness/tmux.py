"""The program in a tmux of its own, and keys by the names that the help screen gives them."""

import os
import re
import shlex
import subprocess
import time

from harness.program import PATIENCE_S, ROOT
from harness.terminal import MODERN

_NAMES = {"Esc": "Escape", "Shift-Tab": "BTab", "PgUp": "PPage", "PgDn": "NPage"}
_WHEEL = {"Wheel-Up": 64, "Wheel-Down": 65, "Shift-Wheel-Up": 68, "Shift-Wheel-Down": 69}
_WHEEL |= {"Ctrl-Wheel-Up": 80, "Ctrl-Wheel-Down": 81}


def key_table():
    """The keys of each action in src/tui/keys.c."""
    source = (ROOT / "src/tui/keys.c").read_text()
    rows = re.findall(r'^    \{ERG_DO_(\w+),[^"]+"(.+?)",', source, re.M)
    assert len(rows) == source.count("{ERG_DO_") == len(dict(rows))
    return {action.lower(): keys.replace("\\\\", "\\").split() for action, keys in rows}


class Tmux:
    """When the program ends, the pane shows `before`, and its exit status under that."""

    def __init__(
        self, folder, ergtop, *args, size=(120, 45), env=None, command=("--interval", 0.1)
    ):
        self._socket = folder / "s"
        self._env = ergtop.env(MODERN | {"TMUX": None, "SHELL": "/bin/sh"} | (env or {}))
        line = shlex.join(map(str, [*ergtop.prefix, ergtop.path, *command, *args]))
        script = f"trap : INT; echo before; {line}; s=$?; trap '' INT; echo status $s; read _"
        self.run("new-session", "-d", "-x", size[0], "-y", size[1], script)

    def run(self, *args):
        argv = ["tmux", "-u", "-S", self._socket, "-f", os.devnull, *map(str, args)]
        done = subprocess.run(argv, env=self._env, check=True, capture_output=True, text=True)
        return done.stdout

    @property
    def text(self):
        return self.run("capture-pane", "-p")

    def press(self, *keys):
        for key in keys:
            if key in _WHEEL:
                self.type(f"\x1b[<{_WHEEL[key]};10;10M")
            else:
                self.run(
                    "send-keys",
                    "--",
                    _NAMES.get(key, re.sub("^Ctrl-", "C-", key)).replace("Alt-", "M-"),
                )

    def type(self, text):
        """All at once, as from a terminal that does not mark its pastes."""
        self.run("send-keys", "-l", "--", text)

    def paste(self, text):
        self.run("set-buffer", text, ";", "paste-buffer", "-p")

    def click(self, words):
        """On the last place that shows them."""
        lines = list(enumerate(self.until(lambda text: words in text, words).splitlines(), 1))
        y, x = next((y, line.index(words) + 1) for y, line in reversed(lines) if words in line)
        self.type(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")

    def until(self, condition, what="the condition"):
        """Returns the first text for which it holds."""
        deadline = time.monotonic() + PATIENCE_S
        while not condition(text := self.text):
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{text}"
            time.sleep(0.005)
        return text

    def shows(self, *patterns):
        return self.until(lambda text: all(re.search(one, text) for one in patterns), patterns)

    def lacks(self, pattern):
        return self.until(lambda text: not re.search(pattern, text), f"the end of {pattern}")

    def brings(self, key, pattern):
        """The key must be what makes the pattern appear."""
        self.lacks(pattern)
        self.press(key)
        return self.shows(pattern)

    def ends(self, key, pattern):
        self.shows(pattern)
        self.press(key)
        return self.lacks(pattern)

    def ask(self, key, question):
        """Opens the dialog before a signal, and keeps the silence that a confirmation needs."""
        text = self.brings(key, question)
        time.sleep(0.25)
        return text

    def close(self):
        try:
            self.type("qqqqq")
            self.shows("status ")
        finally:
            self.run("kill-server")
