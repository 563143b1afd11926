"""The evidence of a label about each concept, against a sum over all states."""

import itertools

import numpy as np
import pytest

import fiberscope as fs
from fiberscope.models.likelihood.completion import Context, fixed_cells, output_members
from fiberscope.models.likelihood.evidence import Evidence

EXAMPLES = 12
THREE = {"a": "0..2", "b": "0..3", "c": "bool"}
NUMBERS = {"d": {"values": "0..2", "count": 4}}


def by_listing(sizes, explains, beliefs):
    """For one example: p(label | concept = value), over the share of the states that explain the label."""
    states = [state for state in itertools.product(*map(range, sizes)) if explains(state)]
    ratios = [np.zeros(size) for size in sizes]
    for state, concept in itertools.product(states, range(len(sizes))):
        others = [beliefs[other][value] for other, value in enumerate(state) if other != concept]
        ratios[concept][state[concept]] += np.prod(others) * np.prod(sizes) / len(states)
    return ratios


def evidence_of(task, labels, **context):
    fixed = fixed_cells(task.concepts, Context(**context), len(labels), None)
    return Evidence(fs.Likelihood(task), labels, fixed, output_members(task.concepts))


def check(evidence, sizes, explains):
    rng = np.random.default_rng(1)
    examples = rng.integers(EXAMPLES, size=20)
    beliefs = [rng.dirichlet(np.ones(size), len(examples)).T.astype(np.float32) for size in sizes]
    states = rng.integers(sizes, size=(len(examples), len(sizes)))
    found = evidence.ratios(beliefs, examples)
    for place, example in enumerate(examples):
        expected = by_listing(sizes, explains(example), [own[:, place] for own in beliefs])
        for own, wanted in zip(found, expected, strict=True):
            is_unread = np.ptp(wanted) < 1e-12 and (own[:, place] == 1).all()
            assert is_unread or own[:, place] == pytest.approx(wanted, rel=1e-4)
    assert evidence.fit(states, examples).tolist() == [explains(e)(s) for e, s in zip(examples, states, strict=True)]


@pytest.mark.parametrize(
    ("concepts", "rule", "function"),
    [
        (THREE, "a + b * c", lambda a, b, c: a + b * c),
        (THREE, "a < b", lambda a, b, c: int(a < b)),
        (NUMBERS, "3 * d[0] + d[1] + 3 * d[2] + d[3]", lambda *d: 3 * d[0] + d[1] + 3 * d[2] + d[3]),
    ],
)
def test_ratios_and_fits(concepts, rule, function):
    task = fs.Task(concepts, rule)
    sizes = task.concepts.sizes
    labels = [
        function(*state) for state in np.random.default_rng(0).integers(sizes, size=(EXAMPLES, len(sizes))).tolist()
    ]
    labels[0], labels[1] = None, {labels[1], labels[2]}
    allowed = [own if isinstance(own, set) else {own} for own in labels]
    check(evidence_of(task, labels), sizes, lambda e: lambda state: e == 0 or function(*state) in allowed[e])


def test_known_inputs_and_lengths():
    concepts = {"k": {"values": "0..1", "known": True}, "s": {"values": "0..2", "count": "1..3"}}
    rng = np.random.default_rng(0)
    known, lengths = rng.integers(2, size=EXAMPLES), rng.integers(1, 4, size=EXAMPLES)
    labels = (known + lengths).tolist()
    evidence = evidence_of(fs.Task(concepts, "k + sum(s)"), labels, known=known, lengths=lengths)
    check(evidence, (3, 3, 3), lambda e: lambda state: known[e] + sum(state[: lengths[e]]) == labels[e])


def test_a_label_that_the_example_is_too_short_for_is_refused():
    task = fs.Task({"s": {"values": "0..2", "count": "1..3"}}, "sum(s)")
    with pytest.raises(fs.TaskError, match=r"example 1 .* no state the label 5"):
        evidence_of(task, [5, 5], lengths=[3, 2])
