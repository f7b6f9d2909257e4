import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest


def skip(why: str) -> None:
    """CI has all that the tests need, so there a skip is a failure."""
    if "CI" in os.environ:
        pytest.fail(f"under CI no test may be skipped, but {why}")
    pytest.skip(why)


@pytest.fixture
def corpus():
    if "FLUOCOUNT_CORPUS" not in os.environ:
        skip("FLUOCOUNT_CORPUS is not set")
    return Path(os.environ["FLUOCOUNT_CORPUS"]).resolve(strict=True)


@pytest.fixture
def opencl():
    import fluocount

    try:
        fluocount.Counter(backend="opencl")
    except fluocount.Error as error:
        skip(f"there is no OpenCL device: {error}")


@pytest.fixture(autouse=True)
def kill_children(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Kills the processes that a test has started, so that a failed one leaves nothing running."""
    start = subprocess.Popen.__init__
    with ExitStack() as children:

        def start_and_note(child: subprocess.Popen[Any], *arguments: Any, **options: Any) -> None:
            start(child, *arguments, **options)
            children.callback(child.wait)
            children.callback(child.kill)

        monkeypatch.setattr(subprocess.Popen, "__init__", start_and_note)
        yield
