"""From the rows to one of the five verdicts.

The identity is tested first, and only its rejection can accuse a model. A model at fault is then explained by the
plainest map that leaves nothing but noise, and that map is checked against the task. If there is no such map, the
verdict depends on whether the model's errors keep the labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import STEADY, exceeds
from fiberscope.models.diagnosis.explaining.by_concept import behaviours_of
from fiberscope.models.diagnosis.explaining.by_head import HeadFit
from fiberscope.models.diagnosis.explaining.by_label import against_other_rows, against_own_labels
from fiberscope.models.diagnosis.explaining.by_state import ENOUGH_STATES, StateFit
from fiberscope.models.diagnosis.explaining.coordination import coordinated_rows
from fiberscope.models.diagnosis.explaining.coverage import Coverage
from fiberscope.models.diagnosis.explaining.explanation import Explanation
from fiberscope.models.diagnosis.explaining.misreadings import Misreading, Misreadings, Pools
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.sample import Sample, has_joint_heads
from fiberscope.results.diagnoses import Verdict
from fiberscope.task.heads import Architecture, declare_heads
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

# Noise on the other concepts breaks the label of some rows with a harmless error, but hardly of more than these.
_HARM_BY_NOISE = 1 / 4

_BEYOND_THE_HEADS = "its errors are systematic and keep the labels of training, but the declared heads cannot make them"
_TOO_MANY_ERRORS = "it misreads concepts more often than noise allows"
_FAULT_OF_UNKNOWN_KIND = "it is not the intended one, but the rows do not show whether its errors break labels"


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    reason: str
    explanation: Explanation
    relabeling: Relabeling | None
    reading: tuple[Array, Array] | None = None  # a state and its image that show it
    row: int | None = None  # or a row that shows it, among all the rows


class Inquiry:
    """The tests of one model. Each is made when it is first needed."""

    def __init__(self, sample: Sample, outputs: Outputs, labels: RowLabels, noise: float) -> None:
        self.sample, self._outputs, self._labels, self._noise = sample, outputs, labels, noise
        self._heads = sample.task.architecture
        self._is_joint = has_joint_heads(sample.task)
        self.behaviours = behaviours_of(sample, outputs, labels, noise)
        self.coverage = Coverage(sample, outputs, labels, noise)
        self.pools = Pools(sample)

    @cached_property
    def plain(self) -> Misreadings:
        return Misreadings(self.pools, self.sample.true, self._noise)

    @cached_property
    def by_state(self) -> StateFit:
        return StateFit(self.pools, self.behaviours, self._labels.kinds[self.sample.rows], self.plain, self._noise)

    @cached_property
    def _unwired(self) -> HeadFit | None:
        """The declared heads with every concept in its own place; None if they are joint, or no row is whole."""
        if self._is_joint or not len(self.sample.true):
            return None
        return HeadFit(self.pools, self._heads, self._noise, range(len(self._heads.heads)))

    @cached_property
    def _declared(self) -> HeadFit | None:
        if self._unwired and self._heads.wired and self._departs_from_the_identity:
            return HeadFit(self.pools, self._heads, self._noise)
        return self._unwired

    @cached_property
    def _departs_from_the_identity(self) -> bool:
        has_misread_cell = self._unwired is not None and any(cells.any() for cells in self._unwired.is_misread)
        return has_misread_cell or bool(self.plain) or any(behaviour.is_at_fault for behaviour in self.behaviours)

    @cached_property
    def _coordinated(self) -> Array:
        return coordinated_rows(self._declared) if self._declared else np.empty(0, dtype=np.intp)

    def judge(self) -> Judgement:
        if not self._departs_from_the_identity and not len(self._coordinated):
            return self._with_labels(self._without_a_fault())
        for explanation in self._explanations():
            if explanation.explains(self.behaviours):
                return self._with_labels(self._of_a_map(explanation))
        return self._with_labels(self._without_a_map())

    def _without_a_fault(self) -> Judgement:
        explanation = self._unwired or self.by_state
        missing = self.coverage.what_is_missing(self.behaviours, self.plain, self._unwired)
        if missing is None:
            reason = "every concept is read as itself, up to noise"
            return Judgement("intended", reason, explanation, Relabeling.identity(self._heads))
        row = self._among_all(self.plain.doubtful_row)
        return Judgement("undetermined", missing, explanation, explanation.relabeling, row=row)

    def _explanations(self) -> Iterator[Explanation]:
        """The declared heads, then those that can express more, the plainest first."""
        if self._declared:
            if not len(self._coordinated) and not self._declared.split_cells():
                yield self._declared
            for architecture in _richer(self._heads, self.sample):
                fit = HeadFit(self.pools, architecture, self._noise)
                is_steady = fit.is_complete and not fit.split_cells() and not len(coordinated_rows(fit))
                if is_steady and fit.relabeling and fit.relabeling.size:
                    yield fit
        # The identity would explain nothing: it only spreads a fault of the heads too thin to be seen.
        if len(self.by_state.exceptions) or any(behaviour.is_named_fault for behaviour in self.behaviours):
            yield self.by_state

    def _of_a_map(self, explanation: Explanation) -> Judgement:
        if (reading := explanation.refutation()) is not None:
            return Judgement("not_optimal", self._why_refuted(*reading), explanation, explanation.relabeling, reading)
        admissible = explanation.admissible_map()
        found = Judgement("undetermined", _FAULT_OF_UNKNOWN_KIND, explanation, admissible or explanation.relabeling)
        found = replace(found, row=self._row_that_follows(explanation))
        if not self._is_within_the_heads(explanation):
            return replace(found, verdict="outside_architecture", reason=_BEYOND_THE_HEADS)
        if admissible is None:
            return found
        return replace(
            found, verdict="shortcut", reason="it misreads concepts in a way that no label in training shows"
        )

    def _why_refuted(self, state: Array, image: Array) -> str:
        task = self.sample.task
        if task.label_layer == "fixed" and any(
            label.on(state.tolist()) != label.on(image.tolist()) for label in task.labels
        ):
            return "it misreads concepts in a way that gives wrong labels"
        causes = ["goes against concept labels"] if task.supervised_concepts or task.annotations else []
        if task.distinguished:
            causes.append("makes examples look alike that it must tell apart")
        return f"it misreads concepts in a way that {' or '.join(causes) or 'breaks a constraint'}"

    def _is_within_the_heads(self, explanation: Explanation) -> bool:
        if self._is_joint or explanation is self._declared:
            return True
        if explanation is not self.by_state or self.by_state.by_concept is None:
            return False
        try:  # rows that are annotated in part can show a map of the declared heads that the whole rows do not
            Map(self.sample.task, Map.of(self.sample.task.concepts, self.by_state.by_concept))
        except TaskError:
            return False
        return True

    def _row_that_follows(self, explanation: Explanation) -> int | None:
        """A row that the map changes, and as free of noise as there is. One that training sees comes first."""
        sample = self.sample
        rows = np.flatnonzero((explanation.expected != sample.true).any(axis=1))
        if not len(rows):
            return None
        rows = rows[np.argsort(explanation.misreadings.is_wrong[rows], kind="stable")[:ENOUGH_STATES]]
        strays = (sample.predicted[rows] != explanation.expected[rows]).sum(axis=1)
        return self._among_all(rows[np.lexsort((~sample.is_observed[rows], strays))[0]])

    def _without_a_map(self) -> Judgement:
        """The model has no steady reading of something."""
        explanation = self._declared or self.by_state
        found = Judgement("not_optimal", _TOO_MANY_ERRORS, explanation, explanation.relabeling)
        groups = self._error_groups()
        if not groups:
            return found
        found = replace(found, row=self._plainest(groups[0].rows))
        unclear = replace(found, verdict="undetermined", reason=_FAULT_OF_UNKNOWN_KIND)
        kept = self._keep_the_labels(groups)
        for group, is_kept in zip(groups, kept, strict=True):
            if is_kept.mean() < STEADY and exceeds((~is_kept).sum(), len(is_kept), _HARM_BY_NOISE):
                row = self._plainest(group.rows[~is_kept])
                return replace(found, reason=f"{_TOO_MANY_ERRORS}, and that breaks labels", row=row)
        if self.sample.task.label_layer == "learned" and self._are_in_training(groups):
            return unclear if self._may_be_a_map() else found
        if any(is_kept.mean() < STEADY for is_kept in kept):
            return unclear
        found = replace(found, row=self._plainest(groups[0].rows[kept[0]]))
        if self._declared and (len(self._coordinated) or self._declared.misreadings.is_uneven):
            return replace(found, verdict="outside_architecture", reason=_BEYOND_THE_HEADS)
        if self._is_joint and self.coverage.unshown_share >= self._noise and len(self.sample.states) < ENOUGH_STATES:
            return unclear
        reason = "it misreads concepts, not always alike, in ways that no label in training shows"
        return replace(found, verdict="shortcut", reason=reason)

    def _error_groups(self) -> list[Misreading]:
        """The rows of each proven fault."""
        sample, groups = self.sample, self.plain.found + self.plain.in_training
        if not groups and self._declared:
            groups = self._declared.split_cells()
        for concept, behaviour in enumerate(self.behaviours):
            if behaviour.is_at_fault and not groups:
                rows = np.flatnonzero(sample.predicted[:, concept] != sample.true[:, concept])
                groups += [Misreading.of("all", concept, rows, len(sample.true))] if len(rows) else []
        if len(self._coordinated):
            groups.insert(0, Misreading.of("all", None, self._coordinated, len(sample.true)))
        return groups

    def _keep_the_labels(self, groups: Sequence[Misreading]) -> list[Array]:
        """For each group and row. Noise on the concepts that are not at fault is not held against the row."""
        sample = self.sample
        rows = np.unique(np.concatenate([group.rows for group in groups]))
        is_at_fault = np.isin(np.arange(len(sample.sizes)), [g.concept for g in groups if g.concept is not None])
        is_kept = sample.is_harmless(sample.predicted[rows], rows)
        if is_at_fault.any():
            is_kept |= sample.is_harmless(np.where(is_at_fault, sample.predicted[rows], sample.true[rows]), rows)
        return [is_kept[np.searchsorted(rows, group.rows)] for group in groups]

    def _are_in_training(self, groups: Sequence[Misreading]) -> bool:
        is_seen = self.sample.is_observed | self._labels.is_off_the_table[self.sample.rows]
        return any(is_seen[group.rows].mean() > 1 - STEADY for group in groups)

    def _may_be_a_map(self) -> bool:
        """Whether a few states are each read in one way, though in too few rows to prove any of them."""
        sample = self.sample
        if len(sample.states) >= ENOUGH_STATES:
            return False
        readings = sample.commonest_readings(np.arange(len(sample.states)))
        return not Misreadings(self.pools, readings[sample.state_of], self._noise)

    def _with_labels(self, found: Judgement) -> Judgement:
        """No verdict stands against the labels."""
        if found.verdict == "not_optimal":
            return found
        sample, labels, noise = self.sample, self._labels, self._noise
        misreads = found.verdict in ("shortcut", "outside_architecture")
        objections = [against_own_labels(sample, labels, noise, in_training_only=misreads)]
        if not misreads:
            objections.append(against_other_rows(sample, self._outputs, labels, noise))
        for objection in sorted(filter(None, objections), key=lambda own: not own.is_proven):
            if objection.is_proven:
                return replace(found, verdict="not_optimal", reason=objection.reason, reading=None, row=objection.row)
            if found.verdict == "intended":
                return replace(found, verdict="undetermined", reason=objection.reason, row=objection.row)
        return found

    def _plainest(self, rows: Array) -> int | None:
        """The one with the fewest errors, among all the rows."""
        return self._among_all(rows[(self.sample.predicted[rows] != self.sample.true[rows]).sum(axis=1).argmin()])

    def _among_all(self, row: int | None) -> int | None:
        return None if row is None else int(self.sample.rows[row])


def _richer(declared: Architecture, sample: Sample) -> Iterator[Architecture]:
    concepts = sample.task.concepts
    slots = [slot for head in declared.heads if not head.known for slot in head.slots]
    is_by_concept = len(slots) == len(concepts.predicted)
    if any(len(head.slots) > 1 for head in declared.heads):
        apart = [[[concepts.names[member] for member in slot]] for slot in slots]
        yield declare_heads("factorized" if is_by_concept else apart, concepts)
    if is_by_concept and not declared.wired and not concepts.lengths:
        permuted = declare_heads("permuted", concepts)
        if permuted.wired:
            yield permuted
