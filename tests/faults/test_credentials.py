"""Tokens that expire, are revoked or run out of credit, and where a token may go."""

import pytest

from adapters.fake.mock import mock_network
from adapters.fake.network import Status
from adapters.fake.options import Faults, Limits
from crawler import BadInput, BudgetSpent, PastwalkError
from tests.support.engine import TOKEN

pytestmark = pytest.mark.looptime

SIZE = 150
LOGIN = {"identifier": "ann.test"}
only_bluesky = pytest.mark.parametrize("service", ["bluesky"], indirect=True)


def samples(result):
    return result.files()["samples.csv"]


def assert_no_secret_is_kept(service, fake):
    secrets = {TOKEN} | {call.token for call in fake.log if call.token}
    for path in service.folder.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert not any(secret.encode() in content for secret in secrets), path


@pytest.mark.parametrize(
    ("fault", "error", "reason"),
    [
        ({"revoke_after": 60}, PastwalkError, "credentials"),
        ({"spending_cap": 500}, BudgetSpent, "credit"),
    ],
)
async def test_a_stop_names_its_reason_and_marks_no_account_dead(service, fault, error, reason):
    async with service.fake(mock_network(SIZE), None, Faults(**fault)) as fake:
        with pytest.raises(error, match=reason) as stopped:
            await service.sample(fake, "run", **LOGIN)
        assert type(stopped.value) is error
        assert reason in (service.folder / "run/manifest.json").read_text()

        fake.faults = Faults()
        fake.gate.restore()
        resumed = await service.sample(fake, "run", record=service.folder / "fixture", **LOGIN)
        clean = await service.sample(fake, **LOGIN)
    assert samples(resumed) == samples(clean)
    assert resumed.manifest["left_out"] == clean.manifest["left_out"]
    assert_no_secret_is_kept(service, fake)


async def test_a_wrong_token_is_bad_input(service):
    async with service.fake(mock_network(SIZE), Limits(token=("another",))) as fake:
        with pytest.raises(BadInput, match="credentials"):
            await service.sample(fake, **LOGIN)
    assert fake.requests.total() == 1


@only_bluesky
async def test_all_requests_share_each_refresh_of_a_session(service):
    async with service.fake(mock_network(SIZE), Limits(latency=2)) as fake:
        clean = await service.sample(fake, **LOGIN)
        fake.requests.clear()
        fake.faults, began = Faults(token_lifetime=7), fake.now()
        result = await service.sample(fake, **LOGIN)
        lifetimes = (fake.now() - began) / 7
    assert samples(result) == samples(clean)
    assert fake.requests["login"] == 1
    assert 2 <= fake.requests["refresh"] <= lifetimes
    assert_no_secret_is_kept(service, fake)


@only_bluesky
async def test_a_refused_refresh_leads_to_a_new_login(service):
    async with service.fake(mock_network(SIZE)) as fake:
        fake.after(50, fake.gate.expire_sessions)
        fake.after(50, lambda: fake.gate.expire_sessions("refresh"))
        result = await service.sample(fake, **LOGIN)
    assert result.manifest["status"] == "done"
    assert (fake.requests["login"], fake.requests["refresh"]) == (2, 1)


@only_bluesky
async def test_sessions_that_never_work_do_not_spend_all_of_the_days_logins(service):
    async with service.fake(mock_network(SIZE), None, Faults(token_lifetime=0)) as fake:
        with pytest.raises(PastwalkError) as stopped:
            await service.sample(fake, max_requests=500, **LOGIN)
    assert not isinstance(stopped.value, BudgetSpent)
    assert fake.requests.total() < 50


@only_bluesky
async def test_an_opt_out_is_honoured_without_a_login_and_no_token_is_sent(service):
    network = mock_network(40)
    network.set_status(7, Status.PRIVATE)
    async with service.fake(network) as fake:
        anonymous = await service.sample(fake, count=600, contact="ann@example.org")
        assert {call.token for call in fake.log} == {None}
        assert all("pastwalk" in c.user_agent and "ann@" in c.user_agent for c in fake.log)
        kept = b"".join(path.read_bytes() for path in service.folder.glob("*.db*"))
        assert fake.handle_of(0).encode() in kept
        assert fake.handle_of(7).encode() not in kept
        with pytest.raises(BadInput, match="opted out"):
            await service.sample(fake, start=fake.handle_of(7))
        logged_in = await service.sample(fake, count=600, **LOGIN)
    for result, private in ((anonymous, False), (logged_in, True)):
        numbers = {fake.number_of(draw.id) for draw in result.draws}
        assert numbers == set(network.population(0, private=private))


async def test_a_token_does_not_follow_a_redirect(service):
    network = mock_network(SIZE)
    async with service.fake(network) as elsewhere, service.fake(network) as fake:
        clean = await service.sample(fake, **LOGIN)
        fake.faults = Faults(redirect=elsewhere.url)
        with pytest.raises(BadInput, match="redirect"):
            await service.sample(fake, **LOGIN)

        fake.faults = Faults()
        fake.after(40, lambda: setattr(fake, "faults", Faults(redirect=elsewhere.url)))
        fake.after(90, lambda: setattr(fake, "faults", Faults()))
        assert samples(await service.sample(fake, **LOGIN)) == samples(clean)
    assert not elsewhere.log


async def test_a_reply_past_the_size_limit_is_refused(service):
    async with service.fake(mock_network(SIZE), None, Faults(oversized=1)) as fake:
        with pytest.raises(BadInput, match="over the limit"):
            await service.sample(fake)
