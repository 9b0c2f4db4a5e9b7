"""The command line: nvitop's spellings, and what happens to mistakes."""

import re
import subprocess
import sys

import pytest
from harness import cards
from test_docs import flags_in_help


def test_help_and_version(ergtop):
    assert re.fullmatch(r"ergtop \d+\.\d+\.\d+\n", ergtop.run("-V").stdout)
    result = ergtop.run("--json", "-h")
    assert result.stdout.startswith("Usage: ergtop") and result.stderr == ""
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_every_flag_of_nvitop_is_ours(ergtop):
    theirs = subprocess.check_output([sys.executable, "-m", "nvitop", "--help"], text=True)
    names = set(re.findall(r"(?:^  |, )(--?\w[\w-]*)", theirs, re.M))
    assert len(names) > 25
    assert names - flags_in_help(ergtop).keys() == set()


@pytest.mark.parametrize(
    ("line", "gpus"),
    [
        ("-o 0 2", [0, 2]),
        ("-o 2 0 2 -1", [0, 2]),
        ("-o1", [1]),
        ("-o=1", [1]),
        ("--only=1", [1]),
        ("--only 0,1", [0, 1]),
        ("-o 0 -o 2", [2]),
        ("-ov", [1]),
        ("-1Uov", [1]),
        ("-1co 2", [2]),
        ("--only-v --int 2 --read --colorf --li --no-u --gpu 20 10", [1]),
        ("-u -o 0 --", [0]),
    ],
)
def test_spellings(ergtop, machine, line, gpus):
    for _ in range(3):
        machine.add(cards.h100())
    frame = ergtop.frame("--sample=0", *line.split(), env={"CUDA_VISIBLE_DEVICES": "1"})
    assert [gpu["index"] for gpu in frame["gpus"]] == gpus


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--jsno", "there is no flag '--jsno'; did you mean '--json'?"),
        ("-json", "did you mean '--json'?"),
        ("-csv", "did you mean '--csv'?"),
        ("-once", "did you mean '--once'?"),
        ("-user", "did you mean '--user'?"),
        ("-v", "did you mean '--version'?"),
        ("--intervall=2", "did you mean '--interval'?"),
        ("--foll", "did you mean '--follow'?"),
        ("--zzzzzzzz", "; the nearest is '--"),
        ("-x", "there is no flag '-x'; the nearest is '-"),
        ("--col --co", "'--co' could be --count or --compute or --colorful"),
        ("json", "there is no command 'json'; did you mean '--json'?"),
        ("--demo extra", "no flag takes the argument 'extra'"),
        ("-- ls", "nothing may follow '--'"),
        ("--\x1b[2J", r"'--\x1b[2J'"),
        ("--json=1", "--json takes no value, not '1'"),
        ("--interval", "--interval needs a value"),
        ("--interval 0.05", "0.1"),
        ("--interval nan", "--interval "),
        ("--sample -3", "--sample "),
        ("--count 0", "--count takes a whole number from 1 up, not '0'"),
        ("-o", "-o needs a value"),
        ("-o 0 x", "-o takes GPU indices, which count from 0, not 'x'"),
        ("-p -7", "-p takes process ids, not '-7'"),
        ("--user=", "--user takes the names of users"),
        ("-m wide", "-m takes auto, full or compact, not 'wide'"),
        ("--gpu-util-thresh 10", "needs two values"),
        ("--mem-util-thresh 10 100", "from 1 to 99, not '100'"),
        ("--table gpu", "--table takes frame, host, cpus, gpus"),
        ("--json --fields powr_w", "did you mean 'power_w'?"),
        ("--csv --fields pid", "the table processes has it"),
        ("--csv --fields index,processes.pid", "names the table processes, but gpus is printed"),
        ("--json --csv", "--json cannot be used with --csv"),
        ("-1 -m", "-m cannot be used with -1"),
        ("-1 --follow", "-1 cannot be used with --follow"),
        ("--count 2 --follow", "--count cannot be used with --follow"),
        ("-C -G", "-C cannot be used with -G"),
    ],
)
def test_a_mistake_is_named(ergtop, machine, line, message):
    machine.add(cards.h100())
    result = ergtop.run(*line.split(), status=2)
    assert message in result.stderr and result.stderr.startswith("ergtop: ")
    assert result.stdout == ""
    assert machine.calls() == 0


def test_without_a_terminal_the_screen_becomes_one_table(ergtop):
    assert "SIMULATED" in ergtop.run("--demo").stdout
    result = ergtop.run("--demo", "-m", "compact", status=1)
    assert "SIMULATED" in result.stdout and "needs a terminal" in result.stderr


GREEN, YELLOW, RED, MAGENTA = (f"\x1b[{code}m50%" for code in (32, 33, 31, 35))
FORCED = {"FORCE_COLOR": "1"}


@pytest.mark.parametrize(
    ("line", "env", "expected"),
    [
        ("", {}, None),
        ("", FORCED | {"NO_COLOR": "1"}, None),
        ("--force-color", {"NO_COLOR": "1"}, YELLOW),
        ("--gpu-util-thresh 50 20", FORCED | {"NVITOP_GPU_UTILIZATION_THRESHOLDS": "60,70"}, RED),
        ("", FORCED | {"NVITOP_GPU_UTILIZATION_THRESHOLDS": "70, 60"}, GREEN),
        ("", FORCED | {"NVITOP_GPU_UTILIZATION_THRESHOLDS": "60"}, YELLOW),
        ("-U", FORCED | {"NVITOP_MEMORY_UTILIZATION_THRESHOLDS": "1,2"}, "\x1b[31m|"),
        ("", FORCED | {"NVITOP_MONITOR_MODE": "full, LIGHT"}, MAGENTA),
        ("", FORCED | {"NVITOP_MONITOR_MODE": "light,dark"}, YELLOW),
        ("", FORCED | {"NVITOP_MONITOR_MODE": "colorful"}, "\x1b[38;5;"),
    ],
)
def test_colours(ergtop, machine, line, env, expected):
    machine.add(cards.h100(loaded=True, util_percent=50))
    text = ergtop.run("-1", "--sample=0", *line.split(), env=env).stdout
    assert expected in text if expected else "\x1b" not in text
