import os
import signal
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from distributed import Client, LocalCluster
from helpers import assert_same_row, read_log, squares

import fluocount

FRAMES = np.stack([squares(index % 12 + 1, level=250 - 9 * index) for index in range(23)])


@pytest.fixture
def plate(tmp_path, monkeypatch):
    """Stacks, single images and a damaged file, named from the working folder."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("plate")
    for name, frames in ("A1", FRAMES[:8]), ("A2", FRAMES[8]), ("A4", FRAMES[9:]):
        tifffile.imwrite(f"plate/{name}.tif", frames, metadata={"axes": "TYX"[-frames.ndim :]})
    Path("plate/A3.tif").write_bytes(b"II*\0")


def assert_same(table, rows):
    table = table.compute()
    assert list(table.columns) == list(rows[0])
    own = table.astype(object).where(table.notna(), None).to_dict("records")
    for row, wanted in zip(own, rows, strict=True):
        assert_same_row(row, wanted)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("plate", {"name_pattern": "{well}", "frame_interval": 2, "when": "objects > 5"}),
        ("./plate/", {"threshold_from": "first", "frames": "2..", "limit": 19}),
        ("pl*/A[14].tif", {"reference": "first", "threshold": 20}),
        (["plate/A4.tif", "plate/A1.tif"], {"split": True, "pixel_size": 2}),
        ("plate", {"model": "nuclei", "diameter": "first", "frames": "12.."}),
    ],
)
def test_files_give_the_rows_of_a_single_run(plate, source, options):
    fluocount.run(source, csv="c.csv", objects_csv="o.csv", **options).wait()
    counts = fluocount.dask.counts(source, frames_per_task=3, **options)
    assert counts.npartitions >= 4
    assert_same(counts, read_log("c.csv"))
    assert_same(fluocount.dask.objects(source, 5, **options), read_log("o.csv"))


@pytest.mark.parametrize("options", [{}, {"threshold_from": "first", "frames": slice(3, None)}])
def test_arrays_give_the_rows_of_a_single_run(tmp_path, options):
    fluocount.run(FRAMES, csv=tmp_path / "c.csv", objects_csv=tmp_path / "o.csv", **options).wait()
    array = da.from_array(FRAMES, chunks=(2, 17, 30))
    assert_same(fluocount.dask.counts(array, 5, **options), read_log(tmp_path / "c.csv"))
    assert_same(fluocount.dask.objects(array, **options), read_log(tmp_path / "o.csv"))


def test_an_array_of_stacks():
    array = da.from_array(FRAMES[:6].reshape(3, 2, 1, 40, 56))
    table = fluocount.dask.counts(array, 2, axes="TZCYX", project="max", threshold=100)
    assert table.compute()["objects"].tolist() == [2, 4, 6]


def test_columns_have_types(plate):
    table = fluocount.dask.counts("plate", 4, threshold=30)
    assert table["objects"].sum().compute() == 78 + 66
    assert table.compute()["objects"].iloc[9] is pd.NA


@pytest.mark.parametrize("options", [{"count_line": "x=9"}, {"csv": "c.csv"}, {"volume": 2}])
def test_what_tasks_cannot_do_is_refused_by_name(plate, options):
    with pytest.raises(fluocount.SettingsError, match=f"`{next(iter(options))}`"):
        fluocount.dask.counts("plate", **options)


def test_a_changed_folder_is_noticed(plate):
    table = fluocount.dask.counts("plate", 5)
    os.remove("plate/A2.tif")
    with pytest.raises(fluocount.Error, match="come or gone|has changed"):
        table.compute()


def test_a_worker_that_dies_loses_no_row(tmp_path):
    flag = tmp_path / "killed"

    def kill_own_worker_once(block, block_id=None):
        if block_id[0] == 7 and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    frames = np.concatenate([FRAMES] * 4)
    array = da.from_array(frames, chunks=(4, -1, -1)).map_blocks(kill_own_worker_once, meta=frames)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster):
        table = fluocount.dask.counts(array, 4, threshold=30).compute()
    assert flag.exists()
    assert table["frame"].tolist() == list(range(92))
    assert table["objects"].tolist() == [index % 12 + 1 for index in range(23)] * 4
