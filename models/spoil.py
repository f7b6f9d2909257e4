"""Adds to a labelled frame what spoils real ones: debris, glowing tissue, borders and tiles."""

import numpy as np
from numpy.typing import NDArray

from brightness import Ints
from fields import median_diameter
from simulate import Dice, Floats, blur

Marks = NDArray[np.bool_]
# Larger frames are cut to this side, which keeps the spoiled part a good share of them.
MOST_SIDE = 416


class Scene:
    def __init__(self, dice: Dice, frame: Ints, labels: Ints) -> None:
        self.dice = dice
        cut = tuple(
            slice(start := round(dice.between(0, max(side - MOST_SIDE, 0))), start + MOST_SIDE)
            for side in frame.shape
        )
        self.light: Floats = frame[cut].astype(np.float64)
        self.labels = labels[cut].copy()
        self.diameter = median_diameter(self.labels) or 24
        ground = np.median(self.light[self.labels == 0]) if self.labels.min() == 0 else 0
        top = np.median(self.light[self.labels > 0]) if self.labels.any() else 2 * ground
        # The nuclei get a brightness that leaves 16 bits room for far brighter things.
        self.contrast = dice.scale(150, 1500)
        self.light *= self.contrast / max(float(top - ground), 8)
        self.places = np.indices(self.light.shape)

    def clouds(self, grain: float) -> Floats:
        height, width = self.light.shape
        return self.dice.clouds(max(height, width), grain)[:height, :width]

    def distance(self, radius: float, stretch: float) -> Floats:
        """From a random place, in the radii of a more or less ragged ellipse."""
        dice = self.dice
        y, x = (at - dice.between(0, side) for at, side in zip(self.places, self.light.shape))
        turned = (x + 1j * y) * np.exp(1j * dice.between(0, np.pi))
        distance: Floats = np.hypot(turned.real / stretch, turned.imag) / radius
        return distance + dice.sometimes(0.6, 0, 0.3) * self.clouds(radius * dice.scale(0.1, 0.6))

    def fill(self, where: Marks, value: float) -> None:
        self.light[where], self.labels[where] = value, 0

    def add_debris(self) -> None:
        """A very bright speck, a large smooth lump, or a fibre."""
        dice = self.dice
        radius, stretch, brightness = (
            (dice.scale(2, 25), dice.scale(1, 2), dice.scale(12, 200)),
            (self.diameter * dice.scale(1.6, 4), dice.scale(1, 2), dice.scale(0.7, 30)),
            (self.diameter * dice.scale(0.08, 0.5), dice.scale(15, 100), dice.scale(0.7, 20)),
        )[dice.random.choice(3)]
        shape = self.distance(min(radius, min(self.light.shape) / 4), stretch) < 1
        glow = blur(np.where(shape, 1.0, 0.0), dice.scale(0.5, 3))
        glow += dice.sometimes(0.4, 0, 0.1) * blur(glow, dice.scale(4, 20))
        self.light += brightness * self.contrast * glow
        self.labels[shape & (brightness > 3)] = 0

    def add_slab(self) -> None:
        dice = self.dice
        shape = self.distance(max(self.light.shape) * dice.scale(0.2, 0.7), dice.scale(1, 3)) < 1
        glow = blur(shape * self.contrast * dice.scale(0.4, 20), dice.scale(0.3, 20))
        texture = dice.sometimes(0.5, 0, 0.15) * self.clouds(self.diameter * dice.scale(0.3, 3))
        noise = dice.between(0, 1.5) * np.sqrt(glow.clip(min=0)) * self.clouds(0)
        self.light += glow + noise + texture * glow.clip(max=self.contrast)

    def raise_black_level(self) -> None:
        self.light += self.contrast * self.dice.sometimes(0.8, 0.4, 3.4) ** 3

    def add_border(self) -> None:
        """As turning, aligning or a round field stop leaves it."""
        dice, (height, width) = self.dice, self.light.shape
        self.raise_black_level()
        turned = (self.places[1] / width - 0.5) + 1j * (self.places[0] / height - 0.5)
        turned = turned * np.exp(1j * dice.sometimes(0.4, -0.8, 0.8))
        beyond = np.maximum(abs(turned.real), abs(turned.imag)) if dice.chance(0.8) else abs(turned)
        self.fill(beyond > dice.between(0.28, 0.48), 0)

    def add_tile(self) -> None:
        """A missing tile, or a scale bar."""
        dice, is_bar = self.dice, self.dice.chance(0.25)
        inside = np.ones(self.light.shape, bool)
        for at, side, share in zip(self.places, self.light.shape, (0.06 if is_bar else 1, 1)):
            reach = side * share * dice.between(0.12, 0.4)
            inside &= abs(at - dice.between(0, side)) < reach
        self.fill(inside, self.contrast * dice.scale(2, 200) if dice.chance(0.85) else 0)

    def add_gaps(self) -> None:
        """Thin gaps between tiles. The nuclei go on across them."""
        dice = self.dice
        period, gap = dice.scale(90, 300), dice.scale(1, max(min(self.diameter / 3.5, 10), 1.1))
        for at in self.places:
            self.light[(at + dice.between(0, period)) % period < gap] = 0


def spoil(seed: int, frame: Ints, labels: Ints) -> tuple[Ints, Ints]:
    # Other dice than those that may have simulated the frame.
    dice = Dice(seed + 2**32)
    scene = Scene(dice, frame, labels)
    kinds = [scene.add_debris, scene.add_slab, scene.add_border, scene.add_tile, scene.add_gaps]
    for kind in sorted(dice.random.choice(5, 1 + dice.chance(0.2), p=[0.3, 0.3, 0.13, 0.14, 0.13])):
        kinds[kind]()
    numbered = np.searchsorted(np.union1d(scene.labels, [0]), scene.labels)
    return scene.light.clip(0, 65535).round().astype(np.int64), numbered
