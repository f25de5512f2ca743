"""What every fake API does with a request: admit it, charge for it, page and describe."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

import msgspec
from aiohttp import web

from adapters.fake.gate import Cause, Refusal, Window
from adapters.fake.listener import Answer, Listener, Route
from adapters.fake.shown import Shown
from crawler.accounts import Side

_MOST_RENDERED = 500_000


class FakeApi(Listener):
    """A subclass spells one API's routes, bodies and errors.

    Attributes:
        real_limit: The real service's requests in a window, and the window's seconds.
        needs_token: Whether it refuses anonymous calls.
    """

    real_limit: ClassVar[tuple[int, int]]
    needs_token: ClassVar[bool]
    _rendered_for: tuple[Shown, int] | None = None

    @abstractmethod
    def id_of(self, number: int) -> str: ...

    @abstractmethod
    def number_of(self, account_id: str) -> int | None: ...

    @abstractmethod
    def handle_of(self, number: int) -> str: ...

    @abstractmethod
    def admit(self, route: Route, token: str | None) -> Window:
        """Check the credentials, and find the window that this request is charged to."""

    @abstractmethod
    def quota_headers(self, window: Window, status: int) -> dict[str, str]: ...

    @abstractmethod
    def refuse(self, refusal: Refusal) -> Answer: ...

    @abstractmethod
    def describe(self, number: int, fields: str) -> object:
        """An account's profile, with the fields that were asked for."""

    def profiles(self, numbers: list[int], fields: str) -> list[msgspec.Raw]:
        self.entries += len(numbers)
        return list(map(self.renderer(fields), numbers))

    def renderer(self, fields: str) -> Callable[[int], msgspec.Raw]:
        """`describe` as JSON, which is kept for as long as nothing changes."""
        if self._rendered_for != (self.shown, self.network.version):
            self._rendered_for = (self.shown, self.network.version)
            self._renderers = lru_cache(4)(self._new_renderer)
        return self._renderers(fields)

    def page(
        self, number: int, side: Side, cursor: str | None, size: int
    ) -> tuple[list[int], str | None]:
        size = min(size, self.limits.page_size or size)
        return self.pager.page(self.shown, number, side, cursor, size)

    def allowance(self) -> tuple[int, int]:
        """The requests in a window, and its seconds."""
        limits = self.limits
        return self.real_limit if limits.real_limits else (limits.limit, limits.window)

    def _new_renderer(self, fields: str) -> Callable[[int], msgspec.Raw]:
        @lru_cache(_MOST_RENDERED)
        def render(number: int) -> msgspec.Raw:
            return msgspec.Raw(msgspec.json.encode(self.describe(number, fields)))

        return render

    def respond(
        self, request: web.BaseRequest, body: bytes, route: Route | None, token: str | None
    ) -> web.Response:
        window = None
        try:
            if route is None:
                raise Refusal(Cause.NO_ROUTE)  # noqa: TRY301
            window = self.admit(route, token)
            self._charge(window)
            status, answer = route.answer(request, body)
        except Refusal as refusal:
            status, answer = self.refuse(refusal)
        headers = self.quota_headers(window, status) if window and self.limits.headers else {}
        headers["Content-Type"] = "application/json; charset=utf-8"
        return web.Response(status=status, headers=headers, body=msgspec.json.encode(answer))

    def _charge(self, window: Window) -> None:
        faults = self.faults
        window.used += 1 + self._luck.happens(faults.shared_limit)
        if window.used > window.limit:
            raise Refusal(Cause.RATE_LIMIT)
        if faults.spending_cap is not None and self.entries >= faults.spending_cap:
            raise Refusal(Cause.SPENDING_CAP)


def page_size(request: web.BaseRequest, parameter: str, default: int, most: int) -> int:
    text = request.query.get(parameter, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= most):
        raise Refusal(Cause.BAD_PARAMETER, parameter)
    return int(text)
