"""Sequences of any length get as many places as it takes for the answers to hold for every length."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fiberscope.logic.automata.automaton import product
from fiberscope.task.concepts import BLANK, MAX_CONCEPTS, Concepts, declare_concepts
from fiberscope.task.data import DATA_ROW, Annotation
from fiberscope.task.heads import declare_heads
from fiberscope.task.rules import Rules
from fiberscope.task.sequences.lengths import Lengths
from fiberscope.task.sequences.temporal import TemporalRule
from fiberscope.task.tables.table import Table
from fiberscope.util.arrays import Array, as_rows
from fiberscope.util.errors import TaskError, located

if TYPE_CHECKING:
    from fiberscope.task.task import Task

ONE_HEAD_FOR_ALL_STEPS = ("shared", "objects")


def with_places_for(
    concepts: Concepts, sources: Mapping[str, Any], cells: Any, labels: Sequence[str]
) -> tuple[Concepts, list[Any]]:
    """The concepts with a place for each step of the longest row, and the sources in a form that can be read again.

    `sources` has the tables of rows by their place in a task file, and `cells` the states that are annotated in part.
    """
    entries = cells if isinstance(cells, list | tuple) else []
    states = [entry["state"] for entry in entries if isinstance(entry, Mapping) and "state" in entry]
    tables: dict[str, Table] = {}
    for place, source in {**sources, "[supervision] cells": states or None}.items():
        if source is not None:
            with located(place):
                tables[place] = concepts.table(source, [*labels, DATA_ROW])
    places = {
        lengths.arrays[0]: max((len(t.members(name)) for t in tables.values() for name in lengths.arrays), default=0)
        for lengths in concepts.lengths
    }
    again = [source if isinstance(source, list | tuple | None) else tables[place] for place, source in sources.items()]
    return declare_concepts(concepts.declarations(), places), again


def settled(task: "Task") -> "Task":
    """The task with enough places. Where no number is enough, its rows say how long examples are."""
    for lengths in task.concepts.lengths:
        if lengths.is_unlimited and (obstacle := _obstacle(task, lengths)):
            if not task.data:
                raise TaskError(
                    f"[concepts] {lengths.arrays[0]}: {obstacle}. Give a longest length, as in "
                    f'count = "{lengths.shortest}..{lengths.shortest + 9}", or the rows of the data'
                )
            limited = tuple(
                replace(own, is_unlimited=False) if own is lengths else own for own in task.concepts.lengths
            )
            note = f"{lengths.arrays[0]} has at most {lengths.longest:,} steps, as in the data."
            task = task.replaced(concepts=replace(task.concepts, lengths=limited), notes=(*task.notes, note))
    unlimited = [lengths for lengths in task.concepts.lengths if lengths.is_unlimited]
    places = {lengths.arrays[0]: _deciding_length(task, lengths) for lengths in unlimited}
    return lengthened(task, places)


def _obstacle(task: "Task", lengths: Lengths) -> str | None:
    if not task.readers.isdisjoint(lengths.arrays):
        return "an array of any length can be read only by ltlf and automaton rules"
    is_read = not all(task.concepts[members[0]].known for members in lengths.members)
    if is_read and task.architecture.name not in ONE_HEAD_FOR_ALL_STEPS:
        return 'an array of any length needs one head for all its steps: heads = "shared"'
    try:
        needed = _deciding_length(task, lengths)
    except TaskError:
        return "its automata have too many states together to decide for any length"
    if (needed - lengths.longest) * len(lengths.arrays) + len(task.concepts) > MAX_CONCEPTS:
        return f"any length would take examples of {needed:,} steps, past the limit of {MAX_CONCEPTS:,} concepts"
    return None


def _deciding_length(task: "Task", lengths: Lengths) -> int:
    """A length such that a map that keeps the labels of examples up to it keeps those of any length.

    Two automata of n states that differ at all differ on a trace of at most 2n - 2 steps (Moore 1956). Where only
    some traces count, or one label may serve for another, the bound is the number of pairs of states.
    """

    def states(readers: Collection[TemporalRule | str]) -> int:
        own = [rule for rule in readers if isinstance(rule, TemporalRule) and rule.arrays[0] in lengths.arrays]
        return len(product([rule.over(lengths.arrays, task.concepts) for rule in own])) if own else 1

    if task.observes_every_state and not task.has_label_sets:
        return lengths.shortest + 2 * max(states(label.readers) for label in task.labels) - 2
    of_image = task.readers if task.distinguished else {reader for label in task.labels for reader in label.readers}
    return lengths.shortest + states(task.readers) * max(states(of_image), 2) - 1


def lengthened(task: "Task", places: Mapping[str, int]) -> "Task":
    """The same task with at least so many places for these arrays of any length. Its rules are read again."""
    old = task.concepts
    present = {lengths.arrays[0]: lengths.longest for lengths in old.lengths if lengths.is_unlimited}
    if all(places.get(name, 0) <= longest for name, longest in present.items()):
        return task
    new = declare_concepts(old.declarations(), {name: max(n, places.get(name, 0)) for name, n in present.items()})
    position = list(new.select(old.names))
    added = sorted(set(range(len(new))) - set(position))

    def widened(rows: Array) -> Array:
        wide = np.tile(np.array(new.sizes, dtype=np.int32) - 1, (len(rows), 1))
        wide[:, position] = rows
        return wide

    def state(values: Sequence[int]) -> tuple[int, ...]:
        return tuple(widened(as_rows([values], len(old)))[0].tolist())

    def annotated(entry: Annotation) -> Annotation:
        """An example that is not known to end stays open."""
        concepts = {position[concept] for concept in entry.concepts}
        values = list(state(entry.state))
        for member in added:
            if values[member - 1] == BLANK:
                values[member] = BLANK
            elif member - 1 in concepts:
                concepts.add(member)
        return replace(entry, state=tuple(values), concepts=tuple(sorted(concepts)))

    supervised = {position[concept] for concept in task.supervised_concepts}
    for name, members in old.arrays.items():
        supervised |= set(new.arrays[name]) if set(members) <= set(task.supervised_concepts) else set()
    again: dict[Rules | None, Rules] = {
        rules: rules.over(new) for rules in {task.rules, *(label.rules for label in task.labels)} if rules
    }
    labels = tuple(again[label.rules].label(label.name, label.source) for label in task.labels)
    longer = task.replaced(
        concepts=new,
        rules=again[task.rules],
        labels=tuple(
            label.as_plain_values() if before.seen == "exactly" else label
            for label, before in zip(labels, task.labels, strict=True)
        ),
        data=task.data and replace(task.data, rows=widened(task.data.rows)),
        extra_states=tuple(map(state, task.extra_states)),
        supervised_concepts=tuple(sorted(supervised)),
        annotations=tuple(map(annotated, task.annotations)),
        architecture=declare_heads(task.architecture.declaration(old), new),
    )
    return longer if task.where is None else longer.replaced(where=longer.condition_for(task.examples))
