"""What is known of a group so far. It is filled step by step, so a time-out keeps what was found."""

from dataclasses import dataclass, field

from fiberscope.results.numbers import Count
from fiberscope.results.symmetries import Fiber, Generator, Orbit


@dataclass
class Description:
    order: Count
    structure: str | None = None
    generators: list[Generator] = field(default_factory=list)
    orbits: list[Orbit] = field(default_factory=list)
    complete: bool = False
    fibers: list[Fiber] = field(default_factory=list)
    fiber_count: Count | None = None
