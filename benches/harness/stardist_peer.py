"""Prints the rate of StarDist's network alone, in PyTorch with 16-bit floats and a CUDA graph.

    python3 stardist_peer.py HEIGHT WIDTH SECONDS

The network has the shape of StarDist's `2D_versatile_fluo`, with random weights. The frame is already
on the device, and the polygons are not made, so StarDist itself is slower than this.
"""

import sys
import time
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional


@cache
def weights(outputs: int, inputs: int, side: int) -> tuple[Tensor, Tensor]:
    weight = torch.randn(outputs, inputs, side, side) / side / inputs**0.5
    weight = weight.to("cuda", torch.half, memory_format=torch.channels_last)
    return weight, weight.new_zeros(outputs)


def layers(planes: Tensor, *widths: int) -> Tensor:
    for width in widths:
        planes = functional.conv2d(planes, *weights(width, planes.shape[1], 3), padding=1).relu_()
    return planes


def network(frame: Tensor) -> tuple[Tensor, Tensor]:
    """Each place's probability and its 32 rays, on a grid of two pixels."""
    planes, skips = functional.max_pool2d(layers(frame, 32, 32), 2), []
    for width in (32, 64, 128):
        skips.append(layers(planes, width, width))
        planes = functional.max_pool2d(skips[-1], 2)
    planes = layers(planes, 256, 128)
    for widths in ((128, 64), (64, 32), (32, 32)):
        doubled = functional.interpolate(planes, scale_factor=2)
        planes = layers(torch.cat([doubled, skips.pop()], 1), *widths)
    features = layers(planes, 128)
    odds, rays = (functional.conv2d(features, *weights(it, 128, 1)) for it in (1, 32))
    return odds.sigmoid(), rays


def main() -> None:
    height, width, seconds = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    torch.backends.cudnn.benchmark = True
    frame = torch.rand(1, 1, height, width).to(
        "cuda", torch.half, memory_format=torch.channels_last
    )
    network(frame)  # cuDNN chooses its kernels, which it cannot do within a graph.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(frame)
    start, done = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        for _ in range(10):
            graph.replay()
        torch.cuda.synchronize()
        done += 10
    print(done / elapsed)


if __name__ == "__main__":
    main()
