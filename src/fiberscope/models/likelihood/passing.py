"""Predicted probabilities, passed through a map that can be undone."""

import math
from functools import reduce
from typing import Any

from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import Logarithmic, Plain
from fiberscope.task.maps.map import Map
from fiberscope.util.arrays import all_states, state_numbers
from fiberscope.util.errors import TaskError

MOST_JOINT_ENTRIES = 50_000_000


def passed_through(given: Predictions, permutation: Map) -> Any:
    """In the shape given, unless the map mixes concepts: then as a joint distribution."""
    backend, sizes = given.backend, permutation.concepts.sizes
    if given.joint is None and permutation.by_concept:
        back = permutation.by_concept.inverse()
        heads, columns = back.architecture.heads, list(given.columns)
        for head, source, table in zip(heads, back.wiring, back.tables(), strict=True):
            for (concept,), (origin,) in zip(head.slots, heads[source].slots, strict=True):
                columns[concept] = backend.columns(given.columns[origin], table)
        return given.shaped_like(columns)
    joint = given.joint
    if joint is None:
        if len(given) * math.prod(sizes) > MOST_JOINT_ENTRIES:
            raise TaskError(
                "this map mixes concepts, so its output needs a probability for each example and state, "
                f"and that is more than the limit of {MOST_JOINT_ENTRIES:,}"
            )
        joint = reduce((Logarithmic if given.are_logs else Plain)(backend).outer, given.columns)
    return backend.columns(joint, state_numbers(permutation.relabeling.inverse().apply(all_states(sizes)), sizes))
