"""`ergtop select`: what it chooses, prints and says, and waiting."""

import contextlib
import json
import os
import pwd
import random
import subprocess
import tempfile

import pytest
from harness import cards
from harness.program import PATIENCE_S, Background
from harness.standin import GIB, MIB, Error
from test_gpu_states import set_power


def chosen(ergtop, *args, **options):
    return ergtop.run("select", *args, **options).stdout.removesuffix("\n")


def refused(ergtop, *args, status=4, **options):
    result = ergtop.run("select", *args, status=status, **options)
    assert result.stdout == ""
    return result.stderr


class Running(Background):
    """A selection in the background."""

    def __init__(self, ergtop, errors, args):
        process = subprocess.Popen(
            [ergtop.path, "select", *map(str, args)],
            env=ergtop.env(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        super().__init__(process, errors)

    def line(self):
        return self.process.stdout.readline().strip()

    def finish(self):
        """Ends a command that reads its input, and returns the exit status."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE_S)


@pytest.fixture
def selecting(ergtop):
    with contextlib.ExitStack() as cleanup:

        def start(*args):
            errors = cleanup.enter_context(tempfile.TemporaryFile())
            running = Running(ergtop, errors, args)
            cleanup.enter_context(running.process)
            cleanup.callback(running.process.kill)
            return running

        yield start


@pytest.fixture
def four(machine):
    """By free memory: 2, 0, 3, 1."""
    return [
        machine.add(cards.h100(memory_used_bytes=used * GIB, util_percent=util))
        for used, util in [(10, 50), (70, 99), (0, 0), (40, 5)]
    ]


def test_the_forms_of_a_selection(ergtop, four):
    result = ergtop.run("select")
    assert (result.stdout, result.stderr) == ("2,0,3,1\n", 'CUDA_VISIBLE_DEVICES="2,0,3,1"\n')
    assert chosen(ergtop, "-n2", "-O", "uuid", "--newline") == f"{four[2].uuid}\n{four[0].uuid}"
    assert chosen(ergtop, "-C", 2, "-0") == "2\x000\x00"
    assert chosen(ergtop, "-S", "--se", " ", "--min-f=30g", "--to", 0) == "0 2 3"


def test_too_few_gpus_are_each_explained(ergtop, machine, four, tmp_path):
    machine.lose(machine.add(cards.h100()))
    asleep = machine.add(cards.h100())
    machine.add(cards.h100(util_percent=Error.NO_PERMISSION))
    machine.add(cards.h100(compute_mode=2))
    machine.add(cards.h100(mig_mode=1))
    for gpu in machine.gpus:
        set_power(tmp_path, gpu, "suspended" if gpu is asleep else "active")
    said = refused(ergtop, "-n", 3, "-f", "20GiB", "-G", 10, "--sysfs", tmp_path)
    assert [line.removeprefix("ergtop:").strip() for line in said.splitlines()] == [
        "too few GPUs: 3 needed, 2 to be had",
        "GPU 0 has a utilization of 50%, above 10%",
        "GPU 1 has 9.2GiB of free memory, which is 10.8GiB too little",
        "GPU 2 qualifies",
        "GPU 3 qualifies",
        "GPU 4 is lost",
        "GPU 5 is asleep",
        "GPU 6 does not tell its utilization (denied)",
        "GPU 7 admits no process: its compute mode is prohibited",
        "GPU 8 is in MIG mode, and shows no MIG device",
    ]


def test_a_stalled_gpu_is_passed_over(ergtop, machine, four):
    machine.hang("GetMemoryInfo", four[2])
    assert "GPU 2 is stalled" in refused(ergtop, "-n", 4)


def test_none_is_enough_only_for_printing(ergtop, machine):
    result = ergtop.run("select")
    assert result.stdout == "\n" and "no GPU qualifies" in result.stderr
    assert chosen(ergtop, "-0") == ""
    assert "1 needed" in refused(ergtop, "--reserve", 1)
    assert "1 needed" in refused(ergtop, "--", "never-run")


def test_a_broken_driver_is_our_failure(ergtop, machine, four):
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    assert "kernel module" in refused(ergtop, "--wait", status=1)
    assert "kernel module" in refused(ergtop, "--", "never-run", status=125)


def test_doubts_are_said(ergtop, machine, four):
    assert "stops reading" in ergtop.run("select", "-i", "1,9,2").stderr
    assert "is in bytes" in ergtop.run("select", "-f", 20000).stderr
    assert "simulated" in ergtop.run("select", "--demo").stderr
    machine.add(cards.rtx_4080_super())
    assert "PCI_BUS_ID" in ergtop.run("select").stderr
    assert "PCI_BUS_ID" not in ergtop.run("select", "-O", "uuid").stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("-f 4GiBs", "-f takes a size such as"),
        ("-n -1", "-n takes a whole number"),
        ("-c 3 -C 2", "-C is below -c"),
        ("-O name", "takes index or uuid"),
        ("--newline -0", "--newline cannot be used with -0"),
        ("--reserve 0", "takes seconds above 0"),
        ("--wait python", "takes seconds"),
        ("--wiat", "did you mean '--wait'"),
        ("--pcm x", "there is no flag '--pcm'"),
        ("--price x", "--price"),
        ("-O index -- x", "cannot be used with a command"),
        ("-n 1 python x", "write '--' before it"),
        ("2", "a count goes after -n"),
        ("-n 1 --", "a command must follow"),
    ],
)
def test_wrong_selections(ergtop, args, words):
    assert words in refused(ergtop, *args.split(), status=2)


def test_settings_about_energy_change_no_choice(ergtop, four, tmp_path):
    (tmp_path / "config").write_text("price = 0.3\npcm = 127.0.0.1\n")
    flags = ["--config", tmp_path / "config", "--carbon", 400, "--idle-power", 70]
    assert chosen(ergtop, *flags) == chosen(ergtop) != ""


def test_waiting_until_enough_qualify(selecting, four):
    waiter = selecting("-n", 2, "-G", 1, "--wait", "--interval", 0.1)
    waiter.says("GPU 3 has a utilization of 5%")
    four[1].util_percent = 0
    assert (waiter.line(), waiter.finish()) == ("2,1", 0)
    assert waiter.stderr.count("waiting for GPUs") == 1


def test_waiting_has_its_limits(ergtop, four):
    assert "still too few" in refused(ergtop, "-n", 2, "-G", 1, "--wait", 0.1)
    for args in (["-n", 5], ["-t", "1TiB"], ["-f", "80GiB"], ["-n", 2, "-i", "1"]):
        assert "waiting would not help" in refused(ergtop, *args, "--wait")


# Each run gets a process of its own, as nvitop remembers the machine. For --inherit it would start
# Python once more, only to find no CUDA and read the list itself.
NVISEL = """
import io, json, os, subprocess, sys
from nvitop import select

def there_is_no_cuda(*args, **options):
    raise subprocess.SubprocessError

subprocess.check_output = there_is_no_cuda

def nvisel(args, variables):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            sys.argv, sys.stdout, sys.stderr = ["nvisel", *args], io.StringIO(), io.StringIO()
            os.environ.update(variables)
            os.write(writing, json.dumps([select.main(), sys.stdout.getvalue()]).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as answer:
        text = answer.read()
    os.waitpid(child, 0)
    return text
"""


def fill_at_random(machine, job, dice):
    """Few distinct figures, so that every tie is met. Only MIG devices use an odd number of MiB."""
    for gpu in machine.gpus:
        gpu.remove()
    for _ in range(dice.randint(1, 6)):
        gpu = machine.add(cards.h100_mig() if dice.random() < 0.2 else cards.h100())
        if not gpu.instances:
            gpu.set(
                memory_total_bytes=dice.choice([24, 40, 80]) * GIB,
                memory_reserved_bytes=0,
                util_percent=dice.choice([0, 0, 30, 45, 100]),
                memory_util_percent=dice.choice([0, 20, 60]),
            )
        for device in gpu.instances or [gpu]:
            used = dice.choice([0, 4 if gpu.instances else 16, 4 if gpu.instances else 20]) * GIB
            device.memory_used_bytes = used + MIB * bool(gpu.instances)
            if used and dice.random() < 0.5:
                device.add_process(job, memory_bytes=used // dice.choice([1, 2]))


def random_request(machine, user, dice):
    whole = [gpu for gpu in machine.gpus if not gpu.instances]
    devices = [device for gpu in machine.gpus for device in gpu.instances or [gpu]]
    lists = [
        ",".join(str(gpu.index) for gpu in dice.sample(whole, dice.randint(0, len(whole)))),
        ",".join(each.uuid for each in dice.sample(devices, dice.randint(1, len(devices)))),
    ]
    choices = [
        [["-n", "1"], ["--count=2"], ["-c", "1"], ["-c", "2", "-C", "3"], ["-C", "2"], ["-n", "0"]],
        [["-f", size] for size in ("5GiB", "20gi", "25769803776", "30.5G", "24576 MiB")],
        [["-t", size] for size in ("10G", "40GiB")],
        [["-G", "0"], ["-G", "30"], ["-M", "20"], ["-G", "25", "-M", "10"]],
        [["--tol", "20"], ["--tolerance", "50"]],
        [["--account-as-free"], ["--account-as-free", "somebody", user], ["--account-as-free=x"]],
        [["-i"], ["-i", dice.choice(lists)]],
        [["-S"]],
        [["-O", "uuid"]],
        [["--newline"], ["-s", "; "], ["--separator="]],
    ]
    args = [word for each in choices if dice.random() < 0.35 for word in dice.choice(each)]
    return args, {"CUDA_VISIBLE_DEVICES": dice.choice(lists), "LOGNAME": user}


MACHINES = 8


def test_the_same_gpus_in_the_same_order_as_nvisel(ergtop, machine, children, peer):
    """docs/select.md lists where we differ. These machines keep clear of that."""
    machine.driver_version = "550.54.15"
    nvitop, job, dice = peer(NVISEL), children.sleeping(), random.Random(5)
    user, seen = pwd.getpwuid(os.geteuid()).pw_name, []
    for _ in range(MACHINES):
        with machine.at_once():
            fill_at_random(machine, job, dice)
        for _ in range(6):
            args, variables = random_request(machine, user, dice)
            nvitop.ask(f"nvisel({args!r}, {variables!r})")
            ours = ergtop.run("select", *args, env=variables, status=None)
            status, printed = json.loads(nvitop.answer())
            expected = (status, printed if status == 0 else "")
            assert (ours.returncode, ours.stdout) == expected, (args, variables, machine.gpus)
            seen.append(ours.stdout)
    assert "" in seen and "MIG-" in "".join(seen) and len(set(seen)) > 20
