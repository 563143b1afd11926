"""Results as JSON."""

import json
import math
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from fiberscope.results.display import AS_DIGITS, NOT_IN_JSON, Displayed
from fiberscope.results.numbers import Count, digits_of
from fiberscope.task.maps.map import Map

SCHEMA = 1


def to_json(result: Displayed) -> str:
    return json.dumps({"schema": SCHEMA, **_plain(result)}, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Count):
        return _count(value)
    if isinstance(value, Map):
        return {name: _plain(getattr(value, name)) for name in ("name", "kind", "notation", "tables", "wiring")}
    if is_dataclass(value):
        stored = [own for own in fields(value) if not own.name.startswith("_") and own.metadata != NOT_IN_JSON]
        names = [*getattr(value, "json_properties", ()), *(own.name for own in stored)]
        as_digits = {own.name: digits_of(getattr(value, own.name)) for own in stored if own.metadata == AS_DIGITS}
        return {name: as_digits.get(name) or _plain(getattr(value, name)) for name in names}
    if hasattr(value, "_asdict"):  # a named tuple
        return _plain(value._asdict())
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list) and value and not isinstance(value[0], int | str):
        return [_plain(item) for item in value]
    return value


def _count(count: Count) -> dict[str, Any]:
    """JSON has no infinity: a logarithm past the range of a float is null, or as a lower bound the largest float."""
    upper = count.upper_log2 if math.isfinite(count.upper_log2) else None
    return {
        "exact": count.exact,
        "value": None if count.value is None else digits_of(count.value),
        "log2": upper if count.exact else None,
        "lower_log2": min(count.lower_log2, sys.float_info.max),
        "upper_log2": upper,
        "expression": count.expression,
    } | ({"estimate": _plain(count.estimate)} if count.estimate else {})
