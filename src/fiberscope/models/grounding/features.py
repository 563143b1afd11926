"""Inputs of any kind as points, where near means alike."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from fiberscope.models.grounding.edges import PictureShape, edges_and_shades, picture_shape
from fiberscope.util.arrays import Array

_MOST_FITTED = 3000  # inputs from which the principal axes are estimated
_GREY_VARIANCE = 0.2  # beside the edges' 1: brightness says less about a picture than its outline does
_COLOUR_VARIANCE = 1.0
_SAME_UNIT = 10  # columns whose ranges differ by more are taken to be in different units


@dataclass(frozen=True, eq=False)
class Embedding:
    """Principal components of a picture's edges and shades, or of the columns as they are."""

    picture: PictureShape | None
    centre: Array
    axes: Array

    def __call__(self, inputs: Array) -> Array:
        return self.of_columns(np.hstack(_blocks(inputs, self.picture)))

    def of_columns(self, columns: Array) -> Array:
        points = (columns - self.centre) @ self.axes
        return np.asarray(normalize(points) if self.picture else points, dtype=np.float32)


def embed(inputs: Array, dimensions: int, leading_colour: bool, rng: np.random.Generator) -> tuple[Embedding, Array]:
    """An embedding fitted to the inputs, and their points."""
    picture = picture_shape(inputs, leading_colour)
    blocks = _blocks(inputs, picture)
    scales = _picture_scales(blocks, picture) if picture else _column_scales(blocks[0])
    columns = np.hstack(blocks)
    centre = columns.mean(0)
    fitted = ((columns[rng.permutation(len(columns))[:_MOST_FITTED]] - centre) * scales).astype(np.float32)
    _, lengths, axes = randomized_svd(fitted, min(dimensions, *fitted.shape), n_iter=2, random_state=0)
    spread = np.linalg.norm(lengths) / np.sqrt(len(fitted)) or 1
    embedding = Embedding(picture, centre, (scales[:, None] * axes.T / spread).astype(columns.dtype))
    return embedding, embedding.of_columns(columns)


def _blocks(inputs: Array, picture: PictureShape | None) -> tuple[Array, ...]:
    if picture:
        return edges_and_shades(inputs, picture)
    return (inputs.reshape(len(inputs), -1).astype(np.result_type(inputs, np.float32), copy=False),)


def _picture_scales(blocks: tuple[Array, ...], picture: PictureShape) -> Array:
    wanted = 1, _COLOUR_VARIANCE if picture.channels > 1 else _GREY_VARIANCE
    scales = [np.sqrt(share / (block.var(0).sum() or 1)) for share, block in zip(wanted, blocks, strict=True)]
    return np.repeat(scales, [block.shape[1] for block in blocks])


def _column_scales(columns: Array) -> Array:
    """An encoder's coordinates keep their sizes, which say how much each matters. A table's columns cannot."""
    ranges = np.ptp(columns, axis=0).astype(float)
    if not ranges.any():
        return np.ones(len(ranges))
    least, typical, most = np.quantile(ranges[ranges > 0], [0.1, 0.5, 1], method="lower")
    if most > _SAME_UNIT * typical or typical > _SAME_UNIT * least:
        return np.asarray(1 / np.where(ranges > 0, ranges, 1))
    return np.full(len(ranges), 1 / most)
