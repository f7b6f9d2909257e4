"""Counts one array at a time."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import ArrayReader, is_mask, of_option
from ._errors import SettingsError
from ._found import Found
from ._options import TAKE_ARRAYS, PathName, log_notices, make_request, takes_options
from ._running import INHERITED

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CounterOptions

_Images: TypeAlias = list[tuple[str, tuple[NDArray[Any], str]]]


class Counter:
    """Counts arrays with the same options. Threads may share it, and it can be pickled.

    Making one starts the back end, which takes far longer than an image does, so keep it.
    """

    @takes_options(lambda option: option.is_for_counter)
    def __init__(
        self,
        *,
        pipeline: PathName | None = None,
        axes: str | None = None,
        **options: Unpack[CounterOptions],
    ) -> None:
        """`pipeline` is a pipeline file, over which the options win. `axes` is as for `count`."""
        self._set_up(*_request_and_images(pipeline, options), axes)
        self._counter_for(self._reader(axes).request)

    def _set_up(self, request: _native.Request, images: _Images, axes: str | None) -> None:
        if request.joins_planes():
            raise SettingsError(
                "`volume` with a number joins frames: give a stack, and volume=True"
            )
        self._request, self._images, self._axes, self._process = request, images, axes, os.getpid()
        self._readers: dict[str | None, ArrayReader] = {}
        self._counters: dict[tuple[bool, bool], _native.Counter] = {}

    def _reader(self, axes: str | None) -> ArrayReader:
        if axes not in self._readers:
            self._readers[axes] = ArrayReader(self._request, axes)
        return self._readers[axes]

    def _counter_for(self, request: _native.Request, is_for_mask: bool = False) -> _native.Counter:
        """Planes, stacks and masks are each counted in their own way."""
        if self._process != os.getpid():
            INHERITED.append(self._counters)
            self._set_up(self._request, self._images, self._axes)
        kind = request.is_volume(), is_for_mask
        if kind not in self._counters:
            self._counters[kind] = _native.Counter(request, self._images)
            log_notices(self._counters[kind])
        return self._counters[kind]

    @property
    def device(self) -> str:
        """The name of the device that counts."""
        return self._counter_for(self._reader(self._axes).request).device()

    def count(self, image: ArrayLike | PathName, axes: str | None = None) -> Found:
        """Counts one image, or a file that holds one. Other threads run meanwhile."""
        if isinstance(image, (str, os.PathLike)):
            if axes is not None:
                raise SettingsError("`axes` is for arrays, since files name their own")
            is_stack = self._request.counts_stacks_of(image)
            counter = self._counter_for(self._request.for_stacks() if is_stack else self._request)
            found = Found(counter.count_file(image), "ZYX" if is_stack else "YX")
        else:
            reader, values = self._reader(axes or self._axes), np.asanyarray(image)
            for_mask = reader.request.for_mask()
            if for_mask is not None and is_mask(values):
                counter, array = self._counter_for(for_mask, True), reader(values != 0)
            else:
                counter, array = self._counter_for(reader.request), reader(values)
            found = Found(counter.count(array), array[1])
        log_notices(counter)
        return found

    def __getstate__(self) -> tuple[str, _Images, str | None]:
        return self._request.to_toml(), self._images, self._axes

    def __setstate__(self, state: tuple[str, _Images, str | None]) -> None:
        # The back end starts with the first image, since a scheduler in between may have no GPU.
        self._set_up(_native.Request.from_toml(state[0]), *state[1:])

    def __del__(self) -> None:
        if getattr(self, "_counters", None) and self._process != os.getpid():
            INHERITED.append(self._counters)


@takes_options(lambda option: option.is_for_counter)
def count(
    image: ArrayLike | PathName,
    *,
    pipeline: PathName | None = None,
    axes: str | None = None,
    **options: Unpack[CounterOptions],
) -> Found:
    """Counts one image, on the CPU unless `backend` says otherwise. For many, keep a `Counter`.

    `image` is a file, or an array that is grey (YX) or colour (YXS), or else `axes` names its axes
    out of X, Y, Z, C for channels and S for colour. `pipeline` is a pipeline file, over which the
    options win. `labels` and the images for corrections may be arrays.
    """
    counter = Counter.__new__(Counter)
    request, images = _request_and_images(pipeline, options)
    counter._set_up(request.for_one_image(), images, None)
    return counter.count(image, axes)


def _request_and_images(
    pipeline: PathName | None, options: Mapping[str, object]
) -> tuple[_native.Request, _Images]:
    """An array goes into the settings under the name of a file, for which it then stands."""
    arrays = {key: options[key] for key in TAKE_ARRAYS if hasattr(options.get(key), "ndim")}
    names = {key: f"the array `{key}`" for key in arrays}
    images = [(names[key], of_option(key, np.asarray(array))) for key, array in arrays.items()]
    return make_request(pipeline, {**options, **names}, is_for_counter=True), images
