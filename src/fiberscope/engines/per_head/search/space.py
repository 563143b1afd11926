"""The knowledge as the heads see it: one variable for each slot, with interchangeable values merged."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fiberscope.logic.cnf.clauses import Circuit
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import accepts, is_sum_of_leaves, substitute, takes
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.expressions.expression import Expr, postorder
from fiberscope.logic.expressions.operators import Value, number_values
from fiberscope.task.heads import Architecture
from fiberscope.task.slots import Slots
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import time_left
from fiberscope.util.errors import OutOfTime, TooLarge


class Space(Slots):
    """Two values of a head are in one class when exchanging them, in any slot, never changes a label.

    What a map can choose is numbered as points: first the heads, then the classes of each head in turn.
    """

    def __init__(
        self, labels: Sequence[Expr], architecture: Architecture, merge: bool = True, distinguished: Sequence[Expr] = ()
    ) -> None:
        super().__init__(architecture)
        self._merge = merge and not distinguished
        self.distinguished = self.over_slots(distinguished) if distinguished else []
        self.class_of = [np.arange(head.size) for head in self.heads]
        given = self.over_slots(labels)
        self.labels = [label for label in dict.fromkeys(given) if not label.is_constant]
        position = {label: number for number, label in enumerate(self.labels)}
        self.places: list[int | Expr] = [position.get(label, label) for label in given]  # or the constant that it is
        self.diagrams: list[Diagram | None] = [None] * len(self.labels)
        self._merge_classes()  # by the leaves alone, which makes the diagrams cheaper
        for number, label in enumerate(self.labels):
            with suppress(TooLarge):
                self.diagrams[number] = compile_diagram(label)
        self._merge_classes()
        self.class_sizes = [np.bincount(classes) for classes in self.class_of]
        counts = [len(sizes) for sizes in self.class_sizes]
        self.slot_sizes = [counts[head] for head in self.head_of_slot]
        self.first_point: list[int] = (len(counts) + np.cumsum([0, *counts])).tolist()
        self.head_of_point = [*range(len(counts)), *(head for head, count in enumerate(counts) for _ in range(count))]
        self.class_of_point = np.array([0] * len(counts) + [number for count in counts for number in range(count)])
        self.members: list[list[int]] = [[] for _ in self.head_of_point]  # the values of each class
        for head, classes in enumerate(self.class_of):
            for value, point in enumerate((self.first_point[head] + classes).tolist()):
                self.members[point].append(value)
        self._circuits: dict[tuple[int, Value, bool], Circuit | None] = {}
        self._too_little: dict[tuple[int, Value, bool], float] = {}  # seconds that did not suffice for one

    @property
    def classes_are_exact(self) -> bool:
        """Without a diagram or a plain sum, values in different classes may still be interchangeable."""
        return all(d or is_sum_of_leaves(label) for label, d in zip(self.labels, self.diagrams, strict=True))

    def points_of(self, head: int) -> range:
        return range(self.first_point[head], self.first_point[head + 1])

    def point_of(self, head: int, value: int) -> int:
        return self.first_point[head] + int(self.class_of[head][value])

    def evaluate(self, classes: Array) -> list[Column]:
        """Each label, on rows of classes."""
        plain = iter(evaluate([label for label, d in zip(self.labels, self.diagrams, strict=True) if not d], classes))
        return [diagram.evaluate(classes) if diagram else next(plain) for diagram in self.diagrams]

    def circuit(self, label: int, value: Value, exactly: bool) -> Circuit | None:
        """The clauses for "this label serves for this value", or is it; None if they do not fit."""
        key, expr = (label, value, exactly and self.labels[label].range.sets), self.labels[label]
        if key not in self._circuits:
            # Work that is cut short is lost, so it is begun again only with clearly more time.
            if (seconds := time_left()) < 2 * self._too_little.get(key, 0):
                raise OutOfTime
            try:
                self._circuits[key] = Circuit(takes(expr, value) if exactly else accepts(value, expr), self.slot_sizes)
            except TooLarge:
                self._circuits[key] = None
            except OutOfTime:
                self._too_little[key] = seconds
                raise
        return self._circuits[key]

    def _merge_classes(self) -> None:
        if not self._merge:
            return
        # For each head, arrays with a row per class, such that equal rows mean interchangeable classes.
        evidence = [[np.zeros((classes.max() + 1, 1), dtype=int)] for classes in self.class_of]
        for diagram in filter(None, self.diagrams):
            for slot, layer in zip(diagram.variables, diagram.layers, strict=True):
                evidence[self.head_of_slot[slot]].append(layer.T)
        for leaf in postorder([label for label, d in zip(self.labels, self.diagrams, strict=True) if not d]):
            if leaf.variable is not None:
                evidence[self.head_of_slot[leaf.variable]].append(number_values(leaf.values)[0][:, None])
        kept = []
        for head, columns in enumerate(evidence):
            first, group = group_rows(np.hstack(columns))
            self.class_of[head] = first.argsort().argsort()[group][self.class_of[head]]
            kept.append(sorted(first.tolist()))
        if any(len(classes) < len(columns[0]) for classes, columns in zip(kept, evidence, strict=True)):
            by_slot = {slot: kept[head] for slot, head in enumerate(self.head_of_slot)}
            self.labels = substitute(self.labels, {slot: (slot, classes) for slot, classes in by_slot.items()})
            self.diagrams = [diagram and diagram.keep_values(by_slot) for diagram in self.diagrams]
