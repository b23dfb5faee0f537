"""What the feature network is trained to minimise."""

import torch
from torch import Tensor, nn

# Among the network's points: the upper lid's and the upper lip's inner ones, and those that face them.
UPPER = [1, 2, 25, 26, 27]
LOWER = [5, 4, 31, 30, 29]
GAP_WEIGHT = 1.0
GAZE_WEIGHT = 7.0


def feature_losses(network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the parts of the loss. The gaps between lids and between lips count apart, since they matter most."""
    points, sigma, gaze, gaze_sigma = network(batch["patch"])
    weights = batch["weights"]
    offsets = points - batch["points"]
    distances = _length(offsets, 0.1)
    gap_errors = _length(offsets[:, UPPER] - offsets[:, LOWER], 0.1)
    gaze_errors = _length(gaze - batch["gaze"], 0.01)
    return {
        "placing": _mean(distances, weights),
        "gaps": GAP_WEIGHT * _mean(gap_errors, weights[:, UPPER]),
        "gaze": GAZE_WEIGHT * _mean(gaze_errors, batch["gaze_weight"]),
        "sigma": 0.1 * _mean(_surprise(distances, sigma), weights),
        "gaze sigma": 0.05 * _mean(_surprise(gaze_errors, gaze_sigma), batch["gaze_weight"]),
    }


def _length(vectors: Tensor, softness: float) -> Tensor:
    return (vectors.square().sum(dim=-1) + softness**2).sqrt()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1)


def _surprise(distances: Tensor, sigma: Tensor) -> Tensor:
    """Student's negative log-likelihood in two dimensions, with 8 degrees of freedom. It trains the sigmas alone."""
    return 2 * sigma.log() + 5 * torch.log1p(distances.detach().square() / (8 * sigma.square()))
