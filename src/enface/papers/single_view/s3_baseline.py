"""The paper's baseline: Turk and Pentland's eigenfaces, on upright crops with no alignment."""

from collections.abc import Sequence

import numpy as np

from enface.faces.face import Face
from enface.recognition.method import Comparer, Method, Template
from enface.support.arrays import Floats


class PlainEigenfaces(Method):
    """The eigenfaces of the gallery, which has one photo of each person, and the nearest neighbour."""

    name = "plain eigenfaces"

    def embed(self, face: Face) -> Floats:
        return np.ravel(face.upright_crop(size=64, share=0.75).mean(axis=2))

    def enroll(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        return (pixels := self.embed(faces[0]))[None], pixels

    def comparer(self, templates: Sequence[Template]) -> Comparer:
        known = np.array([template.details for template in templates])
        eigenfaces = np.linalg.svd(known - known.mean(axis=0), full_matrices=False)[2][:-1]
        coefficients = known @ eigenfaces.T
        return lambda face, _: -np.linalg.norm(coefficients - eigenfaces @ self.embed(face), axis=1)
