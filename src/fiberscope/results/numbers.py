"""Counts that stay factored, and carry what is proven about them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

MAX_DIGITS = 1000
_LARGEST_EXPANDED = 600  # larger factorials are past MAX_DIGITS

_SMALL_PRIMES = [n for n in range(2, 1000) if all(n % factor for factor in range(2, math.isqrt(n) + 1))]


def digits_of(number: int) -> str:
    """Decimal text, also past the length at which `str` refuses."""
    return format(Decimal(number), "f")


@dataclass(frozen=True)
class Product:
    """A positive integer as (base, exponent) pairs. Small primes are split off; what is left of a base stays whole."""

    powers: tuple[tuple[int, int], ...] = ()
    factorials: tuple[tuple[int, int], ...] = ()  # (n, exponent), where n! alone is too long to write out

    @staticmethod
    def of(number: int) -> "Product":
        return Product.of_powers([(number, 1)])

    @staticmethod
    def of_powers(powers: Iterable[tuple[int, int]]) -> "Product":
        split: Counter[int] = Counter()
        for base, exponent in _collect(powers):
            if base < 1:
                raise AssertionError("a count includes the identity, so it is at least 1")
            for prime in _SMALL_PRIMES:
                if prime * prime > base:
                    break
                base, times = _divide_out(base, prime)
                split[prime] += times * exponent
            split[base] += exponent
        return Product(tuple(sorted((base, exponent) for base, exponent in split.items() if base > 1 and exponent)))

    @staticmethod
    def of_factorials(factorials: Iterable[tuple[int, int]]) -> "Product":
        given = _collect(factorials)
        small = ((factor, times) for n, times in given if n <= _LARGEST_EXPANDED for factor in range(2, n + 1))
        return Product(Product.of_powers(small).powers, tuple(pair for pair in given if pair[0] > _LARGEST_EXPANDED))

    def __mul__(self, other: "Product") -> "Product":
        return Product(_collect(self.powers + other.powers), _collect(self.factorials + other.factorials))

    @property
    def is_one(self) -> bool:
        return not (self.powers or self.factorials)

    @cached_property
    def log2(self) -> float:
        """Infinite where even the logarithm is past the range of a float."""
        try:
            terms = [times * math.lgamma(n + 1) / math.log(2) for n, times in self.factorials]
            return math.fsum([*terms, *(times * math.log2(base) for base, times in self.powers)])
        except OverflowError:
            return math.inf

    @cached_property
    def value(self) -> int | None:
        """None above MAX_DIGITS digits."""
        if self.factorials or self.log2 > 4 * MAX_DIGITS:
            return None
        number = math.prod(base**exponent for base, exponent in self.powers)
        return number if number < 10**MAX_DIGITS else None

    @property
    def expression(self) -> str:
        bases = [
            (digits_of(n) + mark, times)
            for mark, part in (("", self.powers), ("!", self.factorials))
            for n, times in part
        ]
        terms = (base if times == 1 else f"{base}^{digits_of(times)}" for base, times in bases)
        return " * ".join(terms) or "1"

    @property
    def is_short(self) -> bool:
        """Short enough to be read in full."""
        return self.log2 < 60

    def __str__(self) -> str:
        if self.is_short:
            return f"{self.value:,}"
        terms = [times * Decimal(math.log10(base)) for base, times in self.powers]
        log10 = sum(terms + [times * _log10_of_factorial(n) for n, times in self.factorials])
        if log10 < 10**9:
            mantissa, carry = f"{10 ** float(log10 % 1):.2e}".split("e")
            return f"{mantissa}e{int(log10) + int(carry)}"
        return f"10^({log10:.3e})".replace("+", "")


def _collect(pairs: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    totals: Counter[int] = Counter()
    for number, times in pairs:
        totals[int(number)] += int(times)
    return tuple(sorted((+totals).items()))


def _log10_of_factorial(n: int) -> Decimal:
    """Stirling's series, which is right to the digits shown for every n that stays a factorial."""
    return n * Decimal(math.log10(n) - math.log10(math.e)) + Decimal((math.log10(n) + math.log10(math.tau)) / 2)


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
