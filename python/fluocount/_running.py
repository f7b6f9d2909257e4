"""The end of a run, which leaves whole logs however it comes."""

from __future__ import annotations

import json
import os
import weakref
from functools import lru_cache
from types import TracebackType
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._native import Run as NativeRun
from ._options import LOGGER

if TYPE_CHECKING:
    from typing_extensions import Self

# Counters and runs that came through a fork, which took none of their threads along. Freeing one
# would wait for those threads.
INHERITED: list[object] = []


def _warn(text: str) -> None:
    LOGGER.warning("%s", text)


_warn_once = lru_cache(maxsize=256)(_warn)


class Running:
    """Owns a run, and ends it when it is closed or forgotten, or when Python exits."""

    summary: dict[str, Any] | None = None
    """Once it is closed, the totals and latencies that the option `summary` writes."""

    def __init__(self, native: NativeRun, *, keeps_rows: bool, is_part: bool = False) -> None:
        self._is_part, self._process = is_part, os.getpid()
        self._own_native, self._keeps_rows, self._is_closed = native, keeps_rows, False
        self._finalizer = weakref.finalize(self, _finish_unclosed, native, os.getpid())
        self._log_notices()

    @property
    def _is_inherited(self) -> bool:
        return self._process != os.getpid()

    @property
    def _native(self) -> NativeRun:
        if self._is_inherited:
            raise Error("this run belongs to the process that this one was forked from")
        return self._own_native

    def _log_notices(self) -> None:
        for notice in self._native.take_notices():
            (_warn_once if self._is_part else _warn)(notice)

    def close(self) -> None:
        """Takes no more frames, and waits until the logs have all that were taken.

        If the run has failed, the first call raises its error.
        """
        if self._is_closed:
            return
        native = self._native
        try:
            summary, warnings = _finish(native, self._keeps_rows)
        except Error:
            self._mark_closed()
            raise
        finally:
            self._log_notices()
        self._mark_closed()
        self.summary = json.loads(summary) | {"warnings": warnings}
        # They sum up a whole run, and would come again from each of its parts.
        for warning in [] if self._is_part else warnings:
            _warn(warning)

    def _mark_closed(self) -> None:
        self._is_closed = True
        self._finalizer.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if not self._is_inherited:
            self.close()


def _finish(native: NativeRun, keeps_rows: bool) -> tuple[str, list[str]]:
    native.end()
    if not keeps_rows:
        native.drop_rows()
    return native.wait()


def _finish_unclosed(native: NativeRun, process: int) -> None:
    # A forked process has none of the run's threads.
    if process == os.getpid():
        try:
            _finish(native, keeps_rows=False)
        except Error as error:
            LOGGER.error("%s", error)
    else:
        INHERITED.append(native)
