"""The rows about the everyday job: real nuclei, split and measured, by a pipeline or the model."""

import importlib.util
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from . import cpu_peers, scenes
from .bench import CORES, GPU, LIKE_OPENCV, NUCLEI_PIPELINE, Bench, cpu
from .measure import Count, check_counts, closeness, in_turns, work_turn
from .product import Arguments, Run, output_of
from .table import Line, at_least, at_most

Options = tuple[str, ...]

DIAMETER = 30
AUTO = ("--threshold", "auto")
# What the plain command does. It is spelled out so that release 0.2 does the same.
PLAIN = ("--model", "nuclei")
PLAIN_WORK = "no options"
MODEL = ("--model", "nuclei", "--diameter", str(DIAMETER))
MODEL_WORK = f"the model, `--diameter {DIAMETER}`"
# Between the fields' background and their nuclei.
THRESHOLD = 400
FIXED = ("--threshold", str(THRESHOLD), *LIKE_OPENCV)
PACED_FPS = 50
# The first few frames of a run also set up its buffers.
LEAST_PACED_FRAMES = 15


def replay(
    bench: Bench, source: Path, options: Arguments, expected: list[Count], seconds: float
) -> Run:
    """A slow job need not get through all the frames, since they are much alike."""
    run = bench.product.replay(source, options, seconds)
    check_counts("fluocount", run.counts, expected)
    return run


def turn(bench: Bench, engine: Options, job: Options, length: int = 1) -> Callable[[], float]:
    """The rate of one preloaded run. `engine` holds the options that change no count."""
    options, seconds = [*engine, *job, "--preload"], length * bench.sizes.seconds
    expected = bench.tiled_counts(job)
    return lambda: replay(bench, bench.tiled.source, options, expected, seconds).fps


def paced_turn(bench: Bench, engine: Options, job: Options, fps: float) -> Callable[[], float]:
    """The median latency of one run, in milliseconds."""
    options = [*engine, *job, "--preload", "--fps", f"{fps:.2f}"]
    seconds = round(max(bench.sizes.seconds, LEAST_PACED_FRAMES / fps), 2)
    expected = bench.tiled_counts(job)
    return lambda: replay(bench, bench.tiled.source, options, expected, seconds).p50_ms


def gpu_latency(bench: Bench, work: str, job: Options, most: float) -> Line:
    (own,) = in_turns(paced_turn(bench, GPU, job, PACED_FPS))
    return Line("GPU", f"{work}, p50 at `--fps {PACED_FPS}`", own, target=at_most(most), unit="ms")


def gpu_pipeline(bench: Bench) -> Iterator[Line]:
    nuclei = statistics.mean(it.objects or 0 for it in bench.tiled_counts(NUCLEI_PIPELINE))
    own, limit = in_turns(turn(bench, GPU, NUCLEI_PIPELINE), bench.upload_turn(bench.tiled))
    work = f"`nuclei.toml` ({nuclei:,.0f} nuclei a frame)"
    yield Line("GPU", work, own, target=at_least(1500))
    yield Line("GPU", work, own, "upload alone", limit, at_least(0.7))
    logged = ("--objects-csv", str(bench.product.folder / "objects.csv"))
    for work, engine, job, least in [
        ("`nuclei.toml`, `--threads 2`", ("--threads", "2"), NUCLEI_PIPELINE, 1000),
        ("`nuclei.toml`, `--objects-csv`", logged, NUCLEI_PIPELINE, 1000),
        ("`--threshold auto`, `--objects-csv`", logged, AUTO, 1500),
    ]:
        (own,) = in_turns(turn(bench, (*GPU, *engine), job))
        yield Line("GPU", work, own, target=at_least(least))
    yield gpu_latency(bench, "`nuclei.toml`", NUCLEI_PIPELINE, 2)


def plain_rate(bench: Bench, engine: Options, name: str, frames: list[scenes.Pixels]) -> float:
    source = scenes.write_scene(frames, bench.product.folder / name).source
    expected, options = (
        bench.product.counts(source, [*cpu(), *PLAIN]),
        [*engine, *PLAIN, "--preload"],
    )
    (own,) = in_turns(lambda: replay(bench, source, options, expected, bench.sizes.seconds).fps)
    return own


def gpu_model(bench: Bench) -> Iterator[Line]:
    logged = (*GPU, "--objects-csv", str(bench.product.folder / "objects.csv"))
    given, plain, with_log, limit = in_turns(
        turn(bench, GPU, MODEL),
        turn(bench, GPU, PLAIN),
        turn(bench, logged, PLAIN),
        bench.upload_turn(bench.tiled),
    )
    yield Line("GPU", MODEL_WORK, given)
    yield Line("GPU", PLAIN_WORK, plain, "upload alone", limit)
    yield Line("GPU", f"{PLAIN_WORK}, `--objects-csv`", with_log, "without", plain, at_least(0.85))
    yield gpu_latency(bench, PLAIN_WORK, PLAIN, 1.5)
    small = [frame[:512, :512] for frame in bench.tiled.frames]
    yield Line("GPU", f"{PLAIN_WORK}, 512x512", plain_rate(bench, GPU, "small-nuclei", small))


def gpu_stardist(bench: Bench) -> Iterator[Line]:
    (own,) = in_turns(turn(bench, GPU, PLAIN))
    script, numbers = (
        Path(__file__).with_name("stardist_peer.py"),
        (*bench.sizes.tiled, bench.sizes.seconds),
    )
    peer = float(output_of([sys.executable, script, *map(str, numbers)]))
    yield Line("GPU", PLAIN_WORK, own, "StarDist's network alone, in PyTorch", peer, at_least(10))


def plain_command(bench: Bench) -> Iterator[Line]:
    (own,) = in_turns(turn(bench, cpu(1), PLAIN, length=2))
    yield Line("CPU", f"{PLAIN_WORK}, 1 thread", own)
    sparse = [scenes.thin_out(frame, 20) for frame in bench.tiled.frames[:4]]
    own = plain_rate(bench, cpu(1), "sparse-nuclei", sparse)
    yield Line("CPU", f"{PLAIN_WORK}, 1 thread, about 20 nuclei", own)


def quality_cost(bench: Bench, device: str, work: str, engine: Options) -> Line:
    """With a bare threshold, since the measures are the least part of a longer job."""
    unjudged = (*engine, "--no-quality")
    own, without = in_turns(turn(bench, engine, AUTO), turn(bench, unjudged, AUTO))
    return Line(device, work, own, "`--no-quality`", without, at_least(0.9))


def gpu_quality(bench: Bench) -> Iterator[Line]:
    yield quality_cost(bench, "GPU", "`--threshold auto`", GPU)


def quality(bench: Bench) -> Iterator[Line]:
    for threads in sorted({1, CORES}):
        work = f"`--threshold auto`, {threads} thread{'s' if threads > 1 else ''}"
        yield quality_cost(bench, "CPU", work, cpu(threads))


def pipeline(bench: Bench) -> Iterator[Line]:
    count, frames = cpu_peers.count_nuclei_in_opencv, bench.tiled.frames
    answers = bench.answers(count, bench.tiled)
    name = closeness("OpenCV", list(zip(bench.tiled_counts(NUCLEI_PIPELINE), answers, strict=True)))
    own, peer = in_turns(
        turn(bench, cpu(1), NUCLEI_PIPELINE), work_turn(count, frames, bench.sizes.seconds)
    )
    yield Line("CPU", "`nuclei.toml`, 1 thread", own, name, peer, at_least(7))


def model(bench: Bench) -> Iterator[Line]:
    from .onnx_peer import ByteGraph, FloatGraph, Network

    network, counted = Network(bench.tiled.frames[0], DIAMETER), bench.tiled_counts(MODEL)[0]
    names, turns = [], []
    for form, graph in [("floats", FloatGraph()), ("8 bits", ByteGraph())]:
        run, count = network.start(graph)
        names.append(closeness(f"ONNX Runtime, the network alone in {form}", [(counted, count)]))
        turns.append(work_turn(lambda it: it(), [run], bench.sizes.seconds))
    own, floats, integers = in_turns(turn(bench, cpu(1), MODEL, length=2), *turns)
    yield Line("CPU", f"{MODEL_WORK}, 1 thread", own, names[0], floats, at_least(1))
    yield Line("CPU", f"{MODEL_WORK}, 1 thread", own, names[1], integers)


def lone_frame(bench: Bench) -> Iterator[Line]:
    for name, job in [("`nuclei.toml`", NUCLEI_PIPELINE), (PLAIN_WORK, PLAIN)]:
        # Slower than one thread counts, so that no frame meets another.
        fps = 0.7 * turn(bench, cpu(1), job)()
        own, single = in_turns(*(paced_turn(bench, cpu(it), job, fps) for it in (CORES, 1)))
        work = f"{name}, p50 of a frame alone, {CORES} threads"
        yield Line("CPU", work, own, "1 thread", single, at_most(1 / 6), "ms")


def auto(bench: Bench) -> Iterator[Line]:
    own, fixed = in_turns(turn(bench, cpu(), AUTO), turn(bench, cpu(), FIXED))
    yield Line("CPU", "nuclei, `auto`", own, "a fixed threshold", fixed, at_least(0.5))


def count_fixed(frame: scenes.Pixels) -> Count:
    return cpu_peers.count_objects(cv2.compare(frame, THRESHOLD, cv2.CMP_GT))


def deflate(bench: Bench) -> Iterator[Line]:
    expected, seconds = bench.answers(count_fixed, bench.tiled), bench.sizes.seconds
    library = "imagecodecs" if importlib.util.find_spec("imagecodecs") else "Python's zlib"

    def line(work: str, predictor: bool) -> Line:
        folder = bench.product.folder / ("predicted" if predictor else "deflated")
        scenes.write_scene(bench.tiled.frames, folder, compression="zlib", predictor=predictor)
        paths = sorted(folder.iterdir())
        own, peer = in_turns(
            lambda: replay(bench, folder, [*cpu(1), *FIXED], expected, seconds).fps,
            work_turn(lambda it: tifffile.imread(it, maxworkers=1), paths, seconds),
        )
        return Line("CPU", work, own, f"tifffile with {library}, only reading", peer, at_least(1))

    yield line("Deflate TIFF, threshold, 1 thread", predictor=False)
    yield line("Deflate TIFF with a predictor, threshold, 1 thread", predictor=True)


def lzw(bench: Bench) -> Iterator[Line]:
    expected, seconds = bench.answers(count_fixed, bench.tiled), bench.sizes.seconds
    folder = bench.product.folder / "lzw"
    scenes.write_scene(bench.tiled.frames, folder, compression="lzw", predictor=True)
    paths = sorted(folder.iterdir())
    own, peer = in_turns(
        lambda: replay(bench, folder, [*cpu(1), *FIXED], expected, seconds).fps,
        work_turn(lambda it: cv2.imread(str(it), cv2.IMREAD_UNCHANGED), paths, seconds),
    )
    yield Line(
        "CPU", "LZW TIFF, threshold, 1 thread", own, "OpenCV, only reading", peer, at_least(1)
    )


def scan(bench: Bench) -> Iterator[Line]:
    (height, width), dimming = bench.sizes.scan, 8
    fields = [np.minimum(it // dimming, 255).astype(np.uint8) for it in bench.fields.frames]
    frames = scenes.tile_fields(fields, (height, width), 1)
    source = scenes.write_scene(frames, bench.product.folder / "scan").source
    own, fixed = (
        bench.product.peak_mb(source, [*cpu(), *job], None, CORES)
        for job in [("--split",), ("--threshold", str(THRESHOLD // dimming))]
    )
    work = f"peak memory, {width}x{height} 8-bit, `auto` with `--split`"
    yield Line("CPU", work, own, "a fixed threshold", fixed, at_most(3), "MB")


def short_job(bench: Bench) -> Iterator[Line]:
    scene = scenes.write_scene(bench.fields.frames[:3], bench.product.folder / "three-fields")
    expected = bench.product.counts(scene.source, cpu())
    own, plain = (
        bench.product.exit_ms(scene.source, ["--backend", it], expected) for it in ("auto", "cpu")
    )
    work = "start to exit, three small files"
    yield Line("auto", work, own, "`--backend cpu`", plain, unit="ms")
