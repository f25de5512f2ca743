"""HTTP as servers and proxies really speak it."""

import asyncio
import gzip
import os
import random
import ssl
from base64 import b64encode
from contextlib import aclosing, asynccontextmanager

import aiohttp
import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from adapters.x.fake import FakeX
from crawler.errors import BadInput
from crawler.fetching.adapter import PassingError, Request
from crawler.fetching.calls import Outcome
from crawler.fetching.client import Client
from crawler.fetching.run import Run
from crawler.fetching.site import Site
from crawler.fetching.wire import Wire
from crawler.settings import Access
from crawler.store.memory import MemoryStore
from tests.support.engine import HASTY, TOKEN, Crawl, small_network, true_lists
from tests.support.relay import listening, relay_to

# Only a proxy can reach it.
FAR_HOST = "api.invalid"
HELLO = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
LARGE = random.Random(0).randbytes(20_000).hex().encode() * 50
PACKED = gzip.compress(LARGE, 1)
AUTHORITY = trustme.CA()


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def trusted(monkeypatch):
    context = ssl.create_default_context()
    AUTHORITY.configure_trust(context)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", context)


def tls_for(host):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert(host).configure_cert(context)
    return context


def wire_to(url):
    return aclosing(Wire(Site(Access(api="x", url=str(url)), TOKEN), timeout=5))


async def body_from(wire, request=Request("test", "all", "/"), bearer=None):  # noqa: B008
    return (await wire.exchange(request, bearer, Outcome("test"))).body


@asynccontextmanager
async def always_sending(reply, *, then_close=False):
    """Yield a wire, and for each request the connection that it came by."""
    writers = []

    async def handle(reader, writer):
        while await reader.readuntil(b"\r\n\r\n"):
            writers.append(writer)
            writer.write(reply)
            if then_close:
                return

    async with listening(handle) as port, wire_to(f"http://127.0.0.1:{port}") as wire:
        yield wire, writers


async def crawl_at(url, **access):
    site = Site(Access(api="x", url=url, **access), TOKEN)
    async with (
        Client(site, MemoryStore(), patience=HASTY) as client,
        client.source(Run("run", 0)) as source,
    ):
        return (await Crawl(source).everything()).lists


def chunked(body, header=b""):
    pieces = [body[first : first + 9999] for first in range(0, len(body), 9999)]
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    return b"HTTP/1.1 200 OK\r\n%sTransfer-Encoding: chunked\r\n\r\n%s" % (header, chunks)


REPLIES = {
    "plain": (HELLO, b"hello"),
    "hints first": (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + HELLO, b"hello"),
    "no content": (b"HTTP/1.1 204 No Content\r\n\r\n", b""),
    "in chunks": (chunked(LARGE), LARGE),
    "compressed": (chunked(PACKED, b"Content-Encoding: gzip\r\n"), LARGE),
    "highly compressed": (
        chunked(gzip.compress(bytes(2**23)), b"Content-Encoding: gzip\r\n"),
        bytes(2**23),
    ),
}


@pytest.mark.parametrize("kind", REPLIES)
async def test_one_connection_carries_reply_after_reply(kind):
    reply, body = REPLIES[kind]
    async with always_sending(reply) as (wire, writers):
        assert all([await body_from(wire) == body for _ in range(3)])
    assert len(set(writers)) == 1


@pytest.mark.parametrize(
    "head", [b"HTTP/1.0 200 OK", b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5"]
)
async def test_a_server_may_close_after_each_reply(head):
    async with always_sending(head + b"\r\n\r\nhello", then_close=True) as (wire, writers):
        assert [await body_from(wire) for _ in range(3)] == [b"hello"] * 3
    assert len(writers) == 3


@pytest.mark.parametrize("reply", [b"", HELLO[:-1], b"SSH-2.0\r\n", chunked(b"hello")[:-5]])
async def test_a_broken_reply_is_a_fault_and_is_not_asked_for_again(reply):
    async with always_sending(reply, then_close=True) as (wire, writers):
        with pytest.raises(PassingError):
            await body_from(wire)
    assert len(writers) == 1


async def test_a_reply_that_nobody_asked_for_is_not_taken_for_the_next():
    async with always_sending(HELLO) as (wire, writers):
        await body_from(wire)
        writers[0].write(HELLO.replace(b"hello", b"spare"))
        await asyncio.sleep(0.05)
        assert await body_from(wire) == b"hello"


@pytest.mark.looptime
async def test_a_connection_that_has_lain_idle_is_not_trusted():
    async with always_sending(HELLO) as (wire, writers):
        for pause in (5, 900, 0):
            await body_from(wire)
            await asyncio.sleep(pause)
    assert writers[0] is writers[1] is not writers[2]


async def test_a_server_reads_what_the_adapter_meant():
    async def echo(request):
        headers = [request.headers[name] for name in ("Authorization", "Content-Type")]
        seen.extend([request.method, request.path, *request.query.items(), *headers])
        return web.Response(body=(await request.json())["name"].encode())

    seen, query = [], [("cursor", "a+b &c=d/é\r\n#%41"), ("id s", "did:x,y"), ("empty", "")]
    request = Request("test", "all", "/a%20b", query, "POST", {"name": "Zoë"})
    async with RawTestServer(echo) as server, wire_to(server.make_url("/v2/")) as wire:
        assert await body_from(wire, request, "key") == "Zoë".encode()
    assert seen == ["POST", "/v2/a b", *query, "Bearer key", "application/json"]


@pytest.mark.parametrize(("path", "bearer"), [("/a b", "key"), ("/\r\n", ""), ("/", "a\r\nX: 1")])
async def test_no_text_can_add_a_line_to_a_request(path, bearer):
    async with always_sending(HELLO) as (wire, writers):
        with pytest.raises(ValueError, match="cannot be sent"):
            await body_from(wire, Request("test", "all", path), bearer)
    assert not writers


@pytest.mark.usefixtures("trusted")
@pytest.mark.parametrize("proxy", ["http://ann:p%40ss@127.0.0.1", "ann:p%40ss@127.0.0.1"])
async def test_a_crawl_over_tls_shows_a_proxy_nothing_but_the_host(monkeypatch, proxy):
    inside, outside = [], []
    async with (
        FakeX(small_network()) as fake,
        listening(relay_to(URL(fake.url).port, inside), tls_for(FAR_HOST)) as front,
        listening(relay_to(front, outside)) as port,
    ):
        monkeypatch.setenv("HTTPS_PROXY", f"{proxy}:{port}")
        assert await crawl_at(f"https://{FAR_HOST}") == true_lists(fake)
    password = b64encode(b"ann:p@ss").decode()
    assert outside[0].startswith(f"CONNECT {FAR_HOST}:443 ")
    assert all(password in head and TOKEN not in head for head in outside)
    assert all(TOKEN in head and password not in head for head in inside)


async def test_a_crawl_over_plain_http_gives_a_proxy_the_whole_url(monkeypatch):
    heads = []
    async with (
        FakeX(small_network()) as fake,
        listening(relay_to(URL(fake.url).port, heads)) as port,
    ):
        monkeypatch.setenv("HTTP_PROXY", f"http://ann:pass@127.0.0.1:{port}")
        assert await crawl_at(f"http://{FAR_HOST}:81", allow_http=True) == true_lists(fake)
    assert all(head.startswith(f"GET http://{FAR_HOST}:81/2/users/") for head in heads)
    assert all("Proxy-Authorization: Basic" in head for head in heads)


@pytest.mark.parametrize("host", ["127.0.0.1", "another.invalid"], ids=["unknown", "another's"])
async def test_no_token_goes_to_a_server_with_a_bad_certificate(request, host):
    if host != "127.0.0.1":
        request.getfixturevalue("trusted")
    async with (
        FakeX(small_network()) as fake,
        listening(relay_to(URL(fake.url).port, []), tls_for(host)) as port,
    ):
        with pytest.raises(BadInput, match=r"cannot reach .*certificate verify failed"):
            await crawl_at(f"https://127.0.0.1:{port}")
    assert not fake.requests


@pytest.mark.parametrize("proxy", ["socks5://ann:secret@127.0.0.1:1", "http://ann:secret@:x"])
async def test_an_unusable_proxy_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(BadInput, match="HTTPS_PROXY must be") as raised:
        await crawl_at(f"https://{FAR_HOST}")
    assert "secret" not in str(raised.value)
