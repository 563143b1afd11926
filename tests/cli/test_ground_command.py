"""`fiberscope ground`, in rounds of sheets."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers.blobs import scene
from PIL import Image
from sklearn.datasets import load_digits

import fiberscope as fs
from fiberscope.cli.main import main
from fiberscope.models.grounding.files import images

HALF = scene(fs.load("addition_half"), 200)
ANSWERS = Path("pairs.npz.grounding/answers.json")


@pytest.fixture(autouse=True)
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("pairs.npz", inputs=HALF.inputs, labels=HALF.labels)


@pytest.fixture
def ground(capsys):
    def run(*arguments, status=0, examples="pairs.npz", task="addition_half"):
        assert main(["ground", task, examples, *arguments]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return run


@pytest.fixture
def pictures():
    data, rng = load_digits(), np.random.default_rng(0)
    chosen = [[rng.choice(np.flatnonzero(data.target == digit)[:40]) for digit in state] for state in HALF.states]
    Path("data").mkdir()
    for number in np.unique(chosen):
        Image.fromarray((15 * data.images[number]).astype(np.uint8)).resize((16, 16)).save(f"data/{number}.png")
    rows = [
        {"Digit 1": f"{b}.png", "digit_0": f"{a}.png", "Sum": y} for (a, b), y in zip(chosen, HALF.labels, strict=True)
    ]
    write_rows("data/pairs.csv", rows)
    return rows


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def write_rows(path, rows, **style):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **style).writerows([rows[0], *(row.values() for row in rows)])


def filled(path="sheet.csv"):
    rows = read_rows(path)
    for row in rows:
        for concept in HALF.task.concepts.names if row["fill_in"] == "all" else [row["fill_in"]]:
            row[concept] = HALF.ask(int(row["data_row"]) - 1, concept)
    write_rows(path, rows)
    return rows


def found_states(path="concepts.csv"):
    return np.array([[int(row["digit[0]"]), int(row["digit[1]"])] for row in read_rows(path)])


def test_rounds_keep_every_answer_until_it_is_settled(ground):
    result, asked = ground("--sheet", "sheet.csv", "--batch", "3", "--json"), 0
    while not result["settled"]:
        assert 0 < len(result["questions"]) <= 3
        asked += len(result["questions"])
        filled()
        result = ground("--annotations", "sheet.csv", "--sheet", "sheet.csv", "--batch", "3", "--force", "--json")
        assert result["answers"] == asked
    assert "SETTLED: with" in ground("--concepts", "concepts.csv")
    assert (found_states() == HALF.states).all()
    assert json.loads(ANSWERS.read_text())["version"] == 1

    ground("--spot-check", "30", "--sheet", "check.csv")
    filled("check.csv")
    assert "at least 90.4% of all are" in " ".join(ground("--annotations", "check.csv").split())


def test_a_sheet_as_a_spreadsheet_saves_it(ground):
    ground("--sheet", "sheet.csv")
    first, second, third, *_ = rows = [row for row in filled() if row["fill_in"] != "all"]
    first[first["fill_in"]], second[second["fill_in"]] = " ? ", ""
    third[third["fill_in"]] = f"{third[third['fill_in']]},0"
    write_rows("sheet.csv", [{title.upper(): cell for title, cell in row.items()} for row in rows[::-1]], delimiter=";")
    assert ground("--annotations", "sheet.csv", "--json")["answers"] == len(rows) - 1
    assert [int(first["data_row"]), first["fill_in"], None] in json.loads(ANSWERS.read_text())["answers"]


def test_a_later_answer_replaces_an_earlier_one_and_both_are_kept(ground, write):
    for value in (HALF.states[0, 0] + 1, HALF.states[0, 0]):
        result = ground("--annotations", write("own.csv", f"data_row,digit[0]\n1,{value % 5}\n"), "--json")
    assert (result["answers"], result["doubted"]) == (1, [])
    assert len(json.loads(ANSWERS.read_text())["answers"]) == 2


def test_no_answer_is_lost(ground):
    ground("--sheet", "sheet.csv")
    rows, before = filled(), Path("sheet.csv").read_bytes()
    assert "answers that are not stored yet" in ground("--sheet", "sheet.csv", "--force", status=2)
    assert Path("sheet.csv").read_bytes() == before

    write_rows("typo.csv", [*rows[:-1], rows[-1] | {"digit[0]": "seven"}])
    assert re.search(r"typo.csv, line \d+, column digit\[0\]: 'seven'", ground("--annotations", "typo.csv", status=2))
    assert "answers that are not stored" in ground("--sheet", "typo.csv", "--force", status=2)
    ground("--annotations", "sheet.csv")
    assert "time" in ground("--time-limit", "1e-9", status=2)
    Path("pairs.npz.grounding/work.npz").write_bytes(b"damaged")
    assert ground("--json")["answers"] == sum(row[name] != "" for row in rows for name in HALF.task.concepts.names)


def test_a_sheet_or_a_store_of_other_data_is_refused(ground):
    ground("--sheet", "sheet.csv")
    filled()
    ground("--annotations", "sheet.csv")
    kept = ANSWERS.read_bytes()
    np.savez("pairs.npz", inputs=HALF.inputs[::-1], labels=HALF.labels[::-1])
    assert "answers about other inputs" in ground(status=2)
    assert "line 2: this row is from a sheet about other" in ground(
        "--store", "new", "--annotations", "sheet.csv", status=2
    )
    assert ANSWERS.read_bytes() == kept


@pytest.mark.parametrize(("text", "message"), [('{"version": 2}', "format version 2"), ("[1", "cannot read")])
def test_a_store_that_cannot_be_read_is_left_alone(ground, text, message):
    ANSWERS.parent.mkdir()
    ANSWERS.write_text(text)
    assert message in ground(status=2)
    assert ANSWERS.read_text() == text


def test_a_table_of_pictures(ground, pictures, monkeypatch):
    ground("--sheet", "sheet.csv", "--html", "page.html", examples="data/pairs.csv")
    page, rows = Path("page.html").read_text("utf-8"), filled()
    assert rows[0]["picture of digit_0"] == pictures[int(rows[0]["data_row"]) - 1]["digit_0"]
    for title in ("The inputs to annotate", "Typical inputs for each value of digit", "Naming 1 reads these otherwise"):
        assert title in page
    assert page.count("data:image/png") > 30
    monkeypatch.delattr(images, "_decoded")  # a later round does not read them again
    ground("--annotations", "sheet.csv", "--concepts", "concepts.csv", examples="data/pairs.csv")
    assert (found_states() == HALF.states).mean() > 0.99


@pytest.mark.parametrize(("content", "cause"), [(b"not a picture", "damaged"), (None, "No such file")])
def test_an_unreadable_picture_is_named(ground, pictures, content, cause):
    path = Path("data", pictures[0]["digit_0"])
    path.unlink()
    if content:
        path.write_bytes(content)
    assert re.search(f"line 2, column digit_0: cannot read .*{cause}", ground(examples="data/pairs.csv", status=2))


def test_a_table_of_numbers_with_labels_in_words(ground, write):
    task = write("task.toml", "[concepts]\non = \"bool\"\n[labels]\nlight = \"'Lit' if on else 'dark'\"\n")
    rng = np.random.default_rng(0)
    write_rows(
        "rooms.csv",
        [{"id": n, "f0": n % 2 + rng.normal() / 20, "f1": 1, "light": ["DARK", "lit"][n % 2]} for n in range(80)],
    )
    assert "with --input" in ground(task=task, examples="rooms.csv", status=2)
    ground("--input", "f*", "--concepts", "concepts.csv", task=task, examples="rooms.csv")
    assert [int(row["on"]) for row in read_rows("concepts.csv")] == [0, 1] * 40


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": HALF.inputs, "labels": HALF.labels}, "it has images, labels. Name yours with --input"),
        ({"inputs": HALF.inputs}, "expected an entry `labels`"),
        ({"inputs": HALF.inputs[:, 0], "sum": HALF.labels}, "pairs.npz: inputs: with shared heads"),
        ({"inputs": HALF.inputs.astype(object), "labels": HALF.labels}, "never unpickled"),
    ],
)
def test_bad_archives(ground, arrays, message):
    np.savez("pairs.npz", **arrays)
    assert message in ground(status=2)


@pytest.mark.parametrize("form", ["steps.npz", "steps.csv"])
def test_sequences_and_known_inputs(ground, write, form):
    concepts = 'k = { values = "0..1", known = true }\ns = { values = "0..2", count = "1..3" }'
    task = write("task.toml", f'[concepts]\n{concepts}\n[labels]\ny = "k + sum(s)"\n[model]\nheads = "shared"\n')
    rng = np.random.default_rng(0)
    known, lengths, steps = rng.integers(2, size=150), rng.integers(1, 4, size=150), rng.integers(3, size=(150, 3))
    is_present, inputs = np.arange(3) < lengths[:, None], steps + rng.normal(size=steps.shape) / 20
    labels = known + (steps * is_present).sum(1)
    np.savez("steps.npz", x=inputs, labels=labels, k=known, lengths=lengths)
    cells = np.column_stack([known, labels, np.where(is_present, inputs.astype(str), "")])
    write_rows("steps.csv", [dict(zip(["k", "y", "x0", "x1", "x2"], row, strict=True)) for row in cells])
    ground("--input", "x*", "--concepts", "concepts.csv", task=task, examples=form)
    found = [[row[f"s[{place}]"] for place in range(3)] for row in read_rows("concepts.csv")]
    assert found == np.where(is_present, steps.astype(str), "").tolist()
