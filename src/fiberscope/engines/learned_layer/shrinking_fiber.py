"""The count of `colourings` for one fiber, kept up to date while its states are annotated one by one."""

import math
from collections.abc import Iterable

import numpy as np

from fiberscope.engines.learned_layer.colourings import MOST_ITEMS, Kind, colourings, groupings
from fiberscope.results.numbers import Count, Product
from fiberscope.util.clock import check_time


class ShrinkingFiber:
    """Annotating a state holds it in place, which gives its kind one more image of its own.

    Free images are all alike. So holding a state divides the count by their number, and by more if the state could
    also have gone to an image that its kind holds. A greedy choice therefore tends to stay with one kind, and what
    the other kinds contribute is worked out only when it moves on.
    """

    def __init__(self, images: int) -> None:
        self._images, self._free, self._loose = images, images, 0
        self._kinds: dict[int, Kind] = {}
        self._extra_bits: dict[int, float] = {}  # beyond those of the free images, as of the kind's last change
        self._others: dict[int, _OtherKinds] = {}  # by the kind that they leave out
        self._last_held: int | None = None

    def add(self, kind: int, is_held: bool) -> None:
        loose, held = self._kinds.get(kind, Kind(0))
        if is_held:
            self._kinds[kind] = Kind(loose, held + 1)
            self._free -= 1
        else:
            self._kinds[kind] = Kind(loose + 1, held)
            self._loose += 1

    def hold(self, kind: int) -> None:
        loose, held = self._kinds[kind]
        self._kinds[kind] = Kind(loose - 1, held + 1)
        self._free -= 1
        self._loose -= 1
        self._last_held = kind
        self._extra_bits.pop(kind, None)
        self._others = {kind: self._others[kind]} if kind in self._others else {}

    def count(self) -> Count:
        kind = self._last_held
        if kind is None or not self._is_shared(self._kinds[kind]):
            return colourings(list(self._kinds.values()), self._images)
        return Count.exactly(Product.of(self._ways(kind, self._kinds[kind], self._free)))

    def gain(self, kind: int) -> float:
        """The bits that holding one more state of this kind removes."""
        if kind not in self._extra_bits:
            self._extra_bits[kind] = self._bits_from_held_images(kind)
        return math.log2(self._free) + self._extra_bits[kind]

    def _bits_from_held_images(self, kind: int) -> float:
        own = self._kinds[kind]
        if not self._is_shared(own):
            return math.log2(1 + own.held / self._free)  # exact if it holds none, and else an estimate
        before = self._ways(kind, own, self._free)
        after = self._ways(kind, Kind(own.loose - 1, own.held + 1), self._free - 1)
        return math.log2(before / (after * self._free))

    def _is_shared(self, kind: Kind) -> bool:
        """Whether it has loose states and held images, in a fiber that can be counted exactly."""
        return kind.loose > 0 and kind.held > 0 and self._loose <= MOST_ITEMS

    def _ways(self, kind: int, states: Kind, free: int) -> int:
        """The count, if the kind had these states and so many images were free."""
        if kind not in self._others:
            self._others[kind] = _OtherKinds(own for number, own in self._kinds.items() if number != kind)
        total, placements = 0, 1
        for used, ways in enumerate(groupings(states).tolist()):
            total += ways * placements * self._others[kind].ways(free - used)
            placements *= free - used
        return total


class _OtherKinds:
    def __init__(self, kinds: Iterable[Kind]) -> None:
        by_images_used = np.ones(1, dtype=object)
        for kind in kinds:
            check_time()
            by_images_used = np.convolve(by_images_used, groupings(kind))
        self._by_images_used: list[int] = by_images_used.tolist()
        self._ways: dict[int, int] = {}

    def ways(self, free: int) -> int:
        """To give their loose states images, when so many are free."""
        if free not in self._ways:
            check_time()
            total = 0
            for used in reversed(range(len(self._by_images_used))):  # Horner's rule for falling factorials
                total = total * (free - used) + self._by_images_used[used]
            self._ways[free] = total
        return self._ways[free]
