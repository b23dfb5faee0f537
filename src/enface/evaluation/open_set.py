"""The protocols with strangers: how often is somebody named who shouldn't be?"""

from collections.abc import Container
from functools import partial
from pathlib import Path

import numpy as np

from enface.arrays import Pixels
from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation import datasets
from enface.evaluation.datasets import by_person, folder_samples
from enface.evaluation.degradation import KINDS, degraded
from enface.evaluation.metrics import ByMethod, add_ranking, shares, worst_mistakes
from enface.evaluation.recognition import london_view, pointing_probes
from enface.evaluation.results import Evaluation
from enface.evaluation.trials import Outcome, Recognisers, Trial, enrolments, run_trials, stored_faces
from enface.recognition.method import Enrolment

DEGRADED_PHOTOS = 250
GROUP_KINDS = ("race", "gender", "age")


def strangers(engine: Engine, data: Path, recognisers: Recognisers) -> Evaluation:
    london, pointing = datasets.london(data), datasets.pointing(data)
    absent = {name for each in (london, pointing) for name in list(by_person(s for s in each if not s.training))[1::2]}
    people = enrolments(stored_faces(engine, [s for s in london + pointing if s.is_mugshot and s.person not in absent]))
    members = {sample.person for sample in london + pointing} - absent
    everyday = [sample for sample in datasets.fairface(data) if not sample.training]
    trials = [
        Trial(sample, f"London, {london_view(sample)}")
        for sample in london
        if not sample.training and (sample.person in absent or not sample.is_mugshot)
    ]
    trials += [Trial(s, f"Pointing'04, {_view(s.pan)}") for s in pointing_probes(pointing)]
    trials += [Trial(sample, "FairFace") for sample in everyday]
    studio = [sample for sample in london if sample.person in absent and london_view(sample) != "profile"]
    for seed, sample in enumerate(studio + everyday[: DEGRADED_PHOTOS - len(studio)]):
        trials += [Trial(sample, f"made {kind}", partial(_degrade, engine, kind=kind, seed=seed)) for kind in KINDS]
    [outcomes] = run_trials(engine, recognisers, [people], trials)

    evaluation = Evaluation(
        f"The training people and every second test person of London and Pointing'04 are enrolled from one photo: "
        f"{len(people)} in all. The other test people and FairFace's validation photos are strangers. "
        "Names are given at the default rate, 1%."
    )
    _add_naming(
        engine,
        evaluation,
        {name: [_by_pose(o, "FairFace") for o in each] for name, each in outcomes.items()},
        people,
        members,
    )
    near = {
        name: [o.in_group("to 45°") for o in each if o.person in members and "profile" not in o.trial.group]
        for name, each in outcomes.items()
    }
    evaluation.figures += shares("named rightly", near, lambda outcome: outcome.name == outcome.person)
    plain = {name: [o for o in each if o.trial.group == "FairFace"] for name, each in outcomes.items()}
    evaluation.figures += shares("strangers named", plain, _was_named)
    for place, kind in enumerate(GROUP_KINDS):
        grouped = {name: [o.in_group(o.trial.sample.groups[place]) for o in each] for name, each in plain.items()}
        evaluation.figures += shares(f"strangers named, by FairFace's {kind} label", grouped, _was_named)
    return evaluation


def folders(engine: Engine, folder: Path, recognisers: Recognisers) -> Evaluation:
    photos = by_person(folder_samples(folder))
    absent = list(photos)[3::4]
    enrolled = [s for name, each in photos.items() if name not in absent for s in each[: max(len(each) // 2, 1)]]
    people, used = enrolments(stored_faces(engine, enrolled)), set(enrolled)
    trials = [Trial(sample, "all") for each in photos.values() for sample in each if sample not in used]
    if len(people) < 2 or not any(trial.sample.person in people for trial in trials):
        raise BadArgumentError(
            f"{folder} must hold folders for at least two people, with two or more photos of a face in each"
        )
    [outcomes] = run_trials(engine, recognisers, [people], trials)
    evaluation = Evaluation(
        "Every fourth person is a stranger. The others are enrolled from the first half of their photos, and the rest "
        "are probes. Names are given at the default rate, 1%."
    )
    _add_naming(engine, evaluation, outcomes, people, set(photos) - set(absent))
    return evaluation


def _add_naming(
    engine: Engine, evaluation: Evaluation, outcomes: ByMethod, people: dict[str, Enrolment], members: Container[str]
) -> None:
    """A member whose enrolment found no face is not among the `people`, and each of their probes is a miss."""
    known = {name: [o for o in each if o.person in members] for name, each in outcomes.items()}
    unknown = {name: [o for o in each if o.person not in members] for name, each in outcomes.items()}
    evaluation.figures += shares("strangers named", unknown, _was_named)
    evaluation.figures += shares("named rightly", known, lambda outcome: outcome.name == outcome.person)
    evaluation.figures += shares("named wrongly", known, lambda outcome: outcome.name not in (None, outcome.person))
    method, each = next(iter(unknown.items()))
    evaluation.mistakes += worst_mistakes(engine, f"{method}, a stranger", filter(_was_named, each), people)
    add_ranking(engine, evaluation, known, people)


def _was_named(outcome: Outcome) -> bool:
    return outcome.name is not None


def _by_pose(outcome: Outcome, group: str) -> Outcome:
    """Split a group that has no labels of pose by the measured one. A photo with no face counts as frontal."""
    return outcome.in_group(f"{group}, {_view(outcome.yaw or 0)}") if outcome.trial.group == group else outcome


def _view(yaw: float) -> str:
    return "front" if abs(yaw) < 25 else "three-quarter" if abs(yaw) < 55 else "profile"


def _degrade(engine: Engine, pixels: Pixels, kind: str, seed: int) -> Pixels:
    faces = engine.faces_in(pixels)
    return degraded(faces[0], kind, np.random.default_rng(seed)) if faces else pixels
