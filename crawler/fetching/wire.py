"""One HTTP exchange, within limits on time and size."""

import asyncio
from email.utils import parsedate_to_datetime
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from crawler.fetching.adapter import PassingError, Reply, Request
from crawler.fetching.calls import Outcome
from crawler.fetching.site import Site
from crawler.fetching.watchdog import Watchdog

MAX_REPLY_BYTES = 16 * 2**20
_LONGEST_RETRY_AFTER = 86_400
_NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class Wire:
    def __init__(self, site: Site, timeout: float) -> None:
        self._slowest_body = 8 * timeout
        self._watchdog = Watchdog(timeout)
        self._base = URL(site.url)
        self._base_path = self._base.raw_path.rstrip("/")
        direct = site.is_loopback or proxy_bypass(site.host)
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"User-Agent": site.user_agent},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=timeout / 3),
            proxy=None if direct else getproxies().get(self._base.scheme),
        )
        # aiohttp would repeat a request on a dropped connection, behind the budget's back.
        self._http._retry_connection = False  # noqa: SLF001

    async def aclose(self) -> None:
        await self._http.close()

    async def exchange(self, request: Request, bearer: str | None, outcome: Outcome) -> Reply:
        """Note in `outcome` what HTTP itself tells. Raise PassingError if no reply is usable."""
        url = URL.build(
            scheme=self._base.scheme,
            authority=self._base.raw_authority,
            path=self._base_path + request.path,
            query_string=_encode_query(tuple(request.query)),
            encoded=True,
        )
        bearer = request.bearer or bearer
        try:
            with self._watchdog:
                response = await self._http.request(
                    request.method,
                    url,
                    headers={"Authorization": f"Bearer {bearer}"} if bearer else None,
                    json=request.json,
                    allow_redirects=False,
                )
            # A body that has arrived whole has already given back its connection.
            body = response.content.read_nowait()
            if len(body) > MAX_REPLY_BYTES or not response.content.at_eof():
                body = await self._rest_of_body(response, body)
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

    async def _rest_of_body(self, response: aiohttp.ClientResponse, first: bytes) -> bytes:
        body = bytearray(first)
        async with response, asyncio.timeout(self._slowest_body):
            while max(len(body), response.content_length or 0) <= MAX_REPLY_BYTES:
                if response.content.at_eof():
                    return bytes(body)
                with self._watchdog:
                    body += await response.content.readany()
        raise PassingError(f"its reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB")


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
