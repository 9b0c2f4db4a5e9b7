"""Everything above the sources, on a machine with GPUs of all three vendors."""

import contextlib

import pytest
from harness import cards
from harness.powercap import Powercap
from harness.program import strict_json, wait_for
from harness.recordings import Recorder, replayed
from harness.sysfs_gpus import GIB, Sysfs, gpu_metrics, make_nodes, ticking, write

VENDORS = ["nvidia", "amd", "amd", "amd", "intel", "intel"]
APU = 3


@pytest.fixture
def sysfs(ergtop):
    return Sysfs(ergtop.env()["ERGTOP_SYSFS"])


@pytest.fixture
def mixed(machine, sysfs):
    """ROCm counts GPU 2 first, then GPU 1, and then the APU. GPU 1 has the most memory free."""
    machine.add(cards.h100())
    first, second, apu = sysfs.radeon(), sysfs.radeon("0000:04:00.0"), sysfs.apu()
    write(second.device / "mem_info_vram_used", GIB)
    (second.device / "unique_id").unlink()
    for card in (second, first, apu):
        sysfs.give_rocm(card)
    sysfs.intel_graphics()
    arc = sysfs.arc()
    with ticking(lambda s: write(arc.hwmon / "energy1_input", 10**12 + int(s * 40e6))):
        yield sysfs


@contextlib.contextmanager
def package(sysfs):
    rapl = Powercap(sysfs.root, "amd")
    rapl.zone("0", "package-0", 21)
    with rapl.running():
        yield


def run(ergtop, *args, env=None):
    return strict_json(ergtop.run("run", "--json", *args, "--", "sleep", 0.3, env=env).stderr)


# ---- An APU is counted once ----


def test_the_frames_cost_has_the_apu_or_the_package(ergtop, sysfs):
    sysfs.radeon(), sysfs.apu()
    frame = ergtop.follow("--price", 1).until(lambda frame: frame["cost"])
    assert frame["cost_includes"] == ["gpu0", "gpu1"]
    with package(sysfs):
        stream = ergtop.follow("--price", 3600)
        frame = stream.until(lambda frame: frame["cost"] and frame["cpus"][0]["energy_j"])
    assert frame["cost_includes"] == ["gpu0", "cpu0"] and frame["gpus"][1]["energy_j"]
    joules = frame["gpus"][0]["energy_j"] + frame["cpus"][0]["energy_j"]
    assert frame["cost"] == pytest.approx(joules / 1000, rel=0.001)


def test_run_and_the_meter_have_the_apu_or_the_package(ergtop, sysfs, python):
    sysfs.apu(), sysfs.intel_graphics()
    alone = run(ergtop)
    assert (alone["includes"], alone["partial"]) == (["gpu0"], False)
    assert alone["energy_j"] == pytest.approx(20 * alone["elapsed_s"], rel=0.02)
    with package(sysfs):
        report = run(ergtop)
        result = python("""
            import ergtop, time
            with ergtop.Meter() as meter, meter.window() as window:
                time.sleep(0.3)
            show(window.result())
        """)
    for found in (report, result):
        assert (found["includes"], found["partial"]) == (["cpu0"], False)
        assert found["energy_j"] == found["cpus"][0]["energy_j"]
        assert found["gpus"][0]["energy_j"] and found["gpus"][0]["power_includes"] == ["cpu"]
    assert any("leaves it out" in notice["message"] for notice in report["notices"])


def test_a_process_on_an_apu_gets_only_its_share_of_the_time(ergtop, sysfs, host):
    apu = sysfs.apu()
    sysfs.give_rocm(apu)
    sysfs.compute(apu, 81234, 80 << 20, busy_units=10)
    ergtop.prefix = host.prefix
    frame = ergtop.follow("--idle-power", 5).until(lambda frame: frame["gpus"][0]["energy_j"])
    assert frame["processes"][0]["power_w"] == 1.5


# ---- Numbering ----


@pytest.mark.parametrize(
    ("env", "indices"),
    [
        ({}, [0]),
        ({"ROCR_VISIBLE_DEVICES": "0,2"}, [2, 3]),
        ({"HIP_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-A1B2C3D4E5F60003,7,0"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": ""}, []),
        ({"ZE_AFFINITY_MASK": "0"}, [5]),
        ({"ROCR_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}, [0]),
    ],
)
def test_the_visible_gpus_are_those_of_the_runtime_whose_variable_is_set(
    ergtop, mixed, env, indices
):
    assert [gpu["index"] for gpu in ergtop.frame("-ov", env=env)["gpus"]] == indices


def test_the_meter_counts_as_hip_does(machine, ergtop, mixed, python):
    machine.remove_library()
    code = """
        import ergtop
        with ergtop.Meter() as meter:
            show([[gpu.cuda_index, gpu.index] for gpu in meter.window().begin().estimate().gpus])
    """
    assert python(code) == [[0, 1], [1, 0], [2, 2]]
    assert python(code, env={"CUDA_VISIBLE_DEVICES": "2,0"}) == [[0, 2], [1, 1]]


def test_run_measures_every_vendor(ergtop, mixed):
    report = run(ergtop)
    assert report["includes"] == ["gpu0", "gpu1", "gpu2", "gpu3", "gpu5"] and not report["partial"]
    assert report["gpus"][1]["energy_j"] == pytest.approx(120 * report["elapsed_s"], rel=0.02)
    text = ergtop.run("run", "--", "sleep", 0.3, env={"HIP_VISIBLE_DEVICES": "0"}).stderr
    assert "GPU 2" in text and "Measured 1 of 6 GPUs, as HIP_VISIBLE_DEVICES says" in text


def test_run_measures_a_card_that_the_command_wakes(ergtop, sysfs):
    card = sysfs.radeon()
    card.sleep()
    job = [
        "sh",
        "-c",
        'sleep 0.2; echo "active   " 1<>"$0"; sleep 0.8',
        card.device / "power/runtime_status",
    ]

    def measured():
        """A busy machine may not look before the command has ended."""
        card.sleep()
        report = strict_json(ergtop.run("run", "--json", "--", *job).stderr)
        return report["gpus"][0]["energy_j"] and report

    report = wait_for(measured, "a figure")
    assert (report["gpus"][0]["method"], report["partial"]) == ("extrapolated", False)
    assert report["energy_j"] < 120 * (report["elapsed_s"] - 0.1)


def test_a_counter_that_agrees_with_power_is_used(ergtop, sysfs):
    metrics = sysfs.radeon().device / "gpu_metrics"

    def count(seconds):
        write(metrics, gpu_metrics((1, 6), energy=int((1000 + 130 * seconds) * 65536)))

    def is_counted():
        """On a busy machine this counter can lag so far that it is rightly given up."""
        stream = ergtop.follow()
        gpu = stream.until(lambda frame: frame["gpus"][0]["energy_j"])["gpus"][0]
        stream.stop()
        return gpu["energy_method"] == "counter" and gpu["energy_counter_j"] > 1000

    with ticking(count):
        wait_for(is_counted, "the monitor to believe it")
        wait_for(lambda: run(ergtop)["gpus"][0]["method"] == "counter", "the meter to")


# ---- Select ----


def test_select_keeps_to_one_vendor_and_names_its_variable(ergtop, mixed):
    def chosen(*args, env=None):
        return ergtop.run("select", *args, env=env).stderr.splitlines()[-1]

    assert chosen() == 'CUDA_VISIBLE_DEVICES="0"'
    assert chosen("--vendor", "amd") == 'ROCR_VISIBLE_DEVICES="1,0,2"'
    assert chosen("-i", env={"ROCR_VISIBLE_DEVICES": "2,0"}) == 'ROCR_VISIBLE_DEVICES="0,2"'
    assert chosen("--vendor", "amd", "-n", 2, "-O", "uuid").endswith('"GPU-a1b2c3d4e5f60003,0"')
    assert chosen("--vendor", "intel", "-S") == 'ZE_AFFINITY_MASK="1,0"'
    assert "GPU 1 is another vendor's" in ergtop.run("select", "-n", 2, status=4).stderr
    assert "nvidia, amd or intel" in ergtop.run("select", "--vendor", "ati", status=2).stderr


def test_a_command_gets_rocms_variable_and_no_stale_one(machine, ergtop, mixed):
    def seen(**env):
        text = ergtop.run("select", "--vendor", "amd", "-n", 2, "--", "env", env=env).stdout
        return sorted(line for line in text.splitlines() if "_VISIBLE_DEVICES=" in line)

    rocr = "ROCR_VISIBLE_DEVICES=1,0"
    assert seen(HIP_VISIBLE_DEVICES="2") == [rocr]
    assert seen(CUDA_VISIBLE_DEVICES="") == [
        "CUDA_VISIBLE_DEVICES=",
        "HIP_VISIBLE_DEVICES=0,1",
        rocr,
    ]
    machine.remove_library()
    assert seen(CUDA_VISIBLE_DEVICES="2") == [rocr]


def test_a_card_without_a_uuid_is_reserved_by_its_address(ergtop, mixed):
    select = ["select", "--vendor", "amd", "-n", 2, "--", ergtop.path, "select", "--vendor", "amd"]
    assert ergtop.run(*select).stdout == "2\n"


def test_a_card_comes_before_the_graphics_in_the_cpu(ergtop, sysfs):
    sysfs.intel_graphics(), sysfs.arc()
    assert ergtop.run("select").stdout == "0,1\n"
    assert ergtop.run("select", env={"ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1"}).stdout == "1,0\n"


def test_a_sleeping_card_is_the_one_to_choose_and_stays_reserved_awake(ergtop, sysfs):
    idle, _busy = sysfs.radeon(), sysfs.radeon("0000:04:00.0")
    idle.sleep()
    assert ergtop.run("select").stdout == "0,1\n"
    status = idle.device / "power/runtime_status"
    job = ["sh", "-c", 'echo active >"$1"; "$0" select', ergtop.path, status]
    assert ergtop.run("select", "-n", 1, "-f", "20GiB", "-G", 5, "--", *job).stdout == "1\n"


def test_a_runtime_counts_only_the_cards_whose_nodes_a_container_has(ergtop, sysfs, host):
    radeons = [sysfs.radeon(f"0000:0{bus}:00.0") for bus in (1, 2)]
    arcs = [sysfs.arc(address=f"0000:0{bus}:00.0") for bus in (3, 4)]
    for card in radeons:
        sysfs.give_rocm(card)
    make_nodes(host, radeons[1], arcs[1])
    ergtop.prefix = host.prefix
    assert [gpu["runtime_indices"] for gpu in ergtop.frame()["gpus"]] == [[], [0], [], [0]]
    assert [gpu["index"] for gpu in run(ergtop, env={"HIP_VISIBLE_DEVICES": "0"})["gpus"]] == [1]


def test_a_card_with_partitions_is_chosen_whole(ergtop, sysfs):
    divided, whole, _unusable = (sysfs.radeon(f"0000:0{bus}:00.0") for bus in (1, 2, 3))
    sysfs.give_rocm(divided), sysfs.give_rocm(divided, minor=140), sysfs.give_rocm(whole)
    assert [gpu["runtime_indices"] for gpu in ergtop.frame()["gpus"]] == [[0, 1], [2], []]
    assert ergtop.run("select", "-S").stdout == "0,1,2\n"


# ---- The rest ----


def test_the_screens(ergtop, mixed, tmux):
    tmux(size=(160, 50)).shows("H100", "Radeon Test", r"GPU\+CPU 20W", "UNIFIED")
    tmux(size=(110, 24)).shows("H100", "Radeon Test", "GPU 3's power includes the CPU")


def test_doctor(ergtop, mixed):
    findings = strict_json(ergtop.run("doctor", "--json").stdout)["findings"]
    found = [(f["gpu"], f["source"]) for f in findings if f["check"] == "gpu"]
    assert found == [(0, "nvml"), *((index, "drm") for index in range(1, 6))]


def test_record_replay_and_report(ergtop, mixed, tmp_path):
    path = tmp_path / "mixed.db"
    with package(mixed), contextlib.closing(Recorder(ergtop, path)) as recorder:
        assert recorder.add(25).stop() == 0
    last = replayed(ergtop, path)[-1]
    assert [gpu["vendor"] for gpu in last["gpus"]] == VENDORS
    assert (last["gpus"][1]["power_w"], last["gpus"][APU]["power_includes"]) == (120, ["cpu"])
    report = strict_json(ergtop.run("report", path, "--json").stdout)
    assert {"gpu0", "gpu1", "gpu2", "gpu5", "cpu0"} == set(report["includes"])


def test_serve(ergtop, mixed, serve):
    server = serve("--interval", 0.1)
    metrics = server.metrics(lambda found: found.all("ergtop_gpu_energy_joules_total", gpu="5"))
    assert metrics.value("ergtop_gpu_power_watts", gpu="2") == 120
    assert metrics.value("ergtop_gpu_info", gpu="3", vendor="amd", power_includes="cpu") == 1
    assert [gpu["vendor"] for gpu in server.frame()["gpus"]] == VENDORS


def test_python(mixed, python):
    vendors, variable, value, indices = python("""
        import ergtop
        chosen = ergtop.select(2, vendor="amd")
        vendors = [gpu.vendor for gpu in ergtop.snapshot().gpus]
        show([vendors, chosen.variable, chosen.visible_devices, chosen])
    """)
    assert (vendors, variable, value, indices) == (VENDORS, "ROCR_VISIBLE_DEVICES", "1,0", [1, 2])
