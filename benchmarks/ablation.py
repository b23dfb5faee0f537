"""`fusion` with one part taken out at a time, on the test people. Nothing is learned again."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from enface.faces.cover import cover_of
from enface.recognition.conditions import band_of
from enface.recognition.descriptors import DlibDescriptor, dlib_chip
from enface.recognition.fusion_metric import Look, Metric, shipped_metric
from enface.recognition.fusion_observer import Observer
from training.recognition.fusion import mapped

from enface.arrays import Floats
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.recognition import london_view, pointing_probes
from enface.evaluation.results import Figure
from enface.evaluation.trials import enrolments, stored_shots
from enface.faces.face import Shot
from enface.geometry.pose import Pose

PAIR_RATE = 1e-3


def ablation(data: Path) -> list[Figure]:
    london, pointing, observer, describe = datasets.london(data), datasets.pointing(data), Observer(), DlibDescriptor()
    groups = {
        "London profile, one photo": [s for s in london if not s.training and london_view(s) == "profile"],
        "Pointing'04 to 45°": [s for s in pointing_probes(pointing) if abs(s.pan) <= 45],
        "Pointing'04 from 60°": [s for s in pointing_probes(pointing) if abs(s.pan) >= 60],
    }
    shots = stored_shots([sample for samples in groups.values() for sample in samples])
    groups["London profile, three photos"] = groups["London profile, one photo"]
    held = stored_shots([s for s in london if s.in_three_photos] + [s for s in pointing if s.is_mugshot])
    one, three = (
        mapped(
            lambda person: observer.person(person.shots), enrolments({s: shot for s, shot in held.items() if chosen(s)})
        )
        for chosen in (lambda sample: sample.is_mugshot, lambda sample: sample.view)
    )

    def on_five_points(shot: Shot) -> Look:
        chip = dlib_chip(shot.pixels, shot.face.points, Pose())
        return Look(describe(chip[None])[0], shot.face.pose.yaw, cover_of(shot))

    full, looks = shipped_metric(), mapped(observer.probe, shots)
    plain = {
        "rendered views": {"rendered_weight": 0 * full.rendered_weight},
        "within-person metric": {"whitening": np.tile(np.eye(128), (4, 1, 1))},
        "pose correction": {"pose_offsets": 0 * full.pose_offsets, "rendered_offsets": 0 * full.rendered_offsets},
        "outline": {"outline_weight": 0 * full.outline_weight},
        "cohort normalisation": {"cohort_weight": np.array(0.0)},
    }
    nothing = replace(full, **{field: value for change in plain.values() for field, value in change.items()})
    five = mapped(on_five_points, shots)
    variants: dict[str, tuple[Metric, dict[Sample, Look]]] = {
        "fusion": (full, looks),
        **{f"without the {part}": (replace(full, **change), looks) for part, change in plain.items()},
        "without the mirrored probe": (
            full,
            mapped(
                lambda s: replace(looks[s], descriptor=observer.look(shots[s], False).descriptor), {s: s for s in shots}
            ),
        ),
        "with the probe aligned on five points": (
            full,
            {s: replace(looks[s], descriptor=five[s].descriptor) for s in shots},
        ),
        "the descriptor alone, on five points": (nothing, five),
    }

    figures = []
    for variant, (metric, probes) in variants.items():
        for group, samples in groups.items():
            people = three if "three" in group else one
            names = np.array([name for name in people if "london" in name or "Pointing" in group])
            keys = np.array([metric.person_keys(people[name]) for name in names])
            found = [sample for sample in samples if sample in probes]
            scores: Floats = np.array([keys[:, band_of(probes[s].yaw)] @ metric.probe_key(probes[s]) for s in found])
            own = names == np.array([[sample.person] for sample in found])
            first = (scores[own] >= scores.max(axis=1)).sum()
            figures.append(Figure(variant, f"rank-1, {group}", 100 * first / len(samples), "%", len(shots)))
            if group == "Pointing'04 to 45°":
                passed = (scores[own] > np.quantile(scores[~own], 1 - PAIR_RATE)).sum()
                figures.append(
                    Figure(
                        variant, "matched at 0.1% false matches, to 45°", 100 * passed / len(samples), "%", len(shots)
                    )
                )
    return figures
