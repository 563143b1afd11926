"""Pictures as histograms of oriented gradients, in which small shifts and changes of stroke matter little."""

import math
from dataclasses import dataclass

import numpy as np

from fiberscope.util.arrays import Array

_SMALLEST_SIDE = 8
_WORKING_SIDE = 32
_THUMBNAIL_SIDE = 128
_WINDOWS = 7  # along a side, at most
_DIRECTIONS = 8
_AT_ONCE = 128  # pictures, which then stay in the processor's cache
_PROBED = 256
# The squared difference of neighbouring entries, where unrelated ones have 1: along either axis, and on average.
_ROUGHEST, _ROUGHEST_MEAN = 0.9, 0.72


@dataclass(frozen=True)
class PictureShape:
    """How one input is a stack of pictures."""

    height: int
    width: int
    channels: int = 1
    channels_first: bool = False

    def pictures(self, inputs: Array) -> Array:
        """In the shape (inputs, pictures, height, width, channels)."""
        if self.channels_first:
            return np.moveaxis(inputs.reshape(len(inputs), -1, self.channels, self.height, self.width), 2, -1)
        return inputs.reshape(len(inputs), -1, self.height, self.width, self.channels)


def possible_picture(shape: tuple[int, ...], leading_colour: bool) -> PictureShape | None:
    """How an input of this shape would be a picture. With `leading_colour`, (3, height, width) is a single one."""
    if len(shape) >= 3 and shape[-1] in (1, 3, 4):
        found = PictureShape(shape[-3], shape[-2], shape[-1])
    elif len(shape) >= 3 and shape[-3] == 3 and leading_colour:
        found = PictureShape(shape[-2], shape[-1], 3, channels_first=True)
    elif len(shape) >= 2:
        found = PictureShape(shape[-2], shape[-1])
    else:
        return None
    return found if min(found.height, found.width) >= _SMALLEST_SIDE else None


def picture_shape(inputs: Array, leading_colour: bool) -> PictureShape | None:
    """None unless the inputs vary smoothly along two axes. A square picture may have been flattened."""
    found = possible_picture(inputs.shape[1:], leading_colour)
    if found is None and inputs.ndim > 1 and (side := math.isqrt(inputs.shape[-1])) ** 2 == inputs.shape[-1]:
        found = possible_picture((side, side), leading_colour)
    if found is None:
        return None
    probed = found.pictures(inputs[:: 1 + len(inputs) // _PROBED]).astype(np.float32)
    probed -= probed.mean(0)
    unrelated = 2 * np.square(probed).mean()
    roughness = np.array([np.square(np.diff(probed, axis=axis)).mean() for axis in (2, 3)])
    is_smooth = roughness.max() < _ROUGHEST * unrelated and roughness.mean() < _ROUGHEST_MEAN * unrelated
    return found if is_smooth else None


def edges_and_shades(inputs: Array, shape: PictureShape) -> tuple[Array, Array]:
    """For each input and window: the strength of the edges in each direction, and the mean of each channel."""
    rows, columns = _shrinking(shape.height), _shrinking(shape.width)
    windows = np.kron(_windows(len(rows)), _windows(len(columns))).T
    edges, shades = [], []
    for start in range(0, len(inputs), _AT_ONCE):
        chunk = inputs[start : start + _AT_ONCE]
        planes = np.ascontiguousarray(np.moveaxis(shape.pictures(chunk), -1, 0), dtype=np.float32)
        if max(shape.height, shape.width) > _WORKING_SIDE:
            planes = rows @ planes @ columns.T
        edges.append(_histograms(planes, windows).reshape(len(chunk), -1))
        shades.append(
            np.hstack([(plane.reshape(-1, len(windows)) @ windows).reshape(len(chunk), -1) for plane in planes])
        )
    return np.concatenate(edges), np.concatenate(shades)


def thumbnail(one: Array, shape: PictureShape) -> Array:
    """Bytes in the shape (height, width, channels), from darkest to brightest. Several pictures stand side by side."""
    pictures = shape.pictures(one[None])[0][..., :3]
    step = math.ceil(max(shape.height, shape.width) / _THUMBNAIL_SIDE)
    pixels = np.hstack(list(pictures[:, ::step, ::step])).astype(np.float32)
    return np.asarray((pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1)), dtype=np.uint8)


def _histograms(planes: Array, windows: Array) -> Array:
    """Each pixel takes its gradient from the channel in which that is strongest."""
    down, across = (np.gradient(planes, axis=axis).reshape(len(planes), -1, len(windows)) for axis in (-2, -1))
    length = np.sqrt(down * down + across * across)
    if len(planes) > 1:
        strongest = length.argmax(0)[None]
        down, across, length = (np.take_along_axis(part, strongest, 0) for part in (down, across, length))
    step = 2 * math.pi / _DIRECTIONS
    at_next_direction = math.cos(step) * length[0]
    pooled = []
    for direction in range(_DIRECTIONS // 2):
        along = math.cos(direction * step) * down[0] + math.sin(direction * step) * across[0]
        pooled.append(np.maximum(along - at_next_direction, 0) @ windows)
        pooled.append(np.maximum(-along - at_next_direction, 0) @ windows)
    return np.asarray(np.sqrt(np.hstack(pooled)))


def _shrinking(side: int) -> Array:
    """The matrix that averages runs of pixels down to the working side."""
    kept = min(side, _WORKING_SIDE)
    members = np.arange(side) * kept // side == np.arange(kept)[:, None]
    return np.asarray(members / members.sum(1, keepdims=True), dtype=np.float32)


def _windows(side: int) -> Array:
    """Overlapping bell curves along one side."""
    count = min(_WINDOWS, 5 * side // 8)
    spacing = side / count
    offsets = (np.arange(side) + 0.5) / spacing - (np.arange(count)[:, None] + 0.5)
    weights = np.exp(-2 * offsets**2)
    weights[weights < 1e-4] = 0  # products of smaller ones would be subnormal, which is slow
    return np.asarray(weights / weights.sum(1, keepdims=True), dtype=np.float32)
