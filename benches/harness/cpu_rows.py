"""The rows that compare the CPU path with memory, OpenCV, SciPy and scikit-image."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from . import cpu_peers, scenes
from .bench import ABOVE_THRESHOLD, CORES, LIKE_OPENCV, NUCLEI_PIPELINE, Bench, cpu
from .cpu_peers import count_pixels, look_up
from .measure import REPEATS, Count, check_counts, closeness
from .product import median_fps
from .scenes import Pixels
from .table import Line, at_least, under


def pixels(bench: Bench) -> Iterator[Line]:
    spots = bench.spots
    for threads in sorted({1, CORES}):
        work = f"`--no-objects`, {threads} thread{'s' if threads > 1 else ''}"
        listed = bench.spots_peer if threads == CORES else bench.list_peer(spots, bench.greens, 1)
        ranged = bench.peer(lambda it: count_pixels(cpu_peers.in_range(it)), spots.frames, threads)
        check_counts("`inRange`", ranged.results, listed.results)
        own = bench.spots_fps(cpu(threads))
        yield Line("CPU", work, own, "NumPy + OpenCV", listed.fps, at_least(8))
        yield Line("CPU", work, own, "OpenCV `inRange`", ranged.fps, at_least(2.5))
        limit = bench.product.limit_fps("reading once", cpu(threads), bench.sizes.frame)
        yield Line("CPU", work, own, "reading once", limit, at_least(0.5))


def scattered(bench: Bench) -> Iterator[Line]:
    peer, options = bench.scattered_peer, [*bench.scattered.options, *LIKE_OPENCV, "--no-objects"]
    own = bench.preloaded_fps(bench.spots, [*cpu(), *options], peer.results)
    yield Line("CPU", "colours all over the cube", own, "NumPy + OpenCV", peer.fps, at_least(4))


def bright(bench: Bench) -> Iterator[Line]:
    (height, width), table = bench.sizes.frame, bench.greens.table
    scene = bench.scene(scenes.bright_field, (height, width - 1))
    peer = bench.peer(lambda it: count_pixels(look_up(it, table), cpu_peers.SQUARE_3), scene.frames)
    own = bench.preloaded_fps(scene, [*cpu(), *bench.green_pixels, "--open", "3x3"], peer.results)
    work = f"bright, half set, {width - 1} wide, 3x3"
    yield Line("CPU", work, own, "NumPy + OpenCV", peer.fps, at_least(4))


def objects(bench: Bench) -> Iterator[Line]:
    spots, greens = bench.spots, bench.greens
    peer = bench.peer(lambda it: cpu_peers.count_objects(look_up(it, greens.table)), spots.frames)
    own = bench.preloaded_fps(spots, [*cpu(), *greens.options, *LIKE_OPENCV], peer.results)
    yield Line("CPU", "with objects", own, "NumPy + OpenCV, statistics", peer.fps, at_least(15))


def gray(bench: Bench) -> Iterator[Line]:
    scene = bench.scene(scenes.gray_spots, bench.sizes.frame)
    options = [*cpu(), *ABOVE_THRESHOLD, *LIKE_OPENCV, "--no-objects"]

    def line(shape: str, element: Pixels) -> Line:
        def count(frame: Pixels) -> Count:
            return count_pixels(cpu_peers.above_threshold(frame), element)

        peer = bench.peer(count, scene.frames)
        own = bench.preloaded_fps(scene, [*options, "--open", shape], peer.results)
        return Line(
            "CPU", f"8-bit grey, threshold, `{shape}`", own, "OpenCV", peer.fps, at_least(2)
        )

    yield line("3x3", cpu_peers.SQUARE_3)
    yield line("disk7", scenes.round_element(7, 2).astype(np.uint8))


def nuclei(bench: Bench) -> Iterator[Line]:
    images, folder = bench.fields.frames, bench.fields.source
    # Processes, since much of scikit-image holds the interpreter's lock.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(CORES, context, cpu_peers.tune_libraries) as pool:
        peer = bench.peer(lambda it: pool.submit(cpu_peers.count_nuclei, it).result(), images)
    options = [*cpu(), *NUCLEI_PIPELINE, "--preload"]
    runs = [bench.product.replay(folder, options, bench.sizes.seconds) for _ in range(REPEATS)]
    pairs = [pair for run in runs for pair in zip(run.counts, peer.results, strict=False)]
    work, name = f"`nuclei.toml`, {len(images)} images", closeness("scikit-image", pairs)
    yield Line("CPU", work, median_fps(runs), name, peer.fps, at_least(10))


def stack(bench: Bench) -> Iterator[Line]:
    stacks, ball, work = bench.stacks, scenes.round_element(2, 3), bench.stack_work
    peer = bench.peer(lambda it: cpu_peers.count_voxels(it, ball), stacks.frames)
    options = [*cpu(), *bench.stack_options]
    own = bench.preloaded_fps(stacks, options, peer.results)
    yield Line("CPU", work, own, "`scipy.ndimage`", peer.fps, at_least(30), "stacks/s")
    size = stacks.frames[0].nbytes / 1e6
    peak = bench.product.peak_mb(min(stacks.source.iterdir()), options, peer.results, CORES)
    yield Line("CPU", f"{work}, peak memory for one", peak, "the stack", size, under(3), "MB")
