"""Prints a valid model file of a few kilobytes. It has no checksum, which any change would break."""

import json
import math
import struct
import sys

header: dict[str, object] = {"__metadata__": {"format": "fluocount-model", "version": "2"}}
data = bytearray()


def add(name: str, dtype: str, shape: list[int], pattern: list[int]) -> None:
    """Adds a tensor that is filled with repeats of the pattern."""
    count, start = math.prod(shape), len(data)
    code = {"I32": "i", "I8": "b", "U8": "B"}[dtype]
    data.extend(struct.pack(f"<{count}{code}", *(pattern * count)[:count]))
    header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, len(data)]}


for network in "cells", "size":
    # The second layer halves the resolution, and the third adds the first one's output.
    add(f"{network}.layers", "I32", [3, 2], [1, -1, 2, -1, 1, 0])
    for index, shape in enumerate([[16, 1, 1, 4], [16, 3, 3, 16], [8, 1, 1, 16]]):
        add(f"{network}.{index}.weight", "I8", shape, [3, -1, 2])
        add(f"{network}.{index}.bias", "I32", shape[:1], [5])
        add(f"{network}.{index}.multiplier", "I32", shape[:1], [1 << 18])
add("curve", "U8", [1024], [level // 8 for level in range(1024)])
add("size.diameters", "U8", [128], [20])
for name in "cells.diameter", "size.step":
    add(name, "I32", [1], [32])
for name in "seed", "prominence", "share", "area", "area_share", "confidence":
    add(f"split.{name}", "I32", [1], [10])

text = json.dumps(header, separators=(",", ":")).encode()
sys.stdout.buffer.write(struct.pack("<Q", len(text)) + text + data)
