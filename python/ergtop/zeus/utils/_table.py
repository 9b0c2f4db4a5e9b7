"""Reading a log, which may have been through a spreadsheet or an editor since it was written."""

from __future__ import annotations

import codecs
import csv
import io
import os
from collections.abc import Iterator

_LONGEST_LINE = 100_000


def _lines(file: io.TextIOBase, path: str | os.PathLike[str]) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE + len("\r\n")):
        if len(line.rstrip("\r\n")) > _LONGEST_LINE:
            raise ValueError(f"{path} has a line of over {_LONGEST_LINE} characters")
        yield line


def read_table(path: str | os.PathLike[str]) -> tuple[list[str], list[list[str]]]:
    """The headings, in lower case, and the other rows that are not blank."""
    with open(path, "rb") as raw:
        is_wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(raw, "utf-16" if is_wide else "utf-8-sig", newline="") as file:
            rows = [row for row in csv.reader(_lines(file, path)) if "".join(row).strip()]
    return [name.strip().lower() for name in (rows[0] if rows else [])], rows[1:]
