"""What was found in one image."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native


class Found:
    """The counts and objects of one image. Arrays are made when they are first asked for.

    With a pipeline file's classes, `count`, `pixels`, `mask` and `labels` are of the first, and
    `classes` has them all.
    """

    count: int | None
    """The number of objects; None with `no_objects`."""
    pixels: int
    """The number of pixels in the mask."""

    def __init__(self, native: _native.Found, axes: str, index: int | None = None) -> None:
        self._native, self._axes, self._index = native, axes, index
        self.count, self.pixels, self._name = native.counts()[index or 0]

    @cached_property
    def row(self) -> dict[str, Any]:
        """The image's columns of the count log, such as `threshold` and `focus`."""
        return self._native.row()

    @property
    def doubt(self) -> str:
        """Why the count may be wrong, as words such as "blurred clumped"; else empty."""
        return self.row.get("doubt") or ""

    @cached_property
    def objects(self) -> dict[str, NDArray[Any]]:
        """An array for each column of the object log. `object` is the number in `labels`."""
        columns = self._native.objects()
        if self._index is None:
            return columns
        is_own = columns["class"] == self._name
        return {name: values[is_own] for name, values in columns.items()}

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """Whether each pixel is among `pixels`."""
        mask = self._native.mask(self._index or 0)
        assert mask is not None, "images are always counted with their masks"
        return self._like_the_image(mask)

    @cached_property
    def labels(self) -> NDArray[np.uint32] | None:
        """Each pixel's object, from 1, or 0; None with `no_objects`."""
        labels = self._native.labels(self._index or 0)
        return None if labels is None else self._like_the_image(labels)

    @cached_property
    def classes(self) -> dict[str, Found]:
        """The same for each class of the pipeline file, by name."""
        names = [name for *_, name in self._native.counts() if name and self._index is None]
        return {name: Found(self._native, self._axes, index) for index, name in enumerate(names)}

    def _like_the_image(self, stack: NDArray[Any]) -> NDArray[Any]:
        own = "ZYX" if "Z" in self._axes else "YX"
        array = stack if "Z" in self._axes else stack[0]
        return array.transpose([own.index(axis) for axis in self._axes if axis in own])

    def __getstate__(self) -> dict[str, Any]:
        names = ("count", "pixels", "row", "objects", "mask", "labels", "classes")
        return {name: getattr(self, name) for name in names}

    def _repr_png_(self) -> bytes | None:
        """The image with its outlines, which a notebook shows. A pickled result has no image."""
        return self._native.picture(self._index or 0) if hasattr(self, "_native") else None

    def __repr__(self) -> str:
        return f"Found(count={self.count}, pixels={self.pixels}, doubt={self.doubt!r})"
