"""Counts frames that a program pushes as its camera gives them."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from . import _native
from ._arrays import ArrayReader
from ._errors import Error
from ._options import PathName, make_request, takes_options
from ._run import Row
from ._running import Running

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import Options

# Each lost frame gets a row. A greater number comes from a camera's counter that has wrapped round.
_MOST_LOST = 1_000_000


class Stream(Running):
    """A run whose frames are pushed, from any thread. Use it in a `with` block."""

    @takes_options()
    def __init__(
        self,
        *,
        pipeline: PathName | None = None,
        axes: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`pipeline` is a pipeline file, over which the options win. `axes` is as for `count`."""
        self._reader = ArrayReader(make_request(pipeline, options), axes)
        self._began: float | None = None
        self._latest_s, self._in_order = 0.0, threading.RLock()
        self._was_closed = False
        wants_objects = bool(options.get("objects"))
        native = _native.Run.of_pushed(self._reader.request, None, True, wants_objects)
        super().__init__(native, keeps_rows=True)

    def push(self, frame: ArrayLike, time_s: float | None = None) -> bool:
        """Copies a frame, so its memory can be reused at once. Waits if counting has fallen behind.

        Without `time_s`, its time is the seconds since the first frame. Says False, and does not
        take the frame, if `limit` or `duration` has ended the run.
        """
        now, native, array = time.perf_counter(), self._native, self._reader(frame)
        if time_s is not None and not math.isfinite(time_s):
            raise ValueError(f"`time_s` is {time_s}")
        # Threads take turns, so that frames are numbered in the order of their times.
        with self._in_order:
            if self._began is None:
                self._began = now
            self._latest_s = max(self._latest_s, now - self._began)
            is_taken = native.push(array, self._latest_s if time_s is None else time_s)
        return self._checked(is_taken)

    def lost(self, count: int = 1) -> bool:
        """Gives `lost` rows to frames that the camera dropped. Says False as `push` does."""
        if not 0 <= count <= _MOST_LOST:
            raise ValueError(f"`count` is {count}, but from 0 to {_MOST_LOST:,} frames can be lost")
        return count == 0 or self._checked(self._native.lost(count))

    def _checked(self, is_taken: bool) -> bool:
        self._log_notices()
        if not is_taken:
            if self._was_closed:
                raise Error("the stream is closed")
            super().close()
        return is_taken

    def rows(self, timeout: float | None = 0) -> Iterator[Row]:
        """The rows that have not been read yet, also after the stream is closed.

        It waits up to `timeout` seconds for each, and with None until the stream ends. Only the
        latest 16,384 are kept for it, but the logs have all.
        """
        try:
            while (found := self._native.next(timeout)) is not None:
                yield Row(*found)
        except StopIteration:
            super().close()

    def close(self) -> None:
        self._was_closed = True
        super().close()
