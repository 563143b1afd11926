"""The engine for joint heads and fixed rules that may get a share of the data wrong.

Each state picks a right image or a wrong one, so the count is a sum of coefficients of a product of polynomials.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.engines.answers import Sampler
from fiberscope.engines.joint.engine import WholeStateEngine
from fiberscope.engines.tolerance.tables import NearEngine
from fiberscope.results.numbers import Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.weighting import Weighting
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, TooLarge

_MOST_WORK = 3e11  # in bits of numbers that are multiplied


class Options(NamedTuple):
    right: int
    wrong: int
    weight: int


class NearJointEngine(NearEngine):
    def __init__(self, exact: WholeStateEngine, weighting: Weighting) -> None:
        super().__init__(exact, weighting)
        self.whole_states = exact

    @cached_property
    def options(self) -> list[Options]:
        """For each of the weighting's rows."""
        weighting, sizes = self.weighting, np.array(self.task.concepts.sizes, dtype=object)
        if not weighting.support.is_listed:
            raise TooLarge(UNLISTED, GIVE_ROWS)
        first, kind = group_rows(pinned := self.whole_states.pinned_on(weighting.rows))
        images = np.array([math.prod(sizes[~mask]) for mask in pinned[first]], dtype=object)[kind].tolist()
        entries = zip(self.whole_states.image_counts(weighting.rows), images, weighting.weights.tolist(), strict=True)
        return [Options(right, (every - right) * (w <= weighting.budget), w) for right, every, w in entries]

    def sampler(self) -> Sampler:
        from fiberscope.engines.tolerance.listing import sampler_by_state

        return sampler_by_state(self)

    def find_confusions(self) -> None:
        weighting, exact = self.weighting, self.whole_states
        self.confusions = exact.confusions
        try:
            exact.find_confusions()
        finally:
            rows = (
                weighting.rows[weighting.weights <= weighting.budget]
                if weighting.support.is_listed
                else exact.support.examples
            )
            for confusion, values, pinned, size in zip(
                self.confusions, rows.T, exact.pinned_on(rows).T, self.task.concepts.sizes, strict=True
            ):
                for value in np.unique(values[~pinned]).tolist():
                    confusion.add(value, (1 << size) - 1)
                is_saturated = all(bits.bit_count() == size for bits in confusion.readings.values())
                confusion.complete &= weighting.support.is_listed or is_saturated

    def _all_shortcuts(self) -> Iterator[Relabeling]:
        yield from (witness.relabeling for witness in self.exact.shortcuts())
        yield from filter(self.weighting.admits, self.exact.slips(self.weighting))
        if not self.weighting.support.is_listed:
            raise TooLarge(UNLISTED, GIVE_ROWS)

    def _count_all(self) -> None:
        groups, budget = Counter(self.options), self.weighting.budget
        self.at_most(Product.of_powers((options.right + options.wrong, times) for options, times in groups.items()))
        # A lower bound: one choice of the states that are free to be wrong.
        powers, left = [], budget
        for options in sorted(groups, key=lambda o: (math.log2(o.right) - math.log2(o.right + o.wrong)) / o.weight):
            free = min(groups[options], left // options.weight)
            left -= free * options.weight
            powers += [(options.right + options.wrong, free), (options.right, groups[options] - free)]
        self.at_least(Product.of_powers(powers))
        most = {
            options: min(times, budget // options.weight) * (options.wrong > 0) for options, times in groups.items()
        }
        bits = sum(times * math.log2(options.right + options.wrong) for options, times in most.items())
        if sum(most.values()) * (budget + 1) * (bits + 2000) > _MOST_WORK:
            raise TooLarge("the tolerance admits too many rows for an exact sum", "lower the tolerance")
        ways = np.ones(budget + 1, dtype=object)
        for options, times in groups.items():
            ways = with_states(ways, options, times, most[options])
        always_right = Product.of_powers((options.right, times - most[options]) for options, times in groups.items())
        self.exactly(always_right * Product.of(ways[-1]))


def with_states(ways: Array, options: Options, states: int, most_wrong: int) -> Array:
    """The ways by the budget allowed, with more states. Those that must be right in any case are left out."""
    total = ways * options.right**most_wrong if most_wrong else ways
    for wrong in range(1, most_wrong + 1):
        check_time()
        choices = math.comb(states, wrong) * options.wrong**wrong * options.right ** (most_wrong - wrong)
        total[wrong * options.weight :] += ways[: len(ways) - wrong * options.weight] * choices
    return total
