"""A PID namespace in which processes can be given any cgroup, and so any job."""

import itertools
import shutil


class Node:
    """A host whose /etc, /var/lib and /var/log hold only what a test writes there."""

    def __init__(self, host, gpu, folder):
        self.host, self.gpu, self.folder = host, gpu, folder
        self._pids = itertools.count(700, 100)
        self.write("etc/passwd", f"rootless:x:1234:1234::{folder}/home:/bin/sh\n")
        shutil.copy("/etc/ld.so.cache", folder / "etc")
        for name in ("var/lib", "var/log", "etc"):
            (folder / name).mkdir(parents=True, exist_ok=True)
            host.bind(folder / name, f"/{name}")

    def write(self, path, text=""):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        return self.folder / path

    def place(self, pid, **files):
        for name, text in files.items():
            self.host.bind(self.write(f"proc/{pid}/{name}", text), f"/proc/{pid}/{name}")

    def run_in(self, path=None, **files):
        """A process on the GPU, in the cgroup with this path."""
        pid = next(self._pids)
        self.host.start(pid, "python", "train.py")
        self.place(pid, **{"cgroup": f"0::{path}\n"} | files)
        self.gpu.add_process(pid)
        return pid
