"""Sources -> faces: all those of a photo, and the views of the one person whom some photos and clips are of."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from enface.errors import BadArgumentError, DifferentPeopleError, PhotoError
from enface.expression.posing import Poser
from enface.faces.face import Face, Source
from enface.faces.finder import Box
from enface.faces.marked import PointFiles
from enface.faces.subject import subject_among
from enface.head.motion import Motion
from enface.imaging.media import read_media
from enface.imaging.reading import as_list, read_photo
from enface.imaging.video import Clip
from enface.loading import Models
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.consistency import odd_ones_out
from enface.settings import Settings
from enface.support.arguments import checked_boxes, checked_count
from enface.video.animation import views_and_motion
from enface.video.tracked import Tracked
from enface.video.tracker import Tracker, TrackerOptions
from enface.video.views import views_of_main_person, views_of_track

MAX_HEAD_PHOTOS = 40
MAX_CLIP_SECONDS = 120

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pick:
    """How to tell the subject from the other people in a photo or a clip."""

    face: int | None = None  # from 1 for the largest
    track: int | None = None
    known: Callable[[list[Face]], Face | None] | None = None  # may pick among a photo's faces, where `face` doesn't
    # The arguments of `Models.checker`, which keeps a clip's tracks apart.
    method: str | None = None
    own_impostors: ImpostorDistribution | None = None

    def __post_init__(self) -> None:
        if self.face is not None:
            checked_count(self.face, "the face's number")
        if self.track is not None:
            checked_count(self.track, "the track's number")


class Subjects:
    def __init__(self, models: Models, settings: Settings) -> None:
        self._models = models
        self._jobs = settings.jobs
        self._point_files = settings.landmarks and PointFiles(settings.landmarks)

    def faces_in(self, photo: Source, boxes: Iterable[Box] | None = None) -> list[Face]:
        """Return a photo's faces, or those in the `boxes`, each still holding the whole photo."""
        if boxes is not None:
            if isinstance(photo, Face):
                raise BadArgumentError("boxes go with a photo, not with a Face")
            return self._models.finder.find_in_boxes(read_photo(photo), checked_boxes(boxes))
        if isinstance(photo := self._marked(photo), Face):
            return [photo]
        faces = self._models.finder.find(read_photo(photo))
        logger.debug("found %d faces", len(faces))
        return faces

    def by_kind(
        self, source: Source, of_photo: Callable[[list[Face]], Result], of_clip: Callable[[Clip], Result]
    ) -> Result:
        """Return what `of_photo` makes of a photo's faces, or what `of_clip` makes of an unread video."""
        source = self._marked(source)
        media = source if isinstance(source, Face) else read_media(source)
        return of_clip(media) if isinstance(media, Clip) else of_photo(self.faces_in(media))

    def tracker(self, options: TrackerOptions) -> Tracker:
        return Tracker(self._models.finder, self._jobs, options)

    def face_of(self, photo: Source) -> Face:
        """Return the face that stands out in a photo."""
        return subject_among(self.faces_in(photo))

    def face_of_each(self, *photos: Source) -> list[Face]:
        """Return that face of each photo. An error says which photo it is about."""
        faces = []
        for index, photo in enumerate(photos):
            try:
                faces.append(self.face_of(photo))
            except PhotoError as error:
                raise error.about(photo, index) from error
        return faces

    def views_of(self, source: Source, pick: Pick) -> list[Face]:
        """Return the face that a photo is of, or a few views of the person that a clip is of."""
        number = None if isinstance(source, Face) else pick.face

        def of_photo(faces: list[Face]) -> list[Face]:
            known = pick.known(faces) if pick.known and number is None and len(faces) > 1 else None
            return [subject_among([known] if known else faces, number)]

        def of_clip(clip: Clip) -> list[Face]:
            frames = self.careful_tracker(pick).through(clip, MAX_CLIP_SECONDS)
            return self.views_among((faces for faces, _ in frames), pick)

        return self.by_kind(source, of_photo, of_clip)

    def careful_tracker(self, pick: Pick) -> Tracker:
        """Return a tracker that checks every change of a face, so that no view of a bystander gets into a track."""
        checker = self._models.checker(pick.method, pick.own_impostors)
        return self.tracker(TrackerOptions(checker, checks_every_change=True))

    def views_among(self, frames: Iterable[list[Tracked]], pick: Pick) -> list[Face]:
        """Return a few views of the person whom a video's frames are of."""
        if pick.track is not None:
            return views_of_track(frames, pick.track)
        return views_of_main_person(frames, self._models.checker(pick.method, pick.own_impostors), pick.face)

    def filmed(self, clips: object, pick: Pick, poser: Poser) -> tuple[list[Face], Motion]:
        """Return a few views of the person whom one clip is of, and how their head moves in it."""
        sources = as_list(clips)
        try:
            clip = read_media(sources[0]) if len(sources) == 1 and not isinstance(sources[0], Face) else None
            if not isinstance(clip, Clip):
                raise BadArgumentError("an animation is made from one video, with no photos beside it")
            frames = (faces for faces, _ in self.careful_tracker(pick).through(clip, MAX_CLIP_SECONDS))
            return views_and_motion(frames, lambda read: self.views_among(read, pick), poser)
        except PhotoError as error:
            raise error.about(sources[0], 0) from error

    def views_of_one_person(
        self, photos: object, pick: Pick, force: bool, skipped: Callable[[PhotoError, Any], None] | None = None
    ) -> list[Face]:
        """Return the views in all the photos and clips. One that can't be used goes to `skipped`, or else raises."""
        sources = as_list(photos)
        if len(sources) > MAX_HEAD_PHOTOS:
            raise BadArgumentError(
                f"a head takes at most {MAX_HEAD_PHOTOS} photos; a few at different angles are enough"
            )
        faces: list[Face] = []
        origins: list[int] = []
        for index, source in enumerate(sources):
            try:
                faces += self.views_of(source, pick)
            except PhotoError as error:
                if skipped is None:
                    raise error.about(source, index) from error
                skipped(error, source)
            origins += [index] * (len(faces) - len(origins))
        checker = self._models.checker() if len(faces) > 1 and not force else None
        if checker and (odd := odd_ones_out(checker, faces, sources=origins)):
            problem = DifferentPeopleError("this seems to show someone other than the other photos do", "force")
            raise problem.about(sources[origins[odd[-1]]], origins[odd[-1]])
        return [each.in_full_detail() for each in faces]

    def _marked(self, source: Source) -> Source:
        """Return the face at a photo's points in the landmarks' folder, if there is one, or else the source."""
        if self._point_files and isinstance(source, str | os.PathLike):
            return Face.from_points(read_photo(source), self._point_files.points_of(source))
        return source
