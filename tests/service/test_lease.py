import asyncio

import pytest

from crawler.service.lease import Lease, LeaseLost
from crawler.store.memory import MemoryStore

pytestmark = pytest.mark.looptime


async def test_a_lease_passes_on_only_when_its_holder_falls_silent():
    store = MemoryStore()
    first, second = Lease(store, "job", 20), Lease(store, "job", 20)
    assert await first.take(wait=False)
    assert not await second.take(wait=False)
    assert await Lease(store, "another job", 20).take(wait=False)
    keeping = asyncio.create_task(first.keep())
    taking = asyncio.create_task(second.take(wait=True))
    await asyncio.sleep(600)
    assert not taking.done()
    assert await first.store.swap_document("draws", None, b"first")
    assert not await first.store.swap_document("draws", None, b"again")

    keeping.cancel()
    assert await asyncio.wait_for(taking, 25)
    with pytest.raises(LeaseLost):
        await first.store.swap_document("draws", b"first", b"late")
    await first.release()
    assert await second.store.swap_document("draws", b"first", b"second")


async def test_a_released_lease_is_free_at_once():
    store = MemoryStore()
    first = Lease(store, "job", 20)
    await first.take(wait=False)
    await first.release()
    assert await Lease(store, "job", 20).take(wait=False)
