"""A store that lasts as long as its process, for replays and graph files."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence

from crawler.store.location import MEMORY
from crawler.store.protocol import ANYTHING, Address, Documents, Histories, Record, Store


class MemoryStore(Store):
    location = MEMORY

    def __init__(self) -> None:
        self._scopes: defaultdict[str, Histories] = defaultdict(dict)
        self._documents: dict[str, bytes] = {}

    async def get(
        self, scope: str, addresses: Sequence[Address], since: float
    ) -> list[Record | None]:
        histories = self._scopes[scope]
        return [_oldest(histories.get(address, ()), since) for address in addresses]

    async def put(
        self, scope: str, records: Mapping[Address, Record], since: float
    ) -> dict[Address, Record]:
        earlier = {}
        for address, record in records.items():
            history = self._scopes[scope].setdefault(address, [])
            if found := _oldest(history, since):
                earlier[address] = found
            else:
                history.append(Record(max(record.fetched_at, since), record.body))
        return earlier

    async def documents(self, names: Sequence[str]) -> list[bytes | None]:
        return [self._documents.get(name) for name in names]

    async def document_names(self, prefix: str) -> list[str]:
        return sorted(name for name in self._documents if name.startswith(prefix))

    async def write_documents(self, documents: Documents, expected: Documents = ANYTHING) -> bool:
        if any(self._documents.get(name) != body for name, body in expected.items()):
            return False
        for name, body in documents.items():
            if body is None:
                self._documents.pop(name, None)
            else:
                self._documents[name] = body
        return True

    async def scopes(self) -> list[str]:
        return sorted(scope for scope, histories in self._scopes.items() if histories)

    async def scan(self, scope: str) -> AsyncIterator[Histories]:
        yield {address: list(history) for address, history in self._scopes[scope].items()}

    async def delete(self, scope: str, versions: Sequence[tuple[Address, float]]) -> None:
        histories = self._scopes[scope]
        for address, date in versions:
            if kept := [old for old in histories.pop(address, ()) if old.fetched_at != date]:
                histories[address] = kept

    async def compact(self, *, erase: bool = False) -> None:
        pass

    async def size(self) -> int:
        histories = (history for scope in self._scopes.values() for history in scope.values())
        records = sum(len(record.body) for history in histories for record in history)
        return records + sum(map(len, self._documents.values()))

    async def close(self) -> None:
        pass


def _oldest(history: Sequence[Record], since: float) -> Record | None:
    for record in history:
        if record.fetched_at >= since:
            return record
    return None
