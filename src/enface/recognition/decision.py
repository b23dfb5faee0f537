"""Scores -> a name or "unknown"."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from enface.faces.face import Face, PixelBox
from enface.geometry.pose import Pose
from enface.json_lines import IdentifyLine, MethodName, Reason
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats

# A mirror or a collage does show a person twice, but a look-alike beside them is far more common.
SECOND_FACE_RATE_SHARE = 1e-4


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Match:
    """A gallery's answer for one face.

    `name` is None for "unknown", and `reason` then says why. `candidates` is the ranking either way.
    In a video, a frame in which the face wasn't scored has no `score` and no candidates.
    """

    face: Face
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

    def unscored(self) -> "Match":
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
            line["frame"], line["time"], line["track"] = self.frame, round(self.time, 3), self.track
        return line


@dataclass(frozen=True, eq=False)
class Ranking:
    """One face's scores against a gallery of so many `people`, or against the likeliest of them."""

    face: Face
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

    def decide(self, rate: float, top: int, taken: Container[str | None] = ()) -> Match:
        """Name the best candidate if it passes the threshold and leads the next. Other faces have the `taken` names."""
        calibration, method = self.recogniser.calibration, self.recogniser.name
        usual, threshold = calibration.threshold(rate, self.people), self.threshold(rate)
        ranked, rise = self._ranked(max(top, 2)), threshold - usual
        if not ranked:
            return Match(self.face, None, method, None, threshold, (), "empty_gallery")
        best = ranked[0]
        reason: Reason | None = None
        if not best.score >= threshold:
            reason = shortfall(self.face)
        elif len(ranked) > 1 and best.score - ranked[1].score < calibration.margin:
            reason = "too_close"
        elif best.name in taken:
            threshold = self.threshold(rate * SECOND_FACE_RATE_SHARE)
            reason = None if best.score >= threshold else "named_twice"
        name = None if reason else best.name
        return Match(self.face, name, method, best.score, threshold, ranked[:top], reason, best.score - rise)

    def confirming(self, named: Match, threshold: float, top: int) -> Match:
        """Return a track's name with this face's own scores, and the lower `threshold` that keeping a name takes."""
        own = next(
            (score for name, score in zip(self.names, self.scores.tolist(), strict=True) if name == named.name), None
        )
        return replace(named, face=self.face, score=own, threshold=threshold, candidates=self._ranked(top))

    def _ranked(self, top: int) -> tuple[Candidate, ...]:
        order = np.argsort(-self.scores, kind="stable")[:top]
        return tuple(Candidate(self.names[index], float(self.scores[index])) for index in order)


def shortfall(*faces: Face) -> Reason:
    """Return the reason for a score of these faces that is below the threshold."""
    return "poor_face" if any(face.is_poor for face in faces) else "below_threshold"


def decide_together(rankings: Sequence[Ranking], rate: float, top: int) -> list[Match]:
    """Decide on the faces of one picture. Each name goes to the face that scores best for it first."""
    matches, taken = dict[int, Match](), set[str | None]()
    for index in sorted(range(len(rankings)), key=lambda index: -rankings[index].best_score):
        matches[index] = rankings[index].decide(rate, top, taken)
        taken |= {matches[index].name}
    return [matches[index] for index in range(len(rankings))]
