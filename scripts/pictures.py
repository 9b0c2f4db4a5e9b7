"""Draws the manual's pictures: `ergtop --demo` runs in a terminal, whose cells become SVG.

Usage: pictures.py PROGRAM FOLDER [SECONDS]
"""

import contextlib
import itertools
import os
import re
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from pathlib import Path

from harness.terminal import DOWN, MODERN, Terminal

COLUMNS, ROWS = 132, 45
WIDTH, HEIGHT, MARGIN = 9, 18, 12  # of a cell, and round them all
FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"


@dataclass(frozen=True)
class Look:
    file: str
    flags: tuple[str, ...]
    front: str
    back: str


LOOKS = (
    Look("screen.svg", ("--colorful",), "dcdfe4", "14161b"),
    Look("screen-light.svg", ("--light",), "1f2328", "ffffff"),
)

# Lines, bars and dots are drawn as shapes, since fonts leave gaps between them.
LINES = {
    "─": "m0 9h9",
    "│": "m4.5 0v18",
    "├": "m4.5 0v18m0-9h4.5",
    "┤": "m4.5 0v18m0-9h-4.5",
    "└": "m4.5 0v9h4.5",
    "╭": "m4.5 18v-4.5q0-4.5 4.5-4.5",
    "╮": "m4.5 18v-4.5q0-4.5-4.5-4.5",
    "╰": "m4.5 0v4.5q0 4.5 4.5 4.5",
    "╯": "m4.5 0v4.5q0 4.5-4.5 4.5",
}
BLOCKS = {
    "■": "m.5 5h8v8h-8z",
    "·": "m3.5 8h2v2h-2z",
    **{block: f"m0 18h9v-{2.25 * n:g}h-9z" for n, block in enumerate("▁▂▃▄▅▆▇", 1)},
}
DOT_BITS = ((0, 1, 2, 6), (3, 4, 5, 7))  # of each column of a braille cell, from its top
PENS = {
    "line": 'fill="none" stroke="#{}"',
    "block": 'fill="#{}"',
    "dots": 'stroke="#{}" stroke-width="3" stroke-dasharray="3 1.5"',
}


def dots(character: str, x: int, y: int) -> str:
    path = ""
    for column, bits in enumerate(DOT_BITS):
        top = y + 0.5
        for is_set, group in itertools.groupby(ord(character) >> bit & 1 for bit in bits):
            length = 4.5 * len(list(group))
            path += f"M{x + 2 + 4.5 * column:g} {top:g}v{length:g}" * is_set
            top += length
    return path


def shape(character: str, x: int, y: int) -> tuple[str, str] | None:
    """Its pen and its path, unless it is text."""
    if character in LINES:
        return "line", f"M{x} {y}{LINES[character]}"
    if character in BLOCKS:
        return "block", f"M{x} {y}{BLOCKS[character]}"
    return ("dots", dots(character, x, y)) if "\u2800" <= character <= "\u28ff" else None


def words(text: str, x: int, y: int, color: str, bold: bool) -> str:
    """Each phrase has its place and its length, whatever the font's width."""
    style = f'fill="#{color}"' + ' font-weight="bold"' * bold
    return "".join(
        f'<text x="{x + phrase.start() * WIDTH}" y="{y + 14}" textLength="{len(phrase[0]) * WIDTH}"'
        f" {style}>{escape(phrase[0])}</text>"
        for phrase in re.finditer(r"\S+( \S+)*", text)
    )


def picture(terminal: Terminal, look: Look) -> str:
    parts: list[str] = []
    paths: defaultdict[tuple[str, str], str] = defaultdict(str)
    for row in range(ROWS):
        x, y = MARGIN, MARGIN + row * HEIGHT
        cells = (terminal.screen.buffer[row][column] for column in range(COLUMNS))
        for (color, bold, reverse), run in itertools.groupby(
            cells,
            lambda cell: (look.front if cell.fg == "default" else cell.fg, cell.bold, cell.reverse),
        ):
            text, start = "", x
            for cell in run:
                if drawn := shape(cell.data, x, y):
                    paths[drawn[0], look.back if reverse else color] += drawn[1]
                text += " " if drawn else cell.data
                x += WIDTH
            if reverse:
                parts.append(f'<path d="M{start} {y}H{x}v{HEIGHT}H{start}z" fill="#{color}"/>')
            parts.append(words(text, start, y, look.back if reverse else color, bold))
    parts += (f'<path {PENS[pen].format(color)} d="{d}"/>' for (pen, color), d in paths.items())
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN}" height="{ROWS * HEIGHT + 2 * MARGIN}"'
    box = f"0 0 {COLUMNS * WIDTH + 2 * MARGIN} {ROWS * HEIGHT + 2 * MARGIN}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}"',
            f' font-family="{FONTS}" font-size="15">',
            f'<rect {size} rx="8" fill="#{look.back}"/>',
            *filter(None, parts),
            "</svg>\n",
        ]
    )


def main(program: str, folder: str, seconds: str = "100") -> None:
    """The default is long enough to fill the graphs, and for a process to leave."""
    env = {name: value for name, value in MODERN.items() if value}
    env |= {"PATH": os.environ["PATH"], "XDG_CONFIG_HOME": folder}  # nobody's own settings
    with contextlib.ExitStack() as cleanup:
        terminals = [
            cleanup.enter_context(contextlib.closing(Terminal(COLUMNS, ROWS))).start(
                [program, "--demo", *look.flags], env
            )
            for look in LOOKS
        ]
        end = time.monotonic() + float(seconds)
        while time.monotonic() < end:
            for terminal in terminals:
                terminal.take_output(0.1)
        for terminal, look in zip(terminals, LOOKS, strict=True):
            # The training pauses now and then.
            terminal.until(lambda terminal=terminal: re.search(r"│ +0 +9\d%", terminal.text))
            terminal.press(DOWN)
            terminal.shows("T/K/I")
            terminal.take_output(0.1)
            Path(folder, look.file).write_text(picture(terminal, look), encoding="utf-8")
            terminal.press("q")


if __name__ == "__main__":
    main(*sys.argv[1:])
