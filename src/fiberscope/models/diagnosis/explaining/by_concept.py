"""What each output does, from all the rows on which its concept is annotated.

An output is taken to give its own concept until the rows prove otherwise. Another table, another concept or the label
is named only if it wins on the rows where the two accounts differ. That is what tells a swap from a correlation:
correlated concepts agree on most rows, and those rows have no say.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import (
    DOUBT,
    STEADY,
    binomial_tail,
    exceeds,
    is_settled,
    is_unlikely,
    raises_doubt,
    stands_out,
)
from fiberscope.models.diagnosis.columns import CrossTables
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.results.diagnoses import ConceptFinding
from fiberscope.task.concepts import BLANK
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

# A named fault may come with this many times the noise. An output that is also a little weak is best described so.
_SLACK = 2
_LEAD_TO_MOVE = 2  # in an output that is proven to be at fault; one row may be noise
_PLENTY_OF_ROWS = 30  # a value with fewer borrows those of the other concepts that its head reads
_HEAD_START = 1.5  # errors, for a source whose own output is at fault: of two like concepts, it is the one that moved


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The output is `table` applied to the true value of `source`; or, without a source, to the row's label."""

    finding: ConceptFinding
    source: int | None
    table: Array
    values: tuple[int, ...] = ()  # the true values that are misread, or for `unknown` those with too few rows
    is_suspect: bool = False  # it is `unknown` because it errs too often, though in too few rows for a proof

    @property
    def is_at_fault(self) -> bool:
        return self.finding not in ("intended", "unknown")

    @property
    def is_named_fault(self) -> bool:
        return self.is_at_fault and self.finding != "weak"

    def on(self, true: Array, labels: Array) -> Array:
        """What it gives on rows with these true values and kinds of label; BLANK where those are, and on padding."""
        table = np.append(self.table, BLANK).astype(true.dtype)
        return np.asarray(table.take(labels if self.source is None else true[:, self.source]))


@dataclass(frozen=True)
class _Contest:
    """A challenger against the best account so far, on the rows where the two differ."""

    challenger: Behaviour
    rows: int
    won: int
    log_chance: float  # of so many wins by noise

    @property
    def is_clear(self) -> bool:
        return self.won > STEADY * self.rows


def behaviours_of(sample: Sample, outputs: Outputs, labels: RowLabels, noise: float) -> list[Behaviour]:
    search = _Search(sample, outputs, labels, noise)
    return [search.behaviour(concept) for concept in range(len(sample.sizes))]


class _Search:
    def __init__(self, sample: Sample, outputs: Outputs, labels: RowLabels, noise: float) -> None:
        self._sample, self._labels, self._noise = sample, labels, noise
        (self._true, self._predicted), self._sizes = outputs.real, outputs.real_sizes
        self._tests = sum(self._sizes) + len(self._sizes)
        self._confusions = outputs.confusions
        self._all_wrong, self._all_values = outputs.wrong_values
        self._own = [self._by_own_value(concept, counts) for concept, counts in enumerate(self._pooled_counts())]
        self._sources = CrossTables(list(self._true.T), self._sizes)

    def behaviour(self, concept: int) -> Behaviour:
        check_time()
        best, count = self._own[concept], len(self._sizes)
        if self._sample.task.concepts[concept].known:
            return Behaviour("intended", concept, best.table)
        if (contest := self._against_another_concept(concept, best)) is not None and contest.is_clear:
            if is_unlikely(contest.log_chance, count**2):
                best = contest.challenger
            elif best.finding == "intended" and is_unlikely(contest.log_chance, 1, DOUBT):
                best = replace(best, finding="unknown", is_suspect=True)
        contest = self._against_the_label(concept, best)
        if contest is None or not is_unlikely(contest.log_chance, count):
            return best
        if contest.is_clear:
            return contest.challenger
        # Where an example is unusual for its label, the output errs more than noise allows.
        return best if best.is_at_fault else replace(best, finding="weak", values=())

    def _pooled_counts(self) -> list[Array]:
        """Each confusion table, with the rows of all the concepts that one head reads where a value needs more.

        A value that is read worse than in the head's other concepts keeps its own rows.
        """
        counts = list(self._confusions)
        for head in self._sample.task.architecture.heads:
            if len(head.shape) > 1 or len(head.slots) == 1:
                continue
            together = np.sum([counts[concept] for (concept,) in head.slots], axis=0)
            commonest = together.argmax(axis=1)
            shared_rate = 1 - _agreeing(together, commonest) / np.maximum(together.sum(axis=1), 1)
            for (concept,) in head.slots:
                totals = counts[concept].sum(axis=1)
                against = totals - _agreeing(counts[concept], commonest)
                is_in_need = (totals < _PLENTY_OF_ROWS) | (against > self._noise * totals)
                borrows = is_in_need & ~raises_doubt(against, totals, np.maximum(shared_rate, self._noise))
                counts[concept] = np.where(borrows[:, None], together, counts[concept])
        return counts

    def _by_own_value(self, concept: int, counts: Array) -> Behaviour:
        identity, totals = np.arange(len(counts)), counts.sum(axis=1)
        if not self._errs_beyond(counts, identity, self._noise):
            return self._without_a_proven_fault(concept, counts)
        misread = tuple(np.flatnonzero(raises_doubt(totals - counts.diagonal(), totals, self._noise)).tolist())
        table, constant = _table_of(counts), np.full(len(counts), counts.sum(axis=0).argmax())
        has_a_lead = 2 * counts.max(axis=1) - totals >= _LEAD_TO_MOVE
        if has_a_lead.sum() > 1 and (table == constant)[has_a_lead].all():
            if not self._errs_beyond(counts, constant, self._noise):
                return Behaviour("constant", concept, constant, misread)
        elif (table != identity).any() and self._is_steady(counts, table, table != identity):
            return Behaviour("relabelled", concept, table, misread)
        return Behaviour("weak", concept, identity, misread)

    def _without_a_proven_fault(self, concept: int, counts: Array) -> Behaviour:
        """That no fault is proven does not make an output intended: its scores must not say otherwise."""
        totals, wrong = counts.sum(axis=1), counts.sum(axis=1) - counts.diagonal()
        is_suspect = self._is_suspect(wrong, totals)
        own = self._confusions[concept]
        is_suspect_overall = self._is_suspect(own.sum() - own.trace(), own.sum())
        is_suspect_overall |= raises_doubt(wrong.sum(), totals.sum(), self._noise)
        unsure = tuple(np.flatnonzero(is_suspect | self._lacks_rows(concept, counts)).tolist())
        finding: ConceptFinding = "unknown" if unsure or is_suspect_overall else "intended"
        return Behaviour(finding, concept, np.arange(len(counts)), unsure, bool(is_suspect.any() or is_suspect_overall))

    def _is_suspect(self, wrong: Array, totals: Array) -> Array:
        is_worse = stands_out(wrong, totals, self._all_wrong, self._all_values, self._noise, self._tests) & (wrong > 1)
        return np.asarray(is_worse | raises_doubt(wrong, totals, self._noise))

    def _lacks_rows(self, concept: int, counts: Array) -> Array:
        """The values that are not shown to be read as themselves, but for those that neither training nor rows miss."""
        totals, right = counts.sum(axis=1), counts.diagonal()
        trained = self._sample.training_values[concept][: len(counts)]
        is_all_there_is = (totals >= trained) & (trained < self._noise * trained.sum()) & (2 * right >= totals)
        is_beside_the_point = (trained == 0) & ((2 * right > totals) | (totals == 0))
        return np.asarray(~(is_settled(right, totals, self._noise) | is_all_there_is | is_beside_the_point))

    def _errs_beyond(self, counts: Array, table: Array, rate: float) -> bool:
        """On some value, or on all together."""
        totals = counts.sum(axis=1)
        wrong = totals - _agreeing(counts, table)
        return bool(exceeds(np.append(wrong, wrong.sum()), np.append(totals, totals.sum()), rate, self._tests).any())

    def _is_steady(self, counts: Array, table: Array, among: Array) -> bool:
        is_clear = _agreeing(counts, table)[among].sum() > STEADY * counts[among].sum()
        return bool(is_clear) and not self._errs_beyond(counts, table, self._loose_noise)

    @property
    def _loose_noise(self) -> float:
        return min(_SLACK * self._noise, 1 - STEADY)

    def _against_another_concept(self, concept: int, holder: Behaviour) -> _Contest | None:
        """The concept that predicts the output best, with a table paid for as in minimum description length."""
        size, sources = self._sizes[concept], self._sources
        stacked = sources.against(self._predicted[:, concept], size)
        by_value = stacked.sum(axis=1)
        rows = sources.sums(by_value)
        errors = (rows - sources.sums(stacked.max(axis=1))) * rows[concept] / np.maximum(rows, 1)
        log_tables = sources.sums((by_value > 0).astype(int)) * math.log(size)
        lengths = errors + log_tables / math.log(1 / self._noise - 1) - _HEAD_START * self._are_at_fault
        lengths[(rows == 0) | (np.arange(len(rows)) == concept)] = np.inf
        source = int(lengths.argmin())
        own_errors = rows[concept] - _agreeing(self._confusions[concept], holder.table).sum()
        if np.isinf(lengths[source]) or errors[source] >= own_errors:
            return None
        counts = sources.part(stacked, source)
        table, is_shown = _table_of(counts), counts.sum(axis=1) > 0
        if len(set(table[is_shown].tolist())) == 1 or not self._is_steady(counts, table, is_shown):
            return None
        contest = self._contest(concept, Behaviour("other_concept", source, table, holder.values), holder)
        # The table was chosen to fit, so the chance counts once for each that could have been.
        return replace(contest, log_chance=contest.log_chance + log_tables[source])

    @cached_property
    def _are_at_fault(self) -> Array:
        return np.array([behaviour.is_at_fault for behaviour in self._own])

    def _against_the_label(self, concept: int, holder: Behaviour) -> _Contest | None:
        """A win does not count if the label accounts badly for the rows as a whole."""
        usual = self._labels.usual_values(concept)
        if usual.min() == usual.max():
            return None
        contest = self._contest(concept, Behaviour("follows_label", None, usual, holder.values), holder)
        if contest.is_clear:
            expected, predicted = contest.challenger.on(self._true, self._labels.kinds), self._predicted[:, concept]
            is_wrong = (expected != predicted)[(expected != BLANK) & (predicted != BLANK)]
            if exceeds(is_wrong.sum(), len(is_wrong), self._loose_noise):
                return replace(contest, won=0)
        return contest

    def _contest(self, concept: int, challenger: Behaviour, holder: Behaviour) -> _Contest:
        new, old = (behaviour.on(self._true, self._labels.kinds) for behaviour in (challenger, holder))
        predicted, is_compared = self._predicted[:, concept], (new != BLANK) & (old != BLANK)
        differs = is_compared & (new != old)
        rows, won = int(np.count_nonzero(differs)), int(np.count_nonzero(differs & (predicted == new)))
        # An output that is noisy everywhere is noisy on these rows too.
        agreed = is_compared & ~differs
        elsewhere = int(np.count_nonzero(agreed & (predicted != old))) / max(int(np.count_nonzero(agreed)), 1)
        return _Contest(challenger, rows, won, float(binomial_tail(won, rows, max(self._noise, elsewhere))))


def _table_of(counts: Array) -> Array:
    """Each value's commonest reading where that has a lead. Otherwise the value itself, if that is still free."""
    commonest, values = counts.argmax(axis=1), np.arange(len(counts))
    has_a_lead = 2 * counts.max(axis=1) - counts.sum(axis=1) >= _LEAD_TO_MOVE
    is_taken = np.isin(values, commonest[has_a_lead]) & counts.any(axis=1)
    return np.where(has_a_lead | is_taken | (values >= counts.shape[1]), commonest, values)


def _agreeing(counts: Array, table: Array) -> Array:
    return np.asarray(counts[np.arange(len(counts)), table])
