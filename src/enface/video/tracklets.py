"""Tracklets: following faces from frame to frame by where they are, with no idea of who they are.

As in ByteTrack (Zhang and others, 2022), each tracklet predicts its face's position, and detections are given out
in two rounds. A sure one may also start a tracklet, and a weak one can only continue one.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from enface.faces.face import Face
from enface.faces.finder import FaceFinder, Proposal, same_place
from enface.geometry.assignment import best_pairs
from enface.imaging.reading import Photo
from enface.imaging.warps import Square
from enface.support.arrays import Pixels
from enface.support.parallel import side_by_side
from enface.video.motion import CutDetector, Motion, Thumbnail

SEARCH_SECONDS = 0.25  # between searches of the whole frame
COARSE_PIXELS = 960 * 540  # at most, in every second search
STILL_SEARCH_SECONDS = 2.0  # the same, where nothing moves
MAX_GAP_SECONDS = 1.0  # between two frames; after a longer one, anybody may have come
LOST_SECONDS = 1.5  # for which a tracklet outlives its last sure detection
# Distances are in sides of a face's square.
GATE = 0.6  # by which a prediction may miss
GATE_PER_SECOND = 1.0  # and by this much more, while the face is lost
MAX_LOG_ZOOM = 0.5
USUAL_MISS = 0.25
COVERING_DISTANCE = 0.55  # a face this near to another may be taken for it


class VideoFrame(Photo):
    """A frame with its time, and with its proposals if it was searched ahead."""

    def __init__(self, pixels: Pixels, time: float, proposals: list[Proposal] | None = None) -> None:
        super().__init__(pixels)
        self.time = time
        self.proposals = proposals
        self.thumbnail = Thumbnail(pixels)


@dataclass(eq=False)
class Tracklet:
    """A place in which a face is followed. It may pass from one person to another, as when they cross."""

    number: int  # from 1, in order of appearance
    motion: Motion
    thumbnail: Thumbnail  # of the frame in which it was last seen
    confirmed: float  # the time of its last sure detection
    is_measured: bool = False  # in the latest frame
    has_met_a_cut: bool = False
    unseen_frames: int = 0
    people: int = 0  # how many identities have been on it


@dataclass(frozen=True, eq=False)
class Sighting:
    tracklet: Tracklet
    face: Face
    is_continuous: bool  # it was seen in the frame before, and no other face is near enough to be taken for it


class Tracklets:
    """The tracklets of one video. With `searches_every_frame`, nobody is missed while they walk in."""

    def __init__(self, finder: FaceFinder, jobs: int = 1, searches_every_frame: bool = False) -> None:
        self._finder = finder
        self._jobs = jobs
        self._searches_every_frame = searches_every_frame
        self._tracklets: list[Tracklet] = []
        self._numbers = itertools.count(1)
        self._cuts = CutDetector()
        self._time = -math.inf
        self._searched: Thumbnail | None = None  # the last frame that was searched whole
        self._searched_time = -math.inf
        self._is_still = False

    def prepared(self, pixels: Pixels, time: float, previous_time: float) -> VideoFrame:
        """Return a frame, searched already if `update` is likely to want that. Any thread may call this, ahead."""
        is_likely = self._searches_every_frame or (_is_due(time, previous_time) and not self._is_still)
        return VideoFrame(pixels, time, self._proposals(Photo(pixels), time) if is_likely else None)

    def update(self, frame: VideoFrame) -> list[Sighting]:
        """Return the frame's faces, the largest first."""
        previous_time = self._time
        is_cut = self._advance(frame)
        expected = {each: each.motion.at(frame.time) for each in self._tracklets if self._is_in_shot(each, frame)}

        sure = self._followed(frame, [square for each, square in expected.items() if each.is_measured])
        if self._wants_search(frame, previous_time, is_cut, list(expected.values())):
            proposals = self._proposals(frame, frame.time) if frame.proposals is None else frame.proposals
            sure = self._finder.find(frame, sure, proposals)
        assigned = _assigned(expected, [face.frame for face in sure], frame.time)
        seen = {tracklet: sure[index] for tracklet, index in assigned.items()}
        for tracklet in seen:
            tracklet.confirmed = frame.time
        seen |= {self._started(face, frame): face for face in sure if face not in seen.values()}

        missing = {each: square for each, square in expected.items() if each not in seen}
        seen |= self._continued(frame, missing, sure)
        return self._recorded(frame, seen, expected, previous_time)

    def _advance(self, frame: VideoFrame) -> bool:
        """Drop the tracklets that have been lost for too long. Return whether the frame begins another shot."""
        follows = 0 <= frame.time - self._time <= MAX_GAP_SECONDS
        is_cut = self._cuts.is_cut(frame.thumbnail) or not follows
        self._time = frame.time
        self._tracklets = [each for each in self._tracklets if follows and frame.time - each.confirmed <= LOST_SECONDS]
        for tracklet in self._tracklets:
            tracklet.has_met_a_cut |= is_cut
            tracklet.unseen_frames += 1
        return is_cut

    def _is_in_shot(self, tracklet: Tracklet, frame: VideoFrame) -> bool:
        """Return whether a frame is of the tracklet's shot. A flash looks like a cut, but the picture comes back."""
        if not tracklet.has_met_a_cut:
            return True
        return frame.thumbnail.change_from(tracklet.thumbnail) <= self._cuts.threshold(tracklet.unseen_frames)

    def _started(self, face: Face, frame: VideoFrame) -> Tracklet:
        tracklet = Tracklet(next(self._numbers), Motion(face.frame, frame.time), frame.thumbnail, frame.time)
        self._tracklets.append(tracklet)
        return tracklet

    def _proposals(self, photo: Photo, time: float) -> list[Proposal]:
        is_fine = self._searches_every_frame or time // SEARCH_SECONDS % 2 == 0
        return self._finder.propose(photo, math.inf if is_fine else COARSE_PIXELS)

    def _followed(self, frame: VideoFrame, squares: Sequence[Square]) -> list[Face]:
        """Return the faces that the landmark network finds where they are expected, which needs no detector."""
        faces: list[Face] = []
        for face in side_by_side(partial(self._finder.glimpse, frame), squares, self._jobs):
            if face.is_measured and not any(same_place(face.frame, other.frame) for other in faces):
                faces.append(face)
        return faces

    def _wants_search(self, frame: VideoFrame, previous_time: float, is_cut: bool, heads: Sequence[Square]) -> bool:
        if not (is_cut or self._searches_every_frame or self._searched is None):
            if not _is_due(frame.time, previous_time):
                return False
            self._is_still = not frame.thumbnail.differs_from(self._searched, heads)
            if self._is_still and frame.time - self._searched_time < STILL_SEARCH_SECONDS:
                return False
        self._searched = frame.thumbnail
        self._searched_time = frame.time
        return True

    def _continued(self, frame: VideoFrame, missing: dict[Tracklet, Square], sure: list[Face]) -> dict[Tracklet, Face]:
        """The second round: return what the detector sees, however faintly, around the tracklets that are missing."""
        taken = [face.frame for face in sure]
        weak: list[Proposal] = []
        near = side_by_side(partial(self._finder.propose_near, frame), [*missing.values()], self._jobs)
        for proposal in itertools.chain(*near):
            if not any(same_place(proposal.square, square) for square in taken):
                taken.append(proposal.square)
                weak.append(proposal)
        assigned = _assigned(missing, [each.square for each in weak], frame.time)
        squares = [weak[index].square for index in assigned.values()]
        faces = side_by_side(partial(self._finder.glimpse, frame), squares, self._jobs)
        continued: dict[Tracklet, Face] = {}
        for (tracklet, index), face in zip(assigned.items(), faces, strict=True):
            if not any(same_place(face.frame, other.frame) for other in (*sure, *continued.values())):
                continued[tracklet] = face
                if self._finder.passes(weak[index], face.landmarks.face_logit):
                    tracklet.confirmed = frame.time
        return continued

    def _recorded(
        self, frame: VideoFrame, seen: dict[Tracklet, Face], expected: dict[Tracklet, Square], previous_time: float
    ) -> list[Sighting]:
        places = expected | {tracklet: face.frame for tracklet, face in seen.items()}
        for tracklet in self._tracklets:
            tracklet.is_measured = tracklet in seen and seen[tracklet].is_measured
        sightings = []
        for tracklet, face in sorted(seen.items(), key=lambda each: -each[1].frame.side):
            others = (place for other, place in places.items() if other is not tracklet)
            is_alone = all(_distance(face.frame, place) > COVERING_DISTANCE for place in others)
            sightings.append(Sighting(tracklet, face, is_alone and tracklet.motion.time == previous_time))
            tracklet.motion.observe(face.frame, frame.time)
            tracklet.thumbnail = frame.thumbnail
            tracklet.unseen_frames = 0
            tracklet.has_met_a_cut = False
        return sightings


def _is_due(time: float, previous_time: float) -> bool:
    return time // SEARCH_SECONDS != previous_time // SEARCH_SECONDS


def _distance(first: Square, second: Square) -> float:
    return math.hypot(first.x - second.x, first.y - second.y) / math.sqrt(first.side * second.side)


def _assigned(expected: dict[Tracklet, Square], found: Sequence[Square], time: float) -> dict[Tracklet, int]:
    """Return the index of each tracklet's detection.

    The sum of the pairs' likelihoods is maximised, so a sure pair is never parted to make two doubtful ones.
    """
    tracklets = list(expected)
    likelihoods = np.zeros((len(tracklets), len(found)))
    for row, (tracklet, square) in enumerate(expected.items()):
        lost_seconds = time - tracklet.motion.time
        for column, other in enumerate(found):
            distance = _distance(square, other)
            log_zoom = abs(math.log(square.side / other.side))
            if distance < GATE + GATE_PER_SECOND * lost_seconds and log_zoom < MAX_LOG_ZOOM:
                likelihoods[row, column] = math.exp(-(distance + log_zoom + lost_seconds) / USUAL_MISS)
    return {tracklets[row]: column for row, column in best_pairs(likelihoods)}
