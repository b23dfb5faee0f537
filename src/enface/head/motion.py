"""How a head moved in a clip."""

from dataclasses import dataclass

from enface.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Motion:
    """A head's point p lies at `rotations[n] @ p + positions[n]` in the camera's frame, at `times[n]`."""

    times: Floats  # (N,) seconds, rising
    rotations: Floats  # (N, 3, 3)
    positions: Floats  # (N, 3) mm
    weights: Floats  # (N, 51) of the named expressions, from 0 to 1
