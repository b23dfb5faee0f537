"""The head's expressions under ARKit's names, which other tools can drive as they are.

ICT-FaceKit has a mode for each of them but `tongueOut`. It splits `browInnerUp` and `cheekPuff` into halves.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from enface.models.generic_head import generic_head
from enface.support.arrays import Floats

UNSIDED = ("browInnerUp", "cheekPuff")
EYE_TURN_DEGREES = 30.0  # of an eyeball, at a weight of 1


def _arkit_name(mode: str) -> str:
    if mode.startswith(UNSIDED):
        return mode.partition("_")[0]
    return mode.replace("_L", "Left").replace("_R", "Right")


@cache
def expression_names() -> tuple[str, ...]:
    """Return the 51 names, in the order of the rig's morph targets."""
    return tuple(dict.fromkeys(map(_arkit_name, generic_head().expression_names)))


@cache
def _modes_of_names() -> Floats:
    """Return (51, 53): 1 where a mode is a part of a named expression."""
    of_modes = [_arkit_name(mode) for mode in generic_head().expression_names]
    return np.array([[name == each for each in of_modes] for name in expression_names()], np.float32)


def named_weights(mode_weights: Floats) -> dict[str, float]:
    """Return the weights of the 53 modes by name. Two halves give their mean."""
    members = _modes_of_names()
    return dict(zip(expression_names(), (members @ mode_weights / members.sum(axis=1)).tolist(), strict=True))


def morph_targets(modes: Floats) -> Floats:
    """Return the offsets (51, V, 3) of the named expressions, from those of the modes (53, V, 3)."""
    return np.tensordot(_modes_of_names(), modes, 1)


def offsets_of(expression: Mapping[str, float], targets: Floats) -> Floats:
    """Return how far (V, 3) an expression moves the vertices that have these morph targets."""
    weights = np.array([expression.get(name, 0.0) for name in expression_names()], np.float32)
    return np.tensordot(weights, targets, 1)
