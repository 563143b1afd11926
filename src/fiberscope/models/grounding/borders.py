"""How cleanly the values of a naming divide the inputs, and so how many answers it takes to believe it.

A border that the labels see is learnt from all the examples, as well as supervision would learn it. One that they do
not see, as between two odd digits in a parity task, rests on the gaps between the inputs alone. Where it cuts many
edges of the graph, nothing says that it is in the right place.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from sklearn.preprocessing import normalize

from fiberscope.models.grounding.groups import neighbour_graph
from fiberscope.models.grounding.population import Population
from fiberscope.models.grounding.readers import Beliefs, softmax
from fiberscope.models.grounding.sample import Answers, Place
from fiberscope.models.grounding.settling import RARE, Confirmation, likeliest, value_shares
from fiberscope.util.arrays import Array

# Limits on the estimated share of wrong values. Of 50 trials on three sets of pictures, every grounding that lost
# more than 0.06 against supervision was over one of the last two. Digits that are grounded well stay under them.
_MOST_ERROR = 0.07
_MOST_UNSEEN_ERROR = 0.055
_MOST_UNSEEN_ERROR_OF_A_VALUE = 0.13
# Up to this multiple of a limit, a long run of hits will still do. Those groundings missed one check in seven or more.
_HOPELESS, _CONFIRMATIONS_IF_BLURRED = 1.3, 30

# By the estimated error that the labels cannot see: the hits needed, besides those that only named a group.
_CONFIRMATIONS = {0.005: 6, 0.035: 8, 1.0: 16}
_CONFIRMATIONS_IF_OPEN = 8  # a grounding that is wrong half the time then passes about once in 200 tries
_CONFIRMATIONS_FOR_A_MISS = 8
_CONFIRMATIONS_IF_ABSENT = 3  # for each value, if one has no inputs and could hide among the others

_STRAY = 0.002  # the chance of a value that none of an input's neighbours has
_WALK = 12  # steps
_SURE = 0.15  # an input with a higher chance of error is on a border, where supervision would err too


class Borders:
    def __init__(self, population: Population, neighbours: Sequence[Array], beliefs: Beliefs, answers: Answers) -> None:
        self._population, self._table, self._neighbours = population, population.table, neighbours
        self._sample, self._beliefs = population.table.sample, beliefs
        self._values = likeliest(beliefs.posteriors)
        self._members = [np.eye(len(own), dtype="f4")[:, own.argmax(0)] for own in beliefs.posteriors]
        self._confirmation = Confirmation(self._sample, beliefs, answers)

    @cached_property
    def errors(self) -> list[Array]:
        """For each output and item, how far its neighbours and labels speak against its value."""
        return [own.sum(0) for own in self._other_values]

    @property
    def overlap(self) -> bool:
        return max(self._blurs) > _HOPELESS

    @cached_property
    def _blurs(self) -> list[float]:
        """For each output, its largest estimated error as a multiple of that error's limit."""
        blurs = []
        for output, values in enumerate(self._values):
            shares, unseen = value_shares(self._sample, output, values), self._unseen_errors[output]
            wrong = value_shares(self._sample, output, values, self.errors[output]).sum()
            worst = (unseen[shares > RARE] / shares[shares > RARE]).max()
            blurs.append(
                max(wrong / _MOST_ERROR, unseen.sum() / _MOST_UNSEEN_ERROR, worst / _MOST_UNSEEN_ERROR_OF_A_VALUE)
            )
        return blurs

    @property
    def misses(self) -> int:
        return sum(int(own.sum()) for own in self._confirmation.misses)

    @cached_property
    def lacking(self) -> list[list[int | None]]:
        """For each output, the value of each further answer that is wanted, or None for any."""
        needed = map(self._needed, range(len(self._values)))
        return [self._confirmation.lacking(n, hits, _CONFIRMATIONS_FOR_A_MISS) for n, hits in enumerate(needed)]

    def checks(self, rng: np.random.Generator) -> list[Place]:
        """Inputs that seem sure but lie near another value: if a group is mixed, these are the ones that show it."""
        places = []
        for output, wanted in enumerate(self.lacking):
            if wanted:
                weights = (self._nearness_of_others(output) + RARE) * (1e-3 + (self.errors[output] < _SURE))
                places += self._confirmation.checks(output, wanted, weights, rng)
        return places

    def _needed(self, output: int) -> int:
        population, own, size = self._population, self._table.entries(output), len(self._members[output])
        unseen = self._unseen_errors[output].sum()
        needed = next(hits for limit, hits in _CONFIRMATIONS.items() if unseen <= limit)
        if self._blurs[output] > 1:
            needed = _CONFIRMATIONS_IF_BLURRED
        if naming_answers := int((population.is_open[own] & population.votes[own].any(1)).sum()):
            needed = naming_answers + max(needed, _CONFIRMATIONS_IF_OPEN)
        elif needed == min(_CONFIRMATIONS.values()):
            needed = min(needed, 2 * size)
        is_absent = value_shares(self._sample, output, self._values[output]) < RARE
        if population.alternatives[own, :size][:, is_absent].any():
            needed += _CONFIRMATIONS_IF_ABSENT * size
        return needed

    @cached_property
    def _other_values(self) -> list[Array]:
        """The chance of each value but an item's own. The neighbours judge, since the reader drew the borders."""
        found = []
        for members, logs, output in zip(
            self._members, self._beliefs.from_labels, self._sample.wiring.outputs, strict=True
        ):
            around = members[:, self._neighbours[output.head]].mean(2)
            found.append(softmax(np.log(around + _STRAY) + logs) * (1 - members))
        return found

    @cached_property
    def _unseen_errors(self) -> list[Array]:
        """For each output and value, the share of inputs that get it wrongly with no label being the worse for it."""
        sample = self._sample
        states = [self._members[o][:, items] for o, items in zip(sample.wiring.output_of, sample.items_of, strict=True)]
        ratios = self._table.evidence.ratios(states, np.arange(len(sample)))
        breaks = [(own < 0.5 * (own * state).sum(0)).astype("f4") for own, state in zip(ratios, states, strict=True)]
        return [
            value_shares(sample, output, self._values[output], (others * (sample.total(output, breaks) == 0)).sum(0))
            for output, others in enumerate(self._other_values)
        ]

    def _nearness_of_others(self, output: int) -> Array:
        """The chance that a short walk from each item ends at another value."""
        neighbours = self._neighbours[self._sample.wiring.outputs[output].head]
        graph = neighbour_graph(neighbours, normalize(softmax(self._beliefs.from_labels[output]).T))
        reached, degrees = self._members[output].T, graph.sum(1)[:, None]
        for _ in range(_WALK):
            reached = graph @ reached / degrees
        return np.asarray((reached * (1 - self._members[output].T)).sum(1))
