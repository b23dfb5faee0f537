"""The default method: a network's embedding of a face that the 3D head aligned."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from enface.faces.face import Face
from enface.json_lines import MethodName
from enface.models.shipped import fingerprint
from enface.recognition.alignment import aligned_face
from enface.recognition.descriptor import Descriptor
from enface.recognition.method import Method
from enface.support.arrays import Floats, unit

VERSION = 7  # raise it when the code alters templates, as CONTRIBUTING.md says
MIRRORED_FROM_YAW = 50.0  # nearer the front, a probe's mirror image gains nothing for its time


class Fusion(Method):
    name = MethodName.fusion

    def __init__(self, descriptor: Descriptor, is_bgr: bool = False) -> None:
        self.descriptor, self.size, self._channels = descriptor, descriptor.size, -1 if is_bgr else 1
        self.family = f"fusion-{descriptor.sha256[:12]}"
        self.fingerprint = f"{self.family}-{is_bgr}-{VERSION}-{fingerprint('generic_head.npz')}"
        self._outputs = WeakKeyDictionary[Face, dict[int, Floats]]()  # enrolment checks each face, and then stores it

    def embed(self, face: Face) -> Floats:
        return self._embedded(face, mirrored_too=abs(face.pose.yaw) > MIRRORED_FROM_YAW)

    def glance(self, face: Face) -> Floats | None:
        return self._embedded(face, mirrored_too=False) if abs(face.pose.yaw) > MIRRORED_FROM_YAW else None

    def enroll(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        return np.array([self._embedded(face, mirrored_too=True) for face in faces]), np.zeros(0)

    def _embedded(self, face: Face, mirrored_too: bool) -> Floats:
        outputs, ways = self._outputs.setdefault(face, {}), (1, -1)[: 1 + mirrored_too]
        if missing := [way for way in ways if way not in outputs]:
            aligned = aligned_face(face.pixels, face.landmarks.ibug, face.pose)[:, :, :: self._channels]
            outputs.update(zip(missing, self.descriptor([aligned[:, ::way] for way in missing]), strict=True))
        return unit(np.sum([outputs[way] for way in ways], axis=0))
