"""Open connections to one server.

aiohttp's connector opens them, through TLS and proxies, and its parser reads the replies. Its
session is left out: that repeats a request on a dropped connection, behind the budget's back, and
builds each request anew, which would take a quarter of a crawl's CPU.
"""

import asyncio

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from msgspec import Struct
from yarl import URL

from crawler.fetching.site import Site

# A router may have forgotten a connection that has lain idle for longer.
_IDLE_SECONDS = 15


class Line(Struct):
    """One connection.

    Attributes:
        connection: Only to close it.
        transport: Takes requests.
        replies: Gives each reply's head, and a stream of its body.
        prefix: What goes before a request's path.
        headers: The lines that every request carries.
        idle_since: By the loop's clock.
    """

    connection: Connection
    transport: asyncio.Transport
    replies: ResponseHandler
    prefix: str
    headers: str
    idle_since: float = 0


class Connections:
    def __init__(self, site: Site, timeout: float) -> None:
        self._base = URL(site.url)
        self._user_agent = site.user_agent
        self._proxy = URL(site.proxy) if site.proxy else None
        self._connector = aiohttp.TCPConnector(limit=0)
        self._timeout = aiohttp.ClientTimeout(connect=timeout, sock_connect=timeout / 3)
        self._loop = asyncio.get_running_loop()
        self._idle: list[Line] = []

    async def aclose(self) -> None:
        while self._idle:
            self._idle.pop().connection.close()
        await self._connector.close()

    def reuse(self) -> Line | None:
        while self._idle:
            line = self._idle.pop()
            is_fresh = self._loop.time() - line.idle_since < _IDLE_SECONDS
            # Whatever arrived unasked would be taken for the next answer.
            if is_fresh and not (line.replies.should_close or line.transport.is_closing()):
                return line
            line.connection.close()
        return None

    def give_back(self, line: Line) -> None:
        line.idle_since = self._loop.time()
        self._idle.append(line)

    async def open(self) -> Line:
        headers, proxy = {"User-Agent": self._user_agent}, self._proxy
        template = aiohttp.ClientRequest("GET", self._base, headers=headers, proxy=proxy)
        connection = await self._connector.connect(template, [], self._timeout)
        if not (connection.transport and connection.protocol is not None):
            connection.close()
            raise aiohttp.ServerDisconnectedError
        connection.protocol.set_response_params(read_until_eof=True)
        # A proxy that has not opened a tunnel needs the whole URL.
        origin = self._base.origin() if proxy and not template.is_ssl() else ""
        prefix = f"{origin}{self._base.raw_path.rstrip('/')}"
        lines = "".join(f"{name}: {value}\r\n" for name, value in template.headers.items())
        return Line(connection, connection.transport, connection.protocol, prefix, lines)
