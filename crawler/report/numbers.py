"""Columns of numbers from a run's CSV file, also after a spreadsheet has saved it again."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from crawler.arrays import Floats
from crawler.errors import BadInput
from crawler.graphs.lines import Line, is_comment, numbered_lines, split
from crawler.graphs.unpack import as_text

_TITLE_LINES = 20
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s]\d{3})+")
_LARGEST = 1e18


def read_numbers(body: bytes, names: Sequence[str]) -> dict[str, Floats]:
    """The named columns. A weight is any positive number, and the others are counts."""
    # A spreadsheet may write handles in its own code page, which does a number no harm.
    lines = numbered_lines(as_text(body, errors="replace").encode())
    separator, header = _find_header(lines, names)
    places = [header.index(name) for name in names]
    numbers, picked = [], []
    for line in lines:
        row = split(line, separator, lines)
        if len(row.cells) > len(header) and row.filled > len(header):
            raise BadInput(f"line {row.line:,} has more columns than the header")
        if len(row.cells) > max(places) and any(row.cells):
            numbers.append(row.line)
            picked.append([row.cells[place] for place in places])
        elif row.filled and not is_comment(line[1]):
            raise BadInput(f"line {row.line:,} is cut short")
    return {
        name: _column(name, [cells[place] for cells in picked], numbers)
        for place, name in enumerate(names)
    }


def _find_header(lines: Iterator[Line], names: Sequence[str]) -> tuple[str, list[str]]:
    for number, text in islice(lines, _TITLE_LINES):
        for separator in ",;\t|":
            header = split((number, text.replace('"', "").casefold()), separator)
            if set(names) <= set(header.cells):
                return separator, header.cells
    raise BadInput(f"it has no header with the columns {', '.join(names)}")


def _column(name: str, cells: list[str], lines: list[int]) -> Floats:
    is_weight = name == "weight"
    # "5.000" is five thousand only beside counts that show no decimals.
    may_group = not is_weight and any(map(str.isdecimal, cells))
    values = np.array([_number(cell, may_group=may_group) for cell in cells])
    sound = (values > 0) if is_weight else (values >= 0) & (values == values.round())
    sound &= values < _LARGEST
    if not sound.all():
        place = int(sound.argmin())
        expected = "a positive number" if is_weight else "a count"
        raise BadInput(
            f"line {lines[place]:,} has {cells[place][:40]!r} for {name}, not {expected}"
        )
    return values


def _number(cell: str, *, may_group: bool) -> float:
    if cell.isdecimal():
        return float(cell)
    if may_group and _GROUPED.fullmatch(cell):
        return float(re.sub(r"\D", "", cell))
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
