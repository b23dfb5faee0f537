"""How near a fitted head is to the true one, on artists' heads that are rendered and then reconstructed."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from enface.arrays import Floats
from enface.engine import Engine
from enface.evaluation.artist_heads import load_artist_head, nose_tip, shells_of
from enface.evaluation.datasets import Sample, valid_heads
from enface.evaluation.results import Evaluation, Figure
from enface.faces.face import Face
from enface.geometry.camera import View
from enface.geometry.mesh import nearest_on_surface, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.reconstruction import fit_head
from enface.head.rendering import TexturedMesh
from enface.head.single_view import recover_surface
from enface.head.synthetic import photograph
from enface.models.generic_head import generic_head

VIEWS = {"one view": (0,), "three views": (0, -35, 35), "five views": (0, -35, 35, -80, 80)}
WIDE_YAWS = (-90, -80, -70, -60, 60, 70, 80, 90)
FACE_RADIUS_MM = 95.0
SAMPLE_STEP_MM = 4.0
PHOTO_SIZE = 640


def true_face(mesh: TexturedMesh) -> Floats:
    """Points on the skin that faces the front, within 95 mm of the nose's tip and no higher than the brows."""
    nose, shells = nose_tip(mesh), shells_of(mesh)
    skin = mesh.triangles[shells[mesh.triangles[:, 0]] == shells[nose]]
    size = (round(240 / SAMPLE_STEP_MM),) * 2
    seen = rasterise(
        View.framing(Pose(), np.zeros(3), size, 1 / SAMPLE_STEP_MM, 1e4).project(mesh.vertices), skin, size
    )
    points = seen.interpolate(mesh.vertices, skin)[seen.covered].astype(np.float64)
    face: Floats = points[
        (np.linalg.norm(points - mesh.vertices[nose], axis=1) < FACE_RADIUS_MM) & (points[:, 1] > -65)
    ]
    return face


def surface_distance(truth: Floats, fitted: Floats) -> float:
    """The mean distance in the truth's mm from its points to a fitted head, after the best similarity."""
    triangles = generic_head().triangles
    normals, points, scale = vertex_normals(fitted, triangles), truth, 1.0
    for _ in range(15):
        nearest = nearest_on_surface(points, fitted, triangles)
        normal, centred = nearest.on(normals), points - points.mean(axis=0)
        gap = ((nearest.on(fitted) - points) * normal).sum(axis=1)
        # Shrinking the truth would shrink every gap, so the gaps are taken in its own units.
        rows = np.column_stack([np.cross(centred, normal), normal, (centred * normal).sum(axis=1) + gap])
        trust = 1 / np.sqrt(1 + np.abs(gap))
        step = np.linalg.lstsq(rows * trust[:, None], gap * trust)[0]
        points = points.mean(axis=0) + step[3:6] + (1 + step[6]) * Rotation.from_rotvec(step[:3]).apply(centred)
        scale *= 1 + step[6]
    return float(
        np.linalg.norm(nearest_on_surface(points, fitted, triangles).on(fitted) - points, axis=1).mean() / scale
    )


def _faces(engine: Engine, mesh: TexturedMesh, yaws: Iterable[int]) -> dict[int, list[Face]]:
    return {yaw: engine.faces_in(photograph(mesh, Pose(yaw), PHOTO_SIZE))[:1] for yaw in yaws}


def wide_yaws(engine: Engine, mesh: TexturedMesh) -> dict[int, float | None]:
    """The yaw that is found at each true one."""
    return {yaw: found[0].pose.yaw if found else None for yaw, found in _faces(engine, mesh, WIDE_YAWS).items()}


def surface_distances(engine: Engine, mesh: TexturedMesh) -> dict[str, float]:
    """With no face found, the generic head stands in."""
    faces = _faces(engine, mesh, VIEWS["five views"])
    generic = generic_head().vertices
    surfaces = {
        "generic head": generic,
        "single-view paper": recover_surface(faces[0][0]) if faces[0] else generic,
    }
    for name, yaws in VIEWS.items():
        found = [face for yaw in yaws for face in faces[yaw]]
        surfaces[name] = fit_head(found, 64).mesh.vertices if found else generic
    truth = true_face(mesh)
    return {name: surface_distance(truth, surface) for name, surface in surfaces.items()}


def heads(engine: Engine, data: Path) -> Evaluation:
    def measure(sample: Sample) -> tuple[dict[str, float], dict[int, float | None]]:
        mesh = load_artist_head(sample.path)
        return surface_distances(engine, mesh), wide_yaws(engine, mesh)

    samples = [sample for sample in valid_heads(data) if not sample.training]
    measured = dict(zip([s.person for s in samples], engine.in_threads(measure, samples, "Fitting heads"), strict=True))
    evaluation = Evaluation(
        "The test heads are rendered at 0°, ±35° and ±80°. The distance is from the true face's surface "
        "to the fitted one, after a similarity alignment. In the yaw error, a face that is missed counts as frontal."
    )
    for name in measured[samples[0].person][0]:
        distances = [(person, each[name]) for person, (each, _) in measured.items()]
        evaluation.figures.append(Figure.mean_of(f"surface distance, {name}", "head", distances, "mm"))
    views = [(person, true, seen) for person, (_, each) in measured.items() for true, seen in each.items()]
    found = [(person, float(seen is not None)) for person, _, seen in views]
    errors = [(person, abs((seen or 0.0) - true)) for person, true, seen in views]
    evaluation.figures.append(Figure.mean_of("faces found, 60° to 90°", "head", found))
    evaluation.figures.append(Figure.mean_of("yaw error, 60° to 90°", "head", errors, "°"))
    return evaluation
