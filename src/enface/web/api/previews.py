"""Uploads as the server sees them. A browser can't decode every format, and turns some by other rules."""

from collections.abc import Sequence
from itertools import islice
from typing import NotRequired

from typing_extensions import TypedDict

from enface.arrays import Pixels
from enface.errors import NoFaceError, SeveralFacesError
from enface.faces.face import Face
from enface.faces.subject import subject_among
from enface.imaging.media import read_media
from enface.imaging.video import Clip
from enface.recognition.decision import Match
from enface.web.api.faces import MAX_VIDEO_FRAMES
from enface.web.api.fields import ServedGallery, Upload, new_router
from enface.web.api.pictures import FaceCard, MatchCard, data_url, face_card, jpeg, match_cards

PICTURE_SIDE = 1600
MAX_VIDEO_MATCHES = 40
router = new_router()


class Picture(TypedDict):
    picture: str  # a data URL of the upright photo or frame
    faces: list[MatchCard]


class Identified(TypedDict):
    pictures: list[Picture]
    omitted: int  # the tracks of a video beyond the limit; those without a name are dropped first


class Enrollable(TypedDict):
    still: NotRequired[str]  # a data URL of one view from a video, to enrol in the video's place
    faces: list[FaceCard]
    subject: int | None  # the number of the face that stands out, from 1


@router.post("/preview/identify")
def preview_identify(gallery: ServedGallery, photo: Upload) -> Identified:
    """Give a photo with its matches, or for each person in a video, one frame."""
    media = read_media(photo.file.read())

    def picture(pixels: Pixels, matches: Sequence[Match]) -> Picture:
        return {"picture": data_url(jpeg(pixels, PICTURE_SIDE)), "faces": match_cards(gallery, matches)}

    if not isinstance(media, Clip):
        return {"pictures": [picture(media.pixels, gallery.identify(media))], "omitted": 0}
    next(media.frames(max_frames=MAX_VIDEO_FRAMES))  # refuses a long one before the work
    matches = _one_for_each_name(gallery.identify(media))
    by_frame: dict[int, list[Match]] = {}
    for match in matches[:MAX_VIDEO_MATCHES]:
        by_frame.setdefault(match.frame or 0, []).append(match)
    frames = islice(media.frames(), max(by_frame, default=-1) + 1)
    pictures = [picture(frame.pixels, by_frame[frame.number]) for frame in frames if frame.number in by_frame]
    return {"pictures": pictures, "omitted": len(matches[MAX_VIDEO_MATCHES:])}


@router.post("/preview/enroll")
def preview_enroll(gallery: ServedGallery, photo: Upload) -> list[Enrollable]:
    """Give a photo's faces to pick from, or the few views that a video would be enrolled by."""
    if not isinstance(found := gallery.engine.faces_or_clip(photo.file.read()), Clip):
        return [_enrollable(found)]
    stills = [jpeg(view.pixels, PICTURE_SIDE, quality=95) for view in gallery.engine.views_of(found)]
    return [{**_enrollable(gallery.engine.faces_in(still)), "still": data_url(still)} for still in stills]


def _one_for_each_name(matches: Sequence[Match]) -> list[Match]:
    """Return each name's best match, and then the tracks that got no name."""
    named = {match.name: match for match in sorted(matches, key=lambda match: match.score or 0) if match.name}
    return [*named.values(), *(match for match in matches if not match.name)]


def _enrollable(faces: list[Face]) -> Enrollable:
    try:
        subject = faces.index(subject_among(faces)) + 1
    except (NoFaceError, SeveralFacesError):
        subject = None
    return {"faces": [face_card(face) for face in faces], "subject": subject}
