"""Holds the command to the model's definition in `models/`, on simulated fields.

PYTHONPATH=models python3 tests/model.py target/debug/fluocount
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from brightness import levels
from integer import find_depth, find_diameter, live_blocks, load
from separate import separate
from simulate import Dice, compressed, simulate
from spoil import spoil
from spot_fields import Stain, simulate_spots

MODELS = Path(__file__).resolve().parent.parent / "models"


def in_raster_order(labels):
    """The same objects, numbered by their first pixels as fluocount does it."""
    numbers, first_pixels = np.unique(labels, return_index=True)
    order = numbers[np.argsort(first_pixels)]
    new = np.zeros(labels.max() + 1, np.int64)
    new[order[order > 0]] = np.arange((order > 0).sum()) + 1
    return new[labels]


def compare(command, work, name, frame, given):
    """Gives the number of objects, once the command has found the definition's."""
    model, level = load(MODELS / f"{name}.safetensors"), levels(frame)
    diameter = given or find_diameter(model, level)
    depth = find_depth(model, level, diameter)
    expected = in_raster_order(separate(depth, model.separation, diameter))

    tifffile.imwrite(work / "a.tif", frame.astype(np.uint8 if frame.max() < 256 else np.uint16))
    options = f"--model {name} --diameter {given or 'auto'} --save s --save-steps labels"
    arguments = [command, "run", "a.tif", "--overwrite", *options.split()]
    finished = subprocess.run(arguments, cwd=work, capture_output=True, text=True, check=True)
    (row,) = csv.DictReader(finished.stdout.splitlines())
    case = f"{options}, on a frame of {frame.shape}"
    assert (int(row["diameter"]), int(row["pixels"])) == (diameter, (depth > 0).sum()), case
    assert np.array_equal(tifffile.imread(work / "s/labels_000000_a.tif"), expected), case
    return expected.max()


def main(command, work):
    nuclei = spots = 0
    for seed in range(24):
        # The sides are odd, and every third diameter may be far from the true one. Half are spoiled.
        frame, labels = simulate(seed)
        cut = np.s_[: 301 - seed, : 255 - 3 * seed]
        spoiled = spoil(seed, frame, labels)[0] if seed % 2 else frame
        given = (None, None, 4 + 8 * (seed - 2))[seed % 3]
        nuclei += compare(command, work, "nuclei", spoiled[cut], given)
        if seed < 12:
            stain = Stain((frame / max(frame.max(), 1)).astype(np.float32), labels > 0, 24)
            frame, _ = simulate_spots(seed, [stain])
            spots += compare(command, work, "spots", frame[cut], {4: 4, 7: 9, 9: 200}.get(seed))
    # Most of this frame holds nothing, and is passed over.
    sparse = np.random.default_rng(0).normal(100, 2, (523, 701)).round().astype(np.int64)
    rows, columns = np.indices(sparse.shape)
    for y, x in ((5, 9), (250, 333), (268, 350), (510, 690)):
        sparse += 400 * (np.hypot(rows - y, columns - x) < 13)
    assert not live_blocks(load(MODELS / "nuclei.safetensors").curve[levels(sparse)], 32, 32).all()
    assert compare(command, work, "nuclei", sparse, None) == 4
    # The model was trained on smaller seeds than these.
    for seed in range(10**6, 10**6 + 12):
        assert compare(command, work, "nuclei", compressed(Dice(seed))[0], None) == 0, seed
    # The middle of a tall frame chooses its diameter if it is full, and otherwise all of it does.
    rows, columns = np.indices((1060, 400))
    for every in (19, 190):
        discs = np.hypot(rows % every - 9, columns % 19 - 9) < 4 + rows / 170
        compare(
            command, work, "nuclei", np.tile(sparse[:, 400:500], (3, 4))[:1060] + 400 * discs, None
        )
    assert min(nuclei, spots) > 100, (nuclei, spots)
    print(
        f"fluocount and the definition agree on every pixel of {nuclei} nuclei and {spots} spots."
    )


with tempfile.TemporaryDirectory() as folder:
    main(Path(sys.argv[1]).resolve(), Path(folder))
