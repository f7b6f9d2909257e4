"""Draws latency by percentile as an SVG, on an axis that stretches the tail."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

WIDTH, HEIGHT = 640, 320
LEFT, RIGHT, TOP, BOTTOM = 70, 615, 60, 275
# The axis ends at the percentile with this many nines: 99.9.
NINES = 3
COLORS = ["#009e73", "#d55e00", "#0072b2"]


def latency_svg(title: str, latencies_us: Mapping[str, Sequence[float]]) -> str:
    nines = np.linspace(0, NINES, 121)
    curves = {name: np.quantile(each, 1 - 0.1**nines) for name, each in latencies_us.items()}
    highest = max(float(curve[-1]) for curve in curves.values())
    decade = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if 5 * decade * factor >= highest)
    steps = math.ceil(highest / step)

    def x_of(nines: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * nines / NINES, 1)

    def y_of(latency: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * latency / (steps * step), 1)

    size = f'viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        f'<text x="{LEFT}" y="22" font-size="14" font-weight="bold">{title}</text>',
        text((LEFT + RIGHT) / 2, HEIGHT - 8, "share of frames", "middle"),
    ]
    for latency in (step * number for number in range(steps + 1)):
        parts.append(f'<path d="M{LEFT} {y_of(latency)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y_of(latency) + 4, f"{latency:,g} µs", "end"))
    for percent in (0, 50, 90, 99, 99.9):
        x = x_of(-math.log10(1 - percent / 100))
        parts.append(f'<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(text(x, BOTTOM + 18, f"{percent}%", "middle"))
    for number, (name, curve) in enumerate(curves.items()):
        stroke = f'fill="none" stroke="{COLORS[number]}" stroke-width="2"'
        points = " ".join(f"{x_of(x)},{y_of(y)}" for x, y in zip(nines, curve, strict=True))
        key_x = LEFT + 180 * number
        parts.append(f'<polyline points="{points}" {stroke}/>')
        parts += [f'<path d="M{key_x} 42h20" {stroke}/>', text(key_x + 26, 46, name, "start")]
    return "\n".join([*parts, "</svg>", ""])


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>'
