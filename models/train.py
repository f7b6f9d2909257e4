"""Trains the built-in model of nuclei on folders that hold `images/` and `labels/`.

    python3 models/train.py dsb-train s-bsst265 tissue --out models/nuclei.safetensors

It uses a CUDA device if there is one. To adapt the model to your own images, use `fluocount teach`.
"""

import argparse
import multiprocessing
import os
import sys
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from batches import Crops, Library
from fields import Field, prepare
from folders import Pair, list_pairs
from integer import BadInput, Model, store
from learn import Learner, cells_loss, learn, size_loss
from network import CELLS, SIZE, Network, blank_model
from score import score, summary
from simulate import simulate
from spoil import spoil


def real_field(pair: Pair) -> Field:
    return prepare(*pair.read())


def simulated_field(seed: int) -> Field:
    frame, labels = simulate(seed)
    # Without nuclei to compare it with, a speck of debris looks like a lone nucleus.
    is_spoiled = seed % 5 == 0 and labels.max() > 4
    return prepare(*(spoil(seed, frame, labels) if is_spoiled else (frame, labels)))


def spoiled_field(seed: int, pair: Pair) -> Field:
    return prepare(*spoil(seed, *pair.read()))


def real_odds(folders: list[list[Field]]) -> Tensor:
    """Full fields and large folders are drawn more often, but less than in proportion."""
    within = [torch.tensor([it.nuclei + 10.0 for it in fields]).sqrt() for fields in folders]
    odds = torch.cat([it / it.sum().sqrt() for it in within])
    return odds / odds.sum()


def train(folders: list[list[Field]], made: list[list[Field]], seconds: float) -> Model:
    """`made` has the simulated fields, and the real ones that were spoiled."""
    model, has_gpu = blank_model(), torch.cuda.is_available()
    device = torch.device("cuda" if has_gpu else "cpu")
    library = Library([field for fields in [*folders, *made] for field in fields], device)

    def odds(*shares: float) -> Tensor:
        evenly = [torch.ones(len(it)) * share / max(len(it), 1) for it, share in zip(made, shares)]
        return torch.cat([real_odds(folders) * (1 - sum(shares)), *evenly])

    cell_crops = Crops(library, odds(0.2, 0.08), model, *((56, 160) if has_gpu else (4, 128)))
    # A small frame looks quite different to the coarse layers, which see its edges everywhere.
    shapes = [(12, 384), (32, 128)] if has_gpu else [(1, 320), (4, 128)]
    size_crops = [Crops(library, odds(0.5, 0.1), model, *shape) for shape in shapes]
    cells, size = (Network(shapes, normalise=True) for shapes in (CELLS, SIZE))
    learn(
        Learner(cells, [cell_crops.for_cells], cells_loss, device),
        Learner(size, [it.for_size for it in size_crops], size_loss, device),
        seconds,
        top_rate=5e-3,
    )
    model.cells, model.size = cells.to_integers(), size.to_integers()
    return model


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path)
    add("--out", type=Path, required=True, help="the model file to write")
    add("--seconds", type=float, default=1400, help="how long to train (1400)")
    add("--hold-out", type=int, default=0, metavar="N", help="score on every Nth image")
    add("--simulated", type=int, default=5000, help="how many fields to simulate (5000)")
    add("--threads", type=int, default=os.cpu_count() or 1)
    arguments = parser.parse_args()
    for name, least in (("seconds", 1), ("simulated", 0), ("threads", 1)):
        if not least <= getattr(arguments, name) < 1e9:
            parser.error(f"--{name} must be a number from {least}")
    if arguments.hold_out < 0 or arguments.hold_out == 1:
        parser.error("--hold-out must be 0, or at least 2")
    if arguments.out.is_dir() or not os.access(arguments.out.parent, os.W_OK):
        parser.error(f"cannot write {arguments.out}")
    return arguments


def main() -> None:
    arguments = parse()
    used, held_out, every = [], {}, arguments.hold_out
    for folder in arguments.folders:
        pairs = list_pairs(folder)
        held_out[folder] = pairs[every - 1 :: every] if every else []
        used.append([pair for pair in pairs if pair not in held_out[folder]])

    # The workers start before PyTorch has threads or a device, which do not survive a fork.
    with multiprocessing.Pool(arguments.threads) as pool:
        folders = [pool.map(real_field, pairs, 1) for pairs in used]
        if not any(field.nuclei for fields in folders for field in fields):
            raise BadInput("the labels hold no nuclei")
        # A bad file must not come to light only after the training.
        pool.map(real_field, [pair for pairs in held_out.values() for pair in pairs])
        simulated = pool.map(simulated_field, range(arguments.simulated), 4)
        torch.manual_seed(0)
        real = [pair for pairs in used for pair in pairs]
        drawn = torch.multinomial(real_odds(folders), len(simulated) // 2 + 1, replacement=True)
        spoiled = pool.starmap(spoiled_field, enumerate(real[it] for it in drawn.tolist()), 4)
        torch.set_num_threads(arguments.threads)
        model = train(folders, [simulated, spoiled], arguments.seconds)
        store(model, arguments.out)
        for folder, pairs in held_out.items():
            if pairs:
                print(f"{folder}: {summary(pool.map(partial(score, model), pairs))}")


if __name__ == "__main__":
    try:
        main()
    except (BadInput, OSError) as error:
        sys.exit(f"error: {error}")
