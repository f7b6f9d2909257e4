"""Writes simulated images for the pages of docs/guide, with nothing but Python.

    python3 examples/simulated_plate.py [plate|rings|stains|movie]

Each makes a folder of that name, in the working folder.
"""

import math
import random
import struct
import sys
from pathlib import Path
from typing import NamedTuple

WIDTH, HEIGHT = 400, 300
Point = tuple[float, float]
rng = random.Random(1)


class Oval(NamedTuple):
    centre: Point
    long: float
    short: float
    turn: float
    brightness: float


def scatter(count: int, apart: float, margin: float = 15) -> list[Point]:
    points: list[Point] = []
    while len(points) < count:
        point = rng.uniform(margin, WIDTH - margin), rng.uniform(margin, HEIGHT - margin)
        if all(math.dist(point, other) > apart for other in points):
            points.append(point)
    return points


def nucleus(centre: Point) -> Oval:
    long, short = rng.uniform(11, 14), rng.uniform(8, 11)
    return Oval(centre, long, short, rng.uniform(0, math.pi), rng.uniform(700, 1500))


def save(name: str, ovals: list[Oval], edge: float = 0.7) -> None:
    """Writes a noisy 16-bit PGM file of the ovals, whose rims are `edge` pixels wide."""
    light = [300.0] * (WIDTH * HEIGHT)
    for (x0, y0), long, short, turn, brightness in ovals:
        cos, sin, reach = math.cos(turn), math.sin(turn), int(long + 5 * edge)
        for y in range(max(int(y0) - reach, 0), min(int(y0) + reach, HEIGHT)):
            for x in range(max(int(x0) - reach, 0), min(int(x0) + reach, WIDTH)):
                along, across = (x - x0) * cos + (y - y0) * sin, (y - y0) * cos - (x - x0) * sin
                beyond_rim = (math.hypot(along / long, across / short) - 1) * short
                light[y * WIDTH + x] += brightness / (1 + math.exp(beyond_rim / edge))
    values = (round(rng.gauss(mean, math.sqrt(mean))) for mean in light)
    header = f"P5 {WIDTH} {HEIGHT} 65535\n".encode()
    Path(f"{name}.pgm").write_bytes(header + struct.pack(f">{len(light)}H", *values))


def plate() -> None:
    """Two sites of twelve wells, and `map.csv`. A drug thins the nuclei out. One site is blurred."""
    rows, nuclei_of = ["well,condition"], {"control": 48, "low": 36, "medium": 20, "high": 8}
    for column, (condition, nuclei) in enumerate(nuclei_of.items(), 2):
        for well in (f"{row}{column:02}" for row in "BCD"):
            rows.append(f"{well},{condition}")
            for name in (f"{well}_s{site}" for site in (1, 2)):
                ovals = [nucleus(point) for point in scatter(nuclei + rng.randint(-3, 3), 22)]
                save(f"plate/{name}", ovals, 4.5 if name == "C03_s2" else 0.7)
    Path("map.csv").write_text("\n".join(rows) + "\n")


def rings() -> None:
    """Cells with a stained membrane, among 12 solid dead ones. `marks/` has the first two's rings."""
    Path("marks").mkdir()
    for name, count in {"a": 36, "b": 30, "c": 10, "d": 25}.items():
        cells = [nucleus(point) for point in scatter(count + 12, 28)]
        hollows = [Oval(at, a - 3, b - 3, turn, -light) for at, a, b, turn, light in cells[:count]]
        save(f"rings/{name}", cells + hollows)
        if name in "ab":
            rows = (f"{x:.0f},{y:.0f}\n" for (x, y), *_ in hollows)
            Path(f"marks/{name}.csv").write_text("x,y\n" + "".join(rows))


def stains() -> None:
    """Two wells of 12 cells, with a file each for nuclei, cell bodies, RNA spots and a marker."""
    for well, (spots, positives) in {"B02": (2, 3), "B03": (6, 9)}.items():
        nuclei = [nucleus(point) for point in scatter(12, 56, margin=42)]
        rna = [
            Oval((x + 16 * math.cos(angle), y + 16 * math.sin(angle)), 1.8, 1.8, 0, 900)
            for (x, y), _, _, turn, _ in nuclei
            for angle in (turn + math.tau * at / spots for at in range(spots))
        ]
        marker = [
            oval._replace(brightness=oval.brightness * (1 if at < positives else 0.05))
            for at, oval in enumerate(nuclei)
        ]
        save(f"stains/{well}_w1", nuclei)
        save(f"stains/{well}_w2", [Oval(it.centre, 34, 25, it.turn, 400) for it in nuclei], 1.5)
        save(f"stains/{well}_w3", rna)
        save(f"stains/{well}_w4", marker)


def movie() -> None:
    """One well, every hour for a day. Its eight nuclei wander, and each divides every 16 hours."""
    cells = [
        (
            Oval(point, 9.5 * 2 ** (at / 15), 7.5 * 2 ** (at / 15), at, rng.uniform(700, 1500)),
            2 * at,
        )
        for at, point in enumerate(scatter(8, 75, margin=55))
    ]
    for hour in range(25):
        save(f"movie/B02_{hour:02}h", [oval for oval, _ in cells])
        before, cells = cells, []
        for oval, age in before:
            x, y = (value + rng.gauss(0, 1.5) for value in oval.centre)
            for other, _ in before:  # Neighbours push each other away.
                if 0 < (distance := math.dist(oval.centre, other.centre)) < 44:
                    x += 2 * (oval.centre[0] - other.centre[0]) / distance
                    y += 2 * (oval.centre[1] - other.centre[1]) / distance
            turn = rng.uniform(0, math.pi)
            for side in (-11, 11) if age == 15 else (0,):
                centre = x + side * math.cos(turn), y + side * math.sin(turn)
                size = math.sqrt(0.5) if side else 2 ** (1 / 30)
                grown = Oval(centre, oval.long * size, oval.short * size, *oval[3:])
                cells.append((grown, (age + 1) % 16))


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (plate, rings, stains, movie)}
    chosen = sys.argv[1] if sys.argv[1:] else "plate"
    if chosen not in kinds:
        sys.exit(__doc__)
    if Path(chosen).exists():
        sys.exit(f"{chosen} exists already. Remove it to make its images again.")
    Path(chosen).mkdir()
    kinds[chosen]()
