"""scripts/fetch-source, with a curl that only copies a file, and no apt."""

import hashlib
import shutil
import subprocess

import pytest
from harness.program import ROOT

DEBIAN, UPSTREAM = b"the whole tree", b"one file"


@pytest.mark.parametrize(
    ("has_tclsh", "kept", "served", "expected"),
    [
        (True, DEBIAN, UPSTREAM, DEBIAN),
        (False, DEBIAN, UPSTREAM, UPSTREAM),
        (False, DEBIAN, b"something else", DEBIAN),
        (False, DEBIAN, None, DEBIAN),
        (True, None, UPSTREAM, UPSTREAM),
        (False, None, b"something else", None),
    ],
)
def test_without_tclsh_sqlite_comes_from_upstream(tmp_path, has_tclsh, kept, served, expected):
    scripts, tools, store = (tmp_path / name for name in ("scripts", "bin", ".deps"))
    for folder in (scripts, tools, store):
        folder.mkdir()
    shutil.copy(ROOT / "scripts/fetch-source", scripts)
    theirs, upstreams = (hashlib.sha256(data).hexdigest() for data in (DEBIAN, UPSTREAM))
    (tmp_path / "deps.lock").write_text(f"sqlite sqlite3 a.tar {theirs} address {upstreams}\n")
    for name in ("bash", "dirname", "grep", "sha256sum", "cut", "mkdir", "mv", "rm", "cp"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "curl").write_text(
        '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done; cp ../served "$2"'
    )
    (tools / "curl").chmod(0o755)
    if has_tclsh:
        (tools / "tclsh").symlink_to(tools / "curl")
    for path, data in ((store / "a.tar", kept), (tmp_path / "served", served)):
        if data:
            path.write_bytes(data)

    argv = [tools / "bash", scripts / "fetch-source", "sqlite"]
    done = subprocess.run(argv, env={"PATH": str(tools)}, capture_output=True, check=False)
    assert done.returncode == (0 if expected else 1), done.stderr
    assert [path.read_bytes() for path in store.iterdir()] == [expected] * bool(expected)
