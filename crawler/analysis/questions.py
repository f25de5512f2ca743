"""What a user wants to know of a population, beyond its size and its counts."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.errors import BadInput

if TYPE_CHECKING:
    from crawler.accounts import FieldValue, Profile

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_FIELD_AND_SIGN = rf"\s*(\w+)\s*({'|'.join(_COMPARISONS)})"
# In "location=Trinidad and Tobago", "and" joins nothing.
_AND = re.compile(r"\s+and\s+(?=\w+\s*[=!<>])", re.IGNORECASE)
_OR = re.compile(r"(\sor\s|[,;&|])\s*\w+\s*[=!<>]", re.IGNORECASE)
_LISTING = re.compile(r"\s+or\s+|\s*[,;|/]\s*")
_FULL_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD = re.compile(r"([0-9]{4})(?:[-/.](0?[1-9]|1[0-2])(?:[-/.](0?[1-9]|[12][0-9]|3[01]))?)?")
_QUOTES = "'\"\u2018\u2019\u201c\u201d"
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Condition(NamedTuple):
    """A comparison of a field with a value as typed, which takes on the field's type."""

    field: str
    sign: str
    typed: str

    def holds(self, value: "FieldValue") -> bool:
        """Raise ValueError if what was typed is not of the value's kind."""
        compare, typed = _COMPARISONS[self.sign], self.typed.casefold()
        if value is None:
            return self.sign == "!="
        if isinstance(value, str) and _FULL_DATE.fullmatch(value):
            return compare(value[: len(period := self._period())], period)
        if isinstance(value, str):
            return compare(value.casefold(), typed)
        if isinstance(value, bool):
            if typed in _TRUTHS:
                return compare(value, _TRUTHS[typed])
            raise ValueError(f"{self.field} is true or false, not {self.typed!r}")
        try:
            return compare(value, float(typed))
        except ValueError:
            raise ValueError(f"{self.field} is a number, not {self.typed!r}") from None

    def check_against(self, values: Sequence["FieldValue"]) -> None:
        """Raise ValueError for a list of values, as in "location=Lagos or Berlin"."""
        texts, typed = {v.casefold() for v in values if isinstance(v, str)}, self.typed.casefold()
        if typed not in texts and len(texts & set(_LISTING.split(typed))) > 1:
            raise ValueError(f"{self.typed!r} lists several values: give a subgroup for each")

    def _period(self) -> str:
        """A year, month or day, which stands for all dates in it."""
        if not (match := _PERIOD.fullmatch(self.typed)):
            raise ValueError(
                f"{self.field} is a date: write 2020, 2020-01 or 2020-01-31, not {self.typed!r}"
            )
        return "-".join(part.zfill(2) for part in match.groups() if part)


def parse_subgroup(text: str) -> list[Condition]:
    matches = [re.fullmatch(_FIELD_AND_SIGN + r"\s*([^=<>\s].*)", p) for p in _AND.split(text)]
    if not all(matches) or _OR.search(text):
        raise BadInput(
            f"{text!r} is no subgroup: write one such as 'verified=true and followers>=100'"
        )
    return [Condition(m[1], m[2], m[3].strip().strip(_QUOTES)) for m in matches if m]


@dataclass(frozen=True)
class Questions:
    """Followers and following are always reported.

    Attributes:
        fields: The profile fields to report. By default, all but free text.
        where: Subgroups, such as "verified=true and followers>=100". Each figure is also given
            within each of them.
        functions: By name, functions of a profile whose means are wanted. An account for which
            one returns None is left out of that mean.
    """

    fields: Sequence[str] = ()
    where: Sequence[str] = ()
    functions: Mapping[str, Callable[["Profile"], float | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for subgroup in self.where:
            parse_subgroup(subgroup)
