"""The HTTP server. It has a thread of its own, so that it answers while a job computes."""

import asyncio
import logging
import re
import socket
import time
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from secrets import compare_digest
from threading import Thread

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from crawler.errors import BadInput, PastwalkError
from crawler.fetching.site import is_loopback
from crawler.service.board import Board
from crawler.service.config import Config
from crawler.service.routes import Routes

HUNG_AFTER_SECONDS = 300
_OPEN_TO_ALL = {"/healthz", "/readyz"}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
}


class Pulse:
    """Tells another thread whether the loop that runs the jobs still takes calls."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._asked_at: float | None = None

    async def healthz(self, _: web.Request) -> web.Response:
        if (asked_at := self._asked_at) is None:
            self._asked_at = time.monotonic()
            self._loop.call_soon_threadsafe(setattr, self, "_asked_at", None)
        elif time.monotonic() - asked_at > HUNG_AFTER_SECONDS:
            raise web.HTTPServiceUnavailable(text="the jobs' event loop is stuck\n")
        return web.Response(text="ok\n")


@asynccontextmanager
async def serving(config: Config, board: Board) -> AsyncIterator[str]:
    """Yields the server's URL."""
    host, port = config.http.host, config.http.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise BadInput(f"http: cannot listen on {host} port {port}: {error}") from None
    app = web.Application(middlewares=[_guard(config)])
    app.add_routes([web.get("/healthz", Pulse().healthz), *Routes(config.store, board).table()])
    # It would print a traceback among the JSON lines for each malformed request.
    logging.getLogger("aiohttp.server").disabled = True
    loop, closing = asyncio.new_event_loop(), asyncio.Event()

    async def serve() -> None:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await closing.wait()
        await runner.cleanup()

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(serve())

    thread = Thread(target=run, name="http", daemon=True)
    thread.start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(closing.set)
        await asyncio.to_thread(thread.join, 2)


def _guard(config: Config) -> Middleware:
    local, token = is_loopback(config.http.host), config.http_token

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # A web page can point a name of its own at loopback, but cannot change this header.
        if local and not _names_loopback(request.headers.get("Host", "")):
            raise web.HTTPForbidden(
                text="the Host header must be localhost or a loopback address\n"
            )
        if token and request.path not in _OPEN_TO_ALL:
            given = _token_in(request.headers.get("Authorization", ""))
            if not (given.isascii() and compare_digest(given, token)):
                ask = {"WWW-Authenticate": 'Basic realm="pastwalk"'}
                raise web.HTTPUnauthorized(text="give the daemon's token\n", headers=ask)
        try:
            response = await handler(request)
        except PastwalkError as error:
            raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
        except web.HTTPException:
            raise
        except Exception:
            structlog.get_logger().exception("http_failed", path=request.path)
            raise
        response.headers.update(_HEADERS)
        return response

    return guard


def _names_loopback(header: str) -> bool:
    match = re.fullmatch(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?", header)
    return bool(match and is_loopback((match[1] or match[2]).lower()))


def _token_in(authorization: str) -> str:
    """A bearer token, or the password that a browser asked for."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else ""
