"""Momentum whose steps are made orthogonal, which trains small networks faster than Adam does."""

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.95, 0.04


class Muon:
    """Holds the layers as one stack of matrices, padded with zeros, to need few kernels."""

    def __init__(self, weights: list[Tensor], rate: Tensor) -> None:
        self.weights, self.rate = weights, rate
        rows, columns = max(len(it) for it in weights), max(it[0].numel() for it in weights)
        self.gradients = torch.zeros(len(weights), rows, columns, device=rate.device)
        self.momentum = torch.zeros_like(self.gradients)

    def parts(self, stack: Tensor) -> list[Tensor]:
        return [
            matrix[: len(weight), : weight[0].numel()].view(weight.shape)
            for matrix, weight in zip(stack, self.weights)
        ]

    @torch.no_grad()
    def step(self) -> None:
        for part, weight in zip(self.parts(self.gradients), self.weights):
            assert weight.grad is not None
            part.copy_(weight.grad)
        self.momentum.lerp_(self.gradients, 1 - MOMENTUM)
        steps = self.gradients.lerp(self.momentum, MOMENTUM)
        steps = steps / (steps.square().sum((1, 2), keepdim=True).sqrt() + 1e-12)
        # This Newton-Schulz iteration brings all singular values close to 1.
        for _ in range(5):
            square = steps @ steps.mT
            factor = square.baddbmm(square, square, beta=-4.775, alpha=2.0315)
            steps = steps.baddbmm(factor, steps, beta=3.4445)
        kept = 1 - DECAY * self.rate
        for part, weight in zip(self.parts(steps * self.rate), self.weights):
            # The scale gives the steps the size of Adam's, so that both can share a rate.
            weight.mul_(kept).sub_(part, alpha=0.2 * max(len(weight), weight[0].numel()) ** 0.5)
