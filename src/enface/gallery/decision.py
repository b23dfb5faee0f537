"""Scores -> a name or "unknown"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from enface.arrays import Floats
from enface.faces.face import Face
from enface.geometry.pose import Pose

Reason = Literal["empty_gallery", "below_threshold", "too_close"]


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Match:
    """`name` is None for "unknown", and `reason` then says why. `candidates` is the ranking either way."""

    face: Face
    name: str | None
    method: str
    score: float | None
    threshold: float
    candidates: tuple[Candidate, ...]
    reason: Reason | None

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.face.box

    @property
    def pose(self) -> Pose:
        return self.face.pose

    def as_json(self) -> dict[str, object]:
        return {
            **self.face.as_json(),
            "name": self.name,
            "method": self.method,
            "score": None if self.score is None else round(self.score, 4),
            "threshold": round(self.threshold, 4),
            "candidates": [{"name": each.name, "score": round(each.score, 4)} for each in self.candidates],
            "reason": self.reason,
        }


def decide(
    face: Face, method: str, names: Sequence[str], scores: Floats, threshold: float, margin: float, top: int
) -> Match:
    """Name the best candidate if it passes the threshold, and leads the next by `margin`."""
    order = np.argsort(-scores, kind="stable")[: max(top, 2)]
    ranking = [Candidate(names[index], float(scores[index])) for index in order]
    if not ranking:
        return Match(face, None, method, None, threshold, (), "empty_gallery")
    best = ranking[0]
    reason: Reason | None = None
    if not best.score >= threshold:
        reason = "below_threshold"
    elif len(ranking) > 1 and best.score - ranking[1].score < margin:
        reason = "too_close"
    return Match(face, None if reason else best.name, method, best.score, threshold, tuple(ranking[:top]), reason)
