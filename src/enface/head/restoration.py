"""Restoring the front of a face that was only seen from the side. docs/restoration.md describes the networks."""

from dataclasses import replace
from functools import cache

import numpy as np

from enface.arrays import Floats, Pixels, ramp
from enface.head.canvas import BAKED, SKIN, Canvas, planes_of
from enface.head.illumination import from_log, to_log
from enface.head.layout import GRID, resized
from enface.head.overlay import Overlay
from enface.head.texture import Texture
from enface.imaging.warps import blurred
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED

WIDE_YAWS = (20.0, 75.0)  # where that network starts, and where it has its full strength
THREE_QUARTER_YAWS, THREE_QUARTER_STRENGTH = ((20.0, 32.0), (68.0, 45.0)), 0.5  # where it rises, and where it falls
REDRAWN = (0.08, 0.2)  # a change in log brightness, beyond new light, that leaves a feature as seen, and that doesn't


def restored(texture: Texture, reference: Overlay, vertices: Floats) -> Texture:
    """Return the texture after the networks' gain and offset, which keep detail that is finer than their canvas."""
    strengths = {name: each for name, each in _strengths(reference.view.pose.yaw).items() if each > 0}
    if not strengths:
        return texture
    canvas = Canvas.facing(reference, vertices)
    planes = planes_of(canvas, texture, reference)
    answer = np.sum([np.float32(each) * _network(name)(planes[None])[0][0] for name, each in strengths.items()], axis=0)
    terms = canvas.unwrapped(_keeping_the_skin(answer.transpose(1, 2, 0), planes), len(texture.pixels))
    colours = to_log(texture.pixels)
    change = terms[:, :, :1] * colours + terms[:, :, 1:]
    brightening = resized(change[:, :, 0], GRID)
    redrawn = blurred(np.abs(brightening - blurred(brightening, 5.0)), 1.0)
    seen = texture.seen * resized(1 - ramp(redrawn, *REDRAWN), len(texture.seen))
    return replace(texture, pixels=from_log(colours + change), seen=seen)


def _strengths(yaw: float) -> dict[str, float]:
    """Return each network's share. The more a photo shows, the less is guessed, and two guesses err less than one."""
    turn, (rising, falling) = np.abs(yaw), THREE_QUARTER_YAWS
    three_quarter = THREE_QUARTER_STRENGTH * ramp(turn, *rising) * ramp(turn, *falling)
    return {"wide": float(ramp(turn, *WIDE_YAWS)), "three-quarter": float(three_quarter)}


def _keeping_the_skin(terms: Floats, planes: Pixels) -> Floats:
    """Shift the offsets so that most skin keeps its colour. The network keeps the mean, which sunglasses pull down."""
    skin = planes[:, :, SKIN] > 127
    change = terms[skin, :1] * to_log(planes[:, :, BAKED])[skin] + terms[skin, 1:]
    return terms - np.array([0, *np.median(change, axis=0)], np.float32)


@cache
def _network(name: str) -> OnnxNetwork:
    return OnnxNetwork((TRAINED / f"restoration-{name}.onnx").read_bytes(), "cpu")
