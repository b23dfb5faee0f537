"""The Muon optimiser (Jordan and others, 2024), with which convolutions learn from fewer samples than with Adam."""

from typing import Any

import torch
from torch import Tensor, nn

from training.precision import has_bfloat16


class Muon:
    """Muon for a network's convolutions, and AdamW for its last layer and the rest."""

    def __init__(self, network: nn.Module, last_layer: str, matrix_rate: float, other_rate: float) -> None:
        named = dict(network.named_parameters())
        inner = [name for name, value in named.items() if value.ndim == 4 and name.split(".")[0] != last_layer]
        self._matrices = [named.pop(name) for name in inner]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._adam = torch.optim.AdamW(named.values(), other_rate, (0.9, 0.98), weight_decay=0.01, fused=True)
        self._matrix_rate, self._other_rate = matrix_rate, other_rate

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Take a step at a share of the full rates."""
        self._adam.param_groups[0]["lr"], rate = self._other_rate * share, self._matrix_rate * share
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.07)
            direction = _orthogonalised(matrix.grad.lerp(momentum, 0.93).flatten(1))
            matrix.mul_(1 - 0.02 * rate).sub_(direction.view(matrix.shape), alpha=rate)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._adam.load_state_dict(saved["adam"])
        self._momenta = saved["momenta"]


def _orthogonalised(gradient: Tensor) -> Tensor:
    """Newton–Schulz steps that bring every singular value near 1."""
    matrix = (gradient / (gradient.norm() + 1e-12)).to(
        torch.bfloat16 if has_bfloat16(gradient.device) else torch.float32
    )
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()
