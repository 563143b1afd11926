"""Reads a formula in DIMACS CNF. Variable k is the concept x[k - 1], and the label is whether the formula holds."""

import re
from pathlib import Path
from typing import Any

from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import plural

MAX_LITERALS = 1_000_000

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_LITERALS = re.compile(r"(?:[+-]?[0-9]{1,18}(?:\s+|$))*+")
_COMMENT = re.compile(r"(?:^|\s)(?:[cC](?:\s|$)|#|%|//)")


def read_dimacs(path: Path) -> dict[str, Any]:
    """The arguments of `Task`."""
    text = read_text(path)
    with located(path):
        variables, clauses = _parse(text)
    spelt = {sign * (k + 1): f"{'not ' * (sign < 0)}x[{k}]" for k in range(variables) for sign in (1, -1)}
    rule = "\nand ".join(f"({' or '.join(map(spelt.__getitem__, clause)) or 'False'})" for clause in clauses)
    return {"concepts": {"x": {"values": "bool", "count": variables}}, "labels": {"y": rule or "True"}}


def _parse(text: str) -> tuple[int, list[list[int]]]:
    header: tuple[int, int, int] | None = None  # variables, clauses, line
    clauses: list[list[int]] = [[]]
    literals, ended = 0, False
    for number, whole in enumerate(text.rstrip("\x1a").split("\n"), 1):
        line = whole.strip()
        ended |= header is not None and line == "%"  # SATLIB's files end with a line of % and a line of 0
        if line[:1] in "cC" or not (line := _COMMENT.split(line, maxsplit=1)[0].strip()) or (ended and line == "0"):
            continue
        with located(f"line {number}"):
            if header is None:
                header = (*_header(line), number)
                continue
            if ended or not _LITERALS.fullmatch(line):
                raise TaskError(_not_a_clause(line, ended))
            for literal in map(int, line.split()):
                if abs(literal) > header[0]:
                    raise TaskError(f"variable {abs(literal)} is used, but the header declares only {header[0]}")
                if (literals := literals + 1) > MAX_LITERALS:
                    raise TaskError(f"the formula has more than the limit of {MAX_LITERALS:,} literals")
                if literal:
                    clauses[-1].append(literal)
                else:
                    clauses.append([])
    if header is None:
        raise TaskError("there is no header such as 'p cnf 3 2'")
    variables, declared, number = header
    if clauses[-1] and len(clauses) == declared:
        if not text.endswith("\n"):  # the file may have been cut off
            raise TaskError("the last clause does not end in 0; add it if the file is complete")
        clauses.append([])
    if clauses.pop() or len(clauses) != declared:
        found = plural(len(clauses), "clause")
        raise TaskError(
            f"line {number}: the header declares {plural(declared, 'clause')}, but {found} ending in 0 follow"
        )
    return variables, clauses


def _header(line: str) -> tuple[int, int]:
    if not (header := _HEADER.fullmatch(line)):
        raise TaskError(f"expected a header such as 'p cnf 3 2', got {line[:40]!r}")
    if not 1 <= int(header[1]) <= MAX_CONCEPTS:
        raise TaskError(f"the header declares {int(header[1]):,} variables; the limits are 1 and {MAX_CONCEPTS:,}")
    return int(header[1]), int(header[2])


def _not_a_clause(line: str, ended: bool) -> str:
    if ended:
        return f"{line[:40]!r} comes after the % that ends the formula"
    if _HEADER.fullmatch(line):
        return "this is a second header"
    word = next((word for word in line.split() if not _LITERALS.fullmatch(word)), line)
    return f"expected whole numbers with spaces between them, got {word[:40]!r}"
