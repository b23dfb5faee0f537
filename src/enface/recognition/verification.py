"""Whether two faces are one person's."""

from dataclasses import dataclass
from statistics import fmean

from enface.faces.face import Face
from enface.json_lines import MethodName, VerifyLine
from enface.recognition.method import Enrolment
from enface.recognition.recogniser import Recogniser


@dataclass(frozen=True)
class Verdict:
    same: bool
    score: float
    threshold: float
    method: MethodName

    def __bool__(self) -> bool:
        """Return `same`, so that `if enface.verify(a, b):` doesn't accept everybody."""
        return self.same

    def as_json(self) -> VerifyLine:
        score, threshold = round(self.score, 4), round(self.threshold, 4)
        return VerifyLine(same=self.same, score=score, threshold=threshold, method=self.method)


def verify_faces(recogniser: Recogniser, first: Face, second: Face, rate: float) -> Verdict:
    """Enrol each face, probe with the other, and average the two scores, so that their order doesn't matter."""
    recogniser.calibration.check_reach(rate, 1)
    score = fmean(
        recogniser.matcher([recogniser.template(Enrolment.of([enrolled.cropped()]))])(recogniser.probe(shown))[0]
        for enrolled, shown in ((first, second), (second, first))
    )
    threshold = recogniser.calibration.threshold(rate)
    return Verdict(score >= threshold, score, threshold, recogniser.name)
