"""`fit`, the remedies, and what a sweep keeps."""

import copy
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.models.training.remedies import likeness, missing_entropy
from fiberscope.training import LabelLoss, Remedies, default_network, fit, sweep

STATES = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
POINTS = (2 * STATES - 1) * np.random.default_rng(0).uniform(0.5, 2, STATES.shape)
LABELS = STATES.sum(1) % 2
XOR = Task({"x": {"values": "bool", "count": 2}}, "x[0] ^ x[1]", heads="shared")
QUICK = {"steps": 80, "learning_rate": 0.03}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def network(task=XOR):
    return default_network(task, (2,), hidden=16)


def chances(model, points=POINTS):
    """Of the value 1, by example and concept."""
    return torch.stack(model(torch.tensor(points).float()), 1).softmax(2)[..., 1].detach().numpy()


def grounding(indices, confidence=1.0):
    return SimpleNamespace(
        names=XOR.concepts.names,
        indices=indices,
        confidence=np.broadcast_to(np.float32(confidence), indices.shape),
        annotated=0 * indices - 1,
    )


@pytest.mark.parametrize("named", [STATES, 1 - STATES])
def test_a_module_learns_the_naming_of_its_grounding(named):
    module = network()
    assert fit(XOR, module, POINTS, LABELS, grounding(named), **QUICK) is module
    assert not module.training
    assert ((chances(module) > 0.5) == named).all()


def test_guesses_count_as_far_as_they_are_sure():
    is_wrong = np.arange(120)[:, None] >= 40
    doubtful = grounding(STATES ^ is_wrong, np.where(is_wrong, 0.05, 0.95))
    assert ((chances(fit(XOR, network, POINTS, LABELS, doubtful, **QUICK)) > 0.5) == STATES).all()


def test_a_learned_layer_is_not_trained_through_the_rules():
    learned = Task({"x": {"values": "bool", "count": 2}}, "x[0] and x[1]", heads="shared", label_layer="learned")
    with pytest.raises(TaskError, match="label layer is learned"):
        LabelLoss(learned)
    with pytest.raises(TaskError, match="give a grounding"):
        fit(learned, network(), POINTS, STATES.min(1))
    model = fit(learned, network, POINTS, STATES.min(1), grounding(1 - STATES), **QUICK)
    assert abs(chances(model) - (1 - STATES)).max() < 0.1


def test_inputs_by_name_and_missing_labels():
    class ByName(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = network()

        def forward(self, inputs):
            return self.inner(torch.stack([inputs["left"], inputs["right"]], 1))

    labels = [None if row % 3 else int(label) for row, label in enumerate(LABELS)]
    known = np.where(np.arange(120)[:, None] < 4, STATES, -1)
    model = fit(XOR, ByName, {"left": POINTS[:, 0], "right": POINTS[:, 1]}, labels, concepts=known, **QUICK)
    assert ((chances(model.inner) > 0.5) == STATES).all()


def test_the_terms_of_the_remedies():
    sure, other = torch.tensor([[1.0, 0.0]] * 2), torch.tensor([[0.0, 1.0]] * 2)
    assert missing_entropy([sure, torch.eye(2)]).item() == pytest.approx(0.5, abs=1e-6)
    assert likeness([sure], [[sure]]).item() == pytest.approx(1)
    assert likeness([sure], [[other], [other]]).item() == pytest.approx(0, abs=1e-6)
    assert likeness([sure], [[sure], [other]]).item() == pytest.approx(1 - math.log(1.5) / math.log(3))


@pytest.mark.parametrize("remedies", [Remedies(entropy=2), Remedies(reconstruction=5)], ids=["entropy", "decoder"])
def test_a_remedy_stops_a_collapse(remedies):
    """Training sees equal pairs only, so a head that always says the same gets every label right."""
    equal = LABELS == 0

    def values_used(remedies):
        module = network()
        with torch.no_grad():
            module.tables[0][2].bias += torch.tensor([1.5, 0])
        model = fit(XOR, module, POINTS[equal], LABELS[equal], remedies=remedies, **QUICK)
        return len(np.unique(chances(model) > 0.5))

    torch.manual_seed(0)
    assert (values_used(None), values_used(remedies)) == (1, 2)


def test_an_ensemble_doubts_what_the_labels_leave_open():
    model = fit(XOR, network, POINTS, LABELS, remedies=Remedies(ensemble=2, diversity=3), **QUICK)
    first, second = (chances(member) > 0.5 for member in model.members)
    assert (first != second).all()
    assert abs(chances(pickle.loads(pickle.dumps(model))) - 0.5).max() < 0.1


def test_a_sweep_takes_a_loss_and_keeps_its_models():
    def negating(outputs, labels, concepts):
        return LabelLoss(XOR)(outputs, labels, 1 - concepts)

    options = {"annotated": np.ones(120, bool), "seeds": 1, "progress": False, **QUICK}
    (run,) = sweep(XOR, POINTS, STATES, loss=negating, keep_models=True, **options).runs
    assert ((chances(run.model) > 0.5) != STATES).all()
    result = sweep(XOR, POINTS, STATES, **options)
    assert result.runs[0].model is None
    assert '"model"' not in fiberscope.to_json(result)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copied_loss_keeps_the_constraints(copied):
    loss = LabelLoss(Task({"r": bool, "g": bool}, "r or g", constraints={"never": "r or not g"}))
    assert copied(loss)(torch.zeros(1, 2), [1]).item() == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": np.r_[LABELS[:-1], 7]}, r"example 119 .* no state the label 7"),
        ({"labels": LABELS[:5]}, "expected 1 for each of 120 examples"),
        ({"grounding": grounding(STATES[:8])}, "it has 8 examples"),
        ({"grounding": STATES}, "expected the result of ground"),
        ({"module": None}, "torch.nn.Module"),
        ({"inputs": {"a": POINTS, "b": POINTS[:3]}}, "one entry for each example"),
        ({"steps": 0}, "steps: expected a whole number"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(TaskError, match=message):
        fit(XOR, **{"module": network, "inputs": POINTS, "labels": LABELS, **options})
