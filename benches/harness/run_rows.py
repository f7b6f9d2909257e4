"""The rows about whole runs: files, the view, the start, memory, and growth with size and with time."""

from collections.abc import Iterator

from . import cpu_peers, scenes
from .bench import CORES, GPU, LIKE_OPENCV, Bench, cpu
from .measure import in_turns, time_work
from .product import median_fps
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
    options = [*(GPU if device == "GPU" else cpu()), *bench.green_pixels]
    spots, expected = bench.spots, bench.spots_peer.results
    own, without = in_turns(
        bench.turn(spots, [*options, "--view"], expected, 3),
        bench.turn(spots, options, expected, 3),
    )
    work = "`--no-objects`, `--view` with a page open"
    yield Line(device, work, own, "without", without, at_least(0.97))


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
    options = [*cpu(1), *bench.green_pixels]
    large_fps, usual_fps = in_turns(
        bench.turn(large, options, expected),
        bench.turn(bench.spots, options, bench.spots_peer.results),
    )
    own = 1e12 / (large_fps * height * width)
    usual = 1e12 / (usual_fps * bench.spots.frames[0][..., 0].size)
    work = f"time per pixel at {width}x{height}, 1 thread"
    yield Line("CPU", work, own, f"1/{GROWTH} of the pixels", usual, at_most(1 + SLACK), "ps")


def long_run(bench: Bench) -> Iterator[Line]:
    short, options = bench.sizes.seconds, [*cpu(), *bench.green_pixels]
    spots, expected = bench.spots, bench.spots_peer.results
    own, brief = in_turns(*(bench.turn(spots, options, expected, it) for it in (GROWTH, 1)))
    work, peer = f"a run of {GROWTH * short:g} s", f"a run of {short:g} s"
    yield Line("CPU", work, own, peer, brief, at_least(1 - SLACK))
