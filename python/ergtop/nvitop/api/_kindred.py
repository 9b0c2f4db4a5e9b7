"""Errors that a program can also catch by psutil's and pynvml's names, if it has imported those."""

from __future__ import annotations

import functools
import sys
from typing import Any, ClassVar


@functools.cache
def _joined(ours: type, theirs: tuple[type, ...]) -> Any:
    members = {"__module__": ours.__module__, "__doc__": ours.__doc__, "_ours": ours}
    return type(ours.__name__, (ours, *theirs), members)


def _namesakes(kind: type, module: object) -> tuple[type, ...]:
    found = [getattr(module, base.__name__, None) for base in kind.__mro__]
    errors = [one for one in found if isinstance(one, type) and issubclass(one, Exception)]
    return tuple(dict.fromkeys(errors))


class KindredError(Exception):
    """An instance is also one of the classes of the same names in `_peer`. Their constructors and
    texts are never used."""

    _peer: ClassVar[str]

    def __new__(cls, *_: object, **__: object) -> Any:
        is_ours = cls.__module__.startswith(__package__) and "_ours" not in vars(cls)
        theirs = _namesakes(cls, sys.modules.get(cls._peer)) if is_ours else ()
        kind: Any = cls
        return Exception.__new__(_joined(kind, theirs) if theirs else kind)

    def __init__(self, *arguments: object) -> None:
        self.args = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return vars(type(self)).get("_ours", type(self)), self.args, vars(self)

    __repr__, __eq__, __hash__ = Exception.__repr__, object.__eq__, object.__hash__
