"""A heat map. It always has the width of a phone: where columns are many they get narrow, and none is cut off."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain

from fiberscope.report.pictures.canvas import (
    FAINT,
    LINE,
    MARGIN,
    MUTED,
    PAPER,
    WIDTH,
    Canvas,
    Mark,
    distinctly_shortened,
    text_width,
)
from fiberscope.report.pictures.plot import Plot

MOST_ROWS = 50

_LONGEST_NAME = 130
_LARGEST_CELL = 40
_SMALLEST_CELL_WITH_A_SIGN = 18
_LOWEST_ROW = 14  # a name needs this much, across or on its side
_NUMBER_WIDTH = 22


def places_to_show(confused: Iterable[tuple[int, int]], others: Iterable[int]) -> list[int]:
    """The rows that fit, in order. Both sides of a confusion come in together, or it would not be seen."""
    chosen: set[int] = set()
    for places in chain((pair for pair in confused if pair[0] != pair[1]), ((place,) for place in others)):
        if len(chosen.union(places)) <= MOST_ROWS:
            chosen.update(places)
        if len(chosen) == MOST_ROWS:
            break
    return sorted(chosen)


def matrix(
    title: str,
    subtitle: str,
    names: Sequence[str],
    cells: Sequence[Sequence[Mark]],
    axes: tuple[str, str] = ("true", "read as"),
    legend: Iterable[tuple[Mark, str]] = (),
    note: str = "",
) -> Plot:
    """`names` are those of the rows and of the columns. Where the columns have no room for them, both get numbers."""
    short = distinctly_shortened(names, _LONGEST_NAME)
    longest = max(map(text_width, short))
    left = MARGIN + LINE + longest + 10
    is_numbered = (WIDTH - MARGIN - left) / len(names) < _LOWEST_ROW and longest > _NUMBER_WIDTH
    if is_numbered:
        left += _NUMBER_WIDTH
    width = min(_LARGEST_CELL, (WIDTH - 2 * MARGIN - left) / len(names))
    height = max(width, _LOWEST_ROW)
    numbers = [str(number) for number in range(1, len(names) + 1)]

    canvas = Canvas(title, subtitle)
    canvas.text(left + width * len(names) / 2, canvas.y + LINE / 2, axes[1], MUTED, text_anchor="middle")
    canvas.y += LINE
    _name_columns(canvas, numbers if is_numbered else names, numbers if is_numbered else short, left, width)
    top = canvas.y
    x, y = MARGIN + LINE / 2, top + height * len(names) / 2
    canvas.text(x, y, axes[0], MUTED, text_anchor="middle", transform=f"rotate(-90 {x:g} {y:g})")
    for place, row in enumerate(cells):
        middle = top + (place + 0.5) * height
        canvas.name(left - 6 - _NUMBER_WIDTH * is_numbered, middle, names[place], short[place], text_anchor="end")
        if is_numbered:
            canvas.text(left - 6, middle, numbers[place], MUTED, text_anchor="end")
        _draw_row(canvas, row, left, top + place * height, width, height)
    canvas.y = top + height * len(names) + 10
    has_signs = width >= _SMALLEST_CELL_WITH_A_SIGN
    canvas.legend((mark if has_signs else mark._replace(sign=""), meaning) for mark, meaning in legend)
    return canvas.finished("A column has the number of its row." if is_numbered else "", note)


def _name_columns(canvas: Canvas, names: Sequence[str], short: Sequence[str], left: float, width: float) -> None:
    longest = max(map(text_width, short))
    on_its_side = longest > width - 4 and width >= _LOWEST_ROW
    canvas.y += longest + 6 if on_its_side else LINE + 2
    stride = 1 if on_its_side else math.ceil((longest + 4) / width)
    for place in range(0, len(names), stride):
        x = left + (place + 0.5) * width
        if on_its_side:
            y = canvas.y - 5
            canvas.name(x, y, names[place], short[place], transform=f"rotate(-90 {x:g} {y:g})")
        elif x + longest / 2 <= WIDTH:
            canvas.name(x, canvas.y - LINE / 2 - 2, names[place], short[place], text_anchor="middle")


def _draw_row(canvas: Canvas, row: Sequence[Mark], left: float, top: float, width: float, height: float) -> None:
    if width >= _SMALLEST_CELL_WITH_A_SIGN:
        for column, mark in enumerate(row):
            canvas.box(left + column * width, top, width, height, mark)
        return
    canvas.add("rect", x=left, y=top, width=width * len(row), height=height, fill=PAPER, stroke=FAINT)
    for column, mark in enumerate(row):
        if mark.fill != PAPER:
            canvas.box(left + column * width, top, width, height, mark._replace(sign=""), stroke_width=0.5)


def shaded(sign: str, share: float) -> Mark:
    """From white to dark blue, which keeps its order in grey."""
    fill = "#" + "".join(f"{round(255 + (dark - 255) * share):02x}" for dark in (23, 78, 130))
    return Mark(sign, fill, "#ffffff" if share > 0.65 else "#000000")
