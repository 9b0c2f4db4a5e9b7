"""Real shells, asked what the Tab key would offer at the end of a line."""

import os
import pty
import select
import shlex
import subprocess

from harness.program import PATIENCE_S

# In both, Ctrl-A puts every completion on the line, and Ctrl-T prints the line and empties it.
BASH = r"""
PS1='ready> '
bind '"\C-a": insert-completions'
show() { printf '<%s|%s>\n' line "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH = r"""
PS1='ready> '
autoload compinit && compinit -u -D
zle -C every complete-word _generic
zstyle ':completion:every::::' completer _all_matches _complete
zstyle ':completion:every:*' insert true
show() { zle -I; printf '<%s|%s>\n' line $BUFFER; BUFFER=; }
zle -N show
bindkey -e
bindkey '^A' every
bindkey '^T' show
"""


class Interactive:
    """bash or zsh on a terminal. `before` and `after` are lines around the set-up above."""

    def __init__(self, name, folder, env, before="", after=""):
        start = folder.parent / f"{folder.name}-start"
        start.mkdir()
        (start / ".zshrc").write_text(f"{before}\n{ZSH if name == 'zsh' else BASH}\n{after}\n")
        argv = ["zsh", "-d"] if name == "zsh" else ["bash", "--rcfile", start / ".zshrc"]
        env = env | {"HOME": str(start), "ZDOTDIR": str(start), "TERM": "vt100", "COLUMNS": "9999"}
        self._terminal, theirs = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = subprocess.Popen(["setsid", "-c", *argv, "-i"], cwd=folder, env=env, **ends)
        os.close(theirs)
        self._unread = b""
        self._read_past(b"ready> ")

    def _read_past(self, mark):
        while mark not in self._unread:
            assert select.select([self._terminal], [], [], PATIENCE_S)[0], self._unread
            self._unread += os.read(self._terminal, 1 << 16)
        before, _, self._unread = self._unread.partition(mark)
        return before.decode()

    def offers(self, line):
        os.write(self._terminal, f"{line}\x01\x14".encode())
        noise = self._read_past(b"<line|")
        assert "_ergtop" not in noise and "not found" not in noise, noise
        completed = self._read_past(b">\r\n")
        self._read_past(b"ready> ")
        if completed == line:
            return set()
        return {word.rstrip("=/") for word in shlex.split(completed[line.rindex(" ") :])}

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)


class Fish:
    def __init__(self, folder, env, setup):
        home = folder.parent / f"{folder.name}-start"
        self._options = {"cwd": folder, "env": env | {"HOME": str(home)}, "timeout": PATIENCE_S}
        self._setup = setup

    def offers(self, line):
        argv = ["fish", "--no-config", "-c", f"{self._setup}; complete -C $argv[1]", line]
        result = subprocess.run(argv, capture_output=True, text=True, **self._options)
        assert result.stderr == ""
        return {offer.split("\t")[0].rstrip("=/") for offer in result.stdout.splitlines()}

    def close(self):
        pass
