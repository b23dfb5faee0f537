"""Where a picture lies in the photo that it was cut or shrunk from."""

from dataclasses import dataclass

import numpy as np

from enface.support.arrays import Floats


@dataclass(frozen=True)
class Region:
    size: tuple[int, int]  # the picture's width and height
    photo_size: tuple[int, int]  # the upright photo's
    corner: tuple[float, float] = (0.0, 0.0)  # the picture's top left corner, from the photo's
    step: tuple[float, float] = (1.0, 1.0)  # the photo's pixels for each of the picture's, across and down

    @classmethod
    def whole(cls, width: int, height: int) -> "Region":
        return cls((width, height), (width, height))

    def to_photo(self, points: Floats) -> Floats:
        """Map points (..., 2) from the picture's pixels to the photo's."""
        mapped: Floats = (points + 0.5) * self.step + self.corner - 0.5
        return mapped

    def from_photo(self, points: Floats) -> Floats:
        mapped: Floats = (points + 0.5 - np.array(self.corner)) / self.step - 0.5
        return mapped

    def part(self, left: int, top: int, right: int, bottom: int, size: tuple[int, int]) -> "Region":
        """Return the region of a picture that is cut from this one, and resized to `size`."""
        (x, y), (across, down) = self.corner, self.step
        step = (across * (right - left) / size[0], down * (bottom - top) / size[1])
        return Region(size, self.photo_size, (x + left * across, y + top * down), step)
