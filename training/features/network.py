"""The network: a small U-shaped ResNet. Heat maps give the points, and the whole patch gives the gaze."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.faces.parts import EYE_OUTPUTS, PATCH_SIZE
from training.features.cutouts import OUTPUT_POINTS
from training.layers import Residual, layer

STRIDE = 8
IRIS = EYE_OUTPUTS.stop - 1


class FeatureNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(3, 32, 4, 6), Residual(32, 1), layer(32, 64, 2), Residual(64, 1))
        self.coarse = nn.Sequential(layer(64, 96, 2), Residual(96, 2))
        self.whole = nn.Sequential(layer(96, 128, 2), nn.Flatten(), nn.Linear(128 * 4, 192), nn.ReLU())
        self.coarse_to_fine = layer(96, 64, kernel=1)
        self.whole_to_fine = nn.Linear(192, 64)
        self.merge = Residual(64, 1)
        self.heat = nn.Conv2d(64, OUTPUT_POINTS, 1)
        self.local = nn.Parameter(torch.zeros(OUTPUT_POINTS, 64, 3))  # a shift in x and y, and a term of sigma
        self.doubt = nn.Linear(192, OUTPUT_POINTS)
        self.gaze = nn.Sequential(nn.Linear(192 + 64, 128), nn.ReLU(), nn.Linear(128, 4))
        cells = torch.arange(PATCH_SIZE // STRIDE) * STRIDE + (STRIDE - 1) / 2
        self.cells = nn.Buffer(torch.cartesian_prod(cells, cells).flip(1))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """(B, 64, 64, 3) bytes -> points (B, K, 2) and sigmas (B, K) in pixels, the gaze (B, 3) and its sigma (B,)."""
        fine = self.fine(_normalised(patches).permute(0, 3, 1, 2))
        coarse = self.coarse(fine)
        whole = self.whole(coarse)
        context = functional.interpolate(self.coarse_to_fine(coarse), scale_factor=2)
        fine = self.merge(fine + context + self.whole_to_fine(whole)[:, :, None, None])
        heat = self.heat(fine).flatten(2).float().softmax(dim=2)
        at_points = heat @ fine.flatten(2).transpose(1, 2)
        local = torch.einsum("bkc,kco->bko", at_points, self.local).float()
        with torch.autocast(patches.device.type, enabled=False):  # positions need more digits than bfloat16 has
            whole = whole.float()
            points = heat @ self.cells + local[:, :, :2]
            sigma = 0.1 + functional.softplus(0.3 * (local[:, :, 2] + self.doubt(whole)) + 0.5)
            gaze = self.gaze(torch.cat([whole, at_points[:, IRIS].float()], 1))
            direction = functional.normalize(0.3 * gaze[:, :3] - torch.eye(3, device=gaze.device)[2], dim=1)
            return points, sigma, direction, 0.02 + 0.1 * functional.softplus(0.3 * gaze[:, 3])


def _normalised(patches: Tensor) -> Tensor:
    """Give each patch the same brightness and about the same contrast, judged by a sample of its pixels."""
    some = patches[:, 8:-8:3, 8:-8:3].float()
    mean = some.mean(dim=(1, 2), keepdim=True)
    spread = (some - mean).abs().mean(dim=(1, 2, 3), keepdim=True)
    return patches.float().sub_(mean).div_(spread + 4)
