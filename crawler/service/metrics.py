"""The board as Prometheus metrics. A job's label is `name`, since Prometheus sets `job` itself."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.service.board import Board, JobState

# Each gauge's field and meaning.
_OF_DAEMON = {
    "config_ok": ("config_ok", "Whether the last reload was accepted."),
    "store_up": ("store_up", "Whether the store answers."),
    "store_bytes": ("store_bytes", "The store's size."),
}
_OF_JOB = {
    "run": ("run", "The number of the current or last run."),
    "last_progress_timestamp_seconds": ("progressed_at", "When the job last got further."),
    "last_finish_timestamp_seconds": ("finished_at", "When a run last finished."),
    "waiting_for_quota": ("waiting_for_quota", "Whether only the rate limit holds it up."),
    "next_start_timestamp_seconds": ("next_start", "When the job runs or is tried again."),
}
_OF_RUN = {
    "draws": ("published", "Draws that the run has published."),
    "draws_wanted": ("count", "Draws that the run is asked for."),
    "accounts_read": ("accounts_read", "Accounts that the run has read."),
    "entries": ("entries", "List entries and profiles that the run has fetched."),
    "horizon": ("horizon", "How far back the passes start."),
    "bias_estimate": ("bias_estimate", "The measured total-variation distance from uniform."),
    "cache_hit_ratio": ("cache_hit_rate", "The share of reads that came from the cache."),
    "queue_depth": ("queue_depth", "Fetches that wait."),
    "waiting_until_timestamp_seconds": ("waiting_until", "When the present wait should end."),
    "seconds_left": ("seconds_left", "About how long the run still takes."),
}


def registry_of(board: Board) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_BoardCollector(board))
    return registry


class _BoardCollector(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        for name, (field, meaning) in _OF_DAEMON.items():
            if (value := getattr(self._board, field)) is not None:
                yield GaugeMetricFamily(f"pastwalk_{name}", meaning, value)
        jobs = self._board.jobs
        runs = {job: standing.status for job, standing in jobs.items()}
        for gauges, sources in ((_OF_JOB, jobs), (_OF_RUN, runs)):
            for name, (field, meaning) in gauges.items():
                gauge = GaugeMetricFamily(f"pastwalk_job_{name}", meaning, labels=["name"])
                for job, source in sources.items():
                    if (value := getattr(source, field, None)) is not None:
                        gauge.add_metric([job], value)
                yield gauge
        yield from self._labelled()

    def _labelled(self) -> tuple[Metric, ...]:
        states = GaugeMetricFamily(
            "pastwalk_job_state", "1 for the state that the job is in.", labels=["name", "state"]
        )
        failures = CounterMetricFamily("pastwalk_job_failures", "Failed tries.", labels=["name"])
        requests = CounterMetricFamily(
            "pastwalk_requests", "Status 0 is no reply.", labels=["name", "endpoint", "status"]
        )
        quota = GaugeMetricFamily(
            "pastwalk_quota_left", "Requests left in the window.", labels=["name", "bucket"]
        )
        for job, standing in self._board.jobs.items():
            for state in get_args(JobState):
                states.add_metric([job, state], standing.state == state)
            failures.add_metric([job], standing.failures)
            for labels, number in standing.replies.items():
                requests.add_metric([job, *labels], number)
            for bucket, left in status.quota.items() if (status := standing.status) else ():
                quota.add_metric([job, bucket], left.left)
        return states, failures, requests, quota
