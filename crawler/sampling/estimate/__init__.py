"""Population figures for a budget of requests: count the known accounts, and tour the rest."""

from dataclasses import dataclass, field, replace

import numpy as np

from crawler.analysis.estimates import Estimates, from_tally, refusal
from crawler.analysis.questions import Questions
from crawler.arrays import Keys
from crawler.sampling.estimate.plan import Plan
from crawler.sampling.events import Steps
from crawler.sampling.view import View

FEWEST_LAUNCHES = 15


@dataclass(frozen=True)
class Survey:
    """What an estimate is asked for.

    Attributes:
        starts: Readable accounts.
        max_requests: The budget to plan for. A cached read counts as if it were fetched.
        seed: With the view, it decides every tour.
        questions: What to estimate.
        size: Whether to give the number of accounts.
    """

    starts: Keys
    max_requests: int
    seed: int
    questions: Questions = field(default_factory=Questions)
    size: bool = True


def estimate(view: View, survey: Survey) -> Steps[Estimates]:
    # Finding each start took a request.
    plan = Plan(view, survey.max_requests - len(survey.starts), survey.seed)
    profiles, tally, facts = yield from plan.run(view.accounts(survey.starts))
    if not facts["exact"] and facts["launches"] < FEWEST_LAUNCHES:
        reason = (
            f"too little data: the budget paid for {facts['launches']} launches of tours, "
            f"and an interval needs {FEWEST_LAUNCHES}"
        )
        return replace(refusal(reason), facts=facts)
    found = from_tally(profiles, tally, survey.questions)
    if survey.size and found.figures:
        size = tally.total(np.ones(len(profiles)))
        return Estimates({"accounts": size, **found.figures}, found.refused, facts)
    return replace(found, facts=facts)
