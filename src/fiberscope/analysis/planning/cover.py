"""Examples for ordinary training, which show each value at risk several times: a greedy multicover.

The cheapest plan assumes that one example teaches a model its state. A network memorises it instead.
"""

from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.shortcuts.describing import has_data_file
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Confusion
from fiberscope.logic.solvers.hitting import LEAST_PRICE
from fiberscope.results.fixes import ValuesByConcept
from fiberscope.results.plans import Coverage
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, as_rows, distinct_rows, group_rows, positions_in
from fiberscope.util.clock import best_effort, check_time

_REPEAT_PENALTY = 1e-9  # among equally useful states, the least used wins


class _Values:
    """Numbers the values of all concepts. Those that one head reads in the same role get the same numbers."""

    def __init__(self, task: Task) -> None:
        self._concepts = task.concepts
        self.first = np.zeros(len(task.concepts), dtype=np.intp)
        self.count = 0
        for head in task.architecture.heads:
            for sharing, size in zip(zip(*head.slots, strict=True), head.shape, strict=True):
                self.first[list(sharing)] = self.count
                self.count += size

    def in_rows(self, rows: Array) -> Array:
        return np.asarray(rows + self.first)

    def named(self, mask: Array) -> ValuesByConcept:
        by_concept = {
            concept.name: tuple(shown(value) for number, value in enumerate(concept.values, first) if mask[number])
            for concept, first in zip(self._concepts, self.first.tolist(), strict=True)
        }
        return {name: values for name, values in by_concept.items() if values}


class _Stock(NamedTuple):
    states: Array
    examples: list[list[Act]]  # for each state, those that are left, with the cheapest last


def cover_values(setting: Setting, floor: list[Act], times: int) -> tuple[list[Act], Coverage]:
    """The `floor`, which annotates whole examples, and as many more as it takes."""
    values = _Values(setting.task)
    at_risk = _values_at_risk(setting, values)
    annotated = setting.support.annotated_rows
    planned = as_rows([act.state for act in floor if act.state], len(setting.task.concepts))
    shown_already = [values.in_rows(annotated)[setting.support.annotated_cells], values.in_rows(planned).ravel()]
    needed = np.maximum(times * at_risk - np.bincount(np.concatenate(shown_already), minlength=values.count), 0)

    stock = _stock(setting, times)
    shows = values.in_rows(stock.states)
    uses = np.zeros(len(stock.states))
    for state in positions_in(stock.states, np.concatenate([annotated, planned])).tolist():
        if state >= 0 and stock.examples[state]:
            stock.examples[state].pop()
            uses[state] += 1
    prices = np.array([_next_price(examples) for examples in stock.examples], dtype=float)
    acts = list(floor)
    while needed.any():
        check_time()
        worth = needed[shows].sum(axis=1) / prices * (1 - _REPEAT_PENALTY * uses)
        if not worth.max(initial=0) > 0:
            break
        state = int(worth.argmax())
        acts.append(stock.examples[state].pop())
        needed = np.maximum(needed - np.bincount(shows[state], minlength=values.count), 0)
        uses[state] += 1
        prices[state] = _next_price(stock.examples[state])
    return acts, Coverage(times, values.named(at_risk), too_rare=values.named(needed > 0))


def _next_price(examples: list[Act]) -> float:
    return max(examples[-1].price, LEAST_PRICE) if examples else np.inf


def _values_at_risk(setting: Setting, values: _Values) -> Array:
    """A mask of the observed values that the labels alone are not proven to pin down.

    Annotated examples are left out, since ordinary training does not learn a value from one of them.
    """
    task, support = setting.task, setting.support
    analysis = setting.base
    if task.annotations:
        states = (entry.state for entry in support.annotations)
        analysis = Analysis(task.replaced(annotations=(), extra_states=(*task.extra_states, *states)))
    with best_effort(allowances.VALUES_AT_RISK):
        analysis.decide()
        analysis.find_confusions()
    at_risk = np.zeros(values.count, dtype=bool)
    for concept, is_taken in enumerate(support.values_taken()):
        if concept in task.supervised_concepts:
            continue
        confusion = analysis.engine.confusions[concept] if analysis.engine else Confusion()
        for value in np.flatnonzero(is_taken[: len(task.concepts[concept].real_values)]).tolist():
            if not confusion.complete or confusion.places or confusion.readings.get(value) != 1 << value:
                at_risk[values.first[concept] + value] = True
    return at_risk


def _stock(setting: Setting, times: int) -> _Stock:
    """A data file offers each of its rows once. Elsewhere a state stands for any number of examples."""
    data = setting.task.data
    if data and has_data_file(setting.task):
        first, state_of = group_rows(data.rows)
        by_appearance = first.argsort()
        states, state_of = data.rows[first[by_appearance]], by_appearance.argsort()[state_of].tolist()
        prices = setting.prices.of("labels", setting.prices.of_row)
        examples: list[list[Act]] = [[] for _ in states]
        for row in prices.argsort(kind="stable").tolist():
            own = examples[state_of[row]]
            if prices[row] != UNAVAILABLE and len(own) < times:
                own.append(Act("labels", int(prices[row]), tuple(data.rows[row].tolist()), row=row))
        return _Stock(states, [own[::-1] for own in examples])
    states = _states_with_every_value(setting)
    prices = setting.state_prices("labels", states)
    acts = [Act("labels", price, tuple(state)) for state, price in zip(states.tolist(), prices.tolist(), strict=True)]
    return _Stock(states, [[act] * times if act.price != UNAVAILABLE else [] for act in acts])


def _states_with_every_value(setting: Setting) -> Array:
    support = setting.support
    rows = support.examples
    if support.is_listed:
        return rows
    more = []
    for concept, is_taken in enumerate(support.region.values_taken()):
        for value in np.setdiff1d(np.flatnonzero(is_taken), rows[:, concept]).tolist():
            check_time()
            more.append(support.region.find({concept: value}) or ())
    return distinct_rows(np.concatenate([rows, as_rows(more, rows.shape[1])]))
