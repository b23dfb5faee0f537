"""Uploads as the server sees them. A browser can't decode every format, and turns some by other rules."""

from collections.abc import Sequence
from functools import reduce
from itertools import islice
from typing import NotRequired

from typing_extensions import TypedDict

from enface.errors import NoFaceError, PhotoError, SeveralFacesError
from enface.faces.face import Face
from enface.faces.subject import subject_among
from enface.gallery.gallery import Gallery
from enface.imaging.media import read_media
from enface.imaging.video import Clip
from enface.recognition.decision import AnyMatch
from enface.storage.records import StoredPhoto
from enface.subjects import Pick
from enface.support.arrays import Pixels
from enface.video.backdating import MeasuredFrame, tracked_frames
from enface.video.summary import Appearance, appearances
from enface.web.api.caller import MAX_VIDEO_FRAMES, Caller
from enface.web.api.fields import ServedGallery, Upload, new_router
from enface.web.api.pictures import PICTURE_SIDE, FaceCard, MatchCard, data_url, face_card, jpeg, match_cards

MAX_PICTURES = 40  # of one video
router = new_router()


class Picture(TypedDict):
    picture: str  # a data URL of the upright photo or frame
    faces: list[MatchCard]


class OnScreen(TypedDict):
    """One person in a video."""

    who: str  # the name, or "stranger 1"
    times: list[tuple[float, float]]
    picture: int  # the index of their best frame's
    track: int  # theirs in that frame


class Identified(TypedDict):
    pictures: list[Picture]
    people: NotRequired[list[OnScreen]]  # for a video
    omitted: int  # a video's people beyond the limit; strangers are dropped first
    damage: NotRequired[str]  # why a video couldn't be read to its end


class Enrollable(TypedDict):
    still: NotRequired[str]  # a data URL of one view from a video, to enrol in the video's place
    faces: list[FaceCard]
    subject: int | None  # the number of the face that stands out, from 1
    poor: bool  # whether that face is too poor to be enrolled


@router.post("/preview/identify")
def preview_identify(gallery: ServedGallery, caller: Caller, photo: Upload) -> Identified:
    """Give a photo with its matches, or who is on screen when in a video, each with their best frame."""
    media = read_media(photo.file.read())
    if isinstance(media, Clip):  # a photo is shown even if it has no face, so its faces alone won't do
        return _summary(gallery, caller, caller.expect(media))
    return {"pictures": [_picture(gallery, caller, media.pixels, gallery.identify(media))], "omitted": 0}


@router.post("/preview/enroll")
def preview_enroll(gallery: ServedGallery, photo: Upload) -> list[Enrollable]:
    """Give a photo's faces to pick from, or the few views that a video would be enrolled by."""
    subjects = gallery.engine.subjects

    def of_clip(clip: Clip) -> list[Enrollable]:
        stills = [jpeg(view.pixels, PICTURE_SIDE, quality=95) for view in subjects.views_of(clip, Pick())]
        return [{**_enrollable(subjects.faces_in(still)), "still": data_url(still)} for still in stills]

    return subjects.by_kind(photo.file.read(), lambda faces: [_enrollable(faces)], of_clip)


def _picture(gallery: Gallery, caller: Caller, pixels: Pixels, matches: Sequence[AnyMatch]) -> Picture:
    faces = [caller.told(card) for card in match_cards(gallery, matches, pixels)]
    return {"picture": data_url(jpeg(pixels, PICTURE_SIDE)), "faces": faces}


def _summary(gallery: Gallery, caller: Caller, clip: Clip) -> Identified:
    frames: list[MeasuredFrame] = []
    seen: dict[str, list[Appearance]] = {}
    answer = Identified(pictures=[], omitted=0)
    try:
        for faces in tracked_frames(clip, gallery.tracker(), MAX_VIDEO_FRAMES):
            frames.append(faces)
    except PhotoError as error:
        if not frames:
            raise
        answer["damage"] = str(error)
    for each in appearances(frames):
        seen.setdefault(each.who, []).append(each)
    best = {who: reduce(Appearance.joined, stretches).best for who, stretches in seen.items()}
    kept = sorted(best, key=lambda who: best[who].name is None)[:MAX_PICTURES]
    numbers = sorted({best[who].frame for who in kept})
    for frame in islice(clip.frames(), max(numbers, default=-1) + 1):
        if frame.number in numbers:
            matches = [each.match for each in frames[frame.number] if each.match]
            answer["pictures"].append(_picture(gallery, caller, frame.pixels, matches))
    answer["omitted"] = len(best) - len(kept)
    answer["people"] = [
        OnScreen(
            who=who,
            times=[(each.start, each.end) for each in seen[who]],
            picture=numbers.index(best[who].frame),
            track=best[who].track,
        )
        for who in seen
        if who in kept
    ]
    return answer


def _enrollable(faces: list[Face]) -> Enrollable:
    try:
        subject = faces.index(subject_among(faces)) + 1
    except (NoFaceError, SeveralFacesError):
        subject = None
    is_poor = subject is not None and StoredPhoto.of(faces[subject - 1]).face().is_poor  # as an enrolment sees it
    return {"faces": [face_card(face) for face in faces], "subject": subject, "poor": is_poor}
