"""What `--check` and `assert_identifiable` demand. A pass rests only on what the user stated or the data bears out."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import NamedTuple

from fiberscope.results.findings import CountResult
from fiberscope.results.numbers import Count
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.util.errors import TaskError
from fiberscope.util.phrases import names_text, plural

_OUTCOMES = {True: "passed", False: "failed", None: "undecided, which is no pass"}


class _Demand(NamedTuple):
    is_met: bool | None  # None while the bounds allow both answers
    text: str  # for a user whose check it stops


@dataclass(frozen=True)
class Gate:
    on_support: bool = False
    max_shortcuts: int = 0
    max_disagreement: float = 0

    def __post_init__(self) -> None:
        if type(self.max_shortcuts) is not int or self.max_shortcuts < 0:
            raise TaskError(f"the number of shortcuts to allow must be a whole number, got {self.max_shortcuts!r}")
        share = self.max_disagreement
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= share <= 1:
            raise TaskError(f"the disagreement to allow is a share of the rows, from 0 to 1, as in 0.05; got {share!r}")

    def passes(self, result: CountResult) -> bool | None:
        """None if no demand is refuted, but not all are proven."""
        answers = {demand.is_met for demand in self._demands(result)}
        if False in answers:
            return False
        return None if None in answers else True

    def outcome(self, result: CountResult) -> str:
        """The answer in words, with each demand that gave it."""
        passes = self.passes(result)
        if passes:
            reasons = [f"it demands {self._allowed}.", *self._limits(result)]
        else:
            first, *others = (demand.text for demand in self._demands(result) if demand.is_met is passes)
            reasons = [first, *(f"Also, {text}" for text in others)]
        return f"Check {_OUTCOMES[passes]}: {' '.join(reasons)}"

    @property
    def _allowed(self) -> str:
        number = f"at most {plural(self.max_shortcuts, 'shortcut')}" if self.max_shortcuts else "no shortcut"
        return f"{number} on the observed states" if self.on_support else number

    def _demands(self, result: CountResult) -> Iterator[_Demand]:
        check, is_within = result.label_check, self._is_within(result)
        if check:
            yield self._agreement(check)
        if is_within is False:
            yield _Demand(False, f"it demands {self._allowed}, but {self._excess(result)}")
            return
        yield _Demand(is_within, f"it demands {self._allowed}.")
        if check and (recount := result.on_agreeing_rows) is not None:
            rows = f"the {plural(check.agreeing_rows, 'row')} whose recorded labels bear out the rules"
            yield _Demand(self._is_within(recount), f"it demands {self._allowed} even with only {rows}.")
        if (recount := result.on_true_examples) is not None:
            advice = "If it sees false ones too, say so with --examples all."
            text = f"it demands {self._allowed} even if training sees only true examples. {advice}"
            yield _Demand(self._is_within(recount), text)
        for doubt in result.assumptions.doubts:
            yield _Demand(None, f"the task rests on something that nobody stated. {doubt}")

    def _judged(self, result: CountResult) -> Count:
        return result.admissible_on_support if self.on_support else result.admissible

    def _excess(self, result: CountResult) -> str:
        count = self._judged(result)
        found = f"the task has {count.value - 1:,}" if count.value and count.lower.is_short else "the task has more"
        if result.identifiable_on_support:
            return f"{found} beyond the data. --on-support judges the observed states alone."
        return f"{found}."

    def _limits(self, result: CountResult) -> Iterator[str]:
        """What a pass leaves untested."""
        if names := result.assumptions.unrecorded_labels:
            yield f"The data has no label column for {names_text(names)}, so the rules were not checked against it."
        if self.on_support and (recount := result.on_agreeing_rows) is not None:
            observed, confirmed = (own.assumptions.observed_states.value or 0 for own in (result, recount))
            if confirmed < observed:
                lost = plural(observed - confirmed, "state")
                yield f"That leaves out {lost} whose recorded labels are wrong or missing."

    def _is_within(self, result: CountResult) -> bool | None:
        count = self._judged(result)
        fewest, most = count.lower.value, count.upper.value  # None if too large to write
        if fewest is None or fewest - 1 > self.max_shortcuts:
            return False
        return True if most is not None and most - 1 <= self.max_shortcuts else None

    def _agreement(self, check: LabelCheck) -> _Demand:
        if check.disagreeing_rows > Fraction(str(self.max_disagreement)) * check.rows:
            rows = f"{check.disagreeing_rows:,} of {plural(check.rows, 'row')}"
            allowed = f"{100 * float(self.max_disagreement):g}%" if self.max_disagreement else "none"
            text = f"the recorded labels contradict the rules on {rows}, and --max-disagreement allows {allowed}."
            return _Demand(False, text)
        return _Demand(check.agreeing_rows > 0, "no row records all its labels as the rules give them.")
