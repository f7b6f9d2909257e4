"""The two networks in floating point, and their conversion to integers and back."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from brightness import TOP_LEVEL
from integer import (
    GREATEST_DIAMETER,
    LEAST_DIAMETER,
    NO_SKIP,
    PIXEL,
    SHIFT,
    TOP_ACTIVATION,
    Layer,
    Model,
    Separation,
)

# The activation that becomes 127.
CEILING = 4.0
UNIT = TOP_ACTIVATION / CEILING
# An output of 0 becomes the middle of the integers' range, and 1 this much more.
OUTPUT_UNIT = 12.0
MIDDLE = TOP_ACTIVATION / 2
# The size network's 0 stands for this diameter, and each doubling adds so many steps.
SIZE_ORIGIN, SIZE_OCTAVE = 3.3, 21
# It sees the frame at its own size, since at half of that the smallest nuclei look like noise.
SIZE_STEP = PIXEL

# Output channels, kernel side, stride, and the layer whose output is added to the input.
Shape = tuple[int, int, int, int]


def keep(channels: int, skip: int = NO_SKIP) -> Shape:
    return channels, 3, 1, skip


def halve(channels: int) -> Shape:
    return channels, 3, 2, NO_SKIP


def narrow(channels: int) -> Shape:
    return channels, 1, 1, NO_SKIP


CELLS = [
    keep(16),
    *(halve(32), keep(32), keep(32)),
    *(halve(64), keep(64), keep(64)),
    *(halve(80), keep(80)),
    *(halve(80), keep(80)),
    *(keep(80, skip=8), narrow(64)),
    *(keep(64, skip=6), narrow(32)),
    *(keep(32, skip=3), narrow(16)),
    *(keep(16, skip=0), keep(8)),
]
SIZE = [
    halve(16),
    *(halve(32), keep(32)),
    *(halve(48), keep(48)),
    *(halve(64), keep(64)),
    *(halve(64), keep(64), keep(64)),
    *(keep(64, skip=6), narrow(48)),
    *(keep(48, skip=4), narrow(32)),
    *(keep(32, skip=2), narrow(8)),
]


class Network(nn.Module):
    """Takes pixels and gives two planes, all in the units of the integer network."""

    def __init__(self, shapes: list[Shape], normalise: bool) -> None:
        super().__init__()
        self.shapes = shapes
        self.convolutions: list[nn.Conv2d] = []
        self.norms: list[nn.BatchNorm2d | nn.Identity] = []
        inputs = 4
        for n, (outputs, side, stride, _) in enumerate(shapes, 1):
            has_norm = normalise and n < len(shapes)
            convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=not has_norm)
            self.convolutions.append(convolution)
            self.norms.append(nn.BatchNorm2d(outputs, momentum=0.02) if has_norm else nn.Identity())
            inputs = outputs
        self.parts = nn.ModuleList([*self.convolutions, *self.norms])

    def forward(self, pixels: Tensor) -> Tensor:
        planes = functional.pixel_unshuffle(pixels[:, None] / UNIT, 2)
        planes = planes.contiguous(memory_format=torch.channels_last)
        outputs: list[Tensor] = []
        for (*_, skip), convolution, norm in zip(self.shapes, self.convolutions, self.norms):
            if skip != NO_SKIP:
                # Mixed precision would widen this to 32 bits, for nothing.
                with torch.autocast(pixels.device.type, enabled=False):
                    planes = functional.interpolate(planes, scale_factor=2) + outputs[skip]
                planes = functional.hardtanh(planes, 0, CEILING)
            planes = norm(convolution(planes))
            if len(outputs) + 1 < len(self.shapes):
                planes = functional.hardtanh(planes, 0, CEILING)
            outputs.append(planes)
        return functional.pixel_shuffle(planes.float(), 2) * OUTPUT_UNIT + MIDDLE

    def units(self, n: int) -> tuple[float, float]:
        """The integers that 1 adds to layer `n`'s output, and that 0 becomes."""
        return (OUTPUT_UNIT, MIDDLE) if n + 1 == len(self.shapes) else (UNIT, 0)

    def to_integers(self) -> list[Layer]:
        def doubles(tensor: Tensor | None) -> np.typing.NDArray[np.float64]:
            assert tensor is not None
            return np.asarray(tensor.detach().cpu().numpy(), np.float64)

        layers = []
        for n, (convolution, norm) in enumerate(zip(self.convolutions, self.norms)):
            weight = doubles(convolution.weight).transpose(0, 2, 3, 1)
            if isinstance(norm, nn.BatchNorm2d):
                gain = doubles(norm.weight) / np.sqrt(doubles(norm.running_var) + norm.eps)
                weight = weight * gain[:, None, None, None]
                bias = doubles(norm.bias) - doubles(norm.running_mean) * gain
            else:
                bias = doubles(convolution.bias)
            unit, origin = self.units(n)
            weight, bias = weight * unit / UNIT * 2**SHIFT, (bias * unit + origin + 0.5) * 2**SHIFT
            # The lower bound keeps the bias of a dead channel within 32 bits.
            multiplier = np.ceil(abs(weight).max((1, 2, 3)) / 127).clip(64, 2**SHIFT - 1)
            weight = (weight / multiplier[:, None, None, None]).clip(-127, 127)
            parts = [it.round().astype(np.int64) for it in (weight, bias / multiplier, multiplier)]
            layers.append(Layer(parts[0], parts[1], parts[2], *self.shapes[n][2:]))
        return layers

    @staticmethod
    def from_integers(layers: list[Layer]) -> "Network":
        shapes = [(len(it.bias), it.weight.shape[1], it.stride, it.skip) for it in layers]
        network = Network(shapes, normalise=False)
        for n, (layer, convolution) in enumerate(zip(layers, network.convolutions)):
            unit, origin = network.units(n)
            scale = layer.multiplier / 2**SHIFT
            weight = layer.weight.transpose(0, 3, 1, 2) * scale[:, None, None, None] * UNIT / unit
            bias = (layer.bias * scale - origin - 0.5) / unit
            convolution.load_state_dict(
                {"weight": torch.tensor(weight), "bias": torch.tensor(bias)}
            )
        return network


def blank_model() -> Model:
    """All of a model but its layers."""
    # A root gives dim nuclei more of the 127 steps, and its offset keeps it from being too steep.
    roots = np.sqrt(np.arange(TOP_LEVEL + 1) + 8) - np.sqrt(8)
    diameters = SIZE_ORIGIN * 2 ** (np.arange(TOP_ACTIVATION + 1) / SIZE_OCTAVE)
    return Model(
        curve=(roots * TOP_ACTIVATION / roots[-1]).round().astype(np.int64),
        cells=[],
        diameter=19,
        widest=36,
        dark=32,
        size=[],
        size_step=SIZE_STEP,
        size_diameters=diameters.clip(LEAST_DIAMETER, GREATEST_DIAMETER).round().astype(np.int64),
        separation=Separation(
            seed=8000, prominence=6000, share=100, area_share=20, area=20, confidence=30
        ),
    )
