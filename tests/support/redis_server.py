import subprocess

import pytest
import redis
from tenacity import retry, stop_after_attempt, wait_fixed

from tests.support.programs import free_port, require_program


class RedisServer:
    """A real Redis that keeps its data across `kill` and `start`."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--appendonly", "yes"]
        self.process = subprocess.Popen(
            [require_program("redis-server"), *options, "--save", ""],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        self._wait_until_ready()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @retry(stop=stop_after_attempt(1000), wait=wait_fixed(0.01), reraise=True)
    def _wait_until_ready(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()


@pytest.fixture
def redis_server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    server.start()
    yield server
    server.kill()
