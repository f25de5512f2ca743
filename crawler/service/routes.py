"""What the daemon shows over HTTP. Nothing here changes anything."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from crawler.errors import PastwalkError
from crawler.jobs.result import REPORT, SAMPLES, Result, load_batches
from crawler.jobs.runs import Run, list_runs, load_run
from crawler.service.board import Board, Standing
from crawler.service.metrics import registry_of
from crawler.service.rounds import run_name, run_number
from crawler.store import opened_store
from crawler.store.protocol import Store

Found = TypeVar("Found")

_JOB = "/jobs/{job:[A-Za-z0-9_-]+}"
_FILE = r"{file:\w+\.(?:csv|json|html)}"
_TYPES = {"csv": "text/csv", "json": "application/json", "html": "text/html"}
_SECONDS_FOR_A_READ = 20


class Routes:
    def __init__(self, store: str, board: Board) -> None:
        self._store = store
        self._board = board
        self._registry = registry_of(board)
        self._rendering = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/readyz", self._readyz),
            web.get("/metrics", self._metrics),
            web.get("/", self._jobs),
            web.get("/jobs", self._jobs),
            web.get(_JOB, self._job),
            web.get(f"{_JOB}/{_FILE}", self._file),
            web.get(rf"{_JOB}/runs/{{run:[0-9]{{1,9}}}}/{_FILE}", self._file),
        ]

    async def _readyz(self, _: web.Request) -> web.Response:
        if not self._board.ready:
            raise PastwalkError("the daemon is starting or stopping")
        try:
            await self._read(lambda store: store.scopes())
        except PastwalkError:
            # Anyone may ask, so the answer does not say where the store is.
            raise PastwalkError("the store does not answer") from None
        return web.Response(text="ready\n")

    async def _metrics(self, _: web.Request) -> web.Response:
        body = generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _jobs(self, _: web.Request) -> web.Response:
        return _json({"jobs": [_described(*each) for each in self._board.jobs.items()]})

    async def _job(self, request: web.Request) -> web.Response:
        """A job that has left the config keeps its results."""
        name = request.match_info["job"]
        runs = await self._read(lambda store: list_runs(store, f"{name}/"))
        standing = self._board.jobs.get(name)
        if not standing and not runs:
            raise web.HTTPNotFound(text=f"there is no job {name}\n")
        described = _described(name, standing) if standing else {"name": name, "state": "removed"}
        return _json(described | {"runs": [_listed(name, run) for run in runs]})

    async def _file(self, request: web.Request) -> web.Response:
        job, number, file = (request.match_info.get(key, "") for key in ("job", "run", "file"))

        async def load(store: Store) -> Result | None:
            run = await (
                load_run(store, run_name(job, int(number))) if number else _best(store, job)
            )
            if run is None:
                return None
            return Result(run, () if file.endswith(".json") else await load_batches(store, run))

        # One at a time, since a large run takes much memory and CPU.
        async with self._rendering:
            result = await self._read(load)
            body = await asyncio.to_thread(_render, result, file) if result else None
        if not body:
            raise web.HTTPNotFound(text=f"the job {job} has no such run or file, or not yet\n")
        return web.Response(body=body, content_type=_TYPES[file.split(".")[1]], charset="utf-8")

    async def _read(self, read: Callable[[Store], Awaitable[Found]]) -> Found:
        """On a thread and a connection of its own, so it holds up neither jobs nor /healthz."""

        async def connected() -> Found:
            async with asyncio.timeout(_SECONDS_FOR_A_READ), opened_store(self._store) as store:
                return await read(store)

        try:
            return await asyncio.to_thread(lambda: asyncio.run(connected()))
        except TimeoutError:
            raise PastwalkError("the store does not answer") from None


async def _best(store: Store, job: str) -> Run | None:
    """The latest finished run, or failing that the latest."""
    runs = await list_runs(store, f"{job}/")
    return max(runs, key=lambda run: (run.finished, run.name), default=None)


def _render(result: Result, file: str) -> bytes | None:
    if file != REPORT:
        return result.files().get(file)
    from crawler.report.page import render_report
    from crawler.report.results import RunResults

    return render_report(RunResults.from_files(result.files())).encode()


def _described(name: str, standing: Standing) -> dict[str, Any]:
    keys = ("state", "message", "run", "next_start", "progressed_at", "finished_at", "failures")
    fields = {key: getattr(standing, key) for key in keys}
    return {"name": name, "url": f"/jobs/{name}", **fields, "status": standing.status}


def _listed(job: str, run: Run) -> dict[str, Any]:
    keys = ("status", "started_at", "finished_at", "draws", "requests", "estimates")
    files = [*[SAMPLES] * bool(run.draws), *Result(run, ()).documents(), REPORT]
    return {
        "run": run_number(run),
        **{key: getattr(run, key) for key in keys},
        "files": [f"/jobs/{job}/runs/{run_number(run)}/{file}" for file in files],
    }


def _json(content: object) -> web.Response:
    body = msgspec.json.format(msgspec.json.encode(content)) + b"\n"
    return web.Response(body=body, content_type="application/json")
