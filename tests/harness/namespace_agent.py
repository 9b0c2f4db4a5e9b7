"""The first process of a Namespace. It does what each line of its input asks."""

import ctypes
import json
import os
import signal
import sys

BIND, RECURSIVE = 0x1000, 0x4000

folder, top_proc = sys.argv[1:]
lifeline, _held_end = os.pipe()


def mount(source, target, kind="", flags=0, options=""):
    libc = ctypes.CDLL(None, use_errno=True)
    arguments = (os.fsencode(text) for text in (source, target, kind))
    if libc.mount(*arguments, ctypes.c_ulong(flags), options.encode()):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def bind(source, target):
    mount(source, target, flags=BIND | RECURSIVE)


def mount_proc(options):
    mount("proc", "/proc", "proc", options=options)


def top_pid():
    return int(os.readlink(f"{top_proc}/self"))


def create(path):
    os.close(os.open(path, os.O_CREAT))


def start(pid, program, argv, holding, spins, uid):
    answer, output = os.pipe()
    with open("/proc/sys/kernel/ns_last_pid", "w") as file:
        file.write(str(pid - 1))
    started = os.fork()
    if started == 0:
        os.dup2(lifeline, 0)
        os.dup2(output, 1)
        os.write(1, os.readlink(f"{folder}/proc/self").encode())
        for path in holding:
            os.set_inheritable(os.open(path, os.O_RDONLY), True)
        image = os.open(program, os.O_RDONLY)
        os.setuid(uid)
        os.execve(image if uid else program, argv, {"OCCUPANT_SPINS": "1"} if spins else {})
    assert started == pid, f"PID {pid} is taken"
    os.close(output)
    with open(answer) as file:
        return int(file.read())


def end(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


for name in ("proc", "dev"):
    os.makedirs(f"{folder}/{name}")
    bind(f"/{name}", f"{folder}/{name}")
mount_proc("")
mount("dev", "/dev", "tmpfs")
for name in ("null", "zero", "urandom", "pts", "tty"):
    os.symlink(f"{folder}/dev/{name}", f"/dev/{name}")

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), flush=True)
