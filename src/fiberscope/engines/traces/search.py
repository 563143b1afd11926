"""Backtracking over the images of symbols. Each partial map is tested on the product of the two automata."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fiberscope.logic.expressions.operators import number_values
from fiberscope.task.sequences.traces import Traces
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_MOST_PARTIAL_MAPS = 500_000

Readings: TypeAlias = frozenset[tuple[int, int]]  # kinds of symbols, each with a kind that it is read as


class Search:
    """Symbols with the same transitions are of one kind, which is named by the first of them.

    `allowed` says for each symbol which symbols the concept labels let it be read as. With `is_plain`, a label
    serves only for itself.
    """

    def __init__(self, traces: Traces, allowed: Array, is_plain: bool) -> None:
        self._traces, self._has_symmetries = traces, is_plain
        # Some observed trace then tells any two kinds apart, so each admissible map is a symmetry of the automaton.
        self._is_rigid = is_plain and traces.is_total and traces.most_steps >= 2 * len(traces.automaton)
        first, group = group_rows(traces.automaton.following.T)
        self.kind_of: list[int] = first[group].tolist()
        self.kinds = sorted(set(self.kind_of))
        self.shown = {kind: traces.showing(kind) for kind in self.kinds}
        self.observed = [symbol for symbol, kind in enumerate(self.kind_of) if self.shown[kind]]
        # For each kind and symbol, the number of symbols of that kind that it may be read as.
        self.ways = {kind: allowed[:, np.equal(self.kind_of, kind)].sum(axis=1).tolist() for kind in self.kinds}
        self._verdicts: dict[tuple[Readings, bool], bool] = {}

    def count(self) -> int:
        """The admissible maps of the observed symbols.

        Partial maps with the same readings have the same completions, so they are counted together. So have those
        whose last images a symmetry exchanges, if it fixes the earlier images.
        """
        level: dict[Readings, int] = {frozenset(): 1}
        for symbol in self.observed:
            following: dict[Readings, int] = {}
            for readings, maps in level.items():
                images = [kind for kind in self.options(symbol) if self._fits(self._with(readings, symbol, kind))]
                for image, size in self._orbits(images, {kind for _, kind in readings}).items():
                    longer = self._with(readings, symbol, image)
                    following[longer] = following.get(longer, 0) + maps * size * self.ways[image][symbol]
                if len(following) > _MOST_PARTIAL_MAPS:
                    raise TooLarge(f"over {_MOST_PARTIAL_MAPS:,} partial maps of the steps keep every label")
            level = following
        return sum(level.values())

    def options(self, symbol: int) -> list[int]:
        """The kinds that the concept labels let a symbol be read as, its own first."""
        return sorted((kind for kind in self.kinds if self.ways[kind][symbol]), key=self.kind_of[symbol].__ne__)

    def reading(self, symbol: int, kind: int) -> dict[int, int] | None:
        """An admissible map that reads the symbol as one of this kind, and changes little else."""
        return self._complete({symbol: [kind]} | {own: self.options(own) for own in self.observed if own != symbol})

    def _orbits(self, kinds: Sequence[int], fixed: set[int]) -> dict[int, int]:
        """One of these kinds from each orbit of the symmetries that keep `fixed` in place, with the orbit's size."""
        orbits: dict[int, int] = {}
        for kind in kinds:
            leader = next((leader for leader in orbits if self._is_exchanged(leader, kind, fixed)), kind)
            orbits[leader] = orbits.get(leader, 0) + 1
        return orbits

    def _is_exchanged(self, one: int, other: int, fixed: set[int]) -> bool:
        if not self._has_symmetries or one in fixed or other in fixed or self.ways[one] != self.ways[other]:
            return False
        exchange = {kind: kind for kind in self.kinds} | {one: other, other: one}
        if self._fits(frozenset(exchange.items()), as_symmetry=True):
            return True
        loose = [kind for kind in self.kinds if kind not in fixed]
        options = {one: [other]} | {kind: [kind] for kind in fixed}
        for kind in loose:
            options.setdefault(kind, [image for image in loose if self.ways[image] == self.ways[kind]])
        return self._complete(options, as_symmetry=True) is not None

    def _complete(self, options: Mapping[int, Iterable[int]], as_symmetry: bool = False) -> dict[int, int] | None:
        """Depth first: the first choice of a kind for each symbol that fits."""
        symbols = list(options)
        pending: list[tuple[tuple[int, ...], Readings]] = [((), frozenset())]
        tried = set()
        while pending:
            chosen, readings = pending.pop()
            if (len(chosen), readings) in tried or not self._fits(readings, as_symmetry):
                continue
            if len(chosen) == len(symbols):
                return dict(zip(symbols, chosen, strict=True))
            tried.add((len(chosen), readings))
            symbol = symbols[len(chosen)]
            images = [kind for kind in options[symbol] if not (as_symmetry and kind in chosen)]
            pending += [((*chosen, kind), self._with(readings, symbol, kind)) for kind in reversed(images)]
        return None

    def _with(self, readings: Readings, symbol: int, kind: int) -> Readings:
        return readings | {(self.kind_of[symbol], kind)}

    def _fits(self, readings: Readings, as_symmetry: bool = False) -> bool:
        check_time()
        if len(self._verdicts) > _MOST_PARTIAL_MAPS:
            self._verdicts.clear()
        if (readings, as_symmetry) not in self._verdicts:
            fits = (
                self._may_be_symmetry(readings)
                if self._is_rigid
                else not self._traces.refutation(readings, as_symmetry)
            )
            self._verdicts[readings, as_symmetry] = fits
        return self._verdicts[readings, as_symmetry]

    def _may_be_symmetry(self, readings: Readings) -> bool:
        """Whether it pairs kinds one to one, and gives each state that it reaches one partner, of the same colour.

        That fails long before a label does, and takes one step for each state.
        """
        if any(len(set(side)) < len(readings) for side in zip(*readings, strict=True)):
            return False
        table, colours = self._traces.automaton.table, self._colours
        partners, queue = {0: 0}, [0]
        for state in queue:
            for kind, image in readings:
                true, read = table[state][kind], table[partners[state]][image]
                if true not in partners:
                    partners[true] = read
                    queue.append(true)
                if partners[true] != read or colours[true] != colours[read]:
                    return False
        return True

    @cached_property
    def _colours(self) -> list[int]:
        """Colour refinement: a state's output, and the colours that it leads to, whichever kind leads to which."""
        automaton = self._traces.automaton
        colours, known = number_values(automaton.outputs)[0], 0
        while known < colours.max() + 1:
            check_time()
            known = int(colours.max()) + 1
            colours = group_rows(np.column_stack([colours, np.sort(colours[automaton.following[:, self.kinds]])]))[1]
        return list(colours.tolist())
