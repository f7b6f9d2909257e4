"""The rows about the Python module. It is imported late, since other rows can do without it."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import cpu_peers
from .bench import CORES, NUCLEI_PIPELINE, ROOT, Bench
from .everyday_rows import THRESHOLD
from .measure import Count, check_counts, closeness, in_turns, work_turn
from .product import output_of
from .table import Line, at_least, at_most, under

FIXED: dict[str, Any] = {"threshold": THRESHOLD}
PIPELINE: dict[str, Any] = {"pipeline": NUCLEI_PIPELINE[1]}
DASK_FILES_PER_FRAME = 25


def flags(options: dict[str, Any]) -> tuple[str, ...]:
    return tuple(
        f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()
    )


def counter(bench: Bench) -> Iterator[Line]:
    import fluocount

    frames, seconds, raw = bench.tiled.frames, 2 * bench.sizes.seconds, bench.product.folder / "raw"
    np.stack(frames).tofile(raw)
    rust = ["cargo", "bench", "-q", "--manifest-path", str(ROOT / "Cargo.toml"), "--bench=counter"]
    rust += ["--", str(seconds), *map(str, reversed(frames[0].shape)), str(raw)]

    def beside_rust(work: str, options: dict[str, Any]) -> Line:
        own = fluocount.Counter(backend="cpu", threads=1, **options)
        found = [own.count(frame) for frame in frames]
        counts = [Count(it.pixels, it.count) for it in found]
        check_counts("Python", counts, bench.tiled_counts(flags(options)))
        same = [
            "backend=cpu",
            "threads=1",
            *(f"{key}={value}".lower() for key, value in options.items()),
        ]
        rates = in_turns(
            work_turn(own.count, frames, seconds), lambda: float(output_of(rust + same))
        )
        python_ms, rust_ms = (1e3 / rate for rate in rates)
        work = f"`Counter.count`, {work}, 1 thread"
        return Line("CPU", work, python_ms, "from Rust", rust_ms, at_most(1.1), "ms")

    yield beside_rust("threshold", FIXED)
    yield beside_rust("`otsu` and `split`", {"threshold": "otsu", "split": True})

    own, peer = fluocount.Counter(backend="cpu", threads=1, **PIPELINE), cpu_peers.count_nuclei
    name = closeness("scikit-image", [(bench.tiled_counts(NUCLEI_PIPELINE)[0], peer(frames[0]))])
    rates = in_turns(work_turn(own.count, frames, seconds), work_turn(peer, frames, seconds))
    yield Line("CPU", "`Counter.count`, `nuclei.toml`, 1 thread", rates[0], name, rates[1])

    small = [frame[:64, :64].copy() for frame in bench.fields.frames]
    for work, options in ("threshold", FIXED), ("`auto`", {"threshold": "auto"}):
        (rate,) = in_turns(
            work_turn(fluocount.Counter(backend="cpu", **options).count, small, seconds)
        )
        yield Line(
            "CPU", f"`Counter.count`, 64x64, {work}", 1e6 / rate, target=under(50), unit="µs"
        )


def arrays(bench: Bench, device: str) -> Iterator[Line]:
    import fluocount

    frames, seconds = bench.tiled.frames, 2 * bench.sizes.seconds

    def turn(options: dict[str, Any]) -> Callable[[], float]:
        def rate() -> float:
            with fluocount.run(itertools.cycle(frames), backend=device.lower(), **options) as rows:
                # The first rows wait for memory to be set aside.
                counted = list(itertools.islice(rows, len(frames)))
                start = time.perf_counter()
                while (elapsed := time.perf_counter() - start) < seconds:
                    counted.append(next(rows))
            counts = [Count(row["pixels"], row["objects"]) for row in counted]
            check_counts("Python", counts, bench.tiled_counts(flags(options)))
            return (len(counted) - len(frames)) / elapsed

        return rate

    target = np.empty_like(frames[0])
    copying = work_turn(lambda frame: np.copyto(target, frame), frames, seconds)
    fixed, whole, limit = in_turns(turn(FIXED), turn(PIPELINE), copying)
    yield Line(device, "`run` on arrays, threshold", fixed, "copying each", limit, at_least(0.8))
    yield Line(device, "`run` on arrays, `nuclei.toml`", whole, "copying each", limit)


def dask(bench: Bench) -> Iterator[Line]:
    import fluocount.dask
    from distributed import Client, LocalCluster

    folder, files = bench.product.folder / "archive", sorted(bench.tiled.source.iterdir())
    folder.mkdir()
    for number, file in enumerate(files * DASK_FILES_PER_FRAME):
        (folder / f"{number}{file.suffix}").hardlink_to(file)

    def rate() -> float:
        start = time.perf_counter()
        table = fluocount.dask.counts(folder, 50, backend="cpu", **PIPELINE).compute()
        elapsed = time.perf_counter() - start
        counts = map(Count, table["pixels"], table["objects"])
        check_counts("Dask", counts, bench.tiled_counts(NUCLEI_PIPELINE))
        return len(table) / elapsed

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    for workers in (it for it in (1, 2, 4, 8) if it <= CORES):
        with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster):
            (own,) = in_turns(rate)
        yield Line("CPU", f"Dask, `nuclei.toml` on files, workers: {workers}", own)
