"""CSV whose cells stay text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

Row = Mapping[str, Any]

# Where a spreadsheet could start a formula. One that splits at semicolons or tabs ignores quotes.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\n]))(?=[ \"]*[=+\-@])|^(?=\t)")
# No call and no link to another program can be written in these characters.
_HARMLESS_ID = re.compile(r"[+\-@]?[\w.\-]*")
_LINE_BREAK = re.compile(r"\r\n?")


def columns_of(rows: Iterable[Row]) -> list[str]:
    """In order of first appearance, so that more rows can only add columns at the end."""
    return list(dict.fromkeys(chain.from_iterable(rows)))


def to_csv(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_text, columns))
    writer.writerows(zip(*(_cells(rows, column) for column in columns), strict=True))
    return text.getvalue().encode()


def _cells(rows: Sequence[Row], column: str) -> list[object]:
    values = [row.get(column) for row in rows]
    if {str, bool}.isdisjoint(map(type, values)):
        return values
    return [_cell(column, value) for value in values]


def _cell(column: str, value: object) -> object:
    if isinstance(value, str):
        is_harmless = value.isalnum() or (column == "id" and _HARMLESS_ID.fullmatch(value))
        return value if is_harmless else _text(value)
    return str(value).lower() if isinstance(value, bool) else value


def _text(text: str) -> str:
    return _FORMULA.sub("'", _LINE_BREAK.sub("\n", text))
