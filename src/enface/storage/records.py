"""What a gallery holds about a person."""

import hashlib
import io
import time
from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

import numpy as np
from PIL import Image

from enface.faces.face import Face
from enface.faces.landmarks import Landmarks
from enface.imaging.encoding import encoded
from enface.imaging.region import Region
from enface.json_lines import PersonLine
from enface.recognition.calibration import ImpostorDistribution
from enface.support.text import name_key

MAX_PHOTOS = 200  # of one person
CONSENT_SEPARATOR = "; "  # between the consents of people who were merged
SURE_LOGIT = 10.0  # a stored face was accepted when it was enrolled


@dataclass(frozen=True)
class Person:
    name: str
    photos: int
    consent: str | None = None
    expires: date | None = None  # the last day on which they may be named

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < date.today()

    def as_json(self) -> PersonLine:
        line = PersonLine(name=self.name, photos=self.photos)
        if self.consent:
            line["consent"] = self.consent
        if self.expires:
            line["expires"] = self.expires.isoformat()
        if self.expired:
            line["expired"] = True
        return line


@dataclass(frozen=True)
class StoredPhoto:
    """The part of a photo that a gallery keeps: the head, at a bounded size, with no metadata."""

    fingerprint: bytes  # of the crop's pixels, so that a photo isn't stored twice
    picture: bytes  # a JPEG
    points: bytes  # the dense points, as little-endian float32 rows of x, y, depth and sigma
    landmark_model: str  # which measured them; empty where that is unknown
    is_checked: bool = True  # false until it is known to show the person whom their other photos do
    enrolled: int | None = field(default=None, compare=False)  # when, by `now`; None until it is stored

    @classmethod
    def of(cls, face: Face) -> "StoredPhoto":
        crop = face.cropped()
        picture = encoded(Image.fromarray(crop.pixels), "JPEG", quality=95, subsampling=0)
        return cls(hashlib.sha256(crop.pixels.tobytes()).digest(), picture, b"", "").measured(crop.landmarks)

    @property
    def id(self) -> str:
        """What users call this photo by. It stays the same through renames, merges and copies."""
        return self.fingerprint.hex()[:8]

    def measured(self, landmarks: Landmarks) -> "StoredPhoto":
        points = np.column_stack([landmarks.points, landmarks.sigma]).astype("<f4").tobytes()
        return replace(self, points=points, landmark_model=landmarks.model)

    def face(self) -> Face:
        rows = np.frombuffer(self.points, "<f4").reshape(-1, 4).astype(np.float64)
        landmarks = Landmarks(rows[:, :3], rows[:, 3], SURE_LOGIT, self.landmark_model)
        with Image.open(io.BytesIO(self.picture), formats=["JPEG"]) as image:
            return Face(landmarks, np.asarray(image.convert("RGB")), Region.whole(*image.size))


@dataclass(frozen=True, eq=False)
class StoredPerson:
    person: Person
    photos: list[StoredPhoto]
    revision: int = 0  # the gallery's, when this was stored; 0 for a person who is new
    former_names: frozenset[bytes] = frozenset()  # digests of those that were renamed or merged away
    lasting_id: str = ""  # the same through renames, copies and backups; empty until they are stored

    @classmethod
    def new(cls, name: str) -> "StoredPerson":
        return cls(Person(name, 0), [])

    def with_photos(self, photos: list[StoredPhoto]) -> "StoredPerson":
        return replace(self, person=replace(self.person, photos=len(photos)), photos=photos)

    def accepting(self, photos: Container[StoredPhoto]) -> "StoredPerson":
        """Return the record with these of its photos marked as checked, or itself if that changes nothing."""
        marked = [replace(photo, is_checked=True) if photo in photos else photo for photo in self.photos]
        return self if marked == self.photos else self.with_photos(marked)

    @property
    def fingerprints(self) -> set[bytes]:
        return {photo.fingerprint for photo in self.photos}

    @property
    def checked(self) -> list[StoredPhoto]:
        return [photo for photo in self.photos if photo.is_checked]

    @property
    def unchecked(self) -> list[StoredPhoto]:
        return [photo for photo in self.photos if not photo.is_checked]

    def faces(self) -> list[Face]:
        return [photo.face() for photo in self.photos]


@dataclass(frozen=True)
class Lapse:
    """All that is left of someone who expired and was erased. It keeps a repeated enrolment from bringing them back."""

    expired: date
    consent_digest: bytes  # and after it those of the consent's parts, if it has several

    @classmethod
    def of(cls, person: Person) -> "Lapse":
        consents = dict.fromkeys([consent := person.consent or "", *consent.split(CONSENT_SEPARATOR)])
        return cls(person.expires or date.today(), b"".join(map(digest, consents)))

    def is_renewed_by(self, consent: str | None, expires: date | None) -> bool:
        return expires is not None or (consent is not None and digest(consent) not in self.consent_digest)


@dataclass(frozen=True)
class Departure:
    """What became of a lasting id that nobody has any more. An index follows it."""

    fate: Literal["forgotten", "expired", "merged"]
    successor: str | None = None  # the id that they were merged into
    name_digest: bytes | None = None  # of someone who expired, so that they can still be forgotten


@dataclass(frozen=True)
class OwnCalibration:
    """The impostors that a gallery's owner measured, and the model whose scores it describes."""

    model: str
    impostors: ImpostorDistribution
    fitted: ImpostorDistribution | None  # that model's own, by which they are carried over to a later one


def now() -> int:
    """Return the microseconds since 1970."""
    return time.time_ns() // 1000


def name_digest(name: str) -> bytes:
    return digest(name_key(name))


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
