"""How figures and findings are put, the same on the page and in the terminal."""

from math import floor, log10

from crawler.analysis.extremes.findings import Tail, Walk

WALK_TITLES = {
    "simple": "Simple",
    "non-backtracking": "Non-backtracking",
    "pagerank": "PageRank",
    "metropolis": "Metropolis",
}
VERDICTS = {
    "heavy": "The tail is heavy: the mean excess rises with the threshold.",
    "light": "The tail is light: the mean excess falls as the threshold rises.",
    "undecided": "The data does not show a heavy tail: the mean excess has no clear trend.",
}


def figure(value: float | None, digits: int = 3) -> str:
    """So many significant digits, but every digit before the point. A dash for none."""
    if value is None:
        return "-"
    decimals = max(0, digits - 1 - floor(log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"


def choice_of_k(tail: Tail) -> str:
    used = f"the k = {tail.k:,} largest values, down to {tail.threshold:,.0f}"
    if tail.bootstrap is None:
        return f"The tail index uses {used}, as asked."
    if tail.bootstrap.unstable is None:
        return f"The tail index uses {used}, chosen by double bootstrap."
    return (
        f"The tail index uses {used}, but the double bootstrap that chose k is unstable:"
        f" {tail.bootstrap.unstable}. Judge by the Hill curve."
    )


def hitting_facts(walk: Walk) -> dict[str, str]:
    facts, predicted = {}, walk.predicted
    if predicted:
        facts["predicted mean"] = figure(predicted.mean)
    searches = {"measured mean": walk.measured, "from a uniform start": walk.from_uniform_start}
    for label, measured in searches.items():
        if measured:
            mean, error = figure(measured.mean), figure(measured.error, 1)
            facts[label] = f"over {mean}" if measured.unfinished else f"{mean} ({error})"
    if predicted:
        facts["predicted median"] = f"{predicted.quantile(0.5):,}"
        facts["9 in 10 within"] = f"{predicted.quantile(0.9):,}"
        facts["paper's eq. 6 mean"] = figure(predicted.paper_mean)
        facts["steps spent on hubs"] = f"{predicted.rho:.2%}"
    return facts


def cluster_facts(walk: Walk) -> dict[str, str]:
    if (index := walk.extremal_index) is None:
        return {}
    stable = index.plateau
    return {
        "theta": figure(index.theta),
        "stable over degrees": f"{stable.low:,.0f}-{stable.high:,.0f}" if stable else "unstable",
        "mean cluster size": figure(index.mean_cluster_size),
        "high threshold": f"{index.threshold:,.0f}",
        "there, by intervals": figure(index.intervals),
        "there, by runs": figure(index.runs),
        "there, by blocks": figure(index.blocks_log),
    }


def short_chains(walk: Walk) -> str:
    return walk.short_chains * (
        f"The {WALK_TITLES[walk.name]} walk's chains are short beside its wait for a hub, so theta"
        " comes out high and the predicted wait low."
    )
