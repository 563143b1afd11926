"""Automata on traces of any length, against every map on every trace that can matter."""

import itertools
import math
import pickle
import random

import pytest
from helpers.random_tasks import seeds
from helpers.sequences import accepts, random_automaton

import fiberscope
from fiberscope import Task, TaskError


def task_of(automaton, count="1..", **arguments):
    concepts = {"s": {"values": range(len(automaton["next"][0])), "count": count}}
    return Task(concepts, {"ok": {"automaton": automaton, "over": "s"}}, **{"heads": "shared"} | arguments)


def first_refutation(automaton, table, lengths, only_true):
    """The length of the shortest observed trace whose label changes, from the pairs of states after each length."""
    pairs, follow = {(0, 0)}, automaton["next"]
    for length in range(1, max(lengths) + 1):
        pairs = {(follow[p][symbol], follow[q][image]) for p, q in pairs for symbol, image in table.items()}
        verdicts = {(p in automaton["accept"], q in automaton["accept"]) for p, q in pairs}
        if length in lengths and verdicts & ({(True, False)} if only_true else {(True, False), (False, True)}):
            return length
    return None


@pytest.mark.parametrize("seed", seeds(48))
def test_against_every_map(seed):
    rng = random.Random(seed)
    symbols = rng.choice([2, 3, 4])
    automaton = random_automaton(rng, rng.choice([2, 3, 4]), symbols)
    count, lengths = rng.choice([("1..", range(1, 20)), ("1..", range(1, 20)), ("3..", range(3, 22)), ("2..3", (2, 3))])
    short = [t for n in lengths if n <= 6 for t in itertools.product(range(symbols), repeat=n) if accepts(automaton, t)]
    only_true = seed % 3 == 0 and bool(short)
    annotated = [list(short[0])] if seed % 4 == 0 and short else []
    task = task_of(automaton, count, where="ok" if only_true else None, annotated_rows=annotated or None)
    seen = sorted({symbol for trace in short for symbol in trace} if only_true else range(symbols))
    tables = [dict(zip(seen, images, strict=True)) for images in itertools.product(range(symbols), repeat=len(seen))]
    tables = [table for table in tables if all(table[symbol] == symbol for row in annotated for symbol in row)]
    refuted = [first_refutation(automaton, table, lengths, only_true) for table in tables]
    admissible = [table for table, length in zip(tables, refuted, strict=True) if length is None]

    result = fiberscope.count(task)
    assert result.admissible_on_support.value == len(admissible)
    assert result.admissible.value == len(admissible) * symbols ** (symbols - len(seen))
    if count == "2..3":
        observed = len(short) if only_true else symbols**2 + symbols**3
        assert result.assumptions.observed_states.value == observed
    for table, length in rng.sample(list(zip(tables, refuted, strict=True)), min(3, len(tables))):
        checked = fiberscope.check_map(task, "s: " + ", ".join(f"{a}->{b}" for a, b in table.items()))
        assert (None if checked.admissible else len(checked.refuted_by.state)) == length


def test_a_map_that_only_a_long_trace_refutes():
    chain = [[min(state + 1, 30), state] for state in range(31)]
    task = task_of({"start": 0, "accept": [30], "next": chain})
    assert list(fiberscope.check_map(task, "s: 0->1").refuted_by.state.values()) == [0] * 30
    assert fiberscope.count(task).identifiable is True
    assert fiberscope.count(task_of({"start": 0, "accept": [30], "next": chain}, "1..29")).admissible.value == 4


def test_symmetric_symbols_are_not_listed():
    """Whether the last of ten symbols repeats the first."""
    after = [[1 + 2 * first + (symbol == first) for symbol in range(10)] for first in range(10) for _ in range(2)]
    automaton = {"start": 0, "accept": list(range(2, 21, 2)), "next": [list(range(2, 21, 2)), *after]}
    assert fiberscope.count(task_of(automaton)).admissible.value == math.factorial(10)


def test_rows_of_any_length_and_saving(tmp_path):
    even = {"start": 0, "accept": [0], "next": [[1, 0, 0], [0, 1, 1]]}
    task = task_of(even, data=[[0] * 40, [1]], annotated_rows=[[2, 1]])
    fiberscope.save(task, tmp_path / "task.toml")
    assert 'count = "1.."' in (tmp_path / "task.toml").read_text()
    for same in (
        task,
        task.with_longest(60),
        pickle.loads(pickle.dumps(task)),
        fiberscope.load(tmp_path / "task.toml"),
    ):
        assert fiberscope.count(same).admissible.value == 3


def test_any_length_needs_one_head_or_rows():
    even = {"start": 0, "accept": [0], "next": [[1, 0], [0, 1]]}
    with pytest.raises(TaskError, match="one head for all its steps"):
        task_of(even, heads="joint")
    assert task_of(even, heads="joint", data=[[0, 1, 1]]).notes == ("s has at most 3 steps, as in the data.",)


def test_a_rule_that_only_a_whole_map_can_break():
    rule = {"ltlf": " & ".join(f"F {symbol}" for symbol in range(7)) + " & G !7"}
    task = Task({"s": {"values": "0..8", "count": "1.."}}, {"ok": rule}, heads="shared")
    assert fiberscope.count(task).admissible.value == math.factorial(7)


def test_automata_too_large_for_any_length():
    counter = {"start": 0, "accept": [0], "next": [[(state + 1) % 3000, state] for state in range(3000)]}
    with pytest.raises(TaskError, match="5,999 steps, past the limit"):
        task_of(counter)
    assert fiberscope.count(task_of(counter, data=[[0, 1], [1]])).admissible.value == 1


@pytest.mark.parametrize("seed", seeds(6))
def test_a_learned_layer_may_merge_only_symbols_that_act_alike(seed):
    automaton = random_automaton(random.Random(seed), 3, 3)
    traces = [trace for length in range(1, 7) for trace in itertools.product(range(3), repeat=length)]
    labelled = [(trace, accepts(automaton, trace)) for trace in traces]
    images = ({(tuple(table[v] for v in t), y) for t, y in labelled} for table in itertools.product(range(3), repeat=3))
    expected = sum(len(pairs) == len(dict(pairs)) for pairs in images)
    assert fiberscope.count(task_of(automaton, label_layer="learned")).admissible.value == expected
