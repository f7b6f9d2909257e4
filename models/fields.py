"""A labelled frame, as training needs it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from brightness import HEADROOM, TOP_LEVEL, Ints, levels

# A pixel's weight of 1, as it is kept in a byte.
WEIGHT = 32
# Each doubling of a diameter adds this much to its byte.
DOUBLING = 30


@dataclass
class Field:
    # 0 at the background and 1 a span above it, where bright nuclei are.
    light: NDArray[np.float16]
    # Inside and depth, both up to 255, the weight in the loss, and each nucleus's diameter.
    targets: NDArray[np.uint8]
    nuclei: int
    # The median, for which each nucleus votes by its width, or 0 if there are none.
    diameter: float


def median_diameter(labels: Ints) -> float:
    widths = 2 * np.sqrt(np.sort(np.bincount(labels.ravel())[1:]) / np.pi)
    if len(widths) == 0:
        return 0
    return float(widths[np.searchsorted(widths.cumsum(), widths.sum() / 2)])


def prepare(frame: Ints, labels: Ints) -> Field:
    diameter = median_diameter(labels)
    depth, weight = np.zeros(frame.shape, np.float32), np.ones(frame.shape, np.float32)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        # The margin stops at the frame's edge, which is not the edge of a nucleus.
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        own = labels[box] == number
        distance = ndimage.distance_transform_edt(own)[own] - 0.5
        depth[box][own] = distance / distance.max()
        # A small nucleus counts as much as a large one, but has fewer pixels.
        weight[box][own] = np.clip(0.8 * diameter / np.sqrt(own.sum()), 0.4, 4)

    reach = 2 * max(round(diameter / 12), 1) + 1
    numbers = labels.astype(np.int32)
    lowest = ndimage.minimum_filter(np.where(numbers > 0, numbers, numbers.max() + 1), reach)
    is_contact = ndimage.maximum_filter(numbers, reach) > lowest
    weight = ndimage.maximum_filter(weight, reach) + 2 * is_contact

    light = levels(frame) * HEADROOM / TOP_LEVEL
    areas = np.bincount(labels.ravel()).clip(min=1)
    size = np.log2(2 * np.sqrt(areas / np.pi))[labels] * (labels > 0)
    planes = [255 * (labels > 0), 255 * depth, WEIGHT * np.sqrt(weight), DOUBLING * size]
    targets = np.stack(planes).round().clip(max=255)
    return Field(light.astype(np.float16), targets.astype(np.uint8), int(labels.max()), diameter)
