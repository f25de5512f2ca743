from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.redis_server"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path):
    """Keep tests away from the user's own store and credentials."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for name in ("PASTWALK_TOKEN", "PASTWALK_IDENTIFIER", "PASTWALK_CONTACT", "PASTWALK_STORE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def real_graphs():
    folder = Path(__file__).parents[2] / "shared" / "graphs"
    if not folder.is_dir():
        pytest.skip("the real graphs are not in ../shared/graphs")
    return folder
