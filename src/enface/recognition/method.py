"""What a recognition method provides: embeddings of faces, and how alike a probe and a person are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from enface.faces.face import Face
from enface.recognition.normalisation import TERMS, conditions_of
from enface.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Template:
    """A person as one model sees them."""

    keys: Floats  # (rows, D + TERMS): the person as a whole, and then each photo if there are several
    details: Floats  # flat, for the method's own `comparer`

    def packed(self) -> Floats:
        return np.concatenate([self.keys.shape, self.keys.ravel(), self.details], dtype=np.float32)

    @classmethod
    def unpacked(cls, numbers: Floats) -> "Template":
        rows, width = map(int, numbers[:2])
        return cls(numbers[2 : 2 + rows * width].reshape(rows, width), numbers[2 + rows * width :])


# From a probe's face and embedding to its similarity with each row of each template, on the scale of a cosine.
Comparer = Callable[[Face, Floats], Floats]


class Method(ABC):
    """A way to compare faces. `embed` is all that a subclass needs, and embeddings are then compared by cosine."""

    name = "own method"
    family = ""  # names the file of the normalisation and the thresholds that were fitted to these embeddings
    fingerprint = ""  # changes with anything that alters the templates
    size = 1  # of an embedding. Only a method with a fitted normalisation has to say

    @property
    def label(self) -> str:
        """What an evaluation calls this method."""
        return str(self.name)

    @abstractmethod
    def embed(self, face: Face) -> Floats:
        """Return a vector (D,) for a face."""

    def glance(self, face: Face) -> Floats | None:
        """Return a rougher vector in less time, if there is one for this face. It does where the answer is plain."""
        return None

    def enroll(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        """Return the embeddings (photos, D) of one person's faces, and their template's `details`."""
        return np.array([self.embed(face) for face in faces]), np.zeros(0)

    def comparer(self, templates: Sequence[Template]) -> Comparer:
        embeddings = np.vstack([template.keys[:, :-TERMS] for template in templates])
        return lambda _, embedding: embeddings @ embedding

    def conditions(self, face: Face) -> Floats:
        return conditions_of(face)
