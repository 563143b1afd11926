"""The likelihood and twins, against the plain sum over states."""

import math
import random

import numpy as np
import pandas as pd
import pytest
import torch
from helpers.plain_likelihood import flat, joint_of, plain_sum, setting
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope import Likelihood, Task, TaskError


@pytest.mark.parametrize("seed", seeds(120))
def test_value_and_gradient(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr("fiberscope.models.likelihood.layers._MOST_STORED_EDGES", 0)
    task, definition, columns, _, labels = setting(seed, scale=[1, 30][seed % 2])  # the larger needs logarithms
    likelihood, joint = Likelihood(task), joint_of(definition, columns)
    expected = plain_sum(definition, joint, labels)
    gradient = torch.autograd.grad(expected.sum(), columns, retain_graph=True)
    for given, log in ((columns, False), ([c.log() for c in columns], True), (joint, False), (joint.log(), True)):
        got = likelihood.log_prob(given, labels, log=log)
        torch.testing.assert_close(got, expected)
        torch.testing.assert_close(torch.autograd.grad(got.sum(), columns, retain_graph=True), gradient)
    arrays = [column.detach().numpy() for column in columns]
    for given in (arrays, joint.detach().numpy()):
        np.testing.assert_allclose(likelihood.log_prob(given, labels), expected.detach(), atol=1e-9)
        every = [label if isinstance(label, tuple) else (label,) for label in likelihood.labels]
        table = torch.stack([plain_sum(definition, joint, [label] * 5) for label in every], 1).detach()
        assert set(every) == {flat(definition.label[state]) for state in definition.labelled}
        np.testing.assert_allclose(likelihood.log_distribution(given), table, atol=1e-9)


@pytest.mark.parametrize("seed", seeds(72))
def test_twins(seed):
    arguments = random_task(seed, support="full")
    task, definition, columns, states, _ = setting(seed, scale=2)
    symmetry = fiberscope.Map(task)
    generators = fiberscope.group(task).generators
    for generator in random.Random(seed).choices(generators, k=4) if generators else ():
        symmetry = generator.map * symmetry
    log = seed % 2 == 0
    pair = fiberscope.twins(task, [column.log() if log else column for column in columns], symmetry, states, log=log)
    twin = pair.predictions
    twin = [part.exp() if log else part for part in twin] if isinstance(twin, list) else twin.exp() if log else twin
    twin = joint_of(definition, twin) if isinstance(twin, list) else twin
    images = [definition.states.index(symmetry(state)) for state in definition.states]
    torch.testing.assert_close(twin[:, images], joint_of(definition, columns), msg=str(arguments))
    assert pair.largest_difference < 1e-12
    assert pair.model.label_accuracy == pair.twin.label_accuracy
    assert pair.model.negative_log_likelihood == pytest.approx(pair.twin.negative_log_likelihood)


def test_a_perfect_model_has_a_twin_that_induces_the_symmetry():
    task = fiberscope.load("bdd_oia", heads="permuted")
    states = np.random.default_rng(0).integers(2, size=(200, 21))
    symmetry = fiberscope.Map(task, "car->pedestrian, pedestrian->rider, rider->car")
    pair = fiberscope.twins(task, 0.001 + 0.998 * states, symmetry, states)
    assert (pair.model.induced_map, pair.twin.induced_map) == (fiberscope.Map(task), symmetry)
    assert pair.model.concept_accuracy == pair.twin.label_accuracy == 1 > pair.twin.concept_accuracy


def test_large_tasks():
    kand = Likelihood("kand_logic")
    uniform = {"shape": torch.full((2, 9, 3), 1 / 3), "color": torch.full((2, 9, 3), 1 / 3)}
    alike = (3**3 + 18**3 + 6**3) / 27**3  # three figures with one pattern
    expected = [(1 - alike) ** 2, 1 - (1 - alike) ** 2]
    assert kand.log_prob(uniform, torch.tensor([0, 1])).exp().tolist() == pytest.approx(expected, rel=1e-5)
    labels = {"forward": [1], "stop": [0], "left": [1], "right": [0]}
    got = Likelihood("bdd_oia").log_prob(np.full((1, 21), 0.5), labels)
    assert np.exp(got) == pytest.approx([7 / 8 / 64 * (7 / 64) * (57 / 64)])
    reordered = pd.DataFrame(labels)[["forward", "right", "stop", "left"]]
    assert Likelihood("bdd_oia").log_prob(np.full((1, 21), 0.5), reordered) == got


def test_no_underflow_and_no_nan():
    likelihood = Likelihood(Task({"x": {"values": "bool", "count": 200}}, "all(x)"))
    logits = torch.tensor([0.0, -300.0]).repeat(1, 200, 1).requires_grad_()
    value = likelihood.log_prob(logits.log_softmax(2), [1], log=True)
    assert value.item() == pytest.approx(-60_000)
    assert torch.autograd.grad(value, logits)[0].tolist() == [[[-1, 1]] * 200]
    certain = torch.tensor([[[1.0, 0.0], [1.0, 0.0]]] * 2, requires_grad=True)
    value = Likelihood("xor").log_prob(certain, [0, 1])
    assert value.tolist() == [0, -math.inf]
    assert torch.autograd.grad(value[0], certain)[0].isfinite().all()


def test_half_precision_and_empty_batches():
    likelihood = Likelihood("addition")
    value = likelihood.log_prob(torch.full((1, 2, 10), 0.1, dtype=torch.bfloat16), [9])
    assert value.exp().item() == pytest.approx(0.1, rel=0.01)
    assert likelihood.log_prob(np.zeros((0, 2, 10)), []).shape == (0,)


@pytest.mark.parametrize(
    ("predictions", "labels", "message"),
    [
        (np.ones((1, 3)) / 3, [0], r"shape \(1, 3\); expected \(examples, 4\)"),
        (np.ones((1, 2, 2)), [0], r"example 0 .*x\[0\]: the probabilities sum to 2, not 1"),
        (np.array([[0.5, 0.5], [0.5, 1.5]]), [0, 0], r"example 1 .*x\[1\]: the probabilities include a negative"),
        (torch.full((1, 2, 2), math.nan), [0], "include NaN"),
        ([np.ones((1, 2)) / 2], [0], "one array for each of 2 concepts"),
        ([np.ones((1, 2)) / 2, np.ones((3, 2)) / 2], [0], "have 1, 3 examples"),
        ({"x": np.ones((1, 3)) / 3}, [0], r"expected \(examples, 2, 2\)"),
        ({"x[0]": np.ones((1, 2)) / 2}, [0], r"x\[1\] are missing"),
        (np.ones((1, 4)) / 4, [0, 1], "expected 1 for each of 1 examples"),
        (np.ones((1, 4)) / 4, [2], "no state the label 2"),
        (np.ones((1, 4)) / 4, {"y": [1]}, "expected the keys parity"),
    ],
)
def test_bad_predictions(predictions, labels, message):
    with pytest.raises(TaskError, match=message):
        Likelihood("xor").log_prob(predictions, labels)


@pytest.mark.parametrize(("source", "message"), [("x[0]: 0<->1", "changes the label of"), ("(0,0)->(1,1)", "collapse")])
def test_twins_need_a_symmetry(source, message):
    with pytest.raises(TaskError, match=message):
        fiberscope.twins("xor", np.ones((1, 4)) / 4, source, [[0, 0]])
