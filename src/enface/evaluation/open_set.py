"""The protocols with strangers: how often is somebody named who shouldn't be?"""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample, by_person, folder_samples
from enface.evaluation.degradation import KINDS, degraded
from enface.evaluation.metrics import ByMethod, add_ranking, score_rows, shares, with_thresholds, worst_mistakes
from enface.evaluation.recognition import london_view, pointing_probes
from enface.evaluation.results import Evaluation, Figure
from enface.evaluation.trials import Outcome, People, Recognisers, Skipped, Trial, enrolments, run_trials, stored_faces
from enface.faces.face import Face
from enface.support.arrays import Pixels
from enface.support.text import name_key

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
    original = lru_cache(4 * engine.jobs)(lambda sample: Trial(sample, "").face(engine))  # one search for all kinds
    for seed, sample in enumerate(studio + everyday[: DEGRADED_PHOTOS - len(studio)]):
        trials += [Trial(sample, f"made {kind}", partial(_degraded, original, sample, kind, seed)) for kind in KINDS]
    outcomes: ByMethod = run_trials(engine, recognisers, [people], trials)[0]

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
    outcomes = with_thresholds(outcomes)
    near = {
        name: [o.in_group("to 45°") for o in each if o.person in members and "profile" not in o.trial.group]
        for name, each in outcomes.items()
    }
    evaluation.figures += shares("named rightly", near, lambda outcome: outcome.name == outcome.person)
    plain = {name: [o for o in each if o.trial.group == "FairFace"] for name, each in outcomes.items()}
    evaluation.figures += shares("strangers named", plain, _was_named)
    for index, kind in enumerate(GROUP_KINDS):
        grouped = {name: [o.in_group(o.trial.sample.groups[index]) for o in each] for name, each in plain.items()}
        evaluation.figures += shares(f"strangers named, by FairFace's {kind} label", grouped, _was_named)
    return evaluation


def folders(
    engine: Engine,
    folder: Path,
    recognisers: Recognisers,
    probes: Path | None = None,
    skipped: Skipped | None = None,
    passed_over: Counter[str] | None = None,
) -> Evaluation:
    """Evaluate a user's folders, one for each person. With `probes`, which is laid out alike, all are enrolled."""
    samples = folder_samples(folder, passed_over)
    if probes is None:
        enrolled, probed = _split(samples)
        protocol = "Every fourth person is a stranger. The others are enrolled from the first half of their photos."
        problem = f"{folder} must hold folders for at least two people, with two or more photos of a face in each"
    else:
        enrolled, probed = samples, _named_as_in(samples, folder_samples(probes, passed_over))
        protocol = "The gallery's photos are all enrolled. A probe whose person has no folder there is a stranger."
        problem = (
            f"{folder} must hold folders with a face for at least two people, "
            f"and {probes} a folder of photos with the name of one of them"
        )
    faces = stored_faces(engine, enrolled, skipped)
    people = enrolments(faces)
    if len(people) < 2 or not any(sample.person in people for sample in probed):
        raise BadArgumentError(problem)
    [outcomes] = run_trials(engine, recognisers, [people], [Trial(sample, "all") for sample in probed], skipped)
    evaluation = Evaluation(f"{protocol} Names are given at the default rate, 1%.")
    _add_naming(engine, evaluation, outcomes, people, by_person(enrolled))
    found = {
        "enrolled photos": [(sample.person, float(sample in faces)) for sample in enrolled],
        "probes": [(outcome.person, float(outcome.yaw is not None)) for outcome in next(iter(outcomes.values()))],
    }
    evaluation.figures += [Figure.mean_of(f"faces found, {kind}", "finder", each) for kind, each in found.items()]
    return evaluation


def _split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Return the photos to enrol, and the probes."""
    enrolled, probes = [], []
    for index, photos in enumerate(by_person(samples).values()):
        count = 0 if index % 4 == 3 else max(len(photos) // 2, 1)
        enrolled += photos[:count]
        probes += photos[count:]
    return enrolled, probes


def _named_as_in(gallery: Sequence[Sample], probes: Sequence[Sample]) -> list[Sample]:
    """Return the probes under the gallery's names, which may differ in case or in how an accent is encoded."""
    names = {sample.person for sample in gallery}
    by_key = {name_key(name): name for name in sorted(names)}
    return [s if s.person in names else replace(s, person=by_key.get(name_key(s.person), s.person)) for s in probes]


def _add_naming(
    engine: Engine, evaluation: Evaluation, outcomes: ByMethod, people: People, members: Container[str]
) -> None:
    """Add the open-set figures. A member whose enrolment found no face isn't in `people`: their probes are misses."""
    known = {name: [o for o in each if o.person in members] for name, each in outcomes.items()}
    unknown = {name: [o for o in each if o.person not in members] for name, each in outcomes.items()}
    naming = with_thresholds(known)
    evaluation.figures += shares("strangers named", with_thresholds(unknown), _was_named)
    evaluation.figures += shares("named rightly", naming, lambda outcome: outcome.name == outcome.person)
    evaluation.figures += shares("named wrongly", naming, lambda outcome: outcome.name not in (None, outcome.person))
    method, each = next(iter(unknown.items()))
    evaluation.mistakes += worst_mistakes(engine, f"{method}, a stranger", filter(_was_named, each), people)
    add_ranking(engine, evaluation, known, people)
    evaluation.scores += score_rows(unknown)


def _was_named(outcome: Outcome) -> bool:
    return outcome.name is not None


def _by_pose(outcome: Outcome, group: str) -> Outcome:
    """Split a group that has no labels of pose by the measured one. A photo with no face counts as frontal."""
    return outcome.in_group(f"{group}, {_view(outcome.yaw or 0)}") if outcome.trial.group == group else outcome


def _view(yaw: float) -> str:
    return "front" if abs(yaw) < 25 else "three-quarter" if abs(yaw) < 55 else "profile"


def _degraded(
    original: Callable[[Sample], Face | None], sample: Sample, kind: str, seed: int, pixels: Pixels
) -> Pixels:
    return degraded(face, kind, np.random.default_rng(seed)) if (face := original(sample)) else pixels
