"""A PyTorch module as a rule: it is run on hard concept values, a batch of states at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import UNDEFINED, Value, number_values
from fiberscope.logic.expressions.rounding import without_rounding
from fiberscope.logic.expressions.tabulate import count_states, diagram_over
from fiberscope.task.adapters.matrices import as_matrix, distinct_values, state_named
from fiberscope.task.adapters.symbols import Symbols
from fiberscope.util.arrays import Array, group_rows, numbered_states
from fiberscope.util.errors import TaskError, located, suggestion
from fiberscope.util.extras import require

_INPUTS = ["values", "one_hot", "binary_or_one_hot"]
_OUTPUTS = ["argmax", "logits", "probabilities", "values"]
_UNEVEN = "the module's output must have the same columns in every batch"
_NOISE = 1e-3  # fuzzy-logic layers keep their truth values about this far from 0 and 1


@dataclass(frozen=True, eq=False)
class ModuleRule:
    """A rule given by a PyTorch module, or by any function on batches of tensors.

    Args:
        module: takes a batch of states and returns a row of numbers for each.
        over: the concepts that it reads, in order; all of them by default.
        inputs: `"values"`, a column for each concept; `"one_hot"`, a column for each value; or `"binary_or_one_hot"`,
            one column for a Boolean concept and one-hot for the others. Needed unless every concept is Boolean.
        separate: pass one tensor for each concept, and not all the columns as one.
        output: the label is the `"argmax"` of the row; or each of its `"logits"` above 0; or each of its
            `"probabilities"` above 0.5; or its `"values"`, of which those that differ only by rounding are one.
            Needed unless the output is unambiguous.
        batch_size: states in each call.
    """

    module: Callable[..., object]
    _: KW_ONLY
    over: Sequence[str] | None = None
    inputs: str | None = None
    separate: bool = False
    output: str | None = None
    batch_size: int = 4096

    def tabulate(self, symbols: Symbols) -> Diagram:
        for key, given, known in (("inputs", self.inputs, _INPUTS), ("output", self.output, _OUTPUTS)):
            if given not in (None, *known):
                raise TaskError(f"{key}: {given!r} is not known. {suggestion(given, known)}")
        if not isinstance(self.batch_size, int) or self.batch_size < 1:
            raise TaskError(f"batch_size: expected a positive whole number, got {self.batch_size!r}")
        leaves = symbols.leaves(self.over)
        if self.inputs is None and not all(map(symbols.is_binary, leaves)):
            raise TaskError(f"say how the module takes its concepts: ModuleRule(module, inputs=...), one of {_INPUTS}")
        batches = self._run(leaves, count_states(leaves), symbols)
        if self.output == "values":
            return diagram_over(leaves, *_as_values([outputs for _, outputs in batches]))
        codes: list[Array] = []
        code_of: dict[Value, int] = {}
        for start, outputs in batches:
            batch, rows = distinct_values(self._decided(outputs, start, leaves))
            codes.append(np.array([code_of.setdefault(row, len(code_of)) for row in rows])[batch])
        return diagram_over(leaves, np.concatenate(codes), self._labels(list(code_of)))

    def _run(self, leaves: Sequence[Expr], states: int, symbols: Symbols) -> Iterator[tuple[int, Array]]:
        require("torch", "a PyTorch module")
        import torch

        module = self.module if isinstance(self.module, torch.nn.Module) else torch.nn.Identity()
        held = [*module.parameters(), *module.buffers()]
        like = next((tensor for tensor in held if tensor.is_floating_point()), torch.empty(0))
        codings = [torch.as_tensor(self._coding(part, symbols)).to(like) for part in leaves]
        for start in range(0, states, self.batch_size):
            numbers = np.arange(start, min(start + self.batch_size, states))
            rows = torch.as_tensor(numbered_states(numbers, list(map(len, codings))), device=like.device).long()
            parts = [coding[rows[:, place]] for place, coding in enumerate(codings)]
            tensors = parts if self.separate else [torch.cat(parts, dim=1)]
            with torch.no_grad(), _evaluating(module):
                outputs = self._call(tensors)
                # Noise would pass for labels that tell states apart.
                if not start and not np.allclose(self._call(tensors), outputs, atol=_NOISE):
                    raise TaskError("the module gives other outputs on a second run; turn off its dropout or sampling")
            yield start, outputs

    def _call(self, tensors: Sequence[Any]) -> Array:
        result: Any = self.module(*(tensor.clone() for tensor in tensors))
        with located("the module's output"):
            if not hasattr(result, "shape"):
                raise TaskError(f"expected one tensor, got {type(result).__name__}; wrap the module to pick it")
            is_coarse = str(getattr(result, "dtype", "")) == "torch.bfloat16"
            if self.output == "values" and is_coarse and result.frac().any():
                raise TaskError("bfloat16 has too few digits to tell rounding from labels; run the module in float32")
            if len(outputs := as_matrix(result)) != len(tensors[0]):
                raise TaskError(f"it has {len(outputs):,} rows for a batch of {len(tensors[0]):,} states")
        return outputs

    def _coding(self, concept: Expr, symbols: Symbols) -> Array:
        """A row of input for each value."""
        if self.inputs == "one_hot" or (self.inputs == "binary_or_one_hot" and not symbols.is_binary(concept)):
            return np.eye(len(concept.values))
        return np.array(range(len(concept.values)) if concept.range.text else concept.values, dtype=float)[:, None]

    def _decided(self, outputs: Array, start: int, leaves: Sequence[Expr]) -> Array:
        """Whole numbers in place of scores. The argmax of a row of zeros is -1."""

        def refuse(faulty: Array, cause: str) -> None:
            if (rows := faulty.reshape(len(outputs), -1).any(axis=1)).any():
                raise TaskError(f"on the state {state_named(start + int(rows.argmax()), leaves)}, the module {cause}")

        if self.output == "argmax":
            if outputs.shape[1] == 1:
                raise TaskError("the module gives one number per state, so pass output='logits' or 'probabilities'")
            is_empty = ~outputs.any(axis=1)
            refuse(((outputs == outputs.max(axis=1, keepdims=True)).sum(axis=1) > 1) & ~is_empty, "gives a tie")
            return np.where(is_empty, -1, outputs.argmax(axis=1))[:, None]
        if self.output == "probabilities":
            refuse((outputs < -_NOISE) | (outputs > 1 + _NOISE), "gives a number that is no probability")
        if self.output in ("logits", "probabilities"):
            threshold = 0 if self.output == "logits" else 0.5
            refuse(outputs == threshold, f"gives exactly {threshold}, which is neither true nor false")
            return np.asarray(outputs > threshold)
        if outputs.dtype.kind != "f":
            return outputs
        whole = np.rint(outputs)
        ask = f"gives scores; say how they become a label: ModuleRule(module, output=...), one of {_OUTPUTS}"
        refuse(np.abs(outputs - np.clip(whole, 0, 1)) > _NOISE, ask)
        return np.asarray(whole)

    def _labels(self, rows: list[Value]) -> list[Value]:
        if self.output == "argmax":
            return [UNDEFINED if row == -1 else row for row in rows]
        if len({len(row) if isinstance(row, tuple) else 1 for row in rows}) > 1:
            raise TaskError(_UNEVEN)
        if self.output or not all(
            isinstance(row, tuple) and row.count(0) + min(row.count(1), 1) == len(row) for row in rows
        ):
            return rows
        if not all(map(any, rows)):
            raise TaskError(
                "the module gives a single 1 on some states and only zeros on others. Pass output='argmax' if those "
                "states have no label, or output='probabilities' if each column is a label of its own"
            )
        return [row.index(1) for row in rows]


def _as_values(batches: list[Array]) -> tuple[Array, list[Value]]:
    """A code for each state, and the labels. Rounding is judged over all batches at once, a column at a time."""
    if len({outputs.shape[1] for outputs in batches}) > 1:
        raise TaskError(_UNEVEN)
    outputs = np.concatenate(batches)
    whole = np.rint(outputs) if outputs.dtype.kind == "f" else outputs
    # Where all round to one number, the small differences are the labels, and not the noise of a fuzzy layer.
    if outputs.dtype.kind != "f" or ((np.abs(outputs - whole) <= _NOISE).all() and (whole != whole[0]).any()):
        return distinct_values(whole)
    codes, values = np.empty(outputs.shape, dtype=np.intp), []
    for place, column in enumerate(outputs.T):
        distinct, positions = np.unique(column, return_inverse=True)
        merged, own = number_values(without_rounding(distinct))
        codes[:, place] = merged[positions]
        values.append(own)
    first, label_of = group_rows(codes)
    rows = [tuple(own[code] for own, code in zip(values, row, strict=True)) for row in codes[first].tolist()]
    return label_of, [row[0] for row in rows] if len(values) == 1 else list(rows)


@contextmanager
def _evaluating(whole: Any) -> Iterator[None]:
    """Dropout off and batch statistics frozen; then every part goes back to the mode that it was in."""
    modes = [(module, module.training) for module in whole.modules()]
    try:
        whole.eval()
        yield
    finally:
        for module, training in modes:
            module.training = training
