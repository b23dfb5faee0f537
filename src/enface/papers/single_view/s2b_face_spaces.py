"""The single-view paper's face spaces (§II-B): the example heads, seen in each class of pose."""

import io
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.rendering import TexturedMesh
from enface.head.synthetic import SOFT_LIGHT, synthetic_head
from enface.imaging.warps import cut_patch
from enface.models.generic_head import generic_head
from enface.models.shipped import fingerprint
from enface.papers.lighting import without_shading
from enface.papers.single_view.s2b_flow import optical_flow, warped
from enface.support.arrays import Array, Floats
from enface.support.folders import derived
from enface.support.progress import bar

SIZE = (128, 128)
PIXELS_PER_MM = 0.62
SHADING_SIGMA = 8.0
COMPONENTS = (slice(36, 42), slice(42, 48), slice(30, 36), slice(48, 60))  # the eyes, the nose and the mouth
MORPHED_EXAMPLES = 12  # more don't change the mean face enough to move the flow
SPACES_VERSION = 2


@cache
def example_heads(examples: int) -> list[TexturedMesh]:
    """Return heads drawn from the model, and shifted so that their mean is the generic head."""
    drawn = [synthetic_head(seed) for seed in range(examples)]
    shift = generic_head().vertices - np.mean([head.vertices for head in drawn], axis=0)
    return [replace(head, vertices=head.vertices + shift) for head in drawn]


@cache
def example_surfaces(examples: int) -> Floats:
    return np.array([head.vertices for head in example_heads(examples)], np.float32)


def component_centres(points: Floats) -> Floats:
    return np.array([points[part, :2].mean(axis=0) for part in COMPONENTS])


@dataclass(frozen=True, eq=False)
class Reference:
    """What a photo is brought into correspondence with, in one class of pose."""

    centres: Floats  # (4, 2)
    mask: Floats
    mean: Floats  # Eq. 2's R

    def describe(self, grey: Array, points: Floats, flow_weight: float) -> Floats:
        """Align on the components, warp along the flow to the mean, and return the result with that flow.

        The warp moves the shape from the picture into the flow, so both are needed.
        """
        to_photo = Similarity.fit(self.centres, component_centres(points))
        aligned = cut_patch(grey, to_photo.matrix, SIZE)
        picture = without_shading(aligned.astype(np.float32), self.mask, SHADING_SIGMA)
        flow = optical_flow(self.mean, picture)
        inside = self.mask[::2, ::2] > 0.9
        return np.append(warped(picture, flow)[::2, ::2][inside], flow_weight * flow[::2, ::2][inside])


@dataclass(frozen=True, eq=False)
class FaceSpace:
    reference: Reference
    origin: Floats
    basis: Floats  # Eq. 4's B, a row for each eigenvector
    spreads: Floats  # the singular value of each
    mixtures: Floats  # (examples, eigenvectors): each eigenvector as a combination of the examples


@cache
def face_space(yaw: float, pitch: float, examples: int, flow_weight: float) -> FaceSpace:
    """Return a class's face space, which is built on first use.

    The alignment undoes roll, and a photo of negative yaw is mirrored, so 66 spaces serve all 1,331 classes.
    """
    version = f"{SPACES_VERSION}-{examples}-{flow_weight}-{fingerprint('generic_head.npz', 'appearance.npz')}"
    name = f"face-spaces-{version}/yaw{yaw:+.0f}_pitch{pitch:+.0f}.bin"
    with np.load(io.BytesIO(derived(name, lambda: _built(Pose(yaw, pitch), examples, flow_weight)))) as file:
        reference = Reference(file["centres"], file["mask"], file["mean"])
        return FaceSpace(reference, file["origin"], file["basis"].astype(np.float32), file["spreads"], file["mixtures"])


def _built(pose: Pose, examples: int, flow_weight: float) -> bytes:
    generic = generic_head()
    view = View.framing(pose, np.array([0.0, -5.0, 20.0]), SIZE, PIXELS_PER_MM)
    seen = rasterise(view.project(generic.vertices), generic.triangles, SIZE)
    bare = generic.is_face & (generic.vertices[:, 1] > -80) & (generic.vertices[:, 1] < 80)
    on_face = seen.interpolate(bare[:, None].astype(np.float32), generic.triangles)[:, :, 0]
    mask = np.asarray(cv2.GaussianBlur(on_face, (0, 0), 1.0), np.float32)

    def grey(head: TexturedMesh, surface: Floats) -> Floats:
        picture = replace(head, vertices=surface).render(view, SIZE, SOFT_LIGHT, 1)
        return np.where(picture[:, :, 3] > 0, cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY), 128).astype(np.float32)

    # The examples share a mesh, so morphing one to the reference is drawing it on the mean surface.
    morphed = [grey(head, generic.vertices) for head in example_heads(examples)[:MORPHED_EXAMPLES]]
    mean = np.mean([without_shading(each, mask, SHADING_SIGMA) for each in morphed], axis=0)
    reference = Reference(component_centres(view.project(generic.points)), mask, mean)
    described = []
    with bar(f"Building the face space at yaw {pose.yaw:.0f}°, pitch {pose.pitch:.0f}°", examples) as advance:
        for head in example_heads(examples):
            points = view.project(head.vertices[generic.landmarks])
            described.append(reference.describe(grey(head, head.vertices), points, flow_weight))
            advance(1)
    origin = np.mean(described, axis=0)
    mixtures, spreads, basis = np.linalg.svd(described - origin, full_matrices=False)  # Eq. 1
    file = io.BytesIO()
    np.savez(
        file,
        **vars(reference),
        origin=origin,
        basis=basis[:-1].astype(np.float16),  # about their mean, the examples span one direction fewer
        spreads=spreads[:-1],
        mixtures=mixtures[:, :-1],
    )
    return file.getvalue()
