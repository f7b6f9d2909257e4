"""Simulated time-lapses of cells that move, grow and divide, with the truth of every frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from skimage.draw import disk

Floats = NDArray[np.float64]
RADIUS = 7.0
BACKGROUND, THRESHOLD = 100, 300


@dataclass(frozen=True)
class Movie:
    side: int = 512
    frames: int = 40
    cells: int = 120
    """In view at the start. More lie around the field, and may come in."""
    speed: float = 2.5
    """The standard deviation of a step along one axis, in pixels."""
    persistence: float = 0.5
    divides: float = 0.008
    missed: float = 0.02
    """The chance that a cell is not drawn. None is left out three times in a row."""
    drift: float = 0.0
    """In pixels a frame, in a direction that turns. Every tenth frame it is five times that."""
    gap: float = 2.5
    """Cells push each other this far apart. Below 0 they overlap, and are seen as one."""


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint16]
    cells: NDArray[np.int64]
    """The number of the cell that each pixel shows, or 0."""
    mothers: dict[int, int]


def push_apart(places: Floats, radii: Floats, gap: float) -> None:
    for _ in range(30):
        a, b = KDTree(places).query_pairs(2 * radii.max() + gap, output_type="ndarray").T
        apart = places[b] - places[a]
        distance = np.hypot(*apart.T)
        overlap = np.maximum(radii[a] + radii[b] + gap - distance, 0)
        push = apart * (0.55 * overlap / distance)[:, None]
        np.add.at(places, b, push)
        np.add.at(places, a, -push)


def simulate(movie: Movie, seed: int) -> Iterator[Picture]:
    rng, shape = np.random.default_rng(seed), (movie.side, movie.side)
    margin = 40 + movie.drift * movie.frames
    count = round(movie.cells * (1 + 2 * margin / movie.side) ** 2)
    places = rng.uniform(-margin, movie.side + margin, (count, 2))
    velocities = rng.normal(0, movie.speed, (count, 2))
    radii, levels = RADIUS * rng.uniform(0.8, 1.2, count), rng.uniform(700, 1500, count)
    numbers, misses = np.arange(count) + 1, np.zeros(count, int)
    mothers: dict[int, int] = {}
    heading = rng.uniform(0, 2 * np.pi)
    for frame in range(movie.frames):
        kicks = rng.normal(0, movie.speed * np.sqrt(1 - movie.persistence**2), places.shape)
        velocities = movie.persistence * velocities + kicks
        heading += rng.normal(0, 0.3)
        drift = movie.drift * (5 if frame % 10 == 9 else 1)
        places = places + velocities + drift * np.array([np.cos(heading), np.sin(heading)])
        radii = np.where(radii < 0.95 * RADIUS, 1.015 * radii, radii)

        divides = (rng.random(len(radii)) < movie.divides) & (radii > 0.9 * RADIUS)
        of = np.repeat(np.arange(len(radii)), 1 + divides)
        places, velocities, radii, levels = places[of], velocities[of], radii[of], levels[of]
        last, numbers, misses = numbers.max(), numbers[of], misses[of]
        for first in np.flatnonzero(of[1:] == of[:-1]):
            pair, angle = slice(first, first + 2), rng.uniform(0, np.pi)
            share = rng.uniform(0.42, 0.58)
            radii[pair] *= np.sqrt([share, 1 - share])
            half = (radii[pair].mean() + rng.uniform(2, 5)) * np.array(
                [np.cos(angle), np.sin(angle)]
            )
            places[pair] += [half, -half]
            mothers |= dict.fromkeys((last + 1, last + 2), numbers[first])
            numbers[pair], last = (last + 1, last + 2), last + 2
        push_apart(places, radii, movie.gap)
        misses = np.where((rng.random(len(radii)) < movie.missed) & (misses < 2), misses + 1, 0)

        pixels, cells = rng.normal(BACKGROUND, 15, shape), np.zeros(shape, np.int64)
        is_near = (np.abs(places - movie.side / 2) < movie.side / 2 + 2 * RADIUS).all(axis=1)
        for cell in np.flatnonzero(is_near & (misses == 0)):
            inside = disk(places[cell], radii[cell] * rng.normal(1, 0.03), shape=shape)
            pixels[inside], cells[inside] = levels[cell] * rng.normal(1, 0.05), numbers[cell]
        yield Picture(pixels.astype(np.uint16), cells, mothers)
