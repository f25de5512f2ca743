"""The manual, followed literally. Blocks marked `sh` or `python` run, in order, page by page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from adapters.fake.mock import mock_network
from adapters.x.fake import FakeX
from benchmarks.networks import heavy_tailed
from tests.support.fakes import fake_in_thread
from tests.support.programs import require_program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# One interpreter for a page, so that a block may use the names of an earlier one.
RUNNER = """
import subprocess, sys
words, sys.argv = sys.argv[1:], sys.argv[:1]
for language, code in zip(words[::2], words[1::2]):
    if language == "sh":
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    else:
        exec(code)
"""


def name(page):
    return page.name


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=name)
def test_the_examples_run(page, tmp_path):
    words = [word for example in EXAMPLE.findall(page.read_text()) for word in example]
    if any(re.search(r"\bjq ", word) for word in words):
        require_program("jq")
    edges = np.transpose(heavy_tailed(1000, 6, np.random.default_rng(0)))
    np.savetxt(tmp_path / "edges.txt", edges, "%d")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with fake_in_thread(FakeX(mock_network(600))) as fake:
        words = [word.replace("http://127.0.0.1:8000", fake.url) for word in words]
        done = subprocess.run(
            [sys.executable, "-c", RUNNER, *words],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "PASTWALK_TOKEN": "any"},
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_names_every_page():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []
