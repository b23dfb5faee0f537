"""The training loop, the loss and the export to ONNX."""

import copy
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from enface.faces.framing import PATCH_SIZE
from enface.models.generic_head import generic_head
from training.checkpoints import Checkpoint
from training.landmarks.augment import Batches
from training.landmarks.network import LandmarkNetwork
from training.muon import Muon

BATCH = 48
MATRIX_RATE, OTHER_RATE = 0.012, 0.003
WARM_UP_STEPS = 100
DECAY_SHARE = 0.7  # of a cycle, over which the rate falls to nothing
CHECKPOINT_STEPS = 250


class Trainer:
    def __init__(self, checkpoint: Path, cycle_steps: int, seed: int) -> None:
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)  # sharp heat maps are full of them, and they are slow
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = LandmarkNetwork(len(generic_head().dense))
        self._network.to(self._device, memory_format=torch.channels_last)
        self._optimiser = Muon(self._network, "heat", MATRIX_RATE, OTHER_RATE)
        self._checkpoint = Checkpoint(checkpoint, {"network": self._network, "optimiser": self._optimiser})
        self._cycle_steps, self.step = cycle_steps, self._checkpoint.load(self._device)

    def train(self, batches: Batches, until: int) -> None:
        errors, started = [], time.monotonic()
        while self.step < until:
            batch = {
                key: torch.from_numpy(value).to(self._device) for key, value in batches.batch(self.step, BATCH).items()
            }
            with torch.autocast(self._device.type, torch.bfloat16):
                outputs = self._network(batch["patch"])
            loss, error = landmark_loss(*outputs, batch)
            self._network.zero_grad()
            loss.backward()
            self._update()
            self.step += 1
            errors.append(error)
            if self.step % CHECKPOINT_STEPS == 0 or self.step == until:
                rate = len(errors) * BATCH / (time.monotonic() - started)
                print(f"step {self.step}: {sum(errors) / len(errors):.3f} px, {rate:.0f} images/s", flush=True)
                self._checkpoint.save(self.step)
                errors, started = [], time.monotonic()

    def _update(self) -> None:
        step = self.step % self._cycle_steps
        share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / self._cycle_steps) / DECAY_SHARE)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 10.0)
        self._optimiser.step(share)

    def export(self, path: Path) -> None:
        network = copy.deepcopy(self._network).to("cpu", memory_format=torch.contiguous_format).eval()
        names = ["patches", "points", "sigma", "face_logit"]
        torch.onnx.export(
            network,
            (torch.zeros(2, PATCH_SIZE, PATCH_SIZE, 3, dtype=torch.uint8),),
            path,
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={name: {0: "batch"} for name in names},
            dynamo=False,  # the newer exporter writes source paths into the file
        )


def landmark_loss(points: Tensor, sigma: Tensor, logit: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, float]:
    """The loss, and the mean error of the inner 51 points.

    The log-likelihood (Student's, with 8 degrees of freedom) trains the sigmas alone. Left to train the
    points too, it gives up on the hard ones.
    """
    faces = batch["is_face"] > 0
    offset, sigma, label_sigma = (points - batch["points"])[faces], sigma[faces], batch["sigma"][faces]
    squared = offset[:, :, :2].square().sum(dim=2)
    distance = (squared + 0.01).sqrt()
    placing = (distance / (label_sigma * (sigma.detach() + 0.5).sqrt())).mean()
    variance = sigma.square() + (0.5 * label_sigma).square()
    likelihood = (variance.log() + 5 * (squared.detach() / (8 * variance)).log1p()).mean()
    depth = functional.smooth_l1_loss(offset[:, :, 2], torch.zeros_like(squared))
    face = functional.binary_cross_entropy_with_logits(logit, batch["is_face"])
    return placing + 0.2 * likelihood + 0.25 * depth + face, float(distance.detach()[:, 17:68].mean())
