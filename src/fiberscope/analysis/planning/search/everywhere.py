"""For heads with tables: which shortcuts a concept supervised everywhere, or a new task, would remove."""

from collections import defaultdict
from collections.abc import Sequence

from fiberscope.analysis.planning.search.points import Points, Sparse, Wire
from fiberscope.logic.expressions.evaluate import any_rejects
from fiberscope.logic.expressions.expression import Expr, scope_of
from fiberscope.util.arrays import Array, bits_of

_FIRST_ROWS = 512  # most maps that change a target do so on one of the first rows


class NewTargets:
    """`targets` has, for each action, what it makes training see.

    A map is tried on `rows`, and then on the states that meet `elsewhere`, if there is such a condition.
    """

    def __init__(self, points: Points, targets: Sequence[list[Expr]], rows: Array, elsewhere: Expr | None) -> None:
        self._points, self._targets, self._rows, self._elsewhere = points, targets, rows, elsewhere
        self._values = points.slot_values(rows)
        self._concepts_of = [bits_of(scope_of(parts)) for parts in targets]
        self._readers: dict[int, list[int]] = defaultdict(list)
        for item, concepts in enumerate(self._concepts_of):
            for concept in concepts:
                self._readers[concept].append(item)
        self._answers: dict[object, bool] = {}

    def removers(self, moved: Sparse, wires: list[Wire]) -> int:
        wire_of = {concept: wire for wire in wires for concept in self._points.slots[wire.target]}
        items = 0
        for item in {item for concept in wire_of for item in self._readers[concept]}:
            relevant = [wire_of[concept] for concept in self._concepts_of[item] if concept in wire_of]
            key = (item, *((source, target, table.tobytes()) for source, target, table in relevant))
            if key not in self._answers:
                self._answers[key] = self._changes(self._targets[item], moved, relevant)
            items |= self._answers[key] << item
        return items

    def _changes(self, target: list[Expr], moved: Sparse, wires: list[Wire]) -> bool:
        if self._changes_on(target, wires, slice(_FIRST_ROWS)):
            return True
        if len(self._rows) > _FIRST_ROWS and self._changes_on(target, wires, slice(_FIRST_ROWS, None)):
            return True
        if self._elsewhere is None:
            return False
        return self._points.relabeling(moved).find_changed_label(target, self._elsewhere) is not None

    def _changes_on(self, target: list[Expr], wires: list[Wire], chosen: slice) -> bool:
        rows = self._rows[chosen]
        return bool(any_rejects(target, rows, self._points.image(wires, rows, self._values[chosen])).any())
