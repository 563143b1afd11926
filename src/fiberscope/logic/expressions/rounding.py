"""Floats that differ only by the rounding of their type are one value.

Rounding leaves a tight cluster of long decimals around a true result, far from the next result. So values are merged
when they are close, stand apart from all others, and no two of them look deliberate. Closeness alone would merge the
small end of 1, 0.1, 0.01 and so on; closeness in the last bit alone would keep 0.1 + 0.2 - 0.3 apart from 0.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from fiberscope.logic.expressions.operators import Value, normal
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

_TRUSTED_DIGITS = 0.8  # the share of a type's digits that a short computation gets right
_LAST_BITS = 4  # units in the last place within which values are one, however crowded their neighbourhood
_ISOLATION = 64  # a cluster's distance from other values, as a multiple of its width
_NARROWING = 8  # each pass looks for clusters this many times tighter
_LARGEST, _LARGEST_SINGLE = 1e300, 1e38  # safely below the overflow of each precision


def exact_value(raw: Any) -> Value:
    """A number or text as expressions hold it. A float stands for the decimal that it prints as."""
    if isinstance(raw, np.generic):
        raw = float(str(raw)) if isinstance(raw, np.floating) else raw.item()
    if isinstance(raw, float) and math.isfinite(raw):
        raw = Fraction(repr(raw))
    if not isinstance(raw, int | Fraction | str):
        raise TaskError(f"expected a number or text, got {raw!r}")
    return normal(raw)


def without_rounding(results: Iterable[Any]) -> list[Value]:
    """Each result of one rule as an exact value, with one value for floats that differ only by rounding.

    Results are Python or NumPy scalars, and None stays None. Pass them all at once: each is judged among the others.
    """
    results = list(results)
    exact = [result if result is None or _is_float(result) else exact_value(result) for result in results]
    floats = [result for result in results if _is_float(result)]
    if not floats:
        return exact
    kind = _coarsest_type(floats)
    anchors = {
        float(value): value
        for result, value in zip(results, exact, strict=True)
        if not _is_float(result) and _fits_a_float(value)
    }
    points = np.unique(np.array([*floats, *anchors], dtype=np.float64))
    clusters = _clusters(points, kind, anchors)
    members: dict[int, list[float]] = {}
    for point, cluster in zip(points.tolist(), clusters.tolist(), strict=True):
        members.setdefault(cluster, []).append(point)
    merged: dict[float, Value] = {}
    for alike in members.values():
        merged |= dict.fromkeys(alike, _plainest(alike, kind, anchors))
    return [merged[float(result)] if _is_float(result) else value for result, value in zip(results, exact, strict=True)]


class Rounded:
    """Finds the exact value that a float in a user's data stands for, such as 3/10 for 0.30000000000000004."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._values = sorted({value for value in values if _fits_a_float(value)})
        self._points = np.array(self._values, dtype=np.float64)

    def find(self, number: float | Fraction) -> Value:
        """None unless one value is within rounding of the number, and far nearer to it than any other."""
        if not len(self._points) or not -_LARGEST < number < _LARGEST:
            return None
        point = float(number)
        place = int(self._points.searchsorted(point))
        nearby = range(max(place - 2, 0), min(place + 2, len(self._points)))
        (distance, nearest), *others = sorted((abs(self._points[other] - point), other) for other in nearby)
        if not distance:
            return self._values[nearest]
        is_single = abs(point) < _LARGEST_SINGLE and point in (float(np.float32(point)), float(str(np.float32(point))))
        kind = np.float32 if is_single else np.float64
        is_close = distance <= _tolerance(kind) * max(abs(point), _scale(self._points, kind))
        stands_apart = all(other >= _ISOLATION * distance for other, _ in others)
        is_typed = point.is_integer() or point == float(f"{point:.{np.finfo(kind).precision - 1}g}")
        return self._values[nearest] if is_close and stands_apart and not is_typed else None


def _fits_a_float(value: Value) -> bool:
    return isinstance(value, int | Fraction) and -_LARGEST < value < _LARGEST


def _is_float(result: Any) -> bool:
    return isinstance(result, float | np.floating) and math.isfinite(result)


def _coarsest_type(floats: Sequence[Any]) -> type:
    kinds = set(map(type, floats))
    for kind in (np.float16, np.float32):
        if kind in kinds:
            return kind
    # `.item()` and `float()` hide single precision, but leave the lower bits zero.
    doubles = np.array(floats, dtype=np.float64)
    if np.abs(doubles).max() < _LARGEST_SINGLE and (doubles.astype(np.float32) == doubles).all():
        return np.float64 if all(_is_deliberate(point, np.float64) for point in doubles.tolist()) else np.float32
    return np.float64


def _tolerance(kind: type) -> float:
    return float(float(np.finfo(kind).eps) ** _TRUSTED_DIGITS)


def _scale(points: Array, kind: type) -> float:
    """How large the terms may have been that cancelled to give a small result. One huge result does not count."""
    return min(float(np.abs(points).max()), 1 / math.sqrt(np.finfo(kind).eps))


def _is_deliberate(point: float, kind: type) -> bool:
    """Rounding does not produce a whole number that the type holds exactly, nor a short decimal."""
    limits = np.finfo(kind)
    if point.is_integer() and abs(point) <= 2 ** (limits.nmant + 1):
        return True
    return bool(kind(f"{point:.{limits.precision - 1}g}") == kind(point))


def _clusters(points: Array, kind: type, anchors: dict[float, Value]) -> Array:
    """For each of the sorted points, the position of the first one in its cluster."""
    gaps, clusters = np.diff(points), np.arange(len(points))
    is_open = np.ones(len(gaps), dtype=bool)
    room = np.concatenate([[np.inf], gaps, [np.inf]])
    for reach, must_stand_apart in _passes(points, kind):
        links = is_open & (gaps <= reach)
        first, last = np.flatnonzero(np.diff(links, prepend=False, append=False)).reshape(-1, 2).T
        widths = points[last] - points[first]
        if must_stand_apart:
            fits = np.minimum(room[first], room[last + 1]) >= _ISOLATION * widths
        else:
            fits = widths <= _LAST_BITS * reach[first]
        for start, end in zip(first[fits].tolist(), last[fits].tolist(), strict=True):
            if sum(point in anchors or _is_deliberate(point, kind) for point in points[start : end + 1].tolist()) <= 1:
                clusters[start : end + 1] = start
                is_open[start:end] = False
    return clusters


def _passes(points: Array, kind: type) -> Iterator[tuple[Array, bool]]:
    """The widest gap after each point that rounding could explain, from loose to tight."""
    sizes = np.maximum(np.abs(points[:-1]), np.abs(points[1:]))
    precision, scale = float(np.finfo(kind).eps), _scale(points, kind)
    for narrowed in range(math.ceil(-math.log(precision, _NARROWING))):
        yield _tolerance(kind) * np.maximum(sizes, scale / _NARROWING**narrowed), True
    yield _LAST_BITS * precision * sizes, False


def _plainest(alike: list[float], kind: type, anchors: dict[float, Value]) -> Value:
    """An exact result if there is one, else the shortest decimal that rounding could have turned into these."""
    for point in alike:
        if point in anchors:
            return anchors[point]
    limits = np.finfo(kind)
    point = min(alike, key=lambda point: (not _is_deliberate(point, kind), len(str(kind(point)))))
    if not _is_deliberate(point, kind):
        short = float(f"{point:.{limits.precision // 2 + 1}g}")
        if abs(short - point) <= _LAST_BITS * float(limits.eps) * abs(point):
            return exact_value(short)
    return (
        int(point)
        if point.is_integer() and _is_deliberate(point, kind) and abs(point) < 2**53
        else exact_value(kind(point))
    )
