"""Train the detector on the examples in WORK, into WORK/detector.onnx. It resumes if run again."""

import argparse
from pathlib import Path

import torch

from training.detector.batches import SIZE, Batches
from training.detector.network import DetectorNetwork, detector_losses
from training.loop import export, train

BATCH, RATE = 24, 0.012

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("work", type=Path)
parser.add_argument("--steps", type=int, default=36_000)
options = parser.parse_args()

torch.manual_seed(0)
batches, network, checkpoint = Batches(options.work), DetectorNetwork(), options.work / "detector.pt"
train(network, "answer", RATE, lambda step: batches(step, BATCH), detector_losses, options.steps, checkpoint)
axes = {"picture": {0: "batch", 1: "height", 2: "width"}, "cells": {0: "batch", 2: "rows", 3: "columns"}}
export(network, (2, SIZE, SIZE, 3), axes, options.work / "detector.onnx")
