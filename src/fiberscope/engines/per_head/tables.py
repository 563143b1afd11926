"""What is known of the head tables of one task. Each part is worked out when a method first needs it."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.engines.engine import Engine
from fiberscope.engines.per_head import forms
from fiberscope.engines.per_head.search.cells import Cells, cells_of_classes, touched_cells
from fiberscope.engines.per_head.search.constraints import with_covering_rows, without_large_guards
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.search.spanning import spans_full_support
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.invariants import label_colours, refined
from fiberscope.logic.expressions.expression import scope_of
from fiberscope.results.numbers import Product
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort
from fiberscope.util.turns import Resumable

if TYPE_CHECKING:
    from fiberscope.engines.per_head.counting.cell_sweep import DemandCache
    from fiberscope.engines.per_head.propagation.search import Propagation


class Tables(Engine):
    """In the order in which they build on each other: the space, its cells, their symmetries, and the searches."""

    def __init__(self, task: Task, support: Support) -> None:
        super().__init__(task, support)
        self.started = time.monotonic()

    @cached_property
    def space(self) -> Space:
        labels = without_large_guards(self.task.targets, self.support, self.task.architecture.wired)
        return Space(labels, self.task.architecture, distinguished=self.task.distinguished)

    @cached_property
    def cells(self) -> Cells:
        space = self.space
        if self.support.is_listed:
            with best_effort(allowances.SPANNING_ROWS):
                if spans_full_support(space, space.slot_values(self.support.rows)):
                    return cells_of_classes(space)
        return with_covering_rows(touched_cells(space, self.support, self.task.one_to_one))

    @cached_property
    def demands(self) -> "DemandCache":
        return {}

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.space, self.support.annotations)

    @cached_property
    def own_weight(self) -> Product:
        """The maps that keep every cell within its class."""
        ways = (
            self.weights.of_cells(head, values, head)[self.space.class_of[head][values[0]]]
            for head, cells in enumerate(self.cells.values)
            for values in cells
        )
        return Product.of_powers((way, 1) for way in ways)

    @cached_property
    def label_colours(self) -> list[int]:
        return label_colours(self.space)

    @cached_property
    def _colours(self) -> list[int]:
        return refined(self.space, self.label_colours, self.weights.colours())

    @cached_property
    def kept_colours(self) -> list[int]:
        """On the full support every admissible map keeps these, as it leaves each wholly annotated state in place."""
        states = self.support.annotated_rows[self.support.annotated_cells.all(axis=1)]
        if not len(states):
            return self.label_colours
        space = self.space
        shown = np.zeros(
            (len(space.head_of_point), len(states), max(len(head.slots) for head in space.heads)), dtype=bool
        )
        places = (place for head in space.heads for place in range(len(head.slots)))
        for values, head, place in zip(space.slot_values(states).T, space.head_of_slot, places, strict=True):
            shown[space.first_point[head] + space.class_of[head][values], np.arange(len(states)), place] = True
        return refined(space, self.label_colours, [pattern.tobytes() for pattern in shown])

    @property
    def maps_are_the_group(self) -> bool:
        """Whether every admissible map is a symmetry that keeps the weights, times a choice within classes."""
        return self.cells.are_classes and self._colours == self.kept_colours

    @cached_property
    def _begun_group(self) -> Group:
        group = Group(self.space, self._colours, first=self.cells.identity.tolist())
        with best_effort(allowances.GROUP_OF_ALL_STATES if self.cells.are_classes else allowances.BLOCKS_OF_SUBGROUP):
            group.find_blocks()
            group.guess_common_exchanges()
        return group

    @cached_property
    def group(self) -> Group:
        """Off the full support the group only speeds up the search, so a subgroup will do."""
        group = self._begun_group
        with best_effort(allowances.GROUP_OF_ALL_STATES if self.cells.are_classes else allowances.SUBGROUP):
            group.complete()
        return group

    @cached_property
    def early_group(self) -> Group:
        """The same group after a short search, which often has a symmetry to show. It goes on growing."""
        group = self._begun_group
        with best_effort(allowances.FIRST_SYMMETRIES):
            group.complete()
        return group

    @property
    def has_whole_group(self) -> bool:
        """Asking does not start the search for it."""
        return "_begun_group" in vars(self) and self._begun_group.is_complete

    @cached_property
    def problem(self) -> Problem:
        colours = self.kept_colours if self.cells.are_classes else None
        return Problem(self.cells, self.weights, colours, self.group.blocks, keeps_labels=True)

    def every_map(self) -> Problem:
        """The engine's own problem leaves out maps that differ only by an exchange of heads."""
        return Problem(
            self.cells,
            self.weights,
            self.kept_colours if self.cells.are_classes else None,
            blocks=[],
            keeps_labels=True,
        )

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.problem)

    @cached_property
    def is_arithmetic(self) -> bool:
        return forms.are_arithmetic(self.space.labels)

    @property
    def has_one_open_slot(self) -> bool:
        """If all others are known or supervised, each cell is on its own, and trying its classes settles it."""
        supervised = set(self.task.supervised_concepts)
        open_slots = sum(not supervised.issuperset(slot) for slot in self.space.slots)
        return self.cells.is_listed and not self.task.architecture.wired and open_slots == 1

    @cached_property
    def by_residues(self) -> Resumable[int] | None:
        if not forms.are_modular_sums(self.space.labels):
            return None
        from fiberscope.engines.per_head.residues.search import count_by_residues

        return Resumable(count_by_residues(self.cells, self.weights))

    @property
    def can_rank(self) -> bool:
        return self.cells.is_listed and forms.only_compare(self.space.labels)

    @cached_property
    def by_ranking(self) -> Resumable[int] | None:
        """Only where no head can move, since the wirings would need the solver."""
        if not self.can_rank or self.task.architecture.wired:
            return None
        from fiberscope.engines.per_head.counting.ranking import count_by_ranking

        return Resumable(count_by_ranking(self.cells, self.weights, range(self.cells.heads)))

    @cached_property
    def propagation(self) -> "Propagation | None":
        """The search on the rules' arithmetic, where it has a chance against the solver."""
        space = self.space
        if self.cells.are_classes or space.distinguished or not scope_of(space.labels):
            return None
        has_bounds = self.is_arithmetic or forms.are_extremes(space.labels)
        if not (None in space.diagrams or has_bounds or self.has_one_open_slot):
            return None
        from fiberscope.engines.per_head.propagation.search import Propagation

        return Propagation(self.cells, self.weights, lambda: self._begun_group.blocks)
