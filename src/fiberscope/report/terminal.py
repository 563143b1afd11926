"""An outline as text that fits a terminal. Users' text cannot steer it: control characters are shown as escapes."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator

from fiberscope.report.outline import Block, Command, Headline, Outline, Paragraph, Section, Table, Tone, cell_text
from fiberscope.util.errors import printable

_NARROWEST, _WIDEST = 60, 110
_INDENT = "  "
_LEAST_ROOM_TO_WRAP = 20
_COLOURS: dict[Tone, str] = {"pass": "green", "fail": "red", "open": "yellow"}
_OPENING_CAPITALS = re.compile(r"[A-Z]{2,}(?: [A-Z]+\b)*")


def as_text(outline: Outline, colour: bool = False) -> str:
    columns = shutil.get_terminal_size((_WIDEST, 0)).columns
    writer = _Writer(max(_NARROWEST, min(columns, _WIDEST)), colour)
    opening: list[Block] = [outline.title, outline.verdict, *outline.warnings]
    parts = [list(writer.lines([block], "")) for block in opening]
    parts += [writer.section(section) for section in (*outline.answers, *outline.sections)]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


class _Writer:
    def __init__(self, width: int, colour: bool) -> None:
        self.width, self.colour = width, colour

    def section(self, section: Section) -> list[str]:
        body = list(self.lines(section.blocks, _INDENT))
        return self.wrapped(section.title, "", _INDENT) + body if body else []

    def lines(self, blocks: Iterable[Block], indent: str) -> Iterator[str]:
        """Figures and folds are for the page alone."""
        for block in blocks:
            match block:
                case str():
                    yield from self.wrapped(block, indent, indent + _INDENT)
                case Paragraph(text, details, bullet):
                    first = f"{indent}{bullet} " if bullet else indent
                    inner = " " * len(first) if bullet else indent + _INDENT
                    yield from self.wrapped(text, first, inner)
                    yield from self.lines(details, inner)
                case Headline(text, tone, details):
                    opening, *rest = self.wrapped(text, indent, indent + _INDENT)
                    yield _painted(opening, tone) if self.colour else opening
                    yield from rest
                    yield from self.lines(details, indent + _INDENT)
                case Command(text):
                    yield indent + _INDENT + printable(text)
                case Table():
                    yield from self.table(block, indent)

    def wrapped(self, text: str, first_indent: str, later_indent: str) -> list[str]:
        return textwrap.wrap(
            printable(text),
            self.width,
            initial_indent=first_indent,
            subsequent_indent=later_indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def table(self, table: Table, indent: str) -> Iterator[str]:
        rows = [[printable(cell_text(cell)) for cell in row] for row in table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        to_the_right = range(1, len(widths)) if table.right_aligned is None else table.right_aligned
        last_start = len(indent) + sum(width + 2 for width in widths[:-1])
        wraps = len(widths) - 1 not in to_the_right and last_start + _LEAST_ROOM_TO_WRAP <= self.width
        for row in rows:
            cells = [
                cell.rjust(widths[column]) if column in to_the_right else cell.ljust(widths[column])
                for column, cell in enumerate(row)
            ]
            start = indent + "".join(f"{cell}  " for cell in cells[:-1])
            if wraps and row[-1]:
                yield from self.wrapped(row[-1], start, " " * last_start)
            else:
                yield (start + cells[-1]).rstrip()


def _painted(line: str, tone: Tone) -> str:
    """termcolor leaves the text plain off a terminal, and under NO_COLOR. The words say it all without it."""
    if tone not in _COLOURS:
        return line
    from termcolor import colored

    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        just_fix_windows_console()
    return _OPENING_CAPITALS.sub(lambda words: colored(words[0], _COLOURS[tone], attrs=["bold"]), line, count=1)
