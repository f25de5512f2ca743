"""A folder holds one run, and nothing in it is ever overwritten or mixed with another."""

import csv
import io
import json
from pathlib import Path

import pytest

from adapters.fake.mock import mock_network
from adapters.x.fake import FakeX
from crawler.jobs.tables import to_csv
from tests.support.fakes import fake_in_thread
from tests.support.runs import contents, manifest, pastwalk, rows, samples, succeed


def assert_refused(options, reason, command="sample"):
    before = contents("run")
    outcome = pastwalk(command, **options)
    assert outcome.status == 2
    assert reason in outcome.complaint
    assert contents("run") == before


def test_a_higher_count_extends_the_run_at_its_tolerance(graph_job):
    succeed("sample", **graph_job)
    first, tolerance = samples("run"), manifest("run")["tolerance"]
    succeed("sample", **graph_job | {"count": 100_000}, plan=True)
    succeed("sample", **graph_job | {"count": 400, "seed": None}, concurrency=3)
    assert samples("run").startswith(first)
    assert len(rows("run")) == manifest("run")["draws"] == 400
    assert manifest("run")["tolerance"] == tolerance


@pytest.mark.parametrize("budget", [None, 50], ids=["finished", "unfinished"])
def test_other_settings_are_refused(graph_job, budget):
    pastwalk("sample", **graph_job, max_requests=budget)
    for change, reason in [
        ({"seed": 8}, "seed 7, not seed 8"),
        ({"start": 2}, "start 1, not start 2"),
        ({"method": "mh"}, "method cftp"),
        ({"tolerance": 0.05}, "tolerance"),
        ({"max_pages": 5}, "max-pages"),
        ({"count": 39}, "can only be raised"),
        ({"store": "other.db"}, "not in the store"),
    ]:
        assert_refused(graph_job | change, reason)
    assert_refused(graph_job | {"count": None, "max_requests": 500}, "command sample", "estimate")
    with graph_job["graph"].open("a") as edges:
        edges.write("599 600\n")
    assert_refused(graph_job, "edge list")


def test_a_report_that_the_run_has_outgrown_is_named(graph_job):
    succeed("sample", **graph_job)
    succeed("report", "run")
    assert "out of date" not in succeed("sample", **graph_job).out
    assert "report.html is now out of date" in succeed("sample", **graph_job | {"count": 80}).out


def test_logs_never_go_into_the_edge_list(graph_job):
    edges = graph_job["graph"].read_bytes()
    assert "--log" in pastwalk("sample", **graph_job, log="edges.txt").complaint
    assert graph_job["graph"].read_bytes() == edges


def test_another_host_is_refused(job):
    assert pastwalk("sample", **job, max_requests=5).status == 3
    assert_refused(job | {"url": job["url"].replace("127.0.0.1", "localhost")}, "another host")


@pytest.mark.parametrize("name", ["samples.csv", "manifest.json", "estimates.json"])
def test_someone_elses_files_stay(graph_job, name):
    Path("run").mkdir()
    Path("run", name).write_text('{"name": "mine"}')
    assert_refused(graph_job, "no manifest of a pastwalk run")


def test_a_newer_manifest_is_refused(graph_job):
    succeed("sample", **graph_job)
    Path("run/manifest.json").write_text(json.dumps({"format": 2, "id": "renamed"}))
    assert_refused(graph_job, "newer pastwalk")


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b",note\n"),
        lambda text: text + b"1,added,2,3\n",
    ],
    ids=["saved again", "a column added", "a row added"],
)
@pytest.mark.parametrize("count", [40, 60])
def test_an_edited_table_stays_until_it_is_moved_away(graph_job, edit, count):
    succeed("sample", **graph_job)
    original = samples("run")
    Path("run/samples.csv").write_bytes(edit(original))
    assert_refused(graph_job | {"count": count}, "has changed")
    Path("run/samples.csv").rename("mine.csv")
    succeed("sample", **graph_job | {"count": count})
    assert samples("run").startswith(original)


def test_a_store_that_lost_its_last_writes_catches_up_with_the_folder(graph_job):
    graph_job |= {"count": 200, "tolerance": 0.3, "store": "store.db"}
    succeed("sample", **graph_job, plan=True)
    backup = Path("store.db").read_bytes()
    succeed("sample", **graph_job)
    whole = samples("run")
    Path("store.db").write_bytes(backup)
    succeed("sample", **graph_job)
    assert samples("run") == whole


def test_a_run_whose_reads_were_pruned_stays_but_cannot_grow(fake, job):
    job["count"] = 3
    succeed("sample", **job)
    requests = fake.requests.total()
    succeed("cache", "prune", older_than="0.001s")
    succeed("sample", **job)
    assert_refused(job | {"count": 4}, "no longer holds")
    assert_refused(job | {"record": "fixture"}, "no longer holds")
    assert fake.requests.total() == requests


def test_a_mistyped_start_leaves_nothing_in_the_way(graph_job):
    assert pastwalk("sample", **graph_job | {"start": "nobody"}).status == 2
    assert not Path("run").exists()
    succeed("sample", **graph_job)


def test_profile_fields_follow_the_fixed_columns():
    with fake_in_thread(FakeX(mock_network(200))) as fake:
        succeed("sample", api="x", url=fake.url, start=1, count=5, seed=1, out="run")
    columns = list(rows("run")[0])
    assert columns[:4] == ["id", "handle", "followers", "following"]
    assert {"verified", "location"} < set(columns)


def cells(row, delimiter=","):
    text = to_csv([row], list(row)).decode()
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))[1:]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text",
    ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\t=1", 'a;"=1'],
)
def test_no_cell_is_a_formula(text, delimiter):
    read = [cell for row in cells({"id": text, "name": text}, delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in read)


@pytest.mark.parametrize(
    "spelling", ["9007199254740993", "007", "-5", "@ann", "did:plc:a", "Zoë, Jr"]
)
def test_a_harmless_id_keeps_its_spelling(spelling):
    assert cells({"id": spelling, "followers": -1}) == [[spelling, "-1"]]
