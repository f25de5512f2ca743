"""A run's headline and its methods paragraph, which claim no more than its method can."""

from collections.abc import Iterator

from crawler.report.manifest import Manifest
from crawler.report.terminal import counted

NAMES = {
    "cftp": "coupling from the past",
    "paper": "Online CFTP, as published",
    "mh": "Metropolis-Hastings walk",
    "rw": "simple random walk",
    "nbrw": "non-backtracking walk",
    "bfs": "breadth-first search",
    "tours": "known accounts and tours",
}
# By how the paragraph cites each.
_REFERENCES = {
    "Propp and Wilson": "Propp and Wilson (1996). Exact sampling with coupled Markov chains and"
    " applications to statistical mechanics.",
    "White, Li and Japkowicz": "White, Li and Japkowicz (2012). Sampling online social networks"
    " using coupling from the past.",
    "Avrachenkov": "Avrachenkov, Ribeiro and Sreedharan (2016). Inference in OSNs via lightweight"
    " partial crawls.",
    "Lee, Xu and Eun": "Lee, Xu and Eun (2012). Beyond random walk and Metropolis-Hastings"
    " samplers: why you should not backtrack for unbiased graph sampling.",
    "Markovich": "Markovich (2015). Extremes control of complex systems with applications to"
    " social networks.",
}


def headline(manifest: Manifest) -> str:
    accounts = counted(manifest.draws, "account")
    if manifest.job == "estimate":
        return "Estimates of a population"
    if not manifest.draws:
        return "A sample with no draws yet"
    if manifest.method == "bfs":
        return f"A breadth-first crawl of {accounts}"
    if manifest.weighted:
        return f"A weighted sample of {accounts}"
    return f"{'A uniform' if manifest.exact else 'A'} sample of {accounts}"


def references(text: str) -> list[str]:
    return [reference for citation, reference in _REFERENCES.items() if citation in text]


def methods_paragraph(manifest: Manifest, *, has_estimates: bool) -> str | None:
    """None until there is something to publish."""
    if not manifest.draws and not has_estimates:
        return None
    version = manifest.versions.get("pastwalk", "")
    tool = f"pastwalk {version}".strip() + f" (seed {manifest.seed})"
    if manifest.job == "estimate":
        opening = f"We estimated population figures for {manifest.source} with {tool}."
    else:
        verb = "collected" if manifest.method == "bfs" else "drew"
        opening = (
            f"We {verb} {counted(manifest.draws, 'account')} from {manifest.source} with {tool}."
        )
    population = manifest.population or ""
    sentences = [
        opening,
        population and f"The population was {population[0].lower()}{population[1:]}",
        *_left_out(manifest),
        *_METHODS.get(manifest.method, _walk)(manifest),
        _cost(manifest),
    ]
    if has_estimates:
        widened = " and widened for the measured bias" if manifest.bias_estimate else ""
        sentences.append(f"Intervals are 95% intervals, adjusted for heavy tails{widened}.")
    if manifest.status != "done":
        asked = f" of the {manifest.count:,} draws asked for" if manifest.count else ""
        sentences.append(f"The run had not finished, and these are its completed batches{asked}.")
    return " ".join(filter(None, sentences))


def _left_out(manifest: Manifest) -> Iterator[str]:
    if dropped := manifest.left_out.dropped_lists:
        yield (
            f"We left out {counted(len(dropped), 'list')} that could not be read in full, and so"
            " any account that no other list joins to the rest."
        )


def _cost(manifest: Manifest) -> str:
    read = f"The run read the lists of {counted(manifest.accounts_read, 'account')}"
    if manifest.offline:
        return f"{read}."
    first, last = manifest.dates.oldest_read, manifest.dates.newest_read
    days = dict.fromkeys(f"{date.day} {date:%B %Y}" for date in (first, last) if date)
    when = f", from data fetched {'on' if len(days) == 1 else 'between'} {' and '.join(days)}"
    return f"{read} and made {counted(manifest.requests, 'request')}{when if days else ''}."


def _cftp(manifest: Manifest) -> Iterator[str]:
    if manifest.exact:
        yield (
            "Every reachable account was listed, so the draws are exactly uniform, independent and"
            " with replacement."
        )
        return
    yield (
        "Draws were made with replacement by coupling from the past (Propp and Wilson 1996), in a"
        " variant of Online CFTP (White, Li and Japkowicz 2012) whose chain has a uniform"
        " stationary law and treats all known accounts as one state."
    )
    if manifest.bias_estimate is not None and manifest.tolerance:
        yield (
            "The draws are not exactly uniform: their total-variation distance from uniform was"
            f" estimated at {manifest.bias_estimate:.2g}, for a tolerance of"
            f" {manifest.tolerance:.2g}. That estimate cannot see a large region that hangs on"
            " one or a few unread links."
        )


def _paper(manifest: Manifest) -> Iterator[str]:
    update = "random-walk" if manifest.weighted else "Metropolis-Hastings"
    yield (
        "Draws were made with replacement by Online CFTP (White, Li and Japkowicz 2012), with the"
        f" {update} update and up to {manifest.facts.states} start states."
    )
    yield from _weights(manifest)
    yield (
        "The start states were the whole population, so the draws follow the chain's law exactly."
        if manifest.exact
        else "The draws are approximate: each seeds the next, and they lean towards the start"
        " states by an amount that the method cannot measure."
    )


def _walk(manifest: Manifest) -> Iterator[str]:
    facts = manifest.facts
    source = " (Lee, Xu and Eun 2012)" if manifest.method == "nbrw" else ""
    chains = f"{counted(facts.chains or 1, 'chain')} of a {NAMES[manifest.method]}{source}"
    yield (
        f"Draws came from {chains},"
        f" after a burn-in of {counted(facts.burn_in or 0, 'step')} and"
        f" {counted(facts.thin or 1, 'step')} apart, with repeats kept."
    )
    yield from _weights(manifest)
    if facts.gelman_rubin and facts.effective_size is not None:
        yield (
            f"For the logarithm of the degree, the Gelman-Rubin statistic was"
            f" {facts.gelman_rubin:.2f} and the effective sample size {facts.effective_size:,.0f}."
        )
    if facts.converged is False:
        yield "The chains failed these checks of convergence."
    yield "The draws are correlated and approximate, and their bias was not measured."


def _weights(manifest: Manifest) -> Iterator[str]:
    if manifest.weighted:
        yield (
            "An account is drawn in proportion to its number of neighbours, so each draw is"
            " weighted by the inverse of that number."
        )


def _bfs(_manifest: Manifest) -> Iterator[str]:
    yield (
        "Accounts were taken in breadth-first order. This is not a probability sample: it favours"
        " well-connected accounts near the start, and its figures do not describe the population."
    )


def _tours(manifest: Manifest) -> Iterator[str]:
    if manifest.exact:
        yield "Every reachable account was listed, so no part had to be estimated by walking."
        return
    tours = counted(manifest.facts.tours, "random-walk tour") if manifest.facts.tours else "tours"
    yield (
        "Each total is that of the accounts known from a core of well-connected ones, plus that of"
        f" the rest, estimated from {tours} that leave the known accounts and return"
        " (Avrachenkov, Ribeiro and Sreedharan 2016). Means and shares are ratios of such totals."
        " A large region that hangs on one or a few unread links would probably be missed."
    )


_METHODS = {"cftp": _cftp, "paper": _paper, "bfs": _bfs, "tours": _tours}
