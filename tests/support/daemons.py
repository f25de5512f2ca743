"""Daemons as real processes."""

import http.client
import json
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from tests.support.fakes import PASTWALK


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class DaemonProcess:
    def __init__(self, process, log):
        self.process, self.log, self.token = process, log, None
        self.url = wait_for(lambda: self.events("daemon_started"))[0]["url"]

    def events(self, name):
        text = self.log.read_text()
        assert self.process.poll() in {None, 0}, text
        lines = map(json.loads, text.split("\n")[:-1])
        return [line for line in lines if line["event"] == name]

    def get(self, path, method="GET", **headers):
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as server:
            server.request(method, path, headers=headers)
            reply = server.getresponse()
            return reply.status, reply.read()

    def jobs(self):
        return {job["name"]: job for job in json.loads(self.get("/jobs")[1])["jobs"]}

    def wait_for_states(self, **states):
        wait_for(
            lambda: states.items() <= {n: job["state"] for n, job in self.jobs().items()}.items()
        )


@contextmanager
def process(*command, **options):
    with subprocess.Popen(command, **options) as started:
        try:
            yield started
        finally:
            started.kill()


@contextmanager
def daemon_process(config, *arguments):
    """Its standard error must be JSON lines alone."""
    log = config.with_name(f"{time.monotonic_ns()}.log")
    arguments = arguments or ("daemon", "--config", config)
    with log.open("w") as errors, process(PASTWALK, *arguments, stderr=errors) as started:
        yield DaemonProcess(started, log)
