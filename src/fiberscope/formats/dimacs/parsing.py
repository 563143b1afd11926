"""Reads the text of a DIMACS file: its header, its clauses and its projection."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import plural

MAX_LITERALS = 1_000_000

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_LITERALS = re.compile(r"(?:[+-]?[0-9]{1,18}(?:\s+|$))*+")
_COMMENT = re.compile(r"(?:^|\s)(?:[cC](?:\s|$)|#|%|//)")
_PROJECTION = re.compile(r"c\s+(ind|p\s+show)\s+([+-]?[0-9].*)", re.IGNORECASE)
_ZERO_WEIGHT = re.compile(r"c\s+p\s+weight\s+\S+\s+0(\.0*)?(\s+0)?", re.IGNORECASE)

# Lines of the formats that extend CNF, with what to tell the user.
_EXTENSIONS = {
    r"x\s*-?\d": "this is an XOR clause, which is not read. Write it as plain clauses, or in a task file as xor(...)",
    r"w\s+-?\d": "this line gives a literal a weight, and weights are not read. Delete it: a label needs none",
    r"p\s+wcnf|h\s+-?\d": "this is weighted MaxSAT (WCNF), whose soft clauses give no label. Save the hard ones as CNF",
    r"[ae]\s+\d": "this is a quantifier of QDIMACS, which is not read. List the concepts as in 'c ind 1 2 0'",
    r"p\s+pcnf|vp\s+\d": "this is the format PCNF. Write 'p cnf', and the projection as in 'c ind 1 2 0'",
    r"p\s+(cnf\+|knf)|k\s+\d|.*[<>]=": "cardinality constraints are not read. In a task file, write them with sum(...)",
}


class Cnf(NamedTuple):
    variables: int
    clauses: list[list[int]]
    shown: Sequence[int]  # the variables of the projection, in ascending order; without one, all


class _Header(NamedTuple):
    variables: int
    clauses: int
    line: int


def parse_cnf(text: str) -> Cnf:
    parser = _Parser()
    for number, line in enumerate(text.rstrip("\x1a").split("\n"), 1):
        try:
            parser.read(line.strip(), number)
        except TaskError as error:
            raise TaskError(f"line {number}: {error}") from None
    if parser.header is None:
        raise TaskError("there is no header such as 'p cnf 3 2'")
    shown = _shown(parser.projections, parser.header)
    return Cnf(parser.header.variables, _complete(parser.clauses, parser.header, text.endswith("\n")), shown)


class _Parser:
    def __init__(self) -> None:
        self.header: _Header | None = None
        self.clauses: list[list[int]] = [[]]
        self.projections: dict[str, dict[int, int]] = {}  # for each kind of line, the line of each variable
        self._literals, self._ended = 0, False

    def read(self, line: str, number: int) -> None:
        self._ended |= self.header is not None and line == "%"  # SATLIB's files end with a line of % and a line of 0
        if line[:1] in "cC":
            self._read_comment(line, number)
            return
        line = _COMMENT.split(line, maxsplit=1)[0].strip()
        if not line or (self._ended and line == "0"):
            return
        if self._ended:
            raise TaskError(f"{line[:40]!r} comes after the % that ends the formula")
        if header := _HEADER.fullmatch(line):
            self._read_header(_Header(int(header[1]), int(header[2]), number))
        elif self.header and _LITERALS.fullmatch(line):
            self._read_literals(line, self.header.variables)
        else:
            raise TaskError(_why_unread(line, has_header=self.header is not None))

    def _read_comment(self, line: str, number: int) -> None:
        if _ZERO_WEIGHT.fullmatch(line):
            raise TaskError("this line gives a literal the weight 0, and weights are not read. Forbid it by a clause")
        if projection := _PROJECTION.fullmatch(line):
            words = _COMMENT.split(projection[2], maxsplit=1)[0].split()
            if not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
                raise TaskError(f"a projection lists variables, as in 'c ind 1 2 0', not {projection[2][:40]!r}")
            listed = self.projections.setdefault(" ".join(projection[1].casefold().split()), {})
            listed |= dict.fromkeys(filter(None, map(int, words)), number)

    def _read_header(self, header: _Header) -> None:
        if self.header is None:
            self.header = header
        elif header[:2] != self.header[:2]:
            raise TaskError(f"this is a second header, and it differs from the one on line {self.header.line}")

    def _read_literals(self, line: str, variables: int) -> None:
        for literal in map(int, line.split()):
            if abs(literal) > variables:
                raise TaskError(f"variable {abs(literal)} is used, but the header declares only {variables}")
            self._literals += 1
            if self._literals > MAX_LITERALS:
                raise TaskError(f"the formula has more than the limit of {MAX_LITERALS:,} literals")
            if literal:
                self.clauses[-1].append(literal)
            else:
                self.clauses.append([])


def _why_unread(line: str, has_header: bool) -> str:
    for start, cause in _EXTENSIONS.items():
        if re.match(start, line[:200], re.IGNORECASE):
            return cause
    if not has_header:
        return f"expected a header such as 'p cnf 3 2', got {line[:40]!r}"
    word = next((word for word in line.split() if not _LITERALS.fullmatch(word)), line)
    return f"expected whole numbers with spaces between them, got {word[:40]!r}"


def _shown(projections: dict[str, dict[int, int]], header: _Header) -> Sequence[int]:
    with located(f"line {header.line}"):
        if not 1 <= header.variables <= (most := MAX_LITERALS if projections else MAX_CONCEPTS):
            raise TaskError(f"the header declares {header.variables:,} variables; the limits are 1 and {most:,}")
    if not projections:
        return range(1, header.variables + 1)
    listed, *others = projections.values()
    if any(other.keys() != listed.keys() for other in others):
        raise TaskError("'c ind' and 'c p show' list different variables; keep the lines that list the concepts")
    if not 1 <= len(listed) <= MAX_CONCEPTS:
        raise TaskError(f"the projection lists {len(listed):,} variables; the limits are 1 and {MAX_CONCEPTS:,}")
    if (highest := max(listed)) > header.variables:
        raise TaskError(
            f"line {listed[highest]}: the projection has variable {highest}, but the header declares only "
            f"{header.variables}"
        )
    return sorted(listed)


def _complete(clauses: list[list[int]], header: _Header, has_line_end: bool) -> list[list[int]]:
    """The last of `clauses` is the one that no 0 has ended."""
    *ended, last = clauses
    if last and len(clauses) == header.clauses:
        if not has_line_end:  # the file may have been cut off
            raise TaskError("the last clause does not end in 0; add it if the file is complete")
        return clauses
    if last or len(ended) != header.clauses:
        declared, found = plural(header.clauses, "clause"), plural(len(ended), "clause")
        raise TaskError(f"line {header.line}: the header declares {declared}, but {found} ending in 0 follow")
    return ended
