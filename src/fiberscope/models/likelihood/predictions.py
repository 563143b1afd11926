"""A model's predicted probabilities, in any of the accepted shapes, checked."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np

from fiberscope.models.likelihood.backends import Tensor, backend_of
from fiberscope.task.concepts import Concepts
from fiberscope.util.arrays import Array, numbered_states
from fiberscope.util.errors import TaskError, listing

Scale: TypeAlias = Literal["probabilities", "logs", "logits"]

_JOINT = "for joint predictions"
_TOLERANCE = 1e-3
_HALF_PRECISION_TOLERANCE = 2e-2


class Predictions:
    """Either `columns`, one distribution for each concept, or `joint`, one over the states. Logits become logs."""

    def __init__(self, given: Any, concepts: Concepts, scale: Scale) -> None:
        self._given, self._concepts, self._scale = given, concepts, scale
        self.are_logs = scale != "probabilities"
        self.joint: Tensor | None = None
        self.columns: list[Tensor] = []
        self._is_one_array = hasattr(given, "shape")
        if not self._is_one_array and not (isinstance(given, Mapping | list | tuple) and given):
            raise TaskError(f"predictions: expected an array, a list of arrays or a dict of arrays, got {given!r}")
        first = given if self._is_one_array else next(iter(given.values() if isinstance(given, Mapping) else given))
        self.backend = backend_of(first)
        if self._is_one_array:
            self._read_array(given)
        else:
            self._read_named(given if isinstance(given, Mapping) else self._named(given))

    def __len__(self) -> int:
        return int((self.columns[0] if self.joint is None else self.joint).shape[0])

    def likeliest_states(self) -> Array:
        if self.joint is None:
            return np.column_stack([self.backend.to_host(column).argmax(axis=1) for column in self.columns])
        return numbered_states(self.backend.to_host(self.joint).argmax(axis=1), self._concepts.sizes)

    def marginal(self, concept: int) -> Array:
        """The probabilities of a concept's values, on the host."""
        if self.joint is None:
            return self._plain(self.columns[concept])
        sizes = self._concepts.sizes
        return np.asarray(
            self._plain(self.joint).reshape(len(self), math.prod(sizes[:concept]), sizes[concept], -1).sum((1, 3))
        )

    def _plain(self, values: Tensor) -> Array:
        host = self.backend.to_host(values)
        return np.asarray(np.exp(host)) if self.are_logs else host

    def shaped_like(self, columns: Sequence[Tensor]) -> Any:
        """Other per-concept predictions, in the shape in which these were given."""
        xp, given = self.backend.xp, self._given
        if self._is_one_array:
            return self._like(xp.stack(list(columns), 1), given)
        if not isinstance(given, Mapping):
            return list(map(self._like, columns, given))
        stacks = {name: [columns[member] for member in self._concepts.select(name)] for name in given}
        return {
            name: self._like(xp.stack(stack, 1) if name in self._concepts.arrays else stack[0], given[name])
            for name, stack in stacks.items()
        }

    def _like(self, values: Tensor, given: Any) -> Tensor:
        if values.ndim == np.ndim(given):
            return values
        return values[..., 1] - values[..., 0] if self.are_logs else values[..., 1]

    def _both_values(self, second: Any) -> Tensor:
        """Distributions over two values, from the probability or the logit of the second."""
        second = self._floats(second)
        return self.backend.xp.stack([self.backend.xp.zeros_like(second) if self.are_logs else 1 - second, second], -1)

    def _floats(self, given: Any) -> Tensor:
        try:
            values = self.backend.floats(given)
        except (TypeError, ValueError):
            values = None
        if values is None or (isinstance(values, np.ndarray) and values.dtype.kind != "f"):
            raise TaskError("predictions: expected an array of real numbers")
        return values

    def _read_array(self, given: Tensor) -> None:
        shape = tuple(given.shape)
        shapes = _shapes(self._concepts.sizes, self._scale == "logs")
        if shape[1:] not in shapes:
            options = (f"(examples, {', '.join(map(str, s))}) {use}" for s, use in shapes.items() if s[0] < 2**63)
            expected = ", or ".join([*options, "one array per concept"])
            raise TaskError(f"predictions have the shape {shape}; expected {expected}")
        if shapes[shape[1:]] is _JOINT:
            self.joint = self._checked(given, ["the states"])
            return
        if len(shape) == 2:
            given = self._both_values(given)
        self.columns = self.backend.unstack(self._checked(given, self._concepts.names))

    def _named(self, given: Sequence[Any]) -> dict[str, Any]:
        names = self._concepts.names
        if len(given) != len(names):
            raise TaskError(f"predictions: expected one array for each of {len(names)} concepts, got {len(given)}")
        return dict(zip(names, given, strict=True))

    def _read_named(self, given: Mapping[str, Any]) -> None:
        concepts = self._concepts
        columns: dict[int, Tensor] = {}
        for name, values in given.items():
            members = concepts.select(name)
            is_array = name in concepts.arrays
            shape, wanted = (
                tuple(self._floats(values).shape),
                (len(members), concepts.sizes[members[0]])[not is_array :],
            )
            if shape and (*shape[1:], 2) == wanted and self._scale != "logs":
                values = self._both_values(values)
            elif shape[1:] != wanted:
                expected = ", ".join(map(str, wanted))
                raise TaskError(f"predictions for {name} have the shape {shape}; expected (examples, {expected})")
            if any(member in columns for member in members):
                raise TaskError(f"predictions for {name} are given twice")
            values = self._checked(values, [concepts.names[member] for member in members])
            columns |= dict(zip(members, self.backend.unstack(values) if is_array else [values], strict=True))
        if missing := [name for member, name in enumerate(concepts.names) if member not in columns]:
            raise TaskError(f"predictions for {listing(missing)} are missing")
        self.columns = [columns[member] for member in range(len(concepts))]
        if len(set(map(len, self.columns))) > 1:
            raise TaskError(f"predictions: the concepts have {listing(map(str, set(map(len, self.columns))))} examples")

    def _checked(self, given: Any, names: Sequence[str]) -> Tensor:
        """The last axis holds distributions, and the one before it, if it is not the first, runs through `names`."""
        values = self._floats(given)
        values = self.backend.log_softmax(values) if self._scale == "logits" else values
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


def scale_of(log: bool) -> Scale:
    return "logs" if log else "probabilities"


@lru_cache(maxsize=64)
def _shapes(sizes: tuple[int, ...], are_logs: bool) -> dict[tuple[int, ...], str]:
    """What one array can hold for an example, by its shape."""
    shapes: dict[tuple[int, ...], str] = {(math.prod(sizes),): _JOINT}
    if len(set(sizes)) == 1:
        shapes[len(sizes), sizes[0]] = "for one distribution per concept"
    if set(sizes) == {2} and not are_logs:
        shapes[(len(sizes),)] = "for each concept's second value alone"
    return shapes
