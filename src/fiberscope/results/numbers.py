"""Counts that stay factored, and carry what is proven about them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

MAX_DIGITS = 1000

_SMALL_PRIMES = [n for n in range(2, 1000) if all(n % factor for factor in range(2, math.isqrt(n) + 1))]


def digits_of(number: int) -> str:
    """Decimal text, also past the length at which `str` refuses."""
    return format(Decimal(number), "f")


@dataclass(frozen=True)
class Product:
    """A positive integer as (base, exponent) pairs. Small primes are split off; what is left of a base stays whole."""

    powers: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def of(number: int) -> "Product":
        return Product.of_powers([(number, 1)])

    @staticmethod
    def of_powers(powers: Iterable[tuple[int, int]]) -> "Product":
        given: Counter[int] = Counter()
        for base, exponent in powers:
            given[int(base)] += int(exponent)
        split: Counter[int] = Counter()
        for base, exponent in (+given).items():
            if base < 1:
                raise AssertionError("a count includes the identity, so it is at least 1")
            for prime in _SMALL_PRIMES:
                if prime * prime > base:
                    break
                base, times = _divide_out(base, prime)
                split[prime] += times * exponent
            split[base] += exponent
        return Product(tuple(sorted((base, exponent) for base, exponent in split.items() if base > 1 and exponent)))

    def __mul__(self, other: "Product") -> "Product":
        return Product(tuple(sorted((Counter(dict(self.powers)) + Counter(dict(other.powers))).items())))

    @property
    def is_one(self) -> bool:
        return not self.powers

    @cached_property
    def log2(self) -> float:
        """Infinite where even the logarithm is past the range of a float."""
        try:
            return math.fsum(exponent * math.log2(base) for base, exponent in self.powers)
        except OverflowError:
            return math.inf

    @cached_property
    def value(self) -> int | None:
        """None above MAX_DIGITS digits."""
        if self.log2 > 4 * MAX_DIGITS:
            return None
        number = math.prod(base**exponent for base, exponent in self.powers)
        return number if number < 10**MAX_DIGITS else None

    @property
    def expression(self) -> str:
        terms = (digits_of(base) + ("" if times == 1 else f"^{digits_of(times)}") for base, times in self.powers)
        return " * ".join(terms) or "1"

    @property
    def is_short(self) -> bool:
        """Short enough to be read in full."""
        return self.log2 < 60

    def __str__(self) -> str:
        if self.is_short:
            return f"{self.value:,}"
        log10 = sum(Decimal(exponent) * Decimal(math.log10(base)) for base, exponent in self.powers)
        if log10 < 10**9:
            mantissa, carry = f"{10 ** float(log10 % 1):.2e}".split("e")
            return f"{mantissa}e{int(log10) + int(carry)}"
        return f"10^({log10:.3e})".replace("+", "")


def _divide_out(number: int, prime: int) -> tuple[int, int]:
    """Divides by repeated squares, since the exponent can be in the millions."""
    if number % prime:
        return number, 0
    number, squares = _divide_out(number // prime, prime * prime)
    return (number, 2 * squares + 1) if number % prime else (number // prime, 2 * squares + 2)


@dataclass(frozen=True, repr=False)
class Count:
    """A number of maps, between proven bounds. It is exact when they meet."""

    lower: Product
    upper: Product

    @staticmethod
    def exactly(number: Product) -> "Count":
        return Count(number, number)

    def __mul__(self, other: "Count") -> "Count":
        return Count(self.lower * other.lower, self.upper * other.upper)

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    @property
    def value(self) -> int | None:
        """The count; None if it is not exact or has more than 1,000 digits."""
        return self.lower.value if self.exact else None

    @property
    def log2(self) -> float | None:
        return self.lower.log2 if self.exact else None

    @property
    def lower_log2(self) -> float:
        return self.lower.log2

    @property
    def upper_log2(self) -> float:
        return self.upper.log2

    @property
    def expression(self) -> str | None:
        return self.lower.expression if self.exact else None

    @property
    def is_one(self) -> bool | None:
        """None while the bounds allow both answers, so that a time-out cannot pass for a verdict."""
        if not self.lower.is_one:
            return False
        return True if self.upper.is_one else None

    def __str__(self) -> str:
        return str(self.lower) if self.exact else f"between {self.lower} and {self.upper}"

    def __repr__(self) -> str:
        return f"<Count {self}>"
