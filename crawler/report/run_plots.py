"""Plots of a run. Each is None where the run has nothing to show."""

import re

import numpy as np
from matplotlib.axes import Axes

from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.tails import log_spaced
from crawler.report.canvas import BLUE, GREY, ORANGE, Plot, plot
from crawler.report.manifest import Interval, Manifest
from crawler.report.results import Degree, RunResults

_SIDES: dict[str, Degree] = {"followers": "in", "following": "out"}


def degree_distribution(results: RunResults, side: str) -> Plot | None:
    ranked, estimated = results.degrees(_SIDES[side]), _at_least(results.estimates, side)
    if not estimated and (ranked is None or ranked.values[0] < 1):
        return None

    def draw(axes: Axes) -> None:
        if ranked is not None and ranked.values[0] >= 1:
            counts = log_spaced(1, ranked.values[0], 200)
            shares = [ranked.share_above(count - 1) for count in counts.tolist()]
            axes.step(counts, shares, color=BLUE, label="draws")
        if estimated:
            value, low, high = np.array([(i.value, i.low, i.high) for i in estimated.values()]).T
            errors = np.abs([value - low, high - value])
            axes.errorbar(
                list(estimated), value, errors, fmt="o", color=ORANGE, lw=1, label="estimate"
            )
        axes.set(
            xscale="log", yscale="log", xlabel=name.lower(), ylabel="share with at least so many"
        )

    name = "Neighbours" if results.mutual else side.capitalize()
    parts = [
        f"The line is the share of the {'weighted ' * results.manifest.weighted}draws."
        * bool(ranked),
        "Points are estimates for the population, with 95% intervals." * bool(estimated),
    ]
    return plot(name, " ".join(parts).strip(), draw)


def _at_least(estimates: dict[str, Interval], side: str) -> dict[int, Interval]:
    matches = (re.fullmatch(rf"{side}_at_least_(\d+)", name) for name in estimates)
    return {int(m[1]): estimates[m[0]] for m in matches if m and estimates[m[0]].value > 0}


def coalescence(manifest: Manifest) -> Plot | None:
    points = [(each.horizon, each.share) for each in manifest.facts.coalescence if each.share > 0]
    if not points:
        return None

    def draw(axes: Axes) -> None:
        axes.plot(*zip(*points, strict=True), "o-", color=BLUE, label="measured")
        if manifest.tolerance:
            axes.axhline(manifest.tolerance, color=ORANGE, ls="--", lw=1, label="tolerance")
        if manifest.facts.horizon:
            axes.axvline(manifest.facts.horizon, color=GREY, ls=":", lw=1, label="mean horizon")
        axes.set(yscale="log", xlabel="horizon (steps)", ylabel="share not yet coalesced")

    return plot(
        "Coalescence against the horizon",
        "The estimated share of the population that lies on trips older than the horizon, and so"
        " beyond the reach of a pass that starts there. The measured bias adds a margin for noise,"
        " and is never less than the number of trips can vouch for.",
        draw,
    )


def paper_coalescence(results: RunResults) -> Plot | None:
    steps = results.coalescence_steps
    if steps is None or not steps.any():
        return None
    ranked, horizons = Ranked.of(steps), np.append(steps.min() / 2, np.unique(steps))

    def draw(axes: Axes) -> None:
        axes.plot(horizons, list(map(ranked.share_above, horizons)), "o-", color=BLUE)
        axes.set(xscale="log", xlabel="horizon (steps)", ylabel="share of draws not coalesced")

    return plot(
        "Coalescence against the horizon",
        "How far back each draw had to start before its start states agreed. Agreement among a few"
        " start states does not bound the bias.",
        draw,
    )


def requests_spent(manifest: Manifest) -> Plot | None:
    marks = [(0, 0), *((mark.draws, mark.requests) for mark in manifest.batches)]
    if len(marks) < 3 or not manifest.requests:
        return None

    def draw(axes: Axes) -> None:
        axes.plot(*zip(*marks, strict=True), "o-" if len(marks) < 40 else "-", color=BLUE)
        axes.set(xlabel="draws published", ylabel="requests so far")

    return plot("Requests by batch", "The first batch also pays for any pilots and burn-in.", draw)
