"""Horizontal bars, of numbers that may be known only between bounds."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

from fiberscope.report.pictures.canvas import BLUE, INK, LINE, MARGIN, WIDTH, Canvas, distinctly_shortened, text_width
from fiberscope.report.pictures.plot import Plot

_LENGTH = WIDTH - 2 * MARGIN
_WIDEST_RATIO = 200  # past this the shortest bar would vanish


class Bar(NamedTuple):
    name: str
    text: str
    size: float
    up_to: float | None = None  # if `size` is only a lower bound
    stands_out: bool = False


def bars(title: str, subtitle: str, entries: Sequence[Bar], full: float | None = None, note: str = "") -> Plot:
    """`full` is the size that fills the width; by default the largest does."""
    sizes = [min(bar.size, sys.float_info.max) for bar in entries if bar.size > 0] or [1.0]
    is_compressed = full is None and max(sizes) > _WIDEST_RATIO * min(sizes)
    has_bounds = any(bar.up_to is not None for bar in entries)

    def length(size: float) -> float:
        scale = math.log1p if is_compressed else float
        share = scale(min(size, sys.float_info.max)) / scale(full or max(sizes))
        return min(_LENGTH, share * _LENGTH * (0.85 if has_bounds else 1))

    canvas = Canvas(title, subtitle)
    taken = min(max((text_width(bar.text) for bar in entries), default=0), 0.6 * _LENGTH)
    names = distinctly_shortened([bar.name for bar in entries], _LENGTH - taken - 14)
    for bar, name in zip(entries, names, strict=True):
        middle = canvas.y + LINE / 2
        weight = "bold" if bar.stands_out else "normal"
        canvas.name(MARGIN, middle, bar.name, name, font_weight=weight)
        canvas.text(WIDTH - MARGIN, middle, bar.text, room=taken + 1, text_anchor="end")
        top, end = canvas.y + LINE + 1, MARGIN + length(bar.size)
        canvas.line(MARGIN, top + 4, WIDTH - MARGIN, top + 4)
        canvas.add("rect", x=MARGIN, y=top, width=end - MARGIN, height=8, fill=INK if bar.stands_out else BLUE)
        if bar.up_to is not None:
            reach = min(max(MARGIN + length(bar.up_to), end + 14), WIDTH - MARGIN) - 3
            canvas.arrow(end, top + 4, reach, top + 4, INK, stroke_dasharray="3 3", stroke_width=1.5)
        canvas.y += LINE + 16
    return canvas.finished(
        "A dashed arrow: only bounds are proven, and the bar is the lower one." * has_bounds,
        "The lengths are on a logarithmic scale." * is_compressed,
        note,
    )
