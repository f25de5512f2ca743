"""The one timer behind all requests."""

import asyncio
import time

import pytest

from crawler.fetching.watchdog import Watchdog


async def watched(watchdog, waiting):
    with watchdog:
        return await waiting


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


@pytest.mark.looptime
async def test_a_task_that_is_cancelled_as_it_times_out_stays_cancelled():
    async def slow_to_stop():
        try:
            await asyncio.sleep(100)
        finally:
            await asyncio.sleep(10)

    task = asyncio.create_task(watched(Watchdog(16), slow_to_stop()))
    await asyncio.sleep(20)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_loop_that_was_busy_is_not_taken_for_silence():
    loop = asyncio.get_running_loop()
    reply = loop.create_future()

    def compute():
        time.sleep(0.2)
        loop.call_soon(loop.call_soon, reply.set_result, "answer")

    loop.call_soon(compute)
    assert await watched(Watchdog(0.1), reply) == "answer"
