"""`sweep`: train once for each seed, and diagnose each run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import nullcontext
from functools import partial
from typing import get_args

import numpy as np
import torch
from numpy.typing import ArrayLike

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.operators import UNDEFINED, LabelSet
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE, checked_noise
from fiberscope.models.diagnosis.diagnose import diagnose
from fiberscope.models.diagnosis.sample import same_labels
from fiberscope.models.likelihood.completion import context_of, output_concepts, output_members
from fiberscope.models.training.assessing import Trained, train_and_assess
from fiberscope.models.training.examples import Examples, Inputs, InputSource, LabelTable, Loss, label_table
from fiberscope.models.training.loss import LabelLoss
from fiberscope.models.training.networks import HeadNetwork, output_architecture
from fiberscope.models.training.remedies import Remedies
from fiberscope.models.training.trainer import Factory, Trainer, with_room
from fiberscope.results.diagnoses import Run, Sweep, Verdict
from fiberscope.task.concepts import BLANK
from fiberscope.task.support import observe
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads, Task
from fiberscope.util.arrays import Array, as_rows, group_rows
from fiberscope.util.errors import TaskError, located
from fiberscope.util.progress import announce, displayed


def sweep(
    task: TaskSource,
    inputs: InputSource,
    states: TableLike,
    *,
    test: tuple[InputSource, TableLike] | None = None,
    annotated: ArrayLike | None = None,
    factory: Factory | None = None,
    loss: Loss | None = None,
    remedies: Remedies | None = None,
    keep_models: bool = False,
    seeds: int | Iterable[int] = 10,
    steps: int = 500,
    batch_size: int = 64,
    learning_rate: float = 0.01,
    concept_weight: float = 1.0,
    converged_at: float = 0.99,
    noise: float = DEFAULT_NOISE,
    heads: Heads | None = None,
    executor: Executor | None = None,
    progress: bool | Callable[[Run], None] = True,
) -> Sweep:
    """Train with Adam on the labels of `states`. The states themselves stay hidden, except where annotated.

    Args:
        inputs, states: the training examples, and the true state of each.
        test: other inputs and states, on which the runs are diagnosed; by default the training ones.
        annotated: a mask by example, or by example and concept, of concept labels besides the task's own.
        factory: makes a new model that returns logits; by default `default_network`.
        loss: in place of `LabelLoss`, and called as that is.
        keep_models: whether each run holds its trained `model`.
        seeds: their number, or the seeds.
        converged_at: the share of its training labels, and of its concept labels, that a converged run gets right.
        executor: any `concurrent.futures.Executor`; without one the runs take turns here.
        progress: whether to show progress on a terminal, or a function to call with each run.
    """
    task, remedies, chosen = as_task(task, heads), remedies or Remedies(), _seeds(seeds)
    _check_trainable(task, remedies, loss)
    checked_noise(noise)
    test_inputs, test_states = (inputs, states) if test is None else test
    given = Inputs.of(inputs)
    if factory is None:
        if isinstance(given.tensors, dict):
            raise TaskError("inputs: the default network takes one array; with a dict, give a factory")
        shape = tuple(given.parts[0].shape[1:])
        factory = partial(HeadNetwork, output_architecture(task, shape), shape)
    task, room = with_room(task, factory, given)
    true = _states(task, states, len(given))
    with located("test"):
        test_given = given if test is None else Inputs.of(test_inputs)
        _states(task, test_states, len(test_given))
    members = output_members(task.concepts, room)
    is_predicted = task.concepts.is_predicted(true)
    is_annotated = _annotated(task, true, annotated) & is_predicted
    concepts = torch.from_numpy(np.where(is_annotated, true, BLANK)[:, members]).long()
    examples = Examples(given, _labels(task, true), concepts, context_of(task.concepts, true))
    loss = loss or LabelLoss(task, concept_weight=concept_weight)
    trainer = Trainer(output_concepts(task.concepts, room), examples, loss, remedies, steps, batch_size, learning_rate)
    train_once = partial(train_and_assess, trainer, factory, test_given, keep_models)
    runs: dict[int, Run] = {}
    with displayed() if progress and not callable(progress) else nullcontext():
        announce(f"0 of {len(chosen)} runs done")
        for seed, (final_loss, read, logits, model) in _trained(train_once, chosen, executor):
            accuracy, converged, diagnosis = 0.0, False, None
            if read is not None and logits is not None:
                predicted = true.copy()
                predicted[:, members] = np.where(is_predicted[:, members], read, true[:, members])
                accuracy = float(same_labels(task.label_parts, true, predicted).mean())
                fitted = (predicted == true)[is_annotated].mean() if is_annotated.any() and concept_weight else 1
                converged = bool(min(accuracy, fitted) >= converged_at)
                diagnosis = diagnose(task, logits, test_states, holds="logits", noise=noise)
            runs[seed] = run = Run(seed, final_loss, accuracy, converged, diagnosis, logits, model)
            if callable(progress):
                progress(run)
            announce(f"{len(runs)} of {len(chosen)} runs done; seed {seed}: {_outcome(run)}")
    tally = Counter(map(_outcome, runs.values()))
    outcomes = {name: tally[name] for name in (*get_args(Verdict), "not_converged")}
    return Sweep(task.name, task.architecture.declaration(task.concepts), tuple(runs[s] for s in chosen), outcomes)


def _outcome(run: Run) -> str:
    return run.diagnosis.verdict if run.converged and run.diagnosis is not None else "not_converged"


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    chosen = list(seeds) if isinstance(seeds, Iterable) else list(range(seeds)) if isinstance(seeds, int) else []
    if not chosen or not all(isinstance(seed, int | np.integer) for seed in chosen) or len(set(chosen)) < len(chosen):
        raise TaskError(f"seeds: expected a number of runs, or different whole numbers, got {seeds!r}")
    return list(map(int, chosen))


def _check_trainable(task: Task, remedies: Remedies, loss: Loss | None) -> None:
    if task.label_layer == "learned":
        raise TaskError("a sweep trains through the rules, so it cannot take a learned label layer")
    if task.one_to_one and not remedies.reconstruction and loss is None:
        raise TaskError("nothing here keeps the model one_to_one: give remedies=Remedies(reconstruction=1), or a loss")


def _states(task: Task, states: TableLike, examples: int) -> Array:
    with located("states"):
        true = task.concepts.encode_rows(states)
    if examples != len(true):
        raise TaskError(f"inputs: expected one for each of the {len(true):,} states, got {examples:,}")
    return true


def _labels(task: Task, true: Array) -> LabelTable:
    columns = []
    for column in evaluate(task.label_parts, true):
        values = [value.members if isinstance(value, LabelSet) else value for value in column.values]
        columns.append([values[code] for code in column.codes])
        if UNDEFINED in columns[-1]:
            raise TaskError(f"states: row {columns[-1].index(UNDEFINED) + 1} has no label")
    return label_table(columns)


def _annotated(task: Task, true: Array, given: ArrayLike | None) -> Array:
    mask = np.zeros(true.shape, dtype=bool)
    if given is not None:
        given = np.asarray(given)
        if given.dtype != bool or given.shape not in (true.shape, true.shape[:1]):
            raise TaskError(f"annotated: expected True or False in the shape {true.shape[:1]} or {true.shape}")
        mask |= given.reshape(len(true), -1)
    mask[:, list(task.supervised_concepts)] = True
    if task.annotations:
        entries = observe(task).annotations
        _, group = group_rows(np.concatenate([as_rows([entry.state for entry in entries], true.shape[1]), true]))
        for entry, own in zip(entries, group, strict=False):
            mask[np.flatnonzero(group[len(entries) :] == own)[:, None], entry.concepts] = True
    return mask


def _trained(
    train_once: Callable[[int], Trained], seeds: list[int], executor: Executor | None
) -> Iterator[tuple[int, Trained]]:
    if executor is None:
        yield from ((seed, train_once(seed)) for seed in seeds)
        return
    futures = {executor.submit(train_once, seed): seed for seed in seeds}
    try:
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()
