"""Twin models: one model's predictions passed through a symmetry. No label metric can tell the two apart."""

import math
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from fiberscope.arrays import Array, all_states, group_rows, state_numbers
from fiberscope.clock import DEFAULT_TIME_LIMIT, limited_to
from fiberscope.errors import TaskError, located
from fiberscope.knowledge.evaluate import evaluate
from fiberscope.knowledge.expression import TRUE
from fiberscope.learn.backends import backend_of
from fiberscope.learn.likelihood import Likelihood
from fiberscope.learn.predictions import Predictions
from fiberscope.learn.semirings import Logarithmic, Plain
from fiberscope.maps.fitting import match_places
from fiberscope.maps.map import Map, MapSource
from fiberscope.phrases import state_text
from fiberscope.readers.loading import TaskSource, as_task
from fiberscope.results.symmetries import ModelScores, Twins
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Heads, Task
from fiberscope.task.values import shown

MOST_JOINT_ENTRIES = 50_000_000

_TIE = 1e-9


def twins(
    task: TaskSource,
    predictions: Any,
    symmetry: MapSource,
    states: Any,
    *,
    heads: Heads | None = None,
    log: bool = False,
) -> Twins:
    """Make the twin of a model, and score both against the true `states` of the examples and their labels.

    `predictions` are as for `Likelihood`. The twin's have the same shape, unless the symmetry mixes concepts:
    then they are a joint distribution.
    """
    task = as_task(task, heads)
    given, symmetry = Predictions(predictions, task.concepts, log), Map(task, symmetry)
    _require_symmetry(task, symmetry)
    with located("states"):
        true = task.concepts.encode_rows(states)
    if len(true) != len(given) or not len(true):
        raise TaskError(f"states: expected one for each of the {len(given)} examples, got {len(true)}")
    both = (predictions, _twin_predictions(given, symmetry))
    likelihood = Likelihood(task)
    logs = [backend_of(table).to_host(table) for table in (likelihood.log_distribution(one, log=log) for one in both)]
    wanted = _label_positions(task, likelihood, true)
    scores = []
    for one, table in zip(both, logs, strict=True):
        predicted = Predictions(one, task.concepts, log).likeliest_states()
        # The first of the labels that tie, whichever way rounding fell.
        chosen = (table >= table.max(axis=1, keepdims=True) - max(_TIE, 64 * np.finfo(table.dtype).eps)).argmax(axis=1)
        scores.append(
            ModelScores(
                label_accuracy=float((chosen == wanted).mean()),
                negative_log_likelihood=float(-table[np.arange(len(true)), wanted].mean()),
                concept_accuracy=float((predicted == true).mean()),
                induced_map=Map.of(task.concepts, induced_map(task.architecture, true, predicted)),
            )
        )
    return Twins(both[1], float(abs(np.exp(logs[0]) - np.exp(logs[1])).max()), *scores)


def induced_map(architecture: Architecture, true: Array, predicted: Array) -> Relabeling:
    """Each cell goes where most of its examples go. Cells with no example stay."""
    heads = architecture.heads

    def table(source: int, target: int) -> tuple[dict[tuple[int, ...], tuple[int, ...]], int]:
        slots = zip(heads[source].slots, heads[target].slots, strict=True)
        pairs = np.concatenate([np.hstack([true[:, mine], predicted[:, theirs]]) for mine, theirs in slots])
        first, group = group_rows(pairs)
        votes, width = np.bincount(group), len(heads[source].shape)
        winners = {tuple(pairs[first[k], :width].tolist()): k for k in votes.argsort(kind="stable")}
        images = {cell: tuple(pairs[first[k], width:].tolist()) for cell, k in winners.items()}
        return {cell: image for cell, image in images.items() if cell != image}, int(
            votes[list(winners.values())].sum()
        )

    wiring = list(range(len(heads)))
    if architecture.wired:
        wishes = sorted(product(wiring, wiring), key=lambda wish: (-table(*wish)[1], wish[0] != wish[1]))
        wiring = match_places([head.size for head in heads], wishes)
    return Relabeling(architecture, tuple(table(*wire)[0] for wire in enumerate(wiring)), tuple(wiring))


def _require_symmetry(task: Task, symmetry: Map) -> None:
    if symmetry.kind == "collapse":
        raise TaskError(f"the map '{symmetry.name}' is a collapse, not a symmetry")
    with limited_to(DEFAULT_TIME_LIMIT):
        state = symmetry.relabeling.find_changed_label(task.whole_label, TRUE)
    if state is not None:
        where = state_text(task.concepts.describe(state.tolist()))
        raise TaskError(f"the map '{symmetry.name}' is not a symmetry: it changes the label of {where}")


def _twin_predictions(given: Predictions, symmetry: Map) -> Any:
    backend, sizes = given.backend, symmetry.concepts.sizes
    if given.joint is None and symmetry.by_concept:
        back = symmetry.by_concept.inverse()
        heads, columns = back.architecture.heads, list(given.columns)
        for head, source, table in zip(heads, back.wiring, back.tables(), strict=True):
            for (concept,), (origin,) in zip(head.slots, heads[source].slots, strict=True):
                columns[concept] = backend.columns(given.columns[origin], table)
        return given.shaped_like(columns)
    joint = given.joint
    if joint is None:
        if len(given) * math.prod(sizes) > MOST_JOINT_ENTRIES:
            raise TaskError(
                "this symmetry mixes concepts, so the twin needs a probability for each example and state, "
                f"and that is more than the limit of {MOST_JOINT_ENTRIES:,}"
            )
        joint = reduce((Logarithmic if given.are_logs else Plain)(backend).outer, given.columns)
    return backend.columns(joint, state_numbers(symmetry.relabeling.inverse().apply(all_states(sizes)), sizes))


def _label_positions(task: Task, likelihood: Likelihood, states: Array) -> Array:
    position = {label if isinstance(label, tuple) else (label,): k for k, label in enumerate(likelihood.labels)}
    first, group = group_rows(states)
    columns = evaluate(task.label_parts, states[first])
    found = np.array(
        [position.get(tuple(shown(column.at(row)) for column in columns), -1) for row in range(len(first))]
    )
    if found.min() < 0:
        raise TaskError(f"states: row {first[found.argmin()] + 1} has no label")
    return np.asarray(found[group])
