"""Text that is safe and short enough for a terminal."""

import re
from datetime import UTC, datetime

# Control codes, line breaks, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def plain(text: str) -> str:
    """One line that a terminal only shows. Hand it to rich as `Text`, never as markup."""
    return _CONTROLS.sub(" ", text).strip()


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            amount = seconds / size
            return f"{amount:,.0f} {unit}" if amount >= 10 else f"{amount:.2g} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 1.5 else "a second"


def clock(moment: float) -> str:
    """The local time of day."""
    return f"{datetime.fromtimestamp(moment, UTC).astimezone():%H:%M:%S}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
