"""Multi-valued decision diagrams, stored and combined a whole level at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.evaluate import Column
from fiberscope.logic.expressions.operators import Operator, Value
from fiberscope.util.arrays import Array, group_rows, renumber
from fiberscope.util.clock import check_time
from fiberscope.util.errors import NO_DIAGRAM, SMALLER_RULES, TooLarge


@dataclass(frozen=True, eq=False)
class Diagram:
    """`layers[k][node, value]` is the node reached on reading `variables[k]`; the root is node 0.

    The last layer leads to positions in `values`. Every node is reachable, no two nodes of a layer are the same
    function, and a variable that never matters has no layer.
    """

    variables: tuple[int, ...]
    layers: tuple[Array, ...]
    values: tuple[Value, ...]

    @cached_property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    @cached_property
    def level_of(self) -> dict[int, int]:
        return {variable: level for level, variable in enumerate(self.variables)}

    def width(self, level: int) -> int:
        return len(self.layers[level]) if level < len(self.layers) else len(self.values)

    def evaluate(self, rows: Array) -> Column:
        nodes = np.zeros(len(rows), dtype=np.intp)
        for variable, layer in zip(self.variables, self.layers, strict=True):
            nodes = layer.take(nodes * layer.shape[1] + rows[:, variable])  # far quicker than two indices
        return Column(nodes, self.values)

    def map(self, function: Callable[[Value], Value]) -> "Diagram":
        return reduced(self.variables, self.layers, *ops.number_values(map(function, self.values)))

    def keep_values(self, kept: Mapping[int, Sequence[int]]) -> "Diagram":
        """Keep one value of each class of interchangeable values."""
        layers = (layer.take(kept[own], axis=1) for own, layer in zip(self.variables, self.layers, strict=True))
        return Diagram(self.variables, tuple(layers), self.values)

    def is_invariant(self, permutations: Mapping[int, Array]) -> bool:
        """Whether permuting the values of these variables leaves the function as it is."""
        levels = [self.level_of[variable] for variable in permutations if variable in self.level_of]
        if not levels:
            return True
        image = np.arange(self.width(min(levels)))
        for level in range(min(levels), max(levels) + 1):
            layer = self.layers[level]
            mapped = layer[image][:, permutations.get(self.variables[level], slice(None))]
            image = np.empty(self.width(level + 1), dtype=np.intp)
            image[layer] = mapped
            if (image[layer] != mapped).any():
                return False
        return bool((image == np.arange(len(image))).all())


def reduced(
    variables: Sequence[int], layers: Sequence[Array], codes: Array, values: tuple[Value, ...], clean: int = 0
) -> Diagram:
    """Merge equal nodes, bottom up. `codes` gives the value of each node under the last layer.

    The first `clean` layers come unchanged from a reduced diagram, so they stay unless nodes merge below them.
    """
    kept_variables: list[int] = []
    kept_layers: list[Array] = []
    level = len(layers)
    while level:
        level -= 1
        layer = codes[layers[level]]
        if level < clean and codes.max() + 1 == len(codes):
            kept_variables += variables[level::-1]
            kept_layers += [layer, *layers[:level][::-1]]
            break
        if (layer == layer[:, :1]).all():
            codes = layer[:, 0]
            continue
        if len(layer) > 1:
            first, codes = group_rows(layer)
            layer = layer[first]
        else:
            codes = np.zeros(1, dtype=np.intp)
        kept_variables.append(variables[level])
        kept_layers.append(layer)
    return Diagram(tuple(kept_variables[::-1]), tuple(kept_layers[::-1]), values)


@dataclass
class EntryBudget:
    """The work that one compilation may still do, in table entries."""

    entries: int

    def spend(self, entries: int) -> None:
        check_time()
        self.entries -= entries
        if self.entries < 0:
            raise TooLarge(NO_DIAGRAM, SMALLER_RULES)


_ENTRIES_PER_VALUE = 12  # applying an operator in Python costs about this many table entries
_ENTRIES_PER_LEVEL = 100  # and so does the smallest level


def combine(op: Operator, left: Diagram, right: Diagram, rank: Mapping[int, int], budget: EntryBudget) -> Diagram:
    """The diagram of `op(left, right)`. Both follow the variable order `rank`."""
    # Levels of `left` above all of `right` need no pairing: appending a variable costs one level.
    top = rank[right.variables[0]] if right.variables else len(rank)
    on_left = len(left.variables)
    while on_left and rank[left.variables[on_left - 1]] >= top:
        on_left -= 1
    clean, on_right = on_left, 0
    below = sorted({*left.variables[clean:], *right.variables}, key=rank.__getitem__)
    layers = list(left.layers[:clean])
    pairs, stride = np.arange(left.width(clean)), 1
    for variable in below:
        lefts, rights = np.divmod(pairs, stride)
        in_left = left.variables[on_left : on_left + 1] == (variable,)
        in_right = right.variables[on_right : on_right + 1] == (variable,)
        width = (left.layers[on_left] if in_left else right.layers[on_right]).shape[1]
        budget.spend(max(len(pairs) * width, _ENTRIES_PER_LEVEL))
        lefts = left.layers[on_left][lefts] if in_left else lefts[:, None]
        rights = right.layers[on_right][rights] if in_right else rights[:, None]
        on_left, on_right = on_left + in_left, on_right + in_right
        stride = right.width(on_right)
        pairs, layer = renumber(lefts * stride + rights, left.width(on_left) * stride)
        layers.append(layer)
    budget.spend(len(pairs) * (1 if ops.for_arrays(op, left.values, right.values) else _ENTRIES_PER_VALUE))
    codes, values = ops.outcomes(op, left.values, right.values, pairs)
    return reduced((*left.variables[:clean], *below), layers, codes, values, clean)
