"""Scores `--split` on a labelled stack, beside scikit-image's watershed of the same mask.

    python3 benches/stack_split.py FOLDER       # with image.tif and labels.tif

scikit-image starts from the peaks of the distance map, and gets the spacing of peaks that suits it best.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from accuracy import ROOT, Image, score

MASKS = [
    "--threshold otsu",
    "--threshold otsu --smooth 1 --fill-holes",
    "--threshold otsu --open ball1",
]


def by_scikit_image(mask: Image, least_apart: int) -> Image:
    distance = ndimage.distance_transform_edt(mask)
    peaks = peak_local_max(distance, min_distance=least_apart, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels: Image = watershed(-distance, markers, mask=mask > 0)
    return labels


def found_and_f1(labels: Image, true: Image) -> tuple[int, float]:
    own = score(labels, true, 1, {})
    return own.found, 2 * own.matched / (own.found + own.true)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--fluocount", default=str(ROOT / "target/release/fluocount"))
    arguments = parser.parse_args()
    true = tifffile.imread(arguments.data / "labels.tif").astype(np.int64)
    print(f"{len(np.unique(true)) - 1} are labelled")
    for options in MASKS:
        with tempfile.TemporaryDirectory() as folder:
            run = [
                arguments.fluocount,
                "run",
                str(arguments.data / "image.tif"),
                "--volume",
                "--split",
            ]
            saving = ["--save", folder, "--save-steps", "labels"]
            subprocess.run([*run, *options.split(), *saving], check=True, capture_output=True)
            labels = tifffile.imread(next(Path(folder).iterdir())).astype(np.int64)
        own = found_and_f1(labels, true)
        peers = [found_and_f1(by_scikit_image(labels, apart), true) for apart in range(1, 9)]
        peer = max(peers, key=lambda it: it[1])
        print(f"[{options}] {own[0]} found, F1 {own[1]:.3f}; scikit-image {peer[0]}, {peer[1]:.3f}")


if __name__ == "__main__":
    main()
