"""Text in a terminal's colours."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any

__all__ = ["colored", "cprint"]

_HUES = ("red", "green", "yellow", "blue", "magenta", "cyan")
COLORS = {
    **{"black": 30, "grey": 30, "light_grey": 37, "dark_grey": 90, "white": 97},
    **{hue: code for code, hue in enumerate(_HUES, 31)},
    **{f"light_{hue}": code for code, hue in enumerate(_HUES, 91)},
}
HIGHLIGHTS = {f"on_{name}": code + 10 for name, code in COLORS.items()}
ATTRIBUTES = dict(bold=1, dark=2, underline=4, blink=5, reverse=7, concealed=8, strike=9)
RESET = "\x1b[0m"


def _is_wanted() -> bool:
    if "NO_COLOR" in os.environ or "ANSI_COLORS_DISABLED" in os.environ:
        return False
    return "FORCE_COLOR" in os.environ or (os.environ.get("TERM") != "dumb" and is_terminal())


def is_terminal() -> bool:
    """Whether standard output is one. A program with no console has None there."""
    return bool(getattr(sys.stdout, "isatty", bool)())


def colored(
    text: object,
    /,
    color: str | None = None,
    on_color: str | None = None,
    attrs: Iterable[str] | None = None,
    *,
    no_color: bool | None = None,
    force_color: bool | None = None,
) -> str:
    """The text between escape sequences, or bare where colour is not wanted."""
    if no_color or not (force_color or _is_wanted()):
        return str(text)
    codes = [COLORS[color]] if color else []
    codes += [HIGHLIGHTS[on_color]] if on_color else []
    codes += [ATTRIBUTES[name] for name in attrs or ()]
    return "".join(f"\x1b[{code}m" for code in reversed(codes)) + str(text) + RESET


def cprint(
    text: object,
    /,
    color: str | None = None,
    on_color: str | None = None,
    attrs: Iterable[str] | None = None,
    *,
    no_color: bool | None = None,
    force_color: bool | None = None,
    **kwargs: Any,
) -> None:
    """Prints what `colored` gives. Other keywords go to `print`."""
    print(
        colored(text, color, on_color, attrs, no_color=no_color, force_color=force_color), **kwargs
    )
