"""One HTTP exchange, within limits on time and size."""

import asyncio
import json
import re
from email.utils import parsedate_to_datetime
from functools import lru_cache
from urllib.parse import quote, urlencode

import aiohttp
from aiohttp.http import HttpProcessingError, RawResponseMessage

from crawler.fetching.adapter import PassingError, Reply, Request
from crawler.fetching.calls import Outcome
from crawler.fetching.connections import Connections, Line
from crawler.fetching.site import Site
from crawler.fetching.watchdog import Watchdog

MAX_REPLY_BYTES = 16 * 2**20
_LONGEST_RETRY_AFTER = 86_400
_PLAIN = re.compile(r"[\w.:,-]*", re.ASCII)
_FAULTS = aiohttp.ClientError, HttpProcessingError, OSError


class Wire:
    def __init__(self, site: Site, timeout: float) -> None:
        self._slowest_body = 8 * timeout
        self._watchdog = Watchdog(timeout)
        self._connections = Connections(site, timeout)

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def exchange(self, request: Request, bearer: str | None, outcome: Outcome) -> Reply:
        """Note in `outcome` what HTTP itself tells. Raise PassingError if no reply is usable."""
        try:
            line = self._connections.reuse() or await self._connections.open()
        except _FAULTS as error:
            outcome.sent = False
            raise PassingError(_in_words(error)) from None
        try:
            line.transport.write(_spelled(request, request.bearer or bearer, line))
            head: RawResponseMessage | None = None
            with self._watchdog:
                while head is None or head.code < 200:
                    head, content = await line.replies.read()
            body = content.read_nowait()
            if len(body) > MAX_REPLY_BYTES or not content.at_eof():
                body = await self._rest_of_body(head, content, body)
        except BaseException as error:
            line.connection.close()
            if isinstance(error, _FAULTS):
                raise PassingError(_in_words(error)) from None
            raise
        self._connections.give_back(line)
        status, headers = head.code, head.headers
        outcome.status, outcome.date = status, _parse_date(headers.get("Date"))
        if status >= 300:
            outcome.retry_after = _seconds_to(headers.get("Retry-After", ""), outcome.date)
            if status < 400:
                place = headers.get("Location", "nowhere").partition("?")[0]
                raise PassingError(f"it redirects to {place}, and no redirect is followed")
        return Reply(status, headers, body)

    async def _rest_of_body(
        self, head: RawResponseMessage, content: aiohttp.StreamReader, first: bytes
    ) -> bytes:
        body, promised = bytearray(first), int(head.headers.get("Content-Length", 0))
        async with asyncio.timeout(self._slowest_body):
            while max(len(body), promised) <= MAX_REPLY_BYTES:
                if content.at_eof():
                    return bytes(body)
                with self._watchdog:
                    body += await content.readany()
        raise PassingError(f"its reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB")


def _spelled(request: Request, bearer: str | None, line: Line) -> bytes:
    if _PLAIN.fullmatch("".join(map("".join, request.query))):
        query = "&".join(map("=".join, request.query))
    else:
        query = urlencode(request.query, safe=":,", quote_via=quote)
    target = f"{line.prefix}{request.path}{query and '?'}{query}"
    if " " in target or not f"{target}{bearer}".isprintable():
        raise ValueError(f"the adapter's {request.endpoint} request cannot be sent as HTTP")
    text = f"{request.method.upper()} {target} HTTP/1.1\r\n{line.headers}"
    if bearer:
        text += f"Authorization: Bearer {bearer}\r\n"
    body = ""
    if request.json is not None:
        body = json.dumps(request.json)
        text += "Content-Type: application/json\r\n"
    if body or request.method != "GET":
        text += f"Content-Length: {len(body)}\r\n"
    return f"{text}\r\n{body}".encode()


def _in_words(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it timed out"
    # Their text quotes the reply or URLs, a proxy's too.
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return "its reply is not valid HTTP, or a proxy refused it"
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = getattr(error, "certificate_error", None) or error.os_error
        refused = isinstance(cause, ConnectionRefusedError)
        return "the connection was refused" if refused else str(cause)
    return str(error) or type(error).__name__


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
