"""Whether two photos show one person."""

import os
from dataclasses import dataclass

from enface.errors import PhotoError
from enface.faces.face import Shot
from enface.faces.finder import subject_of
from enface.imaging.reading import PhotoLike
from enface.recognition.calibration import DEFAULT_RATE, calibration_of, check_rate
from enface.recognition.choice import Choice
from enface.recognition.method import Enrolment


@dataclass(frozen=True)
class Verdict:
    same: bool
    score: float
    threshold: float
    method: str

    def __bool__(self) -> bool:
        """So that `if enface.verify(a, b):` doesn't accept everybody."""
        return self.same

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "score": round(self.score, 4), "threshold": round(self.threshold, 4)}


def verify(
    first: PhotoLike | Shot,
    second: PhotoLike | Shot,
    *,
    method: str | None = None,
    false_accept_rate: float = DEFAULT_RATE,
    descriptor: str | os.PathLike[str] | None = None,
) -> Verdict:
    """`false_accept_rate` is the chance that photos of two people pass as one. The order doesn't matter."""
    check_rate(false_accept_rate)
    chosen, shots = Choice.of(method, descriptor).method(), []
    for place, photo in enumerate((first, second)):
        try:
            shots.append(subject_of(photo))
        except PhotoError as error:
            raise error.about(photo, place) from error
    score = threshold = 0.0
    for enrolled, shown in (shots, shots[::-1]):
        probe = chosen.probe(shown)
        threshold += calibration_of(chosen).threshold(probe.condition, false_accept_rate) / 2
        template = chosen.template(Enrolment.of([enrolled]))
        score += float(chosen.matcher([template.numbers])(probe)[0]) / 2
    return Verdict(score >= threshold, score, threshold, chosen.name)
