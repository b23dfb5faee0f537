"""Redaction's search: finer than `identify`'s, and content with a face that is too small or too turned to measure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from enface.faces.finder import FaceFinder, Proposal, same_place
from enface.imaging.reading import Photo
from enface.imaging.warps import Square

# YuNet finds the smallest faces best when they are enlarged, which is affordable only in a small photo.
MAX_ZOOM = 1.5
ZOOMED_PIXELS = 1536 * 1152
LEAST_PIXELS = 256 * 256
MOST_PIXELS = 16_000_000
QUICK_PIXELS = 640 * 360
OWN_SCALE = 0.5  # our own detector only has to add the faces that aren't upright

# The score's terms were chosen on the validation scenes.
CLOSE_UP_SHARE = 0.85  # of a square, for the window in which YuNet takes a second look
CLOSE_UP_WEIGHT = 0.5
UNSEEN_LOGIT = -0.2
LANDMARK_WEIGHT = 0.2
LANDMARK_LOGITS = (-5.0, 9.0)
SMALL_SIDE = 56  # below it the networks are less sure of a face, and a needless cover spoils less
DOUBTFUL_SCORE = 0.6
FACE_SCORE = 1.25
CLEAR_SCORE = 4.0
# In sides of a face's square: how far from its middle a part of it lies, and how large that may seem.
PART_DISTANCE = 0.45
PART_ZOOM = 1.7


@dataclass(frozen=True)
class Candidate:
    """A proposal that has been examined."""

    proposal: Proposal
    square: Square
    score: float

    @property
    def is_face(self) -> bool:
        return self.score >= FACE_SCORE

    @property
    def is_clear(self) -> bool:
        return self.score >= CLEAR_SCORE

    def is_part_of(self, face: Square) -> bool:
        """Return whether it is that face again, or only its eye, its ear or its hair."""
        if self.is_clear:
            return same_place(self.square, face)
        distance = math.hypot(self.square.x - face.x, self.square.y - face.y)
        return distance < PART_DISTANCE * face.side and self.square.side < PART_ZOOM * face.side


def search(finder: FaceFinder, photo: Photo, most_pixels: int = MOST_PIXELS) -> list[Proposal]:
    area = math.prod(photo.size)
    pixels = min(max(area, ZOOMED_PIXELS), MAX_ZOOM**2 * area, most_pixels)
    scale = math.sqrt(max(pixels, LEAST_PIXELS) / area)
    return finder.propose_at(photo, scale, OWN_SCALE * max(scale / MAX_ZOOM, min(scale, 1)))


def search_quickly(finder: FaceFinder, photo: Photo) -> list[Proposal]:
    """Return the proposals of upright faces that aren't small."""
    return finder.propose_at(photo, min(math.sqrt(QUICK_PIXELS / math.prod(photo.size)), MAX_ZOOM), None)


def examine(finder: FaceFinder, photo: Photo, proposal: Proposal) -> Candidate:
    """Score a proposal by three opinions: the search's, the landmark network's, and YuNet's of a mirrored close-up."""
    face, used = finder.best_glimpse(photo, proposal)
    close_up = finder.propose_near(photo, replace(used, side=CLOSE_UP_SHARE * used.side), mirrored=True)
    close_up_logit = max((each.logit for each in close_up if same_place(each.square, used)), default=UNSEEN_LOGIT)
    landmark_logit = min(max(face.landmarks.face_logit, LANDMARK_LOGITS[0]), LANDMARK_LOGITS[1])
    smallness = min(max(math.log2(SMALL_SIDE / proposal.square.side), 0), 1)
    score = proposal.logit + CLOSE_UP_WEIGHT * close_up_logit + LANDMARK_WEIGHT * landmark_logit + smallness
    if finder.passes(proposal, face.landmarks.face_logit):  # whatever `identify` shows as a face is one here too
        score = max(score, FACE_SCORE)
    square = face.photo_frame if face.is_measured else proposal.second_opinion or proposal.square
    return Candidate(proposal, square, score)


def candidates_in(finder: FaceFinder, photo: Photo, known: Sequence[Candidate] = ()) -> list[Candidate]:
    """Return the faces and the doubtful places of a photo that aren't among the `known` ones, the surest first."""
    examined = [examine(finder, photo, proposal) for proposal in search(finder, photo)]
    faces = [each.square for each in known if each.is_face]
    found = []
    for each in sorted(examined, key=lambda each: -each.score):
        if each.score >= DOUBTFUL_SCORE and not any(each.is_part_of(face) for face in faces):
            found.append(each)
            faces.append(each.square)
    return found
