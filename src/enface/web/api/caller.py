"""Who is asking: what they may be told about a face, and how far their video has come."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Request
from typing_extensions import TypedDict

from enface.imaging.video import Clip
from enface.json_lines import Reason
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.decision import AnyMatch
from enface.web.access import ForbiddenError
from enface.web.api.fields import Text, new_router
from enface.web.metrics import Metrics
from enface.web.work import Job

MAX_VIDEO_FRAMES = 3600
router = new_router()


class Progress(TypedDict):
    share: float | None  # from 0 to 1, or None if it isn't reading a video


@dataclass(frozen=True)
class _Caller:
    only_identifies: bool
    _job: Job
    _metrics: Metrics

    def allowed(self, rate: float) -> float:
        """At a high rate any face gets a name, and a few photos would list everyone who is enrolled."""
        if self.only_identifies and rate > DEFAULT_RATE:
            raise ForbiddenError(f"this token allows no false-accept rate above {DEFAULT_RATE}")
        return rate

    def count(self, reason: Reason | None) -> None:
        self._metrics.answers.labels(reason or "named").inc()

    def told(self, match: AnyMatch) -> AnyMatch:
        """Count an answer, and return as much of it as they may know."""
        self.count(match.reason)
        if not self.only_identifies:
            return match
        own = tuple(each for each in match.candidates if each.name == match.name)
        return replace(match, candidates=own, score=match.score if match.name else None)

    def expect(self, clip: Clip, readings: int = 1) -> Clip:
        """Refuse a long video before the work, and note how much work this one is."""
        self._job.total = readings * clip.count_frames(max_frames=MAX_VIDEO_FRAMES)
        return clip


async def _caller(request: Request) -> _Caller:
    return _Caller(request.scope["role"] != "full", request.scope["job"], request.app.state.metrics)


Caller = Annotated[_Caller, Depends(_caller)]


@router.post("/progress")
async def progress(request: Request, job: Text) -> Progress:
    """Say how far the request has come that was sent with this text as its `Enface-Job` header."""
    running: Job = request.app.state.scheduler.named.get(job) or Job()
    return {"share": min(running.frames / running.total, 1) if running.total else None}
