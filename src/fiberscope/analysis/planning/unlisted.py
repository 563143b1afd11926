"""Choosing among more states than can be listed: by local search, by a solver, and bounds for both."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.points import Points, Sparse, Wire
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, every, negation, rejects, some, substitute, total
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import TRUE, Expr, constant, leaf
from fiberscope.logic.region import Region
from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.task.support import Support
from fiberscope.util.arrays import Array, bits_of, mask_of
from fiberscope.util.clock import best_effort, check_time, limited_to
from fiberscope.util.errors import TooLarge

_MOST_TERMS = 20_000
_MOST_ITEMS = 500
_SECONDS_PER_BOUND = 0.5


class Known(NamedTuple):
    """A shortcut, what training would see of a collected state, and the numbered actions that remove it."""

    wires: list[Wire]
    targets: list[Expr]
    items: int


class _Touching(NamedTuple):
    """The wires at one slot, in the order of their shortcuts."""

    shortcuts: Array
    sources: Array
    targets: Array
    tables: Array
    is_in_place: bool

    def moving(self, slot: int, state: Array, wires: Array) -> Array:
        """For these wires and each value of the slot: whether the wire misreads the state."""
        options = np.arange(self.tables.shape[1], dtype=self.tables.dtype)
        if self.is_in_place:
            return np.asarray(self.tables[wires] != options)
        sources, targets = (
            np.where(ends[wires, None] == slot, options, state[ends[wires], None])
            for ends in (self.sources, self.targets)
        )
        return np.asarray(np.take_along_axis(self.tables[wires], sources, axis=1) != targets)


def tailored_states(points: Points, support: Support, shortcuts: Sequence[list[Wire]]) -> Array:
    """Observed states, each made by hill climbing to be misread by many shortcuts that spare the earlier ones."""
    entries = defaultdict(list)
    for number, wires in enumerate(shortcuts):
        for wire in wires:
            for slot in {wire.source, wire.target}:
                entries[slot].append((number, *wire))
    at = {}
    for slot, entry in entries.items():
        numbers, sources, targets, tables = map(np.array, zip(*entry, strict=True))
        at[slot] = _Touching(numbers, sources, targets, tables.astype(np.uint16), bool((sources == targets).all()))
    (condition,) = points.over_slots([support.condition])
    starts = Region(condition, points.value_counts).sample(16)
    is_open = np.ones(len(shortcuts), dtype=bool)
    states: list[Array] = []
    while is_open.any():
        state = starts[len(states) % len(starts)].copy()
        misread = _climb(state, at, is_open, condition)
        if not misread.any():
            break
        is_open &= ~misread
        states.append(points.state_of(state.tolist()))
    return np.array(states, dtype=np.int32).reshape(-1, len(support.region.sizes))


def _climb(state: Array, at: dict[int, _Touching], is_open: Array, condition: Expr) -> Array:
    """Changes the state, and returns the open shortcuts that misread it."""
    live = {slot: wires for slot, own in at.items() if len(wires := np.flatnonzero(is_open[own.shortcuts]))}
    faults = np.zeros(len(is_open), dtype=np.int64)
    for slot, wires in live.items():
        wires = wires[at[slot].sources[wires] == slot]
        np.add.at(faults, at[slot].shortcuts[wires], at[slot].moving(slot, state, wires)[:, state[slot]])
    improved = True
    while improved:
        improved = False
        for slot, wires in live.items():
            check_time()
            numbers, starts = np.unique(at[slot].shortcuts[wires], return_index=True)
            here = at[slot].moving(slot, state, wires).view(np.int8)
            here = here if len(numbers) == len(wires) else np.add.reduceat(here, starts, dtype=np.int8)
            elsewhere = faults[numbers] - here[:, state[slot]]
            gains = np.count_nonzero(here[elsewhere == 0], axis=0) + 1
            if condition.scope >> slot & 1:
                variants = np.tile(state, (len(gains), 1))
                variants[:, slot] = np.arange(len(gains))
                gains *= holds(condition, variants)
            if gains.max() > gains[state[slot]]:
                state[slot], improved = gains.argmax(), True
                faults[numbers] = elsewhere + here[:, state[slot]]
    return faults > 0


def fewest_states(setting: Setting, shortcuts: Sequence[Sparse]) -> int:
    """A lower bound on the states to annotate."""
    points, fewest = setting.points, 1
    within = defaultdict(list)
    for moved in shortcuts:
        if len(heads := {points.head_of[point] for point in moved}) == 1:
            within[min(heads)].append(Core(sum(1 << point - points.first[min(heads)] for point in moved)))
    for head, cores in within.items():  # a state shows one cell in each slot
        with best_effort(share=0.2, seconds=_SECONDS_PER_BOUND):
            cells = cheapest_cover(cores, [1] * points.heads[head].size).lower
            fewest = max(fewest, math.ceil(cells / len(points.slots_of[head])))
    engine = setting.base.engine
    if isinstance(engine, TableEngine) and not setting.support.annotations and engine.free_cells().is_one:
        # A state has only so many images, so annotating it divides the order of a group by at most that.
        order, states = engine.group.known_order, math.prod(setting.task.concepts.sizes)
        while states > 1 and states**fewest < order:
            fewest += 1
    return fewest


def cheapest_concepts(setting: Setting, shortcuts: Sequence[list[Wire]]) -> float:
    """A lower bound on the price of cells, as if annotating a concept once supervised it everywhere."""
    prices = setting.cell_prices(np.array([setting.prices.of_row.min(initial=1.0)]))[0]
    on_offer = mask_of(prices != UNAVAILABLE)
    reported = (sum(1 << c for wire in wires for c in setting.points.slots[wire.target]) for wires in shortcuts)
    with limited_to(_SECONDS_PER_BOUND):
        return cheapest_cover([Core(items & on_offer) for items in reported], np.maximum(prices, 0).tolist()).lower


def states_that_remove(
    setting: Setting, known: list[Known], levers: Collection[str], prices: Sequence[int], labelled: Expr, below: float
) -> dict[str, Array] | None:
    """States for these levers that, with numbered actions, remove every known shortcut for less than `below`."""
    points, width = setting.points, len(setting.points.slots)
    kinds = [(lever, -1, int(setting.prices.of(lever))) for lever in sorted(levers) if lever != "cells"]
    if "cells" in levers:
        kinds += [("cells", *entry) for entry in enumerate(setting.cell_prices(np.ones(1))[0].tolist())]
    kinds = [kind for kind in kinds if kind[2] != UNAVAILABLE and kind[2] < below]
    least = min((price for _, _, price in kinds), default=math.inf)
    count = int(min(len(known), (below - 1) // least if 0 < least < math.inf > below else math.inf)) * bool(kinds)
    items = sorted({item for entry in known for item in bits_of(entry.items) if prices[item] < below})
    if count * sum(len(entry.wires) for entry in known) > _MOST_TERMS or len(items) > _MOST_ITEMS:
        raise TooLarge

    # Each state has a variable for each slot, and one more for what is done with it: nothing, or one of `kinds`.
    def is_kind(wanted: Collection[int]) -> Expr:
        return leaf(width, [0, *(int(number in wanted) for number in range(len(kinds)))])

    numbers = {kind[:2]: number for number, kind in enumerate(kinds)}
    annotates, collects = (
        is_kind([n for (lever, _), n in numbers.items() if lever != "data"]),
        numbers.get(("data", -1)),
    )
    observed, has_label = points.over_slots([setting.support.condition, labelled])
    fits = every(
        [some([negation(annotates), observed]), some([annotates, negation(is_kind(range(len(kinds)))), has_label])]
    )
    removals = []
    for wires, targets, _ in known:
        ways = [every([is_kind([numbers.get(("labels", -1), -1)]), some(wire.moves() for wire in wires)])]
        for wire in wires if "cells" in levers else ():  # each slot is then one concept
            ways.append(every([is_kind([numbers.get(("cells", points.slots[wire.target][0]), -1)]), wire.moves()]))
        if collects is not None:
            true = points.over_slots(targets)
            read = substitute(true, {wire.target: (wire.source, wire.table.tolist()) for wire in wires})
            ways.append(every([is_kind([collects]), some(map(rejects, true, read))]))
        removals.append(some(ways))
    sizes = [*points.value_counts, len(kinds) + 1]
    template = [fits, leaf(width, [0, *(price for _, _, price in kinds)]), *removals]
    copies = [
        substitute(template, {v: (copy * len(sizes) + v, range(size)) for v, size in enumerate(sizes)})
        for copy in range(count)
    ]
    variable_of = {item: count * len(sizes) + position for position, item in enumerate(items)}
    cost = total([*(copy[1] for copy in copies), *(leaf(variable_of[item], [0, prices[item]]) for item in items)])
    wanted = [
        apply(ops.LESS, [cost, constant(int(below))]) if below < math.inf else TRUE,
        *(copy[0] for copy in copies),
    ]
    for number, entry in enumerate(known, 2):
        numbered = (leaf(variable_of[item], [0, 1]) for item in bits_of(entry.items) if item in variable_of)
        wanted.append(some([*numbered, *(copy[number] for copy in copies)]))
    found = Region(every(wanted), sizes * count + [2] * len(items), entries=0).find()
    if found is None:
        return None
    states = defaultdict(list)
    for *values, kind in np.reshape(found[: count * len(sizes)], (count, len(sizes))).tolist():
        if kind:
            states[kinds[kind - 1][0]].append(points.state_of(values))
    return {lever: np.array(rows) for lever, rows in states.items()}
