import pytest

from adapters.fake.network import Network
from adapters.x.fake import FakeX
from tests.support.fakes import fake_in_thread
from tests.support.runs import TOKEN, graph_of, samples, sparse_pairs, succeed, write_edges

SIZE = 600
DRAWS = {"start": 1, "count": 40, "seed": 7}


@pytest.fixture(autouse=True)
def own_folder_and_token(private_environment, monkeypatch, tmp_path):  # noqa: ARG001
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASTWALK_TOKEN", TOKEN)


def small_x():
    return fake_in_thread(FakeX(Network(graph_of(sparse_pairs(SIZE)))))


@pytest.fixture
def fake():
    with small_x() as server:
        yield server


@pytest.fixture
def job(fake):
    return {"api": "x", "url": fake.url, "out": "run", **DRAWS}


@pytest.fixture
def graph_job(tmp_path):
    return {"graph": write_edges(tmp_path / "edges.txt", sparse_pairs(SIZE)), "out": "run", **DRAWS}


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The samples.csv of `job`, and its number of requests."""
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "token").write_text(TOKEN)
    private = {"store": folder / "store.db", "token_file": folder / "token"}
    with small_x() as server:
        succeed("sample", api="x", url=server.url, out=folder, **private, **DRAWS)
    return samples(folder), server.requests.total()


@pytest.fixture(params=["sqlite", "redis"])
def store(request):
    return "store.db" if request.param == "sqlite" else request.getfixturevalue("redis_server").url
