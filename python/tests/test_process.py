"""Runs in a program that changes its working folder, or forks."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import read_log, squares

import fluocount

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def succeeds_in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def test_a_run_keeps_its_files_when_the_working_folder_changes(tmp_path, monkeypatch):
    for name, count in ("own", 2), ("other", 3):
        for folder in "in", "masks":
            (tmp_path / name / folder).mkdir(parents=True)
        for number in range(300):
            tifffile.imwrite(tmp_path / name / f"in/{number}.tif", squares(count))
            labels = np.zeros_like(squares(count))
            labels[0, :count] = range(1, count + 1)
            tifffile.imwrite(tmp_path / name / f"masks/{number}.tif", labels)
    monkeypatch.chdir(tmp_path / "own")
    run = fluocount.run("in", labels="masks", csv="c.csv", save="saved")
    monkeypatch.chdir(tmp_path / "other")
    wanted = [(str(Path(f"in/{number}.tif")), 2) for number in range(300)]
    assert [(row["source"], row["objects"]) for row in run] == wanted
    assert len(read_log(tmp_path / "own/c.csv")) == len(os.listdir(tmp_path / "own/saved")) == 300
    assert sorted(os.listdir()) == ["in", "masks"]


@forks
def test_an_inherited_run_raises():
    with fluocount.Stream() as stream, fluocount.run("demo") as run:

        def use_them():
            uses = [lambda: stream.push(squares(1)), stream.lost, lambda: next(stream.rows(None))]
            for use in *uses, stream.close, run.__next__, run.wait, run.close:
                with pytest.raises(fluocount.Error, match="forked"):
                    use()

        assert succeeds_in_child(use_them)
        assert stream.push(squares(1)) and next(run)["frame"] == 0


@forks
def test_a_forked_pool_does_not_keep_the_outputs_locked(tmp_path):
    outputs = {"csv": tmp_path / "c.csv", "when": "objects > 0", "clips": tmp_path / "clips"}
    outputs["threshold"] = 100
    stream = fluocount.Stream(**outputs)
    stream.push(squares(1))
    next(stream.rows(None))
    with multiprocessing.get_context("fork").Pool(1):
        stream.close()
        with fluocount.Stream(**outputs, resume=True) as stream:
            stream.push(squares(2))
    assert [row["objects"] for row in read_log(tmp_path / "c.csv")] == ["1", "2"]


@forks
def test_a_child_starts_the_threads_that_stacks_and_rules_need():
    def count():
        planes = [np.tile(squares(1), (20, 20))] * 8
        assert next(fluocount.run(planes, volume=8, threshold=100))["status"] == "ok"
        assert fluocount.count(np.dstack([squares(2)] * 3), rule="g > 100").count == 2

    count()
    assert succeeds_in_child(count)


FORK_DURING_FIRST_COUNT = """
import os, signal, sys, threading
import numpy as np
import fluocount

def count():
    return fluocount.count(np.zeros((9, 9), np.uint8)).count

first = threading.Thread(target=count)
first.start()
children = []
while first.is_alive() and len(children) < 20:
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(count())
    children.append(child)
    first.join(0.002)
sys.exit(any([os.waitpid(child, 0)[1] for child in children]))
"""


@forks
def test_a_child_that_is_forked_during_the_first_count_can_count():
    subprocess.run([sys.executable, "-c", FORK_DURING_FIRST_COUNT], check=True)
