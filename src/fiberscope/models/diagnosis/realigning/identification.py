"""What is known of a model's map, and the permutation that undoes as much of it as can be undone."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from fiberscope.engines.answers import Deduction
from fiberscope.models.diagnosis.explaining.by_head import head_names
from fiberscope.results.diagnoses import Cell, Merge
from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.util.errors import Stop

MOST_OPEN_CELLS = 100


@dataclass(frozen=True, eq=False)
class Identification:
    concepts: Concepts
    architecture: Architecture
    known: Deduction
    open_cells: tuple[Cell, ...] | None = None  # None if they could not be looked through
    is_one_map: bool = True
    by_rules: bool = False
    by_concept: bool = False  # then what is not known is taken to be read as itself
    unread: tuple[str, ...] = ()  # concepts that no output gives at all
    weak: tuple[str, ...] = ()
    stop: Stop | None = None

    @property
    def is_whole(self) -> bool:
        return self.is_one_map and self.open_cells == () and not self.unread

    @property
    def relabeling(self) -> Relabeling:
        return self._relabeling(self.known.images)

    @property
    def undo(self) -> Relabeling:
        return self._relabeling(self._one_to_one[0]).inverse()

    @property
    def lost(self) -> tuple[Merge, ...]:
        return tuple(self._one_to_one[1])

    def _relabeling(self, images: list[dict[Values, Values]]) -> Relabeling:
        moves = tuple({cell: image for cell, image in table.items() if cell != image} for table in images)
        return Relabeling(self.architecture, moves, tuple(self.known.wiring or range(len(moves))))

    @cached_property
    def _one_to_one(self) -> tuple[list[dict[Values, Values]], list[Merge]]:
        """Permutations that agree with the known cells, but for all except one of those that are read alike."""
        concepts, heads = self.concepts, self.architecture.heads
        tables, lost = [], []
        for head, place, images in zip(heads, self.known.wiring or range(len(heads)), self.known.images, strict=True):
            sources: dict[Values, list[Values]] = defaultdict(list)
            for cell, image in images.items():
                sources[image].append(cell)
            table = {}
            for image, cells in sorted(sources.items()):
                kept = image if image in cells else cells[0]
                table[kept] = image
                if len(cells) > 1:
                    *values, chosen = (concepts.values_of(cell, head.slots[0]) for cell in (*sorted(cells), kept))
                    read_as = concepts.values_of(image, heads[place].slots[0])
                    lost.append(Merge(head_names(head, concepts), tuple(values), read_as, chosen))
            displaced, vacant = sorted(sources.keys() - table), sorted(table.keys() - sources)
            tables.append(table | dict(zip(displaced, vacant, strict=True)))
        return tables, lost
