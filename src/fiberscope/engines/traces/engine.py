"""The engine for one head that reads every step, under rules that are automata.

It decides, counts and finds confusions on the automaton itself, at a cost that does not depend on the length. For
everything else it is the engine for tables, on the unrolled rules.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice

import numpy as np

from fiberscope.engines.engine import Witness
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.traces.search import Search
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.results.numbers import Count, Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.sequences.traces import Traces
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, as_bits, state_numbers

_SHORTCUTS_OF_A_KIND = 6


class TraceEngine(TableEngine):
    method = "the product of automata"
    can_estimate = False

    def __init__(self, task: Task, support: Support, traces: Traces) -> None:
        super().__init__(task, support)
        self._traces = traces

    @staticmethod
    def of(task: Task, support: Support) -> "TraceEngine | None":
        """None unless the automata say everything: the labels, the observed traces and what is supervised."""
        if task.data or task.extra_states or not task.concepts.lengths:
            return None
        if task.where is not None and not holds(task.where, support.annotated_rows).all():
            return None
        supervised = set(task.supervised_concepts)
        if any(0 < len(supervised & set(members)) < len(members) for members in task.concepts.arrays.values()):
            return None
        traces = Traces.of(task)
        return TraceEngine(task, support, traces) if traces else None

    def shortcuts(self) -> Iterator[Witness]:
        yield from islice(self._within_kinds(), _SHORTCUTS_OF_A_KIND)
        yield from islice(self._across_kinds(), _SHORTCUTS_OF_A_KIND)

    def count(self, only: Collection[str] | None = None) -> None:
        search = self._search
        self.at_most(Product.of_powers((int(self._allowed[symbol].sum()), 1) for symbol in search.observed))
        self.at_least(Product.of_powers((search.ways[search.kind_of[own]][own], 1) for own in search.observed))
        self.exactly(Product.of(search.count()))

    def free_cells(self) -> Count:
        symbols = len(self._allowed)
        return Count.exactly(Product.of_powers([(symbols, symbols - len(self._search.observed))]))

    def find_confusions(self) -> None:
        search, values = self._search, self._traces.values
        images = np.eye(len(values), dtype=bool)
        try:
            for symbol in search.observed:
                for kind in search.options(symbol):
                    if kind == search.kind_of[symbol] or search.reading(symbol, kind):
                        images[symbol] |= self._allowed[symbol] & np.equal(search.kind_of, kind)
        finally:  # what was found before time ran out is proven too
            for own, members in zip(values.T, self._traces.lengths.members, strict=True):
                bits = [as_bits(np.unique(own[mask])) for mask in images]
                for member in members:
                    for symbol in search.observed:
                        self.confusions[member].add(int(own[symbol]), bits[symbol])
                    self.confusions[member].values_known = True
        for confusion in self.confusions:
            confusion.complete = True

    def _within_kinds(self) -> Iterator[Witness]:
        """One symbol read as another that no rule tells from it."""
        search = self._search
        for symbol in search.observed:
            twins = self._allowed[symbol] & np.equal(search.kind_of, search.kind_of[symbol])
            twins[symbol] = False
            if twins.any():
                yield self._witness({symbol: int(twins.argmax())})

    def _across_kinds(self) -> Iterator[Witness]:
        search, found = self._search, []
        for symbol in search.observed:
            for kind in search.options(symbol)[1:]:
                if (kinds := search.reading(symbol, kind)) and kinds not in found:
                    found.append(kinds)
                    moved = {own: image for own, image in kinds.items() if image != search.kind_of[own]}
                    yield self._witness({own: self._image(own, image) for own, image in moved.items()})

    def _image(self, symbol: int, kind: int) -> int:
        return int((self._allowed[symbol] & np.equal(self._search.kind_of, kind)).argmax())

    def _witness(self, moves: Mapping[int, int]) -> Witness:
        traces = self._traces
        cells = list(map(tuple, traces.values.tolist()))
        table = {cells[symbol]: cells[image] for symbol, image in moves.items()}
        wrong = traces.changed_by(table, unobserved_too=True)
        return Witness(
            Relabeling(self.task.architecture, (table,), (0,)),
            state=traces.row(traces.showing(next(iter(moves)))),
            keeps_every_label=wrong is None,
            wrong_state=wrong,
        )

    @cached_property
    def _search(self) -> Search:
        return Search(self._traces, self._allowed, is_plain=not self.task.has_label_sets)

    @cached_property
    def _allowed(self) -> Array:
        """For each symbol, a mask of the symbols that agree with it wherever it is annotated."""
        lengths, values = self._traces.lengths, self._traces.values
        rows, members = self.support.annotated_rows, np.array(lengths.members)
        is_step = rows[:, members[0]] != lengths.absent[0]
        symbols = state_numbers(rows[:, members.T][is_step], lengths.absent)
        allowed = np.ones((len(values), len(values)), dtype=bool)
        for own, array in zip(values.T, members, strict=True):
            is_held = np.full(len(values), array[0] in self.task.supervised_concepts)
            is_held[symbols[self.support.annotated_cells[:, array][is_step]]] = True
            allowed[is_held] &= own[is_held, None] == own
        return allowed
