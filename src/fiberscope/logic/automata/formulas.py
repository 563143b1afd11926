"""Reads linear temporal logic on finite traces (LTLf), by precedence climbing."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from fiberscope.util.errors import TaskError

MAX_CHARACTERS = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(
    r"""\s* (?:
        (<->|<=>|<>|\[\]|->|=>|&&|\|\||[()!~&|])  # a sign
        | '([^']*)' | "([^"]*)"
        | (-?\d+(?:\.\d+)?\b|\w+)  # a number or a word
        | (\S)
    )""",
    re.VERBOSE,
)
_SPELLINGS = {"~": "!", "not": "!", "&&": "&", "and": "&", "||": "|", "or": "|", "=>": "->", "<=>": "<->"}
_SPELLINGS |= {"<>": "F", "[]": "G"}
_PREFIXES = ("!", "X", "WX", "F", "G")
_PRECEDENCE = {"<->": 1, "->": 2, "|": 3, "&": 4, "U": 5, "R": 5, "W": 5}
_CONSTANTS = ("true", "false", "last")
_RUN_OF_PREFIXES = re.compile(r"(?:WX|[XFG])+")


@dataclass(frozen=True, eq=False)
class Formula:
    operator: str  # a prefix, a connective, a constant, or "atom"
    operands: tuple["Formula", ...] = ()
    symbols: frozenset[int] = frozenset()  # those at which an atom is true


class _Token(NamedTuple):
    text: str
    is_atom: bool
    column: int


def read_formula(text: str, atom: Callable[[str], frozenset[int]], names: Collection[str] = ()) -> Formula:
    """`atom` gives the symbols at which a name is true, or raises TaskError. `names` are those that it knows."""
    if len(text) > MAX_CHARACTERS:
        raise TaskError(f"the formula has more than the limit of {MAX_CHARACTERS:,} characters")
    return _Parser(_tokens(text, names), atom).whole()


def _tokens(text: str, names: Collection[str]) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text.rstrip()):
        sign, single_quoted, double_quoted, word, stray = match.groups()
        column = match.end() - len(match[0].lstrip()) + 1
        if stray:
            raise TaskError(f"column {column}: {stray!r} has no meaning in a formula")
        if sign is None and word is None:
            tokens.append(_Token(single_quoted or double_quoted or "", True, column))
            continue
        written = sign or word
        spelt = written.casefold() if written.casefold() in _CONSTANTS else _SPELLINGS.get(written, written)
        if spelt in _CONSTANTS and written in names:
            raise TaskError(
                f"column {column}: {written} is both a value and a constant of LTLf; put the value in quotes"
            )
        if written not in names and _RUN_OF_PREFIXES.fullmatch(spelt):  # as in GF key
            tokens += [_Token(prefix, False, column) for prefix in re.findall("WX|.", spelt)]
        elif spelt in (*_PREFIXES, *_PRECEDENCE, *_CONSTANTS, "(", ")"):
            tokens.append(_Token(spelt, False, column))
        else:
            tokens.append(_Token(written, True, column))
    return [*tokens, _Token("", False, len(text) + 1)]


class _Parser:
    def __init__(self, tokens: list[_Token], atom: Callable[[str], frozenset[int]]) -> None:
        self._tokens, self._atom = tokens[::-1], atom

    def whole(self) -> Formula:
        formula = self._binary(1, 0)
        if not self._take(""):
            self._expected("an operator such as &, |, -> or U")
        return formula

    def _binary(self, weakest: int, depth: int) -> Formula:
        """A formula whose connectives bind at least so tightly. All but & and | group to the right."""
        formula = self._unary(depth)
        while not self._next.is_atom and (level := _PRECEDENCE.get(self._next.text, 0)) >= weakest:
            operator, operands = self._next.text, [formula]
            is_associative = operator in ("&", "|")
            while self._take(operator):
                operands.append(self._binary(level + is_associative, depth + 1))
            formula = Formula(operator, tuple(operands))
        return formula

    def _unary(self, depth: int) -> Formula:
        token = self._next
        if depth > MAX_NESTING:
            raise TaskError(f"column {token.column}: the formula is nested more deeply than the limit of {MAX_NESTING}")
        if token.is_atom:
            self._tokens.pop()
            try:
                return Formula("atom", symbols=self._atom(token.text))
            except TaskError as error:
                raise TaskError(f"column {token.column}: {error}") from None
        if token.text in _PREFIXES and self._take(token.text):
            return Formula(token.text, (self._unary(depth + 1),))
        if token.text in _CONSTANTS and self._take(token.text):
            return Formula(token.text)
        if not self._take("("):
            self._expected("a value, a bracket or one of ! X WX F G")
        formula = self._binary(1, depth + 1)
        if not self._take(")"):
            self._expected(f"an operator, or the ) for the ( at column {token.column}")
        return formula

    @property
    def _next(self) -> _Token:
        return self._tokens[-1]

    def _take(self, text: str) -> bool:
        is_next = self._next.text == text and not self._next.is_atom
        if is_next:
            self._tokens.pop()
        return is_next

    def _expected(self, wanted: str) -> NoReturn:
        token = self._next
        found = repr(token.text) if token.text or token.is_atom else "the end of the formula"
        raise TaskError(f"column {token.column}: expected {wanted}, got {found}")
