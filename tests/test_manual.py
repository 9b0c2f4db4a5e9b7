"""`ergtop manual` and `ergtop completions`. tests/heavy has them in groff and the real shells."""

import re

import pytest
from test_docs import flags_in_help, variables_in_source
from test_surface import pinned


def commands_in_help(ergtop):
    section = ergtop.run("--help").stdout.split("\nCommands")[1].split("\n\n")[0]
    return re.findall(r"^  ([a-z]+)", section, re.M)


def test_the_promised_commands_are_listed(ergtop):
    assert pinned("commands.txt") <= set(commands_in_help(ergtop))


def test_every_command_has_a_summary_that_fits(ergtop):
    section = ergtop.run("--help").stdout.split("\nCommands")[1].split("\n\n")[0]
    for line in section.splitlines()[1:]:
        assert len(line) <= 80 and re.fullmatch(r".{27} [a-z].*", line), line


def test_every_help_fits_in_80_columns(ergtop):
    commands = [[], *([word] for word in commands_in_help(ergtop))]
    lines = "".join(ergtop.run(*command, "--help").stdout for command in commands).splitlines()
    assert [line for line in lines if len(line) > 80] == []


def test_the_page_has_every_variable_of_our_own(ergtop):
    ours = {name for name in variables_in_source() if name.startswith("ERGTOP_")}
    assert set(re.findall(r"ERGTOP_\w+", ergtop.run("manual").stdout)) == ours


def test_the_page_has_every_command_with_its_own_flags(ergtop):
    page = ergtop.run("manual").stdout.replace("\\-", "-")
    parts = {(): page.split(".SH OPTIONS")[1].split(".SH ")[0]}
    for word in commands_in_help(ergtop):
        parts[word,] = re.split(r"\n\.S[SH] ", page.split(f".SS ergtop {word}\n")[1])[0]
    for command, part in parts.items():
        named, flags = set(re.findall(r"\\fB(-\S+?)\\fR", part)), flags_in_help(ergtop, *command)
        main_names = re.findall(r"^  (-[\w-]+)", ergtop.run(*command, "--help").stdout, re.M)
        assert set(main_names) <= named <= flags.keys(), command
    assert "wsl" not in " ".join(re.findall(r"^\.SS .*", page, re.M))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["completions"], "needs a shell: bash, zsh or fish"),
        (["completions", "tcsh"], "takes bash, zsh or fish, not 'tcsh'"),
        (["completions", "bash", "zsh"], "'zsh'"),
        (["manual", "run"], "'run'"),
    ],
)
def test_mistakes(ergtop, arguments, message):
    result = ergtop.run(*arguments, status=2)
    assert message in result.stderr and result.stdout == ""


def test_a_broken_config_file_does_not_break_a_shells_start(ergtop, tmp_path):
    (tmp_path / "config.ini").write_text("nonsense\n")
    broken = {"ERGTOP_CONFIG": tmp_path / "config.ini"}
    ergtop.run("-1", env=broken, status=2)
    assert "complete -F _ergtop ergtop" in ergtop.run("completions", "bash", env=broken).stdout
    assert ergtop.run("manual", env=broken).stdout.startswith(".TH ERGTOP 1")
