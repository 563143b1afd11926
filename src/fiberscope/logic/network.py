"""The sizes of many fibers at once, where each label reads a few concepts, or is an `and` or `or` of such terms.

The terms are tables, and the concepts are summed out one at a time. That follows a tree through the rules, where a
diagram must follow a line. A question says for each label which values serve; all questions share one pass.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.evaluate import Column, on_own_states
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, all_states, exact_dtype, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_SMALL_TERM, _LARGEST_TERM = 256, 20_000  # entries; a small `and` stays whole, since splitting doubles the questions
_MOST_QUESTIONS = 300_000
_ENTRIES_AT_ONCE = 4_000_000
_MOST_ENTRIES = 4_000_000_000
_UNANIMOUS = {ops.ALL: 1, ops.ANY: 0}  # the value that a label has just if all its terms have it
_OPEN = 0  # in a question: any value serves. The other codes count from 1.
_AGREED = 1  # the only other code of a label that is split into terms


class _Term(NamedTuple):
    label: int
    variables: list[int]
    column: Column  # on all the states of those variables


class _Table(NamedTuple):
    variables: list[int]
    counts: Array  # an axis for the distinct cases, then one for each variable
    case: Array  # of each question


class Network:
    """Raises TooLarge unless the terms are small and not too entangled."""

    def __init__(self, labels: Sequence[Expr], sizes: Sequence[int]) -> None:
        self._sizes = sizes
        self._unanimous = {
            number: _UNANIMOUS[label.op]
            for number, label in enumerate(labels)
            if label.op in _UNANIMOUS and self._entries(label.variables) > _SMALL_TERM
        }
        self._terms = [
            self._tabulated(number, term)
            for number, label in enumerate(labels)
            for term in (label.operands if number in self._unanimous else [label])
        ]
        steps = list(self._elimination_steps())
        self._position = {variable: position for position, (variable, _) in enumerate(steps)}
        self._step_entries = [entries for _, entries in steps]

    def all_labels(self) -> list[Column]:
        """Every combination of the labels' values, whether or not a state has it."""
        values = {term.label: (0, 1) if term.label in self._unanimous else term.column.values for term in self._terms}
        if math.prod(shape := list(map(len, values.values()))) > _MOST_QUESTIONS:
            raise TooLarge("the labels have too many combinations")
        return list(map(Column, all_states(shape).T, values.values()))

    def sizes_of(self, labels: Sequence[Column]) -> list[int]:
        """For each row of labels, the number of states that serve for it."""
        questions = np.column_stack([column.codes for column in labels]) + 1
        # The states on which some term dissents are all states, less those on which none does.
        differences = []
        for label, unanimous in self._unanimous.items():
            dissents = np.array([value != unanimous for value in labels[label].values])[questions[:, label] - 1]
            minuends, subtrahends = questions.copy(), questions[dissents]
            minuends[:, label], subtrahends[:, label] = np.where(dissents, _OPEN, _AGREED), _AGREED
            first, group = group_rows(both := np.concatenate([minuends, subtrahends]))
            differences.append((dissents, *np.split(group, [len(questions)])))
            if len(questions := both[first]) > _MOST_QUESTIONS:
                raise TooLarge("too many long labels are false at once")
        counts = self._answers(questions, labels)
        for dissents, minuends, subtrahends in reversed(differences):
            counts, taken = counts[minuends], counts[subtrahends]
            counts[dissents] -= taken
        return list(counts)

    def _answers(self, questions: Array, labels: Sequence[Column]) -> Array:
        if len(questions) * sum(self._step_entries) > _MOST_ENTRIES:
            raise TooLarge("the labels are too entangled for so many fibers")
        masks = [self._masks(term, labels[term.label]) for term in self._terms]
        answers = []
        for start in range(0, len(questions), at_once := _ENTRIES_AT_ONCE // max(self._step_entries)):
            asked = questions[start : start + at_once]
            tables = (
                _Table(term.variables, own, asked[:, term.label]) for term, own in zip(self._terms, masks, strict=True)
            )
            answers.append(self._summed_out(list(tables)))
        return np.concatenate(answers)

    def _masks(self, term: _Term, label: Column) -> Array:
        """For each code of a question, the states of the term that serve."""
        wanted = (self._unanimous[term.label],) if term.label in self._unanimous else label.values
        serves = Column(np.arange(len(wanted)), wanted).accepted(term.column.values)[:, term.column.codes]
        masks = np.insert(serves, _OPEN, True, axis=0)
        return masks.reshape(len(masks), *(self._sizes[variable] for variable in term.variables))

    def _summed_out(self, tables: list[_Table]) -> Array:
        buckets: list[list[_Table]] = [[] for _ in range(len(self._position) + 1)]

        def put(table: _Table) -> None:
            buckets[min(map(self._position.__getitem__, table.variables), default=-1)].append(table)

        for table in tables:
            put(table)
        unread = 1
        for variable, position in self._position.items():
            check_time()
            if buckets[position]:
                put(self._product_without(variable, buckets[position]))
            else:
                unread *= self._sizes[variable]
            buckets[position] = []
        return np.asarray(unread * math.prod(table.counts.astype(object)[table.case] for table in buckets[-1]))

    def _product_without(self, variable: int, tables: list[_Table]) -> _Table:
        """Questions that agree on the labels summed so far are one case, so most tables have few."""
        first, case = group_rows(np.column_stack([table.case for table in tables]))
        variables = sorted({own for table in tables for own in table.variables})
        factors = []
        for table in sorted(tables, key=lambda table: table.counts[0].size):
            shape = (self._sizes[own] if own in table.variables else 1 for own in variables)
            factors.append(table.counts[table.case[first]].reshape(len(first), *shape))
        dtype = exact_dtype(self._sizes[variable] * math.prod(max(int(own.max()), 1) for own in factors))
        product = reduce(np.multiply, (own if own.dtype == bool else own.astype(dtype, copy=False) for own in factors))
        counts = product.sum(axis=1 + variables.index(variable))
        return _Table([own for own in variables if own != variable], counts, case)

    def _tabulated(self, label: int, term: Expr) -> _Term:
        if self._entries(term.variables) > _LARGEST_TERM:
            raise TooLarge("a label reads too many concepts at once")
        return _Term(label, term.variables, on_own_states(term, self._sizes))

    def _elimination_steps(self) -> Iterator[tuple[int, int]]:
        """Each variable with the entries of its product. Next is always the one that links the fewest new pairs."""
        neighbours: dict[int, set[int]] = {variable: set() for variable in range(len(self._sizes))}

        def link(variables: Sequence[int]) -> None:
            for variable in variables:
                neighbours[variable].update(own for own in variables if own != variable)

        def cost(variable: int) -> tuple[float, int, int]:
            own = neighbours[variable]
            if (entries := self._entries([variable, *own])) > _ENTRIES_AT_ONCE:
                return math.inf, entries, variable
            return sum(one not in neighbours[other] for one, other in combinations(own, 2)), entries, variable

        for term in self._terms:
            link(term.variables)
        waiting = sorted(map(cost, neighbours))
        while neighbours:
            check_time()
            *_, entries, variable = cheapest = heapq.heappop(waiting)
            if variable not in neighbours:
                continue
            if cheapest != cost(variable):
                heapq.heappush(waiting, cost(variable))
                continue
            if entries > _ENTRIES_AT_ONCE:
                raise TooLarge("the labels are too entangled")
            link(around := list(neighbours.pop(variable)))
            for own in around:
                neighbours[own].remove(variable)
            for own in around:
                heapq.heappush(waiting, cost(own))
            yield variable, entries

    def _entries(self, variables: Sequence[int]) -> int:
        return math.prod(self._sizes[variable] for variable in variables)
