import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import squares, start_python

import fluocount


def test_what_is_found():
    found = fluocount.count(squares(5), threshold=100)
    assert (found.count, found.pixels, found.doubt) == (5, 180, "")
    np.testing.assert_array_equal(found.mask, squares(5) > 100)
    assert [found.labels[y, x] for y, x in [(0, 0), (4, 4), (4, 17), (16, 4)]] == [0, 1, 2, 5]
    assert found.objects["object"].tolist() == [1, 2, 3, 4, 5]
    assert found.objects["x"].tolist() == [6.5, 19.5, 32.5, 45.5, 6.5]
    assert found.row["threshold"] == 100


def test_an_empty_field_has_empty_columns():
    found = fluocount.count(squares(0), threshold=100)
    assert found.count == 0 and found.objects["area"].shape == (0,) and not found.labels.any()


def test_pixels_alone():
    found = fluocount.count(squares(2), threshold=100, objects=False)
    assert (found.count, found.labels, found.mask.sum()) == (None, None, 72)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">u2", ">i2", "u4", "i4", "f2", "f4", ">f4"])
def test_types_and_byte_orders(dtype):
    found = fluocount.count(squares(3, 120, dtype), threshold=100)
    assert found.objects["max"].tolist() == [120] * 3


def test_a_mask_counts_as_it_is():
    assert fluocount.count(squares(3) > 100).count == 3


@pytest.mark.parametrize(
    "view",
    [
        lambda it: it[::-1, ::-1],
        lambda it: it[1:, ::2],
        lambda it: it.T,
        lambda it: np.broadcast_to(it[5], it.shape),
        lambda it: np.frombuffer(b"x" + it.tobytes(), it.dtype, offset=1).reshape(it.shape),
    ],
)
def test_any_strides(view):
    image = view(squares(7, dtype="u2"))
    np.testing.assert_array_equal(fluocount.count(image, threshold=100).mask, image > 100)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
def test_floats_get_an_automatic_threshold_in_their_own_units(dtype):
    image = (squares(3) / 1000).astype(dtype)
    image[0, 0] = np.nan
    found = fluocount.count(image, threshold="auto")
    np.testing.assert_array_equal(found.mask, image > np.nanmin(image))
    with pytest.raises(fluocount.ArrayError, match="no 32-bit float"):
        fluocount.count(squares(1) * 1e300)


@pytest.mark.parametrize("dtype", ["i8", "c8", "O", "U3", "M8[s]"])
def test_other_types_are_named(dtype):
    with pytest.raises(TypeError, match="cannot be counted.*astype"):
        fluocount.count(squares(1).astype(dtype))


@pytest.mark.parametrize(
    ("image", "axes", "words"),
    [
        (np.zeros((2, 40, 56), "u1"), None, "unclear.*axes"),
        (np.zeros((2, 40, 3), "u1"), None, "unclear.*axes"),
        (np.zeros(40, "u1"), None, "two axes"),
        (np.zeros((0, 40), "u1"), None, "no image"),
        (np.zeros((1, 70_000), "u1"), None, "65"),
        (np.zeros((40, 56), "u1"), "CYX", "no image"),
        (np.zeros((40, 56, 2), "u1"), "YXS", "length of 2"),
        (np.zeros((40, 56, 2), "u1"), "YXX", "once each"),
        (np.ma.zeros((40, 56), "u1"), None, "filled"),
    ],
)
def test_unclear_shapes(image, axes, words):
    with pytest.raises(ValueError, match=words):
        fluocount.count(image, axes=axes)


def test_channels_and_colours():
    planes = np.stack([squares(1), squares(2), squares(3)])
    colour = np.moveaxis(planes, 0, -1)
    assert fluocount.count(planes, axes="CYX", threshold=100).count == 1
    found = fluocount.count(planes, axes="cyx", channel=2, measure=[1, 3], threshold=100)
    assert found.objects["mean_1"].tolist() == [200, 10]
    for image in colour, colour.copy():
        assert fluocount.count(image, channel="b", threshold=100).count == 3
        assert fluocount.count(image, rule="g > 100 && r < 100").count == 1


def test_labels_have_the_order_of_the_axes():
    found = fluocount.count(squares(3).T, axes="XY", threshold=100)
    np.testing.assert_array_equal(found.mask, squares(3).T > 100)
    assert found.objects["y"].tolist() == [6.5] * 3


def test_stacks():
    stack = np.stack([squares(count) for count in (2, 2, 2, 0, 0, 3, 3, 3)])
    for options in {"axes": "ZYX"}, {"volume": True}:
        found = fluocount.count(stack, threshold=100, **options)
        assert found.count == 5 and found.labels.shape == stack.shape
    assert fluocount.count(stack, project="max", threshold=100).count == 3
    with pytest.raises(ValueError, match="need stacks"):
        fluocount.count(stack[0], volume=True)


def test_classes(tmp_path):
    (tmp_path / "p.toml").write_text(
        "threshold = 100\n[class.all]\nchannel = 1\n[class.some]\nchannel = 2\n"
    )
    image = np.stack([squares(4), squares(1)])
    found = fluocount.count(image, axes="CYX", pipeline=tmp_path / "p.toml")
    for it in found, pickle.loads(pickle.dumps(found)):
        assert (it.count, it.row["objects_some"], len(it.objects["class"])) == (4, 1, 5)
        some = it.classes["some"]
        assert (some.count, some.labels.max(), some.objects["class"].tolist()) == (1, 1, ["some"])


def test_a_pickled_counter_works_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.csv").write_text("200,10,10\n")
    pickled = pickle.dumps(fluocount.Counter(colors="c.csv", axes="SYX", min_size=3))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).count(np.stack([squares(5), squares(2), squares(0)])).count == 3


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_threads_share_a_counter(backend, request):
    if backend == "opencl":
        request.getfixturevalue("opencl")
    counter, wanted = fluocount.Counter(threshold=100, backend=backend), [*range(13)] * 20
    with ThreadPoolExecutor(8) as pool:
        assert [it.count for it in pool.map(counter.count, map(squares, wanted))] == wanted


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_counter_survives_a_fork():
    counter, large = fluocount.Counter(backend="cpu", split=True), np.tile(squares(1), (30, 30))
    assert counter.count(large).count == 900
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(counter.count(large).count // 100)
    )
    child.start()
    child.join()
    assert child.exitcode == 9


def test_other_threads_run_while_it_counts():
    counter, image = fluocount.Counter(backend="cpu", split=True), np.tile(squares(9), (30, 30))
    may_run, has_run, usual = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: may_run.wait() and has_run.append(True))
    other.start()
    # Now a thread only loses the GIL if it gives it up.
    sys.setswitchinterval(1000)
    try:
        may_run.set()
        assert any(counter.count(image) and has_run for _ in range(200))
    finally:
        sys.setswitchinterval(usual)
        other.join()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_signals_are_left_alone(opencl, tmp_path):
    child = start_python(
        """
        import numpy, fluocount
        def signals():
            lines = open("/proc/self/status")
            own = [line.split() for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
            # The C library takes some of the higher ones when the first thread starts.
            return [int(mask, 16) % 2**31 for _, mask in own]
        before = signals()
        fluocount.count(numpy.zeros((9, 9), "u1"), backend="opencl")
        fluocount.run("demo", limit=3, backend="opencl").wait()
        print(signals() == before)
        """,
        tmp_path,
    )
    assert child.communicate()[0] == "True\n"
