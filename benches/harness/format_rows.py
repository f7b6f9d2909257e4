"""The rows that compare reading and counting with each format's Python reader, which only reads.

The readers are imported late, since they need Python 3.12 and no other row does.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import instrument_files
from .bench import Bench, cpu
from .everyday_rows import FIXED, count_fixed, replay
from .instrument_files import Frames
from .measure import check_counts, in_turns, work_turn
from .scenes import Pixels
from .table import Line, at_least


def frames_of(bench: Bench, channels: int) -> list[Pixels]:
    """The first channel is the one that is counted."""
    planes = bench.tiled.frames
    return [np.stack([plane, *planes[: channels - 1]]) for plane in planes]


def compare(bench: Bench, work: str, path: Path, peer: str, read: Callable[[int], Pixels]) -> Line:
    """`read` gives the first channel of a frame, in memory of its own, from a file that is open.

    Both have one core, since Zarr's codecs and our reading ahead would otherwise use more.
    """
    expected, seconds = bench.answers(count_fixed, bench.tiled), bench.sizes.seconds
    numbers, cores = range(len(expected)), os.sched_getaffinity(0)
    check_counts(peer, (count_fixed(read(number)) for number in numbers), expected)
    set_cores({max(cores)})
    try:
        own, theirs = in_turns(
            lambda: replay(bench, path, [*cpu(1), *FIXED], expected, 2 * seconds).fps,
            work_turn(read, numbers, 2 * seconds),
        )
    finally:
        set_cores(cores)
    work = f"{work}, threshold, 1 thread"
    return Line("CPU", work, own, f"{peer}, only reading", theirs, at_least(1))


def set_cores(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def nikon(bench: Bench) -> Iterator[Line]:
    import nd2

    def line(work: str, channels: int, is_lossless: bool) -> Line:
        path = bench.product.folder / "nuclei.nd2"
        instrument_files.write_nd2(path, frames_of(bench, channels), is_lossless)
        with nd2.ND2File(path) as file:

            def read(number: int) -> Pixels:
                # An uncompressed frame comes as a view of the mapped file, which is not read yet.
                frame = file.read_frame(number)
                plane: Pixels = frame[0] if channels > 1 else frame
                return plane if is_lossless else plane.copy()

            return compare(bench, work, path, "nd2", read)

    yield line("ND2", 1, is_lossless=False)
    yield line("ND2, one channel of three", 3, is_lossless=False)
    yield line("ND2, lossless", 1, is_lossless=True)


def zeiss(bench: Bench) -> Iterator[Line]:
    import czifile

    def line(work: str, compression: str) -> Line:
        path = bench.product.folder / "nuclei.czi"
        instrument_files.write_czi(path, frames_of(bench, 1), compression)
        with czifile.CziFile(path) as file:
            image = file.scenes[0]
            return compare(bench, work, path, "czifile", lambda it: image(T=it).asarray())

    yield line("CZI", "none")
    yield line("CZI, zstd", "zstd")
    yield line("CZI, JPEG XR", "JPEG XR")


def leica(bench: Bench) -> Iterator[Line]:
    import liffile

    path = bench.product.folder / "nuclei.lif"
    instrument_files.write_lif(path, frames_of(bench, 1))
    with liffile.LifFile(path) as file:
        image = file.images[0]
        yield compare(bench, "LIF", path, "liffile", lambda it: image.frame(T=it))


def write_zarr(path: Path, frames: Frames, zarr_format: Any, **options: Any) -> Any:
    import zarr

    shutil.rmtree(path, ignore_errors=True)
    pyramids = {
        "multiscales": [{"axes": [{"name": it} for it in "tcyx"], "datasets": [{"path": "0"}]}]
    }
    attributes: Any = pyramids if zarr_format == 2 else {"ome": pyramids}
    group = zarr.create_group(path, zarr_format=zarr_format, attributes=attributes)
    array = group.create_array("0", shape=(len(frames), *frames[0].shape), dtype="u2", **options)
    for number, frame in enumerate(frames):
        array[number] = frame
    return array


def ome_zarr(bench: Bench) -> Iterator[Line]:
    from numcodecs import Blosc

    def line(work: str, zarr_format: int, **options: Any) -> Line:
        path = bench.product.folder / "nuclei.zarr"
        array = write_zarr(path, frames_of(bench, 1), zarr_format, **options)
        return compare(bench, work, path, "zarr", lambda it: array[it, 0])

    yield line("OME-Zarr 0.4, Blosc LZ4", 2, chunks=(1, 1, 1024, 1024), compressors=Blosc("lz4"))
    shapes = {"chunks": (1, 1, 512, 512), "shards": (1, 1, 2048, 2048)}
    yield line("OME-Zarr 0.5, zstd in shards", 3, **shapes)
