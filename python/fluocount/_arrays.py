"""Works out what an array's axes are, and brings its values into a form that can be counted."""

from typing import Any

import numpy as np
from numpy.ma import MaskedArray
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import ArrayError, SettingsError

_COUNTED_TYPES = frozenset(map(np.dtype, ["u1", "i1", "u2", "i2", "u4", "i4", "f4"]))
_COLOUR_LENGTHS = (3, 4)

_native.finish_imports()


def check_axes(axes: str | None) -> str | None:
    if axes is None:
        return None
    letters = axes.upper()
    if sorted(letters.replace("S", "C")) not in map(sorted, ("YX", "CYX", "ZYX", "ZCYX")):
        raise SettingsError(
            f"axes={axes!r}: give Y and X, and perhaps Z, and C (channels) or S (colour), once each"
        )
    return letters


def frames_first(array: Any, axes: str | None) -> tuple[Any, str | None]:
    """An array of frames with its frames along the first axis, and the axes of one frame."""
    if axes is not None and "T" in axes.upper():
        if len(axes) != array.ndim:
            raise ArrayError(f"axes={axes!r} does not fit the shape {array.shape}")
        place = axes.upper().index("T")
        return np.moveaxis(array, place, 0), axes[:place] + axes[place + 1 :]
    is_one_image = array.ndim < 3 or array.ndim == 3 and array.shape[-1] in _COLOUR_LENGTHS
    if array.ndim == len(axes) if axes else is_one_image:
        raise ArrayError(
            f"the shape {array.shape} is that of one image: give [image], or use `count`"
        )
    return array, axes


class ArrayReader:
    """Prepares arrays for the settings of `request`. Z in `axes` stands for `volume=True`."""

    def __init__(self, request: _native.Request, axes: str | None) -> None:
        self._time_axis = axes.upper().find("T") if axes else -1
        self.axes = check_axes(axes and axes.upper().replace("T", "", 1))
        if self.axes and "Z" in self.axes:
            if request.joins_planes():
                raise SettingsError("`volume` with a number joins planes, but `axes` has Z already")
            if not request.is_projected():
                request = request.for_stacks()
        self.request = request
        self._projects = request.is_projected() and not request.joins_planes()
        self._wants_stacks = self._projects or request.is_volume() and not request.joins_planes()

    def __call__(self, image: ArrayLike) -> tuple[NDArray[Any], str]:
        if isinstance(image, MaskedArray):
            raise ArrayError("an array's mask would be ignored: give `image.filled(0)`")
        array = np.asarray(image)
        if array.dtype not in _COUNTED_TYPES:
            array = _in_counted_type(array)
        if self._time_axis >= 0:
            if array.shape[self._time_axis : self._time_axis + 1] != (1,):
                raise ArrayError(f"the shape {array.shape} is not that of one time: use `run`")
            array = array.squeeze(self._time_axis)
        if self.axes is None:
            array = self._squeezed(array)
        axes = self.axes or self._usual_axes(array.shape)
        if len(axes) != array.ndim or not array.size:
            raise ArrayError(f"the shape {array.shape} is no image with the axes {axes}")
        if self._wants_stacks and "Z" not in axes:
            raise ArrayError(f"`volume` and `project` need stacks, but the axes are {axes}")
        if self._projects:
            # Like the projection of a file, this passes over NaN.
            array, axes = np.fmax.reduce(array, axes.index("Z")), axes.replace("Z", "")
        if axes[-1] == "C" and array.shape[-1] == 3:
            axes = axes.replace("C", "S")
        flags = array.flags
        return (array if flags.forc and flags.aligned else array.copy()), axes

    def _squeezed(self, array: NDArray[Any]) -> NDArray[Any]:
        """Without its axes of length 1, as far as an image or a stack can spare them."""
        while array.ndim > 2 + self._wants_stacks and 1 in array.shape:
            array = array.squeeze(array.shape.index(1))
        return array

    def _usual_axes(self, shape: tuple[int, ...]) -> str:
        axes = "ZYX" if self._wants_stacks and len(shape) > 2 else "YX"
        if len(shape) == len(axes):
            return axes
        # A short first axis may as well be the channels, of a very narrow image.
        if len(shape) == len(axes) + 1 and shape[-1] in _COLOUR_LENGTHS and shape[-3] > 4:
            return axes + "S"
        if len(shape) < 2:
            raise ArrayError(f"an image has at least two axes, but the shape is {shape}")
        examples = '"CYX", "YXC" or "ZYX"' if len(shape) == 3 else '"CZYX" or "ZCYX"'
        raise ArrayError(
            f"the shape {shape} is unclear: say what it means with `axes`, such as {examples}. "
            "For several frames use `run`"
        )


def is_mask(array: NDArray[Any]) -> bool:
    """Whether all values are 0 or 1, and some are 1."""
    if array.dtype.kind not in "buif" or not array.size or array.max() != 1:
        return False
    return bool(((array == 0) | (array == 1)).all())


def of_option(keyword: str, image: ArrayLike) -> tuple[NDArray[Any], str]:
    """The array that an option is given in place of a file."""
    array = np.asarray(image)
    if keyword == "labels" and array.dtype.kind in "biu":
        if array.size and (array.min() < 0 or array.max() >= 1 << 32):
            raise ArrayError("`labels` holds a value below 0, or above 2**32 - 1")
        array = array.astype(np.uint32)
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    axes = {2: "YX", 3: "ZYX" if keyword == "labels" else "YXS"}.get(array.ndim)
    if axes is None or not array.size or axes == "YXS" and array.shape[-1] not in _COLOUR_LENGTHS:
        raise ArrayError(f"`{keyword}`: the shape {array.shape} is not that of an image")
    return np.array(array if array.dtype in _COUNTED_TYPES else _in_counted_type(array)), axes


def _in_counted_type(array: NDArray[Any]) -> NDArray[Any]:
    """No value changes, but that True is 255 as in a mask's file, and floats keep 32 bits."""
    if array.dtype == np.bool_:
        return np.where(array, np.uint8(255), np.uint8(0))
    if array.dtype.kind in "uif":
        native = array.dtype.newbyteorder("=")
        if native in (np.float16, np.float64):
            try:
                with np.errstate(over="raise"):
                    return array.astype(np.float32)
            except FloatingPointError:
                raise ArrayError("the array holds a value that no 32-bit float can hold") from None
        if native in _COUNTED_TYPES:
            return array.astype(native)
    wanted = "float32" if array.dtype.kind == "f" else "uint16"
    raise ArrayError(
        f"values of type {array.dtype} cannot be counted, only integers of up to 32 bits and "
        f'floats: convert them, as with `image.astype("{wanted}")`'
    )
