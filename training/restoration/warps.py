"""Showing the network faces whose features are moved, so that it must follow them and can't draw them by place."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.head.texture import canvas

WARP_PIXELS = 2.5


def through_a_warp(network: nn.Module, planes: Tensor) -> Tensor:
    """Return the answer for warped planes (B, PLANES, H, W), warped back.

    The loss asks what sets a face off from the mean. On warped faces that would be the warp, and not the person.
    """
    shifts = torch.randn(len(planes), 2, 7, 6, device=planes.device) * WARP_PIXELS / canvas.WIDTH
    shifts = torch.stack([shifts[:, 0] - shifts[:, 0].flip(2), shifts[:, 1] + shifts[:, 1].flip(2)], 1) * 2**0.5
    shifts = functional.interpolate(shifts, planes.shape[2:], mode="bicubic")
    unmoved = functional.affine_grid(torch.eye(2, 3).to(planes).expand(len(planes), 2, 3), [*planes.shape], False)
    back = unmoved
    for _ in range(5):
        back = unmoved - _sampled(shifts, back, "bilinear").permute(0, 2, 3, 1)
    warped = _sampled(planes, unmoved + shifts.permute(0, 2, 3, 1), "bicubic").clamp(0, 255)
    return _sampled(network(warped.permute(0, 2, 3, 1)), back, "bilinear")


def _sampled(planes: Tensor, places: Tensor, mode: str) -> Tensor:
    return functional.grid_sample(planes.contiguous(), places, mode, "border", align_corners=False)
