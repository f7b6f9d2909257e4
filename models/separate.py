"""Turns a depth plane into numbered nuclei, by the same watershed as fluocount's."""

import numpy as np

from brightness import Ints, levels
from integer import FULL_DEPTH, Model, Separation, find_depth, find_diameter


def is_prominent(rule: Separation, peak: int, saddle: int) -> bool:
    return peak - saddle >= rule.prominence and 256 * (peak - saddle) >= rule.share * peak


def least_area(rule: Separation, diameter: int) -> int:
    # A floor in pixels that suits most nuclei would drop the smallest whole.
    return max(rule.area_share * diameter**2 // 1024, min(rule.area, diameter**2 // 8))


def climb(heights: Ints, cells: Ints, steps: list[int]) -> Ints:
    """The peak that each of `cells` reaches. On level ground it moves to an earlier neighbour."""
    uphill, best = np.arange(len(heights)), np.zeros_like(cells)
    # A diagonal step is longer by about 7 to 5.
    for step, weight in zip(steps, (14, 14, 10, 10), strict=True):
        for neighbours, tie_break in ((cells - step, 1), (cells + step, 0)):
            rise = (heights[neighbours] - heights[cells]) * weight + tie_break
            uphill[cells[rise > best]] = neighbours[rise > best]
            best = np.maximum(best, rise)
    while not np.array_equal(further := uphill[uphill[cells]], uphill[cells]):
        uphill[cells] = further
    return further


def separate(depth: Ints, rule: Separation, diameter: int) -> Ints:
    heights, width = np.pad(depth, 1).ravel(), depth.shape[1] + 2
    cells, steps = np.flatnonzero(heights), [1, width, width - 1, width + 1]
    tops, numbers = np.unique(climb(heights, cells, steps), return_inverse=True)
    basins = np.zeros_like(heights)
    basins[cells] = numbers + 1
    peaks: list[int] = [0, *heights[tops].tolist()]

    passes: list[tuple[int, int, int]] = []
    for step in steps:
        own = cells[(basins[cells + step] != basins[cells]) & (basins[cells + step] != 0)]
        saddles = np.minimum(heights[own], heights[own + step])
        passes += zip(saddles.tolist(), basins[own].tolist(), basins[own + step].tolist())

    parents = list(range(len(peaks)))

    def root(basin: int) -> int:
        while parents[basin] != basin:
            parents[basin] = parents[parents[basin]]
            basin = parents[basin]
        return basin

    for saddle, a, b in sorted(passes, reverse=True):
        lower, higher = sorted((root(a), root(b)), key=peaks.__getitem__)
        if peaks[lower] < rule.seed or not is_prominent(rule, peaks[lower], saddle):
            parents[lower] = higher

    objects = np.array([root(basin) for basin in range(len(peaks))])[basins]
    is_kept = np.bincount(objects, minlength=len(peaks)) >= least_area(rule, diameter)
    is_kept &= 100 * np.array(peaks) >= 256 * FULL_DEPTH * rule.confidence
    is_kept[0] = False
    numbered: Ints = (is_kept.cumsum() * is_kept)[objects]
    return numbered.reshape(-1, width)[1:-1, 1:-1]


def find_nuclei(model: Model, frame: Ints, diameter: int | None = None) -> Ints:
    level = levels(frame)
    diameter = diameter or find_diameter(model, level)
    return separate(find_depth(model, level, diameter), model.separation, diameter)
