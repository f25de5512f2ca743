"""`pastwalk worker`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from crawler.errors import BadInput
from crawler.settings import Access


async def worker(
    *,
    access: Annotated[Access | None, Parameter(name="*")] = None,
    store: str | None = None,
    log: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
) -> None:
    """Fetch for a daemon, from any host that reaches its Redis.

    Give the same api, url and identifier as the daemon's config. The token comes from
    PASTWALK_TOKEN, and stays on this host.

    Args:
        access: How to reach the API.
        store: The daemon's store, redis://HOST. Default: PASTWALK_STORE.
        log: Append the JSON logs to this file, in place of standard error.
    """
    from crawler.fetching.client import require_docket
    from crawler.fetching.site import Site
    from crawler.jobs.logs import configure_logs
    from crawler.store.location import default_location, is_url

    store = store or default_location()
    if not is_url(store):
        raise BadInput("a worker needs the daemon's Redis: give --store redis://HOST")
    site = Site(access or Access())
    require_docket()
    from crawler.service.worker import run_worker

    configure_logs(log)
    await run_worker(site, store)
