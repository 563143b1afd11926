"""Prolog programs with chance or several answers, against ProbLog's own inference on each state."""

import itertools
import random
from fractions import Fraction

import problog
import pytest
from helpers.random_tasks import seeds
from helpers.sample_programs import DIGITS, chances_of, read_program
from problog.program import PrologString

import fiberscope
from fiberscope import TaskError
from fiberscope.cli.main import main
from fiberscope.formats.programs import labels

DEALER = f"""{DIGITS}
0.5 :: dealer(0); 0.5 :: dealer(2).
beats(X, yes) :- digit(X, C), dealer(D), C > D.
beats(X, no) :- digit(X, C), dealer(D), C =< D.
"""


def random_rules(rng):
    """Rules for out/1 on the digits of a and b, with recursion, negation, several answers and, mostly, chance."""
    sources = ["first(X)", "second(X)", "near(X)", "first(A), second(B), X is (A + B) mod 3", "member(X, [0, 2])"]
    tests = ["true", "X > 0", "\\+ second(X)", "\\+ near(2)", "first(1)"]
    if rng.random() < 0.7:
        sources += ["die(X)", "first(A), blur(A, X)"]
        tests += ["coin", "\\+ coin", "\\+ die(X)", "fault(X)"]
    rules = [f"out(X) :- {rng.choice(sources)}, {rng.choice(tests)}." for _ in range(rng.randint(1, 3))]
    return f"""
        :- use_module(library(lists)).
        first(X) :- digit(a, X).
        second(X) :- digit(b, X).
        near(X) :- first(X).
        near(Y) :- near(X), second(X), Y is (X + 1) mod 3.
        0.3 :: coin.
        1/4 :: die(0); 1/3 :: die(1); {rng.choice(["5/12", "0.1"])} :: die(2).
        P :: fault(X) :- member(X, [0, 1, 2]), P is 1 / (X + 2).
        0.8 :: blur(X, X); 0.2 :: blur(X, 0) :- member(X, [0, 1, 2]).
        {" ".join(rules)}
        out(9) :- first(0), second(0).
    """


@pytest.mark.parametrize("seed", seeds(12))
def test_random_programs(seed, write, monkeypatch):
    rules = random_rules(random.Random(seed))
    expected = {}
    for a, b in itertools.product(range(3), repeat=2):
        program = PrologString(f"digit(a, {a}). digit(b, {b}). {rules} query(out(_)).")
        found = problog.get_evaluatable().create_from(program).evaluate()
        expected[a, b] = pytest.approx({atom.args[0].value: chance for atom, chance in found.items() if chance > 1e-12})
    path = write("p.pl", DIGITS.replace(", 3", "") + rules)
    for most_states in (labels.MAX_CALLS, 0):
        monkeypatch.setattr(labels, "MAX_CALLS", most_states)
        task = read_program(path, "out(X)")
        order = 1 if "digit[0] is digit(a" in task.notes[0] else -1
        assert {state[::order]: chances for state, chances in chances_of(task).items()} == expected


def test_a_map_must_keep_the_distribution(write, tmp_path):
    task = fiberscope.load(write("p.pl", DEALER), query="beats(a, Y)")
    half = {"yes": Fraction(1, 2), "no": Fraction(1, 2)}
    assert chances_of(task) == {(0,): {"no": 1}, (1,): half, (2,): half, (3,): {"yes": 1}}
    assert fiberscope.count(task).admissible.value == 4
    fiberscope.save(task, tmp_path / "saved.toml")
    assert chances_of(fiberscope.load(tmp_path / "saved.toml")) == chances_of(task)


def test_an_example_shows_some_of_several_answers(write):
    task = read_program(write("p.pl", DIGITS + "either(X, Z, Y) :- digit(X, Y); digit(Z, Y)."), "either(a, b, Y)")
    assert chances_of(task) == {(a, b): {a: 1, b: 1} for a, b in itertools.product(range(4), repeat=2)}
    assert task.labels[0].seen == "some"


def test_a_learned_probability_withholds_a_pass(write):
    """If the model learns 0.1 in place of 0.9, it can read both bits as their opposites."""
    program = """
        nn(net, [X], Y, [0, 1]) :: bit(X, Y).
        {} :: kept.
        heard(X, Y) :- bit(X, Y), kept.
        heard(X, Y) :- bit(X, B), \\+ kept, Y is 1 - B.
        query(heard(a, Y)).
    """
    assert main(["count", write("learned.pl", program.format("t(0.9)")), "--check"]) == 3
    assert main(["count", write("fixed.pl", program.format("0.9")), "--check"]) == 0


def test_a_yes_or_no_query_with_chance(write):
    path = write("p.pl", DEALER)
    assert "--examples all" in read_program(path, "beats(a, yes)").doubts[0]
    task = read_program(path, "beats(a, yes)", examples="all")
    assert (chances_of(task)[1,], list(task.doubts)) == ({0: Fraction(1, 2), 1: Fraction(1, 2)}, [])
    with pytest.raises(TaskError, match="is left to chance"):
        read_program(path, "beats(a, yes)", examples="true")
