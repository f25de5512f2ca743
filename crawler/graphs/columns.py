"""The columns of an edge list. Arrow reads a regular file, and the csv module any other."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crawler.errors import BadInput
from crawler.graphs.layout import Layout
from crawler.graphs.lines import BLANKS, Row, is_comment, numbered_lines, split

Column: TypeAlias = "pa.ChunkedArray[pa.StringScalar]"

_BATCH = 50_000
_BYTE_ORDER_MARK = "\ufeff"
_IRREGULAR = ['"', "{", "#", "%", _BYTE_ORDER_MARK, "\n//", "\r//", " //", "\t//"]
_IRREGULAR_BLANKS = ["\t", "  ", "\n ", " \n", " \r"]


def read_columns(body: bytes, layout: Layout, places: Sequence[int]) -> list[Column]:
    """The two ends of each link, then any other columns, as text."""
    return _regular_columns(body, layout, places) or _any_columns(body, layout, places)


def link_rows(body: bytes, layout: Layout) -> Iterator[Row]:
    """The rows that are links. Raises BadInput at the first that is malformed."""
    lines = islice(numbered_lines(body), layout.first.line - 1, None)
    source, target = layout.ends
    header = layout.header.cells if layout.header else None
    for number, text in lines:
        # Files joined end to end repeat their marks and headers.
        line = number, text.removeprefix(_BYTE_ORDER_MARK)
        if is_comment(line[1]):
            continue
        row = split(line, layout.separator, lines)
        cells = row.cells
        if not any(cells) or cells == header:
            continue
        if len(cells) != layout.width:
            _check_width(row, layout)
            cells += [""] * (layout.width - len(cells))
        if not (cells[source] and cells[target]):
            raise BadInput(f"line {number:,} does not hold two accounts: {text.strip()[:60]!r}")
        yield row


def _check_width(row: Row, layout: Layout) -> None:
    """Under a header a row may stop early. Otherwise that is how a cut or merged line looks."""
    if row.filled > layout.width or (
        row.filled > 1 and len(row.cells) < layout.width and not layout.header
    ):
        expected = "the header has" if layout.header else "the others have"
        raise BadInput(
            f"line {row.line:,} has {row.filled} columns where {expected} {layout.width}:"
            " quote a name that holds the separator, and keep to one link a line"
        )


def _any_columns(body: bytes, layout: Layout, places: Sequence[int]) -> list[Column]:
    chunks: list[list[pa.StringArray]] = [[] for _ in places]
    rows = link_rows(body, layout)
    while batch := [row.cells for row in islice(rows, _BATCH)]:
        for place, column in zip(places, chunks, strict=True):
            column.append(pa.array([cells[place] for cells in batch], pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _regular_columns(body: bytes, layout: Layout, places: Sequence[int]) -> list[Column] | None:
    """The same as `_any_columns`, ten times sooner, or None if any line needs a closer look."""
    above = islice(numbered_lines(body), layout.first.line - 1)
    start = sum(len(text.encode()) for _, text in above)
    irregular = _IRREGULAR + _IRREGULAR_BLANKS * (layout.separator == BLANKS)
    # One byte is found many times sooner than two, and most files lack even that.
    marks = [mark for text in irregular if body.find((mark := text.encode())[-1:], start) >= 0]
    if any(body.find(mark, start) >= 0 for mark in marks):
        return None
    names = list(map(str, range(layout.width)))
    stream = io.BytesIO(body)
    stream.seek(start)
    try:
        batches = pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[place] for place in places],
            ),
        )
        trimmed = [list(map(pc.utf8_trim_whitespace, batch.columns)) for batch in batches]
    except pa.ArrowInvalid:
        return None
    columns = [pa.chunked_array(chunks, pa.string()) for chunks in zip(*trimmed, strict=True)]
    unwanted = ["", *(layout.header.cells if layout.header else ())]
    if any(pc.any(pc.is_in(column, pa.array(unwanted))).as_py() for column in columns[:2]):
        return None
    return columns
