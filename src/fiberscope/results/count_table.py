"""What `compare` returns: counts, tasks by architectures, in the forms that a paper needs."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from fiberscope.results.display import Displayed
from fiberscope.results.findings import CountResult
from fiberscope.results.numbers import Count, Product, digits_of
from fiberscope.util.errors import printable
from fiberscope.util.extras import require
from fiberscope.util.files import csv_text

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = TypeVar("Cell")

_LONGEST_EXPRESSION = 24
_LONGEST_EXPONENT = 10**9  # beyond this, a float cannot say between which two powers of ten a number lies
_LATEX_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break
    "]": "{]}",
    "*": "{*}",
}


@dataclass(frozen=True)
class CountEntry:
    """One task under one architecture. It has no count if the heads do not fit the task."""

    task: str
    heads: str
    count: Count | None
    note: str | None  # why there is no count, why it is only bounded, or why a count of 1 is no pass
    is_conditional: bool  # the count is 1, but `--check` would not pass
    result: CountResult | None


@dataclass(frozen=True, repr=False)
class CountTable(Displayed):
    """Every count includes the identity, so 1 means no shortcut."""

    tasks: tuple[str, ...]
    heads: tuple[str, ...]
    on_support: bool  # whether the counts leave out the cells that no observed state touches
    entries: tuple[CountEntry, ...]  # row by row

    def __getitem__(self, place: tuple[str, str]) -> CountEntry:
        """By the name of a task and of an architecture."""
        for entry in self.entries:
            if (entry.task, entry.heads) == place:
                return entry
        raise KeyError(place)

    def __repr__(self) -> str:
        return f"<CountTable of {len(self.tasks)} tasks by {len(self.heads)} architectures>"

    def __bool__(self) -> bool:
        raise TypeError("a table has no truth value: test the `count.is_one` of its entries")

    def rows(self, cell_of: Callable[[CountEntry], Cell]) -> list[tuple[str, list[Cell]]]:
        """Each task, with a cell for each architecture."""
        cells, width = list(map(cell_of, self.entries)), len(self.heads)
        return [(task, cells[row * width : (row + 1) * width]) for row, task in enumerate(self.tasks)]

    def to_csv(self) -> str:
        """A cell holds digits only if the count is exact."""
        lines = ([task, *cells] for task, cells in self.rows(_in_full))
        return csv_text([["task", *self.heads], *lines]).replace("\r\n", "\n")

    def to_latex(self) -> str:
        """A `tabular` that needs no package."""
        lines = [
            rf"\begin{{tabular}}{{l{'r' * len(self.heads)}}}",
            r"\hline",
            _latex_row(["Task", *map(_escaped, self.heads)]),
            r"\hline",
            *(_latex_row([_escaped(task), *cells]) for task, cells in self.rows(_in_latex)),
            r"\hline",
        ]
        if any(entry.is_conditional for entry in self.entries):
            note = r"$^\dagger$ Only under assumptions that were not stated or that the data contradicts."
            lines.append(_latex_row([rf"\multicolumn{{{1 + len(self.heads)}}}{{l}}{{{note}}}"]))
        return "\n".join([*lines, r"\end{tabular}", ""])

    def to_frame(self) -> "DataFrame":
        """With pandas. An exact count is an integer, if it has at most 1,000 digits; any other is text as in CSV."""
        require("pandas", "a data frame", "making")
        import pandas

        cells = [row for _, row in self.rows(_as_number)]
        return pandas.DataFrame(cells, pandas.Index(self.tasks, name="task"), list(self.heads), dtype=object)


def short_text(entry: CountEntry) -> str:
    count = entry.count
    if count is None:
        return "-"
    if count.exact and not count.lower.is_short:
        return f"about {count}"
    return str(count) if count.exact and not entry.is_conditional else _in_full(entry)


def _in_full(entry: CountEntry) -> str:
    count = entry.count
    if count is None:
        return ""
    if entry.is_conditional:
        return "1 (conditional)"
    if count.exact:
        return count.lower.expression if count.value is None else digits_of(count.value)
    return f"between {_bound(count.lower, math.floor)} and {_bound(count.upper, math.ceil)}"


def _as_number(entry: CountEntry) -> int | str | None:
    if entry.count is None or entry.is_conditional or entry.count.value is None:
        return _in_full(entry) or None
    return entry.count.value


def _bound(number: Product, outwards: Callable[[float], int]) -> str:
    """A long bound is rounded away from the count, so that it stays true."""
    if number.is_short:
        return str(number.value)
    exponent = number.log2 * math.log10(2)
    return f"10^{outwards(exponent)}" if exponent < _LONGEST_EXPONENT else f"about {number}"


def _in_latex(entry: CountEntry) -> str:
    count = entry.count
    if count is None:
        return "--"
    if entry.is_conditional:
        return r"$1^\dagger$"
    if not count.exact:
        return f"between {_math(_bound(count.lower, math.floor))} and {_math(_bound(count.upper, math.ceil))}"
    if count.lower.is_short:
        return _math(str(count))
    expression = count.lower.expression
    return _math(expression if len(expression) <= _LONGEST_EXPRESSION else f"about {count}")


def _math(number: str) -> str:
    """A number as this module and `Product` write it."""
    number = re.sub(r"e(\d+)", r" \\times 10^\1", number)
    number = re.sub(r"\^(\d+)|\^\((.*)\)$", lambda power: f"^{{{power[1] or power[2]}}}", number)
    number = re.sub(r"\^(\d+)", r"^{\1}", number)  # the exponent of an exponent
    return "$" + number.replace("about ", r"\approx ").replace(" * ", r" \cdot ").replace(",", "{,}") + "$"


def _escaped(name: str) -> str:
    return "".join(_LATEX_ESCAPES.get(char, char) for char in printable(name))


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
