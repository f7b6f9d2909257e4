"""Shares a recording among the workers of a Dask cluster. It needs `fluocount[dask]`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import ArrayReader, frames_first
from ._errors import ArrayError, SettingsError
from ._options import LOGGER, PathName, make_request, takes_options
from ._run import Run

try:
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError(f"{error}: install `fluocount[dask]`") from error

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import Options

__all__ = ["counts", "objects"]

Source: TypeAlias = PathName | Iterable[PathName] | da.Array | NDArray[Any]

_FRAMES_PER_TASK = 500
_REFUSED = {
    **dict.fromkeys(
        [
            "count-line",
            "track",
            "tracks-csv",
            "holdoff",
            "signal",
            "clips",
            "loop",
            "duration",
            "fps",
            "watch",
        ],
        "needs all frames in order, so use `fluocount.run`",
    ),
    **dict.fromkeys(
        ["csv", "jsonl", "objects-csv", "summary", "hlog", "save", "record", "resume", "overwrite"],
        "is about files that all tasks would write: save the DataFrame, as with `to_parquet`",
    ),
}
_TYPES = {"whole": "Int64", "real": "float64", "text": "string", "time": "datetime64[us, UTC]"}


@takes_options(lambda option: option.key not in _REFUSED)
def counts(
    source: Source,
    frames_per_task: int | None = None,
    *,
    pipeline: PathName | None = None,
    axes: str | None = None,
    **options: Unpack[Options],
) -> dd.DataFrame:
    """The count log of a single run, as a Dask DataFrame.

    `source` is files that all workers can read, or an array with its frames along the first axis.
    A task counts `frames_per_task` frames: by default 500 of files, or some 128 MiB of an array.
    """
    return _table(source, frames_per_task, pipeline, axes, options, of_objects=False)


@takes_options(lambda option: option.key not in _REFUSED)
def objects(
    source: Source,
    frames_per_task: int | None = None,
    *,
    pipeline: PathName | None = None,
    axes: str | None = None,
    **options: Unpack[Options],
) -> dd.DataFrame:
    """The object log of a single run, as a Dask DataFrame. The arguments are as for `counts`."""
    return _table(source, frames_per_task, pipeline, axes, options, of_objects=True)


@dataclass(frozen=True)
class _Task:
    """Counts some frames. It writes nothing, so Dask can repeat it when a worker dies."""

    settings: str
    of_objects: bool
    whole_start: int
    frames: tuple[int, int]
    axes: str | None = None
    file_start: tuple[int, Path, int] | None = None
    typed_names: tuple[tuple[str, str], ...] = ()

    def __call__(self, block: Any = None, first_frame: Any = None) -> pd.DataFrame:
        reader = ArrayReader(_native.Request.from_toml(self.settings), self.axes)
        first = None if first_frame is None else reader(first_frame)
        part = _native.Part(self.frames, self.whole_start, self.file_start, first)
        if block is None:
            native, arrays = _native.Run.of_source(reader.request, part, self.of_objects), None
        else:
            native = _native.Run.of_pushed(reader.request, part, False, self.of_objects)
            arrays = map(reader, block)
        with Run(native, arrays, is_part=True) as run:
            rows = [row if row.objects is None else row.objects for row in run]
        if len(rows) != self.frames[1] - self.frames[0]:
            raise SettingsError(
                f"the source has changed: it lacks some of the frames {self.frames}"
            )
        table = pd.DataFrame(
            {name: self._column(rows, name, kind) for name, kind in native.columns(self.of_objects)}
        )
        if not self.of_objects:
            table.index = pd.Index(np.arange(*self.frames))
        return table

    def _column(self, rows: list[dict[str, Any]], name: str, kind: str) -> pd.Series[Any]:
        values: Any = [row[name] for row in rows]
        if self.of_objects:
            values = np.concatenate(values)
            if kind == "whole":
                return pd.Series(pd.arrays.IntegerArray(values, mask=values < 0))
        if name in ("source", "problem"):
            typed = {label: self._as_typed(label) for label in set(values) if label}
            values = [typed.get(label, label) for label in values]
        return pd.Series(values, dtype=_TYPES[kind])

    def _as_typed(self, label: str) -> str:
        """Workers get whole paths, but a single run names a file as its source was typed."""
        for whole, typed in self.typed_names:
            if label.startswith(whole):
                return typed + label[len(whole) :]
        return str(label)

    def first_alone(self) -> _Task:
        return replace(self, frames=(self.frames[0], self.frames[0] + 1))


def _table(
    source: Source,
    frames_per_task: int | None,
    pipeline: PathName | None,
    axes: str | None,
    options: Options,
    *,
    of_objects: bool,
) -> dd.DataFrame:
    if frames_per_task is not None and frames_per_task < 1:
        raise SettingsError(f"`frames_per_task` is {frames_per_task}, but must be at least 1")
    is_array = isinstance(source, (da.Array, np.ndarray))
    names: Any = (
        [] if is_array else [source] if isinstance(source, (str, os.PathLike)) else [*source]
    )
    request = make_request(pipeline, options, names)
    for key in request.keys():  # noqa: SIM118
        if key in _REFUSED:
            raise SettingsError(f"`{key.replace('-', '_')}` {_REFUSED[key]}")
    if request.joins_planes():
        raise SettingsError("`volume` with a number needs all frames in order: use `fluocount.run`")
    if is_array:
        return _of_array(da.asarray(source), axes, request, frames_per_task, of_objects)
    if axes is not None:
        raise SettingsError("`axes` is for arrays, since files name their own")

    request, notices = request.with_defaults()
    for notice in notices:
        LOGGER.warning("%s", notice)
    settings = request.to_toml()
    parts = _native.Request.from_toml(settings).parts(frames_per_task or _FRAMES_PER_TASK)
    whole = _Task(settings, of_objects, parts[0][0], (0, 0), typed_names=_prefixes(names))
    tasks = [replace(whole, frames=(start, end), file_start=file) for start, end, file in parts]
    # Counting one frame here finds wrong options at once, and gives the columns.
    columns = tasks[0].first_alone()().iloc[:0]
    table: dd.DataFrame = dd.from_map(_Task.__call__, tasks, meta=columns, label="fluocount")
    return table


def _of_array(
    array: da.Array,
    axes: str | None,
    request: _native.Request,
    frames_per_task: int | None,
    of_objects: bool,
) -> dd.DataFrame:
    if np.isnan(array.shape).any():
        raise ArrayError("the array's shape is unknown: call its `compute_chunk_sizes`")
    array, axes = frames_first(array, axes)
    start, end = request.frames_among(len(array))
    blocks = array[start:end].rechunk((frames_per_task or "auto", *[-1] * (array.ndim - 1)))
    first = np.asarray(array[start])
    whole = _Task(request.to_toml(), of_objects, start, (start, end), axes)
    columns = whole.first_alone()([first]).iloc[:0]
    shared_first = delayed(first) if request.uses_first_frame() else None
    edges = np.cumsum([start, *blocks.chunks[0]]).tolist()
    tasks = [
        delayed(replace(whole, frames=frames))(block, shared_first)
        for block, frames in zip(blocks.to_delayed().ravel(), pairwise(edges))
    ]
    table: dd.DataFrame = dd.from_delayed(tasks, meta=columns)
    return table


def _prefixes(names: list[PathName]) -> tuple[tuple[str, str], ...]:
    """How the folders of the source begin as whole paths and as typed, the longest first."""
    folders = {os.path.dirname(os.fspath(name)) for name in names}
    pairs = [(str(Path(folder).absolute()), folder) for folder in folders]
    pairs = [(os.path.join(whole, ""), os.path.join(typed, "")) for whole, typed in pairs]
    # What a glob matches begins with none of those.
    if not all(map(os.path.isabs, names)):
        pairs.append((os.path.join(os.getcwd(), ""), ""))
    return tuple(sorted(pairs, key=lambda pair: -len(pair[0])))
