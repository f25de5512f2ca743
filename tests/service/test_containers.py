"""docker-compose.yml's commands and config, as plain processes on loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.support.daemons import daemon_process, process, wait_for
from tests.support.fakes import PASTWALK
from tests.support.programs import free_port, require_program

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_daemon_is_published_and_only_on_loopback():
    published = {name: each["ports"] for name, each in SERVICES.items() if "ports" in each}
    assert published == {"daemon": ["127.0.0.1:8080:8080"]}


def test_the_services_crawl_together(tmp_path):
    ports = {fixed: str(free_port()) for fixed in ("6379", "8000", "8080")}
    places = {"//redis:": "//127.0.0.1:", "//fake:": "//127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    places |= ports | dict.fromkeys(["/data", "/etc/pastwalk"], str(tmp_path))

    def local(text):
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    def command(service):
        return [*SERVICES[service].get("entrypoint", []), *map(local, SERVICES[service]["command"])]

    def succeeds(*words):
        return subprocess.run(words, check=False, capture_output=True).returncode == 0

    config = tmp_path / "daemon.toml"
    config.write_text(local((ROOT / "docs/examples/daemon.toml").read_text()))
    require_program("redis-server")
    with ExitStack() as stack:
        listen = ["--bind", "127.0.0.1", "--port", ports["6379"]]
        stack.enter_context(process(*command("redis"), *listen, cwd=tmp_path))
        stack.enter_context(process(PASTWALK, *command("fake"), "--accounts", "100"))
        probe = SERVICES["redis"]["healthcheck"]["test"][1]
        wait_for(lambda: succeeds("sh", "-c", probe.replace("ping", f"-p {ports['6379']} ping")))
        assert succeeds(*command("token"))
        for _ in range(SERVICES["worker"]["deploy"]["replicas"]):
            environment = os.environ | SERVICES["worker"]["environment"]
            stack.enter_context(process(PASTWALK, *command("worker"), env=environment))
        daemon = stack.enter_context(daemon_process(config, *command("daemon")))

        health = re.search(r"CMD (\[\"python\".*)", (ROOT / "Dockerfile").read_text())[1]
        assert succeeds(sys.executable, *json.loads(local(health))[1:])
        assert daemon.get("/jobs")[0] == 401
        daemon.token = (tmp_path / "http-token").read_text().strip()
        daemon.wait_for_states(first="done", census="done", hourly="waiting")
        assert daemon.get("/jobs/first/samples.csv")[1].count(b"\n") == 301
        assert "accounts" in json.loads(daemon.get("/jobs/census/estimates.json")[1])
