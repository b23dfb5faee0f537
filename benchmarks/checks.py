"""The figures of docs/benchmarks.md that no protocol of `enface evaluate` gives."""

from pathlib import Path

import numpy as np
from enface.recognition.choice import Choice
from enface.recognition.same_person import odd_ones_out

from enface.arrays import Floats
from enface.evaluation import datasets, recognition
from enface.evaluation.flow import flow_error
from enface.evaluation.results import Figure
from enface.evaluation.trials import Bench, enrolments, stored_shots, upright_crop
from enface.faces.finder import faces_in
from enface.imaging.reading import read_photo
from enface.progress import in_parallel
from enface.recognition.calibration import DEFAULT_RATE, calibration_of
from enface.recognition.method import Probe
from enface.recognition.waveletface import Waveletface
from tests.faceless import faceless_pictures
from training.landmarks.teacher import OURS, THEIRS, read_mesh

LARGE_GALLERY = 600


def gallery_sizes(data: Path) -> list[Figure]:
    """FairFace's validation photos, cut into galleries of each size and the strangers to them."""
    method = Choice.of("fusion").method()
    shots = list(stored_shots([sample for sample in datasets.fairface(data) if not sample.training]).items())
    bench, calibration = Bench(method, enrolments(dict(shots[:LARGE_GALLERY]))), calibration_of(method)
    probes = list(in_parallel(method.probe, [shot for _, shot in shots[LARGE_GALLERY:]], "Probing"))
    scores = np.array([bench.matcher(probe) for probe in probes])

    def passes(probe: Probe, gallery: Floats) -> bool:
        size = len(gallery)
        return bool(gallery.max() >= calibration.threshold(probe.condition, DEFAULT_RATE, size, size, gallery))

    shares, rows = {}, list(zip(probes, scores, strict=True))
    for size in (1, 10, 100, LARGE_GALLERY):
        trials = [passes(probe, gallery) for probe, row in rows for gallery in row.reshape(-1, size)]
        shares[f"gallery of {size}"] = np.mean(trials)
    passed = scores >= [[calibration.threshold(probe.condition, DEFAULT_RATE, 10_000, 10_000)] for probe in probes]
    shares[f"gallery of 10,000, estimated from {passed.sum()} of {passed.size:,} pairs"] = passed.mean() * 10_000
    label_of = {sample.person: sample.groups[0] for sample, _ in shots}
    enrolled = np.array([label_of[name] for name in bench.names])
    alike = np.array([enrolled == label_of[sample.person] for sample, _ in shots[LARGE_GALLERY:]])
    shares[f"gallery of those with their own race label, {alike.sum(axis=1).mean():.0f} on average"] = np.mean(
        [passes(probe, row[own]) for (probe, row), own in zip(rows, alike, strict=True)]
    )
    return [
        Figure(f"strangers past the threshold, {label}", "fusion", 100 * share, "%", len(probes))
        for label, share in shares.items()
    ]


def as_printed(data: Path) -> list[Figure]:
    ours, printed = Waveletface(), Waveletface(as_printed=True)
    printed.name, printed.is_shipped = "as printed", False
    figures = recognition.orl(data, [ours, printed], rounds=3).figures
    return [Figure("rank-1 on ORL, 3 rounds", each.method, each.value, "%", each.count) for each in figures]


def against_mediapipe(data: Path) -> list[Figure]:
    """Near the front, on the 28 points of eyes, nose and mouth that both give."""
    turn = np.array(
        [[np.cos(np.radians(15)), np.sin(np.radians(15))], [-np.sin(np.radians(15)), np.cos(np.radians(15))]]
    )

    def measure(sample: datasets.Sample) -> tuple[float, ...] | None:
        pixels = read_photo(sample.path).pixels
        copies, middle = (pixels, recognition.turned(pixels, 15)), (np.array(pixels.shape[1::-1]) - 1) / 2
        faces, meshes = [faces_in(each)[:1] for each in copies], [read_mesh(each) for each in copies]
        if not all(faces) or not all(meshes) or faces[0][0].pose.turn > 30:
            return None
        ours, theirs = [face.points[OURS] for [face] in faces], [mesh.direct[THEIRS, :2] for mesh in meshes if mesh]
        gaps = [(plain - middle) @ turn + middle - turned for plain, turned in (ours, theirs)] + [ours[0] - theirs[0]]
        return tuple(np.linalg.norm(gap, axis=1).mean() / faces[0][0].pixels_per_mm for gap in gaps)

    figures, everyday = [], [sample for sample in datasets.fairface(data) if not sample.training][:300]
    for name, samples in (("FairFace", everyday), ("ORL", datasets.orl(data)[::3])):
        rows = np.array([row for row in in_parallel(measure, samples, "Comparing") if row])
        ours, theirs, apart = rows.mean(axis=0)
        figures += [
            Figure(f"{name}: points move when the photo is turned 15°", "enface", ours, "mm", len(rows)),
            Figure(f"{name}: points move when the photo is turned 15°", "MediaPipe's mesh", theirs, "mm", len(rows)),
            Figure(f"{name}: distance from the mesh's points", "enface", apart, "mm", len(rows)),
        ]
    return figures


def parts(data: Path) -> list[Figure]:
    london = [sample for sample in datasets.london(data) if not sample.training]
    shots, choice = stored_shots(london), Choice.of("fusion")
    fronts = {sample.person: shot for sample, shot in shots.items() if sample.is_mugshot}
    neighbour = dict(zip(fronts, np.roll(list(fronts), 1), strict=True))
    others = [(sample, shot) for sample, shot in shots.items() if not sample.is_mugshot]

    def roll_error(sample: datasets.Sample) -> float:
        pixels = read_photo(sample.path).pixels
        plain, turned = faces_in(pixels)[0], faces_in(recognition.turned(pixels, 25))[0]
        return abs(turned.pose.roll - plain.pose.roll - 25)

    rolls = list(in_parallel(roll_error, near := [s for s in london if s.in_three_photos], "Turning"))
    false = list(in_parallel(lambda picture: float(bool(faces_in(picture))), faceless_pictures(300), "Searching"))
    everyday = [sample for sample in datasets.fairface(data) if not sample.training]
    found = stored_shots(everyday)
    measures = {
        ("faces found, FairFace", "%"): [(s.person, float(s in found)) for s in everyday],
        ("faces found, London's profiles", "%"): [(s.person, float(s in shots)) for s in london if "profile" in s.view],
        ("pictures with no face that gave one", "%"): [(str(place), each) for place, each in enumerate(false)],
        ("roll error after a turn of 25°", "°"): [(s.person, error) for s, error in zip(near, rolls, strict=True)],
        ("optical flow error, warps to 8 px", " px"): [
            (person, flow_error(upright_crop(shot, 128), seed)) for seed, (person, shot) in enumerate(fronts.items())
        ],
        ("own photos refused at enrolment, any angle", "%"): [
            (s.person, float(bool(odd_ones_out([fronts[s.person], shot], choice, 1)))) for s, shot in others
        ],
        ("other people's photos refused, to three-quarter", "%"): [
            (s.person, float(bool(odd_ones_out([fronts[neighbour[s.person]], shot], choice, 1))))
            for s, shot in others
            if "profile" not in s.view
        ],
    }
    figures = [Figure.mean_of(measure, "enface", values, unit) for (measure, unit), values in measures.items()]
    return [*figures[:4], Figure("the largest such roll error", "enface", max(rolls), "°", len(rolls)), *figures[4:]]
