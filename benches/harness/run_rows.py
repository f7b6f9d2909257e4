"""The rows about whole runs: files, the view, the start, memory, and growth with size and with time."""

from collections.abc import Iterator

from . import cpu_peers, scenes
from .bench import CORES, GPU, LIKE_OPENCV, Bench, cpu
from .measure import REPEATS, check_counts, time_work
from .product import Run, median_fps
from .table import Line, at_least, at_most, figure, under

GROWTH = 10
# What "in step" allows for noise.
SLACK = 0.1


def files(bench: Bench, device: str) -> Iterator[Line]:
    engine, paths = GPU if device == "GPU" else cpu(), sorted(bench.spots.source.iterdir())
    size = paths[0].stat().st_size
    reading = time_work(lambda it: cpu_peers.read_file(it, size), paths, CORES, bench.sizes.seconds)
    limits = {"`read()`": reading.fps, "preloaded": bench.spots_fps(engine)}
    options = [*engine, *bench.green_pixels]
    # Longer than the others, since the first frames also pay for their buffers.
    seconds, expected = 4 * bench.sizes.seconds, bench.spots_peer.results
    own = median_fps(bench.product.checked_runs(bench.spots.source, options, expected, seconds))
    both = " and ".join(f"{name} ({figure(rate)})" for name, rate in limits.items())
    work = "cached BMP files, no `--preload`"
    yield Line(device, work, own, f"the lesser of {both}", min(limits.values()), at_least(0.7))


def view(bench: Bench, device: str) -> Iterator[Line]:
    """The runs take turns, so that a drift of the machine's speed falls on both alike."""
    options = [*(GPU if device == "GPU" else cpu()), *bench.green_pixels, "--preload"]
    plain: list[Run] = []
    watched: list[Run] = []
    for _ in range(REPEATS):
        for runs, more in [(plain, []), (watched, ["--view"])]:
            run = bench.product.replay(bench.spots.source, options + more, 4 * bench.sizes.seconds)
            check_counts("fluocount", run.counts, bench.spots_peer.results)
            runs.append(run)
    work, without = "`--no-objects`, `--view` with a page open", median_fps(plain)
    yield Line(device, work, median_fps(watched), "without", without, at_least(0.97))


def first_row(bench: Bench) -> Iterator[Line]:
    options = [*cpu(), *bench.scattered.options, *LIKE_OPENCV, "--no-objects"]
    own = bench.product.first_row_ms(bench.spots.source, options, bench.scattered_peer.results)
    work = f"start to first row, 10,000 colours, `--tolerance {scenes.TOLERANCE}`"
    yield Line("CPU", work, own, target=at_most(100), unit="ms")


def memory(bench: Bench) -> Iterator[Line]:
    options = ["--backend", "cpu", *bench.green_pixels]
    own = bench.product.peak_mb(bench.spots.source, options, bench.spots_peer.results, cores=2)
    yield Line("CPU", "peak memory on two cores, no `--preload`", own, target=under(200), unit="MB")


def large_frames(bench: Bench) -> Iterator[Line]:
    """On one thread, since many would share the few large frames in their caches."""
    height, width = (round(side * GROWTH**0.5) for side in bench.sizes.frame)
    large, table = bench.scene(scenes.green_spots, (height, width)), bench.greens.table
    expected = bench.answers(lambda it: cpu_peers.count_pixels(cpu_peers.look_up(it, table)), large)
    large_fps = bench.preloaded_fps(large, [*cpu(1), *bench.green_pixels], expected)
    own = 1e12 / (large_fps * height * width)
    usual = 1e12 / (bench.spots_fps(cpu(1)) * bench.spots.frames[0][..., 0].size)
    work = f"time per pixel at {width}x{height}, 1 thread"
    yield Line("CPU", work, own, f"1/{GROWTH} of the pixels", usual, at_most(1 + SLACK), "ps")


def long_run(bench: Bench) -> Iterator[Line]:
    short, options = bench.sizes.seconds, [*cpu(), *bench.green_pixels, "--preload"]
    expected = bench.spots_peer.results
    runs = bench.product.checked_runs(bench.spots.source, options, expected, GROWTH * short)
    work, peer = f"a run of {GROWTH * short:g} s", f"a run of {short:g} s"
    yield Line("CPU", work, median_fps(runs), peer, bench.spots_fps(cpu()), at_least(1 - SLACK))
