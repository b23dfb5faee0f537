"""Train the feature network on the examples in WORK, into WORK/features.onnx. It resumes if run again."""

import argparse
from pathlib import Path

from enface.faces.parts import PATCH_SIZE
from training.features.batches import Batches
from training.features.losses import feature_losses
from training.features.network import FeatureNetwork
from training.loop import export, train

BATCH = 96
RATE = 0.01

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("work", type=Path)
parser.add_argument("--steps", type=int, default=21_000)
options = parser.parse_args()

batches = Batches(options.work)
network = FeatureNetwork()
checkpoint = options.work / "features.pt"
train(network, "heat", RATE, lambda step: batches(step, BATCH), feature_losses, options.steps, checkpoint)
axes = {name: {0: "batch"} for name in ("patches", "points", "sigma", "gaze", "gaze_sigma")}
export(network, (3, PATCH_SIZE, PATCH_SIZE, 3), axes, options.work / "features.onnx")
