"""The HTTP server of a fake API. A subclass spells the routes, bodies and errors."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from email.utils import formatdate
from functools import lru_cache
from random import Random
from typing import ClassVar, NamedTuple, Self

import msgspec
from aiohttp import web
from yarl import URL

from adapters.fake.gate import Cause, Gate, Refusal, Window
from adapters.fake.network import Network
from adapters.fake.options import Faults, Limits
from adapters.fake.pager import Pager
from adapters.fake.shown import Shown
from adapters.fake.transport import BROKEN, pick_fault
from crawler.accounts import Side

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


class FakeApi(ABC):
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

    real_limit: ClassVar[tuple[int, int]]
    needs_token: ClassVar[bool]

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
        self._random = Random(self.faults.fault_seed)  # noqa: S311
        self.gate = Gate()
        self.pager = Pager(self._random)
        self._clock, self._host, self._port = clock, host, port
        self._down_until = float("-inf")
        self._actions: defaultdict[int, list[Callable[[], object]]] = defaultdict(list)
        self._rendered = lru_cache(500_000)(self._render)
        self._rendered_for = (self.shown, network.version)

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
    def id_of(self, number: int) -> str: ...

    @abstractmethod
    def number_of(self, account_id: str) -> int | None: ...

    @abstractmethod
    def handle_of(self, number: int) -> str: ...

    @abstractmethod
    def route(self, path: str) -> Route | None: ...

    @abstractmethod
    def admit(self, route: Route, token: str | None) -> Window:
        """Check the credentials, and find the window that this request is charged to."""

    @abstractmethod
    def quota_headers(self, window: Window, status: int) -> dict[str, str]: ...

    @abstractmethod
    def refuse(self, refusal: Refusal) -> Answer: ...

    @abstractmethod
    def describe(self, number: int, fields: str) -> object:
        """An account's profile, with the fields that were asked for."""

    def profiles(self, numbers: list[int], fields: str) -> list[msgspec.Raw]:
        if self._rendered_for != (self.shown, self.network.version):
            self._rendered_for = (self.shown, self.network.version)
            self._rendered.cache_clear()
        self.entries += len(numbers)
        return [self._rendered(number, fields) for number in numbers]

    def page(
        self, number: int, side: Side, cursor: str | None, size: int
    ) -> tuple[list[int], str | None]:
        size = min(size, self.limits.page_size or size)
        return self.pager.page(self.shown, number, side, cursor, size)

    def allowance(self) -> tuple[int, int]:
        """The requests in a window, and its seconds."""
        limits = self.limits
        return self.real_limit if limits.real_limits else (limits.limit, limits.window)

    def _render(self, number: int, fields: str) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.describe(number, fields)))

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
        response = self._unavailable(request) or self._respond(request, body, route, token)
        response.headers["Date"] = _http_date(int(self.now()))
        fault = pick_fault(self.faults, self._random)
        status = BROKEN if fault else response.status
        self.statuses[status] += 1
        agent = request.headers.get("User-Agent", "")
        self.log.append(Call(self._clock(), endpoint, request.raw_path, token, agent, status))

        if self.limits.latency:
            await asyncio.sleep(self.limits.latency)
        return await fault(request, response, self.faults, self._random) if fault else response

    def _let_things_happen(self) -> None:
        faults, serial = self.faults, self.requests.total()
        if faults.outage_after == serial - 1:
            self.outage(faults.outage_seconds)
        if faults.revoke_after == serial - 1:
            self.gate.revoke()
        self.shown.drift(self._random)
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
        if faults.server_errors and self._random.random() < faults.server_errors:
            return web.Response(status=self._random.choice((500, 502, 503, 504)), text="Error")
        return None

    def _respond(
        self, request: web.BaseRequest, body: bytes, route: Route | None, token: str | None
    ) -> web.Response:
        window = None
        try:
            if route is None:
                raise Refusal(Cause.NO_ROUTE)  # noqa: TRY301
            window = self.admit(route, token)
            self._charge(window)
            status, answer = route.answer(request, body)
        except Refusal as refusal:
            status, answer = self.refuse(refusal)
        headers = self.quota_headers(window, status) if window and self.limits.headers else {}
        headers["Content-Type"] = "application/json; charset=utf-8"
        return web.Response(status=status, headers=headers, body=msgspec.json.encode(answer))

    def _charge(self, window: Window) -> None:
        faults = self.faults
        window.used += 1 + (faults.shared_limit > 0 and self._random.random() < faults.shared_limit)
        if window.used > window.limit:
            raise Refusal(Cause.RATE_LIMIT)
        if faults.spending_cap is not None and self.entries >= faults.spending_cap:
            raise Refusal(Cause.SPENDING_CAP)


@lru_cache(1)
def _http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)


def page_size(request: web.BaseRequest, parameter: str, default: int, most: int) -> int:
    text = request.query.get(parameter, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= most):
        raise Refusal(Cause.BAD_PARAMETER, parameter)
    return int(text)
