"""Imports go down the list of packages only."""

import ast
from pathlib import Path

import pytest

import fiberscope

PACKAGES = ["cli", "report", "models", "analysis", "engines", "results", "formats", "task", "logic", "util"]
ROOT = Path(fiberscope.__file__).parent
PUBLIC_NAMES = "the public names"  # they reach every package, so only the command line may use them
LAYERS = [PACKAGES[0], PUBLIC_NAMES, *PACKAGES[1:]]


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            top, package, *_ = [*name.split("."), None]
            if top == "fiberscope":
                yield package if package in PACKAGES else PUBLIC_NAMES


def test_every_form_of_import_is_seen():
    source = "import fiberscope\ndef f():\n  from fiberscope import task, audit\n  import fiberscope.util.clock, os"
    assert list(imported_layers(source)) == [PUBLIC_NAMES, "task", PUBLIC_NAMES, "util"]


def test_these_are_all_the_packages():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(PACKAGES)


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_go_one_way(package):
    upward = {
        (path.relative_to(ROOT).as_posix(), layer)
        for path in (ROOT / package).rglob("*.py")
        for layer in imported_layers(path.read_text("utf-8"))
        if LAYERS.index(layer) < LAYERS.index(package)
    }
    assert not upward
