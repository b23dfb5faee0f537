"""How near a restored face is to the true one. No face network has a say: the features are ImageNet's VGG-16."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

VGG_BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21))  # the places of the convolutions in its makers' file
VGG_WIDTHS = (64, 128, 256, 512)
IMAGENET_MEAN, IMAGENET_SPREAD = (123.7, 116.3, 103.5), 57.6


class Features(nn.Module):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        saved = load_file(weights)
        self.blocks = nn.ModuleList()
        for places in VGG_BLOCKS:
            self.blocks.append(block := nn.Sequential(*[nn.MaxPool2d(2)] if self.blocks else []))
            for index in places:
                weight, bias = (saved[f"features.{index}.{name}"] for name in ("weight", "bias"))
                block.extend([convolution := nn.Conv2d(*weight.shape[1::-1], 3, padding=1), nn.ReLU(inplace=True)])
                convolution.load_state_dict({"weight": weight, "bias": bias})
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None])
        self.requires_grad_(False)

    def forward(self, levels: Tensor) -> list[Tensor]:
        """Return the features of the last three blocks, each at about length 1 at each place."""
        features, maps = (levels - self.mean) / IMAGENET_SPREAD, []
        for block in self.blocks:
            maps.append(features := block(features))
        return [each * (each.square().sum(1, keepdim=True) + 1e-2).rsqrt().to(each.dtype) for each in maps[1:]]


class Likeness(nn.Module):
    """Distance alone is least for a face near the mean. So what sets a face off from the mean must agree too."""

    def __init__(self) -> None:
        super().__init__()
        self._means: dict[int, Tensor] = {}

    def forward(self, ours: list[Tensor], true: list[Tensor], weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the squared distance, and one minus the correlation about the mean face."""
        distances, correlations = [], []
        for level, (our, truth) in enumerate(zip(ours, true, strict=True)):
            weight = functional.adaptive_avg_pool2d(weights, our.shape[2:])
            batch_mean = truth.mean(0, keepdim=True, dtype=torch.float32)
            mean = self._means.setdefault(level, batch_mean).lerp_(batch_mean, 0.01).to(our.dtype)
            our, truth = our - mean, truth - mean
            product, our_square, true_square = (
                (each.sum(1, keepdim=True, dtype=torch.float32) * weight).sum((1, 2, 3)) + 1e-3
                for each in (our * truth, our * our, truth * truth)
            )
            distances.append((our_square + true_square - 2 * product).sum() / weight.sum())
            correlations.append((product / (our_square * true_square).sqrt()).mean())
        return torch.stack(distances).mean(), 1 - torch.stack(correlations).mean()


class Critic(nn.Module):
    """Tells true faces from restored ones by their features (Sauer and others, 2021), which keeps them sharp."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            nn.Sequential(
                spectral_norm(nn.Conv2d(width, 96, 2, 2)),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(96, 96, 3, padding=1)),
                nn.LeakyReLU(0.2),
                nn.Conv2d(96, 1, 3, padding=1),
            )
            for width in VGG_WIDTHS[1:]
        )

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [head(10 * each).float() for head, each in zip(self.heads, features, strict=True)]
