"""From questions and profiles to columns of numbers, whose means are the answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crawler.accounts import FieldValue, Profile
from crawler.analysis.questions import Questions, parse_subgroup
from crawler.arrays import Floats, Mask
from crawler.errors import BadInput

_COUNTS = ("followers", "following")
_THRESHOLDS = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
_MOST_TEXT_VALUES = 20
# Unless it is asked for, a text field is reported only if so few values make up half of it.
_FEW_TEXT_VALUES = 10


class Variable(NamedTuple):
    """A value for each profile, to be averaged over those that are `included`."""

    name: str
    values: Floats | Mask
    included: Mask
    is_share: bool


class Variables:
    """The variables of some readable profiles. Iterating notes in `unanswerable` what has none."""

    def __init__(self, profiles: Sequence[Profile], questions: Questions) -> None:
        self.profiles = profiles
        self.questions = questions
        self.unanswerable: dict[str, str] = {}
        self._everyone = np.ones(len(profiles), bool)
        self._fields = sorted(set(chain.from_iterable(p.fields for p in profiles)))

    def __iter__(self) -> Iterator[Variable]:
        variables = list(self._of_everyone())
        yield from variables
        for subgroup in self.questions.where:
            try:
                members = self._members(subgroup)
            except ValueError as error:
                self.unanswerable[f"share where {subgroup}"] = str(error)
                continue
            yield Variable(f"share where {subgroup}", members, self._everyone, is_share=True)
            for name, values, included, is_share in variables:
                yield Variable(f"{name} where {subgroup}", values, included & members, is_share)

    def _of_everyone(self) -> Iterator[Variable]:
        counts = {name: _numbers(f"{name}_mean", self._column(name)) for name in _COUNTS}
        yield from (mean._replace(is_share=False) for mean in counts.values())
        for name in self.questions.fields or self._fields:
            try:
                yield from self._of_field(name)
            except ValueError as error:
                self.unanswerable[name] = str(error)
        for name, function in self.questions.functions.items():
            results = [function(profile) for profile in self.profiles]
            if any(isinstance(result, str) for result in results):
                raise BadInput(f"the function {name!r} must return a number, a truth value or None")
            yield _numbers(name, results)
        for name, (_, values, included, _) in counts.items():
            for least in np.extract(np.less_equal(_THRESHOLDS, values.max()), _THRESHOLDS):
                yield Variable(f"{name}_at_least_{least}", values >= least, included, is_share=True)

    def _of_field(self, name: str) -> Iterator[Variable]:
        column = self._column(name)
        kinds = set(map(type, column)) - {type(None)}
        if str in kinds:
            yield from self._of_text(name, column)
        elif kinds or self.questions.fields:
            yield _numbers(f"{name}_share" if kinds == {bool} else f"{name}_mean", column)

    def _of_text(self, name: str, column: Sequence[FieldValue]) -> Iterator[Variable]:
        by_account = dict(zip((profile.id for profile in self.profiles), column, strict=True))
        uses = Counter(filter(None, by_account.values()))
        commonest = uses.most_common(_MOST_TEXT_VALUES)
        held = sum(count for _, count in commonest[:_FEW_TEXT_VALUES] if count > 1)
        if self.questions.fields or 2 * held >= uses.total():
            texts = np.array(column, object)
            for text, _ in commonest:
                yield Variable(f"{name}={text}_share", texts == text, self._everyone, is_share=True)

    def _members(self, subgroup: str) -> Mask:
        members = self._everyone
        for condition in parse_subgroup(subgroup):
            column = self._column(condition.field)
            condition.check_against(values := list(dict.fromkeys(column)))
            verdicts = {value: condition.holds(value) for value in values}
            members = members & np.array([verdicts[value] for value in column], bool)
        return members

    def _column(self, name: str) -> list[FieldValue]:
        if name in {*_COUNTS, "handle"}:
            return [getattr(profile, name) for profile in self.profiles]
        if name not in self._fields:
            fields = ", ".join([*_COUNTS, "handle", *self._fields])
            raise ValueError(f"no profile has the field {name!r}; they have {fields}")
        return [profile.fields.get(name) for profile in self.profiles]


def _numbers(name: str, column: Sequence[FieldValue]) -> Variable:
    values = np.array(column, float)
    included = np.isfinite(values)
    values[~included] = 0
    return Variable(name, values, included, is_share=bool(((values == 0) | (values == 1)).all()))
