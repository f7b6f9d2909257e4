"""Scores `--track` and LapTrack on the same objects, and times both.

    python3 benches/tracking.py --corpus CORPUS

A link joins an object with the next one of its track, also across missed frames. A division is a
mother with her two daughters. In simulated movies the truth is known, and objects
that are several cells are left out. Real movies have no truth, so the two only agree or differ.

LapTrack sees the whole movie, and gets the distance that suits each simulated one best.
"""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from laptrack import LapTrack

from harness.movies import THRESHOLD, Movie, Picture, simulate

ROOT = Path(__file__).resolve().parent.parent
# The tracker's limits were chosen on seeds from 100 on.
SEEDS = range(3)
CUTOFFS = (10, 15, 20, 30)
MOVIES = {
    "Sparse": Movie(),
    "Crowded": Movie(cells=400),
    "Crowded, with drift": Movie(cells=400, drift=4),
    "Fast and straight": Movie(speed=6, persistence=0.9),
    "Random steps, 5% missed": Movie(cells=250, speed=3, persistence=0, missed=0.05),
    "Cells overlap": Movie(cells=200, gap=-4),
}
REAL_MOVIES = {
    "cancer_cell_migration_crop.tif": ["--model", "nuclei"],
    "mitocheck": ["--model", "nuclei"],
    "drosophila": ["--model", "nuclei"],
}


@dataclass(frozen=True)
class Lineage:
    """Objects are known by their rows in the object log."""

    links: set[tuple[int, int]]
    divisions: set[tuple[int, ...]]


def lineage(tracks: Iterable[int], parents: dict[int, int]) -> Lineage:
    """`tracks` has each object's track, or 0 to leave it out."""
    objects, daughters = defaultdict(list), defaultdict(list)
    for row, track in enumerate(tracks):
        if track:
            objects[track].append(row)
    for track, parent in parents.items():
        if track in objects and parent in objects:
            daughters[parent].append(objects[track][0])
    return Lineage(
        {link for rows in objects.values() for link in pairwise(rows)},
        {(objects[it][-1], *sorted(rows)) for it, rows in daughters.items() if len(rows) == 2},
    )


Tracks = tuple[list[int], dict[int, int]]


def by_fluocount(command: Path, source: Path, options: list[str]) -> tuple[pd.DataFrame, Tracks]:
    with tempfile.TemporaryDirectory() as folder:
        logs = ["--objects-csv", f"{folder}/o.csv", "--tracks-csv", f"{folder}/t.csv"]
        run = [str(command), "run", str(source), "--backend=cpu", "--track", *options, *logs]
        subprocess.run(run, check=True, capture_output=True)
        objects, tracks = pd.read_csv(f"{folder}/o.csv"), pd.read_csv(f"{folder}/t.csv")
    born = tracks.dropna(subset="parent_track")
    parents = dict(zip(born["track"], born["parent_track"].astype(int), strict=True))
    return objects, (list(objects["track"]), parents)


def by_laptrack(objects: pd.DataFrame, cutoff: float) -> Tracks:
    squared = cutoff**2
    tracker = LapTrack(
        cutoff=squared,
        gap_closing_cutoff=squared,
        gap_closing_max_frame_count=3,
        splitting_cutoff=squared,
    )
    table = objects[["frame", "x", "y"]].assign(row=range(len(objects)))
    tracked, splits, _ = tracker.predict_dataframe(table, ["x", "y"])
    parents = {
        it["child_track_id"] + 1: it["parent_track_id"] + 1 for it in splits.to_dict("records")
    }
    return list(tracked.sort_values("row")["track_id"] + 1), parents


def true_cells(objects: pd.DataFrame, pictures: list[Picture]) -> list[int]:
    """The cell that each object is, or 0 if it is several."""
    cells = []
    for frame, x, y, area in objects[["frame", "x", "y", "area"]].itertuples(index=False):
        shown = pictures[frame].cells
        top, left = max(round(y) - 24, 0), max(round(x) - 24, 0)
        cell = shown[round(y), round(x)]
        own_area = np.count_nonzero(shown[top : top + 48, left : left + 48] == cell)
        cells.append(int(cell) if own_area == area else 0)
    return cells


def true_lineages(
    objects: pd.DataFrame, cells: list[int], mothers: dict[int, int]
) -> list[Lineage]:
    """All of the truth, and what can be seen of it: not a cell that left the field and came back,
    nor a division at its edge."""
    whole, frames = lineage(cells, mothers), objects["frame"].to_numpy()
    is_inside = (objects[["left", "top"]] > 0).all(axis=1).to_numpy()
    for start, size in ("left", "width"), ("top", "height"):
        ends = objects[start] + objects[size]
        is_inside = is_inside & (ends < ends.max()).to_numpy()
    links = {
        (a, b) for a, b in whole.links if frames[b] - frames[a] <= 3 or is_inside[[a, b]].all()
    }
    return [whole, Lineage(links, {it for it in whole.divisions if is_inside[list(it)].all()})]


def tally(found: Tracks, cells: list[int], truths: list[Lineage]) -> list[int]:
    """For links and then divisions: the visible that were found, the visible, the found that are
    true, and the found."""
    tracks, parents = found
    own = lineage(
        (track if cell else 0 for track, cell in zip(tracks, cells, strict=True)), parents
    )

    def named(divisions: Lineage) -> set[tuple[int, ...]]:
        """A daughter may be missed at first, so a division need only have the right three cells."""
        return {
            (tracks[it], *sorted(cells[row] for row in two)) for it, *two in divisions.divisions
        }

    kinds: list[list[set[Any]]] = [
        [it.links for it in (own, *truths)],
        [named(it) for it in (own, *truths)],
    ]
    return [len(it) for own, whole, seen in kinds for it in (own & seen, seen, own & whole, own)]


def shares(tallies: list[list[int]]) -> list[float]:
    sums = np.sum(tallies, axis=0)
    return list(sums[::2] / np.maximum(sums[1::2], 1))


def print_row(*cells: object) -> None:
    texts = (f"{it:.1%}" if isinstance(it, float) else str(it) for it in cells)
    print("|", " | ".join(texts), "|", flush=True)


def score_simulated(command: Path, folder: Path) -> None:
    print_row("Movies", "By", "Links found", "Links right", "Divisions found", "Divisions right")
    for name, movie in MOVIES.items():
        own, peers = [], defaultdict(list)
        for seed in SEEDS:
            pictures = list(simulate(movie, seed))
            tifffile.imwrite(folder / "movie.tif", np.stack([it.pixels for it in pictures]))
            options = ["--threshold", str(THRESHOLD), "--open", "none"]
            objects, tracks = by_fluocount(command, folder / "movie.tif", options)
            cells = true_cells(objects, pictures)
            truth = true_lineages(objects, cells, pictures[-1].mothers)
            own.append(tally(tracks, cells, truth))
            for cutoff in CUTOFFS:
                peers[cutoff].append(tally(by_laptrack(objects, cutoff), cells, truth))
        links, divisions = np.sum(own, axis=0)[[1, 5]]
        print_row(f"{name} ({links:,} links, {divisions} divisions)", "fluocount", *shares(own))
        best = max(CUTOFFS, key=lambda it: sum(shares(peers[it])))
        print_row("", f"LapTrack, {best} pixels", *shares(peers[best]))


def compare_real(command: Path, corpus: Path) -> None:
    print_row(
        "Movie",
        "Links in common",
        "Ours",
        "LapTrack's",
        "Divisions in common",
        "Ours",
        "LapTrack's",
    )
    for name, options in REAL_MOVIES.items():
        objects, tracks = by_fluocount(command, corpus / "timelapse" / name, options)
        own, peer = lineage(*tracks), lineage(*by_laptrack(objects, 30))
        links = map(len, [own.links & peer.links, own.links, peer.links])
        divisions = map(len, [own.divisions & peer.divisions, own.divisions, peer.divisions])
        print_row(name, *links, *divisions)


def time_linking(command: Path, folder: Path) -> None:
    print_row("Objects a frame", "fluocount, ms a frame", "LapTrack")
    for side, cells in (1024, 1100), (3238, 11_000):
        pictures = simulate(Movie(side=side, frames=20, cells=cells, drift=1), 0)
        tifffile.imwrite(folder / "movie.tif", np.stack([it.pixels for it in pictures]))
        objects, _ = by_fluocount(command, folder / "movie.tif", ["--threshold", str(THRESHOLD)])
        table = objects[
            ["frame", "x", "y", "area", "mean", "left", "top", "width", "height"]
        ].to_csv(header=False, index=False)
        bench = ["cargo", "bench", "-q", "--bench=tracks", "--", "-"]
        own = subprocess.run(
            bench, input=table, cwd=ROOT, text=True, capture_output=True, check=True
        )
        peer = ""
        # Its distance matrices would take gigabytes for the larger movie.
        if cells < 2000:
            start = time.perf_counter()
            by_laptrack(objects, 15)
            peer = f"{1e3 * (time.perf_counter() - start) / 20:.0f}"
        print_row(f"{len(objects) // 20:,}", own.stdout.strip(), peer)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fluocount", type=Path, default=ROOT / "target/release/fluocount")
    parser.add_argument("--corpus", type=Path, help="a folder that holds timelapse/")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        score_simulated(arguments.fluocount, Path(folder))
        if arguments.corpus:
            compare_real(arguments.fluocount, arguments.corpus)
        time_linking(arguments.fluocount, Path(folder))


if __name__ == "__main__":
    main()
