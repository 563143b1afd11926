"""Known inputs and examples of different lengths, against the definition."""

import io
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers.random_tasks import seeds
from helpers.sequences import Examples, random_sequence_task

import fiberscope
from fiberscope import Map, Task, TaskError
from fiberscope.task.support import observe

STEPS = {"s": {"values": "0..2", "count": "1..3"}}
ROWS = [[1], [0, 2], [1, 2, 0]]
MEMBER = {"d": {"values": "0..2", "count": 2}, "asked": {"values": "0..2", "known": True}}


def maps(task):
    return fiberscope.count(task).admissible_on_support.value


@pytest.mark.parametrize("seed", seeds(100))
def test_counts(seed, request, tmp_path):
    arguments = random_sequence_task(seed)
    if seed % 2:
        request.getfixturevalue("unlisted")
    examples, task = Examples(**arguments), Task(**arguments)
    fiberscope.save(task, tmp_path / "task.toml")
    copies = [task, pickle.loads(pickle.dumps(task)), fiberscope.load(tmp_path / "task.toml")]
    result, admissible = fiberscope.count(copies[seed % 3]), list(examples.maps())
    assert result.admissible_on_support.value == len(admissible)
    assert result.admissible.value == len(admissible) * examples.free_factor()
    if result.witness and (shown := result.witness.example):
        state, image = examples.example(shown.state), examples.example(shown.read_as)
        assert any(read[state] == image for read in admissible)


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        [[row] for row in ROWS],
        list(map(np.array, ROWS)),
        [{"s": row} for row in ROWS],
        {"s": ROWS},
        pd.DataFrame({"s": ROWS}),
        pd.DataFrame([[1, None, None], [0, 2, None], [1, 2, 0]], columns=["s_0", "s_1", "s_2"]),
        np.array([[1, math.nan, math.nan], [0, 2, math.nan], [1, 2, 0]]),
        fiberscope.TableSource([[1, -1, -1], [0, 2, -1], [1, 2, 0]], recode={"-1": ""}),
        "s[0],s[1],s[2]\n1,,\n0,2,\n1,2,0\n",
        "s[0],s[1],s[2]\n1\n0,2\n1,2,0\n",
        's,y\n[1],1\n"[0, 2]",0\n"[1, 2, 0]",1\n',
        "s;y\n1;1\n0 2;0\n1 2 0;1\n",
    ],
)
@pytest.mark.parametrize("count", ["1..3", "1..4", "1.."])
def test_ragged_rows_in_any_form(data, count):
    data = io.StringIO(data) if isinstance(data, str) else data
    task = Task({"s": {"values": "0..2", "count": count}}, "sum(s) % 2", data=data, heads="shared")
    assert [list(task.concepts.describe(row).values()) for row in task.data.rows.tolist()] == ROWS


def test_observed_sequences_come_shortest_first(unlisted):
    task = Task({"s": {"values": bool, "count": "2..4"}, "t": {"values": [0], "count": "1..3"}}, "s[0]", where="s[-1]")
    rows = np.array(list(observe(task).states()))
    steps = np.maximum(*(lengths.of(rows) for lengths in task.concepts.lengths)).tolist()
    assert (steps, len(np.unique(rows, axis=0))) == ([2] * 4 + [3] * 14 + [4] * 24, 42)


def test_a_missing_last_step_is_not_a_shorter_example():
    data = fiberscope.TableSource([[1, "?"], [0, 2]], missing=["?"])
    task = Task(STEPS, "sum(s)", data=data)
    assert (task.data.rows.tolist(), task.data.left_out) == ([[0, 2, 3]], (0,))


def test_an_empty_cell_of_a_sheet_adds_no_example():
    sheet = pd.DataFrame({"s[0]": [1], "s[1]": [None]})
    task = Task(STEPS, "sum(s) % 2", data=[[1, 1], [0, 2]], annotated_rows=sheet, heads="shared")
    assert fiberscope.count(task).assumptions.observed_states.value == 2


@pytest.mark.parametrize("heads", ["joint", "shared"])
def test_a_function_gets_each_example_as_it_is(heads):
    concepts = {"s": {"values": "0..2", "count": "1..3"}, "t": {"values": [0, 1], "count": "len(s)"}, "k": bool}
    by_function = Task(concepts, lambda k, t, s: [a for a, b in zip(s, t, strict=True) if b == k], heads=heads)
    by_expression = Task(concepts, "[a for a, b in zip(s, t) if b == k]", heads=heads)
    assert maps(by_function) == maps(by_expression) is not None


def test_maps_keep_lengths_and_known_inputs():
    shared, joint = (Task(STEPS, "sum(s) % 2", heads=heads) for heads in ("shared", "joint"))
    swap = Map(shared, "s: 0<->2")
    assert (swap([0]), swap([1, 2, 0])) == ((2,), (1, 0, 2))
    assert Map(shared, Map(joint, Map(joint, swap).notation)) == swap == Map(shared, lambda row: [2 - v for v in row])
    assert Map(joint, {(0, 1): (1, 0)}).notation == "(0, 1)->(1, 0)"
    with pytest.raises(TaskError, match="changes the length"):
        Map(joint, "(0, 1)->(1)")
    with pytest.raises(TaskError, match="asked, which is a known input"):
        Map(Task(MEMBER, "asked in d"), "asked: 0<->1")
    with pytest.raises(TaskError, match="cannot express"):
        Map(Task(MEMBER, "asked in d"), {(0, 1, 0): (1, 0, 0)})


def test_a_wrong_map_is_refuted_by_a_shortest_example():
    task = Task({"s": {"values": "0..3", "count": "1..12"}}, "s.count(3) >= 3", heads="shared")
    assert list(fiberscope.check_map(task, "s: 3->0").refuted_by.state.values()) == [3, 3, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [[0], [0, 1, 2, 0]]}, "row 2: s has 4 values, but its count is 1 to 3"),
        ({"data": [[0], []]}, "row 2: s has 0 values"),
        ({"data": [[0, None, 1]]}, "row 1: s has an empty cell before its last value"),
        ({"data": [[0, -1]]}, 'If it pads a shorter example, pass --recode="-1="'),
        ({"heads": "permuted"}, "different lengths"),
        ({"concepts": {"s": {"values": "0..2", "count": "0..3"}}}, "lengths start at 1"),
        ({"concepts": {"s": {"values": "0..2", "count": "1..99999"}}}, "at most 5,000"),
        ({"concepts": {"s": {"values": "0..2", "count": "1.."}}}, "only by ltlf and automaton rules"),
        ({"concepts": {"s": {"values": bool, "count": "1.."}}, "labels": lambda s: sum(s) > 9}, "only by ltlf"),
        ({"concepts": {"s": {"values": "0..2", "count": "len(t)"}}}, "no array above"),
        ({"concepts": {"s": {"values": "0..2", "count": 2, "known": True}}}, "nothing to read"),
        ({"concepts": STEPS | {"t": STEPS["s"]}, "heads": "objects"}, r'count = "len\(s\)"'),
        ({"concepts": MEMBER, "labels": "asked", "heads": [[["d"]], [["asked"]]]}, "asked is a known input"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(TaskError, match=message):
        Task(**{"concepts": STEPS, "labels": "sum(s)"} | arguments)


def test_formulas_of_1_to_7_symbols_are_one_task():
    """Digits, and + - * / as 10 to 13. After each operator: the finished terms, and the open one."""
    define = {"done0": "0", "open0": "s[0]"}
    for k in (2, 4, 6):
        sign, done, term = f"s[{k - 1}]", f"done{k - 2}", f"open{k - 2}"
        define[f"done{k}"] = f"{done} + {term} if {sign} < 12 else {done}"
        product = f"{term} * s[{k}] if {sign} == 12 else {term} / s[{k}]"
        define[f"open{k}"] = f"s[{k}] if {sign} == 10 else -s[{k}] if {sign} == 11 else {product}"
    value = " else ".join(f"done{k} + open{k} if len(s) == {k + 1}" for k in (0, 2, 4)) + " else done6 + open6"
    shape = {"alternating": "len(s) % 2 and all((v > 9) == i % 2 for i, v in enumerate(s))"}
    task = Task({"s": {"values": "0..13", "count": "1..7"}}, value, define=define, constraints=shape, heads="shared")
    rows = task.concepts.encode_rows([[7], [7, 11, 2, 12, 3], [1, 13, 0], [1, 10]])
    assert list(map(task.labels[0].on, rows)) == [7, 1, None, None]
    assert maps(task) == 1


def test_recorded_labels_of_ragged_rows_are_saved(tmp_path):
    data = {"s": [[2, 0], [1]], "k": [0, 1], "y": [[0, 2], [2]]}
    task = Task(STEPS | {"k": {"values": bool, "known": True}}, {"y": "sorted(s)"}, data=data, heads="shared")
    fiberscope.save(task, tmp_path / "task.toml")
    assert fiberscope.audit(tmp_path / "task.toml").label_check.by_label == {"y": 1}
