"""Train the landmark network on the examples in WORK, into WORK/landmarks.onnx. It resumes if run again."""

import argparse
from pathlib import Path

import torch

from enface.faces.framing import PATCH_SIZE
from enface.models.generic_head import generic_head
from training.landmarks.batches import Batches
from training.landmarks.losses import landmark_losses
from training.landmarks.network import LandmarkNetwork
from training.loop import export, train

BATCH, RATE = 48, 0.008

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("work", type=Path)
parser.add_argument("teacher", type=Path, help="the landmark network whose weights it starts from")
parser.add_argument("--steps", type=int, default=28_000)
options = parser.parse_args()

batches, network = Batches(options.work), LandmarkNetwork(len(generic_head().dense))
network.start_from(options.teacher, torch.from_numpy(batches(0, 256)["patch"]))
checkpoint = options.work / "landmarks.pt"
train(network, "heat", RATE, lambda step: batches(step, BATCH), landmark_losses, options.steps, checkpoint)
axes = {name: {0: "batch"} for name in ("patches", "points", "sigma", "face_logit")}
export(network, (2, PATCH_SIZE, PATCH_SIZE, 3), axes, options.work / "landmarks.onnx")
