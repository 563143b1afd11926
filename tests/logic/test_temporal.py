"""LTLf formulas and automata mean what the textbooks say."""

import itertools
import random

import pytest
from flloat.parser.ltlf import LTLfParser
from helpers.random_tasks import seeds
from helpers.sequences import formula_text, random_formula, satisfies

from fiberscope import Task, TaskError
from fiberscope.logic.expressions.evaluate import holds

ATOMS = ["a", "b", "c"]
STEPS = {"s": {"values": ATOMS, "count": "1..4"}}
TRACES = [trace for length in range(1, 5) for trace in itertools.product(ATOMS, repeat=length)]


def truths(formula):
    task = Task(STEPS, {"y": {"ltlf": formula, "over": "s"}})
    return holds(task.label_parts[0], task.concepts.encode_rows(TRACES)).tolist()


@pytest.mark.parametrize("seed", seeds(60))
def test_random_formulas(seed):
    formula = random_formula(random.Random(seed), ATOMS, 3)
    assert truths(formula_text(formula)) == [satisfies(trace, formula) for trace in TRACES]


@pytest.mark.parametrize("seed", seeds(20))
def test_against_flloat(seed):
    text = formula_text(random_formula(random.Random(f"peer {seed}"), ATOMS, 4)).replace(" W ", " U ")
    formula = LTLfParser()(text)
    assert truths(text) == [formula.truth([{step: True} for step in trace], 0) for trace in TRACES]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a | b & X c", "a | (b & (X c))"),
        ("<>a && [](b -> <>c)", "F a & G(b -> F c)"),
        ("a U b U c", "a U (b U c)"),
        ("a -> X b -> F c", "a -> ((X b) -> (F c))"),
        ("!a U b & F c", "((!a) U b) & (F c)"),
        ("F a <-> F b -> F c", "(F a) <-> ((F b) -> (F c))"),
        ("GF a && ~XWX'b' => (not c or TRUE)", "(G (F a) & !(X (WX b))) -> (!c | true)"),
    ],
)
def test_precedence_and_spellings(written, meant):
    assert truths(written) == truths(meant)


def test_several_propositions_at_each_step():
    concepts = {"rain": {"values": bool, "count": "1..3"}, "sky": {"values": ["grey", "blue"], "count": "len(rain)"}}
    temporal = {"ltlf": "G(rain -> X grey)", "over": ["sky", "rain"]}
    task = Task(
        concepts, {"y": temporal, "z": "all(not r or sky[i + 1 : i + 2] == ['grey'] for i, r in enumerate(rain))"}
    )
    states = itertools.product(*map(range, task.concepts.sizes))
    labels = {(task.labels[0].on(state), task.labels[1].on(state)) for state in states}
    assert labels == {(0, 0), (1, 1), (None, None)}


def test_an_automaton_with_outputs():
    counter = {"next": [[1, 0, 0], [2, 1, 1], [2, 2, 2]], "outputs": ["none", "one", "many"]}
    task = Task(STEPS, {"y": {"automaton": counter}})
    assert [task.labels[0].on(row) for row in task.concepts.encode_rows([["b"], ["a", "c"], ["a", "a"]])] == counter[
        "outputs"
    ]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"ltlf": "F (a & b"}, r"ltlf: column 9: expected an operator, or the \) for the \( at column 3"),
        ({"ltlf": "a b"}, "column 3: expected an operator"),
        ({"ltlf": "G a &"}, "column 6: expected a value.*got the end"),
        ({"ltlf": "F d"}, "column 3: 'd' is not a value of s"),
        ({"ltlf": "a = b"}, "column 3: '=' has no meaning"),
        ({"ltlf": "!" * 500 + "a"}, "nested more deeply"),
        ({"ltlf": "a U " * 500 + "a"}, "nested more deeply"),
        ({"ltlf": "F(a & " + "X " * 30 + "last)"}, "limit"),
        ({"ltlf": 3}, "a formula in quotes"),
        ({"ltlf": "a", "over": "t"}, "over: no array is named 't'"),
        ({"over": "s"}, "either ltlf or automaton"),
        ({"automaton": {"accept": [0], "next": [[0, 0]]}}, r"next\[0\]: expected 3 states"),
        ({"automaton": {"accept": [0], "next": [[0, 0, 1]]}}, r"next\[0\]: 1 is not a state"),
        ({"automaton": {"accept": 0, "next": [[0, 0, 0]]}}, "accept: expected a list"),
        ({"automaton": {"start": "q", "accept": [], "next": [[0, 0, 0]]}}, "start: 'q' is not a state"),
        ({"automaton": {"next": [[0, 0, 0]]}}, "either accept or outputs"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_refusals(rule, message):
    with pytest.raises(TaskError, match=rf"\[labels\] y: .*{message}"):
        Task(STEPS, {"y": rule})


def test_any_text_is_read_or_refused_with_its_place():
    pieces = [*ATOMS, *"XFGUWR()!&|'\" \n-<>=.1é\\", "WX", "->", "<->", "last", "GF", " ", " ", " "]
    rng, read = random.Random(0), 0
    for _ in seeds(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 7)))
        try:
            read += bool(Task(STEPS, {"y": {"ltlf": text}}))
        except TaskError as error:
            assert "ltlf: column " in str(error)  # noqa: PT017
    assert read > 5
