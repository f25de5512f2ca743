"""The report: one page of HTML that needs nothing else."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from crawler.analysis.extremes.findings import find_tail
from crawler.report import extremes_plots, methods, run_plots, wording
from crawler.report.canvas import Plot
from crawler.report.comparison import Comparison
from crawler.report.estimate_rows import comparison_rows, estimate_groups, label_of
from crawler.report.results import RunResults, degree_name
from crawler.report.terminal import counted, plain

# Fewer draws hold too few large degrees for a tail to be worth plotting.
_DRAWS_FOR_A_TAIL = 200


def render_report(results: RunResults, comparison: Comparison | None = None) -> str:
    """The same results always give the same page. Safe to call from several threads."""
    manifest = results.manifest
    degrees, walk = results.degrees("total"), results.walk()
    supports_tail = manifest.draws >= _DRAWS_FOR_A_TAIL and not manifest.facts.biased
    tail = find_tail(degrees) if degrees and supports_tail else None
    paragraph = methods.methods_paragraph(manifest, has_estimates=bool(results.estimates))
    sides = ["followers"] if results.mutual else ["followers", "following"]
    refusals: dict[str, list[str]] = {}
    for name, reason in manifest.refused.items():
        refusals.setdefault(reason, []).append(label_of(name))
    return _template().render(
        run=manifest,
        headline=methods.headline(manifest),
        method=methods.NAMES[manifest.method],
        paragraph=paragraph,
        references=methods.references(f"{paragraph} {'Markovich' if tail or walk else ''}"),
        comparison=comparison,
        compared=comparison and comparison_rows(comparison),
        groups=estimate_groups(results.estimates),
        refusals=refusals,
        degree=degree_name("total", mutual=results.mutual),
        degree_plots=_present(run_plots.degree_distribution(results, side) for side in sides),
        coalescence_plot=run_plots.coalescence(manifest) or run_plots.paper_coalescence(results),
        endpoints=[
            (f"to the {name} endpoint", n) for name, n in manifest.requests_by_endpoint.items()
        ],
        requests_plot=run_plots.requests_spent(manifest),
        tail=tail,
        tail_plots=tail and list(extremes_plots.tail_plots(tail)),
        walk=walk,
        walk_plots=walk and list(extremes_plots.walk_plots(walk)),
    )


def _present(plots: Iterable[Plot | None]) -> list[Plot]:
    return [plot for plot in plots if plot]


def _shown(value: Any) -> Any:  # noqa: ANN401
    """Escaping stops markup, but not the control codes that reorder the text around them."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value)
    return f"{value:,}" if type(value) is int else value


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=wording.figure, counted=counted)
    return environment.get_template("report.html", globals={"wording": wording})
