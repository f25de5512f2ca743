"""JSON lines about jobs: written through structlog, and read back for `pastwalk watch`."""

import logging
import sys
import time
from datetime import datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path

import msgspec
import structlog

from crawler.errors import BadInput
from crawler.report.status import Status

SECONDS_BETWEEN_SUMMARIES = 10
_STATUS_EVENTS = ("job_started", "progress", "batch_published", "job_finished", "job_stopped")


def configure_logs(path: Path | None = None) -> None:
    """Log to standard error, or append to a file, which is opened again once it is rotated."""
    file = None if path == Path("-") else path
    try:
        handler = WatchedFileHandler(file) if file else logging.StreamHandler(sys.stderr)
    except OSError as error:
        raise BadInput(f"cannot write the log {path}: {error.strerror}") from None
    logger = logging.getLogger("pastwalk")
    for earlier in logger.handlers:
        earlier.close()
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    # Docket writes plain text for each try during an outage of Redis.
    logging.getLogger("docket").setLevel(logging.CRITICAL)
    logging.raiseExceptions = False  # a full disk would print a traceback for each line
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: logger,
    )


class JobLog:
    """Logs a job's start, its end, its notes, and one summary every few seconds in between."""

    def __init__(self, job: str) -> None:
        self._log = structlog.get_logger(job=job)
        self._last: Status | None = None
        self._logged_at = 0.0
        self._notes = 0

    def __call__(self, status: Status) -> None:
        event = self._event(status)
        if event:
            fields = msgspec.to_builtins(status)
            del fields["job"], fields["notes"]
            levels = {"failed": self._log.error, "budget": self._log.warning}
            levels.get(status.state, self._log.info)(event, **fields)
            self._last, self._logged_at = status, time.time()
        for note in status.notes[self._notes :]:
            self._log.info("note", message=note)
        self._notes = len(status.notes)

    def _event(self, status: Status) -> str | None:
        if status.state != "running":
            return "job_finished" if status.state == "done" else "job_stopped"
        if self._last is None or self._last.state != "running":
            return "job_started"
        elapsed = time.time() - self._logged_at
        if status.published > self._last.published and elapsed >= 1:
            return "batch_published"
        return "progress" if elapsed >= SECONDS_BETWEEN_SUMMARIES else None


class _Envelope(msgspec.Struct):
    event: str
    timestamp: datetime


def read_status(line: bytes) -> tuple[Status, float] | None:
    """A job's status and its time, or None for any other line.

    What stands before the JSON is skipped, such as the prefix of `docker compose logs`.
    """
    text = line[line.find(b"{") :]
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
        if envelope.event in _STATUS_EVENTS:
            return msgspec.json.decode(text, type=Status), envelope.timestamp.timestamp()
    except (ValueError, RecursionError):
        pass
    return None
