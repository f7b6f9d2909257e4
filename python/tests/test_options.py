import inspect
import re
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from helpers import ROOT, command, squares

import fluocount


def test_every_option_of_the_command_is_a_keyword_with_its_help():
    flags = re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command("run", "--help"), re.MULTILINE)
    wanted = {flag.replace("-", "_") for flag in flags} - {"help", "view"}
    assert len(wanted) > 50
    for function in fluocount.run, fluocount.Stream:
        assert wanted <= set(inspect.signature(function).parameters)
    assert "limit=N: Stop after N frames" in fluocount.run.__doc__
    assert "top_hat=" in fluocount.count.__doc__ and "csv=" not in fluocount.count.__doc__


def test_the_stubs_are_current():
    written = subprocess.check_output(
        [sys.executable, "-I", ROOT / "python/write_keywords.py"], text=True
    )
    assert (ROOT / "python/fluocount/_keywords.pyi").read_text() == written


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"treshold": 3}, TypeError, "`treshold`: did you mean `threshold`"),
        ({"minsize": None}, TypeError, "did you mean `min_size`"),
        ({"csv": "counts.csv"}, TypeError, "`csv`.*`run`"),
        ({"threshold": "high"}, ValueError, "`high`.*otsu"),
        ({"min_size": -1}, ValueError, "`-1`.*min_size"),
        ({"dark_frame": np.zeros((3, 3))}, ValueError, "^`dark_frame` .*3x3"),
        ({"regions": np.zeros((3, 3))}, ValueError, "`regions` takes no ndarray"),
        ({"model": "nuclei", "split": True}, ValueError, "split"),
        ({"pipeline": "missing.toml"}, fluocount.Error, "missing.toml"),
    ],
)
def test_mistakes_are_named(options, error, words):
    with pytest.raises(error, match=words):
        fluocount.count(squares(1), **options)


def test_python_values():
    options = {"size": (160, 40), "frames": range(2, 5), "split": np.True_, "top_hat": None}
    for interval in 0.25, "250ms", timedelta(milliseconds=250):
        rows = fluocount.run("demo", frame_interval=interval, min_size=np.float32(2), **options)
        assert [(row["frame"], row["time_s"]) for row in rows] == [(2, 0.5), (3, 0.75), (4, 1)]


def test_keywords_win_over_the_pipeline_file(tmp_path):
    (tmp_path / "p.toml").write_text("threshold = 250\nexclude-edges = true\n")
    image, pipeline = squares(4)[4:], tmp_path / "p.toml"
    assert fluocount.count(image, pipeline=pipeline, threshold=100).count == 0
    assert fluocount.count(image, pipeline=pipeline, threshold=100, exclude_edges=False).count == 4
