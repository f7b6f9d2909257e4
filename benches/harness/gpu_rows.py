"""The rows that compare the GPU path with the link, NPP and CuPy."""

import statistics
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from . import cpu_peers, scenes
from .bench import ABOVE_THRESHOLD, GPU, LIKE_OPENCV, Bench
from .measure import Count, check_counts, in_turns
from .plot import latency_svg
from .product import Arguments, median_fps
from .scenes import Pixels, Scene
from .table import Line, at_least, at_most, figure, under

PACED_FPS = 1000
STREAMS = {1: "NPP, 1 stream", 2: "NPP, 2 streams"}


def against_upload(
    bench: Bench, work: str, scene: Scene, options: Arguments, expected: list[Count], least: float
) -> Line:
    own, limit = in_turns(bench.turn(scene, [*GPU, *options], expected), bench.upload_turn(scene))
    return Line("GPU", work, own, "upload alone", limit, at_least(least))


def pixels(bench: Bench) -> Iterator[Line]:
    work, options = "`--no-objects`", [*bench.greens.options, "--no-objects"]
    runs = {streams: bench.npp.count(streams, bench.sizes.seconds) for streams in STREAMS}
    expected = runs[1][0].counts[: len(bench.spots.frames)]
    line = against_upload(bench, work, bench.spots, options, expected, 0.97)
    yield line
    for streams, name in STREAMS.items():
        for run in runs[streams]:
            check_counts(name, run.counts, expected)
        yield Line("GPU", work, line.own, name, statistics.median(it.fps for it in runs[streams]))


def against_cupy(
    bench: Bench, scene: Scene, count: Callable[[Pixels], Count]
) -> tuple[dict[str, float], list[Count]]:
    """CuPy's rate from each kind of memory, and its counts."""
    from .cupy_peers import pinned

    count(scene.frames[0])  # Compiles its kernels.
    ordinary = bench.peer(count, scene.frames, threads=1)
    from_pinned = bench.peer(count, [pinned(frame) for frame in scene.frames], threads=1)
    check_counts("CuPy", from_pinned.results, ordinary.results)
    return {"ordinary memory": ordinary.fps, "pinned": from_pinned.fps}, ordinary.results


def objects(bench: Bench) -> Iterator[Line]:
    from .cupy_peers import object_counter

    count = object_counter(bench.greens.table, bench.spots.frames[0])
    rates, expected = against_cupy(bench, bench.spots, count)
    work = f"with objects ({statistics.mean(it.objects or 0 for it in expected):.0f} a frame)"
    line = against_upload(bench, work, bench.spots, bench.greens.options, expected, 0.92)
    yield line
    for memory, rate in rates.items():
        yield Line("GPU", work, line.own, f"CuPy with labelling, {memory}", rate, at_least(10))


def bayer(bench: Bench) -> Iterator[Line]:
    scene = bench.product.record_bayer(bench.frames(scenes.bayer_spots, bench.sizes.frame))
    table = bench.greens.table

    def count(mosaic: Pixels) -> Count:
        return cpu_peers.count_pixels(cpu_peers.look_up(cpu_peers.demosaic(mosaic), table))

    expected = bench.answers(count, scene)
    work = "8-bit Bayer, `--no-objects`"
    line = against_upload(bench, work, scene, bench.green_pixels, expected, 0.8)
    yield line
    yield Line("GPU", work, line.own, target=at_least(15_000))


def otsu(bench: Bench) -> Iterator[Line]:
    scene = bench.scene(scenes.deep_spots, bench.sizes.frame)
    expected = bench.answers(lambda it: cpu_peers.count_objects(cpu_peers.above_otsu(it)), scene)
    options = ["--threshold", "otsu", *LIKE_OPENCV]
    yield against_upload(bench, "16-bit grey, `otsu`, objects", scene, options, expected, 0.8)


def small(bench: Bench) -> Iterator[Line]:
    scene = bench.scene(scenes.gray_spots, (512, 512))
    expected = bench.answers(
        lambda it: cpu_peers.count_pixels(cpu_peers.above_threshold(it)), scene
    )
    options = [*GPU, *ABOVE_THRESHOLD, *LIKE_OPENCV, "--no-objects"]
    work = "512x512 grey, threshold, `--no-objects`"
    own = bench.preloaded_fps(scene, options, expected)
    yield Line("GPU", work, own, target=at_least(40_000))


def percentile(runs: Sequence[Sequence[float]], percent: int) -> float:
    return statistics.median(float(np.percentile(latencies, percent)) for latencies in runs)


def latency(bench: Bench) -> Iterator[Line]:
    seconds = 3 * bench.sizes.seconds
    peers = {
        name: bench.npp.count(streams, seconds, PACED_FPS) for streams, name in STREAMS.items()
    }
    one_stream = STREAMS[1]
    expected = peers[one_stream][0].counts[: len(bench.spots.frames)]
    for name, peer_runs in peers.items():
        for peer_run in peer_runs:
            check_counts(name, peer_run.counts, expected)
    options = [*GPU, *bench.greens.options, "--no-objects", "--preload", "--fps", str(PACED_FPS)]
    runs = bench.product.checked_runs(bench.spots.source, options, expected, seconds)

    latencies = {"fluocount": [run.latencies_us for run in runs]}
    latencies |= {name: [run.latencies_us for run in each] for name, each in peers.items()}
    p50, p99 = ({name: percentile(it, at) for name, it in latencies.items()} for at in (50, 99))
    work, upload_us = (
        f"latency at `--fps {PACED_FPS}`",
        1e6 / in_turns(bench.upload_turn(bench.spots))[0],
    )
    for name in peers:
        target = under(1) if name == one_stream else None
        yield Line("GPU", f"{work}, p50", p50["fluocount"], name, p50[name], target, "µs")
    yield Line("GPU", f"{work}, p99", p99["fluocount"], "one upload", upload_us, at_most(2), "µs")
    yield Line("GPU", f"{work}, p99", p99["fluocount"], one_stream, p99[one_stream], unit="µs")
    for key in ("p50", "p99"):
        due = statistics.median(run.summary["latency_us"]["from_due"][key] for run in runs)
        yield Line("GPU", f"{work}, {key} from when due", due, unit="µs")
    used = statistics.median(run.summary["cpu_percent"] for run in runs)
    reached = f"{figure(median_fps(runs))} frames/s reached"
    yield Line("GPU", f"CPU use at `--fps {PACED_FPS}` ({reached})", used, unit="% of a core")
    if bench.plot is not None:
        pooled = {name: [us for run in each for us in run] for name, each in latencies.items()}
        title = f"From a frame in host memory to its count, at {PACED_FPS} frames/s"
        bench.plot.write_text(latency_svg(title, pooled), encoding="utf-8")


def stack(bench: Bench) -> Iterator[Line]:
    from .cupy_peers import voxel_counter

    count = voxel_counter(scenes.round_element(2, 3), bench.stacks.frames[0])
    rates, expected = against_cupy(bench, bench.stacks, count)
    own = bench.preloaded_fps(bench.stacks, [*GPU, *bench.stack_options], expected)
    for memory, rate in rates.items():
        yield Line("GPU", bench.stack_work, own, f"CuPy, {memory}", rate, at_least(3), "stacks/s")
