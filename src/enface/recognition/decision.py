"""Scores -> a name or "unknown"."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar, cast

import numpy as np

from enface.faces.face import Face, Found
from enface.faces.measurement import Measurement, PixelBox, place_in_video
from enface.geometry.pose import Pose
from enface.json_lines import IdentifyLine, MethodName, Reason
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats

Other = TypeVar("Other", bound=Face | Measurement)


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Match(Generic[Found]):
    """A gallery's answer for one face.

    `name` is None for "unknown", and `reason` then says why. `candidates` is the ranking either way.
    In a video, a frame in which the face wasn't scored has no `score` and no candidates.
    """

    face: Found
    name: str | None
    method: MethodName
    score: float | None
    threshold: float
    candidates: tuple[Candidate, ...]
    reason: Reason | None
    # The score that earned the name, less what the face shares with the whole gallery. It says how sure the name is.
    strength: float = field(default=0.0, repr=False)
    # In a video: whose face it is, and when it was seen.
    track: int | None = None
    frame: int | None = None
    time: float | None = None

    @property
    def box(self) -> PixelBox:
        return self.face.box

    @property
    def pose(self) -> Pose:
        return self.face.pose

    def about(self, face: Other) -> "Match[Other]":
        """Return the same answer for another view of the person."""
        return replace(cast("Match[Other]", self), face=face)

    def unscored(self) -> Self:
        """Return the answer for another frame of its track, in which the face wasn't scored."""
        return replace(self, score=None, candidates=())

    def as_json(self) -> IdentifyLine:
        line: IdentifyLine = {
            **self.face.as_json(),
            "name": self.name,
            "method": self.method,
            "score": None if self.score is None else round(self.score, 4),
            "threshold": round(self.threshold, 4),
            "candidates": [{"name": each.name, "score": round(each.score, 4)} for each in self.candidates],
            "reason": self.reason,
        }
        if self.track is not None and self.frame is not None and self.time is not None:
            place_in_video(line, self.frame, self.time, self.track)
        return line


AnyMatch = Match[Face | Measurement]


@dataclass(frozen=True, eq=False)
class Ranking:
    """One face's scores against a gallery of so many `people`, or against the likeliest of them."""

    names: Sequence[str]
    scores: Floats
    people: int
    recogniser: Recogniser

    @property
    def best_score(self) -> float:
        return float(self.scores.max(initial=-np.inf))

    def threshold(self, rate: float, compared: int | None = None) -> float:
        """Return the score that this share of strangers like this face reach, against so many people or against all."""
        runners_up = -np.sort(-self.scores)[1:]
        return self.recogniser.calibration.threshold_beside(runners_up, rate, self.people, compared or self.people)

    def is_plain(self, rate: float) -> bool:
        """Return whether the answer would stay the same if the scores were off by as much as a glance's may be."""
        calibration = self.recogniser.calibration
        error = calibration.glance_error
        excess = self.best_score - self.threshold(rate)
        best, *others = [each.score for each in self._ranked(2)] or [0.0]
        is_ahead = all(best - other > calibration.margin + error for other in others)
        return excess < -error or (excess > error and is_ahead)

    def decide(self, face: Other, rate: float, top: int, taken: Container[str | None] = ()) -> Match[Other]:
        """Name the best candidate if it passes the threshold and leads the next. Other faces have the `taken` names."""
        calibration = self.recogniser.calibration
        method = self.recogniser.name
        threshold = self.threshold(rate)
        ranked = self._ranked(max(top, 2))
        if not ranked:
            return Match(face, None, method, None, threshold, (), "empty_gallery")
        best = ranked[0]
        reason: Reason | None = None
        if not best.score >= threshold:
            reason = shortfall(face)
        elif len(ranked) > 1 and best.score - ranked[1].score < calibration.margin:
            reason = "too_close"
        elif best.name in taken:  # a mirror does show a person twice, but a sibling beside them is more common
            reason = "named_twice"
        name = None if reason else best.name
        shared_with_gallery = threshold - calibration.threshold(rate, self.people)
        return Match(face, name, method, best.score, threshold, ranked[:top], reason, best.score - shared_with_gallery)

    def confirming(self, face: Face, named: Match, threshold: float, top: int) -> Match:
        """Return a track's name with this face's own scores, and the lower `threshold` that keeping a name takes."""
        own = float(self.scores[self.names.index(named.name)]) if named.name in self.names else None
        return replace(named, face=face, score=own, threshold=threshold, candidates=self._ranked(top))

    def _ranked(self, top: int) -> tuple[Candidate, ...]:
        order = np.argsort(-self.scores, kind="stable")[:top]
        return tuple(Candidate(self.names[index], float(self.scores[index])) for index in order)


def shortfall(*faces: Face | Measurement) -> Reason:
    """Return the reason for a score of these faces that is below the threshold."""
    return "poor_face" if any(face.is_poor for face in faces) else "below_threshold"


def decide_together(faces: Sequence[Other], rankings: Sequence[Ranking], rate: float, top: int) -> list[Match[Other]]:
    """Decide on the faces of one picture. Each name goes only to the face that scores best for it."""
    matches: dict[int, Match[Other]] = {}
    for index in sorted(range(len(faces)), key=lambda index: -rankings[index].best_score):
        taken = {match.name for match in matches.values()}
        matches[index] = rankings[index].decide(faces[index], rate, top, taken)
    return [matches[index] for index in range(len(faces))]
