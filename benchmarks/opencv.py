"""OpenCV's YuNet and SFace beside `fusion`, on the same protocols."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.peers import peer_python
from benchmarks.profiles import Protocol, protocols
from enface import Engine
from enface.evaluation.datasets import Sample
from enface.evaluation.everyday import lookalike_galleries, lookalike_groups
from enface.evaluation.results import Figure
from enface.evaluation.trials import Trial, enrolments, run_trials, stored_faces
from enface.models.manifest import SFACE, YUNET
from enface.support.arrays import Floats, unit
from tests.model_folder import provide

THRESHOLD = 0.363  # the cosine that OpenCV's tutorial gives
# The longest side and the padding at which YuNet finds each set's faces.
FRAMING = {"cfp": (240, 40), "london": (400, 0), "pointing": (384, 0), "children": (240, 40), "fairface": (240, 40)}
CHILDREN = ("age 0-2", "age 3-9")


def against_opencv(engine: Engine, data: Path) -> list[Figure]:
    listed, every_group = protocols(data), lookalike_groups(data)
    groups = {label: every_group[label] for label in CHILDREN}
    photos = [sample for each in listed for sample in (*each.enrolled, *each.probes)]
    embeddings = _embedded(
        engine, list(dict.fromkeys([*photos, *(each for group in groups.values() for each in group)]))
    )
    figures = []
    for protocol in listed:
        figures += protocol.figures("fusion", _our_scores(engine, protocol))
        people = [np.nansum([embeddings[each] for each in held], axis=0) for held in protocol.people.values()]
        scores = np.array([embeddings[probe] for probe in protocol.probes]) @ unit(np.array(people)).T
        figures += protocol.figures("OpenCV", np.nan_to_num(scores, nan=-np.inf), THRESHOLD)
    for label, group in groups.items():
        named = [
            (each.person, float(any(embeddings[each] @ embeddings[held] >= THRESHOLD for held in gallery)))
            for gallery in lookalike_galleries(group)
            for each in group
            if len(gallery) == 10 and each not in gallery
        ]
        figures.append(Figure.mean_of(f"strangers named, {label}, gallery of 10", "OpenCV", named))
    return figures


def _our_scores(engine: Engine, protocol: Protocol) -> Floats:
    people, trials = enrolments(stored_faces(engine, protocol.enrolled)), [Trial(each, "") for each in protocol.probes]
    [results] = run_trials(engine, {"fusion": engine.recogniser("fusion")}, [people], trials)
    rows = [dict(zip(each.names, each.scores, strict=False)) for each in results["fusion"]]
    names = list(protocol.people)
    return np.array([[row.get(name, -np.inf) for name in names] for row in rows])


def _embedded(engine: Engine, samples: Sequence[Sample]) -> dict[Sample, Floats]:
    """Return OpenCV's unit vectors, which are NaN where it finds no face."""
    command = [peer_python("opencv"), Path(__file__).with_name("opencv_pipeline.py"), provide(YUNET), provide(SFACE)]

    def embed(part: Sequence[Sample]) -> dict[Sample, Floats]:
        with tempfile.TemporaryDirectory() as folder:
            listing, output = Path(folder, "photos.json"), Path(folder, "embeddings.npy")
            listing.write_text(json.dumps([[str(each.path), *FRAMING[each.person.split()[0]]] for each in part]))
            subprocess.run([*command, listing, output], check=True)
            return dict(zip(part, np.load(output), strict=True))

    parts = engine.in_threads(embed, [samples[job :: engine.jobs] for job in range(engine.jobs)], "Running OpenCV")
    return {sample: embedding for part in parts for sample, embedding in part.items()}
