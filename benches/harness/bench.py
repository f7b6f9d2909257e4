"""What the rows share. Each scene and each measurement is made once, when a row first needs it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import tifffile
from numpy.random import Generator

from . import cpu_peers, scenes
from .measure import BenchError, Count, Timed, time_work
from .npp import Npp
from .product import Arguments, Product
from .scenes import Colors, Pixels, Scene, Shape

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
GPU = ("--backend", "gpu")
LIKE_OPENCV = ("--morph-convention", "opencv")
ABOVE_THRESHOLD = ("--threshold", str(scenes.THRESHOLD))
NUCLEI_PIPELINE = ("-p", str(ROOT / "pipelines/nuclei.toml"))


class NoCorpus(Exception):
    """The row needs real images, and none were given."""


def cpu(threads: int = CORES) -> tuple[str, ...]:
    return ("--backend", "cpu", "--threads", str(threads))


@dataclass(frozen=True)
class Sizes:
    frame: Shape
    stack: Shape
    scene_bytes: int
    tiled: Shape
    """Of the frames that are tiled from fields of nuclei."""
    tiled_frames: int
    scan: Shape
    seconds: float
    """Of each measurement."""


# A drawn scene is larger than any processor's caches.
FULL = Sizes(
    frame=(1456, 1936),
    stack=(256, 512, 512),
    scene_bytes=512 << 20,
    tiled=(2048, 2048),
    tiled_frames=16,
    scan=(20_000, 20_000),
    seconds=0.5,
)
QUICK = Sizes(
    frame=(240, 320),
    stack=(32, 96, 96),
    scene_bytes=1 << 20,
    tiled=(512, 512),
    tiled_frames=3,
    scan=(2000, 2000),
    seconds=0.05,
)


@dataclass
class Bench:
    product: Product
    sizes: Sizes
    corpus: Path | None
    plot: Path | None
    spots_rates: dict[tuple[str, ...], float] = field(default_factory=dict)
    tiled_answers: dict[tuple[str, ...], list[Count]] = field(default_factory=dict)

    def frames(self, draw: Callable[[Generator, Shape], Pixels], shape: Shape) -> list[Pixels]:
        return scenes.draw_frames(lambda rng: draw(rng, shape), self.sizes.scene_bytes)

    def scene(self, draw: Callable[[Generator, Shape], Pixels], shape: Shape) -> Scene:
        name = "-".join([draw.__name__, *map(str, shape)])
        return scenes.write_scene(self.frames(draw, shape), self.product.folder / name)

    def peer(
        self, count: Callable[[Pixels], Count], frames: list[Pixels], threads: int = CORES
    ) -> Timed[Count]:
        return time_work(count, frames, threads, self.sizes.seconds)

    def answers(self, count: Callable[[Pixels], Count], scene: Scene) -> list[Count]:
        """A peer's counts, where its speed is of no interest."""
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(count, scene.frames))

    def preloaded_fps(self, scene: Scene, options: Arguments, expected: list[Count]) -> float:
        return self.product.fps(scene.source, [*options, "--preload"], expected)

    def turn(
        self, scene: Scene, options: Arguments, expected: list[Count], length: int = 1
    ) -> Callable[[], float]:
        """One preloaded run of `length` times the usual, for `in_turns`."""
        preloaded, seconds = [*options, "--preload"], length * self.sizes.seconds
        return lambda: self.product.checked_run(scene.source, preloaded, expected, seconds).fps

    def list_peer(self, scene: Scene, colors: Colors, threads: int = CORES) -> Timed[Count]:
        def count(frame: Pixels) -> Count:
            return cpu_peers.count_pixels(cpu_peers.look_up(frame, colors.table))

        return self.peer(count, scene.frames, threads)

    @cached_property
    def spots(self) -> Scene:
        return self.scene(scenes.green_spots, self.sizes.frame)

    @cached_property
    def stacks(self) -> Scene:
        return self.scene(scenes.balls, self.sizes.stack)

    @cached_property
    def fields(self) -> Scene:
        if self.corpus is None:
            raise NoCorpus
        folder = self.corpus / "nuclei/images"
        images = [tifffile.imread(path) for path in sorted(folder.glob("*.tif"))]
        if not images:
            raise BenchError(f"there are no TIFF files in {folder}")
        return Scene(images, folder)

    @cached_property
    def tiled(self) -> Scene:
        frames = scenes.tile_fields(self.fields.frames, self.sizes.tiled, self.sizes.tiled_frames)
        return scenes.write_scene(frames, self.product.folder / "nuclei")

    def tiled_counts(self, job: tuple[str, ...]) -> list[Count]:
        """The CPU back end's, for jobs that no peer does exactly."""
        if job not in self.tiled_answers:
            self.tiled_answers[job] = self.product.counts(self.tiled.source, [*cpu(), *job])
        return self.tiled_answers[job]

    @cached_property
    def greens(self) -> Colors:
        return scenes.write_colors(scenes.greens(), self.product.folder / "greens.csv")

    @cached_property
    def scattered(self) -> Colors:
        return scenes.write_colors(scenes.scattered_colors(), self.product.folder / "scattered.csv")

    @cached_property
    def spots_peer(self) -> Timed[Count]:
        return self.list_peer(self.spots, self.greens)

    @cached_property
    def scattered_peer(self) -> Timed[Count]:
        return self.list_peer(self.spots, self.scattered)

    @property
    def green_pixels(self) -> tuple[str, ...]:
        """The options for the work of `spots_peer`."""
        return (*self.greens.options, *LIKE_OPENCV, "--no-objects")

    def spots_fps(self, engine: tuple[str, ...]) -> float:
        """The plain job, which several rows compare themselves with."""
        if engine not in self.spots_rates:
            options, expected = [*engine, *self.green_pixels], self.spots_peer.results
            self.spots_rates[engine] = self.preloaded_fps(self.spots, options, expected)
        return self.spots_rates[engine]

    @cached_property
    def empty_npp(self) -> Npp:
        return Npp(self.product.folder)

    @cached_property
    def npp(self) -> Npp:
        self.empty_npp.load(self.spots.frames, self.greens.table)
        return self.empty_npp

    def upload_turn(self, scene: Scene) -> Callable[[], float]:
        return lambda: self.empty_npp.upload_fps(scene.frames, self.sizes.seconds)

    @property
    def stack_options(self) -> tuple[str, ...]:
        planes = self.sizes.stack[0]
        return (f"--volume={planes}", *ABOVE_THRESHOLD, "--open", "ball2", "--no-objects")

    @property
    def stack_work(self) -> str:
        return f"{'x'.join(map(str, reversed(self.sizes.stack)))} 8-bit stack, `ball2`"
