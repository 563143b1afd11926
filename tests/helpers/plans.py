"""Checks of plans against exhaustive search."""

import itertools
import math
import random

import fiberscope
from helpers.definition import Definition, python_rule
from helpers.random_tasks import random_rule, random_task

MOST_SETS = 1500
MIXES = [
    ["labels"],
    ["cells"],
    ["concepts"],
    ["data"],
    ["tasks"],
    ["labels", "concepts"],
    ["labels", "cells"],
    ["data", "labels"],
    ["data", "concepts", "tasks"],
    ["cells", "one_to_one"],
    ["labels", "heads"],
]


def words(result):
    """The report, without its line breaks."""
    return " ".join(fiberscope.to_text(result).split())


class Search:
    """An action is a lever and what it applies to."""

    def __init__(self, arguments, levers, prices, row_prices, candidates):
        self.arguments, self.candidates, self.plain = arguments, candidates, Definition(**arguments)
        plain, rows = self.plain, list(map(tuple, arguments.get("data", [])))

        def of_row(state):
            return min((price for row, price in zip(rows, row_prices, strict=False) if row == state), default=1)

        has_objects = len({len(at) for at in plain.groups.values() if isinstance(at, list)}) <= 1
        factors = {("labels", g): of_row(g) for g in plain.support}
        factors |= {("cells", g, c): of_row(g) * prices.get(c, 1) for g in plain.support for c in plain.names}
        factors |= {("concepts", c): prices.get(c, 1) for c in plain.names}
        factors |= {("data", g): 1 for g in plain.labelled if g not in plain.support}
        factors |= {("tasks", name): prices.get(name, 1) for name in candidates}
        factors |= {("heads", name): 1 for name in ("permuted", "factorized", "shared", "objects")[: 3 + has_objects]}
        factors[("one_to_one",)] = 1
        self.price = {
            action: factor * prices.get(action[0], 1) for action, factor in factors.items() if action[0] in levers
        }

    def works(self, actions):
        def chosen(lever):
            return [action[1:] for action in actions if action[0] == lever]

        given = self.arguments
        cells = [{"state": g, "concepts": [c]} for g, c in chosen("cells")]
        changed = Definition(
            **given
            | {
                "labels": given["labels"] | {name: self.candidates[name] for (name,) in chosen("tasks")},
                "data": [*self.plain.support, *(g for (g,) in chosen("data"))],
                "where": None,
                "supervised_concepts": [*given.get("supervised_concepts", []), *(c for (c,) in chosen("concepts"))],
                "annotated_rows": [*given.get("annotated_rows", []), *(g for (g,) in chosen("labels"))],
                "annotated_cells": [*given.get("annotated_cells", []), *cells],
                "heads": next((name for (name,) in chosen("heads")), given["heads"]),
                "one_to_one": given.get("one_to_one", False) or bool(chosen("one_to_one")),
            }
        )
        if changed.is_joint() and not changed.separates:
            return changed.solve()[0] == 1
        return len(list(itertools.islice(changed.maps(), 2))) == 1

    def sets_below(self, bound, actions=None):
        """The sets that cost less. Where more never hurts, only those to which nothing can be added."""
        actions = [a for a in self.price if self.price[a] < bound] if actions is None else actions
        yield ()
        for position, action in enumerate(actions):
            left = bound - self.price[action]
            rest = [other for other in actions[position + 1 :] if self.price[other] < left]
            yield from ((action, *others) for others in self.sets_below(left, rest))


def as_tuple(action):
    parts = (action.state and tuple(action.state.values()), action.concept, action.name)
    return (action.lever, *(part for part in parts if part is not None))


def check_plan(arguments, seed, must_be_settled=True):
    """Returns whether there were few enough cheaper sets to try them all."""
    rng, definition = random.Random(seed), Definition(**arguments)
    levers = MIXES[seed % len(MIXES)]
    rules = (random_rule(rng, definition.names) for _ in range(4 * ("tasks" in levers)))
    defined = (
        rule for rule in rules if all(python_rule(rule)(definition.bind(g)) is not None for g in definition.states)
    )
    candidates = {f"t{number}": rule for number, rule in enumerate(defined)}
    prices, row_prices = {}, []
    if rng.random() < 0.6:
        prices = {name: rng.choice([0.5, 1, 2, 3.25]) for name in [*levers, *definition.names, *candidates]}
        prices |= {rng.choice(definition.names): math.inf} if rng.random() < 0.15 else {}
        row_prices = [rng.choice([1, 1, 2, 5, 0.5, math.inf]) for _ in arguments.get("data", [])]
    search = Search(arguments, levers, prices, row_prices, candidates)
    plan = fiberscope.plan(
        fiberscope.Task(**arguments),
        levers,
        prices=prices,
        row_prices=row_prices or None,
        candidates=candidates if "tasks" in levers else None,
    )
    context = arguments, levers, prices, row_prices, candidates
    assert fiberscope.to_text(plan)
    assert fiberscope.to_json(plan)
    assert plan.optimal or plan.possible is False or not must_be_settled, context
    assert plan.remaining.value == 1 or not plan.possible
    return check_fix(plan, search, rng, context)


def check_fix(plan, search, rng, context):
    if plan.possible:
        actions = list(map(as_tuple, plan.actions))
        assert search.works(actions), context
        assert plan.cost == sum(search.price[action] for action in actions) >= plan.lower_bound, context
        assert not plan.optimal or plan.lower_bound == plan.cost
    elif plan.possible is False:
        assert plan.survivor
        assert not search.works([a for a in search.price if search.price[a] < math.inf and a[0] != "heads"]), context
    cheaper = list(
        itertools.islice(search.sets_below(math.inf if plan.lower_bound is None else plan.lower_bound), MOST_SETS)
    )
    if plan.lower_bound != 0:
        tried = cheaper if len(cheaper) < MOST_SETS else rng.sample(cheaper, 30)
        assert not any(map(search.works, tried)), context
    return len(cheaper) < MOST_SETS


def small_task(seed, most_states=27, **kind):
    for attempt in itertools.count():
        arguments = random_task(1000 * attempt + seed, **kind)
        definition = Definition(**arguments)
        if len(definition.states) <= most_states and (definition.is_joint() or definition.candidates() <= 3000):
            return arguments
    raise AssertionError
