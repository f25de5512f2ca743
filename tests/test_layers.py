"""Imports between packages run one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each may import those before it. Packages in one group may not import each other.
LAYERS = [
    {"errors", "arrays"},
    {"accounts", "settings"},
    {"supply"},
    {"graphs", "analysis", "store"},
    {"sampling", "fetching", "report"},
    {"jobs"},
    {"service", "__init__"},
    {"cli"},
    {"__main__"},
    {"adapters"},
]
RANK = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}
SIDE_EFFECTS = {"aiohttp", "asyncio", "datetime", "os", "pathlib", "random", "socket", "time"}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def package_of(name):
    top, second = [*name.split("."), ""][:2]
    if top == "crawler":
        return second if second in RANK else "__init__"
    return top if top == "adapters" else None


def upward_imports(package, source):
    others = {package_of(name) for name in imports(source)} - {None, package}
    return {other for other in others if RANK[other] >= RANK[package]}


def test_no_package_imports_one_above_or_beside_it():
    found = {
        path: upward_imports(path.relative_to(ROOT).parts[1].removesuffix(".py"), path.read_text())
        for path in (ROOT / "crawler").rglob("*.py")
    }
    assert len(found) > 50
    assert {path: wrong for path, wrong in found.items() if wrong} == {}


def test_the_check_sees_an_import_inside_a_function():
    source = "def load():\n    from adapters.x import client\n    from crawler import jobs, arrays"
    assert upward_imports("store", source) == {"adapters", "jobs"}


@pytest.mark.parametrize("package", ["sampling", "analysis"])
def test_methods_use_no_io_and_no_clock(package):
    sources = (path.read_text() for path in (ROOT / "crawler" / package).rglob("*.py"))
    used = {name.partition(".")[0] for source in sources for name in imports(source)}
    assert "numpy" in used
    assert used & SIDE_EFFECTS == set()
