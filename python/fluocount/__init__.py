"""Counts what glows under a microscope.

`count` and `Counter` count arrays, `run` counts files or an iterable of arrays, and `Stream` counts
frames as a camera gives them. `fluocount.dask` shares a recording among the workers of a cluster.
Their keywords are the options of `fluocount run`. `teach` makes a model from marked images.
"""

import os as _os
import threading as _threading
from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import (
    ArrayError,
    DeviceError,
    Error,
    InputError,
    InternalError,
    OutputError,
    SettingsError,
)
from ._native import VERSION

__version__ = VERSION
__all__ = [
    "ArrayError",
    "Counter",
    "DeviceError",
    "Error",
    "Found",
    "InputError",
    "InternalError",
    "OutputError",
    "Run",
    "SettingsError",
    "Stream",
    "Taught",
    "count",
    "run",
    "teach",
]

# These are imported when first used. NumPy starts threads, and the command must have none before
# it has arranged who receives signals.
_MODULES = {
    "Counter": "_counter",
    "count": "_counter",
    "Found": "_found",
    "Run": "_run",
    "run": "_run",
    "Stream": "_stream",
    "Taught": "_teach",
    "teach": "_teach",
}

# A fork waits for such an import in another thread, since the child could never finish it.
_importing = _threading.RLock()
if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )

if TYPE_CHECKING:
    from . import dask as dask
    from ._counter import Counter, count
    from ._found import Found
    from ._run import Run, run
    from ._stream import Stream
    from ._teach import Taught, teach
else:

    def __getattr__(name):
        if name == "dask":
            with _importing:
                return import_module(".dask", __name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with _importing:
            globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]
