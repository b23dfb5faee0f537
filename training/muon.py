"""The Muon optimiser (Jordan and others, 2024), with which convolutions learn from fewer samples than with Adam."""

from collections.abc import Sequence

import torch
from torch import Tensor


@torch.no_grad()
def muon_step(matrices: Sequence[Tensor], momenta: Sequence[Tensor], rate: float) -> None:
    for matrix, momentum in zip(matrices, momenta, strict=True):
        assert matrix.grad is not None
        momentum.lerp_(matrix.grad, 0.07)
        direction = _orthogonalised(matrix.grad.lerp(momentum, 0.93).flatten(1))
        matrix.mul_(1 - 0.02 * rate).sub_(direction.view(matrix.shape), alpha=rate)


def _orthogonalised(gradient: Tensor) -> Tensor:
    """Newton–Schulz steps that bring every singular value near 1."""
    matrix = (gradient / (gradient.norm() + 1e-12)).to(torch.bfloat16 if gradient.is_cuda else torch.float32)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()
