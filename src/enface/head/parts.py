"""A head in parts: the skin, open at the eyes and the mouth, with eyeballs, teeth and gums behind it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.geometry.alignment import Similarity
from enface.geometry.pose import Pose
from enface.head.anatomy import EYEBALL_MM, Opening, openings, pupil_place
from enface.head.expressions import EYE_TURN_DEGREES, expression_names, morph_targets, offsets_of
from enface.head.rendering import TexturedMesh
from enface.head.texture.swatches import eyeball_uv, swatch_uv
from enface.models.generic_head import generic_head
from enface.models.shipped import trained
from enface.support.arrays import Floats, Indices, Pixels, ramp

CLEARANCE_MM = 0.3  # between an eyeball and its lids
LIDS = {"eyeBlinkRight": ([37, 38], [41, 40]), "eyeBlinkLeft": ([43, 44], [47, 46])}  # upper and lower landmarks
LID_OVERLAP_MM = 0.4
SOCKET_DEPTH_MM = 45.0
RINGS_DEGREES = (12, 24, 36, 50, 65, 82, 100, 125, 150)
SEGMENTS = 20
AROUND_MOUTH_MM = 22.0  # the skin that places the teeth
LINING_REACH_MM = 14.0  # how far inward the lining follows the lips


@dataclass(frozen=True, eq=False)
class Part:
    neutral: Floats  # (V, 3) mm
    triangles: Indices  # (T, 3)
    corner_uv: Floats  # (T, 3, 2), in the texture that all parts share
    targets: Floats  # (51, V, 3): the offsets of the named expressions

    def wearing(self, expression: Mapping[str, float], texture: Pixels) -> TexturedMesh:
        vertices = self.neutral + offsets_of(expression, self.targets)
        return TexturedMesh(vertices, self.triangles, self.corner_uv, texture)


def parts_of(neutral: Floats) -> dict[str, Part]:
    """Return the parts, by their names in a file, for a skin with these vertices."""
    generic = generic_head()
    right, left, mouth = openings()
    is_skin = ~(right.cap | left.cap | mouth.cap)
    skin = Part(neutral, generic.triangles[is_skin], generic.corner_uv[is_skin], skin_targets(neutral))
    return {
        "skin": skin,
        "eyeLeft": _eyeball(skin, left, "Left"),
        "eyeRight": _eyeball(skin, right, "Right"),
        "eyeSockets": _sockets(skin),
        **_mouth_parts(neutral),
    }


def joined(meshes: Iterable[TexturedMesh]) -> TexturedMesh:
    """Return meshes that share a texture as one."""
    meshes = list(meshes)
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return TexturedMesh(
        np.vstack([mesh.vertices for mesh in meshes]),
        np.vstack([mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=True)]).astype(np.int32),
        np.vstack([mesh.corner_uv for mesh in meshes]),
        meshes[0].texture,
    )


def skin_targets(neutral: Floats) -> Floats:
    """Return the skin's morph targets, with each blink as long as it takes to shut these lids."""
    targets = _usual_targets().copy()
    landmarks = generic_head().landmarks
    for name, (upper, lower) in LIDS.items():
        blink = targets[expression_names().index(name)]
        gap, travel = ((each[landmarks[lower], 1] - each[landmarks[upper], 1]).mean() for each in (neutral, -blink))
        blink *= max((gap + LID_OVERLAP_MM) / travel, 0.5)
    return targets


@cache
def _usual_targets() -> Floats:
    return morph_targets(generic_head().expression_modes)


def _foremost_depth(skin: Floats, eye: Opening, axis: Floats) -> float:
    """Return the depth at which a ball that comes forward along the `axis` meets the lids."""
    lids = np.delete(skin, eye.hub, axis=0)
    lids = lids[np.linalg.norm(lids - skin[eye.hub], axis=1) < 2 * EYEBALL_MM]
    squares = (EYEBALL_MM + CLEARANCE_MM) ** 2 - ((lids - axis)[:, :2] ** 2).sum(axis=1)
    in_front = squares > (EYEBALL_MM / 2) ** 2  # at its edge, the ball may pass behind the skin
    return float((lids[in_front, 2] + np.sqrt(squares[in_front])).max(initial=skin[eye.hub, 2] + EYEBALL_MM / 2))


def _eyeball(skin: Part, eye: Opening, side: str) -> Part:
    centre = pupil_place(skin.neutral, eye)
    centre[2] = _foremost_depth(skin.neutral, eye, centre)
    directions, triangles = _sphere()
    outward = -1 if side == "Left" else 1  # as a yaw
    turns = {
        "In": Pose(-outward * EYE_TURN_DEGREES),
        "Out": Pose(outward * EYE_TURN_DEGREES),
        "Up": Pose(0, EYE_TURN_DEGREES),
        "Down": Pose(0, -EYE_TURN_DEGREES),
    }
    ball = EYEBALL_MM * directions
    targets = np.zeros((len(expression_names()), *ball.shape), np.float32)
    for way, turn in turns.items():
        targets[expression_names().index(f"eyeLook{way}{side}")] = ball @ turn.rotation.T - ball
    # A lid shuts in a straight line, so the ball draws back from it, as a real one does a little.
    blink = expression_names().index(f"eyeBlink{side}")
    lids = {share: skin.neutral + share * skin.targets[blink] for share in (0.5, 0.75, 1)}
    depths = {share: _foremost_depth(each, eye, centre) for share, each in lids.items()}
    targets[blink, :, 2] = max(0, *((depth - centre[2]) / share for share, depth in depths.items()))
    return Part(centre + ball, triangles, eyeball_uv(directions)[triangles], targets)


@cache
def _sphere() -> tuple[Floats, Indices]:
    """Return the unit vertices and the triangles of a ball with its poles on z."""
    from scipy.spatial import ConvexHull

    around, down = np.meshgrid(np.arange(SEGMENTS) * 2 * np.pi / SEGMENTS, np.radians(RINGS_DEGREES))
    rings = np.dstack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), -np.cos(down)])
    directions = np.vstack([[0, 0, -1], rings.reshape(-1, 3), [0, 0, 1]])
    triangles = ConvexHull(directions).simplices
    faces_inward = np.linalg.det(directions[triangles]) < 0
    return directions, np.where(faces_inward[:, None], triangles[:, ::-1], triangles)


def _sockets(skin: Part) -> Part:
    """Return a funnel from the edge of each eye's lids to behind its eyeball, which closes the gap between them."""
    vertices = skin.neutral.copy()
    eyes = openings()[:2]
    hubs = [eye.hub for eye in eyes]
    vertices[hubs, 2] += SOCKET_DEPTH_MM
    caps = np.vstack([generic_head().triangles[eye.cap] for eye in eyes])
    used, triangles = np.unique(caps, return_inverse=True)
    on_rim = ~np.isin(used, hubs)
    triangles = triangles.reshape(-1, 3)
    return Part(
        vertices[used], triangles, swatch_uv("lids", on_rim * 1.0)[triangles], skin.targets[:, used] * on_rim[:, None]
    )


def _mouth_parts(neutral: Floats) -> dict[str, Part]:
    from scipy.spatial import KDTree

    generic = generic_head()
    lips = openings()[2].rim
    file = trained("mouth")
    to_lips = KDTree(generic.vertices[lips])
    around = to_lips.query(generic.vertices)[0] < AROUND_MOUTH_MM
    placed = Similarity.fit(generic.vertices[around], neutral[around])
    lip_offsets = neutral[lips] - placed(generic.vertices[lips])
    # Thin lips lie further back than the usual ones, and the teeth must stay behind them.
    setback = np.array([0, lip_offsets[:, 1].mean(), max(np.quantile(lip_offsets[:, 2], 0.8), 0)])
    parts = {}
    for name in ("teeth", "gums", "mouth"):
        vertices = file[f"{name}_vertices"]
        triangles = file[f"{name}_triangles"].astype(np.int32)
        distances, nearest = to_lips.query(vertices)
        follows = ramp(distances, LINING_REACH_MM, 0)[:, None] * (name == "mouth")
        parts[name] = Part(
            placed(vertices) + setback + follows * (lip_offsets[nearest] - setback),
            triangles,
            swatch_uv(name, file[f"{name}_exposure"].astype(np.float32))[triangles],
            morph_targets(file[f"{name}_expression_modes"] * file[f"{name}_expression_step"][:, None, None]),
        )
    return parts
