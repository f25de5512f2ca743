"""Fake servers for tests that cannot share an event loop with one."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from urllib.request import ProxyHandler, build_opener

from adapters.bluesky.fake import FakeBluesky
from adapters.x.fake import FakeX

FAKES = {"x": FakeX, "bluesky": FakeBluesky}
PASTWALK = str(Path(sys.executable).with_name("pastwalk"))


@contextmanager
def fake_in_thread(fake):
    loop = asyncio.new_event_loop()
    loop.run_until_complete(fake.__aenter__())
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield fake
    finally:
        asyncio.run_coroutine_threadsafe(fake.__aexit__(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def fake_in_subprocess(*arguments):
    """Run `pastwalk serve`, on a free port unless one is given, and yield its URL."""
    port = [] if "--port" in arguments else ["--port", "0"]
    command = [PASTWALK, "serve", *port, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            announced = re.search(r"http://\S+", process.stdout.readline())
            assert announced, "the server did not start"
            yield announced[0]
        finally:
            process.terminate()


def stats(url):
    """A fake's requests by endpoint, replies by status, and entries."""
    with build_opener(ProxyHandler({})).open(f"{url}/_stats") as reply:
        return json.load(reply)
