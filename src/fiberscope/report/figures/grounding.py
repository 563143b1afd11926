"""The pictures of a grounding: the user's own inputs, with what they are taken for."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import groupby

from fiberscope.report.outline import Figure
from fiberscope.report.pictures.canvas import FAINT, LINE, MARGIN, MUTED, WIDTH, Canvas
from fiberscope.results.groundings import Grounding, Question
from fiberscope.util.arrays import Array
from fiberscope.util.extras import require

_GAP = 6
_NAME_WIDTH = 64
_MOST_CHANGES = 10

Captioned = tuple[Question, Sequence[str]]


def question_figures(result: Grounding) -> list[Figure]:
    """An input that shows several concepts appears once."""
    tiles: list[Captioned] = []
    for (example, _), own in groupby(result.questions, key=lambda q: (q.example, id(result._pictures.get(q)))):
        first, *others = own
        tiles.append((first, [f"row {example + 1}", f"{1 + len(others)} concepts" if others else first.concept]))
    return _gallery("questions", "The inputs to annotate", tiles, result._pictures, 4)


def doubted_figures(result: Grounding) -> list[Figure]:
    tiles = [
        (Question(own.example, own.concept), [f"row {own.example + 1}", f"{own.value} or {own.expected}?"])
        for own in result.doubted
    ]
    return _gallery("doubted", "Answers to look at again", tiles, result._pictures, 4)


def rival_figures(result: Grounding) -> list[Figure]:
    found = []
    for number, rival in enumerate(result.rivals, 1):
        changes = rival.changes[:_MOST_CHANGES]
        tiles = [(own.typical, [own.concept, f"{own.value} as {own.becomes}"]) for own in changes]
        found += _gallery(f"rival_{number}", f"Naming {number} reads these otherwise", tiles, result._pictures, 5)
    return found


def value_figures(result: Grounding) -> list[Figure]:
    found = []
    for concept, own in groupby(result.values, key=lambda value: value.concept):
        values = list(own)
        rows = [[result._pictures[q] for q in value.typical if q in result._pictures] for value in values]
        if not any(rows):
            continue
        canvas = Canvas(f"Typical inputs for each value of {concept}", "Each row should show one thing, and its name.")
        pitch = (WIDTH - 2 * MARGIN - _NAME_WIDTH) / max(6, *map(len, rows))
        for value, pictures in zip(values, rows, strict=True):
            canvas.text(MARGIN, canvas.y + (pitch - _GAP) / 2, str(value.value), room=_NAME_WIDTH - _GAP)
            for column, pixels in enumerate(pictures):
                _draw(canvas, pixels, MARGIN + _NAME_WIDTH + column * pitch, pitch - _GAP)
            canvas.y += pitch
        found.append(Figure(f"typical_{concept}", canvas.finished()))
    return found


def _gallery(
    name: str, title: str, tiles: Sequence[Captioned], pictures: Mapping[Question, Array], columns: int
) -> list[Figure]:
    tiles = [tile for tile in tiles if tile[0] in pictures]
    if not tiles:
        return []
    canvas, pitch = Canvas(title), (WIDTH - 2 * MARGIN) / columns
    side = pitch - _GAP
    for start in range(0, len(tiles), columns):
        for column, (question, caption) in enumerate(tiles[start : start + columns]):
            left = MARGIN + column * pitch
            _draw(canvas, pictures[question], left, side)
            for line, text in enumerate(caption):
                canvas.text(
                    left + side / 2, canvas.y + side + (line + 0.6) * LINE, text, MUTED, side, text_anchor="middle"
                )
        canvas.y += pitch + 2 * LINE
    return [Figure(name, canvas.finished())]


def _draw(canvas: Canvas, pixels: Array, left: float, side: float) -> None:
    require("PIL", "pictures", "showing")
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(png, "PNG")
    address = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    canvas.add("image", x=left, y=canvas.y, width=side, height=side, href=address)
    canvas.add("rect", x=left, y=canvas.y, width=side, height=side, fill="none", stroke=FAINT)
