"""ergtop.select(), and through it the C functions, on the stand-in driver."""

import getpass
import signal

import pytest
from harness import cards
from harness.program import PATIENCE_S, wait_for
from harness.standin import GIB, Error

SETUP = """
import os, pickle, ergtop
from ergtop import select

def outcome(**options):
    try:
        return select(**options)
    except ergtop.Error as error:
        return f"{type(error).__name__}: {error}"
"""


@pytest.fixture
def gpus(machine, children):
    """With about 20, 70, 50 and 79 GiB free."""
    added = [machine.add(cards.h100()) for _ in range(4)]
    for gpu, used_gib in zip(added, (60, 10, 30), strict=False):
        gpu.add_process(children.sleeping(), memory_bytes=used_gib * GIB)
        gpu.memory_used_bytes = used_gib * GIB
    return added


def test_it_chooses_as_the_command_does(python, ergtop, gpus):
    ask = python.session(SETUP, env={"CUDA_VISIBLE_DEVICES": "2,0"})
    for keywords, flags in {
        "": "",
        "count=2, min_free_memory='8GiB'": "-n 2 -f 8GiB",
        f"min_free_memory={52 * GIB}, tolerance=10": "-f 52GiB --tol 10",
        "max_count=3, sort=False": "-C 3 -S",
        "inherit=True, sort=False": "-i -S",
        "inherit='0,1'": "-i 0,1",
        "min_free_memory='75GiB', account_as_free=True": "-f 75GiB --account-as-free",
        f"account_as_free=['x', {getpass.getuser()!r}]": "--account-as-free",
        "min_total_memory=9e10": "-t 90GB",
    }.items():
        printed = ergtop.run("select", *flags.split(), env={"CUDA_VISIBLE_DEVICES": "2,0"}).stdout
        assert ",".join(map(str, ask(f"select({keywords})"))) == printed.strip(), keywords
    assert ask("select(2)") == [3, 1]
    assert ask("select(2).visible_devices") == f"{gpus[3].uuid},{gpus[1].uuid}"
    assert ask("select(0).visible_devices") == "-1"
    assert ask("pickle.loads(pickle.dumps(select(1))).devices[0].uuid") == gpus[3].uuid


def test_a_meter_measures_the_gpus_that_were_chosen(python, gpus):
    ask = python.session(SETUP, env={"CUDA_VISIBLE_DEVICES": "3,2,1,0"})
    ask.run("result = ergtop.Meter(select(2)).window().begin().estimate()")
    assert ask("[gpu.uuid for gpu in result.gpus]") == [gpus[3].uuid, gpus[1].uuid]
    assert ask("[*result.gpu_energy_j]") == [3, 1]


def test_a_mig_device_is_named_by_its_uuid_and_a_list_narrows_the_choice(python, machine, gpus):
    card = machine.add(cards.h100_mig())
    uuid = card.instances[1].uuid
    ask = python.session(SETUP + "from ergtop._select import choose")
    assert ask(f"select(inherit={uuid!r})") == [uuid]
    assert ask("[(d.index, d.instance) for d in choose(among='4:1')]") == [[4, 1]]
    assert ask("[d.index for d in choose(among='2,0,1', no_sort=True, count=9)]") == [2, 0, 1]
    assert ask("choose(among='')") == []


def test_too_few_and_wrong_arguments_are_explained(python, machine, gpus):
    machine.lose(gpus[1])
    ask = python.session(SETUP)
    lines = ask("outcome(count=2, min_free_memory='60GiB')").splitlines()
    assert lines[0] == "TooFewGpusError: too few GPUs: 2 needed, 1 to be had"
    assert (lines[2], lines[4]) == ("  GPU 1 is lost", "  GPU 3 qualifies")
    for keywords, words in {
        "count=5, wait=True": "TooFewGpusError: too few GPUs, and waiting would not help",
        "count=4, wait=None": "TooFewGpusError: too few GPUs: 4 needed, 3 to be had",
        "count=4, wait=0": "TooFewGpusError: too few GPUs: 4 needed, 3 to be had",
        "count=4, wait=0.15": "TooFewGpusError: too few GPUs: 4 needed, 3 to be had",
        "count=-1": "OptionError: 'count' takes a whole number from 0 up, not '-1'",
        "min_free_memory='lots'": "OptionError: 'min-free-memory' takes a size such as 20GiB",
        "min_count=2, max_count=1": "OptionError: 'max-count' is below 'min-count'",
        "wait=-1": "OptionError: a timeout is seconds from 0 up",
        "reserve=60": "OptionError: 'reserve' is True or False",
    }.items():
        assert ask(f"outcome({keywords})").startswith(words)


def test_a_broken_driver_is_no_empty_choice(python, machine, gpus):
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    message = python.session(SETUP)("outcome()")
    assert message.startswith("UnavailableError") and "does not match" in message


def test_reservations_are_shared_with_the_command_and_outlast_a_fork(python, ergtop, gpus):
    ask = python.session(SETUP)
    ask.run("held = select(1, reserve=True); select(1, reserve=True)")
    ask.run("if (pid := os.fork()) == 0: held.release(); os._exit(0)\nos.waitpid(pid, 0)")
    assert ergtop.run("select").stdout == "2,0\n"
    assert ask("select()") == [2, 0]
    ask.run("with held: pass")
    assert ergtop.run("select").stdout == "3,2,0\n"
    ask.close()
    assert ergtop.run("select").stdout == "3,1,2,0\n"


def test_it_waits_until_a_gpu_is_free_or_ctrl_c(python, machine, gpus):
    code = """
        import signal, ergtop
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have it ignored
        print(ergtop.select(4, wait=True, interval=0.1, sort=False))
    """
    machine.lose(gpus[0])
    interrupted = python.start(code)
    wait_for(lambda: machine.calls("GetUtilizationRates", gpus[1]) >= 2)
    interrupted.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in interrupted.communicate(timeout=PATIENCE_S)[1]

    looks = machine.calls("GetUtilizationRates", gpus[1])
    patient = python.start(code)
    wait_for(lambda: machine.calls("GetUtilizationRates", gpus[1]) >= looks + 2)
    machine.heal()
    assert patient.communicate(timeout=PATIENCE_S)[0] == "[0, 1, 2, 3]\n"
