"""Measurements against scikit-image, and ROIs against roifile."""

from zipfile import ZipFile

import numpy as np
import pytest
import roifile
import tifffile
from helpers import command
from scipy import ndimage
from skimage import draw, measure, morphology

import fluocount


def blobs(shape, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2.5)
    return noise > np.percentile(noise, 80)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "f4"])
@pytest.mark.parametrize("shape", [(90, 120), (14, 30, 40)])
def test_measures_and_rings_equal_scikit_images(dtype, shape):
    low, high = (-900, 900) if dtype[0] != "u" else (0, 250)
    values = np.random.default_rng(1).uniform(low, high, shape).astype(dtype)
    image, axes = np.stack([blobs(shape, 2).astype(dtype), values]), "C" + "ZYX"[-len(shape) :]
    found = fluocount.count(image, axes=axes, threshold=0.5, split=True, measure=2, ring=3)
    assert found.count > 5
    element = morphology.disk(3) if len(shape) == 2 else morphology.ball(3)
    for row, region in enumerate(measure.regionprops(found.labels, values.astype(float))):
        own = region.image_intensity[region.image]
        ring = morphology.dilation(found.labels == region.label, element, mode="min")
        ring &= found.labels == 0
        expected = [region.intensity_max, own.sum(), np.median(own), values[ring].mean(dtype=float)]
        names = ["max_2", "sum_2", "median_2", "ring_mean_2"]
        assert [found.objects[name][row] for name in names] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("shape", [(90, 120), (6, 30, 40)])
def test_rois_hold_the_objects_pixels(tmp_path, shape):
    tifffile.imwrite(
        tmp_path / "a.tif", 200 * blobs(shape, 3).astype("u1"), photometric="minisblack"
    )
    options = (
        ["--split", "--connectivity=4"] if len(shape) == 2 else ["--volume", "--connectivity=6"]
    )
    command(
        "run", tmp_path / "a.tif", *options, "--save", tmp_path / "s", "--save-steps=labels,rois"
    )
    labels = tifffile.imread(next(tmp_path.glob("s/labels*"))).reshape(-1, *shape[-2:])
    drawn = np.zeros((labels.max() + 1, *labels.shape), bool)
    zipped = next(tmp_path.glob("s/rois*"))
    for roi, name in zip(roifile.roiread(zipped), ZipFile(zipped).namelist(), strict=True):
        assert roi.roitype == roifile.ROI_TYPE.TRACED
        x, y = roi.coordinates().T - 0.5
        drawn[int(name[:4]), max(roi.position - 1, 0)][draw.polygon(y, x, shape[-2:])] = True
    assert labels.max() > 3
    for number in range(1, labels.max() + 1):
        # An ROI is the outer outline.
        filled = [ndimage.binary_fill_holes(it == number, np.ones((3, 3))) for it in labels]
        np.testing.assert_array_equal(drawn[number], filled)
