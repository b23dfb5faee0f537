"""The training loop of the networks that find faces, and their export."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from enface.support.arrays import Arrays
from training.checkpoints import Checkpoint
from training.muon import Muon
from training.precision import half_precision

WARM_UP_STEPS, CHECKPOINT_STEPS = 100, 250
DECAY_SHARE = 0.7  # of the run, over which the rate falls to nothing

Losses = Callable[[nn.Module, dict[str, Tensor]], dict[str, Tensor]]


def train(
    network: nn.Module,
    last_layer: str,
    rate: float,
    batch_at: Callable[[int], Arrays],
    losses_of: Losses,
    steps: int,
    path: Path,
) -> None:
    """Minimise the sum of the losses, going on from the checkpoint at `path` if there is one."""
    torch.set_flush_denormal(True)  # sharp heat maps are full of them, and they are slow
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    optimiser = Muon(network.to(device, memory_format=torch.channels_last).train(), last_layer, rate, rate / 4)
    checkpoint = Checkpoint(path, {"network": network, "optimiser": optimiser})
    history, started = [], time.monotonic()
    for step in range(checkpoint.load(device), steps):
        batch = {key: torch.from_numpy(value).to(device) for key, value in batch_at(step).items()}
        with half_precision(device):
            losses = losses_of(network, batch)
        network.zero_grad()
        (parts := torch.stack(list(losses.values()))).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0)
        optimiser.step(min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / DECAY_SHARE))
        history.append(parts.detach())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            means = ", ".join(
                f"{name} {mean:.3f}" for name, mean in zip(losses, torch.stack(history).mean(0), strict=True)
            )
            print(f"step {step + 1}: {means}; {time.monotonic() - started:.0f} s", flush=True)
            checkpoint.save(step + 1)
            history = []


def export(network: nn.Module, shape: tuple[int, ...], axes: dict[str, dict[int, str]], path: Path) -> None:
    """Write a network that takes bytes of this shape. `axes` names its input and outputs, with their free axes."""
    source, *outputs = axes
    torch.onnx.export(
        network.to("cpu", memory_format=torch.contiguous_format).eval(),
        (torch.zeros(shape, dtype=torch.uint8),),
        path,
        input_names=[source],
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,  # the newer exporter writes source paths into the file
    )
