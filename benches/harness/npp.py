"""Compiles and runs npp.cu: the CUDA + NPP peer, and the pinned upload that limits the GPU."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .measure import REPEATS, Count
from .product import output_of
from .scenes import Pixels


@dataclass(frozen=True)
class NppRun:
    fps: float
    counts: list[Count]
    latencies_us: list[float]


class Npp:
    def __init__(self, folder: Path) -> None:
        self.program, self.input = folder / "npp", folder / "npp-input"
        source = Path(__file__).resolve().parent.parent / "npp.cu"
        options = ["-O3", "-std=c++17", "-arch=native", "-lnppc", "-lnppim", "-lnppist"]
        output_of(["nvcc", source, "-o", self.program, *options])

    def upload_fps(self, frames: list[Pixels], seconds: float) -> float:
        numbers = [frames[0].nbytes, len(frames), seconds]
        return float(output_of([self.program, "upload", *map(str, numbers)]))

    def load(self, frames: list[Pixels], table: Pixels) -> None:
        height, width, _ = frames[0].shape
        with self.input.open("wb") as file:
            np.array([width, height, len(frames)], np.int32).tofile(file)
            np.packbits(table, bitorder="little").tofile(file)
            for frame in frames:
                frame.tofile(file)

    def count(self, streams: int, seconds: float, paced_fps: int = 0) -> list[NppRun]:
        """Goes round the frames that were loaded last."""
        numbers = [streams, paced_fps, REPEATS, seconds]
        printed = output_of([self.program, "count", self.input, *map(str, numbers)])
        return [
            NppRun(run["fps"], [Count(pixels) for pixels in run["pixels"]], run["latencies_us"])
            for run in map(json.loads, printed.splitlines())
        ]
