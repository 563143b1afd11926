import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.results.numbers import Count, Product

DIGITS = {"digit": {"values": range(5), "count": 2}}
HALF = [[0, 0], [0, 1], [1, 0], [2, 3], [2, 4], [3, 2], [4, 2]]


@pytest.mark.parametrize(
    "data",
    [
        HALF,
        [tuple(row) for row in HALF] * 2,
        [[row] for row in HALF],
        np.array(HALF),
        np.array(HALF, dtype=np.float32),
        list(np.array(HALF)),
        {"digit": np.array(HALF)},
        [{"digit": row} for row in HALF],
        [{"digit[1]": second, "digit[0]": first} for first, second in HALF],
        pd.DataFrame(HALF, columns=["digit[0]", "digit[1]"]),
        pd.DataFrame(HALF, columns=["Digit_0", "Digit_1"], index=range(10, 17)).assign(note="x"),
    ],
)
def test_rows_in_any_form(data):
    assert fiberscope.count(Task(DIGITS, "sum(digit)", data=data, heads="shared")).admissible.value == 3


@pytest.mark.parametrize(
    ("function", "expression"),
    [
        (lambda digit: digit[0] * digit[1] % 3, "digit[0] * digit[1] % 3"),
        (lambda digit, color: (max(digit), color == "red"), "[max(digit), color == 'red']"),
        (lambda **state: state["digit"][0] // state["digit"][1], "digit[0] // digit[1]"),
        (lambda color, offset=1: np.int64(len(color) + offset), "color == 'red'"),
    ],
)
@pytest.mark.parametrize("heads", ["joint", "factorized", "shared", "permuted"])
def test_a_function_counts_like_its_expression(function, expression, heads):
    concepts = DIGITS | {"color": ["red", "blue", "grey"]}
    by_function, by_expression = (
        fiberscope.count(Task(concepts, rule), heads=heads) for rule in (function, expression)
    )
    assert by_function.admissible.exact
    assert by_function.admissible == by_expression.admissible


def test_missing_values_in_a_frame_are_not_annotated():
    annotated = pd.DataFrame({"digit[0]": [np.nan], "digit[1]": [3]})
    task = Task(DIGITS, "sum(digit)", data=HALF, annotated_rows=annotated, heads="shared")
    assert fiberscope.count(task).identifiable is True


def test_recorded_labels_in_a_frame():
    frame = pd.DataFrame({"digit[0]": [0, 1, 2], "digit[1]": [1, 1, 2], "total": [1, 3, None]})
    check = fiberscope.audit(Task(DIGITS, {"total": "sum(digit)"}, data=frame)).label_check
    assert (check.rows, check.disagreeing_rows, check.by_label) == (2, 1, {"total": 1})
    assert check.first == "row 2 records total = 3.0, but the rules give 2"


def test_recorded_labels_that_are_fractions_or_lists():
    data = {"digit": [[1, 2], [3, 4]], "ratio": [0.5, "3/4"], "both": [[2, 1], "(3, 4)"]}
    task = Task(DIGITS, {"ratio": "digit[0] / digit[1]", "both": "digit[::-1]"}, data=data)
    assert fiberscope.audit(task).label_check.by_label == {"ratio": 0, "both": 1}


def test_results_are_frozen_short_and_picklable():
    task = fiberscope.load("addition_half")
    result = fiberscope.audit(task)
    assert repr(result) == "<AuditResult not identifiable with shared heads: admissible 3, on the support 3>"
    assert pickle.loads(pickle.dumps(result)) == result
    for frozen, field in ((result, "admissible"), (task, "name")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(frozen, field, None)
    with pytest.raises(TypeError, match="no truth value"):
        bool(result)


def test_audit_findings():
    result = fiberscope.audit("addition_half")
    statuses = [(value.status, value.confused_with) for value in result.concepts["digit[0]"].values]
    assert statuses == [("guaranteed", ())] * 2 + [("confusable", others) for others in [(3, 4), (1, 2), (2, 3)]]
    assert {name: other.admissible_on_support.value for name, other in result.other_architectures.items()} == {
        "joint": 576,
        "factorized": 9,
        "permuted": 18,
    }
    assert [shortcut.keeps_every_label for shortcut in result.shortcuts] == [False, False]


def test_the_task_does_not_follow_later_changes_to_its_rows():
    rows = np.array(HALF)
    task = Task(DIGITS, "sum(digit)", data=rows, heads="shared")
    rows[:] = 0
    assert fiberscope.count(task).admissible.value == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [[0, 1], [2]]}, r"\[data\]: row 2: expected 2 values"),
        ({"data": np.array([[0, 1], [2, 7]])}, r"row 2, column digit\[1\]: 7 is not a value"),
        ({"data": np.array([[0, np.nan]])}, "the cell is empty"),
        ({"data": pd.DataFrame({"digit[0]": [1]})}, r"missing column digit\[1\]"),
        ({"data": {"digit[0]": [1], "digit[1]": [1, 2]}}, "differ in length"),
        ({"data": HALF, "where": "digit[0] > 1"}, "not both"),
        ({"labels": lambda digits: 0}, "Did you mean 'digit'"),
        ({"labels": lambda digit: {}}, "expected a number or text, got {}"),
        ({"concepts": {"digit": {"values": "0..9", "count": 9}}, "labels": lambda digit: 0}, "limit"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(TaskError, match=message):
        Task(**{"concepts": DIGITS, "labels": "sum(digit)"} | arguments)


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "5"])
def test_bad_time_limit(limit):
    with pytest.raises(TaskError, match="time limit"):
        fiberscope.count("xor", time_limit=limit)


def test_products_are_exact():
    for number in [1, 2, 997 * 997, 2**70 * 3**13 * 1009, 6**600]:
        product = Product.of(number)
        assert product.value == number == eval(product.expression.replace("^", "**"))
    assert Product.of(10**1000 - 1).value is not None
    assert Product.of(10**1000).value is None
    assert len(Product.of(2**20_000 + 1).expression) > 4300
    assert str(Product.of(9996 * 10**30)) == "1.00e34"


def test_bounds_are_never_a_pass():
    assert Count(Product(), Product.of(2)).is_one is None
    assert Count(Product.of(2), Product.of(3)).is_one is False
    assert Count(Product.of(2), Product.of(3)).value is None


def test_json_stays_valid_past_the_range_of_floats():
    result = fiberscope.count(Task({"x": {"values": "bool", "count": 1100}}, "xor(x)"))
    count = json.loads(fiberscope.to_json(result), parse_constant=pytest.fail)["admissible"]
    assert (count["exact"], count["log2"], count["expression"]) == (True, None, f"2^{1099 * 2**1100}")
