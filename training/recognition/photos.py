"""The training people's faces, found once and shared by all that is learned."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface import Engine, Face, Pose
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.datasets import Sample, fairface, london, pointing, valid_heads
from enface.evaluation.degradation import KINDS, degraded
from enface.evaluation.occlusion import OCCLUDERS, occluded, style_of
from enface.evaluation.trials import stored_faces
from enface.faces.occlusion import occlusion_of
from enface.head.synthetic import photograph, synthetic_head

LEARNING_ADULTS = 2500  # of FairFace, with half of its children. The rest set the tail, so that it isn't flattered
ALTERATIONS = (*KINDS, *OCCLUDERS)
ALTERED_EVERY = 3
SYNTHETIC_SEEDS = range(1000, 1240)

Faces = dict[Sample, Face]


@dataclass(frozen=True, eq=False)
class TrainingPhotos:
    studio: Faces  # London and Pointing'04, who have several photos each
    learning: Faces  # adults first, and then children
    adults: Faces
    children: Faces
    altered: Faces  # degraded or occluded copies of some everyday photos
    occluded: dict[str, Faces]  # London's front views, behind each of the OCCLUDERS
    synthetic: Faces
    behind_hair: Faces  # profiles of the artists' heads whose hair hides their eyes

    @classmethod
    def load(cls, engine: Engine, data: Path) -> "TrainingPhotos":
        level = [each for each in pointing(data) if abs(each.tilt) <= 30 and (each.series == 2 or each.tilt == 0)]
        adults, children = ([s for s in fairface(data, name) if s.training] for name in ("fairface", "children"))
        studio = stored_faces(engine, [sample for sample in london(data) + level if sample.training])
        learning = stored_faces(engine, adults[:LEARNING_ADULTS] + children[::2])
        calibrating = stored_faces(engine, adults[LEARNING_ADULTS:]), stored_faces(engine, children[1::2])

        def altered(jobs: dict[Sample, tuple[Face, str, int]]) -> Faces:
            found = engine.in_threads(lambda job: _altered(engine, *job), jobs.values(), "Altering")
            return {sample: faces[0] for sample, faces in zip(jobs, found, strict=True) if faces}

        def synthetic(seed: int) -> list[Face]:
            pose = Pose(*np.random.default_rng(seed).normal(0, [45, 10]).clip(-90, 90))
            return engine.find_faces(photograph(synthetic_head(seed), pose, 360))

        chosen = [*learning.items(), *calibrating[0].items()][::ALTERED_EVERY]
        fronts = {sample: face for sample, face in studio.items() if "front" in sample.view}
        drawn = zip(SYNTHETIC_SEEDS, engine.in_threads(synthetic, SYNTHETIC_SEEDS, "Rendering"), strict=True)
        return cls(
            studio,
            learning,
            *calibrating,
            altered({s: (face, ALTERATIONS[n % len(ALTERATIONS)], n) for n, (s, face) in enumerate(chosen)}),
            {kind: altered({s: (face, kind, style_of(s)) for s, face in fronts.items()}) for kind in OCCLUDERS},
            {Sample(Path(), f"synthetic {seed}", True): faces[0] for seed, faces in drawn if faces},
            profiles_behind_hair(engine, data),
        )


def profiles_behind_hair(engine: Engine, data: Path) -> Faces:
    def hidden(sample: Sample) -> Faces:
        head = load_artist_head(sample.path)
        found = {yaw: engine.find_faces(photograph(head, Pose(yaw), 360))[:1] for yaw in (85, -85)}
        return {replace(sample, pan=yaw): face for yaw in found for face in found[yaw] if occlusion_of(face)[0] > 0.5}

    heads = engine.in_threads(hidden, [sample for sample in valid_heads(data) if sample.training], "Rendering")
    return {sample: face for faces in heads for sample, face in faces.items()}


def _altered(engine: Engine, face: Face, kind: str, seed: int) -> list[Face]:
    random = np.random.default_rng(seed)
    return engine.find_faces(
        occluded(face, OCCLUDERS[kind], random) if kind in OCCLUDERS else degraded(face, kind, random)
    )


def near_frontal(faces: Faces, degrees: float, count: int | None = None) -> Faces:
    return dict([(sample, face) for sample, face in faces.items() if face.pose.turn < degrees][:count])


def weight_of(sample: Sample) -> float:
    """Return a photo's weight, which is lower for Pointing'04 since that has many photos of few people."""
    return 0.3 if sample.series else 1.0
