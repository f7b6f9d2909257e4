"""What needs no options, and what `count` takes besides a plain array."""

import io
import pickle

import numpy as np
import pytest
import tifffile
from helpers import squares
from PIL import Image

import fluocount

CENTRES = [(30, 30), (36, 56), (25, 100), (80, 40), (75, 115)]


def nuclei():
    y, x = np.mgrid[:110, :150]
    distance = np.min([np.hypot(y - row, x - column) for row, column in CENTRES], axis=0)
    light = np.clip(12.5 - distance, 0, 1) * (1 - (distance / 20) ** 2)
    return (200 + 900 * light + np.random.default_rng(1).normal(0, 12, light.shape)).astype("u2")


def test_the_model_is_the_default_and_finds_its_channel():
    found = fluocount.count(nuclei())
    assert found.count == 5 and "confidence" in found.objects
    channels = np.stack([np.full((110, 150), 200, "u2"), nuclei()])
    assert fluocount.count(channels, axes="CYX").count == 5
    assert [row["objects"] for row in fluocount.run([channels], axes="CYX")] == [5]


def test_a_file_is_counted_if_it_holds_one_image(tmp_path):
    channels = np.stack([np.full((110, 150), 200, "u2"), nuclei()])
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    found = fluocount.count(tmp_path / "a.tif")
    assert (found.count, found.labels.shape) == (5, (110, 150))
    spaced = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "z.tif", channels, imagej=True, resolution=(1, 1), metadata=spaced)
    assert fluocount.Counter().count(str(tmp_path / "z.tif")).labels.shape == (2, 110, 150)
    with pytest.raises(fluocount.SettingsError, match="z.tif.*`run`"):
        fluocount.count(tmp_path / "z.tif", threshold=500)
    with pytest.raises(fluocount.Error, match="none.tif"):
        fluocount.count(tmp_path / "none.tif")


def test_axes_of_length_one_are_passed_over():
    image = squares(3)
    for array in image[None], image[..., None], image[None, None, :, :, None]:
        assert fluocount.count(array, threshold=100).labels.max() == 3
    assert fluocount.count(image[None, None], axes="TCYX", threshold=100).count == 3
    with pytest.raises(fluocount.ArrayError, match="one time"):
        fluocount.count(np.stack([image] * 2), axes="TYX")


def test_labels_and_corrections_may_be_arrays():
    image = squares(3)
    labels = fluocount.count(image, threshold=100).labels.astype(np.int64)
    found = fluocount.count(image, labels=np.where(labels == 2, 0, 7 * labels))
    assert list(found.objects["label"]) == [7, 21]
    counter = fluocount.Counter(threshold=100, dark_frame=squares(1), backend="cpu")
    assert counter.count(image).count == pickle.loads(pickle.dumps(counter)).count(image).count == 2
    with pytest.raises(fluocount.Error, match="array `dark_frame`"):
        fluocount.count(image, threshold=100, dark_frame=image[:9])


def test_classes_may_be_a_dict():
    classes = {"all": {"min_size": 9}, "left": {"parent": "all", "where": "x < 75"}}
    found = fluocount.count(nuclei(), classes=classes)
    assert {name: own.count for name, own in found.classes.items()} == {"all": 5, "left": 3}
    assert next(fluocount.run([nuclei()], classes=classes))["objects_left"] == 3
    with pytest.raises(fluocount.SettingsError, match="class all.*min-size"):
        fluocount.count(nuclei(), classes={"all": {"minsize": 9}})


def test_rows_may_have_their_objects():
    rows = list(fluocount.run([squares(2), squares(0)], threshold=100, objects=True))
    assert [(row["objects"], list(row.objects["area"])) for row in rows] == [(2, [36, 36]), (0, [])]
    assert next(fluocount.run([squares(2)], threshold=100)).objects is None


def test_a_notebook_shows_the_outlines():
    found = fluocount.count(squares(1), threshold=100)
    picture = np.asarray(Image.open(io.BytesIO(found._repr_png_())))
    is_coloured = picture.min(axis=2) != picture.max(axis=2)
    assert is_coloured.sum() == 20 and found.mask[is_coloured].all()


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f8"])
def test_a_mask_is_counted_as_it_is(dtype):
    mask = squares(3) > 100
    mask[30, 30] = True
    found = fluocount.count(mask.astype(dtype))
    assert found.count == 4 and (found.mask == mask).all()
