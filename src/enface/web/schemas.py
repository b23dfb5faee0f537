"""The API's answers, for OpenAPI. They are the command line's JSON lines."""

from typing import Literal

from pydantic import BaseModel

MethodName = Literal["fusion", "waveletface", "eigenface"]


class Failure(BaseModel):
    error: str
    message: str


class Angles(BaseModel):
    yaw: float
    pitch: float
    roll: float


class FaceLine(BaseModel):
    path: str
    frame: int | None = None
    time: float | None = None
    track: int | None = None
    box: tuple[int, int, int, int]
    pose: Angles


class PoseLine(FaceLine):
    points: list[tuple[float, float]] | None = None
    weights: list[float] | None = None


class Candidate(BaseModel):
    name: str
    score: float


class IdentifyLine(FaceLine):
    name: str | None
    method: MethodName
    score: float | None
    threshold: float
    candidates: list[Candidate]
    reason: Literal["empty_gallery", "below_threshold", "too_close"] | None


class Verdict(BaseModel):
    same: bool
    score: float
    threshold: float
    method: MethodName


class Enrolled(BaseModel):
    name: str
    photos: int
    added: int
    missing_angles: list[str]


class Person(BaseModel):
    name: str
    photos: int
    consent: str | None = None
    expires: str | None = None


class Renamed(BaseModel):
    renamed: str
    name: str


class Forgotten(BaseModel):
    forgotten: str


class Model(BaseModel):
    name: str
    purpose: str
    licence: str
    sha256: str
    present: bool
