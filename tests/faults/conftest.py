"""Whole runs through the Python API, over real sockets, in virtual time."""

import asyncio
import time
from itertools import count

import pytest

import crawler
from tests.support.engine import TOKEN
from tests.support.fakes import FAKES

EPOCH = 1_800_000_000


class Service:
    """Starts fakes of one API, and samples them."""

    def __init__(self, api, folder):
        self.api = api
        self.folder = folder
        self._serials = count()

    def fake(self, network, limits=None, faults=None):
        return FAKES[self.api](network, limits, faults, clock=time.time)

    async def sample(self, fake, run=None, **options):
        """Each run has its own store. The same `run` again resumes it."""
        name = run or f"run{next(self._serials)}"
        place = {"out": self.folder / name, "store": self.folder / f"{name}.db"}
        job = {"start": "@user1", "count": 20, "seed": 5, "token": TOKEN} | place | options
        return await crawler.sample_async(api=self.api, url=fake.url, **job)


@pytest.fixture(params=FAKES)
def service(request, tmp_path, monkeypatch):
    real_time = time.time

    def now():
        try:
            return EPOCH + asyncio.get_running_loop().time()
        except RuntimeError:
            return real_time()

    monkeypatch.setattr(time, "time", now)
    return Service(request.param, tmp_path)
