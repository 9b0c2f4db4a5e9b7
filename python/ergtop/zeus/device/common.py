"""What the kinds of device share."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)
_CAP_SYS_ADMIN = 21

# These came after Zeus had given up camelCase.
_NEVER_RENAMED = ("get_power_management_limit", "get_persistence_mode")


def has_sys_admin() -> bool:
    """Whether this process has Linux's CAP_SYS_ADMIN, which changing a GPU's settings takes."""
    try:
        with open("/proc/self/status", "rb") as status:
            masks = [line.split()[1] for line in status if line.startswith(b"CapEff:")]
    except OSError:
        return False
    return bool(masks and int(masks[0], 16) >> _CAP_SYS_ADMIN & 1)


def _forwarder(old: str, method: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(method, updated=())
    def forward(self: object, *arguments: object, **keywords: object) -> object:
        warnings.warn(f"{old} is now {method.__name__}", DeprecationWarning, stacklevel=2)
        return getattr(self, method.__name__)(*arguments, **keywords)

    return forward


def _with_old_names(cls: _Class) -> _Class:
    """Adds each public method under its deprecated camelCase name."""
    for name, method in list(vars(cls).items()):
        if callable(method) and name[0] != "_" and name not in _NEVER_RENAMED:
            first, *rest = name.split("_")
            old = first + "".join(word.title() for word in rest)
            setattr(cls, old, _forwarder(old, method))
    return cls
