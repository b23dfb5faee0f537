"""What the fast path keeps: the descriptor in 8 bits beside float32."""

from pathlib import Path

import numpy as np

from benchmarks.tables import table
from enface import Engine
from enface.evaluation import datasets
from enface.models.fetch import obtain
from enface.models.manifest import SFACE
from enface.recognition.descriptor import Descriptor
from enface.recognition.fusion import Fusion
from enface.support.arrays import Floats, unit


def precision(engine: Engine, data: Path) -> str:
    """Return a table for CFP's validation people: two profiles each against everybody's frontal photo, by cosine."""
    people = [sample for sample in datasets.cfp(data) if sample.training]
    fronts = [sample for sample in people if sample.is_mugshot]
    profiles = [sample for sample in people if sample.view == "profile" and sample.path.stem in ("01", "02")]
    faces = list(engine.in_threads(lambda sample: engine.find_faces(sample.path)[0], fronts + profiles, "Finding"))
    is_own = np.array([[probe.person == held.person for held in fronts] for probe in profiles])

    def embeddings(exact: bool) -> Floats:
        return np.array(
            list(engine.in_threads(Fusion(Descriptor(obtain(SFACE), "cpu", exact)).embed, faces, "Embedding"))
        )

    def row(name: str, vectors: Floats) -> list[str]:
        scores, exact_scores = (each[len(fronts) :] @ each[: len(fronts)].T for each in (vectors, truth))
        own, stranger = scores[is_own], np.where(is_own, -1, scores).max(axis=1)
        cosines, moves = (unit(vectors) * truth).sum(axis=1), np.abs(scores - exact_scores)
        return [
            name,
            f"{np.mean(own > stranger):.1%}",
            f"{own.mean():.4f}",
            f"{cosines.mean():.4f}, at least {cosines.min():.4f}",
            f"{moves.mean():.4f}, at most {moves.max():.4f}",
        ]

    truth = embeddings(exact=True)
    header = ["SFace", "Ranked first", "Mean score of one's own", "Cosine with float32's", "Change in a score"]
    return table(header, [row("float32", truth), row("8 bits", embeddings(exact=False))])
