"""The network: a U-shaped ResNet that answers with a gain and an offset for the texture's logarithmic colours."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.head import canvas
from enface.head.illumination import FLOOR, OPPONENT_FROM_RGB
from training.layers import Residual, layer
from training.precision import half_precision

DEPTHS = (1, 2, 2, 2, 2)  # at each halving of the canvas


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


class CanvasNetwork(nn.Module):
    """The U, which both networks of the canvas share. It climbs back to the `finest` halving."""

    def __init__(self, widths: tuple[int, ...], finest: int, outputs: int) -> None:
        super().__init__()
        self.logarithm = Logarithm()
        self.down = nn.ModuleList(
            nn.Sequential(layer(inputs, width, 2, 4 if level == 0 else 3), Residual(width, depth))
            for level, (inputs, width, depth) in enumerate(zip((canvas.PLANES, *widths), widths, DEPTHS, strict=False))
        )
        self.narrow = nn.ModuleList(layer(2 * wide, width, kernel=1) for width, wide in pairwise(widths[finest:]))
        self.up = nn.ModuleList(Residual(width, 2) for width in widths[finest:-1])
        self.answer = nn.Conv2d(widths[finest], outputs, 3, padding=1)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.bias)

    def colours(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the skin's colour, and how the texture, the photo and its mirror image differ from theirs."""
        skin, visible = share_in(planes, canvas.SKIN), share_in(planes, canvas.VISIBLE)
        baked, photo, mirrored = (
            self.logarithm(planes[:, each]) for each in (canvas.BAKED, canvas.PHOTO, canvas.MIRRORED_PHOTO)
        )
        tone, photo_tone = weighted_mean(baked, skin), weighted_mean(photo, skin * visible)
        return tone, baked - tone, photo - photo_tone, mirrored - photo_tone

    def body(self, planes: Tensor, *differences: Tensor) -> Tensor:
        """It sees how colours differ from the skin's, and never the skin's own."""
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


class RestoringNetwork(CanvasNetwork):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths, 0, 6 * 4)

    def forward(self, planes: Tensor) -> Tensor:
        """Planes (B, H, W, PLANES) in levels -> (B, 4, H, W): the gain, and the three offsets."""
        planes = planes.float().permute(0, 3, 1, 2)
        visible, mirrored_visible = (share_in(planes, each) for each in (canvas.VISIBLE, canvas.MIRRORED_VISIBLE))
        tone, baked, photo, mirrored = self.colours(planes)
        answer = functional.pixel_shuffle(0.3 * self.body(planes, baked, photo, mirrored), 2)
        gain, of_photo, of_mirrored, brightness, tint = answer.split([1, 1, 1, 1, 2], 1)
        copied = of_photo * visible * photo[:, :1] + of_mirrored * mirrored_visible * mirrored[:, :1]
        saturation = weighted_mean((baked + tone)[:, 1:].abs().sum(1, keepdim=True), share_in(planes, canvas.SKIN))
        tint = 0.2 * tint * (4 * saturation).clamp(max=1)  # a grey face stays grey
        return torch.cat([gain, torch.cat([0.5 * brightness + copied, tint], 1) - gain * tone], 1)
