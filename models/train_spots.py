"""Trains the model for spots on simulated spots, and writes its file.

    python3 models/train_spots.py dsb-train s-bsst265 tissue --out models/spots.safetensors

The folders hold `images/` and `labels/` of nuclei, which serve as backgrounds without spots.
"""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from batches import Batch
from brightness import TOP_LEVEL
from fields import median_diameter
from folders import Pair, list_pairs
from integer import FULL_DEPTH, BadInput, Separation, load, store
from learn import Learner, inside_loss
from network import Network, blank_model, halve, keep, narrow
from spot_fields import SIDE, Stain, spot_field

LAYERS = [
    keep(32),
    *(halve(32), keep(32)),
    *(halve(48), keep(48)),
    *(halve(48), keep(48)),
    *(keep(48, skip=4), narrow(32)),
    keep(32, skip=2),
    *(keep(16, skip=0), keep(8)),
]
DIAMETER = 5
SEPARATION = Separation(seed=8000, prominence=3000, share=40, area_share=0, area=2, confidence=45)
DOUBTS = {"doubt.confidence": 78, "doubt.unsure": 15, "doubt.unexplained": 0}
CROP = 128

# The workers inherit the backgrounds, which are too large to send with each job.
STAINS: list[Stain] = []


def read_stain(pair: Pair) -> Stain:
    frame, labels = pair.read()
    low, high = np.percentile(frame, [1, 99.8])
    light = ((frame - low) / max(high - low, 1)).astype(np.float32)
    return Stain(light, labels > 0, median_diameter(labels) or 24)


def make_field(seed: int) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    return spot_field(seed, STAINS)


class Crops:
    """Random crops of the fields, turned over, and cut as a frame's edges and a stack's slices are."""

    def __init__(self, levels: Tensor, targets: Tensor, curve: Tensor, count: int) -> None:
        self.levels, self.targets, self.curve, self.count = levels, targets, curve, count
        self.axis = torch.arange(CROP, device=levels.device)

    def between(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, device=self.axis.device).uniform_(low, high)

    def draw(self) -> Batch:
        field = self.between(0, len(self.levels) - 0.01).long()
        rows, columns = (
            # Many crops touch the field's edge, which cuts spots as a frame's edge does.
            self.between(-32, SIDE - CROP + 32).long().clamp(0, SIDE - CROP)
            + torch.where(self.between(0, 1) < 0.5, axis, CROP - 1 - axis)
            for axis in (self.axis[:, None], self.axis)
        )
        is_turned = self.between(0, 1) < 0.3
        rows, columns = rows.where(~is_turned, columns), columns.where(~is_turned, rows)
        # A frame is padded on the right and below, and black rows lie between a stack's slices.
        is_seen = (self.axis[:, None] < CROP - self.between(-16, 16)) & (
            self.axis < CROP - self.between(-16, 16)
        )
        pitch = self.between(12, 100).long()
        is_seen &= (self.axis[:, None] % pitch < pitch - 3) | (self.between(0, 1) < 0.9)
        # In a large frame, what lies beyond the crop has its say in the gain.
        gain = torch.where(self.between(0, 1) < 0.3, self.between(-0.9, 0.3), 0).exp()
        level = (self.levels[field, rows, columns] * gain).round().long().clamp(max=TOP_LEVEL)
        inside, depth, weight = (self.targets[field, n, rows, columns] / 255 for n in range(3))
        return Batch(self.curve[level] * is_seen, inside, depth, weight * is_seen, weight)


def spots_loss(found: Tensor, batch: Batch) -> Tensor:
    """With a squared error, the height of a peak comes to be the chance that it is a spot."""
    depth = found[:, 1] / FULL_DEPTH
    # The integer network cuts off what is below 0.
    depth = torch.where(batch.depth > 0, depth, depth.relu())
    each = inside_loss(found[:, 0], batch.inside) + 12 * (depth - batch.depth) ** 2
    # A sparse field needs its count as much as a full one.
    weight = batch.weight / (batch.inside.mean((1, 2), keepdim=True) + 0.01).sqrt()
    # One phantom spoils an empty frame, and a mean would hardly notice it.
    is_far = functional.max_pool2d(batch.depth + 1 - batch.weight, 5, 1, 2) == 0
    phantom = ((depth * is_far).amax((1, 2)) - 0.2).relu() ** 2
    return (each * weight).mean() + 0.03 * phantom.mean()


def train(crops: Crops, start_from: Path | None, seconds: float) -> Network:
    if start_from:
        network, top_rate = Network.from_integers(load(start_from).cells), 6e-4
    else:
        network, top_rate = Network(LAYERS, normalise=True), 5e-3
    learner = Learner(network, [crops.draw], spots_loss, crops.axis.device)
    if learner.is_on_gpu:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
        learner.capture()
    start, steps, reports = time.monotonic(), 0, 1
    while (done := (time.monotonic() - start) / seconds) < 1:
        learner.step(top_rate * min(done / 0.02, 1, (1 - done) / 0.7))
        steps += 1
        if learner.is_on_gpu and steps % 16 == 0:
            torch.cuda.synchronize()
        if done >= reports / 10:
            print(f"{done:4.0%}: {steps} steps, loss {learner.mean_loss.item():.4f}")
            reports += 1
    if learner.is_on_gpu:
        torch.cuda.synchronize()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path)
    add("--out", type=Path, required=True, help="the model file to write")
    add("--from", dest="start", type=Path, help="a model file to start from")
    add("--seconds", type=float, default=75, help="how long to train (75)")
    add("--simulated", type=int, default=7000, help="how many fields to simulate (7000)")
    add("--threads", type=int, default=os.cpu_count() or 1)
    arguments = parser.parse_args()
    # The workers start before PyTorch has threads or a device, which do not survive a fork.
    fork = multiprocessing.get_context("fork")
    with fork.Pool(arguments.threads) as pool:
        STAINS.extend(
            pool.map(read_stain, [it for at in arguments.folders for it in list_pairs(at)])
        )
    with fork.Pool(arguments.threads) as pool:
        fields = pool.map(make_field, range(arguments.simulated), 8)
    device, model = torch.device("cuda" if torch.cuda.is_available() else "cpu"), blank_model()
    levels, targets = (torch.from_numpy(np.stack(it)).to(device) for it in zip(*fields))
    print(f"{len(levels)} fields")
    torch.set_num_threads(arguments.threads)
    curve = torch.from_numpy(model.curve).float().to(device)
    crops = Crops(levels, targets, curve, 96 if device.type == "cuda" else 12)
    model.cells = train(crops, arguments.start, arguments.seconds).to_integers()
    model.widest, model.dark = DIAMETER, 0
    model.diameter, model.separation = DIAMETER, SEPARATION
    model.extras = {"subject.diameter": DIAMETER, **DOUBTS}
    store(model, arguments.out)


if __name__ == "__main__":
    try:
        main()
    except (BadInput, OSError) as error:
        sys.exit(f"error: {error}")
