"""Batches of examples, varied so that a few people's photos stand for many."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from enface.head.texture import canvas
from enface.head.texture.illumination import FLOOR
from enface.support.arrays import Pixels
from training.restoration.examples import KNOWN, TRUTH
from training.restoration.network import share_in, weighted_mean

REAL_SHARE, GREY_SHARE = 0.65, 0.08
COLOURS = (canvas.BAKED, canvas.PHOTO, canvas.MIRRORED_PHOTO, TRUTH)


class Batches:
    def __init__(self, work: Path, device: torch.device, seed: int) -> None:
        self._device, self._random = device, np.random.default_rng(seed)
        self._real, self._drawn = (np.load(work / f"{name}.npy", mmap_mode="r") for name in ("real", "drawn"))
        self._by_turn = np.argsort(self._real[:, canvas.HEIGHT // 2, canvas.WIDTH // 2, canvas.TURN])

    def __call__(self, size: int) -> Tensor:
        """Return (B, planes, H, W) in levels. Canvases are aligned, so a mix of faces at one angle is a new person."""
        count, total = self._random.binomial(size, REAL_SHARE), len(self._by_turn)
        nearby = self._random.integers(total, size=count) + self._random.integers(-total // 10, total // 10, (4, count))
        folded = total - 1 - np.abs(total - 1 - np.abs(nearby))
        first, second, third, fourth = (self._tensor(self._real[self._by_turn[each]]) for each in folded)
        real = _with_difference(_patched(first, second), third, fourth)
        drawn = self._tensor(self._drawn[self._random.integers(len(self._drawn), size=size - count)])
        return _recoloured(torch.cat([real, drawn]))

    def _tensor(self, examples: Pixels) -> Tensor:
        return torch.from_numpy(examples).to(self._device).float().permute(0, 3, 1, 2)


def _patched(first: Tensor, second: Tensor) -> Tensor:
    """Return most examples with whole features of another, so that knowing who it is no longer helps."""
    tinted, tint = second.clone(), _tone(first) / _tone(second)
    for each in COLOURS:
        tinted[:, each] *= tint
    share = (3 * _symmetric_noise(first)).sigmoid()
    return first.lerp(tinted, share * (torch.rand(len(first), 1, 1, 1, device=first.device) < 0.8))


def _with_difference(batch: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Add some of what sets two other faces apart. Mixing alone would make every face more average."""
    known = [share_in(each, canvas.REACH) * share_in(each, KNOWN) for each in (first, second)]
    share = (
        0.3 * _symmetric_noise(batch).clamp(-1.5, 1.5) * functional.avg_pool2d(known[0].minimum(known[1]), 7, 1, 3) ** 3
    )
    tint = _tone(second) / _tone(first)
    for each in COLOURS:
        difference = (tint * (first[:, each] + FLOOR) / (second[:, each] + FLOOR)).log()
        batch[:, each] = ((batch[:, each] + FLOOR) * (share * difference).exp() - FLOOR).clamp(0, 255)
    return batch


def _tone(batch: Tensor) -> Tensor:
    return weighted_mean(batch[:, canvas.BAKED], share_in(batch, canvas.SKIN)) + FLOOR


def _symmetric_noise(batch: Tensor) -> Tensor:
    """Return (B, 1, H, W) with a spread of about 1, in patches the size of a nose or an eye."""
    noise = torch.randn(len(batch), 1, 6, 4, device=batch.device)
    return functional.interpolate((noise + noise.flip(3)) / 2**0.5, batch.shape[2:], mode="bicubic")


def _recoloured(batch: Tensor) -> Tensor:
    gamma, gain, tint = (torch.randn(len(batch), planes, 1, 1, device=batch.device) for planes in (1, 1, 3))
    grey = (torch.rand_like(gain) < GREY_SHARE).float()
    for each in COLOURS:
        colours = 160 * (batch[:, each] / 160) ** (0.15 * gamma).exp() * (0.15 * gain - 0.1 + 0.04 * tint).exp()
        batch[:, each] = colours.lerp(colours.mean(1, keepdim=True), grey).clamp(max=255)
    return batch
