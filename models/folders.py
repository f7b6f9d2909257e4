"""Reads folders that hold `images/`, and `labels/` with a number for each nucleus."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from brightness import Ints
from integer import BadInput

SUFFIXES = (".png", ".tif", ".tiff")


@dataclass
class Pair:
    image: Path
    labels: Path

    def read(self) -> tuple[Ints, Ints]:
        """The frame, and its labels numbered from 1 without gaps."""
        frame, labels = read_pixels(self.image), read_pixels(self.labels)
        if frame.ndim == 3 and frame.shape[2] in (3, 4):
            frame = frame[..., :3].max(axis=2)
        for path, plane in ((self.image, frame), (self.labels, labels)):
            if plane.ndim != 2:
                raise BadInput(f"{path} has the shape {plane.shape}, but must be a single plane")
        if frame.max() > 65535:
            raise BadInput(f"{self.image} has values over 65535, but must have 8 or 16 bits")
        if frame.shape != labels.shape:
            sizes = [f"{width}x{height}" for height, width in (labels.shape, frame.shape)]
            raise BadInput(f"{self.labels} is {sizes[0]}, but its image is {sizes[1]}")
        numbers = np.union1d(labels, [0])
        if numbers.tolist() in ([0, 255], [0, 65535]):
            raise BadInput(f"{self.labels} is a mask, but each nucleus needs its own number")
        return frame, np.searchsorted(numbers, labels)


def read_pixels(path: Path) -> Ints:
    try:
        is_png = path.suffix.lower() == ".png"
        pixels = np.asarray(Image.open(path) if is_png else tifffile.imread(path))
    except Exception as error:  # The decoders raise many kinds.
        raise BadInput(f"cannot read {path}: {error}") from error
    if pixels.dtype.kind not in "ui" or pixels.size == 0 or pixels.min() < 0:
        raise BadInput(f"{path} must hold whole numbers from 0, but holds {pixels.dtype}")
    return pixels.astype(np.int64)


def pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder: a data set needs images/ and labels/")
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    found = sorted(path for path in paths if path.suffix.lower() in SUFFIXES)
    if not found:
        raise BadInput(f"{folder} holds no PNG or TIFF files")
    return found


def list_pairs(folder: Path) -> list[Pair]:
    images = pictures(folder / "images")
    labels = {path.stem: path for path in pictures(folder / "labels")}
    for image in images:
        if image.stem not in labels:
            raise BadInput(f"{image} has no labels of the same name in {folder / 'labels'}")
    return [Pair(image, labels[image.stem]) for image in images]
