"""Faces and matches as a page shows them: with small JPEGs, and with sureness as a word."""

import base64
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from PIL import Image

from enface.faces.face import Face
from enface.gallery.gallery import Gallery
from enface.imaging.encoding import encoded
from enface.json_lines import IdentifyLine, PoseLine
from enface.recognition.decision import AnyMatch
from enface.support.arrays import Floats, Pixels

THUMBNAIL_SIDE, PICTURE_SIDE = 192, 1600
THUMBNAIL_MARGIN = 1.6  # times the box, which takes in the hair and the ears
Sureness = Literal["almost_certain", "very_likely", "likely"]
# A name earns a word when its score would pass at this false-accept rate.
SURENESS_RATES: dict[Sureness, float] = {"almost_certain": 1e-5, "very_likely": 1e-3}
NEAR_RATE = 0.05  # a candidate is worth showing if few strangers score as well


class FaceCard(PoseLine):
    thumbnail: str  # a data URL


class MatchCard(IdentifyLine):
    thumbnail: str
    sureness: Sureness | None  # None without a name
    near: list[str]  # the candidates who are near enough to be worth showing


def face_card(face: Face) -> FaceCard:
    return {**face.as_json(), "thumbnail": data_url(thumbnail_of(face))}


def match_cards(gallery: Gallery, matches: Sequence[AnyMatch], frame: Pixels | None = None) -> list[MatchCard]:
    """`frame` is the picture, for faces that no longer hold their pixels."""
    people = len(gallery) if any(match.name or match.candidates for match in matches) else 0

    def card(match: AnyMatch) -> MatchCard:
        threshold = partial(gallery.search(match.method).recogniser.calibration.threshold, people=people)
        words = (word for word, rate in SURENESS_RATES.items() if match.strength >= threshold(rate))
        if isinstance(match.face, Face):
            thumbnail = thumbnail_of(match.face)
        else:
            assert frame is not None
            thumbnail = _around(np.reshape(match.box, (2, 2)), frame)
        return {
            **match.as_json(),
            "thumbnail": data_url(thumbnail),
            "sureness": next(words, "likely") if match.name else None,
            "near": [c.name for c in match.candidates if c.name == match.name or c.score >= threshold(NEAR_RATE)],
        }

    return [card(match) for match in matches]


def thumbnail_of(face: Face) -> bytes:
    return _around(face.region.from_photo(np.reshape(face.box, (2, 2))), face.pixels)


def _around(corners: Floats, pixels: Pixels) -> bytes:
    """Return a square JPEG around a box. At the picture's edge the square moves or shrinks, to stay inside."""
    size = np.array(pixels.shape[1::-1])
    side = np.clip(THUMBNAIL_MARGIN * np.ptp(corners, axis=0).max(), 1, size.min())
    left, top = np.clip(corners.mean(axis=0) - side * np.array([0.5, 0.56]), 0, size - side).astype(int)
    return jpeg(pixels[top : top + int(side), left : left + int(side)], THUMBNAIL_SIDE)


def jpeg(pixels: Pixels, max_side: int, quality: int = 88) -> bytes:
    picture = Image.fromarray(pixels)
    picture.thumbnail((max_side, max_side))
    return encoded(picture, "JPEG", quality=quality)


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
