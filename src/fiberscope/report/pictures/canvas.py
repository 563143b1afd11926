"""Shapes and text on an SVG tree, which escapes users' text. Nothing has an id, so pictures can share a page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement

from fiberscope.report.pictures.plot import Plot
from fiberscope.util.errors import printable

WIDTH = 340  # fits a phone, and a column of a paper
MARGIN = 4
LINE = 16

INK, MUTED, FAINT, PAPER = "#1c2430", "#566070", "#d5dae1", "#ffffff"
BLUE, PALE_BLUE, RUST, PALE_GREY = "#1f5f99", "#dbe9f6", "#b8430f", "#eef0f3"

_FONTS, _SIZE = "Arial, Helvetica, 'Liberation Sans', sans-serif", 12
_CONTEXT = 2  # the characters kept in front of the place where two names differ
_NARROW, _WIDE = frozenset("ijltfrI.,:;'!|()[] -"), frozenset("mwMW@%")


class Mark(NamedTuple):
    """A box with a sign in it, so that its colour is never needed."""

    sign: str = ""
    fill: str = PAPER
    ink: str = INK


def text_width(text: str) -> float:
    """An estimate for Arial, on the wide side."""
    return _SIZE * sum(map(_share_of_an_em, printable(text)))


def _share_of_an_em(char: str) -> float:
    if char in _NARROW:
        return 0.34
    return 1.0 if char in _WIDE or east_asian_width(char) in "WF" else 0.74 if char.isupper() else 0.58


def shortened(text: str, room: float) -> str:
    """Cut in the middle, since names often differ only at one end."""
    if len(text) < room and text_width(text) <= room:
        return text
    cuts = (f"{text[:kept]}…{text[-kept:]}" for kept in range(min(len(text) // 2, int(room) // 8), 0, -1))
    return next((cut for cut in cuts if text_width(cut) <= room), "…")


def distinctly_shortened(names: Sequence[str], room: float) -> list[str]:
    """Different names stay different: those that would look alike lose what they share, or else get a number."""
    short = {name: shortened(name, room) for name in names}
    for alike in _look_alikes(short):
        start = next(place for place, chars in enumerate(zip_longest(*alike)) if len(set(chars)) > 1)
        short |= {name: _from(name, max(0, start - _CONTEXT), room) for name in alike}
    for number, name in enumerate(chain.from_iterable(_look_alikes(short)), 1):
        mark = f" #{number}"
        short[name] = shortened(name, room - text_width(mark)) + mark
    return [short[name] for name in names]


def _look_alikes(short: Mapping[str, str]) -> list[list[str]]:
    names_by_look: dict[str, list[str]] = {}
    for name, look in short.items():
        names_by_look.setdefault(look, []).append(name)
    return [names for names in names_by_look.values() if len(names) > 1]


def _from(name: str, start: int, room: float) -> str:
    return shortened(f"…{name[start:]}" if start else name, room)


class Canvas:
    """It is filled from the top: `y` is where the free part starts."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.y = printable(title), float(MARGIN)
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self.add("title").text = self.title
        self.add("rect", width="100%", height="200%", fill=PAPER)  # it still covers all when the title is cut off
        before = len(self._root)
        self.paragraph(title, bold=True)
        self._title_lines = tuple(self._root[before:])
        self.paragraph(subtitle, MUTED)
        self.y += 8

    def add(self, tag: str, **attributes: str | float) -> Element:
        return SubElement(self._root, tag, _written(attributes))

    def text(
        self, x: float, middle: float, text: str, ink: str = INK, room: float = math.inf, **attributes: str | float
    ) -> None:
        """`middle` is the height of the text's centre. What is cut to fit `room` shows in full under the pointer."""
        self.name(x, middle, text, text if room == math.inf else shortened(text, room), ink, **attributes)

    def name(self, x: float, middle: float, full: str, shown: str, ink: str = INK, **attributes: str | float) -> None:
        """`full` shows under the pointer, where `shown` is shorter."""
        element = self.add("text", x=x, y=middle + 4, fill=ink, **attributes)
        element.text = printable(shown)
        if shown != full:
            SubElement(element, "title").text = printable(full)

    def paragraph(self, text: str, ink: str = INK, bold: bool = False) -> None:
        room, lines = (WIDTH - 2 * MARGIN) / (1.08 if bold else 1), list[str]()
        for word in text.split():
            if lines and text_width(f"{lines[-1]} {word}") <= room:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        for line in lines:
            self.text(MARGIN, self.y + LINE / 2, line, ink, room, font_weight="bold" if bold else "normal")
            self.y += LINE

    def box(self, x: float, y: float, width: float, height: float, mark: Mark, **attributes: str | float) -> None:
        self.add("rect", x=x, y=y, width=width, height=height, fill=mark.fill, **{"stroke": FAINT, **attributes})
        if mark.sign:
            is_symbol = len(mark.sign) == 1 and not mark.sign.isalnum()
            size = 16 if is_symbol else min(_SIZE, _SIZE * (width - 2) / text_width(mark.sign))
            self.text(
                x + width / 2,
                y + height / 2 + 1.5 * is_symbol,
                mark.sign,
                mark.ink,
                text_anchor="middle",
                font_size=size,
            )

    def line(self, x1: float, y1: float, x2: float, y2: float, ink: str = FAINT, **attributes: str | float) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=ink, **attributes)

    def arrow(self, x1: float, y1: float, x2: float, y2: float, ink: str, **attributes: str | float) -> None:
        self.line(x1, y1, x2, y2, ink, **attributes)
        place = f"translate({x2:.1f} {y2:.1f}) rotate({math.degrees(math.atan2(y2 - y1, x2 - x1)):.1f})"
        self.add("path", d="M3 0L-6 4V-4Z", fill=ink, transform=place)

    def legend(self, entries: Iterable[tuple[Mark, str]]) -> None:
        x = float(MARGIN)
        for mark, meaning in entries:
            if x > MARGIN and x + 20 + text_width(meaning) > WIDTH:
                x, self.y = MARGIN, self.y + 20
            self.box(x, self.y, LINE, LINE, mark)
            self.text(x + 20, self.y + LINE / 2, meaning, MUTED)
            x += 32 + text_width(meaning)
        self.y += 20 * (x > MARGIN)

    def finished(self, *notes: str) -> Plot:
        for note in notes:
            self.paragraph(note, MUTED)
        height = math.ceil(self.y + MARGIN)
        frame: dict[str, str | float] = {"width": WIDTH, "height": height, "viewBox": f"0 0 {WIDTH} {height}"}
        self._root.attrib.update(_written({**frame, "font_family": _FONTS, "font_size": _SIZE}))
        return Plot(self.title, self._root, self._title_lines, LINE * len(self._title_lines))


def _written(attributes: dict[str, str | float]) -> dict[str, str]:
    return {
        name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
        for name, value in attributes.items()
    }
