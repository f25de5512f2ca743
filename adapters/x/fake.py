"""A server that speaks the X API, version 2."""

import re
from functools import partial
from math import floor

from aiohttp import web

from adapters.fake.gate import Cause, Refusal, Window
from adapters.fake.listener import Answer, Route
from adapters.fake.network import Status
from adapters.fake.server import FakeApi, page_size
from crawler.accounts import Side

_PROBLEMS = "https://api.x.com/2/problems/"
_ID, _NAME = re.compile("[0-9]{1,19}"), re.compile("[A-Za-z0-9_]{1,15}")

_UNREADABLE = {
    Status.PRIVATE: ("not-authorized-for-resource", "Authorization Error", "Not authorized to see"),
    Status.SUSPENDED: ("resource-not-found", "Forbidden", "User has been suspended"),
    Status.GONE: ("resource-not-found", "Not Found Error", "Could not find user"),
}
_REFUSED = {
    Cause.BAD_TOKEN: (401, "Unauthorized", "about:blank"),
    Cause.SPENDING_CAP: (402, "CreditsDepleted", _PROBLEMS + "credits"),
    Cause.NO_ROUTE: (404, "Not Found", "about:blank"),
    Cause.RATE_LIMIT: (429, "Too Many Requests", "about:blank"),
}


class FakeX(FakeApi):
    """Each token has its own limit on each endpoint."""

    real_limit = (300, 900)
    needs_token = True

    def id_of(self, number: int) -> str:
        return self.shown.directory.id(number)

    def number_of(self, account_id: str) -> int | None:
        return self.shown.directory.by_id(account_id)

    def handle_of(self, number: int) -> str:
        return self.shown.directory.handle(number)

    def route(self, path: str) -> Route | None:
        match path.split("/")[1:]:
            case ["2", "users", "by", "username", name]:
                return Route("start", "start_by_name", partial(self._user, "username", name))
            case ["2", "users", account_id, "following" | "followers" as side]:
                return Route(side, side, partial(self._list, account_id, Side[side.upper()]))
            case ["2", "users"]:
                return Route("lookup", "lookup", partial(self._users, "ids"))
            case ["2", "users", "by"]:
                return Route("lookup", "lookup_by_name", partial(self._users, "usernames"))
            case ["2", "users", account_id]:
                return Route("start", "start", partial(self._user, "id", account_id))
        return None

    def admit(self, route: Route, token: str | None) -> Window:
        self.gate.check_secret(token, self.limits)
        return self.gate.window(token or "", route.bucket, *self.allowance(), floor(self.now()))

    def quota_headers(self, window: Window, status: int) -> dict[str, str]:  # noqa: ARG002
        return {
            "x-rate-limit-limit": str(window.limit),
            "x-rate-limit-remaining": str(window.remaining),
            "x-rate-limit-reset": str(int(window.reset)),
        }

    def refuse(self, refusal: Refusal) -> Answer:
        if refusal.cause in _REFUSED:
            status, title, kind = _REFUSED[refusal.cause]
            return status, {"title": title, "detail": title, "type": kind, "status": status}
        parameter = refusal.parameter or "pagination_token"
        message = f"The `{parameter}` parameter is not valid"
        return 400, {
            "errors": [{"parameters": {parameter: []}, "message": message}],
            "title": "Invalid Request",
            "detail": "One or more parameters to your request was invalid.",
            "type": _PROBLEMS + "invalid-request",
        }

    def describe(self, number: int, fields: str) -> object:
        shown, handle = self.shown, self.handle_of(number)
        traits = shown.traits(number)
        metrics = {
            "followers_count": shown.count(number, Side.FOLLOWERS),
            "following_count": shown.count(number, Side.FOLLOWING),
            "tweet_count": traits.pop("posts", 0),
        }
        if "created_at" in traits:
            traits["created_at"] = f"{traits['created_at']}T00:00:00.000Z"
        optional = {"protected": shown.status(number) is Status.PRIVATE, "public_metrics": metrics}
        user = {"id": self.id_of(number), "name": handle.capitalize(), "username": handle}
        return user | {name: value for name, value in (traits | optional).items() if name in fields}

    def _list(self, account_id: str, side: Side, request: web.BaseRequest, _: bytes) -> Answer:
        size = page_size(request, "max_results", 100, 1000)
        number = self._find("id", account_id)
        if number is None or self.shown.status(number) is not Status.OPEN:
            return 200, {"errors": [self._problem("id", account_id, number)]}
        members, cursor = self.page(number, side, request.query.get("pagination_token"), size)
        meta = {"result_count": len(members)} | ({"next_token": cursor} if cursor else {})
        users = self.profiles(members, request.query.get("user.fields", ""))
        return 200, {"data": users, "meta": meta} if users else {"meta": meta}

    def _user(self, parameter: str, value: str, request: web.BaseRequest, _: bytes) -> Answer:
        users, errors = self._look_up(parameter, [value], request)
        return 200, {"data": users[0]} if users else {"errors": errors}

    def _users(self, parameter: str, request: web.BaseRequest, _: bytes) -> Answer:
        values = request.query.get(parameter, "").split(",")
        if len(values) > 100:
            raise Refusal(Cause.BAD_PARAMETER, parameter)
        users, errors = self._look_up(parameter, values, request)
        return 200, {name: part for name, part in (("data", users), ("errors", errors)) if part}

    def _look_up(
        self, parameter: str, values: list[str], request: web.BaseRequest
    ) -> tuple[list[object], list[object]]:
        found, errors = [], []
        for value in values:
            number = self._find(parameter, value)
            if number is not None and self.shown.status(number) <= Status.PRIVATE:
                found.append(number)
            else:
                errors.append(self._problem(parameter, value, number))
        return [*self.profiles(found, request.query.get("user.fields", ""))], errors

    def _find(self, parameter: str, value: str) -> int | None:
        by_id = parameter.startswith("id")
        if not (_ID if by_id else _NAME).fullmatch(value):
            raise Refusal(Cause.BAD_PARAMETER, parameter)
        return self.number_of(value) if by_id else self.shown.directory.by_handle(value)

    def _problem(self, parameter: str, value: str, number: int | None) -> object:
        kind, title, detail = _UNREADABLE[self.shown.status(number)]
        return {
            "value": value,
            "detail": f"{detail}: [{value}].",
            "title": title,
            "resource_type": "user",
            "parameter": parameter,
            "resource_id": value,
            "type": _PROBLEMS + kind,
        }
