"""What a cell or a title says, however it is spelt."""

import keyword
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from fiberscope.logic.expressions.operators import Value, normal
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

MARKED = float("nan")  # stands for a cell that is declared missing. It is blank, and is told from others by `is`
TRUTH_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}

_NUMBER = re.compile(r"[+-]?(\d{1,4000}(\.\d{0,99})?|\.\d{1,99})(e[+-]?\d{1,3})?|[+-]?\d{1,99}/[1-9]\d{0,99}", re.ASCII)
# 1,000 is left as text: it is one in some countries and a thousand in others.
_DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d{1,99},\d{1,99}(e[+-]?\d{1,3})?", re.ASCII)
_TO_ASCII = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}  # full-width forms, and minus
_USUAL_MARKS = {-1, -9, -99, -999, "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}


def is_blank(cell: Any) -> bool:
    """An empty cell of a file, or a missing value of NumPy or pandas."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "<NA>", "NaT")


def meaning(cell: Any) -> Value:
    """1, '1.0', True and 'yes' are one thing, as are 'Red ' and 'red'."""
    return _meaning_of_text(str(cell)) if isinstance(cell, str | Decimal) else exact_value(cell)


@lru_cache(maxsize=4096)  # the columns of a wide table mostly share their spellings
def _meaning_of_text(cell: str) -> Value:
    text = " ".join(normalize("NFC", cell).translate(_TO_ASCII).casefold().split())
    if "," in text and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return normal(Fraction(text)) if _NUMBER.fullmatch(text) else TRUTH_WORDS.get(text, text)


def as_number(cell: Any) -> float:
    """A score. An empty cell is NaN, and a comma is a decimal point: no score has thousands."""
    if is_blank(cell):
        return math.nan
    with suppress(TypeError, ValueError, OverflowError):
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    with suppress(TaskError, ValueError, OverflowError):
        return float(meaning(cell))
    raise TaskError(f"{cell!r} is not a number")


def as_floats(cells: Sequence[Any]) -> Array:
    with suppress(TypeError, ValueError, OverflowError):
        return np.fromiter(map(float, cells), float, len(cells))
    return np.fromiter(map(as_number, cells), float, len(cells))


def may_mark_missing(cell: Any) -> bool:
    """Whether people often write this for "no value". It words messages, and never decides."""
    return meaning(cell) in _USUAL_MARKS


def declaring_missing(cell: Any) -> str:
    mark = str(cell).strip()
    return f'--missing "{mark}" (in a task file or in Python, missing = ["{mark}"])'


@lru_cache(maxsize=16_384)
def header_key(name: str) -> str:
    """Letter case, spaces and punctuation do not count: `Digit 0` and `digit_0` are `digit[0]`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", name).casefold()).strip("_")


def identifier(title: str) -> str:
    """A name that expressions can use, with the title's `header_key` wherever that is possible."""
    name = "".join(char if f"_{char}".isidentifier() else " " for char in normalize("NFKC", title))
    name = "_".join(name.split()) or "unnamed"
    return f"{name}_" if keyword.iskeyword(name) else name if name.isidentifier() else f"_{name}"
