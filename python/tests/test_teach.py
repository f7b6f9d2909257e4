"""`teach`, on rings among discs that do not count."""

import signal

import numpy as np
import pandas as pd
import pytest
import tifffile

import fluocount


def field(seed):
    """An image, the x and y of its rings, and their mask."""
    random = np.random.default_rng(seed)
    centres = np.mgrid[:8, :6].reshape(2, -1).T * 30 + random.integers(10, 20, (48, 2))
    is_ring = random.random(48) < 0.5
    y, x = np.mgrid[:180, :240]
    distances = np.hypot(x[..., None] - centres[:, 0], y[..., None] - centres[:, 1])
    to_ring = distances[..., is_ring].min(-1)
    light = (8.5 - distances.min(-1)).clip(0, 1) - 0.7 * (5 - to_ring).clip(0, 1)
    return light + random.normal(0, 0.03, light.shape), centres[is_ring], to_ring < 8


def test_arrays_teach_a_model_that_counts(tmp_path):
    images, points, _ = zip(field(1), field(2))
    taught = fluocount.teach(
        images, points=points, diameter=16, out=tmp_path / "rings.safetensors", steps=120
    )
    assert taught.marks == sum(map(len, points))
    assert taught.before.f1 < 0.8 and taught.after.f1 > 0.9
    image, rings, _ = field(3)
    assert fluocount.count(image, model=taught.path).count == len(rings)


def test_every_form_of_the_same_marks_gives_the_same_file(tmp_path):
    image, points, mask = field(1)
    tifffile.imwrite(tmp_path / "a.tif", image.astype("f4"))

    def taught(images, **marks):
        out = tmp_path / "m.safetensors"
        return fluocount.teach(images, **marks, out=out, overwrite=True, steps=10).path.read_bytes()

    first = taught([image], points=[points], diameter=16)
    assert taught(image, points=points.tolist(), diameter=16) == first
    table = pd.DataFrame({"y": points[:, 1], "x": points[:, 0]})
    assert taught(tmp_path / "a.tif", points=table, diameter=16) == first
    assert taught(image, masks=mask) == taught(image[None], masks=[mask.astype(int)]) != first


def test_mistakes_are_named_and_no_file_is_replaced(tmp_path):
    (image, points, _), out = field(1), tmp_path / "m.safetensors"
    with pytest.raises(fluocount.SettingsError, match="give `?diameter"):
        fluocount.teach(image, points=points, out=out)
    with pytest.raises(fluocount.InputError, match="image 0: the mark at .* lies outside"):
        fluocount.teach(image, points=points[:, ::-1], diameter=16, out=out)
    with pytest.raises(fluocount.SettingsError, match="2 images, but marks for 1"):
        fluocount.teach([image, image], points=[points], diameter=16, out=out)
    out.write_text("old")
    with pytest.raises(fluocount.OutputError, match="overwrite=True"):
        fluocount.teach(image, points=points, diameter=16, out=out)
    assert out.read_text() == "old"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_ctrl_c_ends_it_and_leaves_no_file(tmp_path):
    image, points, _ = field(1)
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    with pytest.raises(KeyboardInterrupt):
        fluocount.teach(image, points=points, diameter=16, out=tmp_path / "m", steps=100_000)
    signal.signal(signal.SIGVTALRM, earlier)
    assert not list(tmp_path.iterdir())
