"""The parts of a diagnosis that measure how a model uses its concepts."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ConceptLeak:
    """The scores of `output` tell more about the true `concept` than its own true value does."""

    output: str
    concept: str
    share: float  # of that concept's entropy


@dataclass(frozen=True)
class Leakage:
    """Estimates, as shares of an entropy. `found` is None without scores, or without labels and true concepts."""

    found: bool | None = None  # whether some concept's scores tell more about the label than its true value does
    label: float | None = None  # the mean of `by_concept`
    by_concept: Mapping[str, float] = field(default_factory=dict)
    leaking: tuple[str, ...] = ()  # the concepts for which chance does not explain it, worst first
    between_concepts: float | None = None  # the mean over all ordered pairs
    pairs: tuple[ConceptLeak, ...] = ()  # the worst of those that chance does not explain
    rows: int = 0  # that the estimates rest on


@dataclass(frozen=True)
class OutputMatrix:
    """For each output and each true concept, the share of the concept's entropy that the predicted value explains."""

    concepts: tuple[str, ...]
    shares: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Intervention:
    corrected: int  # concepts in each row, chosen at random
    label_accuracy: float
