"""A NeurASP file as text that clingo can parse. Lines and columns stay where they are."""

import re
from bisect import bisect_right
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from fiberscope.formats.programs.request import MAX_PROGRAM_BYTES
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError

_NOT_CODE = re.compile(r'%\*.*?(?:\*%|\Z)|%[^\n]*|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
_VALUES = re.compile(r",\s*(\[)[^\[\]]*(\])")  # clingo's own brackets follow a full stop
_INCLUDE = re.compile(r'#include\s*(?:"([^"\n]*)"\s*\.)?')
_PROBABILITY = r"(@?)(\d\.?\d*(?:e-\d{1,3})?)[ \t]+(?=-?[a-z])"
_RANDOM_RULE = re.compile(rf"(?m)^[ \t]*(?:{_PROBABILITY}[^;\n]*;\s*)+{_PROBABILITY}[^;.\n]*\.")
_PART = re.compile(rf"{_PROBABILITY}([^;]*)")
_CLINGO_PLACE = re.compile(r"<(?:string|block)>:(\d+):(\d+)[-:\d]*: (?:error: |note: |info: )?")


class RandomRule(NamedTuple):
    """As in `0.3 rain; 0.7 dry.` An @ before a probability means that it is learned."""

    line: int
    atoms: list[str]
    chances: list[Fraction]
    is_learned: bool


class Part(NamedTuple):
    first_line: int
    text: str
    code: str  # the same, with blanks for comments and for the insides of strings


class ProgramText:
    """The files and the queries. Their lines are numbered through, so that one number tells any place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parts: list[Part] = []
        self.random_rules: list[RandomRule] = []
        self._starts: list[int] = []
        self._titles: list[Path | str] = []
        self._next_line = 1
        self._add_file(path)

    def reserve(self, title: Path | str, text: str) -> int:
        """The number of the first line of this text."""
        self._starts.append(self._next_line)
        self._titles.append(title)
        self._next_line += text.count("\n") + 2  # clingo reports an early end on the line after the last
        return self._starts[-1]

    def place(self, line: int, column: int | None = None) -> str:
        number = bisect_right(self._starts, line) - 1
        title = self._titles[number]
        if not isinstance(title, Path):
            return title
        return f"{title}, line {line - self._starts[number] + 1}" + (f", column {column}" if column else "")

    def place_in(self, part: Part, offset: int) -> str:
        return self.place(part.first_line + part.text.count("\n", 0, offset))

    def with_places(self, message: str) -> str:
        """One of clingo's messages, on one line."""
        placed = _CLINGO_PLACE.sub(lambda found: f"{self.place(int(found[1]), int(found[2]))}: ", message, count=1)
        return " ".join(_CLINGO_PLACE.sub("", placed).replace("[#inc_base];", "").split())

    def _add_file(self, path: Path) -> None:
        if any(isinstance(title, Path) and title.resolve() == path.resolve() for title in self._titles):
            return
        text = read_text(path, MAX_PROGRAM_BYTES)
        part = Part(self.reserve(path, text), text, _NOT_CODE.sub(_blanked, text))
        if (offset := _first_foreign(part)) is not None:
            raise TaskError(f"{self.place_in(part, offset)}: the character {text[offset]!r} cannot stand here")
        characters, code = list(text), list(part.code)
        for found in _VALUES.finditer(part.code):
            characters[found.start(1)], characters[found.start(2)] = "(", ")"
        for found in (*_RANDOM_RULE.finditer(part.code), *_INCLUDE.finditer(part.code)):
            characters[found.start() : found.end()] = code[found.start() : found.end()] = _spaces(found[0])
            if found.re is _RANDOM_RULE:
                self.random_rules.append(_random_rule(part, found))
            elif found[1] is None:
                raise TaskError(f"{self.place_in(part, found.start())}: #include needs the name of a file in quotes")
            else:
                self._add_file(path.parent / text[found.start(1) : found.end(1)])
        self.parts.append(Part(part.first_line, "".join(characters), "".join(code)))


def _blanked(found: re.Match[str]) -> str:
    return f'"{_spaces(found[0][1:-1])}"' if found[0].startswith('"') else _spaces(found[0])


def _spaces(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _first_foreign(part: Part) -> int | None:
    """clingo stops reading at a null character, and cannot report one beyond ASCII."""
    found = re.search(r"\0", part.text) or re.search(r"[^\0-\x7f]", part.code)
    return found.start() if found else None


def _random_rule(part: Part, rule: re.Match[str]) -> RandomRule:
    found = list(_PART.finditer(part.code, rule.start(), rule.end() - 1))
    return RandomRule(
        line=part.first_line + part.text.count("\n", 0, rule.start()),
        atoms=[part.text[option.start(3) : option.end(3)].strip() for option in found],
        chances=[Fraction(option[2]) for option in found],
        is_learned=any(option[1] for option in found),
    )
