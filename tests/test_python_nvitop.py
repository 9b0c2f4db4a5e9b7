"""The same calls through the real nvitop and through ergtop.nvitop, on the stand-in."""

import itertools
import os
import pwd
import random
import re

import pytest
from harness import cards
from harness.public_names import complaints
from harness.standin import GIB, MIB, Error

# An answer is its repr, so that 1 is not 1.0, nor NA "N/A". An error is its class.
SETUP = """
import copy, datetime, math, os, pickle, threading, time
import {0} as nvitop
from {0} import *
from {0}.api.utils import *
NaType.__repr__ = lambda self: "NA"

def outcome(expression):
    try:
        return repr(eval(expression, globals()))
    except Exception as error:
        return type(error).__name__

def figures(snapshot, *apart):
    return sorted((key, repr(snapshot[key])) for key in snapshot if key not in apart)

def each(devices, name):
    found = (getattr(device, name) for device in devices)
    return [item() if callable(item) else item for item in found]
"""

PSUTIL = "psutil's own, and not about CPU, memory or a process: import psutil"
LEFT_OUT = {
    "tui": "the screen is the `ergtop` command",
    "cli": "likewise",
    "*libcuda": "bindings of CUDA's driver library, which ergtop never starts",
    "*libcudart": "bindings of CUDA's runtime library, likewise",
    "api.libnvml.nvml*": "pynvml's functions: only the C library talks to the driver",
    "api.libnvml.*NVML[_E]*": "pynvml's constants, and errors that nothing here raises",
    "*.handle": "a handle for pynvml's functions",
    "version.PYNVML_VERSION_CANDIDATES": "pynvml is not used",
    **{
        f"api.host.{names}": PSUTIL
        for names in (
            *("CONN_*", "RLIM*", "IOPRIO_*", "NIC_*", "POWER_*", "AF_LINK", "PROCFS_PATH"),
            *("net_*", "disk_*", "sensors_*", "heap_*", "users", "version_info", "Popen"),
        )
    },
    **dict.fromkeys(
        ("api.host.cpu_times*", "api.host.cpu_stats", "api.host.cpu_freq", "api.host.wait_procs"),
        "psutil's own, which nvitop does not use: import psutil",
    ),
}
# What HostProcess inherits from psutil, and ours lacks.
PSUTIL_METHODS_LEFT_OUT = {
    *("connections", "net_connections", "open_files", "memory_maps", "terminal", "ionice", "rlimit")
}


def difference(expression, theirs, ours):
    start = max(len(os.path.commonprefix([theirs, ours])) - 80, 0)  # noqa: RUF071
    return f"{expression}\n  theirs {theirs[start:][:200]}\n  ours   {ours[start:][:200]}"


class Both:
    def __init__(self, theirs, ours):
        self.theirs, self.ours = theirs, ours

    def run(self, statements):
        self.theirs.run(statements)
        self.ours.run(statements)

    def answers(self, expressions):
        question = f"[*map(outcome, {list(expressions)!r})]"
        self.theirs.ask(question)
        self.ours.ask(question)
        return self.theirs.answer(), self.ours.answer()

    def agree(self, *expressions):
        """Returns the answers. A mistake in an expression is no agreement."""
        theirs, ours = self.answers(expressions)
        rows = zip(expressions, theirs, ours, strict=True)
        if differences := [difference(*row) for row in rows if row[1] != row[2]]:
            pytest.fail("\n".join(differences))
        assert not {"NameError", "SyntaxError"} & set(ours)
        return ours


@pytest.fixture
def both(peer, python):
    def start():
        # nvitop asks CUDA through a child, which finds no CUDA here: this spares it the time.
        no_cuda = "import subprocess\ndef refuse(*_, **__): raise subprocess.SubprocessError\n"
        theirs = peer(no_cuda + "subprocess.check_output = refuse" + SETUP.format("nvitop"))
        return Both(theirs, python.session(SETUP.format("ergtop.nvitop")))

    return start


def test_every_public_name_is_offered_or_left_out_for_a_reason(python):
    assert complaints("nvitop", "ergtop.nvitop", LEFT_OUT, python.env()) == []


def test_what_host_process_inherits_from_psutil_is_offered_too(python):
    found = python("""
        import inspect, psutil
        from ergtop.nvitop import HostProcess
        names = [name for name in dir(psutil.Process) if name[0] != "_" and name != "pid"]
        takes = lambda kind, name: [*inspect.signature(getattr(kind, name)).parameters]
        show([name for name in names if not hasattr(HostProcess, name)
              or takes(HostProcess, name) != takes(psutil.Process, name)])
    """)
    assert set(found) == PSUTIL_METHODS_LEFT_OUT


def test_neither_psutil_nor_pynvml_is_imported(machine, python):
    machine.add(cards.h100())
    assert python("""
        import sys
        from ergtop.nvitop.device import Device
        from ergtop.nvitop import take_snapshots
        show([len(take_snapshots().devices), [*{"psutil", "pynvml", "nvitop"} & {*sys.modules}]])
    """) == [1, []]


def device_members(session):
    """All that nvitop's devices have, but what finds devices or is compared apart."""
    names = session("[name for name in dir(MigDevice) if name[0].islower()]")
    apart = "all count cuda handle oneshot as_snapshot cuda_index is_available".split()  # noqa: SIM905
    return [n for n in names if n not in apart and not re.search("^from_|^nvlink_|_visible_", n)]


def test_every_figure_of_whole_gpus_and_mig_devices(machine, both):
    machine.add(cards.distinct())
    for card in cards.REAL:
        machine.add(card(loaded=True))
    machine.add(cards.distinct(temperature_c=Error.NO_PERMISSION, power_mw=Error.UNKNOWN))
    two = both()
    two.run("gpus = Device.all(); parts = MigDevice.all()")
    of_parts = ("gpu_instance_id", "compute_instance_id", "mig_index", "parent")
    names = [*device_members(two.theirs), "nvlink_link_count"]
    pcie = [name for name in names if name.startswith("pcie")]
    names = [name for name in names if name not in pcie]
    passed_on = ("enforced_power_limit", "power_management_limit", "curr_pcie_link_width")
    answers = two.agree(
        *(f"each(gpus, {name!r})" for name in names if name not in of_parts),
        *(f"each(parts, {name!r})" for name in names),
        *(f"each(gpus[:1] + parts[:1], {name!r})" for name in pcie),
        *(f"each(gpus, {name!r})" for name in passed_on),
        "gpus[3].total_energy_consumption() // 10**9",
        "[figures(device.as_snapshot()) for device in (gpus[0], gpus[3], parts[1])]",
        "repr(gpus[0].as_snapshot())",
    )
    assert "AttributeError" not in answers and len(answers) > 150


def test_nvlink_rates(machine, both):
    machine.add(cards.distinct())
    machine.add(cards.rtx_4080_super())
    two = both()
    names = two.theirs("[name for name in dir(Device) if 'nvlink' in name and 'through' in name]")
    two.run("import re; shape = lambda found: re.sub(r'[\\d.]+', '1', repr(found))")
    two.agree(
        *(f"shape(Device({index}).{name}())" for name in names for index in (0, 1)),
        "Device(0).nvlink_throughput(-1)",
    )
    for session in (two.theirs, two.ours):
        # A thread that is held up between a counter and the clock skews that one rate.
        rates = (session("Device(0).nvlink_mean_throughput(0.1)") for _ in range(20))
        assert pytest.approx({"tx": 100_000, "rx": 300_000}, rel=0.05) in rates


def test_naming_devices_and_naming_them_wrongly(machine, both):
    first, divided = machine.add(cards.h100()), machine.add(cards.h100_mig())
    machine.add(cards.rtx_4080_super())
    part, absent = divided.instances[2].uuid, first.uuid[:-4] + "ffff"
    named = (
        *(
            "0",
            "2",
            "3",
            "(1, 3)",
            "(1, 5)",
            "(0, 0)",
            "(2, 0)",
            "(9, 0)",
            "(1, 2, 3)",
            "'0'",
            "1.0",
        ),
        *("", "0, uuid='x'", repr(first.uuid), repr(part), repr(absent), f"uuid={part!r}"),
        *(f"uuid={first.uuid!r}", f"bus_id={first.bus_id!r}", "bus_id='00000000:FE:00.0'"),
    )
    answers = both().agree(
        *(f"Device({arguments})" for arguments in named),
        *(f"{kind}.{call}()" for kind in ("Device", "PhysicalDevice", "MigDevice")
          for call in ("all", "count", "is_available")),
        *("Device.from_indices(2)", "Device.from_indices([2, (1, 0)])", "Device.from_indices([7])"),
        *("Device(1).mig_device(1)", "Device(1).mig_device(6)", f"MigDevice({part!r})"),
        f"[Device(0) == Device({first.uuid!r}), Device(0) == Device(1), Device(0) == 0]",
        "len({Device(0), Device(0), Device((1, 0)), Device((1, 0))})",
        "pickle.loads(pickle.dumps(Device.all() + MigDevice.all()))",
        "copy.deepcopy(Device((1, 1))) == Device((1, 1))",
        "Device(0).no_such_figure",
    )  # fmt: skip
    assert {"TypeError", "NVMLError_InvalidArgument", "NVMLError_NotFound"} <= set(answers)


@pytest.mark.parametrize(
    "fault",
    ["no library", "no GPU", Error.DRIVER_NOT_LOADED, Error.LIB_RM_VERSION_MISMATCH,
     Error.NO_PERMISSION],
)  # fmt: skip
def test_without_a_working_driver(machine, both, fault):
    if fault == "no library":
        machine.remove_library()
    elif fault != "no GPU":
        machine.add(cards.h100())
        machine.fail(fault, "Init")
    both().agree(
        *("Device.count()", "Device.all()", "Device.is_available()", "Device(0)"),
        *("CudaDevice.count()", "CudaDevice.all()", "CudaDevice(0)", "MigDevice.all()"),
        *("parse_cuda_visible_devices()", "take_snapshots()", "select_devices()"),
        "HostProcess().is_running()",
    )


def test_a_lost_gpu(machine, both):
    machine.lose(machine.add(cards.h100()))
    machine.add(cards.h100())
    both().agree("Device.all()", "figures(Device(0).as_snapshot())", "Device(0).processes()")


def test_cuda_numbering(machine, both):
    # Where it cannot ask CUDA, nvitop assumes that one MIG device hides all others, as it did then.
    machine.driver_version = "550.54.15"
    gpus = [machine.add(cards.h100()) for _ in range(3)]
    divided = machine.add(cards.h100_mig())
    lists = ("", "1", "2,0", "0,9,1", "0,0", "-1", "1,-1,2", " 2, 1", "3", "0,3", "x", None)
    uuids = (f"{gpus[2].uuid},{gpus[0].uuid}", divided.instances[1].uuid)
    two = both()
    for visible in (*lists, *uuids):
        two.run(f"visible = {visible!r}; os.environ.pop('CUDA_VISIBLE_DEVICES', 0)")
        two.agree("parse_cuda_visible_devices(visible)", "normalize_cuda_visible_devices(visible)")
        two.run("visible is None or os.environ.update(CUDA_VISIBLE_DEVICES=visible)")
        two.agree(
            *("CudaDevice.all()", "Device.cuda.count()", "CudaDevice(1)", "CudaDevice(-1)"),
            *("Device.from_cuda_indices([0])", "Device(2).cuda_index", "CudaDevice(nvml_index=2)"),
            *("pickle.loads(pickle.dumps(CudaDevice(0)))", "CudaDevice(0) == Device(1)"),
            *("Device.normalize_cuda_visible_devices()", "CudaDevice(0).to_leaf_devices()"),
        )
    two.agree("figures(CudaDevice(0).as_snapshot())", "CudaDevice()")


MOVING = "'host', 'running_time', 'running_time_human', 'running_time_in_seconds', 'memory_percent'"


@pytest.fixture
def jobs(machine, children):
    whole, divided = machine.add(cards.distinct()), machine.add(cards.h100_mig())
    windows = machine.add(cards.rtx_2080_super_wddm())
    trainer = children.sleeping("python", "train.py", "two words", "$HOME", 'it\'s "so"', "")
    titled = children.sleeping("ray::Worker idle", name="a-name-of-over-15-letters")
    uses = dict(sm_percent=61, memory_util_percent=32, encoder_percent=7, decoder_percent=3)
    whole.add_process(trainer, memory_bytes=3 * GIB, type="C+G", **uses)
    whole.add_process(titled, memory_bytes=77 * MIB, type="G")
    divided.instances[1].add_process(trainer, memory_bytes=GIB)
    windows.add_process(titled, sm_percent=4)
    return whole, trainer, titled


def test_processes_on_gpus(jobs, children, both):
    whole, trainer, _ = jobs
    two = both()
    two.run(f"""
def of(snapshots):
    return sorted(figures(s, {MOVING}, *USES * s.device.is_mig_device()) for s in snapshots)
# Nothing measures these on a MIG device. nvitop says 0.
USES = [f"gpu_{{use}}_utilization" for use in ("sm", "memory", "encoder", "decoder")]
process = Device(0).processes()[{trainer.pid}]""")
    answers = two.agree(
        "of(take_snapshots().gpu_processes)",
        "each(take_snapshots().devices, 'real')",
        "[len(part) for part in take_snapshots(Device(1))]",
        "[len(part) for part in take_snapshots(gpu_processes=False)]",
        "each(take_snapshots(gpu_processes=process).devices, 'real')",
        "sorted(process.host_snapshot()), process.ppid(), process.cwd()",
        "process is GpuProcess(process.pid, Device(0)), isinstance(process, HostProcess)",
        "process.host is HostProcess(process.pid), process == process.host",
        "figures(GpuProcess(None, Device((1, 2)), type='G', gpu_memory=5).as_snapshot())[4:13]",
    )
    assert "('gpu_sm_utilization', '61')" in answers[0]
    assert two.ours("[p.gpu_sm_utilization() for p in Device((1, 1)).processes().values()]") == [
        None
    ]

    whole.processes[0].memory_bytes = 5 * GIB
    assert two.agree("process.gpu_memory()", "process.update_gpu_status()") == [
        str(3 * GIB),
        str(5 * GIB),
    ]
    children.end(trainer)
    whole.processes[0].remove()
    answers = two.agree(
        *("process.update_gpu_status()", "process.is_running()", "process.status()"),
        *("process.cmdline()", "process.as_snapshot()", "process.kill()", "process.host_memory()"),
        "[(s.status, s.command, s.cpu_percent, s.host_memory_human, s.gpu_sm_utilization)"
        " for s in GpuProcess.take_snapshots([process], failsafe=True)]",
        "[(s.pid, s.command, s.is_running) for s in take_snapshots(Device((1, 1)))[1]]",
    )
    assert answers[:3] == ["NA", "False", "NoSuchProcess"]


def test_a_process_without_a_gpu_and_the_host(children, both):
    child = children.sleeping("worker", "--rank", "0", env={"RANK": "0", "EMPTY": ""})
    two = both()
    two.run(f"process = HostProcess({child.pid})")
    methods = (
        *("name", "exe", "cwd", "cmdline", "command", "environ", "username", "status", "ppid"),
        *("num_threads", "num_fds", "nice", "cpu_affinity", "cpu_num", "cpu_times", "threads"),
        *("io_counters", "num_ctx_switches", "children", "rss_memory", "cpu_percent"),
    )
    two.agree("[process.status() == 'sleeping' or time.sleep(0.05) for _ in range(200)][-1]")
    two.agree(
        *(f"process.{name}()" for name in methods),
        "[tuple(ids) for ids in (process.uids(), process.gids())]",
        "process.memory_info()._replace(lib=0, dirty=0), process.memory_full_info()._fields",
        "[round(process.memory_percent(kind), 6) for kind in ('rss', 'vms')]",
        *("process.memory_percent('x')", "process.cpu_percent(-1)", "process.as_dict(['x'])"),
        "sorted(process.as_dict(['pid', 'name']).items())",
        "[each.pid for each in process.parents()]",
        *("HostProcess(-1)", "HostProcess(2**22 + 1).name()", "host.Process(2**22 + 1)"),
        *("host.hostname()", "host.getuser()", "host.cpu_count()", "host.WSL", "host.LINUX"),
        "host.virtual_memory().total, host.virtual_memory()._fields, host.swap_memory()._fields",
        f"host.ppid_map()[{child.pid}], {child.pid} in host.reverse_ppid_map()[{os.getpid()}]",
    )
    # psutil has the time of boot in whole seconds, and memory moves.
    for figure, room in (("process.create_time()", 2), ("host.boot_time()", 2)):
        assert two.ours(figure) == pytest.approx(two.theirs(figure), abs=room)
    theirs, ours = two.theirs("host.virtual_memory()"), two.ours("host.virtual_memory()")
    assert ours == pytest.approx(theirs, abs=theirs["total"] / 10)


def test_select_devices(machine, children, both):
    for used_gib, util in ((60, 90), (10, 0), (10, 35), (0, 0), (70, 20)):
        gpu = machine.add(cards.h100(memory_used_bytes=used_gib * GIB, util_percent=util))
    gpu.add_process(children.sleeping(), memory_bytes=69 * GIB)
    machine.add(cards.h100_mig())
    machine.fault("PcieThroughput", delay_us=0, error=Error.NOT_SUPPORTED.value)
    user = pwd.getpwuid(os.geteuid()).pw_name
    options = (
        *("", "max_count=2", "max_count=0", "min_count=9", "sort=False", "format='uuid'"),
        *("min_free_memory='30GiB'", "min_free_memory=72 * GiB, tolerance=10", "format='device'"),
        *("max_gpu_utilization=30", "max_gpu_utilization=30, tolerance=5", "format='x'"),
        *(f"min_free_memory='50GiB', free_accounts=[{user!r}]", "min_total_memory='1TiB'"),
        *("Device.from_indices([4, 0, 2]), sort=False", "[]", "min_count=3, max_count=2"),
        *("[Device(5)]", "[Device(5)], force_index=True", "[Device((5, 2)), Device(4)]"),
        *("[Device(5), Device(0)], min_count=1", "min_free_memory='lots'", "tolerance=-1"),
    )
    both().agree(*(f"select_devices({each})" for each in options))


def test_the_collector(jobs, both):
    two = both()
    two.run(f"""
os.environ["CUDA_VISIBLE_DEVICES"] = "0"
root = HostProcess({os.getpid()})  # or nvitop forgets it
collector = ResourceMetricCollector([CudaDevice(0), Device(1)], root_pids=[{os.getpid()}])
steady = lambda found: sorted((k, round(v, 1)) for k, v in found.items() if "gpu:" in k
    and not k.endswith("mean") and not ("(1, 1)/gpu" in k and "util" in k))""")
    answers = two.agree(
        *("collector.collect()", "collector.stop('x')", "collector.clear()"),
        *("ResourceMetricCollector(interval=0)", "collect_in_background(print, interval=-1)"),
        "collector.DEVICE_METRICS, collector.PROCESS_METRICS, collector.leaf_devices",
        "collector.start('a').start('b') is collector",
        *("collector.start('a')", "sorted(collector.collect())", "steady(collector.collect())"),
        "sorted(collector.stop().collect())",
        *("collector.start('c').stop('a') is collector", "collector.collect()"),
        "[k for k in ResourceMetricCollector([Device(0)]).start('x').collect() if 'pid' in k]",
    )
    assert f"a/b/pid:{jobs[1].pid}/cuda:0 (gpu:0)/gpu_memory (MiB)/max', 3072.0" in answers[9]

    two.run("""
log = []
thread = collect_in_background(
    lambda found: log.append(len(found)) or len(log) < 3, ResourceMetricCollector([]), 0.01,
    on_start=lambda _: log.append("start"), on_stop=lambda _: log.append("stop"), tag="x")
thread.join()""")
    two.agree("log, thread.name, thread.daemon, thread.collector.interval")


def test_formatting_and_na(both):
    seeded = random.Random(6)
    edges = [n * 1024**power for power in range(7) for n in (1, 20, 100, 1000)]
    sizes = [edge + off for edge in edges for off in (-1, 0)]
    sizes += [int(2 ** seeded.uniform(0, 62)) for _ in range(200)] + [0, -5, 1536.6]
    times = [0, 59.9, 60, 3599, 3600, 86400, 4 * 86400 - 1, 4 * 86400, 10**7, -5]
    words = ("4GiB", " +1.5 gb ", "10k", "7", "3kib", "1B", "2 EiB", "-1", "", "1e3", 5, -5)
    arguments = ("", "a b", "a$b", "it's $x", 'a "b"', "a\nb", "a\\b", "a\"b'", "/bin/sh")
    operands = ("NA", "2", "2.5", "0", "'x'", "None")
    operators = ("+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==")
    both().agree(
        *(f"bytes2human({size}, min_unit={unit})" for size in sizes
          for unit in ("1", "KiB", "MiB", "GiB", "PiB")),
        *(f"timedelta2human({time}, round={rounds})" for time in times for rounds in (True, False)),
        *(f"human2bytes({word!r})" for word in words),
        *(f"{call}({value})" for value in ("NA", "'N/A'", "math.nan", "7", "7.25")
          for call in ("bytes2human", "utilization2string", "nvmlCheckReturn")),
        *(f"boolify({word!r}, {default})" for word in ("On", "DISABLED", "x", "")
          for default in (None, 0, 1)),
        *(f"command_join({[*line]!r})" for count in (0, 1, 2)
          for line in itertools.product(arguments, repeat=count)),
        *(f"{a} {sign} {b}" for other in operands for a, b in (("NA", other), (other, "NA"))
          for sign in operators),
        *(f"{call}(NA)" for call in ("int", "float", "bool", "abs", "round", "str", "-", "len")),
        "round(NA, 1), divmod(NA, 2), f'{NA:>5}|{NA:.1f}', sorted([NA, 3, 1.5]), {NA: 1}['N/A']",
        "NA is NaType() is NotApplicable",
        "sorted(SIZE_UNITS.items(), key=str), UINT_MAX, ULONGLONG_MAX, timedelta2human(NA)",
        "colored('x', 'red'), set_color(True), colored(1, 'cyan', 'on_grey', ['bold', 'dark'])",
        "[sorted(getattr(nvitop.termcolor, n).items()) for n in ('COLORS', 'HIGHLIGHTS')]",
        "[(s := Snapshot('ab', x=1)).upper, s['x'], dict(s), s, s.keys() & {'x'}]",
        *("Snapshot(1)['x']", "setattr(Snapshot(1), 'real', 2)", "NVMLError(15).value"),
        "type(NVMLError(15)).__name__",
        "[(clock := [0]) and (f := ttl_cache(2, ttl=5, timer=lambda: clock[0])(lambda x: clock[0]))"
        " and 0, f(1), clock.insert(0, 3), f(1), f(2), clock.insert(0, 6), f(1), f(2), f(3),"
        " tuple(f.cache_info()), f.cache_parameters(), f.cache_clear(), tuple(f.cache_info())]",
    )  # fmt: skip
