"""Run a method against a source. Live runs, recordings and replays all go through here."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import closing
from typing import Any

from crawler.accounts import keys_of
from crawler.analysis.estimates import Estimates
from crawler.analysis.questions import Questions
from crawler.jobs.runs import Run
from crawler.sampling.events import Batch, Forecast, Progress, Steps
from crawler.sampling.goal import Goal
from crawler.sampling.options import PaperOptions, WalkOptions
from crawler.sampling.view import View
from crawler.supply import Need, Source

Report = Progress | Forecast | Batch | Estimates


async def drive(
    steps: Steps[Estimates | None], view: View, source: Source
) -> AsyncGenerator[Report]:
    """Meet the method's needs. Yield its other events, and then its estimates, if any."""
    with closing(steps):
        while True:
            try:
                event = next(steps)
            except StopIteration as stop:
                outcome = stop.value
                break
            if isinstance(event, Need):
                view.receive(await source.supply(event))
            else:
                yield event
            # Methods compute on the loop, and a cached read never waits.
            await asyncio.sleep(0)
    if outcome is not None:
        yield outcome


def sampling(view: View, run: Run, count: int, checkpoint: bytes | None) -> Steps[None]:
    starts = keys_of(start.id for start in run.starts)
    goal = Goal(starts, count, run.tolerance or 0, run.seed, checkpoint, run.size)
    match run.method:
        case "cftp":
            from crawler.sampling.cftp import cftp

            return cftp(view, goal)
        case "paper":
            from crawler.sampling.paper import paper

            return paper(view, goal, PaperOptions(**_given(run, states="states", update="update")))
        case "mh" | "rw" | "nbrw" as kind:
            from crawler.sampling.walks import walk

            options = _given(run, chains="chains", burn_in="burn_in", thin="thinning")
            return walk(view, goal, kind, WalkOptions(**options))
        case _:
            from crawler.sampling.bfs import bfs

            return bfs(view, goal)


def surveying(view: View, run: Run, questions: Questions) -> Steps[Estimates]:
    from crawler.sampling.estimate import Survey, estimate

    starts = keys_of(start.id for start in run.starts)
    survey = Survey(starts, run.plan or 0, run.seed, questions, run.may_count, run.size)
    return estimate(view, survey)


def _given(run: Run, **settings: str) -> Mapping[str, Any]:
    """A method's options, each from the named setting, where the user gave one."""
    values = {option: run.identity.get(setting) for option, setting in settings.items()}
    return {option: value for option, value in values.items() if value is not None}
