"""Small NumPy idioms that several layers share."""

import math
import operator
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

INT64_SAFE = 2**62


def renumber(keys: Array, bound: int) -> tuple[Array, Array]:
    """The sorted distinct keys, all below `bound`, and the position of each key among them."""
    if bound > 4 * keys.size + 4096:
        distinct, positions = np.unique(keys, return_inverse=True)
        return distinct, positions.reshape(keys.shape)
    present = np.zeros(bound, dtype=bool)
    present[keys] = True
    return present.nonzero()[0], (present.cumsum() - 1)[keys]


def group_rows(rows: Array) -> tuple[Array, Array]:
    """For non-negative integer rows: the first row of each group of equal rows, and each row's group."""
    base, width = int(rows.max(initial=0)) + 1, rows.shape[1]
    if width * math.log2(base) < 62:
        keys = rows @ base ** np.arange(width - 1, -1, -1)
    else:
        packed = np.ascontiguousarray(rows, dtype=np.min_scalar_type(base))
        keys = packed.view(np.dtype((np.void, packed.itemsize * width))).ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first, group


def distinct(values: Array) -> Array:
    """In rising order. Asked for nothing more, `np.unique` would import the masked arrays, which slows the start."""
    return np.asarray(np.unique(values, return_counts=True)[0])


def distinct_rows(rows: Array) -> Array:
    """The rows without repeats, in order of first appearance."""
    return rows.take(np.sort(group_rows(rows)[0]), axis=0)


def positions_in(known: Array, rows: Array) -> Array:
    """For each row, the position of the first known row that equals it, or -1."""
    if not len(known):
        return np.full(len(rows), -1)
    first, group = group_rows(np.concatenate([known, rows]))
    positions = first[group[len(known) :]]
    return np.where(positions < len(known), positions, -1)


def clashing_pairs(images: Array, kinds: Array) -> tuple[Array, Array]:
    """Pairs of rows with equal images and different kinds. There is one unless no such pair exists."""
    first, group = group_rows(images)
    later = np.flatnonzero(kinds != kinds[first[group]])
    return first[group[later]], later


def connected_components(size: int, first: Array, second: Array) -> Array:
    """For each of `size` items, the least item that the links from `first[i]` to `second[i]` join it with."""
    least = np.arange(size)
    while (apart := least[first] != least[second]).any():
        first, second = first[apart], second[apart]
        one, other = least[first], least[second]
        np.minimum.at(least, np.maximum(one, other), np.minimum(one, other))
        while (least != (further := least[least])).any():
            least = further
    return least


def as_rows(states: Sequence[Sequence[int]], width: int) -> Array:
    return np.array(states, dtype=np.int32).reshape(len(states), width)


def exact_dtype(largest: int) -> type:
    """A dtype that holds integers up to `largest` without wrapping."""
    return np.int64 if largest < INT64_SAFE else object


def mask_of(flags: Array) -> int:
    """The integer that has a bit for each true entry."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_bits(positions: Array) -> int:
    """The integer whose set bits are these positions."""
    return mask_of(np.bincount(positions) > 0)


def masks_as_rows(masks: Sequence[int], width: int) -> Array:
    size = -(-width // 8)
    packed = np.frombuffer(b"".join(mask.to_bytes(size, "little") for mask in masks), dtype=np.uint8)
    return np.unpackbits(packed.reshape(len(masks), size), axis=1, count=width, bitorder="little").view(bool)


def words_of(flags: Array) -> Array:
    """Each row of flags as 64-bit words."""
    padded = np.pad(flags, [(0, 0), (0, -flags.shape[1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)


def bits_of(mask: int) -> list[int]:
    if mask.bit_count() > 32:
        return list(np.flatnonzero(masks_as_rows([mask], mask.bit_length())).tolist())
    positions = []
    while mask:
        positions.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return positions


def strides(sizes: Sequence[int]) -> list[int]:
    """What a step in each value adds to a state's number. The last value changes fastest."""
    return list(accumulate(sizes[:0:-1], operator.mul, initial=1))[::-1]


def state_numbers(states: Array, sizes: Sequence[int]) -> Array:
    return np.asarray(states @ np.array(strides(sizes)))


def numbered_states(numbers: Array, sizes: Sequence[int]) -> Array:
    return np.asarray(numbers[:, None] // np.array(strides(sizes)) % np.array(sizes), dtype=np.int32)


def all_states(sizes: Sequence[int]) -> Array:
    return numbered_states(np.arange(math.prod(sizes)), sizes)


def one_and_neighbours(sizes: Sequence[int]) -> Array:
    """The state of zeros, then those that differ from it in one place."""
    rows = np.zeros((1 + sum(sizes) - len(sizes), len(sizes)), dtype=np.int32)
    changes = ((position, value) for position, size in enumerate(sizes) for value in range(1, size))
    for row, (position, value) in enumerate(changes, 1):
        rows[row, position] = value
    return rows


def random_below(bounds: Array | Sequence[int] | int, shape: tuple[int, ...], rng: Random) -> Array:
    """Varied numbers below the bounds, from Python's generator: importing NumPy's takes longer than a small count."""
    draws = np.frombuffer(rng.randbytes(4 * math.prod(shape)), dtype="<u4").reshape(shape)
    return np.asarray(draws % np.asarray(bounds), dtype=np.int32)


def random_states(sizes: Sequence[int], count: int, rng: Random) -> Array:
    return random_below(sizes, (count, len(sizes)), rng)


def pick(weights: Sequence[int], rng: Random) -> int:
    """A position, with a chance exactly in proportion to its weight."""
    totals = list(accumulate(weights))
    return bisect_right(totals, rng.randrange(totals[-1]))
