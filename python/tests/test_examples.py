import runpy
import subprocess
import sys

import numpy as np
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


def test_the_readmes_python_runs(tmp_path, monkeypatch, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    y, x = np.mgrid[:60, :120]
    image = np.where(np.hypot(x % 40 - 20, y - 30) <= 12, 180, 10).astype(np.uint8)
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "a.pgm").write_bytes(b"P5 120 60 255\n" + image.tobytes())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "readme.py").write_text(readme.split("```python\n")[1].split("```")[0])
    runpy.run_path("readme.py", {"image": image})
    first, second = capsys.readouterr().out.splitlines()
    assert first.startswith("3 ") and second.endswith("a.pgm 3")


def test_the_guides_python_prints_what_it_shows(tmp_path):
    page = (ROOT / "docs/guide/python.md").read_text(encoding="utf-8")

    def blocks(language):
        return "".join(rest.split("```")[0] for rest in page.split(f"```{language}\n")[1:])

    assert blocks("sh") == "python3 examples/simulated_plate.py\n"
    run_example("simulated_plate.py", folder=tmp_path)
    script = [sys.executable, "-c", blocks("python")]
    assert subprocess.check_output(script, cwd=tmp_path, text=True) == blocks("text")
