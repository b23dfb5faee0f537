"""Fitting a textured head to one person's faces."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from PIL import Image

from enface.faces.face import Face
from enface.faces.features import FeatureReader
from enface.faces.framing import MIN_DISTANCE_MM
from enface.faces.occlusion import feature_doubts_mm
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.head.export.files import save_model
from enface.head.export.model import Model, Photo
from enface.head.expressions import named_weights, offsets_of
from enface.head.fitting.dense_fit import DenseFit
from enface.head.fitting.hair import hair_offsets
from enface.head.fitting.lips import closing_offsets
from enface.head.fitting.overlay import Overlay
from enface.head.fitting.refine import AnnotatedPhoto, overlays_of, refine, spread_directions
from enface.head.motion import Motion
from enface.head.parts import LIDS, joined, parts_of, skin_targets
from enface.head.rendering import BACKDROP, TexturedMesh, check_portrait, over
from enface.head.texture.baking import Texture, bake_texture, reference_photo
from enface.head.texture.eyes import eye_colours
from enface.head.texture.restoration import restored
from enface.head.texture.rims import with_clean_rims
from enface.head.texture.swatches import with_swatches
from enface.imaging.region import Region
from enface.models.generic_head import generic_head
from enface.support.arguments import checked_path
from enface.support.arrays import Floats, ramp
from enface.support.parallel import single_threaded_blas

TEXTURE_SIZE = 1024
FINE_POINTS_DEGREES = 60.0  # in a profile, the finer points distort the brows and the lips
SHUTTING_MM = (3.5, 2.0)  # between the lids
PORTRAIT_CENTRE = np.array([0.0, -28.0, 62.0])
PORTRAIT_MM = 275.0
PORTRAIT_TOP_MM = -160.0
PORTRAIT_BACK_MM = 194.0


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """A textured head in mm. Photos don't show absolute size, so that comes from the prior.

    Each list has an item for each photo, in their order.
    """

    mesh: TexturedMesh  # the skin and the hair, closed, with the expression of the `reference` photo
    neutral: Floats  # the mesh's vertices without any expression
    shape: Floats | None  # standard normal weights of the 100 shape modes; None for the papers' heads
    reference: int  # the index of the photo that gives the head its expression and its light
    expressions: list[dict[str, float]]  # weights by name, from 0 to about 1
    cameras: list[View]  # each takes the head's points to the pixels of the upright photo
    photo_sizes: list[tuple[int, int]]
    residuals: list[Floats]  # (68, 2) pixels from the fitted landmarks to those found; NaN where hidden or unmarked
    views: list[View]  # the cameras again, for each `Face.pixels`, which may be a crop
    seen_share: float  # of the surface; the rest is mirrored, filled in or redrawn
    face_seen_share: float
    motion: Motion | None = None  # of a clip

    def __repr__(self) -> str:
        return f"Head(poses={self.poses}, seen_share={self.seen_share:.2f})"

    @property
    def poses(self) -> list[Pose]:
        return [view.pose for view in self.views]

    @property
    def parts(self) -> dict[str, TexturedMesh]:
        """The skin, open at the eyes and the mouth, and the eyeballs, teeth and gums, by their names in a file."""
        return self.model.meshes

    @cached_property
    def model(self) -> Model:
        photos = [Photo(*each) for each in zip(self.cameras, self.photo_sizes, self.expressions, strict=True)]
        return Model(parts_of(self.neutral), self.mesh.texture, self.expressions[self.reference], photos, self.motion)

    def as_json(self) -> dict[str, object]:
        shares = {"seen_share": round(self.seen_share, 3), "face_seen_share": round(self.face_seen_share, 3)}
        return {"poses": [pose.as_json() for pose in self.poses], **shares}

    def render(self, yaw: float = 0.0, pitch: float = 0.0, size: int = 640) -> Image.Image:
        """Return a square portrait from any direction."""
        check_portrait(yaw, pitch, size)
        top = self.neutral[:, 1].min()
        back = self.neutral[:, 2].max()
        more_mm = max(PORTRAIT_TOP_MM - top, back - PORTRAIT_BACK_MM, 0)  # room for the hair
        centre = PORTRAIT_CENTRE + more_mm * np.array([0, -0.5, 0.5])
        view = View.framing(Pose(yaw, pitch), centre, (size, size), size / (PORTRAIT_MM + more_mm), 1500.0)
        picture = joined(self.parts.values()).render(view, (size, size))
        fading = ramp(np.linspace(0, 1, size), 1.0, 0.92)[:, None, None]  # hides where the neck is cut
        return Image.fromarray(over((picture * fading).astype(np.uint8), BACKDROP))

    def save(self, path: str | os.PathLike[str], *, rig: bool = False) -> None:
        """Write `.glb` in metres; or, in mm, `.obj` with its material and texture, or `.ply` with colours.

        `rig` adds the expressions to a `.glb` as morph targets, a camera for each photo, and any `motion`.
        """
        save_model(self.model, checked_path(path, "the head's path"), rig=rig)


def with_fine_points(faces: Sequence[Face]) -> list[Face]:
    """Return the faces with the feature network's points for their brows, lids and lips."""
    return [_feature_reader()(face).face if face.pose.turn < FINE_POINTS_DEGREES else face for face in faces]


@cache
def _feature_reader() -> FeatureReader:
    return FeatureReader()


def fit_shape(faces: Sequence[Face]) -> DenseFit:
    """Return the fit of the shape modes to the dense points, the outlines and the matches, from the generic head."""
    start = DenseFit.starting_at([view_of(face, generic_head().vertices) for face in faces])
    return refine([_annotated(face) for face in faces], start)


@single_threaded_blas()
def fit_head(faces: Sequence[Face], texture_size: int = TEXTURE_SIZE) -> Head:
    """Return one person's head."""
    faces = with_fine_points(faces)
    fit = fit_shape(faces)
    overlays = weighted_overlays(faces, fit)
    hair = hair_offsets(overlays)
    overlays = [overlay.with_hair(hair) for overlay in overlays]
    reference = reference_photo(overlays)
    texture = restored(bake_texture(overlays, texture_size), overlays[reference], fit.vertices_in(reference) + hair)
    closing = closing_offsets(fit.neutral, fit.vertices_in(reference))
    return _head(faces, fit, fit.neutral + hair + closing, overlays, texture)


def weighted_overlays(faces: Sequence[Face], fit: DenseFit) -> list[Overlay]:
    """Return the fit laid on each photo, with less weight for a strained or an unclear face."""
    overlays = overlays_of([_annotated(face) for face in faces], fit)
    strains = np.abs(fit.expression_offsets[:, generic_head().landmarks]).mean(axis=(1, 2))
    return [
        replace(overlay, preference=math.exp(-strain), doubt_mm=float(feature_doubts_mm(face).sum()))
        for face, overlay, strain in zip(faces, overlays, strains, strict=True)
    ]


def spread_views(faces: Sequence[Face], count: int) -> list[Face]:
    """Return the most frontal, and then in turn the one that looks furthest from those chosen."""
    chosen = spread_directions(np.array([face.pose.rotation[2] for face in faces]), count)
    return [faces[index] for index in chosen]


def head_with_surface(faces: Sequence[Face], vertices: Floats) -> Head:
    """Return a head whose shape one of the papers gave, posed on the faces and textured from them."""
    fit = DenseFit.starting_at([view_of(face, vertices) for face in faces])
    overlays = [
        Overlay.onto(face.pixels, view, vertices, face.landmarks.points[:, :2], face.landmarks.sigma)
        for face, view in zip(faces, fit.views, strict=True)
    ]
    return replace(_head(faces, fit, vertices, overlays, bake_texture(overlays, TEXTURE_SIZE)), shape=None)


def _head(faces: Sequence[Face], fit: DenseFit, neutral: Floats, overlays: Sequence[Overlay], texture: Texture) -> Head:
    generic = generic_head()
    reference = reference_photo(overlays)
    cameras = [_in_photo(view, face.region) for view, face in zip(fit.views, faces, strict=True)]
    landmarks = neutral[generic.landmarks] + fit.expression_offsets[:, generic.landmarks]
    expressions = [
        _with_shut_eyes(named_weights(each), face) for each, face in zip(fit.expressions, faces, strict=True)
    ]
    worn = neutral + offsets_of(expressions[reference], skin_targets(neutral))
    eyes = eye_colours(texture.pixels, worn, texture.skin)
    pixels = with_swatches(with_clean_rims(texture.pixels), eyes, texture.skin)
    return Head(
        mesh=TexturedMesh(worn, generic.triangles, generic.corner_uv, pixels),
        neutral=neutral,
        shape=fit.shape,
        reference=reference,
        expressions=expressions,
        cameras=cameras,
        photo_sizes=[face.region.photo_size for face in faces],
        residuals=[
            np.where(face.weights[:, None] > 0, face.points - camera.project(points)[:, :2], np.nan)
            for face, camera, points in zip(faces, cameras, landmarks, strict=True)
        ],
        views=fit.views,
        seen_share=texture.seen_share,
        face_seen_share=texture.face_seen_share,
    )


def _with_shut_eyes(expression: dict[str, float], face: Face) -> dict[str, float]:
    """Return the expression with a whole blink for lids that meet. The fit's prior would leave them a little open."""
    points = face.landmarks.ibug
    blinks = {}
    for name, (upper, lower) in LIDS.items():
        gap_mm = np.linalg.norm(points[upper] - points[lower], axis=1).mean() / face.pixels_per_mm
        blinks[name] = max(min(expression[name], 1.0), float(ramp(gap_mm, *SHUTTING_MM)))
    return expression | blinks


def _in_photo(view: View, region: Region) -> View:
    x, y = region.to_photo(np.array(view.camera.centre)).tolist()
    return replace(view, camera=Camera(view.camera.focal * sum(region.step) / 2, (x, y)))


def view_of(face: Face, vertices: Floats) -> View:
    """Return a head posed on a face, before the photo's own camera where its focal length is known."""
    camera = face.view.camera
    found = face.landmarks
    if face.focal is not None and face.focal / face.photo_pixels_per_mm >= MIN_DISTANCE_MM:
        x, y = face.region.from_photo((np.array(face.region.photo_size) - 1) / 2).tolist()
        camera = Camera(face.focal / face.region.step[0], (x, y))
    dense = vertices[generic_head().dense]
    return pose_from_rays(dense, found.points[:, :2], found.sigma**-2, camera, face.view.rotation)


def _annotated(face: Face) -> AnnotatedPhoto:
    return AnnotatedPhoto(face.pixels, face.landmarks.points[:, :2], face.landmarks.sigma)
