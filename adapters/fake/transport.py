"""Faults on the wire. Each spoils a reply that the server has already made and charged for."""

import asyncio
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from adapters.fake.luck import Luck
from adapters.fake.options import Faults

# The status that is logged for a reply that does not arrive whole.
BROKEN = 0

_GARBAGE = (b"<html><h1>Back soon</h1></html>", b"", b"{}", b"[]", b"null", b'{"meta":{}}', b"\xff")
_MEGABYTE = b" " * 2**20

Delivery = Callable[[web.BaseRequest, web.Response, Faults, Luck], Awaitable[web.StreamResponse]]


def pick_fault(faults: Faults, luck: Luck) -> Delivery | None:
    shares = (faults.resets, faults.stalls, faults.cut_bodies, faults.garbage, faults.oversized)
    deliveries: tuple[Delivery, ...] = (_reset, _stall, _cut, _garble, _bloat)
    for share, fault in zip(shares, deliveries, strict=True):
        if luck.happens(share):
            return fault
    return None


async def _reset(request: web.BaseRequest, response: web.Response, *_: object) -> web.Response:
    if transport := request.transport:
        # Closing without lingering sends RST.
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()
    return response


async def _stall(
    request: web.BaseRequest, response: web.Response, faults: Faults, luck: Luck
) -> web.StreamResponse:
    stalled = response if luck.happens(0.5) else await _send_half(request, response)
    await asyncio.sleep(faults.stall_seconds)
    await _reset(request, response)
    return stalled


async def _cut(
    request: web.BaseRequest, response: web.Response, _: Faults, luck: Luck
) -> web.StreamResponse:
    """Either the connection closes early, or a proxy passes on half as if it were whole."""
    if luck.happens(0.5):
        response.body = _first_half(response)
        return response
    half = await _send_half(request, response)
    half.force_close()
    return half


async def _garble(
    _: web.BaseRequest, response: web.Response, __: Faults, luck: Luck
) -> web.Response:
    response.set_status(200)
    response.body = luck.choice(_GARBAGE)
    return response


async def _bloat(
    request: web.BaseRequest, response: web.Response, _: Faults, luck: Luck
) -> web.StreamResponse:
    bloated = web.StreamResponse(headers=response.headers)
    if luck.happens(0.5):
        bloated.content_length = 2**30
    with suppress(ConnectionError):
        await bloated.prepare(request)
        for _megabyte in range(1024):
            await bloated.write(_MEGABYTE)
    return bloated


async def _send_half(request: web.BaseRequest, response: web.Response) -> web.StreamResponse:
    half = web.StreamResponse(status=response.status, headers=response.headers)
    half.content_length = response.content_length
    with suppress(ConnectionError):
        await half.prepare(request)
        await half.write(_first_half(response))
    return half


def _first_half(response: web.Response) -> bytes:
    body = response.body if isinstance(response.body, bytes) else b""
    return body[: len(body) // 2]
