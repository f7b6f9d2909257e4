"""Scores a pipeline against published labels, and checks its measurements against scikit-image.

    python3 benches/accuracy.py CORPUS/nuclei CORPUS/mixed-nuclei

A data set is a folder with `images/`, and with `labels/` that holds a label image of the same stem
for each. The exit status is 1 if any measurement differs from `regionprops`.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skimage.io import imread
from skimage.measure import regionprops

ROOT = Path(__file__).resolve().parent.parent
LEAST_AREA = 25

Image = NDArray[np.int64]


@dataclass
class Score:
    found: int
    true: int
    matched: int


def score(found: Image, true: Image) -> Score:
    """Objects match if their intersection is over half of their union, which pairs them off."""
    found_areas, true_areas = np.bincount(found.ravel()), np.bincount(true.ravel())
    both = (found > 0) & (true > 0)
    (own, other), overlaps = np.unique([found[both], true[both]], axis=1, return_counts=True)
    is_match = 2 * overlaps > found_areas[own] + true_areas[other] - overlaps
    is_counted = (found_areas[own] >= LEAST_AREA) & (true_areas[other] >= LEAST_AREA)
    return Score(
        found=int((found_areas[1:] >= LEAST_AREA).sum()),
        true=int((true_areas[1:] >= LEAST_AREA).sum()),
        matched=int((is_match & is_counted).sum()),
    )


def differences(rows: list[dict[str, str]], labels: Image, image: Image) -> int:
    """How many objects have a measurement that is not scikit-image's."""
    columns = ["area", "y", "x", "top", "left", "height", "width", "mean", "max", "sum"]
    wrong = 0
    for row, it in zip(rows, regionprops(labels, image), strict=True):
        intensities = [it.intensity_mean, it.intensity_max, it.image_intensity.sum()]
        expected = [it.area, *it.centroid, *it.bbox[:2], *it.image.shape, *intensities]
        measured = [float(row[column]) for column in columns]
        wrong += not np.allclose(measured, expected, rtol=0, atol=1e-6)
    return wrong


def read_gray(path: Path) -> Image:
    """For colour, the greatest channel, as fluocount takes by default."""
    pixels: Image = imread(path).astype(np.int64)
    return pixels if pixels.ndim == 2 else pixels[..., :3].max(axis=2)


def evaluate(command: list[str], data: Path) -> int:
    """Prints one line for the data set, and returns how many objects were measured wrongly."""
    scores, wrong = [], 0
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        outputs = ["--save", folder, "--save-steps", "labels", "--objects-csv", f"{work}/o.csv"]
        finished = subprocess.run(
            [*command, str(data / "images"), *outputs], capture_output=True, text=True, check=False
        )
        if finished.returncode != 0:
            sys.exit(finished.stderr)
        objects = list(csv.DictReader((work / "o.csv").read_text().splitlines()))
        for frame in csv.DictReader(finished.stdout.splitlines()):
            source = Path(frame["source"])
            labels = read_gray(work / f"labels_{int(frame['frame']):06}_{source.stem}.tif")
            scores.append(score(labels, read_gray(next(data.glob(f"labels/{source.stem}.*")))))
            rows = [row for row in objects if row["frame"] == frame["frame"]]
            wrong += differences(rows, labels, read_gray(source))

    error = np.mean([abs(it.found - it.true) / it.true for it in scores])
    found, true = sum(it.found for it in scores), sum(it.true for it in scores)
    f1 = 2 * sum(it.matched for it in scores) / (found + true)
    print(
        f"{data.name}: {len(scores)} images, {found} found of {true}, "
        f"mean count error {error:.1%}, F1 {f1:.3f}; "
        f"{wrong} of {len(objects)} objects differ from regionprops"
    )
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--fluocount", default=str(ROOT / "target/release/fluocount"))
    parser.add_argument("--options", help="in place of pipelines/nuclei.toml, as one argument")
    arguments = parser.parse_args()
    options = ["-p", str(ROOT / "pipelines/nuclei.toml")]
    if arguments.options is not None:
        options = arguments.options.split()
    command = [arguments.fluocount, "run", *options]
    sys.exit(min(1, sum(evaluate(command, data) for data in arguments.data)))


if __name__ == "__main__":
    main()
