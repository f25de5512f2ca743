import pytest

from tests.support.fakes import FAKES


@pytest.fixture(params=FAKES)
def api(request):
    """X has counts in its lists and a bucket for each endpoint. Bluesky has neither."""
    return FAKES[request.param]
