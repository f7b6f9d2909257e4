"""The same work in CuPy, upload included. Only rows on the GPU import this."""

from collections.abc import Callable

import cupy
import cupyx
import numpy as np
from cupyx.scipy import ndimage

from .measure import Count
from .scenes import THRESHOLD, Pixels


def pinned(frame: Pixels) -> Pixels:
    copy: Pixels = cupyx.empty_like_pinned(frame)
    copy[...] = frame
    return copy


def object_counter(table: Pixels, like: Pixels) -> Callable[[Pixels], Count]:
    """A colour list, a 2x2 opening and labelling, without the objects' statistics."""
    look_up = cupy.ElementwiseKernel(
        "raw uint8 bgr, raw uint8 table",
        "bool is_set",
        "is_set = table[bgr[3 * i] | bgr[3 * i + 1] << 8 | bgr[3 * i + 2] << 16]",
    )
    device_table, device_frame = cupy.asarray(table), cupy.asarray(like)
    mask, square = cupy.empty(like.shape[:2], bool), cupy.ones((2, 2), bool)
    neighbours = np.ones((3, 3), bool)

    def count(frame: Pixels) -> Count:
        device_frame.set(frame)
        opened = ndimage.binary_opening(look_up(device_frame, device_table, mask), square)
        _, objects = ndimage.label(opened, neighbours)
        return Count(int(opened.sum()), int(objects))

    return count


def voxel_counter(element: Pixels, like: Pixels) -> Callable[[Pixels], Count]:
    device_element, device_stack = cupy.asarray(element), cupy.asarray(like)

    def count(stack: Pixels) -> Count:
        device_stack.set(stack)
        opened = ndimage.binary_opening(device_stack > THRESHOLD, device_element)
        return Count(int(opened.sum()))

    return count
