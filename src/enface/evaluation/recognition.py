"""The protocols in which every probe shows somebody in the gallery. docs/accuracy.md defines them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from enface.engine import Engine
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.metrics import add_named, add_ranking, score_rows, with_thresholds
from enface.evaluation.results import Chart, Evaluation, Figure
from enface.evaluation.trials import (
    Bench,
    Outcome,
    Recognisers,
    Skipped,
    Trial,
    as_stored,
    enrolments,
    probes_of,
    run_trials,
    stored_faces,
    with_faces,
)
from enface.faces.face import Face
from enface.geometry.pose import Pose
from enface.head.reconstruction import fit_head
from enface.json_lines import MethodName
from enface.papers.multi_view.s6_chien import chien_scores
from enface.papers.single_view import Eigenface, Settings
from enface.papers.single_view.s3_baseline import PlainEigenfaces
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Pixels

ORL_ROUNDS = 10
ORL_GALLERY_PHOTOS = 5
GENERIC_HEAD_CONTROL = "eigenface, generic head"


def orl(
    engine: Engine,
    data: Path,
    recognisers: Recognisers,
    rounds: int = ORL_ROUNDS,
    skipped: Skipped | None = None,
    seed: int = 0,
) -> Evaluation:
    samples = datasets.orl(data)
    trials = {sample: Trial(sample, "all rounds") for sample in samples}
    pixels = {sample: trial.pixels() for sample, trial in trials.items()}
    found = with_faces(
        engine,
        lambda _, faces: (as_stored(faces), probes_of(recognisers, faces)),
        [*trials.values()],
        "Probing",
        skipped,
    )
    stored, probes = (dict(zip(samples, each, strict=True)) for each in zip(*found, strict=True))

    by_round: list[dict[str, list[Outcome]]] = []
    for number in range(rounds):
        random = np.random.default_rng([number, seed])
        chosen = {
            person: [photos[index] for index in random.permutation(len(photos))[:ORL_GALLERY_PHOTOS]]
            for person, photos in by_person(samples).items()
        }
        rest = [sample for sample in samples if sample not in chosen[sample.person]]
        people = enrolments({sample: stored[sample] for each in chosen.values() for sample in each if stored[sample]})
        by_round.append(outcomes := {})
        for label, recogniser in recognisers.items():
            bench = Bench.of(engine, recogniser, people)
            asked = [(bench, trials[sample], probes[sample][label]) for sample in rest]
            outcomes[label] = list(engine.in_threads(lambda each: Bench.outcome(*each), asked, f"Round {number + 1}"))
        baseline = chien_scores(
            [[pixels[sample] for sample in each] for each in chosen.values()], [pixels[s] for s in rest]
        )
        outcomes["Chien"] = [
            Outcome(trials[s], None, list(chosen), scores) for s, scores in zip(rest, baseline, strict=True)
        ]
    evaluation = Evaluation(
        f"Five random photos of each person are enrolled and the rest are probes, in {rounds} seeded rounds."
    )
    add_ranking(
        engine, evaluation, {label: [o for each in by_round for o in each[label]] for label in outcomes}, people
    )
    evaluation.scores = [row for index, each in enumerate(by_round) for row in score_rows(each, f"round {index + 1}")]
    evaluation.charts = [
        replace(chart, title="CMC (the multi-view paper's Figure 8b)") if chart.title == "CMC" else chart
        for chart in evaluation.charts
    ]
    return evaluation


def london_view(sample: Sample) -> str:
    return "front" if "front" in sample.view else "three-quarter" if "3quarter" in sample.view else "profile"


def london(engine: Engine, data: Path, recognisers: Recognisers) -> Evaluation:
    samples = datasets.london(data)
    faces = stored_faces(engine, [sample for sample in samples if sample.in_three_photos])
    one = enrolments({sample: face for sample, face in faces.items() if sample.is_mugshot})
    three = enrolments(faces)
    trials = [Trial(sample, london_view(sample)) for sample in samples if not sample.training and not sample.is_mugshot]
    from_one, from_three = run_trials(engine, recognisers, [one, three], trials)

    evaluation = Evaluation(
        "Everyone is enrolled from one photo, and then from three. The test people's other photos are probes."
    )
    unseen = {label: [o for o in each if not o.trial.sample.in_three_photos] for label, each in from_three.items()}
    for note, outcomes, people in ((", one photo", from_one, one), (", three photos", unseen, three)):
        add_named(evaluation, outcomes, note)
        add_ranking(engine, evaluation, outcomes, people, note)
    evaluation.figures.append(_rendered_against_real(engine, *next(iter(recognisers.items())), faces))
    return evaluation


def _rendered_against_real(engine: Engine, label: str, recogniser: Recogniser, faces: dict[Sample, Face]) -> Figure:
    """Draw a head from the front and left views as in the right view, and look for it among everyone's real ones."""
    real = {sample: face for sample, face in faces.items() if "right" in sample.view}
    bench = Bench.of(engine, recogniser, enrolments(real))
    people = by_person(faces)

    def found(sample: Sample) -> tuple[str, float]:
        head = fit_head([faces[each] for each in people[sample.person] if each != sample], 512)
        pose = real[sample].pose
        seen = engine.faces_in(head.render(pose.yaw, pose.pitch, 400))
        return sample.person, float(
            bench.outcome(Trial(sample, ""), recogniser.probe(seen[0]) if seen else None).rank == 1
        )

    ranked = list(engine.in_threads(found, [sample for sample in real if not sample.training], "Rendering heads"))
    return Figure.mean_of("rank-1, rendered head against real photos", label, ranked)


def pointing_probes(samples: Sequence[Sample], training: bool = False) -> list[Sample]:
    return [each for each in samples if each.training == training and each.series == 2 and abs(each.tilt) <= 30]


def pointing(engine: Engine, data: Path, recognisers: Recognisers, training: bool = False) -> Evaluation:
    samples = datasets.pointing(data)
    people = enrolments(
        stored_faces(engine, [sample for sample in samples + datasets.london(data) if sample.is_mugshot])
    )
    trials = [Trial(sample, f"pan {abs(sample.pan):02}°") for sample in pointing_probes(samples, training)]
    [outcomes] = run_trials(engine, recognisers, [people], trials)
    evaluation = Evaluation(
        "Series 1's frontal photos are enrolled, with London's. "
        "The test people's series 2, tilted up to 30°, are probes."
    )
    add_ranking(engine, evaluation, outcomes, people)
    for label, low, high in (("pan 00° to 45°", 0, 45), ("pan 75° and 90°", 75, 90)):
        for method, each in outcomes.items():
            ranked = [(one.person, float(one.rank == 1)) for one in each if low <= abs(one.trial.sample.pan) <= high]
            named = [(one.person, one.name == one.person) for one in each if low <= abs(one.trial.sample.pan) <= high]
            evaluation.figures.append(Figure.mean_of(f"rank-1, {label}", method, ranked))
            if method in with_thresholds(outcomes):
                evaluation.figures.append(Figure.mean_of(f"named rightly, {label}", method, named))
    _add_pose_errors(evaluation, next(iter(outcomes.values())))
    return evaluation


def _add_pose_errors(evaluation: Evaluation, outcomes: Sequence[Outcome]) -> None:
    """Add the errors against the labels, which are where people were asked to look, and are some degrees off."""
    seen = [(o.trial.sample, None if o.yaw is None or o.pitch is None else Pose(o.yaw, o.pitch)) for o in outcomes]
    found = [(s, pose) for s, pose in seen if pose]
    near = [(s, pose) for s, pose in seen if pose and abs(s.pan) <= 45]
    evaluation.figures += [
        Figure.mean_of("faces found", "pose", [(s.person, float(pose is not None)) for s, pose in seen]),
        Figure.mean_of("yaw error, pan to 45°", "pose", [(s.person, abs(pose.yaw - s.pan)) for s, pose in near], "°"),
        Figure.mean_of(
            "pitch error, pan to 45°", "pose", [(s.person, abs(pose.pitch - s.tilt)) for s, pose in near], "°"
        ),
    ]
    pans = sorted({float(sample.pan) for sample, _ in found})
    yaws = [float(np.mean([pose.yaw for sample, pose in found if sample.pan == pan])) for pan in pans]
    evaluation.figures.append(
        Figure("least rise in mean yaw from one pan to the next", "pose", min(np.diff(yaws)), "°", len(found))
    )
    evaluation.charts.append(Chart("Yaw by pan", "labelled pan, degrees", "mean yaw, degrees", {"pose": (pans, yaws)}))


def turned(pixels: Pixels, degrees: float) -> Pixels:
    """Return a picture turned clockwise about the middle."""
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, 1)
    return np.asarray(cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE), np.uint8)


def rolled(
    engine: Engine, data: Path, recognisers: Recognisers, training: bool = False, rounds: int = 2, seed: int = 0
) -> Evaluation:
    studio = datasets.pointing(data) + datasets.london(data)
    firsts = [photos[0] for photos in by_person(datasets.orl(data)).values()]
    people = enrolments(stored_faces(engine, [sample for sample in studio if sample.is_mugshot] + firsts))
    random = np.random.default_rng(seed)
    trials = []
    for sample in (each for each in studio if each.training == training):
        panned = sample.tilt == 0 and abs(sample.pan) <= 45
        tilted = sample.pan == 0 and abs(sample.tilt) <= 30
        if (sample.series == 1 and (panned or tilted)) or "3quarter" in sample.view or sample.view == "smiling_front":
            changes = [None, *(partial(turned, degrees=degrees) for degrees in random.uniform(-45, 45, rounds))]
            trials += [Trial(sample, "London" if sample.view else "Pointing'04", change) for change in changes]
    eigenface = recognisers.get(MethodName.eigenface)
    controls = {GENERIC_HEAD_CONTROL: Settings(surface="generic"), "eigenface, no 3D": Settings(surface="flat")}
    baselines = {label: Recogniser.load(Eigenface(each)) for label, each in controls.items() if eigenface}
    baselines[PlainEigenfaces.name] = Recogniser.load(PlainEigenfaces())
    [outcomes] = run_trials(engine, {**recognisers, **baselines}, [people], trials)

    evaluation = Evaluation(
        "One frontal photo of each person of Pointing'04, London and ORL is enrolled. Each probe comes as it is, "
        f"and then rotated at random within 45°, in {rounds} seeded rounds."
    )
    add_ranking(engine, evaluation, outcomes, people)
    if eigenface:
        _add_gain_of_recovery(evaluation, outcomes[MethodName.eigenface], outcomes[GENERIC_HEAD_CONTROL])
    return evaluation


def _add_gain_of_recovery(evaluation: Evaluation, recovered: Sequence[Outcome], generic: Sequence[Outcome]) -> None:
    """Add the difference in rank-1 probe by probe, which has a far narrower interval than either figure."""
    gains = defaultdict(list)
    for ours, control in zip(recovered, generic, strict=True):
        gains[ours.trial.group].append((ours.person, 100.0 * ((ours.rank == 1) - (control.rank == 1))))
    evaluation.figures += [
        Figure.mean_of(f"rank-1 gained over the generic head, {group}", str(MethodName.eigenface), gains[group], "pt")
        for group in sorted(gains)
    ]
