"""The Python package from this checkout, in processes of their own on a stand-in machine."""

import contextlib
import functools
import re
import subprocess
import sys
import textwrap

from harness.peer import Peer
from harness.program import BUILD, PATIENCE_S, ROOT, strict_json

LIBRARY = BUILD / "libergtop.so"
PACKAGES = ROOT / "python"
SHOW = """\
def show(value):
    import json
    print(json.dumps(value, default=lambda record: record.to_dict()), flush=True)
"""


@functools.cache
def sanitizer_variables():
    """Python can load a sanitized library only if the sanitizer was there first."""
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    return {"LD_PRELOAD": " ".join(re.findall(r"libasan\S* => (\S+)", needed))}


class Python:
    """`program` is the fixture `ergtop`, whose environment and sanitizer reports this shares."""

    def __init__(self, program, folder):
        self._program, self._folder = program, folder
        self._cleanup = contextlib.ExitStack()
        self._scripts = 0
        self.argv = [sys.executable]

    def env(self, changes=None):
        ours = {"ERGTOP_LIBRARY": LIBRARY, "PYTHONPATH": PACKAGES, **sanitizer_variables()}
        # Compiling the package again, under the sanitizer, is up to half of a start.
        ours["PYTHONDONTWRITEBYTECODE"] = None
        variables = self._program.env(ours | (changes or {}))
        return variables | {"ASAN_OPTIONS": variables["ASAN_OPTIONS"] + ":detect_leaks=0"}

    def script(self, code):
        """A file, so that a spawned child can import it. It can call show() to print JSON."""
        self._scripts += 1
        path = self._folder / f"script{self._scripts}.py"
        path.write_text(SHOW + textwrap.dedent(code))
        return path

    def start(self, code, *args, env=None):
        """Starts source text, or a path. It is killed when the test ends."""
        path = self.script(code) if isinstance(code, str) else code
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = [*self.argv, path, *map(str, args)]
        process = subprocess.Popen(argv, env=self.env(env), text=True, **pipes)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def run(self, code, *args, env=None, status=0, timeout=2 * PATIENCE_S):
        """Runs it to the end, and checks the exit status unless that is None."""
        process = self.start(code, *args, env=env)
        output, errors = process.communicate(timeout=timeout)
        self._program.check_sanitizers(errors)
        assert status in (None, process.returncode), f"status {process.returncode}: {errors}"
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def __call__(self, code, *args, **options):
        """Runs it, and returns what it last gave to show()."""
        return strict_json(self.run(code, *args, **options).stdout.splitlines()[-1])

    def session(self, setup="import ergtop", env=None):
        """A running interpreter, as the fixture `peer` gives. Not under Wine."""
        peer = Peer(None, textwrap.dedent(setup), env=self.env(env))
        return self._cleanup.enter_context(contextlib.closing(peer))

    def close(self):
        self._cleanup.close()
