"""photo -> faces: the detectors propose, the landmark network measures, and one fitted score decides."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from enface.faces.detectors import Detection, Detector, OwnDetector, YuNet
from enface.faces.face import Face
from enface.faces.framing import PATCH_SIZE, square_around
from enface.faces.landmarks import SURE, LandmarkReader, Landmarks
from enface.imaging.reading import LargeJpeg, Photo
from enface.imaging.warps import Square, cut_patch
from enface.models.shipped import TRAINED, trained
from enface.support.parallel import side_by_side

SEARCHED_PIXELS = (128 * 128, 1920 * 1080)  # a smaller or a larger photo is searched as if it had this many
YUNET_SCALE = 0.75
OWN_SCALE = 0.375  # beside YuNet, our own detector only has to add the faces that aren't upright
OWN_SCALE_ALONE = 1.0
WINDOW = 128  # pixels of the window that is searched around a face
WINDOW_SIDES = 3.0  # the faces that it spans
SMALLEST_SIDE = 24  # of a face's square, in the pixels that are searched
# Chosen on the validation scenes.
OWN_WEIGHT = 0.35  # of our detector's logit, beside YuNet's
MIN_SCORES = {"with_yunet": 0.25, "alone": 0.7}
ROUNDING_REACH = 0.5  # by which reading the landmarks in 8 bits may move a score
# The landmark network's logits.
LOST_LOGIT = -3.0  # its points mean nothing
VETO_LOGIT = -1.5  # a lower logit counts as this one
NEUTRAL_LOGIT = 4.0  # as likely for a dog as for a covered face
CLEAR_LOGIT = 9.0
# Other detectors draw their boxes tightly or loosely, so a box is tried at several sizes, and each way up.
FRAMES_PER_BOX = (1.3, 1.9, 0.85)
ROLLS = (0.0, 180.0, 90.0, -90.0)
SURE_ROLL = 0.9
ENOUGH_PIXELS_PER_MM = 1.0  # with less in a large JPEG's half, a face is worth decoding the whole for
HALVING = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25]])

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Proposal:
    square: Square
    logit: float  # the surer detector's
    is_roll_doubtful: bool = False
    second_opinion: Square | None = None  # YuNet's, where both detectors see the face


class FaceFinder:
    """Owns the detectors and the landmark network. Threads may share one."""

    def __init__(self, yunet: Path | None, device: str = "cpu", jobs: int = 1, min_face: int | None = None) -> None:
        self._yunet = YuNet(yunet) if yunet else None
        self._own = OwnDetector(TRAINED / "detector.onnx")
        self._device = device
        self._jobs = jobs
        self._min_face = min_face
        self.read_landmarks = LandmarkReader.shipped(device)
        self.setup = "with_yunet" if yunet else "alone"

    def find(self, photo: Photo, known: Iterable[Face] = (), proposals: list[Proposal] | None = None) -> list[Face]:
        """Return the faces, largest first. Those that are `known` are kept, and not measured again."""
        faces = list(known)
        proposals = self.propose(photo) if proposals is None else proposals
        hopeful = [each for each in proposals if self.passes(each, CLEAR_LOGIT) and not _is_among(each.square, faces)]
        # Those in a surer one's square can wait, since they are dropped if that turns out to be a face.
        apart = [
            proposal
            for rank, proposal in enumerate(hopeful)
            if not any(is_within(proposal.square, surer.square) for surer in hopeful[:rank])
        ]
        measured = dict(zip(apart, side_by_side(partial(self._face_at, photo), apart, self._jobs), strict=True))
        for proposal in hopeful:
            if _is_among(proposal.square, faces):
                continue
            face = measured[proposal] if proposal in measured else self._face_at(photo, proposal)
            if face and not _is_among(face.photo_frame, faces):
                faces.append(face)
        return sorted(faces, key=lambda face: -face.area) if len(faces) > 1 else faces

    def propose(self, photo: Photo, max_pixels: float = math.inf) -> list[Proposal]:
        """Return the squares where either detector sees a face, the surest first."""
        area = math.prod(photo.size)
        scale = SMALLEST_SIDE / self._min_face if self._min_face else math.sqrt(np.clip(area, *SEARCHED_PIXELS) / area)
        scale = min(scale, math.sqrt(max_pixels / area))
        proposals = self.propose_at(photo, scale * YUNET_SCALE, scale * (OWN_SCALE if self._yunet else OWN_SCALE_ALONE))
        return [each for each in proposals if scale * each.square.side >= SMALLEST_SIDE]

    def propose_at(self, photo: Photo, yunet_scale: float, own_scale: float | None) -> list[Proposal]:
        """Return the proposals of any size from searches at these scales. With no `own_scale`, YuNet searches alone."""

        def search(detector_and_scale: tuple[Detector | None, float | None]) -> list[Detection]:
            detector, scale = detector_and_scale
            return detector(photo, scale) if detector and scale else []

        found, by_yunet = side_by_side(search, [(self._own, own_scale), (self._yunet, yunet_scale)], self._jobs)
        ours = [Proposal(each.square, OWN_WEIGHT * each.logit, each.roll_sureness < SURE_ROLL) for each in found]
        proposals = []
        for theirs in by_yunet:
            if twin := next((each for each in ours if same_place(each.square, theirs.square)), None):
                ours.remove(twin)  # ours goes first, since it knows the roll and the landmark network's frame
                proposals.append(replace(twin, logit=max(theirs.logit, twin.logit), second_opinion=theirs.square))
            else:
                proposals.append(Proposal(theirs.square, theirs.logit))
        return sorted(proposals + ours, key=lambda each: -each.logit)

    def propose_near(self, photo: Photo, square: Square, mirrored: bool = False) -> list[Proposal]:
        """Return the proposals in a window around a square, which takes a small share of a whole search's time."""
        photo_from_window = replace(square, side=WINDOW_SIDES * square.side).photo_from_patch(WINDOW, mirrored)
        window = Photo(cut_patch(photo.pixels, photo_from_window, (WINDOW, WINDOW), repeat_edge=False))
        detector, weight = (self._yunet, 1.0) if self._yunet else (self._own, OWN_WEIGHT)
        return [Proposal(each.square.mapped(photo_from_window), weight * each.logit) for each in detector(window, 1.0)]

    def best_glimpse(self, photo: Photo, proposal: Proposal) -> tuple[Face, Square]:
        """Return a first reading of a proposal, and its square. Until a face shows, other framings are tried."""
        used, face = proposal.square, self.glimpse(photo, proposal.square)
        others = [(proposal.second_opinion, face.landmarks.face_logit)] if proposal.second_opinion else []
        if proposal.is_roll_doubtful and self.passes(proposal, SURE):  # most proposals are too faint to be worth it
            others += [(replace(used, angle=used.angle + roll), SURE) for roll in ROLLS[1:]]
        for square, to_beat in others:
            if face.landmarks.is_measured:
                break
            if (other := self.glimpse(photo, square)).landmarks.face_logit >= to_beat:
                used, face = square, other
        return face, used

    def glimpse(self, photo: Photo, square: Square) -> Face:
        """Return the landmark network's first reading of a square. Where it is lost, the points are a guess."""
        return self._glimpse(photo, square, self.read_landmarks)

    @cached_property
    def _read_exactly(self) -> LandmarkReader:
        return self.read_landmarks if self._device != "cpu" else LandmarkReader.shipped(exact=True)

    def _glimpse(self, photo: Photo, square: Square, read: LandmarkReader) -> Face:
        is_halved = isinstance(photo, LargeJpeg)
        pixels, square = (photo.halved.pixels, square.mapped(HALVING)) if is_halved else (photo.pixels, square)
        found = read(pixels, square)
        if found.face_logit < LOST_LOGIT or not same_place(square_around(found.photo_from_head), square):
            found = Landmarks.guessed_in(square, min(found.face_logit, LOST_LOGIT), found.model)
        return (Face.in_half_of if is_halved else Face.of)(photo, found)

    def find_in_boxes(self, photo: Photo, boxes: Sequence[Box]) -> list[Face]:
        """Return the face in each box that holds one, in the order of the boxes. No detector runs."""
        return [face for box in boxes if (face := self._face_in(photo, box))]

    def remeasured(self, face: Face) -> Face:
        """Return the face with this network's landmarks. It keeps its own if they can't be read."""
        found = self._measured(Photo(face.pixels), face.frame)
        usable = found.landmarks.is_measured and same_place(found.frame, face.frame)
        landmarks = found.landmarks if usable else replace(face.landmarks, model=self.read_landmarks.model)
        return replace(face, landmarks=landmarks)

    def passes(self, proposal: Proposal, face_logit: float) -> bool:
        return self._score(proposal, face_logit) >= MIN_SCORES[self.setup]

    def _score(self, proposal: Proposal, face_logit: float) -> float:
        return float(trained("face_score")[self.setup] @ evidence(proposal, face_logit))

    def _face_at(self, photo: Photo, proposal: Proposal) -> Face | None:
        glimpsed, used = self.best_glimpse(photo, proposal)
        if abs(self._score(proposal, glimpsed.landmarks.face_logit) - MIN_SCORES[self.setup]) < ROUNDING_REACH:
            glimpsed = self._glimpse(photo, used, self._read_exactly)
        return self._refined(glimpsed, used) if self.passes(proposal, glimpsed.landmarks.face_logit) else None

    def _refined(self, face: Face, used: Square) -> Face:
        """Read a face again until its frame fits. Every other reading is mirrored, and the last two are averaged."""
        if face.landmarks.face_logit <= LOST_LOGIT:
            return face
        face = face.in_full_detail() if face.pixels_per_mm < ENOUGH_PIXELS_PER_MM else face
        for mirrored in (True, False, True):
            found = self.read_landmarks(face.pixels, face.frame, mirrored)
            if not same_place(square_around(found.photo_from_head), face.frame):  # it slid onto a neighbour
                break
            if _well_framed(used, face.photo_frame):
                return replace(face, landmarks=face.landmarks.averaged(found))
            used, face = face.photo_frame, replace(face, landmarks=found)
        return face

    def _measured(self, photo: Photo, square: Square) -> Face:
        return self._refined(self.glimpse(photo, square), square)

    def _face_in(self, photo: Photo, box: Box) -> Face | None:
        x0, y0, x1, y1 = box
        x, y, found = (x0 + x1) / 2, (y0 + y1) / 2, []
        for roll in ROLLS:
            for share in FRAMES_PER_BOX:
                face = self._measured(photo, Square(x, y, share * max(x1 - x0, y1 - y0), roll))
                left, top, right, bottom = face.box
                if face.landmarks.face_logit > 0 and left <= x <= right and top <= y <= bottom:  # not a neighbour's
                    found.append(face)
                    if face.landmarks.face_score > SURE:
                        return face
        return max(found, key=lambda face: face.confidence, default=None)


def evidence(proposal: Proposal, face_logit: float) -> list[float]:
    """Return what the fitted score weighs. The landmark network's logit counts more for a larger face.

    Its logit is clipped from below, so that it can't veto a sure detection. A higher clip lets dogs in.
    """
    return [
        1.0,
        proposal.logit,
        (max(face_logit, VETO_LOGIT) - NEUTRAL_LOGIT) * min(proposal.square.side / PATCH_SIZE, 2),
    ]


def same_place(first: Square, second: Square) -> bool:
    return is_within(first, second) and is_within(second, first)


def _well_framed(used: Square, ideal: Square) -> bool:
    """Return whether a frame is within the jitter that the network was trained on most."""
    off_centre = math.hypot(used.x - ideal.x, used.y - ideal.y) / ideal.side
    turned = abs((used.angle - ideal.angle + 180) % 360 - 180)
    return off_centre < 0.1 and abs(math.log(used.side / ideal.side)) < 0.18 and turned < 16


def _is_among(square: Square, faces: Iterable[Face]) -> bool:
    return any(is_within(square, face.photo_frame) for face in faces)


def is_within(part: Square, whole: Square) -> bool:
    """Return whether `part` is the same face again, or an eye or a mouth of it that was taken for a face."""
    return math.hypot(part.x - whole.x, part.y - whole.y) < 0.35 * whole.side and part.side < 1.7 * whole.side
