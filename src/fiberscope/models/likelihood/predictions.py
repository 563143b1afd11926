"""A model's predicted probabilities, in any of the accepted shapes, checked."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fiberscope.models.likelihood.backends import Tensor, backend_of, is_tensor
from fiberscope.task.adapters.objects import comes_from
from fiberscope.task.concepts import Concepts
from fiberscope.util.arrays import Array, numbered_states
from fiberscope.util.errors import TaskError, listing

Scale: TypeAlias = Literal["probabilities", "logs", "logits"]

_JOINT = "for joint predictions"
_STACKED = "for one distribution per concept"
_SECOND_VALUES = "for each concept's second value alone"
_SIDE_BY_SIDE = "for the distributions side by side"
_COMPACT = "for the same with one column for a concept of two values"

# Reading one column of a wide array loads its neighbours too, so they are kept for their turn.
_COLUMNS_AT_ONCE = 16
_ROWS_AT_ONCE = 4096
_TOLERANCE = 1e-3
_HALF_PRECISION_TOLERANCE = 2e-2


class _Block(NamedTuple):
    """The numbers for concepts of one size, as given: by example, concept and value, or for the second value alone."""

    members: Sequence[int]
    values: Tensor


class Predictions:
    """Either `columns`, one distribution for each concept, or `joint`, one over the states. Logits become logs.

    The shape is checked at once, and the numbers when they are first used. `marginal` and `likeliest` look at one
    concept alone, so a million rows are never copied whole.
    """

    def __init__(self, given: Any, concepts: Concepts, scale: Scale) -> None:
        given = _unwrapped(given, concepts)
        self._given, self._concepts, self.scale = given, concepts, scale
        self.are_logs = scale != "probabilities"
        self._layout: str | None = None  # of one array
        self._band: tuple[int, Array] = -1, np.empty(0)  # the columns from this concept on, stored as rows
        if hasattr(given, "shape"):
            self.backend = backend_of(given)
            self._blocks = self._split_array(given)
        elif isinstance(given, Mapping | list | tuple) and given:
            named = given if isinstance(given, Mapping) else self._named(given)
            self.backend = backend_of(next(iter(named.values())))
            self._blocks = self._split_named(named)
        else:
            raise TaskError(f"predictions: expected an array, a list of arrays or a dict of arrays, got {given!r}")

    def __len__(self) -> int:
        return int((self._given if self._layout else self._blocks[0].values).shape[0])

    @cached_property
    def joint(self) -> Tensor | None:
        return self._checked(self._given, ["the states"]) if self._layout is _JOINT else None

    @cached_property
    def columns(self) -> list[Tensor]:
        unstacked = list(map(self.backend.unstack, self._by_block))
        if len(unstacked) == 1:
            return unstacked[0]
        by_concept: dict[int, Tensor] = {}
        for block, columns in zip(self._blocks, unstacked, strict=True):
            by_concept.update(zip(block.members, columns, strict=True))
        return [by_concept[concept] for concept in range(len(by_concept))]

    @property
    def stack_or_columns(self) -> list[Tensor]:
        """All concepts as one array, if they came so. Taking it apart would cost time, both ways."""
        return self._by_block if len(self._blocks) == 1 else self.columns

    @cached_property
    def _by_block(self) -> list[Tensor]:
        return list(map(self._distributions, self._blocks))

    def likeliest_states(self) -> Array:
        if self.joint is None:
            return np.column_stack([self.likeliest(concept) for concept in range(len(self._concepts))])
        return numbered_states(self.backend.to_host(self.joint).argmax(axis=1), self._concepts.sizes)

    def likeliest(self, concept: int) -> Array:
        """A concept's likeliest value in each example."""
        if (second := self._one_column(concept)) is not None:
            return np.asarray(second > (0 if self.are_logs else 0.5))
        return np.asarray(self.marginal(concept).argmax(axis=1))

    def confidence(self, concept: int) -> Array:
        """The probability of that value."""
        if (second := self._one_column(concept)) is not None:
            return np.asarray(1 / (1 + np.exp(-abs(second))) if self.are_logs else np.maximum(second, 1 - second))
        return np.asarray(self.marginal(concept).max(axis=1))

    def _one_column(self, concept: int) -> Array | None:
        """The scores of a concept's second value, if they come alone and are in order. `marginal` says what is not."""
        if self.joint is not None or (second := self.as_given(concept)).ndim > 1:
            return None
        second = np.ascontiguousarray(second)
        low, high = (-np.inf, np.finfo(second.dtype).max) if self.are_logs else (0, 1)
        return second if not len(second) or low <= second.min() <= second.max() <= high else None

    def marginal(self, concept: int, rows: Array | slice = slice(None)) -> Array:
        """The probabilities of a concept's values, on the host."""
        if self.joint is None:
            return self._plain(self._distribution(concept, rows))
        sizes, joint = self._concepts.sizes, self._plain(self.joint[rows])
        return np.asarray(joint.reshape(len(joint), math.prod(sizes[:concept]), sizes[concept], -1).sum((1, 3)))

    def log_marginal(self, concept: int, rows: Array) -> Array:
        """Their logarithms, which keep large logits apart where the probabilities round to 0 and 1."""
        if self.joint is None and self.are_logs:
            return self.backend.to_host(self._distribution(concept, rows))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.marginal(concept, rows).astype(float)))

    def _distribution(self, concept: int, rows: Array | slice) -> Tensor:
        values, place = self._places[concept]
        return self._distributions(_Block([concept], values[rows, place][:, None]))[:, 0]

    def as_given(self, concept: int) -> Array:
        """A concept's own numbers on the host, unless they are joint: a column for each value, or the second's."""
        values, place = self._places[concept]
        if values.ndim > 2 or values.shape[1] < _COLUMNS_AT_ONCE:
            return self.backend.to_host(self._floats(values[:, place]))
        if concept - place % _COLUMNS_AT_ONCE != self._band[0]:
            start = place - place % _COLUMNS_AT_ONCE
            band = self.backend.to_host(self._floats(values[:, start : start + _COLUMNS_AT_ONCE]))
            self._band = concept - place % _COLUMNS_AT_ONCE, _transposed(band)
        return np.asarray(self._band[1][place % _COLUMNS_AT_ONCE])

    @property
    def is_stacked(self) -> bool:
        """Whether they came as one array by example, concept and value."""
        return self._layout is _STACKED

    @cached_property
    def _places(self) -> dict[int, tuple[Tensor, int]]:
        return {member: (block.values, k) for block in self._blocks for k, member in enumerate(block.members)}

    def _plain(self, values: Tensor) -> Array:
        host = self.backend.to_host(values)
        return np.asarray(np.exp(host)) if self.are_logs else host

    def shaped_like(self, columns: Sequence[Tensor]) -> Any:
        """Other per-concept predictions, in the shape in which these were given."""
        xp, given = self.backend.xp, self._given
        parts = [self._like(columns, block) for block in self._blocks]
        if self._layout is _STACKED:
            return parts[0]
        if self._layout:
            return xp.concatenate([part.reshape(len(part), math.prod(part.shape[1:])) for part in parts], 1)
        originals = given.values() if isinstance(given, Mapping) else given
        parts = [part.reshape(tuple(np.shape(original))) for part, original in zip(parts, originals, strict=True)]
        return dict(zip(given, parts, strict=True)) if isinstance(given, Mapping) else parts

    def _like(self, columns: Sequence[Tensor], block: _Block) -> Tensor:
        values = self.backend.xp.stack([columns[member] for member in block.members], 1)
        if block.values.ndim == 3:
            return values
        return values[..., 1] - values[..., 0] if self.are_logs else values[..., 1]

    def _distributions(self, block: _Block) -> Tensor:
        values, xp = block.values, self.backend.xp
        if values.ndim == 2:
            second = self._floats(values)
            values = xp.stack([xp.zeros_like(second) if self.are_logs else 1 - second, second], -1)
        return self._checked(values, [self._concepts.names[member] for member in block.members])

    def _floats(self, given: Any) -> Tensor:
        try:
            values = self.backend.floats(given)
        except (TypeError, ValueError):
            values = None
        if values is None or (isinstance(values, np.ndarray) and values.dtype.kind != "f"):
            raise TaskError("predictions: expected an array of real numbers")
        return values

    def _array(self, given: Any) -> Tensor:
        """An array of the right kind keeps its type, which tells how finely its numbers are rounded."""
        is_array = isinstance(given, np.ndarray) or is_tensor(given)
        return given if is_array and backend_of(given) is self.backend else self._floats(given)

    def _split_array(self, given: Tensor) -> list[_Block]:
        shape, sizes = tuple(given.shape), self._concepts.sizes
        layouts = _layouts(sizes, self.scale == "logs")
        if shape[1:] not in layouts:
            options = (f"(examples, {', '.join(map(str, s))}) {use}" for s, use in layouts.items() if s[0] < 2**63)
            expected = ", or ".join([*options, "one array per concept"])
            raise TaskError(f"predictions have the shape {shape}; expected {expected}")
        self._layout, given = layouts[shape[1:]], self._array(given)
        if self._layout is _JOINT:
            return []
        if self._layout in (_STACKED, _SECOND_VALUES):
            return [_Block(range(len(sizes)), given)]
        blocks, start = [], 0
        for size, run in groupby(range(len(sizes)), sizes.__getitem__):
            members, each = list(run), () if size == 2 and self._layout is _COMPACT else (size,)
            end = start + len(members) * math.prod(each)
            blocks.append(_Block(members, given[:, start:end].reshape(shape[0], len(members), *each)))
            start = end
        return blocks

    def _named(self, given: Sequence[Any]) -> dict[str, Any]:
        names = self._concepts.names
        if len(given) != len(names):
            raise TaskError(f"predictions: expected one array for each of {len(names)} concepts, got {len(given)}")
        return dict(zip(names, given, strict=True))

    def _split_named(self, given: Mapping[str, Any]) -> list[_Block]:
        blocks, seen = [], set[int]()
        for name, values in given.items():
            blocks.append(self._block(name, self._array(values)))
            if not seen.isdisjoint(blocks[-1].members):
                raise TaskError(f"predictions for {name} are given twice")
            seen.update(blocks[-1].members)
        if missing := [name for member, name in enumerate(self._concepts.names) if member not in seen]:
            raise TaskError(f"predictions for {listing(missing)} are missing")
        if len(lengths := {len(block.values) for block in blocks}) > 1:
            raise TaskError(f"predictions: the concepts have {listing(map(str, sorted(lengths)))} examples")
        return blocks

    def _block(self, name: str, values: Tensor) -> _Block:
        members, shape = self._concepts.select(name), tuple(values.shape)
        size = self._concepts.sizes[members[0]]
        leading = (len(members),) if name in self._concepts.arrays else ()
        if shape and shape[1:] == (*leading, size):
            return _Block(members, values.reshape(shape[0], len(members), size))
        if shape and size == 2 and self.scale != "logs" and shape[1:] in (leading, (*leading, 1)):
            return _Block(members, values.reshape(shape[0], len(members)))
        expected = ", ".join(map(str, (*leading, size)))
        raise TaskError(f"predictions for {name} have the shape {shape}; expected (examples, {expected})")

    def _checked(self, given: Any, names: Sequence[str]) -> Tensor:
        """The last axis holds distributions, and the one before it, if it is not the first, runs through `names`."""
        values = self._floats(given)
        values = self.backend.log_softmax(values) if self.scale == "logits" else values
        host = self.backend.to_host(values)
        if not host.size:
            return values
        host = np.exp(np.minimum(host, 1)) if self.are_logs else host
        tolerance = _HALF_PRECISION_TOLERANCE if getattr(given, "itemsize", 8) == 2 else _TOLERANCE
        rows = host.reshape(-1, host.shape[-1])
        totals = rows @ np.ones(rows.shape[1], dtype=rows.dtype)  # far faster than `sum` on short rows
        if abs(totals - 1).max() <= tolerance and rows.min() >= 0:
            return values
        row = int((~(abs(totals - 1) <= tolerance) | (rows.min(axis=1) < 0)).argmax())
        fault = "include a negative number" if rows[row].min() < 0 else f"sum to {totals[row]:.6g}, not 1"
        advice = "take log_softmax of logits" if self.are_logs else "take softmax of logits or of logarithms"
        place = f"example {row // len(names)} (counted from 0), {names[row % len(names)]}"
        if not np.isfinite(totals[row]):
            raise TaskError(f"predictions: {place}: the numbers include NaN or infinity")
        raise TaskError(f"predictions: {place}: the probabilities {fault}; {advice}")


def _transposed(band: Array) -> Array:
    """In pieces that fit the processor's cache."""
    columns = np.empty(band.shape[::-1], dtype=band.dtype)
    for start in range(0, len(band), _ROWS_AT_ONCE):
        columns[:, start : start + _ROWS_AT_ONCE] = band[start : start + _ROWS_AT_ONCE].T
    return columns


def _unwrapped(given: Any, concepts: Concepts) -> Any:
    """PyC's annotated tensor names its columns, so it may have them in another order, and the labels too."""
    if not comes_from("torch_concepts", given):
        return given
    names = tuple(given.annotation.labels)
    if names != concepts.names and set(names) >= set(concepts.names):
        return {name: given[name].tensor for name in concepts.names}
    return given.tensor


def scale_of(log: bool) -> Scale:
    return "logs" if log else "probabilities"


@lru_cache(maxsize=64)
def _layouts(sizes: tuple[int, ...], are_logs: bool) -> dict[tuple[int, ...], str]:
    """What one array can hold for an example, by its shape. Where two layouts have one shape, the earlier counts."""
    layouts: dict[tuple[int, ...], str] = {(math.prod(sizes),): _JOINT}
    if len(set(sizes)) == 1:
        layouts[len(sizes), sizes[0]] = _STACKED
    if set(sizes) == {2} and not are_logs:
        layouts[(len(sizes),)] = _SECOND_VALUES
    layouts.setdefault((sum(sizes),), _SIDE_BY_SIDE)
    if not are_logs:
        layouts.setdefault((sum(sizes) - sizes.count(2),), _COMPACT)
    return layouts
