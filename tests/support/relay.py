"""A proxy, and a TLS front, on loopback. Each passes bytes to one given port, whatever is asked."""

import asyncio
from contextlib import asynccontextmanager, suppress


async def _pump(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    writer.close()


@asynccontextmanager
async def listening(handle, tls=None):
    """Yield the port of a server that gives each connection's streams to `handle`."""

    async def serve(reader, writer):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await handle(reader, writer)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()


def relay_to(port, heads):
    """Append the first request head of each connection to `heads`."""

    async def handle(reader, writer):
        heads.append((head := await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            far_writer.write(head)
        await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))

    return handle
