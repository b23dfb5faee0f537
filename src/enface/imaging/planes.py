"""A picture's samples as its file holds them, so that a copy can be altered without converting the rest of it."""

from collections.abc import Callable
from dataclasses import dataclass

from enface.support.arrays import Array


@dataclass(frozen=True)
class Plane:
    """All of a photo's channels, or one of a video frame's."""

    samples: Array  # (H, W) or (H, W, C): an upright view that writes through to the picture
    shown_size: tuple[int, int]  # the upright picture's. A video's colours have fewer samples than that.
    grey: int | tuple[int, ...]
    bits: int = 8
    is_chroma: bool = False  # one of a video's two planes of colour


Alter = Callable[[Plane], None]
