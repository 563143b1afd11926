"""How an observed state is read under head tables, when every admissible map is equally likely."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np

from fiberscope.engines.answers import MOST_READINGS, Ambiguity, Readings, Sampler, drawn_maps
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.tables import Tables
from fiberscope.logic.expressions.evaluate import any_rejects
from fiberscope.logic.region import State
from fiberscope.task.relabeling import Relabeling
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import TooLarge

_MOST_FAMILIES = 1000
_MIXTURES_TRIED = 64


class _Families(NamedTuple):
    """Sets of maps, in each of which every cell takes any of its images, whatever the others take."""

    sizes: list[int]
    codes: Array  # by family and touched cell
    images: Callable[[int, int, int], tuple[int, Sequence[int]]]  # of a head, a value and a code: the place, the images


class AmbiguityByTable(Ambiguity):
    def __init__(self, engine: Tables, sampler: Callable[[], Sampler], seed: int) -> None:
        self._engine, self._heads, self._random = engine, engine.space.heads, np.random.default_rng(seed)
        self._column = {(head, value): k for k, (head, _, value) in enumerate(engine.cells.each_value())}
        families = None
        with best_effort(allowances.EXACT_AMBIGUITY):
            families = self._every_family()
        self._families = families or self._drawn_maps(sampler(), Random(seed))
        self._tables = self._tables_by_concept()

    def marginals(self, states: Array) -> Iterator[tuple[Array, Array]]:
        values = self._engine.space.slot_values(states)
        for concept in range(states.shape[1]):
            slots, tables = zip(*self._tables[concept].items(), strict=True)
            first, which = group_rows(values[:, slots])
            yield np.sum([table[values[first, slot]] for slot, table in zip(slots, tables, strict=True)], axis=0), which

    def whole(self, state: Array) -> Readings:
        weights = self._weights_of_readings(state)
        readings = weights and {image: weight / sum(weights.values()) for image, weight in weights.items()}
        if weights and self.method == "exact":
            return Readings(readings, _is_product(weights))
        own = (table[which[0]] for table, which in self.marginals(state[None]))
        mixed = np.column_stack([self._random.choice(len(p), _MIXTURES_TRIED, p=p) for p in own])
        # Each value is that of some admissible map, so independent outputs would have to allow every mixture.
        is_kept = not any_rejects(self._engine.task.targets, np.broadcast_to(state, mixed.shape), mixed).any()
        return Readings(readings, None if is_kept else False)

    def _every_family(self) -> _Families:
        engine, oracle = self._engine, Oracle(self._engine.every_map())
        listed, choices = oracle.new_list(), oracle.problem.choices
        variables = [variable for _, variable, _ in engine.cells.each_value()]
        sizes: list[int] = []
        codes = []
        while (solution := oracle.find(unlisted=listed)) is not None:
            if len(sizes) == _MOST_FAMILIES:
                raise TooLarge(f"the maps fall into over {_MOST_FAMILIES:,} families")
            chosen = list(enumerate(solution.tolist()))
            oracle.add_to_list(listed, chosen)
            sizes.append(math.prod(choices[variable][point] for variable, point in chosen))
            codes.append(solution[variables])
        place = engine.space.head_of_point
        return _Families(sizes, np.array(codes), lambda h, v, point: (place[point], engine.weights.images(h, v, point)))

    def _drawn_maps(self, sampler: Sampler, rng: Random) -> _Families:
        step = max(head.size for head in self._heads)

        def codes_of(drawn: Relabeling) -> list[int]:
            tables = [(place * step + own).tolist() for place, own in zip(drawn.wiring, drawn.tables(), strict=True)]
            return [tables[head][value] for head, value in self._column]

        codes = drawn_maps(sampler, rng, codes_of)
        self.method, self.samples = "sampled" if sampler.uniform else "sampled_unevenly", len(codes)
        return _Families([1] * len(codes), np.array(codes), lambda _, __, code: (code // step, [code % step]))

    def _tables_by_concept(self) -> list[dict[int, Array]]:
        """For each concept, and each slot that can be reported there: the chance of each value, by the slot's value."""
        families, heads, space = self._families, self._heads, self._engine.space
        total, cells = sum(families.sizes), [head.cells() for head in heads]
        shares = np.array([size / total for size in families.sizes])
        tables: dict[tuple[int, int], list[Array]] = {}
        for (head, value), column in self._column.items():
            check_time()
            codes, which = np.unique(families.codes[:, column], return_inverse=True)
            for code, share in zip(codes.tolist(), np.bincount(which, shares).tolist(), strict=True):
                place, images = families.images(head, value, code)
                if (head, place) not in tables:
                    tables[head, place] = [np.zeros((heads[head].size, size)) for size in heads[head].shape]
                for table, values in zip(tables[head, place], cells[place][list(images)].T, strict=True):
                    np.add.at(table[value], values, share / len(images))
        found: list[dict[int, Array]] = [{} for _ in self._engine.task.concepts]
        for (head, place), own in tables.items():
            for slot, reported in zip(heads[head].slots, heads[place].slots, strict=True):
                for concept, table in zip(reported, own, strict=True):
                    found[concept][space.slots.index(slot)] = table
        return found

    def _weights_of_readings(self, state: Array) -> Counter[State] | None:
        """The number of maps that give each reading; None if there are too many readings."""
        families, space = self._families, self._engine.space
        by_slot = list(zip(space.head_of_slot, space.slot_values(state[None])[0].tolist(), strict=True))
        cells = list(dict.fromkeys(by_slot))
        sizes: Counter[tuple[int, ...]] = Counter()
        for codes, size in zip(
            families.codes[:, [self._column[c] for c in cells]].tolist(), families.sizes, strict=True
        ):
            sizes[tuple(codes)] += size
        weights: Counter[State] = Counter()
        for codes, size in sizes.items():
            check_time()
            places, options = zip(
                *(families.images(*c, code) for c, code in zip(cells, codes, strict=True)), strict=True
            )
            if len(weights) > MOST_READINGS or (ways := math.prod(map(len, options))) > MOST_READINGS:
                return None
            for chosen in product(*options):
                values = [0] * len(by_slot)
                for slot, cell in enumerate(by_slot):
                    own = cells.index(cell)
                    values[places[own] if space.architecture.wired else slot] = chosen[own]
                weights[tuple(space.state_of(values).tolist())] += size // ways
        return weights


def _is_product(weights: Mapping[State, int]) -> bool:
    total = sum(weights.values())
    marginals: list[Counter[int]] = [Counter() for _ in next(iter(weights))]
    for state, weight in weights.items():
        for marginal, value in zip(marginals, state, strict=True):
            marginal[value] += weight
    scale = total ** (len(marginals) - 1)
    return all(weight * scale == math.prod(map(Counter.__getitem__, marginals, s)) for s, weight in weights.items())
