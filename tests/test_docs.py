"""The examples in the README and the manual run, and show what the product prints."""

import csv
import random
import re
import runpy
import shlex
from pathlib import Path

import pytest

import fiberscope
from fiberscope.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SET_UP = ("python3 -m venv", "python3 check.py", "pip install")  # test_packaging.py runs the first, and CI the others


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))


def blocks(language):
    found = [
        pytest.param(text, id=page_id(page)) for page in PAGES for kind, text in blocks_of(page) if kind == language
    ]
    assert found
    return found


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_no_example_is_of_a_kind_that_is_not_run():
    assert {kind for page in PAGES for kind, _ in blocks_of(page)} == {"python", "toml", "console", "sh"}


@pytest.mark.parametrize("code", blocks("python"))
def test_python_example(code):
    assert "assert" in code
    names = {}
    exec(code, names)
    for name in names:
        if name.startswith("test_"):
            names[name]()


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


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def cases_like_derm7pt():
    choose, concepts = random.Random(0).choice, fiberscope.load("derm7pt").concepts
    return [{"case_num": n, **{c.name: choose(c.values) for c in concepts}, "derm": f"{n}.jpg"} for n in range(1, 301)]


@pytest.mark.parametrize("page", [p for p in PAGES if "sh" in dict(blocks_of(p))], ids=page_id)
def test_shell_examples(page):
    """A page's commands run in order, in one folder."""
    cases = cases_like_derm7pt()
    write_rows("meta.csv", cases)
    for line in "".join(text for kind, text in blocks_of(page) if kind == "sh").splitlines():
        words = shlex.split(line, comments=True)
        if line.startswith("# fill in"):
            sheet = Path(line.split()[-1])
            rows = csv.DictReader(sheet.read_text("utf-8").splitlines())
            write_rows(sheet, [row | cases[int(row["case_num"]) - 1] for row in rows])
        elif words[0] == "fiberscope":
            assert main(words[1:]) == 0, line
        elif line.startswith("python examples/"):
            runpy.run_path(str(ROOT / words[1]))
        else:
            assert line.startswith(SET_UP), f"nothing runs this line: {line}"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], anchor


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_a_page_is_short_and_can_be_found(page):
    assert len(re.findall(r"\S*\w\S*", page.read_text("utf-8"))) <= 2000
    assert page.name == "README.md" or f"({page_id(page)}" in (ROOT / "README.md").read_text("utf-8")


def test_the_readme_ends_with_the_intended_model(capsys):
    runpy.run_path(str(ROOT / "examples" / "ground_digits.py"))
    before, annotated, after = capsys.readouterr().out.splitlines()
    assert "intended" not in before
    assert annotated.endswith("settled: True.")
    assert after.endswith("verdict intended.")


def test_the_walkthrough(capsys):
    runpy.run_path(str(ROOT / "examples" / "xor_walkthrough.py"))
    assert "7. Two admissible bijections" in capsys.readouterr().out
