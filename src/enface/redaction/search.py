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
CLOSE_UP_WEIGHT = 0.4
UNSEEN_LOGIT = -0.25
LANDMARK_WEIGHT = 0.15
LANDMARK_LOGITS = (-5.0, 9.0)
SMALL_SIDE = 56  # below it the networks are less sure of a face, and a needless cover spoils less
SMALL_BONUS = 0.5  # at half that side or less
DOUBTFUL_SCORE = 0.45
FACE_SCORE = 0.78
CLEAR_SCORE = 3.4
USUAL_LOGIT = 0.7  # a little under the threshold at which programs usually run YuNet
# In sides of a face's square: how far from its middle a part of it lies, and how large that may seem.
PART_DISTANCE = 0.35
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

    def is_part_of(self, face: Square, reach: float) -> bool:
        """Return whether it is that face again, or only a part of it within `reach` of its sides from its middle."""
        if self.is_clear:
            return same_place(self.square, face)
        distance = math.hypot(self.square.x - face.x, self.square.y - face.y)
        return distance < reach * face.side and self.square.side < PART_ZOOM * face.side


def search(finder: FaceFinder, photo: Photo, most_pixels: int = MOST_PIXELS) -> list[Proposal]:
    scale = _scale_for(photo, most_pixels)
    return finder.propose_at(photo, scale, OWN_SCALE * max(scale / MAX_ZOOM, min(scale, 1)))


def search_quickly(finder: FaceFinder, photo: Photo) -> list[Proposal]:
    """Return the proposals of upright faces that aren't small."""
    return finder.propose_at(photo, min(math.sqrt(QUICK_PIXELS / math.prod(photo.size)), MAX_ZOOM), None)


def examine(finder: FaceFinder, photo: Photo, proposal: Proposal, unzoomed_logit: float | None = None) -> Candidate:
    """Score a proposal by three opinions: the search's, the landmark network's, and YuNet's of a mirrored close-up.

    Where the search enlarged the photo, `unzoomed_logit` is what YuNet says of the same place at its own size.
    """
    unzoomed_logit = proposal.logit if unzoomed_logit is None else unzoomed_logit
    face, used = finder.best_glimpse(photo, proposal)
    close_up = finder.propose_near(photo, replace(used, side=CLOSE_UP_SHARE * used.side), mirrored=True)
    landmark_logit = min(max(face.landmarks.face_logit, LANDMARK_LOGITS[0]), LANDMARK_LOGITS[1])
    smallness = min(max(math.log2(SMALL_SIDE / proposal.square.side), 0), 1)
    score = (max(proposal.logit, unzoomed_logit) + unzoomed_logit) / 2
    score += CLOSE_UP_WEIGHT * _logit_at(used, close_up)
    score += LANDMARK_WEIGHT * landmark_logit
    score += SMALL_BONUS * smallness
    # What `identify` or another program would show as a face is one here too.
    if unzoomed_logit >= USUAL_LOGIT or finder.passes(proposal, face.landmarks.face_logit):
        score = max(score, FACE_SCORE)
    square = face.photo_frame if face.is_measured else proposal.second_opinion or proposal.square
    return Candidate(proposal, square, score)


def candidates_in(finder: FaceFinder, photo: Photo, known: Sequence[Candidate] = ()) -> list[Candidate]:
    """Return the faces and the doubtful places of a photo that aren't among the `known` ones, the surest first."""
    proposals = search(finder, photo)
    if _scale_for(photo, MOST_PIXELS) > 1:
        unzoomed = finder.propose_at(photo, 1, None)
        proposals += [each for each in unzoomed if _logit_at(each.square, proposals) == UNSEEN_LOGIT]
        examined = [examine(finder, photo, each, _logit_at(each.square, unzoomed)) for each in proposals]
    else:
        examined = [examine(finder, photo, each) for each in proposals]
    faces = [each.square for each in known if each.is_face]
    found = []
    for each in sorted(examined, key=lambda each: -each.score):
        if each.score >= DOUBTFUL_SCORE and not any(each.is_part_of(face, PART_DISTANCE) for face in faces):
            found.append(each)
            faces.append(each.square)
    return found


def _scale_for(photo: Photo, most_pixels: int) -> float:
    area = math.prod(photo.size)
    pixels = min(max(area, ZOOMED_PIXELS), MAX_ZOOM**2 * area, most_pixels)
    return math.sqrt(max(pixels, LEAST_PIXELS) / area)


def _logit_at(square: Square, proposals: Sequence[Proposal]) -> float:
    return max((each.logit for each in proposals if same_place(each.square, square)), default=UNSEEN_LOGIT)
