import csv
import io
import json
import shutil

import numpy as np
import pytest

from crawler.errors import BadInput
from crawler.report.numbers import read_numbers
from crawler.report.results import RunResults
from tests.support.sampled import sample_into


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return sample_into(tmp_path_factory.mktemp("walk"), method="rw", count=200)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def rewrite(path, change, encoding="utf-8", **dialect):
    with path.open(newline="") as file:
        rows = change(list(csv.reader(file)))
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")]
)
def test_tables_saved_again_by_a_spreadsheet_read_the_same(original, run, encoding, delimiter):
    def as_saved(rows):
        header, *body = ([cell.replace(".", ",") for cell in reversed(row)] for row in rows)
        return [
            ["My sample"],
            [*header, "Notes"],
            *([*row, "café\nau lait"] for row in body),
            [""] * 3,
        ]

    rewrite(run / "samples.csv", as_saved, encoding, delimiter=delimiter)
    rewrite(run / "trace.csv", lambda rows: [rows[0], *sorted(rows[1:], key=lambda row: row[2])])
    saved, clean = RunResults.from_folder(run), RunResults.from_folder(original)
    np.testing.assert_equal(saved.samples, clean.samples)
    np.testing.assert_equal(saved.trace, clean.trace)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5", "12,000", "1.234.567", "3 000"], [5, 12_000, 1_234_567, 3_000]),
        (["5.000", "12.000"], [5, 12]),
        (["5,0", "1.2E+3"], [5, 1_200]),
    ],
)
def test_counts_as_spreadsheets_show_them(cells, expected):
    body = "\n".join(f"{cell};1" for cell in ["followers", *cells]).encode()
    assert read_numbers(body, ["followers"])["followers"].tolist() == expected


def with_cell(column, text):
    return lambda rows: [*rows[:3], [*rows[3][:column], text, *rows[3][column + 1 :]], *rows[4:]]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("samples.csv", lambda rows: rows[:50], "holds 49 rows, but the run made 200"),
        ("samples.csv", lambda rows: rows + rows[1:], "holds 400 rows"),
        ("samples.csv", lambda rows: [row[:4] for row in rows], "no header with .* weight"),
        ("samples.csv", lambda rows: [*rows[:-1], rows[-1][:3]], "line 201 is cut short"),
        ("samples.csv", with_cell(2, "many"), "line 4 has 'many' for followers"),
        ("samples.csv", with_cell(3, "2.5"), "line 4 has '2.5' for following"),
        ("samples.csv", with_cell(4, "0.00"), "line 4 has '0.00' for weight"),
        ("samples.csv", with_cell(4, "inf"), "line 4 has 'inf' for weight"),
        ("trace.csv", lambda rows: rows[::2], "steps are missing"),
    ],
)
def test_a_damaged_table_is_named(run, name, change, message):
    rewrite(run / name, change)
    with pytest.raises(BadInput, match=f"{name}: .*{message}"):
        RunResults.from_folder(run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: json.dumps(manifest | {"format": 99}), "newer pastwalk"),
        (lambda manifest: json.dumps(manifest | {"draws": "many"}), "draws"),
        (lambda manifest: json.dumps(manifest)[:-5], "truncated"),
        (lambda _: '{"name": "an app"}', "not the manifest"),
    ],
)
def test_a_damaged_manifest_is_named(run, change, message):
    path = run / "manifest.json"
    path.write_text(change(json.loads(path.read_text())))
    with pytest.raises(BadInput, match=f"manifest.json: .*{message}"):
        RunResults.from_folder(run)


@pytest.mark.parametrize("name", ["manifest.json", "samples.csv"])
def test_a_missing_file_is_named(run, name):
    (run / name).unlink()
    with pytest.raises(BadInput, match=name):
        RunResults.from_folder(run)
