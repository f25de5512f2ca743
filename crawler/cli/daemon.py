"""`pastwalk daemon`."""

import signal
import sys
from pathlib import Path


def daemon(*, config: Path, check: bool = False) -> None:
    """Run the jobs of a config file for months, and show them over HTTP.

    SIGHUP reads the file again. SIGTERM stops it, and the next start goes on from there.

    Args:
        config: A TOML file with a table [jobs.NAME] for each job.
        check: Only check the file.
    """
    if not check:
        # A reload that comes while the imports run must not end it.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    import asyncio

    from crawler.report.terminal import counted
    from crawler.service.config_file import load_config
    from crawler.service.process import run_daemon

    if check:
        sys.stdout.write(f"The config is valid: {counted(len(load_config(config).jobs), 'job')}.\n")
    else:
        asyncio.run(run_daemon(config))
