"""Scores `--model spots` against published marks, and `around` against scikit-image's watershed.

    python3 benches/assays.py spots FOLDER --leave-out dataset1_1,dataset1_28,dataset2_1,dataset2_64
    python3 benches/assays.py around

A folder of spots has `images/`, and `points/` with a CSV file of `x,y` for each. A found spot matches
a marked one within 3 pixels. F1 is of all spots together, and the count error is a mean over the images.
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.segmentation import expand_labels, watershed

ROOT = Path(__file__).resolve().parent.parent
SIDE, CELLS, LEVEL, REPEATS = 2048, 1200, 300, 10

Image = NDArray[np.uint16]


def run(command: Path, work: Path, *arguments: str | Path) -> float:
    """Gives the processor time that the run took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    options = ["--backend", "cpu", "--threads", "1", "--csv", "c.csv", "--overwrite"]
    words = [command, "run", *arguments, *options]
    done = subprocess.run(words, cwd=work, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def points(path: Path) -> NDArray[np.float64]:
    with path.open(newline="") as file:
        return np.array([(it["x"], it["y"]) for it in csv.DictReader(file)], float).reshape(-1, 2)


def score_spots(command: Path, work: Path, folder: Path, left_out: list[str]) -> None:
    counts = []
    for image in sorted((folder / "images").iterdir()):
        if image.stem not in left_out:
            run(command, work, image.resolve(), "--model", "spots", "--objects-csv", "o.csv")
            found, true = points(work / "o.csv"), points(folder / f"points/{image.stem}.csv")
            matched = maximum_bipartite_matching(csr_array(cdist(found, true) <= 3)) >= 0
            counts.append((matched.sum(), len(found), len(true)))
    matches, founds, trues = np.array(counts).T
    f1 = 2 * matches.sum() / (founds + trues).sum()
    error = np.mean(abs(founds - trues) / trues.clip(min=1))
    print(
        f"{len(counts)} images, {founds.sum()} found of {trues.sum()}: F1 {f1:.3f}, error {error:.1%}"
    )


def field(seed: int) -> tuple[Image, Image, NDArray[np.int64]]:
    """Nuclei, cells that touch and fade towards their edges, and the true cells."""
    random, pitch = np.random.default_rng(seed), SIDE / np.sqrt(CELLS)
    rows = int(SIDE / pitch)
    centres = (np.indices((rows, rows)) + random.uniform(0.25, 0.75, (2, rows, rows))) * pitch
    marks = np.zeros((SIDE, SIDE), np.int64)
    marks[tuple(centres.astype(int))] = np.arange(rows * rows).reshape(rows, rows) + 1
    distance, nearest = ndimage.distance_transform_edt(marks == 0, return_indices=True)
    cells = marks[tuple(nearest)] * (distance < 30)
    is_seam = ndimage.maximum_filter(cells, 3) != ndimage.minimum_filter(cells, 3)
    light = random.uniform(700, 1400, rows * rows + 1)[cells] * (cells > 0) * (1 - distance / 90)
    light = ndimage.gaussian_filter(light * (1 - 0.7 * is_seam), 1.5) + 100
    return (
        (1000 * (distance < 10)).astype(np.uint16),
        random.poisson(light).astype(np.uint16),
        cells,
    )


def compare_around(command: Path, work: Path) -> None:
    nuclei = 'channel-files = { dna = "_w1", body = "_w2" }\n[class.nuclei]\nchannel = "dna"\n'
    nuclei += 'threshold = 500\nmeasure = ["body"]\n'
    body = 'channel = "body"\n'
    rules = {
        "threshold": f"{body}threshold = {LEVEL}\nopen = 'none'",
        "grow": "grow = 15",
        "plain": body,
    }
    (work / "in").mkdir()
    (work / "nuclei.toml").write_text(nuclei)
    for seed in range(3):
        stain, light, true = field(seed)
        for copy in range(REPEATS):
            tifffile.imwrite(work / f"in/{copy}_w1.tif", stain)
            tifffile.imwrite(work / f"in/{copy}_w2.tif", light)
        for name, rule in rules.items():
            (work / "cells.toml").write_text(f'{nuclei}[class.cells]\naround = "nuclei"\n{rule}')
            both, alone = (
                run(command, work, "in", "-p", it) for it in ("cells.toml", "nuclei.toml")
            )
            saving = ["--limit", "1", "--save", "s", "--save-steps", "labels"]
            run(command, work, "in", "-p", "cells.toml", *saving)
            seeds, found = (
                tifffile.imread(next(work.glob(f"s/labels_{it}_*"))) for it in ("nuclei", "cells")
            )
            start = time.process_time()
            if name == "grow":
                expected = expand_labels(seeds, 15)
            else:
                expected = watershed(-light.astype(float), seeds, mask=light > LEVEL)
            theirs, own = time.process_time() - start, (both - alone) / REPEATS
            if name == "plain":
                numbers = np.zeros(true.max() + 1, np.int64)
                numbers[true[seeds > 0]] = seeds[seeds > 0]
                expected = numbers[true]
            alike = (found == expected)[(found > 0) | (expected > 0)].mean()
            print(
                f"field {seed}, {name}: {alike:.3%} of the cells' pixels alike, "
                f"{1000 * own:.0f} ms against {1000 * theirs:.0f} ms, {theirs / own:.1f} times as fast"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["spots", "around"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    parser.add_argument("--leave-out", default="", help="the stems of images that are not scored")
    parser.add_argument("--command", type=Path, default=ROOT / "target/release/fluocount")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        command, work = arguments.command.resolve(), Path(name)
        if arguments.job == "spots":
            score_spots(command, work, arguments.folder, arguments.leave_out.split(","))
        else:
            compare_around(command, work)


if __name__ == "__main__":
    main()
