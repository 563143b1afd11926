"""A model's predicted probabilities, in any of the accepted shapes, checked."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fiberscope.arrays import Array, numbered_states
from fiberscope.errors import TaskError, listing
from fiberscope.learn.backends import Tensor, backend_of
from fiberscope.task.concepts import Concepts

_JOINT = "for joint predictions"
_TOLERANCE = 1e-3
_HALF_PRECISION_TOLERANCE = 2e-2


class Predictions:
    """Either `columns`, one distribution for each concept, or `joint`, one over the states."""

    def __init__(self, given: Any, concepts: Concepts, are_logs: bool) -> None:
        self._given, self._concepts, self.are_logs = given, concepts, are_logs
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

    def shaped_like(self, columns: Sequence[Tensor]) -> Any:
        """Other per-concept predictions, in the shape in which these were given."""
        xp, given = self.backend.xp, self._given
        if self._is_one_array:
            return xp.stack(list(columns), 1) if len(given.shape) == 3 else xp.stack(list(columns), 1)[:, :, 1]
        if not isinstance(given, Mapping):
            return list(columns)
        stacks = {name: [columns[member] for member in self._concepts.select(name)] for name in given}
        return {
            name: xp.stack(stack, 1) if name in self._concepts.arrays else stack[0] for name, stack in stacks.items()
        }

    def _read_array(self, given: Tensor) -> None:
        shape = tuple(given.shape)
        shapes = _shapes(self._concepts.sizes, self.are_logs)
        if shape[1:] not in shapes:
            options = (f"(examples, {', '.join(map(str, s))}) {use}" for s, use in shapes.items() if s[0] < 2**63)
            expected = ", or ".join([*options, "one array per concept"])
            raise TaskError(f"predictions have the shape {shape}; expected {expected}")
        if shapes[shape[1:]] is _JOINT:
            self.joint = self._checked(given, ["the states"])
            return
        if len(shape) == 2:
            given = self.backend.xp.stack([1 - self.backend.floats(given), self.backend.floats(given)], 2)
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
            shape, wanted = tuple(np.shape(values)), (len(members), concepts.sizes[members[0]])[not is_array :]
            if shape[1:] != wanted:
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
        values = self.backend.floats(given)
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
        advice = (
            "take log_softmax of logits" if self.are_logs else "take softmax of logits; for logarithms pass log=True"
        )
        place = f"example {row // len(names)} (counted from 0), {names[row % len(names)]}"
        raise TaskError(f"predictions: {place}: the probabilities {fault}; {advice}")


@lru_cache(maxsize=64)
def _shapes(sizes: tuple[int, ...], are_logs: bool) -> dict[tuple[int, ...], str]:
    """What one array can hold for an example, by its shape."""
    shapes: dict[tuple[int, ...], str] = {(math.prod(sizes),): _JOINT}
    if len(set(sizes)) == 1:
        shapes[len(sizes), sizes[0]] = "for one distribution per concept"
    if set(sizes) == {2} and not are_logs:
        shapes[(len(sizes),)] = "for the probability of each concept's second value"
    return shapes
