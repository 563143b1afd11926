"""Recognises a group as a product of cyclic and symmetric groups, where it is one.

`A x B` is a direct product, `A : B` a semidirect one, and `A . B` any group with normal subgroup A and quotient B.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation, Stabiliser
from fiberscope.results.numbers import digits_of
from fiberscope.util.arrays import connected_components
from fiberscope.util.clock import check_time

TRIVIAL = "trivial"


def symmetric(size: int) -> str:
    return {1: TRIVIAL, 2: "Z2"}.get(size, f"S{digits_of(size)}")


def direct_product(factors: Mapping[str, int]) -> str:
    factors = {name: times for name, times in factors.items() if name != TRIVIAL}
    if sum(factors.values()) == 1:
        return next(iter(factors))
    is_pair = sum(factors.values()) == 2
    terms = []
    for name, times in factors.items():
        if is_pair or times == 1:
            terms += [_bracketed(name)] * times
        else:
            terms.append(f"{_bracketed(name)}^{digits_of(times)}")
    return " x ".join(terms) or TRIVIAL


def structure_of(group: Group, class_sizes: Mapping[int, int]) -> str | None:
    """Of a complete group together with all the orders within its classes, whose sizes are given by point."""
    heads, size_of = len(group.space.heads), dict(class_sizes)
    factors: Counter[str] = Counter()
    for points, generators in _independent(group.generators):
        named = _recognise(generators, group.orbit_sizes, heads)
        if named is None:
            return None
        within = direct_product(Counter(symmetric(size_of.pop(point)) for point in sorted(points) if point >= heads))
        if within == TRIVIAL:
            factors += named
        else:
            factors[f"{_bracketed(within)} : {_bracketed(direct_product(named))}"] += 1
    factors.update(map(symmetric, size_of.values()))
    return direct_product(dict(sorted(factors.items(), key=lambda factor: (factor[1], factor[0]))))


def _bracketed(name: str) -> str:
    return f"({name})" if " " in name else name


def _independent(generators: Sequence[Permutation]) -> list[tuple[set[int], list[Permutation]]]:
    """Generators that share no point with others span a direct factor."""
    if not generators:
        return []
    check_time()
    moved = np.concatenate([list(generator) for generator in generators])
    anchors = np.repeat([min(generator) for generator in generators], list(map(len, generators)))
    component = connected_components(int(moved.max()) + 1, anchors, moved)
    parts: dict[int, list[Permutation]] = {}
    for generator in generators:
        parts.setdefault(component[min(generator)], []).append(generator)
    return [(set[int]().union(*part), part) for part in parts.values()]


def _recognise(generators: Sequence[Permutation], orbit_sizes: Mapping[int, int], heads: int) -> Counter[str] | None:
    """The direct factors. `orbit_sizes` is the stabiliser chain of a group of which this is a factor or a layer."""
    factors: Counter[str] = Counter()
    for points, part in _independent(generators):
        base = [point for point in points if orbit_sizes[point] > 1]
        order = math.prod(orbit_sizes[point] for point in base)
        orbit = Stabiliser(part).orbit(min(base))
        periods = list(map(_period, part))
        if set(base) <= set(orbit) and order == math.factorial(len(orbit)):
            factors[symmetric(len(orbit))] += 1
        elif order in (math.lcm(*periods), math.prod(periods)) and _commute(part):
            factors.update([f"Z{order}"] if order == math.lcm(*periods) else [f"Z{period}" for period in periods])
        elif min(points) < heads <= max(points):
            # The symmetries that leave every head in place are normal, and the wirings are the quotient.
            in_place = _recognise([g for g in part if min(g) >= heads], orbit_sizes, heads)
            wirings = [{a: b for a, b in g.items() if a < heads} for g in part if min(g) < heads]
            quotient = _recognise(wirings, orbit_sizes, heads)
            if in_place is None or quotient is None:
                return None
            layers = [_bracketed(direct_product(layer)) for layer in (in_place, quotient)]
            factors += Counter([" . ".join(layers)]) if in_place else quotient
        else:
            return None
    return factors


def _period(permutation: Permutation) -> int:
    period, left = 1, dict(permutation)
    while left:
        start, point = left.popitem()
        length = 1
        while point != start:
            point, length = left.pop(point), length + 1
        period = math.lcm(period, length)
    return period


def _commute(permutations: Sequence[Permutation]) -> bool:
    for first, second in combinations(permutations, 2):
        check_time()
        points = [] if first.keys().isdisjoint(second) else [*first, *second]
        after_first, after_second = (list(map(one.get, points, points)) for one in (first, second))
        if list(map(second.get, after_first, after_first)) != list(map(first.get, after_second, after_second)):
            return False
    return True
