"""Minimum-price hitting sets. A set of items is an integer, with a bit for each item.

Two exact methods take turns: branch and bound on the bits, which wins when few items suffice, and integer
programming, which wins when the linear relaxation is tight. Each starts from the best cover that the other has found.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fiberscope.logic.solvers.integer_program import solve_covering
from fiberscope.util import allowances, log
from fiberscope.util.arrays import Array, bits_of, group_rows, mask_of, masks_as_rows
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import END_TURN, Entrant, Steps, by_turns

LEAST_PRICE = 1e-9  # stands in for a price of nothing, where a gain is divided by its price

_FEW_ITEMS = 64  # too few to be worth merging or ranking
_DEEPEST = 150  # items in one cover, which keeps the recursion within Python's limit
_ENTRIES_AT_ONCE = 1 << 24
_PRICE_LEVELS = 8
_LAST_RESORT = 1e-9  # the weight of a shunned item
_PROGRAM_SHARE = 8  # of the time, for each share of branch and bound
_PROGRAM_GROWTH = 4  # it starts afresh in each turn, so its turns grow fast


class Core(NamedTuple):
    """One of `items` must be chosen, if all those of `when` are."""

    items: int
    when: int = 0

    def applies_to(self, chosen: int) -> bool:
        return self.when & chosen == self.when

    def is_missed(self, chosen: int) -> bool:
        return not self.items & chosen and self.applies_to(chosen)


@dataclass
class Cover:
    """`chosen` costs `cost`, or is None if nothing cheaper than `cost` was found. Nothing costs less than `lower`."""

    chosen: int | None
    cost: float
    lower: float

    @property
    def is_settled(self) -> bool:
        return self.lower >= self.cost

    def at_least(self, bound: float) -> None:
        self.lower = min(max(self.lower, bound), self.cost)


def price_of(chosen: int, prices: Sequence[int]) -> int:
    return sum(prices[item] for item in bits_of(chosen))


def greedy_cover(
    cores: Sequence[Core], prices: Sequence[int], chosen: int = 0, shunned: Collection[int] = ()
) -> int | None:
    """Add to `chosen` whatever hits most for its price. None if a core that applies has no item."""
    worth_of_a_hit = 1 / np.maximum(np.array(prices, dtype=float), LEAST_PRICE)
    worth_of_a_hit[list(shunned)] *= _LAST_RESORT
    while missed := [core.items for core in cores if core.is_missed(chosen)]:
        if not all(missed):
            return None
        if forced := {items for items in missed if items.bit_count() == 1}:
            chosen |= sum(forced)
            continue
        hits = _tally(missed, len(prices))
        while missed:
            check_time()
            bit = 1 << int((hits * worth_of_a_hit).argmax())
            chosen |= bit
            hits -= _tally([items for items in missed if items & bit], len(prices))
            missed = [items for items in missed if not items & bit]
    return chosen


def without_spares(cores: Sequence[Core], prices: Sequence[int], chosen: int) -> int:
    """Drop the items that no core depends on, dearest first."""
    hit_by = {core.items & chosen for core in cores if core.applies_to(chosen)}
    needed = sum(items for items in hit_by if items.bit_count() == 1)
    for item in sorted(bits_of(chosen & ~needed), key=prices.__getitem__, reverse=True):
        check_time()
        if all(items & chosen != 1 << item for items in hit_by):
            chosen ^= 1 << item
    return chosen


def cheapest_cover(
    cores: Sequence[Core], prices: Sequence[int], below: float = math.inf, lower: float = 0, hasty: bool = False
) -> Cover:
    """The cheapest cover that costs less than `below`, given that none costs less than `lower`.

    When time runs out it returns what it has. If `hasty`, any cover will do once both methods have had a turn.
    """
    result = Cover(None, below, lower)
    cores = [core for core in dict.fromkeys(cores) if not core.items & core.when]
    items = list(range(len(prices)))
    with log.routine(), best_effort(allowances.HITTING_SET):
        if len(items) > _FEW_ITEMS:
            items, cores = _merge_like_items(cores, prices)
        _Search(cores, [prices[item] for item in items], result).run(hasty)
    if result.chosen is not None:
        result.chosen = sum(1 << items[position] for position in bits_of(result.chosen))
    return result


def _unpacked(masks: Sequence[int], width: int) -> Iterator[Array]:
    """The masks as rows of flags, a batch at a time."""
    batch = max(8, _ENTRIES_AT_ONCE // max(width, 1))
    for start in range(0, len(masks), batch):
        check_time()
        yield masks_as_rows(masks[start : start + batch], width)


def _tally(masks: Sequence[int], width: int) -> Array:
    """For each item, the number of masks that have it."""
    hits = np.zeros(width, dtype=np.int32)
    for rows in _unpacked(masks, width):
        hits += rows.sum(axis=0, dtype=np.int32)
    return hits


def _merge_like_items(cores: list[Core], prices: Sequence[int]) -> tuple[list[int], list[Core]]:
    """Of the items that are in the same cores, keep the cheapest. Returns those, and the cores over their positions."""
    width = len(prices)
    masks = [core.items for core in cores] + [core.when for core in cores if core.when]
    memberships = [np.zeros((1, width), dtype=np.uint8)]
    memberships += [np.packbits(rows, axis=0) for rows in _unpacked(masks, width)]
    by_price = np.array(prices).argsort(kind="stable")
    signatures = np.concatenate(memberships).T[by_price]
    cheapest = group_rows(signatures)[0]
    is_in_a_core = signatures[cheapest].any(axis=1)
    kept = np.sort(by_price[cheapest[is_in_a_core]])

    packed = (np.packbits(rows[:, kept], axis=1, bitorder="little") for rows in _unpacked(masks, width))
    narrowed = (int.from_bytes(row.tobytes(), "little") for rows in packed for row in rows)
    new_mask = {0: 0} | dict(zip(masks, narrowed, strict=True))
    return kept.tolist(), list(dict.fromkeys(Core(new_mask[core.items], new_mask[core.when]) for core in cores))


class _Search:
    def __init__(self, cores: list[Core], prices: list[int], result: Cover) -> None:
        self._cores, self._prices, self._result = cores, prices, result
        self._least_price = min(prices, default=0)
        levels = sorted(set(prices))
        stride = max(1, math.ceil(len(levels) / _PRICE_LEVELS))
        # For a few prices, from the highest down: the items that cost less.
        self._cheaper = [(level, mask_of(np.array(prices) < level)) for level in reversed(levels[::stride])]
        self._was_too_deep = False
        self._program_had_a_turn = False

    def run(self, hasty: bool) -> None:
        result, cores, prices = self._result, self._cores, self._prices
        if (greedy := greedy_cover(cores, prices)) is not None:
            self._record(without_spares(cores, prices, greedy))
        unconditional = sorted((core.items for core in cores if not core.when), key=int.bit_count)
        result.at_least(self._packing_bound(unconditional))
        if result.is_settled:
            return
        entrants = [
            Entrant(self._by_branching(), name="branch and bound"),
            Entrant(self._by_program(), delay=allowances.TURN, share=_PROGRAM_SHARE, name="the integer program"),
        ]
        with closing(by_turns(entrants)) as turns:
            for _ in turns:
                if hasty and self._program_had_a_turn and result.chosen is not None:
                    return
                check_time()

    def _by_branching(self) -> Steps[None]:
        for _ in self._branch(self._cores, chosen=0, allowed=(1 << len(self._prices)) - 1, cost=0):
            if self._result.is_settled:
                return
            yield 1
        if self._was_too_deep:
            raise TooLarge(f"a cover could need over {_DEEPEST} items")
        self._result.at_least(math.inf)

    def _by_program(self) -> Steps[None]:
        result, unit = self._result, math.gcd(*self._prices) or 1
        seconds = _PROGRAM_SHARE * allowances.TURN
        while True:
            self._program_had_a_turn = True
            # An item that costs as much as the best cover is of no use, however much dearer it is.
            prices = [int(min(price // unit, result.cost / unit + 1)) for price in self._prices]
            found = solve_covering(self._cores, prices, result.cost / unit, seconds)
            if found.chosen is not None and not any(core.is_missed(found.chosen) for core in self._cores):
                self._record(without_spares(self._cores, self._prices, found.chosen))
            result.at_least(found.lower * unit)
            if result.is_settled:
                return
            if not found.timed_out:
                raise OutOfReach("the integer program ended without a proof")
            seconds *= _PROGRAM_GROWTH
            yield END_TURN

    def _record(self, chosen: int) -> None:
        if (cost := price_of(chosen, self._prices)) < self._result.cost:
            self._result.chosen, self._result.cost = chosen, cost

    def _packing_bound(self, masks: Iterable[int]) -> float:
        """Cores that share no item need one each."""
        used = total = 0
        for items in masks:
            if not items:
                return math.inf
            if not items & used:
                used |= items
                total += next(level for level, cheaper in self._cheaper if not items & cheaper)
        return total

    def _branch(self, cores: list[Core], chosen: int, allowed: int, cost: int, depth: int = 0) -> Iterator[None]:
        """Pauses at each node. `cores` are those that `chosen` does not hit."""
        yield
        due = [core.items & allowed for core in cores if core.when & chosen == core.when]
        if not due:
            self._record(chosen)
            return
        if not (options := self._options(due, allowed, cost)):
            return
        if depth == _DEEPEST:
            self._was_too_deep = True
            return
        for item in self._by_promise(options, due):
            bit, price = 1 << item, self._prices[item]
            if cost + price < self._result.cost:
                rest = [core for core in cores if not core.items & bit]
                yield from self._branch(rest, chosen | bit, allowed, cost + price, depth + 1)
            allowed &= ~bit

    def _options(self, due: list[int], allowed: int, cost: int) -> int:
        """Items of which a cheaper cover must have one; none if there can be no such cover."""
        if cost + 2 * self._least_price >= self._result.cost:  # one item must hit them all
            for items in due:
                allowed &= items
                if not allowed:
                    break
            return allowed
        due.sort(key=int.bit_count)
        return due[0] if cost + self._packing_bound(due) < self._result.cost else 0

    def _by_promise(self, options: int, due: list[int]) -> list[int]:
        items = bits_of(options)
        if len(items) <= _FEW_ITEMS:
            return items
        hits = _tally(due, len(self._prices))[items]
        return [items[position] for position in (-hits).argsort(kind="stable").tolist()]
