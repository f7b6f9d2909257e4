"""Simulated spots on real and simulated backgrounds, as the network for spots learns from them."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from brightness import Ints, levels
from integer import PIXEL, box_sums
from simulate import Dice, Floats, blur, lighting

SIDE = 256
# A spot that stands this many deviations above the noise and grain around it must be found. Under
# the second figure it must not be, and between the two either answer is right.
PLAIN, HIDDEN = 4.2, 3.0
# These turn the mean bends of grain, and of an edge, into deviations.
GRAIN, EDGE = 9.7, 1.0
# The radius at half of a Gaussian's height, in sigmas.
HALF_WIDTH = 1.177


@dataclass
class Stain:
    """A real image of nuclei, which has no spots."""

    frame: NDArray[np.float32]
    inside: NDArray[np.bool_]
    diameter: float


@dataclass
class Spots:
    """Each field has one entry for each spot."""

    y: Floats
    x: Floats
    sigma: Floats
    height: Floats


def real_ground(dice: Dice, stain: Stain) -> tuple[Floats, Floats]:
    """A piece of the image, from 0 to about 1, and where its nuclei are."""
    zoom = 1 if dice.chance(0.55) else dice.scale(0.7, 3.5)
    # Small nuclei would be spots themselves.
    zoom = max(zoom, 22 / stain.diameter)
    corner = [round(dice.between(0, max(side - SIDE / zoom, 0))) for side in stain.frame.shape]
    places = np.indices((SIDE, SIDE)) / zoom + np.reshape(corner, (2, 1, 1))
    light, inside = (
        ndimage.map_coordinates(plane, places, np.float64, order=1, mode="mirror")
        for plane in (stain.frame, stain.inside)
    )
    return blur(light, zoom * 0.45) if zoom > 1.2 else light, inside


def texture(dice: Dice) -> Floats:
    """Clouds of several sizes, with a deviation of 1."""
    finest, slope = dice.scale(1.2, 10), dice.between(0.2, 1.3)
    total = sum(dice.clouds(SIDE, finest * 2.5**n) * 2.5 ** (n * slope) for n in range(3))
    return np.asarray(total / np.std(total))


def cell_ground(dice: Dice) -> tuple[Floats, Floats]:
    """Glowing cells, with darker or brighter nuclei, and where the cells are."""
    shape, edge = dice.clouds(SIDE, dice.scale(10, 40)), dice.between(-1, 1)
    inside = np.where(shape > edge, 1.0, 0.0)
    light = inside * (1 + dice.between(0, 1.5) * (shape - edge))
    light *= np.where(shape > edge + dice.between(0.5, 1.2), dice.scale(0.3, 3), 1)
    light = blur(light, dice.scale(0.8, 6)) * np.exp(dice.scale(0.02, 0.3) * texture(dice))
    return light / max(light.max(), 1), inside


def disc_ground(dice: Dice) -> tuple[Floats, Floats]:
    """Round nuclei or cells that glow evenly, with sharp edges."""
    radius = dice.scale(11, 50)
    is_centre = dice.random.random((SIDE, SIDE)) < dice.between(0.05, 0.3) / radius**2
    is_centre[SIDE // 2, SIDE // 2] = True
    inside = np.where(ndimage.distance_transform_edt(~is_centre) <= radius, 1.0, 0.0)
    light = blur(inside, dice.sometimes(0.7, 0.3, 2.5))
    return light * np.exp(dice.sometimes(0.5, 0, 0.12) * texture(dice)), inside


def fibres(dice: Dice) -> Floats:
    """Winding lines, as of membranes, neurites or the cytoskeleton."""
    lines = np.where(dice.clouds(SIDE, dice.scale(7, 30)) > 0, 1.0, 0.0)
    lines = ndimage.gaussian_gradient_magnitude(lines, dice.scale(0.8, 2.5))
    return np.asarray(lines / max(lines.max(), 1e-9) * np.exp(0.4 * dice.clouds(SIDE, 8)))


def ground(dice: Dice, stains: list[Stain]) -> tuple[Floats, Floats]:
    """A background of about 1 at most, and how likely a spot is at each place."""
    light, inside = np.zeros((SIDE, SIDE)), np.ones((SIDE, SIDE))
    kind = dice.between(0, 1)
    if kind < 0.4:
        light, inside = real_ground(dice, stains[dice.random.integers(len(stains))])
        if dice.chance(0.25):
            light = blur(light, dice.scale(0.7, 4))
        if dice.chance(0.25):
            light += dice.scale(0.1, 2) * cell_ground(dice)[0]
    elif kind < 0.6:
        light, inside = cell_ground(dice)
    elif kind < 0.74:
        light, inside = disc_ground(dice)
    elif kind < 0.92:
        light = 0.4 * np.exp(dice.scale(0.05, 0.6) * texture(dice))
    if dice.chance(0.12):
        light += dice.scale(0.05, 1) * fibres(dice)
    if dice.chance(0.15):
        # Things far out of focus.
        sigma, dots = dice.scale(6, 14), dice.random.random((SIDE, SIDE)) < dice.scale(2e-5, 4e-4)
        light += blur(dots * dice.scale(0.5, 8) * sigma**2, sigma)
    light = (light.clip(min=0) + dice.scale(0.003, 1.5)) * lighting(dice, SIDE)
    return light, inside + (1 if dice.chance(0.3) else dice.scale(0.002, 0.2))


def scatter(dice: Dice, odds: Floats, count: int, sigma: float) -> Spots:
    """Some spots touch, but no two are so close that a lens would show them as one."""
    random = dice.random
    at = random.choice(odds.size, count, p=odds.ravel() / odds.sum())
    places = at // SIDE + 1j * (at % SIDE) + random.uniform(-0.5, 0.5, (count, 2)) @ [1, 1j]
    sigmas = sigma * np.exp(dice.sometimes(0.8, 0.03, 0.3) * random.normal(size=count))
    spread = dice.between(0.05, 0.45) if dice.chance(0.7) else dice.between(0.45, 0.9)
    heights = np.exp(spread * random.normal(size=count))
    # Some fields have spots of all sizes, and some have a second, brighter kind.
    is_other = random.random((2, count)) < [[dice.sometimes(0.2, 0.05, 0.6)] for _ in range(2)]
    sigmas[is_other[0]] = (sigma * np.exp(random.uniform(-0.5, 1.1, count)))[is_other[0]]
    heights[is_other[1]] *= dice.scale(2, 14)
    # Some are out of focus, and a few are far brighter than the rest.
    defocus = 1 + (random.random(count) < dice.sometimes(0.4, 0, 0.4)) * random.random(count) * 0.7
    heights *= np.where(random.random(count) < dice.sometimes(0.2, 0, 0.06), dice.scale(3, 30), 1)
    sigmas = (sigmas * defocus).clip(0.7, 3.8)
    for n in np.flatnonzero(random.random(count) < dice.sometimes(0.6, 0, 0.4)):
        other = random.integers(count)
        apart = (sigmas[n] + sigmas[other]) * dice.between(1.1, 2.2)
        places[n] = places[other] + apart * np.exp(1j * dice.between(0, 7))
    is_close = abs(places - places[:, None]) < (1.1 * (sigmas + sigmas[:, None])).clip(min=2.4)
    kept = ~np.tril(is_close, -1).any(1)
    kept &= np.maximum(abs(places.real - 127.5), abs(places.imag - 127.5)) < SIDE / 2
    return Spots(places.real[kept], places.imag[kept], sigmas[kept], (heights / defocus)[kept])


def patches(y: Floats, x: Floats, reach: int) -> tuple[Ints, NDArray[np.complex128]]:
    """The pixels around each place, and their offsets. Those off the frame are one past its end."""
    down, across = np.indices((2 * reach + 1,) * 2).reshape(2, 1, -1) - reach
    rows, columns = down + y.round()[:, None], across + x.round()[:, None]
    is_on = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < SIDE)
    at = np.where(is_on, rows * SIDE + columns, SIDE * SIDE).astype(np.int64)
    return at, rows - y[:, None] + 1j * (columns - x[:, None])


def shine(dice: Dice, spots: Spots, tallness: float) -> Floats:
    """The spots' light: Gaussians or discs, which are `tallness` times as long down the frame."""
    count, random = len(spots.y), dice.random
    at, offsets = patches(spots.y, spots.x, round(4 * max(tallness, 1) * spots.sigma.max()) + 1)
    offsets = offsets.real / tallness + 1j * offsets.imag
    offsets *= np.exp(1j * random.uniform(0, 7, (count, 1)))
    stretch = np.exp(dice.sometimes(0.6, 0, 0.36) * random.random((count, 1)) ** 2)
    squares = (offsets.real / stretch) ** 2 + (offsets.imag * stretch) ** 2
    squares /= (HALF_WIDTH * spots.sigma[:, None]) ** 2
    steepness = dice.scale(1, 12) if dice.chance(0.12) and spots.sigma.mean() > 1.1 else 1
    shapes = 0.5 ** (squares**steepness) * spots.height[:, None]
    sums = np.bincount(at.ravel(), shapes.ravel(), SIDE * SIDE + 1)
    light = np.asarray(sums[:-1].reshape(SIDE, SIDE), np.float64)
    halo = dice.sometimes(0.6, 0, 1.5) * blur(light, spots.sigma.mean() * dice.scale(1.5, 5))
    return np.asarray(light + halo)


class Camera:
    """Turns photons into noisy values of the same scale."""

    def __init__(self, dice: Dice) -> None:
        self.dice, self.is_ideal = dice, dice.chance(0.04)
        self.read_noise = dice.scale(0.7, 8) * dice.chance(0.85)
        self.stripes = dice.sometimes(0.15, 0, 0.6) * self.read_noise
        # Deconvolution, denoising and registration all smooth the noise. Some programs sharpen it.
        self.smoothing = dice.sometimes(0.3, 0.35, 1.1)
        self.sharpening = dice.sometimes(0.08, 0, 1)
        self.is_projected = dice.chance(0.2)

    def expose(self, light: Floats) -> Floats:
        random = self.dice.random
        if self.is_ideal:
            return light
        if self.is_projected:
            # The greatest of many planes has noise with a long upper tail.
            noise = 0.45 * random.gumbel(size=light.shape) * np.sqrt(light + self.read_noise**2)
        else:
            noise = random.poisson(light) - light + random.normal(0, self.read_noise, light.shape)
        noise = blur(noise, self.smoothing) + random.normal(0, self.stripes, (SIDE, 1))
        return np.asarray(light + noise + self.sharpening * (noise - blur(noise, 1)))


def clutter(frame: Floats, light: Floats, sigma: float) -> Floats:
    """The deviation of the noise and grain at each place, as the height of a spot like them."""
    down, across = np.gradient(blur(frame, 1.3 * sigma))
    (yy, xy), xx = np.gradient(down), np.gradient(across, axis=1)
    mean, half = abs(xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    # Grain bends in all directions. An edge or a fibre bends in one, and hides only what lies on it.
    grain, edge = blur(abs(mean - half), 6 + 2 * sigma), blur(mean + half, sigma)
    deviation = (1.3 * sigma**2 + 0.4) * np.maximum(GRAIN * grain, EDGE * edge)
    # A spot needs some photons of its own, and some contrast.
    return np.asarray(deviation.clip(min=0.7 / sigma**2 + 0.015 * (light - light.min())))


def digitize(dice: Dice, frame: Floats, top: float) -> tuple[Ints, float]:
    """The frame as a file holds it, and the greys for each photon. `top` is a bright value."""
    random, is_narrow = dice.random, dice.chance(0.4)
    black = np.percentile(frame, dice.sometimes(0.4, 0, 60)) if dice.chance(0.5) else -20
    most = 255 if is_narrow else 65535
    gain = dice.scale(40, 330) / max(top - black, 1) if is_narrow else dice.scale(0.5, 12)
    gain = min(gain, 1.3 * most / max(top - black, 1))
    frame = (frame - black) * gain
    if dice.chance(0.35):
        hot = random.integers(0, SIDE, (2, round(dice.scale(1, 300))))
        rise = frame.std() * dice.scale(2, 300) if dice.chance(0.7) else most
        frame[hot[0], hot[1]] += rise * random.uniform(-0.1, 1, hot.shape[1])
    greys = frame.clip(0, most).round().astype(np.int64)
    if is_narrow and dice.chance(0.1):
        file = io.BytesIO()
        Image.fromarray(greys.astype(np.uint8)).save(
            file, "JPEG", quality=int(dice.between(75, 98))
        )
        greys = np.asarray(Image.open(file), np.int64)
    return greys, gain


def simulate_spots(seed: int, stains: list[Stain], tallness: float = 1) -> tuple[Ints, Spots]:
    """A frame and its spots, whose heights are in deviations of the noise and grain around them."""
    dice = Dice(seed)
    light, odds = ground(dice, stains)
    camera, is_empty = Camera(dice), dice.chance(0.2)
    light *= dice.scale(3, 2e4)
    sigma = dice.scale(0.95, 2) if dice.chance(0.55) else dice.scale(0.75, 3.4)
    room = odds.sum() / odds.max() / sigma**2
    count = round(np.clip(room * dice.scale(4e-4, 3.5e-2), 1, 900))
    spots = scatter(dice, odds, count, sigma)
    if len(spots.y) == 0:
        is_empty = True
    middles = spots.y.round().astype(int), spots.x.round().astype(int)
    deviation = clutter(camera.expose(light), light, sigma)[middles]
    if not is_empty:
        usual = np.median(deviation) * (
            dice.scale(5, 25) if dice.chance(0.7) else dice.scale(9, 200)
        )
        spots.height *= usual
        light = light + shine(dice, spots, tallness)
        if len(spots.y) >= 12 and dice.chance(0.5):
            # Stray probes and antibodies leave many specks, far dimmer than what is stained.
            specks = scatter(dice, odds, min(round(count * dice.scale(1.5, 12)), 900), sigma)
            faint = min(usual * dice.scale(0.07, 0.24), np.median(deviation) * dice.scale(3, 10))
            specks.height = np.minimum(faint * specks.height**0.7, min(2.5 * faint, 0.35 * usual))
            specks.sigma = specks.sigma.clip(max=1.4 * sigma)
            light += shine(dice, specks, tallness)
    exposed = camera.expose(light)
    frame, gain = digitize(dice, exposed, np.percentile(exposed, dice.between(99.7, 100)))
    # The black level may have cut a spot off.
    spots.height = np.minimum(spots.height, 1.5 * frame[middles] / gain)
    spots.height *= (not is_empty) / np.hypot(deviation, 0.6 / gain)
    spots.height *= np.minimum(spots.sigma / sigma, np.sqrt(spots.sigma / sigma))
    if dice.chance(0.06):
        # A border, as aligning or stitching leaves it.
        edge = round(dice.between(3, 90))
        frame[:, :edge], spots.height[spots.x < edge] = 0, 0
    # Nothing shows on a saturated plateau.
    is_flat = ndimage.minimum_filter(frame, 13) == frame.max()
    spots.height[is_flat[middles]] = 0
    return frame, spots


def targets(spots: Spots, tallness: float) -> NDArray[np.uint8]:
    """Inside, depth, and whether the loss counts there, each up to 255."""
    planes = np.zeros((3, SIDE * SIDE + 1))
    at, offsets = patches(spots.y, spots.x, 7)
    distance, sigma = np.hypot(offsets.real / tallness, offsets.imag), spots.sigma[:, None]
    # The peak is narrower than the spot, which leaves a valley between two that touch.
    depth = np.exp(-0.5 * (distance / (0.72 * sigma).clip(0.9, 2.2)) ** 2)
    inside = ((HALF_WIDTH * sigma).clip(min=1.2) - distance + 0.5).clip(0, 1)
    is_plain = spots.height >= PLAIN
    is_open = ~is_plain & (spots.height >= HIDDEN)
    np.maximum.at(planes[0], at[is_plain], inside[is_plain])
    np.maximum.at(planes[1], at[is_plain], (depth / depth.max(1, keepdims=True))[is_plain])
    planes[2] = 1
    planes[2, at[is_open][(distance < 1 + 1.5 * sigma)[is_open]]] = 0
    return np.asarray((255 * planes[:, :-1]).round().reshape(3, SIDE, SIDE), np.uint8)


def spot_field(seed: int, stains: list[Stain]) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    """The levels that the network is given, and what it should make of them."""
    dice, steps, tallness = Dice(seed + 2**32), [PIXEL, PIXEL], 1.0
    if dice.chance(0.12):
        # A stack from the side: its planes are interpolated, and the lens draws its spots out.
        steps[0], tallness = round(dice.scale(22, PIXEL)), dice.between(1, 2)
    elif dice.chance(0.06):
        # Another diameter is given.
        steps = [round(dice.between(50, PIXEL))] * 2
    frame, spots = simulate_spots(seed, stains, tallness * steps[0] / steps[1])
    level = box_sums(box_sums(levels(frame), steps[0]).T, steps[1]).T // (2 * PIXEL) ** 2
    spots.y, spots.x = ((at + 0.5) * PIXEL / it - 0.5 for at, it in zip((spots.y, spots.x), steps))
    spots.sigma *= PIXEL / steps[1]
    return level[:SIDE, :SIDE].astype(np.int16), targets(spots, tallness)
