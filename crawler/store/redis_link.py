"""A connection to Redis that waits out outages, and notices when a restart has lost writes."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from tenacity import AsyncRetrying, retry_if_exception, wait_exponential

from crawler.errors import BadInput, PastwalkError
from crawler.store.location import check_redis_url, shown
from crawler.store.protocol import FORMAT, StoreRolledBack, check_format

Argument = bytes | str | int | float

OPENING_SECONDS = 4
_WRITES = "pastwalk:writes"

# The kernel finds a dead peer. A timeout of our own would also fire whenever a method has computed
# for long, and would cost a timer for each call.
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 30_000}


def lua(*names: str) -> str:
    return "".join((files(__package__) / "lua" / f"{name}.lua").read_text() for name in names)


class RedisLink:
    def __init__(self, url: str) -> None:
        check_redis_url(url)
        self.location = shown(url)
        self.reachable = True
        self._writes_seen = 0
        options: dict[str, Any] = {"socket_timeout": None, "retry": Retry(NoBackoff(), 0)}
        if not url.startswith("unix:"):
            known = {getattr(socket, n): v for n, v in _KEEPALIVE.items() if hasattr(socket, n)}
            options |= {"socket_keepalive": True, "socket_keepalive_options": known}
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=16, timeout=None, **options)
        except ValueError as error:
            raise BadInput(f"the store {self.location} has a bad URL: {error}") from None
        # redis-py's annotations mix up its blocking and async forms.
        self.redis: Any = Redis.from_pool(pool)

    async def prepare(self) -> None:
        try:
            async with asyncio.timeout(OPENING_SECONDS):
                found = await self.redis.get("pastwalk:format")
                memory = await self.info("memory")
                if memory.get("maxmemory") and "allkeys" in memory.get("maxmemory_policy", ""):
                    raise BadInput(
                        f"the store {self.location} evicts keys when it is full, which would lose "
                        "what was fetched: set its maxmemory-policy to noeviction"
                    )
                if found is None:
                    await self.redis.set("pastwalk:format", FORMAT, nx=True)
                check_format(self.location, int(found or FORMAT))
        except exceptions.AuthenticationError:
            raise BadInput(f"the store {self.location} wants another user or password") from None
        except TimeoutError:
            raise BadInput(f"the store {self.location} does not answer") from None
        except (exceptions.RedisError, OSError, TypeError, ValueError) as error:
            raise BadInput(f"cannot use the store {self.location}: {error}") from None

    async def info(self, section: str) -> dict[str, Any]:
        """Nothing where a hosted server forbids the question."""
        try:
            return dict(await self.redis.info(section))
        except exceptions.ResponseError:
            return {}

    async def call(self, command: Callable[..., Awaitable[Any]], *arguments: object) -> Any:  # noqa: ANN401
        """Run a command that is safe to repeat, until the server answers."""
        try:
            try:
                return await command(*arguments)
            except exceptions.RedisError as error:
                if not _is_outage(error):
                    raise
            self.reachable = False
            patiently = AsyncRetrying(
                retry=retry_if_exception(_is_outage), wait=wait_exponential(0.02, max=2)
            )
            try:
                return await patiently(_awaited, command, *arguments)
            finally:
                self.reachable = True
        except exceptions.RedisError as error:
            raise self._explained(error) from None

    async def write(
        self, script: Callable[..., Awaitable[Any]], keys: Sequence[str], values: Sequence[Argument]
    ) -> Any:  # noqa: ANN401
        """Run a script that opens with count_write.lua."""
        writes, result = await self.call(script, [_WRITES, *keys], [self._writes_seen, *values])
        self._writes_seen = max(self._writes_seen, writes)
        return result

    def _explained(self, error: exceptions.RedisError) -> PastwalkError:
        if "ROLLEDBACK" in str(error):
            # What callers remember of the store stays wrong, however far others move the count.
            self._writes_seen = 2**62
            return StoreRolledBack(
                f"the store {self.location} came back without its latest writes: set appendonly "
                "to yes there; the same command resumes from what it still holds"
            )
        if isinstance(error, exceptions.OutOfMemoryError) or "MISCONF" in str(error):
            return PastwalkError(
                f"the store {self.location} is out of memory or disk space; what was stored is "
                "safe: make room, and the same command resumes"
            )
        return PastwalkError(f"the store {self.location} failed: {error}")


async def _awaited(command: Callable[..., Awaitable[object]], *arguments: object) -> object:
    """Tenacity awaits only coroutine functions, and redis-py's commands are plain ones."""
    return await command(*arguments)


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, exceptions.AuthenticationError):
        return False
    lost = isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)
    return lost or str(error).startswith("BUSY ")
