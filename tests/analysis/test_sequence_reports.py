"""Groups, findings and reports of tasks with known inputs or sequences, which no map may change the givens of."""

import itertools
import math
from collections import Counter

import pytest

import fiberscope
from fiberscope import Task

STEPS = ["key", "door", "lava", "none"]
MEMBER = {"d": {"values": "0..2", "count": 2}, "asked": {"values": "0..2", "known": True}}


def flat(result):
    return " ".join(str(result).split())


def traces(values, longest):
    return [trace for length in range(1, longest + 1) for trace in itertools.product(values, repeat=length)]


@pytest.mark.parametrize("heads", ["joint", "shared", "factorized"])
def test_a_symmetry_leaves_a_known_input_alone(heads):
    """Renaming the digits and the question alike would keep every label, but no head reads the question."""
    group = fiberscope.group(Task(MEMBER, "asked in d", heads=heads))
    # With joint heads, only the order of two different digits is lost.
    assert group.order.value == (2**3 if heads == "joint" else 1)
    assert {(fiber.label["y"], fiber.label["asked"], fiber.size) for fiber in group.fibers} == {
        (y, asked, 5 if y else 4) for y in (0, 1) for asked in range(3)
    }


def test_the_group_of_joint_heads_permutes_sequences_of_one_length():
    group = fiberscope.group(Task({"step": {"values": "0..2", "count": "1..3"}}, "sum(step) % 2"))
    sizes = Counter((sum(trace) % 2, len(trace)) for trace in traces(range(3), 3))
    assert group.order.value == math.prod(map(math.factorial, sizes.values()))
    assert {(fiber.label["y"], fiber.label["len(step)"]): fiber.size for fiber in group.fibers} == sizes
    assert "None" not in str(group)


def test_half_padded_objects_are_not_permuted():
    concepts = {"shape": {"values": "0..2", "count": "1..2"}, "colour": {"values": "0..2", "count": "len(shape)"}}
    group = fiberscope.group(Task(concepts, "sum(shape)", heads="objects"))
    assert (group.order.value, group.structure) == (6**3, "S3^3")


def test_any_length_shows_the_array_once_and_no_number_of_states():
    rule = {"ok": {"ltlf": "F key & F door", "over": "step"}}
    task = Task({"step": {"values": STEPS, "count": "1.."}}, rule, heads="shared")
    result = fiberscope.audit(task)
    assert {value.value: set(value.read_as) for value in result.concepts["step"].values} == {
        "key": {"key", "door"},
        "door": {"key", "door"},
        "lava": {"lava", "none"},
        "none": {"lava", "none"},
    }
    assert (list(result.concepts), result.margin, result.stops) == (["step"], None, ())
    assert [len(shortcut.example.state) for shortcut in result.shortcuts] == [1] * len(result.shortcuts)
    for text in (flat(result), flat(fiberscope.group(task)), fiberscope.to_html(result)):
        assert "None" not in text
        assert str(result.assumptions.states) not in text
    assert "step[0.." not in flat(result)
    assert "any length from 1 up" in flat(result)


def test_padding_is_no_value():
    task = Task({"step": {"values": "0..2", "count": "1..2"}}, "sum(step) % 2", data=[[1], [0, 2]], heads="shared")
    result = fiberscope.audit(task)
    assert [value.value for value in result.concepts["step[1]"].values] == [0, 1, 2]
    assert "2 of the 12 combinations" in flat(result)


def test_a_known_input_is_no_annotation():
    result = fiberscope.audit(Task(MEMBER, "asked in d", heads="shared"))
    assert (result.assumptions.known_inputs, result.assumptions.supervised_concepts) == (("asked",), ())
    assert "no concept is annotated" in flat(result)


def test_recorded_labels_of_varying_length():
    rows = [([2], "[2]"), ([1, 0], "[0, 1]"), ([2, 1, 0], "[0, 1, 2]"), ([1, 1], "[1]"), ([1, 1], "[1]")]
    data = [{"step": steps, "y": label} for steps, label in rows]
    result = fiberscope.audit(Task({"step": {"values": "0..2", "count": "1..3"}}, "sorted(step)", data=data))
    assert (result.label_check.rows, result.label_check.disagreeing_rows) == (5, 2)
    assert result.label_check.preferred is None  # only a shorter sequence has the recorded label


def test_a_known_input_is_no_concept_to_choose():
    concepts = {"a": bool, "b": bool, "k": {"values": "0..3", "known": True}}
    result = fiberscope.audit(Task(concepts, "2 * k + a", label_layer="learned", heads="factorized"))
    assert list(result.concepts) == ["a", "b"]
    assert (result.freedom.needed, result.freedom.separating.concepts) == (("a",), ("a",))
    assert result.freedom.separating.lower_bound == 1


def test_a_better_fit_to_the_recorded_labels_of_sequences():
    data = [{"step": list(trace), "y": sum(2 - step for step in trace)} for trace in traces(range(3), 2)]
    task = Task({"step": {"values": "0..2", "count": "1..2"}}, "sum(step)", data=data, heads="shared")
    preferred = fiberscope.audit(task).label_check.preferred
    assert (preferred.accuracy, preferred.map) == (1, fiberscope.Map(task, "step: 0<->2"))
