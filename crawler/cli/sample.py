"""`pastwalk sample`."""

from typing import Annotated

from cyclopts import Parameter

from crawler.cli.crawling import Log, Out, crawl
from crawler.settings import SampleSettings


async def sample(
    *, settings: Annotated[SampleSettings, Parameter(name="*")], out: Out, log: Log = None
) -> None:
    """Draw accounts uniformly from a network.

    Give a source, which is `--api NAME --start ACCOUNT` or `--graph EDGES`, a count and a folder.
    A token or app password comes from PASTWALK_TOKEN.
    """
    await crawl(settings, out, log)
