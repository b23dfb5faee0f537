"""Learned descriptors of a face, and the chips that they are given."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Floats, Pixels
from enface.errors import BadModelError, MissingModelError
from enface.geometry.alignment import Similarity
from enface.geometry.pose import Pose
from enface.imaging.warps import cut_patch
from enface.models.dlib_resnet import CHIP_SIZE, to_onnx
from enface.models.fetch import file_sha256, obtain
from enface.models.folders import cache_folder, write_to_cache
from enface.models.generic_head import generic_head
from enface.models.manifest import DESCRIPTOR
from enface.models.runtime import OnnxNetwork

DLIB_POINTS = [36, 39, 42, 45, 33]  # the eyes' corners and the base of the nose
PROFILE_POINTS = [19, 24, 48, 54, 57, 8]  # brows, mouth and chin
# From the front these put the generic head's five points where dlib's own chips have them.
CHIP_PIXELS_PER_MM, CHIP_CENTRE_MM = 0.848, (0.0, -4.2, -3.0)
# dlib's network knows a profile best with the nose near the middle, and a little enlarged.
PROFILE_FORWARD_MM, PROFILE_ZOOM = 23.0, 0.17
BLACK_LEVEL, LEVEL_RANGE, MAX_GAIN = 20, 190, 3.0
CHIPS_AT_ONCE = 16  # more would only take more memory
ARCFACE_SIZE = 112
ARCFACE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


def dlib_chip(pixels: Pixels, points: Floats, pose: Pose) -> Pixels:
    """Align on the generic head at the same pose, which keeps its meaning where the eye distance vanishes."""
    turned = math.sin(math.radians(min(abs(pose.yaw), 90))) ** 2
    centred = generic_head().points - CHIP_CENTRE_MM + np.array([0, 0, PROFILE_FORWARD_MM * turned])
    zoom = CHIP_PIXELS_PER_MM * (1 + PROFILE_ZOOM * turned)
    template = centred @ Pose(pose.yaw, pose.pitch).rotation[:2].T * zoom + (CHIP_SIZE - 1) / 2
    weights = np.zeros(68)
    weights[DLIB_POINTS], weights[PROFILE_POINTS] = 1, turned / 2
    return _levelled(cut_patch(pixels, Similarity.fit(template, points, weights).matrix, (CHIP_SIZE, CHIP_SIZE)))


def _levelled(chip: Pixels) -> Pixels:
    """Stretch the face's levels over a usual range, so that haze and exposure count for less."""
    middle = chip[35:125:2, 35:115:2]
    counted = np.bincount(middle.ravel(), minlength=256).cumsum()
    darkest, brightest = counted.searchsorted([0.01 * middle.size, 0.99 * middle.size]).tolist()
    gain = min(LEVEL_RANGE / (brightest - darkest + 1), MAX_GAIN)
    return np.asarray(cv2.addWeighted(chip, gain, chip, 0, BLACK_LEVEL - gain * darkest), np.uint8)


class DlibDescriptor:
    """Chips (B, 150, 150, 3) -> (B, 128). dlib's file is converted once, into the cache."""

    def __init__(self) -> None:
        source, name = obtain(DESCRIPTOR), f"dlib-resnet-{DESCRIPTOR.sha256[:12]}.onnx"
        if not (cache_folder() / name).exists():
            write_to_cache(name, to_onnx(source.read_bytes()))
        self._network = OnnxNetwork(cache_folder() / name)

    def __call__(self, chips: Sequence[Pixels] | Pixels) -> Floats:
        batches = (np.array(chips[first : first + CHIPS_AT_ONCE]) for first in range(0, len(chips), CHIPS_AT_ONCE))
        return np.array([row for batch in batches for row in self._network(batch)[0]])


class ArcFaceDescriptor:
    """A user's ONNX file that takes RGB (B, 3, 112, 112), aligned on ArcFace's five points."""

    def __init__(self, path: Path) -> None:
        import onnx

        if not path.is_file():
            raise MissingModelError(f"there is no descriptor file at {path}")
        self.sha256, self._network = file_sha256(path), OnnxNetwork(path)
        try:
            # Files from MXNet scale their own input. The others expect it from −1 to 1.
            self._scales_itself = {"Sub", "Mul"} <= {node.op_type for node in onnx.load(path).graph.node[:3]}
            self._run(np.zeros((1, ARCFACE_SIZE, ARCFACE_SIZE, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise BadModelError(f"{path} is not an ONNX network that takes (batch, 3, 112, 112) floats") from error

    def __call__(self, pixels: Pixels, points: Floats) -> Floats:
        five = np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])
        chip = cut_patch(pixels, Similarity.fit(five, ARCFACE_POINTS).inverse.matrix, (ARCFACE_SIZE, ARCFACE_SIZE))
        return self._run(chip[None]).ravel()

    def _run(self, chips: Pixels) -> Floats:
        planes = chips.transpose(0, 3, 1, 2).astype(np.float32)
        return self._network(planes if self._scales_itself else planes / np.float32(127.5) - 1)[0]
