"""Arrows from true values to the values that they are read as."""

from collections.abc import Sequence
from typing import NamedTuple

from fiberscope.report.pictures.canvas import (
    INK,
    LINE,
    MARGIN,
    MUTED,
    RUST,
    WIDTH,
    Canvas,
    distinctly_shortened,
    text_width,
)
from fiberscope.report.pictures.plot import Plot

_ROW = 19
_LONGEST_NAME = 128


class Panel(NamedTuple):
    heading: str
    left: Sequence[str]
    right: Sequence[str]
    links: Sequence[tuple[int, int, bool]]  # a place on the left, one on the right, and whether that is a change


def arrows(title: str, subtitle: str, panels: Sequence[Panel], note: str = "") -> Plot:
    canvas = Canvas(title, subtitle)
    longest = max((text_width(name) for panel in panels for name in (*panel.left, *panel.right)), default=0)
    start = MARGIN + max(70, min(longest, _LONGEST_NAME))
    end = WIDTH - start
    canvas.text(start, canvas.y + LINE / 2, "true", MUTED, text_anchor="end")
    canvas.text(end, canvas.y + LINE / 2, "read as", MUTED)
    canvas.y += LINE + 2
    for panel in panels:
        canvas.line(MARGIN, canvas.y, WIDTH - MARGIN, canvas.y)
        canvas.text(WIDTH / 2, canvas.y + 11, panel.heading, MUTED, WIDTH - 2 * MARGIN, text_anchor="middle")
        top = canvas.y + 12 + _ROW
        moved = {source for source, _, is_change in panel.links if is_change}
        names = [*panel.left, *panel.right]
        short = dict(zip(names, distinctly_shortened(names, _LONGEST_NAME), strict=True))
        for row, name in enumerate(panel.left):
            canvas.name(start, top + row * _ROW, name, short[name], RUST if row in moved else INK, text_anchor="end")
        for row, name in enumerate(panel.right):
            canvas.name(end, top + row * _ROW, name, short[name])
        for source, target, is_change in sorted(panel.links, key=lambda link: link[2]):
            ends = start + 6, top + source * _ROW, end - 9, top + target * _ROW
            if is_change:
                canvas.arrow(*ends, RUST, stroke_width=1.8)
            else:
                canvas.line(*ends, MUTED, stroke_dasharray="1 3")
        canvas.y = top + (max(len(panel.left), len(panel.right)) - 0.5) * _ROW + 6
    has_unchanged = any(not is_change for panel in panels for *_, is_change in panel.links)
    return canvas.finished(
        "An arrow is a misreading, a dotted line a value that is read correctly." * has_unchanged, note
    )
