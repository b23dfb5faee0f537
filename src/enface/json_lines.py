"""The JSON that the commands print and the API returns. `as_json` methods build these, and OpenAPI describes them."""

from enum import StrEnum
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic can't read typing's own before Python 3.12


class MethodName(StrEnum):
    fusion = "fusion"
    waveletface = "waveletface"
    eigenface = "eigenface"


class Cover(StrEnum):
    blur = "blur"
    pixelate = "pixelate"
    solid = "solid"


Reason = Literal["empty_gallery", "below_threshold", "poor_face", "too_close", "named_twice", "denied"]
UngroupedReason = Literal["poor_face", "no_match"]


class FailureLine(TypedDict):
    path: NotRequired[str]
    error: str
    message: str


class Angles(TypedDict):
    yaw: float
    pitch: float
    roll: float


class PoseLine(TypedDict):
    path: NotRequired[str]
    frame: NotRequired[int]
    time: NotRequired[float]
    track: NotRequired[int]
    box: list[int]
    pose: Angles
    confidence: float
    quality: float
    size: list[int]  # the upright photo's width and height
    points: NotRequired[list[list[float]]]
    weights: NotRequired[list[float]]


class GazeLine(TypedDict):
    yaw: float
    pitch: float


class PosedLine(PoseLine):
    position: list[float]
    expression: NotRequired[dict[str, float | None]]
    gaze: NotRequired[GazeLine | None]
    irises: NotRequired[list[list[float] | None]]


class CandidateLine(TypedDict):
    name: str
    score: float


class IdentifyLine(PoseLine):
    name: str | None
    method: MethodName
    score: float | None
    threshold: float | None  # None for a server's identify token
    candidates: list[CandidateLine]
    reason: Reason | None


class SummaryLine(IdentifyLine):
    """One person's stretch of a video. The keys that `identify` has too are those of its best frame."""

    who: str  # the name, or "stranger 1"
    start: float
    end: float


class EventLine(TypedDict):
    """Someone arrives before a live camera, or leaves."""

    event: Literal["arrived", "left"]
    who: str  # the name, or "stranger 1"
    time: float
    name: str | None
    track: int


class RedactLine(TypedDict):
    path: str
    copy: str | None  # None where only a plan was asked for
    hidden: int
    kept: list[str]
    unsure: list[str]  # who was named, but not surely enough to be kept
    covered: float


class PlanLine(TypedDict):
    """A cover, or a face that stays visible. `redaction.plan.Place` describes the keys."""

    path: str
    box: list[int]
    hide: bool
    name: str | None
    frame: NotRequired[int]
    last_frame: NotRequired[int]
    track: NotRequired[int]
    ellipse: NotRequired[bool]
    overhang: NotRequired[list[int]]
    behind: NotRequired[bool]
    digest: NotRequired[str]


class GroupLine(PoseLine):
    group: int | None
    name: str | None
    reason: UngroupedReason | None  # why it is in no group
    id: NotRequired[int]  # in an index


class FindLine(PoseLine):
    score: float
    id: int


class EmbeddingLine(PoseLine):
    vector: list[float]
    model: str


class VerifyLine(TypedDict):
    same: bool
    score: float | None  # None only for a false claim under the identify token
    threshold: float | None  # None for a server's identify token
    method: MethodName
    reason: Reason | None  # why it is not shown to be the same


class EnrollLine(TypedDict):
    name: str
    photos: int
    added: int
    missing_angles: list[str]
    unchecked: int  # of the photos held, those that are not known to show this person


class PersonLine(TypedDict):
    name: str
    photos: int
    consent: NotRequired[str]
    expires: NotRequired[str]
    expired: NotRequired[bool]  # only where it is true


class PhotoLine(TypedDict):
    name: str
    photo: str
    pose: Angles
    unchecked: NotRequired[bool]  # only where it is true


class RenameLine(TypedDict):
    renamed: str
    name: str


class ForgetLine(TypedDict):
    forgotten: str
    photo: NotRequired[str]


class MergeLine(PersonLine):
    merged: str


class ModelLine(TypedDict):
    name: str
    purpose: str
    licence: str
    sha256: str
    present: NotRequired[bool]
