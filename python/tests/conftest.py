import os
from pathlib import Path

import pytest


@pytest.fixture
def corpus():
    if "FLUOCOUNT_CORPUS" not in os.environ:
        pytest.skip("FLUOCOUNT_CORPUS does not name the public images")
    return Path(os.environ["FLUOCOUNT_CORPUS"]).resolve()


@pytest.fixture
def opencl():
    import fluocount

    try:
        fluocount.Counter(backend="opencl")
    except fluocount.Error:
        if "CI" in os.environ:
            raise
        pytest.skip("there is no OpenCL device")
