"""Runs the whole fluocount command, and reads its log and summary."""

import csv
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import page
from .baseline import Baseline, Job
from .measure import REPEATS, BenchError, Count, Result, check_counts
from .scenes import Pixels, Scene, Shape

Arguments = Sequence[str | Path]
# A figure, and the counts of the run that gave it.
Counted = tuple[float, list[Count]]


def output_of(command: Arguments, given: bytes = b"") -> str:
    finished = subprocess.run(command, input=given, capture_output=True, check=False)
    if finished.returncode != 0:
        said = finished.stderr.decode(errors="replace").strip()
        raise BenchError(f"{' '.join(map(str, command))}: status {finished.returncode}\n{said}")
    return finished.stdout.decode()


def run_watched(command: Arguments) -> None:
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            links = (line.split()[-1] for line in process.stderr if line.startswith("View it at"))
            link = next(links, None)
            if link is None or page.watch(link) == 0:
                raise BenchError("the view showed no frame")
        finally:
            process.terminate()
            process.stderr.read()


def rows_in(log: str) -> list[dict[str, str]]:
    return list(csv.DictReader(log.splitlines()))


def counts_in(rows: Sequence[dict[str, str]]) -> list[Count]:
    if not rows or any(row["status"] != "ok" for row in rows):
        raise BenchError("fluocount's log is empty, or has frames that it did not count")
    return [Count(int(it["pixels"]), int(it["objects"]) if it["objects"] else None) for it in rows]


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    counts: list[Count]
    latencies_us: list[float]

    @property
    def fps(self) -> float:
        return float(self.summary["fps"])

    @property
    def p50_ms(self) -> float:
        return statistics.median(self.latencies_us) / 1e3


@dataclass(frozen=True)
class Product:
    binary: Path
    folder: Path
    seconds: float
    baseline: Baseline | None

    def replay(self, source: Path, options: Arguments, seconds: float) -> Run:
        """With `--view` among the options, a page is open throughout."""
        log = self.folder / "log.csv"
        looping = ["--loop", "--duration", f"{seconds}s", "--csv", str(log), "--overwrite"]
        run = run_watched if "--view" in options else output_of

        def once(binary: Path) -> Run:
            run([binary, "run", source, *options, *looping])
            rows = rows_in(log.read_text())
            summary = json.loads(log.with_suffix(".run.json").read_text())
            return Run(summary, counts_in(rows), [float(row["latency_us"]) for row in rows])

        if "--fps" in options:
            return self.measure(Job(source, options, "p50", "ms"), once, lambda it: it.p50_ms)
        job = Job(source, options, f"{seconds:g} s", "frames/s")
        return self.measure(job, once, lambda it: it.fps)

    def checked_run(
        self, source: Path, options: Arguments, expected: Sequence[Count], seconds: float
    ) -> Run:
        run = self.replay(source, options, seconds)
        check_counts("fluocount", run.counts, expected)
        if len(run.counts) < len(expected):
            raise BenchError(f"fluocount did not get through {len(expected)} frames in {seconds} s")
        return run

    def checked_runs(
        self, source: Path, options: Arguments, expected: Sequence[Count], seconds: float
    ) -> list[Run]:
        return [self.checked_run(source, options, expected, seconds) for _ in range(REPEATS)]

    def fps(self, source: Path, options: Arguments, expected: Sequence[Count]) -> float:
        return median_fps(self.checked_runs(source, options, expected, self.seconds))

    def limit_fps(self, name: str, engine: Arguments, shape: Shape) -> float:
        """A limit from `fluocount bench`, whose own runs of the product are not needed."""
        sizing = ["--size", f"{shape[1]}x{shape[0]}", "--duration", f"{self.seconds}s"]
        command: Arguments = [self.binary, "bench", *engine, *sizing]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            for line in process.stdout:
                if found := re.match(rf"\s*{name}.*?(\d+)\s+limit", line):
                    # A closed pipe ends it at its next line, and lets it tidy up.
                    return float(found[1])
        raise BenchError(f"`fluocount bench` printed no figure for {name}")

    def record_bayer(self, mosaics: list[Pixels]) -> Scene:
        """A recording, unlike a plain image file, says that its frames are mosaics."""
        path, (height, width) = self.folder / "bayer.tif", mosaics[0].shape
        raw = ["-", "--size", f"{width}x{height}", "--pixel-format", "bayer-rggb8"]
        counting = ["--backend", "cpu", "--threshold", "255", "--no-objects"]
        pixels = b"".join(mosaic.data for mosaic in mosaics)
        output_of([self.binary, "run", *raw, *counting, "--record", path], pixels)
        return Scene(mosaics, path)

    def counts(self, source: Path, options: Arguments) -> list[Count]:
        return counts_in(rows_in(output_of([self.binary, "run", source, *options])))

    def first_row_ms(self, source: Path, options: Arguments, expected: Sequence[Count]) -> float:
        def once(binary: Path) -> Counted:
            command: Arguments = [binary, "run", source, *options]
            start = time.perf_counter()
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as process:
                assert process.stdout is not None
                log = process.stdout.readline() + process.stdout.readline()
                elapsed = time.perf_counter() - start
                log += process.stdout.read()
            return 1e3 * elapsed, counts_in(rows_in(log))

        return self.median(Job(source, options, "start to first row", "ms"), once, expected)

    def exit_ms(self, source: Path, options: Arguments, expected: Sequence[Count]) -> float:
        def once(binary: Path) -> Counted:
            start = time.perf_counter()
            log = output_of([binary, "run", source, *options])
            return 1e3 * (time.perf_counter() - start), counts_in(rows_in(log))

        return self.median(Job(source, options, "start to exit", "ms"), once, expected)

    def peak_mb(
        self, source: Path, options: Arguments, expected: Sequence[Count] | None, cores: int
    ) -> float:
        log = self.folder / "log.csv"
        launcher = [sys.executable, "-I", str(Path(__file__).with_name("peak_memory.py"))]

        def once(binary: Path) -> Counted:
            command: Arguments = [binary, "run", source, *options, "--csv", log, "--overwrite"]
            peak_bytes = int(output_of([*launcher, str(cores), *command]))
            return peak_bytes / 1e6, counts_in(rows_in(log.read_text()))

        return self.median(Job(source, options, "peak memory", "MB"), once, expected)

    def median(
        self, job: Job, once: Callable[[Path], Counted], expected: Sequence[Count] | None
    ) -> float:
        runs = [self.measure(job, once, lambda it: it[0]) for _ in range(REPEATS)]
        if expected is not None:
            for _, counts in runs:
                check_counts("fluocount", counts, expected)
        return statistics.median(figure for figure, _ in runs)

    def measure(
        self, job: Job, once: Callable[[Path], Result], figure: Callable[[Result], float]
    ) -> Result:
        """Calls `once` with our binary, after the baseline has had its turn."""
        if self.baseline is None or not self.baseline.can_do(job):
            return once(self.binary)
        earlier, own = once(self.baseline.binary), once(self.binary)
        self.baseline.note(job, figure(own), figure(earlier))
        return own


def median_fps(runs: Sequence[Run]) -> float:
    return statistics.median(run.fps for run in runs)
