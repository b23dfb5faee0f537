"""What the two papers' methods share."""

from abc import abstractmethod
from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from enface.errors import BadArgumentError
from enface.faces.face import Face
from enface.faces.occlusion import occlusion_of
from enface.head.reconstruction import Head
from enface.recognition.method import Method
from enface.support.arguments import wrong_type
from enface.support.arrays import Floats


class Paper(Method):
    """One paper's recogniser, head and frontal view, under some settings."""

    default: ClassVar[Any]  # the settings that enface uses, and that the thresholds were fitted under
    printed: ClassVar[Any]

    def __init__(self, settings: Any = None) -> None:
        if not isinstance(settings, type(self.default) | None):
            raise wrong_type("the settings", f"{self.name}'s Settings", settings)
        self.settings = settings or self.default

    @property
    def label(self) -> str:
        """The name, with the settings that differ from the default ones."""
        if self.settings == self.printed:
            return f"{self.name} as printed"
        changed = (f"{key}={value}" for key, value in vars(self.settings).items() if value != vars(self.default)[key])
        return ", ".join([self.name, *changed])

    @abstractmethod
    def head(self, faces: Sequence[Face]) -> Head: ...

    def portrait(self, faces: Sequence[Face], yaw: float, pitch: float, size: int) -> Image.Image:
        return self.head(faces).render(yaw, pitch, size)

    def conditions(self, face: Face) -> Floats:
        """Count a face in a mask or sunglasses as wholly poor, since two of those match in their pixels."""
        return np.maximum(super().conditions(face), np.array([0, occlusion_of(face).max()], np.float32))


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Refuse a setting that is outside its range, or is a fraction where the range is of whole numbers."""
    for key, (low, high) in ranges.items():
        value, kind = getattr(settings, key), int if isinstance(low, int) else Real
        if not (isinstance(value, kind) and low <= float(value) <= high):
            raise BadArgumentError(f"{key} must be a {'whole ' * (kind is int)}number from {low} to {high}")
