"""One small plot as inline SVG, in the page's style whatever the user's matplotlibrc says."""

import io
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

BLUE, ORANGE, GREY = "#1d5fa8", "#c8571b", "#6b7280"

_STYLE = {
    "axes.edgecolor": "#9aa1ab",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": "#374151",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e9ebef",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "lines.linewidth": 1.6,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "xtick.color": GREY,
    "ytick.color": GREY,
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Styles are global in matplotlib, and the daemon renders in threads.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: Markup


def plot(title: str, caption: str, draw: Callable[[Axes], None]) -> Plot:
    """No text from a network or a user may be drawn: it belongs in the title or caption."""
    with _LOCK, matplotlib.style.context(["default", _STYLE, {"svg.hashsalt": title}]):
        figure = Figure(figsize=(4, 2.75))
        axes = figure.add_axes((0.19, 0.17, 0.78, 0.8))
        draw(axes)
        for axis in axes.xaxis, axes.yaxis:
            _place_ticks(axis)
        if len(axes.get_legend_handles_labels()[1]) > 1:
            axes.legend(handlelength=1.4)
        text = io.StringIO()
        figure.savefig(text, format="svg")
    # The page supplies the size and font, and ids must not repeat across its plots.
    svg = re.sub(
        r"^.*?<svg[^>]*(viewBox=\S+( \S+){3}).*?</defs>",
        r"<svg \1>",
        text.getvalue(),
        flags=re.DOTALL,
    )
    svg = re.sub(r'(?<=<g) id="[^"]*"|font-family:[^;"]*;?', "", svg)
    return Plot(title, caption, Markup(svg))  # noqa: S704 (it holds only our own text)


def _place_ticks(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log" and high > 4 * low:
        axis.set_major_locator(LogLocator(subs=(1,) if high > 150 * low else (1, 2, 5), numticks=7))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _position: int) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    if 0 < value < 9e-5:
        digits, exponent = f"{value:.0e}".split("e")
        return f"{digits}\u00d710".removeprefix("1\u00d7") + str(int(exponent)).translate(_RAISED)
    return f"{value:g}"
