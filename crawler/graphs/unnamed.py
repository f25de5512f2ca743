"""What the values say of columns that no header names."""

from itertools import pairwise

from crawler.graphs.headers import named_ends
from crawler.graphs.lines import INTEGER, Row

# Any wider, a table is more likely an adjacency matrix than a list of links.
_MOST_COLUMNS = 8
# In a shorter file, a rising first column may well be a path or a ring.
_MANY_ROWS = 20


def are_in_doubt(rows: list[Row], width: int, *, has_preamble: bool) -> bool:
    """Whether the accounts could be in other columns than the first two."""
    first, second, third = (
        {cell for row in rows for cell in row.cells[n : n + 1] if cell} for n in range(3)
    )
    # As in "ann likes bo", or names after a column of row numbers.
    if width > _MOST_COLUMNS or not all(map(INTEGER.fullmatch, third & (first | second))):
        return True
    if has_preamble or len(third) < 2 or not all(map(INTEGER.fullmatch, third)):
        return False
    fits_better = len(second & third) >= len(first & second)
    return _first_rises(rows) and (fits_better or len(rows) >= _MANY_ROWS)


def lacks_name_for_row_names(header: Row, rows: list[Row]) -> bool:
    """As R's `write.table` saves a table."""
    is_short = all(row.filled == header.filled + 1 for row in rows)
    return is_short and bool(named_ends(header)) and _first_rises(rows)


def _first_rises(rows: list[Row]) -> bool:
    numbers = [row.cells[0] for row in rows]
    return all(map(INTEGER.fullmatch, numbers)) and all(
        (len(a), a) < (len(b), b) for a, b in pairwise(numbers)
    )
