"""Each way to the likelihood, and each form of a label, against the plain sum over states."""

import copy
import itertools
import math
import pickle
import random

import numpy as np
import pytest
import torch
from helpers.plain_likelihood import flat, joint_of, plain_sum, setting
from helpers.random_tasks import seeds
from torch.utils.data import default_collate

from fiberscope import Likelihood, Task, TaskError
from fiberscope.models.likelihood import carries, factor, likelihood, semirings
from fiberscope.models.likelihood.by_label import ByLabelFactor
from fiberscope.models.likelihood.carries import CarryFactor
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.util.errors import TooLarge


@pytest.fixture(params=["whole", "pruned", "by label"])
def method(request, monkeypatch):
    def too_large(parts):
        if all(part.range.integer for part in parts):
            raise TooLarge("the test says so")
        return factor.Parts(parts)

    if request.param == "pruned":
        monkeypatch.setattr(factor, "_FEWEST_ENDS_TO_PRUNE", 0)
        monkeypatch.setattr(factor, "_FEWEST_EDGES_TO_PRUNE", 0)
    if request.param == "by label":
        monkeypatch.setattr(likelihood, "Parts", too_large)
    return request.param


def assert_same_with_gradient(got, expected, columns):
    torch.testing.assert_close(got, expected)
    gradients = [torch.autograd.grad(value.sum(), columns, retain_graph=True) for value in (got, expected)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("seed", seeds(30))
def test_each_method_alone(seed, method, monkeypatch):
    if seed % 2:
        monkeypatch.setitem(semirings._SAFE_FROM_UNDERFLOW, 8, math.inf)
    task, definition, columns, _, labels = setting(seed, scale=2)
    expected = plain_sum(definition, joint_of(definition, columns), labels)
    assert_same_with_gradient(Likelihood(task).log_prob(columns, labels), expected, columns)


@pytest.mark.parametrize("seed", seeds(20))
def test_missing_labels_and_sets_of_labels(seed, method):
    task, definition, columns, _, labels = setting(seed, scale=2)
    rng, every = random.Random(seed), [flat(definition.label[state]) for state in definition.labelled]
    vague = [
        [rng.choice([None, math.nan, own, {own, rng.choice(every)[part]}]) for part, own in enumerate(label)]
        for label in labels
    ]

    def explains(label, entries):
        return all(
            own in e if isinstance(e, set) else e in (None, math.nan, own)
            for own, e in zip(label, entries, strict=True)
        )

    joint = joint_of(definition, columns)
    fits = [
        [state in definition.labelled and explains(flat(definition.label[state]), row) for state in definition.states]
        for row in vague
    ]
    expected = (joint * torch.tensor(fits)).sum(1).log()
    assert_same_with_gradient(Likelihood(task).log_prob(columns, vague), expected, columns)
    if method == "whole":
        assert_same_with_gradient(Likelihood(task).log_prob(joint, vague), expected, columns)


def random_sum(seed):
    """Mixed bases, signs and sizes, with one to three concepts in a column."""
    rng, unit, terms = random.Random(seed), random.Random(seed).choice([1, 3]), []
    for column in range(rng.randint(3, 5)):
        for _ in range(rng.randint(1, 3) if len(terms) < 4 else 1):
            terms.append((unit * rng.choice([1, 1, -1]), rng.choice([[0, 1], [0, 1, 2], [1, 2, 4]])))
        unit *= rng.choice([2, 3, 5]) if column != 1 or seed % 3 else 10**12
    rng.shuffle(terms)
    rule = " + ".join(f"{weight} * c{k}" for k, (weight, _) in enumerate(terms)) + f" + {seed}"
    sums = [
        seed + sum(w * v for (w, _), v in zip(terms, s, strict=True)) for s in itertools.product(*(d for _, d in terms))
    ]
    return Task({f"c{k}": domain for k, (_, domain) in enumerate(terms)}, rule), sums


@pytest.mark.parametrize("seed", seeds(40))
def test_sums_by_carries(seed, monkeypatch):
    monkeypatch.setattr(carries, "_BELIEFS_AT_ONCE", 0)
    monkeypatch.setattr(carries, "_FEWEST_EXAMPLES_AT_ONCE", 1 + seed % 5)
    (task, sums), rng = random_sum(seed), random.Random(seed)
    torch.manual_seed(seed)
    scale = 200 if seed % 2 else 1  # the larger needs logarithms
    logs = [(scale * torch.randn(4, size).double()).log_softmax(1).requires_grad_() for size in task.concepts.sizes]
    joint = logs[0]
    for column in logs[1:]:
        joint = (joint[:, :, None] + column[:, None, :]).flatten(1)
    own = Likelihood(task)
    assert isinstance(own.factors[0], CarryFactor)
    plain = rng.choices(sums, k=4)
    for labels in (plain, [None, {*plain, min(sums) - 1}, float(min(sums)) if seed % 3 else None, max(sums)]):
        fits = [[y is None or s in y if isinstance(y, set | None) else s == y for s in sums] for y in labels]
        expected = torch.where(torch.tensor(fits), joint, -math.inf).logsumexp(1)
        assert_same_with_gradient(own.log_prob(logs, labels, log=True), expected, logs)
        np.testing.assert_allclose(
            own.log_prob([c.detach().numpy() for c in logs], labels, log=True), expected.detach(), atol=1e-9
        )
    if scale == 1:
        chances = [column.detach().exp().requires_grad_() for column in logs]
        got = own.log_prob(chances, plain)
        assert_same_with_gradient(
            got, own._wholes[0].log_prob(Predictions(chances, task.concepts, "probabilities"), [plain]), chances
        )
    gap = next(s + 1 for s in sorted(sums) if s + 1 not in sums)
    for impossible in (gap, min(sums) - 1, 10**30, 0.5, "7"):
        with pytest.raises(TaskError, match=r"example 2 .* no state"):
            own.log_prob(logs, [plain[0], plain[1], impossible, plain[3]], log=True)


def long_sum(digits):
    rule = f"sum(d[i] * 10 ** (i % {digits}) for i in range({2 * digits}))"
    return Likelihood(Task({"d": {"values": "0..9", "count": 2 * digits}}, rule))


@pytest.mark.parametrize("digits", [15, 100, 300])
def test_a_long_sum(digits):
    given = torch.full((3, 2 * digits, 10), 0.1, requires_grad=True)
    got = long_sum(digits).log_prob(given, [10**digits - 1, 0, 4])
    torch.testing.assert_close(torch.autograd.grad(got.sum(), given)[0][1], 10 * torch.eye(10)[[0] * 2 * digits])
    assert got.dtype == torch.float32
    assert (got / math.log(10)).tolist() == pytest.approx([-digits, -2 * digits, math.log10(5) - 2 * digits], rel=1e-5)


def test_a_model_that_rules_out_the_label_is_no_error():
    certain = np.eye(10)[np.ones((2, 10), int)]
    assert long_sum(5).log_prob(certain, [22222, 22223]).tolist() == [0, -math.inf]


def test_labels_too_many_for_one_diagram(monkeypatch):
    monkeypatch.setattr(factor, "GENEROUS", 10_000)
    own = Likelihood(Task({"x": {"values": "bool", "count": 41}}, "[x[i] ^ x[i + 1] for i in range(40)]"))
    assert isinstance(own.factors[0], ByLabelFactor)
    assert own.log_prob(np.full((2, 41), 0.5), [[1] * 40, [0] * 40]) == pytest.approx([-40 * math.log(2)] * 2)


@pytest.mark.parametrize(("seen", "label", "states"), [("some", 1, 2), ("some", {0, 3}, 2), ("all", {1, 2}, 1)])
def test_rules_that_allow_several_labels(seen, label, states):
    own = Likelihood(Task({"a": "0..2"}, {"y": {"allows": "[a, a + 1]", "seen": seen}}))
    assert np.exp(own.log_prob(np.full((1, 1, 3), 1 / 3), [label])) == pytest.approx([states / 3])


def test_rules_with_chance_in_them():
    own = Likelihood(Task({"a": "0..2"}, {"y": {"chances": {"win": "a / 2", "lose": "1 - a / 2"}}}))
    given = np.tile([0.5, 0.3, 0.2], (3, 1, 1))
    assert np.exp(own.log_prob(given, ["win", "lose", None])) == pytest.approx([0.35, 0.65, 1])


@pytest.mark.parametrize("examples", [2, 3, 4])
def test_labels_as_a_data_loader_gives_them(examples):
    own = Likelihood(Task({"a": "0..2", "b": "0..2"}, {"pair": "[a + b, a * b]", "big": "'yes' if a else 'no'"}))
    rows = [(3, 2, "yes"), (1, 0, "no"), (2, 1, "yes"), (2, 0, "yes")][:examples]
    given = torch.rand(examples, 2, 3).softmax(2)
    for collated in (default_collate(rows), default_collate([{"pair": row[:2], "big": row[2]} for row in rows])):
        assert own.log_prob(given, collated).tolist() == own.log_prob(given, rows).tolist()


def test_float32_labels():
    own, given = Likelihood(Task({"a": "0..3", "b": "1..4"}, "a / b + 0.1")), torch.rand(2, 2, 4).softmax(2)
    labels = [1 / 3 + 0.1, 0.1]
    assert own.log_prob(given, torch.tensor(labels)).tolist() == own.log_prob(given, ["13/30", "0.1"]).tolist()
    with pytest.raises(TaskError, match="no state"):
        own.log_prob(given, [0.4334, 0.1])
    with pytest.raises(TaskError, match="rounds numbers above 16,777,216"):
        long_sum(9).log_prob(torch.full((1, 18, 10), 0.1), torch.tensor([123456789.0]))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_keeps_the_constraints(copied):
    own = Likelihood(Task({"r": bool, "g": bool}, lambda r, g: r or g, constraints={"never": "r or not g"}))
    assert np.exp(copied(own).log_prob(np.full((2, 2), 0.5), [1, None])) == pytest.approx([0.5, 0.75])
