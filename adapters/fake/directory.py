"""Ids and handles, as an API would spell them, for accounts that a graph names in any way."""

import re
from itertools import chain, count

from adapters.fake.network import Network, Serials

# Generated ids count up from here: beyond 2^53, and within 63 bits.
_GENERATED = 9_223_372_000_000_000_000
_USABLE_ID = re.compile(r"(?!9223372000)[0-9]{1,19}")
_SHORT_ID = re.compile(r"[0-9]{1,11}")


class Directory:
    """The account 42 keeps its id and is @user42. "George Fox" gets an id and is @George_Fox."""

    def __init__(self, network: Network, *, huge_ids: bool) -> None:
        self._network = network
        self._huge_ids = huge_ids
        self._handles: dict[int, str] = {}
        self._by_handle: dict[str, int] = {}
        if not isinstance(network.ids, Serials):
            for number, name in enumerate(network.ids):
                if not _SHORT_ID.fullmatch(name):
                    self._add_handle(number, name)

    def id(self, number: int) -> str:
        if number < len(self._network) and not self._huge_ids:
            name = self._network.ids[number]
            if _USABLE_ID.fullmatch(name):
                return name
        return str(_GENERATED + number)

    def handle(self, number: int) -> str:
        if number >= len(self._network):
            return f"fan{number}"
        return self._handles.get(number) or f"user{self._network.ids[number]}"

    def by_id(self, account_id: str) -> int | None:
        """A generated id may give a number past the graph's own, as a giant's followers have."""
        if len(account_id) == 19 and re.fullmatch("9223372000[0-9]+", account_id):
            number = int(account_id) - _GENERATED
            return number if self.id(number) == account_id else None
        return self._network.number(account_id)

    def by_handle(self, handle: str) -> int | None:
        handle = handle.lower()
        if (number := self._by_handle.get(handle)) is not None:
            return number
        digits = handle.removeprefix("user")
        return self._network.number(digits) if _SHORT_ID.fullmatch(digits) else None

    def _add_handle(self, number: int, name: str) -> None:
        slug = re.sub("[^A-Za-z0-9]+", "_", name)[:15].strip("_") or "account"
        spellings = chain([slug], (f"{slug[:6]}_{suffix}" for suffix in count(number)))
        handle = next(each for each in spellings if self.by_handle(each) is None)
        self._handles[number] = handle
        self._by_handle[handle.lower()] = number
