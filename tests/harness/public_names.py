"""Holds a drop-in layer's public names against those of the package that it replaces.

    python public_names.py THEIRS OURS [PATTERN...]

prints a line for each name that ours lacks or offers with another signature. Names count from the
package, as in `monitor.energy.ZeusMonitor.begin_window`. A pattern (fnmatch) leaves out a name and
all below it. A module that ours lacks is never imported. A pattern that leaves out nothing, as all
that it matches is there, gets a line too, so the list stays true.
"""

import enum
import fnmatch
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

ABSENT = object()
Kind = inspect.Parameter


def complaints(theirs, ours, left_out, env):
    """Runs the walk in a process of its own. `left_out` maps each pattern to its reason."""
    assert all(reason.strip() for reason in left_out.values())
    # -P keeps this folder off the path, as its modules would hide others of the same name.
    argv = [sys.executable, "-P", __file__, theirs, ours, *left_out]
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def joined(*names):
    return ".".join(name for name in names if name)


def module_names(package):
    root = Path(package.__file__).parent
    paths = (path.relative_to(root).with_suffix("").parts for path in root.rglob("*.py"))
    names = sorted(parts[:-1] if parts[-1] == "__init__" else parts for parts in paths)
    return [joined(*parts) for parts in names if not any(part[0] == "_" for part in parts)]


def public_names(module, package):
    """`__all__`; or what a module defines itself, and what a package gathers from its modules."""
    if hasattr(module, "__all__"):
        return list(module.__all__)

    def is_own(name, value):
        if not (inspect.isclass(value) or inspect.isroutine(value)):
            return name.isupper() and name != "TYPE_CHECKING" and len(name) > 1
        home = value.__module__ or ""
        gathers = hasattr(module, "__path__") and home.split(".")[0] == package
        return gathers or home == module.__name__

    return [name for name, value in vars(module).items() if name[0] != "_" and is_own(name, value)]


def is_plain(value):
    return isinstance(value, int | float | str | bytes | enum.Enum | type(None))


def default_of(parameter):
    """Only plain values can be compared between two packages."""
    default = parameter.default
    if isinstance(default, enum.Enum):
        return default.name
    return default if default is Kind.empty or is_plain(default) else "some object"


def mismatch(theirs, ours):
    """Why a call that fits `theirs` might not fit `ours`, or None."""
    try:
        wanted = inspect.signature(theirs).parameters
    except (TypeError, ValueError):
        return None
    try:
        offered = inspect.signature(ours).parameters
    except (TypeError, ValueError):
        return "has no signature"
    kinds, places = {each.kind for each in offered.values()}, list(offered.values())
    for place, one in enumerate(wanted.values()):
        if one.kind in (Kind.VAR_POSITIONAL, Kind.VAR_KEYWORD):
            if one.kind not in kinds:
                return f"does not take {one}"
            continue
        by_place = one.kind != Kind.KEYWORD_ONLY
        other = next(iter(places[place:]), None) if by_place else offered.get(one.name)
        if other is None or (by_place and other.kind > Kind.POSITIONAL_OR_KEYWORD):
            return f"does not take {one.name}"
        named = one.kind != Kind.POSITIONAL_ONLY and one.name != "self"
        if named and (other.name != one.name or other.kind == Kind.POSITIONAL_ONLY):
            return f"has {other.name} in place of {one.name}"
        if one.default is not Kind.empty and default_of(one) != default_of(other):
            return f"has another default for {one.name}"
        offered = {name: each for name, each in offered.items() if each is not other}
    variadic = (Kind.VAR_POSITIONAL, Kind.VAR_KEYWORD)
    needs = [n for n, p in offered.items() if p.default is Kind.empty and p.kind not in variadic]
    return f"also needs {needs[0]}" if needs else None


class Walk:
    def __init__(self, theirs, ours, patterns):
        self.theirs, self.ours, self.patterns = theirs, ours, patterns
        self.unused, self.lines = set(patterns), []

    def leaves_out(self, name, present):
        """`name` is left out if a pattern matches it or what it lies in."""
        parts = name.split(".")
        outer = [joined(*parts[: count + 1]) for count in range(len(parts))]
        matching = {p for p in self.patterns if any(fnmatch.fnmatchcase(n, p) for n in outer)}
        if not present:
            self.unused -= matching
        return bool(matching)

    def module(self, name):
        try:
            ours = importlib.import_module(joined(self.ours, name))
        except ModuleNotFoundError as error:
            if not f"{joined(self.ours, name)}.".startswith(f"{error.name}."):
                raise
            if not self.leaves_out(name, present=False):
                self.lines.append(f"{name} is missing")
            return
        theirs = importlib.import_module(joined(self.theirs, name))
        for each in public_names(theirs, self.theirs):
            self.compare(joined(name, each), getattr(theirs, each), getattr(ours, each, ABSENT))

    def compare(self, name, theirs, ours, within=()):
        """`within` holds the classes on the way here, as a class can be its own member."""
        fault = self.fault(theirs, ours)
        if not self.leaves_out(name, present=not fault) and fault:
            self.lines.append(f"{name} {fault}")
        if inspect.isclass(theirs) and inspect.isclass(ours) and theirs not in within:
            for each in self.members(theirs):
                pair = getattr(theirs, each), getattr(ours, each, ABSENT)
                self.compare(joined(name, each), *pair, (*within, theirs))

    def fault(self, theirs, ours):
        if ours is ABSENT:
            return "is missing"
        if inspect.isclass(theirs) and inspect.isclass(ours) and issubclass(theirs, Exception):
            bases = {base.__name__ for base in theirs.__mro__}
            lacking = sorted(bases - {base.__name__ for base in ours.__mro__})
            if lacking:
                return f"is no {lacking[0]}"
        if callable(theirs):
            return mismatch(theirs, ours) if callable(ours) else "cannot be called"
        return "is a function, not a value" if inspect.isfunction(ours) else None

    def members(self, cls):
        """Those that the package's own classes bring, inherited ones included."""
        own = [base for base in cls.__mro__ if base.__module__.split(".")[0] == self.theirs]
        names = {name for base in own for name in vars(base) if name[0] != "_"}
        return sorted(name for name in names if hasattr(cls, name))

    def run(self):
        for name in module_names(importlib.import_module(self.theirs)):
            self.module(name)
        return self.lines + [f"{pattern} leaves out nothing" for pattern in sorted(self.unused)]


if __name__ == "__main__":
    for line in Walk(sys.argv[1], sys.argv[2], sys.argv[3:]).run():
        print(line)
