"""Teaches a model from marked images."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import ArrayReader, of_option
from ._errors import ArrayError, OutputError, SettingsError
from ._options import LOGGER, PathName, make_request


class Tally(NamedTuple):
    """How a model's objects compare with the marks that were held out."""

    marked: int
    found: int
    matched: int

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.marked + self.found, 1)


class Taught(NamedTuple):
    """A model's file, and how the first model and this one did on marks that were held out."""

    path: Path
    marks: int
    before: Tally
    after: Tally


def teach(
    images: Sequence[ArrayLike | PathName] | ArrayLike,
    *,
    points: Sequence[ArrayLike] | ArrayLike | None = None,
    masks: Sequence[ArrayLike] | ArrayLike | None = None,
    diameter: float | None = None,
    out: PathName,
    overwrite: bool = False,
    model: PathName | None = None,
    channel: int | str | None = None,
    invert: bool | None = None,
    roi: Sequence[int] | None = None,
    steps: int | None = None,
    axes: str | None = None,
) -> Taught:
    """Teaches a model, and writes it to `out` for the keyword `model` of `count` and `run`.

    `images` is a list of arrays or files. For each, `points` has an array with a row of x, y for
    every object, or `masks` has a label image or a binary mask. `model` is the one to go on from,
    `axes` is as for `count`, and the rest are the options of `fluocount teach`.
    """
    marks: Any = masks if points is None else points
    if (points is None) == (masks is None):
        raise SettingsError("give either `points` or `masks`")
    if steps is not None and not 10 <= steps <= 100_000:
        raise SettingsError("`steps` goes from 10 to 100000")
    listed: Any = images
    # One image may come without a list, and its marks then do too.
    if getattr(marks, "ndim", None) == 2 or (len(marks) and np.shape(marks[0]) == (2,)):
        listed, marks = [images], [marks]
    if len(listed) != len(marks):
        raise SettingsError(f"there are {len(listed)} images, but marks for {len(marks)}")
    path = Path(out)
    if not path.parent.is_dir() or (path.exists() and not overwrite):
        raise OutputError(
            f"cannot write {path}: it exists (overwrite=True), or its folder does not"
        )
    options = {"model": model, "diameter": diameter, "channel": channel, "invert": invert}
    request = make_request(None, {**options, "roi": roi}, is_for_counter=True)
    reader = ArrayReader(request, axes)
    examples = [
        (
            image if isinstance(image, str | os.PathLike) else reader(image),
            of_option("labels", own) if points is None else _rows_of(own),
        )
        for image, own in zip(listed, marks, strict=True)
    ]
    data, count, (before, after), notices = _native.teach(request, examples, steps)
    for notice in notices:
        LOGGER.warning("%s", notice)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fluocount") as folder:
            Path(folder, path.name).write_bytes(data)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error}") from error
    return Taught(path, count, Tally(*before), Tally(*after))


def _rows_of(points: Any) -> list[list[float]]:
    """The rows of an array, or of the columns `x` and `y` of a data frame."""
    array = np.asarray(points[["x", "y"]] if hasattr(points, "columns") else points, float)
    if array.size and array.shape[1:] != (2,):
        raise ArrayError(f"`points` needs a row of x, y for each object, not {array.shape}")
    rows: list[list[float]] = array.reshape(-1, 2).tolist()
    return rows
