"""VALID's heads with eyes that look about and lids that close, so that the gaze and the blink are known exactly."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from enface.evaluation.artist_heads import load_artist_head, nose_tip, shells_of
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.rendering import TexturedMesh
from enface.support.arrays import Floats, Indices, ramp

EYEBALL_VERTICES = 201
SURVEY_SIZE = 200
SURVEY_PIXELS_PER_MM = 5.0
LID_REACH_MM = 11.0  # the skin this far above the lid's edge stays still
LID_SHARES = (0.0, 0.3, 0.66, 1.0)  # of the way from the outer corner to the inner, where iBUG's points lie
LID_SWELLING = 0.2  # for each radian; otherwise the ball would show through the stretched triangles
LID_FOLLOWS_GAZE = 0.7  # degrees for each degree that the eye looks down


@dataclass(frozen=True, eq=False)
class Eye:
    ball: Indices
    centre: Floats
    iris: Floats
    outline: Floats  # (6, 3): the outer corner, two points of the upper lid, the inner corner, two of the lower lid
    closing: Floats  # (V,) radians about the ball's level axis by which each vertex turns as the lid closes
    outline_closing: Floats  # (6,)


class BlinkingHead:
    def __init__(self, path: Path) -> None:
        self.mesh = load_artist_head(path)
        shells = shells_of(self.mesh)
        balls = [np.flatnonzero(shells == shell) for shell in np.flatnonzero(np.bincount(shells) == EYEBALL_VERTICES)]
        balls.sort(key=lambda ball: self.mesh.vertices[ball, 0].mean())
        is_skin = shells == shells[nose_tip(self.mesh)]
        self.eyes = [_survey(self.mesh, ball, is_skin) for ball in balls]  # the right, then the left

    def posed(self, gaze: Pose, blink: float) -> tuple[TexturedMesh, Floats]:
        """Return the mesh, and each eye's outline and iris (2, 7, 3)."""
        vertices = self.mesh.vertices.copy()
        points = []
        for eye in self.eyes:
            drooping = np.clip(LID_FOLLOWS_GAZE * np.radians(-gaze.pitch) / eye.outline_closing.max(), -0.2, 0.7)
            closure = drooping + blink * (1 - drooping)
            lid = np.flatnonzero(eye.closing)
            vertices[lid] = _lowered(vertices[lid], eye.centre, closure * eye.closing[lid])
            vertices[eye.ball] = (vertices[eye.ball] - eye.centre) @ gaze.rotation.T + eye.centre
            iris = gaze.rotation @ (eye.iris - eye.centre) + eye.centre
            points.append(np.vstack([_lowered(eye.outline, eye.centre, closure * eye.outline_closing), iris]))
        return replace(self.mesh, vertices=vertices), np.array(points)


def _survey(mesh: TexturedMesh, ball: Indices, is_skin: Floats) -> Eye:
    """Measure an eye from what shows of its ball in a frontal picture."""
    on_ball = mesh.vertices[ball]
    rows = np.column_stack([2 * on_ball, np.ones(len(ball))])
    centre = np.linalg.lstsq(rows, np.square(on_ball).sum(axis=1))[0][:3]
    iris = np.append(centre[:2], on_ball[:, 2].min())

    size = (SURVEY_SIZE, SURVEY_SIZE)
    view = View.framing(Pose(), centre, size, SURVEY_PIXELS_PER_MM, 1e4)
    is_ball = np.isin(mesh.triangles[:, 0], ball)
    kept = is_ball | is_skin[mesh.triangles[:, 0]]
    seen = rasterise(view.project(mesh.vertices), mesh.triangles[kept], size)
    shows = is_ball[kept][seen.triangle] & seen.covered
    surface = seen.interpolate(mesh.vertices, mesh.triangles[kept]).astype(np.float64)
    columns = np.flatnonzero(shows.any(axis=0))
    top = surface[shows.argmax(axis=0)[columns], columns]
    bottom = surface[SURVEY_SIZE - 1 - shows[::-1].argmax(axis=0)[columns], columns]
    opening = _elevation(top, centre) - _elevation(bottom, centre)

    x, y, z = mesh.vertices.T
    edge = np.interp(x, top[:, 0], top[:, 1])
    middle = np.interp(x, top[:, 0], (top + bottom)[:, 1] / 2)
    is_upper_lid = is_skin & (y < middle) & (z < centre[2] + 3)
    closing = 1.15 * np.interp(x, top[:, 0], opening, 0, 0) * ramp(edge - y, LID_REACH_MM, 1.5) * is_upper_lid

    inward = slice(None, None, 1 if centre[0] < 0 else -1)
    outer, first, second, inner = np.arange(len(columns))[inward][[round(s * (len(columns) - 1)) for s in LID_SHARES]]
    outline = np.vstack([top[[outer, first, second, inner]], bottom[[second, first]]])
    return Eye(ball, centre, iris, outline, closing, np.array([0, opening[first], opening[second], 0, 0, 0]))


def _elevation(points: Floats, centre: Floats) -> Floats:
    return np.arctan2(centre[1] - points[:, 1], centre[2] - points[:, 2])


def _lowered(points: Floats, centre: Floats, radians: Floats) -> Floats:
    swelling = 1 + LID_SWELLING * np.maximum(radians, 0)[:, None]
    return swelling * Rotation.from_rotvec(radians[:, None] * [1, 0, 0]).apply(points - centre) + centre
