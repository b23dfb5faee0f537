"""Heads against a London photo that they weren't fitted to, and against VALID's heads from a clip's worth of views."""

from pathlib import Path

import numpy as np

from benchmarks.outlines import outline_overlap, profile_distance, profile_line
from enface import Engine
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.datasets import Sample, by_person, london, valid_heads
from enface.evaluation.heads import faces_at, surface_distance, true_face
from enface.evaluation.results import Figure
from enface.head.reconstruction import fit_head
from enface.models.generic_head import generic_head

THREE = ("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter")
FITTED = {"the front": THREE[:1], "three views": THREE, "and the left profile": (*THREE, "neutral_left_profile")}
LEFT_OUT = "neutral_right_profile"
CLIP_YAWS = np.linspace(-80, 80, 20).round().astype(int).tolist()


def head_shapes(engine: Engine, data: Path) -> list[Figure]:
    def on_london(photos: list[Sample]) -> dict[tuple[str, str], float]:
        faces = {each.view: engine.faces_in(each.path)[0] for each in photos}
        heads = {name: fit_head([faces[view] for view in views], 16).mesh.vertices for name, views in FITTED.items()}
        left_out = faces[LEFT_OUT]
        measures = {}
        for name, vertices in {"generic head": generic_head().vertices, **heads}.items():
            measures[f"profile line, {name}", "mm"] = profile_distance(vertices, profile_line(left_out), left_out.pose)
            measures[f"outline's overlap, {name}", "%"] = outline_overlap(vertices, left_out)
        return measures

    def on_valid(sample: Sample) -> tuple[str, float]:
        mesh = load_artist_head(sample.path)
        faces = [face for found in faces_at(engine, mesh, CLIP_YAWS).values() for face in found]
        return sample.person, surface_distance(true_face(mesh), fit_head(faces, 16).mesh.vertices)

    people = by_person(each for each in london(data) if not each.training and each.view.startswith("neutral"))
    measured = dict(zip(people, engine.in_threads(on_london, people.values(), "Fitting heads"), strict=True))
    figures = [
        Figure.mean_of(measure, "head", [(person, each[measure, unit]) for person, each in measured.items()], unit)
        for measure, unit in sorted(next(iter(measured.values())), key=lambda key: key[1] == "%")
    ]
    tested = [each for each in valid_heads(data) if not each.training]
    distances = list(engine.in_threads(on_valid, tested, "Fitting heads"))
    return [*figures, Figure.mean_of("surface distance, twenty views", "head", distances, "mm")]
