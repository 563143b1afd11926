"""Evaluates a circuit on all states at once, with a bit for each state."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from fiberscope.formats.programs.circuit import CircuitGate, GroundCircuit
from fiberscope.formats.programs.outcomes import certain
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.tabulate import diagram_over
from fiberscope.util.arrays import Array, mask_of


def outcomes_by_masks(circuit: GroundCircuit, answers: Mapping[Value, int], space: StateSpace) -> Diagram:
    """The answers whose literals hold, on each state."""
    masks = _Masks(circuit, space)
    codes = np.zeros(masks.states, dtype=np.intp)
    held: list[tuple[Value, ...]] = [()]
    in_order = sorted(answers, key=lambda answer: abs(answers[answer]))
    for answer, mask in zip(in_order, masks.of([answers[answer] for answer in in_order]), strict=True):
        states = np.flatnonzero(masks.flags(mask))
        earlier, position = np.unique(codes[states], return_inverse=True)
        codes[states] = len(held) + position
        held += [(*held[code], answer) for code in earlier.tolist()]
    return diagram_over(space.concepts.leaves(), codes, held).map(certain)


class _Masks:
    def __init__(self, circuit: GroundCircuit, space: StateSpace) -> None:
        self._circuit, self._space = circuit, space
        self.states = math.prod(space.concepts.sizes)
        self._everywhere = (1 << self.states) - 1
        self._masks: dict[int, int] = {}

    def of(self, roots: Sequence[int]) -> Iterator[int]:
        """The masks of these literals, which come in the order of their gates. Each is dropped after its last use."""
        numbers = self._circuit.below(roots)
        last_use = {number: number for number in numbers}
        last_use |= {abs(part): number for number in numbers for part in self._circuit.gates[number].inputs}
        waiting = list(reversed(roots))
        for number in numbers:
            gate = self._circuit.gates[number]
            self._masks[number] = self._evaluate(gate)
            while waiting and abs(waiting[-1]) == number:
                yield self._mask(waiting.pop())
            for part in {number, *map(abs, gate.inputs)}:
                if last_use[part] == number:
                    del self._masks[part]

    def flags(self, mask: int) -> Array:
        packed = np.frombuffer(mask.to_bytes(self.states // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, count=self.states, bitorder="little").view(bool)

    def _mask(self, literal: int) -> int:
        return self._masks[literal] if literal > 0 else self._everywhere ^ self._masks[-literal]

    def _evaluate(self, gate: CircuitGate) -> int:
        inputs = map(self._mask, gate.inputs)
        if gate.kind == "all":
            return reduce(operator.and_, inputs, self._everywhere)
        if gate.kind == "any":
            return reduce(operator.or_, inputs)
        if gate.kind == "at_least":
            bound, *weights = gate.numbers
            total = sum(np.int64(weight) * self.flags(mask) for weight, mask in zip(weights, inputs, strict=True))
            return mask_of(np.asarray(total >= bound))
        variable, value = gate.numbers
        position, sizes = self._space.positions[variable], self._space.concepts.sizes
        flags = np.zeros((math.prod(sizes[:position]), sizes[position], math.prod(sizes[position + 1 :])), dtype=bool)
        flags[:, value] = True
        return mask_of(flags.ravel())
