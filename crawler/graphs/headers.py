"""What the names in an edge list's header mean."""

import re

from crawler.errors import BadInput
from crawler.graphs.lines import Row

_NOUN = r"(node|user|account|person|vertex|screen)?(id|name|label|handle)?"
_SOURCE = re.compile(rf"(source|src|from|follower|sender|start|ego){_NOUN}")
_TARGET = re.compile(
    r"(target|tgt|trg|dst|dest|destination|to|follow(ee|ed|ing|s)|receiver|recipient|end|alter"
    rf"|friend|neighbou?r){_NOUN}"
)
_ANYONE = re.compile(r"(node|user|account|person|vertex)(id|name)?")
_NUMBERED = re.compile(
    r"((?:node|user|account|person|vertex|(?:numeric)?id|v|x)(?:id)?)[1a] \1[2b]"
)
_FOLLOWER = re.compile(r"follower.*|followedby.*|(fan|subscriber)s?(id)?")
_NO_ACCOUNT = re.compile(r"(edge|link|row)?(id|no)?|index|unnamed0|weight|time.*|date|year|type")
_PLAIN = {"source", "target", "from", "to"}


def names_in(row: Row) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).casefold() for cell in row.cells]


def named_ends(row: Row) -> tuple[int, int] | None:
    """The columns of the follower and of the account followed, if the row's names say."""
    names = names_in(row)
    sources, targets, others = (
        [place for place, name in enumerate(names) if pattern.fullmatch(name)]
        for pattern in (_SOURCE, _TARGET, _ANYONE)
    )
    if sorted(sources + targets + others)[:2] == [0, 1] and len(others) == 1:
        # As in "user, friend" and "user_id, follower_id".
        sources, targets = sources or others, targets or others
    if sources and targets:
        # Beside "source_label", or "start" and "end" dates, the plainest name wins.
        source, target = (
            min(places, key=lambda place: names[place] not in _PLAIN)
            for places in (sources, targets)
        )
        return source, target
    for place in range(len(names) - 1):
        if _NUMBERED.fullmatch(" ".join(names[place : place + 2])):
            return place, place + 1
    return None


def is_plain_header(row: Row) -> bool:
    """Such a row is a header even if some account bears one of its names."""
    ends = named_ends(row)
    return bool(ends and {names_in(row)[place] for place in ends} <= _PLAIN)


def is_header(row: Row, rows: list[Row]) -> bool:
    """Among links from user3 to user4, 'user1,user2' is one more."""
    ends = named_ends(row)
    if ends is None or is_plain_header(row):
        return ends is not None
    stems = {_stem(cell) for other in rows if other.cells != row.cells for cell in other.cells}
    return not any(_stem(row.cells[place]) in stems for place in ends)


def ends_under(header: Row) -> tuple[int, int]:
    """Under names that we do not know, the first two columns, unless those are something else."""
    if ends := named_ends(header):
        return ends
    if header.filled > 2 and any(map(_NO_ACCOUNT.fullmatch, names_in(header)[:2])):
        raise BadInput(
            f"line {header.line:,} does not say which columns hold the accounts:"
            " name them source and target"
        )
    first, second = map(_FOLLOWER.fullmatch, names_in(header)[:2])
    is_reversed = not first and (second or _TARGET.fullmatch(names_in(header)[0]))
    return (1, 0) if is_reversed else (0, 1)


def _stem(cell: str) -> str:
    return cell.rstrip("0123456789")
