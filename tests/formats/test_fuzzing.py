"""Damaged files give a task or a TaskError, and nothing else."""

import random
import re

import pytest
from helpers import sample_configs as configs
from helpers import sample_programs as programs
from helpers.random_tasks import seeds

import fiberscope
from fiberscope import TableSource, Task, TaskError
from fiberscope.formats.programs.worker import translate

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
PIECES = [
    *"\n\r\t ,;:.'\"()[]{}-+*/%#&|~^<>=?\\_\0\ufeff\x85\u2028é²٣",
    *("0", "1", "-1", "00", "1.5", "1e400", "9" * 30, "9" * 5000, "nan", "inf", "true", "None", "[]", "{}", '""', "X"),
]


def damaged(text, rng):
    parts = re.findall(r"\w+|\W", text) if rng.random() < 0.8 else text.splitlines(keepends=True)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        place = rng.randrange(len(parts))
        new = rng.choice([[], [rng.choice(PIECES)], [rng.choice(PIECES)], [rng.choice(parts)]])
        parts[place : place + rng.choice([0, 1, 1, 3])] = new
        parts = parts or [""]
    return "".join(parts)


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
    "game.pl": (programs.GAME + "query(game(a, b, R)).", lambda path: Task(**translate(path, []))),
}


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name, seed, write, tmp_path):
    write("clevr.yml", configs.CLEVR)
    write("m.txt", "0 1\n1 0\n")
    (text, read), rng, refused = READERS[name], random.Random(seed), 0
    write(name, text)
    read(tmp_path / name)
    for _ in range(120):
        write(name, damaged(text, rng))
        try:
            read(tmp_path / name)
        except TaskError:
            refused += 1
    assert 0 < refused < 120
