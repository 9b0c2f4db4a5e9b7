"""`make install`: a C program built against it, the manual page, and the real shells."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from harness import cards
from harness.program import ROOT, scrubbed_environment
from harness.shells import Fish, Interactive
from test_docs import flags_in_help
from test_manual import commands_in_help


def run(*argv, **options):
    result = subprocess.run(argv, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(*arguments):
    """Leaves the build as it is, which other tests are using."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    run("flock", ROOT / "build/install.lock", "make", "-C", ROOT, "-o", "all", *arguments, env=env)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed for one place, and then moved to another."""
    folder = tmp_path_factory.mktemp("install")
    make("install", f"DESTDIR={folder}", "PREFIX=/opt/tools")
    return (folder / "opt/tools").rename(folder / "moved")


@pytest.fixture
def installed(ergtop, prefix):
    ergtop.path = prefix / "bin/ergtop"
    return ergtop


def check_who(program, ergtop, machine):
    machine.add(cards.h100(loaded=True))
    assert "[libergtop.so.1]" in run("readelf", "-d", program)
    assert "GPU 0, NVIDIA H100" in run(program, env=ergtop.env())


def test_a_program_builds_through_pkg_config(prefix, installed, machine, tmp_path):
    [package] = prefix.glob("lib*/pkgconfig")

    def ask(*questions):
        return run(
            "pkg-config", *questions, "ergtop", env=os.environ | {"PKG_CONFIG_PATH": package}
        )

    assert f"ergtop {ask('--modversion')}" == installed.run("--version").stdout
    flags = [*ask("--cflags", "--libs").split(), f"-Wl,-rpath,{ask('--variable=libdir').strip()}"]
    run("cc", ROOT / "examples/who.c", "-o", tmp_path / "who", *flags)
    check_who(tmp_path / "who", installed, machine)


def test_a_program_builds_through_cmake(prefix, installed, machine, tmp_path):
    shutil.copy(ROOT / "examples/who.c", tmp_path)
    manual = (ROOT / "docs/install.md").read_text()
    (tmp_path / "CMakeLists.txt").write_text(re.search(r"```cmake\n(.*?)```", manual, re.S)[1])
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    check_who(tmp_path / "build/who", installed, machine)


def test_uninstall_removes_our_files_and_no_others(tmp_path):
    where = [f"DESTDIR={tmp_path}/a b", "PREFIX=/usr/local"]
    make("install", *where)
    home = tmp_path / "a b/usr/local"
    others = {home / "bin/other", home / "share/doc/ergtop/notes.txt"}
    for path in others:
        path.touch()
    make("uninstall", *where)
    assert {path for path in home.rglob("*") if not path.is_dir()} == others
    assert not (home / "share/doc/ergtop/docs").exists()


def test_the_page_renders_without_a_warning(prefix, installed):
    page = prefix / "share/man/man1/ergtop.1"
    argv = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=78n", page]
    result = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert [line for line in result.stdout.splitlines() if len(line) > 80] == []
    # Flags and examples can be copied from it.
    assert "--user, -u [USER...]" in result.stdout
    assert 'eval "$(ergtop completions bash)"' in result.stdout


# ---- Completions ----


def start_shell(name, way, prefix, folder):
    env = scrubbed_environment() | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    share, printed = prefix / "share", way == "printed"
    if name == "fish":
        folders = f"set -p fish_complete_path {share}/fish/vendor_completions.d"
        return Fish(folder, env, "ergtop completions fish | source" if printed else folders)
    if printed:
        return Interactive(name, folder, env, after=f'eval "$(ergtop completions {name})"')
    if name == "zsh":
        return Interactive(name, folder, env, before=f"fpath=({share}/zsh/site-functions $fpath)")
    package = "/usr/share/bash-completion/bash_completion"
    return Interactive(name, folder, env | {"XDG_DATA_DIRS": str(share)}, after=f". {package}")


@pytest.fixture(params=["bash", "zsh", "fish"])
def name(request):
    return request.param


@pytest.fixture(params=["installed", "printed"])
def shell(request, name, prefix, tmp_path):
    (tmp_path / "tariff.csv").touch()
    (tmp_path / "tables").mkdir()
    with contextlib.closing(start_shell(name, request.param, prefix, tmp_path)) as started:
        yield started


def test_commands_and_their_flags_are_offered(shell, installed):
    commands = commands_in_help(installed)
    assert shell.offers("ergtop ") == set(commands)
    for command in [[], *([word] for word in commands)]:
        offered = shell.offers(" ".join(["ergtop", *command, "-"])) - {"--"}
        assert offered == flags_in_help(installed, *command).keys(), command


def test_values_are_offered(shell):
    for line, expected in {
        "ergtop doc": {"doctor"},
        "ergtop -1 doc": set(),
        "ergtop -m c": {"compact"},
        "ergtop --table pro": {"processes"},
        "ergtop select -n 2 --format u": {"uuid"},
        "ergtop completions ": {"bash", "zsh", "fish"},
        "ergtop --price ta": {"tariff.csv", "tables"},
        "ergtop --sysfs ta": {"tables"},
        "ergtop --count ta": set(),
        "ergtop --user nobody roo": {"root"},
        "ergtop run --repeat 2 -- ergto": {"ergtop"},
        "ergtop select -- cat tar": {"tariff.csv"},
        "ergtop run -- cat --repe": set(),
    }.items():
        assert shell.offers(line) == expected, line


def test_the_choices_offered_are_ones_that_the_program_takes(prefix, installed, tmp_path):
    shell = start_shell("fish", "printed", prefix, tmp_path)
    for arguments in (["--table"], ["--monitor"], ["select", "--format"]):
        choices = shell.offers(" ".join(["ergtop", *arguments, ""]))
        assert len(choices) > 1
        for choice in choices:
            assert installed.run(*arguments, choice, "--demo", status=None).returncode != 2
