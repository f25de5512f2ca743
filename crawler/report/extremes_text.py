"""Findings on extremes as plain text, 80 columns wide."""

from collections.abc import Iterator, Sequence
from textwrap import fill

from crawler.analysis.extremes.bootstrap import MIN_VALUES
from crawler.analysis.extremes.findings import Tail, Walk
from crawler.analysis.extremes.hitting import Maximum
from crawler.report.wording import (
    VERDICTS,
    WALK_TITLES,
    choice_of_k,
    cluster_facts,
    figure,
    hitting_facts,
    short_chains,
)

_CURVE_POINTS = 8


def paragraph(text: str) -> str:
    return fill(text, 80)


def tail_text(tail: Tail | None) -> Iterator[str]:
    if tail is None:
        yield paragraph(
            f"No tail index: choosing k takes {MIN_VALUES} accounts with links. Give --k."
        )
        return
    yield paragraph(f"{VERDICTS[tail.verdict]} {choice_of_k(tail)}")
    indices = tail.hill, tail.ratio, tail.moment
    yield _table(
        ["Tail index", "Hill", "Ratio", "Moment"],
        ["alpha", *(figure(index.alpha, 4) for index in indices)],
        ["gamma = 1/alpha", *(figure(index.gamma, 4) for index in indices)],
    )
    yield from _curve("Hill curve, k", "alpha", tail.hill_curve)
    yield from _curve("Threshold", "mean excess", tail.mean_excess)
    if fitted := [each for each in tail.overlay if each.power_law][-_CURVE_POINTS:]:
        yield _table(
            ["Degrees from", *(f"{each.low:,}" for each in fitted)],
            [
                "seen / power law",
                *(f"{each.density / (each.power_law or 1):.3g}" for each in fitted),
            ],
        )
    if rate := tail.metropolis_rate:
        yield paragraph(
            "On an unbounded line with this tail, a Metropolis walk would converge as n^-v, with"
            f" v = {figure(rate['finite_variance'])} for steps of finite variance and"
            f" {figure(rate['cauchy'])} for Cauchy steps."
        )


def walks_text(walks: Sequence[Walk]) -> Iterator[str]:
    errors = " Standard errors are in brackets." * any(walk.measured for walk in walks)
    yield paragraph(f"A hub is an account of degree above {walks[0].hub_degree:,.0f}.{errors}")
    for title, facts in (("Steps to a hub", hitting_facts), ("Extremal index", cluster_facts)):
        columns = list(map(facts, walks))
        labels = dict.fromkeys(
            label for column in sorted(columns, key=len)[::-1] for label in column
        )
        yield _table(
            [title, *(WALK_TITLES[walk.name] for walk in walks)],
            *([label, *(column.get(label, "-") for column in columns)] for label in labels),
        )
    yield paragraph(" ".join(filter(None, map(short_chains, walks))))


def maxima_text(samplers: dict[str, list[Maximum]]) -> Iterator[str]:
    """The quantiles for the middle one of the three lengths. The JSON has them all."""
    chosen = {
        title: [each for each in maxima if each.steps == 1_000]
        for title, maxima in samplers.items()
        if maxima
    }
    if not chosen:
        return
    levels = [f"{each.probability:.0%}" for each in next(iter(chosen.values()))]
    yield _table(
        ["Largest degree in 1,000 steps, quantile", *levels],
        *(
            [title, *(f"{'*' * each.extrapolated}{each.degree:,.0f}" for each in maxima)]
            for title, maxima in chosen.items()
        ),
    ) + "\n  * by a power law, beyond the data" * any(
        each.extrapolated for maxima in chosen.values() for each in maxima
    )


def _curve(across: str, up: str, points: Sequence[tuple[float, float]]) -> Iterator[str]:
    if shown := points[:: -(-len(points) // _CURVE_POINTS) or 1]:
        yield _table(
            [across, *(f"{x:,.0f}" for x, _ in shown)], [up, *(figure(y) for _, y in shown)]
        )


def _table(header: list[str], *body: list[str]) -> str:
    """Empty without a body."""
    rows = [header, *([f"  {label}", *cells] for label, *cells in body)] if body else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
