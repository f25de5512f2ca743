"""`pastwalk serve`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from adapters.fake.options import Faults, Limits
from crawler.errors import BadInput

if TYPE_CHECKING:
    from adapters.fake.network import Network
    from adapters.fake.server import FakeApi

MOST_ACCOUNTS = 10_000_000


def serve(  # noqa: PLR0913
    edges: Path | None = None,
    *,
    api: str = "x",
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65_535))] = 8000,
    directed: Annotated[bool | None, Parameter(negative="--undirected")] = None,
    accounts: Annotated[
        int, Parameter(validator=validators.Number(gte=2, lte=MOST_ACCOUNTS))
    ] = 20_000,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
    limits: Annotated[Limits | None, Parameter(name="*", group="Limits")] = None,
    faults: Annotated[Faults | None, Parameter(name="*", group="Faults")] = None,
) -> None:
    """Run a fake API over an edge list, or over a generated network.

    Args:
        edges: An edge list. Without one, the Twitter-like mock is served.
        api: The API to speak: x or bluesky.
        host: The address to listen on. A container needs 0.0.0.0.
        port: The port to listen on, or 0 for any free one.
        directed: Whether each edge is one follow, or a mutual one. By default the file decides.
        accounts: The size of the mock.
        seed: Decides the mock.
        limits: What the server allows.
        faults: What goes wrong.
    """
    import asyncio
    from importlib.metadata import entry_points

    fakes = entry_points(group="pastwalk.fakes")
    if api not in fakes.names:
        raise BadInput(f"there is no fake of {api!r}: choose {' or '.join(sorted(fakes.names))}")
    network = _network(edges, accounts, seed, directed=directed)
    fake = fakes[api].load()(network, limits, faults, host=host, port=port)
    try:
        asyncio.run(_run(fake, api))
    except (OSError, UnicodeError) as error:
        raise BadInput(f"cannot listen on {host} port {port}: {error}") from None


def _network(edges: Path | None, accounts: int, seed: int, *, directed: bool | None) -> "Network":
    from adapters.fake.mock import mock_network
    from adapters.fake.network import Network
    from crawler.graphs.edgelist import load_edges

    if edges:
        loaded = load_edges(edges, directed=directed)
        sys.stderr.write(f"{loaded.summary}\n")
        return Network(loaded.graph)
    network = mock_network(accounts, seed)
    sys.stderr.write(f"The mock: {accounts:,} accounts, {network.graph.edge_count:,} follows.\n")
    return network


async def _run(fake: "FakeApi", api: str) -> None:
    import asyncio
    import signal

    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with fake:
        secret = "TOKEN" if fake.limits.token else "any"
        environment = f"PASTWALK_TOKEN={secret} " if fake.needs_token else ""
        source = f"--api {api} --url {fake.url} --start @{fake.handle_of(fake.shown.hub)}"
        sys.stdout.write(f"Serving {fake.url} until Ctrl-C. To draw a sample:\n")
        sys.stdout.write(f"  {environment}pastwalk sample {source} --count 1000 --out run\n")
        sys.stdout.flush()
        await stop.wait()
    sys.stderr.write(f"Served {fake.requests.total():,} requests and {fake.entries:,} entries.\n")
