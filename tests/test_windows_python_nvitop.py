"""ergtop.nvitop with Python for Windows, under Wine."""

from harness import cards
from harness.nvitop_programs import ANY_PROCESS, SHARED_CPU_PERCENT, check_shared_cpu_percent
from harness.standin import GIB
from harness.wine_python import *  # noqa: F403


def test_two_threads_share_one_host_process(python):
    check_shared_cpu_percent(python(SHARED_CPU_PERCENT), least_window_s=0.25, tick_s=0.04)


def test_any_process_is_read_and_ended(python):
    assert python(ANY_PROCESS) == ["NoSuchProcess"] * 5


def test_snapshots_and_the_collector(machine, children, python):
    child = children.sleeping("python.exe", "train.py")
    machine.add(cards.h100(loaded=True)).add_process(child, memory_bytes=GIB)
    found = python(
        """
        import sys
        from ergtop.nvitop import ResourceMetricCollector, select_devices, take_snapshots
        [gpu], [process] = take_snapshots()
        with ResourceMetricCollector(root_pids=[int(sys.argv[1])])("x") as collector:
            memory = collector.collect()[f"x/pid:{process.pid}/gpu:0/gpu_memory (MiB)/last"]
        show([gpu.power_status, process.pid, process.cmdline[1:], memory, select_devices()])
        """,
        child.pid,
    )
    assert found == ["632W / 700W", child.pid, ["train.py"], 1024, [0]]


def test_one_gpu_of_several_is_asked_alone(machine, children, python):
    child = children.sleeping("python.exe", "train.py")
    machine.add(cards.h100())
    machine.add(cards.distinct(memory_used_bytes=GIB)).add_process(child, memory_bytes=GIB)
    found = python("""
        from ergtop.nvitop import Device
        gpu = Device(1)
        show([gpu.memory_used(), gpu.temperature(), [*gpu.processes()], Device(0).processes()])
    """)
    assert found == [GIB, 67, [child.pid], {}]
