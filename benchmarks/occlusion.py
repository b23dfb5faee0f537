"""London's people behind synthetic sunglasses and masks, in the probe and in the gallery too."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from enface import Engine
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.metrics import shares
from enface.evaluation.occlusion import OCCLUDERS, Occluder, occluded, style_of
from enface.evaluation.results import Figure
from enface.evaluation.trials import Trial, enrolments, mapped, run_trials, stored_faces
from enface.json_lines import MethodName


def occluded_faces(engine: Engine, data: Path) -> list[Figure]:
    london, recognisers = datasets.london(data), {str(name): engine.recogniser(name) for name in MethodName}
    fronts = [sample for sample in london if sample.is_mugshot]
    probes = [s for s in london if not s.training and not s.is_mugshot and "profile" not in s.view]
    bare, figures = enrolments(stored_faces(engine, fronts)), []
    for label, occluders in OCCLUDERS.items():
        trials = {sample: _trial(engine, sample, label, occluders) for sample in fronts + probes}
        faces = mapped(engine, lambda trial: trial.face(engine), {each: trials[each] for each in fronts}, "Occluding")
        wearing = enrolments({sample: face for sample, face in faces.items() if face})
        plain, alike = run_trials(engine, recognisers, [bare, wearing], [trials[each] for each in probes])
        figures += shares("rank-1 with the probe occluded", plain, lambda outcome: outcome.rank == 1)
        figures += shares(
            "named rightly with the probe occluded", plain, lambda outcome: outcome.name == outcome.person
        )
        figures += shares("strangers named with everyone occluded", alike, lambda each: bool(each.name_as_stranger))
    return figures


def _trial(engine: Engine, sample: Sample, label: str, occluders: Sequence[Occluder]) -> Trial:
    """Return a trial of the photo with the occluders drawn on it."""
    style = style_of(sample)
    return Trial(
        sample, label, lambda _: occluded(engine.faces_in(sample.path)[0], occluders, np.random.default_rng(style))
    )
