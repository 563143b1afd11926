"""What a verdict rests on, as a result states it."""

from collections.abc import Iterable

import numpy as np

from fiberscope.analysis.auditing.recorded import recorded_labels
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import scope_of
from fiberscope.results.findings import Assumptions
from fiberscope.results.numbers import Count, Product
from fiberscope.task.concepts import Concepts
from fiberscope.task.task import Task
from fiberscope.util.arrays import group_rows


def assumptions_of(analysis: Analysis) -> Assumptions:
    task = analysis.task
    fewest, most = analysis.observed
    states = task.concepts.state_count
    recorded = recorded_labels(task)
    return Assumptions(
        heads=task.architecture.declaration(task.concepts),
        support="full" if fewest == states else "listed" if task.data else "conditional",
        states=Count.exactly(Product.of(states)),
        observed_states=Count(Product.of(fewest), Product.of(min(most, states))),
        data_rows=len(task.data.rows) if task.data else None,
        supervised_concepts=_names(task.concepts, task.annotated_concepts),
        annotated_states=len(analysis.support.annotations if analysis.support else task.annotations),
        one_to_one=task.one_to_one,
        label_layer=task.label_layer,
        tolerance=float(task.tolerance),
        label_sets={label.name: label.seen for label in task.labels if label.seen},
        rows_left_out=len(task.data.left_out) if task.data else 0,
        constant_labels={label.name: label.on([]) for label in task.labels if not scope_of(label.parts)},
        unrecorded_labels=tuple(label.name for label in task.labels if task.data and label not in recorded),
        is_fully_supervised=len(task.supervised_concepts) == len(task.concepts),
        known_inputs=_names(task.concepts, task.concepts.known),
        lengths={array: lengths.declaration for lengths in task.concepts.lengths for array in lengths.arrays},
        examples="all" if task.data else task.examples,
        unlisted=task.unlisted,
        is_class_table=_is_class_table(task),
        closed=task.closed,
        notes=task.notes,
        doubts=task.doubts,
    )


def reported_names(concepts: Concepts) -> list[str]:
    """The places of an array of any length go by its name, since their number is only a device of the count."""
    names = list(concepts.names)
    for lengths in concepts.lengths:
        for array, members in zip(lengths.arrays, lengths.members, strict=True):
            for member in members if lengths.is_unlimited else ():
                names[member] = array
    return names


def _is_class_table(task: Task) -> bool:
    if task.unlisted is None or task.data is None:
        return False
    states = task.data.rows[group_rows(task.data.rows)[0]]
    labels = np.column_stack([column.codes for column in evaluate(task.label_parts, states)])
    return len(group_rows(labels)[0]) == len(states)


def _names(concepts: Concepts, chosen: Iterable[int]) -> tuple[str, ...]:
    names = reported_names(concepts)
    return tuple(dict.fromkeys(names[concept] for concept in chosen))
