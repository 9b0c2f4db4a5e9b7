"""Programs written for nvitop, which the tests run on both systems with the import changed."""

# The reported failure. A reading covers up to about a second, so each is set beside the CPU time
# that the child really got then: on a busy machine, that is less than a whole CPU.
SHARED_CPU_PERCENT = """
import subprocess, sys, threading, time
from ergtop.nvitop.api import HostProcess

SPIN = '''
import time
while True:
    print(time.time(), time.process_time(), flush=True)
    until = time.time() + 0.01
    while time.time() < until: pass
'''
child = subprocess.Popen([sys.executable, "-c", SPIN], stdout=subprocess.PIPE, text=True)
try:
    diary, readings = [child.stdout.readline()], []
    listener = threading.Thread(target=lambda: [diary.append(line) for line in child.stdout])
    listener.start()
    opened = [time.time()]
    process = HostProcess(child.pid)
    opened.append(time.time())

    def watch():
        for _ in range(6):
            readings.append((time.time(), process.cpu_percent(), time.time()))
            time.sleep(0.5)

    threads = [threading.Thread(target=watch) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
finally:
    child.kill()
listener.join()
diary = [[*map(float, line.split())] for line in diary if line.endswith("\\n")]
show({"opened": opened, "readings": readings, "diary": diary})
"""


def check_shared_cpu_percent(result, least_window_s, tick_s):
    """Each reading is true of some stretch that began when somebody asked, and lasted at least the
    least window. Where the child had a whole CPU, that means near 100."""
    diary, readings = result["diary"], result["readings"]

    def used_s(at):
        """The least and the most that the child had used by then."""
        before = [cpu for time, cpu in diary if time <= at]
        after = [cpu for time, cpu in diary if time >= at]
        return max(before, default=0), min(after, default=diary[-1][1] + 0.05)

    assert len(readings) == 12
    asked = [result["opened"], *((began, ended) for began, _, ended in readings)]
    for began, percent, ended in readings:
        bounds = []
        for early, late in asked:
            if ended - early >= 0.9 * least_window_s:
                # A first call waits, and so reads no sooner than this.
                soonest = max(began, early + least_window_s)
                least = used_s(soonest)[0] - used_s(min(late, ended - least_window_s))[1]
                most = used_s(ended)[1] - used_s(early)[0]
                shortest_s = max(began - late, least_window_s)
                bounds.append(((least - tick_s) / (ended - early), (most + tick_s) / shortest_s))
        low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
        assert 100 * low - 3 <= percent <= 100 * high + 3, (percent, bounds)
        assert percent > 0 or low <= 0


# What HostProcess says of a child, and does to it.
ANY_PROCESS = """
import os, pickle, subprocess, sys, time
from ergtop.nvitop import HostProcess, host

def failure(call):
    try:
        call()
    except host.PsutilError as error:
        return type(error).__name__

GRANDCHILD = "import sys; sys.stdin.read()"
CHILD = (
    f"import subprocess, sys; p = subprocess.Popen([sys.executable, '-c', {GRANDCHILD!r}]); "
    "print(p.pid, flush=True); p.wait()"
)
argv = [sys.executable, "-c", CHILD]
argv += ["two words", 'a "quote"', "back\\\\slash\\\\ \\\\", "", "\\u00e9"]
folder = os.path.dirname(os.path.abspath(__file__))
began = time.time()
child = subprocess.Popen(argv, cwd=folder, env={**os.environ, "RANK": "a=3"},
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
grandchild = int(child.stdout.readline())
process, me = HostProcess(child.pid), HostProcess()

assert process is HostProcess(child.pid) is pickle.loads(pickle.dumps(process))
assert process.cmdline() == argv, process.cmdline()
assert os.path.samefile(process.exe(), sys.executable) and os.path.samefile(process.cwd(), folder)
assert process.name().startswith("python") and process.environ()["RANK"] == "a=3"
assert process.username() == me.username() != ""
assert (process.ppid(), process.parent(), process.parents()[0]) == (os.getpid(), me, me)
assert [each.pid for each in process.children()] == [grandchild]
assert {child.pid, grandchild} <= {each.pid for each in me.children(recursive=True)}
assert grandchild not in [each.pid for each in me.children()]
assert began - 2 <= process.create_time() <= time.time() + 2
assert 0 <= process.running_time_in_seconds() <= time.time() - began + 2
assert process.num_threads() == len(process.threads()) >= 1
assert sum(process.cpu_times()[:2]) > 0 and process.cpu_percent(0.01) >= 0
assert 1 << 20 < process.rss_memory() < 1 << 32 and 0 < process.memory_percent() < 100
assert process.as_snapshot().pid == child.pid and f"pid={child.pid}" in repr(process)
assert host.ppid_map()[grandchild] == child.pid and host.pid_exists(grandchild)
assert 0 <= host.cpu_percent() <= 100 and 0 < host.memory_percent() < 100 and host.uptime() > 0
assert host.virtual_memory().total > host.virtual_memory().available > 0

process.suspend()
process.resume()
assert failure(lambda: process.wait(0.01)) == "TimeoutExpired"
kept = pickle.dumps(process)
process.kill()
assert child.wait() != 0
child.stdin.close()
process.wait(60)
assert not process.is_running() and not pickle.loads(kept).is_running()
calls = (process.name, process.cmdline, process.cpu_percent, process.children, process.kill)
show([failure(call) for call in calls])
"""
