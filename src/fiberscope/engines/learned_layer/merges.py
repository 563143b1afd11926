"""Head tables under a learned label layer, where all that matters of a table is which values it merges.

The count is a sum over partitions of each head's values, weighted by the ways to name the blocks.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from fiberscope.engines.engine import wirings
from fiberscope.engines.learned_layer.colourings import Kind, colourings
from fiberscope.engines.per_head.counting.sweep import Extension, sweep
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.table_maps import relabeling_of
from fiberscope.logic.expressions.evaluate import group_by
from fiberscope.results.numbers import Count, Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.slots import Slots
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, connected_components, distinct_rows, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import finish

_MOST_PARTITIONS = 150_000
_MOST_ENTRIES = 60_000_000
_LARGEST_HEAD = 2048
_MERGES_TRIED = 200


@dataclass
class _HeadStage:
    """A state has a bit for each pair of rows that the heads so far have not told apart."""

    keeps: Array  # for each kind of partition, the pairs that it does not tell apart
    weights: Array
    last_chance: Array  # the pairs that no later head can tell apart
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        parents, choices = np.nonzero(~((states & self.last_chance)[:, None] & self.keeps).any(axis=2))
        return Extension(states[parents] & self.keeps[choices], parents, choices, self.weights[choices])


class Merges:
    """Raises TooLarge where it does not apply."""

    def __init__(self, task: Task, support: Support) -> None:
        self._task, self._support, self._slots = task, support, Slots(task.architecture)
        self._heads = task.architecture.heads
        if not (support.is_full or support.is_listed) or max(head.size for head in self._heads) > _LARGEST_HEAD:
            raise TooLarge(
                f"merges are counted only on listed rows or all states, and for heads of up to {_LARGEST_HEAD:,} values"
            )
        self._rows = self._slots.slot_values(support.rows)
        self._kinds = group_by(task.distinguished, support.rows)
        self._touched = [np.full(head.size, support.is_full) for head in self._heads]
        for head, values in zip(self._slots.head_of_slot, self._rows.T, strict=True):
            self._touched[head][values] = True

    def shortcuts(self, space: Space) -> Iterator[Relabeling]:
        """For some heads, a map that reads one value as another."""
        task, support, targets = self._task, self._support, self._task.targets
        supervised, done = set(task.supervised_concepts), set()
        candidates = (
            (head, value, image)
            for head, own in enumerate(self._heads)
            if not all(map(supervised.issuperset, own.slots))
            for value, image in np.argwhere(self._mergeable[head])[::-1].tolist()
            if value != image
        )
        for head, value, image in islice(candidates, _MERGES_TRIED):
            if head in done:
                continue
            relabeling = relabeling_of(space, range(len(self._heads)), {head: {value: image}})
            # Concept labels, or rows that differ in more, may forbid it.
            is_refuted = relabeling.refuted_on(task, support, support.examples) is not None
            if not is_refuted and relabeling.find_changed_label(targets, support.condition) is None:
                done.add(head)
                yield relabeling

    def bounds(self) -> Count:
        """They come quickly, and the sum can be out of reach."""
        count, steps, _ = self._by_head
        return count * _bounds(steps)

    def count(self) -> Count:
        count, steps, pairs = self._by_head
        return count * Count.exactly(Product.of(finish(sweep(*_in_order(steps, pairs)))))

    @cached_property
    def _by_head(self) -> tuple[Count, list[tuple[Array, Array]], int]:
        """The count for the heads that have a closed form, the options of the others, and the number of close pairs."""
        held, pairs = self._held(), self._close_pairs()
        count, steps = Count.exactly(wirings(self._task.architecture)), []
        for head in range(len(self._heads)):
            columns = pairs[:, [slot for slot, owner in enumerate(self._slots.head_of_slot) if owner == head]]
            kinds = None if columns.any() else self._as_kinds(head, held[head])
            if kinds is None:
                steps.append(self._options(head, held[head], columns))
            else:
                count *= colourings(kinds, self._heads[head].size)
        return count, steps, len(pairs)

    def _held(self) -> list[Array]:
        """For each head, the values that concept labels hold in place."""
        task, support = self._task, self._support
        if task.fixed_labels:
            raise TooLarge("some labels follow fixed rules, so merges alone do not decide")
        if task.architecture.wired and (task.supervised_concepts or support.annotations):
            raise TooLarge("concept labels hold heads that can change places")
        held = [np.zeros(head.size, dtype=bool) for head in self._heads]
        annotated = self._slots.slot_values(support.annotated_rows)
        for number, (slot, head) in enumerate(zip(self._slots.slots, self._slots.head_of_slot, strict=True)):
            supervised = np.isin(slot, task.supervised_concepts)
            pinned = support.annotated_cells[:, slot] | supervised
            if supervised.all():
                held[head][slice(None) if support.is_full else self._rows[:, number]] = True
            elif supervised.any() or (pinned.any(axis=1) != pinned.all(axis=1)).any():
                raise TooLarge("a head is annotated in part")
            held[head][annotated[pinned.all(axis=1), number]] = True
        return held

    @cached_property
    def _mergeable(self) -> list[Array]:
        """For each head and two values: that no two states with different labels differ in just those."""
        if self._support.is_full:
            space = Space(self._task.distinguished, self._task.architecture)
            if not space.classes_are_exact:
                raise TooLarge("the rules have no decision diagram that fits")
            return [classes[:, None] == classes for classes in space.class_of]
        mergeable = [np.outer(touched, touched) for touched in self._touched]
        for slot, head in enumerate(self._slots.head_of_slot):
            check_time()
            others = self._rows.copy()
            others[:, slot] = 0
            for one, other in self._rivals(group_rows(others)[1]):
                mergeable[head][self._rows[one, slot], self._rows[other, slot]] = False
        return [matrix & matrix.T for matrix in mergeable]

    def _rivals(self, groups: Array) -> Iterator[tuple[Array, Array]]:
        """In pieces, the pairs of rows of one group that have different labels."""
        order = groups.argsort(kind="stable")
        places = np.arange(len(order))
        for gap in range(1, len(order)):
            check_time()
            places = places[places + gap < len(order)]
            places = places[groups[order[places]] == groups[order[places + gap]]]
            if not len(places):
                return
            one, other = order[places], order[places + gap]
            differ = self._kinds[one] != self._kinds[other]
            yield one[differ], other[differ]

    def _close_pairs(self) -> Array:
        """The pairs of rows that several merges together would confuse: for each slot, its two values as one number."""
        rows, heads = self._rows, self._slots.head_of_slot
        families = list(map(_components, self._mergeable))
        by_family = np.column_stack([families[head][values] for head, values in zip(heads, rows.T, strict=True)])
        found, entries = [rows[:0]], 0
        for one, other in self._rivals(group_rows(by_family)[1]):
            low, high = np.minimum(rows[one], rows[other]), np.maximum(rows[one], rows[other])
            is_close = np.all([self._mergeable[h][low[:, s], high[:, s]] for s, h in enumerate(heads)], axis=0)
            found.append(np.where(low == high, 0, low * np.array(self._slots.value_counts) + high)[is_close])
            if (entries := entries + low.size) > _MOST_ENTRIES:
                raise TooLarge("too many pairs of rows could be confused")
        return distinct_rows(np.concatenate(found))

    def _as_kinds(self, head: int, held: Array) -> list[Kind] | None:
        """None unless being mergeable is an equivalence."""
        touched, mergeable = self._touched[head], self._mergeable[head]
        family = _components(mergeable)
        if (mergeable != ((family[:, None] == family) & np.outer(touched, touched))).any():
            return None
        loose, fixed = (np.bincount(family[mask], minlength=len(family)).tolist() for mask in (touched & ~held, held))
        return list(map(Kind, loose, fixed))

    def _options(self, head: int, held: Array, columns: Array) -> tuple[Array, Array]:
        """Partitions that leave the same pairs together are one option. The first option merges nothing."""
        blocks, weights = self._partitions(head, held)
        size = self._heads[head].size
        if len(blocks) * len(columns) > 8 * _MOST_ENTRIES:
            raise TooLarge("the heads have too many ways to merge values")
        first, kind = group_rows(columns)
        together = np.ones((len(blocks), len(first)), dtype=bool)
        for codes in columns[first].T:
            together &= blocks[:, codes // size] == blocks[:, codes % size]
        some, option = group_rows(np.packbits(together, axis=1))
        totals = np.zeros(len(some), dtype=object)
        np.add.at(totals, option, weights)
        order = some.argsort()
        return together[some[order]][:, kind], totals[order]

    def _partitions(self, head: int, held: Array) -> tuple[Array, Array]:
        """For each partition, the block of each value, named by its first member; and the ways to name the blocks."""
        size, mergeable = self._heads[head].size, self._mergeable[head]
        blocks, weights = np.arange(size, dtype=np.int16)[None], np.ones(1, dtype=object)
        placed = np.flatnonzero(held).tolist()
        used = np.array([len(placed)])
        for value in np.flatnonzero(self._touched[head] & ~held).tolist():
            check_time()
            grown = [(blocks, weights * (size - used), used + 1)]
            foes = [other for other in placed if not mergeable[value, other]]
            for leader in (other for other in placed if mergeable[value, other]):
                fits = (blocks[:, leader] == leader) & (blocks[:, foes] != leader).all(axis=1)
                grown.append(
                    (np.where(np.arange(size) == value, np.int16(leader), blocks[fits]), weights[fits], used[fits])
                )
            blocks, weights, used = map(np.concatenate, zip(*grown, strict=True))
            placed.append(value)
            if len(blocks) > _MOST_PARTITIONS or blocks.size > _MOST_ENTRIES:
                raise TooLarge(f"a head has over {_MOST_PARTITIONS:,} ways to merge values")
        return blocks, weights


def _components(linked: Array) -> Array:
    """For each item, the least one that a chain of links leads to."""
    return connected_components(len(linked), *np.nonzero(linked))


def _bounds(steps: list[tuple[Array, Array]]) -> Count:
    """Heads choose independently, so the chance that a pair stays together is a product.

    The chances add up to a bound on the share of bad choices. While that is large, one more head merges nothing.
    """
    totals = [int(weights.sum()) for _, weights in steps]
    if not steps or not steps[0][0].size:
        return Count.exactly(Product.of(math.prod(totals)))
    chances = np.array(
        [(weights / total).astype(float) @ keeps for (keeps, weights), total in zip(steps, totals, strict=True)]
    )
    upper = _scaled(math.prod(totals), 1 - chances.prod(axis=0).max() * (1 - 1e-9)) + 1
    while (risk := chances.prod(axis=0)).sum() > 0.75:
        check_time()
        head = int((~np.array([keeps[0] for keeps, _ in steps]) @ risk).argmax())
        chances[head], totals[head] = steps[head][0][0], steps[head][1][0]
    return Count(Product.of(max(1, _scaled(math.prod(totals), 1 - risk.sum() * (1 + 1e-9) - 1e-12))), Product.of(upper))


def _scaled(number: int, share: float) -> int:
    exact = share.as_integer_ratio()
    return number * exact[0] // exact[1]


def _in_order(steps: list[tuple[Array, Array]], pairs: int) -> tuple[list[_HeadStage], Array]:
    """Heads that tell most pairs apart come first, which keeps the states few."""
    steps = sorted(steps, key=lambda step: int(step[0][0].sum()))
    decided = np.zeros(pairs, dtype=bool)
    ordered = []
    for keeps, weights in reversed(steps):
        packed = np.packbits(keeps, axis=1)
        ordered.append(_HeadStage(packed, weights, np.packbits(~decided), len(weights) * (2 * packed.shape[1] + 64)))
        decided |= ~keeps[0]
    return ordered[::-1], np.packbits(np.ones((1, pairs), dtype=bool), axis=1)
