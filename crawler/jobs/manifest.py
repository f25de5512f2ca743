"""manifest.json: what a reader needs in order to judge a run and to repeat it."""

from datetime import UTC, datetime
from typing import Any

from crawler.jobs.runs import Run
from crawler.report.manifest import NEWEST_FORMAT

_SAVED_BY_SIZE = (
    " Only the edge list's size showed that a large region lies behind few links:"
    " a crawl of this network from the same start would have missed it."
)


def manifest_of(run: Run) -> dict[str, Any]:
    dates = {
        "started": run.started_at,
        "updated": run.updated_at,
        "finished": run.finished_at,
        "data_since": run.since if run.scope else None,
        "oldest_read": run.read_between[0],
        "newest_read": run.read_between[1],
    }
    dropped = [
        {"id": account, "side": side.name.lower(), "size": size, "reason": reason}
        for account, side, size, reason in run.dropped
    ]
    return {
        "format": NEWEST_FORMAT,
        "job": run.job,
        "run": run.name,
        "status": run.status,
        "message": run.message,
        "method": run.method,
        "seed": run.seed,
        "source": run.source,
        "graph_checksum": run.identity["edges"],
        "starts": [{"id": start.id, "handle": start.handle} for start in run.starts],
        "population": run.population,
        "quality": _quality(run),
        "left_out": {"unreadable": run.unreadable, "dropped_lists": dropped},
        "count": run.count,
        "draws": run.draws,
        "tolerance": run.tolerance,
        "bias_estimate": run.facts.get("bias_estimate"),
        "exact": bool(run.facts.get("exact")),
        "requests": run.requests,
        "requests_by_endpoint": run.requests_by_endpoint,
        "entries": run.entries,
        "accounts_read": run.accounts_read,
        "forecast": run.forecast,
        "refused": run.refused,
        "facts": run.facts,
        "batches": list(run.marks),
        "settings": run.settings,
        "dates": {name: _date(moment) for name, moment in dates.items()},
        "versions": run.versions,
    }


def _quality(run: Run) -> str:
    return _measured_quality(run) + _SAVED_BY_SIZE * bool(run.facts.get("saved_by_size"))


def _measured_quality(run: Run) -> str:
    if caveat := run.facts.get("caveat"):
        return str(caveat)
    if run.facts.get("exact"):
        return "Exact: nothing that can be reached was left unread."
    unseen = "A large region behind one or a few unread links would not be seen."
    if run.job == "estimate":
        return f"Estimated from the known accounts and tours beyond them. {unseen}"
    if (bias := run.facts.get("bias_estimate")) is None:
        return "No draws are finished yet."
    return (
        f"The measured bias is {bias:.2g} in total-variation distance from uniform, "
        f"for a tolerance of {run.tolerance:.2g}. {unseen}"
    )


def _date(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
