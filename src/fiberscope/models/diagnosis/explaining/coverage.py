"""Whether rows that show no fault are enough to call a model intended."""

import math
from collections.abc import Sequence

import numpy as np

from fiberscope.models.diagnosis.chance import lead_needed
from fiberscope.models.diagnosis.columns import positions_among
from fiberscope.models.diagnosis.explaining.by_concept import Behaviour
from fiberscope.models.diagnosis.explaining.by_head import HeadFit
from fiberscope.models.diagnosis.explaining.misreadings import Misreadings
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.task.concepts import BLANK
from fiberscope.util.arrays import Array
from fiberscope.util.phrases import names_text

# A state with this part of `noise` as its share of training is common: it needs rows of its own.
_COMMON = 1 / 4
_STANDARD_DEVIATIONS = 3
_MOST_STATES_TO_SHOW = 100_000  # nobody annotates rows for nine in ten of more


class Coverage:
    def __init__(self, sample: Sample, outputs: Outputs, labels: RowLabels, noise: float) -> None:
        self._sample, self._noise = sample, noise
        wrong, values = outputs.wrong_values
        self._error_rate = wrong / max(values, 1)
        by_class = self._shown_by_class(labels)
        # Those of the rows' states that training sees, and that have no other rows to speak for them.
        self._stand_alone = sample.state_is_observed & ~np.append(by_class, False)[sample.training_places]
        shown = int(sample.state_weights[self._stand_alone].sum() + sample.training.weights[by_class].sum())
        self.unshown_share = (sample.training_size - shown) / sample.training_size

    def _shown_by_class(self, labels: RowLabels) -> Array:
        """An image whose own attributes are in no row of a class table still shows the row of its class."""
        sample, data = self._sample, self._sample.task.data
        if data is None or not labels.is_off_the_table.any():
            return np.zeros(len(sample.training.rows), dtype=bool)
        kinds = np.full(len(sample.training.rows), BLANK)
        kinds[positions_among(sample.training.rows, data.rows, sample.sizes)] = labels.training_kinds
        is_whole_class = np.bincount(kinds - BLANK)[kinds - BLANK] == 1
        return np.asarray(np.isin(kinds, labels.kinds[labels.is_off_the_table]) & is_whole_class)

    def what_is_missing(self, behaviours: Sequence[Behaviour], plain: Misreadings, fit: HeadFit | None) -> str | None:
        """`plain` tests the identity, and `fit` is that of the declared heads unless they are joint."""
        concepts = self._sample.task.concepts
        unknown = [name for name, own in zip(concepts.names, behaviours, strict=True) if own.finding == "unknown"]
        if suspects := [name for name, own in zip(concepts.names, behaviours, strict=True) if own.is_suspect]:
            return f"more errors than noise allows show in {names_text(suspects, 4)}, but in too few rows to be sure"
        if self._error_rate > self._noise:
            return f"{self._error_rate:.1%} of the concept values are wrong, in too few rows to tell it from noise"
        if unknown:
            return f"no fault shows, but there are too few rows to judge {names_text(unknown, 4)}"
        if plain.doubtful_row is not None or (fit and fit.has_doubtful_cell):
            return "some combinations are misread more often than others, in too few rows to tell it from noise"
        if fit and self._has_every_cell(fit) and (self.unshown_share < self._noise or self._sample_will_do()):
            return None
        if self.unshown_share >= self._noise:
            share = _percent(self.unshown_share)
            return f"no fault shows, but {share} of training is on combinations of concept values that no row has"
        common = self._common_states()
        thin = common[self._sample.state_sizes[common] < lead_needed(self._noise)]
        thin_share = int(self._sample.state_weights[thin].sum()) / self._sample.training_size
        if self.unshown_share + thin_share >= self._noise or self._is_read_as_another(common, plain):
            return "no fault shows, but some combinations that are common in training have too few rows"
        return None

    def _has_every_cell(self, fit: HeadFit) -> bool:
        """The findings vouch for the cells of one concept."""
        heads = zip(fit.votes, fit.settled, fit.is_needed, fit.needed, strict=True)
        return all(
            len(votes.head.shape) == 1 or (settled & is_needed).sum() == len(needed)
            for votes, settled, is_needed, needed in heads
        )

    def _sample_will_do(self) -> bool:
        """Whether the rows are a fair sample of a task that gives no training data, and has too many states to show.

        Heads that see one slot each read new states as they read these. In a fair sample, the states with one row are
        as large a share as those with none (Good and Turing).
        """
        task = self._sample.task
        if task.data is not None:
            return False
        if task.concepts.has_any_length:  # the states are endless, and none is said to be common
            return True
        if self._sample.training_size <= _MOST_STATES_TO_SHOW:
            return False
        sizes = self._sample.state_sizes[self._sample.state_is_observed]
        once, twice = int((sizes == 1).sum()), int((sizes == 2).sum())
        estimate = once + _STANDARD_DEVIATIONS * math.sqrt(once + 2 * twice)
        return len(sizes) > 0 and self.unshown_share < self._noise + estimate / int(sizes.sum())

    def _common_states(self) -> Array:
        weights = self._sample.state_weights * self._stand_alone
        if weights.max(initial=0).item() / self._sample.training_size < _COMMON * self._noise:
            return np.empty(0, dtype=np.intp)
        return np.flatnonzero(weights >= _COMMON * self._noise * self._sample.training_size)

    def _is_read_as_another(self, states: Array, plain: Misreadings) -> bool:
        """Whether at least half of the rows of one of these states have one and the same wrong reading."""
        sample = self._sample
        for state in states[2 * plain.dissent[states] >= sample.state_sizes[states]].tolist():
            wrong = sample.predicted[(sample.state_of == state) & plain.is_wrong]
            if 2 * np.unique(wrong, axis=0, return_counts=True)[1].max() >= sample.state_sizes[state]:
                return True
        return False


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
