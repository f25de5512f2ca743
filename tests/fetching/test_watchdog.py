"""The one timer behind all requests."""

import asyncio
import time

import pytest

from crawler.fetching.watchdog import Watchdog


async def watched(watchdog, waiting):
    async with asyncio.timeout(None) as timeout:
        watchdog.watch(timeout)
        try:
            return await waiting
        finally:
            watchdog.forget(timeout)


@pytest.mark.looptime
@pytest.mark.parametrize("delay", [0, 0.1, 1.9, 40])
async def test_silence_ends_after_the_limit_and_within_an_eighth_more(delay):
    watchdog, now = Watchdog(16), asyncio.get_running_loop().time
    earlier = asyncio.create_task(watched(watchdog, asyncio.sleep(3, "answer")))
    await asyncio.sleep(delay)
    began = now()
    with pytest.raises(TimeoutError):
        await watched(watchdog, asyncio.sleep(100))
    assert 16 <= round(now() - began, 3) <= 18
    assert await earlier == "answer"


async def test_a_loop_that_was_busy_is_not_taken_for_silence():
    loop = asyncio.get_running_loop()
    reply = loop.create_future()

    def compute():
        time.sleep(0.2)
        loop.call_soon(loop.call_soon, reply.set_result, "answer")

    loop.call_soon(compute)
    assert await watched(Watchdog(0.1), reply) == "answer"
