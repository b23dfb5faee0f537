"""Restoring the front of a face that was only seen from the side. training/README.md describes the network."""

from dataclasses import replace
from functools import cache

import numpy as np

from enface.head.fitting.overlay import Overlay
from enface.head.texture.baking import Texture
from enface.head.texture.canvas import BAKED, SKIN, Canvas, planes_of
from enface.head.texture.illumination import from_log, to_log
from enface.head.texture.layout import GRID, resized
from enface.imaging.warps import blurred
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED
from enface.support.arrays import Floats, Pixels, ramp

RISING_YAWS = (20.0, 75.0)  # where the network starts, and where it has its full strength
REDRAWN = (0.08, 0.2)  # local changes in log brightness: under the first a feature counts as seen, over the second not


def restored(texture: Texture, reference: Overlay, vertices: Floats) -> Texture:
    """Return the texture after the network's gain and offset, which keep detail that is finer than their canvas."""
    if (strength := np.float32(ramp(np.abs(reference.view.pose.yaw), *RISING_YAWS))) == 0:
        return texture
    canvas = Canvas.facing(reference, vertices)
    planes = planes_of(canvas, texture, reference)
    answer = strength * _network()(planes[None])[0][0]
    terms = canvas.unwrapped(_keeping_the_skin(answer.transpose(1, 2, 0), planes), len(texture.pixels))
    colours = to_log(texture.pixels)
    change = terms[:, :, :1] * colours + terms[:, :, 1:]
    brightening = resized(change[:, :, 0], GRID)
    redrawn = blurred(np.abs(brightening - blurred(brightening, 5.0)), 1.0)
    seen = texture.seen * resized(1 - ramp(redrawn, *REDRAWN), len(texture.seen))
    return replace(texture, pixels=from_log(colours + change), seen=seen)


def _keeping_the_skin(terms: Floats, planes: Pixels) -> Floats:
    """Shift the offsets so that most skin keeps its colour. The network keeps the mean, which sunglasses pull down."""
    skin = planes[:, :, SKIN] > 127
    change = terms[skin, :1] * to_log(planes[:, :, BAKED])[skin] + terms[skin, 1:]
    return terms - np.array([0, *np.median(change, axis=0)], np.float32)


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork((TRAINED / "restoration.onnx").read_bytes(), "cpu")
