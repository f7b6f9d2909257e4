"""Random, altered crops of the fields.

Everything stays on the device and no shape depends on chance, so that a CUDA graph can hold it.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from brightness import HEADROOM, TOP_LEVEL
from fields import DOUBLING, WEIGHT, Field
from integer import GREATEST_DIAMETER, LEAST_DIAMETER, LEVEL_STEP, PIXEL, Model

OCTAVES = 6


@dataclass
class Batch:
    """Each has the axes crop, row and column."""

    pixels: Tensor
    inside: Tensor
    depth: Tensor
    weight: Tensor
    # `inside` times the binary logarithm of each nucleus's diameter, in the crop's pixels.
    size: Tensor


class Library:
    """All fields, each also halved again and again so that shrinking does not alias."""

    def __init__(self, fields: list[Field], device: torch.device) -> None:
        lights, targets, places, start = [], [], [], 0
        for field in fields:
            parts = (torch.from_numpy(it).to(device) for it in (field.light[None], field.targets))
            planes = torch.cat([part.float() for part in parts])
            for _ in range(OCTAVES):
                lights.append(planes[0].flatten().half())
                targets.append(planes[1:].flatten(1).round().byte())
                places.append((start, *planes.shape[1:]))
                start += planes[0].numel()
                planes = functional.avg_pool2d(planes, 2, ceil_mode=True)
        self.device = device
        self.light, self.targets = torch.cat(lights)[None], torch.cat(targets, 1)
        self.places = torch.tensor(places, device=device).view(-1, OCTAVES, 3)
        self.diameters = torch.tensor([float(it.diameter) for it in fields], device=device)

    def sample(self, planes: Tensor, field: Tensor, octave: Tensor, places: Tensor) -> Tensor:
        """Interpolates at `places`, which are rows and columns of the fields at their full size."""
        octave = octave.floor().clamp(0, OCTAVES - 1)
        start, height, width = self.places[field, octave.long()].unbind(-1)
        y, x = (places / octave.exp2() - 0.5).clamp(min=0)
        y, x = y.minimum(height - 1), x.minimum(width - 1)
        first = start + y.long() * width + x.long()
        right, below = (x < width - 1).long(), (y < height - 1) * width
        across = x.frac()
        upper, lower = (
            planes[:, at].float().lerp(planes[:, at + right].float(), across)
            for at in (first, first + below)
        )
        return upper.lerp(lower, y.frac())


class Crops:
    """`odds` says how often each field is drawn."""

    def __init__(self, library: Library, odds: Tensor, model: Model, count: int, side: int) -> None:
        self.library, self.model, self.count, self.side = library, model, count, side
        self.device = library.device
        self.odds = odds.to(self.device)
        self.curve = torch.from_numpy(model.curve).float().to(self.device)
        self.axis = torch.arange(side, device=self.device) + 0.5 - side / 2

    def between(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, deviation: float) -> Tensor:
        return torch.empty(self.count, 1, 1, device=self.device).normal_(0, deviation).clamp(-1, 1)

    def chance(self, share: float) -> Tensor:
        return self.between(0, 1) < share

    def clouds(self, grain: int) -> Tensor:
        knots = self.side // grain + 2
        noise = torch.randn(self.count, 1, knots, knots, device=self.device)
        return functional.interpolate(noise, self.side, mode="bilinear", align_corners=True)[:, 0]

    def pick(self, odds: Tensor) -> Tensor:
        lots = torch.empty(self.count, len(self.odds), device=self.device).exponential_()
        return (odds / lots).argmax(1).view(-1, 1, 1)

    def for_cells(self) -> Batch:
        # The outlines of the smallest nuclei are too coarse to show where two meet, and would teach
        # it to join them. It learns that size from larger nuclei, which `cut` shows more coarsely.
        diameters = self.library.diameters
        field = self.pick(self.odds * ((diameters == 0) | (diameters > 7.5)))
        diameter = diameters[field]
        # The size may be misjudged, and some nuclei are far larger or smaller than the frame's others.
        error = torch.where(self.chance(0.16), self.between(-1.2, 0.7), self.normal(0.13))
        error = torch.where(self.chance(0.03), self.between(-1.8, -1), error)
        judged = diameter * error.exp()
        step = (judged / self.model.widest).clamp(min=LEVEL_STEP / PIXEL)
        step = step.minimum(judged / self.model.diameter)
        step = torch.where(diameter > 0, step, self.between(-1.6, 1.7).exp().clamp(min=0.25))
        places, sides = self.places(field, step)
        is_seen = ((places >= 0) & (places <= sides)).all(0)
        # A frame is padded on the right and below.
        for axis in (self.axis[:, None], self.axis):
            is_seen = is_seen & (axis < self.side / 2 - self.between(-32, 32))
        batch = self.cut(field, step, places, is_seen)
        # In a mosaic, another field begins where one ends.
        is_own = is_seen | self.chance(0.75)
        return Batch(*(it.where(is_own, it.roll(1, 0)) for it in vars(batch).values()))

    def for_size(self) -> Batch:
        shrink = self.model.size_step / PIXEL
        wanted = self.between(math.log(0.85 * LEAST_DIAMETER), math.log(1.2 * GREATEST_DIAMETER))
        diameters = self.library.diameters
        # Small nuclei that are much enlarged do not look like large ones.
        is_fit = (5 * diameters >= wanted.exp()[:, 0]) | (diameters == 0)
        field = self.pick(self.odds * (is_fit + 1e-3))
        # Some keep their own size, and with it the true grain of their pixels. The smallest all do.
        is_kept = (diameters[field] < 7) | self.chance(0.2)
        step = torch.where(is_kept, 1, diameters[field] / wanted.exp()) * shrink
        places, sides = self.places(field, step)
        # Mirror images fill the crop, or the field's extent would give the scale away.
        places = sides - (places.remainder(2 * sides) - sides).abs()
        is_seen = self.axis[:, None] < self.side / 2 - self.between(-128, 64)
        is_seen = is_seen & (self.axis < self.side / 2 - self.between(-128, 64))
        return self.cut(field, step, places, is_seen)

    def places(self, field: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        """Where each pixel of a crop lies in its field, and the field's height and width."""
        sides = self.library.places[:, 0, 1:][field].movedim(-1, 0).float()
        # Upright crops keep the look of nuclei that the frame's edge cuts.
        is_warped = self.chance(0.5)
        angle = self.between(0, 4)
        angle = torch.where(is_warped, angle, angle.floor()) * math.pi / 2
        stretch, bend = self.normal(0.1).exp(), self.between(0, 2) * is_warped
        v = self.axis[:, None] * stretch + bend * self.clouds(24)
        u = self.axis / stretch * (1 - 2 * self.chance(0.5).float()) + bend * self.clouds(24)
        turned = torch.stack([v * angle.cos() + u * angle.sin(), u * angle.cos() - v * angle.sin()])
        slack = (sides - step * self.side).abs() / 2
        shift = torch.stack([self.between(-1.4, 1.4), self.between(-1.4, 1.4)]).clamp(-1, 1)
        return turned * step + (sides / 2 + slack * shift), sides

    def cut(self, field: Tensor, step: Tensor, places: Tensor, is_seen: Tensor) -> Batch:
        library = self.library
        diameter, octave = library.diameters[field], step.log2() + 0.3
        inside, depth, weight, size = library.sample(library.targets, field, octave, places)
        # A coarser octave stands for a lower magnification.
        coarse = (diameter.clamp(min=1) / self.between(3.2, 16)).log2() * self.chance(0.15)
        light = library.sample(library.light, field, octave.maximum(coarse), places)[0]
        inside = inside / 255
        level = self.alter(light, inside) * (TOP_LEVEL / HEADROOM)
        return Batch(
            pixels=self.curve[level.clamp(0, TOP_LEVEL).round().long()] * is_seen,
            inside=inside,
            depth=depth / 255,
            weight=weight / WEIGHT * is_seen,
            size=size / DOUBLING - inside * step.log2(),
        )

    def alter(self, light: Tensor, inside: Tensor) -> Tensor:
        """Another stain, lamp, lens and camera. Many crops are left nearly as they are."""
        is_altered = self.chance(0.5)

        def amount(share: float, most: float) -> Tensor:
            return self.between(0, most) * (self.chance(share) & is_altered)

        texture = amount(0.3, 0.3) * self.clouds(2) + amount(0.3, 0.3) * self.clouds(5)
        texture = texture + amount(0.2, 2) * (self.clouds(3) - 0.8).relu()
        texture = texture - amount(0.2, 2) * (self.clouds(6) - 0.7).relu()
        light = light * (texture * inside).exp()

        soft = functional.avg_pool2d(light, 3, 1, 1, count_include_pad=False)
        softer = functional.avg_pool2d(soft, 5, 1, 2, count_include_pad=False)
        light = light.lerp(soft, amount(0.3, 1) - amount(0.15, 1)).lerp(softer, amount(0.15, 1))
        # A stack that is seen from the side is smeared along one axis.
        smeared = functional.avg_pool2d(light[:, None], (5, 1), 1, (2, 0), count_include_pad=False)
        smeared = functional.avg_pool2d(smeared, (7, 1), 1, (3, 0), count_include_pad=False)
        light = light.lerp(smeared[:, 0], amount(0.15, 1.5).clamp(max=1))
        light = light.clamp(min=0) ** (self.normal(0.22) * is_altered + self.normal(0.05)).exp()

        lamp = amount(0.4, 0.7) * self.clouds(96) + amount(0.2, 0.3) * self.clouds(24)
        glow = amount(0.4, 0.3) * (1 + 0.5 * self.clouds(64)).relu()
        # Where the darkest part of a frame is far off, the nuclei stand on a bright ground.
        veil = amount(0.12, 0.7)
        light = (light + glow) * lamp.exp() * (1 - veil) + veil

        noise = amount(0.5, 0.35) ** 2 * torch.randn_like(light)
        noise = noise + amount(0.2, 0.25) ** 2 * self.clouds(2)
        light = light + noise * (0.4 + light).sqrt() * (1 - veil)
        is_hot = torch.rand_like(light) < amount(0.2, 0.08) ** 2
        light = light + is_hot * torch.rand_like(light) * self.between(0, HEADROOM)
        greys = self.between(8, 40)
        light = light.where(self.chance(0.95), (light * greys).round() / greys)
        light = light.minimum(4 * HEADROOM - self.between(11, 11.6) * self.chance(0.06))
        # Bright dirt dims a frame's levels, and a few nuclei in a large field exceed them.
        gain = self.normal(0.25) - amount(0.18, 1.8) + amount(0.12, 1.4) ** 2 * (veil == 0)
        return light * gain.exp() + self.between(-0.015, 0.025) + amount(0.1, 0.3)
