"""`--check` and `assert_identifiable`."""

from dataclasses import replace

import pytest

import fiberscope
from fiberscope import Count, TaskError, assert_identifiable
from fiberscope.cli.main import main
from fiberscope.results.gate import Gate
from fiberscope.results.numbers import Product

TASK = '[concepts]\nd = { values = "0..2", count = 2 }\n[labels]\ny = "%s"\n[data]\nfile = "rows.csv"\n'
ROWS = "d[0],d[1]\n0,0\n0,1\n1,2\n"


@pytest.mark.parametrize(
    ("rule", "rows", "passes"),
    [("sum(d)", ROWS, True), ("sum(d) % 2", ROWS, False), ("sum(d)", ROWS.replace("0,1\n", ""), False)],
)
def test_a_change_to_the_rules_or_the_data_fails_the_build(rule, rows, passes, write, capsys):
    write("rows.csv", rows)
    task = write("task.toml", TASK % rule + '[model]\nheads = "shared"')
    assert main(["count", task, "--check"]) == (not passes)
    assert capsys.readouterr().err.startswith("Check passed" if passes else "Check failed")
    if passes:
        assert assert_identifiable(task).identifiable is True
    else:
        with pytest.raises(AssertionError, match=r"(?s)Check failed.*NOT IDENTIFIABLE.*A shortcut"):
            assert_identifiable(task)


def test_undecided_is_no_pass():
    with pytest.raises(AssertionError, match="undecided, which is no pass"):
        assert_identifiable("addition", time_limit=1e-9)


def test_the_observed_states_alone(write):
    rows = write("rows.csv", "digit[0],digit[1]\n0,0\n0,1\n")
    assert main(["count", "addition", "--data", rows, "--check"]) == 1
    assert main(["count", "addition", "--data", rows, "--check", "--on-support"]) == 0
    assert assert_identifiable(fiberscope.load("addition", data=rows), on_support=True).identifiable is False


@pytest.mark.parametrize(
    ("lower", "upper", "passes"),
    [
        (3, 3, True),
        (4, 4, False),
        (1, 3, True),
        (3, 4, None),
        (4, 9, False),
        (1, 2**4000, None),
        (2**4000, 2**4000, False),
    ],
    ids=lambda value: str(value)[:5],
)
def test_two_shortcuts_are_allowed_only_when_that_is_proven(lower, upper, passes):
    result = replace(fiberscope.count("xor"), admissible=Count(Product.of(lower), Product.of(upper)))
    assert Gate(max_shortcuts=2).passes(result) is passes


def test_bad_gates():
    assert main(["count", "xor", "--max-shortcuts", "15"]) == 2
    assert main(["count", "xor", "--check", "--max-shortcuts", "-1"]) == 2
    with pytest.raises(TaskError, match="whole number"):
        assert_identifiable("xor", max_shortcuts=True)
