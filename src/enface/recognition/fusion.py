"""The default method: a network's embedding, helped by the 3D head. docs/methods.md explains each part."""

from collections.abc import Sequence

import numpy as np

from enface.arrays import Floats, Pixels, unit
from enface.faces.face import Face
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.reconstruction import Guess, Head, fit_head, spread_views
from enface.head.rendering import over
from enface.json_lines import MethodName
from enface.models.generic_head import generic_head
from enface.models.shipped import fingerprint
from enface.recognition.alignment import aligned_face
from enface.recognition.embedder import Embedder
from enface.recognition.method import Comparer, Description, Enrolment, Template, cosine_comparer

VERSION = 6  # raise it when the code alters templates, as CONTRIBUTING.md says
MIRRORED_FROM_YAW = 50.0  # nearer the front, a probe's mirror image gains nothing for its time
HEAD_VIEWS = 3
RENDERED_YAWS, RENDERED_WEIGHT = (-70.0, -40.0, 40.0, 70.0), 0.25
RENDER_SIZE, BACKDROP = (220, 220), 90


class Fusion:
    name = MethodName.fusion

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self.size = embedder, embedder.size
        self.family = f"fusion-{embedder.sha256[:12]}"
        self.fingerprint = f"{self.family}-{VERSION}-{fingerprint('generic_head.npz', 'appearance.npz')}"

    def embed(self, face: Face) -> Floats:
        return self.embed_photo(face, mirrored_too=abs(face.pose.yaw) > MIRRORED_FROM_YAW)

    def embed_photo(self, face: Face, mirrored_too: bool) -> Floats:
        aligned = aligned_face(face.pixels, face.landmarks.ibug, face.pose)
        return unit(self.embedder([aligned, aligned[:, ::-1]] if mirrored_too else [aligned]).sum(axis=0))

    def describe(self, person: Enrolment) -> Description:
        """Embed each photo, and views of a head that is fitted to them. Those count for less with more photos."""
        head = fit_head(spread_views(person.faces, HEAD_VIEWS), 256, Guess.usual)
        rendered = unit(self.embedder([_rendered_face(head, Pose(yaw)) for yaw in RENDERED_YAWS])).mean(axis=0)
        embeddings = np.array([self.embed_photo(face, mirrored_too=True) for face in person.faces])
        return Description(embeddings, RENDERED_WEIGHT / len(embeddings) ** 0.5 * rendered)

    def comparer(self, templates: Sequence[Template]) -> Comparer:
        return cosine_comparer(templates, self.size)


def _rendered_face(head: Head, pose: Pose) -> Pixels:
    view = View.framing(pose, np.zeros(3), RENDER_SIZE, 1.0, 1500.0)
    points = view.project(head.mesh.vertices[generic_head().landmarks])[:, :2]
    return aligned_face(over(head.mesh.render(view, RENDER_SIZE, oversample=1), BACKDROP), points, pose)
