"""The network: a U-shaped ResNet that answers with a gain and an offset for the texture's logarithmic colours."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.head.texture import canvas
from enface.head.texture.illumination import FLOOR, OPPONENT_FROM_RGB
from training.layers import Residual, layer
from training.precision import half_precision

WIDTHS, DEPTHS = (24, 48, 64, 96, 128), (1, 2, 2, 2, 2)  # at each halving of the canvas


class Logarithm(nn.Module):
    """`illumination.to_log`, for levels (B, 3, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.opponent_from_rgb = nn.Buffer(torch.from_numpy(OPPONENT_FROM_RGB)[:, :, None, None].clone())
        self.rgb_from_opponent = nn.Buffer(torch.from_numpy(OPPONENT_FROM_RGB).inverse()[:, :, None, None])

    def forward(self, levels: Tensor) -> Tensor:
        return functional.conv2d((levels + FLOOR).log(), self.opponent_from_rgb)

    def undone(self, colours: Tensor) -> Tensor:
        return functional.conv2d(colours, self.rgb_from_opponent).clamp(max=6).exp() - FLOOR


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).mean((2, 3), keepdim=True) / (weights.mean((2, 3), keepdim=True) + 1e-6)


def share_in(planes: Tensor, index: int) -> Tensor:
    return planes[:, index : index + 1] / 255


class RestoringNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logarithm = Logarithm()
        self.down = nn.ModuleList(
            nn.Sequential(layer(inputs, width, 2, 4 if level == 0 else 3), Residual(width, depth))
            for level, (inputs, width, depth) in enumerate(zip((canvas.PLANES, *WIDTHS), WIDTHS, DEPTHS, strict=False))
        )
        self.narrow = nn.ModuleList(layer(2 * wide, width, kernel=1) for width, wide in pairwise(WIDTHS))
        self.up = nn.ModuleList(Residual(width, 2) for width in WIDTHS[:-1])
        self.answer = nn.Conv2d(WIDTHS[0], 6 * 4, 3, padding=1)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.bias)

    def body(self, planes: Tensor, *differences: Tensor) -> Tensor:
        """Run the U on how the colours differ from the skin's, so that it never sees the skin's own."""
        head = (share_in(planes, canvas.TURN) > 0).float()
        features = torch.cat([*(2 * each for each in differences), planes[:, canvas.SKIN :] / 128 - 1], 1) * head
        skips = []
        with half_precision(planes.device):
            for block in self.down:
                skips.append(features := block(features))
            for narrow, up, skip in zip(self.narrow[::-1], self.up[::-1], skips[-2::-1], strict=False):
                both_sides = narrow(torch.cat([features, features.flip(3)], 1))
                features = up(skip + functional.interpolate(both_sides, scale_factor=2, mode="bilinear"))
            return self.answer(features).float()

    def forward(self, planes: Tensor) -> Tensor:
        """Planes (B, H, W, PLANES) in levels -> (B, 4, H, W): the gain, and the three offsets."""
        planes = planes.float().permute(0, 3, 1, 2)
        visible, mirrored_visible = (share_in(planes, each) for each in (canvas.VISIBLE, canvas.MIRRORED_VISIBLE))
        skin, pictures = share_in(planes, canvas.SKIN), (canvas.BAKED, canvas.PHOTO, canvas.MIRRORED_PHOTO)
        baked, photo, mirrored = (self.logarithm(planes[:, each]) for each in pictures)
        tone, photo_tone = weighted_mean(baked, skin), weighted_mean(photo, skin * visible)
        baked, photo, mirrored = baked - tone, photo - photo_tone, mirrored - photo_tone
        answer = functional.pixel_shuffle(0.3 * self.body(planes, baked, photo, mirrored), 2)
        gain, of_photo, of_mirrored, brightness, tint = answer.split([1, 1, 1, 1, 2], 1)
        copied = of_photo * visible * photo[:, :1] + of_mirrored * mirrored_visible * mirrored[:, :1]
        saturation = weighted_mean((baked + tone)[:, 1:].abs().sum(1, keepdim=True), skin)
        tint = 0.2 * tint * (4 * saturation).clamp(max=1)  # a grey face stays grey
        return torch.cat([gain, torch.cat([0.5 * brightness + copied, tint], 1) - gain * tone], 1)
