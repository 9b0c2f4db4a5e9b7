"""Real processes on AMD and Intel GPUs, found through their descriptors and through KFD."""

import contextlib
import itertools
import os

import pytest
from harness.frames import rows_by_pid, said, why
from harness.namespaces import POWERLESS
from harness.sysfs_gpus import GIB, MIB, Sysfs, User, Watch, make_nodes, ticking, write


@pytest.fixture
def sysfs(ergtop, host):
    ergtop.prefix = host.prefix
    return Sysfs(ergtop.env()["ERGTOP_SYSFS"])


@pytest.fixture
def user(host, sysfs, tmp_path):
    """Starts a process, here or in a container. The cards must be there by then."""
    numbers = itertools.count()
    with contextlib.ExitStack() as started:

        def start(namespace=host):
            make_nodes(namespace, *sysfs.cards)
            process = User(namespace, tmp_path / f"user{next(numbers)}")
            return started.enter_context(contextlib.closing(process))

        yield start


def listed(count):
    return lambda frame: len(frame["processes"]) == count


def test_recorded_fdinfo(ergtop, sysfs, user, outside_data):
    xe, i915 = sysfs.arc("xe", "0000:03:00.0"), sysfs.arc("i915", "0000:0a:00.0")
    for card, name in [(xe, "xe.txt"), (i915, "i915-dg2.txt")]:
        user().open(card.node, (outside_data("fdinfo") / name).read_text())
    rows = ergtop.frame()["processes"]
    assert [(row["gpu"], row["gpu_memory_bytes"], row["sm_percent"]) for row in rows] == [
        (0, 23992 * 1024, 0),
        (1, 19848 * 1024, 0),
    ]


def test_duplicated_and_inherited_descriptors_count_once(ergtop, sysfs, user):
    card = sysfs.radeon()
    parent = user()
    parent.open(card.node, card.fdinfo(7, memory_vram="9 KiB", resident_vram="300 MiB"), 50)
    parent.say(card.fdinfo(7, resident_vram="300 MiB"), 51)
    parent.ask("os.dup2(50, 51)")
    parent.open(card.node, card.fdinfo(8, memory_vram="1024 KiB", memory_gtt="5 MiB"), 52)
    child = parent.ask("os.fork() or __import__('signal').pause()")
    parent.lend(child)
    try:
        (row,) = ergtop.frame()["processes"]
    finally:
        parent.ask(f"os.kill({child}, 9)")
    assert (row["pid"], row["local"], row["type"]) == (parent.pid, True, "G")
    assert row["gpu_memory_bytes"] == 301 * MIB


def test_use_is_busy_time_over_time_and_capacity(ergtop, sysfs, user):
    radeon, xe = sysfs.radeon(), sysfs.arc()
    process = user()
    process.open(radeon.node, radeon.fdinfo(1), 50)
    process.open(xe.node, xe.fdinfo(1), 51)

    def work(seconds):
        ticks = 1000 + int(seconds * 1000)
        process.say(radeon.fdinfo(1, engine_gfx=f"{ticks * 400_000} ns", engine_dec="5 ns"), 50)
        cycles = dict(cycles_ccs=ticks * 240, total_cycles_ccs=ticks * 100, engine_capacity_ccs=4)
        video = dict(cycles_vcs=ticks * 25, total_cycles_vcs=ticks * 100)
        process.say(xe.fdinfo(1, **cycles, **video, resident_vram0="2 MiB"), 51)

    def agrees(frame):
        keys = ("type", "sm_percent", "decoder_percent")
        return [[row[key] for key in keys] for row in frame["processes"]] == [
            ["G", pytest.approx(40, abs=4), 0],
            ["C", 60, 25],
        ]

    with ticking(work):
        frame = ergtop.follow().until(agrees)
    # In a container others may be at work, and the card's idle time is not there to rule it out.
    assert why(frame["gpus"][1], "util_percent") == "hidden"


def test_intels_use_is_known_if_its_idle_time_leaves_room_for_nobody_else(ergtop, sysfs):
    idle_time = sysfs.arc().device / "tile0/gt0/gtidle/idle_residency_ms"
    with ticking(lambda seconds: write(idle_time, 10**6 + int(seconds * 1000))):
        stream = ergtop.follow()
        stream.until(lambda frame: frame["gpus"][0]["util_percent"] == 0)
    frame = stream.until(lambda frame: frame["gpus"][0]["missing"].get("util_percent"))
    assert frame["gpus"][0]["activity"] is None


def test_a_count_that_falls_back_is_not_counted_twice(ergtop, sysfs, user):
    card = sysfs.radeon()
    process = user()
    process.open(card.node, card.fdinfo(1, engine_gfx="9000000000 ns"))
    stream = ergtop.follow()
    for busy_ns in (1, 9 * 10**9):
        later_s = stream.next()["elapsed_s"] + 1.1
        process.say(card.fdinfo(1, engine_gfx=f"{busy_ns} ns"))
        stream.until(lambda frame, later_s=later_s: frame["elapsed_s"] > later_s)
    assert {frame["processes"][0]["sm_percent"] for frame in stream.frames} - {None} == {0}


@pytest.mark.parametrize("text", [b"", b"pos:\t0\n", b"drm-client-id:\t4\ndrm-resident-vram0:\t12"])
def test_an_old_kernels_or_a_cut_fdinfo_costs_only_the_figures(ergtop, sysfs, user, text):
    card = sysfs.arc()
    process = user()
    process.open(card.node, text)
    (row,) = ergtop.frame()["processes"]
    assert row["pid"] == process.pid and why(row, "gpu_memory_bytes") and why(row, "sm_percent")


def test_new_processes_and_old_ones_that_open_the_gpu_appear_and_go(ergtop, sysfs, user, host):
    card = sysfs.radeon()
    old, contained = user(), user(host.nest())
    stream = ergtop.follow()
    stream.until(lambda frame: frame["elapsed_s"] > 2.3)  # by when it has come to rest
    for count, process in enumerate([old, contained, user()], 1):
        process.open(card.node, card.fdinfo(count))
        frame = stream.until(listed(count))
    assert all(row["local"] for row in frame["processes"])
    old.ask("os.close(50)")
    assert old.pid not in rows_by_pid(stream.until(listed(2)))


def test_no_fdinfo_of_a_suspended_card_is_opened(ergtop, sysfs, user):
    radeon, xe = sysfs.radeon(), sysfs.arc()
    process = user()
    process.open(radeon.node, radeon.fdinfo(1), 50)
    process.open(xe.node, xe.fdinfo(2), 51)
    xe.sleep()
    with contextlib.closing(Watch([process.fdinfo / "51"])) as watch:
        stream = ergtop.follow()
        frame = stream.until(lambda frame: frame["elapsed_s"] > 0.2)
        assert [row["gpu"] for row in frame["processes"]] == [0]
        assert why(frame["gpus"][1], "process_count") == "asleep" and not watch.touched()
        xe.sleep(False)
        stream.until(listed(2))
        xe.sleep()
        stream.until(lambda frame: frame["gpus"][1]["state"] == "asleep")
        assert watch.touched()

    # The number of the Radeon's descriptor passes to the sleeping card.
    process.ask("os.dup2(51, 50)")
    stream.until(lambda frame: frame["gpus"][0]["process_count"] == 0)
    with contextlib.closing(Watch(process.fdinfo.iterdir())) as watch:
        later_s = stream.next()["elapsed_s"] + 0.3
        stream.until(lambda frame: frame["elapsed_s"] > later_s)
        assert not watch.touched()


def test_what_we_may_not_inspect_is_stated_and_never_free(ergtop, sysfs, user, host):
    card = sysfs.radeon()
    write(card.device / "gpu_busy_percent", 0)
    assert ergtop.frame()["gpus"][0]["activity"] == "free"
    user().open(card.node, card.fdinfo(1))
    ergtop.prefix = [*host.prefix, *POWERLESS]
    frame = ergtop.frame()
    (gpu,) = frame["gpus"]
    assert why(gpu, "activity") == why(gpu, "process_count") == "denied"
    assert not frame["processes"] and "Other users' processes cannot be inspected" in said(frame)


def test_rocms_list_and_the_memory_show_an_ordinary_user_what_is_free(ergtop, sysfs, user, host):
    gpus = [sysfs.radeon(f"0000:0{bus}:00.0") for bus in (1, 2, 3)] + [sysfs.apu()]
    _vacant, with_rocm, with_vulkan, apu = gpus
    for card in gpus:
        sysfs.give_rocm(card)
        write(card.device / "gpu_busy_percent", 0)
    for card in (with_rocm, with_vulkan):
        write(card.device / "mem_info_vram_used", 9 * GIB)
    write(apu.device / "mem_info_gtt_used", 9 * GIB)
    sysfs.compute(with_rocm, 81234, 9 * GIB)
    user().open(with_vulkan.node, with_vulkan.fdinfo(1))
    ergtop.prefix = [*host.prefix, *POWERLESS]

    def verdicts():
        gpus = ergtop.frame("--fields", "activity")["gpus"]
        return [gpu["activity"] or why(gpu, "activity") for gpu in gpus]

    assert verdicts() == ["free", "held", "denied", "denied"]
    assert ergtop.run("select", "-f", "20GiB", "-G", 5).stdout == "0\n"
    write(apu.device / "mem_info_gtt_used", 50 * MIB)
    assert verdicts()[3] == "free"


# ---- KFD ----


@pytest.fixture
def instinct(sysfs):
    card = sysfs.radeon()
    sysfs.give_rocm(card)
    write(card.device / "mem_info_vram_used", 8 * GIB + 200 * MIB)
    return card


def start_rocm(process, card, size, extra=""):
    process.open("/dev/kfd", descriptor=49)
    process.open(card.node, card.fdinfo(process.pid, resident_vram=f"{size // MIB} MiB") + extra)
    return process


def test_a_hosts_pid_is_never_taken_for_the_process_with_that_number_here(
    ergtop, sysfs, instinct, user
):
    stranger = user()
    sysfs.compute(instinct, stranger.pid, 8 * GIB, busy_units=30)
    frame = ergtop.frame()
    (row,) = frame["processes"]
    assert (row["local"], row["pid_namespace"], why(row, "command")) == (False, "host", "hidden")
    assert (row["type"], row["gpu_memory_bytes"], row["sm_percent"]) == ("C", 8 * GIB, 30)
    assert "--host-proc" in said(frame) and frame["gpus"][0]["activity"] == "busy"


def test_a_hosts_pid_is_matched_through_the_hosts_proc(ergtop, sysfs, instinct, host):
    container = host.nest()
    for namespace in (host, container):
        make_nodes(namespace, instinct)
    outside = container.start(700, "train", holding=["/dev/kfd", instinct.node])
    host.start(900, "neighbour", holding=["/dev/kfd"])
    host.start(901, "bystander")
    for pid, size in [(outside, 5 * GIB), (900, 3 * GIB), (901, MIB)]:
        sysfs.compute(instinct, pid, size)
    ergtop.prefix = container.prefix
    rows = rows_by_pid(ergtop.frame("--host-proc", container.outer_proc))
    assert {pid: (r["local"], r["name"], r["gpu_memory_bytes"]) for pid, r in rows.items()} == {
        700: (True, "train", 5 * GIB),
        900: (False, "neighbour", 3 * GIB),
        901: (False, None, MIB),
    }


def test_a_process_in_both_lists_has_one_row(ergtop, sysfs, instinct, user):
    first, second = (
        start_rocm(user(), instinct, 4 * GIB, f"\npasid:\t{pasid}") for pasid in (32770, 32771)
    )
    sysfs.compute(instinct, 81234, 4 * GIB - MIB, busy_units=20, pasid=32771)
    sysfs.compute(instinct, 81235, 4 * GIB + MIB, busy_units=50, pasid=32770)
    rows = rows_by_pid(ergtop.frame())
    assert {
        pid: (r["type"], r["gpu_memory_bytes"], r["sm_percent"]) for pid, r in rows.items()
    } == {
        first.pid: ("C", 4 * GIB + MIB, 50),
        second.pid: ("C", 4 * GIB, 20),
    }


def test_rocm_processes_that_cannot_be_matched_are_not_shown_as_idle(ergtop, sysfs, instinct, user):
    ours = start_rocm(user(), instinct, 4 * GIB)
    for pid in (81234, 81235):
        sysfs.compute(instinct, pid, 4 * GIB, busy_units=20)
    row = rows_by_pid(ergtop.frame())[ours.pid]
    assert (row["type"], why(row, "sm_percent")) == ("C", "hidden")


def test_a_job_gets_the_work_that_the_desktop_does_not_explain(ergtop, sysfs, instinct, user):
    """Most cards tell no use for ROCm. It opens them all, and is listed only where it works."""
    unused = sysfs.radeon("0000:04:00.0")
    sysfs.give_rocm(unused)
    job, desktop = start_rocm(user(), instinct, 8 * GIB), user()
    job.open(unused.node, unused.fdinfo(90, resident_vram="2 MiB"), 51)
    desktop.open(instinct.node, instinct.fdinfo(91, resident_vram="80 MiB"))
    sysfs.compute(instinct, 81234, 8 * GIB)
    sysfs.compute(unused, 81234, 0)
    stream = ergtop.follow("--idle-power", 20)
    frame = stream.until(lambda frame: frame["gpus"][0]["energy_j"])
    rows, gpu = rows_by_pid(frame), frame["gpus"][0]
    assert {pid: row["power_w"] for pid, row in rows.items()} == {job.pid: 100, desktop.pid: 0}
    assert why(rows[job.pid], "sm_percent") == "unsupported"
    assert gpu["process_energy_j"] == pytest.approx(gpu["energy_j"] * 100 / 120, rel=0.01)


def test_on_the_host_kfds_pids_are_ours(ergtop, children):
    sysfs = Sysfs(ergtop.env()["ERGTOP_SYSFS"])
    card, job = sysfs.radeon(), children.sleeping()
    sysfs.give_rocm(card)
    sysfs.compute(card, job.pid, GIB)
    on_the_host = os.stat("/proc/self/ns/pid").st_ino == 0xEFFFFFFC
    row = rows_by_pid(ergtop.frame())[job.pid]
    assert (row["local"], row["name"]) == ((True, "python") if on_the_host else (False, None))
