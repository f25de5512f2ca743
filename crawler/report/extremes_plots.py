"""The plots of Markovich (2015): the tail of the degrees, and a walk's way to a hub."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from crawler.analysis.extremes.findings import Tail, Walk
from crawler.report.canvas import BLUE, GREY, ORANGE, Plot, plot
from crawler.report.wording import figure

_FEWEST_POINTS = 3


def tail_plots(tail: Tail) -> Iterator[Plot]:
    fitted = [each for each in tail.overlay if each.power_law]
    seen = [each for each in tail.overlay if each.density > 0]

    def mean_excess(axes: Axes) -> None:
        axes.plot(*zip(*tail.mean_excess, strict=True), "o", color=BLUE)
        axes.set(xlabel="threshold", ylabel="mean excess", ylim=(0, None))

    def hill_curve(axes: Axes) -> None:
        axes.plot(*zip(*tail.hill_curve, strict=True), color=BLUE, label="Hill")
        axes.axvline(tail.k, color=GREY, ls=":", lw=1, label="k used")
        axes.set(xscale="log", xlabel="k, the largest values used", ylabel="alpha", ylim=(0, None))

    def overlay(axes: Axes) -> None:
        middles = [[(each.low * each.high) ** 0.5 for each in bins] for bins in (seen, fitted)]
        axes.plot(middles[0], [each.density for each in seen], "o", color=BLUE, label="draws")
        axes.plot(
            middles[1], [each.power_law or 0 for each in fitted], color=ORANGE, label="power law"
        )
        axes.set(xscale="log", yscale="log", xlabel="degree", ylabel="density")

    if len(tail.mean_excess) >= _FEWEST_POINTS:
        caption = "It rises in a straight line for a power law, and is flat for an exponential."
        yield plot("Mean excess", caption, mean_excess)
    if len(tail.hill_curve) >= _FEWEST_POINTS:
        yield plot("Hill curve", "Trust a tail index only where the curve is level.", hill_curve)
    if len(fitted) > 1:
        caption = f"Logarithmic bins, beside a tail with Hill's alpha of {figure(tail.hill.alpha)}."
        yield plot("Power-law overlay", caption, overlay)


def walk_plots(walk: Walk) -> Iterator[Plot]:
    curve = walk.extremal_index.curve if walk.extremal_index else []
    plateau = walk.extremal_index.plateau if walk.extremal_index else None

    def stability(axes: Axes) -> None:
        axes.plot(*zip(*curve, strict=True), "o-", color=BLUE, label="intervals estimate")
        if plateau:
            axes.hlines(
                plateau.theta, plateau.low, plateau.high, ORANGE, label="stability interval"
            )
        axes.set(xlabel="threshold", ylabel="extremal index", ylim=(0, 1.05))

    def hitting(axes: Axes) -> None:
        law = walk.distribution
        steps = [each.steps for each in law]
        axes.plot(steps, [each.measured_within for each in law], "o", color=BLUE, label="trace")
        axes.plot(steps, [each.within for each in law], color=ORANGE, label="geometric law")
        axes.set(xscale="log", xlabel="steps", ylabel="chance of a hub so far", ylim=(0, 1.05))

    if len(curve) >= _FEWEST_POINTS:
        caption = "It is steady over the marked range." if plateau else "It is steady nowhere."
        yield plot("Extremal index by threshold", caption, stability)
    if walk.distribution:
        caption = "The wait for a hub from each step of the trace, beside the predicted law."
        yield plot("First hitting time", caption, hitting)
