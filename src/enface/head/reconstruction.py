"""Faces -> a textured head."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
from PIL import Image

from enface.arguments import checked_path
from enface.arrays import Floats, ramp
from enface.errors import BadArgumentError
from enface.faces.face import Face
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.head.dense_fit import DenseFit
from enface.head.export import save_mesh
from enface.head.mblpe import Observation, mblpe
from enface.head.overlay import Overlay
from enface.head.refine import Sighting, overlays_of, refine
from enface.head.rendering import TexturedMesh, over
from enface.head.single_view import recover_surface
from enface.head.texture import Texture, bake_texture
from enface.models.appearance import mean_texture
from enface.models.generic_head import generic_head

TEXTURE_SIZE = 1024
MIN_DISTANCE_MM = 180.0  # a focal length that puts the camera nearer belongs to a photo that was cropped since
PORTRAIT_CENTRE, PORTRAIT_MM = np.array([0.0, -28.0, 62.0]), 275.0
BACKDROP = 226
MAX_PORTRAIT_SIZE = 2048


@dataclass(frozen=True, eq=False)
class Head:
    """A textured head in mm. Photos don't show absolute size, so that comes from the prior."""

    mesh: TexturedMesh
    neutral: Floats  # the mesh's vertices without the photos' expression
    views: list[View]  # where the head is in each photo
    seen_share: float  # of the surface; the rest is mirrored or filled in
    face_seen_share: float

    @property
    def poses(self) -> list[Pose]:
        return [view.pose for view in self.views]

    def as_json(self) -> dict[str, object]:
        shares = {"seen_share": round(self.seen_share, 3), "face_seen_share": round(self.face_seen_share, 3)}
        return {"poses": [pose.as_json() for pose in self.poses], **shares}

    def render(self, yaw: float = 0.0, pitch: float = 0.0, size: int = 640) -> Image.Image:
        """A square portrait from any direction."""
        finite = all(isinstance(angle, Real) and math.isfinite(angle) for angle in (yaw, pitch))
        if not (finite and isinstance(size, Integral) and 16 <= size <= MAX_PORTRAIT_SIZE):
            raise BadArgumentError(f"the angles must be finite, and the size from 16 to {MAX_PORTRAIT_SIZE}")
        view = View.framing(Pose(yaw, pitch), PORTRAIT_CENTRE, (size, size), size / PORTRAIT_MM, 1500.0)
        fading = ramp(np.linspace(0, 1, size), 1.0, 0.92)[:, None, None]  # hides where the neck is cut
        return Image.fromarray(over((self.mesh.render(view, (size, size)) * fading).astype(np.uint8), BACKDROP))

    def save(self, path: str | os.PathLike[str]) -> None:
        """`.glb` in metres; `.obj` with its material and texture, or `.ply` with colours, in mm."""
        save_mesh(self.mesh, checked_path(path, "the head's path"))


def fit_shape(faces: Sequence[Face]) -> DenseFit:
    """MBLPE for a start, then the shape modes on the dense points and the outline."""
    generic = generic_head()
    observations = [_observation(face) for face in faces]
    adapted = mblpe(observations, generic.points, generic.dense_mirror[:68])
    modes = generic.shape_modes[:, generic.landmarks].reshape(len(generic.shape_modes), -1)
    shape = np.linalg.solve(modes @ modes.T + 9 * np.eye(len(modes)), modes @ (adapted.points - generic.points).ravel())
    return refine([_sighting(face) for face in faces], DenseFit.starting_at(adapted.views, shape))


def fit_head(faces: Sequence[Face], texture_size: int = TEXTURE_SIZE, plain_fill: bool = False) -> Head:
    """`plain_fill` leaves out the appearance model, which is itself learned from such heads."""
    generic, fit = generic_head(), fit_shape(faces)
    # The head wears the expression of the photo that gives it its eyes and mouth.
    overlays = overlays_of([_sighting(face) for face in faces], fit)
    strain = [float(np.abs(generic.expression_offsets(each)[generic.landmarks]).mean()) for each in fit.expressions]
    preference = [math.exp(-each) for each in strain]
    chief = max(range(len(faces)), key=lambda photo: preference[photo] * math.exp(-fit.views[photo].pose.turn / 25))
    preference[chief] *= 2
    return _textured(
        fit.vertices_in(chief),
        generic.shaped(fit.shape),
        overlays,
        bake_texture(overlays, texture_size, preference, None if plain_fill else mean_texture()),
    )


def spread_views(faces: Sequence[Face], count: int) -> list[Face]:
    """The most frontal, and then in turn the one that looks furthest from those chosen."""
    forward = np.array([face.pose.rotation[2] for face in faces])
    chosen = [int(forward[:, 2].argmax())]
    while len(chosen) < min(count, len(faces)):
        likeness = (forward @ forward[chosen].T).max(axis=1)
        likeness[chosen] = np.inf
        chosen.append(int(likeness.argmin()))
    return [faces[index] for index in chosen]


def recover_head(face: Face, texture_size: int = TEXTURE_SIZE) -> Head:
    """The single-view paper's head."""
    vertices, seen, found = recover_surface(face), _observation(face), _sighting(face)
    view = pose_from_rays(
        vertices[generic_head().dense], found.points, found.sigma**-2, seen.camera, seen.rotation
    ).view
    overlays = [Overlay.onto(face.pixels, view, vertices, found.points, found.sigma)]
    return _textured(vertices, vertices, overlays, bake_texture(overlays, texture_size, usual=mean_texture()))


def _textured(vertices: Floats, neutral: Floats, overlays: Sequence[Overlay], texture: Texture) -> Head:
    generic = generic_head()
    mesh = TexturedMesh(vertices, generic.triangles, generic.corner_uv, texture.pixels)
    return Head(mesh, neutral, [overlay.view for overlay in overlays], texture.seen_share, texture.face_seen_share)


def _observation(face: Face) -> Observation:
    seen = Observation.of(face)
    if face.focal is None or face.focal / face.photo_pixels_per_mm < MIN_DISTANCE_MM:
        return seen
    x, y = face.region.from_photo((np.array(face.region.photo_size) - 1) / 2).tolist()
    return replace(seen, camera=Camera(face.focal / face.region.step[0], (x, y)))


def _sighting(face: Face) -> Sighting:
    return Sighting(face.pixels, face.landmarks.points[:, :2], face.landmarks.sigma)
