"""Damaged files give a task or a TaskError, and nothing else."""

import random
from functools import partial

import pytest
from helpers import sample_configs as configs
from helpers.damage import check_damaged_copies
from helpers.random_tasks import seeds

import fiberscope
from fiberscope import TableSource, Task, TaskError
from fiberscope.task.tables.writing import write_table

TASK = """name = "t"
[concepts]
digit = { values = "0..2", count = 2 }
color = ["red", "NA", 0.5]
[define]
pair = "[v * 2 for v in digit[::-1] if v > 0]"
[labels]
y = "sum(pair) / max(digit[0], 1) ** 2 if color in ('red', 0.5) else {0: 1, 2: 3}[digit[1]] - len(range(1, 4))"
z.reads = ["color"]
z.steps = ["0 1 2"]
z.values = [[1, "a"], { undefined = true }, [{ fraction = "1/3" }, 2]]
[data]
csv = '''
0,1,red
?,2,0.5
'''
columns = ["digit_0", "other", "color"]
rename = { other = "digit[1]" }
missing = ["?"]
[supervision]
concepts = ["color"]
rows = [[0, 1, "red"]]
cells = [{ state = [0, 0, "red"], concepts = ["digit"] }]
[model]
heads = [[["digit[0]"], ["digit[1]"]], [["color"]]]
"""
TABLE = 'Title;;\n\ndigit_0;"Digit 1";color;y\n0;1;red;1\n2;1,0;NA;\n1;?;"red";0\n'
ROWS = '[{"digit": [0, 1], "color": "red", "y": 1},\n {"digit": [2, 1], "color": "NA", "about": {"y": null}}]'
PROJECTED = "c ind 1 2 0\np cnf 4 4\n-3 1 4 0\n3 -1 -4 0\n4 2 3 0\n-4 -3 -2 0\n"


def read_table(path):
    Task({"digit": {"values": "0..2", "count": 2}, "color": ["red", "NA"]}, "1", data=TableSource(path, missing="?"))


def read_and_save(path, **options):
    fiberscope.save(fiberscope.load(path, **options), path.with_name("saved.toml"), overwrite=True)
    try:
        fiberscope.load(path.with_name("saved.toml"))
    except TaskError as error:
        raise AssertionError("a saved task must read back") from error


READERS = {
    "task.toml": (TASK, read_and_save),
    "formula.cnf": ("c note\np cnf 3 2\n1 -2 0\n3\n2 0\n%\n0\n", read_and_save),
    "logic.yml": (configs.LOGIC, read_and_save),
    "arithmetic.yml": (configs.ARITHMETIC, read_and_save),
    "kandinsky.yml": (configs.KANDINSKY, read_and_save),
    "properties.json": (configs.PROPERTIES, lambda path: read_and_save(path.with_name("clevr.yml"))),
    "matrix.txt": ("1 0\n0 1\n0 0\n1.0 0\n", lambda path: read_and_save(path, sizes=[2, 2], unlabelled="label")),
    "rows.csv": (TABLE, read_table),
    "draft.csv": (TABLE, lambda path: fiberscope.draft(TableSource(path, missing=["?", "NA"]))),
    "names.txt": ("1 a\n2 b\n", lambda path: fiberscope.draft(TableSource(path.with_name("m.txt"), columns=path))),
    "projected.cnf": (PROJECTED, read_and_save),
    "rows.json": (ROWS, read_table),
    "rows.jsonl": (ROWS[1:-1].replace(",\n", "\n"), read_table),
    "split.json": ('{"columns": ["digit", "color"], "data": [[[0, 1], "red"], [[2, 1], "NA"]]}', read_table),
    "knowledge.json": ('{"a": {"0": 1, "1": 0}, "y": [0, 1]}', lambda path: read_and_save(path, label="y")),
    "scores.csv": ("y,a,b\nx,4.5,70%\nz,50,3\n", lambda path: read_and_save(path, label="y", threshold=20)),
}


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name, seed, write, tmp_path):
    write("clevr.yml", configs.CLEVR)
    write("m.txt", "0 1\n1 0\n")
    text, read = READERS[name]
    check_damaged_copies(text, partial(write, name), partial(read, tmp_path / name), seed, 80)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("suffix", ["csv.gz", "npz", "parquet", "xlsx"])
def test_damaged_bytes(suffix, seed, tmp_path):
    path, rng, refused = tmp_path / f"rows.{suffix}", random.Random(seed), 0
    write_table(path, ["digit[0]", "digit[1]", "color"], [[0, 1, "red"], [2, 1, "NA"]], overwrite=False)
    content = path.read_bytes()
    for _ in range(30):
        place = rng.randrange(len(content))
        path.write_bytes(content[:place] + rng.choice([b"", rng.randbytes(1) + content[place + 1 :]]))
        try:
            read_table(path)
        except TaskError:
            refused += 1
    assert refused
