"""Figures about a population, each with a 95% interval or a reason why it has none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crawler.accounts import Profile
from crawler.analysis.questions import Questions
from crawler.analysis.tally import Interval, Tally
from crawler.analysis.variables import Variables

__all__ = ["Estimates", "Interval", "answer", "from_sample", "refusal"]

_FEWEST_DRAWS = 20
_HEADLINE = ("followers_mean", "following_mean")


@dataclass(frozen=True)
class Estimates:
    """Answers by name.

    Attributes:
        figures: Those that the data supports.
        refused: Why each of the others has no figure.
        facts: For the manifest, as JSON.
    """

    figures: dict[str, Interval] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> dict[str, dict[str, float]]:
        """Rounded, since the last bits of a sum may differ between processors."""
        return {
            name: {end: float(f"{number:.9g}") for end, number in interval._asdict().items()}
            for name, interval in self.figures.items()
        }


def refusal(reason: str) -> Estimates:
    return Estimates(refused=dict.fromkeys(_HEADLINE, reason))


def answer(
    profiles: Sequence[Profile], tally: Tally, questions: Questions, fewest: int
) -> Iterator[Estimates]:
    """The estimates so far, after each figure, so that a caller can attend to other work.

    A mean is refused unless its evidence is worth `fewest` independent accounts.
    """
    estimates = Estimates()
    variables = Variables(profiles, questions)
    for variable in variables:
        interval, worth = tally.mean(variable)
        if worth >= fewest:
            estimates.figures[variable.name] = interval
        elif "_at_least_" not in variable.name:
            estimates.refused[variable.name] = (
                f"too little data: it is worth {int(worth)} independent accounts, "
                f"and an interval needs {fewest}"
            )
        yield estimates
    estimates.refused.update(variables.unanswerable)
    yield estimates


def from_sample(
    profiles: Sequence[Profile],
    weights: Sequence[float] | None,
    facts: Mapping[str, Any],
    questions: Questions = Questions(),  # noqa: B008 (it is frozen)
) -> Estimates:
    """Estimates from all the draws of a run, in order, and the facts of its last batch."""
    if facts.get("biased"):
        return refusal("this method is biased by an unknown amount, so no interval is honest")
    if not profiles:
        return refusal("too little data: there are no draws")
    chains, draws = facts.get("chains", 0), np.arange(len(profiles))
    repeats = sum(a.id == b.id for a, b in zip(profiles, profiles[chains:], strict=False))
    if chains and repeats > 0.9 * (len(draws) - chains) > 0:
        return refusal("too little data: the walks hardly moved between draws")
    tally = Tally(
        counted=np.zeros(len(draws)),
        member=draws,
        weight=np.ones(len(draws)) if weights is None else np.array(weights, float),
        unit=draws,
        stratum=np.zeros_like(draws),
        # A walk's weights are 1 / neighbours, and it seldom draws the accounts that weigh 1.
        grain=1.0,
        chains=chains,
        bias=facts.get("bias_estimate") or 0.0,
    )
    *_, estimates = answer(profiles, tally, questions, _FEWEST_DRAWS)
    # Draws that all agree, such as the leaves of a star, say nothing of the rare account's size.
    for name in [name for name, each in estimates.figures.items() if each.low == each.high]:
        del estimates.figures[name]
        estimates.refused[name] = "too little data: every draw has the same value"
    return estimates
