"""A relabeling of a task's concepts, and its check against the definition."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fiberscope.logic.expressions.algebra import differs, every, has_values, rejects, some, substitute
from fiberscope.logic.expressions.evaluate import any_rejects, group_by, holds
from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.logic.region import Region, find_twins
from fiberscope.task.heads import Architecture
from fiberscope.task.sequences.lengths import cut_to, steps_in
from fiberscope.task.sequences.traces import Traces
from fiberscope.task.slots import Slots
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, as_rows, clashing_pairs, group_rows

Values = tuple[int, ...]


@dataclass(frozen=True)
class Relabeling:
    architecture: Architecture
    moves: tuple[Mapping[Values, Values], ...]  # for each head, the cells that it does not map to themselves
    wiring: tuple[int, ...]  # for each head, the head in whose place its output is read

    @staticmethod
    def identity(architecture: Architecture) -> "Relabeling":
        return Relabeling(architecture, tuple({} for _ in architecture.heads), tuple(range(len(architecture.heads))))

    @staticmethod
    def of_states(joint: Architecture, pairs: Iterable[Sequence[Sequence[int]]]) -> "Relabeling":
        (slot,) = joint.heads[0].slots
        cells = ([tuple(int(state[concept]) for concept in slot) for state in pair] for pair in pairs)
        known = Relabeling.identity(joint)
        return replace(known, moves=({cell: image for cell, image in cells if cell != image}, *known.moves[1:]))

    @staticmethod
    def from_tables(architecture: Architecture, wiring: Iterable[int], tables: Sequence[Array]) -> "Relabeling":
        """Each table gives the number of the image of each cell."""
        moves = []
        for head, table in zip(architecture.heads, tables, strict=True):
            cells, moved = head.cells(), np.flatnonzero(table != np.arange(head.size))
            moves.append(
                dict(zip(map(tuple, cells[moved].tolist()), map(tuple, cells[table[moved]].tolist()), strict=True))
            )
        return Relabeling(architecture, tuple(moves), tuple(wiring))

    def tables(self) -> list[Array]:
        tables = [np.arange(head.size) for head in self.architecture.heads]
        for head, table, moves in zip(self.architecture.heads, tables, self.moves, strict=True):
            cells, images = (as_rows(list(side), len(head.shape)) for side in (moves, moves.values()))
            table[head.number_of(cells)] = head.number_of(images)
        return tables

    @property
    def is_rewired(self) -> bool:
        return list(self.wiring) != sorted(self.wiring)

    @property
    def is_permutation(self) -> bool:
        return all(moves.keys() == set(moves.values()) for moves in self.moves)

    def after(self, first: "Relabeling") -> "Relabeling":
        moves = []
        for earlier, place in zip(first.moves, first.wiring, strict=True):
            later = self.moves[place]
            both = {**later, **{cell: later.get(image, image) for cell, image in earlier.items()}}
            moves.append({cell: image for cell, image in both.items() if cell != image})
        return Relabeling(self.architecture, tuple(moves), tuple(self.wiring[place] for place in first.wiring))

    def inverse(self) -> "Relabeling":
        sources = tuple(np.argsort(self.wiring).tolist())
        moves = tuple({image: cell for cell, image in self.moves[source].items()} for source in sources)
        return Relabeling(self.architecture, moves, sources)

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

    def moved_states(self) -> Array:
        """For joint heads: the states that are not read as themselves."""
        (slot,) = self.architecture.heads[0].slots
        return as_rows(list(self.moves[0]), len(slot))[:, np.argsort(slot)]

    def state_moves(self) -> dict[Values, Values]:
        rows = self.moved_states()
        return dict(zip(map(tuple, rows.tolist()), map(tuple, self.apply(rows).tolist()), strict=True))

    def moved_state(self, support: Support) -> Array | None:
        """An observed state that is read as another, with few changes."""
        rows = support.examples
        changes = (self.apply(rows) != rows).sum(axis=1)
        if changes.any():
            return np.asarray(rows[np.lexsort([changes, steps_in(rows, support.lengths), changes == 0])[0]])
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
        return any_rejects(labels, rows, self.apply(rows))

    def find_changed_label(self, labels: Sequence[Expr], condition: Expr) -> Array | None:
        """A state that meets the condition and whose image has another label, if there is one.

        Among sequences, it is a shortest one.
        """
        if self.architecture.is_joint:
            rows = self.moved_states()
            return self._shortest(rows[holds(condition, rows) & self.changes_label(labels, rows)])
        state, sequences = self._any_changed_label(labels, condition), self.architecture.lengths
        if state is None or not sequences:
            return state
        sizes = {
            c: size
            for head in self.architecture.heads
            for s in head.slots
            for c, size in zip(s, head.shape, strict=True)
        }
        for extra in range(max(int(lengths.of(state[None])[0]) - lengths.shortest for lengths in sequences)):
            cut = cut_to(np.full((1, len(state)), -1), sequences, extra)[0].tolist()
            ended = {member: (member, [absent] * sizes[member]) for member, absent in enumerate(cut) if absent >= 0}
            inside, *short = substitute([condition, *labels], ended)
            if (found := self._any_changed_label(short, inside)) is not None:
                return np.asarray(cut_to(found[None], sequences, extra)[0])
        return state

    def _shortest(self, rows: Array) -> Array | None:
        return np.asarray(rows[steps_in(rows, self.architecture.lengths).argmin()]) if len(rows) else None

    def _any_changed_label(self, labels: Sequence[Expr], condition: Expr) -> Array | None:
        slots = Slots(self.architecture)
        inside, *true = slots.over_slots([condition, *labels])
        tables = [table.tolist() for table in self.tables()]
        for before, after in zip(true, slots.through(true, self.wiring, tables), strict=True):
            if values := Region(every([inside, rejects(before, after)]), slots.value_counts).find():
                state = slots.state_of(values)
                if not self.changes_label(labels, state[None]).all():
                    raise AssertionError("a state that should get another label keeps its own")
                return state
        return None

    def refuted_on(self, task: Task, support: Support, rows: Array) -> Array | None:
        """By the plain evaluator: one of these observed rows, or an annotated state, that is read wrongly."""
        annotated = support.annotated_rows
        wrong = annotated[((self.apply(annotated) != annotated) & support.annotated_cells).any(axis=1)]
        wrong = wrong if len(wrong) else rows[self.changes_label(task.targets, rows)]
        return self._shortest(wrong) if len(wrong) else next(iter(self.merged_among(task, rows)), None)

    def find_refutation(self, task: Task, support: Support) -> tuple[Array | None, Array | None]:
        """An observed state that refutes the map, and the one that it is merged with, if that is why."""
        if len(merged := self.find_merged(task, support)):
            return merged[0], merged[1]
        if support.lengths and not support.is_listed:
            return self._shortest_refutation(task, support), None
        state = self.refuted_on(task, support, support.examples)
        if state is None and not support.is_listed:
            state = self.find_changed_label(task.targets, support.condition)
        return state, None

    def find_wrong_label(self, task: Task) -> Array | None:
        """Any state, observed or not, whose label it changes."""
        if traces := self._traces(task):
            return traces.changed_by(self.moves[0], unobserved_too=True)
        return self.find_changed_label(task.label_parts, task.has_label)

    def _traces(self, task: Task) -> Traces | None:
        return Traces.of(task) if self.architecture.heads == task.architecture.heads else None

    def _shortest_refutation(self, task: Task, support: Support) -> Array | None:
        if not task.supervised_concepts and (traces := self._traces(task)):
            inside = traces.changed_by(self.moves[0])
        else:
            inside = self.find_changed_label(task.targets, support.condition)
        found = [
            state.tolist() for state in (self.refuted_on(task, support, support.rows), inside) if state is not None
        ]
        return self._shortest(as_rows(found, len(task.concepts)))

    def merged_among(self, task: Task, rows: Array) -> Array:
        """Two of these rows that are read as one state though the model must tell them apart; or no rows."""
        if not task.distinguished or self.is_permutation:
            return rows[:0]
        earlier, later = clashing_pairs(self.apply(rows), group_by(task.distinguished, rows))
        return rows[[*earlier[:1], *later[:1]]]

    def find_merged(self, task: Task, support: Support) -> Array:
        """As `merged_among`, for all the observed states."""
        rows = support.examples
        if self.architecture.is_joint and not support.is_listed:
            rows = np.concatenate([self.moved_states(), self.apply(self.moved_states())])
            return self.merged_among(task, rows[[row in support for row in map(tuple, rows.tolist())]])
        pair = self.merged_among(task, rows)
        if len(pair) or support.is_listed or not task.distinguished or self.is_permutation:
            return pair
        slots, tables = Slots(self.architecture), self.tables()
        inside, *distinguished = slots.over_slots([support.as_condition, *task.distinguished])
        images = [leaf(slot, tables[head].tolist()) for slot, head in enumerate(slots.head_of_slot)]
        twins = find_twins(inside, inside, images, distinguished, slots.value_counts)
        return np.array(list(map(slots.state_of, twins))) if twins else pair
