"""Known inputs and examples of different lengths, in the likelihood and in training."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch

from fiberscope import Likelihood, Task, TaskError
from fiberscope.training import LabelLoss, default_network, fit, sweep

ASKED = {"values": [5, 7], "known": True}
EVEN = {"automaton": {"start": 0, "accept": [0], "next": [[0, 1, 0], [1, 0, 1]]}, "over": "d"}
RULES = {
    "sum(d) + asked": lambda d, asked: sum(d) + asked,
    "d[-1] == asked - 5": lambda d, asked: int(d[-1] == asked - 5),
    "sorted(d)": lambda d, asked: sorted(d),
}


def plain_sum(chances, length, explains):
    steps = itertools.product(range(3), repeat=length)
    return sum(math.prod(chances[k, v] for k, v in enumerate(d)) for d in steps if explains(list(d)))


@pytest.mark.parametrize("room", [3, 4])
@pytest.mark.parametrize("rule", RULES)
def test_against_the_plain_sum(rule, room):
    task = Task({"asked": ASKED, "d": {"values": "0..2", "count": "1..4"}}, rule, heads="shared")
    torch.manual_seed(room)
    chances = torch.randn(3, room, 3).double().softmax(2).requires_grad_()
    examples = [([2], 7), ([0, 2, 1], 5), ([1, 0], 5)]
    labels, lengths, known = [RULES[rule](*own) for own in examples], [1, 3, 2], [7, 5, 5]
    expected = torch.stack(
        [
            plain_sum(chances[e], lengths[e], lambda d, e=e: RULES[rule](d, known[e]) == labels[e]).log()
            for e in range(3)
        ]
    )
    for given, log in ((chances, False), ({"d": chances.log()}, True), (list(chances.unbind(1)), False)):
        got = Likelihood(task).log_prob(given, labels, log=log, known=torch.tensor(known), lengths=lengths)
        torch.testing.assert_close(got, expected)
        torch.testing.assert_close(*(torch.autograd.grad(v.sum(), chances, retain_graph=True) for v in (got, expected)))


def test_traces_longer_than_the_task_was_unrolled():
    likelihood = Likelihood(Task({"d": {"values": "0..2", "count": "1.."}}, {"ok": EVEN}, heads="shared"))
    for room in (2, 70):
        chances, lengths = np.tile([0.5, 0.01, 0.49], (2, room, 1)), [1, room]
        even = [(1 + 0.98**steps) / 2 for steps in lengths]
        assert np.exp(likelihood.log_prob(chances, [1, 1], lengths=lengths)) == pytest.approx(even)
        table = np.exp(likelihood.log_distribution(chances, lengths=lengths))
        assert table[:, likelihood.labels.index(1)] == pytest.approx(even)


def test_a_joint_distribution_beside_a_known_input():
    likelihood = Likelihood(Task({"a": "0..2", "asked": ASKED, "b": "0..2"}, "a * b + asked"))
    got = likelihood.log_prob(np.full((2, 9), 1 / 9), [7, 7], known={"asked": [5, 7]})
    assert np.exp(got) == pytest.approx([2 / 9, 5 / 9])


def test_the_loss_ignores_annotations_of_padding():
    loss = LabelLoss(Task({"d": {"values": "0..2", "count": "1..3"}}, "0", heads="shared"), reduction="none")
    got = loss(torch.zeros(2, 3, 3), [0, 0], [[0, 0, 0], [0, 0, 0]], lengths=[1, 3])
    assert got.tolist() == pytest.approx([math.log(3), 3 * math.log(3)])


def test_training():
    torch.set_num_threads(1)
    task = Task({"d": {"values": "0..2", "count": "1..6"}, "asked": ASKED}, "sum(d) + asked", heads="shared")
    rng = np.random.default_rng(0)
    steps, lengths, asked = rng.integers(3, size=(200, 3)), rng.integers(1, 4, 200), rng.choice([5, 7], 200)
    is_present = np.arange(3) < lengths[:, None]
    inputs, labels = np.eye(3)[steps] * is_present[..., None], (steps * is_present).sum(1) + asked
    options = {"steps": 60, "learning_rate": 0.03}
    model = fit(task, partial(default_network, task, (3, 3)), inputs, labels, known=asked, lengths=lengths, **options)
    assert [own.argmax().item() for own in model(torch.eye(3)[None])] == [0, 1, 2]
    states = [{"d": own[:length].tolist(), "asked": k} for own, length, k in zip(steps, lengths, asked, strict=True)]
    (run,) = sweep(task, inputs, states, seeds=1, progress=False, **options).runs
    assert (run.converged, run.diagnosis.concept_accuracy) == (True, 1)


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"lengths": [1]}, "value of asked, as known="),
        ({"known": [5]}, "steps of d in each example, as lengths="),
        ({"known": [6], "lengths": [1]}, "6 is not a value of asked"),
        ({"known": [None], "lengths": [1]}, "no value for asked"),
        ({"known": [5, 5], "lengths": [1]}, r"known: expected the shape \(1, 1\)"),
        ({"known": [5], "lengths": [3]}, "has 3 steps, but the task and the predictions allow 1 to 2"),
        ({"known": [5], "lengths": [1.5]}, "whole numbers"),
    ],
)
def test_a_bad_context(context, message):
    task = Task({"asked": ASKED, "d": {"values": "0..2", "count": "1..4"}}, "sum(d) + asked", heads="shared")
    with pytest.raises(TaskError, match=message):
        Likelihood(task).log_prob(np.full((1, 2, 3), 1 / 3), [5], **context)
