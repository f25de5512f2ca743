"""Calls from this process, with its login. No credential gets into an outcome."""

import asyncio

from crawler.fetching import adapter
from crawler.fetching.adapter import Page, Reply, ReplyError, Session
from crawler.fetching.calls import LOGIN, Call, Outcome, Problem
from crawler.fetching.site import Site
from crawler.fetching.wire import Wire

# Sessions in a row that never got an answer. Services allow few logins in a day.
_MOST_IDLE_LOGINS = 4
_PROBLEMS = {
    adapter.RateLimited: Problem.RATE_LIMITED,
    adapter.TokenExpired: Problem.TRY_AGAIN,
    adapter.CursorExpired: Problem.CURSOR_EXPIRED,
    adapter.AccessDenied: Problem.ACCESS_DENIED,
    adapter.SpendingCap: Problem.SPENDING_CAP,
    ReplyError: Problem.FAULT,
}


class HttpSender:
    def __init__(self, site: Site, timeout: float) -> None:
        self._site = site
        self._adapter = site.adapter
        self._wire = Wire(site, timeout)
        self._session: Session | None = None
        self._logs_in = self._login_due = self._adapter.login_request(None) is not None
        self._idle_logins = 0
        self._logging_in = asyncio.Lock()
        self._last_login = Outcome(LOGIN)

    async def aclose(self) -> None:
        await self._wire.aclose()

    async def send(self, call: Call) -> Outcome:
        if self._login_due and (login := await self._share_login()):
            return login
        outcome, session = Outcome(call.request.endpoint), self._session
        try:
            bearer = session.access if session else self._site.token
            reply = await self._wire.exchange(call.request, bearer, outcome)
            outcome.quota = self._adapter.quota(reply)
            outcome.page = self._parse(call, reply)
            self._idle_logins = 0
        except ReplyError as error:
            self._explain(error, outcome)
            if isinstance(error, adapter.TokenExpired):
                if not self._logs_in:
                    outcome.problem = Problem.ACCESS_DENIED
                elif self._session is session:
                    self._login_due = True
        return outcome

    async def _share_login(self) -> Outcome | None:
        """The first caller logs in, in place of its call. The others go on, or share a failure."""
        before = self._last_login
        async with self._logging_in:
            last = self._last_login
            if not self._login_due:
                return None
            if last is not before:
                return Outcome(LOGIN, problem=last.problem, message=last.message, sent=False)
            self._last_login = await self._log_in()
            return self._last_login

    async def _log_in(self) -> Outcome:
        request = self._adapter.login_request(self._session)
        if request is None or self._idle_logins >= _MOST_IDLE_LOGINS:
            self._idle_logins, message = 0, "the server takes none of the sessions that it gives"
            return Outcome(LOGIN, problem=Problem.ACCESS_DENIED, message=message, sent=False)
        outcome = Outcome(request.endpoint, problem=Problem.TRY_AGAIN)
        try:
            self._session = self._adapter.parse_login(
                await self._wire.exchange(request, None, outcome)
            )
            self._login_due = False
            self._idle_logins += 1
        except ReplyError as error:
            self._explain(error, outcome)
            if isinstance(error, adapter.TokenExpired):
                self._session = None
        return outcome

    def _parse(self, call: Call, reply: Reply) -> Page:
        if call.kind == "list":
            return self._adapter.parse_list(reply)
        if call.kind == "lookup":
            return Page(self._adapter.parse_lookup(call.account_ids, reply))
        return Page([self._adapter.parse_start(reply)])

    def _explain(self, error: ReplyError, outcome: Outcome) -> None:
        problem = next(problem for kind, problem in _PROBLEMS.items() if isinstance(error, kind))
        outcome.problem = problem if outcome.sent else Problem.UNREACHABLE
        # A server may echo what it was sent. A token too short to be one would match plain words.
        message, session = str(error), self._session or Session("")
        for secret in (self._site.token, session.access, session.refresh):
            if secret and len(secret) >= 6:
                message = message.replace(secret, "[secret]")
        outcome.message = "".join(filter(str.isprintable, " ".join(message.split())))[:300]
