"""Runs fluocount and NumPy + OpenCV on the same frames, and checks that their counts agree.

    python3 benches/peers.py

The work is a colour list, a 2x2 opening and the count, on noisy 1936x1456 frames in memory that
together exceed the processor's caches. Each rate is the median of three.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
WIDTH, HEIGHT, SPOTS, FRAMES, REPEATS = 1936, 1456, 600, 64, 3

Pixels = NDArray[np.uint8]


def make_frame(rng: np.random.Generator) -> Pixels:
    """Green spots on a dark field, in OpenCV's order of blue, green, red."""
    spots = np.zeros((HEIGHT, WIDTH), np.uint8)
    for x, y, radius in rng.integers([0, 0, 1], [WIDTH, HEIGHT, 12], (SPOTS, 3)).tolist():
        cv2.circle(spots, (x, y), radius, 1, -1)
    frame: Pixels = rng.integers(0, 32, (HEIGHT, WIDTH, 3), np.uint8)
    frame[spots > 0] = rng.integers([0, 120, 0], [80, 256, 80], (int(spots.sum()), 3))
    return frame


def make_colors(path: Path) -> Pixels:
    """Writes a list of some four million greens, and returns it as a table of 2^24 bytes."""
    red, green, blue = np.ogrid[:256, :256, :256]
    is_green = (green > 70) & (10 * green > 12 * red) & (10 * green > 12 * blue)
    path.write_text("".join(f"{r},{g},{b}\n" for r, g, b in np.argwhere(is_green).tolist()))
    table: Pixels = is_green.astype(np.uint8).ravel()
    return table


def count_with_opencv(frame: Pixels, table: Pixels) -> int:
    """The fastest form found: a pixel's four bytes are its index in the table."""
    indices = cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA).view(np.uint32)[..., 0]
    indices &= 0xFFFFFF
    mask = table.take(indices, mode="clip")
    return int(cv2.countNonZero(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))))


def time_peer(
    count: Callable[[Pixels], int], frames: list[Pixels], threads: int
) -> tuple[float, list[int]]:
    """A frame to each thread, since both libraries let go of the interpreter's lock."""
    with ThreadPoolExecutor(threads) as pool:
        counts = list(pool.map(count, frames))
        rates, many = [], frames * max(1, threads // 2)
        for _ in range(REPEATS):
            start = time.perf_counter()
            list(pool.map(count, many))
            rates.append(len(many) / (time.perf_counter() - start))
    return statistics.median(rates), counts


def time_fluocount(binary: str, work: Path, engine: list[str], expected: list[int]) -> float:
    """The whole command's rate with its log. Every row of that must have the peer's count."""
    options = "frames --colors colors.csv --morph-convention opencv --no-objects --preload --loop"
    command = [binary, "run", *options.split(), *engine, "--duration", "2s"]
    rates = []
    for _ in range(REPEATS):
        outputs = ["--csv", "log.csv", "--overwrite"]
        subprocess.run([*command, *outputs], cwd=work, check=True, capture_output=True)
        for row in csv.DictReader((work / "log.csv").read_text().splitlines()):
            if int(row["pixels"]) != expected[int(row["frame"]) % FRAMES]:
                raise SystemExit(f"the counts differ in frame {row['frame']} with {engine}")
        rates.append(float(json.loads((work / "log.run.json").read_text())["fps"]))
    return statistics.median(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fluocount", type=Path, default=ROOT / "target/release/fluocount")
    parser.add_argument("--gpu", action="store_true", help="also run fluocount on the GPU")
    arguments = parser.parse_args()
    binary = str(arguments.fluocount.resolve())
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    frames = [make_frame(rng) for _ in range(FRAMES)]

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "frames").mkdir()
        for number, frame in enumerate(frames):
            cv2.imwrite(str(work / f"frames/{number}.bmp"), frame)
        table = make_colors(work / "colors.csv")
        print(f"{'frames/s':<12}{'NumPy + OpenCV':>16}{'fluocount':>12}{'ratio':>8}")
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            peer, counts = time_peer(lambda frame: count_with_opencv(frame, table), frames, threads)
            engine = ["--backend", "cpu", "--threads", str(threads)]
            own = time_fluocount(binary, work, engine, counts)
            print(f"{f'CPU x {threads}':<12}{peer:>16.0f}{own:>12.0f}{own / peer:>8.1f}")
        if arguments.gpu:
            own = time_fluocount(binary, work, ["--backend", "gpu"], counts)
            print(f"{'GPU':<12}{'':>16}{own:>12.0f}{own / peer:>8.1f}")
        print("Every frame's count agrees.")


if __name__ == "__main__":
    main()
