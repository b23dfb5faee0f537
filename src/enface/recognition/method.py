"""What a recognition method provides: embeddings of faces, and how alike a probe and a person are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from enface.arrays import Floats
from enface.faces.face import Face
from enface.head.mblpe import fit_faces
from enface.json_lines import MethodName


@dataclass(frozen=True, eq=False)
class Enrolment:
    """All that any method may build a person's template from."""

    faces: Sequence[Face]
    head: Floats  # (68, 3), from MBLPE

    @classmethod
    def of(cls, faces: Sequence[Face]) -> "Enrolment":
        """Fit the head, and round it as a gallery stores it, so that a rebuilt template is the same."""
        return cls(faces, fit_faces(faces).points.astype(np.float32).astype(np.float64))


@dataclass(frozen=True, eq=False)
class Description:
    """What a method measures of a person."""

    embeddings: Floats  # (photos, D) unit vectors
    rendered: Floats | float = 0.0  # (D,): what views of their 3D head add to the mean of those
    details: Floats = field(default_factory=lambda: np.zeros(0))  # flat, for the method's own `comparer`


@dataclass(frozen=True, eq=False)
class Template:
    """A person as one model sees them."""

    keys: Floats  # (rows, D + terms): the person as a whole, and then each photo if there are several
    details: Floats

    def packed(self) -> Floats:
        return np.concatenate([self.keys.shape, self.keys.ravel(), self.details], dtype=np.float32)

    @classmethod
    def unpacked(cls, numbers: Floats) -> "Template":
        rows, width = map(int, numbers[:2])
        return cls(numbers[2 : 2 + rows * width].reshape(rows, width), numbers[2 + rows * width :])


# From a probe's face and embedding to its similarity with each row of each template, on the scale of a cosine.
Comparer = Callable[[Face, Floats], Floats]


class Method(Protocol):
    name: MethodName
    family: str  # names the file of the normalisation and the tail that were fitted to these embeddings
    fingerprint: str  # changes with anything that alters the embeddings or the descriptions
    size: int  # D

    def embed(self, face: Face) -> Floats:
        """Return a unit vector (D,)."""

    def describe(self, person: Enrolment) -> Description: ...

    def comparer(self, templates: Sequence[Template]) -> Comparer: ...


def cosine_comparer(templates: Sequence[Template], size: int) -> Comparer:
    embeddings = np.vstack([template.keys[:, :size] for template in templates])
    return lambda _, embedding: embeddings @ embedding
