"""A formula in DIMACS CNF as a task: its variables are the concepts, and the label is whether it holds.

With a projection, only the variables in it are concepts, and the label is whether the others can make the formula hold.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fiberscope.formats.dimacs.parsing import Cnf, parse_cnf
from fiberscope.logic.cnf.projection import Projected, project
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, TooLarge, listing, located
from fiberscope.util.phrases import plural


def read_dimacs(path: Path) -> dict[str, Any]:
    """The arguments of `Task`."""
    text = read_text(path)
    with located(path):
        cnf = parse_cnf(text)
        formula = _without_helpers(cnf)
    names = {variable: f"x[{place}]" for place, variable in enumerate(cnf.shown)}
    names |= {abs(literal): f"helper_{abs(literal)}" for literal in formula.definitions}
    return {
        "concepts": {"x": {"values": "bool", "count": len(cnf.shown)}},
        "define": {
            names[abs(literal)]: f"not ({_text(clauses, names)})" if literal < 0 else _text(clauses, names)
            for literal, clauses in formula.definitions.items()
        },
        "labels": {"y": _text(formula.clauses, names)},
        "examples": "unstated",
        "notes": _notes(cnf),
    }


def _without_helpers(cnf: Cnf) -> Projected:
    if len(cnf.shown) == cnf.variables:
        return Projected({}, list(map(tuple, cnf.clauses)))
    try:
        return project(cnf.clauses, cnf.shown)
    except TooLarge as error:
        raise TaskError(f"{error.reason}; {error.remedy}") from None


def _text(clauses: Iterable[Sequence[int]], names: Mapping[int, str]) -> str:
    def either(clause: Sequence[int]) -> str:
        return " or ".join(names[literal] if literal > 0 else f"not {names[-literal]}" for literal in clause) or "False"

    return "\nand ".join(f"({either(clause)})" for clause in clauses) or "True"


def _notes(cnf: Cnf) -> list[str]:
    if len(cnf.shown) == cnf.variables:
        return []
    places = listing((f"x[{place}] is variable {variable}" for place, variable in enumerate(cnf.shown)), 6)
    helpers = plural(cnf.variables - len(cnf.shown), "other variable")
    return [
        f"The concepts are the variables of the projection ({places}). "
        f"The label is true where the {helpers} can be set so that the formula holds."
    ]
