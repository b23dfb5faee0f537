"""Linking a video's detections into tracks, so that a whole track decides whether it is a face.

`video.tracklets` follows the faces that can be measured, as they come. This also follows those that can't, and it may
look back: a detection that was faint at first is covered from then if it later becomes a face.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from enface.faces.finder import FaceFinder, Proposal, is_within, same_place
from enface.imaging.video import Clip
from enface.imaging.warps import Square
from enface.redaction.search import DOUBTFUL_SCORE, FACE_SCORE, Candidate, examine, search, search_quickly
from enface.support.parallel import read_ahead, side_by_side
from enface.video.motion import CutDetector, Motion
from enface.video.tracklets import VideoFrame

THOROUGH_SECONDS = 0.3  # between thorough searches. Every other frame gets a quick one.
THOROUGH_PIXELS = 4_000_000
LOST_SECONDS = 1.0  # for which a track outlives its last sign of being a face
# Of a proposal's logit: from which one of a quick search is worth examining, and from which it needn't be.
PROMISING_LOGIT = 0.8
CLEAR_LOGIT = 1.8
# A track has many chances to pass, so it needs more than a photo's face does: one sure score, or lower ones that recur.
SURE_SCORE = 2.6
RECURRING_SCORE = 1.4
NOTABLE_SCORE = 1.2  # from which a track that is no face is shown as doubtful
RECURRING_SHARE = 1 / 3
# How far a detection may be from a track's prediction, in sides of its square.
GATE = 0.5
GATE_PER_SECOND = 1.5
FAINT_SECONDS = 0.2  # for which a lost face may go on in a faint detection; later, that is likelier something else
MAX_LOG_ZOOM = 0.55
HEAD_REACH = 0.45  # a faint detection this near to a face is its hair or its ear, and starts no track
UPRIGHT_DEGREES = 30


@dataclass(frozen=True)
class Searched:
    frame: VideoFrame  # with its proposals
    is_thorough: bool
    is_cut: bool


@dataclass(eq=False)
class Shot:
    """The frames between two cuts."""

    first: int
    last: int
    searches: int = 0  # the thorough ones


@dataclass(eq=False)
class Track:
    shot: Shot
    motion: Motion
    confirmed: float  # the time of its last sign of being a face
    earlier_searches: int  # of its shot, before it began
    squares: dict[int, Square] = field(default_factory=dict)  # by frame
    clear_frames: set[int] = field(default_factory=set)
    examinations: int = 0
    passes: int = 0
    best_score: float = -math.inf

    @property
    def is_face(self) -> bool:
        chances = self.shot.searches - self.earlier_searches  # a face that comes as a shot ends has only one
        recurs = self.passes >= max(2 if chances > 1 else 1, RECURRING_SHARE * self.examinations)
        return recurs or self.best_score >= SURE_SCORE

    @property
    def is_notable(self) -> bool:
        return self.best_score >= NOTABLE_SCORE


def searched_frames(finder: FaceFinder, clip: Clip, jobs: int) -> Iterator[Searched]:
    def scheduled() -> Iterator[Searched]:
        cuts = CutDetector()
        previous = None
        searched_time = -math.inf
        for each in clip.frames():
            frame = VideoFrame(each.pixels, each.time)
            follows = previous is not None and previous.size == frame.size and frame.time - previous.time < LOST_SECONDS
            is_cut = cuts.is_cut(frame.thumbnail) or not follows
            is_thorough = is_cut or frame.time - searched_time >= THOROUGH_SECONDS
            searched_time = frame.time if is_thorough else searched_time
            previous = frame
            yield Searched(frame, is_thorough, is_cut)

    def with_proposals(searched: Searched) -> Searched:
        frame = searched.frame
        frame.proposals = (
            search(finder, frame, THOROUGH_PIXELS) if searched.is_thorough else search_quickly(finder, frame)
        )
        return searched

    return read_ahead(with_proposals, lambda searched: searched, scheduled(), jobs)


class Linker:
    """Give it a video's frames in order. `tracks` then has the faces and the doubtful places."""

    def __init__(self, finder: FaceFinder, jobs: int) -> None:
        self._finder = finder
        self._jobs = jobs
        self._live: list[Track] = []
        self.tracks: list[Track] = []
        self.shots: list[Shot] = []

    def update(self, searched: Searched, known_faces: Sequence[Square] = ()) -> None:
        """`known_faces` are those that were measured in this frame by other means."""
        frame = searched.frame
        self._advance(searched)
        proposals = [Proposal(square, CLEAR_LOGIT) for square in known_faces]
        proposals += [
            each for each in frame.proposals or () if not any(is_within(each.square, face) for face in known_faces)
        ]
        followed = _assigned(self._live, proposals, frame.time)
        followed |= self._found_nearby([each for each in self._live if each not in followed], proposals, frame)
        pairs: list[tuple[Track | None, Proposal]] = list(followed.items())
        pairs += [(None, each) for each in proposals if each not in followed.values()]

        due = [proposal for track, proposal in pairs if _is_due(track, proposal, searched.is_thorough)]
        examined = dict(zip(due, side_by_side(partial(examine, self._finder, frame), due, self._jobs), strict=True))
        taken = [proposal.square for track, proposal in followed.items() if track.is_face]
        for track, proposal in pairs:
            candidate = examined.get(proposal)
            if track is None and candidate and _starts_a_track(candidate, taken):
                shot = self.shots[-1]
                motion = Motion(_square_of(proposal), frame.time)
                track = Track(shot, motion, frame.time, shot.searches - searched.is_thorough)
                self._live.append(track)
                self.tracks.append(track)
                taken += [candidate.square] * candidate.is_face
            if track:
                self._record(track, proposal, candidate, frame.time)

    def _advance(self, searched: Searched) -> None:
        number = self.shots[-1].last + 1 if self.shots else 0
        if searched.is_cut:
            self.shots.append(Shot(number, number))
            self._live = []
        self.shots[-1].last = number
        self.shots[-1].searches += searched.is_thorough
        self._live = [each for each in self._live if searched.frame.time - each.confirmed <= LOST_SECONDS]

    def _found_nearby(self, missing: list[Track], taken: list[Proposal], frame: VideoFrame) -> dict[Track, Proposal]:
        """Look closely where the tracks should be that the search has missed, as a quick one does all small faces."""
        missing = [each for each in missing if each.is_face]
        expected = [each.motion.at(frame.time) for each in missing]
        nearby: list[Proposal] = []
        for proposals in side_by_side(partial(self._finder.propose_near, frame), expected, self._jobs):
            nearby += [
                each for each in proposals if not any(same_place(each.square, other.square) for other in taken + nearby)
            ]
        return _assigned(missing, nearby, frame.time)

    def _record(self, track: Track, proposal: Proposal, candidate: Candidate | None, time: float) -> None:
        is_turned = candidate and abs(candidate.square.angle) >= UPRIGHT_DEGREES
        square = candidate.square if candidate and is_turned else _square_of(proposal)
        number = track.shot.last
        track.squares[number] = square
        track.motion.observe(square, time)
        if proposal.logit >= CLEAR_LOGIT or (candidate and candidate.is_clear):
            track.clear_frames.add(number)
            track.confirmed = time
        if candidate:
            track.examinations += 1
            track.passes += candidate.score >= RECURRING_SCORE
            track.best_score = max(track.best_score, candidate.score)
        if candidate and candidate.score >= (FACE_SCORE if track.is_face else DOUBTFUL_SCORE):
            track.confirmed = time


def _square_of(proposal: Proposal) -> Square:
    """Return YuNet's square for an upright face. Each network frames a face its own way, and it sees every frame."""
    is_upright = abs(proposal.square.angle) < UPRIGHT_DEGREES
    return proposal.second_opinion if proposal.second_opinion and is_upright else proposal.square


def _is_due(track: Track | None, proposal: Proposal, is_thorough: bool) -> bool:
    """Return whether to examine a proposal, which takes far longer than following it."""
    if track and track.is_face:
        return is_thorough and proposal.logit < CLEAR_LOGIT
    return is_thorough or proposal.logit >= (CLEAR_LOGIT if track else PROMISING_LOGIT)


def _starts_a_track(candidate: Candidate, faces: Sequence[Square]) -> bool:
    return candidate.score >= DOUBTFUL_SCORE and not any(candidate.is_part_of(face, HEAD_REACH) for face in faces)


def _assigned(tracks: Sequence[Track], proposals: Sequence[Proposal], time: float) -> dict[Track, Proposal]:
    """Pair tracks with the proposals that are nearest to their predictions. A face goes before a doubtful place."""
    if not (tracks and proposals):
        return {}
    expected = np.array([[at.x, at.y, at.side] for at in (each.motion.at(time) for each in tracks)])[:, None]
    found = np.array([[at.x, at.y, at.side] for at in map(_square_of, proposals)])
    lost_seconds = np.array([[time - each.motion.time] for each in tracks])
    distances = np.linalg.norm(expected[..., :2] - found[:, :2], axis=2) / np.sqrt(expected[..., 2] * found[:, 2])
    log_zooms = np.abs(np.log(expected[..., 2] / found[:, 2]))
    is_near = (distances < GATE + GATE_PER_SECOND * lost_seconds) & (log_zooms < MAX_LOG_ZOOM)
    is_face = np.array([[each.is_face] for each in tracks])
    is_faint = np.array([each.logit < PROMISING_LOGIT for each in proposals])
    is_near &= ~(is_face & is_faint & (lost_seconds > FAINT_SECONDS))
    gains = is_near * (1 + is_face) * np.exp(-4 * (distances + log_zooms + lost_seconds))
    pairs = {}
    while gains.max() > 0:
        row, column = np.unravel_index(gains.argmax(), gains.shape)
        pairs[tracks[row]] = proposals[column]
        gains[row] = gains[:, column] = 0
    return pairs
