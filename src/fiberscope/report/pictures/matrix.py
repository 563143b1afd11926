"""A heat map."""

from collections.abc import Iterable, Sequence

from fiberscope.report.pictures.canvas import LINE, MARGIN, MUTED, WIDTH, Canvas, Mark, text_width
from fiberscope.report.pictures.plot import Plot

MOST_ROWS = 24

_LONGEST_NAME = 130
_SMALLEST_CELL, _LARGEST_CELL = 20, 40


def matrix(
    title: str,
    subtitle: str,
    names: Sequence[str],
    cells: Sequence[Sequence[Mark]],
    axes: tuple[str, str] = ("true", "read as"),
    legend: Iterable[tuple[Mark, str]] = (),
    note: str = "",
) -> Plot:
    """`names` are those of the rows and of the columns."""
    longest = min(max(map(text_width, names)), _LONGEST_NAME)
    left = MARGIN + LINE + longest + 10
    side = max(_SMALLEST_CELL, min(_LARGEST_CELL, (WIDTH - MARGIN - left) // len(names)))
    span, is_upright = side * len(names), longest <= side - 4
    canvas = Canvas(title, subtitle, left + span + MARGIN)
    canvas.text(left + span / 2, canvas.y + LINE / 2, axes[1], MUTED, text_anchor="middle")
    top = canvas.y + LINE + (LINE if is_upright else longest + 4) + 2
    x, y = MARGIN + LINE / 2, top + span / 2
    canvas.text(x, y, axes[0], MUTED, text_anchor="middle", transform=f"rotate(-90 {x:g} {y:g})")
    for place, (name, row) in enumerate(zip(names, cells, strict=True)):
        x, y = left + (place + 0.5) * side, top + (place + 0.5) * side
        canvas.text(left - 6, y, name, room=_LONGEST_NAME, text_anchor="end")
        if is_upright:
            canvas.text(x, top - LINE / 2 - 2, name, text_anchor="middle")
        else:
            canvas.text(x, top - 5, name, room=_LONGEST_NAME, transform=f"rotate(-90 {x:g} {top - 5:g})")
        for column, mark in enumerate(row):
            canvas.box(left + column * side, top + place * side, side, side, mark)
    canvas.y = top + span + 10
    canvas.legend(legend)
    return canvas.finished(note)


def shaded(sign: str, share: float) -> Mark:
    """From white to dark blue, which keeps its order in grey."""
    fill = "#" + "".join(f"{round(255 + (dark - 255) * share):02x}" for dark in (23, 78, 130))
    return Mark(sign, fill, "#ffffff" if share > 0.65 else "#000000")
