"""Writes the images and the plate map of docs/walkthrough.md, with nothing but Python.

`plate/` gets two sites of twelve wells. A drug thins the nuclei out, and one site is out of focus.
"""

import math
import random
import struct
from pathlib import Path

WIDTH, HEIGHT = 400, 300
NUCLEI_OF = {"control": 48, "low": 36, "medium": 20, "high": 8}
BLURRED = "C03_s2"


def field(nuclei: int, edge: float, rng: random.Random) -> bytes:
    """A 16-bit PGM file of oval nuclei, some of which touch. Their rims are `edge` pixels wide."""
    light = [300.0] * (WIDTH * HEIGHT)
    centres: list[tuple[float, float]] = []
    while len(centres) < nuclei:
        centre = rng.uniform(15, WIDTH - 15), rng.uniform(15, HEIGHT - 15)
        if all(math.dist(centre, other) > 22 for other in centres):
            centres.append(centre)
    for x0, y0 in centres:
        long, short = rng.uniform(11, 14), rng.uniform(8, 11)
        turn, brightness = rng.uniform(0, math.pi), rng.uniform(700, 1500)
        cos, sin, reach = math.cos(turn), math.sin(turn), int(long + 5 * edge)
        for y in range(max(int(y0) - reach, 0), min(int(y0) + reach, HEIGHT)):
            for x in range(max(int(x0) - reach, 0), min(int(x0) + reach, WIDTH)):
                along, across = (x - x0) * cos + (y - y0) * sin, (y - y0) * cos - (x - x0) * sin
                beyond_rim = (math.hypot(along / long, across / short) - 1) * short
                light[y * WIDTH + x] += brightness / (1 + math.exp(beyond_rim / edge))
    values = (round(rng.gauss(mean, math.sqrt(mean))) for mean in light)
    return f"P5 {WIDTH} {HEIGHT} 65535\n".encode() + struct.pack(f">{len(light)}H", *values)


def main() -> None:
    rng, rows = random.Random(1), ["well,condition"]
    Path("plate").mkdir()
    for column, (condition, nuclei) in enumerate(NUCLEI_OF.items(), 2):
        for well in (f"{row}{column:02}" for row in "BCD"):
            rows.append(f"{well},{condition}")
            for name in (f"{well}_s{site}" for site in (1, 2)):
                image = field(nuclei + rng.randint(-3, 3), 4.5 if name == BLURRED else 0.7, rng)
                Path("plate", f"{name}.pgm").write_bytes(image)
    Path("map.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
