"""The module equals the command on public images."""

import csv

import numpy as np
import pytest
import tifffile
from helpers import NUCLEI_PIPELINE, assert_same_row, command, read_log

import fluocount

JOBS = [
    ({}, []),
    ({"pipeline": NUCLEI_PIPELINE}, ["-p", NUCLEI_PIPELINE]),
    ({"model": "nuclei"}, ["--model", "nuclei"]),
    (
        {"threshold": "otsu", "split": True, "roi": (9, 5, 400, 300), "pixel_size": 0.65},
        ["--threshold", "otsu", "--split", "--roi", "9,5,400,300", "--pixel-size", "0.65"],
    ),
]


@pytest.mark.parametrize(("options", "arguments"), JOBS)
def test_counts_objects_and_labels(corpus, tmp_path, options, arguments):
    folder, saved = corpus / "nuclei/images", tmp_path / "saved"
    outputs = ["--csv", tmp_path / "c.csv", "--objects-csv", tmp_path / "o.csv"]
    command("run", folder, *arguments, *outputs, "--save", saved, "--save-steps", "labels")
    log, objects = read_log(tmp_path / "c.csv"), read_log(tmp_path / "o.csv")
    assert len(log) == 20

    for row, logged in zip(fluocount.run(folder, **options), log, strict=True):
        assert list(row) == list(logged)
        assert_same_row(row, logged)

    counter = fluocount.Counter(**options)
    label_files = sorted(saved.glob("*labels*"))
    for logged, labels in zip(log, label_files, strict=True):
        found = counter.count(tifffile.imread(logged["source"]))
        assert (found.count, found.doubt) == (int(logged["objects"]), logged["doubt"])
        assert found.pixels == found.mask.sum() == int(logged["pixels"])
        assert_same_row(found.row, logged)
        np.testing.assert_array_equal(found.labels, tifffile.imread(labels))
        assert list(found.objects) == list(objects[0])
        own = [it for it in objects if it["frame"] == logged["frame"]]
        for values, wanted in zip(zip(*found.objects.values()), own, strict=True):
            assert_same_row(dict(zip(found.objects, values)), wanted, but=("frame", "source"))


def test_every_format(corpus):
    source = corpus / "formats"
    text = command("run", source, "--recursive", "--threshold", "100")
    header, *lines = text.splitlines()
    rows = list(fluocount.run(source, recursive=True, threshold=100))
    assert ",".join(rows[0]) == header
    for row, logged in zip(rows, csv.DictReader([header, *lines]), strict=True):
        assert_same_row(row, logged)
