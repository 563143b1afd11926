"""A rule and a support mean what their author meant, in every copy of the task."""

import copy
import decimal
import enum
import pickle
import posixpath
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope import Task, TaskError

BITS = {"a": bool, "b": bool}


def maps(task):
    return fiberscope.count(task).admissible_on_support.value


def saved(task, tmp_path):
    fiberscope.save(task, tmp_path / "task.toml", overwrite=True)
    return fiberscope.load(tmp_path / "task.toml")


@pytest.mark.parametrize(("values", "advice"), [([-1, 1], "== 1"), (["yes", "no"], "== 'yes'")])
@pytest.mark.parametrize(
    "rule",
    [
        {"labels": "hat and lit"},
        {"labels": "lit or hat"},
        {"labels": "not hat"},
        {"labels": "1 if hat else 0"},
        {"labels": "implies(lit, hat)"},
        {"labels": "xor(x)"},
        {"labels": "any(item for item in x)"},
        {"labels": "all([lit, hat])"},
        {"labels": "len([item for item in x if item])"},
        {"labels": "not x[lit]"},
        {"labels": "1 if max(x) else 0"},
        {"labels": "hat == False"},
        {"labels": "not worn", "define": {"worn": "hat"}},
        {"labels": "lit", "where": "hat"},
        {"labels": "lit", "where": lambda hat: hat},
        {"labels": "lit", "constraints": {"dressed": "hat"}},
        {"labels": {"y": {"allows": {"go": "hat"}}}},
        {"labels": lambda hat, lit: hat and lit},
        {"labels": lambda x: all(x)},
    ],
)
def test_a_concept_without_a_false_value_is_no_truth_value(values, advice, rule):
    with pytest.raises(TaskError, match=f"used as a truth value.*{advice}"):
        Task({"hat": values, "lit": bool, "x": {"values": values, "count": 2}}, **rule)


def test_such_a_concept_is_still_a_value():
    concepts = {"sign": [-1, 1], "digit": "1..3", "lit": bool, "word": ["no", "yes"]}
    rules = ["lit and digit", "sign * digit", "sign == 1 and lit", lambda sign, word: (sign, word)]
    labels = [Task(concepts, rule).labels[0].on([0, 2, 1, 0]) for rule in rules]
    assert labels == [3, -3, 0, (-1, "no")]
    assert list(map(type, labels[-1])) == [int, str]
    with pytest.raises(TaskError, match="sign == 1"):
        Task(concepts, "sign & lit")


@pytest.mark.parametrize(
    ("values", "rule"), [(["no", "maybe", "yes"], lambda a, b: 1 if a and b else 0), ([-1, 1], lambda a, b: a & b)]
)
def test_a_function_may_not_test_words_or_signs(values, rule):
    with pytest.raises(TaskError, match="a is used as a truth value"):
        Task({"a": values, "b": values}, rule)


def test_a_function_may_hand_words_to_the_standard_library():
    task = Task({"a": ["x", "y"], "b": ["u", "v", "w"]}, lambda a, b: posixpath.join(a, b))
    assert task.labels[0].on([1, 2]) == "y/w"


def test_a_function_may_return_other_kinds_of_value():
    action = enum.Enum("Action", "stop go")
    task = Task({"a": "1..2"}, lambda a: [action(a), decimal.Decimal(a) / 4])
    assert task.labels[0].on([1]) == ("go", "0.5")
    with pytest.raises(TaskError, match="returned nan; return None for no label"):
        Task({"a": "1..2"}, lambda a: float("nan"))


def test_where_names_a_label(tmp_path):
    task = Task(BITS, {"ok": "implies(a, b)", "both": "[a, b]"}, where="ok and both[0]")
    assert fiberscope.count(saved(task, tmp_path)).assumptions.observed_states.value == 1
    assert maps(Task(BITS, {"ok": "implies(a, b)"}, where="ok", heads="factorized")) == 8
    assert Task(BITS, {"a": "not a"}, where="a").where is Task(BITS, "b", where="a").where


def test_constraints_alone(tmp_path):
    task = Task(BITS, constraints={"rule": "implies(a, b)"}, heads="factorized")
    assert maps(task) == maps(saved(task, tmp_path)) == 8
    assert "[labels]" not in (tmp_path / "task.toml").read_text()
    with pytest.raises(TaskError, match="at least one label"):
        Task(BITS)


def test_examples(tmp_path):
    task = saved(Task(BITS, "implies(a, b)", examples="unstated", heads="factorized"), tmp_path)
    true = saved(task.with_examples("true"), tmp_path)
    assert (task.examples_unstated, true.examples_unstated) == (True, False)
    assert [maps(task), maps(true), maps(true.with_examples("all"))] == [1, 8, 1]
    assert not Task(BITS, "a", examples="unstated", data=[[0, 0]]).examples_unstated
    assert maps(saved(Task(BITS, "a or b", where="not a", examples="true"), tmp_path)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": "a + b", "examples": "true"}, "yes-or-no"),
        ({"labels": "a", "examples": "ture"}, "Did you mean 'true'"),
        ({"labels": "a", "examples": "true", "data": [[0, 0]]}, "already say"),
    ],
)
def test_bad_examples(arguments, message):
    with pytest.raises(TaskError, match=message):
        Task(BITS, **arguments)


def test_none_from_a_function_is_no_label():
    assert maps(Task({"a": "0..2"}, lambda a: None if a == 2 else 0)) == 4


@pytest.mark.parametrize("seed", seeds(20))
def test_copies_are_the_same_task(seed):
    task = Task(**random_task(seed))
    for twin in (copy.deepcopy(task), pickle.loads(pickle.dumps(task))):
        assert (twin.label_parts, twin.where, twin.allowed) == (task.label_parts, task.where, task.allowed)
        assert maps(twin) == maps(task)


def test_derived_tasks_and_maps_reach_another_process():
    constrained = Task(BITS, {"y": "same"}, define={"same": "a or b"}, constraints={"never": "a or not b"})
    joined = Task(BITS, lambda a, b: a + b > 2).knowledge_with([constrained])
    deep = Task({"x": {"values": bool, "count": 400}}, "1 / x[1] if x[0] else 2", heads="shared")
    chain = Task({"x": {"values": bool, "count": 400}}, "all(1 / (1 - v) for v in x)", heads="shared")
    swap = fiberscope.Map(constrained, "a<->b")
    script = (
        "import fiberscope, pickle, sys; *tasks, swap = pickle.load(sys.stdin.buffer);"
        "print([[label.on([0] * len(task.concepts)) for label in task.labels] for task in tasks],"
        "fiberscope.count(tasks[0]).admissible_on_support.value, swap((0, 1)))"
    )
    sent = pickle.dumps([joined, deep, chain, swap])
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "[[0, 0], [2], [1]] 4 (1, 0)"


def test_threads_share_one_graph():
    def read(_):
        return Task({"x": {"values": "0..5", "count": 60}}, "[x[i] * x[i + 1] % 7 for i in range(59)]").label_parts

    limit, interval = sys.getrecursionlimit(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(read, range(8))
    finally:
        sys.setswitchinterval(interval)
    assert all(parts == first for parts in others)
    assert sys.getrecursionlimit() == limit


def test_what_an_importer_assumed_is_saved(tmp_path):
    settings = {"notes": ("a is lit(x)",), "doubts": ("t(0.1) is fixed",), "closed": True, "unlisted": "forbidden"}
    task = saved(Task(BITS, "a", data=[[0, 1]], **settings), tmp_path)
    assert {key: getattr(task, key) for key in settings} == settings


def test_a_label_that_is_a_distribution(tmp_path):
    wins = "((card > 0) + (card > 2)) / 2"
    written = Task({"card": "0..3"}, {"y": {"chances": {"win": wins, "loss": f"1 - {wins}"}}})
    values = [{"chances": chances} for chances in ([["loss", 1]], [["win", "1/2"], ["loss", 0.5]], [["win", "1"]])]
    tabulated = Task({"card": "0..3"}, {"y": {"reads": ["card"], "steps": ["0 1 1 2"], "values": values}})
    for task in (saved(written, tmp_path), saved(tabulated, tmp_path)):
        assert (maps(task), task.labels[0].is_chance) == (4, True)
        assert task.labels[0].on([1]) == "loss with probability 0.5, win with probability 0.5"
    with pytest.raises(TaskError, match="win: it can be 2, which is no probability"):
        Task({"card": "0..2"}, {"y": {"chances": {"win": "card"}}})


def test_tabulated_sets_of_labels(tmp_path):
    values = [{"allows": members, "seen": "all"} for members in ([1], [1, 2], [])]
    task = saved(Task({"a": "0..2"}, {"y": {"reads": ["a"], "steps": ["0 1 2"], "values": values}}), tmp_path)
    assert (maps(task), task.labels[0].seen) == (2, "all")
