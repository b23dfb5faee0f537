"""Batches of examples, varied so that a few people's photos stand for many."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from enface.arrays import Pixels
from enface.head import canvas
from training.restoration.examples import TRUTH
from training.restoration.network import share_in, weighted_mean

GREY_SHARE = 0.08
COLOURS = (canvas.BAKED, canvas.PHOTO, canvas.MIRRORED_PHOTO, TRUTH)


@dataclass(frozen=True)
class Variety:
    real_share: float
    mixed: Callable[[Tensor, Tensor], Tensor]  # canvases are aligned, so a mix of two at one angle is a third person
    warp_pixels: float


class Batches:
    def __init__(self, work: Path, device: torch.device, seed: int) -> None:
        self._device, self._random = device, np.random.default_rng(seed)
        self._real, self._drawn = (np.load(work / f"{name}.npy", mmap_mode="r") for name in ("real", "drawn"))
        self._by_turn = np.argsort(self._real[:, canvas.HEIGHT // 2, canvas.WIDTH // 2, canvas.TURN])

    def __call__(self, size: int, variety: Variety) -> Tensor:
        """Return (B, planes, H, W) in levels."""
        count, total = self._random.binomial(size, variety.real_share), len(self._real)
        places = self._random.integers(total, size=count)
        nearby = np.clip(places + self._random.integers(-total // 5, total // 5, count), 0, total - 1)
        real = variety.mixed(*(self._tensor(self._real[self._by_turn[each]]) for each in (places, nearby)))
        drawn = self._tensor(self._drawn[self._random.integers(len(self._drawn), size=size - count)])
        return _recoloured(_warped(torch.cat([real, drawn]), variety.warp_pixels))

    def _tensor(self, examples: Pixels) -> Tensor:
        return torch.from_numpy(examples).to(self._device).float().permute(0, 3, 1, 2)


def blended(first: Tensor, second: Tensor) -> Tensor:
    """Return half of the examples with a little of another all over."""
    share, chance = torch.rand(2, len(first), 1, 1, 1, device=first.device)
    return first.lerp(second, 0.5 * share * (chance < 0.5))


def patched(first: Tensor, second: Tensor) -> Tensor:
    """Return most examples with whole features of another, so that knowing who it is no longer helps."""
    ours, theirs = (weighted_mean(each[:, canvas.BAKED], share_in(each, canvas.SKIN)) + 1 for each in (first, second))
    tinted = second.clone()
    for each in COLOURS:
        tinted[:, each] *= ours / theirs
    noise = torch.randn(len(first), 1, 6, 4, device=first.device)
    share = (2.1 * functional.interpolate(noise + noise.flip(3), first.shape[2:], mode="bicubic")).sigmoid()
    return first.lerp(tinted, share * (torch.rand(len(first), 1, 1, 1, device=first.device) < 0.8))


def _warped(batch: Tensor, pixels: float) -> Tensor:
    """Return the examples with their features moved a little, the same way on both sides."""
    shifts = torch.randn(len(batch), 2, 7, 6, device=batch.device) * pixels / canvas.WIDTH
    shifts = torch.stack([shifts[:, 0] - shifts[:, 0].flip(2), shifts[:, 1] + shifts[:, 1].flip(2)], 1) * 2**0.5
    shifts = functional.interpolate(shifts, batch.shape[2:], mode="bicubic").permute(0, 2, 3, 1)
    grid = functional.affine_grid(torch.eye(2, 3, device=batch.device)[None], [1, *batch.shape[1:]], False)
    return functional.grid_sample(batch, grid + shifts, padding_mode="border", align_corners=False)


def _recoloured(batch: Tensor) -> Tensor:
    gamma, gain, tint = (torch.randn(len(batch), planes, 1, 1, device=batch.device) for planes in (1, 1, 3))
    grey = (torch.rand_like(gain) < GREY_SHARE).float()
    for each in COLOURS:
        colours = 160 * (batch[:, each] / 160) ** (0.15 * gamma).exp() * (0.15 * gain - 0.1 + 0.04 * tint).exp()
        batch[:, each] = colours.lerp(colours.mean(1, keepdim=True), grey).clamp(max=255)
    return batch
