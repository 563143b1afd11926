"""How a task file holds a tabulated rule: as a decision diagram, which is far shorter than one entry per state."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.operators import UNDEFINED, Value, normal
from fiberscope.logic.expressions.tabulate import exact_value
from fiberscope.task.concepts import Concepts, check_keys
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located

_KEYS = ["reads", "steps", "values"]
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
    return Diagram(variables, tuple(layers), tuple(map(_value, source["values"])))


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
    return _NO_LABEL if value is UNDEFINED else {"fraction": str(value)} if isinstance(value, Fraction) else value


def _value(written: Any) -> Value:
    if isinstance(written, list):
        return tuple(map(_number_or_text, written))
    return UNDEFINED if written == _NO_LABEL else _number_or_text(written)


def _number_or_text(written: Any) -> Value:
    match written:
        case {"fraction": str(text)} if re.fullmatch(r"-?[0-9]{1,4000}/[1-9][0-9]{0,3999}", text):
            return normal(Fraction(text))
    return exact_value(written)
