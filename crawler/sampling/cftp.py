"""The default method: Online CFTP on a chain in which all known accounts are one state.

Draws are made in rounds. Each freezes a chain and a horizon chosen from earlier rounds alone, and
all that it reads then joins the core, so every request also makes later draws cheaper. A batch is
the latest rounds that hold enough draws, once their measured bias is within the tolerance. Rounds
before those were pilots. A draw is exact only when nothing reachable is left unread.
"""

from collections import deque
from math import ceil
from typing import NamedTuple

import msgspec
import numpy as np

from crawler.accounts import Profile
from crawler.arrays import Ints
from crawler.sampling.chain import Chain
from crawler.sampling.core import Core
from crawler.sampling.events import Batch, Forecast, Progress, Steps, read
from crawler.sampling.evidence import HORIZONS, Tally
from crawler.sampling.goal import Goal, misses_a_region
from crawler.sampling.ledger import Finished, Ledger, draws_in
from crawler.sampling.passes import Round, alongside
from crawler.sampling.picking import pick_from_draws, pick_from_known
from crawler.sampling.planning import Plan, plan_round
from crawler.sampling.randomness import Streams, branch, stream
from crawler.sampling.view import View

# A second round keeps the quota busy while the first waits for its slowest trips.
_ROUNDS_IN_FLIGHT = 2
_FIRST_CORE = 50
# So few known accounts are cheap to read, and may be all that stands in the way of exact draws.
_SMALL_REST = 200
# Over the tolerance: the draws that a batch holds, and the fewest that can measure its bias.
_BATCH_DRAWS = 20
_FEWEST_DRAWS = 5
# The forecast waits until the pilots have cost this share of what is left.
_PILOT_SHARE = 0.2


class _Flight(NamedTuple):
    round: Round
    plan: Plan
    is_pilot: bool


def cftp(view: View, goal: Goal) -> Steps[None]:
    return Sampler(view, goal).run()


class Sampler:
    def __init__(self, view: View, goal: Goal) -> None:
        self.view, self.goal, self.core = view, goal, Core(view)
        self.ledger = Ledger()
        self._flights: deque[_Flight] = deque()
        self._window: list[Finished] = []
        self._piloting = self._forecast_due = True

    def run(self) -> Steps[None]:
        yield from self._restore(self.goal.checkpoint) if self.goal.checkpoint else self._start()
        core, ledger = self.core, self.ledger
        while (left := self.goal.count - ledger.published) > 0:
            size = max(ceil(_BATCH_DRAWS / self.goal.tolerance), ledger.published // 2)
            size = left if left < 1.5 * size else size
            profiles = yield from self._coupled_batch(size)
            if profiles is None:
                yield from self._announce(Forecast(0, 0))
                profiles = yield from pick_from_known(core, size, self._batch_stream())
            ledger.published += size
            sizes = {"core_accounts": core.size, "known_accounts": core.known}
            yield Batch(profiles, ledger.facts(core.size) | sizes, msgspec.msgpack.encode(ledger))

    def freeze(self, plan: Plan) -> Chain:
        """The chain of the next round."""
        return Chain(self.core, plan.flow_scale, int(HORIZONS[plan.horizon]))

    def _start(self) -> Steps[None]:
        yield Progress("pilot")
        yield from self._absorb(self.view.accounts(self.goal.starts))
        yield from self._grow(_FIRST_CORE)

    def _restore(self, checkpoint: bytes) -> Steps[None]:
        self.ledger, self._piloting = msgspec.msgpack.decode(checkpoint, type=Ledger), False
        groups = [self.view.accounts(np.frombuffer(keys, "<i8")) for keys in self.ledger.absorbed]
        yield from read(self.view, np.concatenate(groups))
        for accounts in groups:
            yield from self.core.absorb(accounts)
            yield Progress("draws", self.ledger.published)

    def _absorb(self, accounts: Ints) -> Steps[None]:
        added = yield from alongside(self.core.absorb(accounts), self._rounds_in_flight())
        self.ledger.absorbed.append(self.view.keys[added].astype("<i8").tobytes())

    def _rounds_in_flight(self) -> list[Round]:
        return [flight.round for flight in self._flights]

    def _grow(self, size: int) -> Steps[None]:
        core = self.core
        while (unread := core.known - core.size) and (core.size < size or unread <= _SMALL_REST):
            step = max(min(size - core.size, core.size // 12), 16)
            yield from self._absorb(core.most_promising(step))

    def _coupled_batch(self, size: int) -> Steps[list[Profile] | None]:
        """None if the core takes in the whole population first."""
        core, tolerance = self.core, self.goal.tolerance
        wanted = max(size, ceil(_FEWEST_DRAWS / tolerance))
        later = self.goal.count - self.ledger.published - size
        while core.size < core.known:
            missing: float = wanted - draws_in(self._window)
            if missing <= 0:
                rounds, bias = self.ledger.best_of(self._window, wanted, tolerance, core.size)
                if bias <= tolerance and not self._flights:
                    if misses_a_region(self.ledger.population(rounds, core.size), self.goal.size):
                        self._window, self.ledger.saved_by_size = [], True
                        yield from self._grow(core.size * 3 // 2)
                    elif profiles := (yield from self._publish(rounds, size)):
                        return profiles
                    continue
                # About this many better draws would make up for it.
                missing = wanted * (1 - tolerance / bias)
            missing -= sum(each.plan.draws for each in self._flights if not each.is_pilot)
            if not self._flights or (len(self._flights) < _ROUNDS_IN_FLIGHT and missing > 0):
                yield from self._begin_round(wanted, missing, later)
            else:
                yield from self._end_round()
        return None

    def _begin_round(self, wanted: int, missing: float, later: int) -> Steps[None]:
        core, ledger, tolerance = self.core, self.ledger, self.goal.tolerance
        evidence_per_draw = (1 / tolerance - ledger.evidence([])) / wanted
        plan = plan_round(
            core, ledger.tallies, tolerance, evidence_per_draw, is_pilot=self._piloting
        )
        if ledger.tallies:
            yield from self._prepare(plan, draws_left=missing + later)
        if core.size < core.known:
            plan = plan._replace(draws=min(plan.draws, max(missing, wanted / 40)))
            chain = self.freeze(plan)
            number = len(ledger.tallies) + len(self._flights)
            tries = ceil(plan.draws * chain.atom_weight / plan.population)
            # A trip this long fails the batch by itself, so its true length does not matter.
            longest = chain.horizon * max(100, ceil(2 * tolerance * (ledger.published + wanted)))
            round_ = Round(chain, branch(stream(self.goal.seed, "round"), number), tries, longest)
            self._flights.append(_Flight(round_, plan, self._piloting))

    def _prepare(self, plan: Plan, draws_left: float) -> Steps[None]:
        """Say where the run stands, and grow the core while that pays."""
        core = self.core
        core_size, forecast = plan.next_core_size(core, draws_left), plan.forecast(core, draws_left)
        self._piloting &= core_size > core.size
        draws = min(self.ledger.published + draws_in(self._window), self.goal.count)
        bias = self.ledger.bias(self._window, core.size)
        phase = "pilot" if self._piloting else "draws"
        yield Progress(phase, draws, int(HORIZONS[plan.horizon]), bias, forecast.requests)
        if not self._piloting or core.requests >= _PILOT_SHARE * forecast.requests:
            yield from self._announce(forecast)
        yield from self._grow(core_size)

    def _end_round(self) -> Steps[None]:
        (done, _, is_pilot), ledger = self._flights.popleft(), self.ledger
        yield from alongside(done.steps, self._rounds_in_flight())
        cost_before = self.core.requests
        yield from self._absorb(done.needed)
        if not is_pilot:
            self._window.append(Finished(len(ledger.tallies), done.drawn))
        ledger.tallies.append(Tally.of(done, self.core.requests - cost_before))
        ledger.steps += done.tries * done.chain.horizon
        ledger.moves += done.moves

    def _publish(self, rounds: list[Finished], size: int) -> Steps[list[Profile] | None]:
        """None if some draws turn out to be unreadable: the window may then be too small."""
        drawn = np.concatenate([each.drawn for each in rounds])
        profiles, rejected = yield from pick_from_draws(
            self.core, drawn, size, self._batch_stream()
        )
        if len(rejected):
            self._window = [Finished(n, drawn[~np.isin(drawn, rejected)]) for n, drawn in rounds]
            return None
        self.ledger.keep(rounds, size, self.core.size)
        self._window = []
        return profiles

    def _batch_stream(self) -> Streams:
        return branch(stream(self.goal.seed, "batch"), self.ledger.published)

    def _announce(self, forecast: Forecast) -> Steps[None]:
        if self._forecast_due:
            self._forecast_due = False
            yield forecast
