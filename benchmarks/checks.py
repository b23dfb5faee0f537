"""The figures that no protocol of `enface evaluate` gives."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.flow import flow_error
from benchmarks.peers import peer_python
from enface import Engine
from enface.evaluation import datasets, recognition
from enface.evaluation.results import Figure
from enface.evaluation.trials import Bench, enrolments, mapped, stored_faces
from enface.imaging.reading import read_photo
from enface.papers.multi_view import PRINTED, Waveletface
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.recogniser import PAIR_THRESHOLD, Recogniser
from enface.support.arrays import Floats, Pixels
from tests.faceless import faceless_pictures

LARGE_GALLERY = 600
# The points of the eyes, the nose and the mouth that iBUG and MediaPipe's mesh both have.
OURS = [*range(36, 48), *range(60, 68), 30, 33, 48, 50, 51, 52, 54, 57]
THEIRS = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380, 78, 81, 13, 311, 308, 402, 14, 178]
THEIRS += [4, 2, 61, 37, 0, 267, 291, 17]


def gallery_sizes(engine: Engine, data: Path) -> list[Figure]:
    """Return the share of strangers who pass in galleries of each size, all cut from FairFace's test photos."""
    recogniser = engine.recogniser("fusion")
    faces = list(stored_faces(engine, [sample for sample in datasets.fairface(data) if not sample.training]).items())
    bench = Bench.of(engine, recogniser, enrolments(dict(faces[:LARGE_GALLERY])))
    probes = mapped(engine, recogniser.probe, dict(faces[LARGE_GALLERY:]), "Probing")
    scores, figures = np.array([bench.matcher(probe) for probe in probes.values()]), []
    for size in (1, 10, 100, LARGE_GALLERY):
        galleries, threshold = -np.sort(-scores.reshape(-1, size)), recogniser.calibration.threshold_beside
        passed = np.reshape(
            [row[0] >= threshold(row[1:], DEFAULT_RATE, size, size) for row in galleries], (len(probes), -1)
        )
        shares = [(sample.person, share) for sample, share in zip(probes, passed.mean(axis=1).tolist(), strict=True)]
        figures.append(Figure.mean_of(f"strangers past the threshold, gallery of {size}", "fusion", shares))
    return figures


def pair_threshold(engine: Engine, data: Path) -> list[Figure]:
    """The share of pairs whose embeddings reach the cosine that the manual gives."""
    everyday = {
        "FairFace's adults": [sample for sample in datasets.fairface(data) if not sample.training],
        "FairFace's children": [sample for sample in datasets.fairface(data, "children") if not sample.training],
        "CFP": [sample for sample in datasets.cfp(data) if not sample.training],
    }
    figures = []
    for label, samples in everyday.items():
        found = list(engine.in_threads(lambda sample: engine.embed(sample.path)[:1], samples, "Embedding"))
        vectors = np.array([each[0].vector if each else np.zeros(128) for each in found])
        people, turned = np.array([each.person for each in samples]), np.array([s.view == "profile" for s in samples])
        same, passed = people[:, None] == people, vectors @ vectors.T >= PAIR_THRESHOLD
        kinds = {"": ~turned[:, None] & ~turned}
        if turned.any():
            kinds = {", front and front": kinds[""], ", front and profile": turned[:, None] != turned}
            kinds[", profile and profile"] = turned[:, None] & turned
        for kind, chosen in kinds.items():
            for who, pairs in (("one person", same), ("two people", ~same)):
                if (counted := passed[np.triu(chosen & pairs, 1)]).size:
                    figures.append(
                        Figure(f"pairs of {who}, {label}{kind}", "pass", 100 * counted.mean(), "%", counted.size)
                    )
    return figures


def as_printed(engine: Engine, data: Path) -> list[Figure]:
    printed = Recogniser.load(Waveletface(PRINTED))
    figures = recognition.orl(
        engine, data, {"waveletface": engine.recogniser("waveletface"), "as printed": printed}, 3
    ).figures
    return [Figure("rank-1 on ORL, 3 rounds", each.method, each.value, "%", each.count) for each in figures]


def against_mediapipe(engine: Engine, data: Path) -> list[Figure]:
    """Compare our landmarks with MediaPipe's near the front, on the 28 of eyes, nose and mouth that both give."""
    turn = np.array(
        [[np.cos(np.radians(15)), np.sin(np.radians(15))], [-np.sin(np.radians(15)), np.cos(np.radians(15))]]
    )

    def measure(copies: list[Pixels], meshes: list[Floats]) -> tuple[float, ...] | None:
        faces, middle = [engine.faces_in(each)[:1] for each in copies], (np.array(copies[0].shape[1::-1]) - 1) / 2
        if not all(faces) or not all(map(len, meshes)) or faces[0][0].pose.turn > 30:
            return None
        ours, theirs = [face.points[OURS] for [face] in faces], [mesh[THEIRS] for mesh in meshes]
        gaps = [(plain - middle) @ turn + middle - turned for plain, turned in (ours, theirs)] + [ours[0] - theirs[0]]
        return tuple(np.linalg.norm(gap, axis=1).mean() / faces[0][0].pixels_per_mm for gap in gaps)

    figures, everyday = [], [sample for sample in datasets.fairface(data) if not sample.training][:300]
    for name, samples in (("FairFace", everyday), ("ORL", datasets.orl(data)[::3])):
        plain = [read_photo(sample.path).pixels for sample in samples]
        pictures = [each for pixels in plain for each in (pixels, recognition.turned(pixels, 15))]
        meshes = _meshes(pictures)
        pairs = [(pictures[first : first + 2], meshes[first : first + 2]) for first in range(0, len(pictures), 2)]
        rows = np.array([row for row in engine.in_threads(lambda pair: measure(*pair), pairs, "Comparing") if row])
        ours, theirs, apart = rows.mean(axis=0)
        figures += [
            Figure(f"{name}: points move when the photo is turned 15°", "enface", ours, "mm", len(rows)),
            Figure(f"{name}: points move when the photo is turned 15°", "MediaPipe's mesh", theirs, "mm", len(rows)),
            Figure(f"{name}: distance from the mesh's points", "enface", apart, "mm", len(rows)),
        ]
    return figures


def _meshes(pictures: list[Pixels]) -> list[Floats]:
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(path := Path(scratch) / "pictures.npz", *pictures)
        job = [peer_python("mediapipe"), Path(__file__).parent / "peers/mesh_job.py", path]
        return [np.array(each) for each in json.loads(subprocess.check_output(job))]


def parts(engine: Engine, data: Path) -> list[Figure]:
    london = [sample for sample in datasets.london(data) if not sample.training]
    faces = stored_faces(engine, london)
    fronts = {sample.person: face for sample, face in faces.items() if sample.is_mugshot}

    def roll_error(sample: datasets.Sample) -> float:
        pixels = read_photo(sample.path).pixels
        plain, turned = engine.faces_in(pixels)[0], engine.faces_in(recognition.turned(pixels, 25))[0]
        return abs(turned.pose.roll - plain.pose.roll - 25)

    rolls = list(engine.in_threads(roll_error, near := [s for s in london if s.in_three_photos], "Turning"))
    false = list(
        engine.in_threads(lambda picture: float(bool(engine.faces_in(picture))), faceless_pictures(300), "Searching")
    )
    everyday = [sample for sample in datasets.fairface(data) if not sample.training]
    found = stored_faces(engine, everyday)
    measures = {
        ("faces found, FairFace", "%"): [(s.person, float(s in found)) for s in everyday],
        ("faces found, London's profiles", "%"): [(s.person, float(s in faces)) for s in london if "profile" in s.view],
        ("pictures with no face that gave one", "%"): [(str(index), each) for index, each in enumerate(false)],
        ("roll error after a turn of 25°", "°"): [(s.person, error) for s, error in zip(near, rolls, strict=True)],
        ("optical flow error, warps to 8 px", " px"): [
            (person, flow_error(face.upright_crop(128), seed)) for seed, (person, face) in enumerate(fronts.items())
        ],
    }
    figures = [Figure.mean_of(measure, "enface", values, unit) for (measure, unit), values in measures.items()]
    return [*figures[:4], Figure("the largest such roll error", "enface", max(rolls), "°", len(rolls)), *figures[4:]]
