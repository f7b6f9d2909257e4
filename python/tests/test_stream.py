from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import read_log, squares

import fluocount


def test_every_frame_has_its_row(tmp_path):
    with fluocount.Stream(threshold=100, csv=tmp_path / "c.csv") as stream:
        assert stream.push(squares(1), time_s=0.5)
        assert next(stream.rows(timeout=None))["objects"] == 1
        stream.lost(2)
        stream.lost(0)
        stream.push(squares(4), time_s=2)
    log = [(row["time_s"], row["status"], row["objects"]) for row in read_log(tmp_path / "c.csv")]
    assert log == [("0.500000", "ok", "1"), *[("", "lost", "")] * 2, ("2.000000", "ok", "4")]
    assert [row["frame"] for row in stream.rows()] == [1, 2, 3]
    assert stream.summary["frames"]["lost"] == 2
    with pytest.raises(fluocount.Error, match="closed"):
        stream.push(squares(1))


def test_threads_push_and_nobody_reads(tmp_path):
    frames = [squares(2)[:20, :30]] * 17_000
    stream = fluocount.Stream(csv=tmp_path / "c.csv", threshold=100)
    with stream, ThreadPoolExecutor(3) as pool:
        assert all(pool.map(stream.push, frames))
    assert [row["objects"] for row in read_log(tmp_path / "c.csv")] == ["2"] * 17_000
    times = [float(row["time_s"]) for row in read_log(tmp_path / "c.csv")]
    assert times == sorted(times)
    assert [row["frame"] for row in stream.rows()] == list(range(17_000 - 16_384, 17_000))


def test_an_exception_in_the_block_keeps_the_rows(tmp_path):
    stream = fluocount.Stream(csv=tmp_path / "c.csv", threshold=100)
    with pytest.raises(ZeroDivisionError), stream:
        stream.push(squares(3))
        raise ZeroDivisionError
    assert [row["objects"] for row in read_log(tmp_path / "c.csv")] == ["3"]


def test_push_says_when_the_limit_is_reached():
    with fluocount.Stream(limit=3) as stream:
        while stream.push(squares(1)):
            pass
    assert len(list(stream.rows())) == 3


def test_push_raises_the_runs_failure():
    stream = fluocount.Stream(roi=(0, 0, 500, 500))
    with pytest.raises(fluocount.SettingsError, match="roi"):
        while stream.push(squares(1)):
            pass


def test_a_resumed_stream_takes_its_frames_for_new_ones(tmp_path):
    for count in 1, 2:
        with fluocount.Stream(csv=tmp_path / "c.csv", resume=True, threshold=100) as stream:
            stream.push(squares(count))
    log = read_log(tmp_path / "c.csv")
    assert [(row["frame"], row["objects"]) for row in log] == [("0", "1"), ("1", "2")]


def test_bad_numbers_are_refused():
    with fluocount.Stream() as stream:
        with pytest.raises(ValueError, match="nan"):
            stream.push(squares(1), time_s=float("nan"))
        with pytest.raises(ValueError, match="-1"):
            stream.lost(-1)
        with pytest.raises(ValueError, match="4294967295"):
            stream.lost(2**32 - 1)
