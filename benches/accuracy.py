"""Scores the command against published labels, and checks its measurements against scikit-image.

    python3 benches/accuracy.py CORPUS/nuclei CORPUS/mixed-nuclei --least-area nuclei=25

A data set is a folder with `images/`, and with `labels/` that holds a label image of the same stem
for each. The exit status is 1 if any measurement differs from `regionprops`.

Objects match if their intersection is over half of their union. AP is the matches over the matches,
false objects and missed objects of an image, averaged over the images. For the doubts, a count is
wrong if the log's `objects` is more than 20% and more than two objects off.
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

Image = NDArray[np.int64]


@dataclass
class Score:
    found: int
    true: int
    matched: int
    row: dict[str, str]
    """Of the count log."""

    @property
    def error(self) -> float:
        """In an empty field, each object counts as 100%."""
        return abs(self.found - self.true) / max(self.true, 1)

    @property
    def precision(self) -> float:
        objects = self.found + self.true - self.matched
        return self.matched / objects if objects else 1

    @property
    def is_wrong(self) -> bool:
        return abs(int(self.row["objects"]) - self.true) > max(0.2 * self.true, 2)


def score(found: Image, true: Image, least_area: int, row: dict[str, str]) -> Score:
    """No object can have over half of its union with two others, so matches pair them off."""
    found_areas, true_areas = np.bincount(found.ravel()), np.bincount(true.ravel())
    both = (found > 0) & (true > 0)
    (own, other), overlaps = np.unique([found[both], true[both]], axis=1, return_counts=True)
    is_match = 2 * overlaps > found_areas[own] + true_areas[other] - overlaps
    is_counted = (found_areas[own] >= least_area) & (true_areas[other] >= least_area)
    return Score(
        found=int((found_areas[1:] >= least_area).sum()),
        true=int((true_areas[1:] >= least_area).sum()),
        matched=int((is_match & is_counted).sum()),
        row=row,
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


def evaluate(
    command: list[str], data: Path, least_area: int, left_out: list[str]
) -> tuple[list[Score], int]:
    """Each image's score, and how many objects were measured wrongly."""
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
            if any(name in source.name for name in left_out):
                continue
            labels = read_gray(work / f"labels_{int(frame['frame']):06}_{source.stem}.tif")
            true = read_gray(next(data.glob(f"labels/{source.stem}.*")))
            scores.append(score(labels, true, least_area, frame))
            rows = [row for row in objects if row["frame"] == frame["frame"]]
            wrong += differences(rows, labels, read_gray(source))
    return scores, wrong


def doubted(scores: list[Score], kind: str) -> str:
    count = sum(bool(it.row["doubt"]) for it in scores)
    return f"{count} of {len(scores)} {kind}" + (f" ({count / len(scores):.0%})" if scores else "")


def report(name: str, scores: list[Score], differing: int) -> None:
    if not scores:
        sys.exit(f"{name}: every image is left out")
    found, true = sum(it.found for it in scores), sum(it.true for it in scores)
    f1 = 2 * sum(it.matched for it in scores) / (found + true) if found + true else 1
    print(
        f"{name}: {len(scores)} images, {found} found of {true}, "
        f"mean count error {np.mean([it.error for it in scores]):.1%}, F1 {f1:.3f}, "
        f"AP {np.mean([it.precision for it in scores]):.3f}; "
        f"{differing} objects differ from regionprops"
    )
    if "doubt" in scores[0].row:
        wrong = doubted([it for it in scores if it.is_wrong], "wrong counts")
        others = doubted([it for it in scores if not it.is_wrong], "others")
        print(f"  with a doubt: {wrong}, and {others}")


def set_and_area(text: str) -> tuple[str, int]:
    name, _, area = text.rpartition("=")
    if not area.isdecimal() or int(area) < 1:
        raise argparse.ArgumentTypeError(f"{area} is not a number of pixels")
    return name, int(area)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", nargs="+", type=Path)
    add("--fluocount", default=str(ROOT / "target/release/fluocount"))
    add("--options", default="", help="the options of `fluocount run`, as one argument")
    add(
        "--least-area",
        type=set_and_area,
        action="append",
        default=[],
        metavar="[SET=]PIXELS",
        help="leave out smaller objects and labels, in the folder called SET or in all",
    )
    add(
        "--leave-out",
        type=lambda text: text.split(","),
        default=[],
        metavar="NAME,...",
        help="do not score the images that have one of these in their names",
    )
    arguments = parser.parse_args()
    for name, _ in arguments.least_area:
        if name and name not in [data.name for data in arguments.data]:
            parser.error(f"no data set is called {name}")
    images = [path.name for data in arguments.data for path in data.glob("images/*")]
    for name in arguments.leave_out:
        if not any(name in image for image in images):
            parser.error(f"no image has {name} in its name")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    options = arguments.options.split()
    command, least_areas = [arguments.fluocount, "run", *options], dict(arguments.least_area)
    all_scores, all_differing = [], 0
    for data in arguments.data:
        least_area = least_areas.get(data.name, least_areas.get("", 1))
        scores, differing = evaluate(command, data, least_area, arguments.leave_out)
        report(data.name, scores, differing)
        all_scores += scores
        all_differing += differing
    if len(arguments.data) > 1:
        report("all together", all_scores, all_differing)
    sys.exit(min(1, all_differing))


if __name__ == "__main__":
    main()
