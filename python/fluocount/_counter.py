"""Counts one array at a time."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from . import _native
from ._arrays import ArrayReader
from ._errors import SettingsError
from ._found import Found
from ._options import PathName, log_notices, make_request, takes_options
from ._running import INHERITED

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CounterOptions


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
        self._set_up(make_request(pipeline, options, is_for_counter=True), axes)
        self._started(axes)

    def _set_up(self, request: _native.Request, axes: str | None) -> None:
        if request.joins_planes():
            raise SettingsError(
                "`volume` with a number joins frames: give a stack, and volume=True"
            )
        self._request, self._axes, self._process = request, axes, os.getpid()
        self._readers: dict[str | None, tuple[ArrayReader, _native.Counter]] = {}
        self._counters: dict[bool, _native.Counter] = {}

    def _started(self, axes: str | None) -> tuple[ArrayReader, _native.Counter]:
        if self._process != os.getpid():
            INHERITED.append(self._counters)
            self._set_up(self._request, self._axes)
        if axes not in self._readers:
            reader = ArrayReader(self._request, axes)
            is_volume = reader.request.is_volume()
            if is_volume not in self._counters:
                self._counters[is_volume] = _native.Counter(reader.request)
                log_notices(self._counters[is_volume])
            self._readers[axes] = reader, self._counters[is_volume]
        return self._readers[axes]

    @property
    def device(self) -> str:
        """The name of the device that counts."""
        return self._started(self._axes)[1].device()

    def count(self, image: ArrayLike, axes: str | None = None) -> Found:
        """Counts one image. Other threads run meanwhile."""
        reader, counter = self._started(axes or self._axes)
        array = reader(image)
        found = Found(counter.count(array), array[1])
        log_notices(counter)
        return found

    def __getstate__(self) -> tuple[str, str | None]:
        return self._request.to_toml(), self._axes

    def __setstate__(self, state: tuple[str, str | None]) -> None:
        # The back end starts with the first image, since a scheduler in between may have no GPU.
        self._set_up(_native.Request.from_toml(state[0]), state[1])

    def __del__(self) -> None:
        if getattr(self, "_counters", None) and self._process != os.getpid():
            INHERITED.append(self._counters)


@takes_options(lambda option: option.is_for_counter)
def count(
    image: ArrayLike,
    *,
    pipeline: PathName | None = None,
    axes: str | None = None,
    **options: Unpack[CounterOptions],
) -> Found:
    """Counts one image, on the CPU unless `backend` says otherwise. For many, keep a `Counter`.

    `image` is grey (YX) or colour (YXS), or else `axes` names its axes out of X, Y, Z, C for
    channels and S for colour. `pipeline` is a pipeline file, over which the options win.
    """
    counter = Counter.__new__(Counter)
    counter._set_up(make_request(pipeline, options, is_for_counter=True).for_one_image(), axes)
    return counter.count(image)
