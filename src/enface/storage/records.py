"""What a gallery holds about a person."""

import hashlib
from dataclasses import dataclass
from datetime import date

import numpy as np

from enface.arrays import Floats
from enface.faces.crops import head_crop, packed, unpacked
from enface.faces.face import Shot
from enface.recognition.method import Enrolment


@dataclass(frozen=True)
class Person:
    name: str
    photos: int
    consent: str | None = None
    expires: date | None = None  # the last day on which they may be named

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < date.today()

    def as_json(self) -> dict[str, object]:
        terms = {"consent": self.consent, "expires": self.expires and self.expires.isoformat()}
        return {
            "name": self.name,
            "photos": self.photos,
            **{key: value for key, value in terms.items() if value},
        }


@dataclass(frozen=True)
class StoredPhoto:
    fingerprint: bytes  # of the crop's pixels, so that a photo isn't stored twice
    picture: bytes
    points: bytes

    @classmethod
    def of(cls, shot: Shot) -> "StoredPhoto":
        crop = head_crop(shot)
        return cls(hashlib.sha256(crop.pixels.tobytes()).digest(), *packed(crop))

    def shot(self) -> Shot:
        return unpacked(self.picture, self.points)


@dataclass(frozen=True, eq=False)
class Record:
    person: Person
    photos: list[StoredPhoto]
    head: Floats  # (68, 3), from MBLPE
    revision: int = 0  # the gallery's, when these photos were stored; 0 for a person who is new

    def enrolment(self) -> Enrolment:
        return Enrolment([photo.shot() for photo in self.photos], self.head.astype(np.float64))


@dataclass(frozen=True)
class Census:
    """The people who may be named today, and their photos."""

    people: int
    photos: int
