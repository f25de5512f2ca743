"""Calls over HTTP from this process. Credentials go no further than this module."""

import asyncio
from email.utils import parsedate_to_datetime
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from crawler.fetching import adapter
from crawler.fetching.adapter import Page, PassingError, Reply, ReplyError, Request, Session
from crawler.fetching.calls import LOGIN, Call, Outcome, Problem
from crawler.fetching.site import Site

MAX_REPLY_BYTES = 16 * 2**20
_LONGEST_RETRY_AFTER = 86_400
# Sessions in a row that never got an answer. Services allow few logins in a day.
_MOST_IDLE_LOGINS = 4
_NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_PROBLEMS = {
    adapter.RateLimited: Problem.RATE_LIMITED,
    adapter.TokenExpired: Problem.TRY_AGAIN,
    adapter.CursorExpired: Problem.CURSOR_EXPIRED,
    adapter.AccessDenied: Problem.ACCESS_DENIED,
    adapter.SpendingCap: Problem.SPENDING_CAP,
    ReplyError: Problem.FAULT,
}


class HttpSender:
    def __init__(self, site: Site, timeout: float) -> None:
        self._site = site
        self._adapter = site.adapter
        self._slowest_body = 8 * timeout
        self._base = URL(site.url)
        self._base_path = self._base.raw_path.rstrip("/")
        direct = site.is_loopback or proxy_bypass(site.host)
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"User-Agent": site.user_agent},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=timeout / 3, sock_read=timeout),
            proxy=None if direct else getproxies().get(self._base.scheme),
        )
        # aiohttp would repeat a request on a dropped connection, behind the budget's back.
        self._http._retry_connection = False  # noqa: SLF001
        self._session: Session | None = None
        self._logs_in = self._login_due = self._adapter.login_request(None) is not None
        self._idle_logins = 0
        self._logging_in = asyncio.Lock()
        self._last_login = Outcome(LOGIN)

    async def aclose(self) -> None:
        await self._http.close()

    async def send(self, call: Call) -> Outcome:
        if self._login_due and (login := await self._share_login()):
            return login
        outcome, session = Outcome(call.request.endpoint), self._session
        try:
            bearer = session.access if session else self._site.token
            reply = await self._exchange(call.request, bearer, outcome)
            outcome.quota = self._adapter.quota(reply)
            outcome.page = self._parse(call, reply)
            self._idle_logins = 0
        except ReplyError as error:
            self._explain(error, outcome)
            if isinstance(error, adapter.TokenExpired):
                if not self._logs_in:
                    outcome.problem = Problem.ACCESS_DENIED
                elif self._session is session:
                    self._login_due = True
        return outcome

    async def _share_login(self) -> Outcome | None:
        """The first caller logs in, in place of its call. The others go on, or share a failure."""
        before = self._last_login
        async with self._logging_in:
            last = self._last_login
            if not self._login_due:
                return None
            if last is not before:
                return Outcome(LOGIN, problem=last.problem, message=last.message, sent=False)
            self._last_login = await self._log_in()
            return self._last_login

    async def _log_in(self) -> Outcome:
        request = self._adapter.login_request(self._session)
        if request is None or self._idle_logins >= _MOST_IDLE_LOGINS:
            self._idle_logins, message = 0, "the server takes none of the sessions that it gives"
            return Outcome(LOGIN, problem=Problem.ACCESS_DENIED, message=message, sent=False)
        outcome = Outcome(request.endpoint, problem=Problem.TRY_AGAIN)
        try:
            self._session = self._adapter.parse_login(await self._exchange(request, None, outcome))
            self._login_due = False
            self._idle_logins += 1
        except ReplyError as error:
            self._explain(error, outcome)
            if isinstance(error, adapter.TokenExpired):
                self._session = None
        return outcome

    async def _exchange(self, request: Request, bearer: str | None, outcome: Outcome) -> Reply:
        url = URL.build(
            scheme=self._base.scheme,
            authority=self._base.raw_authority,
            path=self._base_path + request.path,
            query_string=_encode_query(tuple(request.query)),
            encoded=True,
        )
        bearer = request.bearer or bearer
        try:
            async with self._http.request(
                request.method,
                url,
                headers={"Authorization": f"Bearer {bearer}"} if bearer else None,
                json=request.json,
                allow_redirects=False,
            ) as response:
                body = await _limited_body(response, self._slowest_body)
        except (aiohttp.ClientError, OSError) as error:
            outcome.sent = not isinstance(error, _NEVER_CONNECTED)
            raise PassingError(_in_words(error)) from None
        status, headers = response.status, response.headers
        outcome.status, outcome.date = status, _parse_date(headers.get("Date"))
        if status >= 300:
            outcome.retry_after = _seconds_to(headers.get("Retry-After", ""), outcome.date)
            if status < 400:
                place = headers.get("Location", "nowhere").partition("?")[0]
                raise PassingError(f"it redirects to {place}, and no redirect is followed")
        return Reply(status, headers, body)

    def _parse(self, call: Call, reply: Reply) -> Page:
        if call.kind == "list":
            return self._adapter.parse_list(reply)
        if call.kind == "lookup":
            return Page(self._adapter.parse_lookup(call.account_ids, reply))
        return Page([self._adapter.parse_start(reply)])

    def _explain(self, error: ReplyError, outcome: Outcome) -> None:
        problem = next(problem for kind, problem in _PROBLEMS.items() if isinstance(error, kind))
        outcome.problem = problem if outcome.sent else Problem.UNREACHABLE
        # A server may echo what it was sent. A token too short to be one would match plain words.
        message, session = str(error), self._session or Session("")
        for secret in (self._site.token, session.access, session.refresh):
            if secret and len(secret) >= 6:
                message = message.replace(secret, "[secret]")
        outcome.message = "".join(filter(str.isprintable, " ".join(message.split())))[:300]


async def _limited_body(response: aiohttp.ClientResponse, seconds: float) -> bytes:
    content = response.content
    body = bytearray(content.read_nowait())
    if not content.at_eof():
        async with asyncio.timeout(seconds):
            while max(len(body), response.content_length or 0) <= MAX_REPLY_BYTES and (
                chunk := await content.readany()
            ):
                body += chunk
    if len(body) > MAX_REPLY_BYTES or not content.at_eof():
        response.close()
        raise PassingError(f"its reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
    return bytes(body)


def _in_words(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it timed out"
    if isinstance(error, aiohttp.ClientResponseError):  # Its text quotes URLs, a proxy's too.
        return "its reply is not valid HTTP, or a proxy refused it"
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = getattr(error, "certificate_error", None) or error.os_error
        refused = isinstance(cause, ConnectionRefusedError)
        return "the connection was refused" if refused else str(cause)
    return str(error) or type(error).__name__


@lru_cache(maxsize=16)
def _encode_query(query: tuple[tuple[str, str], ...]) -> str:
    return URL.build(query=query).raw_query_string


@lru_cache(maxsize=4)
def _parse_date(text: str | None) -> float | None:
    try:
        return parsedate_to_datetime(text or "").timestamp()
    except (ValueError, OverflowError):
        return None


def _seconds_to(retry_after: str, now: float | None) -> float | None:
    if retry_after.isdecimal():
        return min(float(retry_after), _LONGEST_RETRY_AFTER)
    then = _parse_date(retry_after)
    return min(then - now, _LONGEST_RETRY_AFTER) if then and now else None
