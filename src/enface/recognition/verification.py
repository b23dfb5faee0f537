"""Whether two faces are one person's."""

from dataclasses import dataclass
from statistics import fmean

from enface.faces.face import Face
from enface.json_lines import MethodName, Reason, VerifyLine
from enface.recognition.decision import shortfall
from enface.recognition.recogniser import Recogniser


@dataclass(frozen=True)
class Verdict:
    same: bool
    score: float
    threshold: float
    method: MethodName
    reason: Reason | None = None  # why it is not `same`

    def __bool__(self) -> bool:
        """Return `same`, so that `if enface.verify(a, b):` doesn't accept everybody."""
        return self.same

    def as_json(self) -> VerifyLine:
        score, threshold = round(self.score, 4), round(self.threshold, 4)
        return VerifyLine(same=self.same, score=score, threshold=threshold, method=self.method, reason=self.reason)

    @classmethod
    def of(cls, score: float, threshold: float, method: MethodName, *faces: Face) -> "Verdict":
        """Two poor faces are never the same, since they can match by what was lost."""
        same = score >= threshold and sum(face.is_poor for face in faces) < 2
        return cls(same, score, threshold, method, None if same else shortfall(*faces))


def verify_faces(recogniser: Recogniser, first: Face, second: Face, rate: float) -> Verdict:
    """Enrol each face, probe with the other, and average the two scores, so that their order doesn't matter."""
    recogniser.calibration.check_reach(rate, 1)
    first, second = first.cropped(), second.cropped()
    score = fmean(
        recogniser.matcher([recogniser.template([enrolled])])(recogniser.probe(probe))[0]
        for enrolled, probe in ((first, second), (second, first))
    )
    return Verdict.of(score, recogniser.calibration.threshold(rate), recogniser.name, first, second)
