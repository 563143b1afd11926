"""A relabeling of a task's concepts, and its check against the definition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fiberscope.arrays import Array, as_rows, group_rows
from fiberscope.knowledge.algebra import differs, every, has_values, some
from fiberscope.knowledge.evaluate import evaluate
from fiberscope.knowledge.expression import Expr, leaf
from fiberscope.knowledge.region import Region
from fiberscope.task.heads import Architecture
from fiberscope.task.support import Support
from fiberscope.task.task import Task

Values = tuple[int, ...]


@dataclass(frozen=True)
class Relabeling:
    architecture: Architecture
    moves: tuple[Mapping[Values, Values], ...]  # for each head, the cells that it does not map to themselves
    wiring: tuple[int, ...]  # for each head, the head in whose place its output is read

    @property
    def size(self) -> int:
        return sum(map(len, self.moves)) + sum(source != target for source, target in enumerate(self.wiring))

    def apply(self, rows: Array) -> Array:
        heads = self.architecture.heads
        images = np.empty_like(rows)
        for head, moves, target in zip(heads, self.moves, self.wiring, strict=True):
            for slot, target_slot in zip(head.slots, heads[target].slots, strict=True):
                values = rows[:, slot]
                if moves:
                    first, group = group_rows(values)
                    values = as_rows([moves.get(cell, cell) for cell in map(tuple, values[first].tolist())], len(slot))
                    values = values[group]
                images[:, target_slot] = values
        return images

    def moved_state(self, support: Support) -> Array | None:
        """An observed state that is read as another, with few changes."""
        rows = support.examples
        changes = (self.apply(rows) != rows).sum(axis=1)
        if changes.any():
            return np.asarray(rows[np.where(changes, changes, len(rows.T) + 1).argmin()])
        if support.is_listed:
            return None
        sizes, changed = support.region.sizes, []
        for source, (head, moves) in enumerate(zip(self.architecture.heads, self.moves, strict=True)):
            if (target := self.wiring[source]) == source:
                changed += [
                    has_values(dict(zip(slot, cell, strict=True)), sizes) for slot in head.slots for cell in moves
                ]
            else:
                output = leaf(source, (moves.get((value,), (value,))[0] for value in range(head.size)))
                changed.append(differs(output, leaf(target, range(head.size))))
        state = Region(every([support.condition, some(changed)]), sizes).find()
        return None if state is None else np.array(state, dtype=np.int32)

    def changes_label(self, labels: Sequence[Expr], rows: Array) -> Array:
        """For each row, whether the plain evaluator gives its image another label."""
        changed = np.zeros(len(rows), dtype=bool)
        for column in evaluate(labels, np.concatenate([rows, self.apply(rows)])):
            changed |= column.codes[: len(rows)] != column.codes[len(rows) :]
        return changed

    def verify(self, task: Task, support: Support, rows: Array) -> None:
        """Recheck a shortcut that an engine found, on these observed rows and on every concept label."""
        annotated = as_rows([entry.state for entry in support.annotations], len(task.concepts))
        images = self.apply(annotated).tolist()
        keeps_annotations = all(
            image[member] == entry.state[member]
            for entry, image in zip(support.annotations, images, strict=True)
            for member in entry.concepts
        )
        if not (self.size and keeps_annotations) or self.changes_label(task.targets, rows).any():
            raise AssertionError("an engine returned a shortcut that the plain evaluator rejects")
