"""London's people behind synthetic sunglasses and masks, in the probe and in the gallery too."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from enface.recognition.choice import METHODS, Choice

from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.occlusion import Covering, covered, with_mask, with_sunglasses
from enface.evaluation.results import Figure
from enface.evaluation.trials import Bench, Outcome, Trial, enrolments, run_trials, stored_shots
from enface.faces.finder import find_shots

COVERINGS = {"sunglasses": [with_sunglasses], "a mask": [with_mask], "both": [with_mask, with_sunglasses]}


def covered_faces(data: Path) -> list[Figure]:
    london, methods = datasets.london(data), [Choice.of(name).method() for name in METHODS]
    fronts = [sample for sample in london if sample.is_mugshot]
    probes = [s for s in london if not s.training and not s.is_mugshot and "profile" not in s.view]
    people = enrolments(stored_shots(fronts))
    bare = [Bench(method, people) for method in methods]
    figures = []
    for label, coverings in COVERINGS.items():
        shots = {sample: shot for sample in fronts if (shot := _trial(sample, coverings).shot())}
        people = enrolments(shots)
        benches = [Bench(method, people) for method in methods]
        results = run_trials(bare + benches, [_trial(sample, coverings) for sample in probes])
        for method, plain, alike in zip(methods, results, results[len(methods) :], strict=False):
            measures = {
                f"rank-1, the probe in {label}": [(o.person, float(o.rank == 1)) for o in plain],
                f"named rightly, the probe in {label}": [(o.person, float(o.name == o.person)) for o in plain],
                f"strangers past the threshold, everyone in {label}": [(o.person, _another_passes(o)) for o in alike],
            }
            figures += [Figure.mean_of(measure, method.name, values) for measure, values in measures.items()]
    return figures


def _trial(sample: Sample, coverings: Sequence[Covering]) -> Trial:
    """There are only three styles, since people are most alike behind the same one."""
    style = int(sample.person[-3:]) % 3
    return Trial(sample, "", lambda pixels: covered(find_shots(pixels)[0], coverings, np.random.default_rng(style)))


def _another_passes(outcome: Outcome) -> float:
    """To a gallery without them, the person would be a stranger."""
    scores = zip(outcome.names, outcome.scores, strict=False)  # there are none where no face was found
    return float(any(score >= outcome.threshold for name, score in scores if name != outcome.person))
