"""Who is asking: what they may be told about a face, and how far their video has come."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request
from typing_extensions import TypedDict

from enface.faces.quality import POOR
from enface.imaging.video import Clip
from enface.json_lines import IdentifyLine, Reason, VerifyLine
from enface.recognition.calibration import DEFAULT_RATE
from enface.web.access import ForbiddenError
from enface.web.api.fields import Text, new_router
from enface.web.metrics import Metrics
from enface.web.work import Job

Line = TypeVar("Line", bound=IdentifyLine)

MAX_VIDEO_FRAMES = 3600
IDENTIFY_RATES = (DEFAULT_RATE, 0.001, 0.0001)
router = new_router()


class Progress(TypedDict):
    share: float | None  # from 0 to 1, or None if it isn't reading a video


@dataclass(frozen=True)
class _Caller:
    only_identifies: bool
    _job: Job
    _metrics: Metrics

    def allowed(self, rate: float) -> float:
        """Return the false-accept rate to use. The identify token's is rounded down to one of a few.

        At a high rate any face gets a name, and a few photos would list everyone who is enrolled. The lowest rate
        that a gallery supports tells its size, so it must not be found by trying.
        """
        if not self.only_identifies:
            return rate
        if not min(IDENTIFY_RATES) <= rate <= max(IDENTIFY_RATES):
            raise ForbiddenError(
                f"this token allows a false-accept rate from {min(IDENTIFY_RATES)} to {max(IDENTIFY_RATES)}"
            )
        return max(each for each in IDENTIFY_RATES if each <= rate)

    def told(self, line: Line) -> Line:
        """Count an answer about a face, and return as much of it as they may know."""
        self._count(line["reason"])
        if not self.only_identifies:
            return line
        name = line["name"]
        told: dict[str, Any] = {
            **line,
            "score": line["score"] if name else None,
            "threshold": None,  # it rises with the gallery's size
            "candidates": [each for each in line["candidates"] if each["name"] == name],
        }
        if "near" in told:
            told["near"] = [each for each in told["near"] if each == name]
        if line["reason"] == "empty_gallery":
            told["reason"] = "poor_face" if line["quality"] < POOR else "below_threshold"
        return cast(Line, told)

    def told_of_claim(self, line: VerifyLine) -> VerifyLine:
        """Do the same for the answer to a claim."""
        self._count(line["reason"])
        if not self.only_identifies:
            return line
        return {**line, "score": line["score"] if line["same"] else None, "threshold": None}

    def expect(self, clip: Clip, readings: int = 1) -> Clip:
        """Refuse a long video before the work, and note how much work this one is."""
        self._job.total = readings * clip.count_frames(max_frames=MAX_VIDEO_FRAMES)
        return clip

    def _count(self, reason: Reason | None) -> None:
        self._metrics.answers.labels(reason or "named").inc()


async def _caller(request: Request) -> _Caller:
    return _Caller(request.scope["role"] != "full", request.scope["job"], request.app.state.metrics)


Caller = Annotated[_Caller, Depends(_caller)]


@router.post("/progress")
async def progress(request: Request, job: Text) -> Progress:
    """Say how far the request has come that was sent with this text as its `Enface-Job` header."""
    running: Job = request.app.state.scheduler.named.get(job) or Job()
    return {"share": min(running.frames / running.total, 1) if running.total else None}
