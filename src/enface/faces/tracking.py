"""Following faces from frame to frame, by where they are.

As in ByteTrack (Zhang and others, 2022), each track predicts its face's position, and detections are given out
in two rounds. A sure one may also start a track, and a weak one can only continue one.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from enface.faces.face import Face
from enface.faces.finder import FaceFinder, Proposal, same_place
from enface.faces.motion import Cuts, Motion, Thumbnail
from enface.imaging.reading import Photo
from enface.imaging.warps import Square
from enface.support.arrays import Pixels
from enface.support.parallel import side_by_side

SEARCH_SECONDS, STILL_SEARCH_SECONDS = 0.25, 2.0  # between searches of the whole frame; the same where nothing moves
MAX_GAP_SECONDS = 1.0  # between two frames; after a longer one, anybody may have come
LOST_SECONDS = 1.5  # for which a track outlives its last sure detection
# Distances are in sides of a face's square. A prediction may miss by the first, and by the second more each second.
REACH, REACH_PER_SECOND, LARGEST_LOG_ZOOM = 0.6, 1.0, 0.5
COVERING_DISTANCE = 0.55


class VideoFrame(Photo):
    """A frame with its time, and with its proposals if it was searched ahead."""

    def __init__(self, pixels: Pixels, time: float, proposals: list[Proposal] | None = None) -> None:
        super().__init__(pixels)
        self.time, self.proposals, self.thumbnail = time, proposals, Thumbnail(pixels)


@dataclass(frozen=True)
class Sighting:
    face: Face
    is_continuous: bool  # it was seen in the frame before, and no other face is near enough to be taken for it


@dataclass(eq=False)
class _Track:
    number: int
    motion: Motion
    frame: Thumbnail  # in which it was last seen
    confirmed: float  # the time of its last sure detection
    is_measured: bool = False
    has_met_a_cut: bool = False
    unseen_frames: int = 0


class FaceTracker:
    """Numbers the faces of a video. With `searches_every_frame`, nobody is missed while they walk in."""

    def __init__(self, finder: FaceFinder, jobs: int = 1, searches_every_frame: bool = False) -> None:
        self._finder, self.jobs, self.searches_every_frame = finder, jobs, searches_every_frame
        self._tracks: list[_Track] = []
        self._numbers, self._cuts = itertools.count(1), Cuts()
        self._time = self._searched_time = -math.inf
        self._searched: Thumbnail | None = None
        self._is_still = False

    def prepared(self, pixels: Pixels, time: float, previous_time: float) -> VideoFrame:
        """Return a frame, searched already if `update` is likely to want that. Any thread may call this, ahead."""
        is_likely = self.searches_every_frame or (_is_due(time, previous_time) and not self._is_still)
        return VideoFrame(pixels, time, self._proposals(Photo(pixels)) if is_likely else None)

    def update(self, frame: VideoFrame) -> dict[int, Sighting]:
        """Return the faces by track number, the largest first."""
        time, before = frame.time, self._time
        is_near = 0 <= time - before <= MAX_GAP_SECONDS
        is_cut = self._cuts.is_cut(frame.thumbnail) or not is_near
        self._time, self._tracks = time, [t for t in self._tracks if is_near and time - t.confirmed <= LOST_SECONDS]
        for track in self._tracks:
            track.has_met_a_cut |= is_cut
            track.unseen_frames += 1
        # A flash or an unlit frame looks like a cut, but the picture then comes back.
        expected = {
            track: track.motion.at(time)
            for track in self._tracks
            if not track.has_met_a_cut
            or frame.thumbnail.change_from(track.frame) <= self._cuts.bar(track.unseen_frames)
        }
        sure = self._followed(frame, [square for track, square in expected.items() if track.is_measured])
        if self._wants_search(frame, before, is_cut, list(expected.values())):
            sure = self._finder.find(
                frame, sure, self._proposals(frame) if frame.proposals is None else frame.proposals
            )
        seen = {track: sure[index] for track, index in _assigned(expected, [f.frame for f in sure], time).items()}
        for face in (each for each in sure if each not in seen.values()):
            seen[_Track(next(self._numbers), Motion(face.frame, time), frame.thumbnail, time)] = face
        for track in seen:
            track.confirmed = time
        seen |= self._continued(frame, {track: at for track, at in expected.items() if track not in seen}, sure)
        return self._recorded(frame, seen, expected, before)

    def _proposals(self, photo: Photo) -> list[Proposal]:
        return self._finder.propose(photo, is_thorough=self.searches_every_frame)

    def _followed(self, frame: VideoFrame, squares: Sequence[Square]) -> list[Face]:
        """Return the faces that the landmark network finds where they are expected, which needs no detector."""
        faces: list[Face] = []
        for face in side_by_side(partial(self._finder.glimpse, frame), squares, self.jobs):
            if face.landmarks.is_measured and not any(same_place(face.frame, other.frame) for other in faces):
                faces.append(face)
        return faces

    def _wants_search(self, frame: VideoFrame, before: float, is_cut: bool, heads: Sequence[Square]) -> bool:
        if not (is_cut or self.searches_every_frame or self._searched is None):
            if not _is_due(frame.time, before):
                return False
            self._is_still = not frame.thumbnail.differs_from(self._searched, heads)
            if self._is_still and frame.time - self._searched_time < STILL_SEARCH_SECONDS:
                return False
        self._searched, self._searched_time = frame.thumbnail, frame.time
        return True

    def _continued(self, frame: VideoFrame, missing: dict[_Track, Square], sure: list[Face]) -> dict[_Track, Face]:
        """The second round: return what the detector sees, however faintly, around the tracks that are missing."""
        taken, weak, continued = [face.frame for face in sure], list[Proposal](), dict[_Track, Face]()
        near = side_by_side(partial(self._finder.propose_near, frame), [*missing.values()], self.jobs)
        for proposal in itertools.chain(*near):
            if not any(same_place(proposal.square, square) for square in taken):
                taken.append(proposal.square)
                weak.append(proposal)
        assigned = _assigned(missing, [each.square for each in weak], frame.time)
        squares = [weak[index].square for index in assigned.values()]
        faces = side_by_side(partial(self._finder.glimpse, frame), squares, self.jobs)
        for (track, index), face in zip(assigned.items(), faces, strict=True):
            if not any(same_place(face.frame, other.frame) for other in (*sure, *continued.values())):
                continued[track] = face
                if self._finder.passes(weak[index], face.landmarks.face_logit):
                    track.confirmed = frame.time
        return continued

    def _recorded(
        self, frame: VideoFrame, seen: dict[_Track, Face], expected: dict[_Track, Square], before: float
    ) -> dict[int, Sighting]:
        squares, sightings = expected | {track: face.frame for track, face in seen.items()}, {}
        for track in self._tracks:
            track.is_measured = False
        for track, face in sorted(seen.items(), key=lambda each: -each[1].frame.side):
            is_alone = all(
                _distance(face.frame, at) > COVERING_DISTANCE for other, at in squares.items() if other is not track
            )
            sightings[track.number] = Sighting(face, is_alone and track.motion.time == before)
            track.motion.observe(face.frame, frame.time)
            track.unseen_frames = 0
            track.frame, track.is_measured, track.has_met_a_cut = frame.thumbnail, face.landmarks.is_measured, False
        self._tracks += [track for track in seen if track not in expected]
        return sightings


def _is_due(time: float, before: float) -> bool:
    return time // SEARCH_SECONDS != before // SEARCH_SECONDS


def _distance(first: Square, second: Square) -> float:
    return math.hypot(first.x - second.x, first.y - second.y) / math.sqrt(first.side * second.side)


def _assigned(expected: dict[_Track, Square], found: Sequence[Square], time: float) -> dict[_Track, int]:
    """Return the index of each track's detection. The nearest pairs go first, and a track that was lost goes later."""
    pairs, assigned = [], dict[_Track, int]()
    for track, square in expected.items():
        lost = time - track.motion.time
        for index, other in enumerate(found):
            distance, zoom = _distance(square, other), abs(math.log(square.side / other.side))
            if distance < REACH + REACH_PER_SECOND * lost and zoom < LARGEST_LOG_ZOOM:
                pairs.append((distance + zoom + lost, index, track))
    for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
        if track not in assigned and index not in assigned.values():
            assigned[track] = index
    return assigned
