"""The same work in NumPy, OpenCV, SciPy and scikit-image, each in the fastest form found."""

import ctypes
import platform
import threading
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

from .measure import Count
from .scenes import THRESHOLD, Pixels

SQUARE_2, SQUARE_3 = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)
# Few enough that a band's indices stay in the cache, and enough to keep Python out of the way.
BAND_ROWS = 128

thread_state = threading.local()


def tune_libraries() -> None:
    """One thread for each frame, and no fresh pages from the kernel for each temporary array."""
    cv2.setNumThreads(1)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in [(trim_threshold, 1024), (top_pad, 64), (mmap_threshold, 32)]:
            ctypes.CDLL(None).mallopt(option, size << 20)


def look_up(frame: Pixels, table: Pixels) -> Pixels:
    """A pixel's four bytes, less the alpha, are its index in the table."""
    mask = np.empty(frame.shape[:2], np.uint8)
    for top in range(0, len(frame), BAND_ROWS):
        band = slice(top, top + BAND_ROWS)
        indices = cv2.cvtColor(frame[band], cv2.COLOR_BGR2BGRA).view(np.uint32)[..., 0]
        indices &= 0xFFFFFF
        table.take(indices, mode="clip", out=mask[band])
    return mask


def in_range(frame: Pixels) -> Pixels:
    """A simpler rule than the list of greens, which sets the same pixels of the green spots."""
    mask: Pixels = cv2.inRange(frame, (0, 120, 0), (79, 255, 79))
    return mask


def above_threshold(frame: Pixels) -> Pixels:
    mask: Pixels = cv2.threshold(frame, THRESHOLD, 1, cv2.THRESH_BINARY)[1]
    return mask


def above_otsu(frame: Pixels) -> Pixels:
    mask: Pixels = cv2.threshold(frame, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
    return mask


def demosaic(mosaic: Pixels) -> Pixels:
    """Mirrored first as in fluocount, since OpenCV would only repeat its result at the border."""
    padded = cv2.copyMakeBorder(mosaic, 2, 2, 2, 2, cv2.BORDER_REFLECT_101)
    frame: Pixels = cv2.cvtColor(padded, cv2.COLOR_BayerBG2BGR)[2:-2, 2:-2]
    return frame


def count_pixels(mask: Pixels, element: Pixels = SQUARE_2) -> Count:
    return Count(cv2.countNonZero(cv2.morphologyEx(mask, cv2.MORPH_OPEN, element)))


def count_objects(mask: Pixels) -> Count:
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE_2)
    labels, _, statistics, _ = cv2.connectedComponentsWithStats(opened, connectivity=8)
    return Count(int(statistics[1:, cv2.CC_STAT_AREA].sum()), labels - 1)


def count_voxels(stack: Pixels, element: Pixels) -> Count:
    return Count(int(np.count_nonzero(ndimage.binary_opening(stack > THRESHOLD, element))))


def nuclei_threshold(image: Pixels) -> float:
    """`auto` with a scale of 0.75, as docs/counting.md describes it."""
    histogram = np.bincount(image.ravel())
    at_or_below = histogram.cumsum()

    def background_percentiles(level: float) -> list[int]:
        background = at_or_below[min(int(level), len(histogram) - 1)]
        return [int(at_or_below.searchsorted(share * background)) for share in (0.16, 0.5, 0.84)]

    level = float(threshold_otsu(hist=histogram))
    level -= 0.25 * (level - background_percentiles(level)[1])
    for _ in range(4):
        low, median, high = background_percentiles(level)
        width = high - median if low == image.min() else min(high - median, median - low)
        level = max(level, median + 5 * width + 3)
    return level


def count_nuclei(image: Pixels) -> Count:
    """The steps of pipelines/nuclei.toml. The watershed starts from the distance's peaks, which
    is quicker than `h_maxima` would be at copying fluocount's rule about necks."""
    flat = ndimage.white_tophat(image, size=2 * 22 + 1)
    opened = ndimage.binary_opening(flat > nuclei_threshold(flat), SQUARE_2)
    mask = ndimage.binary_fill_holes(opened)
    distance = ndimage.distance_transform_edt(mask)
    peaks = peak_local_max(distance, min_distance=9, exclude_border=False)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    areas = np.bincount(watershed(-distance, markers, mask=mask, connectivity=2).ravel())
    return Count(int(np.count_nonzero(mask)), int(np.count_nonzero(areas[1:] >= 25)))


def count_nuclei_in_opencv(image: Pixels) -> Count:
    """The same steps in OpenCV alone, with Otsu's level in place of `auto`."""
    flat = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((2 * 22 + 1,) * 2, np.uint8))
    level = 0.75 * cv2.threshold(flat, 0, 1, cv2.THRESH_OTSU)[0]
    opened = cv2.morphologyEx(cv2.compare(flat, level, cv2.CMP_GT), cv2.MORPH_OPEN, SQUARE_2)
    # The border joins all the outside, and is also the one that the watershed leaves out.
    mask = cv2.copyMakeBorder(opened, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(mask, None, (0, 0), 1)
    mask = cv2.compare(mask, 1, cv2.CMP_NE)
    distance = cv2.convertScaleAbs(cv2.distanceTransform(mask, cv2.DIST_L2, 5), alpha=4)
    peaks = cv2.compare(distance, cv2.dilate(distance, np.ones((19, 19), np.uint8)), cv2.CMP_EQ)
    seeds = cv2.dilate(peaks & mask, np.ones((7, 7), np.uint8)) & mask
    background, markers = cv2.connectedComponents(seeds)
    markers[mask == 0] = background
    cv2.watershed(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), markers)
    areas = np.bincount(markers[mask > 0] + 1)[2 : background + 1]
    return Count(cv2.countNonZero(mask), int(np.count_nonzero(areas >= 25)))


def read_file(path: Path, size: int) -> int:
    """The limit for files: one `read()` into a buffer that the thread keeps."""
    if not hasattr(thread_state, "buffer"):
        thread_state.buffer = bytearray(size)
    with path.open("rb", buffering=0) as file:
        return file.readinto(thread_state.buffer)
