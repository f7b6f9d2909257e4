"""Frames with known counts, and the command to compare with."""

import csv
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
NUCLEI_PIPELINE = ROOT / "pipelines/nuclei.toml"
HOST_COLUMNS = ("utc", "latency_us")


def squares(count, level=200, dtype=np.uint8):
    """Up to 12 squares of 6x6 on a dark field of 40x56."""
    image = np.full((40, 56), 10, dtype)
    for index in range(count):
        top, left = 4 + 12 * (index // 4), 4 + 13 * (index % 4)
        image[top : top + 6, left : left + 6] = level
    return image


def read_log(path):
    text = Path(path).read_text()
    assert text.endswith("\n")
    return list(csv.DictReader(text.splitlines()))


def command(*arguments):
    arguments = [sys.executable, "-m", "fluocount", *map(str, arguments)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def start_python(code, folder):
    arguments = [sys.executable, "-c", textwrap.dedent(code)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(arguments, cwd=folder, text=True, **pipes)


def assert_same_row(row, logged, but=HOST_COLUMNS):
    """`logged` is the CSV's row, whose measurements have six digits or more."""
    for name, value in row.items():
        if name in but:
            continue
        if value is None or isinstance(value, str):
            assert (value or "") == logged[name], name
        elif logged[name] == "":
            assert np.isnan(value) or value == -1, name
        else:
            assert value == pytest.approx(float(logged[name]), rel=1e-5, abs=1e-6), name
