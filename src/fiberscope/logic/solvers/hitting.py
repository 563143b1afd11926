"""Minimum-price hitting sets. A set of items is an integer, with a bit for each item.

Two exact methods take turns: a search on the bits, which wins when few items suffice, and integer programming,
which wins when the linear relaxation is tight.
"""

import math
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fiberscope.logic.solvers.integer_program import solve_covering
from fiberscope.util.arrays import Array, bits_of, group_rows, mask_of, masks_as_rows
from fiberscope.util.clock import best_effort, check_time

_FIRST_TURN, _LONGEST_TURN = 0.03, 1e6
_FEW_ITEMS = 64
_DEEPEST = 150
_ENTRIES_AT_ONCE = 1 << 24


class Core(NamedTuple):
    """One of `items` must be chosen, if all those of `when` are."""

    items: int
    when: int = 0

    def is_missed(self, chosen: int) -> bool:
        return not self.items & chosen and self.when & chosen == self.when


@dataclass
class Cover:
    """`chosen` costs `cost`, or is None if nothing cheaper than `cost` was found. Nothing costs less than `lower`."""

    chosen: int | None
    cost: float
    lower: float


def price_of(chosen: int, prices: Sequence[int]) -> int:
    return sum(prices[item] for item in bits_of(chosen))


def greedy_cover(
    cores: Sequence[Core], prices: Sequence[int], chosen: int = 0, shunned: Collection[int] = ()
) -> int | None:
    """Add to `chosen` whatever hits most for its price. None if a core that applies has no item."""
    per_hit = 1 / np.maximum(np.array(prices, dtype=float), 1e-9)
    per_hit[list(shunned)] *= 1e-9
    while missed := [core.items for core in cores if core.is_missed(chosen)]:
        if not all(missed):
            return None
        if forced := [items for items in missed if items.bit_count() == 1]:
            chosen |= sum(set(forced))
            continue
        hits = _tally(missed, len(prices))
        while missed:
            check_time()
            bit = 1 << int((hits * per_hit).argmax())
            chosen |= bit
            hits -= _tally([items for items in missed if items & bit], len(prices))
            missed = [items for items in missed if not items & bit]
    return chosen


def without_spares(cores: Sequence[Core], prices: Sequence[int], chosen: int) -> int:
    """Drop the items that no core depends on, dearest first."""
    shares = {core.items & chosen for core in cores if core.when & chosen == core.when}
    needed = sum(share for share in shares if share.bit_count() == 1)
    for item in sorted(bits_of(chosen & ~needed), key=prices.__getitem__, reverse=True):
        check_time()
        if all(share & chosen != 1 << item for share in shares):
            chosen ^= 1 << item
    return chosen


def cheapest_cover(
    cores: Sequence[Core], prices: Sequence[int], below: float = math.inf, lower: float = 0, hasty: bool = False
) -> Cover:
    """The cheapest cover that costs less than `below`, given that none costs less than `lower`.

    When time runs out it returns what it has. If `hasty`, it also does so after any turn that finds a cover.
    """
    result, cores = Cover(None, below, lower), [core for core in dict.fromkeys(cores) if not core.items & core.when]
    with best_effort():
        items, cores = (list(range(len(prices))), cores) if len(prices) <= _FEW_ITEMS else _distinct(cores, prices)
        search = _Search(cores, [prices[item] for item in items], result)
        try:
            search.run(hasty)
        finally:
            if result.chosen is not None:
                result.chosen = sum(1 << items[position] for position in bits_of(result.chosen))
    return result


def _unpacked(masks: Sequence[int], width: int) -> Iterator[Array]:
    step = max(8, _ENTRIES_AT_ONCE // max(width, 1))
    for start in range(0, len(masks), step):
        check_time()
        yield masks_as_rows(masks[start : start + step], width)


def _tally(masks: Sequence[int], width: int) -> Array:
    return sum((rows.sum(axis=0, dtype=np.int32) for rows in _unpacked(masks, width)), np.zeros(width, dtype=np.int32))


def _distinct(cores: list[Core], prices: Sequence[int]) -> tuple[list[int], list[Core]]:
    """The cheapest of each kind of item, and the cores over their positions."""
    width, masks = len(prices), [core.items for core in cores] + [core.when for core in cores if core.when]
    columns = [np.zeros((1, width), dtype=np.uint8), *(np.packbits(rows, axis=0) for rows in _unpacked(masks, width))]
    by_price = np.array(prices).argsort(kind="stable")
    signatures = np.concatenate(columns).T[by_price]
    first = group_rows(signatures)[0]
    items = np.sort(by_price[first[signatures[first].any(axis=1)]])
    packed = (np.packbits(rows[:, items], axis=1, bitorder="little") for rows in _unpacked(masks, width))
    new = dict(zip(masks, (int.from_bytes(row.tobytes(), "little") for rows in packed for row in rows), strict=True))
    return items.tolist(), list(dict.fromkeys(Core(new[core.items], new.get(core.when, 0)) for core in cores))


class _Search:
    def __init__(self, cores: list[Core], prices: list[int], result: Cover) -> None:
        self._cores, self._prices, self._result = cores, prices, result
        self._unit = math.gcd(*prices) or 1
        levels = sorted(set(prices))
        levels = levels[:: -(-len(levels) // 8) or 1]
        # For a few prices, from the highest down: the items that cost less.
        self._cheaper = [(level, mask_of(np.array(prices) < level)) for level in reversed(levels)]
        self._least = min(prices, default=0)
        self._is_complete = True

    def run(self, hasty: bool) -> None:
        result, cores, prices = self._result, self._cores, self._prices
        if (greedy := greedy_cover(cores, prices)) is not None:
            self._record(without_spares(cores, prices, greedy))
        plain = sorted((core.items for core in cores if not core.when), key=int.bit_count)
        result.lower = min(max(result.lower, self._packing(plain)), result.cost)
        steps, turn = self._branch(cores, 0, (1 << len(prices)) - 1, 0), _FIRST_TURN
        while result.lower < result.cost:
            end = time.monotonic() + turn
            while result.lower < result.cost and time.monotonic() < end:
                check_time()
                if not next(steps, False):
                    result.lower = result.cost if self._is_complete else result.lower
                    break
            if result.lower < result.cost:
                self._by_program(8 * turn)
            if (hasty and result.chosen is not None) or turn > _LONGEST_TURN:
                return
            turn *= 4

    def _by_program(self, seconds: float) -> None:
        result, unit = self._result, self._unit
        chosen, lower = solve_covering(self._cores, [p // unit for p in self._prices], result.cost / unit, seconds)
        if chosen is not None and not any(core.is_missed(chosen) for core in self._cores):
            self._record(without_spares(self._cores, self._prices, chosen))
        result.lower = min(max(result.lower, lower * unit), result.cost)

    def _record(self, chosen: int) -> None:
        if (cost := price_of(chosen, self._prices)) < self._result.cost:
            self._result.chosen, self._result.cost = chosen, cost

    def _packing(self, masks: Iterable[int]) -> float:
        """Cores that share no item need one each."""
        used = total = 0
        for items in masks:
            if not items:
                return math.inf
            if not items & used:
                used |= items
                total += next(level for level, cheaper in self._cheaper if not items & cheaper)
        return total

    def _branch(self, cores: list[Core], chosen: int, allowed: int, cost: int, depth: int = 0) -> Iterator[bool]:
        """`cores` are those that `chosen` does not hit."""
        yield True
        due = [core.items & allowed for core in cores if core.when & chosen == core.when]
        if not due:
            self._record(chosen)
            return
        if cost + 2 * self._least >= self._result.cost:  # one item must hit them all
            options = allowed
            for items in due:
                options &= items
                if not options:
                    return
        else:
            due.sort(key=int.bit_count)
            options = due[0]
            if cost + self._packing(due) >= self._result.cost:
                return
        if depth == _DEEPEST:
            self._is_complete = False
            return
        for item in self._by_promise(options, due):
            if cost + self._prices[item] < self._result.cost:
                bit = 1 << item
                rest = [core for core in cores if not core.items & bit]
                yield from self._branch(rest, chosen | bit, allowed, cost + self._prices[item], depth + 1)
            allowed &= ~(1 << item)

    def _by_promise(self, options: int, due: list[int]) -> list[int]:
        items = bits_of(options)
        if len(items) <= _FEW_ITEMS:
            return items
        hits = _tally(due, len(self._prices))[items]
        return [items[position] for position in (-hits).argsort(kind="stable").tolist()]
