"""A falling number against steps, where some points are known only between bounds."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from fiberscope.report.pictures.canvas import BLUE, INK, LINE, MARGIN, MUTED, PAPER, WIDTH, Canvas, text_width
from fiberscope.report.pictures.plot import Plot

_HEIGHT = 150
_LARGEST = 1e300


class Point(NamedTuple):
    step: int
    size: float
    up_to: float | None = None  # if `size` is only a lower bound


def curve(title: str, subtitle: str, points: Sequence[Point], steps_title: str) -> Plot:
    canvas = Canvas(title, subtitle)
    last, highest = points[-1].step, min(max(1.0, *(point.size for point in points)), _LARGEST)
    unit = _round_unit(highest)
    levels = [number * unit for number in range(math.ceil(highest / unit) + 1)]
    names = [f"{level:,.0f}" if level < 1e6 else f"{level:.3g}".replace("+", "") for level in levels]
    left, right, top = MARGIN + max(map(text_width, names)) + 12, WIDTH - 16, canvas.y + LINE
    bottom = top + _HEIGHT

    def at(step: float, size: float) -> tuple[float, float]:
        return left + (right - left) * step / last, bottom - _HEIGHT * min(size / levels[-1], 1)

    for level, name in zip(levels, names, strict=True):
        canvas.line(*at(0, level), *at(last, level))
        canvas.text(left - 9, at(0, level)[1], name, MUTED, text_anchor="end")
    for step in range(0, last + 1, int(_round_unit(last))):
        canvas.line(*at(step, 0), at(step, 0)[0], bottom + 5, MUTED)
        canvas.text(at(step, 0)[0], bottom + 14, f"{step:,}", MUTED, text_anchor="middle")
    canvas.text((left + right) / 2, bottom + 31, steps_title, MUTED, text_anchor="middle")
    for one, other in pairwise(points):
        if one.up_to is None and other.up_to is None:
            canvas.line(*at(*one[:2]), *at(*other[:2]), BLUE, stroke_width=2)
    for point in points:
        x, y = at(point.step, point.size)
        if point.up_to is not None:
            canvas.arrow(x, y, x, min(at(0, point.up_to)[1], y - 14), INK, stroke_dasharray="3 3")
        canvas.add("circle", cx=x, cy=y, r=3.5, stroke=BLUE, fill=BLUE if point.up_to is None else PAPER)
    canvas.y = bottom + 44
    has_bounds = any(point.up_to is not None for point in points)
    return canvas.finished(
        "A hollow dot with an arrow is only a lower bound." * has_bounds,
        "It was counted at the dots only." * (len(points) <= last),
    )


def _round_unit(span: float) -> float:
    """1, 2 or 5 times a power of ten, so that at most five of them cover the span."""
    power = 10.0 ** max(0, math.floor(math.log10(span / 5)))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if 5 * power * factor >= span)
