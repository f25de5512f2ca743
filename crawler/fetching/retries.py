"""When to ask again, when to give up on one account, and when to stop the run.

A fault says nothing about an account. Only one that keeps failing for minutes, while between its
tries the same endpoint answers for others, is given up. Anything less is an outage, and waited out.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, retry_if_result, wait_exponential

from crawler.errors import BadInput, BudgetSpent, PastwalkError
from crawler.fetching.calls import Outcome, Problem
from crawler.fetching.fetch import Fetch
from crawler.fetching.pacing import FIRST_PAUSE
from crawler.fetching.run import Patience

_FREE_FAULTS = 6
_STRIKES = 14
# For a server that has never answered.
_FEWEST_TRIES, _MOST_TRIES, _SECONDS_AT_START = 3, 8, 10


def refusal(outcome: Outcome, host: str, *, mid_run: bool) -> PastwalkError | None:
    """The error to stop with, if asking again cannot help."""
    if outcome.problem is Problem.ACCESS_DENIED:
        kind = PastwalkError if mid_run else BadInput
        return kind(f"{host}: {outcome.message}: check PASTWALK_TOKEN or the token file")
    if outcome.problem is Problem.SPENDING_CAP:
        return BudgetSpent(f"{host} has stopped at a spending cap: {outcome.message}")
    return None


class Retries:
    """The tries of one fetch after its first has failed."""

    def __init__(self, fetch: Fetch, host: str, patience: Patience, answers: Counter[str]) -> None:
        self._fetch = fetch
        self._host = host
        self._patience = patience
        self._answers = answers
        self._endpoint = fetch.call.request.endpoint
        self._answers_at_last_fault = answers[self._endpoint]
        self._faults = 0
        self._strikes = 0
        self._is_suspect = False
        self._began = asyncio.get_running_loop().time()

    async def run(
        self,
        first: Outcome,
        send_again: Callable[[], Awaitable[Outcome | None]],
        send_control: Callable[[], Awaitable[None]],
    ) -> None:
        """End when the fetch has its page or is broken. Raise what stops its run."""
        unjudged = [first]

        async def attempt() -> bool:
            outcome = unjudged.pop() if unjudged else await send_again()
            if outcome is None or self._is_final(outcome):
                return False
            if self._is_suspect or outcome.in_outage:
                await send_control()
            return True

        pause = wait_exponential(FIRST_PAUSE, max=self._patience.longest_pause)
        await AsyncRetrying(retry=retry_if_result(bool), wait=pause)(attempt)

    def _is_final(self, outcome: Outcome) -> bool:
        if error := refusal(outcome, self._host, mid_run=bool(self._answers)):
            raise error
        match outcome.problem:
            case Problem.CURSOR_EXPIRED:
                self._fetch.broken = "its cursors keep expiring"
            case Problem.FAULT | Problem.UNREACHABLE:
                self._faults += 1
                self._check_start(outcome)
                if outcome.problem is Problem.FAULT and outcome.endpoint == self._endpoint:
                    self._count_strike(outcome)
        return outcome.page is not None or self._fetch.broken is not None

    def _check_start(self, outcome: Outcome) -> None:
        if self._answers or self._patience.from_the_start or self._faults < _FEWEST_TRIES:
            return
        if outcome.problem is Problem.UNREACHABLE:
            raise BadInput(f"cannot reach {self._host}: {outcome.message}")
        is_slow = asyncio.get_running_loop().time() - self._began > _SECONDS_AT_START
        if self._fetch.call.kind == "start" and (is_slow or self._faults >= _MOST_TRIES):
            raise BadInput(f"{self._host} does not answer as this API does: {outcome.message}")

    def _count_strike(self, outcome: Outcome) -> None:
        answers = self._answers[self._endpoint]
        others_work, self._answers_at_last_fault = answers > self._answers_at_last_fault, answers
        self._is_suspect = self._faults >= _FREE_FAULTS
        self._strikes += others_work and self._faults > _FREE_FAULTS
        # A batch is only split, which loses nothing.
        if self._strikes >= (1 if len(self._fetch.call.account_ids) > 1 else _STRIKES):
            self._fetch.broken = f"its requests keep failing ({outcome.message})"
