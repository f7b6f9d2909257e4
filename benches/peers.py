"""Runs fluocount, its peers and its limits on the same frames, and prints a Markdown table.

    python3 benches/peers.py --gpu --corpus CORPUS --plot latency.svg

fluocount is the whole command with its CSV log. The exit status is 1 if a row fails, as it does
when any frame's counts differ from the peer's. A missed target is only reported.

With `--baseline`, an earlier release takes a turn before each run of fluocount that it has the
options for, and each row ends with the two side by side.

It runs on Linux, and needs about 5 GB each of memory and of temporary files. `--gpu` needs an
NVIDIA GPU, CuPy, PyTorch, and nvcc with NPP from CUDA 12.4 or later. The rows nd2, czi, lif and zarr
need Python 3.12, and those about Python need `pip install ".[dask]" distributed`.
"""

import argparse
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import cpu_peers, cpu_rows, everyday_rows, format_rows, gpu_rows, python_rows, run_rows
from harness.baseline import Baseline
from harness.bench import CORES, FULL, QUICK, Bench, NoCorpus
from harness.product import Product, output_of
from harness.table import HEADING, Line, blank_line

ROOT = Path(__file__).resolve().parent.parent

ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "gpu-pixels": gpu_rows.pixels,
    "gpu-objects": gpu_rows.objects,
    "gpu-bayer": gpu_rows.bayer,
    "gpu-otsu": gpu_rows.otsu,
    "gpu-latency": gpu_rows.latency,
    "gpu-small": gpu_rows.small,
    "gpu-stack": gpu_rows.stack,
    "gpu-files": partial(run_rows.files, device="GPU"),
    "gpu-view": partial(run_rows.view, device="GPU"),
    "gpu-everyday": everyday_rows.gpu_pipeline,
    "gpu-model": everyday_rows.gpu_model,
    "gpu-stardist": everyday_rows.gpu_stardist,
    "gpu-quality": everyday_rows.gpu_quality,
    "gpu-python-run": partial(python_rows.arrays, device="GPU"),
    "pixels": cpu_rows.pixels,
    "scattered": cpu_rows.scattered,
    "bright": cpu_rows.bright,
    "objects": cpu_rows.objects,
    "gray": cpu_rows.gray,
    "nuclei": cpu_rows.nuclei,
    "stack": cpu_rows.stack,
    "files": partial(run_rows.files, device="CPU"),
    "view": partial(run_rows.view, device="CPU"),
    "first-row": run_rows.first_row,
    "memory": run_rows.memory,
    "large-frames": run_rows.large_frames,
    "long-run": run_rows.long_run,
    "everyday": everyday_rows.pipeline,
    "model": everyday_rows.model,
    "plain": everyday_rows.plain_command,
    "lone-frame": everyday_rows.lone_frame,
    "auto": everyday_rows.auto,
    "quality": everyday_rows.quality,
    "deflate": everyday_rows.deflate,
    "lzw": everyday_rows.lzw,
    "nd2": format_rows.nikon,
    "czi": format_rows.zeiss,
    "lif": format_rows.leica,
    "zarr": format_rows.ome_zarr,
    "scan": everyday_rows.scan,
    "short-job": everyday_rows.short_job,
    "python-counter": python_rows.counter,
    "python-run": partial(python_rows.arrays, device="CPU"),
    "python-dask": python_rows.dask,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--fluocount", type=Path, default=ROOT / "target/release/fluocount", metavar="PATH")
    add("--baseline", type=Path, metavar="PATH", help="an earlier release, to compare with")
    add("--gpu", action="store_true", help="also run the rows on the GPU")
    add("--corpus", type=Path, metavar="DIR", help="a folder that holds nuclei/images/*.tif")
    add("--only", metavar="ROW,...", help=f"some of: {', '.join(ROWS)}")
    add("--quick", action="store_true", help="tiny frames: checks the counts, not the speed")
    add("--plot", type=Path, metavar="FILE.svg", help="draw the latencies of gpu-latency")
    arguments = parser.parse_args()

    usual = [row for row in ROWS if arguments.gpu or not row.startswith("gpu-")]
    arguments.rows = arguments.only.split(",") if arguments.only else usual
    for row in arguments.rows:
        if row not in usual:
            parser.error(f"{row} needs --gpu" if row in ROWS else f"there is no row called {row}")
    if arguments.plot and "gpu-latency" not in arguments.rows:
        parser.error("--plot needs --gpu and the row gpu-latency")
    if not arguments.fluocount.is_file():
        parser.error(f"{arguments.fluocount} is missing: run `cargo build --release`")
    if arguments.baseline and not arguments.baseline.is_file():
        parser.error(f"{arguments.baseline} is missing")
    return arguments


def print_header(bench: Bench, has_gpu: bool) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else platform.machine()}, {CORES} cores"
    if has_gpu:
        names = output_of(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"])
        machine += f"; {names.splitlines()[0]}"
    version = output_of([bench.product.binary, "--version"]).strip()
    height, width = bench.sizes.frame
    print(f"{version} on {machine}.")
    print(
        f"Unless a row says otherwise: {width}x{height} RGB8, a list of four million colours, a 2x2"
        f" opening, `--preload`, all cores, the median of three runs of {bench.sizes.seconds} s."
        f" Nuclei are in 16-bit frames of {'x'.join(map(str, bench.sizes.tiled))}.\n"
    )
    print(HEADING, flush=True)


def print_row(row: str, bench: Bench) -> bool:
    """Returns whether it worked. Whatever goes wrong, the other rows are still worth having."""
    try:
        for line in ROWS[row](bench):
            print(line, flush=True)
    except NoCorpus:
        print(blank_line(row, "skipped: needs `--corpus`"), flush=True)
    except Exception as error:  # noqa: BLE001
        print(blank_line(row, "**failed**"), flush=True)
        print(f"{row}: {type(error).__name__}: {error}", file=sys.stderr)
        return False
    finally:
        if bench.product.baseline is not None:
            for line in bench.product.baseline.take_lines():
                print(line, flush=True)
    return True


def main() -> None:
    arguments, start = parse_arguments(), time.perf_counter()
    sizes = QUICK if arguments.quick else FULL
    cpu_peers.tune_libraries()
    with tempfile.TemporaryDirectory() as folder:
        baseline = arguments.baseline and Baseline(arguments.baseline.resolve())
        product = Product(arguments.fluocount.resolve(), Path(folder), sizes.seconds, baseline)
        bench = Bench(product, sizes, arguments.corpus, arguments.plot)
        print_header(bench, arguments.gpu)
        failed = [row for row in arguments.rows if not print_row(row, bench)]
    print(f"\nThis took {time.perf_counter() - start:.0f} s.")
    if failed:
        sys.exit(f"These rows failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
