"""`fiberscope init` and `fiberscope convert`."""

import itertools
import subprocess
import sys
import tomllib

import pytest
from helpers.labelling import check_labels

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.cli.main import main


def test_a_draft_reads_its_table_once_the_rule_is_written(write, tmp_path, capsys):
    rows = "".join(f"{k};img{k}.png;{k % 3};{k % 2};{'Yes' if k % 5 else '?'};no;{k % 3 + k % 2};\n" for k in range(30))
    table = write("rows.csv", f"Export\n\n;file;Digit 0;Digit 1;size<5;size>5;Sum;notes\n{rows}")
    (tmp_path / "out").mkdir()
    command = ["init", table, "--label", "sum", "-o", str(draft := tmp_path / "out" / "task.toml")]
    assert main(command) == 2
    assert "line 4, column size<5: '?' may be a value" in capsys.readouterr().err
    assert main([*command, "--missing", "?"]) == 0
    text = draft.read_text()
    concepts = {"Digit": {"values": "0..2", "count": 2}, "size_5": "bool", "size_5_v2": "bool"}
    assert tomllib.loads(text)["concepts"] == concepts
    assert "# Left out: file, which differs in every row." in text
    with pytest.raises(TaskError, match=r"\[labels\] sum: the expression is empty"):
        fiberscope.load(draft)
    draft.write_text(text.replace('sum = ""', 'sum = "sum(Digit)"'))
    result = fiberscope.audit(draft)
    assert (result.label_check.rows, result.label_check.disagreeing_rows) == (24, 0)
    assert result.assumptions.rows_left_out == 6
    assert main([*command, "--missing", "?"]) == 2
    assert "sum(Digit)" in draft.read_text()


def test_a_table_of_every_state_gives_the_rule(write, tmp_path):
    rows = [f"{a} {b} {'big' if a > 1 and b == 'x' else 'small'}\n" for a, b in itertools.product(range(3), "xy")]

    def drafted(lines):
        table = fiberscope.TableSource(write("rows.txt", "".join(lines)), columns=["a", "b", "size"])
        return write("task.toml", fiberscope.draft(table, labels=["size"], folder=tmp_path))

    check_labels(fiberscope.load(drafted(rows)), lambda a, b: "big" if a > 1 and b == "x" else "small", tmp_path)
    for lines in ([rows[1], *rows[1:]], [*rows, "0 x big\n"]):
        with pytest.raises(TaskError, match="the expression is empty"):
            fiberscope.load(drafted(lines))


def test_a_table_is_not_a_task(write):
    with pytest.raises(TaskError, match="fiberscope init"):
        fiberscope.load(write("rows.csv", "a,b\n0,1\n"))


def test_convert_keeps_a_large_sample_and_the_model(write, tmp_path):
    path, target = write("f.cnf", "p cnf 12 1\n1 -12 0\n"), tmp_path / "task.toml"
    assert main(["convert", path, "--subsample", "3000", "--concept-sup", "0.5", "-o", str(target)]) == 0
    tasks = fiberscope.load(target), fiberscope.load(path, subsample=3000, concept_sup=0.5)
    saved, read = ((t.label_parts, t.data.rows.tolist(), [entry.state for entry in t.annotations]) for t in tasks)
    assert saved == read
    fiberscope.save(Task({"a": bool}, "a", label_layer="learned"), target, overwrite=True)
    assert fiberscope.load(target).label_layer == "learned"


def test_a_task_file_loads_no_other_reader():
    code = "import fiberscope, sys; fiberscope.load('xor'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    readers = {name for name in loaded if name.startswith("fiberscope.formats.")}
    assert readers == {
        f"fiberscope.formats.{name}" for name in ("catalog", "loading", "task_files", "task_files.reader")
    }
    assert {"yaml", "problog", "torch", "sympy", "cpmpy"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("false", "true", "options"),
    [("-1", "1", ["--keep=-1"]), ("-1", "1", ["--recode=-1=0"]), ("no", "yes", []), ("absent", "present", [])],
)
def test_the_example_in_a_draft_means_what_it_says(false, true, options, write, tmp_path):
    table, draft = write("rows.csv", f"hat,scarf,p\n{false},{true},0.3\n{true},{false},0.6\n"), tmp_path / "task.toml"
    assert main(["init", table, *options, "-o", str(draft)]) == 0
    text = draft.read_text()
    assert "# Left out: p, which holds scores." in text
    example = text.split("such as: ")[1].splitlines()[0]
    draft.write_text(text.replace('y = ""', f'y = "{example}"'))
    assert [fiberscope.load(draft).labels[0].on(state) for state in itertools.product([0, 1], repeat=2)] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "y,step_0,step_1,step_2\n0,key\n1,door,key,lava\n0,key,key,\n"),
        ("t.jsonl", '{"step": ["key"]}\n{"step": ["door", "key", "lava"]}\n{"step": ["key", "key"]}\n'),
    ],
)
def test_rows_of_different_lengths_are_drafted_as_a_sequence(name, text, write, tmp_path):
    draft = fiberscope.draft(write(name, text), ignore=["y"] if name == "t.csv" else [], folder=tmp_path)
    assert tomllib.loads(draft)["concepts"] == {"step": {"values": ["door", "key", "lava"], "count": "1..3"}}
    task = fiberscope.load(write("task.toml", draft.replace('y = ""', 'y = "len(step)"')))
    assert [task.labels[0].on(row) for row in task.data.rows.tolist()] == [1, 3, 2]


def test_a_missing_value_is_not_the_end_of_a_sequence(write):
    table = fiberscope.TableSource(write("t.csv", "d_0,d_1\n0,1\n1,?\n"), missing=["?"])
    assert tomllib.loads(fiberscope.draft(table))["concepts"]["d"]["count"] == 2
    assert Task({"d": {"values": bool, "count": "1..2"}}, "sum(d)", data=table).data.rows.tolist() == [[0, 1]]
    with pytest.raises(TaskError, match=r"line 3, column d\[1\]: the cell is empty"):
        fiberscope.load(write("t.csv", "y,d_0,d_1\n0,0,1\n1,1\n1,0,0\n"), label="y")
