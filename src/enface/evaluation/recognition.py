"""The protocols in which every probe shows somebody in the gallery. docs/benchmarks.md defines them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Pixels
from enface.evaluation import datasets
from enface.evaluation.baselines import chien_scores, plain_eigenface_scores
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.metrics import add_ranking
from enface.evaluation.results import Chart, Evaluation, Figure
from enface.evaluation.trials import Bench, Outcome, Trial, enrolments, run_trials, stored_shots, upright_crop
from enface.faces.face import Shot
from enface.faces.finder import find_shots
from enface.head.reconstruction import fit_head
from enface.recognition.method import Method
from enface.progress import in_parallel

ORL_ROUNDS, ORL_GALLERY_PHOTOS = 10, 5


def orl(data: Path, methods: Sequence[Method], rounds: int = ORL_ROUNDS) -> Evaluation:
    samples = datasets.orl(data)
    trials = {sample: Trial(sample, "all rounds") for sample in samples}
    stored, pixels = stored_shots(samples), {sample: trial.pixels() for sample, trial in trials.items()}

    def probes_of(trial: Trial) -> dict[Method, object]:
        shot = trial.shot()
        return {method: shot and method.probe(shot) for method in methods}

    probes = dict(zip(samples, in_parallel(probes_of, trials.values(), "Probing"), strict=True))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for seed in range(rounds):
        random = np.random.default_rng(seed)
        chosen = {
            person: [photos[index] for index in random.permutation(len(photos))[:ORL_GALLERY_PHOTOS]]
            for person, photos in by_person(samples).items()
        }
        rest = [sample for sample in samples if sample not in chosen[sample.person]]
        people = enrolments({sample: stored[sample] for each in chosen.values() for sample in each if sample in stored})
        for method in methods:
            bench = Bench(method, people)
            outcomes[method.name] += in_parallel(
                lambda pair, bench=bench: bench.outcome(*pair),  # type: ignore[misc]
                [(trials[sample], probes[sample][method]) for sample in rest],
                f"Round {seed + 1} of {rounds}",
            )
        baseline = chien_scores(
            [[pixels[sample] for sample in each] for each in chosen.values()], [pixels[s] for s in rest]
        )
        outcomes["Chien"] += [
            Outcome(trials[s], None, list(chosen), scores) for s, scores in zip(rest, baseline, strict=True)
        ]
    evaluation = Evaluation(
        f"Five random photos of each person are enrolled and the rest are probes, in {rounds} seeded rounds."
    )
    add_ranking(evaluation, outcomes, people)
    evaluation.charts = [
        replace(chart, title="CMC (the multi-view paper's Figure 8b)") if chart.title == "CMC" else chart
        for chart in evaluation.charts
    ]
    return evaluation


def london_view(sample: Sample) -> str:
    return "front" if "front" in sample.view else "three-quarter" if "3quarter" in sample.view else "profile"


def london(data: Path, methods: Sequence[Method]) -> Evaluation:
    samples = datasets.london(data)
    shots = stored_shots([sample for sample in samples if sample.in_three_photos])
    one, three = (
        enrolments({sample: shot for sample, shot in shots.items() if sample.is_mugshot}),
        enrolments(shots),
    )
    trials = [Trial(sample, london_view(sample)) for sample in samples if not sample.training and not sample.is_mugshot]
    results = iter(run_trials([Bench(method, people) for people in (one, three) for method in methods], trials))

    evaluation = Evaluation(
        "Everyone is enrolled from one photo, and then from three. The test people's other photos are probes."
    )
    add_ranking(evaluation, {method.name: next(results) for method in methods}, one, ", one photo")
    unseen = {
        method.name: [each for each in next(results) if not each.trial.sample.in_three_photos] for method in methods
    }
    add_ranking(evaluation, unseen, three, ", three photos")
    evaluation.figures += [_rendered_against_real(method, shots) for method in methods if method.name == "fusion"]
    return evaluation


def _rendered_against_real(method: Method, shots: dict[Sample, Shot]) -> Figure:
    """A head from the front and left views is drawn as in the right view, and looked for among everyone's real ones."""
    real = {sample: shot for sample, shot in shots.items() if "right" in sample.view}
    bench, people = Bench(method, enrolments(real)), by_person(shots)

    def found(sample: Sample) -> tuple[str, float]:
        head, pose = (
            fit_head([shots[each] for each in people[sample.person] if each != sample], 512),
            real[sample].face.pose,
        )
        seen = find_shots(head.render(pose.yaw, pose.pitch, 400))
        return sample.person, float(bench.outcome(Trial(sample, ""), method.probe(seen[0]) if seen else None).rank == 1)

    ranked = list(in_parallel(found, [sample for sample in real if not sample.training], "Rendering heads"))
    return Figure.mean_of("rank-1, rendered head against real photos", method.name, ranked)


def pointing_probes(samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if not sample.training and sample.series == 2 and abs(sample.tilt) <= 30]


def pointing(data: Path, methods: Sequence[Method]) -> Evaluation:
    samples = datasets.pointing(data)
    people = enrolments(stored_shots([sample for sample in samples + datasets.london(data) if sample.is_mugshot]))
    trials = [Trial(sample, f"pan {abs(sample.pan):02}°") for sample in pointing_probes(samples)]
    results = run_trials([Bench(method, people) for method in methods], trials)
    outcomes = {method.name: each for method, each in zip(methods, results, strict=True)}
    evaluation = Evaluation(
        "Series 1's frontal photos are enrolled, with London's. "
        "The test people's series 2, tilted up to 30°, are probes."
    )
    add_ranking(evaluation, outcomes, people)
    for label, low, high in (("pan 00° to 45°", 0, 45), ("pan 75° and 90°", 75, 90)):
        for method, each in outcomes.items():
            ranked = [(one.person, float(one.rank == 1)) for one in each if low <= abs(one.trial.sample.pan) <= high]
            evaluation.figures.append(Figure.mean_of(f"rank-1, {label}", method, ranked))
    _add_pose_errors(evaluation, trials)
    return evaluation


def _add_pose_errors(evaluation: Evaluation, trials: Sequence[Trial]) -> None:
    """The labels are where people were asked to look, and are themselves some degrees off."""
    poses = in_parallel(lambda trial: shot.face.pose if (shot := trial.shot()) else None, trials, "Finding poses")
    seen = [(trial.sample, pose) for trial, pose in zip(trials, poses, strict=True)]
    found, near = (
        [(s, pose) for s, pose in seen if pose],
        [(s, pose) for s, pose in seen if pose and abs(s.pan) <= 45],
    )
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
    """Clockwise about the middle."""
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, 1)
    return np.asarray(cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE), np.uint8)


def rolled(data: Path, methods: Sequence[Method]) -> Evaluation:
    studio = datasets.pointing(data) + datasets.london(data)
    firsts = [photos[0] for photos in by_person(datasets.orl(data)).values()]
    people = enrolments(stored_shots([sample for sample in studio if sample.is_mugshot] + firsts))
    random, trials = np.random.default_rng(0), []
    for sample in (each for each in studio if not each.training):
        panned, tilted = (
            sample.tilt == 0 and abs(sample.pan) <= 45,
            sample.pan == 0 and abs(sample.tilt) <= 30,
        )
        if (sample.series == 1 and (panned or tilted)) or "3quarter" in sample.view or sample.view == "smiling_front":
            changes = [None, *(partial(turned, degrees=degrees) for degrees in random.uniform(-45, 45, 2))]
            trials += [Trial(sample, "London" if sample.view else "Pointing'04", change) for change in changes]
    results = run_trials([Bench(method, people) for method in methods], trials)
    outcomes = {method.name: each for method, each in zip(methods, results, strict=True)}

    crop = partial(upright_crop, size=64, share=0.75)
    crops = list(in_parallel(lambda trial: [crop(shot)] if (shot := trial.shot()) else [], trials, "Plain eigenfaces"))
    rows = iter(
        plain_eigenface_scores([crop(each.shots[0]) for each in people.values()], [c for found in crops for c in found])
    )
    outcomes["plain eigenfaces"] = [
        Outcome(trial, None, list(people), next(rows) if found else np.zeros(0))
        for trial, found in zip(trials, crops, strict=True)
    ]
    evaluation = Evaluation(
        "One frontal photo of each person of Pointing'04, London and ORL is enrolled. Each probe comes three times: "
        "as it is, and twice rotated at random within 45°."
    )
    add_ranking(evaluation, outcomes, people)
    return evaluation
