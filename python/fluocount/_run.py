"""Runs on files, cameras and iterables of arrays."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import ArrayReader, frames_first
from ._errors import SettingsError
from ._options import PathName, make_request, takes_options
from ._running import Running

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import Options


class Row(dict[str, Any]):
    """One frame's columns of the count log."""

    objects: dict[str, NDArray[Any]] | None
    """With `objects=True`, an array for each column of the object log."""

    def __init__(
        self, cells: dict[str, Any], objects: dict[str, NDArray[Any]] | None = None
    ) -> None:
        super().__init__(cells)
        self.objects = objects


class Run(Running):
    """The rows of a run, in order: a dict for each frame, with the columns of the count log."""

    def __init__(
        self,
        native: _native.Run,
        arrays: Iterator[tuple[NDArray[Any], str]] | None = None,
        *,
        is_part: bool = False,
    ) -> None:
        super().__init__(native, keeps_rows=False, is_part=is_part)
        self._arrays, self._was_read = arrays, False
        self._source_error: Exception | None = None

    def __iter__(self) -> Run:
        return self

    def __next__(self) -> Row:
        self._was_read = True
        try:
            while (found := self._native.next(0 if self._arrays else None)) is None:
                self._push_next()
        except BaseException:
            # That is the run's end, or Ctrl-C.
            self.close()
            error, self._source_error = self._source_error, None
            if error is not None:
                raise error from error.__cause__
            raise
        self._log_notices()
        return Row(*found)

    def _push_next(self) -> None:
        assert self._arrays is not None
        try:
            if self._native.push(next(self._arrays), None):
                return
        except StopIteration:
            pass
        except Exception as error:  # noqa: BLE001
            # It is raised after the rows of the frames before it.
            self._source_error = error
        self._arrays = None
        self._native.end()

    def wait(self) -> dict[str, Any]:
        """Counts to the end, for the sake of the logs, and gives the summary."""
        for _ in self:
            pass
        assert self.summary is not None
        return self.summary

    def close(self) -> None:
        self._arrays, self._was_read = None, True
        super().close()

    def __del__(self) -> None:
        if not self._was_read and not self._is_inherited:
            message = "a run was stopped before any row was read: loop over it, or call `wait()`"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


@takes_options()
def run(
    source: PathName | Iterable[PathName] | Iterable[ArrayLike] | None = None,
    *,
    pipeline: PathName | None = None,
    axes: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Starts a run as `fluocount run` does, and gives an iterator over its rows.

    `source` is what the command takes, or a list of that, or any iterable of arrays, whose axes
    `axes` names as for `count`. `pipeline` is a pipeline file, over which the options win.
    With `objects=True`, each row has its `objects` as `count` gives them.
    """
    wants_objects = bool(options.get("objects"))
    if hasattr(source, "ndim"):
        source, axes = frames_first(source, axes)
    if source is None or isinstance(source, (str, os.PathLike)):
        names = [] if source is None else [source]
    else:
        items = iter(source)
        first = list(islice(items, 1))
        if not first or not isinstance(first[0], (str, os.PathLike)):
            reader = ArrayReader(make_request(pipeline, options), axes)
            arrays = map(reader, cast(Iterator[ArrayLike], chain(first, items)))
            return Run(_native.Run.of_pushed(reader.request, None, False, wants_objects), arrays)
        names = cast(list[PathName], [*first, *items])
    if axes is not None:
        raise SettingsError("`axes` is for arrays, since files name their own")
    return Run(_native.Run.of_source(make_request(pipeline, options, names), None, wants_objects))
