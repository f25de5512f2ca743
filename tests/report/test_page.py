import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import crawler
from adapters.fake.mock import mock_network
from adapters.x.fake import FakeX
from crawler.cli.main import run
from crawler.report.comparison import Comparison
from crawler.report.page import render_report
from crawler.report.results import RunResults
from tests.support.fakes import fake_in_thread
from tests.support.programs import require_program
from tests.support.sampled import sample_into, write_network

HOSTILE = "</th><script>document.title='run'</script><img src=//127.0.0.1:9/x>{{7*7}}" + "W" * 90


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "edges.txt")


def text_of(folder):
    page = crawler.write_report(folder).read_text()
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {"method": "cftp", "count": 250},
            ["not exactly uniform", "few unread links", "against the horizon", "Hill curve"],
            ["Extremal index", "A uniform sample"],
        ),
        (
            {"method": "nbrw", "count": 600},
            ["weighted by the inverse", "bias was not measured", "First hitting time", "Gelman"],
            ["Measured bias"],
        ),
        ({"method": "mh", "count": 50}, ["Metropolis-Hastings walk"], ["weighted", "Hill"]),
        (
            {"method": "paper", "count": 5, "states": 2},
            ["draws are approximate", "against the horizon", "too little data"],
            ["Measured bias", "95% interval"],
        ),
        ({"method": "bfs", "count": 250}, ["not a probability sample"], ["95%", "Hill"]),
    ],
    ids=lambda value: value["method"] if isinstance(value, dict) else "",
)
def test_each_method_claims_only_what_it_can(tmp_path, network, settings, said, unsaid):
    text = text_of(sample_into(tmp_path, graph=network, **settings))
    assert [phrase for phrase in [*said, "All 3,000 accounts"] if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []


def test_only_a_run_that_listed_everyone_is_called_exact(tmp_path):
    (tmp_path / "path.txt").write_text("1 2\n2 3\n")
    text = text_of(sample_into(tmp_path, graph=tmp_path / "path.txt", count=250))
    assert "A uniform sample of 250 accounts" in text
    assert "are exactly uniform" in text


def test_an_estimate_shows_its_figures(tmp_path, network):
    result = crawler.estimate(graph=network, max_requests=1500, out=tmp_path, seed=1)
    accounts = result.estimates["accounts"]
    row = "Number of accounts {value:,.0f} {low:,.0f} to {high:,.0f}".format(**accounts)
    text = text_of(tmp_path)
    assert row in text
    assert "Degree distribution" in text
    assert "random-walk tours" in text


def test_an_unfinished_run_says_so_and_offers_no_methods(capsys, tmp_path, network):
    with pytest.raises(crawler.BudgetSpent):
        sample_into(tmp_path, graph=network, count=1000, max_requests=40)
    assert run(["report", str(tmp_path / "run")]) == 0
    assert capsys.readouterr().out == f"{tmp_path / 'run' / 'report.html'}\n"
    text = text_of(tmp_path / "run")
    assert "This run has not finished. It stopped at its budget." in text
    assert "We drew" not in text


def test_a_folder_without_a_run_gets_one_line(capsys, tmp_path):
    assert run(["report", str(tmp_path)]) == 2
    assert "no manifest.json" in capsys.readouterr().err


def test_results_in_memory_give_the_folders_page_from_any_thread(tmp_path, network):
    result = crawler.sample(graph=network, count=100, out=tmp_path, seed=1)
    with ThreadPoolExecutor(3) as threads:
        pages = set(threads.map(render_report, [RunResults.from_files(result.files())] * 3))
    assert pages == {crawler.write_report(tmp_path).read_text()}


@pytest.fixture
def hostile_page(tmp_path):
    network = mock_network(1500)
    network.traits["location"] = np.array([HOSTILE, "Oslo\u202e"] * 750, object)
    with fake_in_thread(FakeX(network)) as fake:
        job = {"api": "x", "url": fake.url, "token": "t", "start": "1", "store": ":memory:"}
        crawler.sample(
            **job, count=250, tolerance=0.1, where="verified=false", out=tmp_path, seed=1
        )
    truth = {"Mean followers": 8.5, "Share with 10 or more followers": 0.25}
    guess = {"Mean followers": 30, "Share with 10 or more followers": 0.5}
    comparison = Comparison(truth, {"pastwalk": truth, "Breadth-first": guess})
    return crawler.write_report(tmp_path, comparison=comparison)


def test_in_a_browser_it_fits_fetches_nothing_and_keeps_text_as_text(hostile_page):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require_program("chromium", "chromium-browser", "google-chrome")
        )
        # The page's own policy is switched off, so that escaping alone has to hold.
        page = browser.new_page(bypass_csp=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(hostile_page.as_uri())
        text = page.inner_text("body")
        for width in 1280, 360:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            plots = [svg.bounding_box() for svg in page.locator("figure svg").all()]
            assert len(plots) >= 5
            assert all(box["width"] > 300 and box["height"] > 200 for box in plots)
        assert requests == [hostile_page.as_uri()]
        assert page.locator("script, img").count() == 0
    assert HOSTILE in text
    assert "\u202e" not in text
    assert "Where verified=false" in text
    assert re.search(r"Mean followers\s+8\.50\s+8\.50 \+0%\s+30\.0 3\.5 times", text)
