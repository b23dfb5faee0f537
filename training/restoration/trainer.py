"""The training loop."""

import time
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from enface.head.texture import canvas
from training.checkpoints import Checkpoint
from training.loop import export
from training.muon import Muon
from training.precision import half_precision
from training.restoration.batches import Batches
from training.restoration.examples import KNOWN, TRUTH
from training.restoration.losses import Critic, Features, Likeness
from training.restoration.network import RestoringNetwork, share_in, weighted_mean
from training.restoration.warps import through_a_warp

BATCH = 8
# The rates never fall, since at low ones the network learns the people by heart. Its running mean is what ships.
MATRIX_RATE, OTHER_RATE, CRITIC_RATE = 0.005, 0.00125, 0.001
WARM_UP_STEPS, CHECKPOINT_STEPS, AVERAGED_STEPS = 40, 250, 600
DISTANCE_WEIGHT, CRITIC_WEIGHT = 0.25, 0.1
# VGG-16 takes most of each step, so it sees only the face, and small.
JUDGED, JUDGED_SCALE = np.s_[:, :, 24:184, 20:140], 0.6


class Trainer:
    def __init__(self, vgg: Path, checkpoint: Path, seed: int) -> None:
        torch.manual_seed(seed)
        torch.backends.cudnn.benchmark = True
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network, self._features, self._critic = (
            each.to(self.device, memory_format=torch.channels_last)
            for each in (RestoringNetwork(), Features(vgg), Critic())
        )
        self._likeness, averaging = Likeness(), get_ema_multi_avg_fn(1 - 1 / AVERAGED_STEPS)
        self._average = AveragedModel(self._network, None, None, averaging, True)
        self._optimiser = Muon(self._network, "answer", MATRIX_RATE, OTHER_RATE)
        self._critic_adam = torch.optim.Adam(self._critic.parameters(), CRITIC_RATE, (0.0, 0.99), fused=True)
        parts = {"network": self._network, "average": self._average, "optimiser": self._optimiser}
        parts |= {"critic": self._critic, "critic's optimiser": self._critic_adam}
        self._checkpoint = Checkpoint(checkpoint, parts)
        self.step = self._checkpoint.load(self.device)
        torch.manual_seed(seed + self.step)

    def train(self, batches: Batches, until: int) -> None:
        losses, started = [], time.monotonic()
        while self.step < until:
            self.step += 1
            losses.append(self._learn(batches(BATCH), min(self.step / WARM_UP_STEPS, 1)))
            if self.step % CHECKPOINT_STEPS == 0 or self.step == until:
                means = ", ".join(f"{each:.3f}" for each in torch.stack(losses).mean(0))
                print(f"step {self.step}: {means}, {time.monotonic() - started:.0f} s", flush=True)
                self._checkpoint.save(self.step)
                losses = []

    def _learn(self, batch: Tensor, share: float) -> Tensor:
        """Take one step, and return the parts of the loss."""
        ours, truth, weights, pixel_loss = self._pictures(batch)
        with half_precision(self.device):
            our_features, true_features = self._features(ours), self._features(truth)
        distance, disagreement = self._likeness(our_features, true_features, weights)
        self._teach_the_critic(our_features, true_features)
        with half_precision(self.device):
            verdicts = self._critic.requires_grad_(False)(our_features)
        criticism = torch.stack([functional.softplus(-each).mean() for each in verdicts]).mean()
        loss = DISTANCE_WEIGHT * distance + disagreement + pixel_loss + CRITIC_WEIGHT * criticism
        self._network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 5.0)
        self._optimiser.step(share)
        self._average.update_parameters(self._network)
        return torch.stack([distance, disagreement, pixel_loss]).detach()

    def _teach_the_critic(self, our_features: list[Tensor], true_features: list[Tensor]) -> None:
        self._critic.requires_grad_(True).zero_grad()
        with half_precision(self.device):
            both = [torch.cat([our.detach(), true]) for our, true in zip(our_features, true_features, strict=True)]
            verdicts = [each.chunk(2) for each in self._critic(both)]
        sum(functional.softplus(torch.cat([restored, -true])).mean() for restored, true in verdicts).backward()
        self._critic_adam.step()

    def _pictures(self, batch: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the restored and the true faces in levels, where they count, and their distance in pixels."""
        logarithm = self._network.logarithm
        baked, truth = logarithm(batch[:, canvas.BAKED]), logarithm(batch[:, TRUTH])
        skin, reach, known = (share_in(batch, each) for each in (canvas.SKIN, canvas.REACH, KNOWN))
        truth = truth + weighted_mean(baked - truth, skin * known)  # the skin keeps the side view's colour
        answer = through_a_warp(self._network, batch[:, : canvas.PLANES])
        change, wanted, weights = answer[:, :1] * baked + answer[:, 1:], truth - baked, reach * known
        pixel_loss = ((change - wanted).abs() * weights + 0.3 * change.abs() * reach * (1 - known)).mean()
        head = (reach > 0) | (batch[:, canvas.TURN : canvas.TURN + 1] > 0)
        exposure = (5.0 - weighted_mean(baked, skin)[:, :1]).clamp(-0.3, 1) * baked.new_tensor([1, 0, 0])[:, None, None]

        def picture(difference: Tensor) -> Tensor:
            levels = logarithm.undone((baked + exposure + weights * difference)[JUDGED]).where(head[JUDGED], 200)
            small = functional.interpolate(levels, scale_factor=JUDGED_SCALE, mode="bilinear")
            return small.contiguous(memory_format=torch.channels_last)

        return picture(change), picture(wanted), weights[JUDGED], pixel_loss

    def export(self, path: Path) -> None:
        """Write the running mean as ONNX, with its large weights in 16 bits."""
        export(
            self._average.module, (1, canvas.HEIGHT, canvas.WIDTH, canvas.PLANES), {"planes": {}, "change": {}}, path
        )
        for weights in (model := onnx.load(path)).graph.initializer:
            if weights.data_type == onnx.TensorProto.FLOAT and np.prod(weights.dims) > 1000:
                name, values = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
                weights.CopyFrom(onnx.numpy_helper.from_array(values, f"{name}.half"))
                model.graph.node.insert(
                    0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
                )
        onnx.save(model, path)
