"""`pastwalk estimate`."""

from typing import Annotated

from cyclopts import Parameter

from crawler.cli.crawling import Log, Out, crawl
from crawler.settings import EstimateSettings


async def estimate(
    *, settings: Annotated[EstimateSettings, Parameter(name="*")], out: Out, log: Log = None
) -> None:
    """Estimate population figures, with intervals, for a budget.

    Give a source, which is `--api NAME --start ACCOUNT` or `--graph EDGES`, a budget and a folder.
    A token or app password comes from PASTWALK_TOKEN.
    """
    await crawl(settings, out, log)
