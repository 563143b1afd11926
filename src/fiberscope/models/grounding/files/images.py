"""The pictures that a table names, as one array."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.models.grounding.files.store import Store
from fiberscope.task.tables.spelling import is_blank
from fiberscope.task.tables.table import Table
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require
from fiberscope.util.progress import announce

if TYPE_CHECKING:
    from PIL.Image import Image

_SUFFIXES = ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"
_FORMATS = "PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"  # not EPS, which Pillow hands to another program
_SIDES = 96, 64, 32  # the first at which all the pictures fit in the bytes below
_MOST_BYTES = 500_000_000


def names_images(cells: Sequence[object]) -> bool:
    first = next((cell for cell in cells if not is_blank(cell)), None)
    return isinstance(first, str) and first.strip().casefold().endswith(_SUFFIXES)


def read_images(table: Table, columns: Sequence[str], folder: Path, store: Store) -> Array:
    """In the shape (rows, columns, height, width), with colours last if there are any. An empty cell is black."""
    require("PIL", "pictures")
    first_use: dict[Path, tuple[int, str]] = {}
    paths = []
    for row in range(table.length):
        for column in columns:
            cell = table.columns[column][row]
            paths.append(None if is_blank(cell) else folder / str(cell).strip().replace("\\", "/"))
            if paths[-1]:
                first_use.setdefault(paths[-1], (row, column))
    key = "\n".join(map(_stamp, first_use))
    if kept := store.arrays("images", key):
        pixels = kept["pixels"]
    else:
        pixels = _decoded(first_use, table, len(paths))
        store.keep_arrays("images", key, {"pixels": pixels})
    number_of: dict[Path | None, int] = {path: number for number, path in enumerate(first_use)}
    return np.asarray(
        pixels[[number_of.get(path, -1) for path in paths]].reshape(table.length, len(columns), *pixels.shape[1:])
    )


def _stamp(path: Path) -> str:
    with suppress(OSError, ValueError):
        status = path.stat()
        return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    return str(path)


def _decoded(first_use: dict[Path, tuple[int, str]], table: Table, places: int) -> Array:
    """All get the size of the first, or a smaller one. A black picture follows the last."""
    from PIL import Image

    longest = next((side for side in _SIDES if 3 * side**2 * places <= _MOST_BYTES), _SIDES[-1])
    pixels = None
    for number, (path, (row, column)) in enumerate(first_use.items()):
        check_time()
        announce(f"reading picture {number + 1:,} of {len(first_use):,}")
        try:
            with Image.open(path, formats=_FORMATS) as opened:
                opened.draft("RGB", (longest, longest))
                image = _upright_rgb(opened)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            cause = getattr(error, "strerror", None) or "it is damaged, too large, or no picture"
            raise TaskError(f"{table.place(row)}, column {column}: cannot read {path}: {cause}") from None
        if pixels is None:
            image.thumbnail((longest, longest))
            pixels = np.zeros((len(first_use) + 1, image.height, image.width, 3), dtype=np.uint8)
        pixels[number] = np.asarray(image.resize((pixels.shape[2], pixels.shape[1])))
    if pixels is None:
        raise TaskError(f"{table.file} names no picture")
    return pixels[..., 0].copy() if (pixels == pixels[..., :1]).all() else pixels


def _upright_rgb(opened: "Image") -> "Image":
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
