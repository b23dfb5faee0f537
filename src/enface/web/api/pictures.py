"""Faces and matches as a page shows them: with small JPEGs, and with sureness as a word."""

import base64
from collections.abc import Sequence
from typing import Literal

import numpy as np
from PIL import Image

from enface.arrays import Pixels
from enface.faces.face import Face
from enface.gallery.gallery import Gallery
from enface.imaging.encoding import encoded
from enface.json_lines import IdentifyLine, PoseLine
from enface.recognition.decision import Match

THUMBNAIL_SIDE = 192
THUMBNAIL_MARGIN = 1.6  # times the box, which takes in the hair and the ears
Sureness = Literal["almost_certain", "very_likely", "likely"]
# A name earns a word when its score would pass at this false-accept rate.
SURENESS_RATES: dict[Sureness, float] = {"almost_certain": 1e-5, "very_likely": 1e-3}


class FaceCard(PoseLine):
    thumbnail: str  # a data URL


class MatchCard(IdentifyLine):
    thumbnail: str
    sureness: Sureness | None  # None without a name


def face_card(face: Face) -> FaceCard:
    return {**face.as_json(), "thumbnail": data_url(thumbnail_of(face))}


def match_cards(gallery: Gallery, matches: Sequence[Match]) -> list[MatchCard]:
    people = len(gallery) if any(match.name for match in matches) else 0

    def sureness(match: Match) -> Sureness | None:
        if match.name is None:
            return None
        threshold = gallery.search(match.method).recogniser.calibration.threshold
        return next(
            (word for word, rate in SURENESS_RATES.items() if match.strength >= threshold(rate, people)), "likely"
        )

    return [
        {**match.as_json(), "thumbnail": data_url(thumbnail_of(match.face)), "sureness": sureness(match)}
        for match in matches
    ]


def thumbnail_of(face: Face) -> bytes:
    """Return a square JPEG around a face. At the photo's edge the square moves or shrinks, to stay inside."""
    corners, size = face.region.from_photo(np.reshape(face.box, (2, 2))), np.array(face.region.size)
    side = np.clip(THUMBNAIL_MARGIN * np.ptp(corners, axis=0).max(), 1, size.min())
    left, top = np.clip(corners.mean(axis=0) - side * np.array([0.5, 0.56]), 0, size - side).astype(int)
    return jpeg(face.pixels[top : top + int(side), left : left + int(side)], THUMBNAIL_SIDE)


def jpeg(pixels: Pixels, max_side: int, quality: int = 88) -> bytes:
    picture = Image.fromarray(pixels)
    picture.thumbnail((max_side, max_side))
    return encoded(picture, "JPEG", quality=quality)


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
