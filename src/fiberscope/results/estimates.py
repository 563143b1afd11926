"""An estimate of a count that was out of reach. Unlike the bounds, it is not proven."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Estimate:
    log2: float
    lower_log2: float
    upper_log2: float
    confidence: float  # with which the interval is meant to hold the count
    seed: int
    width: int  # the partial maps that each run kept; the same width and seed give the same estimate

    def shifted(self, bits: float) -> "Estimate":
        return replace(
            self, log2=self.log2 + bits, lower_log2=self.lower_log2 + bits, upper_log2=self.upper_log2 + bits
        )
