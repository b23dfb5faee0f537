"""The network, its loss and its training loop."""

import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from enface.head import canvas
from enface.head.correction import STRIDE
from training.checkpoints import Checkpoint
from training.muon import Muon
from training.restoration.batches import recoloured
from training.restoration.network import CanvasNetwork, share_in

WIDTHS = (32, 48, 80, 128, 160)
BATCH, MATRIX_RATE, OTHER_RATE = 16, 0.008, 0.002
WARM_UP_STEPS, CHECKPOINT_STEPS = 30, 250
DECAY_SHARE = 0.6  # of the run, over which the rate falls to nothing
SLOPE_WEIGHT, MISPLACEMENT_WEIGHT = 2.0, 1.6
MAX_SLOPE = 1.5


class CorrectingNetwork(CanvasNetwork):
    def __init__(self) -> None:
        super().__init__(WIDTHS, 1, 5)

    def forward(self, planes: Tensor) -> Tensor:
        """Planes (B, H, W, PLANES) in levels -> (B, 5, H / 4, W / 4) mm: x and y in the photo, and x, y and z."""
        planes = planes.float().permute(0, 3, 1, 2)
        return self.body(planes, *self.colours(planes)[1:])


class Trainer:
    def __init__(self, work: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = CorrectingNetwork().to(self._device, memory_format=torch.channels_last)
        self._optimiser = Muon(self.network, "answer", MATRIX_RATE, OTHER_RATE)
        self._checkpoint = Checkpoint(work / "checkpoint.pt", {"network": self.network, "optimiser": self._optimiser})
        self.step = self._checkpoint.load(self._device)
        self._random = np.random.default_rng(seed + self.step)
        self._planes, self._offsets = (
            [example for path in sorted(work.glob(f"{name}-*.npy")) for example in np.load(path, mmap_mode="r")]
            for name in ("planes", "offsets")
        )

    def train(self, until: int) -> None:
        losses, started = [], time.monotonic()
        while self.step < until:
            planes, offsets = self._batch()
            loss = correction_loss(self.network(planes.permute(0, 2, 3, 1)) - offsets, planes)
            losses.append(loss.detach())
            self.network.zero_grad()
            loss.backward()
            self._optimiser.step(min((self.step + 1) / WARM_UP_STEPS, 1, (1 - self.step / until) / DECAY_SHARE))
            self.step += 1
            if self.step % CHECKPOINT_STEPS == 0 or self.step == until:
                print(
                    f"step {self.step}: {torch.stack(losses).mean():.3f}, {time.monotonic() - started:.0f} s",
                    flush=True,
                )
                self._checkpoint.save(self.step)
                losses = []

    def _batch(self) -> tuple[Tensor, Tensor]:
        chosen = self._random.integers(len(self._planes), size=BATCH)
        planes, offsets = (
            torch.from_numpy(np.stack([examples[each] for each in chosen])).to(self._device).permute(0, 3, 1, 2)
            for examples in (self._planes, self._offsets)
        )
        return recoloured(planes.contiguous().float(), (canvas.BAKED, canvas.PHOTO, canvas.MIRRORED_PHOTO)), offsets


def correction_loss(errors: Tensor, planes: Tensor) -> Tensor:
    """Count the errors, their slopes, and how far they misplace the photo on the head.

    A point that slides along the surface in both the photo and the head misplaces nothing.
    """
    cells = functional.avg_pool2d(planes[:, canvas.SKIN :], STRIDE)
    reach, visible, turn = (share_in(cells, each - canvas.SKIN) for each in (canvas.REACH, canvas.VISIBLE, canvas.TURN))
    yaw, weights = torch.deg2rad(canvas.FULL_TURN_DEGREES * turn), reach**2
    normal_x, normal_y, normal_z = (cells[:, -3:] / 127.5 - 1).split(1, 1)
    slope_x, slope_y = (
        (each / -normal_z.clamp(max=-0.1)).clamp(-MAX_SLOPE, MAX_SLOPE) for each in (normal_x, normal_y)
    )
    photo_x, photo_y, head_x, head_y, _ = errors.split(1, 1)
    slid_x = yaw.cos() * head_x - yaw.sin() * (slope_x * head_x + slope_y * head_y)
    misplacement = torch.cat([photo_x - slid_x, photo_y - head_y], 1)
    plain = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none")
    slopes = (errors.diff(dim=2).abs() * weights[:, :, 1:]).mean() + (
        errors.diff(dim=3).abs() * weights[..., 1:]
    ).mean()
    return (
        (plain * weights).mean()
        + SLOPE_WEIGHT * slopes
        + MISPLACEMENT_WEIGHT * (misplacement.abs() * weights * visible).mean()
    )
