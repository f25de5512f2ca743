"""Estimates and comparisons as the rows of a page's tables."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from crawler.report.comparison import Comparison
from crawler.report.manifest import Interval
from crawler.report.wording import figure


class Row(NamedTuple):
    """A figure as text. A share also has its value and ends as numbers, for a bar."""

    label: str
    value: str
    interval: str
    bar: tuple[float, float, float] | None


class Cell(NamedTuple):
    value: str
    error: str


def label_of(name: str) -> str:
    if match := re.fullmatch(r"(.+)_mean", name):
        return f"Mean {match[1]}"
    if match := re.fullmatch(r"([^=]+)=(.*)_share", name, re.DOTALL):
        return f"Share with {match[1]} \u201c{match[2]}\u201d"
    if match := re.fullmatch(r"(.+)_share", name):
        return f"Share {match[1]}"
    return {"accounts": "Number of accounts", "share": "Share of the population"}.get(name, name)


def estimate_groups(estimates: Mapping[str, Interval]) -> dict[str, list[Row]]:
    """By subgroup, with "" for everyone. The distributions are left to the plots."""
    subgroups = [
        name.removeprefix("share where ") for name in estimates if name.startswith("share where ")
    ]
    groups: dict[str, list[Row]] = {}
    for full_name, interval in estimates.items():
        # A profile's own text may hold " where " too.
        subgroup = next((each for each in subgroups if full_name.endswith(f" where {each}")), "")
        name = full_name.removesuffix(f" where {subgroup}")
        if not re.match(r"follow(ers|ing)_at_least_\d", name):
            groups.setdefault(subgroup, []).append(_row(name, interval))
    return groups


def comparison_rows(comparison: Comparison) -> dict[str, list[Cell]]:
    """The truth, then each sample with how far off it is."""
    rows = {}
    for label, truth in comparison.truth.items():
        is_share = label.startswith("Share")
        rows[label] = [Cell(_text(truth, is_share=is_share), "")]
        for sample in comparison.samples.values():
            value = sample.get(label)
            error = "" if value is None else _error(value, truth, is_share=is_share)
            rows[label].append(Cell(_text(value, is_share=is_share), error))
    return rows


def _row(name: str, interval: Interval) -> Row:
    is_share = name == "share" or name.endswith("_share")
    numbers = interval.value, interval.low, interval.high
    value, low, high = (_text(number, is_share=is_share) for number in numbers)
    ends = "exact" if interval.low == interval.high else f"{low} to {high}"
    return Row(label_of(name), value, ends, numbers if is_share else None)


def _text(value: float | None, *, is_share: bool) -> str:
    if value is None or not is_share:
        return figure(value)
    return f"{figure(100 * value, 3 if value >= 0.1 else 2)}%"


def _error(value: float, truth: float, *, is_share: bool) -> str:
    if is_share:
        return f"{100 * (value - truth):+.1f} points"
    if not truth:
        return ""
    return f"{value / truth:.1f} times" if value >= 2 * truth > 0 else f"{value / truth - 1:+.0%}"
