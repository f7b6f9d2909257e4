"""The losses, and the steps that lessen them."""

import math
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from batches import Batch
from integer import FULL_DEPTH, PIXEL
from muon import Muon
from network import MIDDLE, OUTPUT_UNIT, SIZE_OCTAVE, SIZE_ORIGIN, SIZE_STEP, Network

# The size network has the easier task, and takes one step in so many.
SIZE_EVERY = 4


def inside_loss(found: Tensor, wanted: Tensor) -> Tensor:
    odds = (found - MIDDLE) / OUTPUT_UNIT
    return functional.binary_cross_entropy_with_logits(odds, wanted, reduction="none")


def phantom_loss(found: Tensor, batch: Batch) -> Tensor:
    """One wrong pixel in millions spoils an empty frame, and a mean would hardly notice it."""
    worst = (found.amax((1, 2)) - MIDDLE) / OUTPUT_UNIT
    return (functional.softplus(worst + 1) * (batch.inside.amax((1, 2)) == 0)).mean()


def cells_loss(found: Tensor, batch: Batch) -> Tensor:
    depth = found[:, 1] / FULL_DEPTH
    # The integer network cuts off what is below 0.
    depth = torch.where(batch.depth > 0, depth, depth.relu())
    depth_loss = functional.smooth_l1_loss(depth, batch.depth, reduction="none", beta=0.5)
    each = inside_loss(found[:, 0], batch.inside) + 12 * depth_loss
    # A mistake costs a sparse field more of its count than a full one.
    sparseness = (0.2 / (batch.inside.mean((1, 2), keepdim=True) + 0.04)).sqrt()
    return (each * batch.weight**1.6 * sparseness).mean() + 0.015 * phantom_loss(found[:, 0], batch)


def size_loss(found: Tensor, batch: Batch) -> Tensor:
    cell = batch.inside.shape[-1] // found.shape[-1]
    inside, size, seen = (
        functional.avg_pool2d(it, cell) for it in (batch.inside, batch.size, batch.weight.sign())
    )
    octaves = size / inside.clamp(min=0.01) - math.log2(SIZE_ORIGIN * PIXEL / SIZE_STEP)
    # The smallest nuclei fill no cell of the output, and must vote all the same.
    inside = (inside * (1 + (1.5 - octaves).clamp(0, 1.5))).clamp(max=1)
    error = functional.smooth_l1_loss(
        found[:, 1] / SIZE_OCTAVE, octaves, reduction="none", beta=0.1
    )
    # A sparse field needs its size as much as a full one.
    votes = inside * seen
    votes = votes / (votes.mean((1, 2), keepdim=True) + 0.005)
    each = inside_loss(found[:, 0], inside) * (2 * seen + 0.2 * votes) + error * votes
    return each.mean() + 0.03 * phantom_loss(found[:, 0], batch)


class Learner:
    """Trains one network. On a GPU it has a stream of its own, since it cannot fill the device."""

    def __init__(
        self,
        network: Network,
        draws: list[Callable[[], Batch]],
        loss: Callable[[Tensor, Batch], Tensor],
        device: torch.device,
    ) -> None:
        self.network, self.draws, self.loss = network.to(device), draws, loss
        for weight in (it.weight for it in network.convolutions):
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        self.is_on_gpu = device.type == "cuda"
        self.rate, self.mean_loss = torch.zeros((), device=device), torch.zeros((), device=device)
        inner = [it.weight for it in network.convolutions[1:-1]]
        others = [it for it in network.parameters() if all(it is not weight for weight in inner)]
        self.muon = Muon(inner, self.rate)
        self.adam = torch.optim.Adam(others, self.rate, (0.9, 0.99), capturable=self.is_on_gpu)
        self.graph: torch.cuda.CUDAGraph | None = None

    def compute(self) -> None:
        batches = [draw() for draw in self.draws]
        with torch.autocast("cuda", torch.bfloat16, self.is_on_gpu, cache_enabled=False):
            found = [self.network(batch.pixels) for batch in batches]
        loss = torch.stack([self.loss(*it) for it in zip(found, batches)]).mean()
        self.network.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        self.muon.step()
        self.adam.step()
        self.mean_loss.lerp_(loss.detach(), 0.01)

    def capture(self) -> None:
        """Launching so many small kernels one by one takes longer than running them."""
        self.stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            for _ in range(3):
                self.compute()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream):
            self.compute()
        self.graph = graph

    def step(self, rate: float) -> None:
        if self.graph is None:
            self.rate.fill_(rate)
            self.compute()
            return
        with torch.cuda.stream(self.stream):
            self.rate.fill_(rate)
            self.graph.replay()


def learn(cells: Learner, size: Learner, seconds: float, top_rate: float) -> None:
    if cells.is_on_gpu:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
        cells.capture()
        size.capture()
    start, steps, reports = time.monotonic(), 0, 1
    while (done := (time.monotonic() - start) / seconds) < 1:
        rate = top_rate * min(done / 0.02, 1, (1 - done) / 0.7)
        cells.step(rate)
        if steps % SIZE_EVERY == 0:
            size.step(rate)
        steps += 1
        if cells.is_on_gpu and steps % 16 == 0:
            torch.cuda.synchronize()
        if done >= reports / 10:
            # The running means start from 0.
            losses = [
                it.mean_loss.item() / (1 - 0.99**count)
                for it, count in ((cells, steps), (size, -(-steps // SIZE_EVERY)))
            ]
            print(f"{done:4.0%}: {steps} steps, loss {losses[0]:.4f}, of size {losses[1]:.4f}")
            reports += 1
    if cells.is_on_gpu:
        torch.cuda.synchronize()
    print(f"{steps} steps in all")
