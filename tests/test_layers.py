"""Includes run downward only, as docs/architecture.md draws them."""

import graphlib
import re
import subprocess

from harness.program import ROOT

MAY_INCLUDE = {
    "core": set(),
    "os": {"core"},
    "sources": {"core", "os"},
    "model": {"core"},
    "monitor": {"core", "os", "sources", "model"},
    "energy": {"core", "os", "sources"},
    "export": {"core"},
    "cluster": {"core", "export", "report"},
    "tui": {"core", "os", "export", "cluster"},
    "select": {"core", "os", "export"},
    "store": {"core", "os", "model", "export", "report"},
    "net": {"core", "os", "model", "export", "report", "cluster"},
    "report": {"core", "os", "model", "export"},
    "tune": {"core", "os", "sources", "energy", "export", "store"},
    "api": {"core", "os", "sources", "monitor", "energy", "export", "select", "tune"},
}
MAY_INCLUDE["cli"] = MAY_INCLUDE.keys() - {"api"}
C11 = "assert ctype errno float inttypes limits math stdalign stdarg stdatomic stdbool stddef "
C11 += "stdint stdio stdlib string time"
PORTABLE = {f"{name}.h" for name in C11.split()}
LIBRARIES = {
    "core": {"utf8proc.h"},
    "os": {"uv.h", "utf8proc.h"},
    "store": {"sqlite3.h"},
    "tune": {"jansson.h"},
    "net": {"microhttpd.h", "jansson.h"},
}

FILES = {
    path.relative_to(ROOT / "src").as_posix(): path.read_text()
    for path in (ROOT / "src").rglob("*.[ch]")
}


def included(name, opening):
    return re.findall(rf"^#include {opening}([^\">]+)", FILES[name], re.MULTILINE)


def port_of(name):
    parts = name.split("/")
    return parts[1] if parts[0] == "os" and len(parts) > 2 else None


def test_each_layer_includes_only_those_below_it():
    assert {name.split("/")[0] for name in FILES} == MAY_INCLUDE.keys()
    for name in FILES:
        layer = name.split("/")[0]
        for header in set(included(name, '"')) - {"ergtop.h"}:
            assert header in FILES, f"{name} names {header} by no path from src/"
            assert header.split("/")[0] in MAY_INCLUDE[layer] | {layer}, f"{name}: {header}"
            assert port_of(header) in (None, port_of(name)), f"{name}: {header}"


def test_no_header_includes_itself_by_any_route():
    order = graphlib.TopologicalSorter({name: included(name, '"') for name in FILES})
    assert set(order.static_order()) >= FILES.keys()


def test_only_the_ports_know_their_system():
    for name in (name for name in FILES if not port_of(name)):
        allowed = PORTABLE | LIBRARIES.get(name.split("/")[0], set())
        assert set(included(name, "<")) <= allowed, name
        assert name.startswith("os/") or not re.search("_WIN32|__linux__", FILES[name]), name


def test_the_product_knows_nothing_of_the_stand_in():
    assert [name for name, text in FILES.items() if re.search("(?i)stand-?in\\b", text)] == []


def test_the_program_loads_no_maths_library():
    """src/core/arithmetic.h has the reason, and what to use."""
    needed = subprocess.check_output(["readelf", "-d", ROOT / "build/ergtop"], text=True)
    assert "libc.so" in needed and "libm.so" not in needed
