"""How near a fitted head is to the true one, on heads that are rendered and then reconstructed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation.artist_heads import load_artist_head, nose_tip, shells_of
from enface.evaluation.datasets import Sample, valid_heads
from enface.evaluation.results import Evaluation
from enface.evaluation.trials import mapped
from enface.faces.face import Face
from enface.faces.measurement import HEAD_CENTRE
from enface.geometry.camera import View
from enface.geometry.mesh import nearest_on_surface, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.reconstruction import fit_head
from enface.head.rendering import Light, TexturedMesh, over
from enface.head.synthetic import photograph, synthetic_head
from enface.models.generic_head import generic_head
from enface.papers.single_view import Eigenface
from enface.papers.single_view.s2b_recovery import recover_surface
from enface.support.arrays import Floats, unit

VIEWS = {"one view": (0,), "three views": (0, -35, 35), "five views": (0, -35, 35, -80, 80)}
WIDE_YAWS = (-90, -80, -70, -60, 60, 70, 80, 90)
FACE_RADIUS_MM = 95.0
SAMPLE_STEP_MM = 4.0
ALIGNMENT_STRIDES = (7,) * 10 + (1,) * 4  # a share of the points is enough to come near
PHOTO_SIZE = 640
DRAWN_SEEDS = range(9000, 9020)  # none is an example head, or was used to choose a design
SIDE_LIGHT = Light(unit(np.array([0.7, -0.1, -0.7])), 0.5, 0.6)

FacesByYaw = Mapping[int, list[Face]]


def true_face(mesh: TexturedMesh) -> Floats:
    """Return points on the skin that faces the front, within 95 mm of the nose's tip and up to the brows."""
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
    """Return the mean distance in the truth's mm from its points to a fitted head, after the best similarity."""
    triangles = generic_head().triangles
    normals, points, scale = vertex_normals(fitted, triangles), truth, 1.0
    for stride in ALIGNMENT_STRIDES:
        centre, used = points.mean(axis=0), points[::stride]
        nearest = nearest_on_surface(used, fitted, triangles)
        normal, centred = nearest.on(normals), used - centre
        gap = ((nearest.on(fitted) - used) * normal).sum(axis=1)
        # Shrinking the truth would shrink every gap, so the gaps are taken in its own units.
        rows = np.column_stack([np.cross(centred, normal), normal, (centred * normal).sum(axis=1) + gap])
        trust = 1 / np.sqrt(1 + np.abs(gap))
        step = np.linalg.lstsq(rows * trust[:, None], gap * trust)[0]
        points = centre + step[3:6] + (1 + step[6]) * Rotation.from_rotvec(step[:3]).apply(points - centre)
        scale *= 1 + step[6]
    return float(
        np.linalg.norm(nearest_on_surface(points, fitted, triangles).on(fitted) - points, axis=1).mean() / scale
    )


def faces_at(engine: Engine, mesh: TexturedMesh, yaws: Iterable[int]) -> FacesByYaw:
    return {yaw: engine.faces_in(photograph(mesh, Pose(yaw), PHOTO_SIZE))[:1] for yaw in yaws}


def found_yaws(faces: FacesByYaw) -> dict[int, float | None]:
    """Return the yaw that is found at each of the WIDE_YAWS."""
    return {yaw: faces[yaw][0].pose.yaw if faces[yaw] else None for yaw in WIDE_YAWS}


def surface_distances(mesh: TexturedMesh, faces: FacesByYaw, papers: Sequence[Eigenface] = ()) -> dict[str, float]:
    """Return the distance of each fit whose VIEWS were photographed. With no face, the generic head stands in."""
    generic = generic_head().vertices
    surfaces = {"generic head": generic, **_recovered(papers, faces[0])}
    for name, yaws in VIEWS.items():
        if faces.keys() >= set(yaws):
            found = [face for yaw in yaws for face in faces[yaw]]
            surfaces[name] = fit_head(found, 64).mesh.vertices if found else generic
    truth = true_face(mesh)
    return {name: surface_distance(truth, surface) for name, surface in surfaces.items()}


def drawn_head_distances(engine: Engine, papers: Sequence[Eigenface], seed: int) -> dict[str, float]:
    """Return the single-view paper's distances on a head from our own model, in the examples' light and in another."""
    mesh = synthetic_head(seed)
    view = View.framing(Pose(), HEAD_CENTRE, (PHOTO_SIZE, PHOTO_SIZE), PHOTO_SIZE / 360)
    side_lit = over(mesh.render(view, (PHOTO_SIZE, PHOTO_SIZE), SIDE_LIGHT), 90)
    surfaces = {
        "generic head": generic_head().vertices,
        **_recovered(papers, faces_at(engine, mesh, [0])[0]),
        **_recovered(papers, engine.faces_in(side_lit), " in side light"),
    }
    truth = true_face(mesh)
    return {name: surface_distance(truth, surface) for name, surface in surfaces.items()}


def _recovered(papers: Sequence[Eigenface], faces: Sequence[Face], note: str = "") -> dict[str, Floats]:
    return {
        each.label.replace(each.name, "single-view paper") + note: (
            recover_surface(faces[0], each.settings) if faces else generic_head().vertices
        )
        for each in papers
    }


def heads(engine: Engine, data: Path, papers: Sequence[Eigenface]) -> Evaluation:
    def measure(sample: Sample) -> tuple[dict[str, float], dict[int, float | None]]:
        mesh = load_artist_head(sample.path)
        faces = faces_at(engine, mesh, {*VIEWS["five views"], *WIDE_YAWS})
        return surface_distances(mesh, faces, papers), found_yaws(faces)

    samples = {sample.person: sample for sample in valid_heads(data) if not sample.training}
    if not samples:
        raise BadArgumentError(f"{data} holds none of VALID's test heads, whose names have _3")
    measured = mapped(engine, measure, samples, "Fitting heads")
    seeds = {f"seed {seed}": seed for seed in DRAWN_SEEDS}
    drawn = mapped(engine, partial(drawn_head_distances, engine, papers), seeds, "Recovering heads")

    evaluation = Evaluation(
        "The test heads are rendered at 0°, ±35° and ±80°, and heads drawn from our own model at 0°. The distance is "
        "from the true face's surface to the fitted one, after a similarity alignment. In the yaw error, a face that "
        "is missed counts as frontal.",
        intervals="from resampling heads",
    )
    for note, by_head in (("", {name: each for name, (each, _) in measured.items()}), (" on drawn heads", drawn)):
        for fit in next(iter(by_head.values())):
            distances = [(name, each[fit]) for name, each in by_head.items()]
            evaluation.add_mean(f"surface distance{note}, {fit}", "head", distances, "mm")
    views = [(name, true, seen) for name, (_, each) in measured.items() for true, seen in each.items()]
    found = [(name, float(seen is not None)) for name, _, seen in views]
    errors = [(name, abs((seen or 0.0) - true)) for name, true, seen in views]
    evaluation.add_mean("faces found, 60° to 90°", "head", found)
    evaluation.add_mean("yaw error, 60° to 90°", "head", errors, "°")
    return evaluation
