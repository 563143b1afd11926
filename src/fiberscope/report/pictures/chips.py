"""Named rows of small boxes."""

from collections.abc import Iterable, Sequence

from fiberscope.report.pictures.canvas import LINE, MARGIN, WIDTH, Canvas, Mark, distinctly_shortened, text_width
from fiberscope.report.pictures.plot import Plot

_LONGEST_NAME = 110
_ROW = LINE + 5


def chips(
    title: str, subtitle: str, rows: Sequence[tuple[str, Sequence[Mark]]], legend: Iterable[tuple[Mark, str]]
) -> Plot:
    canvas = Canvas(title, subtitle)
    left = MARGIN + min(max(text_width(name) for name, _ in rows), _LONGEST_NAME) + 8
    width = max(text_width(mark.sign) for _, marks in rows for mark in marks) + 6
    across = max(1, int((WIDTH - MARGIN - left) // (width + 3)))
    short_names = distinctly_shortened([name for name, _ in rows], _LONGEST_NAME)
    for (name, marks), short in zip(rows, short_names, strict=True):
        canvas.name(MARGIN, canvas.y + 9, name, short)
        for place, mark in enumerate(marks):
            canvas.box(left + place % across * (width + 3), canvas.y + place // across * _ROW, width, LINE + 2, mark)
        canvas.y += -(-len(marks) // across) * _ROW + 3
    canvas.y += 6
    canvas.legend(legend)
    return canvas.finished()
