"""Scores `fluocount teach` on subjects that the built-in model has not seen.

    python3 benches/teaching.py SUBJECTS/cfos-a=16 SUBJECTS/spots=5 --marks 20 50 200 --memory

A subject is a folder with `images/`, and with `points/` that holds a table of `x,y` for each; its
diameter follows the `=`. The two fullest of the first six images teach, and the others among the
first fourteen are scored. A found object matches a marked one if their centres are within half of
the diameter, or 3 pixels. F1 is of all objects together, and the count error is the mean over the
images. Each click is made to miss by a random error, with a deviation of 1/14 of the diameter.

`--marks N` teaches from a square box in each of the two images, which together hold N marks.
`--swap` teaches from each of the two alone and scores the other, so that a change to the training
can be judged without a look at the scored images.
"""

import argparse
import csv
import io
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.io import imread, imsave

ROOT = Path(__file__).resolve().parent.parent

Points = NDArray[np.float64]


@dataclass
class Field:
    image: Path
    points: Points


@dataclass
class Bench:
    command: str
    folder: Path
    diameter: int
    first_model: str

    @property
    def model(self) -> str:
        return str(self.folder / "taught.safetensors")

    def teaching(self, fields: list[Field], marks: int | None = None) -> list[str]:
        """Writes the tables of marks, and gives the command that teaches from them."""
        random, tables = np.random.default_rng(0), []
        for field in fields:
            points, box = field.points, ""
            height, width = imread(field.image).shape[:2]
            if marks is not None and marks // len(fields) < len(points):
                count, middle = marks // len(fields), np.median(points, axis=0)
                reaches = abs(points - middle).max(axis=1)
                reach = np.sort(reaches)[count - 1 : count + 1].mean()
                start = np.maximum(middle - reach + 1, 0).astype(int)
                end = np.minimum(middle + reach + 1, (width, height)).astype(int)
                points, box = points[reaches < reach], ",".join(map(str, [*start, *end - start]))
            clicks = points + random.normal(0, self.diameter / 14, points.shape)
            rows = [f'{x},{y},"{box}"\n' for x, y in clicks.clip(0, (width - 1, height - 1))]
            tables.append(self.folder / f"{field.image.stem}.csv")
            tables[-1].write_text("x,y,box\n" + "".join(rows))
        words = [self.command, "teach", *(it.image for it in fields), "--points", *tables]
        words += ["--from", self.first_model]
        return [*map(str, words), f"--diameter={self.diameter}", "--overwrite", "--out", self.model]

    def tallies(self, fields: list[Field], model: str) -> list[tuple[int, int, int, bool]]:
        """The matched, marked and found objects of each image, and whether it is `uncertain`."""
        objects = self.folder / "objects.csv"
        words = [self.command, "run", *(str(it.image) for it in fields), "--model", model]
        words += [f"--diameter={self.diameter}", "--backend=cpu", "--csv=-", "--overwrite"]
        log = run([*words, "--objects-csv", str(objects)])
        rows, tallies = list(csv.DictReader(io.StringIO(objects.read_text()))), []
        for field, frame in zip(fields, csv.DictReader(io.StringIO(log)), strict=True):
            own = [(it["x"], it["y"]) for it in rows if it["frame"] == frame["frame"]]
            found = np.array(own, float).reshape(-1, 2)
            is_near = cdist(field.points, found) < max(self.diameter / 2, 3)
            matched = is_near[linear_sum_assignment(is_near, maximize=True)].sum()
            tallies.append((matched, len(field.points), len(found), "uncertain" in frame["doubt"]))
        return tallies


def run(words: list[str]) -> str:
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def timed(words: list[str]) -> str:
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    run(words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.monotonic() - began:.1f} s ({used:.1f} s of processor time)"


def in_words(tallies: list[tuple[int, int, int, bool]]) -> str:
    matched, marked, found, doubted = np.array(tallies, float).T
    f1, error = 2 * matched.sum() / (marked + found).sum(), abs(found - marked) / marked.clip(1)
    return f"F1 {f1:.3f}, error {error.mean():.1%}, {doubted.sum():.0f} of {len(error)} uncertain"


def read_fields(subject: Path) -> list[Field]:
    def points(image: Path) -> Points:
        table = subject / "points" / f"{image.stem}.csv"
        return np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2).reshape(-1, 2)

    return [Field(it, points(it)) for it in sorted((subject / "images").iterdir())[:14]]


def enlarged(field: Field, folder: Path, side: int = 2048) -> Field:
    """The image and its marks, repeated to fill a square."""
    image = imread(field.image)
    height, width = image.shape[:2]
    rest = [(0, max(side - height, 0)), (0, max(side - width, 0))] + [(0, 0)] * (image.ndim - 2)
    path = folder / f"large-{field.image.stem}.tif"
    imsave(path, np.pad(image, rest, "wrap")[:side, :side], check_contrast=False)
    corners = [(x, y) for x in range(0, side, width) for y in range(0, side, height)]
    points = np.concatenate([field.points + corner for corner in corners])
    return Field(path, points[(points < side - 1).all(axis=1)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("subjects", nargs="+", metavar="FOLDER=DIAMETER")
    parser.add_argument("--command", default=str(ROOT / "target/release/fluocount"))
    parser.add_argument("--model", default="nuclei", help="the one to start from")
    parser.add_argument("--marks", nargs="+", type=int, default=[], metavar="N")
    parser.add_argument("--swap", action="store_true")
    parser.add_argument("--memory", action="store_true", help="for two images of 2048x2048")
    options = parser.parse_args()
    for subject in options.subjects:
        path, diameter = subject.rsplit("=", 1)
        name, fields = Path(path).name, read_fields(Path(path))
        taught = sorted(fields[:6], key=lambda it: -len(it.points))[:2]
        scored = [it for it in fields if all(it is not other for other in taught)]
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(options.command, Path(folder), int(diameter), options.model)
            if options.swap:
                tallies = []
                for one, other in (taught, taught[::-1]):
                    run(bench.teaching([one]))
                    tallies += bench.tallies([other], bench.model)
                print(f"{name}, swapped: {in_words(tallies)}", flush=True)
                continue
            print(f"{name}, before: {in_words(bench.tallies(scored, options.model))}", flush=True)
            every = sum(len(it.points) for it in taught)
            for marks in [None, *(it for it in options.marks if it < every)]:
                seconds = timed(bench.teaching(taught, marks))
                scores = in_words(bench.tallies(scored, bench.model))
                print(f"{name}, {marks or every} marks: {scores}; {seconds}", flush=True)
            if options.memory:
                words = bench.teaching([enlarged(it, bench.folder) for it in taught])
                meter = [sys.executable, str(ROOT / "benches/harness/peak_memory.py"), "2"]
                print(f"{name}, 2048x2048: {int(run(meter + words)) / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
