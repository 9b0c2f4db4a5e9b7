"""`ergtop run`: the command, and whoever started it, cannot tell that it is there."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import cards
from harness.program import PATIENCE_S, wait_for
from harness.terminal import CTRL_C, CTRL_Z, MODERN, Terminal
from test_run import report_of, start  # noqa: F401

# Names each signal that it gets, and ends at USR2.
LISTENS = [
    sys.executable,
    "-ISc",
    "import signal as s\n"
    "all = {s.SIGINT, s.SIGTERM, s.SIGHUP, s.SIGPWR, s.SIGUSR2}\n"
    "s.pthread_sigmask(s.SIG_BLOCK, all)\n"
    "print('ready', flush=True)\n"
    "while (got := s.sigwait(all)) != s.SIGUSR2: print(got.name, flush=True)",
]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_exit_statuses(ergtop, tmp_path):
    (tmp_path / "plain").write_text("exit 5\n")
    (tmp_path / "orphaned").write_text("#!/no/such/interpreter\n")
    (tmp_path / "orphaned").chmod(0o755)
    assert "not on the PATH" in ergtop.run("run", "no-such-command", status=127).stderr
    assert "interpreter" in ergtop.run("run", tmp_path / "orphaned", status=127).stderr
    assert "Permission denied" in ergtop.run("run", tmp_path / "plain", status=126).stderr
    (tmp_path / "plain").chmod(0o755)
    assert "ended with status 5" in ergtop.run("run", tmp_path / "plain", status=5).stderr
    assert report_of(ergtop, "--", "sh", "-c", "kill -KILL $$", status=137)["signal"] == 9
    assert "write '--'" in ergtop.run("run", "--json", "true", status=2).stderr
    for wrong in (["--repeat", 0, "--", "true"], ["--price", "1,234", "--", "true"], ["--"], []):
        ergtop.run("run", *wrong, status=2)


@pytest.mark.parametrize(
    "setup",
    [
        "",
        "[s.signal(n, s.SIG_DFL) for n in (s.SIGPIPE, s.SIGXFSZ)]; os.close(0); os.close(2)",
        "[s.signal(n, s.SIG_IGN) for n in (s.SIGHUP, s.SIGINT, s.SIGCHLD)]; os.dup2(0, 9);"
        "s.pthread_sigmask(s.SIG_BLOCK, {s.SIGTERM, s.SIGURG})",
    ],
    ids=["usual", "closed streams", "ignored signals"],
)
def test_the_command_inherits_what_it_would_without_us(ergtop, machine, tmp_path, setup):
    machine.add(cards.h100())
    launch = f"import os, sys, signal as s\n{setup}\nos.execvp(sys.argv[1], sys.argv[1:])"
    for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["env"]):
        alone, wrapped = (
            subprocess.check_output(
                [sys.executable, "-ISc", launch, *prefix, *probe],
                env=ergtop.env(),
                stdin=subprocess.DEVNULL,
                timeout=PATIENCE_S,
            )
            for prefix in ([], [ergtop.path, "run", "--output", tmp_path / "report", "--"])
        )
        assert wrapped == alone


def test_each_signal_arrives_once_whether_sent_to_us_or_to_the_group(start):  # noqa: F811
    run = start(LISTENS)
    assert run.read() == "ready"
    pid = run.process.pid
    wait_for(lambda: len(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()) == 2)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        for send in (os.killpg, os.kill):
            send(pid, number)
            assert run.read() == number.name
            # Signals are taken by number, so a second copy would come before this one.
            os.kill(pid, signal.SIGPWR)
            assert run.read() == "SIGPWR"
    os.kill(pid, signal.SIGUSR2)
    assert run.report()["exit_code"] == 0


def test_sigterm_ends_the_repeating_even_if_the_command_survives_it(start):  # noqa: F811
    run = start(LISTENS, "--repeat", 5)
    run.read()
    run.process.terminate()
    assert run.read() == "SIGTERM"
    run.process.send_signal(signal.SIGUSR2)
    assert len(run.report(status=143)["runs"]) == 1


def test_ctrl_c_ends_us_by_its_signal_unless_the_command_catches_it(start):  # noqa: F811
    """A shell goes on with its loop after a child that merely exits with 130."""
    for handler, ending in (("s.SIG_DFL", -signal.SIGINT), ("lambda *_: os._exit(130)", 130)):
        script = f"import os, time, signal as s; s.signal(2, {handler}); print(flush=True)\n"
        run = start([sys.executable, "-ISc", script + "while True: time.sleep(0.05)"])
        run.read()
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.report(status=ending)["exit_code"] == 130


def test_ctrl_z_and_ctrl_c_in_a_shell(ergtop):
    with contextlib.closing(Terminal(100, 50)) as terminal:
        terminal.start(["bash", "--norc", "+o", "history"], ergtop.env(MODERN | {"PS1": "> "}))
        try:
            terminal.press(f"{ergtop.path} run sh -c 'echo pid=$$.; exec sed s/in/out/'\n")
            pid = terminal.until(lambda: re.search(r"pid=(\d+)\.", terminal.text))[1]
            terminal.press(CTRL_Z)
            terminal.shows("Stopped")
            assert state_of(pid) == "T"
            terminal.press("fg\n")
            terminal.until(lambda: state_of(pid) != "T", "the command to go on")
            terminal.press("typed in\n")
            terminal.shows("typed out")
            terminal.press(CTRL_C)
            terminal.shows("ended by signal 2", "was suspended")
            terminal.press("echo status=$?\n")
            terminal.shows("status=130")
        finally:
            terminal.hang_up()
