"""The labels as polynomials of degree at most 2, in the residue that each slot's class stands for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.expressions.expression import Expr, postorder
from fiberscope.util.arrays import Array
from fiberscope.util.errors import OutOfReach, TooLarge

_LARGEST_MODULUS = 2048


class Polynomial(NamedTuple):
    """Without its constant, which no map changes."""

    linear: Array  # a coefficient for each slot
    products: dict[tuple[int, int], int]  # and for pairs of different slots

    def on(self, residues: Array) -> Array:
        """`residues` has a line for each row and a column for each slot."""
        products = (times * residues[:, one] * residues[:, other] for (one, other), times in self.products.items())
        return np.asarray(residues @ self.linear + sum(products))


class Polynomials:
    """Raises OutOfReach if the labels are not of this kind."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.modulus: int = space.labels[0].op.parameters[0]  # type: ignore[union-attr]
        if self.modulus > _LARGEST_MODULUS:
            raise TooLarge(f"the modulus is over {_LARGEST_MODULUS:,}")
        leaves: list[list[Expr]] = [[] for _ in space.heads]
        for part in postorder(space.labels):
            if part.variable is not None:
                leaves[space.head_of_slot[part.variable]].append(part)
        # For each head, the residue of each class.
        self.residues = [self._common_base(own, len(space.points_of(head))) for head, own in enumerate(leaves)]
        self.labels = list(map(self._polynomial, space.labels))
        self.in_products = sorted({slot for label in self.labels for pair in label.products for slot in pair})
        self.alike = self._like_slots() if space.architecture.wired else []

    @property
    def all_factors_interact(self) -> bool:
        """Whether no product is merely a sum of what its two slots add alone."""
        steps = [math.gcd(*self.residues[head].tolist()) for head in self._space.head_of_slot]
        products = (product for label in self.labels for product in label.products.items())
        return all(times * steps[one] * steps[other] % self.modulus for (one, other), times in products)

    def _like_slots(self) -> list[int]:
        """The largest set of slots that enter every label alike, and in no product.

        The residue of a slot that no label reads is always 0. So it is given their coefficients, and joins them.
        """
        lone = [slot for slot in range(len(self._space.slots)) if slot not in self.in_products]
        roles = {slot: [label.linear[slot] for label in self.labels] for slot in lone if self.residues[slot].any()}
        usual = max(roles.values(), key=list(roles.values()).count, default=[0] * len(self.labels))
        alike = [slot for slot in lone if roles.get(slot, usual) == usual]
        for label, coefficient in zip(self.labels, usual, strict=True):
            label.linear[alike] = coefficient
        return alike

    def _common_base(self, leaves: Sequence[Expr], classes: int) -> Array:
        """The changes of one leaf, such that those of all others are multiples of them."""
        if not leaves:
            return np.zeros(classes, dtype=np.int64)
        changes = list({own.tobytes(): own for own in map(self._changes, leaves)}.values())
        for base in changes:
            if all(self._multiple(own, base) is not None for own in changes):
                return base
        raise OutOfReach("the terms of a head are not multiples of one")

    def _changes(self, leaf: Expr) -> Array:
        if not all(type(value) is int for value in leaf.values):
            raise OutOfReach("a term is not a whole number")
        return np.array([(value - leaf.values[0]) % self.modulus for value in leaf.values])

    def _multiple(self, changes: Array, base: Array) -> int | None:
        first = int(base.astype(bool).argmax())
        fitting = np.flatnonzero(np.arange(self.modulus) * base[first] % self.modulus == changes[first])
        return next((times for times in fitting.tolist() if (times * base % self.modulus == changes).all()), None)

    def _affine(self, leaf: Expr) -> tuple[int, int, int]:
        """Its slot, and the slope and intercept at which it follows that slot's residue."""
        (slot,) = leaf.variables
        slope = self._multiple(self._changes(leaf), self.residues[self._space.head_of_slot[slot]])
        assert slope is not None
        return slot, slope, leaf.values[0] % self.modulus

    def _polynomial(self, label: Expr) -> Polynomial:
        modulus, linear = self.modulus, np.zeros(len(self._space.slots), dtype=np.int64)
        products: dict[tuple[int, int], int] = {}
        for term in (term for term in label.operands if not term.is_constant):
            if term.op is None:
                slot, slope, _ = self._affine(term)
                linear[slot] += slope
                continue
            scale = math.prod(part.values[0] for part in term.operands if part.is_constant) % modulus
            (one, a, b), (other, c, d) = sorted(self._affine(part) for part in term.operands if not part.is_constant)
            linear[[one, other]] += [scale * a * d, scale * b * c]
            products[one, other] = (products.get((one, other), 0) + scale * a * c) % modulus
        return Polynomial(linear % modulus, {pair: times for pair, times in products.items() if times})
