"""Builds wheels into dist/, and with --archives the rest of a release. `make wheel` runs it.

A wheel is built as pip would build it, with a toolchain for its platform and the pinned libraries.
The archive is installed from the same build folder, so both hold the same program.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"


class ReleaseError(Exception):
    pass


def run(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    """Returns the output, which is shown only on failure, since builds run side by side."""
    result = subprocess.run(
        argv,
        cwd=ROOT,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        news = re.sub(r"^(\[\d+/\d+\]|--) .*\n", "", result.stdout, flags=re.M)  # not progress
        raise ReleaseError(f"this failed: {' '.join(map(str, argv))}\n{news[-6000:]}")
    return result.stdout


@dataclass(frozen=True)
class Platform:
    system: str
    arch: str

    @property
    def name(self) -> str:
        return f"{self.system}-{self.arch}"

    @property
    def folder(self) -> Path:
        return ROOT / "build/release" / self.name

    @property
    def tags(self) -> list[str]:
        if self.system == "windows":
            return ["win_amd64"]
        return [f"manylinux_2_17_{self.arch}", f"manylinux2014_{self.arch}"]


WINDOWS, X86_64 = Platform("windows", "x86_64"), Platform("linux", "x86_64")
AARCH64 = Platform("linux", "aarch64")
PLATFORMS = {platform.name: platform for platform in (WINDOWS, X86_64, AARCH64)}


def frontend(kind: str, into: Path, settings: dict[str, str], env: dict[str, str]) -> Path:
    options = [f"-C{key}={value}" for key, value in settings.items()]
    run(sys.executable, "-m", "build", kind, "--no-isolation", "-o", into, *options, env=env)
    [made] = into.iterdir()
    return made


def check_tag(wheel: Path, tag: str) -> None:
    """auditwheel names the oldest platform that the wheel's libraries and symbols allow."""
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    if f'consistent with the following platform tag: "{tag}"' not in report:
        raise ReleaseError(f"{wheel.name} does not deserve its tag: {report}")


def build_wheel(platform: Platform) -> Path:
    defines = {
        "ERGTOP_PINNED_DEPS": "ON",
        "ERGTOP_HOST_PROGRAM": ROOT / "build/ergtop",
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/mingw.cmake",
    }
    env = {}
    if platform.system == "linux":
        defines["CMAKE_TOOLCHAIN_FILE"] = ROOT / "cmake/glibc-2.17.cmake"
        env["CC"] = run(ROOT / "scripts/release-toolchain", platform.arch).splitlines()[-1]
    if platform == X86_64:
        defines["ERGTOP_WINDOWS_PROGRAM"] = WINDOWS.folder / "ergtop.exe"
    settings = {f"cmake.define.{name}": str(value) for name, value in defines.items()}
    settings["build-dir"] = str(platform.folder)
    settings["wheel.tags"] = ";".join(f"py3-none-{tag}" for tag in platform.tags)
    with tempfile.TemporaryDirectory() as drafts:
        wheel = frontend("--wheel", Path(drafts), settings, env)
        if platform.system == "linux":
            check_tag(wheel, platform.tags[0])
        return Path(shutil.copy(wheel, DIST))


def unowned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    return entry


def build_archive(platform: Platform, version: str) -> Path:
    name = f"ergtop-{version}-{platform.name}"
    with tempfile.TemporaryDirectory() as drafts:
        tree = Path(drafts, name)
        run("cmake", "--install", platform.folder, "--strip", "--prefix", tree)
        if platform.system == "windows":
            return Path(shutil.make_archive(str(DIST / name), "zip", drafts, name))
        with tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(tree, name, filter=unowned)
        return DIST / f"{name}.tar.gz"


def build_source() -> Path:
    with tempfile.TemporaryDirectory() as drafts:
        return Path(shutil.copy(frontend("--sdist", Path(drafts), {}, {}), DIST))


def write_checksums(version: str) -> Path:
    files = sorted(DIST.glob(f"ergtop-{version}[-.]*"))
    lines = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    (DIST / "SHA256SUMS").write_text("".join(lines))
    return DIST / "SHA256SUMS"


def announce(made: Path) -> None:
    print(f"{made.relative_to(ROOT)} ({made.stat().st_size / 2**20:.1f} MiB)", flush=True)


def release(platforms: list[Platform], archives: bool) -> None:
    [version] = re.findall(r"project\(ergtop VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())

    def build_in_turn(queue: list[Platform]) -> None:
        for platform in queue:
            print(f"Building for {platform.name}", flush=True)
            announce(build_wheel(platform))
            if archives:
                announce(build_archive(platform, version))

    # The x86-64 Linux files carry the Windows program.
    first = [WINDOWS, X86_64] if X86_64 in platforms else [WINDOWS] * (WINDOWS in platforms)
    DIST.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build_in_turn, [first, [AARCH64] * (AARCH64 in platforms)]))
    if archives:
        announce(build_source())
    print(write_checksums(version).relative_to(ROOT))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archives", action="store_true", help="archives and the source too")
    parser.add_argument("platforms", nargs="*", help=f"of {', '.join(PLATFORMS)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.platforms) - PLATFORMS.keys():
        parser.error(f"no platform is named {min(unknown)}; there are {', '.join(PLATFORMS)}")
    try:
        release([PLATFORMS[name] for name in options.platforms or PLATFORMS], options.archives)
    except ReleaseError as error:
        sys.exit(f"release: {error}")


if __name__ == "__main__":
    main()
