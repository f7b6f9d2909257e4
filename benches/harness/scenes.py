"""Noisy frames and colour lists, both in memory for the peers and in files for fluocount.

Colour frames are in OpenCV's order of blue, green, red.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.random import Generator
from numpy.typing import NDArray

Pixels = NDArray[Any]
Shape = tuple[int, ...]

# 600 spots in a frame of 1936x1456.
PIXELS_PER_SPOT = 4698
VOXELS_PER_BALL = 30_000
# Between the dark field's levels and the spots'.
THRESHOLD = 100
TOLERANCE = 4
MOST_FRAMES = 1024


@dataclass(frozen=True, eq=False)
class Scene:
    frames: list[Pixels]
    source: Path


@dataclass(frozen=True, eq=False)
class Colors:
    path: Path
    table: Pixels
    """A byte for each colour, at `red << 16 | green << 8 | blue`."""

    @property
    def options(self) -> tuple[str, ...]:
        return ("--colors", str(self.path), "--tolerance", str(TOLERANCE))


def draw_frames(draw: Callable[[Generator], Pixels], total_bytes: int) -> list[Pixels]:
    """Distinct frames, the same in every run, that fill `total_bytes` between them."""
    first = draw(np.random.default_rng(0))
    count = min(MOST_FRAMES, max(2, -(-total_bytes // first.nbytes)))
    with ThreadPoolExecutor() as pool:
        return [first, *pool.map(draw, map(np.random.default_rng, range(1, count)))]


def tile_fields(fields: list[Pixels], shape: Shape, count: int) -> list[Pixels]:
    """Frames of randomly chosen fields side by side, the same in every run."""
    rng, (height, width) = np.random.default_rng(0), shape
    down, across = (-(-side // part) for side, part in zip(shape, fields[0].shape, strict=True))
    choices = rng.integers(len(fields), size=(count, down, across))
    return [
        np.block([[fields[at] for at in row] for row in choice])[:height, :width].copy()
        for choice in choices
    ]


def thin_out(frame: Pixels, count: int) -> Pixels:
    """Keeps `count` of a frame's bright objects, on noise like that of its background."""
    rng = np.random.default_rng(0)
    _, mask = cv2.threshold(frame, 0, 1, cv2.THRESH_OTSU)
    total, labels = cv2.connectedComponents(mask.astype(np.uint8))
    kept = np.isin(labels, rng.permutation(np.arange(1, total))[:count]).astype(np.float32)
    share = np.minimum(3 * cv2.blur(kept, (7, 7)), 1)
    steps = np.diff(frame.astype(np.float32))[mask[:, 1:] == 0]
    # The median step between two pixels is about one deviation of their noise.
    noise = rng.normal(np.percentile(frame, 10), np.median(abs(steps)), frame.shape)
    thinned: Pixels = (share * frame + (1 - share) * noise).clip(min=0).astype(frame.dtype)
    return thinned


def write_scene(frames: list[Pixels], folder: Path, **tiff_options: Any) -> Scene:
    """BMP for colour, and TIFF for grey frames and stacks."""

    def write(number: int) -> None:
        frame, stem = frames[number], f"{folder}/{number:04}"
        if frame.shape[-1] != 3:
            tifffile.imwrite(f"{stem}.tif", frame, photometric="minisblack", **tiff_options)
        elif not cv2.imwrite(f"{stem}.bmp", frame):
            raise OSError(f"cannot write {stem}.bmp")

    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(len(frames))))
    return Scene(frames, folder)


def spot_mask(rng: Generator, shape: Shape) -> Pixels:
    height, width = shape
    mask = np.zeros(shape, np.uint8)
    spots = rng.integers([0, 0, 1], [width, height, 12], (mask.size // PIXELS_PER_SPOT, 3))
    for x, y, radius in spots.tolist():
        cv2.circle(mask, (x, y), radius, 1, -1)
    return mask.view(bool)


def paint_green(rng: Generator, frame: Pixels, mask: Pixels) -> Pixels:
    places = np.flatnonzero(mask)
    for channel, (low, high) in enumerate([(0, 80), (120, 256), (0, 80)]):
        frame.reshape(-1, 3)[places, channel] = rng.integers(low, high, len(places), np.uint8)
    return frame


def green_spots(rng: Generator, shape: Shape) -> Pixels:
    return paint_green(rng, rng.integers(0, 32, (*shape, 3), np.uint8), spot_mask(rng, shape))


def bright_field(rng: Generator, shape: Shape) -> Pixels:
    """Half green patches and half pale ones, so that no dark stretch can be skipped."""
    height, width = shape
    coarse = rng.integers(0, 256, (height // 8, width // 8), np.uint8)
    patches = cv2.resize(coarse, (width, height)) > 127
    return paint_green(rng, rng.integers(150, 182, (*shape, 3), np.uint8), patches)


def bayer_spots(rng: Generator, shape: Shape) -> Pixels:
    """The green spots as an RGGB sensor sees them."""
    frame = green_spots(rng, shape)
    mosaic = frame[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = frame[::2, ::2, 2], frame[1::2, 1::2, 0]
    return mosaic


def light_up(rng: Generator, mask: Pixels) -> Pixels:
    frame = rng.integers(0, 32, mask.shape, np.uint8)
    frame[mask] = rng.integers(120, 256, np.count_nonzero(mask), np.uint8)
    return frame


def gray_spots(rng: Generator, shape: Shape) -> Pixels:
    return light_up(rng, spot_mask(rng, shape))


def deep_spots(rng: Generator, shape: Shape) -> Pixels:
    """The grey spots on all 16 bits, with noise in the low byte."""
    frame: Pixels = gray_spots(rng, shape).astype(np.uint16) << 8
    frame |= rng.integers(0, 256, shape, np.uint16)
    return frame


def round_element(radius: int, dimensions: int) -> Pixels:
    """`diskR` or `ballR`."""
    offsets = np.indices((2 * radius + 1,) * dimensions) - radius
    element: Pixels = (offsets**2).sum(axis=0) <= radius**2
    return element


def balls(rng: Generator, shape: Shape) -> Pixels:
    """A stack of balls of radius 1 to 11, some of them cut by its far sides."""
    mask = np.zeros(shape, bool)
    elements = [round_element(radius, 3) for radius in range(1, 12)]
    corners = rng.integers(0, shape, (mask.size // VOXELS_PER_BALL, 3))
    for number, corner in enumerate(corners.tolist()):
        ball = elements[number % len(elements)]
        box = mask[tuple(slice(start, start + len(ball)) for start in corner)]
        box |= ball[tuple(map(slice, box.shape))]
    return light_up(rng, mask)


def write_colors(listed: Pixels, path: Path) -> Colors:
    rows = listed.tolist()
    path.write_text("".join(f"{red},{green},{blue}\n" for red, green, blue in rows))
    cube = np.zeros((256, 256, 256), np.uint8)
    for color in rows:
        cube[tuple(slice(max(0, level - TOLERANCE), level + TOLERANCE + 1) for level in color)] = 1
    return Colors(path, cube.ravel())


def greens() -> Pixels:
    """With the tolerance, some four million colours that fill no box."""
    lattice = np.mgrid[4:256:8, 4:256:8, 4:256:8].reshape(3, -1)
    red, green, blue = lattice
    listed: Pixels = lattice.T[(green > 70) & (10 * green > 12 * red) & (10 * green > 12 * blue)]
    return listed


def scattered_colors() -> Pixels:
    """With the tolerance, a third of the cube, from corner to corner."""
    return np.random.default_rng(0).integers(0, 256, (10_000, 3))
