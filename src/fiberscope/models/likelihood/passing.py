"""Predicted probabilities, passed through a map that can be undone."""

import math
from functools import reduce
from typing import Any

from fiberscope.models.likelihood.completion import needs_context, output_members
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import Logarithmic, Plain
from fiberscope.task.maps.map import Map
from fiberscope.util.arrays import all_states, state_numbers
from fiberscope.util.errors import TaskError

MOST_JOINT_ENTRIES = 50_000_000


def passed_through(given: Predictions, permutation: Map, steps: int | None = None) -> Any:
    """In the shape given, unless the map mixes concepts: then as a joint distribution.

    They are predictions for `output_concepts`, with room for so many steps.
    """
    backend, concepts = given.backend, permutation.concepts
    if given.joint is None and permutation.by_concept:
        back, place_of = permutation.by_concept.inverse(), {m: k for k, m in enumerate(output_members(concepts, steps))}
        heads, columns = back.architecture.heads, list(given.columns)
        for head, source, table in zip(heads, back.wiring, back.tables(), strict=True):
            for (concept,), (origin,) in zip(head.slots, heads[source].slots, strict=True):
                if concept in place_of:
                    real = table[: len(concepts[concept].real_values)]
                    columns[place_of[concept]] = backend.columns(given.columns[place_of[origin]], real)
        return given.shaped_like(columns)
    if needs_context(concepts):
        raise TaskError(
            "beside known inputs or sequences, scores pass only through a map that takes each concept alone"
        )
    joint, sizes = given.joint, concepts.sizes
    if joint is None:
        if len(given) * math.prod(sizes) > MOST_JOINT_ENTRIES:
            raise TaskError(
                "this map mixes concepts, so its output needs a probability for each example and state, "
                f"and that is more than the limit of {MOST_JOINT_ENTRIES:,}"
            )
        joint = reduce((Logarithmic if given.are_logs else Plain)(backend).outer, given.columns)
    return backend.columns(joint, state_numbers(permutation.relabeling.inverse().apply(all_states(sizes)), sizes))
