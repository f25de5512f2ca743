"""A fake server's socket and log, and all that goes wrong before or after the API itself."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from email.utils import formatdate
from functools import lru_cache
from typing import NamedTuple, Self

from aiohttp import web
from yarl import URL

from adapters.fake.gate import Gate
from adapters.fake.luck import Luck
from adapters.fake.network import Network
from adapters.fake.options import Faults, Limits
from adapters.fake.pager import Pager
from adapters.fake.shown import Shown
from adapters.fake.transport import BROKEN, pick_fault

# A status, and a body to send as JSON.
Answer = tuple[int, object]


class Route(NamedTuple):
    """What a request asks for. `answer` is given the request and its body."""

    endpoint: str
    bucket: str
    answer: Callable[[web.BaseRequest, bytes], Answer]


class Call(NamedTuple):
    """A request as the server saw it. The status is 0 if a transport fault spoiled the reply."""

    time: float
    endpoint: str
    target: str
    token: str | None
    user_agent: str
    status: int


class Listener(ABC):
    """Serves a network for as long as its `async with` block lasts.

    It reads the time from `clock` and waits only in the event loop, so it runs in virtual time too.
    `limits`, `faults` and the network may all be changed while it runs.

    Attributes:
        url: Its base URL, once it has started.
        requests: How many came, by endpoint.
        statuses: How many replies had each status.
        entries: How many list entries and profiles it has served.
        log: The latest calls.
    """

    def __init__(
        self,
        network: Network,
        limits: Limits | None = None,
        faults: Faults | None = None,
        *,
        clock: Callable[[], float] = time.time,
        host: str = "127.0.0.1",
        port: int = 0,
    ) -> None:
        self.network = network
        self.limits = limits or Limits()
        self.shown = Shown(network, faults or Faults())
        self.requests: Counter[str] = Counter()
        self.statuses: Counter[int] = Counter()
        self.entries = 0
        self.log: deque[Call] = deque(maxlen=50_000)
        self._luck = Luck(self.faults.fault_seed)
        self.gate = Gate()
        self.pager = Pager(self._luck)
        self._clock, self._host, self._port = clock, host, port
        self._down_until = float("-inf")
        self._actions: defaultdict[int, list[Callable[[], object]]] = defaultdict(list)

    async def __aenter__(self) -> Self:
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, self._host, self._port, backlog=1024).start()
        self._port = self._runner.addresses[0][1]
        self.url = str(URL.build(scheme="http", host=self._host, port=self._port))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def faults(self) -> Faults:
        return self.shown.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        self.shown = Shown(self.network, faults)

    def now(self) -> float:
        return self._clock() + self.faults.clock_skew

    def after(self, requests: int, action: Callable[[], object]) -> None:
        """Call `action` just before the request that is this many from now gets its answer."""
        self._actions[self.requests.total() + requests].append(action)

    def outage(self, seconds: float) -> None:
        self._down_until = self._clock() + seconds

    @abstractmethod
    def route(self, path: str) -> Route | None: ...

    @abstractmethod
    def respond(
        self, request: web.BaseRequest, body: bytes, route: Route | None, token: str | None
    ) -> web.Response: ...

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/_stats":
            totals = {"requests": self.requests, "statuses": self.statuses, "entries": self.entries}
            return web.json_response(totals)
        body = await request.read() if request.can_read_body else b""
        route = self.route(request.path)
        endpoint = route.endpoint if route else "unknown"
        self.requests[endpoint] += 1
        self._let_things_happen()

        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or None
        response = self._unavailable(request) or self.respond(request, body, route, token)
        response.headers["Date"] = _http_date(int(self.now()))
        fault = pick_fault(self.faults, self._luck)
        status = BROKEN if fault else response.status
        self.statuses[status] += 1
        agent = request.headers.get("User-Agent", "")
        self.log.append(Call(self._clock(), endpoint, request.raw_path, token, agent, status))

        if self.limits.latency:
            await asyncio.sleep(self.limits.latency)
        return await fault(request, response, self.faults, self._luck) if fault else response

    def _let_things_happen(self) -> None:
        faults, serial = self.faults, self.requests.total()
        if faults.outage_after == serial - 1:
            self.outage(faults.outage_seconds)
        if faults.revoke_after == serial - 1:
            self.gate.revoke()
        self.shown.drift(self._luck)
        for action in self._actions.pop(serial, ()):
            action()

    def _unavailable(self, request: web.BaseRequest) -> web.Response | None:
        """The reply of a proxy in front of the API, if the request gets no further."""
        faults = self.faults
        if faults.redirect:
            location = faults.redirect.rstrip("/") + request.raw_path
            return web.Response(status=307, headers={"Location": location})
        if self._clock() < self._down_until:
            return web.Response(status=503, text="Service Unavailable")
        if self._luck.happens(faults.server_errors):
            return web.Response(status=self._luck.choice((500, 502, 503, 504)), text="Error")
        return None


@lru_cache(1)
def _http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)
