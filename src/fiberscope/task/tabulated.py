"""How a task file holds a tabulated rule: as a decision diagram, which is far shorter than one entry per state."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.operators import UNDEFINED, LabelSet, Value, in_order, normal
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.task.concepts import Concepts, check_keys
from fiberscope.task.label_sets import read_seen
from fiberscope.task.values import meaning
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located

_KEYS = ["reads", "steps", "values"]
_RATIO = r"-?[0-9]{1,4000}/[1-9][0-9]{0,3999}"
_NO_LABEL = {"undefined": True}


def write_tabulated(diagram: Diagram, concepts: Concepts) -> dict[str, Any]:
    return {
        "reads": [concepts.names[variable] for variable in diagram.variables],
        "steps": ["; ".join(" ".join(map(str, row)) for row in layer.tolist()) for layer in diagram.layers],
        "values": list(map(_written, diagram.values)),
    }


def read_tabulated(source: Mapping[str, Any], concepts: Concepts) -> Diagram:
    check_keys(source, _KEYS)
    if not all(isinstance(source.get(key), list) for key in _KEYS) or not source["values"]:
        raise TaskError("a tabulated rule needs three lists: reads, steps and values")
    variables, steps = concepts.select(source["reads"]), source["steps"]
    if not len(set(variables)) == len(variables) == len(steps):
        raise TaskError(f"reads must name one concept for each of the {len(steps)} steps, and none twice")
    layers, rows = [], 1
    for number, (variable, step) in enumerate(zip(variables, steps, strict=True), 1):
        with located(f"step {number}"):
            layers.append(_layer(step, rows, concepts.sizes[variable]))
        rows = int(layers[-1].max()) + 1
    if rows != len(source["values"]):
        raise TaskError(f"the steps lead to {rows:,} values, but {len(source['values']):,} are listed")
    values = tuple(map(_value, source["values"]))
    kinds = {isinstance(value, LabelSet) and (value.seen, bool(value.chances)) for value in values if value is not None}
    if len(kinds) > 1:
        raise TaskError("values: plain labels, sets of labels and chances cannot be mixed, nor can choices of seen")
    return Diagram(variables, tuple(layers), values)


def _layer(step: Any, rows: int, width: int) -> Array:
    entries = [row.split() for row in step.split(";")] if isinstance(step, str) else []
    if len(entries) != rows or set(map(len, entries)) != {width} or re.search(r"[^0-9; \n]|[0-9]{10}", step):
        raise TaskError(f"expected text with {rows:,} rows of {width:,} whole numbers, and ';' between the rows")
    layer = np.array([int(entry) for row in entries for entry in row]).reshape(rows, width)
    if layer.max() >= layer.size or not np.bincount(layer.ravel()).all():
        raise TaskError("its numbers must be 0, 1, 2 and so on, with none left out")
    return layer


def _written(value: Value) -> Any:
    if isinstance(value, tuple):
        return list(map(_written, value))
    if isinstance(value, LabelSet) and value.chances:
        return {"chances": [[_written(answer), str(chance)] for answer, chance in value.chances]}
    if isinstance(value, LabelSet):
        seen = {} if value.seen == "some" else {"seen": value.seen}
        return {"allows": list(map(_written, sorted(value.members, key=in_order))), **seen}
    if isinstance(value, Fraction):
        return {"fraction": str(value)}
    return _NO_LABEL if value is UNDEFINED else value


def _value(written: Any) -> Value:
    match written:
        case list():
            return tuple(map(_number_or_text, written))
        case {"allows": list(members)}:
            check_keys(written, ["allows", "seen"])
            seen = read_seen(written)
            return LabelSet(frozenset(map(_number_or_text, members)), seen) if members else UNDEFINED
        case {"chances": list(pairs)}:
            check_keys(written, ["chances"])
            chances = dict(map(_chance, pairs))
            if len(chances) < len(pairs):
                raise TaskError(f"chances: an answer is listed twice in {pairs!r}")
            return LabelSet.of_chances(chances.items())
    return UNDEFINED if written == _NO_LABEL else _number_or_text(written)


def _chance(pair: Any) -> tuple[Value, Value]:
    match pair:
        case [answer, str() | int() | float() as written]:
            is_ratio = isinstance(written, str) and re.fullmatch(_RATIO, written)
            chance = Fraction(written) if is_ratio else meaning(written)
            if not isinstance(chance, str) and 0 <= chance <= 1:
                return _number_or_text(answer), chance
    raise TaskError(f'chances: expected an answer and its probability, as in ["win", "3/4"], got {pair!r}')


def _number_or_text(written: Any) -> Value:
    match written:
        case {"fraction": str(text)} if re.fullmatch(_RATIO, text):
            return normal(Fraction(text))
    return exact_value(written)
