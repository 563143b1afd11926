"""Identifies a map from what each output does, as `diagnose` finds it."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np

from fiberscope.engines.answers import Deduction
from fiberscope.models.diagnosis.explaining.by_concept import Behaviour
from fiberscope.models.diagnosis.explaining.by_state import can_trade_places, one_head_each
from fiberscope.models.diagnosis.explaining.verdict import Inquiry
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.realigning.identification import MOST_OPEN_CELLS, Identification
from fiberscope.results.diagnoses import Cell
from fiberscope.task.maps.fitting import match_places
from fiberscope.task.relabeling import Values


def identified_by_concept(inquiry: Inquiry, outputs: Outputs) -> Identification:
    concepts, behaviours = inquiry.sample.task.concepts, inquiry.behaviours
    architecture, members = one_head_each(concepts)
    heads = range(len(members))
    twins = _twins(outputs)
    carriers = _carriers(behaviours)
    stand_ins = [(twin, place) for source, place in carriers for twin in twins[source]]
    wishes = chain(carriers, stand_ins, zip(heads, heads, strict=True), product(heads, heads))
    places = match_places(concepts.sizes, (wish for wish in wishes if can_trade_places(concepts, *wish)))
    images: list[dict[Values, Values]] = []
    unread, weak, open_cells = [], [], []
    for concept in members:
        name, place = concepts.names[concept], places[concept]
        behaviour, rows = behaviours[place], outputs.confusions[concept].sum(axis=1)
        images.append({})
        if behaviour.source not in twins[concept]:
            unread.append(name)
        elif behaviour.finding == "weak":
            weak.append(name)
        else:
            is_known = (rows > 0) | (behaviour.table != np.arange(len(rows))) | (behaviour.finding == "intended")
            images[-1] = {(value,): (int(behaviour.table[value]),) for value in np.flatnonzero(is_known).tolist()}
            is_open = ~is_known & (inquiry.sample.training_values[concept][: len(rows)] > 0)
            is_open[list(behaviour.values)] |= behaviour.finding == "unknown"
            open_cells += [
                Cell((name,), concepts.values_of([value], [concept])) for value in np.flatnonzero(is_open).tolist()
            ]
    return Identification(
        concepts,
        architecture,
        Deduction([members.index(places[member]) for member in members], images),
        open_cells=tuple(open_cells[:MOST_OPEN_CELLS]),
        is_one_map=not weak and not len(inquiry.by_state.exceptions) and not inquiry.by_state.misreadings,
        by_concept=True,
        unread=tuple(unread),
        weak=tuple(weak),
    )


def _twins(outputs: Outputs) -> list[list[int]]:
    """For each concept, those that equal it on every row. An output that gives one of them gives them all."""
    alike: dict[bytes, list[int]] = {}
    groups = [alike.setdefault(column.tobytes(), []) for column in outputs.true.T]
    for concept, group in enumerate(groups):
        group.append(concept)
    return groups


def _carriers(behaviours: Sequence[Behaviour]) -> list[tuple[int, int]]:
    """Each concept with an output that gives it, those first that keep most of its values apart."""

    def loss(place: int) -> tuple[bool, int, bool]:
        behaviour = behaviours[place]
        is_useless = behaviour.finding in ("weak", "constant")
        return is_useless, len(behaviour.table) - len(set(behaviour.table.tolist())), behaviour.source != place

    ranked = sorted(range(len(behaviours)), key=loss)
    return [(source, place) for place in ranked if (source := behaviours[place].source) is not None]
