"""The examples in the README and the manual run, and show what the product prints."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import fiberscope
from fiberscope.cli.main import main

ROOT = Path(__file__).parent.parent


def blocks(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    found = [
        (page.name, text)
        for page in pages
        for text in re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    assert found
    return [pytest.param(text, id=name) for name, text in found]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_example(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("text", blocks("toml"))
def test_task_file_example(text, write):
    assert fiberscope.count(write("task.toml", text)).admissible.exact


@pytest.mark.parametrize("transcript", blocks("console"))
def test_console_example(transcript, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    command, shown = transcript.split("\n", 1)
    assert main(shlex.split(command.removeprefix("$ fiberscope "))) == 0
    printed = capsys.readouterr().out
    assert re.fullmatch(".*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n", shown))), printed, re.S), printed


def test_the_walkthrough(capsys):
    runpy.run_path(str(ROOT / "examples" / "xor_walkthrough.py"))
    assert "7. Two admissible bijections" in capsys.readouterr().out
