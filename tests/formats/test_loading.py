"""The options of `load`, and tables of knowledge as people keep them."""

import copy
import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest

import fiberscope
from fiberscope import TableSource, TaskError
from fiberscope.cli.main import main

IMPLICATION = "p cnf 2 1\n-1 2 0\n"
PAIR = '[concepts]\nhat = "bool"\nscarf = "bool"\n[labels]\nwarm = "implies(hat, scarf)"\n'
SHARES = "class,crest,webbed,rare\nauk,49.9,100,0\ntit,50,0,1.5\nowl,0,12.5,0\nemu,50.1,73.2,0\n"


def maps(source, **options):
    return fiberscope.count(fiberscope.load(source, heads="factorized", **options)).admissible_on_support.value


def table_of(task):
    return {task.labels[0].on(row): task.concepts.values_of(row) for row in task.data.rows.tolist()}


def test_false_examples_are_not_assumed_into_a_pass(write, tmp_path):
    np.save(tmp_path / "mask.npy", [1, 1, 0, 1])
    for source, options in ((write("f.cnf", IMPLICATION), []), (str(tmp_path / "mask.npy"), ["--sizes", "2,2"])):
        gate = ["count", source, *options, "--heads", "factorized", "--check"]
        assert [main([*gate, *more]) for more in ([], ["--examples", "true"], ["--examples", "all"])] == [1, 1, 0]
        assert main(["convert", source, *options, "-o", str(tmp_path / "t.toml"), "--force"]) == 0
        assert fiberscope.load(tmp_path / "t.toml").examples_unstated
    path = write("f.cnf", IMPLICATION)
    assert (maps(path), maps(path, examples="true")) == (1, 8)
    for stated in ({"data": [[0, 0]]}, {"where": "not y"}, {"subsample": 1}):
        assert not fiberscope.load(path, **stated).examples_unstated


def test_where_replaces_the_data_and_may_name_a_label(write):
    path = write("t.toml", PAIR + "[data]\nrows = [[1, 0]]\n")
    assert maps(path, where="warm") == 8
    with pytest.raises(TaskError, match="--data and --where"):
        fiberscope.load(path, where="warm", data=[[0, 0]])


def test_recoding(write, tmp_path, capsys):
    task, rows = write("t.toml", PAIR), write("rows.csv", "hat,scarf\n-1.0,x\n,-1\nX,\n")
    recoded = fiberscope.load(task, data=rows, recode={-1: 0, "x": 1, "": 0})
    fiberscope.save(recoded, tmp_path / "saved.toml")
    for same in (recoded, fiberscope.load(tmp_path / "saved.toml")):
        assert same.data.rows.tolist() == [[0, 1], [0, 0], [1, 0]]
    assert fiberscope.load(task, data=[[0, 1]], recode={0: 1, 1: 0}).data.rows.tolist() == [[1, 0]]
    command = ["count", task, "--data", rows, "--recode", "-1=0", "--recode", "x=1", "--recode", "=0", "--json"]
    sheet = write("sheet.csv", "data_row,hat,scarf\n2,-1,\n")
    assert main(command) == main([*command, "--annotations", sheet]) == 0
    counts = [json.loads(line)["admissible_on_support"]["value"] for line in capsys.readouterr().out.splitlines()]
    assert counts == ["9", "6"]  # with `scarf` annotated too, 3
    assert main([*command, "--recode", "x=0"]) == main([*command, "--missing", "x"]) == 2


def test_a_copy_of_a_table_source_reads_the_same():
    source = TableSource([[-1, 1]], columns=["scarf", "hat"], recode={-1: 0})
    for same in (copy.deepcopy(source), pickle.loads(pickle.dumps(source))):
        assert fiberscope.Task({"hat": bool, "scarf": bool}, "hat", data=same).data.rows.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "text",
    [SHARES, SHARES.replace(",", ";").replace(".", ","), SHARES.replace("0,", "0%,"), SHARES.replace(",0\n", ",0.0\n")],
)
def test_scores_need_a_threshold(text, write, tmp_path):
    path = write("shares.csv", text)
    with pytest.raises(TaskError, match=r"crest seems to hold scores, such as 49.9. Pass --threshold"):
        fiberscope.load(path, label="class")
    task = fiberscope.load(path, label="class", threshold=50)
    fiberscope.save(task, tmp_path / "saved.toml")
    for same in (task, fiberscope.load(tmp_path / "saved.toml"), pickle.loads(pickle.dumps(task))):
        assert table_of(same) == {"auk": (0, 1, 0), "tit": (1, 0, 0), "owl": (0, 0, 0), "emu": (1, 1, 0)}


def test_which_columns_are_scores(write):
    shares = {"class": ["a", "b", "c"], "p": np.float32([0.7, 0.2, 1]), "legs": [0, 2, 4], "flag": [1, 0, 0]}
    assert table_of(fiberscope.load(shares, label="class", threshold=0.7))["a"] == (1, 0, 1)
    assert table_of(fiberscope.load(shares, label="class", threshold=0.7))["c"] == (1, 4, 0)
    assert fiberscope.load(shares, label="class", keep=[0.7]).concepts.sizes == (3, 3, 2)
    whole = shares | {"p": [80, 3, 45]}
    with pytest.raises(TaskError, match="p seems to hold scores, such as 80"):
        fiberscope.load(whole, label="class")
    assert table_of(fiberscope.load(whole, label="class", threshold=50, ignore=["legs"]))["a"] == (1, 1)
    with pytest.raises(TaskError, match="legs has only whole numbers up to 4"):
        fiberscope.load(shares | {"p": [80.5, 3, 45]}, label="class", threshold=50)
    with pytest.raises(TaskError, match="row 2, column p: -1 may be a score"):
        fiberscope.load(shares | {"p": [0.5, -1, 1]}, label="class", threshold=0.5)
    with pytest.raises(TaskError, match="row 2, column p: '#DIV/0!' is not a score"):
        fiberscope.load(shares | {"p": [0.5, "#DIV/0!", 1]}, label="class", threshold=0.5)
    assert fiberscope.load(shares | {"p": ["2", "40", "more"]}, label="class").concepts.sizes == (3, 3, 2)
    table = '[table]\ncsv = "class,p,legs\\na,80.5,4\\nb,3,2"\nlabel = "class"\nthreshold = 50\n'
    task = fiberscope.load(write("t.toml", f'[concepts]\np = "bool"\nlegs = [2, 4]\n{table}'))
    assert table_of(task) == {"a": (1, 4), "b": (0, 2)}


def test_the_names_of_the_rows_are_the_classes(write):
    frame = pd.DataFrame({"big": [1, 0], "furry": [0, 1]}, index=["whale", "bat"])
    like_r = write("r.txt", '"big" "furry"\n"whale" 1 0\n"bat" 0 1\n')
    names = {"columns": write("n.txt", "4 big\n17 furry\n"), "row_names": write("n.json", '["whale", "bat"]')}
    for source in (frame, write("t.csv", frame.to_csv()), like_r, TableSource(frame.values, **names)):
        assert table_of(fiberscope.load(source, label="class")) == {"whale": (1, 0), "bat": (0, 1)}
    with pytest.raises(TaskError, match="have gaps and are out of order"):
        fiberscope.load(frame.values, label="class", columns=write("n.txt", "17 furry\n4 big\n"))


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_the_concepts_do_not_determine(seed):
    rows = [(0, 0, "x"), (0, 0, "x"), (0, 0, "y"), (0, 1, "x"), (0, 1, "y"), *[(1, 1, "y")] * 3]
    random.Random(seed).shuffle(rows)
    task = fiberscope.load(rows, columns=["a", "b", "kind"], label="kind")
    assert [task.labels[0].on(state) for state in [(0, 0), (0, 1), (1, 1)]] == ["x", "y", "y"]
    check = fiberscope.audit(task).label_check
    assert (check.best_accuracy, check.conflicting_states) == (6 / 8, 2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.scl", "rel same(a == b) = left(a), right(b)\n", "it is a Scallop program"),
        ("rules.py", "print(1)\n", "it is Python code"),
        ("rules.fol", "forall x: p(x)\n", r"the format \.fol is not known"),
        ("rules", "a & b\n", "its format is not known"),
        ("rules.wcnf", "p wcnf 1 1 9\n9 1 0\n", "WCNF"),
        ("t.parquet", "", "a table needs --label"),
        ("task.txt", '[concepts]\na = "bool\n', "not valid TOML"),
    ],
)
def test_another_format_is_named(name, text, message, write):
    with pytest.raises(TaskError, match=message):
        fiberscope.load(write(name, text))


def test_a_task_is_not_written_under_the_name_of_another_format(tmp_path, capsys):
    for command, name in (("convert", "t.json"), ("convert", "t.toml.gz"), ("export", "t.xlsx")):
        assert main([command, "xor", "-o", str(tmp_path / name)]) == 2
        assert "the name says another format" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
