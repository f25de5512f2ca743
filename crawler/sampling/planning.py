"""How far to grow the core, and the horizon and size of the next round.

Nothing here can bend the law of a draw. It only trades requests against the measured bias.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from crawler.sampling.chain import TICKS
from crawler.sampling.core import Core
from crawler.sampling.events import Forecast
from crawler.sampling.evidence import HORIZONS, Outlook, Tally, evidence_per_tick

# The share of the tolerance to aim at. Nearer 1, more rounds have to be set aside.
_AIM = 0.75
# A launcher's budget over the flow that its links take on average. More wastes reads on launches
# that fail; less leaves the accounts behind a well-linked launcher to long trips.
_HEADROOM = 2.5
# The cost of a draw falls as about this power of the cost of the core.
_ELASTICITY = 0.6
# Growth between pilots, and a round's cost, as shares of the cost of the core.
_GROWTH = 0.4
_ROUND_SHARE = 0.04
_FEWEST_LAUNCHES = 30
_MOST_LAUNCHES = 20_000
# In places of HORIZONS. One long trip should not set the price before more have been seen, nor a
# lucky spell without any set the bias.
_STEEPEST_RISE, _STEEPEST_FALL = 5, 2
_FIRST_HORIZON = 4 * TICKS


class Plan(NamedTuple):
    """The next round.

    Attributes:
        horizon: Its place in HORIZONS.
        flow_scale: Turns the core's launch weights into budgets.
        population: About how many accounts there are.
        draws: About how many it should give.
        requests_per_draw: On the present core.
    """

    horizon: int
    flow_scale: float
    population: float
    draws: float
    requests_per_draw: float

    def best_core_cost(self, core: Core, draws_left: float) -> float:
        """The cost of the core past which one more request saves less than one on the draws."""
        saving = _ELASTICITY * self.requests_per_draw * draws_left / core.requests
        return float(core.requests * max(saving, 1) ** (1 / (1 + _ELASTICITY)))

    def next_core_size(self, core: Core, draws_left: float) -> int:
        """The present size, if growing is hardly worth the pause."""
        growth = min(self.best_core_cost(core, draws_left) / core.requests - 1, _GROWTH)
        return core.size + (int(core.size * growth) if growth > _ROUND_SHARE else 0)

    def forecast(self, core: Core, draws_left: float) -> Forecast:
        core_cost = self.best_core_cost(core, draws_left)
        draw_cost = self.requests_per_draw * (core.requests / core_cost) ** _ELASTICITY
        requests = core_cost - core.requests + draw_cost * draws_left
        requests_per_read = core.requests / core.size
        reads = min(requests / requests_per_read, self.population - core.size)
        return Forecast(ceil(reads), ceil(reads * requests_per_read))


def plan_round(
    core: Core, tallies: Sequence[Tally], tolerance: float, evidence: float, *, is_pilot: bool
) -> Plan:
    """With a horizon long enough for each draw to bring so much evidence."""
    if tallies:
        outlook = Outlook(tallies, core.size)
        flow_scale, cost = _HEADROOM * outlook.demand, outlook.requests_per_launch
        population = max(outlook.population, core.known)
        shortest = evidence / evidence_per_tick(flow_scale, population)
        last = tallies[-1].horizon
        horizon = min(outlook.horizon_for(_AIM * tolerance), last + _STEEPEST_RISE)
        horizon = max(horizon, int(HORIZONS[:-1].searchsorted(shortest)))
        if not is_pilot:
            horizon = max(horizon, last - _STEEPEST_FALL)
    else:
        horizon = int(HORIZONS.searchsorted(_FIRST_HORIZON))
        flow_scale, cost, population = 1.0, core.requests / core.size, core.known
    launch_flow = flow_scale * float(core.weights().sum(dtype=float))
    launches_per_draw = launch_flow * int(HORIZONS[horizon]) / TICKS / population
    launches = min(max(_ROUND_SHARE * core.requests / cost, _FEWEST_LAUNCHES), _MOST_LAUNCHES)
    draws = launches / launches_per_draw
    return Plan(horizon, flow_scale, population, draws, launches_per_draw * cost)
