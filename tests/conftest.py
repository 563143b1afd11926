import pytest

from fiberscope.logic.diagrams import compiler, diagram
from fiberscope.task import support
from fiberscope.util.errors import TooLarge


@pytest.fixture
def unlisted(monkeypatch):
    """Conditional supports stay conditions, as they do when they are too large to list."""
    monkeypatch.setattr(support, "_MOST_LISTED", 0)
    monkeypatch.setattr(support, "_SAMPLED", 2)


@pytest.fixture
def no_diagrams(monkeypatch, unlisted):
    """No two diagrams can be combined, as with knowledge that is too large for them."""

    def refuse(self, entries):
        raise TooLarge("no diagram is allowed")

    monkeypatch.setattr(compiler, "compiled", {})
    monkeypatch.setattr(diagram.EntryBudget, "spend", refuse)


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return str(tmp_path / name)

    return write_file


@pytest.fixture(autouse=True)
def terminal_width(monkeypatch):
    """Reports wrap at the same places in any terminal, and in pytest's workers."""
    monkeypatch.setenv("COLUMNS", "110")
