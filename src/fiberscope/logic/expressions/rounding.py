"""Floats that differ only by the rounding of their type are one value.

Rounding leaves a tight cluster of long decimals around a true result, far from the next result. So values are merged
when they are close, stand apart from all others, and no two of them look deliberate. Closeness alone would merge the
small end of 1, 0.1, 0.01 and so on; closeness in the last bit alone would keep 0.1 + 0.2 - 0.3 apart from 0.

The type of a result may hide coarser rounding, as when float32 weights meet int64 values. That shows in the results as
a whole: every gap between them is either tiny or a thousand times wider.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from fiberscope.logic.expressions.operators import Value, normal
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

_TRUSTED_DIGITS = 0.8  # the share of a type's digits that a short computation gets right
_LAST_BITS = 4  # units in the last place within which values are one, however crowded their neighbourhood
_ISOLATION = 64  # a cluster's distance from other values, as a multiple of its width
_HIDDEN_ISOLATION = 1000  # the same for hidden rounding; unrelated results are so spaced once in as many rules
_HIDDEN_ERROR = 1e-4  # at most, as a share of the results' size: single precision, after terms cancelled
_TYPED_DIGITS = 12  # at most, in a double that is deliberate where coarser rounding may have made it
_NARROWING = 8  # each pass looks for clusters this many times tighter
_LARGEST, _LARGEST_SINGLE = 1e300, 1e38  # safely below the overflow of each precision


def exact_value(raw: Any) -> Value:
    """A number or text as expressions hold it. A float stands for the decimal that it prints as."""
    if isinstance(raw, np.generic):
        raw = float(str(raw)) if isinstance(raw, np.floating) else raw.item()
    if isinstance(raw, float) and math.isfinite(raw):
        raw = Fraction(repr(raw))
    if isinstance(raw, int | Fraction | str):
        return normal(raw)
    if isinstance(raw, Rational):  # SymPy's, for one
        return normal(Fraction(int(raw.numerator), int(raw.denominator)))
    if isinstance(raw, Decimal) and raw.is_finite():
        return normal(Fraction(raw))
    raise TaskError(f"expected a number or text, got {raw!r}")


def meant_value(raw: Any) -> Value:
    """A value or constant of a rule. A long float that is a simple fraction but for its last bits stands for that."""
    value = exact_value(raw)
    if not isinstance(value, Fraction) or not _fits_a_float(value):
        return value
    point, kind = float(value), np.float32 if isinstance(raw, np.float32) else np.float64
    return value if exact_value(point) != value or _is_deliberate(point, kind) else _simplified(point, kind)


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
    evident = _clusters(points, kind, anchors)
    clusters = _with_hidden_rounding(points, evident, kind, anchors)
    if kind is np.float64 and clusters is not evident and _are_apart_as_singles(points[np.unique(clusters)]):
        kind = np.float32  # further digits are not to be trusted, so labels do without them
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
        # A double may have been computed in single precision, so both get its tolerance.
        is_close = distance <= _tolerance(np.float32) * max(abs(point), _scale(self._points, np.float32))
        stands_apart = all(other >= _ISOLATION * distance for other, _ in others)
        digits = np.finfo(np.float32).precision - 1 if is_single else _TYPED_DIGITS
        is_typed = point.is_integer() or point == float(f"{point:.{digits}g}")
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
            # Near 0, the steps of a geometric series would pass for isolation. What cancels leaves far less.
            is_near_zero = 2 * widths >= np.maximum(np.abs(points[first]), np.abs(points[last]))
            isolation = np.where(is_near_zero, max(_ISOLATION, np.finfo(kind).eps ** (-1 / 3)), _ISOLATION)
            fits = np.minimum(room[first], room[last + 1]) / isolation >= widths
        else:
            fits = widths <= _LAST_BITS * reach[first]
        for start, end in zip(first[fits].tolist(), last[fits].tolist(), strict=True):
            if sum(point in anchors or _is_deliberate(point, kind) for point in points[start : end + 1].tolist()) <= 1:
                clusters[start : end + 1] = start
                is_open[start:end] = False
    return clusters


def _with_hidden_rounding(points: Array, clusters: Array, kind: type, anchors: dict[float, Value]) -> Array:
    """The clusters, joined further if all the gaps that are left fall into tiny ones and wide ones."""

    def is_typed(point: float) -> bool:
        is_short = kind is not np.float64 or point == float(f"{point:.{_TYPED_DIGITS}g}")
        return point in anchors or (is_short and _is_deliberate(point, kind))

    starts = np.unique(clusters)
    gaps = np.diff(points[starts])
    ordered = np.sort(gaps)
    is_tiny = ordered[:-1] <= _HIDDEN_ERROR * _scale(points, np.float32)
    jumps = np.flatnonzero(is_tiny & (ordered[1:] / _HIDDEN_ISOLATION >= ordered[:-1]))
    for widest in ordered[jumps[::-1]].tolist():
        is_joined = np.concatenate([[False], gaps <= widest])
        if not (is_joined & (np.abs(points[starts]) >= _HIDDEN_ISOLATION * widest)).any():
            continue  # only small results are close, which they would be anyway
        firsts = np.maximum.accumulate(np.where(is_joined, 0, starts))
        if np.ptp(np.unique(firsts, return_counts=True)[1]) == 0:
            continue  # groups of one size come from a small term, such as one that breaks ties
        joined = firsts[starts.searchsorted(clusters)]
        if np.bincount(joined, weights=list(map(is_typed, points.tolist()))).max() <= 1:
            return np.asarray(joined)
    return clusters


def _are_apart_as_singles(points: Array) -> bool:
    sizes = np.abs(points)
    is_apart = np.diff(points) > _tolerance(np.float32) * np.maximum(sizes[:-1], sizes[1:]) + 1 / _LARGEST_SINGLE
    return bool(sizes.max() < _LARGEST_SINGLE and is_apart.all())


def _passes(points: Array, kind: type) -> Iterator[tuple[Array, bool]]:
    """The widest gap after each point that rounding could explain, from loose to tight."""
    sizes = np.maximum(np.abs(points[:-1]), np.abs(points[1:]))
    precision, scale = float(np.finfo(kind).eps), _scale(points, kind)
    for narrowed in range(math.ceil(-math.log(precision, _NARROWING))):
        yield _tolerance(kind) * np.maximum(sizes, scale / _NARROWING**narrowed), True
    yield _LAST_BITS * precision * sizes, False


def _plainest(alike: list[float], kind: type, anchors: dict[float, Value]) -> Value:
    """An exact result if there is one, else the simplest number that rounding could have turned into these."""
    for point in alike:
        if point in anchors:
            return anchors[point]
    point = min(alike, key=lambda point: (not _is_deliberate(point, kind), len(str(kind(point)))))
    if not _is_deliberate(point, kind):
        return _simplified(point, kind)
    return int(point) if point.is_integer() and abs(point) < 2**53 else exact_value(kind(point))


def _simplified(point: float, kind: type) -> Value:
    """A short decimal or a simple fraction that differs only in the last bits, else the point as it prints."""
    limits = np.finfo(kind)
    reach = _LAST_BITS * float(limits.eps) * abs(point)
    short = float(f"{point:.{limits.precision // 2 + 1}g}")
    if abs(short - point) <= reach:
        return exact_value(short)
    denominator = _best_denominator(point, float(limits.eps) ** -0.25)  # so small that few fit by chance
    numerator = round(point * denominator)
    if abs(numerator / denominator - point) <= reach:
        return normal(Fraction(numerator, denominator))
    return exact_value(kind(point))


def _best_denominator(point: float, most: float) -> int:
    """Of the last convergent of its continued fraction. `Fraction.limit_denominator` is far slower."""
    earlier, denominator, rest = 0, 1, point % 1
    while rest * most >= 1:
        whole, rest = divmod(1 / rest, 1)
        if whole * denominator + earlier > most:
            break
        earlier, denominator = denominator, int(whole) * denominator + earlier
    return denominator
