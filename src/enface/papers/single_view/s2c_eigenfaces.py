"""The single-view paper's recogniser: recover the head, show it from the front, and apply eigenfaces."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from enface.faces.face import Face
from enface.geometry.alignment import Similarity
from enface.head.reconstruction import Head, head_with_surface
from enface.imaging.warps import cut_patch
from enface.json_lines import MethodName
from enface.models.generic_head import generic_head
from enface.models.shipped import fingerprint, trained
from enface.papers.lighting import without_shading
from enface.papers.multi_view.s4_alignment import CENTRE_Y_MM, PIXEL_MM, SIZE, front_of, frontal_views
from enface.papers.paper import Paper
from enface.papers.single_view.s2b_face_spaces import component_centres
from enface.papers.single_view.s2b_recovery import recover_surface
from enface.papers.single_view.settings import DEFAULT, PRINTED, Settings
from enface.support.arrays import Floats, ramp, unit

SHRINK = 2
SHADING_SIGMA = 3.0
ONE_SIDED_YAW = 70.0
VERSION = 5  # raise it with any change to the code that alters templates


def frontal_pixels(face: Face, settings: Settings = DEFAULT) -> Floats:
    """Return the front view's face proper, without its shading, folded toward the side that was best seen."""
    if settings.surface == "flat":
        flat = without_shading(_aligned_in_2d(face), _oval(), SHADING_SIGMA)
    else:
        [view], [covered] = frontal_views(face, front_of(recover_surface(face, settings))[None], SHRINK)
        flat = without_shading(view, _oval() * covered, SHADING_SIGMA)
    left = 0.5 + 0.5 * np.clip(face.pose.yaw / ONE_SIDED_YAW, -1, 1)
    folded: Floats = ((1 - left) * flat + left * flat[:, ::-1])[:, : flat.shape[1] // 2]
    return folded[_oval()[:, : flat.shape[1] // 2] > 0].astype(np.float32)


def _aligned_in_2d(face: Face) -> Floats:
    size = (SIZE[0] // SHRINK, SIZE[1] // SHRINK)
    in_view = (generic_head().points[:, :2] - [0, CENTRE_Y_MM]) / (PIXEL_MM * SHRINK) + (np.array(size) - 1) / 2
    photo_from_view = Similarity.fit(component_centres(in_view), component_centres(face.landmarks.ibug))
    return cv2.cvtColor(cut_patch(face.pixels, photo_from_view.matrix, size), cv2.COLOR_RGB2GRAY).astype(np.float32)


@cache
def _oval() -> Floats:
    rows, columns = np.indices((SIZE[1] // SHRINK, SIZE[0] // SHRINK))
    x = ((columns + 0.5) * SHRINK - SIZE[0] / 2) * PIXEL_MM
    y = ((rows + 0.5) * SHRINK - SIZE[1] / 2) * PIXEL_MM + CENTRE_Y_MM
    return ramp(np.hypot(x / 70, (y + 12) / 92), 1.0, 0.8).astype(np.float32)


class Eigenface(Paper):
    """The single-view paper's method. The eigenfaces are the training people's, so they serve any gallery."""

    name, family, default, printed = MethodName.eigenface, "eigenface", DEFAULT, PRINTED

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        self._eigenfaces = trained("eigenface")["eigenfaces"].astype(np.float32)
        self.size = len(self._eigenfaces)
        self.fingerprint = (
            f"{VERSION}-{self.label}-{fingerprint('generic_head.npz', 'appearance.npz', 'eigenface.npz')}"
        )

    def head(self, faces: Sequence[Face]) -> Head:
        face = min(faces, key=lambda each: each.pose.turn)
        return head_with_surface([face], recover_surface(face, self.settings))

    def embed(self, face: Face) -> Floats:
        centred = frontal_pixels(face, self.settings) - trained("eigenface")["mean"]
        return unit(self._eigenfaces @ centred).astype(np.float32)
