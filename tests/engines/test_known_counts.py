"""Tasks far too large for brute force, against closed forms and published figures."""

import random
from math import factorial, log2

import pytest

import fiberscope
from fiberscope import Task


def bits(count):
    return {"x": {"values": "bool", "count": count}}


def digits(count, values=10):
    return {"x": {"values": range(values), "count": count}}


def random_rows(count, width, values):
    rng = random.Random(0)
    return [[rng.randrange(values) for _ in range(width)] for _ in range(count)]


@pytest.mark.parametrize(
    ("name", "heads", "expected"),
    [
        ("xor", None, 2**4),
        ("addition", None, 1),
        ("addition_half", None, 3),
        ("addition_even_odd", None, 36),
        ("sum_parity", None, 2 * 5**10),
        ("mnmath", None, 1),
        ("kand_logic", None, factorial(3) ** 2),
        ("kand_logic", "objects", 2 * factorial(3) ** 2),
        ("kand_logic", "factorized", factorial(3) ** 6),
        ("cle4evr", None, factorial(100) * 6**600),
        ("bdd_oia", "factorized", 1),
        ("bdd_oia", "permuted", factorial(6) * factorial(3) ** 5),
        ("derm7pt", None, 4 * 4 * 27 * 4 * 27 * 4 * 6**6 * 4),
        ("sudoku", None, factorial(4)),
        ("sudoku", "permuted", factorial(4) * 128),
    ],
)
def test_built_in_task(name, heads, expected):
    assert fiberscope.count(name, heads=heads).admissible.value == expected


def test_every_built_in_task_can_be_audited():
    for name, task in fiberscope.tasks().items():
        result = fiberscope.audit(name)
        assert result.admissible.exact
        assert fiberscope.to_text(result).startswith(task.name)


@pytest.mark.parametrize(
    ("concepts", "rule", "heads", "expected"),
    [
        (bits(100), "xor(x)", "permuted", 2**99 * factorial(100)),
        (bits(60), "sum(x) >= 30", "permuted", factorial(60)),
        (digits(6), "sum(x) % 10", "factorized", 10**5),
        (digits(2, 50), "sum(x) % 50", "factorized", 50),
        (digits(7, 7), "all_different(x)", "permuted", factorial(7) ** 2),
        (digits(30), "sum(x[i] * 10 ** (i % 15) for i in range(30))", "shared", 1),
        (digits(30), "sum(x[i] * 10 ** (i % 15) for i in range(30))", "permuted", 2**15),
    ],
)
def test_full_support(concepts, rule, heads, expected):
    assert fiberscope.count(Task(concepts, rule, heads=heads)).admissible.value == expected


def test_classes_of_unequal_size():
    # Each digit shifts its residue, and the shifts add up to 0. Residues have 4, 3 and 3 digits.
    sizes, ways = [4, 3, 3], [1, 0, 0]
    shift = [sizes[s] ** 4 * sizes[(1 + s) % 3] ** 3 * sizes[(2 + s) % 3] ** 3 for s in range(3)]
    for _ in range(20):
        ways = [sum(ways[(total - s) % 3] * shift[s] for s in range(3)) for total in range(3)]
    assert fiberscope.count(Task(digits(20), "sum(x) % 3", heads="factorized")).admissible.value == ways[0]


def test_parity_on_sampled_rows():
    task = Task(bits(40), "xor(x)", data=random_rows(300, 40, 2), heads="permuted")
    assert fiberscope.count(task).admissible.value == 2**39 * factorial(40)


def test_a_condition_with_too_many_states_to_list():
    result = fiberscope.count(Task(bits(30), "xor(x)", where="sum(x) <= 8", heads="factorized"))
    assert result.admissible.value == 2**29


def test_joint_counts_stay_factored():
    count = fiberscope.count(Task(bits(20), "xor(x)")).admissible
    assert (count.exact, count.value, count.expression) == (True, None, f"2^{19 * 2**20}")
    half_supervised = Task(bits(100), "xor(x)", supervised_concepts=[f"x[{i}]" for i in range(50)])
    assert fiberscope.count(half_supervised).admissible.expression == f"2^{49 * 2**100}"


def test_joint_heads_on_sums_with_no_diagram():
    rule = "sum(x[i] * 10 ** (i % 15) for i in range(30))"
    row = [int(digit) for digit in reversed(f"{10**14 + 7:015}")] + [0] * 15
    result = fiberscope.count(Task(digits(30), rule, data=[row]))
    assert result.admissible_on_support.value == 10**14 + 8
    assert result.admissible.log2 == pytest.approx(10**30 * 30 * log2(10))


def test_9x9_sudoku_boards():
    board = [(3 * row + row // 3 + column) % 9 for row in range(9) for column in range(9)]
    groups = "[x[9 * i : 9 * i + 9] for i in range(9)] + [x[i::9] for i in range(9)]"
    task = Task(digits(81, 9), f"all(all_different(g) for g in {groups})", data=[board, [0] * 81], heads="shared")
    assert fiberscope.count(task).admissible.value == factorial(9)


@pytest.mark.parametrize(("modulus", "units"), [(5, 4), (11, 10), (9, 6)])
def test_a_product_in_a_modular_sum_can_be_scaled_and_its_terms_shifted(modulus, units):
    task = Task({"x": {"values": range(modulus), "count": 4}}, f"(x[0] * x[1] + x[2] + x[3]) % {modulus}")
    assert fiberscope.count(task, heads="factorized").admissible.value == units * modulus
    assert fiberscope.count(task, heads="permuted").admissible.value == 4 * units * modulus
