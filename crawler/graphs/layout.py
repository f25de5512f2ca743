"""Where the links are in a file, and what it declares about them, judged from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, takewhile

from crawler.errors import BadInput
from crawler.graphs.headers import ends_under, is_header, named_ends, names_in
from crawler.graphs.lines import (
    INTEGER,
    Line,
    Row,
    find_separator,
    is_comment,
    numbered_lines,
    split,
)
from crawler.graphs.unnamed import are_in_doubt, lacks_name_for_row_names

_FIRST_LINES = 200

_OTHER_FORMAT = re.compile(
    r"\s*(<(\?xml|!doctype|html|graphml|gexf)|\{\s*(\"|$)|\[\s*([\[{]|$)|\*vertices"
    r"|(di)?graph\b[^,;\t]*[\[{]\s*$|nodedef>)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """The shape of an edge list.

    Attributes:
        separator: What splits a line.
        comments: The comment lines above the first link.
        skipped: The other rows above it: titles, then the header or a size line.
        header: The row that names the columns, if any.
        first: The first row that is a link.
        width: The number of columns.
        ends: The columns of the follower and of the account followed.
    """

    separator: str
    comments: str
    skipped: list[Row]
    header: Row | None
    first: Row
    width: int
    ends: tuple[int, int]

    @property
    def names(self) -> list[str]:
        return names_in(self.header) if self.header else []


def find_layout(body: bytes) -> Layout:
    if b"\0" in body:
        raise BadInput("it is not text, or is damaged: it holds zero bytes")
    lines = (line for line in numbered_lines(body) if not _is_blank(line[1]))
    content = list(islice((line for line in lines if not is_comment(line[1])), _FIRST_LINES))
    if not content:
        raise BadInput("it holds no links")
    if any(_OTHER_FORMAT.match(text) for _, text in content[:3]):
        raise BadInput("it looks like XML, HTML, JSON, GML, DOT or Pajek: export an edge list")
    separator = find_separator(content)
    rows = _rows(body, separator)
    start = _first_link(rows)
    above = takewhile(lambda line: line[0] < rows[start].line, numbered_lines(body))
    comments = [line for line in above if is_comment(line[1])]
    if comments and is_matrix_market(comments[0][1]):
        start += 1
    if start == len(rows):
        raise BadInput("it holds no links")
    width = max(2, Counter(row.filled for row in rows[start:]).most_common(1)[0][0])
    if start and lacks_name_for_row_names(named := rows[start - 1], rows[start:]):
        rows[start - 1] = Row(named.line, ["", *named.cells])
    header = _header(rows[:start], comments, separator, width)
    remarks = "".join(text for _, text in comments)
    if header is None and are_in_doubt(rows[start:], width, has_preamble=remarks.startswith("%")):
        raise BadInput(
            f"which of its {width} columns are accounts? Add a header with source and target"
        )
    width, ends = (header.filled, ends_under(header)) if header else (width, (0, 1))
    return Layout(separator, remarks, rows[:start], header, rows[start], width, ends)


def is_matrix_market(comments: str) -> bool:
    return bool(re.match(r"\s*%+\s*MatrixMarket", comments, re.IGNORECASE))


def _is_blank(text: str) -> bool:
    return not text.strip(',;|" \t\r\n')


def _rows(body: bytes, separator: str) -> list[Row]:
    lines = numbered_lines(body)
    content = (line for line in lines if not _is_blank(line[1]) and not is_comment(line[1]))
    return [split(line, separator, lines) for line in islice(content, _FIRST_LINES)]


def _first_link(rows: list[Row]) -> int:
    """Below a header that we know, or else below the rows that are unlike the rest."""
    known = [place for place, row in enumerate(rows) if is_header(row, rows)]
    if known and known[0] + 1 < len(rows):
        return known[0] + 1
    if known and len(rows) == 1:
        raise BadInput("it holds a header and no links")
    wide = [place for place, row in enumerate(rows) if row.filled > 1]
    if not wide:
        raise BadInput(f"line {rows[0].line:,} does not hold two accounts")
    numeric = [place for place in wide if rows[place].numeric]
    if not numeric or 10 * len(numeric) < 9 * (len(rows) - numeric[0]):
        return wide[0]
    width = rows[numeric[0]].filled
    seen = Counter(cell for row in rows for cell in set(row.cells[:2]))
    return next(
        place
        for place in wide
        if rows[place].filled == width
        and any(INTEGER.fullmatch(cell) or seen[cell] > 1 for cell in rows[place].cells[:2])
    )


def _header(above: list[Row], comments: list[Line], separator: str, width: int) -> Row | None:
    if above and (named_ends(above[-1]) or (above[-1].filled == width and not above[-1].numeric)):
        return above[-1]
    for number, text in comments[-1:]:
        row = split((number, text.lstrip("#%/ ").replace('"', "")), separator)
        if named_ends(row) and row.filled == width:
            return row
    return None
