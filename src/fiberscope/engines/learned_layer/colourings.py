"""Counts the ways to give items images, where only items of one kind may share an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.results.numbers import Count, Product
from fiberscope.util.clock import check_time

MOST_ITEMS = 2000


class Kind(NamedTuple):
    loose: int  # items that are free to choose
    held: int = 0  # images that are this kind's alone


def colourings(kinds: Sequence[Kind], images: int) -> Count:
    """Exact up to a few thousand items that may share, and whenever none may."""
    items, free = sum(kind.loose for kind in kinds), images - sum(kind.held for kind in kinds)
    sharing = [kind for kind in kinds if kind.loose and sum(kind) > 1]
    if not sharing:
        return Count.exactly(Product.of_choices([(free, items, 1)]))
    if items > MOST_ITEMS:
        return loose_bounds(items, free, images)
    ways = np.ones(1, dtype=object)  # by the number of free images in use
    for kind in sharing:
        check_time()
        ways = np.convolve(ways, groupings(kind))
    total, orders = 0, 1
    for used, count in enumerate([0] * (items - sum(kind.loose for kind in sharing)) + ways.tolist()):
        total += count * orders
        orders *= free - used
    return Count.exactly(Product.of(total))


def loose_bounds(items: int, free: int, images: int) -> Count:
    """Between no sharing at all, and no restriction."""
    return Count(Product.of_choices([(free, items, 1)]), Product.of_powers([(images, items)]))


def groupings(kind: Kind) -> np.ndarray:
    """For each k: the ways to put the items on the held images and into k further groups (r-Stirling numbers)."""
    ways = np.ones(1, dtype=object)
    for placed in range(kind.loose):
        check_time()
        joining = ways * np.arange(kind.held, kind.held + placed + 1).astype(object)
        ways = np.append(joining, 0) + np.append(0, ways)
    return ways
