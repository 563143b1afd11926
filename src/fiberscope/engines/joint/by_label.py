"""Joint heads where no diagram holds all the labels: the concepts are summed out, or the fibers taken one at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from fiberscope.engines.engine import Witness
from fiberscope.engines.joint.engine import WholeStateEngine
from fiberscope.logic.expressions.algebra import every, has_values, negation, some, takes
from fiberscope.logic.expressions.evaluate import any_rejects, evaluate, group_by
from fiberscope.logic.expressions.expression import TRUE, Expr, leaf
from fiberscope.logic.region import Region, find_twins
from fiberscope.results.numbers import Product
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, as_bits, as_rows
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import GIVE_ROWS, OutOfReach, TooLarge

_MOST_SHORTCUTS = 4
_MOST_FIBERS_OF_A_CONDITION = 64


class ByLabelEngine(WholeStateEngine):
    method = "fibers, one at a time"

    def shortcuts(self) -> Iterator[Witness]:
        pairs = [rows[:2].tolist() for rows in self._groups if len(rows) > 1][:_MOST_SHORTCUTS] or self._neighbours()
        yield from (self._witness(*pair) for pair in pairs)
        if pairs:
            return
        states = [*(rows[0].tolist() for rows in self._groups), *self._annotated]
        if not self.support.is_listed:
            with best_effort(allowances.SECOND_STATES):
                pairs = list(islice(self._second_states(states[:_MOST_SHORTCUTS]), 2))
            yield from (self._witness(*pair) for pair in pairs or self._collision())
            states = [] if pairs else list(self._annotated)
        yield from (self._witness(*pair) for pair in islice(self._second_states(states), 2))

    def count(self) -> None:
        with best_effort(allowances.ALL_FIBERS_AT_ONCE):
            fibers = self._all_fibers()
            self.exactly(
                Product.of_powers([*fibers, *((self._images_of(state).size(), 1) for state in self._annotated)])
            )
            self.method = "summing out"
            return
        self._count_each_fiber()

    def _all_fibers(self) -> list[tuple[int, int]]:
        """For each label, the images of a state that has it, and the unannotated observed states that do."""
        from fiberscope.logic.network import Network  # every count under joint heads imports this engine

        targets = self.task.targets
        if not targets or not (self.support.is_listed or (self.support.is_full and not self.task.has_label_sets)):
            raise OutOfReach("it needs labels, and rows or the full support")
        network = Network(targets, self.task.concepts.sizes)

        def sizes_of(groups: list[Array]) -> list[tuple[int, int]]:
            sizes = network.sizes_of(evaluate(targets, np.array([rows[0] for rows in groups]))) if groups else []
            return list(zip(sizes, map(len, groups), strict=True))

        if self.support.is_listed:
            return sizes_of(self._groups)
        # A power depends on the size of a fiber alone, so fibers of one size are taken together.
        observed = {size: size * fibers for size, fibers in Counter(network.sizes_of(network.all_labels())).items()}
        for size, annotated in sizes_of(self._by_fiber(self.support.annotated_rows)):
            observed[size] -= annotated
        return [(size, states) for size, states in observed.items() if states]

    def _count_each_fiber(self) -> None:
        states = math.prod(self.task.concepts.sizes)
        # The observed states of a fiber are a lower bound on its size, until it is counted.
        known = {number: (len(rows), len(rows)) for number, rows in enumerate(self._groups)}
        pinned: list[tuple[int, int]] = []
        uncounted = self.support.size_bounds[1]
        counted: list[tuple[int, int]] = []
        try:
            for number, (state, observed) in enumerate(self._observed_fibers()):
                known[number] = max(known.get(number, (1, 0))[0], observed), observed
                known[number] = self._images_of(state).size(), observed
                counted.append(known[number])
                uncounted -= observed
            for state in self._annotated:
                pinned.append((self._images_of(state).size(), 1))
                uncounted -= 1
            self.exactly(Product.of_powers([*counted, *pinned]))
        finally:
            self.at_least(Product.of_powers([*known.values(), *pinned]))
            self.at_most(Product.of_powers([*counted, *pinned, (states, uncounted)]))

    def find_confusions(self) -> None:
        self._record_observed_values()
        for concept in self.task.supervised_concepts:
            self.confusions[concept].complete = True
        for rows in self._groups:
            self._confuse(rows, [np.unique(column) for column in rows.T])
        for rows in [*self._groups, *self.support.annotated_rows[:, None]]:
            if self._can_learn_no_more(range(len(self.confusions))):
                break
            self._confuse(rows, list(map(np.flatnonzero, self._images_of(rows[0].tolist()).values_taken())))
        for concept, confusion in enumerate(self.confusions):
            confusion.complete |= self.support.is_listed or self._is_saturated(concept)

    @cached_property
    def _groups(self) -> list[Array]:
        """The unannotated examples of the support, by fiber."""
        return self._by_fiber(self._unannotated(self.support.examples))

    def _by_fiber(self, rows: Array) -> list[Array]:
        fiber = group_by(self.task.targets, rows)
        return np.split(rows[fiber.argsort(kind="stable")], np.bincount(fiber).cumsum()[:-1]) if len(rows) else []

    def _observed_fibers(self) -> Iterator[tuple[Sequence[int], int]]:
        """A state of each fiber, with the number of unannotated observed states in it. `_groups` come first."""
        if self.support.is_listed:
            yield from ((rows[0].tolist(), len(rows)) for rows in self._groups)
            return
        sizes = self.task.concepts.sizes
        met: list[Expr] = []
        waiting = [rows[0].tolist() for rows in self._groups]
        while len(met) < _MOST_FIBERS_OF_A_CONDITION:
            state = waiting.pop(0) if waiting else Region(every([self._plain, negation(some(met))]), sizes).find()
            if state is None:
                return
            label = (column.at(0) for column in evaluate(self.task.targets, as_rows([state], len(state))))
            met.append(every(map(takes, self.task.targets, label)))
            yield state, Region(every([self._plain, met[-1]]), sizes).size()
        raise TooLarge(
            "the labels have too many values for one decision diagram, or to be taken one at a time", GIVE_ROWS
        )

    @cached_property
    def _plain(self) -> Expr:
        """The support's condition, without the annotated states."""
        annotated = (has_values(dict(enumerate(state)), self.task.concepts.sizes) for state in self._annotated)
        return every([self.support.condition, negation(some(annotated))])

    def _images_of(self, state: Sequence[int]) -> Region:
        return next(self.images(as_rows([state], len(state))))

    def _neighbours(self) -> list[list[Sequence[int]]]:
        """A state, and one that differs in a single concept and serves for it. The plain evaluator can find these."""
        sizes = self.task.concepts.sizes
        concepts, steps = np.array(
            [(c, step) for c, size in enumerate(sizes) for step in range(1, min(size, 8))] or np.zeros((0, 2), int)
        ).T
        for state in (rows[0] for rows in self._groups[:_MOST_SHORTCUTS]):
            true, images = np.tile(state, (2, len(steps), 1))
            images[np.arange(len(steps)), concepts] = (state[concepts] + steps) % np.array(sizes)[concepts]
            for image in images[~any_rejects(self.task.targets, true, images)][:1].tolist():
                return [[state.tolist(), image]]
        return []

    def _second_states(self, states: Sequence[Sequence[int]]) -> Iterator[list[Sequence[int]]]:
        for state in states:
            if image := next((image for image in self._images_of(state) if image != tuple(state)), None):
                yield [state, image]

    def _collision(self) -> list[list[Sequence[int]]]:
        """An unannotated state that meets the condition, and another state with its label, if there are such."""
        sizes, targets = self.task.concepts.sizes, self.task.targets
        concepts = [leaf(concept, range(size)) for concept, size in enumerate(sizes)]
        pair = find_twins(self._plain, TRUE, targets, concepts, sizes)
        return [list(pair)] if pair else []

    def _confuse(self, rows: Array, images: list[Array]) -> None:
        check_time()
        for confusion, column, values in zip(self.confusions, rows.T, images, strict=True):
            bits = as_bits(values)
            for value in set(column.tolist()):
                confusion.add(value, bits)
