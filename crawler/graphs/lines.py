"""Lines of delimited text, their cells, and what separates them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from crawler.errors import BadInput

MAX_LINE = 100_000
BLANKS = " "
COMMENT_MARKS = ("#", "%", "//")
INTEGER = re.compile(r"[-+]?[0-9]+")

# After the cells of a line split at blanks: a remark, or NetworkX's dict of attributes.
_TRAILER = re.compile(r"\s+(#\s.*|\{.*\}\s*)$", re.DOTALL)
_WITH_ATTRIBUTES = re.compile(r"[^\s,;|]+\s+[^\s,;|]+\s+[-\d{#]")

Line = tuple[int, str]


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells up to the last one that holds something."""
        return max((place + 1 for place, cell in enumerate(self.cells) if cell), default=0)

    @property
    def numeric(self) -> bool:
        """Whether it starts with two whole numbers."""
        return len(self.cells) > 1 and all(map(INTEGER.fullmatch, self.cells[:2]))


def numbered_lines(body: bytes) -> Iterator[Line]:
    """Each line of UTF-8 text with its ending, whichever system wrote it."""
    text = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise BadInput(f"line {number:,} is over the limit of {MAX_LINE:,} characters")
        yield number, line


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)


def split(line: Line, separator: str, later: Iterable[Line] = ()) -> Row:
    """The line's cells. A quoted cell may run on into the later lines."""
    number, text = line
    if separator == BLANKS and ("#" in text or "{" in text):
        text = _TRAILER.sub("", text)
    if '"' not in text:
        cells = text.split(None if separator == BLANKS else separator)
    else:
        if separator == BLANKS:
            text = text.strip().replace("\t", BLANKS)
        texts = chain([text.rstrip(" \r\n") + "\n"], (text for _, text in later))
        try:
            cells = next(csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise BadInput(f"line {number:,} has a stray or unclosed quote ({error})") from None
    return Row(number, [cell.strip() for cell in cells])


def find_separator(lines: Sequence[Line]) -> str:
    """What splits most of these lines. Where several do, the one that leaves the cleanest ids."""

    def merit(separator: str) -> tuple[bool, bool, float]:
        rows = [row for line in lines if (row := _tried(line, separator)).filled > 1]
        if not rows or 2 * len(rows) < sum(bool(re.search(r"\w", text)) for _, text in lines):
            return False, False, len(rows)
        numeric = 2 * sum(row.numeric for row in rows) > len(rows)
        if separator == BLANKS:
            # Names hold blanks too, so blanks win only where a weight or a time follows the ids.
            return True, numeric, 0.6 * _share(_WITH_ATTRIBUTES.match(text) for _, text in lines)
        if separator == "\t":
            return True, numeric, 2
        clean = _share(not re.search("[,;]", "".join(row.cells[:2])) for row in rows)
        return True, numeric, 0.1 + 0.4 * clean + 0.05 / len({len(row.cells) for row in rows})

    return max(("\t", ";", ",", "|", BLANKS), key=merit)


def _tried(line: Line, separator: str) -> Row:
    try:
        return split(line, separator)
    except BadInput:
        return Row(line[0], [])


def _share(facts: Iterable[object]) -> float:
    truths = list(map(bool, facts))
    return sum(truths) / max(1, len(truths))
