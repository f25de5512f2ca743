"""Run a method on a source that never waits."""

from collections.abc import Callable

from crawler.sampling.events import Event, Result, Steps
from crawler.sampling.view import View
from crawler.supply import Delivery, Need


def run_offline(
    steps: Steps[Result], view: View, deliver: Callable[[Need], Delivery]
) -> tuple[list[Event], Result]:
    """Meet each need at once. Return the other events and the method's result."""
    events: list[Event] = []
    while True:
        try:
            event = next(steps)
        except StopIteration as stop:
            return events, stop.value
        if isinstance(event, Need):
            view.receive(deliver(event))
        else:
            events.append(event)
