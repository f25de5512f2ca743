"""The least that can drive an adapter: no retries, no cache and no pacing to hide its mistakes."""

from collections.abc import Sequence

from aiohttp import ClientSession
from yarl import URL

from crawler.accounts import Profile, Side
from crawler.fetching.adapter import Adapter, Credentials, Page, Reply, Request, Session


class Caller:
    def __init__(
        self, kind: type[Adapter], credentials: Credentials, http: ClientSession, url: str
    ) -> None:
        self.adapter = kind(credentials)
        self.session: Session | None = None
        self._token = None if self.adapter.service.anonymous else credentials.token
        self._http, self._url = http, url

    async def send(self, request: Request) -> Reply:
        token = request.bearer or (self.session.access if self.session else self._token)
        url = URL(self._url + request.path, encoded=True).with_query(list(request.query))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        call = self._http.request(request.method, url, headers=headers, json=request.json)
        async with call as response:
            return Reply(response.status, response.headers, await response.read())

    async def log_in(self) -> None:
        """Log in or refresh the session, if the adapter has one."""
        if request := self.adapter.login_request(self.session):
            self.session = self.adapter.parse_login(await self.send(request))

    async def start(self, typed: str) -> Profile:
        return self.adapter.parse_start(await self.send(self.adapter.start_request(typed)))

    async def look_up(self, account_ids: Sequence[str]) -> list[Profile]:
        reply = await self.send(self.adapter.lookup_request(account_ids))
        return self.adapter.parse_lookup(account_ids, reply)

    async def page(self, account_id: str, side: Side, cursor: str | None = None) -> Page:
        request = self.adapter.list_request(account_id, side, cursor)
        return self.adapter.parse_list(await self.send(request))

    async def whole_list(self, account_id: str, side: Side) -> list[Profile]:
        pages = [await self.page(account_id, side)]
        while pages[-1].cursor:
            pages.append(await self.page(account_id, side, pages[-1].cursor))
        return [entry for page in pages for entry in page.entries]
