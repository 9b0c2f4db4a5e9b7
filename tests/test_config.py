"""The config file: where it is, how it is written, and what beats it."""

import re
from pathlib import Path

import pytest
from harness import cards
from harness.program import ROOT, strict_json
from test_docs import flags_in_help, variables_in_source
from test_screen import watch  # noqa: F401
from test_surface import check


@pytest.fixture
def config(tmp_path):
    """Writes the file, and returns the flags that name it."""

    def write(text):
        path = tmp_path / "config.ini"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return ["--config", path]

    return write


@pytest.fixture
def idle(ergtop, machine):
    """The idle power that a run was told of, which shows whether a setting arrived."""
    machine.add(cards.h100(True))
    return lambda *args, **options: ergtop.frame("--sample", 0, *args, **options)["gpus"][0][
        "idle_power_w"
    ]


def settings_in_docs():
    table = (ROOT / "docs/config.md").read_text().partition("## Settings")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.M)
    return {key for cell in cells for key in re.findall(r"`([\w-]+)`", cell)}


def test_the_usual_place(idle, tmp_path):
    for folder, watts in [("home/.config", 11), ("xdg", 12)]:
        (tmp_path / folder / "ergtop").mkdir(parents=True)
        (tmp_path / folder / "ergtop/config.ini").write_text(f"idle-power = {watts}")
    home = {"ERGTOP_CONFIG": None, "HOME": tmp_path / "home"}
    assert idle(env=home | {"XDG_CONFIG_HOME": None}) == 11
    assert idle(env=home | {"XDG_CONFIG_HOME": "xdg"}, cwd=tmp_path) == 11
    assert idle(env=home | {"XDG_CONFIG_HOME": tmp_path / "xdg"}) == 12
    assert idle(env=home) is None
    assert idle(env=home | {"XDG_CONFIG_HOME": None, "HOME": None}) is None


def test_another_file_or_none(ergtop, idle, config, tmp_path):
    (tmp_path / "other").write_text("idle-power = 12")
    flags, env = config("idle-power = 11"), {"ERGTOP_CONFIG": tmp_path / "other"}
    assert (idle(env=env), idle(*flags, env=env), idle("--no-config", env=env)) == (12, 11, None)
    for path in (tmp_path / "absent", tmp_path):
        assert "cannot read the config file" in ergtop.run("--config", path, status=2).stderr


def test_a_flag_beats_the_file_and_can_undo_it(idle, config):
    flags = config("idle-power = 11")
    assert idle("--idle-power", 12, *flags) == 12
    assert idle("--idle-power", 12, "--no-idle-power", *flags) is None
    assert idle("--no-idle-power", "--idle-power", 13, *flags) == 13


def test_a_switch_from_the_file_a_variable_and_a_flag(ergtop, config):
    def drawn(*args, mode=None):
        env = {"NVITOP_MONITOR_MODE": mode, "TERM": "xterm-256color"}
        text = ergtop.run("--demo", "-1", "--force-color", "-o", 0, *args, env=env).stdout
        return any("38;5;" in code for code in re.findall(r"\x1b\[([\d;]*)m", text))

    assert not drawn(*config("colorful = off"))
    flags = config("colorful")
    assert drawn(*flags) and drawn(*flags, mode="light")
    assert not drawn(*flags, mode="plain") and drawn(*flags, "--colorful", mode="plain")
    assert not drawn(*flags, "--no-colorful", mode="colorful")


def test_each_variable_beats_its_setting(ergtop, config, tmp_path):
    """A wrong value in the file shows whether it was used."""
    ours = {name[7:].lower().replace("_", "-"): name for name in variables_in_source()}
    rivals = [(key, ours[key], tmp_path) for key in settings_in_docs() & ours.keys()]
    assert len(rivals) >= 2
    for key, variable, value in [
        *rivals,
        ("gpu-util-thresh", "NVITOP_GPU_UTILIZATION_THRESHOLDS", "5,6"),
        ("mem-util-thresh", "NVITOP_MEMORY_UTILIZATION_THRESHOLDS", "5,6"),
        ("monitor", "NVITOP_MONITOR_MODE", "full"),
    ]:
        flags = [*config(f"\n{key} = quite wrong"), "--sample", 0]
        said = ergtop.run(*flags, env={variable: None}, status=2).stderr
        assert f"config.ini:2: {key} takes" in said
        ergtop.run(*flags, env={variable: value})


def test_the_docs_list_what_can_be_set_and_undone(ergtop, config):
    settings = settings_in_docs()
    flags = {name[2:] for name in flags_in_help(ergtop) if name.startswith("--")}
    assert settings < flags
    check("config.txt", settings)
    ergtop.run(*(f"--no-{key}" for key in settings), "--version")
    for key in flags - settings:
        said = ergtop.run(*config(key), status=2).stderr
        assert re.search(f"config.ini:1: ({key} cannot be set here|there is no setting)", said)


PLAIN = "# mine\n\nlight = yes\ngpu-util-thresh = 20 60\nidle-power = 11.5\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + PLAIN).encode("utf-16-be"),
        ("# caf\xe9\r" + PLAIN.replace("\n", "\r")).encode("cp1252"),
        '[Ergtop] ; heading\n\tIDLE_POWER\t=\t"11.5"  # watts\nLight = True',
        "idle-power = 1\ngpu_util_thresh = [20, 60]\nidle_power: '11.5'",
        "--light\n--idle-power 11.5 ; as on the command line",
        "idle-power\xa0=\xa0\u201c11.5\u201d",
        "idle-power = \u201c11.5\u201d".encode("cp1252"),
    ],
    ids=range(9),
)
def test_as_people_save_it(idle, config, text):
    assert idle(*config(text)) == 11.5


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("intervall = 2", "there is no setting 'intervall'; did you mean 'interval'?"),
        ("no-light", "there is no setting 'no-light'; leave out 'light'"),
        ("interval = 0,5", "interval takes seconds from 0.1 to 86400, not '0,5'"),
        ("interval = # later", "interval needs a value"),
        ("light = maybe", "light takes yes or no, not 'maybe'"),
        ("light =", "light takes yes or no"),
        ("gpu-util-thresh = 10", "gpu-util-thresh needs two values"),
        ('sysfs = "/sys', "its quote is not closed"),
        ('gpu-util-thresh = "10" "20"', "only a comment may follow"),
        ("[select]", "there are no sections"),
        ("= 2", "a setting is written as key = value"),
        ("\x1b[2Jx", "there is no setting '\\x1b[2jx'"),
    ],
)
def test_a_mistake_names_its_line(ergtop, config, line, words):
    result = ergtop.run(*config(f"# first\r\n\r\n{line}\r\nlight\r\n"), status=2)
    assert result.stdout == "" and f"config.ini:3: {words}" in result.stderr


def test_help_needs_no_sound_file(ergtop, config):
    flags = config(Path(ergtop.path).read_bytes()[:2000] + bytes(64))
    assert "config" in ergtop.run(*flags, status=2).stderr
    assert "--no-config" in ergtop.run(*flags, "--help").stdout


def test_paths_start_from_the_file_or_from_home(ergtop, config, tmp_path):
    (tmp_path / "my #1 prices.csv").write_text("time,price\n2000-01-01,0.25\n2200-01-01,0.25\n")
    env = {"HOME": tmp_path}
    for value in ('"my #1 prices.csv"', "'~/my #1 prices.csv'", "0.25"):
        assert ergtop.frame(*config(f"price = {value}"), env=env)["price_per_kwh"] == 0.25


@pytest.mark.parametrize(("name", "encoding"), [("Škoda™.csv", "cp1252"), ("💶.csv", "utf-16")])
def test_a_path_keeps_its_letters(ergtop, config, tmp_path, name, encoding):
    (tmp_path / name).write_text("00:00,0.25")
    assert ergtop.frame(*config(f"price = {name}".encode(encoding)))["price_per_kwh"] == 0.25


def test_run_takes_its_settings_with_or_without_flags(ergtop, config):
    env = {"ERGTOP_CONFIG": config("price = nonsense")[1]}
    for args in (["true"], ["--", "true"]):
        said = ergtop.run("run", *args, env=env, status=2).stderr
        assert "config.ini:1: price" in said and "write '--'" not in said


def test_a_layout_does_not_ask_for_the_screen(ergtop, config):
    flags = [*config("monitor = Compact\nlight\ninterval = 9"), "--demo"]
    assert ergtop.frame(*flags)["simulated"]
    assert "SIMULATED" in ergtop.run(*flags).stdout
    assert ergtop.run("select", "-n", 1, *flags).stdout.strip().isdigit()


def test_the_screen_takes_its_layout_from_the_file(watch, config, machine):  # noqa: F811
    machine.add(cards.h100(True))

    def row_of_processes(*args):
        screen = watch(*args, size=(120, 50))
        screen.shows("No process")
        return screen.lines.index(screen.line("No process"))

    flags = config("monitor = compact")
    assert row_of_processes(*flags) < row_of_processes(*flags, "-m", "full")


def test_the_doctor_says_what_was_read_but_not_where(ergtop, config, tmp_path):
    def finding(*args, **options):
        text = ergtop.run("doctor", "--json", "--demo", *args, **options).stdout
        assert tmp_path.name not in text
        return next(f["message"] for f in strict_json(text)["findings"] if f["check"] == "config")

    assert finding(*config("light\nidle-power 9")).endswith("named, which sets light, idle-power")
    assert "as asked" in finding("--no-config")
    env = {"ERGTOP_CONFIG": None, "XDG_CONFIG_HOME": tmp_path}
    assert finding(env=env) == "No file at $XDG_CONFIG_HOME/ergtop/config.ini"
    (tmp_path / "ergtop").mkdir()
    (tmp_path / "ergtop/config.ini").touch()
    assert finding(env=env) == "Read $XDG_CONFIG_HOME/ergtop/config.ini, which sets nothing"


def test_a_screens_interval_does_not_blind_run(machine, ergtop, tmp_path):
    machine.add(cards.h100())
    (tmp_path / "config.ini").write_text("interval = 3600\n")
    ergtop.run("run", "--", "sleep", 1, env={"ERGTOP_CONFIG": tmp_path / "config.ini"})
    assert machine.calls("GetUtilizationRates") >= 3
