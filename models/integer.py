"""The exact definition of a model, in integers. The Rust code must agree with it bit for bit.

    python3 models/integer.py models/nuclei.safetensors frame.pgm auto OUT

Prints the diameter, and writes OUT-mask.pgm and OUT-depth.pgm. `docs/models.md` describes the file.
"""

import argparse
import hashlib
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from brightness import Ints, around, levels

FORMAT, VERSIONS = "fluocount-model", ("1", "2")
TOP_ACTIVATION = 127
SHIFT = 22
# A step of one pixel.
PIXEL = 64
NO_SKIP = -1
# A frame is enlarged four times at most.
LEAST_STEP = PIXEL // 4
# Between `cells.diameter` and `cells.widest`, larger nuclei are not shrunk by more than this.
LEVEL_STEP = 3 * PIXEL // 2
LEAST_DIAMETER, GREATEST_DIAMETER = 4, 200
# The network's depth at the centre of a nucleus. It leaves room above, since a flat top has no peak.
FULL_DEPTH = 120
# The least rows, weight of votes and diameter with which a frame's middle band decides the diameter.
BAND_ROWS, BAND_WEIGHT, BAND_DIAMETER = 256, 2**22, 12
# The least confidence of a file of version 1, which states none.
OLD_CONFIDENCE = 30


class BadInput(Exception):
    """A fault that the user can mend, to be shown without a traceback."""


@dataclass
class Layer:
    weight: Ints  # output, row, column, input
    bias: Ints
    multiplier: Ints
    stride: int
    skip: int


@dataclass
class Separation:
    """Heights are in the units of the depth plane, and shares in 256ths."""

    seed: int
    prominence: int
    share: int
    # In 1024ths of the diameter squared, and in pixels.
    area_share: int
    area: int
    # The least confidence of a nucleus, in hundredths.
    confidence: int


@dataclass
class Model:
    curve: Ints
    cells: list[Layer]
    # How many pixels across `cells` expects nuclei to be.
    diameter: int
    # Large nuclei may be this wide instead, which keeps the small things among them in sight.
    widest: int
    # A block of a network's input may be passed over if its mean is below this.
    dark: int
    size: list[Layer]
    size_step: int
    size_diameters: Ints
    separation: Separation
    # The optional `subject.` and `doubt.` numbers. With `subject.diameter` there is no `size`.
    extras: dict[str, int] = field(default_factory=dict)


def box_sums(plane: Ints, step: int) -> Ints:
    """Resamples the rows, without dividing. Places are in 128ths of a pixel."""
    side = 2 * max(step, PIXEL)
    count = -(-len(plane) * PIXEL // step)
    start = (2 * np.arange(count) + 1) * step - side // 2
    sums = np.zeros((count, plane.shape[1]), np.int64)
    for tap in range(side // 128 + 2):
        row = start // 128 + tap
        overlap = np.minimum(start + side, 128 * row + 128) - np.maximum(start, 128 * row)
        sums += np.maximum(overlap, 0)[:, None] * plane[np.clip(row, 0, len(plane) - 1)]
    return sums


def resample(plane: Ints, step: int) -> Ints:
    total = (2 * max(step, PIXEL)) ** 2
    return (box_sums(box_sums(plane, step).T, step).T + total // 2) // total


def convolve(layer: Layer, planes: Ints) -> Ints:
    side, stride = layer.weight.shape[1], layer.stride
    height, width, _ = planes.shape
    # Doubles hold these sums exactly, and NumPy multiplies them much faster than integers.
    padded = np.pad(planes.astype(np.float64), [(side // 2,) * 2] * 2 + [(0, 0)])
    sums = np.zeros((height // stride, width // stride, len(layer.bias)))
    for y, x in np.ndindex(side, side):
        taps = padded[y : y + height : stride, x : x + width : stride]
        sums += taps @ layer.weight[:, y, x].T.astype(np.float64)
    scaled = (sums.astype(np.int64) + layer.bias) * layer.multiplier >> SHIFT
    activations: Ints = np.clip(scaled, 0, TOP_ACTIVATION)
    return activations


def strides(layers: list[Layer]) -> list[int]:
    """How many of the network's input pixels lie between two outputs of each layer."""
    found = [2]
    for layer in layers:
        found.append(found[-1] * layer.stride // (1 if layer.skip == NO_SKIP else 2))
    return found[1:]


def live_blocks(plane: Ints, side: int, dark: int) -> Ints:
    """1 for each block that is computed, and 0 for those that hold nothing.

    A block is quiet if it is dark, and no less even than its own noise explains. It is judged by
    its squares of 4x4 pixels, in which the middle two of each 2x2 count. Every layer gives zeros
    in a block that is quiet and has only quiet neighbours.
    """
    is_stirred = np.ones([-(-it // side) for it in plane.shape], np.int64)
    if dark == 0 or side < 4:
        return is_stirred
    height, width = (it // 4 for it in plane.shape)
    quads = np.sort([plane[y : 4 * height : 2, x : 4 * width : 2] for y, x in np.ndindex(2, 2)], 0)
    _, lower, upper, _ = quads.reshape(4, height, 2, width, 2).sum((2, 4))
    for block in np.ndindex(is_stirred.shape):
        own = tuple(slice(at * side // 4, (at + 1) * side // 4) for at in block)
        sums, gaps = lower[own] + upper[own], (upper[own] - lower[own]).sum()
        is_even = sums.size == 0 or 4 * sums.size * np.ptp(sums) <= 29 * gaps + 64 * sums.size
        is_stirred[block] = not is_even or sums.sum() > 8 * dark * sums.size
    return around(is_stirred, 1, 1)


def run(layers: list[Layer], plane: Ints, dark: int) -> tuple[Ints, Ints]:
    """A network's two planes, without what lies wholly in the padding."""
    between = strides(layers)
    padded = np.pad(plane, [(0, -side % max(between)) for side in plane.shape])
    planes = np.stack([padded[y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=2)
    outputs: list[NDArray[np.uint8]] = []
    live = live_blocks(plane, max(between), dark)
    for layer, stride in zip(layers, between):
        if layer.skip != NO_SKIP:
            doubled = planes.repeat(2, axis=0).repeat(2, axis=1)
            planes = np.minimum(doubled + outputs[layer.skip], TOP_ACTIVATION)
        places = max(between) // stride
        planes = convolve(layer, planes) * live.repeat(places, 0).repeat(places, 1)[..., None]
        outputs.append(planes.astype(np.uint8))
    # Channel 4 * plane + 2 * y + x holds the pixel at y, x of a 2x2 block.
    rows, columns, _ = planes.shape
    both = planes.reshape(rows, columns, 2, 2, 2).transpose(2, 0, 3, 1, 4)
    height, width = (-(-side // (between[-1] // 2)) for side in plane.shape)
    first, second = both.reshape(2, 2 * rows, 2 * columns)[:, :height, :width]
    return first, second


def interpolate(plane: Ints, step: int, count: int) -> Ints:
    """Brings the rows back to the frame's `count`, and multiplies the values by 16."""
    place = ((2 * np.arange(count) + 1) * 8 * PIXEL + step // 2) // step - 8
    row, part = np.divmod(np.clip(place, 0, 16 * (len(plane) - 1)), 16)
    below = np.minimum(row + 1, len(plane) - 1)
    mixed: Ints = plane[row] * (16 - part[:, None]) + plane[below] * part[:, None]
    return mixed


def vote(model: Model, plane: Ints) -> tuple[int, int]:
    """The median diameter, or the model's own if no nucleus is seen, and the weight of the votes.

    A nucleus votes by its width. By area a few giants would win, and by number the specks would.
    """
    inside, size = run(model.size, plane, model.dark)
    pixels = np.bincount(size[inside > TOP_ACTIVATION // 2], minlength=TOP_ACTIVATION + 1)
    passed = (pixels * (65536 // model.size_diameters)).cumsum()
    if passed[-1] == 0:
        return model.diameter, 0
    return int(model.size_diameters[np.argmax(passed > passed[-1] // 2)]), int(passed[-1])


def find_diameter(model: Model, level: Ints) -> int:
    """The middle quarter of a large frame decides alone, if it is full of nuclei that are not tiny."""
    if not model.size:
        return model.extras["subject.diameter"]
    plane, block = model.curve[resample(level, model.size_step)], max(strides(model.size))
    rows = len(plane) // 4 // block * block
    if rows >= BAND_ROWS:
        start = (len(plane) - rows) // 2 // block * block
        diameter, weight = vote(model, plane[start : start + rows])
        if weight >= BAND_WEIGHT and diameter >= BAND_DIAMETER:
            return diameter
    return vote(model, plane)[0]


def step_for(model: Model, diameter: int) -> int:
    """The distance between the pixels that `cells` sees, in 64ths of a frame pixel."""
    least, most = ((PIXEL * diameter + it // 2) // it for it in (model.widest, model.diameter))
    step = max(min(LEVEL_STEP, most), least, LEAST_STEP)
    # Training interpolates every crop of nuclei, so their network knows no edge that is wholly hard.
    # One for spots needs the pixels as they are, to tell a hot one from a spot.
    return min(step + (step == PIXEL and model.diameter > 8), 16 * PIXEL)


def find_depth(model: Model, level: Ints, diameter: int) -> Ints:
    """0 for the background, and 1 to 32,513 in the mask."""
    step = step_for(model, diameter)
    height, width = level.shape
    inside, depth = (
        interpolate(interpolate(plane, step, height).T, step, width).T
        for plane in run(model.cells, model.curve[resample(level, step)], model.dark)
    )
    # A nucleus that the network is unsure of has no pixel inside, and is known by its core alone.
    core = 256 * FULL_DEPTH * max(model.separation.confidence, 10) // 150
    return np.where((inside > TOP_ACTIVATION * 128) | (depth > core), depth + 1, 0)


def check_shapes(name: str, layers: list[Layer]) -> None:
    inputs, between = 4, strides(layers)
    for n, layer in enumerate(layers):
        outputs = layer.bias.size
        fits = layer.weight.shape in [(outputs, side, side, inputs) for side in (1, 3)]
        fits &= layer.bias.shape == layer.multiplier.shape == (outputs,) and layer.stride in (1, 2)
        if fits and layer.skip != NO_SKIP:
            fits = 0 <= layer.skip < n and len(layers[layer.skip].bias) == inputs
            fits = fits and 2 * between[layer.skip] == between[n - 1]
        if not fits:
            raise ValueError(f"layer {n} of {name} does not fit the layers before it")
        inputs = outputs
    if inputs != 8:
        raise ValueError(f"{name} ends in {inputs} channels, not in 8")


def checksum(tensors: dict[str, NDArray[np.integer]]) -> str:
    """Of the tensors' bytes in the order of their names. A safetensors file has none of its own."""
    return hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).hexdigest()


def load(path: Path) -> Model:
    def network(name: str) -> list[Layer]:
        parts = ("weight", "bias", "multiplier")
        layers = [
            Layer(weight, bias, multiplier, stride, skip)
            for n, (stride, skip) in enumerate(tensors[f"{name}.layers"].tolist())
            for weight, bias, multiplier in [[tensors[f"{name}.{n}.{part}"] for part in parts]]
        ]
        check_shapes(name, layers)
        return layers

    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT or metadata.get("version") not in VERSIONS:
                raise BadInput(f"{path} is not a fluocount model of version 1 or 2")
            names = file.keys()
            stored = {name: file.get_tensor(name) for name in names}
        if metadata.get("sha256", checksum(stored)) != checksum(stored):
            raise BadInput(f"{path} is damaged: its numbers do not match their checksum")
        tensors = {name: tensor.astype(np.int64) for name, tensor in stored.items()}
        if metadata["version"] == "1":
            tensors["split.confidence"] = np.array([OLD_CONFIDENCE])
        limits = (tensors[f"split.{name}"].item() for name in Separation.__annotations__)
        extras = {
            name: tensor.item()
            for name, tensor in tensors.items()
            if name.startswith("doubt.") or name == "subject.diameter"
        }
        has_size = "subject.diameter" not in extras
        return Model(
            curve=tensors["curve"],
            cells=network("cells"),
            diameter=tensors["cells.diameter"].item(),
            widest=tensors.get("cells.widest", tensors["cells.diameter"]).item(),
            dark=tensors["dark"].item() if "dark" in tensors else 0,
            size=network("size") if has_size else [],
            size_step=tensors["size.step"].item() if has_size else PIXEL,
            size_diameters=tensors["size.diameters"] if has_size else np.zeros(0, np.int64),
            separation=Separation(*limits),
            extras=extras,
        )
    except KeyError as error:
        raise BadInput(f"{path} lacks the tensor {error}") from error
    except (OSError, SafetensorError, ValueError) as error:
        raise BadInput(f"cannot read the model {path}: {error}") from error


def store(model: Model, path: Path) -> None:
    numbers = {"cells.diameter": model.diameter, "size.step": model.size_step}
    numbers |= {"cells.widest": model.widest, "dark": model.dark}
    numbers |= {f"split.{name}": value for name, value in vars(model.separation).items()}
    numbers |= model.extras
    tensors: dict[str, NDArray[np.integer]] = {
        "curve": model.curve.astype(np.uint8),
        "size.diameters": model.size_diameters.astype(np.uint8),
        **{name: np.array([value], np.int32) for name, value in numbers.items()},
    }
    for name, layers in (("cells", model.cells), ("size", model.size)):
        tensors[f"{name}.layers"] = np.array([(it.stride, it.skip) for it in layers], np.int32)
        for n, layer in enumerate(layers):
            tensors[f"{name}.{n}.weight"] = np.ascontiguousarray(layer.weight, np.int8)
            tensors[f"{name}.{n}.bias"] = layer.bias.astype(np.int32)
            tensors[f"{name}.{n}.multiplier"] = layer.multiplier.astype(np.int32)
    if not model.size:
        tensors = {name: it for name, it in tensors.items() if not name.startswith("size.")}
    metadata = {"format": FORMAT, "version": VERSIONS[-1], "sha256": checksum(tensors)}
    path.write_bytes(save(tensors, metadata))


def read_pgm(path: Path) -> Ints:
    data = path.read_bytes()
    header = re.match(rb"P5\s+(\d+)\s+(\d+)\s+(\d+)\s", data)
    if header is None:
        raise BadInput(f"{path} is not a binary PGM file without comments")
    width, height, top = map(int, header.groups())
    kind = np.dtype(">u2" if top > 255 else "u1")
    if not 0 < width * height * kind.itemsize <= len(data) - header.end():
        raise BadInput(f"{path} does not hold {width}x{height} pixels")
    pixels = np.frombuffer(data, kind, width * height, header.end())
    return pixels.reshape(height, width).astype(np.int64)


def write_pgm(path: Path, plane: Ints, top: int) -> None:
    header = f"P5\n{plane.shape[1]} {plane.shape[0]}\n{top}\n".encode()
    path.write_bytes(header + plane.astype(">u2" if top > 255 else "u1").tobytes())


def diameter_or_auto(text: str) -> int | None:
    if text == "auto":
        return None
    if not (text.isdecimal() and LEAST_DIAMETER <= int(text) <= GREATEST_DIAMETER):
        allowed = f"auto or {LEAST_DIAMETER} to {GREATEST_DIAMETER}"
        raise argparse.ArgumentTypeError(f"{text} is not {allowed}")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("image", type=Path, help="a PGM file of 8 or 16 bits")
    parser.add_argument("diameter", type=diameter_or_auto, help="in pixels, or auto")
    parser.add_argument("out", help="how the names of the two results begin")
    arguments = parser.parse_args()
    model, level = load(arguments.model), levels(read_pgm(arguments.image))
    diameter = arguments.diameter or find_diameter(model, level)
    depth = find_depth(model, level, diameter)
    write_pgm(Path(f"{arguments.out}-mask.pgm"), np.where(depth > 0, 255, 0), 255)
    write_pgm(Path(f"{arguments.out}-depth.pgm"), depth, 65535)
    print(diameter)


if __name__ == "__main__":
    try:
        main()
    except (BadInput, OSError) as error:
        sys.exit(f"error: {error}")
