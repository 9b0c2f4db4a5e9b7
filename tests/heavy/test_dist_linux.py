"""The Linux wheels and archives, and what pip builds from source, used outside the checkout."""

import contextlib
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from harness import cards
from harness.limits import wait_for_guards
from harness.program import ROOT, strict_json
from harness.releases import (
    DIST,
    WINDOW,
    check_window,
    fresh_environment,
    released,
    run,
    unpacked,
    version,
)
from harness.serving import Server

LICENCES = {"libuv-LICENSE", "utf8proc-LICENSE.md", "jansson-LICENSE", "libmicrohttpd-COPYING"}
# The releases show that the optimizer is no obstacle; without it a build takes half as long.
QUICK = {"SKBUILD_CMAKE_BUILD_TYPE": "Debug"}


def compiler(arch):
    return run(ROOT / "scripts/release-toolchain", arch).strip()


def sysroot(arch):
    return Path(run(compiler(arch), "-print-sysroot").strip())


def check_occasional_libraries(ergtop, folder):
    """SQLite and libmicrohttpd are there, whether linked in or loaded from the system."""
    recording, command = folder / "recording.db", [*ergtop.prefix, ergtop.path, "serve"]
    with contextlib.closing(
        Server(command, ergtop.env(), "--demo", "--record", recording)
    ) as server:
        first = server.frame()
        server.frame(until=lambda frame: frame["gpus"][0]["energy_j"] and frame != first)
    assert strict_json(ergtop.run("report", recording, "--json").stdout)["energy_j"] > 0


def check_guard(scripts, ergtop, machine, gpu):
    """The library finds the program in its own installation, with no help from the PATH."""
    abrupt = "import os; from ergtop._hold import Hold; (h := Hold()).set(300); os._exit(0)"
    run(scripts / "python", "-c", abrupt, env=ergtop.env() | {"PATH": "/none"}, cwd=scripts.parent)
    wait_for_guards(ergtop)
    assert machine.limits_set(gpu)[-2:] == [300, 700]


def check_environment(scripts, ergtop, machine):
    gpu = machine.add(cards.h100(loaded=True))
    ergtop.path = scripts / "ergtop"
    assert ergtop.path.read_bytes().startswith(b"\x7fELF")
    assert "H100" in ergtop.run("-1").stdout
    output = run(scripts / "python", "-c", WINDOW, env=ergtop.env(), cwd=scripts.parent)
    package = Path(check_window(output, gpu.power_mw / 1000)).parent
    assert package.is_relative_to(scripts.parent) and (package / "py.typed").exists()
    both = "import ergtop, importlib.metadata as m; print(ergtop.__version__, m.version('ergtop'))"
    assert run(scripts / "python", "-c", both, cwd=scripts.parent).split() == [version()] * 2
    check_occasional_libraries(ergtop, scripts.parent)
    check_guard(scripts, ergtop, machine, gpu)


def test_the_wheel(ergtop, machine, tmp_path):
    scripts = fresh_environment(tmp_path, "--only-binary=ergtop", "--find-links", DIST, "ergtop")
    check_environment(scripts, ergtop, machine)


def test_pip_builds_from_git_with_none_of_the_libraries_installed(ergtop, machine, tmp_path):
    """The release's compiler sees only its own C library, as on a bare machine."""
    clone = tmp_path / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(ROOT / name, clone / name)
    run("git", "init", cwd=clone)
    run("git", "add", "--all", cwd=clone)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test", cwd=clone)
    bare = {
        "CC": compiler("x86_64"),
        "CMAKE_ARGS": f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/glibc-2.17.cmake",
        "ERGTOP_DEPS": str(Path(compiler("x86_64")).parents[3]),
    }
    scripts = fresh_environment(tmp_path / "venv", f"git+{clone.as_uri()}", env=bare | QUICK)
    check_environment(scripts, ergtop, machine)
    assert {path.name for path in scripts.parent.glob("lib/**/licenses/*")} >= LICENCES


def test_pip_builds_the_source_archive_with_the_systems_libraries(ergtop, machine, tmp_path):
    scripts = fresh_environment(tmp_path, released(".tar.gz"), env=QUICK)
    check_environment(scripts, ergtop, machine)


def test_the_program_and_library_run_on_the_real_glibc_2_17(ergtop, tmp_path):
    home, old = unpacked("linux-x86_64", tmp_path), sysroot("x86_64")
    assert (old / "lib64/libc.so.6").resolve().name == "libc-2.17.so"
    loader = [old / "lib64/ld-linux-x86-64.so.2", "--library-path"]
    ergtop.prefix = [*loader, f"{old}/lib64:{old}/usr/lib64:{home}/lib"]
    check_archive("x86_64", home, ergtop)


def test_the_aarch64_program_and_library_run_under_qemu(ergtop, tmp_path):
    home = unpacked("linux-aarch64", tmp_path)
    ergtop.prefix = ["qemu-aarch64", "-L", sysroot("aarch64"), "-E", f"LD_LIBRARY_PATH={home}/lib"]
    check_archive("aarch64", home, ergtop)


def check_archive(arch, home, ergtop):
    """On the simulated machine, as the stand-in is built for this one's glibc and processor."""
    ergtop.path = home / "bin/ergtop"
    assert len(strict_json(ergtop.run("--demo", "--json").stdout)["gpus"]) == 8
    assert "H100" in ergtop.run("--demo", "-1").stdout
    assert (home / "share/man/man1/ergtop.1").read_text() == ergtop.run("manual").stdout
    for shell, file in (("bash", "ergtop"), ("zsh", "_ergtop"), ("fish", "ergtop.fish")):
        [script] = home.glob(f"share/{shell}*/*/{file}")
        assert script.read_text() == ergtop.run("completions", shell).stdout
    assert {path.name for path in home.glob("share/doc/ergtop/licences/*")} >= LICENCES
    check_occasional_libraries(ergtop, home)

    ergtop.path = home / "who"
    flags = [f"-I{home}/include", f"-L{home}/lib", "-lergtop"]
    run(compiler(arch), ROOT / "examples/who.c", "-o", ergtop.path, *flags)
    assert "GPU 7, NVIDIA" in ergtop.run("demo").stdout


@pytest.mark.parametrize(("arch", "name"), [("x86_64", "X86-64"), ("aarch64", "AArch64")])
def test_a_wheel_needs_only_glibc_2_17(arch, name, tmp_path):
    wheel = released(f"-py3-none-*manylinux_2_17_{arch}*.whl")
    with zipfile.ZipFile(wheel) as contents:
        contents.extractall(tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.name for path in files} >= {*LICENCES, "LICENSE", "py.typed"}
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert sorted(path.name for path in binaries) == ["ergtop", "libergtop.so.1"]
    for binary in binaries:
        facts = run("readelf", "--file-header", "--dynamic", "--version-info", binary)
        assert name in facts and "RPATH" not in facts and "RUNPATH" not in facts
        needed = set(re.findall(r"Shared library: \[(\w+)", facts))
        assert "libc" in needed and needed <= {"libc", "libdl", "libpthread", "librt", "ld"}
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts))) <= 17


def test_the_checksums_cover_the_release():
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    assert len(checked) == 3 + 3 + 1
