"""The exact definition of how a frame's values become the levels that a model sees.

The background is found locally, and the gain comes from a vote among the frame's edges. So a speck,
a border or a slab of glowing tissue changes the levels only where it lies. Both work on cells of
8x8 pixels.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Ints = NDArray[np.int64]

TOP_LEVEL = 1023
# A span is the brightness of a bright nucleus. The greatest level is this many spans.
HEADROOM = 3
CELL = 8
# The radii of the two openings, in cells. No nucleus holds the wide one's square.
WIDE, NARROW = 10, 3
# A span is at least this many steps of grey, so that single steps stay faint.
LEAST_SPAN = 16
# The span of a frame without any edge, which keeps the steps of its shading fainter still.
EDGELESS_SPAN = 64


def measure_cells(frame: Ints) -> tuple[Ints, Ints, Ints]:
    """Each cell's low value, high value and noise, none of which one hot or dead pixel can set."""
    padded = np.pad(frame, [(0, -side % CELL) for side in frame.shape], mode="edge")
    blocks = np.sort([padded[y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
    least, second, third, _ = blocks.reshape(4, len(padded) // CELL, 4, -1, 4)
    noise = (third - second).sum((1, 3)).clip(max=65535)
    return second.min((1, 3)), least.max((1, 3)), noise


def around(plane: Ints, before: int, after: int, pick: Callable[..., Ints] = np.max) -> Ints:
    """The greatest or least value in a window that reaches so far along both axes."""
    for _ in range(2):
        padded = np.pad(plane, [(before, after), (0, 0)], mode="edge")
        plane = pick(sliding_window_view(padded, before + after + 1, axis=0), axis=-1).T
    return plane


def opening(plane: Ints, radius: int) -> Ints:
    """Only squares that lie wholly in the frame count, or it would remove nuclei in corners."""
    centres = [np.arange(side).clip(radius, max(side - 1 - radius, radius)) for side in plane.shape]
    rows, columns = (it.clip(max=len(it) - 1) for it in centres)
    return around(around(plane, radius, radius, np.min)[rows][:, columns], radius, radius)


def rounded_median(values: Ints) -> int:
    """The median, cut to its first five binary digits as a histogram holds it, or 0 of none."""
    median = int(np.sort(values)[len(values) // 2]) if len(values) else 0
    dropped = max(median.bit_length() - 5, 0)
    return median >> dropped << dropped


def at_corners(cells: Ints, pick: Callable[..., Ints] = np.max) -> Ints:
    """The greatest or least value of the four cells that meet at each corner."""
    return around(np.pad(cells, (0, 1), mode="edge"), 1, 0, pick)


def between_corners(corners: Ints, shape: tuple[int, ...]) -> Ints:
    """Interpolates to each pixel, and multiplies the values by 256."""
    for side in shape:
        cell, within = np.divmod(np.arange(side), CELL)
        part = 2 * within[:, None] + 1
        corners = (corners[cell] * (16 - part) + corners[cell + 1] * part).T
    return corners


def levels(frame: Ints) -> Ints:
    low, high, noise = measure_cells(frame)
    wide, near = opening(low, WIDE), partial(around, before=1, after=1)
    is_quiet = (noise > 0) & (4 * (high - low) <= noise)
    least_span = max(rounded_median(noise[is_quiet]), LEAST_SPAN)

    # Cells with an edge vote. The edge of a border or a tile is background, and has no vote.
    has_edge = 2 * (high - np.maximum(low, near(wide))) > least_span
    heights = near(high) - np.maximum(near(low, pick=np.min), near(wide))
    span = max(rounded_median(heights[has_edge]) * 3 // 2 or EDGELESS_SPAN, least_span)

    # What is wider than most nuclei and far brighter is lowered, so that nuclei on it show.
    pedestal = span * 3 // 2
    ground = np.maximum(wide, opening(low, NARROW) - pedestal)
    # A cell that a black border reaches into has the ground of the field beside it.
    ground = np.where(ground > 0, ground, near(ground))
    # On a steep slope the highest ground would cut off what lies there, so it is lowered a little.
    highest, lowest = at_corners(ground), at_corners(ground, np.min)
    corners = highest - ((highest - lowest) // 2).clip(max=pedestal) * (lowest > 0)
    # The gain is turned down around whatever would still go beyond the greatest level.
    gain = (TOP_LEVEL << 16) // at_corners(high - near(ground)).clip(min=HEADROOM * span)
    above = (256 * frame - between_corners(corners, frame.shape)).clip(min=0)
    scaled: Ints = above * (between_corners(gain, frame.shape) >> 8) >> 24
    return scaled.clip(max=TOP_LEVEL)
