"""Population figures for a budget of requests: count the known accounts, and tour the rest."""

from dataclasses import dataclass, field, replace
from typing import Any

from crawler.accounts import Profile
from crawler.analysis.estimates import Estimates, answer, refusal
from crawler.analysis.questions import Questions
from crawler.analysis.tally import Tally
from crawler.arrays import Keys
from crawler.sampling.estimate.plan import Plan
from crawler.sampling.events import Progress, Steps
from crawler.sampling.goal import misses_a_region
from crawler.sampling.view import View

_FEWEST_FINDS = 8
# So many launches that meet next to nothing are evidence too.
_ENOUGH_LAUNCHES = 100


@dataclass(frozen=True)
class Survey:
    """What an estimate is asked for.

    Attributes:
        starts: Readable accounts.
        max_requests: The budget to plan for. A cached read counts as if it were fetched.
        seed: With the view, it decides every tour.
        questions: What to estimate.
        size: Whether to give the number of accounts.
        known_size: That number, where it is known, as in an edge list.
    """

    starts: Keys
    max_requests: int
    seed: int
    questions: Questions = field(default_factory=Questions)
    size: bool = True
    known_size: int | None = None


def estimate(view: View, survey: Survey) -> Steps[Estimates]:
    # Finding each start took a request.
    plan = Plan(view, survey.max_requests - len(survey.starts), survey.seed)
    profiles, tally, facts = yield from plan.run(view.accounts(survey.starts))
    return (yield from conclude(survey, profiles, tally, facts))


def conclude(
    survey: Survey, profiles: list[Profile], tally: Tally, facts: dict[str, Any]
) -> Steps[Estimates]:
    launches, finds = facts["launches"], facts["finds"]
    if not (facts["exact"] or finds >= _FEWEST_FINDS or launches >= _ENOUGH_LAUNCHES):
        reason = (
            f"too little data: {finds} of {launches} launches of tours met an unknown account, "
            f"and an interval needs {_FEWEST_FINDS}"
        )
        return replace(refusal(reason), facts=facts)
    if misses_a_region((reached := tally.size()).high, survey.known_size):
        reason = (
            f"the tours reached about {reached.value:,.0f} of the {survey.known_size:,} accounts, "
            "so few links lead to the rest: raise the budget, or add a start among them"
        )
        return replace(refusal(reason), facts=facts)
    for so_far in answer(profiles, tally, survey.questions, _FEWEST_FINDS):
        found = so_far
        yield Progress("figures")
    if survey.size and found.figures:
        return Estimates({"accounts": reached, **found.figures}, found.refused, facts)
    return replace(found, facts=facts)
