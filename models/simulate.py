"""Simulated fields, for what labelled sets lack: nothing at all, beads, coarse chromatin, crowds."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from brightness import Ints

Floats = NDArray[np.float64]


class Dice:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def scale(self, low: float, high: float) -> float:
        """Even on a logarithmic axis."""
        return float(np.exp(self.between(np.log(low), np.log(high))))

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def sometimes(self, share: float, low: float, high: float) -> float:
        return self.between(low, high) if self.chance(share) else 0

    def clouds(self, side: int, grain: float) -> Floats:
        """Smooth noise with a deviation of 1."""
        noise = blur(self.random.standard_normal((side, side)), grain)
        noise -= noise.mean()
        noise /= max(float(noise.std()), 1e-12)
        return noise


def blur(plane: Floats, sigma: float) -> Floats:
    if sigma < 6:
        return np.asarray(ndimage.gaussian_filter(plane, sigma))
    # Three boxes are close to a Gaussian, and their cost does not grow with it.
    for _ in range(3):
        plane = ndimage.uniform_filter(plane, 2 * round(sigma) + 1)
    return plane


@dataclass
class Look:
    """What the nuclei of one field have in common."""

    spread: float = 0
    stretch: float = 0
    wobble: float = 0
    # The distance between neighbours, where 1 is just touching.
    packing: float = 1
    variety: float = 0
    dome: float = 0
    rim: float = 0
    grain: float = 0
    chromocentres: float = 0
    nucleoli: float = 0
    # The shares of the nuclei that are several times as large, and that show their chromosomes.
    giants: float = 0
    dividing: float = 0
    is_gaussian: bool = False


def plain_look(dice: Dice) -> Look:
    is_gaussian = dice.chance(0.35)
    return Look(
        spread=dice.sometimes(0.7, 0, 0.35),
        stretch=dice.sometimes(0.5, 0, 0.4),
        packing=dice.between(1.15, 1.8) if is_gaussian else dice.between(0.8, 1.4),
        variety=dice.sometimes(0.6, 0, 0.4),
        dome=dice.sometimes(0.3, 0, 1),
        is_gaussian=is_gaussian,
    )


def natural_look(dice: Dice) -> Look:
    return Look(
        spread=dice.between(0.08, 0.3),
        stretch=dice.between(0.1, 0.6) + dice.sometimes(0.15, 0, 0.4),
        wobble=dice.scale(0.015, 0.12),
        packing=dice.between(0.75, 1.08),
        variety=dice.between(0.1, 0.55),
        dome=dice.sometimes(0.7, 0, 0.8),
        rim=dice.sometimes(0.3, 0, 1.2),
        grain=dice.scale(0.04, 0.4),
        chromocentres=dice.sometimes(0.5, 0.3, 2.5),
        nucleoli=dice.sometimes(0.5, 0.2, 0.85),
        giants=dice.sometimes(0.15, 0.02, 0.1),
        dividing=dice.sometimes(0.2, 0, 0.7) ** 2,
    )


def place(dice: Dice, look: Look, side: int, diameter: float, wanted: int) -> Floats:
    """Ellipses, as rows of y, x, the two radii and the angle."""

    def radius_towards(ellipses: Floats, angles: Floats) -> Floats:
        turned = angles - ellipses[..., 4]
        return 1 / np.hypot(np.cos(turned) / ellipses[..., 2], np.sin(turned) / ellipses[..., 3])

    placed, clustering = np.empty((0, 5)), dice.between(0, 0.9)
    for _ in range(4 * wanted):
        radius = diameter / 2 * np.exp(look.spread * np.clip(dice.random.normal(), -2.5, 2))
        # Giants come first, while there is still room for them.
        if len(placed) < look.giants * min(wanted, 40):
            radius = min(radius * dice.scale(2, 6), max(radius, side / 6))
        long = np.exp(dice.between(0, look.stretch))
        y, x = dice.random.uniform(0, side, 2)
        new = np.array([y, x, radius * long, radius / long, dice.between(0, np.pi)])
        if len(placed) and dice.chance(clustering):
            other = placed[dice.random.choice(len(placed))]
            angle = np.array(dice.between(0, 2 * np.pi))
            apart = radius_towards(other, angle) + radius_towards(new, angle)
            apart *= look.packing * dice.between(1, 1.12)
            new[:2] = other[:2] + apart * np.array([np.sin(angle), np.cos(angle)])
        dy, dx = (placed[:, :2] - new[:2]).T
        angles = np.arctan2(dy, dx)
        room = look.packing * (radius_towards(placed, angles) + radius_towards(new, angles))
        if 0 <= new[:2].min() and new[:2].max() < side and (np.hypot(dy, dx) >= room).all():
            placed = np.vstack([placed, new])
        if len(placed) == wanted:
            break
    return placed


def spots(dice: Dice, u: Floats, v: Floats, count: int, size: float) -> Floats:
    """Round spots within a nucleus, whose radius is 1."""
    total = np.zeros_like(u)
    for _ in range(count):
        at = 0.88 * np.sqrt(dice.between(0, 1)) * np.exp(1j * dice.between(0, 2 * np.pi))
        squares = ((u - at.real) ** 2 + (v - at.imag) ** 2) / (size * dice.scale(0.6, 1.5)) ** 2
        total = np.maximum(total, dice.between(0.5, 1) / (1 + squares * squares * squares))
    return total


def chromosomes(dice: Dice, u: Floats, v: Floats) -> Floats:
    """Rods that fill a nucleus, whose radius is 1. They tend to lie across its long axis."""
    total, width, disorder = np.zeros_like(u), dice.scale(0.04, 0.13), dice.scale(0.3, 2)
    for _ in range(round(dice.between(22, 46))):
        at = 0.8 * np.sqrt(dice.between(0, 1)) * np.exp(1j * dice.between(0, 2 * np.pi))
        turned = (u + 1j * v - at) * np.exp(1j * dice.random.normal(0, disorder))
        beyond = np.maximum(abs(turned.imag) - dice.between(0.1, 0.4), 0)
        squares = (turned.real**2 + beyond**2) / width**2
        total += dice.between(0.7, 1.2) / (1 + squares * squares)
    return np.minimum(total, 1 + 0.3 * total)


def draw(dice: Dice, look: Look, side: int, diameter: float, wanted: int) -> tuple[Floats, Ints]:
    labels = np.zeros((side, side), np.int64)
    summed, own_light = np.zeros((2, side, side))
    # The distances to the nearest centre and to the next, in radii.
    nearest, second = np.full((2, side, side), 9.0)
    grain = dice.clouds(side, diameter * dice.scale(0.012, 0.07))
    grain += dice.between(0, 0.7) * dice.clouds(side, diameter * 0.12)
    spot_count, spot_size = dice.scale(4, 28), dice.scale(0.05, 0.14)
    for number, (y, x, long, short, angle) in enumerate(place(dice, look, side, diameter, wanted)):
        reach = long * (2.8 if look.is_gaussian else 1.3 + 2 * look.wobble) + 2
        box = tuple(slice(max(int(at - reach), 0), min(int(at + reach), side)) for at in (y, x))
        rows, columns = np.mgrid[box]
        turned = (columns - x + 1j * (rows - y)) * np.exp(-1j * angle)
        u, v = turned.real / long, turned.imag / short
        v = v + dice.random.normal(0, 2 * look.wobble) * (u * u - 0.3)
        around = np.arctan2(v, u)
        waves = sum(np.cos(k * around + dice.between(0, 7)) * 2 / k**1.2 for k in (2, 3, 4, 6))
        distance = np.hypot(u, v) / (1 + look.wobble * waves)

        within = np.minimum(distance, 1)
        light = 1 - look.dome * (1 - np.sqrt(1 - within**2)) + look.rim * within**6
        light *= np.exp(look.grain * grain[box] + look.variety * dice.random.normal())
        if look.chromocentres:
            count = round(spot_count * dice.scale(0.6, 1.4))
            light *= 1 + look.chromocentres * spots(dice, u, v, count, spot_size)
        if look.nucleoli:
            light *= 1 - look.nucleoli * spots(dice, 1.4 * u, 1.4 * v, dice.random.poisson(3), 0.27)
        edge = np.clip((1 - distance) * short + 0.5, 0, 1)
        if dice.chance(look.dividing):
            edge = chromosomes(dice, u, v) * np.clip(8 * (1.2 - distance), 0, 1) * dice.scale(1, 2)
        light *= 0.5 ** (distance**2) if look.is_gaussian else edge

        is_nearest = distance < nearest[box]
        second[box] = np.minimum(second[box], np.maximum(nearest[box], distance))
        nearest[box] = np.minimum(nearest[box], distance)
        labels[box][is_nearest & (distance < 1)] = number + 1
        own_light[box][is_nearest] = light[is_nearest]
        summed[box] += light
    if look.is_gaussian:
        return summed, labels
    if dice.chance(0.3):
        return own_light + dice.between(0.3, 1) * (summed - own_light), labels
    # Nuclei that press against each other have a darker seam.
    seam = dice.between(0.15, 0.7) if look.grain else 0
    return own_light * (1 - seam * np.exp(-(((second - nearest) / 0.14) ** 2))), labels


def cytoplasm(dice: Dice, labels: Ints, diameter: float) -> Floats:
    """A dimmer glow with an edge of its own: around each nucleus, or of whole tissue with clefts."""
    side = len(labels)
    if dice.chance(0.5):
        reach = blur(np.where(labels > 0, 1.0, 0.0), diameter * dice.scale(0.3, 0.7))
        shape = reach * np.exp(0.5 * dice.clouds(side, diameter / 2)) > dice.between(0.08, 0.2)
    else:
        shape = abs(dice.clouds(side, diameter * dice.scale(0.4, 1.5))) > dice.between(0, 0.25)
    glow = np.where(shape | (labels > 0), dice.scale(0.08, 0.7), 0.0)
    glow = blur(glow, diameter * dice.scale(0.02, 0.15))
    texture = dice.between(0, 0.25) * dice.clouds(side, diameter * dice.scale(0.04, 0.3))
    textured: Floats = glow * np.exp(texture)
    return textured


def granules(dice: Dice, labels: Ints, diameter: float) -> Floats:
    """Yolk or vesicles between the nuclei, which are far smaller and dimmer than they are."""
    side, sigma = len(labels), diameter * dice.scale(0.04, 0.09)
    density = dice.scale(0.03, 0.12) / sigma**2 * np.exp(0.5 * dice.clouds(side, diameter))
    seeds = (dice.random.random((side, side)) < density) * np.exp(0.5 * dice.clouds(side, 0))
    grains = np.tanh(blur(seeds * 2 * np.pi * sigma**2, sigma) * dice.scale(0.2, 0.9))
    between: Floats = grains * (1 - blur(np.where(labels > 0, 1.0, 0.0), sigma))
    return between / max(np.percentile(between, 98), 0.1) * dice.scale(0.1, 0.36)


def lighting(dice: Dice, side: int) -> Floats:
    rows, columns = np.indices((side, side)) / side
    y, x = (0.5, 0.5) if dice.chance(0.5) else dice.random.uniform(-0.2, 1.2, 2)
    squares = (rows - y) ** 2 + (columns - x) ** 2
    falloff: Floats = np.exp(-dice.scale(0.05, 2.5) * squares / squares.max())
    return falloff if dice.chance(0.65) else np.ones_like(falloff)


def expose(dice: Dice, light: Floats, noise: float) -> Ints:
    """What a camera makes of `light`, in which nuclei are about 1."""
    side = len(light)
    grain = dice.clouds(side, dice.sometimes(0.3, 0.4, 1.6))
    light = light + noise * grain * np.sqrt(1 + dice.sometimes(0.6, 0, 3) * light)
    light += noise * dice.sometimes(0.15, 0, 1) * dice.random.standard_normal((side, 1))
    if dice.chance(0.1):
        photons = dice.scale(4, 100)
        light = dice.random.poisson(np.maximum(light, 0) * photons) / photons
    # The black level is sometimes set so high that it cuts the noise.
    light -= np.percentile(light, dice.between(0, 50)) if dice.chance(0.15) else -0.1
    top, gain = (255, dice.scale(25, 220)) if dice.chance(0.5) else (65535, dice.scale(200, 2e4))
    frame = light * gain
    if dice.chance(0.4):
        hot = dice.random.integers(0, side, (2, round(side * side * dice.scale(2e-5, 6e-3)) + 1))
        frame[hot[0], hot[1]] += dice.scale(0.3 * gain, 2 * top) * dice.random.random(hot.shape[1])
    return np.asarray(np.clip(frame, 0, top).round(), np.int64)


def empty(dice: Dice) -> tuple[Ints, Ints]:
    side = round(dice.scale(128, 512))
    light = dice.scale(0.02, 0.8) * lighting(dice, side)
    noise = dice.scale(0.002, 0.1) * dice.chance(0.9)
    light += noise * dice.sometimes(0.4, 0, 3) * dice.clouds(side, dice.scale(0.7, 3))
    light += dice.sometimes(0.25, 0, 0.03) * dice.clouds(side, side * dice.scale(0.04, 0.2))
    return expose(dice, np.maximum(light, 0), noise), np.zeros((side, side), np.int64)


def compressed(dice: Dice) -> tuple[Ints, Ints]:
    """An empty field as a JPEG file. Its blocks, and the ripples round hot pixels, look like objects."""
    side, file = round(dice.scale(192, 384)), io.BytesIO()
    light = dice.scale(2, 120) * lighting(dice, 3 * side)[:side, side : 2 * side]
    light += dice.scale(0.5, 8) * dice.clouds(side, 0)
    light += (dice.random.random((side, side)) < dice.sometimes(0.4, 0, 0.06) ** 2) * dice.scale(
        60, 250
    )
    image = Image.fromarray(light.clip(0, 255).round().astype(np.uint8))
    image.save(file, "jpeg", quality=round(dice.between(25, 92)))
    return np.asarray(Image.open(file), np.int64), np.zeros((side, side), np.int64)


def tiny(dice: Dice) -> tuple[Ints, Ints]:
    """A full field at a low magnification. It is drawn larger, and its pixels are then joined."""
    look, diameter, side = natural_look(dice), dice.scale(3.3, 7), 96
    look.giants = look.dividing = 0
    look.variety *= dice.between(0.3, 1)
    wanted = int(dice.between(0.15, 1.2) * (side / diameter) ** 2)
    light, labels = draw(dice, look, 3 * side, 3 * diameter, wanted)
    light = blur(light, dice.between(0, 1.8))
    light += dice.sometimes(0.5, 0, 0.4) * blur(light, diameter * dice.scale(1, 4))
    # Some programs shrink a picture by picking pixels, and others take their mean.
    light = light[1::3, 1::3] if dice.chance(0.35) else light.reshape(side, 3, side, 3).mean((1, 3))
    labels = labels[1::3, 1::3]
    numbered = np.searchsorted(np.union1d(labels, [0]), labels)
    return expose(dice, light + dice.scale(0.01, 0.6), dice.scale(0.005, 0.1)), numbered


def drawing(dice: Dice) -> tuple[Ints, Ints]:
    """Even discs or squares with hard edges and often no noise, as a program or a mask has them."""
    has_corners = dice.chance(0.45)
    diameter = dice.scale(4, 44) if has_corners else dice.scale(5, 100)
    side = round(np.clip(diameter * dice.scale(2, 20), 64, 384))
    look = Look(spread=dice.sometimes(0.4, 0, 0.3), stretch=dice.sometimes(0.3, 0, 0.4))
    look.packing = 1.9 if has_corners else 1.3
    light, labels = draw(dice, look, side, diameter, int(dice.scale(1, 12)))
    for number, box in enumerate(ndimage.find_objects(labels) if has_corners else [], 1):
        if box is not None:
            labels[box] = number
    light = light if dice.chance(0.3) and not has_corners else np.where(labels > 0, 1.0, 0.0)
    light = (
        light + dice.sometimes(0.4, 0, 0.05) * dice.clouds(side, 0) + dice.sometimes(0.7, 0, 0.3)
    )
    return np.asarray((light * dice.scale(60, 3000)).clip(min=0).round(), np.int64), labels


def lattice(dice: Dice) -> tuple[Ints, Ints]:
    """Nuclei in rows and columns, as on a micropattern or in a test picture."""
    diameter = dice.scale(5, 110)
    side = round(np.clip(12 * diameter, 192, 448))
    pitch = np.array([dice.scale(1.08, 3.2), dice.scale(1.08, 3.2)]) * diameter
    pitch = (pitch if dice.chance(0.4) else pitch[[0, 0]]).round()
    rows, columns = np.indices((side, side)) + dice.random.integers(0, side, (2, 1, 1))
    turned = (columns + 1j * rows) * np.exp(1j * dice.sometimes(0.3, 0, 1.6))
    row, y = np.divmod(turned.imag, pitch[0])
    column, x = np.divmod(turned.real + row * pitch[1] / 2 * dice.chance(0.25), pitch[1])
    numbers = np.unique(row * 10_000 + column, return_inverse=True)[1].reshape(side, side)
    sizes, gains = dice.random.normal(0, dice.sometimes(0.5, 0, 0.2), (2, numbers.max() + 1))
    radius = np.minimum(diameter * np.exp(sizes / 2), pitch.min() - 1)[numbers] / 2
    distance = np.hypot(y - pitch[0] // 2, x - pitch[1] // 2) / radius
    light = (
        np.exp(gains)[numbers] * (1 - dice.sometimes(0.5, 0, 0.6) * distance**2) * (distance < 1)
    )
    light = blur(light, diameter * dice.sometimes(0.6, 0, 0.08)) + dice.scale(0.01, 0.6)
    labels = np.where(distance < 1, numbers + 1, 0)
    noise = dice.scale(0.005, 0.1) * dice.chance(0.8)
    return expose(dice, light, noise), np.searchsorted(np.union1d(labels, [0]), labels)


def simulate(seed: int) -> tuple[Ints, Ints]:
    """A frame and its labels."""
    dice = Dice(seed)
    if dice.chance(0.16):
        return compressed(dice) if seed % 4 == 1 else empty(dice)
    if dice.chance(0.12):
        return tiny(dice)
    if seed % 10 == 9:
        return drawing(dice)
    if seed % 20 == 3:
        return lattice(dice)
    is_plain = dice.chance(0.22)
    look = plain_look(dice) if is_plain else natural_look(dice)
    diameter = dice.scale(10, 64) if is_plain else dice.scale(16, 70)
    if dice.chance(0.04):
        diameter = dice.scale(70, 200)
    side = round(np.clip((16 if look.giants else 9) * diameter, 192, 512))
    cover = dice.between(0.5, 1.1) if dice.chance(0.3) else dice.scale(0.02, 0.5)
    # Where large nuclei fill a frame, nothing shows that they are not its background.
    cover = min(cover, 35 / diameter)
    wanted = int(cover * (side / diameter) ** 2) + 1
    if dice.chance(0.12):
        diameter, side, wanted = dice.scale(5, 30), 256, int(dice.scale(1, 6))
    elif not is_plain and dice.chance(0.07):
        # A few cells in division, at a high magnification.
        diameter, side, wanted = dice.scale(30, 150), 384, int(dice.scale(1, 5))
        look.dividing, look.giants, look.stretch, look.packing = 0.8, 0, 0.6, 1.3
    light, labels = draw(dice, look, side, diameter, wanted)

    background = np.full((side, side), dice.scale(0.01, 0.6))
    if dice.chance(0.12):
        # The whole field is out of focus.
        light = blur(light, diameter * dice.between(0.06, 0.28))
        return expose(
            dice, (light + background) * lighting(dice, side), dice.scale(0.003, 0.06)
        ), labels
    if is_plain:
        light = blur(light, diameter * dice.sometimes(0.6, 0, 0.08))
    else:
        light = blur(light, diameter * dice.scale(0.008, 0.06))
        if dice.chance(0.25):
            defocus = np.clip(0.3 + 0.5 * dice.clouds(side, diameter), 0, 1)
            light += defocus * (blur(light, diameter * dice.scale(0.04, 0.1)) - light)
        # Light from out of focus, and from the cytoplasm.
        haze = dice.sometimes(0.7, 0, 0.7) * blur(light, diameter * dice.scale(0.15, 0.8))
        light += haze * np.exp(dice.sometimes(0.4, 0, 0.4) * dice.clouds(side, diameter / 6))
        background *= np.exp(dice.sometimes(0.5, 0, 0.3) * dice.clouds(side, diameter))
        if dice.chance(0.25):
            light += cytoplasm(dice, labels, diameter)
        if diameter > 28 and wanted > 1 and dice.chance(0.3 if wanted < 12 else 0.05):
            light += granules(dice, labels, diameter)
        specks = dice.sometimes(0.3, 0, 2) * wanted
        dirt = dice.random.random((side, side)) < specks / side**2
        speck = diameter * dice.scale(0.015, 0.045)
        light += blur(dirt * dice.scale(2, 40) * speck**2, speck)
    noise = dice.scale(0.005, 0.22) * dice.chance(0.75 if is_plain else 1)
    return expose(dice, (light + background) * lighting(dice, side), noise), labels
