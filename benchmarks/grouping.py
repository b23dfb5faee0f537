"""`group` beside other tools' clustering, and at 50,000 faces: `python -m benchmarks.grouping DATA`.

`--choose` prints the peers' best thresholds on the validation people, which is where PEER_THRESHOLDS came from.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from benchmarks.peers import peer_python
from benchmarks.tables import figure_table
from benchmarks.timing import memory_mb
from enface import Engine, Face, group
from enface.evaluation import datasets
from enface.evaluation.results import Evaluation, Figure
from enface.recognition.alignment import aligned_face
from enface.recognition.clustering import cluster
from enface.recognition.normalisation import CONDITIONS
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats, Indices, unit

STRANGERS, LARGE_PILE = 500, 50_000
PROTOCOL = (
    f"All eight photos of CFP's test people, among {STRANGERS} of FairFace's strangers. A pair of photos counts as "
    "grouped if their largest faces are; no face found is a miss. The peers get enface's faces, and their thresholds "
    "were chosen on the validation people."
)
DBSCAN, WHISPERS = "DBSCAN, plain SFace", "Chinese whispers, plain SFace"
PEER_THRESHOLDS = {DBSCAN: [0.48], WHISPERS: [0.45]}  # the cosines with the most recall at a precision of 99%
DBSCAN_MIN_SAMPLES = 3


def pile(data: Path, validation: bool) -> list[datasets.Sample]:
    strangers = [sample for sample in datasets.fairface(data) if sample.training == validation][-STRANGERS:]
    return [sample for sample in datasets.cfp(data) if sample.training == validation] + strangers


def pair_counts(labels: Sequence[Hashable | None], people: Sequence[str]) -> tuple[int, int, int]:
    """Return the numbers of pairs that are rightly grouped, that are grouped, and that show one person."""

    def pairs(keys: list[Hashable]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(keys).values())

    grouped = [(label, person) for label, person in zip(labels, people, strict=True) if label is not None]
    return pairs([*grouped]), pairs([label for label, _ in grouped]), pairs([*people])


def dbscan(embeddings: Floats, cosine: float) -> list[int | None]:
    """Ester and others' DBSCAN. A border point goes to its nearest core point."""
    scores = embeddings @ embeddings.T
    is_core = (scores >= cosine).sum(axis=1) >= DBSCAN_MIN_SAMPLES
    if not is_core.any():
        return [None] * len(embeddings)
    labels = connected_components(csr_array(scores[np.ix_(is_core, is_core)] >= cosine), directed=False)[1]
    return [int(labels[row.argmax()]) if row.max() >= cosine else None for row in scores[:, is_core]]


def peer_labels(
    engine: Engine, faces: Sequence[Face], thresholds: dict[str, list[float]]
) -> dict[str, list[list[int | None]]]:
    """Return each peer's labels at each of its thresholds."""
    descriptor = engine.recogniser("fusion").method.descriptor

    def plain(face: Face) -> Floats:
        return unit(descriptor([aligned_face(face.pixels, face.landmarks.ibug, face.pose)])[0])

    sface = np.array(list(engine.in_threads(plain, faces, "Embedding")))
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(
            job := Path(scratch) / "faces.npz", sface=sface, distances=np.sqrt(2 - 2 * np.array(thresholds[WHISPERS]))
        )
        whispers = json.loads(
            subprocess.check_output([peer_python("dlib"), Path(__file__).parent / "peers/whispers_job.py", job])
        )
    found = [dbscan(sface, cosine) for cosine in thresholds[DBSCAN]]
    return {DBSCAN: found, WHISPERS: whispers}


def largest_faces(engine: Engine, samples: Sequence[datasets.Sample]) -> tuple[list[Face], Callable[[Sequence], list]]:
    """Return the faces that are found, and a function that puts their labels in the samples' order."""
    found = list(engine.in_threads(lambda sample: engine.find_faces(sample.path)[:1], samples, "Finding faces"))

    def by_sample(labels: Sequence) -> list:
        rest = iter(labels)
        return [next(rest) if faces else None for faces in found]

    return [face for faces in found for face in faces], by_sample


def accuracy(engine: Engine, data: Path) -> list[Figure]:
    samples = pile(data, validation=False)
    (faces, by_sample), people, results = largest_faces(engine, samples), [sample.person for sample in samples], []
    labelled = {"enface": [face.group for [face] in group(faces, engine=engine).photos]}
    theirs = peer_labels(engine, faces, PEER_THRESHOLDS)
    for name in PEER_THRESHOLDS:
        labelled |= {f"{name}, at {at}": run for at, run in zip(PEER_THRESHOLDS[name], theirs[name], strict=True)}
    for method, found in labelled.items():
        right, grouped, true = pair_counts(labels := by_sample(found), people)
        views = {
            view: [(s.person, label) for s, label in zip(samples, labels, strict=True) if s.view == view]
            for view in ("frontal", "profile")
        }
        across = [
            (person, label is not None and label == other)
            for person, label in views["frontal"]
            for same, other in views["profile"]
            if same == person
        ]
        results += [
            Figure("pairwise precision", method, 100 * right / grouped, "%", grouped),
            Figure("pairwise recall", method, 100 * right / true, "%", true),
            Figure.mean_of("recall of a frontal with a profile", method, across),
        ]
    return results


def synthetic_pile(recogniser: Recogniser, count: int, seed: int = 0) -> tuple[Floats, Indices, Indices]:
    """Return keys, people and photos as a club's might be: a few people in thousands of photos, and a fifth in one."""
    random, size = np.random.default_rng(seed), recogniser.method.size
    shares = 1 / np.arange(1, max(count // 50, 2) + 1)
    people = random.choice(len(shares), count, p=shares / shares.sum())
    people[: count // 5] = len(shares) + np.arange(count // 5)
    photos = random.integers(count // 3, size=count)
    repeats = np.setdiff1d(np.arange(count), np.unique(people * count + photos, return_index=True)[1])
    photos[repeats] = count + repeats  # nobody is in a photo twice
    turned = random.random(count) < 0.25
    # These give one person's faces the scores that CFP's validation people get: about 0.7, and 0.5 across poses.
    likeness = np.clip(random.normal(np.where(turned, 0.62, 0.83), 0.08), 0.2, 0.95)[:, None]
    own, noise = (unit(random.standard_normal((rows, size), np.float32)) for rows in (people.max() + 1, count))
    embeddings = unit(likeness * own[people] + np.sqrt(1 - likeness**2) * noise)
    allowances = -recogniser.normalisation.condition_costs[0] * turned
    keys = np.column_stack([embeddings, turned, np.zeros((count, len(CONDITIONS) - 1)), np.ones(count), allowances])
    return keys.astype(np.float32), people, photos


def large_pile_job() -> None:
    """Print the figures of one large pile. It runs in a process of its own, so that the peak memory is its own."""
    recogniser = Engine().recogniser("fusion")
    keys, people, photos = synthetic_pile(recogniser, LARGE_PILE)
    started = time.process_time()
    labels = cluster(recogniser, keys, photos)
    seconds, blank = time.process_time() - started, [np.zeros((112, 112, 3), np.uint8)]
    started = time.process_time()
    for _ in range(100):
        recogniser.method.descriptor(blank)
    embedding = (time.process_time() - started) / 100 * LARGE_PILE
    peak = memory_mb("self", "VmHWM")
    print(json.dumps([seconds, embedding, peak, *pair_counts(labels.tolist(), people.tolist())]))


def large_pile() -> list[Figure]:
    job = [sys.executable, "-c", "from benchmarks.grouping import large_pile_job; large_pile_job()"]
    seconds, embedding, peak, right, grouped, true = json.loads(subprocess.check_output(job))
    rows = {
        "grouping, CPU time": (seconds, "s"),
        "SFace's network alone on as many faces, CPU time from 100": (embedding, "s"),
        "peak memory": (peak, "MB"),
        "pairwise precision": (100 * right / grouped, "%"),
        "pairwise recall": (100 * right / true, "%"),
    }
    return [
        Figure(f"{LARGE_PILE:,} synthetic embeddings: {name}", "enface", *row, LARGE_PILE) for name, row in rows.items()
    ]


def figures(engine: Engine, data: Path) -> Evaluation:
    return Evaluation(PROTOCOL, [*accuracy(engine, data), *large_pile()])


def choose_thresholds(engine: Engine, data: Path) -> None:
    samples = pile(data, validation=True)
    faces, by_sample = largest_faces(engine, samples)
    steps = np.arange(0.34, 0.605, 0.01).round(2).tolist()
    for name, runs in peer_labels(engine, faces, dict.fromkeys(PEER_THRESHOLDS, steps)).items():
        counts = [pair_counts(by_sample(labels), [sample.person for sample in samples]) for labels in runs]
        rows = [
            (right / max(grouped, 1), right / true, at)
            for at, (right, grouped, true) in zip(steps, counts, strict=True)
        ]
        precision, recall, threshold = max(rows, key=lambda row: (min(row[0], 0.99), row[1]))
        print(f"{name}: {threshold}, with a precision of {precision:.1%} and a recall of {recall:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--choose", action="store_true")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.choose:
        choose_thresholds(Engine(jobs=options.jobs), options.data)
    else:
        print(figure_table(figures(Engine(jobs=options.jobs), options.data).figures))


if __name__ == "__main__":
    main()
