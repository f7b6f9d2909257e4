"""Scores a model file on labelled folders, by the integer definition.

python3 models/score.py models/nuclei.safetensors FOLDER...
"""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from brightness import Ints
from folders import Pair, list_pairs
from integer import BadInput, Model, load
from separate import find_nuclei

# Matched, found and true nuclei.
Counts = tuple[int, int, int]


def match(found: Ints, true: Ints, least_area: int = 1) -> Counts:
    """Two nuclei match if their intersection is over half of their union."""
    found_areas, true_areas = np.bincount(found.ravel()), np.bincount(true.ravel())
    both = (found > 0) & (true > 0)
    codes, overlaps = np.unique(found[both] * len(true_areas) + true[both], return_counts=True)
    own, other = found_areas[codes // len(true_areas)], true_areas[codes % len(true_areas)]
    matches = (3 * overlaps > own + other) & (np.minimum(own, other) >= least_area)
    return (
        int(matches.sum()),
        int((found_areas[1:] >= least_area).sum()),
        int((true_areas[1:] >= least_area).sum()),
    )


def score(model: Model, pair: Pair, least_area: int = 1) -> Counts:
    frame, labels = pair.read()
    return match(find_nuclei(model, frame), labels, least_area)


def summary(counts: Iterable[Counts]) -> str:
    """AP and the error are means over the images, and F1 is of all nuclei together."""
    matched, found, true = np.array(list(counts)).T
    union = found + true - matched
    precision = np.where(union > 0, matched / np.maximum(union, 1), 1).mean()
    f1 = 2 * matched.sum() / max((found + true).sum(), 1)
    error = (abs(found - true) / np.maximum(true, 1)).mean()
    return (
        f"{len(true)} images, {found.sum()} found of {true.sum()}, "
        f"AP {precision:.3f}, F1 {f1:.3f}, mean count error {error:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--min-size", type=int, default=1, help="leave out smaller nuclei")
    arguments = parser.parse_args()
    model, least_area = load(arguments.model), max(arguments.min_size, 1)
    for folder in arguments.folders:
        print(f"{folder}: {summary(score(model, it, least_area) for it in list_pairs(folder))}")


if __name__ == "__main__":
    try:
        main()
    except BadInput as error:
        sys.exit(f"error: {error}")
