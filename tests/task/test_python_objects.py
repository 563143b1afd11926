"""Rules and concepts from other libraries, against those libraries' own evaluation."""

import random
from fractions import Fraction
from itertools import product

import cpmpy as cp
import pytest
import sympy as sp
import torch
from cpmpy.exceptions import IncompleteFunctionError
from cpmpy.expressions.utils import argval
from helpers.labelling import check_labels
from helpers.random_tasks import seeds
from torch_concepts import Annotations

import fiberscope
from fiberscope import ModuleRule, Task, TaskError

A, B, P, Q = SYMBOLS = sp.symbols("a b p_0 p_1")
CONCEPTS = {"a": "-2..2", "b": [1, 3], "p": {"values": bool, "count": 2}}


def sympy_number(rng, depth):
    if not depth:
        return rng.choice([A, B, A, sp.Integer(rng.randint(-2, 3))])
    x, y = sympy_number(rng, depth - 1), sympy_number(rng, depth - 1)
    forms = [
        *(lambda: x + y, lambda: x - y, lambda: x * y, lambda: x**2, lambda: abs(x), lambda: sp.sign(x)),
        *(lambda: sp.Max(x, y), lambda: sp.Min(x, y), lambda: sp.Mod(x, B)),
        *(lambda: sp.floor(x / B), lambda: sp.ceiling(x / 2), lambda: sp.KroneckerDelta(A, B)),
    ]
    return rng.choice(forms)()


def sympy_test(rng, depth):
    if not depth:
        relation = rng.choice([sp.Eq, sp.Ne, sp.Lt, sp.Le, sp.Gt, sp.Ge])
        return rng.choice([P, Q, relation(sympy_number(rng, 1), sympy_number(rng, 1))])
    function, count = rng.choice(
        [(sp.And, 3), (sp.Or, 2), (sp.Xor, 3), (sp.Not, 1), (sp.Implies, 2), (sp.Equivalent, 3)]
    )
    return function(*(sympy_test(rng, depth - 1) for _ in range(count)))


@pytest.mark.parametrize("seed", seeds(20))
def test_sympy(seed, tmp_path):
    rng = random.Random(seed)
    expression = sympy_test(rng, 2) if seed % 2 else sympy_number(rng, 3)

    def by_sympy(a, b, p, q):
        value = expression.xreplace(dict(zip(SYMBOLS, map(sp.sympify, (a, b, p == 1, q == 1)), strict=True)))
        return bool(value) if seed % 2 else int(value)

    check_labels(Task(CONCEPTS, expression), by_sympy, tmp_path)


def test_sympy_with_arrays_text_and_pieces(tmp_path):
    digit, k, color, red = sp.IndexedBase("digit"), sp.Symbol("k"), *sp.symbols("color red")
    rule = sp.Piecewise((sp.Sum(digit[k], (k, 0, 1)) * 0.5, sp.Eq(color, red)), (1 / digit[1], digit[0] > 0))
    task = Task(
        {"digit": {"values": [0, 2], "count": 2}, "color": ["red", "blue"]}, sp.Tuple(2 * rule, sp.ITE(True, 1, 0))
    )
    check_labels(task, lambda a, b, c: (a + b, 1) if c == "red" else (1, 1) if a and b else None, tmp_path)


def guarded_test(rng, depth):
    """An expression, and its value as a function of a and c in Kleene's logic, where None is undefined."""
    c = sp.Symbol("c")
    if not depth:
        return rng.choice(
            [
                (sp.Ne(c, 0), lambda a, c: c != 0),
                (sp.Eq(A, 0), lambda a, c: a == 0),
                (A / c > 1, lambda a, c: a / c > 1 if c else None),
                (sp.Eq(sp.Mod(c + 2, A), 1), lambda a, c: (c + 2) % a == 1 if a else None),
            ]
        )
    (left, first), (right, second) = guarded_test(rng, depth - 1), guarded_test(rng, depth - 1)
    kind = rng.choice([sp.And, sp.Or, sp.Implies])

    def value(*state):
        one, other = first(*state), second(*state)
        values = [not one if kind is sp.Implies and one is not None else one, other]
        deciding = kind is not sp.And
        return deciding if deciding in values else None if None in values else not deciding

    return (left, first) if left == right else (kind(left, right), value)


@pytest.mark.parametrize("seed", seeds(15))
def test_and_and_or_guard_a_division(seed, tmp_path):
    expression, value = guarded_test(random.Random(seed), 1 + seed % 3)
    check_labels(Task({"a": "-2..2", "c": "0..2"}, expression), value, tmp_path)


def test_two_symbols_are_never_one_concept():
    with pytest.raises(TaskError, match="would both be the concept a"):
        Task(CONCEPTS, {"first": A + 1, "second": sp.Symbol("A")})
    with pytest.raises(TaskError, match="would both be the concept a"):
        Task({"a": bool}, cp.boolvar(name="a") ^ cp.boolvar(name="A"))
    task = Task({"color": ["red", "blue"], "Red": bool}, sp.Eq(*sp.symbols("color red")))
    assert task.labels[0].on([0, 0]) == 1


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (sp.sin(A), "sin is not supported"),
        (sp.Symbol("c") + A, "no concept is named 'c'"),
        ([P, Q], "join them"),
        (A - sp.Symbol("A"), "would both be the concept a"),
        (P ^ sp.Symbol("p[0]"), r"would both be the concept p\[0\]"),
        (A - sp.Symbol("a", integer=True), "two different symbols are named 'a'"),
        (sp.And(B, P), "b is used as a truth value"),
    ],
)
def test_refused_sympy(rule, message):
    with pytest.raises(TaskError, match=message):
        Task(CONCEPTS, rule)


X, Y, F = cp.intvar(-2, 2), cp.intvar(0, 2, shape=(1, 2), name="grid"), cp.boolvar(name="flag")
U, V = Y[0]
CPMPY = [
    *(2 * X - U * V + 1, X // U, X % V, U // V + V % 2, V // (X - 1), abs(X) ** 2, -cp.max([X, U]) + cp.min([V, X])),
    *(X // U == 0, ~(X % U > 0) | F, F.implies(X < U) & ~F, F ^ (X != V), cp.cpm_array([U, 7, V])[X]),
    *(cp.Element([U, V], X) >= 1, cp.AllDifferent(X, U, V), cp.AllDifferentExcept0(X, U, V), cp.AllEqual(X, U, V)),
    *(cp.AllEqualExceptN([X, U, V], 1), cp.Count([X, U], V), cp.Among([X, U, V], [0, 2]), cp.InDomain(X, [-2, 1])),
    *(cp.Table([X, U], [[1, 2], [-1, 0]]), cp.NegativeTable([X, U], [[1, 2]]), cp.IfThenElse(F, X > 0, U > V)),
    *(cp.Increasing(X, U, V), cp.DecreasingStrict(X, U, V), cp.LexLess([X, U], [V, X]), cp.LexLessEq([X, U], [V, X])),
    *(cp.NValue([X, U, V]) + F, cp.Circuit(X, U, V), cp.NValue([U, V]) // X, cp.sum([X > 0, ~F, U])),
]


@pytest.mark.parametrize("expression", CPMPY, ids=lambda expression: expression.name)
def test_cpmpy(expression, tmp_path):
    def by_cpmpy(*state):
        X._value, U._value, V._value, F._value = state
        try:
            return argval(expression)
        except IncompleteFunctionError:
            return None

    X._value = None
    task = Task({"v0": X, "cell": Y, "flag": "bool"}, expression)
    assert X.value() is None
    check_labels(task, by_cpmpy, tmp_path)


def test_a_cpmpy_model_is_one_label(tmp_path):
    check_labels(Task({"cell": Y}, cp.Model(U < 2, [Y > 0])), lambda u, v: u == 1 and v > 0, tmp_path)
    with pytest.raises(TaskError, match=r"flag has values outside 0\.\.1"):
        Task({"flag": "0..2"}, F)
    with pytest.raises(TaskError, match="join them"):
        Task({"cell": Y}, Y > 0)


def test_functions_are_saved_as_diagrams(tmp_path):
    task = Task(CONCEPTS, {"y": lambda p, a: [Fraction(p[0], a) * 2, "it's"], "z": lambda b: torch.tensor(b) > 1})
    check_labels(task, lambda a, b, p, q: ((2 * p // a, "it's") if a else None, b > 1), tmp_path)
    with pytest.raises(TaskError, match="limit of 4,194,304"):
        Task({"x": {"values": bool, "count": 23}}, lambda x: 1)


class Adder(torch.nn.Module):
    """Distributions over two digits to a distribution over their sum."""

    def __init__(self):
        super().__init__()
        self.dropout = torch.nn.Dropout(0.5)
        self.register_buffer("sums", torch.eye(5, dtype=torch.float64)[[a + b for a in range(3) for b in range(3)]])

    def forward(self, first, second):
        return self.dropout(first[:, :, None] * second[:, None, :]).flatten(1) @ self.sums


def test_a_module_is_tabulated_in_evaluation_mode(tmp_path):
    module = Adder()
    rule = ModuleRule(module, over=["digit"], inputs="one_hot", separate=True, batch_size=4)
    check_labels(Task({"f": bool, "digit": {"values": "0..2", "count": 2}}, rule), lambda _, a, b: a + b, tmp_path)
    assert module.dropout.training


@pytest.mark.parametrize(
    ("function", "output", "expected"),
    [
        (lambda x: x.prod(1), None, lambda a, b: a and b),
        (lambda x: x.sum(1), "values", lambda a, b: a + b),
        (lambda x: x.sum(1).long(), None, lambda a, b: a + b),
        (lambda x: x, None, lambda a, b: (a, b)),
        (lambda x: 3 * x - 1, "logits", lambda a, b: (a, b)),
        (lambda x: 0.4 * x.sum(1), "probabilities", lambda a, b: a and b),
        (lambda x: x * torch.tensor([0.6, 0.3]), "argmax", lambda a, b: 0 if a else 1 if b else None),
    ],
)
def test_outputs_of_a_module(function, output, expected, tmp_path):
    check_labels(Task({"a": bool, "b": bool}, ModuleRule(function, output=output)), expected, tmp_path)


@pytest.mark.parametrize(
    ("values", "rule", "message"),
    [
        (bool, torch.nn.Sigmoid(), r"on the state \(0, 0\), the module gives scores"),
        ("0..2", torch.nn.Identity(), "say how the module takes its concepts"),
        (bool, ModuleRule(lambda x: x, output="argmax"), r"on the state \(1, 1\), the module gives a tie"),
        (bool, ModuleRule(lambda x: x * x.flip(1).eq(0)), "only zeros on others"),
        (bool, ModuleRule(lambda x: torch.rand(len(x), 9), output="argmax"), "on a second run"),
        (bool, torch.tensor([0.1, 0.2, 0.8, 0.9]), "whole-number labels"),
        (bool, ModuleRule(lambda x: x / x), "NaN"),
        (bool, ModuleRule(lambda x: (x, x)), "expected one tensor"),
    ],
)
def test_a_module_whose_meaning_is_open(values, rule, message):
    with pytest.raises(TaskError, match=message):
        Task({"a": values, "b": values}, rule)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("scale", [1, 1e-6, 1e4 / 3])
def test_floats_that_differ_by_rounding_are_one_label(dtype, scale):
    layer = torch.nn.Linear(4, 1, bias=False, dtype=dtype)
    layer.weight.data = torch.tensor([[0.1, 0.2, 0.3, 0.7]], dtype=dtype) * scale
    task = Task(
        {"x": {"values": "0..2", "count": 4}}, ModuleRule(layer, inputs="values", output="values", batch_size=7)
    )
    pairs = {(task.labels[0].on(s), s[0] + 2 * s[1] + 3 * s[2] + 7 * s[3]) for s in product(range(3), repeat=4)}
    assert len(pairs) == len(dict(pairs)) == len({exact for _, exact in pairs})


def test_a_categorical_concept_with_two_values_has_two_columns(tmp_path):
    annotations = Annotations(labels=["size", "lit", "hue"], cardinalities=[2, 1, 3])
    rule = ModuleRule(
        lambda v: 6 * v[:, 1] + 3 * v[:, 2] + v[:, 3:6].argmax(1), inputs="binary_or_one_hot", output="values"
    )
    for concepts in (annotations, fiberscope.concepts_from_annotations(annotations)):
        check_labels(Task(concepts, rule), lambda size, lit, hue: 6 * size + 3 * lit + hue, tmp_path)


def test_annotations_of_pytorch_concepts(tmp_path):
    states = [["0"], ["red", "green", "blue"], ["0", "1"], ["0"]]
    annotations = Annotations(labels=["has wings", "color", "size", "y"], states=states)
    assert Task(annotations, "y").concepts.sizes == (2, 3, 2, 2)
    concepts = fiberscope.concepts_from_annotations(annotations, without=["y"])
    wings, green = annotations.concept("has wings").slice, annotations.concept("color").slice.start + 1
    rule = ModuleRule(lambda x: x[:, wings] * x[:, green, None], inputs="binary_or_one_hot")
    check_labels(Task(concepts, rule), lambda wings, color, _: wings and color == "green", tmp_path)
    numbered = fiberscope.concepts_from_annotations(annotations, by_index=True)
    assert Task(numbered, "y", data=torch.tensor([[1.0, 2, 0, 1]])).data.rows.tolist() == [[1, 2, 0, 1]]
    with pytest.raises(TaskError, match="continuous"):
        Task(Annotations(labels=["age"], cardinalities=[1], types=["continuous"]), "age")
    with pytest.raises(TaskError, match="do not list the states of color"):
        Task(annotations.to_concept_space(), "y")


def test_fractions_in_bfloat16_are_refused():
    def weighted(weights):
        return fiberscope.ModuleRule(lambda bits: (bits * torch.tensor(weights)).bfloat16().sum(1), output="values")

    bits = dict.fromkeys("abc", bool)
    assert fiberscope.count(Task(bits, weighted([1, 6, 7]))).admissible.value == 4
    with pytest.raises(TaskError, match="run the module in float32"):
        Task(bits, weighted([0.1, 0.6, 0.7]))
