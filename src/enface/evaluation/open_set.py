"""The protocols with strangers: how often is somebody named who shouldn't be?"""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from enface.arrays import Pixels
from enface.errors import BadArgumentError
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.metrics import ByMethod, add_ranking, shares, worst_mistakes
from enface.evaluation.recognition import london_view, pointing_probes
from enface.evaluation.results import Evaluation
from enface.evaluation.degradation import KINDS, degraded
from enface.evaluation.trials import Bench, Outcome, Trial, enrolments, run_trials, stored_shots
from enface.faces.finder import find_shots
from enface.imaging.folders import labelled_media
from enface.imaging.video import is_video
from enface.recognition.conditions import band_of
from enface.recognition.method import Enrolment, Method

POSES = ("front", "three-quarter", "profile", "profile")  # by band
SPOILED_PHOTOS = 250
GROUP_KINDS = ("race", "gender", "age")


def strangers(data: Path, methods: Sequence[Method]) -> Evaluation:
    london, pointing = datasets.london(data), datasets.pointing(data)
    absent = {name for each in (london, pointing) for name in list(by_person(s for s in each if not s.training))[1::2]}
    people = enrolments(stored_shots([s for s in london + pointing if s.is_mugshot and s.person not in absent]))
    members = {sample.person for sample in london + pointing} - absent
    everyday = [sample for sample in datasets.fairface(data) if not sample.training]
    trials = [
        Trial(sample, f"London, {london_view(sample)}")
        for sample in london
        if not sample.training and (sample.person in absent or not sample.is_mugshot)
    ]
    trials += [Trial(s, f"Pointing'04, {POSES[band_of(s.pan)]}") for s in pointing_probes(pointing)]
    trials += [Trial(sample, "FairFace") for sample in everyday]
    studio = [sample for sample in london if sample.person in absent and london_view(sample) != "profile"]
    for seed, sample in enumerate(studio + everyday[: SPOILED_PHOTOS - len(studio)]):
        trials += [Trial(sample, f"made {kind}", partial(_spoil, kind=kind, seed=seed)) for kind in KINDS]
    results = run_trials([Bench(method, people) for method in methods], trials)
    outcomes = {method.name: each for method, each in zip(methods, results, strict=True)}

    evaluation = Evaluation(
        f"The training people and every second test person of London and Pointing'04 are enrolled from one photo: "
        f"{len(people)} in all. The other test people and FairFace's validation photos are strangers. "
        "Names are given at the default rate, 1%."
    )
    _add_naming(
        evaluation,
        {name: [_by_pose(o, "FairFace") for o in each] for name, each in outcomes.items()},
        people,
        members,
    )
    near = {
        name: [_in(o, "to 45°") for o in each if o.person in members and "profile" not in o.trial.group]
        for name, each in outcomes.items()
    }
    evaluation.figures += shares("named rightly", near, lambda outcome: outcome.name == outcome.person)
    plain = {name: [o for o in each if o.trial.group == "FairFace"] for name, each in outcomes.items()}
    evaluation.figures += shares("strangers named", plain, _was_named)
    for place, kind in enumerate(GROUP_KINDS):
        grouped = {name: [_in(o, o.trial.sample.groups[place]) for o in each] for name, each in plain.items()}
        evaluation.figures += shares(f"strangers named, by FairFace's {kind} label", grouped, _was_named)
    return evaluation


def folder_samples(folder: Path) -> list[Sample]:
    return [Sample(path, name, False) for name, paths in labelled_media(folder) for path in paths if not is_video(path)]


def folders(folder: Path, methods: Sequence[Method]) -> Evaluation:
    photos = by_person(folder_samples(folder))
    absent = list(photos)[3::4]
    enrolled = [s for name, each in photos.items() if name not in absent for s in each[: max(len(each) // 2, 1)]]
    people, used = enrolments(stored_shots(enrolled)), set(enrolled)
    trials = [Trial(sample, "all") for each in photos.values() for sample in each if sample not in used]
    if len(people) < 2 or not any(trial.sample.person in people for trial in trials):
        raise BadArgumentError(
            f"{folder} must hold folders for at least two people, with two or more photos of a face in each"
        )
    results = run_trials([Bench(method, people) for method in methods], trials)
    outcomes = {method.name: each for method, each in zip(methods, results, strict=True)}
    evaluation = Evaluation(
        "Every fourth person is a stranger. The others are enrolled from the first half of their photos, and the rest "
        "are probes. Names are given at the default rate, 1%."
    )
    _add_naming(evaluation, outcomes, people, set(photos) - set(absent))
    return evaluation


def _add_naming(
    evaluation: Evaluation, outcomes: ByMethod, people: dict[str, Enrolment], members: Container[str]
) -> None:
    """A member whose enrolment found no face is not among the `people`, and each of their probes is a miss."""
    known = {name: [o for o in each if o.person in members] for name, each in outcomes.items()}
    unknown = {name: [o for o in each if o.person not in members] for name, each in outcomes.items()}
    evaluation.figures += shares("strangers named", unknown, _was_named)
    evaluation.figures += shares("named rightly", known, lambda outcome: outcome.name == outcome.person)
    evaluation.figures += shares("named wrongly", known, lambda outcome: outcome.name not in (None, outcome.person))
    method, each = next(iter(unknown.items()))
    evaluation.mistakes += worst_mistakes(f"{method}, a stranger", filter(_was_named, each), people)
    add_ranking(evaluation, known, people)


def _was_named(outcome: Outcome) -> bool:
    return outcome.name is not None


def _in(outcome: Outcome, group: str) -> Outcome:
    return replace(outcome, trial=replace(outcome.trial, group=group))


def _by_pose(outcome: Outcome, group: str) -> Outcome:
    """For a set with no labels of pose. A photo with no face found counts as a front view."""
    return _in(outcome, f"{group}, {POSES[band_of(outcome.yaw or 0)]}") if outcome.trial.group == group else outcome


def _spoil(pixels: Pixels, kind: str, seed: int) -> Pixels:
    shots = find_shots(pixels)
    return degraded(shots[0], kind, np.random.default_rng(seed)) if shots else pixels
