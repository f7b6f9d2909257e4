import itertools
import signal
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
import tifffile
from helpers import assert_same_row, read_log, squares, start_python

import fluocount


def assert_whole(path, least):
    frames = [int(row["frame"]) for row in read_log(path)]
    assert len(frames) >= least and frames == list(range(len(frames)))


def test_rows_hold_numbers_and_equal_the_log(tmp_path):
    for count in 2, 3:
        tifffile.imwrite(tmp_path / f"A{count}.tif", squares(count))
    (tmp_path / "A4.tif").write_bytes(b"II*\0")
    files = sorted(tmp_path.glob("*.tif"))
    rows = list(
        fluocount.run(iter(files), csv=tmp_path / "c.csv", name_pattern="{well}", threshold=99)
    )
    assert [(row["well"], row["objects"]) for row in rows] == [("A2", 2), ("A3", 3), ("A4", None)]
    assert rows[2]["status"] == "bad" and rows[2]["problem"]
    assert type(rows[0]["objects"]) is int and isinstance(rows[0]["utc"], datetime)
    for row, logged in zip(rows, read_log(tmp_path / "c.csv"), strict=True):
        assert_same_row(row, logged)


def test_a_reused_array_is_copied_in_time():
    def frames(buffer):
        for count in range(300):
            buffer[:] = squares(count % 13)
            yield buffer

    rows = fluocount.run(frames(squares(0)), threshold=100)
    assert [row["objects"] for row in rows] == [count % 13 for count in range(300)]


def test_an_array_of_frames():
    frames = np.stack([squares(count) for count in (1, 2, 3, 4, 5)])
    for source, axes in (frames, None), (frames, "TYX"), (np.moveaxis(frames, 0, -1), "YXT"):
        rows = fluocount.run(source, axes=axes, frames="3..", threshold=100)
        assert [row["objects"] for row in rows] == [4, 5]
    rows = fluocount.run(frames[:4], volume=2, project="max", threshold=100)
    assert [row["objects"] for row in rows] == [2, 4]
    for image in squares(1), np.dstack([squares(1)] * 3):
        with pytest.raises(fluocount.ArrayError, match="one image"):
            fluocount.run(image)


def test_the_first_frame_sets_a_threshold():
    rows = fluocount.run([squares(2), squares(3, level=12)], threshold_from="first")
    first, second = rows
    assert first["threshold"] == second["threshold"] and first["objects"] == 2


def test_a_limit_ends_an_endless_iterable():
    assert fluocount.run(itertools.repeat(squares(1)), limit=7).wait()["frames"]["ok"] == 7


def test_arrays_resume(tmp_path):
    frames, log = [squares(count) for count in range(6)], tmp_path / "c.csv"
    fluocount.run(frames[:4], csv=log, threshold=100).wait()
    rows = fluocount.run(frames, csv=log, threshold=100, resume=True)
    assert [row["frame"] for row in rows] == [4, 5]
    assert [row["objects"] for row in read_log(log)] == list("012345")


@pytest.mark.parametrize("good", [0, 3])
@pytest.mark.parametrize("options", [{}, {"threshold_from": "first"}])
def test_an_iterables_exception_comes_after_its_rows(tmp_path, good, options):
    def frames():
        yield from [squares(1)] * good
        raise ZeroDivisionError("the camera")

    seen = []
    with pytest.raises(ZeroDivisionError, match="the camera"):
        seen.extend(fluocount.run(frames(), csv=tmp_path / "c.csv", **options))
    assert len(seen) == good
    if good:
        assert len(read_log(tmp_path / "c.csv")) == good


def test_a_wrong_frame_ends_the_run_after_the_others():
    seen = []
    with pytest.raises(fluocount.ArrayError, match="int64"):
        seen.extend(fluocount.run([squares(1), squares(1, dtype="i8"), squares(1)]))
    assert len(seen) == 1


@pytest.mark.parametrize("is_arrays", [False, True])
def test_leaving_the_loop_leaves_whole_logs(tmp_path, is_arrays):
    source = itertools.repeat(squares(1)) if is_arrays else "demo"
    options = {} if is_arrays else {"loop": True, "size": "160x40"}
    summary = tmp_path / "s.json"
    for row in fluocount.run(source, csv=tmp_path / "c.csv", summary=summary, **options):
        if row["frame"] == 20:
            break
    assert_whole(tmp_path / "c.csv", 21)
    assert '"error": null' in summary.read_text()


def test_python_exits_with_a_run_open(tmp_path):
    code = """
        import fluocount
        rows = fluocount.run("demo", loop=True, size="160x40", csv="c.csv", summary="s.json")
        next(rows)
        """
    assert start_python(code, tmp_path).wait() == 0
    assert_whole(tmp_path / "c.csv", 1)
    assert '"error": null' in (tmp_path / "s.json").read_text()


def test_ctrl_c_ends_a_wait_for_a_row(tmp_path):
    code = """
        import fluocount, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for row in fluocount.run("demo", fps=0.001, size="160x40", csv="c.csv", summary="s.json"):
            print(flush=True)
        """
    child = start_python(code, tmp_path)
    child.stdout.readline()
    child.send_signal(signal.SIGINT)
    assert child.communicate()[1].endswith("KeyboardInterrupt\n")
    assert_whole(tmp_path / "c.csv", 1)
    assert '"error": null' in (tmp_path / "s.json").read_text()


def test_ctrl_c_ends_the_command_cleanly(tmp_path):
    arguments = ["run", "demo", "--loop", "--fps", "50", "--summary", tmp_path / "s.json"]
    child = subprocess.Popen(
        [sys.executable, "-m", "fluocount", *arguments], stdout=subprocess.PIPE
    )
    assert child.stdout.readline().startswith(b"frame,") and child.stdout.readline()
    child.send_signal(signal.SIGINT)
    child.communicate()
    assert child.returncode == 0 and '"error": null' in (tmp_path / "s.json").read_text()


def test_errors_come_at_the_start(tmp_path):
    with pytest.raises(OSError, match="no such file"):
        fluocount.run(tmp_path / "missing")
    (tmp_path / "c.csv").write_text("kept")
    with pytest.raises(fluocount.Error, match="overwrite"):
        fluocount.run([squares(1)], csv=tmp_path / "c.csv")
    assert (tmp_path / "c.csv").read_text() == "kept"


def test_a_failure_in_the_run_is_raised():
    with pytest.raises(fluocount.SettingsError, match="roi"):
        fluocount.run([squares(1)], roi=(0, 0, 500, 500)).wait()


def test_a_run_that_nobody_reads_warns():
    with pytest.warns(RuntimeWarning, match="wait"):
        fluocount.run("demo")


def test_warnings_go_to_logging(caplog):
    fluocount.run([np.full((40, 56), 200, "u1")], threshold=100).wait()
    assert any("full" in record.message for record in caplog.records if record.name == "fluocount")


def test_advice_names_keywords(caplog, tmp_path):
    stack = np.stack([squares(2)] * 3)
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    fluocount.run(tmp_path / "z.tif").wait()
    assert "`volume=True`" in caplog.text and "--" not in caplog.text.replace(str(tmp_path), "")
    with pytest.raises(fluocount.SettingsError, match="`save_steps` needs `save"):
        fluocount.run("demo", limit=1, save_steps="mask").wait()
