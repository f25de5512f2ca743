"""The arithmetic of one quota bucket, shared through the store by all who use its credential.

A process sends only on tickets that it has claimed here, and they count as held until it has
reported their replies. So each request that the lowest `remaining` seen does not yet include is
held by someone, and remaining - held may be spent, in whatever order the replies arrive.
"""

import msgspec

from crawler.fetching.adapter import Quota

# A process that says nothing for this many seconds is taken to have died.
LEASE = 3.0
# Servers round their resets, so two replies of one window can disagree by this much.
_JITTER = 1.0
_LONGEST_WINDOW = 86_400


class ServerClock:
    """The most that a server's clock is known to be ahead of ours. To err low is only to wait."""

    def __init__(self) -> None:
        self.ahead: float | None = None

    def observe(self, date: float, sent_at: float, received_at: float) -> None:
        least, most = date - received_at, date + 1 - sent_at
        if self.ahead is None or not least <= self.ahead <= most:
            self.ahead = least


class Window(msgspec.Struct):
    """A bucket's current window.

    Attributes:
        limit: 0 until a reply has told.
        remaining: The lowest seen, less what was sent and never accounted for.
        reset: By the server's clock.
        is_over: Whether `reset` has passed, and no reply has yet described the next window.
        length: The longest time seen from a reply to its reset.
        ahead: The server's clock less ours, for a process that has had no reply yet.
        held: By process, its tickets and when its lease on them ends.
    """

    limit: int = 0
    remaining: int = 0
    reset: float = 0
    is_over: bool = True
    length: float = 0
    ahead: float = 0
    held: dict[str, tuple[int, float]] = {}

    def report(self, holder: str, replies: list[Quota | None], now: float) -> None:
        """Take in what a process has seen since its last report, and free its tickets."""
        self.held.pop(holder, None)
        unaccounted = sum(not (quota and self._learn(quota, now + self.ahead)) for quota in replies)
        for other, (tickets, lease_end) in list(self.held.items()):
            if not now < lease_end < now + 2 * LEASE:
                unaccounted += tickets
                del self.held[other]
        self.remaining = max(0, self.remaining - unaccounted)
        if not self.is_over and now + self.ahead >= self.reset:
            self.is_over, self.remaining = True, self.limit

    def spare(self, own: int) -> int:
        """The tickets on offer to a process that holds `own`."""
        held = own + sum(tickets for tickets, _ in self.held.values())
        if self.is_over and not held:
            # With no reset to wait for, one request must go and ask.
            return max(1, self.remaining)
        return max(0, self.remaining - held)

    def _learn(self, quota: Quota, server_now: float) -> bool:
        """False for a late reply from an earlier window."""
        reset = min(quota.reset, server_now + _LONGEST_WINDOW)
        if not self.is_over and abs(reset - self.reset) <= _JITTER:
            self.remaining = min(self.remaining, quota.remaining)
            self.reset = max(self.reset, reset)
        elif reset > min(self.reset, server_now + LEASE):
            self.is_over, self.remaining, self.reset = False, quota.remaining, reset
        else:
            return False
        self.limit, self.length = quota.limit, max(self.length, reset - server_now)
        return True
