"""Counts that stay factored, and carry what is proven about them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from fiberscope.results.estimates import Estimate

Key = TypeVar("Key", int, tuple[int, int])

MAX_DIGITS = 1000
_HALF_LOG_TAU = math.log(math.tau) / 2
_LARGEST_EXPANDED = 600  # larger factorials are past MAX_DIGITS

_SMALL_PRIMES = [n for n in range(2, 1000) if all(n % factor for factor in range(2, math.isqrt(n) + 1))]


def digits_of(number: int) -> str:
    """Decimal text, also past the length at which `str` refuses."""
    return format(Decimal(number), "f")


@dataclass(frozen=True)
class Product:
    """A positive integer as (base, exponent) pairs. Small primes are split off; what is left of a base stays whole."""

    powers: tuple[tuple[int, int], ...] = ()
    factorials: tuple[tuple[tuple[int, int], int], ...] = ()  # ((n, k), exponent), for an n!/k! too long to write

    @staticmethod
    def of(number: int) -> "Product":
        return Product.of_powers([(number, 1)])

    @staticmethod
    def of_powers(powers: Iterable[tuple[int, int]]) -> "Product":
        split: Counter[int] = Counter()
        for base, exponent in _collect((int(base), exponent) for base, exponent in powers):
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
        return Product.of_choices((n, n, times) for n, times in factorials)

    @staticmethod
    def of_choices(choices: Iterable[tuple[int, int, int]]) -> "Product":
        """For each (n, m, exponent): the ways to give m items different images out of n."""
        given = _collect(((int(n), int(n - m)), times) for n, m, times in choices)
        small = ((f, times) for (n, k), times in given if n - k <= _LARGEST_EXPANDED for f in range(k + 1, n + 1))
        large = tuple(((n, k), times) for (n, k), times in given if n - k > _LARGEST_EXPANDED)
        return Product(Product.of_powers(small).powers, large)

    @staticmethod
    def of_all(factors: Iterable[tuple["Product", int]]) -> "Product":
        """Each factor to its power."""
        factors = list(factors)
        return Product(
            _collect((base, own * times) for factor, times in factors for base, own in factor.powers),
            _collect((ends, own * times) for factor, times in factors for ends, own in factor.factorials),
        )

    def __mul__(self, other: "Product") -> "Product":
        return Product.of_all([(self, 1), (other, 1)])

    @property
    def is_one(self) -> bool:
        return not (self.powers or self.factorials)

    @cached_property
    def log2(self) -> float:
        """Infinite where even the logarithm is past the range of a float."""
        try:
            terms = [float(times * _log_of_choices(*ends)) / math.log(2) for ends, times in self.factorials]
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
        bases = [(digits_of(base), times) for base, times in self.powers]
        bases += [
            (f"({digits_of(n)}!/{digits_of(k)}!)" if k > 1 else f"{digits_of(n)}!", t) for (n, k), t in self.factorials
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
        log10 = sum(terms + [times * _log_of_choices(*ends) / Decimal(10).ln() for ends, times in self.factorials])
        return power_of_ten_text(Decimal(log10))


def power_of_ten_text(exponent: Decimal) -> str:
    if exponent < 10**9:
        mantissa, carry = f"{10 ** float(exponent % 1):.2e}".split("e")
        return f"{mantissa}e{int(exponent) + int(carry)}"
    return f"10^({exponent:.3e})".replace("+", "")


def _collect(pairs: Iterable[tuple[Key, int]]) -> tuple[tuple[Key, int], ...]:
    totals: Counter[Key] = Counter()
    for key, times in pairs:
        totals[key] += int(times)
    return tuple(sorted((+totals).items()))


def _log_of_choices(n: int, k: int) -> Decimal:
    """ln(n!/k!) by Stirling's series, arranged so that nothing cancels when n and k are huge and close."""
    if k <= _LARGEST_EXPANDED:
        return n * Decimal(math.log(n) - 1) + Decimal(
            math.log(n) / 2 + _HALF_LOG_TAU + 1 / (12 * n) - math.lgamma(k + 1)
        )
    ratio = Decimal(n - k) / k
    growth = (1 + ratio).ln() if ratio > 1e-12 else ratio
    return (k + Decimal("0.5")) * growth + (n - k) * Decimal(math.log(n) - 1) + Decimal(1 / (12 * n) - 1 / (12 * k))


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
    estimate: Estimate | None = field(default=None, compare=False)

    @staticmethod
    def exactly(number: Product) -> "Count":
        return Count(number, number)

    def __mul__(self, other: "Count") -> "Count":
        estimate = self.estimate.shifted(other.lower_log2) if self.estimate and other.exact else None
        return Count(self.lower * other.lower, self.upper * other.upper, estimate)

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
