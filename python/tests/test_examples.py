import subprocess
import sys

import tifffile
from helpers import ROOT, read_log, squares


def run_example(name, *arguments, folder):
    return subprocess.check_output(
        [sys.executable, ROOT / "examples" / name, *arguments], cwd=folder, text=True
    )


def test_micro_managers_demo_camera_stops_at_a_count(tmp_path):
    output = run_example("micro_manager.py", "40", folder=tmp_path)
    log = read_log(tmp_path / "live.csv")
    stopped_at = int(output.split()[-1])
    totals = [
        sum(int(row["objects"] or 0) for row in log[:end]) for end in (stopped_at, stopped_at + 1)
    ]
    assert totals[0] < 40 <= totals[1]


def test_a_local_dask_cluster(tmp_path):
    (tmp_path / "plate").mkdir()
    for name, count in ("A1_s1", 2), ("A1_s2", 3), ("B1_s1", 7):
        tifffile.imwrite(tmp_path / f"plate/{name}.tif", squares(count))
    output = run_example("dask_cluster.py", "plate", folder=tmp_path)
    assert output.split() == ["well,objects", "A1,5", "B1,7"]
