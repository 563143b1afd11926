"""Configs of rsbench's generator, and matrices of states by labels."""

import itertools
import os

import numpy as np
import pytest
import torch
from helpers.labelling import check_labels
from helpers.sample_configs import ARITHMETIC, CLEVR, KANDINSKY, LOGIC, PROPERTIES

import fiberscope
from fiberscope import MatrixRule, Task, TaskError
from fiberscope.cli.main import main


def test_logic_binds_its_symbols_by_position(write, tmp_path):
    task = fiberscope.load(write("c.yml", LOGIC))
    check_labels(task, lambda q, p, r, _: (p != q and not r) or not (p or q or r), tmp_path)
    assert task.data.rows.tolist() == [[0, 1, 1, 0], [1, 0, 0, 0]]


def test_xor_rule_overrides_the_logic(write, tmp_path):
    task = fiberscope.load(write("c.yml", LOGIC.replace("xor_rule: no", "xor_rule: True")))
    check_labels(task, lambda *digits: sum(digits) % 2, tmp_path)


def test_each_equation_has_its_own_digits(write, tmp_path):
    task = fiberscope.load(write("c.yaml", "\ufeff" + ARITHMETIC.replace("\n", "\r\n")))
    check_labels(task, lambda b, a, d, c: (2 * a - b, 2 * c**2 + d), tmp_path)
    assert task.concepts.values_of(task.data.rows[0]) == (0, 1, 3, 0)


def test_kandinsky_has_two_levels(write, tmp_path):
    task = fiberscope.load(write("c.yml", KANDINSKY))
    check_labels(task, lambda *v: (v[0] == v[1] and v[5] == "red") and not (v[2] == v[3] and v[7] == "red"), tmp_path)
    shapes, colors = ("square", "square", "triangle", "square"), ("red", "blue", "blue", "blue")
    assert task.concepts.values_of(task.data.rows[0]) == shapes + colors


def test_clevr_takes_its_values_from_another_file(write, tmp_path):
    path = write("c.yml", CLEVR + 'combinations_in_distribution: [[["cyan cube wax big", "red, cube, wax, tiny"]]]')
    with pytest.raises(TaskError, match="--properties FILE"):
        fiberscope.load(path)
    task = fiberscope.load(path, properties=write("other.json", PROPERTIES))
    check_labels(task, lambda *v: v[0] != v[1] and v[6] == v[7], tmp_path)
    assert task.concepts.values_of(task.data.rows[0]) == ("cyan", "red", "cube", "cube", "wax", "wax", "big", "tiny")
    write("properties.json", PROPERTIES)
    assert fiberscope.load(path).label_parts == task.label_parts


def test_states_that_the_config_leaves_open_are_not_assumed_observed(write):
    path = write("c.yml", LOGIC.split("combinations")[0])
    with pytest.raises(TaskError, match=r"line 3, prop_in_distribution: .*--data.*--subsample"):
        fiberscope.load(path)
    assert fiberscope.load(path, subsample=1).data is None
    assert len(fiberscope.load(path, subsample=0.5).data.rows) == 8


def test_a_few_scenes_are_not_all_states(write):
    write("properties.json", PROPERTIES)
    kandinsky = KANDINSKY.split("combinations")[0] + "sample_size: 10000"
    for many, key in ((kandinsky, "sample_size"), (CLEVR, "n_samples")):
        text = many.replace("10000", "10")
        with pytest.raises(TaskError, match=rf"{key}: the generator draws 10 scenes.*--data"):
            fiberscope.load(write("c.yml", text))
        assert len(fiberscope.load(write("c.yml", text), subsample=10).data.rows) == 10
        assert fiberscope.load(write("c.yml", many)).data is None


def test_listed_states_that_may_not_all_be_drawn(write):
    write("properties.json", PROPERTIES)
    text = CLEVR + 'combinations_in_distribution: [[["cyan cube wax big", "red cube wax big"]]]'
    assert not fiberscope.load(write("c.yml", text)).doubts
    assert "may not see them all" in fiberscope.load(write("c.yml", text.replace("10000", "1"))).doubts[0]
    path = write("c.yml", ARITHMETIC.replace("logic:", "logic:\n  - a").replace("0130", "013011"))
    assert "does not take the listed digits in order" in fiberscope.load(path).doubts[0]
    assert not fiberscope.load(path, data=[[0] * 6]).doubts


def test_a_guard_in_a_config(write, tmp_path):
    text = "num_digits: 2\ndigit_values: [0, 1, 2]\nsymbols: [a, b]\nlogic: (a / b > 1) & Ne(b, 0)"
    check_labels(fiberscope.load(write("c.yml", text)), lambda a, b: b != 0 and a / b > 1, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOGIC.replace("Xor(p, q)", "p ^ q"), r"line 6, logic: .*reads \^ as a power"),
        (LOGIC.replace("Xor(p, q)", "(p == q)"), "write Eq or Ne"),
        (LOGIC.replace("Xor(p, q)", "Xor(p, z)"), "'z' is not one of the symbols"),
        (LOGIC.replace("Xor(p, q)", "Not(p, q)"), "Not does not take 2 arguments"),
        (LOGIC.replace("Xor(p, q)", "__import__('os').getcwd()"), "is not a SymPy formula"),
        (LOGIC.replace("0110", "011"), "line 7, combinations_in_distribution: expected 4 digits"),
        (LOGIC.replace("combinations", "combination"), "Did you mean combinations_in_distribution"),
        (LOGIC.replace("n_digits: 4", "n_digits: 2"), "line 5, symbols: expected at most 2 symbols"),
        (LOGIC.replace("n_digits: 4", "n_digits: !!python/name:os.getcwd"), "line 2, n_digits: expected one value"),
        (LOGIC + "logic: p", "line 8: logic repeats"),
        (LOGIC.replace("xor_rule: no\n", ""), "the setting xor_rule is missing"),
        (LOGIC + "\tbad", "line 8: not valid YAML"),
        (KANDINSKY.replace('"red, square"', '"square, red"'), "entry 1: expected a known color, shape"),
        ("CONFIG: {}", "exactly one of n_digits"),
    ],
    ids=lambda value: "",
)
def test_a_faulty_config(text, message, write):
    with pytest.raises(TaskError, match=rf"c\.yml: .*{message}"):
        fiberscope.load(write("c.yml", text))


PRODUCTS = np.eye(4)[[a * b for a, b in itertools.product(range(2), range(3))]]


@pytest.mark.parametrize("name", ["w.npy", "w.pt", "w.txt", "w.csv"])
def test_a_matrix_in_a_file(name, tmp_path):
    writers = {"npy": np.save, "pt": lambda path, matrix: torch.save(torch.tensor(matrix), path), "txt": np.savetxt}
    writers.get(name[2:], lambda path, matrix: np.savetxt(path, matrix, "%d", ";"))(tmp_path / name, PRODUCTS)
    assert main(["convert", str(tmp_path / name), "--sizes", "2,3", "-o", str(tmp_path / "t.toml")]) == 0
    check_labels(fiberscope.load(tmp_path / "t.toml"), lambda a, b: a * b, tmp_path)
    with pytest.raises(TaskError, match="has 6 rows, but its concepts have 9 states"):
        fiberscope.load(tmp_path / name, sizes=[3, 3])


def test_rows_of_a_matrix_that_are_not_one_hot(tmp_path):
    concepts, rows = {"a": bool, "b": bool}, [[1, 0, 1], [0, 0, 0], [0, 1, 1], [0.5, 0.5, 0]]
    with pytest.raises(TaskError, match=r"the state \(0, 1\) is \(0, 0, 0\), with no 1.*--unlabelled"):
        Task(concepts, np.array(rows))
    with pytest.raises(TaskError, match="not deterministic"):
        Task(concepts, torch.tensor([[1, 0.5]] * 4))
    task = Task(concepts, MatrixRule(rows, over=["b", "a"], unlabelled="invalid"))
    check_labels(task, lambda a, b: None if a else (1 - b, b, 1), tmp_path)
    task = Task(concepts, MatrixRule([[0, 1], [0, 0], [0, 0], [0, 1]], unlabelled="label"))
    check_labels(task, lambda a, b: 1 if a == b else 2, tmp_path)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["w.npy", "w.pt"])
def test_a_pickled_object_is_not_run(name, tmp_path):
    thing = MakesFolder(tmp_path / "ran")
    np.save(tmp_path / "w.npy", np.array([thing, thing]))
    torch.save(thing, tmp_path / "w.pt")
    with pytest.raises(TaskError, match="never unpickled"):
        fiberscope.load(tmp_path / name, sizes=[2])
    assert not (tmp_path / "ran").exists()
