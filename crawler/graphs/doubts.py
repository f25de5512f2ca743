"""Signs that an edge list is damaged, or could be read in two ways. Each raises BadInput."""

import re
from itertools import islice

import numpy as np

from crawler.arrays import Ints
from crawler.errors import BadInput
from crawler.graphs.columns import link_rows
from crawler.graphs.headers import is_plain_header
from crawler.graphs.ids import Ids
from crawler.graphs.layout import Layout, is_matrix_market
from crawler.graphs.lines import INTEGER, numbered_lines, split

_DECLARED_ROWS = re.compile(
    r"^#\s*Nodes:\s*\d+\s+Edges:\s*(\d{1,18})|\A%\s*a?sym.*\n%\s*(\d{1,18})\s+\d+\s+\d+\s*$",
    re.MULTILINE,
)
_SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"
_SPREADSHEET_DAMAGE = rf"^\d([.,]\d+)?E\+\d+$|^{_SPREADSHEET_ERROR}$"
# A separator or remark left in, half a tuple, or the arrow between two names.
_BADLY_SPLIT = r"[\t\r\n]|[;,]$|\s#\s|^[(\[][^)\]]*$|^<?[-=]+>?$"
_TOTALS = re.compile(r"((grand|sub) ?)?totals?:?|sum:?", re.IGNORECASE)
_SAY_WHICH = "put # before it if it is no link, or the header source, target above it if it is one"


def check_declarations(layout: Layout, rows: int) -> None:
    """Hold the file to what its SNAP, KONECT or Matrix Market preamble says."""
    declared = 0.0
    two_kinds = bool(re.match(r"%\s*bip\b", layout.comments))
    if is_matrix_market(layout.comments):
        size = layout.skipped[-1]
        if len(size.cells) != 3 or not all(map(INTEGER.fullmatch, size.cells)):
            raise BadInput(f"line {size.line:,} is not the size line of a coordinate matrix")
        two_kinds, declared = size.cells[0] != size.cells[1], float(size.cells[2])
    elif match := _DECLARED_ROWS.search(layout.comments):
        declared = int(match[1] or match[2])
    if two_kinds:
        raise BadInput("its two columns number different kinds of things, not accounts")
    if rows < declared:
        raise BadInput(
            f"it declares {declared:,.0f} links and holds {rows:,}, so it seems cut off:"
            " download it again, or correct the count if you shortened it"
        )


def check_top(layout: Layout, ids: Ids, ends: Ints) -> None:
    """No link was skipped as a title, and no title or header was read as a link."""
    for row in [] if is_matrix_market(layout.comments) else layout.skipped:
        known = [cell for cell in row.cells[:2] if cell in ids]
        if row == layout.header:
            doubtful = any(row.cells[end] in ids for end in layout.ends) and not is_plain_header(
                row
            )
        else:
            two_numbers = re.fullmatch(r"\d+\W+\d+", " ".join(row.cells).strip())
            has_name = row.filled == layout.width and not all(map(INTEGER.fullmatch, known))
            doubtful = bool(two_numbers) or len(known) == 2 or has_name
        if doubtful:
            raise BadInput(f"line {row.line:,} could be a link or a heading: {_SAY_WHICH}")
    rows = ends.shape[1]
    if rows > 1 and not layout.header and not is_matrix_market(layout.comments):
        words = [end for end in ends[:, 0] if not INTEGER.fullmatch(ids[end])]
        strangers = words and all(np.count_nonzero(ends == end) == 1 for end in words)
        first = layout.first
        sizes = first.numeric and rows > 5 and first.cells[first.filled - 1] == str(rows - 1)
        if strangers or (sizes and float(first.cells[0]) >= len(ids) - 2):
            raise BadInput(f"line {first.line:,} could be a link or a heading: {_SAY_WHICH}")


def check_bottom(ids: Ids, ends: Ints) -> None:
    """No total or footer was read as a link."""
    names = [ids[end] for end in ends[:, -1]]
    numbers = ends.shape[1] > 1 and all(
        INTEGER.fullmatch(ids[end]) for end in ends[:, :-1][:, -100:].ravel().tolist()
    )
    footer = numbers and not any(map(INTEGER.fullmatch, names))
    if (footer or _TOTALS.fullmatch(names[0])) and np.count_nonzero(ends == ends[0, -1]) == 1:
        raise BadInput(
            f"its last row, {names[0][:60]!r}, seems to be a total or a footer: delete it"
        )


def check_ids(body: bytes, layout: Layout, ids: Ids) -> None:
    """An id that was rewritten or badly split merges some accounts and divides others."""
    damaged = ids.first_match(f"{_SPREADSHEET_DAMAGE}|{_BADLY_SPLIT}")
    if not damaged and ids.first_match(r"^\d+$"):
        damaged = ids.first_match(r"^\d+[.,]0+$|^\d(\.\d+)?e\+\d+$")
    if damaged:
        raise BadInput(
            f"{_where(body, layout, damaged)}, which seems rewritten or badly split:"
            " export plain ids, as text"
        )
    if twin := ids.look_alike():
        raise BadInput(
            f"{_where(body, layout, twin)}, which looks like another id but is spelled differently:"
            " spell them alike, or rename one"
        )


def check_comments(body: bytes, layout: Layout, ids: Ids) -> None:
    """'#python,ann' may be a hashtag's link, and '#N/A,7' a lost one, as well as a comment."""
    suspect = r"#[^\s#]" if ids.first_match(r"\D") else _SPREADSHEET_ERROR
    if not re.search(suspect.encode(), body):
        return
    top = layout.header.line if layout.header else 0
    for number, text in islice(numbered_lines(body), top, None):
        if re.match(suspect, text):
            row = split((number, text.replace('"', "")), layout.separator)
            among_links = number > (top or layout.first.line) or suspect == _SPREADSHEET_ERROR
            if row.filled == layout.width and (among_links or row.cells[1] in ids):
                raise BadInput(
                    f"line {number:,} could be a comment or a link from {row.cells[0][:60]!r}:"
                    " put a space after the #, or quote the name"
                )


def _where(body: bytes, layout: Layout, id_: str) -> str:
    line = next((row.line for row in link_rows(body, layout) if id_ in row.cells), None)
    return f"{f'line {line:,}' if line else 'it'} has the id {id_[:60]!a}"
