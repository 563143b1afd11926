"""Finds generators and the order of the group of symmetries that keep given colours."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, cells_of_classes
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.search.problem import Problem, orders_of
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.symmetry.matching import Matcher
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation, Stabiliser
from fiberscope.engines.per_head.symmetry.sums import Shifts
from fiberscope.util import allowances, log
from fiberscope.util.clock import check_time
from fiberscope.util.turns import take_turns

_MANY_SLOTS = 32
_SHIFTS_TRIED = 8

Search: TypeAlias = Callable[[list[int], int, list[int]], Permutation | None]


class Group:
    """A symmetry permutes the points and keeps the label of every state.

    `complete` works down a stabiliser chain from its end: a guess is tried first, then a search for
    an image outside the known orbit. It may be interrupted and called again; the generators are always sound.
    """

    def __init__(self, space: Space, colours: Sequence[int], first: Iterable[int] = ()) -> None:
        self.space, self.colours = space, colours
        heads = len(space.heads)
        self.base = list(dict.fromkeys([*range(heads), *first, *range(len(colours))]))
        self.rank = {point: position for position, point in enumerate(self.base)}
        self.blocks: list[list[int]] = []
        self._alike: dict[int, list[int]] = {}
        for point in self.base:
            self._alike.setdefault(colours[point], []).append(point)
        self._chain = Stabiliser()
        for point in self.base:
            self._chain.hold(point)
        self._held = len(self.base)
        self.orbit_sizes: dict[int, int] = {}  # of each point, once the points before it are fixed
        self._has_blocks = False
        self._unpaired: Permutation = {}
        self._head_of_point = np.array(space.head_of_point)
        # Refinement costs a pass over the diagrams for each question, which is too much for very long ones.
        self.searches: list[Search] = [self._by_refinement, self._by_solver]
        if len(space.slots) >= _MANY_SLOTS:
            self.searches.reverse()

    @property
    def generators(self) -> list[Permutation]:
        return self._chain.generators

    @property
    def is_complete(self) -> bool:
        return not self._held

    @property
    def known_order(self) -> int:
        """The order once the group is complete, and a lower bound until then."""
        of_values = math.prod(size for point, size in self.orbit_sizes.items() if point >= len(self.space.heads))
        of_heads = math.prod(self.orbit_sizes.get(head, 1) for head in range(len(self.space.heads)))
        return of_values * max(of_heads, orders_of(self.blocks))

    def find_blocks(self) -> None:
        if self._has_blocks:
            return
        self._has_blocks = True  # the blocks must not change once others rely on them
        kinds = [heads for heads in self._alike.values() if heads[0] < len(self.space.heads)]
        for heads in kinds:
            self._split_into_blocks(heads)

    def guess_common_exchanges(self) -> None:
        """Try exchanging two values in all like heads at once. The chain would come to these last."""
        twins: dict[tuple[int, ...], list[int]] = {}
        for number, head in enumerate(self.space.heads):
            twins.setdefault((len(head.slots), *self.space.class_of[number].tolist()), []).append(number)
        for heads in (heads for heads in twins.values() if len(heads) > 1):
            for first, second in pairwise(range(len(self.space.points_of(heads[0])))):
                pairs = [(self.space.points_of(head)[first], self.space.points_of(head)[second]) for head in heads]
                if not self._adopt(dict(pairs) | {b: a for a, b in pairs}):
                    break

    def complete(self) -> None:
        self.find_blocks()
        while self._held:
            point = self.base[self._held - 1]
            self._chain.release(point)
            try:
                self.orbit_sizes[point] = self._grow_orbit(point)
            except BaseException:
                self._chain.hold(point)
                raise
            self._held -= 1

    def _grow_orbit(self, point: int) -> int:
        space = self.space
        is_head = point < len(space.heads)
        like = self._alike[self.colours[point]] if is_head else space.points_of(space.head_of_point[point])
        candidates = [p for p in like if self.colours[p] == self.colours[point] and not self._chain.is_held(p)]
        if not is_head and any(map(self._chain.is_held, like)):
            # One point of this head stays, so the head is not shifted.
            candidates = [p for p in candidates if self._shifts.added[p] == self._shifts.added[point]]
        while True:
            check_time()
            orbit = self._chain.orbit(point)
            others = sorted((p for p in candidates if p not in orbit), key=self.rank.__getitem__)
            if others and not is_head and (self._guess_shift(point, others) or self._guess(point, others[0])):
                continue
            generator = self._search(self.base[: self._held - 1], point, others) if others else None
            if generator is None:
                return len(orbit)
            self._chain.add(generator)

    def _guess_shift(self, point: int, images: list[int]) -> bool:
        space, own = self.space, self.space.head_of_point[point]
        if not self._shifts.modulus:
            return False
        heads = [h for h in range(own + 1, len(space.heads)) if not any(map(self._chain.is_held, space.points_of(h)))]
        guesses = (self._shifts.guess(point, image, heads[::-1]) for image in images)
        return any(map(self._adopt, islice(filter(None, guesses), _SHIFTS_TRIED)))

    def _guess(self, point: int, image: int) -> bool:
        """An exchange that is no symmetry may be one together with the last such, as two negations are for parity."""
        exchange = {point: image, image: point}
        if self._adopt(exchange):
            return True
        partner, self._unpaired = self._unpaired, exchange
        return bool(partner) and partner.keys().isdisjoint(exchange) and self._adopt(partner | exchange)

    def _search(self, fixed: list[int], point: int, images: list[int]) -> Permutation | None:
        """Two complete searches take turns. The solver is the better on parity, refinement on most else."""

        def run(search: Search) -> Permutation | None:
            found = search(fixed, point, images)
            self.searches.sort(key=lambda other: other != search)  # the winner starts next time
            return found

        with log.routine():
            methods = {search.__name__: partial(run, search) for search in self.searches}
            return take_turns(methods, allowances.TURN_OF_SYMMETRY_SEARCH)

    def _by_refinement(self, fixed: list[int], point: int, images: list[int]) -> Permutation | None:
        return Matcher(self.space, self.colours, self._is_symmetry).find(fixed, point, images, self.generators)

    def _by_solver(self, fixed: list[int], point: int, images: list[int]) -> Permutation | None:
        unwanted = self._oracle.problem.choices[point].keys() - images
        solution = self._oracle.find_fixing(fixed, [(point, image) for image in unwanted])
        if solution is None:
            return None
        moved = np.flatnonzero(solution != self._cells.identity)
        return dict(zip(moved.tolist(), solution[moved].tolist(), strict=True))

    def _split_into_blocks(self, heads: list[int]) -> None:
        # One exchange and one rotation generate every order, so two checks settle the commonest case.
        if len(heads) > 2 and self._is_symmetry(self._rotation(heads[:2])) and self._is_symmetry(self._rotation(heads)):
            self.blocks.append(heads)
            for pair in pairwise(heads):
                self._chain.add(self._rotation(pair))
            return
        found: list[list[int]] = []
        for head in heads:
            block = next((block for block in found[::-1] if self._adopt(self._rotation([block[-1], head]))), None)
            if block is None:
                found.append([head])
                continue
            block.append(head)
            if len(block) == 2:
                self.blocks.append(block)

    def _rotation(self, heads: Sequence[int]) -> Permutation:
        """Send each head to the next, matching their classes by colour."""
        points = [[head, *sorted(self.space.points_of(head), key=self.colours.__getitem__)] for head in heads]
        return {a: b for here, there in pairwise([*points, points[0]]) for a, b in zip(here, there, strict=True)}

    def _adopt(self, guess: Permutation) -> bool:
        if sound := self._is_symmetry(guess):
            self._chain.add(guess)
        return sound

    def _is_symmetry(self, permutation: Permutation) -> bool:
        if any(self.colours[point] != self.colours[image] for point, image in permutation.items()):
            return False
        solution = np.array(self._cells.identity)
        solution[list(permutation)] = list(permutation.values())
        keeps_heads_whole = (self._head_of_point[solution] == solution[self._head_of_point]).all()
        return bool(keeps_heads_whole) and not self._checker.broken(solution)

    @cached_property
    def _shifts(self) -> Shifts:
        return Shifts(self.space)

    @cached_property
    def _cells(self) -> Cells:
        return cells_of_classes(self.space)

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._cells)

    @cached_property
    def _oracle(self) -> Oracle:
        return Oracle(Problem(self._cells, None, self.colours, self.blocks), self._checker)
