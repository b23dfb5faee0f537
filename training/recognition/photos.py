"""The training people's faces, found once and shared by all that is learned."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.evaluation.datasets import Sample, fairface, london, pointing
from enface.evaluation.degradation import KINDS, degraded
from enface.evaluation.trials import stored_shots
from enface.faces.crops import head_crop
from enface.faces.face import Shot
from enface.faces.finder import find_shots
from enface.progress import in_parallel

LEARNING_PHOTOS = 2000  # of FairFace. The rest set the thresholds, so that those aren't flattered
SPOILED_EVERY = 3

Shots = dict[Sample, Shot]


@dataclass(frozen=True, eq=False)
class TrainingPhotos:
    studio: Shots  # London and Pointing'04, who have several photos each
    learning: Shots
    calibrating: Shots
    degraded: Shots  # worse copies of some of them all

    @classmethod
    def load(cls, data: Path) -> "TrainingPhotos":
        level = [each for each in pointing(data) if abs(each.tilt) <= 30 and (each.series == 2 or each.tilt == 0)]
        everyday = [sample for sample in fairface(data) if sample.training]
        studio = stored_shots([sample for sample in london(data) + level if sample.training])
        learning, calibrating = (
            stored_shots(everyday[:LEARNING_PHOTOS]),
            stored_shots(everyday[LEARNING_PHOTOS:]),
        )
        chosen = [*studio.items(), *learning.items(), *calibrating.items()][::SPOILED_EVERY]

        def spoil(place: int) -> list[Shot]:
            worse = degraded(chosen[place][1], KINDS[place % len(KINDS)], np.random.default_rng(place))
            return [head_crop(shot) for shot in find_shots(worse)[:1]]

        copies = zip(chosen, in_parallel(spoil, range(len(chosen)), "Spoiling"), strict=True)
        return cls(studio, learning, calibrating, {sample: found[0] for (sample, _), found in copies if found})


def near_frontal(shots: Shots, degrees: float, count: int | None = None) -> Shots:
    return dict([(sample, shot) for sample, shot in shots.items() if shot.face.pose.turn < degrees][:count])


def weight_of(sample: Sample) -> float:
    """Pointing'04 has many photos of few people."""
    return 0.3 if sample.series else 1.0
